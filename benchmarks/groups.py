"""How often a group's test finds something in noise, and what it says of effects in one subject or in all.

python -m benchmarks.groups [--nulls N] [--designs NAME ...]. It fails if false findings are above 6%.
"""

import argparse
import sys
from collections.abc import Sequence
from functools import partial

import numpy as np

from benchmarks.calibration import MAX_FALSE, Rate, region_outcome
from benchmarks.calibration_designs import DESIGNS, PLANTED, Design, Rng, with_effect, within
from benchmarks.noise import NOISES, REGIONS, Noise
from benchmarks.record import print_header, print_row
from regionlens.core.base.workers import one_blas_thread
from regionlens.core.evidence import LEVEL
from regionlens.core.evidence.group_test import GroupTest, group_test, prevalence
from regionlens.core.fitting.features import Features
from regionlens.core.reporting.group_wording import MOST

_BETAS = Design("Two beta maps in each of 8 runs", partial(within, subjects=8), 1.0)
KINDS = {  # each subject's design is drawn from one of these lists
    "betas": [_BETAS],
    "mixed": [DESIGNS[name] for name in ("rare_maps", "rare_maps_4", "three_maps", "three_maps_6")],
}


def study(
    rng: Rng, designs: list[Design], effects: Sequence[float], noise: type[Noise] = Noise
) -> tuple[GroupTest, float]:
    """Simulate a subject for each effect. Return the group's test, and the planted region's least prevalence.

    Every subject's pattern is drawn afresh.
    """
    tests = []
    for effect in effects:
        X, targets = designs[rng.integers(len(designs))].simulate(noise(rng))
        features = Features(with_effect(X, targets, effect, rng).astype(np.float32), REGIONS)
        tests.append(region_outcome(features, targets, int(rng.integers(2**32))))
    nulls = [test.null for test in tests]
    group = group_test(np.array([test.z for test in tests]), nulls, 999, int(rng.integers(2**32)))
    passed = sum(test.p_uncorrected[PLANTED] <= LEVEL for test in tests)
    return group, float(prevalence(np.array(passed), np.array(len(tests)))[1])


def false_findings(designs: list[Design], n_subjects: int, count: int, noise: type[Noise] = Noise) -> Rate:
    """Count the groups of pure noise in which any region is supported."""
    rng = np.random.default_rng([0, n_subjects])
    tests = (study(rng, designs, [0] * n_subjects, noise)[0] for _ in range(count))
    return Rate(sum(test.p.min() <= LEVEL for test in tests), 0, count)


def planted_rates(effects: Sequence[float], count: int) -> tuple[Rate, Rate]:
    """Count how often the planted region is supported, and how often it is said to be so in most people."""
    rng = np.random.default_rng(1)
    outcomes = [study(rng, KINDS["betas"], effects) for _ in range(count)]
    supported = [test.p[PLANTED] <= LEVEL for test, _ in outcomes]
    in_most = [is_supported and low > MOST for is_supported, (_, low) in zip(supported, outcomes, strict=True)]
    return Rate(sum(supported), 0, count), Rate(sum(in_most), 0, count)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--designs", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--noise", choices=NOISES, default="real")
    parser.add_argument("--nulls", type=int, default=2000)
    parser.add_argument("--effects", type=int, default=200)
    options = parser.parse_args()

    print_header("Of 14 subjects", "Supported, %", "In most people, %")
    cases = {
        "One, at 3": [3.0] + [0] * 13,
        "Seven, at 1": [1.0, 0] * 7,
        "All, at 0.5": [0.5] * 14,
        "All, at 1": [1.0] * 14,
    }
    for title, effects in cases.items():
        print_row(title, *planted_rates(effects, options.effects))
    print_header("Group", "False findings, %")
    worst = 0.0
    for name in options.designs:
        for n_subjects in (5, 20):
            rate = false_findings(KINDS[name], n_subjects, options.nulls, NOISES[options.noise])
            worst = max(worst, rate.share)
            print_row(f"`{name}`, {n_subjects} subjects", rate)
    return int(worst > MAX_FALSE)


if __name__ == "__main__":
    with one_blas_thread():
        sys.exit(main())
