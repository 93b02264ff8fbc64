"""The ground-truth bench: every region ranking scored against regions whose signal was planted."""

import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..analysis.analyse import check_design
from ..analysis.memory_estimate import memory_needs
from ..analysis.method_run import MethodRun
from ..base.arrays import Array, Bools, Floats
from ..base.errors import InputError
from ..base.limits import require_memory
from ..base.notes import Note
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from ..data.dataset import Dataset
from ..data.spaces.space import Files
from ..evidence import LEVEL
from ..evidence.contrasts import Contrasts
from ..evidence.exchangeability import Exchangeability
from ..fitting.features import Features
from ..fitting.folds import make_folds
from ..methods import choose_methods
from ..readouts.ranking import ranks
from ..results.result import Result
from ..results.summary import space_fields
from ..settings import ModelSettings
from .bench_tests import RepeatedTests
from .brain import noise_dataset
from .planting import (
    SCENARIOS,
    Truth,
    choose_truth,
    plant,
    regions_near,
    remove_effect,
    shuffle_targets,
)
from .roc import curve_table, hit_rates, roc_auc
from .settings import BenchSettings
from .summaries import BenchSummary, Detection, ScenarioSummary

REGION_TEST, MAX_T = "region_test", "max_t"


class _Task(NamedTuple):
    """Trials that share their noise: some scenarios of one repeat, at every strength."""

    repeat: int
    scenarios: list[str]


@dataclass(frozen=True, eq=False)
class _Shared:
    """What every trial needs, which is sent to each worker once."""

    settings: BenchSettings
    dataset: Dataset | None  # the user's, without its effect
    truths: dict[str, list[Truth]]  # scenario → one for each repeat


@dataclass(frozen=True)
class _Trial:
    """The outcome of one repeat of one scenario at one strength."""

    roles: Array  # (named regions,) "signal", "none" or the kind of decoy
    scores: dict[str, Floats]  # readout → (named regions,)
    titles: dict[str, str]
    detection: dict[str, float]  # a row of that table; empty if the tests were withheld
    accuracy: dict[str, float]

    @property
    def signal(self) -> Bools:
        return np.asarray(self.roles == "signal")

    def decoy_rank(self, readout: str) -> float:
        """Give the rank that a readout gave the decoy region, or NaN if the scenario has none."""
        is_decoy = ~self.signal & (self.roles != "none")
        return float(ranks(self.scores[readout])[is_decoy].sum() or np.nan)


def run_bench(
    settings: BenchSettings,
    dataset: Dataset | None = None,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
) -> Result[BenchSummary]:
    """Plant a signal in the user's `dataset`, or else in fresh noise for each repeat, and score every ranking on it.

    A readout can favour some regions with no signal at all, such as small ones. So each repeat draws its own,
    which makes 0.5 chance; and where the user fixed them, strength 0 is run too, as their baseline.
    """
    brain = dataset or noise_dataset(np.random.default_rng(settings.seed))
    if not brain.has_atlas:
        raise InputError(
            "The bench plants its signal in atlas regions, and these data have no atlas. Check ⟦space⟧ and ⟦atlas⟧."
        )
    if brain.regions.origins is not None and not brain.space.has_connections:
        raise InputError("The bench needs regions that do not overlap. Choose another ⟦atlas⟧.")
    check_design(ModelSettings(methods=settings.methods), brain.targets, len(brain.regions.named))
    scenarios, scenario_notes = _possible_scenarios(settings, brain)
    seeds = np.random.SeedSequence(settings.seed).spawn(settings.repeats)
    truths: dict[str, list[Truth]] = {
        name: [choose_truth(brain.regions, name, settings.regions, np.random.default_rng(seed)) for seed in seeds]
        for name in scenarios
    }
    shared = _Shared(settings, remove_effect(dataset) if dataset else None, truths)
    trials = _run_trials(shared, workers, progress)

    tables = _bench_tables(brain, trials)
    notes = [*brain.notes, *scenario_notes]
    if dataset:
        text = "The signal is simulated. The data set's real effect was removed and its labels were permuted."
        notes.insert(0, Note("simulated", text, "notice"))
    if brain.space.has_connections:
        text = "It lies in the connections among the planted regions, so that no other region has any of it."
        notes.insert(1, Note("simulated-connections", text))
    if "detection" not in tables:
        notes.append(Note("region-test", "The region test and max-t are left out, since this design allows neither."))
    summary = BenchSummary(
        settings=settings,
        notes=notes,
        **space_fields(brain),
        readouts={name: title for group in trials.values() for trial in group for name, title in trial.titles.items()},
        scenarios={
            name: ScenarioSummary(title=SCENARIOS[name].title, meaning=SCENARIOS[name].meaning) for name in truths
        },
        auc=_mean_auc(tables["auc"]),
        power=_by_strength(tables.get("detection"), "power"),
        neighbours=_by_strength(tables.get("detection"), "neighbours"),
    )
    return Result(summary, Files(tables) | brain.space.reference_files(brain.regions))


