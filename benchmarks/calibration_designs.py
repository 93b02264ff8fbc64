"""Small studies in which no region carries information, one for each kind of design."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import signal, stats

from benchmarks.noise import REGIONS, SIZES, Noise
from regionlens.core.base.arrays import Array, Floats, Ints, first_positions, mean_by
from regionlens.core.data.layouts.design import Run
from regionlens.core.data.sampling.betas import trial_weights
from regionlens.core.data.targets import Targets

PLANTED = 5  # the position of the region that gets the effect
RUNS, BLOCK_SCANS = 8, 6
_EVENT_DESIGNS = 100
_TWO_AND_SIX = (0, 0, 1, 1, 1, 1, 1, 1)

Rng = np.random.Generator
Study = tuple[Floats, Targets]


@dataclass(frozen=True)
class Design:
    """A kind of study, with the function that simulates one in noise."""

    title: str
    simulate: Callable[[Noise], Study]
    effect: float  # for power: the difference between classes in noise SDs per voxel, or over two SDs of the target
    testable: bool = True  # if not, permutation tests must withhold their p-values


def with_effect(X: Floats, targets: Targets, effect: float, rng: Rng) -> Floats:
    """Copy the images, and plant a pattern of random signs in one region."""
    course = targets.y == 0 if targets.classes else targets.y / targets.y.std() / 2
    X = X.copy()
    X[:, REGIONS.columns(PLANTED)] += effect * np.outer(course, rng.choice([-1, 1], SIZES[PLANTED]))
    return X


def blocks(noise: Noise, orders: Ints, lengths: tuple[int, ...] = (BLOCK_SCANS,) * 3) -> Study:
    """Simulate runs of adjoining blocks in the given (runs, blocks) orders, with a slow response that all runs share.

    `lengths` are the scans in a block of each class.
    """
    sizes = np.array(lengths)[orders]
    runs, scans = len(orders), sizes[0].sum()
    series = noise.series(runs, scans)
    series += 0.3 * np.exp(-np.arange(scans) / BLOCK_SCANS)[:, None] * noise.images(1)
    series = signal.detrend(series, axis=1)
    X = (series / series.std(axis=1, keepdims=True)).reshape(runs * scans, -1)
    block = np.arange(orders.size).repeat(sizes.ravel())
    return X, Targets(orders.ravel()[block], _class_names(orders), block // orders.shape[1], block, timed=True)


def random_blocks(noise: Noise, codes: tuple[int, ...] = (0, 0, 1, 1), runs: int = RUNS, **options: Any) -> Study:
    """Simulate runs that each have the blocks `codes` in a random order."""
    return blocks(noise, noise.rng.permuted(np.tile(codes, (runs, 1)), axis=1), **options)


def spaced_blocks(noise: Noise) -> Study:
    """Simulate two conditions of long runs, as faces and houses are in Haxby's experiment."""
    X, targets = random_blocks(noise, codes=(0, 1, 2, 2, 2, 2, 2, 2), runs=12)
    rows = np.flatnonzero(targets.y < 2)
    return X[rows], replace(targets.take(rows), classes=targets.classes[:2])


def labelled_scans(noise: Noise, **options: Any) -> Study:
    """Simulate random blocks given as a label for each scan, so that adjoining blocks of one class are read as one."""
    X, targets = random_blocks(noise, **options)
    starts = (np.diff(targets.y, prepend=-1) != 0) | (np.diff(targets.groups, prepend=-1) != 0)
    return X, replace(targets, blocks=np.cumsum(starts) - 1)


def block_means(noise: Noise) -> Study:
    """Average the blocks of `labelled_scans`, whose lengths then no longer show which were merged."""
    X, targets = labelled_scans(noise)
    return mean_by(targets.blocks, X), targets.take(first_positions(targets.blocks))


def opening_response(noise: Noise) -> Study:
    """Simulate runs that all open with the same strong response, in which one block in four is of the rare class."""
    X, targets = random_blocks(noise, codes=(0, 1, 1, 1))
    opening = targets.blocks % 4 == 0
    return X + 2 * opening[:, None] * noise.images(1), targets


