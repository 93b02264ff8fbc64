"""The methods that an analysis runs: each is a pipeline with its readouts."""

from dataclasses import dataclass

from .base.errors import InputError, listed
from .data.task import Task
from .fitting.crossval import Pipeline
from .fitting.model import Model
from .models.registry import MODELS
from .readouts.readout import Readout
from .readouts.registry import READOUTS
from .settings import ModelSettings

USUAL_ANOVA = 0.05
WITH_ANOVA = " with ANOVA"  # after the title of a model that is also run without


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


def choose_methods(settings: ModelSettings, task: Task, has_atlas: bool) -> list[Method]:
    """Build the methods that the settings ask for. Raise `InputError` for the first that cannot run."""
    suitable = suitable_models(task)
    names = settings.methods or default_methods(task, has_atlas)
    methods = []
    for name in dict.fromkeys(map(str.lower, names)):
        if name not in suitable:
            raise InputError(f"'{name}' is not a method for {task.name}. Choose ⟦methods⟧ from {listed(suitable)}.")
        model = suitable[name]
        if model.needs_regions and not has_atlas:
            raise InputError(
                f"{name} needs an atlas, since it has one kernel per region. For scans in MNI space use "
                "⟦space mni⟧; otherwise use ⟦align⟧, or give your own with ⟦atlas⟧."
            )
        if settings.anova_compare:
            methods.append(_build_method(name, model.title, model, None, settings, task))
            anova = settings.anova or USUAL_ANOVA
            methods.append(_build_method(f"{name}_anova", model.title + WITH_ANOVA, model, anova, settings, task))
        else:
            methods.append(_build_method(name, model.title, model, settings.anova, settings, task))
    return methods


def _build_method(
    name: str, title: str, model: type[Model], anova: float | None, settings: ModelSettings, task: Task
) -> Method:
    readouts = {
        f"{name}_{readout.suffix}": readout.from_settings(settings)
        for readout in READOUTS
        if issubclass(model, readout.models)
    }
    return Method(name, title, Pipeline(model.candidates(settings, task), anova, settings.seed), readouts)