def _run_trials(shared: _Shared, workers: Workers, progress: Progress) -> dict[tuple[str, float], list[_Trial]]:
    """Run every repeat of every scenario at every strength. Return the trials by scenario and strength."""
    repeats, scenarios = shared.settings.repeats, list(shared.truths)
    has_idle_workers = workers.scheduler or workers.jobs > repeats
    parts = [[name] for name in scenarios] if has_idle_workers else [scenarios]
    tasks = [_Task(repeat, part) for repeat in range(repeats) for part in parts]
    trials: dict[tuple[str, float], list[_Trial]] = {}
    for number, by_case in enumerate(workers.map_shared(_run_task, shared, tasks), 1):
        for case, trial in by_case.items():
            trials.setdefault(case, []).append(trial)
        progress(number / len(tasks), f"Data set {number * len(by_case)} of {len(tasks) * len(by_case)}")
    return trials


def _mean_auc(table: pd.DataFrame) -> dict[str, dict[str, dict[str, float]]]:
    """Average the AUC over repeats, by scenario, strength and readout."""
    means = table.groupby(["scenario", "strength", "readout"], sort=False)["auc"].mean()
    auc: dict[str, dict[str, dict[str, float]]] = {}
    for (scenario, strength, readout), value in means.items():
        auc.setdefault(scenario, {}).setdefault(f"{strength:g}", {})[readout] = value
    return auc


def _by_strength(detection: pd.DataFrame | None, column: str) -> dict[str, Detection] | None:
    """Average a column of the detection table over scenarios, for the region test and max-t, by strength above 0."""
    if detection is None or column not in detection:
        return None
    means = detection.query("strength > 0").groupby("strength")[[column, f"{column}_max_t"]].mean().dropna()
    return {
        f"{strength:g}": Detection(region_test=region_test, max_t=max_t)
        for strength, region_test, max_t in means.itertuples()
    }


def _possible_scenarios(settings: BenchSettings, brain: Dataset) -> tuple[list[str], list[Note]]:
    """Drop the scenarios that smooth the signal, with a note, if the features have no neighbours."""
    unsmoothed: list[str] = [name for name in settings.scenarios if not SCENARIOS[name].fwhm]
    if len(unsmoothed) == len(settings.scenarios) or brain.space.neighbours():
        return list(settings.scenarios), []
    why = "Smoothing needs volumes, or surfaces with a mesh, of one kind."
    if not unsmoothed:
        raise InputError(f"{why} Choose other ⟦scenarios⟧.")
    return unsmoothed, [Note("not-smoothed", f"The smoothed signal is left out. {why}")]


def _run_task(shared: _Shared, task: _Task) -> dict[tuple[str, float], _Trial]:
    """Run the task's trials, and return them by scenario and strength."""
    repeat, strengths = _Repeat(shared, task.repeat), set(shared.settings.strengths)
    if shared.settings.regions:
        strengths.add(0.0)
    return {
        (scenario, strength): repeat.trial(scenario, shared.truths[scenario][task.repeat], strength)
        for scenario in task.scenarios
        for strength in sorted(strengths)
    }


