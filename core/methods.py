"""The methods that an analysis runs: each is a pipeline with its readouts."""

from collections.abc import Mapping
from dataclasses import dataclass

from .base.errors import InputError, listed
from .data.task import Task
from .fitting.crossval import Pipeline
from .fitting.model import Model
from .models.estimator import Estimator
from .models.registry import MODELS
from .readouts.readout import Readout
from .readouts.registry import READOUTS
from .settings import ModelSettings

USUAL_ANOVA = 0.05
WITH_ANOVA = " with ANOVA"  # after the title of a model that is also run without

Estimators = Mapping[str, object]  # a Python caller's scikit-learn estimators, by their names in the setting `methods`


@dataclass(frozen=True)
class Method:
    """A model with its feature selection and tuning, and the readouts that apply to it."""

    name: str
    title: str
    pipeline: Pipeline
    readouts: dict[str, Readout]  # by their full names, such as svm_nw

    @property
    def model(self) -> Model:
        return self.pipeline.default


def suitable_models(task: Task) -> dict[str, type[Model]]:
    return {name: model for name, model in MODELS.items() if task.name in model.tasks}


def default_methods(task: Task, has_atlas: bool) -> list[str]:
    """Name the first suitable model of voxels, and with an atlas the first model of regions too."""
    models = suitable_models(task)
    names = [next(name for name, model in models.items() if not model.needs_regions)]
    if has_atlas:
        names.append(next(name for name, model in models.items() if model.needs_regions))
    return names


def choose_methods(
    settings: ModelSettings, task: Task, has_atlas: bool, estimators: Estimators | None = None
) -> list[Method]:
    """Build the methods that the settings ask for. Raise `InputError` for the first that cannot run."""
    names = settings.methods or default_methods(task, has_atlas)
    methods = []
    for name in dict.fromkeys(map(str.lower, names)):
        candidates: tuple[Model, ...]
        if estimators and name in estimators:
            title, candidates = (
                _estimator_title(name, estimators[name]),
                (Estimator.of(estimators[name], task, settings.seed),),
            )
        else:
            model = _built_in_model(name, task, has_atlas)
            title, candidates = model.title, model.candidates(settings, task)
        if settings.anova_compare:
            methods.append(_build_method(name, title, candidates, None, settings))
            anova = settings.anova or USUAL_ANOVA
            methods.append(_build_method(f"{name}_anova", title + WITH_ANOVA, candidates, anova, settings))
        else:
            methods.append(_build_method(name, title, candidates, settings.anova, settings))
    return methods


def _built_in_model(name: str, task: Task, has_atlas: bool) -> type[Model]:
    suitable = suitable_models(task)
    if name not in suitable:
        raise InputError(f"'{name}' is not a method for {task.name}. Choose ⟦methods⟧ from {listed(suitable)}.")
    if suitable[name].needs_regions and not has_atlas:
        raise InputError(
            f"{name} needs an atlas, since it has one kernel per region. For scans in MNI space use "
            "⟦space mni⟧; otherwise use ⟦align⟧, or give your own with ⟦atlas⟧."
        )
    return suitable[name]


def _estimator_title(name: str, estimator: object) -> str:
    """Title an estimator by its class, with whatever its name adds to tell it from another, as in 'Lasso 2'."""
    class_name = type(estimator).__name__
    return f"{class_name} {name.removeprefix(class_name.lower()).strip('_')}".strip()


def _build_method(
    name: str, title: str, candidates: tuple[Model, ...], anova: float | None, settings: ModelSettings
) -> Method:
    readouts = {
        f"{name}_{readout.suffix}": readout.from_settings(settings)
        for readout in READOUTS
        if isinstance(candidates[0], readout.models)
    }
    return Method(name, title, Pipeline(candidates, anova, settings.seed), readouts)
