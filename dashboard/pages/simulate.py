"""Simulate: data with known truth show which readout can be trusted."""

from typing import NamedTuple

import numpy as np
from dash import Dash, Input, Output, State, dcc, html

from regionlens.core.base.errors import InputError
from regionlens.core.data.feature_groups import FeatureGroups
from regionlens.core.data.spaces.atlas import named_atlas
from regionlens.core.data.task import Classification, Task
from regionlens.core.kinds.bench import BenchRequest
from regionlens.core.kinds.kind import Request
from regionlens.core.kinds.study import StudyRequest
from regionlens.core.methods import choose_methods, default_methods
from regionlens.core.models.registry import MODELS
from regionlens.core.settings import DataSettings, ModelSettings
from regionlens.core.simulation.planting import SCENARIOS, choose_truth
from regionlens.core.simulation.settings import BenchSettings, StudySettings

from .. import links
from ..components.basics import Node, button, card, date_text, page_head, table
from ..components.forms import Form, collapsible, dropdown, fields, model_titles, options_of, region_options, with_label
from ..components.navigation import go_to
from ..components.progress import state_badge
from ..components.questions import require_answered
from ..components.space import has_atlas, space_of
from ..jobs.requests import request_of
from ..storage.data import StoredData
from ..storage.workspace import Workspace

STUDY, BENCH = "study", "bench"  # the forms' names
_NOISE = "/noise"  # stands for simulated noise among the data sets, whose ids never hold a slash
_TWO_CLASSES = Classification(("first", "second"))  # as the simulated noise has


def layout(workspace: Workspace, like: str = "") -> Node:
    """Lay out the two simulations and their past runs. `like` is a run whose choices the forms start from."""
    earlier = request_of(workspace, workspace.run(like)) if like else None
    earlier_study = earlier if isinstance(earlier, StudyRequest) else None
    earlier_bench = earlier if isinstance(earlier, BenchRequest) else BenchRequest()
    background = workspace.run(like).record().dataset if earlier_bench.data else None
    return [
        page_head("Simulate", "With real scans nobody knows the right answer. Here it is known."),
        _study_card(earlier_study),
        _bench_card(workspace, earlier_bench, background),
        _past_runs_card(workspace),
    ]


def _study_card(earlier: StudyRequest | None) -> Node:
    form = Form(STUDY, StudySettings, dict(earlier.settings) if earlier else None)
    setting_fields = [form.field(name, empty="None") for name in StudySettings.model_fields if name != "preset"]
    return card(
        "Which voxel readout finds the truth?",
        html.P(
            "A readout turns a trained model into a map of the voxels that matter. Here each simulated voxel codes "
            "one known category, and three readouts are scored on finding it: GLM betas (the category's mean "
            "pattern), path strength (a network's weights from the voxel to the category) and noise sensitivity (the "
            "errors made when the voxel is replaced by noise). The settings follow a poster by Polyn and colleagues "
            "(2004)."
        ),
        html.Div(button("Run the poster's study", "run-poster", primary=True), className="row"),
        collapsible(
            "Your own settings, or a sweep of one",
            fields(*setting_fields),
            html.Div(button("Run with these settings", "run-study"), className="row"),
            opened=earlier is not None,
        ),
    )


def _bench_card(workspace: Workspace, earlier: BenchRequest, background: str | None) -> Node:
    """Lay out the bench's form. `background` is the data set in which the earlier run planted its signal."""
    methods = earlier.settings.methods or default_methods(_TWO_CLASSES, True)
    form = Form(BENCH, BenchSettings, dict(earlier.settings) | {"methods": methods})
    backgrounds = {_NOISE: "Simulated smooth noise", **workspace.ready_datasets()}
    classes = list(earlier.data.classes) if earlier.data else []
    confounds = list(earlier.data.confounds) if earlier.data else []
    background_choice = dropdown("bench-data", backgrounds, background if background in backgrounds else _NOISE)
    class_choice = dropdown("bench-classes", classes, classes, multi=True)
    confound_choice = dropdown("bench-confounds", confounds, confounds, multi=True, placeholder="None")
    scenarios = {name: f"{scenario.title}: {scenario.meaning}" for name, scenario in SCENARIOS.items()}
    return card(
        "Which region ranking can you trust?",
        html.P(
            "A signal is planted in known atlas regions, in simulated noise or in your own data with their real "
            "effect removed. Every ranking and the region test are scored on finding it."
        ),
        fields(
            with_label("Plant it in", background_choice),
            html.Div(with_label("Classes", class_choice), id="bench-classes-field"),
            html.Div(with_label("Confounds", confound_choice), id="bench-confounds-field"),
            form.field("regions", earlier.settings.regions, "Where the signal is planted", empty="Drawn at random"),
            *(form.field(name) for name in ("strengths", "repeats", "seed")),
        ),
        html.Div(form.field("scenarios", scenarios, "", boxes=True), className="stacked"),
        form.field("methods", {name: model.title for name, model in MODELS.items()}, "", boxes=True),
        html.Div(button("Run the bench", "run-bench", primary=True), className="row"),
    )


def _past_runs_card(workspace: Workspace) -> Node:
    rows = []
    for job in workspace.runs():
        record = job.record()
        if record.task in (StudyRequest.task, BenchRequest.task):
            link = dcc.Link(record.name, href=links.run_url(job.id))
            rows.append([link, date_text(record.created), state_badge(job.status())])
    return card("Your studies", table(["Name", "Started", "State"], rows, "listing")) if rows else None


