"""Small studies in which no region carries information, one for each kind of design."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import signal, stats

from benchmarks.noise import REGIONS, SIZES, Noise
from regionlens.core.base.arrays import Array, Floats, Ints, first_of, mean_by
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
    title: str
    simulate: Callable[[Noise], Study]
    effect: float  # for power: the difference between classes in noise SDs per voxel, or over two SDs of the target
    testable: bool = True  # if not, permutation tests must withhold their p-values


def with_effect(X: Floats, targets: Targets, effect: float, rng: Rng) -> Floats:
    course = targets.y == 0 if targets.classes else targets.y / targets.y.std() / 2
    X = X.copy()
    X[:, REGIONS.columns(PLANTED)] += effect * np.outer(course, rng.choice([-1, 1], SIZES[PLANTED]))
    return X


def blocks(noise: Noise, orders: Ints, lengths: tuple[int, ...] = (BLOCK_SCANS,) * 3) -> Study:
    """Runs of adjoining blocks in the given (runs, blocks) orders, with a slow response that every run shares.

    `lengths` are the scans in a block of each class.
    """
    sizes = np.array(lengths)[orders]
    runs, scans = len(orders), sizes[0].sum()
    series = noise.series(runs, scans)
    series += 0.3 * np.exp(-np.arange(scans) / BLOCK_SCANS)[:, None] * noise.images(1)
    series = signal.detrend(series, axis=1)
    X = (series / series.std(axis=1, keepdims=True)).reshape(runs * scans, -1)
    block = np.arange(orders.size).repeat(sizes.ravel())
    return X, Targets(orders.ravel()[block], _classes(orders), block // orders.shape[1], block, timed=True)


def random_blocks(noise: Noise, codes: tuple[int, ...] = (0, 0, 1, 1), runs: int = RUNS, **options: Any) -> Study:
    return blocks(noise, noise.rng.permuted(np.tile(codes, (runs, 1)), axis=1), **options)


def spaced_blocks(noise: Noise) -> Study:
    """Two conditions of long runs, as faces and houses are in Haxby's experiment."""
    X, targets = random_blocks(noise, codes=(0, 1, 2, 2, 2, 2, 2, 2), runs=12)
    kept = np.flatnonzero(targets.y < 2)
    return X[kept], replace(targets.take(kept), classes=targets.classes[:2])


def labelled_scans(noise: Noise, **options: Any) -> Study:
    """Random blocks given as a label for each scan, so that adjoining blocks of one class are read as one."""
    X, targets = random_blocks(noise, **options)
    starts = (np.diff(targets.y, prepend=-1) != 0) | (np.diff(targets.groups, prepend=-1) != 0)
    return X, replace(targets, blocks=np.cumsum(starts) - 1)


def block_means(noise: Noise) -> Study:
    """The means of `labelled_scans`' blocks, whose lengths no longer show which were merged."""
    X, targets = labelled_scans(noise)
    return mean_by(targets.blocks, X), targets.take(first_of(targets.blocks))


def startled(noise: Noise) -> Study:
    """One block in four is of the rare class, and every run opens with the same strong response."""
    X, targets = random_blocks(noise, codes=(0, 1, 1, 1))
    opening = targets.blocks % 4 == 0
    return X + 2 * opening[:, None] * noise.images(1), targets


def rapid_events(noise: Noise, runs: int = RUNS, counts: tuple[int, ...] = (12, 12), spacing: float = 4.0) -> Study:
    """Betas of single trials whose responses overlap. Every trial evokes the same response, whatever its class."""
    designs = _event_designs(counts, spacing)
    chosen = [designs[number] for number in noise.rng.choice(len(designs), runs, replace=False)]
    evoked, betas = 0.5 * noise.images(1), []
    series = noise.series(runs, max(len(response) for _, _, response in chosen))
    for scans, (_, weights, response) in zip(series, chosen, strict=True):
        betas.append(weights @ (scans[: len(response)] + response[:, None] * evoked))
    X, y = np.vstack(betas), np.concatenate([codes for codes, _, _ in chosen])
    groups = np.arange(runs).repeat(sum(counts))
    return X / X.std(axis=0), Targets(y, _classes(y), groups, np.arange(len(y)), timed=True, trials=True)