class _Repeat:
    """One noise. It gets the same regions and patterns at every strength, so that strengths differ by nothing else."""

    def __init__(self, shared: _Shared, number: int) -> None:
        self.rng = np.random.default_rng([shared.settings.seed, number])
        self.noise = shuffle_targets(shared.dataset, self.rng) if shared.dataset else noise_dataset(self.rng)
        self.settings, targets = ModelSettings(methods=shared.settings.methods, seed=number), self.noise.targets
        self.methods = choose_methods(self.settings, targets.task, has_atlas=True)
        self.folds = make_folds(targets, self.settings.cv, number)
        n_features, n_regions = self.noise.X.shape[1], len(self.noise.regions.named)
        require_memory(
            memory_needs(self.settings, targets, n_features, n_regions, self.methods, len(self.folds), SERIAL)
        )
        contrasts = Contrasts(Exchangeability(targets.with_sites_as_confounds()))
        self.features = Features(self.noise.X, self.noise.regions)
        self.fits_by_region = any(method.model.needs_regions for method in self.methods)
        self.tests = None if contrasts.obstacle else RepeatedTests(self.noise, contrasts, number)

    def trial(self, scenario: str, truth: Truth, strength: float) -> _Trial:
        """Plant one signal, analyse it, and collect every ranking's scores."""
        planted = plant(self.noise, scenario, truth, strength, copy.deepcopy(self.rng))
        is_changed = self.features.changed_regions(planted.X)
        features = self.features.changed_to(planted.X, is_changed) if self.fits_by_region else None
        results = MethodRun(planted, self.folds, self.settings).results(self.methods, features=features)
        named, scores, titles, detection = planted.regions.named, {}, {}, {}
        for result in results:
            for name, readout in result.method.readouts.items():
                scores[name] = result.rankings[name].scores[named]
                titles[name] = f"{result.method.title} {readout.title}"
        if self.tests:
            z, p, max_t = self.tests.of(planted.X, is_changed[named])
            scores |= {REGION_TEST: z, MAX_T: max_t.t}
            titles |= {REGION_TEST: "Region test", MAX_T: "Voxelwise max-t"}
            detection = _detection(planted, scenario, truth, p <= LEVEL, max_t.p <= LEVEL)
        decoy = SCENARIOS[scenario].decoy or ""
        roles = np.select([np.isin(named, truth.signal), named == truth.decoy], ["signal", decoy], "none")
        return _Trial(roles, scores, titles, detection, {result.method.name: result.score for result in results})


def _detection(dataset: Dataset, scenario: str, truth: Truth, supported: Bools, by_max_t: Bools) -> dict[str, float]:
    """Measure the share of planted regions that each test found, and whether it found any that no signal reached."""
    has_signal = np.isin(dataset.regions.named, truth.signal)
    is_empty, leaks = ~has_signal, {}
    if fwhm := SCENARIOS[scenario].fwhm:
        touching, reached = regions_near(dataset, truth, fwhm)
        is_empty &= ~reached
        if touching.any():
            leaks = {"neighbours": supported[touching].mean(), "neighbours_max_t": by_max_t[touching].mean()}
    return {
        "power": supported[has_signal].mean(),
        "false_findings": float(supported[is_empty].any()),
        "power_max_t": by_max_t[has_signal].mean(),
        "false_findings_max_t": float(by_max_t[is_empty].any()),
        **leaks,
    }


def _bench_tables(brain: Dataset, trials: dict[tuple[str, float], list[_Trial]]) -> dict[str, pd.DataFrame]:
    """Stack the tables of all scenarios and strengths."""
    pieces: dict[str, list[pd.DataFrame]] = {}
    for (scenario, strength), repeats in trials.items():
        for name, table in _case_tables(brain, repeats).items():
            table.insert(0, "strength", strength)
            table.insert(0, "scenario", scenario)
            pieces.setdefault(name, []).append(table)
    return {name: pd.concat(tables, ignore_index=True) for name, tables in pieces.items()}


def _case_tables(brain: Dataset, trials: list[_Trial]) -> dict[str, pd.DataFrame]:
    """Make the tables for the repeats of one scenario at one strength.

    A repeat lacks a region test that was withheld.
    """
    names = list(dict.fromkeys(name for trial in trials for name in trial.scores))
    areas, curves = [], []
    for name in names:
        scored = {repeat: trial for repeat, trial in enumerate(trials, 1) if name in trial.scores}
        for repeat, trial in scored.items():
            areas.append((name, repeat, roc_auc(trial.signal, trial.scores[name]), trial.decoy_rank(name)))
        rates = [hit_rates(trial.signal, trial.scores[name]) for trial in scored.values()]
        curves.append(curve_table(rates).assign(readout=name))

    first, named = trials[0], brain.regions.named
    regions = {"label": brain.regions.labels[named], "region": np.array(brain.regions.names)[named]}
    if len(brain.spaces) > 1:
        regions["modality"] = np.array(brain.regions.modalities)[named]
    regions["role"] = first.roles
    tables = {
        "auc": pd.DataFrame(areas, columns=["readout", "repeat", "auc", "decoy_rank"]),
        "roc": pd.concat(curves),
        "regions": pd.DataFrame(regions | {name: first.scores.get(name, np.nan) for name in names}),
        "accuracy": pd.DataFrame([trial.accuracy for trial in trials]).mean().to_frame().T,
    }
    if detections := [trial.detection for trial in trials if trial.detection]:
        tables["detection"] = pd.DataFrame(detections).mean().to_frame().T
    return tables
