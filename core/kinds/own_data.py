"""Reading a finished analysis's own data again."""

from functools import partial

from ..analysis.chosen_regions import within_regions
from ..base.errors import MissingDataError
from ..base.progress import Progress
from ..data.dataset import Dataset
from ..data.sources.checksums import load_unchanged
from ..data.sources.load import load_dataset
from ..data.sources.source import FILES, Source, unpacked
from ..results.analysis_summary import AnalysisSummary
from ..settings import DataSettings


def read_again(summary: AnalysisSummary, settings: DataSettings, source: Source, progress: Progress) -> Dataset:
    """Read them by these `settings`, which say where they are now. They must be unchanged."""
    if summary.settings.uses_memory and source is FILES:
        raise MissingDataError(
            "The analysis was run on data in memory, which are not stored with it. Use the result that `run` "
            "returned, or run it again."
        )
    with unpacked(settings) as unpacked_settings:
        load = partial(load_dataset, unpacked_settings, progress, source=source)
        dataset, _ = load_unchanged(load, summary.fingerprint, unpacked_settings.data)
    return within_regions(dataset, summary.settings)
