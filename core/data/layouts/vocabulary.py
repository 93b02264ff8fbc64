"""Recognise a column's name as a brain measure. The known names are in vocabulary.toml."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..formats.cells import key
from ..spaces import desikan
from ..spaces.plain_names import anatomical_name

_VOCABULARY = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_MEASURES: dict[str, str] = {word: measure for measure, words in _VOCABULARY["measures"].items() for word in words}
_TOTAL = re.compile("|".join(_VOCABULARY["totals"]))
_FREESURFER_IDS = re.compile(r"(?:[lr]h\.aparc(?:\.\w+)*\.|Measure[:.])\w+", re.I)
_HEMISPHERE = re.compile(r"(?<![^\W_])[lr]h(?![^\W_])", re.I)
_PROGRAM_OR_UNIT = re.compile(r"^(?:fs|freesurfer|aseg|aparc)[_.]|[_ ]?[(\[]?mm\^?[23²³]?[)\]]?$", re.I)


@dataclass(frozen=True)
class Meaning:
    kind: Literal["region", "total", "unknown"]
    region: str  # the name less its measure, in FreeSurfer's words if it was in a scheme's code
    measure: str  # empty if the name gives none


def recognise(name: str) -> Meaning:
    """What a column's name says. 'FS_L_Insula_Thck' and 'ST129TA' are both the thickness of lh_insula."""
    as_written = _region_and_measure(_PROGRAM_OR_UNIT.sub("", name) or name)
    for region, measure in (*_decoded(name), as_written):
        stem = desikan.side_and_stem(region)[1]
        if any(_TOTAL.fullmatch(desikan.letters(text)) for text in (name, region, stem) if len(text) > 1):
            return Meaning("total", "", "")
        if _is_brain_region(region, measure):
            return Meaning("region", region, measure)
    return Meaning("unknown", *as_written)


def freesurfer_ids(header: Sequence[str]) -> list[str]:
    """The heading of the IDs, if FreeSurfer wrote the table."""
    return [name for name in header if _FREESURFER_IDS.fullmatch(name)]


def stated_measure(header: Sequence[str], file: str) -> str:
    """The measure that FreeSurfer's heading of the IDs names, or else the file's name. Empty if neither does."""
    if headings := freesurfer_ids(header):
        word = key(re.split("[.:]", headings[0])[-1])
        return _MEASURES.get(word, word)
    words = re.split(r"[\W_]+", Path(file).stem.lower())
    named = {_MEASURES.get(word.removesuffix("s"), _MEASURES.get(word)) for word in words if len(word) > 2} - {None}
    return str(named.pop()) if len(named) == 1 else ""


def _decoded(name: str) -> Iterator[tuple[str, str]]:
    """The region and measure by each scheme whose pattern the name fits."""
    for scheme in _VOCABULARY["schemes"]:
        if match := re.fullmatch(scheme["pattern"], name):
            parts = {part: scheme["words"].get(text, text or "") for part, text in match.groupdict().items()}
            side = f"{parts['side'].lower()}h_" if parts.get("side") else ""
            measure = key(parts["measure"])
            yield side + parts["structure"], _MEASURES.get(measure, measure)


def _is_brain_region(region: str, measure: str) -> bool:
    """FreeSurfer's and AAL's regions are known by name. Any other parcel is known by its hemisphere and measure."""
    side, stem = desikan.side_and_stem(region)
    is_aal = anatomical_name(stem) is not None and (bool(side) or stem.startswith("Vermis"))
    return desikan.is_structure(stem) or is_aal or bool(measure and _HEMISPHERE.search(region))


def _region_and_measure(name: str) -> tuple[str, str]:
    """The measure is a last or first word that is known as one. 'Left-Accumbens-area' is a region's whole name."""
    if desikan.is_enigma_volume(name):
        return name, "volume"
    last, first = re.fullmatch(r"(.+)[-_. ]([^\W_]+)", name), re.fullmatch(r"([^\W_]+)[_. ](.+)", name)
    if last and key(last[2]) in _MEASURES and not desikan.letters(name).endswith("accumbensarea"):
        return last[1], _MEASURES[key(last[2])]
    if first and key(first[1]) in _MEASURES:
        return first[2], _MEASURES[key(first[1])]
    return name, ""
