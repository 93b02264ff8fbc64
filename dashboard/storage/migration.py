"""What a workspace of format 1 lacks, and how that is made up for. Its jobs' requests are in `jobs/migration.py`."""

from typing import TYPE_CHECKING

from regionlens.core.base.errors import NoTableError
from regionlens.core.data.sources.checksums import digest
from regionlens.core.kinds.preview import PreviewSummary
from regionlens.core.results.migration import mark_options

from .records import FORMAT_VERSION, is_made_here

if TYPE_CHECKING:
    from .data import DataRecord, Digests, StoredData
    from .job import StatusRecord


def upgrade_status(record: "StatusRecord") -> "StatusRecord":
    """Add the error's code, and mark the settings in its message. Format 1 stored only the message's wording."""
    if record.format_version != 1:
        return record
    code = NoTableError.code if "no table or events" in record.message else ""
    return record.but(message=mark_options(record.message), code=code, format_version=FORMAT_VERSION)


def upgrade_data_record(record: "DataRecord") -> "DataRecord":
    """Fill in `built_table`. Format 1 named the built table only among the answers."""
    table = record.answers.get("table", "")
    if is_made_here(table) and not record.built_table:
        return record.but(built_table=table)
    return record


def predates_checksums(summary: PreviewSummary) -> bool:
    """Say whether a preview or alignment was made in format 1, which stored no checksums of its scans."""
    return summary.scan_digests is None


def record_aligned_scans(data: "StoredData") -> None:
    """Store the checksums of the scans that an alignment of format 1 was made on.

    They are taken from the files as they are now, so this must run before the dashboard can change any.
    """
    if not data.is_whole() or data.record().aligned_on is not None or data.alignment.status().state != "done":
        return
    alignment = data.alignment.result().of_kind(PreviewSummary).summary
    preview = data.finished_preview()
    was_read_since = preview is not None and not predates_checksums(preview.summary)
    if predates_checksums(alignment) and not was_read_since:
        paths = {name: data.files / name for name in alignment.scan_files}
        data.update_record(aligned_on={name: digest(path) for name, path in paths.items() if path.is_file()})


def aligned_scans(alignment: PreviewSummary, record: "DataRecord") -> "Digests | None":
    """Return the checksums of an alignment's scans. For format 1, `record_aligned_scans` put them in the record."""
    return alignment.scan_digests or record.aligned_on