def rapid_events(noise: Noise, runs: int = RUNS, counts: tuple[int, ...] = (12, 12), spacing: float = 4.0) -> Study:
    """Simulate betas of single trials whose responses overlap. Every trial evokes the same, whatever its class."""
    designs = _event_designs(counts, spacing)
    chosen = [designs[number] for number in noise.rng.choice(len(designs), runs, replace=False)]
    evoked, betas = 0.5 * noise.images(1), []
    series = noise.series(runs, max(len(run.response) for run in chosen))
    for scans, run in zip(series, chosen, strict=True):
        betas.append(run.weights @ (scans[: len(run.response)] + run.response[:, None] * evoked))
    X, y = np.vstack(betas), np.concatenate([run.codes for run in chosen])
    groups = np.arange(runs).repeat(sum(counts))
    return X / X.std(axis=0), Targets(y, _class_names(y), groups, np.arange(len(y)), timed=True, trials=True)


class _EventRun(NamedTuple):
    codes: Ints  # (trials,) their classes
    weights: Floats  # (trials, scans) that give the betas
    response: Floats  # (scans,) to all trials together


@cache
def _event_designs(counts: tuple[int, ...], spacing: float) -> list[_EventRun]:
    """Lay out runs of trials in random order, at a TR of 2 s."""
    rng, designs = np.random.default_rng(0), []
    for _ in range(_EVENT_DESIGNS):
        codes = rng.permutation(np.arange(len(counts)).repeat(counts))
        onsets = np.cumsum(rng.uniform(0.75 * spacing, 1.25 * spacing, len(codes)))
        names, times = np.array(list("abc"))[codes], np.arange(0, onsets[-1] + 16, 2.0)
        events = pd.DataFrame({"onset": onsets, "duration": 1.0, "target": names, "regressor": names})
        weights = trial_weights(Run("", times, events), list(events.index), by_condition=True)
        response = stats.gamma.pdf(times[:, None] - onsets, 6).sum(axis=1)
        designs.append(_EventRun(codes, weights, response / response.std()))
    return designs


