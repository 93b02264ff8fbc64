"""A connectome for each sample: series of regions, matrices, or resting scans, beside a table of the people."""

import re
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from ...base.arrays import Bools
from ...base.errors import InputError, counted, listed
from ...base.notes import Note
from ...settings import DataSettings
from ..formats.arrays import PARCELLATED, Block, array_suffix, read_block
from ..formats.cells import name_key
from ..formats.events import TARGET_NAMES
from ..formats.fmriprep import mean_displacement
from ..formats.images import open_image
from .bids import is_bids
from .connectome_files import (
    MIN_FILES,
    NAMED_AS_SERIES,
    candidates,
    holds_only_numbers,
    may_be_connectomes,
    motion_files,
    name_tables,
    pattern_and_variable,
    people_tables,
)
from .design import Connectomes, Design, Recording, RestingScan, StoredBlock
from .file_roles import is_mask
from .folder import Folder
from .modalities import design_by_modality
from .pairing import RunFiles
from .people import ID_NAMES, subject_columns
from .recordings import Pairing, choose_set, pair_with_rows
from .subject_folders import subject_in_path
from .table_design import read_sample_table
from .table_images import TableImages

Table = tuple[str, pd.DataFrame]  # its name in messages, and its cells


def connectome_design(folder: Folder, settings: DataSettings, phenotypes: Table | None = None) -> Design | None:
    """Describe the folder's connectomes, or return None if it has none. `phenotypes` stand in for its table."""
    is_asked = bool(settings.connectivity or settings.files)
    arrays, scans = candidates(folder, settings)
    if scans:
        return _design_of_files(folder, list(scans), scans, phenotypes, settings)
    if not (is_asked or may_be_connectomes(arrays, folder, settings)):
        return None
    if not arrays:
        raise InputError(
            f"There are no series, matrices or resting scans{' that match ⟦files⟧' if settings.files else ''}. "
            "Expected .1D, .tsv, .csv, .txt, .npy, .mat, .ptseries.nii or .pconn.nii files, or 4D images."
        )
    return _design_of_files(folder, arrays, {}, phenotypes, settings)


def design_of_recordings(
    recordings: list[tuple[int, Recording]], phenotypes: Table, id_column: str | None, settings: DataSettings
) -> Design:
    """Describe recordings, each with its row of the table. A person's runs are samples of one group."""
    source, table = phenotypes
    if settings.kind == "timeseries":
        raise InputError("Each connectome is one sample, so they cannot be a ⟦kind timeseries⟧. Leave that out.")
    _require_used_once(recordings, source)
    if settings.group is None and id_column:
        settings = settings.but(group=id_column)
    find = partial(_samples_of_rows, recordings, id_column)
    design = design_by_modality(table, source, find, settings.but(kind="maps", modality="none"), None, id_column)
    by_name = {recording.name: recording for _, recording in recordings}
    return replace(design, connectomes=Connectomes([by_name[name] for name in design.rows["name"]]))


def split_stack(block: Block, name: str, n_rows: int | None, path: Path | None = None) -> list[tuple[int, Recording]]:
    """Take a 3D array apart along its first or last axis, whichever has a sample for each row of the table."""
    shape = block.values.shape
    axes = [axis for axis in (0, 2) if n_rows in (None, shape[axis])]
    if not axes:
        raise InputError(
            f"{name} has the shape {shape}, and the table has {n_rows} rows. "
            "The people should be along its first or last axis."
        )
    values = np.moveaxis(block.values, axes[-1] if shape[0] == shape[1] != shape[2] else axes[0], 0)
    return [
        (row, StoredBlock(f"{name},{row + 1}", path, partial(replace, block, values=sample)))
        for row, sample in enumerate(values)
    ]


