"""A group of subjects: from a study's folder, or from results that are finished."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ..base.errors import Answer, InputError, RegionlensError, counted, explain, listed
from ..base.messages import option
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from ..data.sources.source import Source, repacked, unpacked
from ..groups.checkpoints import Checkpoint
from ..groups.combine import combine
from ..groups.members import Member, named_members
from ..groups.plan import GroupPlan
from ..reporting import group_wording
from ..reporting.command import as_options, command, run_command
from ..reporting.methods_text import group_methods_text, group_supplement_text
from ..reporting.results_text import further_findings, group_results_paragraph
from ..results.group_summary import GroupSummary
from ..results.result import Result
from ..settings import GroupSettings, RunSettings, Settings
from .analysis import AnalysisRequest
from .kind import Kind, Request

_MAX_REASONS = 6


@dataclass(frozen=True)
class _Failure:
    """Why a subject could not be analysed, with any answers that would settle it."""

    text: str
    answers: tuple[Answer, ...] = ()

    @classmethod
    def of(cls, error: Exception) -> Self:
        return cls(explain(error), error.answers if isinstance(error, InputError) else ())


class GroupRequest(Request):
    """A request to analyse each subject of a study, and then the group.

    Every subject is tried. If any fails there is no group, and the others are kept for the next try.
    """

    task = "group"

    settings: GroupSettings

    def compute(self, workers: Workers = SERIAL, progress: Progress = SILENT) -> Result[GroupSummary]:
        settings = self.settings.absolute()
        with unpacked(settings) as unpacked_settings:
            study = GroupPlan.of(unpacked_settings)
            progress(0, f"Finding the files of {counted(len(study.chosen), 'subject')}")
            outcomes = self._analyse_subjects(study, settings.data, workers, progress.part(0.02, 0.95))
        members = {name: outcome for name, outcome in outcomes.items() if not isinstance(outcome, _Failure)}
        failures = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, _Failure)}
        if failures:
            raise _failure_error(failures, len(outcomes), is_kept=self.kept is not None)
        progress(0.95, "Testing the group")
        group = combine(members, settings.seed)
        options = as_options(settings.but(subjects=None, subject=None))
        command_line = command("run", settings.data, "--subject", *settings.subjects, *options)
        return group.with_summary(settings=settings, command=command_line, notes=[*group.summary.notes, *study.notes])

    def _analyse_subjects(
        self, study: GroupPlan, data: Path, workers: Workers, progress: Progress
    ) -> dict[str, Member | _Failure]:
        """Analyse each chosen subject who has no valid checkpoint. Return every subject's result or failure.

        `data` is the study's folder, or the zip that it was unpacked from.
        """

        def as_given(settings: RunSettings) -> RunSettings:
            return settings if data == study.settings.data else repacked(settings, study.settings.data, data)

        outcomes: dict[str, Member | _Failure] = {}
        waiting: dict[str, tuple[RunSettings, Checkpoint | None]] = {}
        sources: dict[str, Source] = {}
        for name in study.chosen:
            try:
                settings, sources[name] = study.settings_of(name), study.source_of(name)
            except InputError as error:
                outcomes[name] = _Failure.of(error)
                continue
            checkpoint = Checkpoint.of(as_given(settings), self.kept) if self.kept else None
            finished = checkpoint.read(settings, sources[name]) if checkpoint else None
            if finished:
                outcomes[name] = finished
            else:
                waiting[name] = settings, checkpoint

        progress(len(outcomes) / len(study.chosen), f"Subjects done: {len(outcomes)} of {len(study.chosen)}")
        # Subjects are analysed in parallel, each on one core. A lone subject may use them all.
        inner_workers = workers if len(waiting) == 1 and not workers.scheduler else SERIAL
        tasks = [(settings, sources[name]) for name, (settings, _) in waiting.items()]
        computed = workers.map_shared(_analyse_subject, inner_workers, tasks)
        for (name, (settings, checkpoint)), outcome in zip(waiting.items(), computed, strict=True):
            outcomes[name] = outcome
            if not isinstance(outcome, _Failure):
                given = as_given(settings.absolute())
                outcomes[name] = member = outcome.with_summary(settings=given, command=run_command("run", given))
                if checkpoint:
                    checkpoint.write(member)
            progress(len(outcomes) / len(study.chosen), f"Subjects done: {len(outcomes)} of {len(study.chosen)}")
        return {name: outcomes[name] for name in study.chosen}


class CombineRequest(Request):
    """A request to combine finished results as a group."""

    task = "combine"

    settings: Settings = Settings()
    results: list[Path]
    names: list[str]  # for messages, and for subjects whose own files do not name them

    def compute(self, workers: Workers = SERIAL, progress: Progress = SILENT) -> Result[GroupSummary]:
        from .registry import open_result  # which lists this kind too

        progress(0, "Testing the group")
        members = named_members([open_result(folder) for folder in self.results], self.names)
        command_line = command("group", *(folder.absolute() for folder in self.results))
        return combine(members).with_summary(command=command_line)


def _analyse_subject(workers: Workers, subject: tuple[RunSettings, Source]) -> Member | _Failure:
    settings, source = subject
    try:
        return AnalysisRequest(settings=settings).compute(workers, source=source)
    except (RegionlensError, OSError, MemoryError) as error:
        return _Failure.of(error)


def _failure_error(failures: dict[str, _Failure], n_subjects: int, is_kept: bool) -> InputError:
    """Make one error of the subjects' failures, grouped by reason.

    A question is passed on only if every subject asks it, since its answer would be for all of them.
    """
    by_reason: dict[str, list[str]] = {}
    for name, failure in failures.items():
        by_reason.setdefault(failure.text, []).append(name)
    reasons = [f"{listed(names, 6)}: {text}" for text, names in list(by_reason.items())[:_MAX_REASONS]]
    if remaining := [name for names in list(by_reason.values())[_MAX_REASONS:] for name in names]:
        reasons.append(f"{listed(remaining, 100)} failed too.")
    if len(failures) == n_subjects:
        first, *others = failures.values()
        shared = [answer for answer in first.answers if all(answer in other.answers for other in others)]
        return InputError(f"No subject could be analysed. {' '.join(reasons)}", *shared)
    if is_kept:
        reasons.append("The others are kept: mend those, and run it again to analyse only them.")
    return InputError(
        f"{len(failures)} of {n_subjects} subjects failed, so there is no group result yet. {' '.join(reasons)} "
        f"To go on without them, use {option('skip_subjects', *failures)}.",
        Answer(f"Go on without {listed(failures, 3)}", {"skip_subjects": list(failures)}),
    )


KIND = Kind(
    GroupSummary,
    requests=(GroupRequest, CombineRequest),
    subtitle=group_wording.subtitle,
    findings=group_wording.findings,
    outcome=group_wording.scores_in_brief,
    methods=group_methods_text,
    supplement=group_supplement_text,
    results=group_results_paragraph,
    further=further_findings,
)
