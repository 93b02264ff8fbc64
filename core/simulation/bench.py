"""The ground-truth bench: every region ranking scored against regions whose signal was planted."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.analyse import analyse, check_design
from ..base.arrays import Array, Bools, Floats
from ..base.errors import InputError
from ..base.notes import Note
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from ..data.dataset import Dataset
from ..data.spaces.space import Files
from ..evidence import LEVEL
from ..evidence.contrasts import Contrasts
from ..evidence.exchangeability import Exchangeability
from ..evidence.null_draws import draw_permutations
from ..evidence.voxelwise import voxelwise_test
from ..fitting.features import Features
from ..readouts.ranking import ranks
from ..results.result import Result
from ..results.summary import space_fields
from ..settings import ModelSettings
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
_REGION_PERMUTATIONS = 1000


@dataclass(frozen=True, eq=False)
class _Shared:
    settings: BenchSettings
    dataset: Dataset | None  # the user's, without its effect
    truths: dict[str, list[Truth]]  # scenario → one for each repeat


@dataclass(frozen=True)
class _Trial:
    roles: Array  # (named regions,) "signal", "none" or the kind of decoy
    scores: dict[str, Floats]  # readout → (named regions,)
    titles: dict[str, str]
    detection: dict[str, float]  # a row of that table; empty if the tests were withheld
    accuracy: dict[str, float]

    @property
    def signal(self) -> Bools:
        return np.asarray(self.roles == "signal")

    def decoy_rank(self, readout: str) -> float:
        return float(ranks(self.scores[readout])[~self.signal & (self.roles != "none")].sum() or np.nan)


def run_bench(
    settings: BenchSettings,
    dataset: Dataset | None = None,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
) -> Result[BenchSummary]:
    """In the user's `dataset`, or else in fresh simulated noise for each repeat.

    A readout can favour some regions with no signal at all, such as small ones. So each repeat draws its own,
    which makes 0.5 chance; and where the user fixed them, strength 0 is run too, as their baseline.
    """
    brain = dataset or noise_dataset(np.random.default_rng(settings.seed))
    if not brain.has_atlas:
        raise InputError(
            "The bench plants its signal in atlas regions, and these data have no atlas. Check ⟦space⟧ and ⟦atlas⟧."
        )
    if brain.regions.origins is not None:
        raise InputError("The bench needs regions that do not overlap. Choose another ⟦atlas⟧.")
    check_design(ModelSettings(methods=settings.methods), brain.targets, len(brain.regions.named))
    scenarios, scenario_notes = _possible_scenarios(settings, brain)
    seeds = np.random.SeedSequence(settings.seed).spawn(settings.repeats)
    truths: dict[str, list[Truth]] = {
        name: [choose_truth(brain.regions, name, settings.regions, np.random.default_rng(seed)) for seed in seeds]
        for name in scenarios
    }
    shared = _Shared(settings, dataset and remove_effect(dataset), truths)
    baseline = [0.0] if settings.regions else []
    cases = list(itertools.product(truths, sorted({*baseline, *settings.strengths})))
    tasks = [(*case, repeat) for case in cases for repeat in range(settings.repeats)]

    trials: dict[tuple[str, float], list[_Trial]] = {case: [] for case in cases}
    for i, trial in enumerate(workers.map_shared(_trial, shared, tasks)):
        trials[tasks[i][:2]].append(trial)
        progress((i + 1) / len(tasks), f"Data set {i + 1} of {len(tasks)}")

    tables = _tables(brain, trials)
    notes = [*brain.notes, *scenario_notes]
    if dataset:
        text = "The signal is simulated. The data set's real effect was removed and its labels were permuted."
        notes.insert(0, Note("simulated", text, "notice"))
    if "detection" not in tables:
        notes.append(Note("region-test", "The region test and max-t are left out, since this design allows neither."))
    means = tables["auc"].groupby(["scenario", "strength", "readout"], sort=False)["auc"].mean()
    auc: dict[str, Any] = {}
    for (scenario, strength, readout), value in means.items():
        auc.setdefault(scenario, {}).setdefault(f"{strength:g}", {})[readout] = value
    summary = BenchSummary(
        settings=settings,
        notes=notes,
        **space_fields(brain),
        readouts={name: title for group in trials.values() for trial in group for name, title in trial.titles.items()},
        scenarios={
            name: ScenarioSummary(title=SCENARIOS[name].title, meaning=SCENARIOS[name].meaning) for name in truths
        },
        auc=auc,
        power=_by_strength(tables.get("detection"), "power"),
        neighbours=_by_strength(tables.get("detection"), "neighbours"),
    )
    return Result(summary, Files(tables) | brain.space.reference_files(brain.regions))


def _by_strength(detection: pd.DataFrame | None, column: str) -> dict[str, Detection] | None:
    if detection is None or column not in detection:
        return None
    means = detection.query("strength > 0").groupby("strength")[[column, f"{column}_max_t"]].mean().dropna()
    return {f"{strength:g}": Detection(region_test=ours, max_t=peer) for strength, ours, peer in means.itertuples()}


def _possible_scenarios(settings: BenchSettings, brain: Dataset) -> tuple[list[str], list[Note]]:
    """Smoothing needs features that have neighbours."""
    unsmoothed: list[str] = [name for name in settings.scenarios if not SCENARIOS[name].fwhm]
    if len(unsmoothed) == len(settings.scenarios) or brain.space.neighbours():
        return list(settings.scenarios), []
    why = "Smoothing needs volumes, or surfaces with a mesh, of one kind."
    if not unsmoothed:
        raise InputError(f"{why} Choose other ⟦scenarios⟧.")
    return unsmoothed, [Note("not-smoothed", f"The smoothed signal is left out. {why}")]


def _trial(shared: _Shared, task: tuple[str, float, int]) -> _Trial:
    """A repeat has the same noise, regions and patterns at every strength, so that strengths differ by nothing else."""
    scenario, strength, repeat = task
    rng = np.random.default_rng([shared.settings.seed, repeat])
    base = shuffle_targets(shared.dataset, rng) if shared.dataset else noise_dataset(rng)
    settings = ModelSettings(methods=shared.settings.methods, region_permutations=_REGION_PERMUTATIONS, seed=repeat)
    truth = shared.truths[scenario][repeat]
    planted = plant(base, scenario, truth, strength, rng)
    analysis = analyse(planted, settings)
    named, scores, titles = base.regions.named, {}, {}
    for result in analysis.methods:
        for name, readout in result.method.readouts.items():
            scores[name] = result.rankings[name].scores[named]
            titles[name] = f"{result.method.title} {readout.title}"
    detection = {}
    if analysis.region_test and not analysis.region_test.withheld:
        scores[REGION_TEST], titles[REGION_TEST] = analysis.region_test.z[named], "Region test"
        contrasts = Contrasts(Exchangeability(planted.targets))
        draws = draw_permutations(contrasts, _REGION_PERMUTATIONS, repeat)
        voxelwise = voxelwise_test(Features(planted.X, planted.regions), contrasts, draws)
        scores[MAX_T], titles[MAX_T] = voxelwise.t, "Voxelwise max-t"
        detection = _detection(planted, scenario, truth, analysis.region_test.p[named] <= LEVEL, voxelwise.p <= LEVEL)
    roles = np.select(
        [np.isin(named, truth.signal), named == truth.decoy], ["signal", SCENARIOS[scenario].decoy or ""], "none"
    )
    return _Trial(roles, scores, titles, detection, {result.method.name: result.score for result in analysis.methods})


def _detection(dataset: Dataset, scenario: str, truth: Truth, supported: Bools, by_max_t: Bools) -> dict[str, float]:
    """How many planted regions each test found, and whether it found any that no signal reached."""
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


def _tables(brain: Dataset, trials: dict[tuple[str, float], list[_Trial]]) -> dict[str, pd.DataFrame]:
    parts: dict[str, list[pd.DataFrame]] = {}
    for (scenario, strength), group in trials.items():
        for name, table in _case_tables(brain, group).items():
            table.insert(0, "strength", strength)
            table.insert(0, "scenario", scenario)
            parts.setdefault(name, []).append(table)
    return {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}


def _case_tables(brain: Dataset, trials: list[_Trial]) -> dict[str, pd.DataFrame]:
    """For the repeats of one scenario at one strength. A repeat lacks the region test if it was withheld."""
    names = list(dict.fromkeys(name for trial in trials for name in trial.scores))
    areas, curves = [], []
    for name in names:
        scored = {repeat: trial for repeat, trial in enumerate(trials, 1) if name in trial.scores}
        for repeat, trial in scored.items():
            areas.append((name, repeat, roc_auc(trial.signal, trial.scores[name]), trial.decoy_rank(name)))
        rates = [hit_rates(trial.signal, trial.scores[name]) for trial in scored.values()]
        curves.append(curve_table(rates).assign(readout=name))

    first, named = trials[0], brain.regions.named
    regions = {
        "label": brain.regions.labels[named],
        "region": np.array(brain.regions.names)[named],
        **({"modality": np.array(brain.regions.modalities)[named]} if len(brain.spaces) > 1 else {}),
        "role": first.roles,
    }
    tables = {
        "auc": pd.DataFrame(areas, columns=["readout", "repeat", "auc", "decoy_rank"]),
        "roc": pd.concat(curves),
        "regions": pd.DataFrame(regions | {name: first.scores.get(name, np.nan) for name in names}),
        "accuracy": pd.DataFrame([trial.accuracy for trial in trials]).mean().to_frame().T,
    }
    if found := [trial.detection for trial in trials if trial.detection]:
        tables["detection"] = pd.DataFrame(found).mean().to_frame().T
    return tables
