"""The models that can be applied, whether runs hold them or they were added, and the request that applies one."""

import contextlib
from dataclasses import dataclass

from regionlens.core.base.errors import InputError
from regionlens.core.kinds.apply import ApplyRequest
from regionlens.core.kinds.model_source import as_trained
from regionlens.core.kinds.weight_map import WeightMapRequest
from regionlens.core.prediction.card import ModelCard
from regionlens.core.results.model_file import MODEL, read_model
from regionlens.core.settings import ApplySettings

from ..storage.job import Job
from ..storage.models import StoredModel
from ..storage.workspace import Workspace


@dataclass(frozen=True)
class OfferedModel:
    """A run's model or a stored one, with what the form needs to know of it."""

    holder: Job | StoredModel
    name: str
    card: ModelCard | None  # None for a weight map, and for a result that holds no model
    target: str | None  # None for a weight map
    classes: list[str]
    needs_mni: bool  # whether new volumes must be said to be in its space

    @classmethod
    def find(cls, workspace: Workspace, id: str) -> "OfferedModel":
        """Open the stored model or the run with this id."""
        if workspace.has_model(id):
            stored = workspace.model(id)
            if saved := stored.saved():
                return cls(
                    stored, stored.record().name, saved.card, saved.card.target, saved.card.classes, saved.space.mni
                )
            return cls(stored, stored.record().name, None, None, [], needs_mni=True)
        job = workspace.run(id)
        result = as_trained(job.result())
        archives = result.files.archives
        card = read_model(archives[MODEL], MODEL).card if MODEL in archives else None
        return cls(job, job.record().name, card, result.summary.target, result.summary.classes, result.summary.mni)

    @property
    def is_weight_map(self) -> bool:
        return self.target is None

    def request(self, settings: ApplySettings) -> ApplyRequest | WeightMapRequest:
        if isinstance(self.holder, Job):
            return ApplyRequest.of(self.holder.result(), settings)
        if self.is_weight_map:
            return WeightMapRequest(settings=settings, model=self.holder.path)
        return ApplyRequest.of_export(self.holder.path, settings)


def model_names(workspace: Workspace) -> dict[str, str]:
    """Name every model that can be applied, by its id: the stored ones, and then those of runs."""
    names = {}
    for model in workspace.models():
        with contextlib.suppress(InputError):  # the Data page says what is wrong with it
            names[model.id] = model.record().name
    for job in workspace.runs():
        with contextlib.suppress(InputError):
            as_trained(job.result())
            names[job.id] = job.record().name
    return names
