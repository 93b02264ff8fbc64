"""Recognise how the user's files are laid out, and describe them as a `Design`.

Each of `LAYOUTS` gives a design if it recognises the files, and None if not. The first that does so counts.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

from ...base.errors import InputError, NoTableError, counted, listed
from ...base.notes import Note
from ...settings import DataSettings
from ..confirmations import confirmed
from ..formats.afni import read_bucket
from ..formats.feat import feat_of_cope
from ..formats.hemispheres import LABELS
from ..formats.images import is_image, open_image, stem
from ..formats.placeholders import require_content
from ..formats.spm import is_beta
from ..formats.tables import read_text
from ..formats.unsupported import no_images
from .bids import bids_runs, is_bids
from .design import MIN_SCANS, Design
from .estimates import estimates_design, find_models, has_models
from .feature_design import feature_design
from .file_roles import is_anatomy, is_mask
from .folder import Folder
from .modalities import design_by_modality
from .pairing import RunFiles, pair_runs
from .run_design import run_design
from .study import folder_of, several_subjects, subject_folders
from .table_design import has_target, read_sample_table
from .table_images import find_images, lists_files

_LINES_OF_NOTES = 10  # a longer file that cannot be read is more likely a table with a fault, which is then named
_LINKS_REMEDY = "Links to folders are not followed: copy the folders in, or link their files one by one."


def describe(settings: DataSettings) -> Design:
    data = settings.data
    require_content(data)
    if not data.exists():
        raise InputError(f"There is nothing at {data}. Check the name.")
    folder = folder_of(settings) if data.is_dir() else Folder(data.parent, (data,))
    design = next(design for layout in LAYOUTS if (design := layout(folder, settings)))
    return replace(design, notes=design.notes + _link_notes(folder, design, settings))


def _tables_of_features(folder: Folder, settings: DataSettings) -> Design | None:
    design = feature_design(folder, settings)
    return design and _with_companions(design, folder, settings)


def _one_image(folder: Folder, settings: DataSettings) -> Design | None:
    data = settings.data
    if data.is_dir():
        return None
    if not is_image(data) and not (data.suffix.lower() == ".hdr" and data.with_suffix(".img").exists()):
        raise no_images([data])
    if settings.table:
        return _table_design(folder, settings.table, settings)
    if models := find_models(folder, settings.classes):
        return estimates_design(folder, models, settings)
    raise InputError(f"{data.name} needs a table with one row for each volume. Name it with ⟦table⟧.")


def _bids(folder: Folder, settings: DataSettings) -> Design | None:
    if settings.table or not is_bids(folder) or _wants_copes(folder, settings):
        return None
    found = bids_runs(folder, settings)
    design = run_design(found.runs, settings)
    return replace(design, is_bids=True, anatomy=found.anatomy, notes=found.notes + design.notes)


def _runs_with_timing(folder: Folder, settings: DataSettings) -> Design | None:
    # Beside FEAT's folders, a table that names images means their estimates, not their runs.
    is_tabled = settings.table or (folder.feat_runs and any(map(lists_files, folder.sample_tables)))
    if is_tabled or not folder.images or _wants_copes(folder, settings) or not (runs := _runs_unless_estimated(folder)):
        return None
    design, paired = run_design(runs, settings), {path for run in runs for path in run.timing}
    tables, notes = [*folder.tables, *(path for run in runs for path in run.unread)], list(design.notes)
    if unread := [folder.name(path) for path in tables if path not in paired]:
        notes.append(Note("unused", f"Did not read {len(unread)} other tables as timing: {listed(unread)}."))
    if any(map(feat_of_cope, folder.images)):
        notes.append(Note("unused", "FEAT's runs were analysed as time series. For its copes, use ⟦kind maps⟧."))
    return _with_companions(replace(design, notes=notes), folder, settings)


def _first_level_estimates(folder: Folder, settings: DataSettings) -> Design | None:
    models = [] if _is_tabled(folder, settings) else find_models(folder, settings.classes)
    return estimates_design(folder, models, settings) if models else None


def _images_with_a_table(folder: Folder, settings: DataSettings) -> Design:
    """The last of the layouts, which says what is missing if it is not this one either."""
    if not folder.images and settings.table is None:
        if folder.links:
            links = listed(map(folder.name, folder.links))
            raise InputError(f"There are no images outside the linked folders {links}. {_LINKS_REMEDY}")
        raise no_images(folder.files)
    design = _table_design(folder, settings.table or _only_table(folder, settings), settings)
    return _with_companions(design, folder, settings)


LAYOUTS = (_tables_of_features, _one_image, _bids, _runs_with_timing, _first_level_estimates, _images_with_a_table)


def _wants_copes(folder: Folder, settings: DataSettings) -> bool:
    return settings.kind == "maps" and any(map(feat_of_cope, folder.images))


def _table_design(folder: Folder, path: Path, settings: DataSettings) -> Design:
    table = read_sample_table(path, settings.target, settings.group)
    design = design_by_modality(table, path.name, partial(find_images, folder, path, settings=settings), settings)
    return replace(design, sources=[path])


def _is_tabled(folder: Folder, settings: DataSettings) -> bool:
    """A table that says what the images are outranks the names in a first-level design."""
    described = (path for path in folder.sample_tables if has_target(path, settings.target))
    return settings.table is not None or any(
        lists_files(path) or not any(map(is_beta, folder.images)) for path in described
    )


def _runs_unless_estimated(folder: Folder) -> list[RunFiles]:
    """Onsets often lie beside a model's estimates, with no scans that they could be paired with."""
    scans = (open_image(path) for path in folder.scans if not is_beta(path))
    if not folder.feat_runs and has_models(folder) and all(own.n_volumes == 1 or read_bucket(own) for own in scans):
        return []
    return pair_runs(folder)


