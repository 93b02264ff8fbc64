"""Simulate: data with known truth show which readout can be trusted."""

import numpy as np
from dash import Dash, Input, Output, State, dcc, html

from regionlens.core.base.errors import InputError
from regionlens.core.data.feature_groups import FeatureGroups
from regionlens.core.data.spaces.atlas import named_atlas
from regionlens.core.data.task import Classification, Task
from regionlens.core.kinds.bench import BenchRequest
from regionlens.core.kinds.kind import Request
from regionlens.core.kinds.study import StudyRequest
from regionlens.core.methods import choose_methods, default_methods, suitable_models
from regionlens.core.models.registry import MODELS
from regionlens.core.settings import DataSettings, ModelSettings
from regionlens.core.simulation.planting import SCENARIOS, choose_truth
from regionlens.core.simulation.settings import BenchSettings, StudySettings

from .. import links
from ..components.basics import Node, button, card, page_head, table, when
from ..components.forms import Form, captioned, dropdown, fields, folded, options_of, region_options
from ..components.navigation import go_to
from ..components.progress import state_badge
from ..components.questions import require_answered
from ..components.space import has_atlas, space_of
from ..jobs.requests import request_of
from ..storage.data import StoredData
from ..storage.workspace import Workspace

STUDY, BENCH, _NOISE = "study", "bench", "/noise"  # no data set's id holds a slash
_TWO_CLASSES = Classification(("first", "second"))  # as the simulated noise has


def layout(workspace: Workspace, like: str = "") -> Node:
    """`like` is a run whose choices the forms start from."""
    earlier = request_of(workspace, workspace.run(like)) if like else None
    study = Form(STUDY, StudySettings, dict(earlier.settings) if isinstance(earlier, StudyRequest) else None)
    planted = earlier if isinstance(earlier, BenchRequest) else BenchRequest()
    bench = Form(
        BENCH,
        BenchSettings,
        dict(planted.settings) | {"methods": planted.settings.methods or default_methods(_TWO_CLASSES, True)},
    )
    classes, confounds = (list(planted.data.classes), list(planted.data.confounds)) if planted.data else ([], [])
    own = fields(*(study.field(name, empty="None") for name in StudySettings.model_fields if name != "preset"))
    voxels = card(
        "Which voxel readout finds the truth?",
        html.P(
            "A readout turns a trained model into a map of the voxels that matter. Here each simulated voxel codes "
            "one known category, and three readouts are scored on finding it: GLM betas (the category's mean "
            "pattern), path strength (a network's weights from the voxel to the category) and noise sensitivity (the "
            "errors made when the voxel is replaced by noise). The settings follow a poster by Polyn and colleagues "
            "(2004)."
        ),
        html.Div(button("Run the poster's study", "run-poster", primary=True), className="row"),
        folded(
            "Your own settings, or a sweep of one",
            own,
            html.Div(button("Run with these settings", "run-study"), className="row"),
            opened=isinstance(earlier, StudyRequest),
        ),
    )
    backgrounds = {_NOISE: "Simulated smooth noise", **workspace.ready_datasets()}
    background = workspace.run(like).record().dataset if planted.data else None
    regions = card(
        "Which region ranking can you trust?",
        html.P(
            "A signal is planted in known atlas regions, in simulated noise or in your own data with their real "
            "effect removed. Every ranking and the region test are scored on finding it."
        ),
        fields(
            captioned(
                "Plant it in", dropdown("bench-data", backgrounds, background if background in backgrounds else _NOISE)
            ),
            html.Div(
                captioned("Classes", dropdown("bench-classes", classes, classes, multi=True)), id="bench-classes-field"
            ),
            html.Div(
                captioned(
                    "Confounds", dropdown("bench-confounds", confounds, confounds, multi=True, placeholder="None")
                ),
                id="bench-confounds-field",
            ),
            bench.field("regions", planted.settings.regions, "Where the signal is planted", empty="Drawn at random"),
            *(bench.field(name) for name in ("strengths", "repeats", "seed")),
        ),
        html.Div(
            bench.field(
                "scenarios", {name: f"{own.title}: {own.meaning}" for name, own in SCENARIOS.items()}, "", boxes=True
            ),
            className="stacked",
        ),
        bench.field("methods", {name: model.title for name, model in MODELS.items()}, "", boxes=True),
        html.Div(button("Run the bench", "run-bench", primary=True), className="row"),
    )
    past = [
        (dcc.Link(record.name, href=links.run_url(job.id)), when(record.created), state_badge(job.status()))
        for job in workspace.runs()
        if (record := job.record()).task in (StudyRequest.task, BenchRequest.task)
    ]
    head = page_head("Simulate", "With real scans nobody knows the right answer. Here it is known.")
    return [
        head,
        voxels,
        regions,
        card("Your studies", table(["Name", "Started", "State"], past, "listing")) if past else None,
    ]


