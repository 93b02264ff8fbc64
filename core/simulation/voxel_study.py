"""The synthetic study: voxels whose categories are known, and how well each readout finds them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..base.arrays import Bools, Floats
from ..base.notes import Note
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from ..data.feature_groups import FeatureGroups
from ..data.spaces.space import Files
from ..data.targets import Targets
from ..data.task import Classification, Task
from ..fitting.crossval import cross_validate
from ..fitting.features import Features
from ..fitting.folds import Fold
from ..methods import Method, choose_methods
from ..readouts.readout import Readout
from ..results.result import Result
from ..settings import ModelSettings
from .roc import curve_table, hit_rates, roc_auc
from .settings import StudySettings
from .summaries import SoftmaxTwins, StudySummary

FALSE_ALARM_RATE = 0.05  # where the threshold is put when hits are counted by characteristic value
_MAX_BRIEF_TASKS = 40  # so few data sets count as brief work for `Workers.spread`
_N_VALUE_BINS = 10


@dataclass(frozen=True)
class Repeat:
    """One simulated data set's truth, and what each readout made of it."""

    truth: Bools  # (categories, voxels)
    values: Floats  # the characteristic values, 0 where a voxel does not code
    scores: dict[str, Floats]  # readout → (categories, voxels)
    accuracy: dict[str, float]  # by contestant

    def areas(self, name: str) -> tuple[float, float]:
        """Return a readout's AUC over all pairs of category and voxel, and without the voxels that are always noise."""
        coding = self.truth.any(axis=0)
        return roc_auc(self.truth, self.scores[name]), roc_auc(self.truth[:, coding], self.scores[name][:, coding])


class Simulation(NamedTuple):
    """One simulated data set, with its truth."""

    X: Floats  # (samples, voxels); the first half is for training
    targets: Targets
    truth: Bools  # (categories, voxels) whether the voxel codes the category
    values: Floats  # (categories, voxels) the characteristic values, 0 where a voxel does not code


def simulate(settings: StudySettings, rng: np.random.Generator) -> Simulation:
    """Draw a characteristic value for each category's coding voxels, and add noise to every voxel of every sample."""
    n_voxels = settings.n_coding + settings.noise_voxels
    first_coding_voxel = settings.stride * np.arange(settings.categories)
    offsets = np.arange(n_voxels) - first_coding_voxel[:, None]
    truth = (offsets >= 0) & (offsets < settings.coding_voxels)
    values = np.where(truth, rng.normal(0, settings.signal, truth.shape), 0)
    y = np.tile(np.arange(settings.categories), 2 * settings.samples)
    X = values[y] + rng.normal(0, settings.noise, (len(y), n_voxels))
    classes = tuple(str(number + 1) for number in range(settings.categories))
    targets = Targets(y, classes, np.arange(len(y)), np.arange(len(y)))
    return Simulation(X.astype(np.float32), targets, truth, values)


@dataclass(frozen=True)
class Contestant:
    """A method as the study runs it: a network once for each output layer."""

    name: str
    title: str
    method: Method
    twin: str | None  # the name of the same network with the first output layer

    @property
    def readouts(self) -> dict[str, Readout]:
        """The method's readouts that take part in the study, by their names in its tables."""
        return {
            f"{self.name}_{readout.suffix}": readout
            for readout in self.method.readouts.values()
            if readout.in_voxel_study
        }


def contestants(settings: StudySettings, task: Task, seed: int = 0) -> list[Contestant]:
    """List the methods to compare: the GLM, and each network with each output layer."""
    networks, layers = settings.networks, settings.output_layers
    model_settings = ModelSettings(noise_size=settings.noise_size, error_count=settings.error_count, seed=seed)
    (glm,) = choose_methods(model_settings.but(methods=("glm",)), task, has_atlas=False)
    entries = [Contestant(glm.name, glm.title, glm, None)]
    for layer in layers:
        for method in choose_methods(model_settings.but(methods=networks, output_layer=layer), task, has_atlas=False):
            title = f"{method.title}, {layer}"
            if layer == layers[0]:
                entries.append(Contestant(method.name, title, method, None))
            else:
                entries.append(Contestant(f"{method.name}_{layer}", title, method, twin=method.name))
    return entries


def run_repeat(_: None, task: tuple[StudySettings, int]) -> Repeat:
    """Simulate the data set with this number, train every contestant on one half, and score the voxels."""
    settings, number = task
    rng = np.random.default_rng([settings.seed, number])
    X, targets, truth, values = simulate(settings, rng)
    no_regions, _order = FeatureGroups.sort(np.zeros(X.shape[1], int), {})
    features = Features(X, no_regions)
    fold = Fold(*np.split(np.arange(len(X)), 2))
    scores, accuracy = {}, {}
    for contestant in contestants(settings, targets.task, seed=int(rng.integers(2**32))):
        validation = cross_validate(features, targets, contestant.method.pipeline, [fold])
        accuracy[contestant.name] = validation.score
        for name, readout in contestant.readouts.items():
            scores[name] = readout.importance(readout.maps(validation)[0])
    return Repeat(truth, values, scores, accuracy)


