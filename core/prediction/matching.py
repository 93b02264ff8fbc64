"""Bringing new data to a model's features, and asking about whatever would make its predictions meaningless."""

import itertools
from dataclasses import replace

import numpy as np

from ..base.arrays import Bools, Floats, divide
from ..base.errors import Answer, InputError, listed
from ..base.notes import Note
from ..data.confirmations import require_confirmation
from ..data.dataset import Dataset
from ..data.formats.cells import name_key, value_key
from ..data.layouts.design import SAMPLE
from ..data.layouts.vocabulary import recognise
from ..data.spaces.space import Space
from ..data.spaces.table import TableSpace
from ..settings import DataSettings
from .saved import SavedModel

MIN_SHARED = 0.5  # of a model's features
MAX_MISSING_WEIGHT = 0.1  # with more, the user is asked
_MAX_SCALE = 3  # by which data in the same units may vary more or less than others


def on_model_features(model: SavedModel, new: Dataset, settings: DataSettings) -> tuple[Dataset, Bools]:
    """Give the new samples the model's features, classes and target. Also mark the features that they cover."""
    _require_same_space(model, new, settings)
    _require_same_kind(model, new)
    new = _keep_trained_modalities(model, new)
    trained_measures, new_measures = _stated_measures(model.spaces), _stated_measures(new.spaces)
    if trained_measures and new_measures and trained_measures.isdisjoint(new_measures):
        raise InputError(
            f"The model was trained on {listed(trained_measures)}, and the new columns are of {listed(new_measures)}."
        )
    matched = model.space.match_features(new.space, new.X)
    gaps, covered = None, matched.covered
    if new.gaps is not None and new.gaps.any():
        gaps = model.space.match_features(new.space, new.gaps.astype(np.float32)).X > 0.5
        covered = covered & ~gaps.all(axis=0)
    require_overlap(covered.mean())

    classes = tuple(model.card.classes)
    has_other_classes = list(map(value_key, new.targets.classes)) != list(map(value_key, classes))
    notes = [note.with_prefix("In the new data: ") for note in new.notes if note.code != "features"]
    dataset = replace(
        new,
        X=matched.X,
        gaps=gaps,
        space=model.space.with_anatomy_of(new.space),
        regions=model.regions,
        targets=replace(new.targets, classes=classes),
        test_classes=new.targets.classes if has_other_classes else (),
        target_name=model.card.target,
        atlas_name=model.card.atlas,
        notes=(*notes, *_assumption_notes(model, new), *matched.notes),
    )
    return dataset, covered


def require_overlap(share_covered: float) -> None:
    if share_covered < MIN_SHARED:
        raise InputError(
            f"The new data cover only {share_covered:.0%} of the model's voxels or features. "
            "Both must be in the same space; check the new data's mask or columns too."
        )


def missing_weights(model: SavedModel, lacking: Bools) -> dict[str, Floats]:
    """Compute, for each method, the share of its weight that each sample lacks. `lacking` is (samples, features)."""
    shares = {}
    for name, predictor in model.fit.predictors.items():
        sizes = predictor.rule.weight_sizes(model.fit.norms.sds, model.regions)
        shares[name] = divide(np.array([sizes[row].sum() for row in lacking]), sizes.sum())
    return shares


def describe_lacking(model: SavedModel, lacking: Bools) -> str:
    """Count the model's features that any sample lacks, and name them if they are a table's columns."""
    is_lacking, regions = np.asarray(lacking.any(axis=0)), model.regions
    names: list[str] = []
    for modality, space in model.spaces.items():
        if isinstance(space, TableSpace):
            names += itertools.compress(space.columns, is_lacking[regions.by_modality[modality]])
    count = f"{is_lacking.sum():,} of the model's {model.space.nouns.features}"
    return f"{count} ({listed(names, 8)})" if names else count


def missing_weight_note(
    lacking: str, shares: dict[str, Floats], consequence: str, new: Dataset, settings: DataSettings
) -> Note:
    """Report what the new data lack of a model, and ask if any sample lacks much.

    `shares` has each sample's missing share of the weight, by methods' titles.
    """
    worst = np.max(list(shares.values()), axis=0)
    up_to = "up to " if np.ptp(worst) > 1e-4 else ""
    amounts = " and ".join(f"{up_to}{share.max():.1%} of {title}'s weight" for title, share in shares.items())
    finding = f"{'Some new samples' if up_to else 'The new data'} lack {lacking}, with {amounts}. {consequence}"
    poor = [name for name, share in zip(new.sample_names, worst, strict=True) if share > MAX_MISSING_WEIGHT]
    if not poor:
        return Note("part-of-model", finding, "step")
    remedy = "The predictions are then not quite the model's. Check the new data's mask or columns."
    if len(poor) == len(worst):
        return require_confirmation(settings, "part-of-model", finding, remedy)
    leave_out = Answer(f"Leave out {listed(poor, 3)}", {"drop": [f"{SAMPLE}={name}" for name in poor]})
    finding += f" It is over a tenth in {listed(poor, 5)}."
    return require_confirmation(settings, "part-of-model", finding, f"{remedy} Or ⟦drop⟧ those.", leave_out)


