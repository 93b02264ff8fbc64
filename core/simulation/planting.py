"""Take a data set's real effect away, and plant one whose place is known."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import linalg

from ..base.arrays import Bools, Floats, Ints, divide, one_hot
from ..base.errors import InputError, listed
from ..data.dataset import Dataset
from ..data.feature_groups import FeatureGroups
from ..data.formats.cells import name_key
from ..data.targets import Targets
from ..evidence.exchangeability import Exchangeability


@dataclass(frozen=True)
class Scenario:
    """One way in which a signal and its noise may be spread over the regions."""

    title: str
    meaning: str
    n_regions: int  # with signal, unless the user chooses them
    shared_noise: float = 0  # SD of a fluctuation common to the signal regions, in units of the strength
    decoy: Literal["suppressor", "noisy"] | None = None  # a region without signal that may mislead a readout
    fwhm: float = 0  # mm, by which the signal is smoothed after it was planted


SCENARIOS = {
    "few": Scenario("Few regions", "A few regions carry the signal.", n_regions=3),
    "many": Scenario("Many regions", "Many regions carry the signal, each with noise of its own.", n_regions=20),
    "redundant": Scenario(
        "Redundant regions",
        "The regions carry one noisy copy of the signal, so any one says what all say.",
        n_regions=10,
        shared_noise=0.5,
    ),
    "suppressor": Scenario(
        "Suppressor",
        "One more region, the suppressor, has no signal but shares the signal regions' noise. A model can use it to "
        "cancel that noise, and so gives it weight.",
        n_regions=3,
        shared_noise=1,
        decoy="suppressor",
    ),
    "noisy": Scenario(
        "Noisy region", "One more region has three times the noise, and no signal.", n_regions=3, decoy="noisy"
    ),
    "smoothed": Scenario(
        "Smoothed signal",
        "A few regions carry the signal, and smoothing by 8 mm spreads it over their borders.",
        n_regions=3,
        fwhm=8,
    ),
}
NOISY_GAIN = 3
SUPPRESSOR_GAIN = 2


@dataclass(frozen=True)
class Truth:
    """The regions that get the signal, and the scenario's decoy if it has one."""

    signal: Ints  # positions of regions
    decoy: int | None


