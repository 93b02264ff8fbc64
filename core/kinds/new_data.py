"""Reading the data that a model is to predict, as its training data were read."""

from collections.abc import Iterable
from typing import Any

from ..base.errors import Answer, InputError, listed
from ..base.progress import Progress
from ..data.dataset import Dataset
from ..data.formats.cells import value_key
from ..data.formats.tables import columns_named
from ..data.layouts.design import NO_TARGET, Design
from ..data.sampling.confounds import is_named_as_code
from ..data.sampling.selection import all_classes
from ..data.sources.checksums import checksums
from ..data.sources.load import load_new_data
from ..data.sources.source import Source, unpacked
from ..data.spaces.space import Space
from ..prediction.card import ModelCard
from ..results.analysis_summary import AppliedTo
from ..settings import APPLY_FIXES, ApplySettings


def refuse_fixed_settings(given: Iterable[str]) -> None:
    """Refuse, among the settings that a user has given, those that a trained model decides."""
    if fixed := [name for name in given if name in APPLY_FIXES]:
        advice = " To say which classes stand for the model's, use ⟦test_classes⟧." if fixed[0] == "classes" else ""
        raise InputError(f"⟦{fixed[0]}⟧ is decided by the analysis that is applied. Leave it out.{advice}")


def read_for_model(
    card: ModelCard, space: Space, given: ApplySettings, source: Source, progress: Progress
) -> tuple[Dataset, AppliedTo]:
    """Read new data by the settings that the user has `given`, completed with those of the model in this `space`."""
    settings = _inherit_settings(given.absolute(), card)
    with unpacked(settings) as unpacked_settings:
        design = source.design(unpacked_settings)
        require_target(design, given)
        _require_classes(design, unpacked_settings)
        unpacked_settings = unpacked_settings.but(**_for_this_design(design, card, given))
        dataset = load_new_data(unpacked_settings, design, progress, source, space)
        return dataset, AppliedTo(settings=settings, inputs=checksums(dataset, unpacked_settings.data))


def require_target(design: Design, given: ApplySettings) -> None:
    """Refuse a target that the user named, and the table lacks. That of a model may well be lacking."""
    if design.target_name == NO_TARGET and (given.target or "none").lower() != "none":
        raise InputError(
            f"The new data have no column '{given.target}'. Their columns are {listed(design.columns, 20) or 'none'}. "
            "Correct ⟦target⟧, or leave it out."
        )


def _inherit_settings(new: ApplySettings, card: ModelCard) -> ApplySettings:
    """Complete the new data's settings with those that the model fixes, and its defaults for some others."""
    reading = card.reading
    fixed = {
        name: getattr(reading, name)
        for name in ("task", "confounds", "categorical", "numeric", "samples", "smooth", "connectivity")
    }
    defaults = {
        name: getattr(new, name) or getattr(reading, name) for name in ("pool", "modality", "target", "denoise")
    }
    return new.but(
        **dict.fromkeys(APPLY_FIXES)
        | fixed
        | defaults
        | {"classes": new.test_classes or card.classes, "atlas": "none"},
        delay=new.delay if "delay" in new.model_fields_set else reading.delay,
        missing=(*new.missing, *reading.missing),
        feature_columns=(*reading.feature_columns, *new.feature_columns),
    )


def _for_this_design(design: Design, card: ModelCard, given: ApplySettings) -> dict[str, Any]:
    """List the changes that undo inherited settings which mean nothing to these data."""
    reading = card.reading
    # Data with no column of sites are one new site.
    absent_sites = [
        name for name in reading.categorical if is_named_as_code(name) and not columns_named(design.columns, [name])
    ]
    changes: dict[str, Any] = {"confounds": [name for name in reading.confounds if name not in absent_sites]}
    if lacking := [name for name in changes["confounds"] if not columns_named(design.columns, [name])]:
        raise InputError(
            f"The model takes {listed(lacking)} off the data, so it needs that for each new sample. Add a column of "
            "that name to their table."
        )
    if not design.has_events:
        changes["delay"] = None if given.delay == reading.delay else given.delay
    if not (design.has_events or design.has_resting_scans):
        changes["denoise"] = given.denoise
    if design.features is None:
        changes["feature_columns"] = given.feature_columns
    return changes


def _require_classes(design: Design, new: ApplySettings) -> None:
    """Refuse labelled data that hold another class in place of one of the model's, or lack a test class."""
    present = all_classes(design, new)
    absent = [name for name in new.classes if value_key(name) not in map(value_key, present)]
    if new.test_classes and absent:
        raise InputError(
            f"⟦test_classes⟧ names {listed(absent)}, but the new data hold {listed(present, 20) or 'none'}."
        )
    unknown = [name for name in present if value_key(name) not in map(value_key, new.classes)]
    if absent and unknown:
        leave_out = [f"{design.target_name}={name}" for name in unknown]
        answers = [Answer(f"Leave out {listed(unknown)}", {"drop": leave_out})] if unknown != present else []
        raise InputError(
            f"The model tells apart {listed(new.classes)}, but the new data's {design.target_name} holds "
            f"{listed(present)}. Say which of those stand for the model's classes, in their order, with "
            "⟦test_classes⟧. To predict them without scoring, say ⟦target none⟧."
            + (f" If {listed(unknown)} is no class of the model's, leave it out with ⟦drop⟧." if answers else ""),
            *answers,
        )