def _design_of_files(
    folder: Folder, paths: list[Path], scans: dict[Path, RunFiles], given: Table | None, settings: DataSettings
) -> Design | None:
    """Pair files with the table that fits them best. Return None if they turn out to be no connectomes."""
    names = tuple(filter(None, [settings.id, settings.target]))
    table_paths = [] if given else people_tables(folder, settings.table, names)
    tables: dict[Path | None, Table] = {None: given} if given else dict(_readable_tables(table_paths, settings))
    others = [path for path in paths if path not in tables]
    pairings = {key: pair_with_rows(table, name, others, folder, settings.id) for key, (name, table) in tables.items()}
    chosen = _best_table(pairings, tables, settings)
    if not chosen:
        are_beside_images = folder.scans and not settings.connectivity  # so they may be the timing of runs
        return None if are_beside_images else _unpaired(folder, others, scans, tables, settings)

    (table_path,) = chosen
    pairing = pairings[table_path]
    is_preferred = NAMED_AS_SERIES if settings.connectivity in ("partial", "tangent") else re.compile(r"(?<!s)_relmat")
    matches = choose_set(pairing, lambda pattern: bool(is_preferred.search(pattern)))
    recordings = [(match.row, _recording(match.path, folder, scans, settings)) for match in matches]
    design = design_of_recordings(recordings, tables[table_path], pairing.id_column, settings)
    used = {match.path for match in matches}
    return _with_folder(design, folder, table_path, _unused_notes(folder, others, used))


def _readable_tables(paths: list[Path], settings: DataSettings) -> list[tuple[Path | None, Table]]:
    """Read the tables. A fault counts only if it leaves none, since a folder may hold any notes."""
    tables: list[tuple[Path | None, Table]] = []
    faults = []
    for path in paths:
        try:
            tables.append((path, (path.name, read_sample_table(path, settings.target, settings.id, *ID_NAMES))))
        except InputError as error:
            faults.append(error)
    if faults and not tables and (settings.table or settings.connectivity):
        raise faults[0]
    return tables


def _best_table(
    pairings: dict[Path | None, Pairing], tables: dict[Path | None, Table], settings: DataSettings
) -> list[Path | None]:
    """Choose the table that pairs with most files, or of several the one with the target. Empty if none pairs."""
    most = max((pairing.n_rows for pairing in pairings.values()), default=0)
    if most < (1 if settings.predicts_unlabelled else MIN_FILES):
        return []
    fitting = [key for key, pairing in pairings.items() if 2 * pairing.n_rows > most]
    targets = set(map(name_key, [settings.target] if settings.target else TARGET_NAMES))
    fitting = [key for key in fitting if targets & set(map(name_key, tables[key][1]))] or fitting
    if len(fitting) > 1:
        raise InputError(
            f"There are several tables: {listed(tables[key][0] for key in fitting)}. Choose one with ⟦table⟧."
        )
    return fitting