def run_study(settings: StudySettings, workers: Workers = SERIAL, progress: Progress = SILENT) -> Result[StudySummary]:
    """Run the study's repeats, and again at each value of any sweep. Of the sweep, only the AUCs are kept."""
    variants = [settings, *settings.sweep_variants()]  # variant 0 is the study itself
    tasks = [(variant, number) for variant in variants for number in range(settings.repeats)]
    repeats, auc_rows = [], []
    for position, repeat in enumerate(
        workers.map_shared(run_repeat, None, tasks, brief=len(tasks) <= _MAX_BRIEF_TASKS)
    ):
        progress((position + 1) / len(tasks), f"Data set {position + 1} of {len(tasks)}")
        variant_number, number = divmod(position, settings.repeats)
        auc_rows += [(variant_number, number + 1, name, *repeat.areas(name)) for name in repeat.scores]
        if variant_number == 0:
            repeats.append(repeat)

    all_areas = pd.DataFrame(auc_rows, columns=["variant", "repeat", "readout", "auc", "auc_other_category"])
    areas = all_areas[all_areas["variant"] == 0].drop(columns="variant")
    tables = {
        "auc": areas,
        "roc": _roc_table(repeats),
        "scores": _score_table(repeats),
        "hits_by_value": _hits_by_value(repeats),
    }
    if settings.sweep:
        sweep_areas = all_areas[all_areas["variant"] > 0]
        values = np.array(settings.sweep_values)[sweep_areas["variant"] - 1]
        tables["sweep"] = sweep_areas.assign(value=values).drop(columns="variant")
    return Result(_summary(settings, areas, repeats), Files(tables))


def _summary(settings: StudySettings, areas: pd.DataFrame, repeats: list[Repeat]) -> StudySummary:
    """Average the AUCs and accuracies over the repeats, and pair each softmax readout with its sigmoid twin."""
    titles, twins = {}, []
    for contestant in contestants(settings, Classification()):
        for name, readout in contestant.readouts.items():
            titles[name] = f"{contestant.title}: {readout.title}"
            if contestant.twin:
                model = contestant.method.title
                sigmoid = f"{contestant.twin}_{readout.suffix}"
                twins.append(SoftmaxTwins(model=model, readout=readout.title, sigmoid=sigmoid, softmax=name))
    means = areas.groupby("readout", sort=False).mean()
    return StudySummary(
        settings=settings,
        notes=[Note("simulated", "All data in this study are simulated.", "notice")],
        readouts=titles,
        twins=twins,
        auc=means["auc"].to_dict(),
        auc_other_category=means["auc_other_category"].to_dict(),
        accuracy=pd.DataFrame([repeat.accuracy for repeat in repeats]).mean().to_dict(),
    )


def _roc_table(repeats: list[Repeat]) -> pd.DataFrame:
    """Tabulate each readout's ROC curve over the repeats."""
    tables = []
    for name in repeats[0].scores:
        curves = [hit_rates(repeat.truth, repeat.scores[name]) for repeat in repeats]
        tables.append(curve_table(curves).assign(readout=name))
    return pd.concat(tables)


def _score_table(repeats: list[Repeat]) -> pd.DataFrame:
    """Tabulate the truth and every readout's score, with a row for each repeat, category and voxel, counted from 1."""
    shape = (len(repeats), *repeats[0].truth.shape)
    repeat_numbers, categories, voxels = np.indices(shape).reshape(3, -1) + 1
    columns = {
        "repeat": repeat_numbers,
        "category": categories,
        "voxel": voxels,
        "codes": np.ravel([repeat.truth for repeat in repeats]).astype(int),
        "value": np.ravel([repeat.values for repeat in repeats]),
    }
    for name in repeats[0].scores:
        columns[name] = np.ravel([repeat.scores[name] for repeat in repeats])
    return pd.DataFrame(columns)


def _hits_by_value(repeats: list[Repeat]) -> pd.DataFrame:
    """Tabulate the share of coding voxels found, in bins of equal count by the size of their characteristic value."""

    def is_hit(repeat: Repeat, name: str) -> Bools:
        scores = repeat.scores[name]
        threshold = np.quantile(scores[~repeat.truth], 1 - FALSE_ALARM_RATE)
        return np.asarray(scores[repeat.truth] > threshold)

    hits = {name: np.concatenate([is_hit(repeat, name) for repeat in repeats]) for name in repeats[0].scores}
    voxels = pd.DataFrame(hits)
    voxels["size"] = np.concatenate([np.abs(repeat.values[repeat.truth]) for repeat in repeats])
    rank = voxels["size"].rank(method="min") - 1
    bins = (_N_VALUE_BINS * rank / len(voxels)).astype(int)
    return voxels.groupby(bins).mean().melt("size", var_name="readout", value_name="hits")
