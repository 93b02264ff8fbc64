"""Which person and which family each row of a table is from, as its IDs and columns say."""

import re
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from ...base.arrays import recode
from ...base.errors import Answer, InputError, listed
from ...base.messages import option
from ...base.notes import Note
from ..formats.cells import categories, identity, key
from ..formats.tables import matching
from ..targets import Targets
from .design import Design

SUBJECT_WORDS = ("subject", "subj", "sub", "participant")
SUBJECT_NAMES = (
    *SUBJECT_WORDS,
    *(f"{word}{ending}" for word in (*SUBJECT_WORDS, "patient") for ending in ("_id", "id")),
)
_MAYBE_SUBJECTS = (  # or row numbers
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
_LARGEST_USUAL_FAMILY = 8  # a column with larger ones says something else, such as whether an illness runs in it


class ScanId(NamedTuple):
    person: str
    visit: str  # empty if the ID names none
    run: str


def split_id(cell: str) -> ScanId:
    """Take an ID apart: '/data/sub-01_ses-2_T1w.nii' is of the person 'sub-01' at the visit 'ses-2'."""
    folders = cell.replace("\\", "/").rstrip("/").split("/")
    name = next((name for name in reversed(folders) if "sub-" in name.lower()), folders[-1])
    match = _SCAN_ID.fullmatch(name[max(name.lower().find("sub-"), 0) :])
    return ScanId(match["person"], match["visit"] or "", match["run"]) if match else ScanId(cell, "", "")


def id_key(part: str) -> str:
    """What the parts of IDs are compared by. BIDS's 'sub-' and 'ses-' may be there or not."""
    return identity(re.sub(r"^(sub|ses)-", "", part, flags=re.I))


def persons_in(cells: pd.Series) -> pd.Series:
    """The person of each ID, in one spelling."""
    person_of = {cell: split_id(cell).person for cell in cells.dropna().unique()}
    return pd.Series(categories(map(person_of.get, cells)), cells.index, object)


def subject_columns(table: pd.DataFrame) -> list[str]:
    """Those that may say who a row is, the likeliest first."""
    return matching(table, SUBJECT_NAMES) + matching(table, _MAYBE_SUBJECTS)


def with_people(design: Design, column: str | None, is_ungrouped: bool) -> Design:
    """Give each row its `person`, by the IDs in `column`. Where groups are people, join visits and relatives."""
    rows, name, notes = design.rows.copy(), design.group_name, []
    if column:
        rows["person"] = persons_in(design.columns[column])
    are_people = is_ungrouped or column == name
    if are_people and not is_ungrouped and rows["group"].nunique() > rows["person"].nunique():
        notes.append(Note("people", f"Each person's visits were kept in one fold, by the IDs in {name}.", "step"))
        rows["group"] = rows["person"]
    if are_people and (families := _families(design.columns, rows["group"])) is not None:
        rows["group"], name = families.fillna(rows["group"]), str(families.name)
        notes.append(Note("people", f"Relatives were kept in one fold, by their {name}.", "step"))
    return replace(design, rows=rows, group_name=name, notes=design.notes + notes)


def _families(columns: pd.DataFrame, persons: pd.Series) -> pd.Series | None:
    """Each row's family, if a column is named so, is the same in all of a person's rows, and joins some people."""
    for name in (name for name in columns if _FAMILY_NAME.fullmatch(key(name))):
        family = pd.Series(categories(columns[name]), columns.index, object, name)
        sizes = persons.groupby(family).nunique()
        is_personal = family.groupby(persons).nunique().max() == 1
        if is_personal and len(sizes) >= _MIN_SUBJECTS and sizes.max() > 1 and sizes.median() <= _LARGEST_USUAL_FAMILY:
            return (f"{name} " + family.groupby(persons).transform("first")).rename(name)
    return None


def check_subjects_apart(columns: pd.DataFrame, targets: Targets, group_name: str) -> None:
    """Refuse groups that split a subject whose target is their own: a model would only have to recognise them."""
    for column in subject_columns(columns):
        subjects = persons_in(columns[column]).reset_index(drop=True)
        known = subjects.notna().to_numpy().nonzero()[0]
        if subjects.nunique() < max(_MIN_SUBJECTS, len(targets.classes) + 1):
            continue
        spread = pd.Series(targets.groups).groupby(subjects).nunique()
        if spread.max() > 1 and replace(targets.take(known), groups=recode(subjects[known].to_numpy())).between:
            raise InputError(
                f"The images of {column} {listed(spread.index[spread > 1], 3)} are in several groups (by "
                f"{group_name}), so a model would be tested on people that it was trained on, and score too high. Use "
                f"{option('group', column)}. If that column does not tell people apart, rename it.",
                Answer(f"Group by {column}", {"group": column}),
            )