def repeated_blocks(noise: Noise, orders: list[list[int]]) -> Study:
    """Simulate runs that take the given orders of blocks in turn."""
    return blocks(noise, np.tile(orders, (RUNS // len(orders), 1)))


def within(noise: Noise, subjects: int = 20, maps: int = 2, regression: bool = False) -> Study:
    """Simulate several maps per subject. Subjects differ in their mean image and in their noise level."""
    groups = np.arange(subjects).repeat(maps)
    X = noise.images(len(groups)) * noise.rng.lognormal(0, 0.25, subjects)[groups, None]
    X = X + noise.images(subjects)[groups]
    samples = np.arange(len(X))
    if regression:
        y = noise.rng.standard_normal(len(X)) + 0.5 * noise.rng.standard_normal(subjects)[groups]
        return X, Targets(y, (), groups, samples)
    return X, Targets(samples % 2, ("a", "b"), groups, samples)


def unequal_within(noise: Noise, groups: int, sizes: tuple[int, ...], sds: tuple[float, ...]) -> Study:
    """Simulate groups, such as sites or subjects, that each hold classes of these sizes and noise SDs."""
    y, group = np.tile(np.arange(len(sizes)).repeat(sizes), groups), np.arange(groups).repeat(sum(sizes))
    X = noise.images(len(y)) * np.array(sds)[y, None] + 0.5 * noise.images(groups)[group]
    return X, Targets(y, _class_names(y), group, np.arange(len(y)))


def with_local_noise(noise: Noise, simulate: Callable[[Noise], Study]) -> Study:
    """Make the first class twice as noisy, in the three largest regions alone."""
    X, targets = simulate(noise)
    rows, start = targets.y == 0, REGIONS.bounds[-4]
    X[rows, start:] += np.sqrt(3) * noise.images(rows.sum())[:, start:]
    return X, targets


def with_smoothing(noise: Noise, simulate: Callable[[Noise], Study]) -> Study:
    """Make neighbouring voxels correlate 0.8, so that a region holds few independent values."""
    X, targets = simulate(noise)
    X = signal.lfilter([1], [1, -0.8], X, axis=1)
    return X / X.std(), targets


def visits(noise: Noise, subjects: int = 40) -> Study:
    """Simulate one to three visits for each subject, and a target, such as age, that changes little between them."""
    groups = np.arange(subjects).repeat(noise.rng.integers(1, 4, subjects))
    X = 0.8 * noise.images(subjects)[groups] + 0.6 * noise.images(len(groups))
    y = noise.rng.standard_normal(subjects)[groups] + 0.3 * noise.rng.standard_normal(len(X))
    return X, Targets(y, (), groups, np.arange(len(X)))


def between(noise: Noise, sizes: tuple[int, ...], sds: tuple[float, ...] | None = None) -> Study:
    """Simulate one map for each subject, in classes of these sizes and noise SDs."""
    y = np.arange(len(sizes)).repeat(sizes)
    X = noise.images(len(y)) * (np.array(sds)[y, None] if sds else 1)
    return X, Targets(y, _class_names(y), np.arange(len(y)), np.arange(len(y)))


def regression(noise: Noise, subjects: int = 40) -> Study:
    """Simulate a skewed score, with noisier images where it is high."""
    y = noise.rng.gamma(3, size=subjects)
    X = noise.images(subjects) * (0.7 + 0.1 * y[:, None])
    return X, Targets(y, (), np.arange(subjects), np.arange(subjects))


def extreme_regression(noise: Noise) -> Study:
    """Simulate a score that is huge in a few subjects, whose images are noisier in proportion."""
    X, targets = regression(noise)
    y = np.exp((targets.y - targets.y.mean()) / targets.y.std())
    return X * y[:, None], replace(targets, y=y)


def families(noise: Noise, target: str, n_families: int = 30) -> Study:
    """Simulate families of one to four relatives, whose images are alike. Each family is a group.

    The target is a "class" that relatives share, a "score" in which they are alike, or "discordant": one of two to four
    siblings is a patient, and noisier.
    """
    sizes = noise.rng.integers(2 if target == "discordant" else 1, 5, n_families)
    groups = np.arange(n_families).repeat(sizes)
    X = 0.7 * noise.images(n_families)[groups] + 0.7 * noise.images(len(groups))
    if target == "score":
        y = 0.8 * noise.rng.standard_normal(n_families)[groups] + 0.6 * noise.rng.standard_normal(len(X))
    elif target == "class":  # the larger families are the likelier to be of the first class
        rank_by_size = np.argsort(np.argsort(-sizes + noise.rng.standard_normal(n_families)))
        y = np.where(rank_by_size < n_families / 2, 0, 1)[groups]
    else:
        y = (np.diff(groups, prepend=-1) == 0).astype(int)
        X[y == 0] += 0.7 * noise.images(n_families)
    return X, Targets(y, () if target == "score" else _class_names(y), groups, np.arange(len(X)))


def sites(noise: Noise, regression: bool = False) -> Study:
    """Simulate people at four sites, which differ in mean image, noise and target. The site is a confound."""
    site = np.arange(4).repeat([8, 12, 20, 40])
    X = noise.images(len(site)) * np.array([1.6, 0.7, 1.3, 1])[site, None] + noise.images(4)[site]
    if regression:
        y = noise.rng.gamma(4, np.array([2, 0.5, 1.5, 1])[site])
    else:
        place_in_site = np.arange(len(site)) - first_positions(site)[site]
        n_patients = np.array([4, 2, 10, 8])
        y = np.where(place_in_site < n_patients[site], 0, 1)
    confounds = {f"site={number}": (site == number).astype(float) for number in range(4)}
    everyone = np.arange(len(y))
    return X, Targets(y, () if regression else _class_names(y), everyone, everyone, confounds=confounds)


def paired_with_dose(noise: Noise) -> Study:
    """Simulate paired maps, with a confound such as a dose that is 0 in the second class. The noise grows with it."""
    X, targets = within(noise)
    dose = np.where(targets.y == 0, noise.rng.lognormal(0, 1, len(X)), 0)
    return X + 0.5 * dose[:, None] * noise.images(len(X)), replace(targets, confounds={"dose": dose})


def with_confound(noise: Noise, simulate: Callable[[Noise], Study]) -> Study:
    """Add a confound that correlates 0.6 with the target, and moves every voxel by about one noise SD."""
    X, targets = simulate(noise)
    y = targets.y - (
        targets.y.mean() if targets.is_between_groups else mean_by(targets.groups, targets.y)[targets.groups]
    )
    confound = 0.6 * y / y.std() + 0.8 * noise.rng.standard_normal(len(y))
    return X + confound[:, None] * noise.images(1), replace(targets, confounds={"confound": confound})


def _class_names(codes: Array) -> tuple[str, ...]:
    return tuple("abc"[: codes.max() + 1])


DESIGNS = {
    "blocks": Design("Blocks in random order", random_blocks, 0.4),
    "spaced": Design("Blocks, two of eight in each of 12 runs", spaced_blocks, 0.5),
    "fixed": Design("Blocks, ABAB in every run", partial(repeated_blocks, orders=[[0, 1, 0, 1]]), 0.4, testable=False),
    "mirrored": Design(
        "Blocks, ABBA and BAAB in turn", partial(repeated_blocks, orders=[[0, 1, 1, 0], [1, 0, 0, 1]]), 0.4
    ),
    "three_blocks": Design("Blocks, three classes", partial(random_blocks, codes=(0, 1, 2)), 0.5),
    "three_runs": Design("Blocks, only three runs", partial(random_blocks, codes=(0, 1) * 4, runs=3), 0.4),
    "long_blocks": Design(
        "Two blocks of 10 scans against six of 3",
        partial(random_blocks, codes=_TWO_AND_SIX, lengths=(10, 3)),
        0.4,
    ),
    "short_blocks": Design(
        "Two blocks of 3 scans against six of 10",
        partial(random_blocks, codes=_TWO_AND_SIX, lengths=(3, 10)),
        0.5,
    ),
    "sites": Design(
        "5 against 15 in each of 3 sites, SDs 1.5 and 1",
        partial(unequal_within, groups=3, sizes=(5, 15), sds=(1.5, 1)),
        1.0,
    ),
    "rare_maps": Design(
        "1 map against 3 in each of 12 subjects, SDs 1.5 and 1",
        partial(unequal_within, groups=12, sizes=(1, 3), sds=(1.5, 1)),
        1.3,
    ),
    "few_maps": Design(
        "1 map against 3 in each of 6 subjects, SDs 1.5 and 1",
        partial(unequal_within, groups=6, sizes=(1, 3), sds=(1.5, 1)),
        2.0,
    ),
    "three_maps": Design(
        "Three maps in each of 15 subjects, SDs 2, 1 and 1",
        partial(unequal_within, groups=15, sizes=(1, 1, 1), sds=(2, 1, 1)),
        1.6,
    ),
    "paired": Design("Paired maps, 20 subjects", within, 0.8),
    "small": Design("10 against 10", partial(between, sizes=(10, 10)), 1.2),
    "noisy_few": Design("15 against 45, SDs 1.5 and 1", partial(between, sizes=(15, 45), sds=(1.5, 1)), 1.0),
    "noisy_many": Design("15 against 45, SDs 1 and 1.5", partial(between, sizes=(15, 45), sds=(1, 1.5)), 1.0),
    "noisy_rare": Design("6 against 60, SDs 2 and 1", partial(between, sizes=(6, 60), sds=(2, 1)), 2.0),
    "quiet_rare": Design("6 against 60, SDs 1 and 2", partial(between, sizes=(6, 60), sds=(1, 2)), 2.0),
    "three": Design("10, 15 and 25, SDs 1.5, 1.2 and 1", partial(between, sizes=(10, 15, 25), sds=(1.5, 1.2, 1)), 1.4),
    "three_equal": Design("12, 12 and 12, SDs 2, 1 and 1", partial(between, sizes=(12, 12, 12), sds=(2, 1, 1)), 2.0),
    "regression": Design("Regression, 40 subjects", regression, 0.9),
    "visits": Design("Regression, 40 subjects with 1 to 3 visits", visits, 0.9),
    "confound": Design(
        "Confound, 20 against 20", partial(with_confound, simulate=partial(between, sizes=(20, 20))), 1.0
    ),
    "confound_regression": Design("Confound, regression", partial(with_confound, simulate=regression), 1.1),
    "confound_visits": Design("Confound, regression with visits", partial(with_confound, simulate=visits), 1.1),
    "confound_paired": Design("Confound, paired maps", partial(with_confound, simulate=within), 1.1),
    "confound_dose": Design("Paired maps, with a dose in one class that adds noise", paired_with_dose, 1.3),
    "confound_within": Design(
        "Confound, regression within 12 subjects",
        partial(with_confound, simulate=partial(within, subjects=12, maps=4, regression=True)),
        1.1,
    ),
    "extreme": Design("Regression, noise in proportion to a heavy-tailed target", extreme_regression, 0.9),
    "labelled_scans": Design("Random blocks as a label for each scan", labelled_scans, 0.4),
    "labelled_scans_4": Design(
        "Random blocks as a label for each scan, 4 runs", partial(labelled_scans, codes=(0, 1) * 4, runs=4), 0.4
    ),
    "block_means": Design("Random blocks as a label for each scan, then averaged", block_means, 0.5),
    "confound_4": Design(
        "Confound, 2 maps against 6 in each of 4 subjects, SDs 2 and 1",
        partial(with_confound, simulate=partial(unequal_within, groups=4, sizes=(2, 6), sds=(2, 1))),
        2.0,
    ),
    "confound_unequal": Design(
        "Confound, 15 against 45, SDs 1 and 1.5",
        partial(with_confound, simulate=partial(between, sizes=(15, 45), sds=(1, 1.5))),
        1.4,
    ),
    "confound_scans": Design(
        "Confound for each scan of random blocks", partial(with_confound, simulate=random_blocks), 0.6
    ),
    "trials": Design("Trial betas, 12 of each class in a run, 4 s apart", rapid_events, 0.5),
    "trials_unequal": Design(
        "Trial betas, 6 against 18 in a run, 3 s apart", partial(rapid_events, counts=(6, 18), spacing=3.0), 0.7
    ),
    "trials_4": Design(
        "Trial betas of three classes, 3 s apart, 4 runs",
        partial(rapid_events, runs=4, counts=(8, 8, 8), spacing=3.0),
        1.5,
    ),
    "startled": Design("One block against three, and a strong response as each run opens", opening_response, 1.5),
    "local_noise": Design(
        "1 map against 3 in each of 4 subjects, noisier in three regions only",
        partial(with_local_noise, simulate=partial(unequal_within, groups=4, sizes=(1, 3), sds=(1, 1))),
        2.0,
    ),
    "local_between": Design(
        "10 against 30, noisier in three regions only",
        partial(with_local_noise, simulate=partial(between, sizes=(10, 30))),
        1.2,
    ),
    "families": Design("30 families of 1 to 4, each of one class", partial(families, target="class"), 1.0),
    "families_score": Design("Regression, 30 families of 1 to 4", partial(families, target="score"), 0.9),
    "siblings": Design(
        "A noisier patient against 1 to 3 siblings in 30 families", partial(families, target="discordant"), 0.6
    ),
    "sites_confound": Design("80 people at 4 sites that differ in noise and in their share of patients", sites, 0.9),
    "sites_score": Design(
        "Regression, at 4 sites that differ in noise and in range", partial(sites, regression=True), 0.9
    ),
    "smooth_4": Design(
        "Two blocks of 10 scans against six of 3, 4 runs, smooth images",
        partial(with_smoothing, simulate=partial(random_blocks, codes=_TWO_AND_SIX, runs=4, lengths=(10, 3))),
        0.6,
    ),
}


def _few_group_designs(groups: int) -> dict[str, Design]:
    """Build designs with unequal classes in so few runs or subjects that their signs cannot be flipped."""
    runs = partial(random_blocks, codes=_TWO_AND_SIX, runs=groups)
    subjects = partial(unequal_within, groups=groups)
    return {
        f"long_blocks_{groups}": Design(
            f"Two blocks of 10 scans against six of 3, {groups} runs", partial(runs, lengths=(10, 3)), 0.6
        ),
        f"short_blocks_{groups}": Design(
            f"Two blocks of 3 scans against six of 10, {groups} runs", partial(runs, lengths=(3, 10)), 0.7
        ),
        f"rare_maps_{groups}": Design(
            f"2 maps against 6 in each of {groups} subjects, SDs 2 and 1",
            partial(subjects, sizes=(2, 6), sds=(2, 1)),
            2.0,
        ),
        f"three_maps_{groups}": Design(
            f"Three maps in each of {groups} subjects, SDs 2, 1 and 1",
            partial(subjects, sizes=(1, 1, 1), sds=(2, 1, 1)),
            3.0,
        ),
    }


DESIGNS |= _few_group_designs(4) | _few_group_designs(5) | _few_group_designs(6)
