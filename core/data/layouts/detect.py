"""Recognise how the user's files are laid out, and describe them as a `Design`.

A layout gives a design if it recognises the files, and None if not. The first design is the one used.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...base.errors import InputError, NoTableError, listed
from ...base.notes import Note
from ...settings import DataSettings
from ..confirmations import require_confirmation
from ..formats.afni import read_bucket
from ..formats.feat import feat_of_cope
from ..formats.images import is_image, open_image
from ..formats.placeholders import refuse_placeholder
from ..formats.spm import is_beta
from ..formats.unsupported import no_images_error
from .bids import bids_runs, is_bids
from .companions import with_companions
from .design import Design
from .estimates import estimates_design, find_models, has_models
from .feature_design import feature_design
from .folder import Folder
from .modalities import design_by_modality
from .pairing import has_timing_files, pair_runs
from .run_design import run_design
from .subject_folders import folder_of
from .table_choice import choose_sample_table
from .table_design import has_target, read_sample_table
from .table_images import find_images, lists_files
from .unlabelled import unlabelled_design

# Describes a folder's samples if it recognises how its files are arranged, and otherwise returns None.
Layout = Callable[[Folder, DataSettings], Design | None]

_LINKS_REMEDY = "Links to folders are not followed: copy the folders in, or link their files one by one."


def describe_data(settings: DataSettings, layouts: Iterable[Layout], listed_files: Folder | None = None) -> Design:
    """Describe the file or folder `settings.data` by the first of the layouts that recognises it."""
    data = settings.data
    refuse_placeholder(data)
    if not data.exists():
        raise InputError(f"There is nothing at {data}. Check the name.")
    folder = listed_files or (folder_of(settings) if data.is_dir() else Folder(data.parent, (data,)))
    attempts = (layout(folder, settings) for layout in layouts)
    design = next(design for design in attempts if design is not None)
    return replace(design, notes=design.notes + _link_notes(folder, design, settings))


def _tables_of_features(folder: Folder, settings: DataSettings) -> Design | None:
    """Read tables with a row for each person and a column for each region."""
    design = feature_design(folder, settings)
    if design is None:
        return None
    return with_companions(design, folder, settings)


def _one_image(folder: Folder, settings: DataSettings) -> Design | None:
    """Read a single image file, whose volumes a table or a first-level model describes."""
    data = settings.data
    if data.is_dir():
        return None
    is_header_of_pair = data.suffix.lower() == ".hdr" and data.with_suffix(".img").exists()
    if not is_image(data) and not is_header_of_pair:
        raise no_images_error([data])
    if settings.table:
        return _table_design(folder, settings.table, settings)
    if models := find_models(folder, settings.classes):
        return estimates_design(folder, models, settings)
    if settings.predicts_unlabelled:
        return unlabelled_design(folder, [data], settings)
    raise InputError(f"{data.name} needs a table with one row for each volume. Name it with ⟦table⟧.")


def _bids(folder: Folder, settings: DataSettings) -> Design | None:
    """Read one subject's runs from a BIDS or fMRIPrep folder."""
    if settings.table or not is_bids(folder) or _wants_copes(folder, settings.kind):
        return None
    chosen = bids_runs(folder, settings)
    design = run_design(chosen.runs, settings)
    return replace(design, is_bids=True, anatomy=chosen.anatomy, notes=chosen.notes + design.notes)


def _runs_with_timing(folder: Folder, settings: DataSettings) -> Design | None:
    """Read 4D runs that are not in BIDS form, with their events or three-column files."""
    # Beside FEAT's folders, a table that names images means their estimates, not their runs.
    has_table = settings.table or (folder.feat_runs and any(map(lists_files, folder.sample_tables)))
    if has_table or not folder.images or _wants_copes(folder, settings.kind):
        return None
    if has_timing_files(folder) and _holds_only_estimates(folder):  # in this order, since the second opens every image
        return None
    runs = pair_runs(folder)
    if not runs:
        return None
    design = run_design(runs, settings)

    notes = list(design.notes)
    timing_files = {path for run in runs for path in run.timing}
    tables = folder.tables + [path for run in runs for path in run.unread_timing]
    unread = [folder.name(path) for path in tables if path not in timing_files]
    if unread:
        notes.append(Note("unused", f"Did not read {len(unread)} other tables as timing: {listed(unread)}."))
    if any(map(feat_of_cope, folder.images)):
        notes.append(Note("unused", "FEAT's runs were analysed as time series. For its copes, use ⟦kind maps⟧."))
    return with_companions(replace(design, notes=notes), folder, settings)


