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

_NULL_ROWS = 1000


@dataclass(frozen=True)
class RegionTest:
    """The region test's results, and how its null was drawn.

    Arrays are (regions,), with NaN for unlabelled features, and throughout if the test is withheld.
    """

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
    """Mark each named region's features with 1, as (named regions, features)."""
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
    if contrasts.obstacle:
        return _withheld_test(len(regions), contrasts.obstacle)

    progress(0, "Testing regions")
    draws, images = null_draws(contrasts, n_permutations, seed), contrasts.images(features)
    members, sizes = region_members(regions), regions.sizes[regions.named]
    workers = features.workers
    n_null_rows = 1 if targets.is_between_groups else _NULL_ROWS  # only one subject's null serves a group's test
    with_pattern = np.flatnonzero(sizes > 1)
    progress_edges = [0, 0.48, 0.52, 1] if len(with_pattern) else [0, 1, 1, 1]
    whole_progress, level_progress, pattern_progress = (
        progress.part(start, end) for start, end in itertools.pairwise(progress_edges)
    )

    projections = Projections(len(sizes), contrasts)
    whole = agreement_test(
        FeatureSets(images, members), contrasts, draws, n_null_rows, workers, whole_progress, projections.add
    )
    effects = projections.effects(whole.z, are_people)

    def for_all_regions(values: Floats, positions: Ints = regions.named) -> Floats:
        """Spread the values of the regions at `positions` over (…, regions), with NaN for the others."""
        padded = np.full((*values.shape[:-1], len(regions)), np.nan)
        padded[..., positions] = values
        return padded

    level, p_pattern = whole, np.full(len(regions), np.nan)
    nulls = {"p_fwe": for_all_regions(whole.null)}
    if len(with_pattern):
        levels = FeatureSets(members @ images, sparse.eye_array(len(sizes), format="csr"))
        level = agreement_test(levels, contrasts, draws, n_null_rows, workers, level_progress)
        patterns = FeatureSets(images, members[with_pattern], without_level=True)
        pattern = agreement_test(patterns, contrasts, draws, n_null_rows, workers, pattern_progress)
        p_pattern = for_all_regions(pattern.p, regions.named[with_pattern])
        nulls["p_pattern"] = for_all_regions(pattern.null, regions.named[with_pattern])
    nulls["p_level"] = for_all_regions(level.null)

    return RegionTest(
        for_all_regions(whole.p),
        for_all_regions(whole.z),
        for_all_regions(whole.p_uncorrected),
        for_all_regions(level.p),
        p_pattern,
        PatternEffects(*(for_all_regions(getattr(effects, column.name)) for column in fields(effects))),
        n_permutations=draws[0].count,
        n_flips=draws[1].count if contrasts.flips_signs else 0,
        exact=draws[0].are_all,
        smallest_p=whole.smallest_p,
        counterbalanced=contrasts.exchangeability.counterbalanced,
        swapped_classes=contrasts.swaps_classes or contrasts.exchangeability.counterbalanced,
        decorrelated=bool(contrasts.groups_to_decorrelate),
        notes=(*_draws_notes(draws, whole.smallest_p), *_design_notes(contrasts.exchangeability)),
        nulls={} if targets.is_between_groups else nulls,
    )


def _withheld_test(n_regions: int, reason: str) -> RegionTest:
    missing = np.full(n_regions, np.nan)
    effects = PatternEffects(missing, missing, missing, missing, missing)
    note = f"The region test's p-values are withheld. {reason}"
    return RegionTest(missing, missing, missing, missing, missing, effects, withheld=reason, notes=(note,))


def _draws_notes(draws: list[Draws], smallest_p: float) -> list[str]:
    """Say so if there were too few draws to be had for a smaller p."""
    exhausted = [f"all {kind.count:,} {kind.name}" for kind in draws if kind.are_all]
    if not exhausted:
        return []
    hopeless = f", so no region can reach {LEVEL:g}" if smallest_p > LEVEL else ""
    return [f"The region test used {' and '.join(exhausted)}; p cannot be under {smallest_p:.3g}{hopeless}."]


def _design_notes(exchangeability: Exchangeability) -> list[str]:
    """Say what the test assumed of the design, and what in the design limits it."""
    targets, notes = exchangeability.targets, []
    if exchangeability.counterbalanced and targets.trials:
        notes.append("A run's trial estimates are correlated, so permutations swapped whole classes within each run.")
    elif exchangeability.counterbalanced:
        notes.append("The runs share a pattern of blocks, so permutations swapped whole classes within each run.")
    elif targets.timed and not targets.is_between_groups:
        notes.append("Permutations take the order of the blocks to have been drawn at random for each run.")
    if exchangeability.split:
        notes.append("Stretches of one label that are as long as several blocks were taken to be that many blocks.")

    n_groups = exchangeability.strata.max() + 1
    if not targets.is_between_groups and exchangeability.n_contributing < n_groups:
        notes.append(f"{exchangeability.n_contributing} of {n_groups} groups contribute to the region test.")
    if targets.is_between_groups and targets.classes:
        smallest = np.bincount(exchangeability.y).min()
        if smallest <= MIN_CLASS:
            notes.append(
                f"One class has only {smallest} subjects, so the region test can miss even a large effect in it."
            )
    return notes