@cache
def _event_designs(counts: tuple[int, ...], spacing: float) -> list[tuple[Ints, Floats, Floats]]:
    """Runs of trials in random order, at a TR of 2 s: classes, the weights that give betas, and the response."""
    rng, designs = np.random.default_rng(0), []
    for _ in range(_EVENT_DESIGNS):
        codes = rng.permutation(np.arange(len(counts)).repeat(counts))
        onsets = np.cumsum(rng.uniform(0.75 * spacing, 1.25 * spacing, len(codes)))
        names, times = np.array(list("abc"))[codes], np.arange(0, onsets[-1] + 16, 2.0)
        events = pd.DataFrame({"onset": onsets, "duration": 1.0, "target": names, "regressor": names})
        weights = trial_weights(Run("", times, events), list(events.index), by_condition=True)
        response = stats.gamma.pdf(times[:, None] - onsets, 6).sum(axis=1)
        designs.append((codes, weights, response / response.std()))
    return designs


def repeated_blocks(noise: Noise, orders: list[list[int]]) -> Study:
    return blocks(noise, np.tile(orders, (RUNS // len(orders), 1)))


def within(noise: Noise, subjects: int = 20, maps: int = 2, regression: bool = False) -> Study:
    """Several maps per subject. Subjects differ in their mean image and in their noise level."""
    groups = np.arange(subjects).repeat(maps)
    X = (
        noise.images(len(groups)) * noise.rng.lognormal(0, 0.25, subjects)[groups, None]
        + noise.images(subjects)[groups]
    )
    y = (
        noise.rng.standard_normal(len(X)) + 0.5 * noise.rng.standard_normal(subjects)[groups]
        if regression
        else np.arange(len(X)) % 2
    )
    return X, Targets(y, () if regression else _classes(y), groups, np.arange(len(X)))


def unequal_within(noise: Noise, groups: int, sizes: tuple[int, ...], sds: tuple[float, ...]) -> Study:
    """Groups, such as sites or subjects, that each hold the same unequal classes."""
    y, group = np.tile(np.arange(len(sizes)).repeat(sizes), groups), np.arange(groups).repeat(sum(sizes))
    X = noise.images(len(y)) * np.array(sds)[y, None] + 0.5 * noise.images(groups)[group]
    return X, Targets(y, _classes(y), group, np.arange(len(y)))


def locally_noisy(noise: Noise, simulate: Callable[[Noise], Study]) -> Study:
    """In the three largest regions alone, the first class is twice as noisy."""
    X, targets = simulate(noise)
    rows, start = targets.y == 0, REGIONS.bounds[-4]
    X[rows, start:] += np.sqrt(3) * noise.images(rows.sum())[:, start:]
    return X, targets


def smoothed(noise: Noise, simulate: Callable[[Noise], Study]) -> Study:
    """Neighbouring voxels correlate 0.8, so that a region holds few independent values."""
    X, targets = simulate(noise)
    X = signal.lfilter([1], [1, -0.8], X, axis=1)
    return X / X.std(), targets


def visits(noise: Noise, subjects: int = 40) -> Study:
    """One to three visits for each subject, and a target, such as age, that changes little between them."""
    groups = np.arange(subjects).repeat(noise.rng.integers(1, 4, subjects))
    X = 0.8 * noise.images(subjects)[groups] + 0.6 * noise.images(len(groups))
    y = noise.rng.standard_normal(subjects)[groups] + 0.3 * noise.rng.standard_normal(len(X))
    return X, Targets(y, (), groups, np.arange(len(X)))


def between(noise: Noise, sizes: tuple[int, ...], sds: tuple[float, ...] | None = None) -> Study:
    y = np.arange(len(sizes)).repeat(sizes)
    X = noise.images(len(y)) * (np.array(sds)[y, None] if sds else 1)
    return X, Targets(y, _classes(y), np.arange(len(y)), np.arange(len(y)))


def regression(noise: Noise, subjects: int = 40) -> Study:
    """A skewed score, with noisier images where it is high."""
    y = noise.rng.gamma(3, size=subjects)
    X = noise.images(subjects) * (0.7 + 0.1 * y[:, None])
    return X, Targets(y, (), np.arange(subjects), np.arange(subjects))


def extreme_regression(noise: Noise) -> Study:
    """A few subjects have huge scores, and images that are noisier in proportion."""
    X, targets = regression(noise)
    y = np.exp((targets.y - targets.y.mean()) / targets.y.std())
    return X * y[:, None], replace(targets, y=y)


def families(noise: Noise, target: str, n_families: int = 30) -> Study:
    """One to four relatives, whose images are alike. Each family is a group.

    The target is a "class" that relatives share, a "score" in which they are alike, or "discordant": one of two to four
    siblings is a patient, and noisier.
    """
    sizes = noise.rng.integers(2 if target == "discordant" else 1, 5, n_families)
    groups = np.arange(n_families).repeat(sizes)
    X = 0.7 * noise.images(n_families)[groups] + 0.7 * noise.images(len(groups))
    if target == "score":
        y = 0.8 * noise.rng.standard_normal(n_families)[groups] + 0.6 * noise.rng.standard_normal(len(X))
    elif target == "class":  # the larger families are the likelier to be of the first class
        y = (np.argsort(np.argsort(-sizes + noise.rng.standard_normal(n_families))) >= n_families / 2).astype(int)[
            groups
        ]
    else:
        y = (np.diff(groups, prepend=-1) == 0).astype(int)
        X[y == 0] += 0.7 * noise.images(n_families)
    return X, Targets(y, () if target == "score" else _classes(y), groups, np.arange(len(X)))


def sites(noise: Noise, regression: bool = False) -> Study:
    """People at four sites, with the site as a confound. Sites differ in their mean image, noise and target."""
    site = np.arange(4).repeat([8, 12, 20, 40])
    X = noise.images(len(site)) * np.array([1.6, 0.7, 1.3, 1])[site, None] + noise.images(4)[site]
    if regression:
        y = noise.rng.gamma(4, np.array([2, 0.5, 1.5, 1])[site])
    else:
        y = (np.arange(len(site)) - first_of(site)[site] >= np.array([4, 2, 10, 8])[site]).astype(int)
    confounds = {f"site={number}": (site == number).astype(float) for number in range(4)}
    everyone = np.arange(len(y))
    return X, Targets(y, () if regression else _classes(y), everyone, everyone, confounds=confounds)


def dosed(noise: Noise) -> Study:
    """Paired maps, with a confound such as a dose that is 0 in the second class. The noise grows with it."""
    X, targets = within(noise)
    dose = (targets.y == 0) * noise.rng.lognormal(0, 1, len(X))
    return X + 0.5 * dose[:, None] * noise.images(len(X)), replace(targets, confounds={"dose": dose})


def confounded(noise: Noise, simulate: Callable[[Noise], Study]) -> Study:
    """Add a confound that correlates 0.6 with the target, and moves every voxel by about one noise SD."""
    X, targets = simulate(noise)
    y = targets.y - (targets.y.mean() if targets.between else mean_by(targets.groups, targets.y)[targets.groups])
    confound = 0.6 * y / y.std() + 0.8 * noise.rng.standard_normal(len(y))
    return X + confound[:, None] * noise.images(1), replace(targets, confounds={"confound": confound})


def _classes(codes: Array) -> tuple[str, ...]:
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
    "confound": Design("Confound, 20 against 20", partial(confounded, simulate=partial(between, sizes=(20, 20))), 1.0),
    "confound_regression": Design("Confound, regression", partial(confounded, simulate=regression), 1.1),
    "confound_visits": Design("Confound, regression with visits", partial(confounded, simulate=visits), 1.1),
    "confound_paired": Design("Confound, paired maps", partial(confounded, simulate=within), 1.1),
    "confound_dose": Design("Paired maps, with a dose in one class that adds noise", dosed, 1.3),
    "confound_within": Design(
        "Confound, regression within 12 subjects",
        partial(confounded, simulate=partial(within, subjects=12, maps=4, regression=True)),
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
        partial(confounded, simulate=partial(unequal_within, groups=4, sizes=(2, 6), sds=(2, 1))),
        2.0,
    ),
    "confound_unequal": Design(
        "Confound, 15 against 45, SDs 1 and 1.5",
        partial(confounded, simulate=partial(between, sizes=(15, 45), sds=(1, 1.5))),
        1.4,
    ),
    "confound_scans": Design(
        "Confound for each scan of random blocks", partial(confounded, simulate=random_blocks), 0.6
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
    "startled": Design("One block against three, and a strong response as each run opens", startled, 1.5),
    "local_noise": Design(
        "1 map against 3 in each of 4 subjects, noisier in three regions only",
        partial(locally_noisy, simulate=partial(unequal_within, groups=4, sizes=(1, 3), sds=(1, 1))),
        2.0,
    ),
    "local_between": Design(
        "10 against 30, noisier in three regions only",
        partial(locally_noisy, simulate=partial(between, sizes=(10, 30))),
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
        partial(smoothed, simulate=partial(random_blocks, codes=_TWO_AND_SIX, runs=4, lengths=(10, 3))),
        0.6,
    ),
}


def _lopsided(groups: int) -> dict[str, Design]:
    """Unequal classes in so few runs or subjects that their signs cannot be flipped."""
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


DESIGNS |= _lopsided(4) | _lopsided(5) | _lopsided(6)
