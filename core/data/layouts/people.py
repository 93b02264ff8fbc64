"""Which person and which family each row of a table is from, as its IDs and columns say."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...base.arrays import recode
from ...base.errors import Answer, InputError, listed
from ...base.messages import option
from ...base.notes import Note
from ..formats.cells import name_key, unify_spellings, value_key
from ..formats.tables import columns_named
from ..targets import Targets
from .design import Design

SUBJECT_WORDS = ("subject", "subj", "sub", "participant")
SUBJECT_NAMES = (
    *SUBJECT_WORDS,
    *(f"{word}{ending}" for word in (*SUBJECT_WORDS, "patient") for ending in ("_id", "id")),
)
_MAYBE_SUBJECTS = (  # these may hold people's IDs, or just row numbers
    "subjectkey", "src_subject_id", "patient", "id", "ptid", "rid", "eid", "patno", "mrn", "record_id", "file_id",
)  # fmt: skip
ID_NAMES = (*SUBJECT_NAMES, *_MAYBE_SUBJECTS)
VISIT_NAMES = (
    "session", "session_id", "ses", "visit", "visit_id", "viscode", "eventname", "event_id", "redcap_event_name",
    "timepoint", "wave",
)  # fmt: skip
_FAMILY_NAME = re.compile(
    r"fid|pair_?id|(rel_|.*id_)?(family|fam|household|pedigree|sibship|sibling|twin|mother)_?(id|no|nr|code|group|pair)?"
)

_VISIT = (
    r"(?:ses-[^\W_]+|(?:ses|session|visit|tp|timepoint|wave|fu|mr_?d?)[-_]?\d+|[vt]\d\d?|m\d\d|"
    r"bl|baseline|pre|post|fu|follow[-_]?up\d*)"
)
_SCAN_ID = re.compile(
    rf"""(?P<person>.+?)
    (?:(?:(?<=\d)[-_.]|_(?=ses-))(?P<visit>{_VISIT}))?
    (?P<run>(?:_(?:acq|rec|run|task|space|desc)-[^\W_]+)*)
    (?:_T[12]w.*|\.long\..+)?
    (?:\.nii|\.nii\.gz|\.mgz)?""",
    re.I | re.X,
)
_MIN_SUBJECTS = 4
_MAX_MEDIAN_FAMILY = 8  # a column with larger families says something else, such as whether an illness runs in it


class ScanId(NamedTuple):
    """The parts of a scan's ID."""

    person: str
    visit: str  # empty if the ID names none
    run: str


def split_id(cell: str) -> ScanId:
    """Take an ID apart: '/data/sub-01_ses-2_T1w.nii' is of the person 'sub-01' at the visit 'ses-2'."""
    folders = cell.replace("\\", "/").rstrip("/").split("/")
    name = next((name for name in reversed(folders) if "sub-" in name.lower()), folders[-1])
    start = max(name.lower().find("sub-"), 0)
    match = _SCAN_ID.fullmatch(name[start:])
    if not match:
        return ScanId(cell, "", "")
    return ScanId(match["person"], match["visit"] or "", match["run"])


def id_key(label: str) -> str:
    """Return the key by which a person, visit or run is compared. BIDS's 'sub-' and 'ses-' may be there or not."""
    return value_key(re.sub(r"^(sub|ses)-", "", label, flags=re.I))


def persons_in(cells: pd.Series) -> pd.Series:
    """Return the person of each ID, in one spelling."""
    person_of = {cell: split_id(cell).person for cell in cells.dropna().unique()}
    return pd.Series(unify_spellings(map(person_of.get, cells)), cells.index, object)


def subject_columns(table: pd.DataFrame) -> list[str]:
    """List the columns that may say who a row is, the likeliest first."""
    return columns_named(table, SUBJECT_NAMES) + columns_named(table, _MAYBE_SUBJECTS)


def with_people(design: Design, column: str | None, is_ungrouped: bool) -> Design:
    """Give each row its `person`, by the IDs in `column`. Where groups are people, join visits and relatives."""
    rows = design.rows.copy()
    group_name = design.group_name
    if column:
        rows["person"] = persons_in(design.columns[column])
    groups_are_people = is_ungrouped or column == group_name
    if not groups_are_people:
        return replace(design, rows=rows)

    notes = list(design.notes)
    if not is_ungrouped and rows["group"].nunique() > rows["person"].nunique():
        notes.append(Note("people", f"Each person's visits were kept in one fold, by the IDs in {group_name}.", "step"))
        rows["group"] = rows["person"]
    families = _find_families(design.columns, rows["group"])
    if families is not None:
        rows["group"] = families.fillna(rows["group"])
        group_name = str(families.name)
        notes.append(Note("people", f"Relatives were kept in one fold, by their {group_name}.", "step"))
    return replace(design, rows=rows, group_name=group_name, notes=notes)


def _find_families(columns: pd.DataFrame, persons: pd.Series) -> pd.Series | None:
    """Return each row's family, if a column is named so, has one value for each person, and joins some people."""
    for name in columns:
        if not _FAMILY_NAME.fullmatch(name_key(name)):
            continue
        family = pd.Series(unify_spellings(columns[name]), index=columns.index, dtype=object, name=name)
        sizes = persons.groupby(family).nunique()
        is_one_per_person = family.groupby(persons).nunique().max() == 1
        has_sizes_of_families = len(sizes) >= _MIN_SUBJECTS and sizes.max() > 1 and sizes.median() <= _MAX_MEDIAN_FAMILY
        if is_one_per_person and has_sizes_of_families:
            family_of_row = family.groupby(persons).transform("first")  # also in a person's rows that leave it empty
            return (f"{name} " + family_of_row).rename(name)
    return None


def check_subjects_apart(columns: pd.DataFrame, targets: Targets, group_name: str) -> None:
    """Refuse groups that split a subject if each subject has one target: a model would only have to recognise them."""
    for column in subject_columns(columns):
        subjects = persons_in(columns[column]).reset_index(drop=True)
        if subjects.nunique() < max(_MIN_SUBJECTS, len(targets.classes) + 1):
            continue
        n_groups = pd.Series(targets.groups).groupby(subjects).nunique()
        split_subjects = n_groups.index[n_groups > 1]
        if split_subjects.empty:
            continue
        with_subject = np.flatnonzero(subjects.notna())
        by_subject = replace(targets.take(with_subject), groups=recode(subjects[with_subject].to_numpy()))
        if by_subject.is_between_groups:
            raise InputError(
                f"The images of {column} {listed(split_subjects, 3)} are in several groups (by "
                f"{group_name}), so a model would be tested on people that it was trained on, and score too high. Use "
                f"{option('group', column)}. If that column does not tell people apart, rename it.",
                Answer(f"Group by {column}", {"group": column}),
            )
