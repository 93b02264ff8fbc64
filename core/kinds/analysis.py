"""An analysis of one data set."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..analysis.analyse import Analysis, analyse, check_design
from ..analysis.chosen_regions import check_regions, within_regions
from ..analysis.cross_decoding import as_cross_decoding, cross_decoding_folds, with_both_contrasts
from ..analysis.follow_ups import follow_up
from ..analysis.searchlight import NEEDS_PLACES, check_radius
from ..base.errors import InputError
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers, one_blas_thread
from ..data.dataset import Dataset
from ..data.sources import haxby
from ..data.sources.checksums import Fingerprint, checksums, load_unchanged, name_of_work
from ..data.sources.load import Outline, load_dataset
from ..data.sources.source import FILES, Source, unpacked
from ..evidence.exchangeability import Exchangeability
from ..methods import Estimators
from ..prediction.saved import FinalFit, own_score_pipeline
from ..reporting import wording
from ..reporting.command import run_command
from ..reporting.methods_text import methods_text, supplement_text
from ..reporting.names import check_names
from ..reporting.results_text import further_findings, results_paragraph
from ..results.analysis_summary import AnalysisSummary, Published
from ..results.follow_up_files import with_follow_ups
from ..results.result import Result
from ..results.summarise import analysis_result
from ..settings import HaxbySettings, RunSettings
from .kind import Kind, Request
from .model_source import model_files


class Loaded(NamedTuple):
    """A data set as it was read, with the checksums of its files."""

    dataset: Dataset
    inputs: dict[str, str]


class AnalysisRequest(Request):
    """A request to analyse one data set."""

    task = "analysis"

    settings: RunSettings
    earlier: Fingerprint | None = None  # of a run that this one repeats, whose files must be unchanged
    published: Published | None = None

    @classmethod
    def with_permutations(cls, summary: AnalysisSummary, count: int) -> "AnalysisRequest":
        """Ask for a finished analysis again with `count` refit permutations, if its design allows them."""
        if summary.why_no_permutations:
            raise InputError(f"This design allows no permutations. {summary.why_no_permutations}")
        return cls.rerun_of(summary, permutations=count)

    @classmethod
    def rerun_of(cls, summary: AnalysisSummary, **changes: object) -> "AnalysisRequest":
        """Ask for a finished analysis again, on the same files, with some settings changed."""
        return cls(settings=summary.settings.but(**changes), earlier=summary.fingerprint, published=summary.published)

    def compute(
        self,
        workers: Workers = SERIAL,
        progress: Progress = SILENT,
        source: Source = FILES,
        estimators: Estimators | None = None,
        loaded: Loaded | None = None,
    ) -> Result[AnalysisSummary]:
        """Run the analysis. A Python caller may give `estimators`, and data that `load` has `loaded` already."""
        settings = self.settings.absolute()
        reading_share = 0.05 if settings.permutations else 0.3
        dataset, inputs = loaded or self.load(workers, progress.part(0, reading_share), source, estimators)
        columns = [dataset.target_name, dataset.group_name, *settings.named_columns, *dataset.columns]
        check_names(settings.names, dataset.targets.classes, columns)
        dataset, folds = within_regions(dataset, settings), None
        if settings.test_classes:
            dataset, folds = as_cross_decoding(dataset, settings)
        if self.kept and source is FILES and not estimators:
            workers = replace(workers, kept=self.kept / name_of_work(settings, inputs))
        fitted = 0.8 if dataset.networks else 0.93
        keeps_models = not settings.test_classes
        analysis = analyse(
            dataset, settings, workers, progress.part(reading_share, fitted), folds, estimators, keeps_models
        )
        answers = follow_up(analysis, settings, workers, progress.part(fitted, 0.97))

        progress(0.97, "Making the tables and maps")
        result = analysis_result(analysis, settings, inputs, None if estimators else run_command("run", settings))
        result = with_follow_ups(result, analysis, answers)
        if fit := _final_fit(analysis, settings):
            result = replace(result, files=result.files | model_files(result.summary, dataset, fit))
        return result.with_summary(published=self.published)

    def load(
        self, workers: Workers, progress: Progress, source: Source, estimators: Estimators | None = None
    ) -> Loaded:
        """Read the data, once all has been checked that can be without them."""
        settings = self.settings.absolute()
        check = partial(_check_outline, settings, workers, estimators)
        with unpacked(with_both_contrasts(settings)) as unpacked_settings:
            load = partial(load_dataset, unpacked_settings, progress, check, source, workers=workers)
            if self.earlier:
                dataset, inputs = load_unchanged(load, self.earlier, unpacked_settings.data)
                obstacle = Exchangeability(dataset.targets).obstacle if settings.permutations else None
                if obstacle:
                    raise InputError(f"This design allows no permutations. {obstacle}")
            else:
                dataset = load()
                inputs = checksums(dataset, unpacked_settings.data)
        return Loaded(dataset, inputs)


def _final_fit(analysis: Analysis, settings: RunSettings) -> FinalFit | None:
    """Gather the methods' models on all samples. None if no method has one."""
    predictors = {result.method.name: result.final for result in analysis.methods if result.final}
    if not predictors:
        return None
    own = own_score_pipeline([result.method for result in analysis.methods], settings)
    with one_blas_thread():
        return FinalFit.of(analysis.dataset, np.arange(len(analysis.dataset.X)), predictors, own)


def _check_outline(settings: RunSettings, workers: Workers, estimators: Estimators | None, outline: Outline) -> None:
    """Refuse all that can be refused before a voxel is read."""
    check_regions(settings.regions, outline.region_names)
    if settings.searchlight:
        if outline.scan is None:
            raise InputError(NEEDS_PLACES)
        if not outline.scan.surface:
            check_radius(settings.searchlight, outline.scan.grid)
    targets, folds = outline.targets, None
    if settings.test_classes:
        targets, folds = cross_decoding_folds(targets, settings)
    check_design(settings, targets, len(settings.regions or outline.region_names), workers, folds, estimators)


class HaxbyRequest(Request):
    """A request to download one of Haxby's subjects and run the published comparison."""

    task = "haxby"

    settings: HaxbySettings = HaxbySettings()

    def compute(self, workers: Workers = SERIAL, progress: Progress = SILENT) -> Result[AnalysisSummary]:
        progress(0, "Fetching the Haxby data")
        settings = haxby.haxby_analysis(self.settings)
        published = Published(source=haxby.SOURCE, accuracy=haxby.PUBLISHED_ACCURACY, rankings=haxby.PUBLISHED)
        has_aal = settings.is_aligned and (settings.atlas or "aal").lower() == "aal"  # the published table's regions
        with haxby.reword_errors(settings, self.settings):
            request = AnalysisRequest(settings=settings, published=published if has_aal else None)
            return request.compute(workers, progress.part(0.1, 1))


KIND = Kind(
    AnalysisSummary,
    requests=(AnalysisRequest, HaxbyRequest),
    subtitle=wording.subtitle,
    findings=wording.findings,
    outcome=wording.scores_in_brief,
    methods=methods_text,
    supplement=supplement_text,
    results=results_paragraph,
    further=further_findings,
)
