"""Asking about single maps that are unlike the rest: empty, cropped with zeros, or in other units."""

import numpy as np

from ...base.errors import Answer, counted, listed
from ...base.messages import option
from ...base.notes import Note
from ...settings import DataSettings
from ..confirmations import require_confirmation
from ..dataset import Dataset
from ..layouts.design import SAMPLE
from .lookalikes import MIN_FEATURES, spaced_columns

_MAX_ZEROS_IF_DENSE = 0.02  # share of the median map; with more, the maps are sparse by nature
_MAX_ZEROS_IF_WHOLE = 0.1  # share of one map among dense ones; with more, it seems cropped
_MAX_SCALE_RATIO = 50  # between one map's values and most maps'; beyond it, the map seems to be in other units


def empty_map_notes(dataset: Dataset, settings: DataSettings) -> list[Note]:
    """Ask about maps that have one value throughout. Return a note if the user has confirmed them."""
    has_few_features = dataset.X.shape[1] < 10  # which may well be equal, so that only zeros count as empty
    is_empty = ~dataset.X.any(axis=1) if has_few_features else np.ptp(dataset.X, axis=1) == 0
    empty = [dataset.sample_names[row] for row in np.flatnonzero(is_empty)]
    if not empty or dataset.targets.timed or dataset.regions.table_modalities:
        return []
    finding = f"Found {counted(len(empty), 'map')} with one value throughout the mask: {listed(empty, 4)}."
    return [require_confirmation(settings, "empty-maps", finding, *offer_to_drop(empty))]


def odd_map_notes(dataset: Dataset, settings: DataSettings) -> list[Note]:
    """Ask about samples that are cropped with zeros or in other units. Sparse maps, as of lesions, may well differ."""
    X = spaced_columns(dataset.X)
    if X.shape[1] < MIN_FEATURES:
        return []
    share_of_zeros = np.array([np.mean(sample == 0) for sample in X])
    if np.median(share_of_zeros) > _MAX_ZEROS_IF_DENSE:
        return []
    names = np.array(dataset.sample_names)
    notes = []

    cropped = names[(share_of_zeros > _MAX_ZEROS_IF_WHOLE) & (share_of_zeros < 1)].tolist()
    if cropped and not dataset.regions.table_modalities:
        finding = f"Unlike in most maps, over a tenth of the values are 0 in {listed(cropped, 20)}, as if cropped."
        notes.append(require_confirmation(settings, "zeros", finding, *offer_to_drop(cropped)))

    magnitudes = np.array([np.abs(sample, dtype=float).mean() for sample in X])
    ratios = magnitudes / np.median(magnitudes)
    is_too_large = ratios > _MAX_SCALE_RATIO
    is_too_small = (ratios > 0) & (ratios < 1 / _MAX_SCALE_RATIO)
    if scaled := names[is_too_large | is_too_small].tolist():
        finding = f"The values of {listed(scaled, 20)} are over {_MAX_SCALE_RATIO} times as large or as small as most."
        notes.append(require_confirmation(settings, "units", finding, *offer_to_drop(scaled)))
    return notes


def offer_to_drop(names: list[str], which: str = "them") -> tuple[str, Answer]:
    """Word the advice to leave some samples out, and make the answer that does so. `which` refers to them."""
    rules = [f"{SAMPLE}={name}" for name in names]
    remedy = f"Correct the files or the table, or leave {which} out, as with {option('drop', *rules[:4])}."
    return remedy, Answer(f"Leave {which} out", {"drop": rules})
