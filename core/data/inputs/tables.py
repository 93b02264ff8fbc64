"""Tables with a column for each region, such as FreeSurfer's. Each measure is a modality."""

import itertools
from dataclasses import replace

import numpy as np

from ...base.arrays import Ints
from ...base.errors import InputError, counted, listed
from ...base.notes import Note
from ..feature_groups import FeatureGroups
from ..layouts.detect import TABLE_LAYOUTS
from ..layouts.feature_columns import Column
from ..spaces import desikan
from ..spaces.table import FIRST_OTHER_LABEL, TableSpace, region_key
from .kind import ChosenSamples, InputKind
from .modality import Modality, varying_features

_NO_ATLAS = "the table's columns"  # stands for the atlas of a table that names no known region


def _read_measures(samples: ChosenSamples) -> dict[str, Modality]:
    """Split the table's columns into a modality for each measure, leaving out those that are constant."""
    features = samples.design.features
    if features is None:
        return {}
    if not samples.design.images and (samples.settings.atlas or "none").lower() not in ("none", desikan.NAME):
        raise InputError("A table's columns are its regions, so it takes no ⟦atlas⟧. Leave that out.")
    X, columns = features.values[samples.selection.first_row], features.regions
    is_used = np.ones(X.shape[1], bool)
    if not samples.keep_constant:
        is_used = varying_features(X, is_used)
    labels, names = _label_columns(columns)
    measures = np.array([column.measure for column in columns])

    modalities = {}
    for measure in np.unique(measures[is_used]).tolist():
        positions = np.flatnonzero(is_used & (measures == measure))
        regions, order = FeatureGroups.sort(labels[positions], names)
        positions = positions[order]
        is_drawn = bool(regions.labels[0] < FIRST_OTHER_LABEL)
        constant = [columns[i].name for i in np.flatnonzero(~is_used & (measures == measure))]
        note = Note("voxels", f"Left out {counted(len(constant), 'constant column')}.", "info", listed(constant))
        modalities[measure] = Modality(
            X=X[:, positions],
            gaps=None if features.gaps is None else features.gaps[np.ix_(samples.selection.first_row, positions)],
            regions=replace(regions, table_modalities=frozenset({""})),
            space=TableSpace(tuple(columns[i].name for i in positions), regions.names, mni=is_drawn),
            atlas_name=desikan.NAME if is_drawn else _NO_ATLAS,
            notes=[note] if constant else [],
        )
    return modalities


def _label_columns(columns: list[Column]) -> tuple[Ints, dict[int, str]]:
    """Give each column its region's label, and each label a name. Both are the same in every measure.

    A region keeps the spelling of its first column. Those that the atlas lacks are numbered on from a high label.
    """
    other_labels = itertools.count(FIRST_OTHER_LABEL)
    label_by_key: dict[str, int] = {}
    names = {}
    for column in columns:
        if region_key(column.region) not in label_by_key:
            label = desikan.label_of(column.region) or next(other_labels)
            label_by_key[region_key(column.region)] = label
            names[label] = column.region
    return np.array([label_by_key[region_key(column.region)] for column in columns]), names


TABLES = InputKind(TABLE_LAYOUTS, _read_measures, spaces=(TableSpace,))
