"""A Python caller's arguments, as the settings and the source that `core` reads."""

import itertools
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from nibabel.spatialimages import SpatialImage

from regionlens._connectomes import holds_connectomes, recordings_of
from regionlens._tables import align_to_columns, cohort_tables, is_labelled, sample_table
from regionlens.core.base.arrays import Array, Ints
from regionlens.core.base.errors import InputError, listed
from regionlens.core.data.formats.images import Image, image_in_memory, open_image
from regionlens.core.data.layouts.feature_columns import describes_person, names_regions
from regionlens.core.data.sources.in_memory import ArraySource, CohortSource, ConnectomeSource, MemorySource
from regionlens.core.data.sources.source import FILES, Source
from regionlens.core.settings import DataSettings, Settings, in_memory

S = TypeVar("S", bound=Settings)
D = TypeVar("D", bound=DataSettings)
_IMAGE_SETTINGS = ("mask", "atlas", "anatomy")
_IMAGE_ONLY_SETTINGS = (
    "mask",
    "smooth",
    "space",
    "atlas_space",
    "align",
    "alignment",
    "anatomy",
    "orientation",
    "searchlight",
)


def path_from(value: object, keyword: str) -> Path:
    """Turn an argument into a path, with any ~ expanded. `keyword` names the argument if it is no path."""
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"⟦{keyword}⟧ should be a path, but it is {value!r}.")
    return Path(value).expanduser()


def settings_from(kind: type[S], options: Mapping[str, Any]) -> S:
    """Validate a caller's options as settings. NumPy's values count as Python's, and one value as a list of one."""
    values = {}
    for name, value in options.items():
        plain = _to_builtin(value)
        is_single = plain is not None and not isinstance(plain, list)
        needs_list = name in kind.model_fields and kind.takes_many(name)
        values[name] = [plain] if is_single and needs_list else plain
    return kind.of(**values)


def take_estimators(options: dict[str, Any]) -> dict[str, object]:
    """Replace each estimator among the `methods` by a name of its own, and return the estimators by those names."""
    methods = options.get("methods")
    methods = [methods] if hasattr(methods, "fit") else methods
    if not isinstance(methods, list | tuple):
        return {}
    estimators: dict[str, object] = {}
    names = []
    for method in methods:
        if isinstance(method, str):
            names.append(method)
            continue
        if isinstance(method, type) or not (hasattr(method, "fit") and hasattr(method, "get_params")):
            raise InputError(
                f"⟦methods⟧ takes names, and scikit-learn estimators such as Lasso(), but it has {method!r}."
            )
        stem = type(method).__name__.lower()
        taken = [*estimators, *(name.lower() for name in methods if isinstance(name, str))]
        numbered = (f"{stem}_{number}" for number in itertools.count(2))
        name = next(name for name in itertools.chain([stem], numbered) if name not in taken)
        estimators[name] = method
        names.append(name)
    options["methods"] = names
    return estimators


def data_from(kind: type[D], data: Any, y: Any, groups: Any, options: Mapping[str, Any]) -> tuple[D, Source]:
    """Turn a caller's data into settings, and a source that holds whatever they gave in memory.

    The data are a DataFrame that names brain regions, any other array or DataFrame, or images and paths.
    """
    arguments = _Arguments({name: value for name, value in options.items() if value is not None})
    is_unlabelled = kind.predicts_unlabelled and y is None and "table" not in arguments.options
    if (
        isinstance(data, pd.DataFrame)
        and "atlas" not in arguments.options
        and names_regions(list(map(str, data.columns)))
    ):
        cohort, features, column_settings = cohort_tables(
            data, y, groups, arguments.options, needs_groups=not is_unlabelled
        )
        arguments.options |= column_settings | {"data": in_memory("data")}
        return settings_from(kind, arguments.options), CohortSource(table=cohort, features=features)
    if is_unlabelled and not _is_path(data):
        arguments.options["table"] = arguments.blank_table(data)
    table, column_settings = sample_table(data, y, groups, arguments.options)
    arguments.options |= column_settings
    if holds_connectomes(data, arguments.options):
        source = arguments.connectome_source(data, _require_table(table))
    elif isinstance(data, np.ndarray | pd.DataFrame) and np.ndim(data) != 1:
        source = arguments.array_source(data, table)
    else:
        source = arguments.image_source(data, table, is_positional=y is not None and not isinstance(y, str))
    return settings_from(kind, arguments.options), source


