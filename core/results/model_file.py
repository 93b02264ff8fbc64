"""Saved models, and rosters, as zips of one JSON file and NumPy arrays. Nothing is pickled.

The fields of the classes in `_CLASSES`, and each space's record, are the stored format. To change them, raise
`FORMAT_VERSION` and migrate on reading.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import InputError
from ..base.limits import MAX_MODEL_BYTES, size_text
from ..data.feature_groups import FeatureGroups
from ..data.inputs.registry import space_named
from ..data.spaces.space import Space
from ..fitting.calibration import ErrorLine, Sigmoid
from ..fitting.combat import Combat
from ..fitting.predictor import Cleaner, Predictor
from ..fitting.rule import FeatureRule, Head
from ..prediction.card import ModelCard
from ..prediction.norms import Norms
from ..prediction.roster import Roster
from ..prediction.saved import FinalFit, SavedModel

FORMAT_VERSION = 1
MODEL, ROSTER = "model.zip", "trained_on.zip"  # in a result's folder
RECORD, CARD = "model.json", "README.txt"  # in such a zip
_FORMAT = "regionlens"
_CLASSES: dict[str, type] = {
    "model": SavedModel, "fit": FinalFit, "cleaner": Cleaner, "combat": Combat, "norms": Norms, "predictor": Predictor,
    "rule": FeatureRule, "head": Head, "sigmoid": Sigmoid, "error_line": ErrorLine, "regions": FeatureGroups,
    "roster": Roster,
}  # fmt: skip
_SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, KeyError, TypeError, IndexError,
    AttributeError, AssertionError, MemoryError,
)  # fmt: skip


def model_bytes(model: SavedModel, card_text: str) -> bytes:
    return _pack(model, {CARD: card_text.encode()})


def roster_bytes(roster: Roster) -> bytes:
    return _pack(roster, {})


def read_model(source: Path | bytes, name: str) -> SavedModel:
    """Read and check a model, from a zip or from the folder that it was unpacked to. `name` is for messages."""
    try:
        model = _unpack(source, name)
        if not isinstance(model, SavedModel):
            raise _foreign(name)
        _try_out(model)
    except InputError:
        raise
    except _SIGNS_OF_DAMAGE:
        raise _damaged(name) from None
    return model


def read_roster(content: bytes) -> Roster:
    try:
        roster: Roster = _unpack(content, ROSTER)
    except _SIGNS_OF_DAMAGE:
        raise _damaged(ROSTER) from None
    return roster


def is_unpacked_model(folder: Path) -> bool:
    """Say whether a folder holds the files of a model's zip, as some browsers leave it after a download."""
    record = folder / RECORD
    return record.is_file() and f'"format": "{_FORMAT}"'.encode() in record.read_bytes()[:100]


def _pack(content: object, texts: dict[str, bytes]) -> bytes:
    arrays: dict[str, bytes] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            name, file = f"arrays/{len(arrays)}.npy", io.BytesIO()
            np.save(file, value, allow_pickle=False)
            arrays[name] = file.getvalue()
            return {"$array": name}
        return _as_json(value)

    record = {"format": _FORMAT, "format_version": FORMAT_VERSION, "content": content}
    text = json.dumps(record, default=encode, indent=1, allow_nan=False, ensure_ascii=False)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in (texts | {RECORD: text.encode()} | arrays).items():
            member = zipfile.ZipInfo(name)  # with no date, so that equal models give equal files
            member.external_attr = 0o644 << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED, compresslevel=1)
    return packed.getvalue()


