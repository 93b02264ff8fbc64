"""Testing where two results' contrasts differ, and where they share a pattern."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..base.errors import InputError, MissingDataError, counted, listed
from ..base.notes import Note
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers, one_blas_thread
from ..comparison.contrast import Contrast, on_common_features
from ..comparison.obstacles import class_order, shared_subjects, why_no_common_space, why_no_maps, why_not_tested
from ..comparison.summarise import Outcome, comparison_result
from ..comparison.two_contrasts import Tests, mostly_shared, set_against
from ..comparison.two_groups import by_subjects_effects, by_subjects_maps, combine_subjects
from ..data.formats.cells import name_key
from ..data.sources.source import FILES, Source
from ..evidence.contrast_maps import MIN_UNITS
from ..groups.members import Member
from ..reporting import comparison_wording
from ..reporting.command import as_options, command
from ..reporting.contrasts import Compared, as_compared, why_not_comparable
from ..results.comparison_summary import ComparisonSummary
from ..results.result import Result
from ..settings import CompareSettings, DataSettings
from .kind import Kind, Request
from .own_data import read_again

Locate = Callable[[DataSettings], DataSettings]


class CompareRequest(Request):
    """A request to test two finished results against each other. Their data are read again."""

    task = "compare"

    settings: CompareSettings = CompareSettings()
    results: list[Path]  # empty for results that are only in memory
    names: list[str]
    _locate: Locate | None = None

    def with_data(self, change: Locate) -> "CompareRequest":
        """Remember the `change`, since the data's settings are in the results, which are opened later."""
        request, earlier = self.model_copy(), self._locate
        request._locate = change if earlier is None else lambda settings: change(earlier(settings))
        return request

    def compute(
        self,
        workers: Workers = SERIAL,
        progress: Progress = SILENT,
        opened: Sequence[Compared] = (),
        sources: Mapping[Member, Source] | None = None,
        must_test: bool = True,
    ) -> Result[ComparisonSummary]:
        """Run both tests. A Python caller gives the results that it has `opened`, and the sources of their data.

        Unless it `must_test`, what cannot be tested still gets the list of regions that each result supports.
        """
        from .registry import open_result  # which lists this kind too

        first, second = opened or [as_compared(open_result(folder)) for folder in self.results]
        if reason := why_not_comparable(first, second):
            raise InputError(reason)
        order = class_order(first.summary.classes, second.summary.classes, self.settings)
        sides = _Sides((first, second), self.names, sources or {}, order, self._locate, self.settings)
        try:
            with one_blas_thread():
                outcome = sides.test(workers, progress)
        except InputError as error:
            if must_test or error.answers:
                raise
            outcome = Outcome(Tests((0, 0), 0, error.text, error.text), "maps", sides.per_sd, [])
        folders = [folder.absolute() for folder in self.results]
        repeat = command("compare", *folders, *as_options(self.settings)) if folders else None
        return comparison_result((first, second), self.names, order, outcome, self.settings).with_summary(
            command=repeat
        )


@dataclass(frozen=True)
class _Sides:
    """The two results, with all that it takes to read their data."""

    results: tuple[Compared, Compared]
    names: Sequence[str]
    sources: Mapping[Member, Source]  # of the analyses whose data are not files
    order: list[int]  # of the second's classes
    locate: Locate | None
    settings: CompareSettings

    @property
    def per_sd(self) -> bool:
        """Whether the targets have different units, so that each effect is taken for one SD of its target."""
        first, second = (result.summary for result in self.results)
        return not (first.classes and second.classes) and name_key(first.target) != name_key(second.target)

    def test(self, workers: Workers, progress: Progress) -> Outcome:
        first, second = self.results
        if reason := why_not_tested(first, second):
            raise InputError(reason)
        if not first.members:
            return Outcome(self._test_pair(first, second, workers, progress), "maps", self.per_sd, [])

        shared = shared_subjects(first, second, self.settings)
        if mostly_shared(len(shared), len(first.members), len(second.members)):
            return self._test_within_subjects(shared, workers, progress)
        groups = [[member for name, member in first.members.items() if name not in shared], [*second.members.values()]]
        text = f"{listed(shared)} is in both groups, and was counted in the second only."
        return self._test_between_subjects(groups, [Note("in-both", text, "step")] if shared else [], workers, progress)

    def _test_within_subjects(self, shared: dict[str, str], workers: Workers, progress: Progress) -> Outcome:
        first, second = self.results
        pairs = {name: (first.members[name], second.members[other]) for name, other in shared.items()}
        for name, pair in pairs.items():
            if reason := why_not_tested(*pair):
                raise InputError(f"For {name}: {reason}")
        by_subject = [
            self._test_pair(*pair, workers, progress.part(number / len(pairs), (number + 1) / len(pairs)))
            for number, pair in enumerate(pairs.values())
        ]
        n_others = len(first.members) + len(second.members) - 2 * len(shared)
        text = f"Left out {counted(n_others, 'subject')} with only one of the contrasts."
        notes = [Note("in-one", text, "step")] if n_others else []
        return Outcome(combine_subjects(by_subject), "each subject", self.per_sd, notes)

    def _test_between_subjects(
        self, groups: list[list[Member]], notes: list[Note], workers: Workers, progress: Progress
    ) -> Outcome:
        one, other = (group[0].summary for group in groups)
        is_shared_space = one.mni or all(kind.is_standard for kind in one.space_kinds)
        reason = why_no_maps(one, other) or why_no_common_space(one, other)
        if not is_shared_space:
            reason = "Different subjects' patterns can be compared only in a common space, such as MNI's."
        elif min(map(len, groups)) < MIN_UNITS:
            reason = f"That needs {MIN_UNITS} subjects in each group."
        if reason:
            return Outcome(by_subjects_effects(groups[0], groups[1], reason), "subjects' effects", False, notes)

        def subjects() -> Iterator[Contrast]:
            members = [(side, member) for side, group in enumerate(groups) for member in group]
            for number, (side, member) in enumerate(members):
                progress(0.7 * number / len(members), f"Reading subject {number + 1} of {len(members)}")
                yield self._read(side, member, SILENT)

        tests = by_subjects_maps(subjects(), len(groups[0]), workers, progress.part(0.7, 1))
        return Outcome(tests, "subjects' maps", self.per_sd, notes)

    def _test_pair(self, first: Member, second: Member, workers: Workers, progress: Progress) -> Tests:
        contrasts = [self._read(0, first, progress.part(0, 0.2)), self._read(1, second, progress.part(0.2, 0.4))]
        one, other = on_common_features(contrasts)
        are_others = self.settings.new_subjects and not self.results[0].members
        return set_against(one, other, are_others, workers, progress.part(0.4, 1))

    def _read(self, side: int, result: Member, progress: Progress) -> Contrast:
        settings = result.summary.settings
        try:
            located = self.locate(settings) if self.locate else settings
            dataset = read_again(result.summary, located, self.sources.get(result, FILES), progress)
        except InputError as error:
            advice = (
                " Put them back, or analyse them again where they are now."
                if isinstance(error, MissingDataError)
                else ""
            )
            raise InputError(f"The tests need the data of {self.names[side]} again. {error.text}{advice}") from None
        return Contrast.of(dataset, self.order if side else None, self.per_sd)


KIND = Kind(
    ComparisonSummary,
    requests=(CompareRequest,),
    subtitle=comparison_wording.subtitle,
    findings=comparison_wording.findings,
    outcome=comparison_wording.outcome,
    methods=comparison_wording.methods_text,
    results=comparison_wording.results_paragraph,
)
