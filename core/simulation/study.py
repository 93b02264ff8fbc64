"""The synthetic study: voxels whose categories are known, and how well each readout finds them."""

from dataclasses import dataclass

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
from .roc import area, curve_table, hit_rates
from .settings import StudySettings
from .summaries import SoftmaxTwins, StudySummary

FALSE_ALARM_RATE = 0.05  # where the threshold is put when hits are counted by characteristic value


@dataclass(frozen=True)
class Repeat:
    truth: Bools  # (categories, voxels)
    values: Floats  # the characteristic values, 0 where a voxel does not code
    scores: dict[str, Floats]  # readout → (categories, voxels)
    accuracy: dict[str, float]

    def areas(self, name: str) -> tuple[float, float]:
        """Over all pairs, and without the voxels that are always noise."""
        coding = self.truth.any(axis=0)
        return area(self.truth, self.scores[name]), area(self.truth[:, coding], self.scores[name][:, coding])


def simulate(settings: StudySettings, rng: np.random.Generator) -> tuple[Floats, Targets, Bools, Floats]:
    """Samples (the first half for training), their targets, the truth and the characteristic values."""
    offsets = (
        np.arange(settings.n_coding + settings.noise_voxels) - settings.stride * np.arange(settings.categories)[:, None]
    )
    truth = (offsets >= 0) & (offsets < settings.coding_voxels)
    values = np.where(truth, rng.normal(0, settings.signal, truth.shape), 0)
    y = np.tile(np.arange(settings.categories), 2 * settings.samples)
    X = values[y] + rng.normal(0, settings.noise, (len(y), truth.shape[1]))
    classes = tuple(str(number + 1) for number in range(settings.categories))
    return X.astype(np.float32), Targets(y, classes, np.arange(len(y)), np.arange(len(y))), truth, values


@dataclass(frozen=True)
class Contestant:
    """A method as the study runs it: a network once for each output layer."""

    name: str
    title: str
    method: Method
    twin: str | None  # the name of the same network with the first output layer

    @property
    def readouts(self) -> dict[str, Readout]:
        return {f"{self.name}_{own.suffix}": own for own in self.method.readouts.values() if own.in_voxel_study}


def contestants(settings: StudySettings, task: Task, seed: int = 0) -> list[Contestant]:
    networks, layers = settings.networks, settings.output_layers
    common = ModelSettings(noise_size=settings.noise_size, error_count=settings.error_count, seed=seed)
    (glm,) = choose_methods(common.but(methods=("glm",)), task, has_atlas=False)
    found = [Contestant(glm.name, glm.title, glm, None)]
    for layer in layers:
        for method in choose_methods(common.but(methods=networks, output_layer=layer), task, has_atlas=False):
            title = f"{method.title}, {layer}"
            if layer == layers[0]:
                found.append(Contestant(method.name, title, method, None))
            else:
                found.append(Contestant(f"{method.name}_{layer}", title, method, twin=method.name))
    return found


def run_repeat(_: None, task: tuple[StudySettings, int]) -> Repeat:
    settings, number = task
    rng = np.random.default_rng([settings.seed, number])
    X, targets, truth, values = simulate(settings, rng)
    features = Features(X, FeatureGroups.sort(np.zeros(X.shape[1], int), {})[0])
    fold = Fold(*np.split(np.arange(len(X)), 2))
    scores, accuracy = {}, {}
    for contestant in contestants(settings, targets.task, seed=int(rng.integers(2**32))):
        validation = cross_validate(features, targets, contestant.method.pipeline, [fold])
        accuracy[contestant.name] = validation.score
        for name, readout in contestant.readouts.items():
            scores[name] = readout.importance(readout.maps(validation)[0])
    return Repeat(truth, values, scores, accuracy)


def run_study(settings: StudySettings, workers: Workers = SERIAL, progress: Progress = SILENT) -> Result[StudySummary]:
    tasks = [(variant, number) for variant in (settings, *settings.swept()) for number in range(settings.repeats)]
    repeats, areas = [], []
    for i, repeat in enumerate(workers.spread(run_repeat, None, tasks, brief=len(tasks) <= 40)):
        progress((i + 1) / len(tasks), f"Data set {i + 1} of {len(tasks)}")
        variant, number = divmod(i, settings.repeats)
        areas += [(variant, number + 1, name, *repeat.areas(name)) for name in repeat.scores]
        if not variant:
            repeats.append(repeat)

    table = pd.DataFrame(areas, columns=["variant", "repeat", "readout", "auc", "auc_other_category"])
    own, names = table[table["variant"] == 0].drop(columns="variant"), list(repeats[0].scores)
    curves = [curve_table([hit_rates(r.truth, r.scores[name]) for r in repeats]).assign(readout=name) for name in names]
    tables = {
        "auc": own,
        "roc": pd.concat(curves),
        "scores": _scores(repeats),
        "hits_by_value": _hits_by_value(repeats),
    }
    if settings.sweep:
        swept = table[table["variant"] > 0]
        values = np.array(settings.sweep_values)[swept["variant"] - 1]
        tables["sweep"] = swept.assign(value=values).drop(columns="variant")
    return Result(_summary(settings, own, repeats), Files(tables))


def _summary(settings: StudySettings, areas: pd.DataFrame, repeats: list[Repeat]) -> StudySummary:
    titles, twins = {}, []
    for contestant in contestants(settings, Classification()):
        for name, readout in contestant.readouts.items():
            titles[name] = f"{contestant.title}: {readout.title}"
            if contestant.twin:
                sigmoid, model = f"{contestant.twin}_{readout.suffix}", contestant.method.title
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


def _scores(repeats: list[Repeat]) -> pd.DataFrame:
    repeat, category, voxel = np.indices((len(repeats), *repeats[0].truth.shape)).reshape(3, -1) + 1
    columns = {
        "codes": np.ravel([r.truth for r in repeats]).astype(int),
        "value": np.ravel([r.values for r in repeats]),
        **{name: np.ravel([r.scores[name] for r in repeats]) for name in repeats[0].scores},
    }
    return pd.DataFrame({"repeat": repeat, "category": category, "voxel": voxel, **columns})


def _hits_by_value(repeats: list[Repeat]) -> pd.DataFrame:
    """The share of coding voxels found, in bins of equal count by the size of their characteristic value."""

    def hits(repeat: Repeat, name: str) -> Bools:
        scores = repeat.scores[name]
        return np.asarray(scores[repeat.truth] > np.quantile(scores[~repeat.truth], 1 - FALSE_ALARM_RATE))

    found = pd.DataFrame({name: np.concatenate([hits(own, name) for own in repeats]) for name in repeats[0].scores})
    found["size"] = np.concatenate([np.abs(own.values[own.truth]) for own in repeats])
    bins = (10 * (found["size"].rank(method="min") - 1) / len(found)).astype(int)
    return found.groupby(bins).mean().melt("size", var_name="readout", value_name="hits")
