"""The region test beside voxelwise max-t, in studies of real size and real noise.

python -m benchmarks.real_noise power|errors|coverage [STUDY ...] [--count N]

REGIONLENS_TEST_DATA must name the test data. Each check prints a Markdown table, and fails if it misses its bound.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.calibration import REGION_PERMUTATIONS, Rate, region_p, settled_rate
from benchmarks.calibration_designs import Rng
from benchmarks.real_studies import STUDIES, RealStudy, signal_map, with_signal
from benchmarks.record import print_header, print_row
from regionlens.core.base.arrays import Floats
from regionlens.core.base.workers import one_blas_thread
from regionlens.core.evidence import LEVEL
from regionlens.core.evidence.contrasts import Contrasts
from regionlens.core.evidence.exchangeability import Exchangeability
from regionlens.core.evidence.null_draws import draw_permutations
from regionlens.core.evidence.region_test import region_test
from regionlens.core.evidence.voxelwise import voxelwise_test
from regionlens.core.fitting.features import Features

PLANTED_SHARE = 20 / 116  # of the regions
LEAST_POWER = {"level": 1.0, "blob": 0.75, "pattern": 2.0}  # times that of max-t, for images
LEAST_COVERAGE = 0.9
STRONG = 3  # times a study's usual size of signal

Row = tuple[list[str], bool]  # a table's cells for one study, and whether it met its bound


def _planted_sizes(study: RealStudy, size: float, rng: Rng) -> Floats:
    """Choose some of the named regions at random, and give them `size` and the others 0."""
    n_regions = len(study.brain().regions.named)
    return size * (rng.permutation(n_regions) < PLANTED_SHARE * n_regions)


def power(study: RealStudy, shape: str, count: int) -> tuple[float, float]:
    """Measure the share of planted regions that the region test finds, and the share that max-t finds."""
    brain, shares = study.brain(), []
    for number in range(count):
        rng = np.random.default_rng([0, number])
        sizes = _planted_sizes(study, study.sizes[shape], rng)
        X, targets = study.noise(rng)
        features = Features(with_signal(X, targets, signal_map(brain, shape, sizes, rng)), brain.regions)
        ours = region_p(features, targets, number)
        if ours is not None:
            contrasts = Contrasts(Exchangeability(targets))
            peer = voxelwise_test(features, contrasts, draw_permutations(contrasts, REGION_PERMUTATIONS, number)).p
            shares.append([np.mean(p[sizes > 0] <= LEVEL) for p in (ours, peer)])
    return tuple(np.mean(shares, axis=0))


def false_findings(study: RealStudy, strength: float, count: int, first: int = 0) -> Rate:
    """Count findings in regions with no signal, while others have a shift of level like the noise's broad parts."""
    brain, outcomes = study.brain(), []
    for number in range(first, first + count):
        rng = np.random.default_rng([1, bool(strength), number])
        sizes = _planted_sizes(study, strength * study.sizes["level"], rng)
        X, targets = study.noise(rng)
        X = with_signal(X, targets, signal_map(brain, "level", sizes, rng)) if strength else X
        p = region_p(Features(X, brain.regions), targets, number)
        outcomes.append(None if p is None else bool(p[sizes == 0].min() <= LEVEL))
    return Rate(outcomes.count(True), outcomes.count(None), count)


def coverage(study: RealStudy, count: int) -> dict[str, float]:
    """Measure how often the 95% intervals hold the truth, when half of the regions have signals of graded sizes.

    A region's true effect is 0 if it has no signal, and else its mean over the studies. Regions without a signal tie
    for the last ranks.
    """
    brain, rng = study.brain(), np.random.default_rng(2)
    named, shape = brain.regions.named, list(study.sizes)[-1]
    grades = np.linspace(-2, 2, len(named)).clip(min=0)
    sizes = study.sizes[shape] * rng.permutation(grades)
    signal, estimates = signal_map(brain, shape, sizes, rng), []
    for number in range(count):
        X, targets = study.noise(rng)
        test = region_test(Features(with_signal(X, targets, signal), brain.regions), targets, 100, number)
        if not test.withheld:
            estimates.append([column[named] for column in vars(test.effects).values()])
    effect, low, high, rank_low, rank_high = np.swapaxes(estimates, 0, 1)

    has_signal = sizes > 0
    truth = np.where(has_signal, effect.mean(axis=0), 0)
    best, worst = 1 + (truth > truth[:, None]).sum(axis=1), (truth >= truth[:, None]).sum(axis=1)
    holds_effect, holds_rank = (low <= truth) & (truth <= high), (rank_low <= worst) & (best <= rank_high)
    return {
        "effect, with a signal": holds_effect[:, has_signal].mean(),
        "effect, without": holds_effect[:, ~has_signal].mean(),
        "rank, with a signal": holds_rank[:, has_signal].mean(),
        "rank of the strongest": holds_rank[:, truth.argmax()].mean(),
        "mean effect without a signal": effect[:, ~has_signal].mean(),
    }


def _power_row(study: RealStudy, count: int) -> Row:
    cells, passes = dict.fromkeys(LEAST_POWER, ""), True
    # A table's column is one feature, so there the two tests ask the same, and no bound is set.
    is_table = study.brain().places is None
    for shape in study.sizes:
        ours, peer = power(study, shape, count)
        cells[shape] = f"{100 * ours:.0f}, {100 * peer:.0f}"
        if not (is_table or ours >= LEAST_POWER[shape] * peer):
            passes = False
    return list(cells.values()), passes


def _errors_row(study: RealStudy, count: int) -> Row:
    rates = [settled_rate(partial(false_findings, study, strength), count) for strength in (0, STRONG)]
    return list(map(str, rates)), not any(rate.fails() for rate in rates)


def _coverage_row(study: RealStudy, count: int) -> Row:
    *shares, bias = coverage(study, count).values()
    return [*(f"{100 * share:.0f}" for share in shares), f"{bias:+z.2f}"], min(shares) >= LEAST_COVERAGE


class Check(NamedTuple):
    """One table to be printed."""

    columns: list[str]
    make_row: Callable[[RealStudy, int], Row]
    default_count: int  # of studies for each cell


CHECKS = {
    "power": Check([f"{shape.capitalize()}: ours, max-t" for shape in LEAST_POWER], _power_row, 100),
    "errors": Check(["In noise", "Beside strong signals"], _errors_row, 1000),
    "coverage": Check(
        ["Effect", "Effect of 0", "Rank", "Rank of the strongest", "Mean effect in noise"],
        _coverage_row,
        100,
    ),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=CHECKS)
    parser.add_argument("studies", nargs="*", default=list(STUDIES))
    parser.add_argument("--count", type=int, help="studies for each cell")
    options = parser.parse_intermixed_args()
    columns, make_row, default_count = CHECKS[options.check]
    print_header("Study", *columns)
    failed = []
    for name in options.studies:
        cells, passes = make_row(STUDIES[name], options.count or default_count)
        print_row(STUDIES[name].title, *cells)
        if not passes:
            failed.append(name)
    print(f"\nFailed: {', '.join(failed)}" if failed else "\nEvery study passed.")
    return bool(failed)


if __name__ == "__main__":
    with one_blas_thread():
        sys.exit(main())
