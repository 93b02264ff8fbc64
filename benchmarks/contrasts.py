"""False findings and power of the tests between two contrasts, and of the distances between classes, in real noise.

python -m benchmarks.contrasts contrasts|classes|transfer|lesions [--count N]

REGIONLENS_TEST_DATA must name the test data. Each check prints a Markdown table, and fails if it misses its bound.
"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import joblib
import numpy as np
import pandas as pd

from benchmarks.calibration import REGION_PERMUTATIONS, Rate
from benchmarks.calibration_designs import Rng, Study
from benchmarks.noise import REGIONS, SIZES, RealNoise, paired_study
from benchmarks.real_studies import STUDIES, signal_map, with_signal
from benchmarks.record import print_header, print_row
from regionlens.core.analysis.analyse import analyse
from regionlens.core.analysis.cross_decoding import as_cross_decoding
from regionlens.core.base.arrays import Floats, Ints
from regionlens.core.base.workers import one_blas_thread
from regionlens.core.comparison.contrast import Contrast
from regionlens.core.comparison.two_contrasts import set_against
from regionlens.core.data.dataset import Dataset
from regionlens.core.data.feature_groups import FeatureGroups
from regionlens.core.data.spaces.columns import ColumnSpace
from regionlens.core.data.targets import Targets
from regionlens.core.evidence import LEVEL
from regionlens.core.evidence.class_distances import class_distances
from regionlens.core.evidence.shared_pattern import shared_pattern_test
from regionlens.core.settings import ModelSettings
from regionlens.core.simulation.planting import SCENARIOS, choose_truth, plant, remove_effect, shuffle_targets
from regionlens.core.statistics.lesion import CANCELS, NEEDED, REDUNDANT, UNUSED, lesion_cases

STRONG = 1.5  # the RMS of a planted pattern, in SDs of the noise
Design = Callable[[Rng], tuple[Study, Study, int]]  # two studies in noise, and the number of the second's first person


def _pairs(maps: Floats, **options: Floats) -> Study:
    rows = np.arange(len(maps))
    return maps, Targets(rows % 2, ("a", "b"), rows // 2, rows, confounds=options)


def _people(maps: Floats, y: Ints) -> Study:
    return maps, Targets(y, ("a", "b"), np.arange(len(y)), np.arange(len(y)))


def _same_people(rng: Rng) -> tuple[Study, Study, int]:
    noise = RealNoise(rng)
    return _pairs(noise.images(50)), _pairs(noise.images(50)), 0


def _one_condition_in_both(rng: Rng) -> tuple[Study, Study, int]:
    """Make A − B and B − C, whose noise runs against each other's in every person."""
    maps = RealNoise(rng).images(75).reshape(25, 3, -1)
    return _pairs(np.vstack(maps[:, :2])), _pairs(np.vstack(maps[:, 1:])), 0


def _confounded(rng: Rng) -> tuple[Study, Study, int]:
    """Let motion follow the first contrast only, and have a strong pattern of its own."""
    noise, pattern = RealNoise(rng), rng.standard_normal(sum(SIZES))
    motions = rng.standard_normal((2, 50)) + np.outer([1, 0], np.arange(50) % 2)
    first, second = (_pairs(noise.images(50) + np.outer(motion, pattern), motion=motion) for motion in motions)
    return first, second, 0


def _other_people(rng: Rng) -> tuple[Study, Study, int]:
    noise = RealNoise(rng)
    return _pairs(noise.images(60)), _pairs(1.5 * noise.images(30)), 100


def _runs(rng: Rng) -> tuple[Study, Study, int]:
    """Take four of the conditions in each of eight runs, in random order."""
    blocks = RealNoise(rng).series(8, 36).reshape(8, 4, 9, -1)
    shuffled = np.array([rng.permutation(run) for run in blocks]).mean(axis=2) * np.sqrt(3)
    return _pairs(np.vstack(shuffled[:, :2])), _pairs(np.vstack(shuffled[:, 2:])), 0