@dataclass
class _Arguments:
    """A caller's options. Objects are taken out of them, and replaced by the placeholders that stand for them."""

    options: dict[str, Any]
    images: dict[str, Image] = field(default_factory=dict)

    def image_source(self, data: Any, table: pd.DataFrame | None, is_positional: bool) -> Source:
        """Make the source for images or paths. `is_positional` says that `y` has values that follow their order."""
        for setting in _IMAGE_SETTINGS:
            self._take_image(setting)
        names = self._take_names()
        if _is_path(data) and not is_positional:
            self.options["data"], scans = Path(data).expanduser(), None
        else:
            self.options["data"], scans = in_memory("data"), self._open_scans(data)
            _require_table(table)
        if table is None and names is None and not self.images:
            return FILES
        return MemorySource(scans, table, self.images, names)

    def connectome_source(self, data: Any, table: pd.DataFrame) -> Source:
        """Make the source for a series, a matrix or a resting scan of each sample."""
        for setting in _IMAGE_SETTINGS:
            self._take_image(setting)
        recordings = recordings_of(data, self.options.get("orientation"))
        self.options["data"] = in_memory("data")
        return ConnectomeSource(None, table, self.images, self._take_names(), recordings)

    def array_source(self, data: Any, table: pd.DataFrame | None) -> Source:
        """Make the source for a (samples, features) array or DataFrame."""
        if inapplicable := [name for name in _IMAGE_ONLY_SETTINGS if self.options.get(name, False) is not False]:
            raise InputError(
                f"⟦{inapplicable[0]}⟧ needs images, since the columns of an array have no place. Leave it out."
            )
        X = _as_float_array(data)
        if "connectivity" in self.options:
            raise InputError("⟦connectivity⟧ needs a series or a matrix for each sample, and ⟦data⟧ has only a row.")
        columns = data.columns if isinstance(data, pd.DataFrame) else None
        if columns is not None:
            _require_features_alone(list(map(str, columns)), _require_table(table), self.options)
        labels, names = _column_labels(align_to_columns(self.options.get("atlas"), columns, "atlas"), X.shape[1])
        names = self._take_names() or names
        self.options |= {"data": in_memory("data"), "mask": in_memory("mask"), "space": "native"}
        self.options["atlas"] = "none" if labels is None else in_memory("atlas")
        column_names = tuple(map(str, columns)) if is_labelled(columns) else None
        return ArraySource.of(X, _require_table(table), labels, names, column_names)

    def blank_table(self, data: Any) -> pd.DataFrame:
        """Make a table that says nothing of the samples, with a row for each."""
        is_array = isinstance(data, np.ndarray | pd.DataFrame) and np.ndim(data) != 1
        if is_array or holds_connectomes(data, self.options):
            n_samples = len(data)
        else:
            n_samples = sum(scan.n_volumes for scan in self._open_scans(data))
        index = data.index if isinstance(data, pd.DataFrame) else None
        return pd.DataFrame({"position": [f"#{row}" for row in range(n_samples)]}, index)

    def _open_scans(self, data: Any) -> list[Image]:
        """Open an image or a path, or each of a list of them."""
        items = list(data) if isinstance(data, list | tuple | np.ndarray | pd.Series) else [data]
        if not items or not all(_is_path(item) or isinstance(item, SpatialImage) for item in items):
            raise InputError(
                "⟦data⟧ should be a path, a nibabel image, a list of either, or a (samples, features) NumPy array or "
                "DataFrame."
            )
        orientation, scans = self.options.get("orientation"), []
        for number, item in enumerate(items):
            if not _is_path(item):
                name = in_memory(f"data[{number}]" if len(items) > 1 else "data")
                scans.append(image_in_memory(item, name, orientation))
            elif Path(item).is_dir():
                raise InputError(f"{item} is a folder, whose images have no order for ⟦y⟧ to follow. Give a list.")
            else:
                scans.append(open_image(Path(item).expanduser().absolute(), orientation))
        return scans

    def _take_image(self, setting: str) -> None:
        """Move a nibabel image from the options into `images`, and leave a placeholder."""
        value, name = self.options.get(setting), in_memory(setting)
        if isinstance(value, SpatialImage):
            self.images[name] = image_in_memory(value, name, self.options.get("orientation"))
            self.options[setting] = name
        elif value is not None and not _is_path(value):
            raise InputError(f"With images, ⟦{setting}⟧ should be a nibabel image or a path.")

    def _take_names(self) -> dict[int, str] | None:
        """Take a dict of region names out of the options, and leave a placeholder. None if there is no such dict."""
        names = self.options.get("atlas_labels")
        if names is None or _is_path(names):
            return None
        if isinstance(names, list | tuple | np.ndarray | pd.Index) and "atlas" not in self.options:
            names = dict(enumerate(names, 1))  # a connectome's regions, in the order of its columns
        if not isinstance(names, Mapping) or not all(str(label).isdecimal() for label in names):
            raise InputError("⟦atlas_labels⟧ should be a path, or a dict of names by label such as {1: 'Insula_L'}.")
        self.options["atlas_labels"] = in_memory("atlas_labels")
        return {int(label): str(name) for label, name in names.items()}