def register(app: Dash, workspace: Workspace) -> None:
    _register_study(app, workspace)
    _register_bench_options(app, workspace)
    _register_bench(app, workspace)


def _start_run(workspace: Workspace, name: str, request: Request, dataset: str | None = None) -> None:
    job = workspace.add_run_once(name, request, dataset)
    go_to(links.run_url(job.id))


def _register_study(app: Dash, workspace: Workspace) -> None:

    @app.callback(Input("run-poster", "n_clicks"), prevent_initial_call=True)
    def run_poster(clicks: int | None) -> None:
        if clicks:
            _start_run(workspace, "Simulated voxel study: the poster's settings", StudyRequest())

    @app.callback(Input("run-study", "n_clicks"), Form.state(STUDY), prevent_initial_call=True)
    def run_study(clicks: int | None, _: object) -> None:
        if clicks:
            settings = StudySettings.of(**Form.read(STUDY, StudySettings))
            name = f"Simulated sweep of {settings.sweep_text}" if settings.sweep else "Simulated voxel study"
            _start_run(workspace, name, StudyRequest(settings=settings))


def _register_bench_options(app: Dash, workspace: Workspace) -> None:

    @app.callback(
        Output({"form": BENCH, "field": "regions"}, "options"),
        Output({"form": BENCH, "field": "methods"}, "options"),
        Output({"form": BENCH, "field": "methods"}, "value"),
        Output("bench-classes", "options"),
        Output("bench-classes", "value"),
        Output("bench-classes-field", "className"),
        Output("bench-confounds", "options"),
        Output("bench-confounds-field", "className"),
        Input("bench-data", "value"),
        State({"form": BENCH, "field": "methods"}, "value"),
        State("bench-classes", "value"),
    )
    def offer(dataset_id: str, methods: list[str], classes: list[str]) -> tuple[object, ...]:
        """Offer what suits the chosen background. Choices that do not suit it give way to their defaults."""
        background = _background(None if dataset_id == _NOISE else workspace.dataset(dataset_id))
        models = model_titles(background.task)
        if not set(methods) <= set(models):
            methods = default_methods(background.task, True)
        if not classes or not set(classes) <= set(background.all_classes):
            classes = background.default_classes
        return (
            region_options(background.regions),
            options_of(models),
            methods,
            options_of(background.all_classes),
            classes,
            "" if background.all_classes else "absent",
            options_of(background.columns),
            "" if background.columns else "absent",
        )


def _register_bench(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Input("run-bench", "n_clicks"),
        State("bench-data", "value"),
        State("bench-classes", "value"),
        State("bench-confounds", "value"),
        Form.state(BENCH),
        prevent_initial_call=True,
    )
    def run_bench(clicks: int | None, dataset_id: str, classes: list[str], confounds: list[str], _: object) -> None:
        if not clicks:
            return
        values = Form.read(BENCH, BenchSettings)
        if not (values["scenarios"] and values["methods"]):
            raise InputError("Tick at least one scenario and one method.")
        dataset = None if dataset_id == _NOISE else workspace.dataset(dataset_id)
        name = f"Bench: a simulated signal in {dataset.record().name if dataset else 'simulated noise'}"
        data = dataset.settings(DataSettings, classes=classes, confounds=confounds) if dataset else None
        settings = BenchSettings.of(**values)
        check_bench(settings, dataset, classes or [], confounds or [])
        _start_run(workspace, name, BenchRequest(settings=settings, data=data), dataset.id if dataset else None)


class _Background(NamedTuple):
    """What the data in which a signal is planted allow the bench's form to offer."""

    task: Task
    regions: list[str]
    all_classes: list[str]
    default_classes: list[str]
    columns: list[str]


def _background(data: StoredData | None) -> _Background:
    """Describe a data set, or for None the simulated noise."""
    if data is None:
        return _Background(_TWO_CLASSES, list(named_atlas("aal").names.values()), [], [], [])
    preview = data.preview_result()
    summary = preview.summary
    regions = preview.table("regions")["region"].tolist()
    return _Background(summary.task, regions, summary.all_classes, summary.classes, list(summary.columns))


def check_bench(settings: BenchSettings, data: StoredData | None, classes: list[str], confounds: list[str]) -> None:
    """Refuse whatever can be seen to be wrong before a job is queued. `data` is None for simulated noise."""
    if data:
        preview, name = data.preview_result(), data.record().name
        if not has_atlas(data.answers().get("atlas"), space_of(data, preview), preview.summary):
            raise InputError(
                f"The bench plants its signal in atlas regions, and “{name}” has no atlas. On its page, say that it is "
                "in MNI space, align it, or choose an atlas of your own."
            )
        if len(classes) == 1:
            raise InputError("Choose at least two classes, or none for all.")
        require_answered(preview, confounds)
    # The run makes the same two choices, and each refuses what does not suit.
    background = _background(data)
    names = background.regions
    choose_methods(ModelSettings(methods=settings.methods), background.task, has_atlas=True)
    regions, _ = FeatureGroups.sort(np.arange(1, len(names) + 1), dict(enumerate(names, 1)))
    choose_truth(regions, settings.scenarios[0], settings.regions, np.random.default_rng(0))