def _two_cohorts(rng: Rng) -> tuple[Study, Study, int]:
    noise = RealNoise(rng)
    return _people(noise.images(60), np.arange(60) % 2), _people(noise.images(45), np.arange(45) % 3 // 2), 100


def _same_controls(rng: Rng) -> tuple[Study, Study, int]:
    maps, is_control = RealNoise(rng).images(90), np.arange(60) // 30
    return _people(maps[:60], is_control), _people(maps[30:], 1 - is_control), 30


def _two_targets(rng: Rng) -> tuple[Study, Study, int]:
    """Give the same 80 images two correlated scores, with a confound and six sites."""
    maps, people, scores = RealNoise(rng).images(80), np.arange(80), rng.standard_normal((3, 80))
    confounds = {"age": scores[2]} | {f"site={site}": 1.0 * (people % 6 == site) for site in range(6)}
    first, second = (
        (maps, Targets(y, (), people, people, confounds=confounds)) for y in (scores[0], scores[:2].mean(axis=0))
    )
    return first, second, 0


def _two_scans(rng: Rng) -> tuple[Study, Study, int]:
    """Scan 60 patients and controls twice, with mostly the same noise."""
    first, other = RealNoise(rng).images(120).reshape(2, 60, -1)
    return _people(first, np.arange(60) % 2), _people(0.8 * first + 0.6 * other, np.arange(60) % 2), 0


DESIGNS: dict[str, Design] = {
    "The same 25 people": _same_people,
    "A − B against B − C": _one_condition_in_both,
    "A confound that follows one": _confounded,
    "30 people and 15 noisier ones": _other_people,
    "Eight runs of one subject": _runs,
    "Two cohorts of patients and controls": _two_cohorts,
    "Two illnesses with the same controls": _same_controls,
    "Patients and controls, scanned twice": _two_scans,
    "Two scores of the same people, at six sites": _two_targets,
}


def _dataset(study: Study, first_name: int = 0, regions: FeatureGroups = REGIONS) -> Dataset:
    X, targets = study
    names = tuple(str(first_name + group) for group in range(targets.n_groups))
    space = ColumnSpace(np.arange(X.shape[1]), X.shape[1], None)
    return Dataset(X.astype(np.float32), targets, regions, space, tuple(map(str, range(len(X)))), names)


def _course(targets: Targets) -> Floats:
    return 1.0 * (targets.y == 0) if targets.classes else targets.y / 2


def _tested(design: Design, patterns: str, rng: Rng) -> tuple[Floats, Floats]:
    """Plant "none", the "same" pattern or each contrast's "own" in every region, and give p_differ and p_shared."""
    first, second, first_name = design(rng)
    signals = STRONG * rng.standard_normal((2, sum(SIZES))) * (patterns != "none")
    if patterns == "same":
        signals[1] = signals[0]
    contrasts = []
    for (X, targets), signal, start in zip((first, second), signals, (0, first_name), strict=True):
        contrasts.append(Contrast.of(_dataset((X + np.outer(_course(targets), signal), targets), start)))
    return _both_p(contrasts[0], contrasts[1])


def _both_p(first: Contrast, second: Contrast) -> tuple[Floats, Floats]:
    tests = set_against(first, second, n_permutations=REGION_PERMUTATIONS)
    return tests.difference["p_differ"].to_numpy(), shared_pattern_test(tests.agreements)["p_shared"].to_numpy()


def _whole_brain(shape: str, patterns: str, rng: Rng) -> tuple[Floats, Floats]:
    """Do the same with 30 people's whole-brain maps, and smooth patterns or blobs."""
    study = STUDIES["pairs"]
    brain = study.brain()
    sizes = np.full(len(brain.regions.named), 2.5 * study.sizes[shape] * (patterns != "none"))
    signals = [signal_map(brain, shape, sizes, rng) for _ in range(2)]
    maps = np.split(rng.permutation(STUDIES["two_groups"].noise(rng)[0])[:58] * rng.choice([-0.5, 0.5], (58, 1)), 2)
    contrasts = []
    for halves, signal in zip(maps, signals[:1] * 2 if patterns == "same" else signals, strict=True):
        X, targets = _pairs(np.stack([halves, -halves], axis=1).reshape(58, -1))
        contrasts.append(Contrast.of(_dataset((with_signal(X, targets, signal), targets), 0, brain.regions)))
    return _both_p(contrasts[0], contrasts[1])


def _repeat(study: Callable[[Rng], Floats], count: int, first: int = 0) -> Floats:
    def one(number: int) -> Floats:
        with one_blas_thread():
            return study(np.random.default_rng([25, number]))

    return np.array(joblib.Parallel(-1)(joblib.delayed(one)(number) for number in range(first, first + count)))


def _rate(p: Floats) -> Rate:
    """Count the studies with any finding, from (studies, tests) p-values."""
    return Rate(int((p.reshape(len(p), -1).min(axis=1) <= LEVEL).sum()), 0, len(p))


def contrasts(count: int) -> bool:
    print_header(
        "Two contrasts", "Differ: in noise", "Differ: same pattern", "Shared: in noise", "Shared: own patterns", "Power"
    )
    studies = {title: (partial(_tested, design), count) for title, design in DESIGNS.items()}
    studies["29 people's whole brains, smooth patterns"] = partial(_whole_brain, "pattern"), count // 10
    passes = True
    for title, (study, n_studies) in studies.items():
        none, same, own = (
            _repeat(partial(study, patterns), n_studies, first=number * n_studies)
            for number, patterns in enumerate(("none", "same", "own"))
        )
        rates = [_rate(p) for p in (none[:, 0], same[:, 0], none[:, 1], own[:, 1])]
        power = f"{100 * (own[:, 0] <= LEVEL).mean():.0f}, {100 * (same[:, 1] <= LEVEL).mean():.0f}"
        print_row(title, *map(str, rates), power)
        passes &= not any(rate.fails() for rate in rates)
    return passes


def _class_p(is_between: bool, has_confound: bool, rng: Rng) -> Floats:
    """Test four classes of which the last has a strong pattern, and give the p of the pairs without it."""
    n_samples = 96 if is_between else 48
    rows = np.arange(n_samples)
    y = np.minimum(rows % 6, 3) if is_between else rows % 4
    X = RealNoise(rng).images(n_samples) + STRONG * np.outer(y == 3, rng.standard_normal(sum(SIZES)))
    motion = rng.standard_normal(n_samples) + (y == 0)
    confounds = {"motion": motion} if has_confound else {}
    targets = Targets(y, tuple("abcd"), rows if is_between else rows // 4, rows, confounds=confounds)
    X += has_confound * np.outer(motion, rng.standard_normal(sum(SIZES)))
    return class_distances(X, targets, REGIONS, REGION_PERMUTATIONS, 0).p[:, [0, 1, 3]]


def classes(count: int) -> bool:
    print_header("Pairs of classes", "False findings")
    designs = {
        "Twelve subjects": (False, False),
        "With a confound": (False, True),
        "96 people in unequal classes": (True, False),
    }
    rates = {}
    for title, design in designs.items():
        rates[title] = _rate(_repeat(partial(_class_p, *design), 5 * count))
        print_row(title, str(rates[title]))
    return not any(rate.fails() for rate in rates.values())


def _transfer_p(shared_noise: float, trained: float, rng: Rng) -> Floats:
    """Cross-decode 20 people whose tested contrast is noise, and give the p of accuracy and of forced choice."""
    maps, rows = RealNoise(rng).images(80).reshape(20, 4, -1), np.arange(80)
    maps[:, 2:] = np.sqrt(1 - shared_noise**2) * maps[:, 2:] + shared_noise * maps[:, :2]
    maps[:, 0] += trained * rng.standard_normal(sum(SIZES))
    both = _dataset((np.vstack(maps), Targets(rows % 4, tuple("abcd"), rows // 4, rows)))
    settings = ModelSettings(methods=("svm",), cv="5", permutations=99)
    dataset, folds = as_cross_decoding(
        replace(both, regions=FeatureGroups.sort(np.zeros(sum(SIZES), int), {})[0]), settings
    )
    null = analyse(dataset, settings, folds=folds).methods[0].null
    return np.array([null.p_value, null.forced_choice_p])


def transfer(count: int) -> bool:
    print_header("Cross-decoding", "Accuracy", "Forced choice")
    designs = {
        "Noise": (0, 0),
        "A strong training pattern": (0, STRONG),
        "Noise that each person has in both": (0.9, 0),
    }
    passes = True
    for title, design in designs.items():
        rates = [_rate(p) for p in _repeat(partial(_transfer_p, *design), count).T]
        print_row(title, *map(str, rates))
        passes &= not any(rate.fails() for rate in rates)
    return passes


def _lesion_shares(scenario: str, strength: float, rng: Rng) -> Floats:
    """Plant a bench's scenario in the rejection study, and give the shares of the table's row."""
    noise = shuffle_targets(remove_effect(paired_study("rejection")), rng)
    truth = choose_truth(noise.regions, scenario, (), rng)
    settings = ModelSettings(methods=("svm",), lesions=True, region_permutations=REGION_PERMUTATIONS)
    analysis = analyse(plant(noise, scenario, truth, strength, rng), settings)
    cases = lesion_cases(pd.DataFrame({"p_fwe": analysis.region_test.p, **analysis.statistics})).to_numpy()
    others = np.setdiff1d(noise.regions.named, [*truth.signal, truth.decoy or -1])
    is_cancelling = np.nan if truth.decoy is None else cases[truth.decoy] == CANCELS
    signal = cases[truth.signal]
    return np.array(
        [np.mean(signal == NEEDED), np.mean(signal == REDUNDANT), is_cancelling, np.mean(cases[others] == UNUSED)]
    )


def lesions(count: int) -> bool:
    print_header("Lesions", "Signal: needed", "Signal: redundant", "Suppressor: cancels noise", "Others: unused")
    passes = True
    for scenario in ("few", "redundant", "suppressor"):
        for strength in (1, 3):
            shares = _repeat(partial(_lesion_shares, scenario, strength), count // 20).mean(axis=0)
            cells = ("" if np.isnan(share) else f"{100 * share:.1f}" for share in shares)
            print_row(f"{SCENARIOS[scenario].title}, strength {strength}", *cells)
            passes &= shares[-1] >= 1 - LEVEL
    return passes


CHECKS = {"contrasts": contrasts, "classes": classes, "transfer": transfer, "lesions": lesions}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=CHECKS)
    parser.add_argument("--count", type=int, default=400, help="studies for each cell")
    arguments = parser.parse_args()
    sys.exit(0 if CHECKS[arguments.check](arguments.count) else 1)