def _to_builtin(value: Any) -> Any:
    """Convert paths, NumPy's and pandas's values and any sequence to plain strings, numbers and lists."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.ndarray | np.generic | pd.Series | pd.Index):
        return _to_builtin(value.tolist())
    if isinstance(value, list | tuple | range):
        return [str(item) if isinstance(item, bool | np.bool_) else _to_builtin(item) for item in value]
    return value


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _require_table(table: pd.DataFrame | None) -> pd.DataFrame:
    if table is None:
        raise InputError("Nothing says what each sample is. Give ⟦y⟧ and ⟦groups⟧, or a ⟦table⟧ with a row for each.")
    return table


def _as_float_array(data: Any) -> Array:
    """Convert the data to a (samples, features) array of floats, with NaN for whatever is missing or masked."""
    if np.ndim(data) != 2 or 0 in data.shape:
        raise InputError(
            f"⟦data⟧ has the shape {data.shape}, and an array must be (samples, features). For volumes, give a "
            "nibabel image, whose affine says where they lie. For series of regions, say ⟦connectivity correlation⟧."
        )
    if isinstance(data, pd.DataFrame):
        if text_columns := data.select_dtypes(exclude=["number", "bool"]).columns.tolist():
            raise InputError(
                f"The column '{text_columns[0]}' of ⟦data⟧ does not hold numbers. Give the features alone."
            )
        return np.asarray(data.to_numpy(float, na_value=np.nan))
    if data.dtype.kind not in "biuf":
        raise InputError(f"⟦data⟧ holds {data.dtype} values, and must hold real numbers.")
    dtype = np.float32 if data.itemsize <= 4 else float
    return np.asarray(np.ma.filled(data.astype(dtype, copy=False), np.nan))


def _require_features_alone(columns: list[str], table: pd.DataFrame, options: Mapping[str, Any]) -> None:
    """Refuse a target, a group or a column such as age among the data, where it would be taken for a feature."""
    used = {str(options.get(name)) for name in ("target", "group")} & set(table)
    if strays := [name for name in columns if name in used or (name.isalpha() and describes_person(name))]:
        raise InputError(f"⟦data⟧ has {listed(strays)} among its columns, which would be features. Drop them.")


def _column_labels(atlas: Any, width: int) -> tuple[Ints | None, dict[int, str] | None]:
    """Read each column's label from `atlas`, and the regions' names if it holds names. Both are None without one."""
    if atlas is None or (isinstance(atlas, str) and atlas.lower() == "none"):
        return None, None
    if _is_path(atlas) or np.shape(atlas) != (width,):
        raise InputError(f"With an array, ⟦atlas⟧ should list the region of each of its {width:,} columns.")
    regions = pd.Series(np.asarray(atlas, object)).infer_objects()
    if not pd.api.types.is_numeric_dtype(regions):
        codes, names = pd.factorize(regions.astype("string").replace(["", "0"], None), sort=True)
        return codes + 1, dict(enumerate(names.tolist(), 1))
    labels = regions.fillna(0).to_numpy(float)
    if (labels % 1).any() or not 0 <= labels.min() <= labels.max() < 2**31:
        raise InputError("⟦atlas⟧ should hold names, or whole numbers from 1, with 0 for a column in no region.")
    return labels.astype(int), None