def _first_level_estimates(folder: Folder, settings: DataSettings) -> Design | None:
    """Read SPM's, FEAT's or AFNI's estimates. A table that says what the images are outranks the model's names."""
    if settings.table is not None or _has_table_of_images(folder, settings.target):
        return None
    models = find_models(folder, settings.classes)
    return estimates_design(folder, models, settings) if models else None


def _images_with_a_table(folder: Folder, settings: DataSettings) -> Design:
    """Read images that a sample table describes. As the last layout, it says what is missing if it does not fit."""
    if not folder.images and settings.table is None:
        if folder.links:
            links = listed(map(folder.name, folder.links))
            raise InputError(f"There are no images outside the linked folders {links}. {_LINKS_REMEDY}")
        raise no_images_error(folder.files)
    try:
        design = _table_design(folder, settings.table or choose_sample_table(folder, settings), settings)
    except NoTableError:
        if not settings.predicts_unlabelled:
            _require_a_readable_scan(folder, settings)
            raise
        design = unlabelled_design(folder, [scan for scan in folder.scans if not settings.sets_aside(scan)], settings)
    return with_companions(design, folder, settings)


def _require_a_readable_scan(folder: Folder, settings: DataSettings) -> None:
    """Say what is wrong with the first scan if none opens. A table can leave out a few, but cannot help then."""
    errors = []
    for scan in folder.scans:
        try:
            open_image(scan, settings.orientation)
        except InputError as error:
            errors.append(error)
        else:
            return
    if errors:
        raise errors[0] from None


TABLE_LAYOUTS = (_tables_of_features,)
IMAGE_LAYOUTS = (_one_image, _bids, _runs_with_timing, _first_level_estimates, _images_with_a_table)


def _wants_copes(folder: Folder, kind: str | None) -> bool:
    """Return whether the user asks for maps where FEAT has left both its runs and its copes."""
    return kind == "maps" and any(map(feat_of_cope, folder.images))


def _table_design(folder: Folder, table_path: Path, settings: DataSettings) -> Design:
    """Describe the images that the sample table at this path lists."""
    table = read_sample_table(table_path, settings.target, settings.group)
    find = partial(find_images, folder, table_path, settings=settings)
    design = design_by_modality(table, table_path.name, find, settings)
    return replace(design, sources=[table_path])


def _has_table_of_images(folder: Folder, target: str | None) -> bool:
    """Return whether a table gives the images' targets. Beside SPM's betas, it must also name its files."""
    tables_with_target = (path for path in folder.sample_tables if has_target(path, target))
    return any(lists_files(path) or not any(map(is_beta, folder.images)) for path in tables_with_target)


def _holds_only_estimates(folder: Folder) -> bool:
    """Return whether the folder has a first-level model and no runs. Onsets often lie beside such estimates."""
    if folder.feat_runs or not has_models(folder):
        return False
    images = (open_image(path) for path in folder.scans if not is_beta(path))
    return all(image.n_volumes == 1 or read_bucket(image) for image in images)


def _link_notes(folder: Folder, design: Design, settings: DataSettings) -> list[Note]:
    """Ask about linked folders that hold images. They are not searched, which must not lose runs or people unseen."""
    if not folder.links or design.features or not design.images:
        return []
    if not design.has_events and design.sources and lists_files(design.sources[0]):
        return []  # the table names every image that is wanted
    links, pattern = list(folder.links), "*"
    if design.is_bids:
        subject = design.images[0].path.name.partition("_")[0]
        links = [link for link in links if link.name == subject or not link.name.startswith("sub-")]
        pattern = "*_bold.*"
    links_with_images = [folder.name(link) for link in links if any(map(is_image, link.rglob(pattern)))]
    if not links_with_images:
        return []
    finding = f"There are more images in the linked folders {listed(links_with_images)}."
    return [require_confirmation(settings, "links", finding, _LINKS_REMEDY)]
