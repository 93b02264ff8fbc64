"""The test of each single connection, and of head motion, which is the usual false cause of a connectome's findings."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import Floats
from ..base.errors import InputError
from ..base.workers import SERIAL, Workers
from ..data.dataset import Dataset
from ..data.feature_groups import FeatureGroups
from ..data.formats.cells import name_key, parse_numbers
from ..data.spaces.connectome import ConnectomeSpace
from ..data.targets import Targets
from ..evidence.contrasts import Contrasts
from ..evidence.exchangeability import Exchangeability
from ..evidence.mean_effect import feature_effects
from ..evidence.voxelwise import feature_test
from ..fitting.features import Features
from ..settings import ModelSettings

_MOTION = re.compile(
    r"(?:func|rest|fmri)?_?(?:mean|avg|average|median|mn)?_?(?:fd|framewise_?displacement|(?:head_?)?motion|"
    r"rel(?:ative)?_?rms|movement_?relative_?rms)_?(?:mean|avg|median|jenkinson|power|mm|final|initial)*"
)
_MIN_SAMPLES = 10
_MISSING_CODES = -9  # and below; motion that was centred or logged may be a little negative


@dataclass(frozen=True)
class FeatureEffects:
    """Each feature's mean effect, its t (or the root of F for over two classes), and its max-t p."""

    mean_effect: Floats
    t: Floats
    p: Floats


@dataclass(frozen=True)
class Motion:
    """How a column of head motion goes with the target."""

    column: str
    effect: float | None  # d or r; None for over two classes
    p: float


def connection_effects(training: Dataset, settings: ModelSettings, workers: Workers) -> FeatureEffects | None:
    """Test each distinct connection. None for other data."""
    if not isinstance(training.space, ConnectomeSpace):
        return None
    values = training.X.take(training.space.distinct_columns, axis=1)
    return _test(values, training.targets, training.blocks_are_people, settings, workers)


def motion_column(columns: Iterable[str]) -> str | None:
    """Find the first column that is named as a summary of head motion."""
    return next((name for name in columns if _MOTION.fullmatch(re.sub(r"\W+", "_", name_key(name)).strip("_"))), None)


def find_motion(dataset: Dataset, settings: ModelSettings) -> Motion | None:
    """Test whether motion follows the target, allowing for no confound. None without connectomes, or such a column."""
    column = motion_column(dataset.columns) if dataset.space.has_connections else None
    if column is None:
        return None
    try:
        values = parse_numbers(dataset.columns[column], column)
    except InputError:  # it is refused only if it is chosen as a confound
        return None
    rows = np.flatnonzero(values > _MISSING_CODES)
    targets = replace(dataset.targets, confounds={}, sites=None).take(rows)
    if len(rows) < _MIN_SAMPLES or len(set(targets.y)) < max(2, len(targets.classes)):
        return None
    effects = _test(values[rows, None].astype(np.float32), targets, dataset.blocks_are_people, settings, SERIAL)
    effect, p = float(effects.mean_effect[0]), float(effects.p[0])
    return None if np.isnan(p) else Motion(column, None if np.isnan(effect) else effect, p)


def _test(
    values: Floats, targets: Targets, are_people: bool, settings: ModelSettings, workers: Workers
) -> FeatureEffects:
    effects, contrasts = feature_effects(values, targets, are_people), Contrasts(Exchangeability(targets))
    if contrasts.obstacle:
        return FeatureEffects(effects, *np.full((2, len(effects)), np.nan))
    features = Features(values, FeatureGroups.single_group(values.shape[1]), workers)
    test = feature_test(features, contrasts, settings.region_permutations, settings.seed)
    return FeatureEffects(effects, np.where(effects < 0, -test.t, test.t), test.p)
