"""Take a data set's real effect away, and plant one whose place is known."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from ..base.arrays import Bools, Floats, Ints, divide, one_hot
from ..base.errors import InputError, listed
from ..data.dataset import Dataset
from ..data.feature_groups import FeatureGroups
from ..data.formats.cells import key
from ..evidence.exchangeability import Exchangeability


@dataclass(frozen=True)
class Scenario:
    title: str
    meaning: str
    n_regions: int  # with signal, unless the user chooses them
    shared_noise: float = 0  # SD of a fluctuation common to the signal regions, in units of the strength
    decoy: str | None = None
    fwhm: float = 0  # mm, by which the signal is smoothed after it was planted


SCENARIOS = {
    "few": Scenario("Few regions", "A few regions carry the signal.", 3),
    "many": Scenario("Many regions", "Many regions carry the signal, each with noise of its own.", 20),
    "redundant": Scenario(
        "Redundant regions", "The regions carry one noisy copy of the signal, so any one says what all say.", 10, 0.5
    ),
    "suppressor": Scenario(
        "Suppressor",
        "One more region, the suppressor, has no signal but shares the signal regions' noise. A model can use it to "
        "cancel that noise, and so gives it weight.",
        3,
        1,
        "suppressor",
    ),
    "noisy": Scenario("Noisy region", "One more region has three times the noise, and no signal.", 3, 0, "noisy"),
    "smoothed": Scenario(
        "Smoothed signal",
        "A few regions carry the signal, and smoothing by 8 mm spreads it over their borders.",
        3,
        fwhm=8,
    ),
}
NOISY_GAIN = 3
SUPPRESSOR_GAIN = 2


@dataclass(frozen=True)
class Truth:
    signal: Ints  # positions of regions
    decoy: int | None


def choose_truth(regions: FeatureGroups, name: str, chosen: tuple[str, ...], rng: np.random.Generator) -> Truth:
    """The user's regions in every modality, topped up at random for the scenarios that need many."""
    scenario, present = SCENARIOS[name], {key(regions.names[m]) for m in regions.named}
    if unknown := [region for region in chosen if key(region) not in present]:
        known = listed(regions.names[m] for m in regions.named)
        raise InputError(f"The atlas has no region {listed(unknown)} in these data. It has {known}.")
    signal = [m for region in dict.fromkeys(map(key, chosen)) for m in regions.named if key(regions.names[m]) == region]
    spare = [m for m in rng.permutation(regions.named) if m not in signal]
    if len(spare) < 2 or len(regions.named) < 4:
        raise InputError("The bench needs an atlas of at least four regions, two of them left without signal.")
    decoy = int(spare.pop())
    if not signal or scenario.n_regions > SCENARIOS["few"].n_regions:
        signal += spare[: max(0, min(scenario.n_regions, len(regions.named) // 2) - len(signal))]
    return Truth(np.array(signal), decoy if scenario.decoy else None)


def regions_near(dataset: Dataset, truth: Truth, fwhm: float) -> tuple[Bools, Bools]:
    """(named regions,) twice: the other regions that touch one with a signal, and all that smoothing carries it to."""
    regions, neighbours = dataset.regions, dataset.space.neighbours()
    assert neighbours is not None
    is_planted = np.isin(np.arange(len(regions)), truth.signal)
    signal = np.repeat(is_planted, regions.sizes).astype(float)

    def holding(values: Floats) -> Bools:
        return np.asarray((np.add.reduceat(values, regions.bounds[:-1]) > 0) & ~is_planted)[regions.named]

    return holding(neighbours.touching @ signal), holding(neighbours.smoothed(signal[None], fwhm)[0])


def without_effect(dataset: Dataset) -> Dataset:
    """Subtract each voxel's effect of the target, fitted beside the confounds and, where possible, within groups."""
    targets = dataset.targets
    others = targets.covariates if targets.between else np.hstack([targets.covariates, one_hot(targets.groups)])
    basis = linalg.orth(divide(others, np.abs(others).max(axis=0)), rcond=1e-9)
    coded = targets.coded - targets.coded.mean(axis=0)
    inverse = linalg.pinv(coded - basis @ (basis.T @ coded), atol=1e-9 * np.linalg.norm(coded))
    effect = inverse.astype(np.float32) @ (dataset.X - dataset.X.mean(axis=0))
    return replace(dataset, X=dataset.X - coded.astype(np.float32) @ effect)


def shuffled(dataset: Dataset, rng: np.random.Generator) -> Dataset:
    return replace(dataset, targets=Exchangeability(dataset.targets).permuted(rng))


def plant(dataset: Dataset, name: str, truth: Truth, strength: float, rng: np.random.Generator) -> Dataset:
    """Add a random pattern to each signal region.

    `strength` is the RMS over voxels of the difference between two classes, in units of each voxel's SD.
    For a continuous target it is the change over two of the target's SDs.
    """
    scenario, targets, X = SCENARIOS[name], dataset.targets, dataset.X.copy()
    coded = targets.coded
    if not targets.task.categorical:
        codes = (coded - coded.mean()) / coded.std() / 2
    elif len(targets.classes) == 2:
        codes = coded[:, :1] - 1 / 2
    else:
        codes = (coded - targets.task.chance) / np.sqrt(2)
    shared = scenario.shared_noise * rng.standard_normal(codes.shape)

    def patterns_in(region: int) -> Floats:
        """(outputs, the region's features)"""
        block = X[:, dataset.regions.columns(region)]
        patterns: Floats = rng.standard_normal((codes.shape[1], block.shape[1]))
        return divide(patterns * block.std(axis=0), np.sqrt((patterns**2).mean(axis=1, keepdims=True)))

    signal: Floats = np.zeros((codes.shape[1], X.shape[1]))
    for region in truth.signal:
        signal[:, dataset.regions.columns(region)] = patterns_in(region)
    if scenario.fwhm and (neighbours := dataset.space.neighbours()):
        inside, spread = signal.any(axis=0), neighbours.smoothed(signal, scenario.fwhm)
        signal = divide(spread * np.linalg.norm(signal), float(np.linalg.norm(spread[:, inside])))
    reached = signal.any(axis=0)
    X[:, reached] += strength * (codes + shared) @ signal[:, reached]

    if truth.decoy is not None and scenario.decoy == "suppressor":
        X[:, dataset.regions.columns(truth.decoy)] += strength * SUPPRESSOR_GAIN * shared @ patterns_in(truth.decoy)
    elif truth.decoy is not None:
        X[:, dataset.regions.columns(truth.decoy)] *= NOISY_GAIN
    return replace(dataset, X=X)
