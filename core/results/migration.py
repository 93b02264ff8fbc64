"""Results of earlier formats, brought up to date as they are read. Their files are never changed.

No other module knows what an earlier format lacked. A number that it did not have is NaN here, as one that a design
does not allow is. Format 1 kept notes as sentences, so this is also the only place that goes by a note's wording.
"""

import re
from dataclasses import asdict

import numpy as np
import pandas as pd

from ..base.notes import Level, Note
from ..data.spaces.plain_names import plain_names
from ..evidence.pattern_effect import EFFECT_COLUMNS
from .region_test_versions import PLAIN_TEST
from .summary import Record
from .tables import PLACE_COLUMNS

_TEST_COLUMNS = ("z", "p_uncorrected", "mean_effect", *EFFECT_COLUMNS, "p_level", "p_pattern")
_WARNING = "Warning: "
_NO_PERMUTATIONS = ("Only ", "The target changes", "The blocks come")  # among the reasons to withhold the region test
_FLAG = re.compile(
    r"(?<![\w-])--([a-z][a-z-]*)"
    r"( (?:none|maps|timeseries|regression|sform|qform|mni|native|scans|blocks|betas|FILE)\b)?"
)


def mark_options(sentence: str) -> str:
    """Turn the command-line options in a message into marked settings: --space mni becomes ⟦space mni⟧."""
    return _FLAG.sub(lambda match: f"⟦{match[1].replace('-', '_')}{match[2] or ''}⟧", sentence)


def upgraded_record(record: Record) -> Record:
    """Bring the contents of summary.json up to the present format."""
    if record["format_version"] < 2:
        record = _from_format_1(record)
    if record["format_version"] < 3:
        record = _from_format_2(record)
    return record


def upgraded_table(kind: str, name: str, table: pd.DataFrame, version: int) -> pd.DataFrame:
    """Give a stored table's columns the names that they have in the present format."""
    if (kind, name) != ("analysis", "regions"):
        return table
    if version == 1:  # its `z` was a coordinate, and is now the region test's statistic
        table = table.rename(columns=dict(zip("xyz", PLACE_COLUMNS, strict=True)))
    if "name" not in table:
        table = table.assign(name=plain_names(table["region"]))
    return table


def with_all_test_columns(regions: pd.DataFrame) -> pd.DataFrame:
    """Add to a table of regions, as NaN, those columns of the region test that it was stored without."""
    return regions.assign(**{column: np.nan for column in _TEST_COLUMNS if column not in regions})


def _from_format_1(record: Record) -> Record:
    record = record | {"note_records": [asdict(_note_from_sentence(sentence)) for sentence in record["notes"]]}
    match record["kind"]:
        case "analysis":
            return _analysis_from_format_1(record)
        case "study":
            return record | {"twins": _softmax_twins(record["readouts"])}
        case "preview":  # which knew the scans, but not what any other file was for
            return record | {"roles": dict.fromkeys(record["scan_files"], "Scans"), "role_of_other_files": ""}
    return record


def _from_format_2(record: Record) -> Record:
    record = record | {"test_version": PLAIN_TEST}
    if record["kind"] == "analysis":  # models always had every voxel
        record["settings"] = record["settings"] | {"whole_brain": True}
    if record.get("test_classes"):  # cross-decoding could not be permuted
        record["why_no_permutations"] = None
    return record


def _analysis_from_format_1(record: Record) -> Record:
    methods = {}
    for name, method in record["methods"].items():
        methods[name] = method | {
            "details": _method_details(name, record),
            "statistics": _permuted_statistics(method, record),
            "is_transfer": "applied_to" in record,
        }
    pattern = {"definition": "Patterns are each voxel's correlation with the model's output.", "citation": "pattern"}
    readouts = {
        name: readout | pattern if name.endswith("_pattern") else readout
        for name, readout in record["readouts"].items()
    }
    withheld = (record["region_test"] or {}).get("withheld")
    return record | {
        "methods": methods,
        "readouts": readouts,
        "inputs_include_side_files": False,
        "why_no_permutations": withheld if withheld and withheld.startswith(_NO_PERMUTATIONS) else None,
    }


def _softmax_twins(titles: dict[str, str]) -> list[Record]:
    """Pair a voxel study's readouts by their titles, which read '2-layer network, softmax: path strength'."""
    return [
        {
            "model": title.partition(",")[0],
            "readout": title.partition(": ")[2],
            "sigmoid": name.replace("_softmax", ""),
            "softmax": name,
        }
        for name, title in titles.items()
        if "_softmax" in name
    ]


def _note_from_sentence(sentence: str) -> Note:
    """Make a note of a sentence in format 1, judging its code and level by its wording."""
    code, level = "format-1", _level_of_sentence(sentence)
    if sentence.startswith("The MNI template was registered"):
        code = "alignment"
    return Note(code, mark_options(sentence.replace(_WARNING, "", 1)), level)


def _level_of_sentence(sentence: str) -> Level:
    if _WARNING in sentence:
        return "warning"
    if re.search(r"\b(is|are) simulated\b", sentence):
        return "notice"
    return "detail" if sentence.startswith("Paired ") else "info"


def _permuted_statistics(method: Record, record: Record) -> list[str]:
    """Work out which statistics a method's refit permutations compared in format 1."""
    if not method["n_permutations"]:
        return []
    if not method["studentised"]:
        return ["accuracy"]
    return ["accuracy", "studentised_accuracy"] if record["classes"] else ["studentised_r"]


def _method_details(name: str, record: Record) -> list[str]:
    """Describe a method's parameters, from the fields that format 1 kept."""
    method, settings, classes = record["methods"][name], record["settings"], record["classes"]
    grid, details = method["grid"], []
    if len(grid) > 1:
        parameter = "C" if classes else "penalty"
        details.append(f"{parameter} chosen on inner folds among powers of ten from {grid[0]:g} to {grid[-1]:g}")
    elif method["has_c"]:
        details.append("C = 1")
    if method["has_c"] and len(classes) > 2:
        details.append("one against the rest")
    if method["has_mu"]:
        details.append(f"μ = {settings['mu']:g}")
    if f"{name}_noise" in record["readouts"]:
        errors = "misclassified samples" if settings["error_count"] == "samples" else "output-unit errors"
        details.append(f"{settings['output_layer']} outputs")
        details.append(f"noise readout at {settings['noise_size']:g} input SDs, counting {errors}")
    return details
