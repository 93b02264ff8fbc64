"""Regions that were chosen before the data were seen. Only they are used, and the correction is over them alone."""

import difflib
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from regionlens.core.base.errors import InputError, counted, listed
from regionlens.core.base.notes import Note
from regionlens.core.data.dataset import Dataset
from regionlens.core.data.formats.cells import key


def check_regions(chosen: tuple[str, ...], names: Iterable[str]) -> None:
    known = {key(name): name for name in names}
    if chosen and not known:
        raise InputError("⟦regions⟧ needs an atlas. Check ⟦space⟧ and ⟦atlas⟧.")
    if unknown := [name for name in chosen if key(name) not in known]:
        similar = [known[own] for own in difflib.get_close_matches(key(unknown[0]), known, cutoff=0.5)]
        hint = f"Did you mean {listed(similar)}?" if similar else f"It has {listed(known.values())}."
        raise InputError(f"⟦regions⟧ names {listed(unknown)}, which the atlas does not have in these data. {hint}")


def within_regions(dataset: Dataset, chosen: tuple[str, ...]) -> Dataset:
    if not chosen:
        return dataset
    regions = dataset.regions
    check_regions(chosen, (regions.names[m] for m in regions.named))
    kept = [m for m in regions.named if key(regions.names[m]) in map(key, chosen)]
    names = listed((regions.names[m] for m in kept), 200)
    text = f"Only {counted(len(kept), 'chosen region')} entered the analysis and its correction: {names}."
    notes = tuple(note for note in dataset.notes if note.code != "unlabelled")
    within = dataset.with_columns(np.flatnonzero(np.isin(regions.column_labels, regions.labels[kept])))
    return replace(within, notes=(*notes, Note("chosen-regions", text, "step")))