def choose_truth(regions: FeatureGroups, name: str, chosen: tuple[str, ...], rng: np.random.Generator) -> Truth:
    """Choose the regions for the scenario `name`.

    The signal goes to the user's `chosen` regions, in every modality. More are drawn at random if the user chose none,
    or if the scenario needs many.
    """
    scenario = SCENARIOS[name]
    key_of_region = {region: name_key(regions.names[region]) for region in regions.named}
    if unknown := [typed for typed in chosen if name_key(typed) not in key_of_region.values()]:
        offered = listed(regions.names[region] for region in regions.named)
        raise InputError(f"The atlas has no region {listed(unknown)} in these data. It has {offered}.")
    signal = []
    for chosen_key in dict.fromkeys(map(name_key, chosen)):
        signal += [region for region in regions.named if key_of_region[region] == chosen_key]

    spare = [region for region in rng.permutation(regions.named) if region not in signal]
    if len(spare) < 2 or len(regions.named) < 4:
        raise InputError("The bench needs an atlas of at least four regions, two of them left without signal.")
    if regions.origins is not None and len(signal) == 1:
        raise InputError("A signal in a connectome lies between regions, so give at least two ⟦regions⟧.")
    decoy = int(spare.pop())
    if not signal or scenario.n_regions > SCENARIOS["few"].n_regions:
        n_wanted = min(scenario.n_regions, len(regions.named) // 2)
        signal += spare[: max(0, n_wanted - len(signal))]
    return Truth(np.array(signal), decoy if scenario.decoy else None)


def regions_near(dataset: Dataset, truth: Truth, fwhm: float) -> tuple[Bools, Bools]:
    """Flag the regions without signal that touch one with it, and those that smoothing by `fwhm` mm carries it to.

    Both arrays have shape (named regions,).
    """
    regions, neighbours = dataset.regions, dataset.space.neighbours()
    assert neighbours is not None
    is_planted = np.isin(np.arange(len(regions)), truth.signal)
    signal = np.repeat(is_planted, regions.sizes).astype(float)

    def other_regions_reached(feature_values: Floats) -> Bools:
        region_sums = np.add.reduceat(feature_values, regions.bounds[:-1])
        return np.asarray((region_sums > 0) & ~is_planted)[regions.named]

    touching = other_regions_reached(neighbours.touching @ signal)
    smoothed_into = other_regions_reached(neighbours.smoothed(signal[None], fwhm)[0])
    return touching, smoothed_into


def remove_effect(dataset: Dataset) -> Dataset:
    """Subtract each voxel's effect of the target, fitted beside the confounds and, where possible, within groups."""
    targets = dataset.targets
    nuisance = (
        targets.covariates if targets.is_between_groups else np.hstack([targets.covariates, one_hot(targets.groups)])
    )
    nuisance_basis = linalg.orth(divide(nuisance, np.abs(nuisance).max(axis=0)), rcond=1e-9)
    coded = targets.coded - targets.coded.mean(axis=0)
    residual_target = coded - nuisance_basis @ (nuisance_basis.T @ coded)
    inverse = linalg.pinv(residual_target, atol=1e-9 * np.linalg.norm(coded))
    effect = inverse.astype(np.float32) @ (dataset.X - dataset.X.mean(axis=0))
    # What is planted later must not be lost to each fold's own tangent embedding.
    return replace(dataset, X=dataset.X - coded.astype(np.float32) @ effect, targets=replace(targets, covariances=None))


def shuffle_targets(dataset: Dataset, rng: np.random.Generator) -> Dataset:
    """Permute the targets, in a way that the design allows."""
    return replace(dataset, targets=Exchangeability(dataset.targets).permuted(rng))


def plant(dataset: Dataset, name: str, truth: Truth, strength: float, rng: np.random.Generator) -> Dataset:
    """Add a random pattern to each signal region, and alter the decoy, as the scenario `name` says.

    `strength` is the RMS over voxels of the difference between two classes, in units of each voxel's SD.
    For a continuous target it is the change over two of the target's SDs.
    """
    scenario = SCENARIOS[name]
    X = dataset.X.copy()
    amplitudes = _pattern_amplitudes(dataset.targets)
    n_patterns = amplitudes.shape[1]
    shared_noise = scenario.shared_noise * rng.standard_normal(amplitudes.shape)

    signal: Floats = np.zeros((n_patterns, X.shape[1]))
    for region in truth.signal:
        columns = dataset.regions.columns(region)
        signal[:, columns] = _draw_patterns(X[:, columns], n_patterns, rng)
    if dataset.space.has_connections:
        signal = _among_planted_regions(signal, dataset.regions)
    neighbours = dataset.space.neighbours() if scenario.fwhm else None
    if neighbours:
        is_planted = signal.any(axis=0)
        smoothed = neighbours.smoothed(signal, scenario.fwhm)
        # Within the planted regions, the signal stays as strong as it was before smoothing.
        signal = divide(smoothed * np.linalg.norm(signal), float(np.linalg.norm(smoothed[:, is_planted])))
    has_signal = signal.any(axis=0)
    X[:, has_signal] += strength * (amplitudes + shared_noise) @ signal[:, has_signal]

    if truth.decoy is not None:
        columns = dataset.regions.columns(truth.decoy)
        if scenario.decoy == "suppressor":
            patterns = _draw_patterns(X[:, columns], n_patterns, rng)
            X[:, columns] += strength * SUPPRESSOR_GAIN * shared_noise @ patterns
        else:
            X[:, columns] *= NOISY_GAIN
        _copy_to_other_regions(X, dataset.regions, columns)
    return replace(dataset, X=X)


def _among_planted_regions(signal: Floats, regions: FeatureGroups) -> Floats:
    """Keep (patterns, columns) only in the connections that join two planted regions, at the same length in all."""
    is_between = regions.sum_over_copies(signal.any(axis=0, keepdims=True).astype(float))[0] == regions.copies
    kept = regions.sum_over_copies(signal) * is_between
    return divide(kept * np.linalg.norm(signal), float(np.linalg.norm(kept)))


def _copy_to_other_regions(X: Floats, regions: FeatureGroups, columns: slice) -> None:
    """Give the values of these columns to any other columns that hold the same features."""
    if regions.origins is not None:
        source = np.full(regions.origins.max() + 1, -1)
        source[regions.origins[columns]] = np.arange(columns.start, columns.stop)
        copies = np.flatnonzero(source[regions.origins] >= 0)
        X[:, copies] = X[:, source[regions.origins[copies]]]


def _pattern_amplitudes(targets: Targets) -> Floats:
    """Return how much of each pattern each sample gets, with shape (samples, patterns).

    Samples of two classes lie 1 apart, and so do samples whose continuous targets differ by two SDs.
    """
    coded = targets.coded
    if not targets.task.categorical:
        return np.asarray((coded - coded.mean()) / coded.std() / 2)
    if len(targets.classes) == 2:
        return coded[:, :1] - 1 / 2
    return np.asarray((coded - targets.task.chance) / np.sqrt(2))


def _draw_patterns(region_X: Floats, n_patterns: int, rng: np.random.Generator) -> Floats:
    """Draw (patterns, features) for a region's (samples, features), each with an RMS of 1 in the features' SDs."""
    patterns: Floats = rng.standard_normal((n_patterns, region_X.shape[1]))
    rms = np.sqrt((patterns**2).mean(axis=1, keepdims=True))
    return divide(patterns * region_X.std(axis=0), rms)
