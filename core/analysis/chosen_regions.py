"""Regions that were chosen before the data were seen. Only they are used, and the correction is over them alone."""

import difflib
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..base.arrays import Bools
from ..base.errors import InputError, counted, listed
from ..base.notes import Note
from ..data.dataset import Dataset
from ..data.formats.cells import name_key
from ..data.spaces.plain_names import plain_names
from ..settings import RunSettings


def _codes_by_name(codes: list[str]) -> dict[str, str]:
    """Index the regions' codes by the `name_key` of each code, and by that of its name in plain English."""
    return dict(zip(map(name_key, [*plain_names(codes), *codes]), codes * 2, strict=True))


def check_regions(chosen: tuple[str, ...], names: Iterable[str]) -> None:
    """Refuse chosen regions that are not among the atlas's `names`, and suggest similar ones."""
    codes = _codes_by_name(list(names))
    if chosen and not codes:
        raise InputError("⟦regions⟧ needs an atlas. Check ⟦space⟧ and ⟦atlas⟧.")
    if unknown := [name for name in chosen if name_key(name) not in codes]:
        close_keys = difflib.get_close_matches(name_key(unknown[0]), codes, cutoff=0.5)
        similar = dict.fromkeys(codes[key] for key in close_keys)
        hint = f"Did you mean {listed(similar)}?" if similar else f"It has {listed(dict.fromkeys(codes.values()))}."
        raise InputError(f"⟦regions⟧ names {listed(unknown)}, which the atlas does not have in these data. {hint}")


def within_regions(dataset: Dataset, settings: RunSettings) -> Dataset:
    """Keep only the features of the regions that the settings name.

    Masks, or an atlas of a small part of the brain, count as a choice of their regions, unless `whole_brain` is set.
    """
    chosen, regions = settings.regions, dataset.regions
    if chosen and settings.whole_brain:
        raise InputError("⟦regions⟧ and ⟦whole_brain⟧ contradict each other. Leave one out.")
    if not chosen:
        is_masks = "atlas" in settings.paths and settings.paths["atlas"].is_dir()
        return dataset if settings.whole_brain else _within_atlas(dataset, is_masks)

    all_codes = [regions.names[position] for position in regions.named]
    check_regions(chosen, all_codes)
    codes = _codes_by_name(all_codes)
    wanted = {name_key(codes[name_key(name)]) for name in chosen}
    positions = [position for position in regions.named if name_key(regions.names[position]) in wanted]
    names = listed((regions.names[position] for position in positions), 200)
    chosen_regions = counted(len(positions), "chosen region")
    what = f"the connections of {chosen_regions}" if dataset.space.has_connections else chosen_regions
    text = f"Only {what} entered the analysis and its correction: {names}."
    if dataset.networks:
        text += " A network stands for its chosen parts alone."
    is_used = np.isin(regions.column_labels, regions.labels[positions])
    return _keep_features(dataset, is_used, [Note("chosen-regions", text, "step")])


def _within_atlas(dataset: Dataset, is_masks: bool) -> Dataset:
    """Drop the unlabelled features of each modality whose atlas is a folder of masks, or covers under half of it."""
    is_used = np.ones(dataset.X.shape[1], bool)
    for columns in dataset.regions.by_modality.values():
        is_labelled = dataset.regions.column_labels[columns] > 0
        if is_labelled.any() and (is_masks or is_labelled.mean() < 0.5):
            is_used[columns] = is_labelled
    if is_used.all():
        return dataset
    text = f"Only what lies in the {counted(len(dataset.regions.named), 'region')} entered the analysis."
    choice = Note("whole-brain", f"⟦whole_brain⟧ would add the {(~is_used).sum():,} features that lie in no region.")
    return _keep_features(dataset, is_used, [Note("chosen-regions", text, "step"), choice])


def _keep_features(dataset: Dataset, is_used: Bools, notes: list[Note]) -> Dataset:
    """Keep some features, and put `notes` in place of the one on unlabelled features."""
    earlier = [note for note in dataset.notes if note.code != "unlabelled"]
    return replace(dataset.with_columns(np.flatnonzero(is_used)), notes=(*earlier, *notes))
