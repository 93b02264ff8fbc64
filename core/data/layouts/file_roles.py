"""What a file is for, judged by its name."""

import re
from pathlib import Path

from ..formats.hemispheres import LABELS
from ..formats.images import is_image, stem
from ..formats.tables import TABLE_SUFFIXES

_NOT_SAMPLE_TABLES = re.compile(r"readme|licen[cs]e|changes|md5sums|confounds|regressors|dseg|lut$|\.nii$")
_TIME_POINT = re.compile(r"(?<![^\W_])t(\d+)(?![^\W_])")


def is_mask(path: Path) -> bool:
    return re.search(r"mask(?!ed|ing)", stem(path).lower()) is not None


def is_anatomy(path: Path) -> bool:
    return re.search(r"(^|[_\-.])(t1w?|anat|mprage)($|[_\-.])", stem(path).lower()) is not None and not is_mask(path)


def is_atlas(path: Path) -> bool:
    return path.name.lower().endswith(LABELS) or re.search(r"atlas|dseg|parc|^aal", stem(path).lower()) is not None


def find_atlas(folder: Path) -> Path | None:
    """Find the first image in the folder itself that is named as an atlas."""
    return next((path for path in sorted(folder.glob("*")) if is_image(path) and is_atlas(path)), None)


def is_events(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES and "events" in re.split(r"[_\-. ]", stem(path).lower())


def may_list_samples(table: Path) -> bool:
    """Return whether a table is not named as events, confounds, region names or documentation."""
    return not (is_events(table) or is_atlas(table) or _NOT_SAMPLE_TABLES.search(stem(table).lower()))


def time_points(images: list[Path]) -> set[Path]:
    """Find the images whose t1, t2 or t3 is a time point, and not the contrast of an anatomical scan.

    That takes names which differ only in this number. One T1 beside one T2 is still a subject's anatomy.
    """
    series: dict[tuple[Path, str], dict[Path, int]] = {}  # each image's number, by its folder and the rest of its name
    for path in images:
        name = stem(path).lower()
        if match := _TIME_POINT.search(name):
            pattern = _TIME_POINT.sub("t#", name)
            series.setdefault((path.parent, pattern), {})[path] = int(match[1])
    numbers_by_series = [set(number_of_image.values()) for number_of_image in series.values()]
    varying = [numbers for numbers in numbers_by_series if len(numbers) > 1]
    if not varying or varying == [{1, 2}]:
        return set()
    return {path for number_of_image in series.values() for path in number_of_image}