def _as_json(value: Any) -> Any:
    """Turn an object into what JSON can hold, with a tag by which `_from_json` knows it. Its parts follow in turn."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, frozenset):
        return sorted(value)
    if isinstance(value, ModelCard):
        return {"$card": value.model_dump(mode="json")}
    if isinstance(value, Space):
        return {"$space": value.kind, **value.as_record()}
    (tag,) = (tag for tag, kind in _CLASSES.items() if type(value) is kind)
    return {"$class": tag, **{field.name: getattr(value, field.name) for field in fields(value)}}


def _from_json(record: dict[str, Any], read: Callable[[str], bytes]) -> Any:
    """Rebuild one object, whose parts have been rebuilt already."""
    if "$array" in record:
        array = np.load(io.BytesIO(read(f"arrays/{Path(record['$array']).name}")), allow_pickle=False)
        if not np.isfinite(array).all():
            raise ValueError("an array holds NaN")
        return array
    if "$card" in record:
        return ModelCard.model_validate(record["$card"])
    if "$space" in record:
        return space_named(record["$space"]).from_record(record)
    if "$class" not in record:
        return record
    kind = _CLASSES[record.pop("$class")]
    if kind is FeatureGroups:
        record |= {name: tuple(record[name]) for name in ("names", "modalities")}
        record["table_modalities"] = frozenset(record["table_modalities"])
    return kind(**record)


def _unpack(source: Path | bytes, name: str) -> Any:
    if isinstance(source, Path) and source.is_dir():
        if not is_unpacked_model(source):
            raise _foreign(name)
        return _parse(lambda member: (source / member).read_bytes(), name)

    file = io.BytesIO(source) if isinstance(source, bytes) else source
    if isinstance(source, Path) and not _starts_as_zip(source):
        raise _foreign(name)
    with zipfile.ZipFile(file) as archive:
        # A model that was unpacked and packed again lies in a folder.
        records = [member for member in archive.namelist() if Path(member).name == RECORD]
        if len(records) != 1:
            raise _foreign(name)
        if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
            raise InputError(f"{name} unpacks to over {size_text(MAX_MODEL_BYTES)}, which is the limit for a model.")
        return _parse(lambda member: archive.read(records[0].removesuffix(RECORD) + member), name)


def _starts_as_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"PK"


def _parse(read: Callable[[str], bytes], name: str) -> Any:
    """Check the format, and then rebuild the content. `read` gives a file's bytes by its name."""
    text = read(RECORD)
    header = json.loads(text)
    if not isinstance(header, dict) or header.get("format") != _FORMAT:
        raise _foreign(name)
    if header["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{name} is a model of format {header['format_version']}, and this Regionlens reads up to "
            f"{FORMAT_VERSION}. Upgrade it."
        )
    return json.loads(text, object_hook=lambda record: _from_json(record, read))["content"]


def _try_out(model: SavedModel) -> None:
    """Predict one made-up sample, which fails unless all parts of the model fit together."""
    fit, card, n_features = model.fit, model.card, int(model.regions.bounds[-1])
    norms, task, first = fit.norms, model.task, np.zeros(1, int)
    by_feature = [norms.sds, norms.residual_sds, norms.effects, fit.cleaner.baseline]
    by_feature += [predictor.rule.weights for predictor in fit.predictors.values()]
    if {array.shape[-1] for array in by_feature} != {n_features} or fit.predictors.keys() != card.methods.keys():
        raise ValueError("the parts do not match")
    if fit.cleaner.terms.shape != (2 + 2 * len(card.confound_means), len(fit.cleaner.baseline)):
        raise ValueError("the confounds do not match")
    model.space.select_features(np.arange(n_features))
    cleaned = fit.cleaner.clean(np.zeros((1, n_features)), np.ones((1, 1 + len(card.confound_means))), first, first)
    norms.align_site(cleaned.X, cleaned.X, first, task, model.regions)
    shapes = {predictor.decide(cleaned, model.regions).decisions.shape for predictor in fit.predictors.values()}
    if shapes != {(1, task.n_outputs)}:
        raise ValueError("the outputs do not match the classes")


def _foreign(name: str) -> InputError:
    return InputError(
        f"{name} is not a Regionlens model. Give a result folder, a file written by 'regionlens export', or a weight "
        "map as an image."
    )


def _damaged(name: str) -> InputError:
    return InputError(f"{name} is damaged, or was not copied whole. Get it again, or export it again.")
