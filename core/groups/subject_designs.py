"""Checks of every subject's tables and headers, made before a study is run."""

from dataclasses import dataclass

from ..base.errors import InputError, listed
from ..base.notes import Note
from ..base.progress import Progress
from ..data.layouts.design import Design
from ..data.sampling.selection import select
from ..settings import RunSettings
from .plan import GroupPlan


@dataclass(frozen=True)
class SubjectDesigns:
    """What could be read of a study's subjects, with notes on those who cannot be analysed yet."""

    first_settings: RunSettings  # of the first subject whose files can be read
    designs: list[Design]  # of all such subjects
    notes: list[Note]


def read_subject_designs(study: GroupPlan, progress: Progress) -> SubjectDesigns:
    """Read every chosen subject's design, without reading a voxel.

    If nobody's can be read, raise the first subject's error.
    """
    readable: list[tuple[RunSettings, Design]] = []
    faults: dict[str, InputError] = {}
    for number, subject in enumerate(study.chosen):
        progress(number / len(study.chosen), f"Checking subject {number + 1} of {len(study.chosen)}")
        try:
            settings = study.settings_of(subject)
            design = study.source_of(subject).design(settings)
            select(design, settings)
        except InputError as error:
            faults[subject] = error
        else:
            readable.append((settings, design))
    if not readable:
        raise next(iter(faults.values()))

    first_settings, _ = readable[0]
    text = (
        f"This page shows {first_settings.subject}, the first of {len(readable)} subjects whose tables and headers "
        "are in order."
    )
    notes = [Note("one-subject", text, "notice")]
    for reason in dict.fromkeys(error.text for error in faults.values()):
        names = listed(subject for subject, error in faults.items() if error.text == reason)
        notes.append(Note("subject-fault", f"{names} cannot be analysed yet. {reason}", "warning"))
    return SubjectDesigns(first_settings, [design for _, design in readable], notes)