def _unpaired(
    folder: Folder,
    paths: list[Path],
    scans: dict[Path, RunFiles],
    tables: dict[Path | None, Table],
    settings: DataSettings,
) -> Design | None:
    """Describe one stack of all samples, or files that are only to be predicted. Refuse other connectomes."""
    blocks = [path for path in paths if scans or holds_only_numbers(path, settings)] if len(paths) < MIN_FILES else []
    if not blocks and len(paths) >= MIN_FILES and (scans or holds_only_numbers(paths[len(paths) // 2], settings)):
        blocks = [path for path in paths if array_suffix(path) == array_suffix(paths[len(paths) // 2])]
    recordings = [_recording(path, folder, scans, settings) for path in blocks]
    people = [key for key, (_, table) in tables.items() if subject_columns(table) or len(tables) == 1]

    if len(blocks) == 1 and isinstance(recordings[0], StoredBlock) and (stack := recordings[0].read()).values.ndim == 3:
        return _design_of_stack(stack, blocks[0], folder, {key: tables[key] for key in people}, settings)
    if blocks and settings.predicts_unlabelled and not settings.table:
        subjects = [subject_in_path(each.name) or each.name for each in recordings]
        table = "The list of files", pd.DataFrame({"subject": subjects}, dtype=object)
        design = design_of_recordings(list(enumerate(recordings)), table, "subject", settings)
        return _with_folder(design, folder, None, [])
    if len(blocks) < MIN_FILES and not settings.connectivity:
        return None
    example = folder.name((blocks or paths or list(folder.files))[0])
    problem = f"No column of {listed(name for name, _ in tables.values())} has" if tables else "There is no table with"
    raise InputError(
        f"{problem} the IDs that are in the names of files such as {example}. Give a table with a row for each person, "
        "and a column of those IDs, or a column 'file'."
    )


def _design_of_stack(
    stack: Block, path: Path, folder: Folder, tables: dict[Path | None, Table], settings: DataSettings
) -> Design:
    if len(tables) > 1 or not (tables or settings.predicts_unlabelled):
        raise InputError(f"{path.name} needs one table with a row for each of its samples. Name it with ⟦table⟧.")
    table_path, (source, table) = next(iter(tables.items()), (None, (path.name, pd.DataFrame())))
    recordings = split_stack(stack, path.name, len(table) or None, path)
    table = table if tables else pd.DataFrame({"subject": [each.name for _, each in recordings]}, dtype=object)
    design = design_of_recordings(recordings, (source, table), next(iter(subject_columns(table)), None), settings)
    note = Note("row-order", f"The rows of {source} were taken to be in the order of the samples in {path.name}.")
    return _with_folder(design, folder, table_path, [note] if tables else [])


def _recording(path: Path, folder: Folder, scans: dict[Path, RunFiles], settings: DataSettings) -> Recording:
    if path not in scans:
        return StoredBlock(folder.name(path), path, partial(read_block, path, pattern_and_variable(settings)[1]))
    return RestingScan(
        folder.name(path), open_image(path, settings.orientation), scans[path].mask, scans[path].confounds
    )


def _require_used_once(recordings: list[tuple[int, Recording]], source: str) -> None:
    counts = Counter(recording.name for _, recording in recordings)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise InputError(f"{source} lists {listed(repeated, 4)} twice. Keep one row for each file.")


def _samples_of_rows(
    recordings: list[tuple[int, Recording]], id_column: str | None, table: pd.DataFrame, needed: Bools
) -> TableImages:
    """Stand in for `find_images`: each recording of a needed row is a sample."""
    samples = sorted(((row, recording.name) for row, recording in recordings if needed[row]), key=lambda pair: pair[0])
    rows, notes = [row for row, _ in samples], []
    if not rows:
        raise InputError("None of the rows that have a target and meet the rules has a file. Check the table.")
    if len(lacking := np.setdiff1d(np.flatnonzero(needed), rows)):
        names = table[id_column].iloc[lacking].fillna("n/a") if id_column else [f"row {row + 1}" for row in lacking]
        notes.append(Note("dropped", f"Dropped {counted(len(lacking), 'row')} with no file.", "step", listed(names)))
    if len(set(rows)) < len(rows):
        notes.append(Note("people", "Each run was a sample, and a person's runs were kept in one fold.", "step"))
    return TableImages([], rows, [name for _, name in samples], notes)


def _with_folder(design: Design, folder: Folder, table_path: Path | None, notes: list[Note]) -> Design:
    """Add what else the folder has: tables that may name the regions, a mask, and a pipeline's measure of motion."""
    assert design.connectomes is not None
    recordings, columns = design.connectomes.recordings, design.columns
    used = {table_path, *(each.path for each in recordings if isinstance(each, StoredBlock))}
    if "mean_fd" not in map(name_key, columns) and (motion := _mean_motion(recordings, folder)):
        columns = columns.assign(mean_fd=[f"{value:.4f}" for value in motion])
    masks = [path for path in folder.images if is_mask(path)]
    return replace(
        design,
        columns=columns,
        connectomes=Connectomes(recordings, name_tables(folder, used)),
        masks=masks if len(masks) == 1 else [],
        sources=[table_path] if table_path else [],
        notes=design.notes + notes,
        is_bids=isinstance(recordings[0], RestingScan) and is_bids(folder),
    )


def _mean_motion(recordings: list[Recording], folder: Folder) -> list[float]:
    """Average each recording's framewise displacement, from the tables beside it. Empty unless all have one."""
    siblings: dict[Path, list[Path]] = {}
    for path in folder.files:
        siblings.setdefault(path.parent, []).append(path)
    means = []
    for each in recordings:
        if isinstance(each, RestingScan):
            tables = [each.confounds] if each.confounds else []
        else:
            tables = motion_files(each.path, siblings.get(each.path.parent, [])) if each.path else []
        values = [value for value in map(mean_displacement, tables) if value is not None]
        if not values:
            return []
        means.append(float(np.mean(values)))
    return means


def _unused_notes(folder: Folder, paths: list[Path], used: set[Path]) -> list[Note]:
    suffixes = {array_suffix(path) for path in used} | set(PARCELLATED) | {".1d", ".npy", ".mat"}
    unused = [folder.name(path) for path in paths if path not in used and array_suffix(path) in suffixes]
    text = f"Did not use {counted(len(unused), 'other file')}, which are copies, of another kind, or without a row."
    return [Note("unused", text, "info", listed(unused, 4))] if unused else []
