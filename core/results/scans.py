"""Which of the files that a result read hold its scans."""

from pathlib import Path

from ..data.formats.images import is_image
from ..data.layouts.file_roles import is_anatomy, is_atlas, is_mask
from .analysis_summary import AnalysisSummary, AppliedTo


def scan_checksums(summary: AnalysisSummary | AppliedTo) -> set[str]:
    """Collect the checksums of the files that hold a result's scans.

    Others are left out, since subjects may share a mask, an atlas, a table, and the headers of Analyze and AFNI files.
    """
    shared = {path.name for name, path in summary.settings.paths.items() if name != "data"}

    def is_scan(path: Path) -> bool:
        is_companion = is_mask(path) or is_atlas(path) or is_anatomy(path) or {path.name, path.parent.name} & shared
        has_values = (is_image(path) and path.suffix.lower() != ".head") or ".brik" in path.name.lower()
        return path.name.startswith("<data") or (has_values and not is_companion)

    return {checksum for name, checksum in summary.inputs.items() if is_scan(Path(name))}