def _link_notes(folder: Folder, design: Design, settings: DataSettings) -> list[Note]:
    """Links to folders are not searched, which must not lose runs or people unnoticed."""
    if not folder.links or design.features or (not design.has_events and any(map(lists_files, design.sources[:1]))):
        return []
    links = list(folder.links)
    if design.is_bids:
        subject = design.images[0].path.name.partition("_")[0]
        links = [link for link in links if link.name == subject or not link.name.startswith("sub-")]
    pattern = "*_bold.*" if design.is_bids else "*"
    holding = [folder.name(link) for link in links if any(map(is_image, link.rglob(pattern)))]
    if not holding:
        return []
    return [
        confirmed(settings, "links", f"There are more images in the linked folders {listed(holding)}.", _LINKS_REMEDY)
    ]


def _only_table(folder: Folder, settings: DataSettings) -> Path:
    atlas = Path(settings.atlas or "none")
    tables = [path for path in folder.sample_tables if (path.parent, stem(path)) != (atlas.parent, stem(atlas))]
    if tables == [settings.atlas_labels]:
        raise InputError(
            f"{tables[0].name} is the only table, and it was given as ⟦atlas_labels⟧. If it lists the samples, leave "
            "that out; otherwise add a table that does."
        )
    tables = [path for path in tables if path != settings.atlas_labels]
    # Beside a table that says what is predicted, the others are something else. Any other .txt file may be notes.
    spreadsheets = [path for path in tables if path.suffix.lower() != ".txt" or _has_columns(path)]
    tables = [path for path in tables if has_target(path, settings.target)] or spreadsheets
    if not tables:
        raise NoTableError(
            "There is no table or events file to say what each image is. Add a table with the columns file, "
            "condition and subject, or build one from the file names: on the data set's page, or with "
            "'regionlens table'."
        )
    subjects = {} if settings.subject or len(tables) == 1 else subject_folders(folder.root, any_name=True)
    if len(subjects) > 1 and all(set(path.parents) & set(subjects.values()) for path in tables):
        raise several_subjects(list(subjects), "each with a table of its own")
    if len(tables) > 1:
        raise InputError(f"There are several tables: {listed(map(folder.name, tables))}. Choose one with ⟦table⟧.")
    return tables[0]


def _has_columns(path: Path) -> bool:
    try:
        table = read_sample_table(path)
    except InputError:
        return len(read_text(path).splitlines()) > _LINES_OF_NOTES
    return table.shape[1] > 1 and len(table) >= MIN_SCANS


def _with_companions(design: Design, folder: Folder, settings: DataSettings) -> Design:
    """Add the mask and anatomical image that lie beside the scans, where there is just one."""
    used, scans = {image.path for image in design.all_images}, set(folder.scans)
    others = [path for path in folder.own_images if path not in used]
    masks = [path for path in others if is_mask(path) and str(path.parent) != settings.atlas]
    anatomy = [path for path in others if is_anatomy(path) and path not in scans]
    notes = list(design.notes)
    if len(masks) > 1 and settings.mask is None:
        text = f"None of the several masks was used ({listed(map(folder.name, masks))}); choose one with ⟦mask⟧."
        notes.append(Note("several-masks", text))
    accounted = {
        *masks,
        *(path for path in others if path.name.lower().endswith(LABELS)),
        *(anatomy if len(anatomy) == 1 else []),
    }
    if unused := [folder.name(path) for path in others if path not in accounted and not settings.sets_aside(path)]:
        text = f"Did not use {counted(len(unused), 'other image')} in the folder: {listed(unused, 4)}."
        notes.append(Note("unused", text))
    return replace(
        design,
        masks=masks if len(masks) == 1 else design.masks,
        anatomy=anatomy[0] if len(anatomy) == 1 else None,
        notes=notes,
    )