def unit_notes(model: SavedModel, new: Dataset, cleaned: Floats, covered: Bools, settings: DataSettings) -> list[Note]:
    """Ask if the new samples' `cleaned` features, their target or a confound seem to be in other units."""
    findings = []
    for span in model.regions.by_modality.values():
        columns = span.start + np.flatnonzero(covered[span])
        if len(columns):
            findings += _signs_of_other_feature_units(model.fit.norms.sds[columns], cleaned[:, columns])
    findings += _signs_of_other_column_units(model, new)
    if not findings:
        return []
    remedy = "With other units the predictions would mean nothing: convert the new data."
    return [require_confirmation(settings, "units", " ".join(findings), remedy)]


def _require_same_space(model: SavedModel, new: Dataset, settings: DataSettings) -> None:
    """Refuse new data that are not known to be in the model's space."""
    trained_spaces = [space for space in model.spaces.values() if not space.is_standard]
    new_spaces = [space for space in new.spaces.values() if not space.is_standard]
    for space, new_space in zip(trained_spaces, new_spaces, strict=False):
        must_vouch = model.card.is_native or not (space.mni or space.matches(new_space))
        if space.mni == new_space.mni and (settings.space == "native" or not must_vouch):
            continue
        if space.mni:
            answer = Answer("The new data are in MNI space", {"space": "mni"})
        else:
            answer = Answer("They are in register", {"space": "native"})
        raise InputError(
            "The model's data and the new data are not known to be in one space. If both are in MNI space, say so "
            "for each with ⟦space mni⟧; if both are in register in one subject's native space, use ⟦space native⟧.",
            answer,
        )


def _require_same_kind(model: SavedModel, new: Dataset) -> None:
    if model.card.is_time_series != new.targets.timed:
        advice = " If the new images are scans of one too, say ⟦kind timeseries⟧." if model.card.is_time_series else ""
        raise InputError(
            f"One data set is a time series and the other holds maps, so their values are not comparable.{advice}"
        )


def _assumption_notes(model: SavedModel, new: Dataset) -> list[Note]:
    """Report what is taken on trust: that another column stands for the target, or that the scans are in register."""
    notes, target = [], model.card.target
    is_other_target = new.targets.is_known.any() and name_key(target) != name_key(new.target_name)
    if is_other_target and not model.card.classes:
        notes.append(Note("other-target", f"predictions of {target} were scored against {new.target_name}.", "warning"))
    if not all(space.mni or space.is_standard for space in model.spaces.values()):
        notes.append(Note("space", "Neither data set is in MNI space. They were taken to be in register.", "notice"))
    return notes


def _keep_trained_modalities(model: SavedModel, new: Dataset) -> Dataset:
    """Drop those modalities of the new data that the model was not trained on."""
    if len(new.spaces) == 1:
        return new
    wanted = [name for name in new.spaces if name_key(name) in map(name_key, model.spaces)]
    if not wanted:
        raise InputError(
            f"The new data have the modalities {listed(new.spaces)}, and the model was trained on "
            f"{listed(filter(None, model.spaces)) or 'one'}. Choose those with ⟦keep⟧ or ⟦features⟧."
        )
    return new.of_modalities(wanted)


def _stated_measures(spaces: dict[str, Space]) -> set[str]:
    """Collect the measures, such as thickness, that the names of a table's columns state."""
    tables = [space for space in spaces.values() if isinstance(space, TableSpace)]
    return {recognise(column).measure for space in tables for column in space.columns} - {""}


def _signs_of_other_feature_units(training_sds: Floats, cleaned: Floats) -> list[str]:
    """Look for signs that the new (samples, features) have another scale or another zero, as sentences."""
    spread = np.sqrt(np.square(training_sds, dtype=float).mean()) or 1
    ratio = np.sqrt(cleaned.var(axis=0, ddof=1).mean()) / spread if len(cleaned) > 1 else 1
    if not 1 / _MAX_SCALE < ratio < _MAX_SCALE:
        return [f"The new values vary {ratio:.3g} times as much as the training values."]
    offset = np.sqrt(np.square(cleaned.mean(axis=0)).mean()) / spread
    if offset > _MAX_SCALE:
        return [f"The new values' mean lies {offset:.3g} SDs from that of the training values."]
    return []


def _signs_of_other_column_units(model: SavedModel, new: Dataset) -> list[str]:
    """Look for a confound or target whose two ranges do not overlap, as with years and months, as sentences."""
    new_values = {name_key(name): values for name, values in new.targets.confounds.items()}
    is_own_target = not any(note.code == "other-target" for note in new.notes)
    if is_own_target and not model.card.classes and new.targets.is_known.any():
        new_values[name_key(model.card.target)] = new.targets.y[new.targets.is_known]
    findings = []
    for name, (low, high) in model.card.ranges.items():
        values = new_values.get(name_key(name))
        if values is not None and (values.min() > high or values.max() < low):
            findings.append(f"Every new value of {name} lies outside the training data's range.")
    for name, codes in model.card.codes.items():
        if others := sorted(set(new_values.get(name_key(name), ())) - set(codes)):
            trained, found = (listed(f"{code:g}" for code in values) for values in (codes, others))
            findings.append(f"In training {name} was coded {trained}, and the new data have {found}.")
    return findings
