"""Recognise a column's name as a brain measure. The known names are in vocabulary.toml."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..formats.cells import name_key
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
    """What a column's name says that the column holds."""

    kind: Literal["region", "total", "unknown"]
    region: str  # the name less its measure, in FreeSurfer's words if it was in a scheme's code
    measure: str  # empty if the name gives none


def recognise(name: str) -> Meaning:
    """Work out what a column's name means. 'FS_L_Insula_Thck' and 'ST129TA' are both the thickness of lh_insula."""
    as_written = _split_off_measure(_PROGRAM_OR_UNIT.sub("", name) or name)
    for region, measure in (*_decode_by_schemes(name), as_written):
        stem = desikan.side_and_stem(region)[1]
        if any(_TOTAL.fullmatch(desikan.letters(text)) for text in (name, region, stem) if len(text) > 1):
            return Meaning("total", "", "")
        if _is_brain_region(region, measure):
            return Meaning("region", region, measure)
    return Meaning("unknown", *as_written)


def freesurfer_ids(header: Sequence[str]) -> list[str]:
    """Find the heading that FreeSurfer gives its column of IDs. The list is empty if it did not write the table."""
    return [name for name in header if _FREESURFER_IDS.fullmatch(name)]


def stated_measure(header: Sequence[str], file: str) -> str:
    """Return the measure that FreeSurfer's heading of the IDs names, or else the file's name; '' if neither does."""
    if headings := freesurfer_ids(header):
        word = name_key(re.split("[.:]", headings[0])[-1])
        return _MEASURES.get(word, word)
    measures = set()
    for word in re.split(r"[\W_]+", Path(file).stem.lower()):
        measure = _MEASURES.get(word.removesuffix("s")) or _MEASURES.get(word)
        if measure and len(word) > 2:
            measures.add(measure)
    return measures.pop() if len(measures) == 1 else ""


def _decode_by_schemes(name: str) -> Iterator[tuple[str, str]]:
    """Yield the region and measure, in FreeSurfer's words, by each scheme whose pattern the name fits."""
    for scheme in _VOCABULARY["schemes"]:
        if match := re.fullmatch(scheme["pattern"], name):
            fields = {field: scheme["words"].get(text, text or "") for field, text in match.groupdict().items()}
            side = f"{fields['side'].lower()}h_" if fields.get("side") else ""
            measure = name_key(fields["measure"])
            yield side + fields["structure"], _MEASURES.get(measure, measure)


def _is_brain_region(region: str, measure: str) -> bool:
    """Return whether this is a region: FreeSurfer's and AAL's by name, any other by its hemisphere and measure."""
    side, stem = desikan.side_and_stem(region)
    is_aal = anatomical_name(stem) is not None and (bool(side) or stem.startswith("Vermis"))
    return desikan.is_structure(stem) or is_aal or bool(measure and _HEMISPHERE.search(region))


def _split_off_measure(name: str) -> tuple[str, str]:
    """Split a name into its region and its measure, which is a last or first word that is known as one, or else ''."""
    if desikan.is_enigma_volume(name):
        return name, "volume"
    is_accumbens_area = desikan.letters(name).endswith("accumbensarea")  # where 'area' is part of the region's name
    match = re.fullmatch(r"(?P<region>.+)[-_. ](?P<word>[^\W_]+)", name)
    if match and name_key(match["word"]) in _MEASURES and not is_accumbens_area:
        return match["region"], _MEASURES[name_key(match["word"])]
    match = re.fullmatch(r"(?P<word>[^\W_]+)[_. ](?P<region>.+)", name)
    if match and name_key(match["word"]) in _MEASURES:
        return match["region"], _MEASURES[name_key(match["word"])]
    return name, ""
