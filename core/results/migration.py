"""Summaries of format 1, brought up to date as they are read. Their files are never changed.

That format kept notes as sentences and knew readouts by name. This is the only place that goes by their wording.
"""

import re
from dataclasses import asdict

import pandas as pd

from ..base.notes import Level, Note
from ..data.spaces.plain_names import plain_names
from .summary import Record

PLACE_COLUMNS = ("x_mm", "y_mm", "z_mm")
_WARNING = "Warning: "
_NO_PERMUTATIONS = ("Only ", "The target changes", "The blocks come")  # among the reasons to withhold the region test
_FLAG = re.compile(
    r"(?<![\w-])--([a-z][a-z-]*)"
    r"( (?:none|maps|timeseries|regression|sform|qform|mni|native|scans|blocks|betas|FILE)\b)?"
)


def marked(sentence: str) -> str:
    """A message that names command-line options, with those marked as settings."""
    return _FLAG.sub(lambda match: f"⟦{match[1].replace('-', '_')}{match[2] or ''}⟧", sentence)


def notes_from_format_1(sentences: list[str]) -> list[Record]:
    return [asdict(_note(sentence)) for sentence in sentences]


def analysis_from_format_1(record: Record) -> Record:
    methods = {
        name: method
        | {
            "details": _details(name, record),
            "statistics": _statistics(method, record),
            "is_transfer": "applied_to" in record,
        }
        for name, method in record["methods"].items()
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


def regions_from_format_1(table: pd.DataFrame) -> pd.DataFrame:
    """Its `z` was a coordinate, and is now the region test's statistic."""
    return table.rename(columns=dict(zip("xyz", PLACE_COLUMNS, strict=True)))


def with_plain_names(regions: pd.DataFrame) -> pd.DataFrame:
    """For a table of regions that was stored without them."""
    return regions if "name" in regions else regions.assign(name=plain_names(regions["region"]))


def softmax_twins_from_format_1(titles: dict[str, str]) -> list[Record]:
    """Of a voxel study, whose titles read '2-layer network, softmax: path strength'."""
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


def _note(sentence: str) -> Note:
    code, level = "format-1", _level(sentence)
    if sentence.startswith("The MNI template was registered"):
        code = "alignment"
    return Note(code, marked(sentence.replace(_WARNING, "", 1)), level)


def _level(sentence: str) -> Level:
    if _WARNING in sentence:
        return "warning"
    if re.search(r"\b(is|are) simulated\b", sentence):
        return "notice"
    return "detail" if sentence.startswith("Paired ") else "info"


def _statistics(method: Record, record: Record) -> list[str]:
    if not method["n_permutations"]:
        return []
    if not method["studentised"]:
        return ["accuracy"]
    return ["accuracy", "studentised_accuracy"] if record["classes"] else ["studentised_r"]


def _details(name: str, record: Record) -> list[str]:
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