def register(app: Dash, workspace: Workspace) -> None:
    def start(name: str, request: Request, dataset: str | None = None) -> None:
        job = workspace.add_run_once(name, request, dataset)
        go_to(links.run_url(job.id))

    @app.callback(Input("run-poster", "n_clicks"), prevent_initial_call=True)
    def run_poster(clicks: int | None) -> None:
        if clicks:
            start("Simulated voxel study: the poster's settings", StudyRequest())

    @app.callback(Input("run-study", "n_clicks"), Form.state(STUDY), prevent_initial_call=True)
    def run_study(clicks: int | None, _: object) -> None:
        if clicks:
            settings = StudySettings.of(**Form.read(STUDY, StudySettings))
            start(
                f"Simulated sweep of {settings.sweep_text}" if settings.sweep else "Simulated voxel study",
                StudyRequest(settings=settings),
            )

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
    def offer(chosen: str, methods: list[str], classes: list[str]) -> tuple[object, ...]:
        """Choices that do not suit these data give way to their defaults."""
        task: Task = _TWO_CLASSES
        regions, all_classes, usual, columns = list(named_atlas("aal").names.values()), [], [], []
        if chosen != _NOISE:
            preview = workspace.dataset(chosen).preview_result()
            summary, regions = preview.summary, preview.table("regions")["region"].tolist()
            task, all_classes, usual, columns = (
                summary.task,
                summary.all_classes,
                summary.classes,
                list(summary.columns),
            )
        models = {name: model.title for name, model in suitable_models(task).items()}
        return (
            region_options(regions),
            options_of(models),
            methods if set(methods) <= set(models) else default_methods(task, True),
            options_of(all_classes),
            classes if classes and set(classes) <= set(all_classes) else usual,
            "" if all_classes else "absent",
            options_of(columns),
            "" if columns else "absent",
        )

    @app.callback(
        Input("run-bench", "n_clicks"),
        State("bench-data", "value"),
        State("bench-classes", "value"),
        State("bench-confounds", "value"),
        Form.state(BENCH),
        prevent_initial_call=True,
    )
    def run_bench(clicks: int | None, chosen: str, classes: list[str], confounds: list[str], _: object) -> None:
        if not clicks:
            return
        values = Form.read(BENCH, BenchSettings)
        if not (values["scenarios"] and values["methods"]):
            raise InputError("Tick at least one scenario and one method.")
        dataset = None if chosen == _NOISE else workspace.dataset(chosen)
        name = f"Bench: a simulated signal in {dataset.record().name if dataset else 'simulated noise'}"
        data = dataset.settings(DataSettings, classes=classes, confounds=confounds) if dataset else None
        settings = BenchSettings.of(**values)
        check_bench(settings, dataset, classes or [], confounds or [])
        start(name, BenchRequest(settings=settings, data=data), dataset.id if dataset else None)


def check_bench(settings: BenchSettings, data: StoredData | None, classes: list[str], confounds: list[str]) -> None:
    """What can be refused before a job is queued."""
    task: Task = _TWO_CLASSES
    names = list(named_atlas("aal").names.values())
    if data:
        preview, name = data.preview_result(), data.record().name
        task, names = preview.summary.task, preview.table("regions")["region"].tolist()
        if not has_atlas(data.answers().get("atlas"), space_of(data, preview), preview.summary):
            raise InputError(
                f"The bench plants its signal in atlas regions, and “{name}” has no atlas. On its page, say that it is "
                "in MNI space, align it, or choose an atlas of your own."
            )
        if len(classes) == 1:
            raise InputError("Choose at least two classes, or none for all.")
        require_answered(preview, confounds)
    choose_methods(ModelSettings(methods=settings.methods), task, has_atlas=True)
    regions, _ = FeatureGroups.sort(np.arange(1, len(names) + 1), dict(enumerate(names, 1)))
    choose_truth(regions, settings.scenarios[0], settings.regions, np.random.default_rng(0))
