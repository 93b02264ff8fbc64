"""The region test: which regions carry information by themselves, how much, and whether by level or by pattern."""

import itertools
from dataclasses import dataclass, field, fields

import numpy as np
from scipy import sparse

from ..base.arrays import Floats, Ints
from ..base.progress import SILENT, Progress
from ..data.feature_groups import FeatureGroups
from ..data.targets import Targets
from ..fitting.features import Features
from . import LEVEL
from .agreement_test import FeatureSets, agreement_test
from .contrasts import MIN_CLASS, Contrasts
from .exchangeability import Exchangeability
from .null_draws import Draws, null_draws
from .pattern_effect import PatternEffects, Projections

_DRAWS_KEPT = 1000


@dataclass(frozen=True)
class RegionTest:
    """Arrays are (regions,), with NaN for unlabelled features, and throughout if the test is withheld."""

    p: Floats  # family-wise
    z: Floats
    p_uncorrected: Floats
    p_level: Floats  # family-wise, of the region's mean signal alone
    p_pattern: Floats  # of what is left without that mean; NaN for a region of one feature
    effects: PatternEffects
    n_permutations: int = 0
    n_flips: int = 0  # 0 where signs were not flipped
    exact: bool = False  # whether those were all the permutations that there are
    smallest_p: float | None = None
    counterbalanced: bool = False
    swapped_classes: bool = False  # whether permutations only swapped whole classes within groups
    decorrelated: bool = False  # whether a group's rows were whitened among themselves
    withheld: str | None = None
    notes: tuple[str, ...] = ()
    # (draws, regions) z-scores with the observed ones first, by the column of p-values that they give a group
    nulls: dict[str, Floats] = field(default_factory=dict)


def region_members(regions: FeatureGroups) -> sparse.csr_array:
    """(named regions, features) with 1 for a member."""
    n_features = int(regions.bounds[-1])
    members = sparse.csr_array((np.ones(n_features, np.float32), np.arange(n_features), regions.bounds))
    return members[regions.named]


def region_test(
    features: Features,
    targets: Targets,
    n_permutations: int,
    seed: int,
    progress: Progress = SILENT,
    are_people: bool = False,
) -> RegionTest:
    """Test every named region. `are_people` says that each sample is another person, so that any groups are sites."""
    contrasts, regions = Contrasts(Exchangeability(targets)), features.regions
    if reason := contrasts.obstacle:
        nothing = np.full(len(regions), np.nan)
        effects = PatternEffects(nothing, nothing, nothing, nothing, nothing)
        note = f"The region test's p-values are withheld. {reason}"
        return RegionTest(nothing, nothing, nothing, nothing, nothing, effects, withheld=reason, notes=(note,))

    progress(0, "Testing regions")
    draws, images = null_draws(contrasts, n_permutations, seed), contrasts.images(features)
    members, sizes = region_members(regions), regions.sizes[regions.named]
    n_kept, workers = 1 if targets.between else _DRAWS_KEPT, features.workers
    has_pattern = np.flatnonzero(sizes > 1)
    edges = [0, 0.48, 0.52, 1] if len(has_pattern) else [0, 1, 1, 1]
    whole_part, level_part, pattern_part = itertools.starmap(progress.part, itertools.pairwise(edges))

    projections = Projections(len(sizes), contrasts)
    whole = agreement_test(FeatureSets(images, members), contrasts, draws, n_kept, workers, whole_part, projections.add)
    effects = projections.effects(whole.z, are_people)

    def placed(values: Floats, positions: Ints = regions.named) -> Floats:
        """(…, regions) from the values of some."""
        everywhere = np.full((*values.shape[:-1], len(regions)), np.nan)
        everywhere[..., positions] = values
        return everywhere

    level, p_pattern = whole, np.full(len(regions), np.nan)
    nulls = {"p_fwe": placed(whole.null)}
    if len(has_pattern):
        levels = FeatureSets(members @ images, sparse.eye_array(len(sizes), format="csr"))
        level = agreement_test(levels, contrasts, draws, n_kept, workers, level_part)
        patterns = FeatureSets(images, members[has_pattern], without_level=True)
        pattern = agreement_test(patterns, contrasts, draws, n_kept, workers, pattern_part)
        p_pattern = placed(pattern.p, regions.named[has_pattern])
        nulls["p_pattern"] = placed(pattern.null, regions.named[has_pattern])
    nulls["p_level"] = placed(level.null)

    return RegionTest(
        placed(whole.p),
        placed(whole.z),
        placed(whole.p_uncorrected),
        placed(level.p),
        p_pattern,
        PatternEffects(*(placed(getattr(effects, column.name)) for column in fields(effects))),
        n_permutations=draws[0].count,
        n_flips=draws[1].count if contrasts.flips_signs else 0,
        exact=draws[0].are_all,
        smallest_p=whole.smallest_p,
        counterbalanced=contrasts.exchange.counterbalanced,
        swapped_classes=contrasts.swaps_classes or contrasts.exchange.counterbalanced,
        decorrelated=bool(contrasts.to_decorrelate),
        notes=(*_draws_notes(draws, whole.smallest_p), *_design_notes(contrasts.exchange)),
        nulls={} if targets.between else nulls,
    )


def _draws_notes(draws: list[Draws], smallest_p: float) -> list[str]:
    exhausted = [f"all {kind.count:,} {kind.name}" for kind in draws if kind.are_all]
    if not exhausted:
        return []
    hopeless = f", so no region can reach {LEVEL:g}" if smallest_p > LEVEL else ""
    return [f"The region test used {' and '.join(exhausted)}; p cannot be under {smallest_p:.3g}{hopeless}."]


def _design_notes(exchange: Exchangeability) -> list[str]:
    notes, n_groups = [], exchange.strata.max() + 1
    if exchange.counterbalanced and exchange.targets.trials:
        notes.append("A run's trial estimates are correlated, so permutations swapped whole classes within each run.")
    elif exchange.counterbalanced:
        notes.append("The runs share a pattern of blocks, so permutations swapped whole classes within each run.")
    elif exchange.targets.timed and not exchange.targets.between:
        notes.append("Permutations take the order of the blocks to have been drawn at random for each run.")
    if exchange.split:
        notes.append("Stretches of one label that are as long as several blocks were taken to be that many blocks.")
    if not exchange.targets.between and exchange.contributing < n_groups:
        notes.append(f"{exchange.contributing} of {n_groups} groups contribute to the region test.")
    if exchange.targets.between and exchange.targets.classes and (fewest := np.bincount(exchange.y).min()) <= MIN_CLASS:
        notes.append(f"One class has only {fewest} subjects, so the region test can miss even a large effect in it.")
    return notes
