"""What the user chooses. Each field is an option, a keyword and a form field, and its description is their help."""

import difflib
import typing
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from .base.errors import Answer, InputError

# What the files can leave in doubt, and only the user can vouch for. `regionlens.core.data.confirmations` words each.
Doubt = Literal[
    "different-people", "copies", "empty-maps", "zeros", "coverage", "gaps", "first-basis", "timing", "cleaning",
    "position", "sides", "names", "links", "units", "part-of-model",
]  # fmt: skip


class Settings(BaseModel):
    """Frozen, validated choices."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    @classmethod
    def of(cls, **values: Any) -> Self:
        """Validate a user's values, where None means the default. A wrong one raises `InputError`."""
        try:
            return cls(**{name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            raise InputError(cls._explain(error)) from None

    @classmethod
    def _explain(cls, error: ValidationError) -> str:
        """Reword the first problem that pydantic found, for the user."""
        problem = error.errors()[0]
        if problem["type"] == "extra_forbidden":
            name = str(problem["loc"][0])
            similar = difflib.get_close_matches(name, cls.model_fields, n=1)
            hint = f" Did you mean ⟦{similar[0]}⟧?" if similar else ""
            return f"There is no option '{name}'.{hint}"
        reason = problem["msg"].removeprefix("Value error, ").removeprefix("Input ").partition(", unable to")[0]
        reason = reason.replace("a valid integer", "a whole number").replace("a valid number", "a number")
        if not problem["loc"]:  # it is of no single field
            return f"{reason}."
        given = problem["input"]
        as_typed = " ".join(map(str, given)) if isinstance(given, list | tuple) else given
        return f"⟦{problem['loc'][0]}⟧ {reason}, but it is {as_typed!r}."

    @classmethod
    def choices(cls, name: str) -> list[str]:
        """List the words that a field may hold. Empty if it is not limited to some."""
        return _literals(cls.model_fields[name].annotation)

    @classmethod
    def takes_many(cls, name: str) -> bool:
        """Say whether a field holds several values."""
        return typing.get_origin(cls.model_fields[name].annotation) is tuple

    def but(self, **changes: Any) -> Self:
        """Return a validated copy with some fields changed. None resets a field to its default."""
        return self.of(**{**dict(self), **changes})

    def answered(self, answer: Answer) -> Self:
        """Return a copy with the changes that the user's answer to a question makes."""
        return self.but(**answer.changes_to(dict(self)))


def _literals(annotation: Any) -> list[str]:
    """Collect the values of every `Literal` within a type annotation."""
    if typing.get_origin(annotation) is Literal:
        return list(typing.get_args(annotation))
    return [choice for argument in typing.get_args(annotation) for choice in _literals(argument)]


ALL_SUBJECTS = "all"
EVERY_SUBJECT = Answer("Analyse each subject, and the group", {"subject": ALL_SUBJECTS})
FILE_SETTINGS = ("data", "table", "mask", "atlas", "atlas_labels", "anatomy", "alignment", "mesh")
_BUNDLED_PARCELS = (100, 200, 400)
BUNDLED_ATLASES = {
    "aal": "AAL, 116 regions",
    "desikan-killiany": "Desikan-Killiany",
    **{f"schaefer-{n}": f"Schaefer, {n} parcels" for n in _BUNDLED_PARCELS},
    **{f"schaefer-{n}+tian": f"Schaefer, {n} parcels, and subcortex" for n in _BUNDLED_PARCELS},
}
NAMED_ATLASES = {
    **BUNDLED_ATLASES,
    "aal3": "AAL3",
    "harvard-oxford": "Harvard-Oxford cortical, left and right apart",
    **{f"schaefer-{n}": f"Schaefer, {n} parcels" for n in range(100, 1001, 100)},
}
Connectivity = Literal["correlation", "partial", "tangent", "as-given"]


def names_a_file(value: str | Path | None) -> bool:
    """Say whether a value of one of `FILE_SETTINGS` is a path, rather than 'none' or the name of an atlas."""
    return isinstance(value, Path) or (value or "none").lower() not in ("none", *NAMED_ATLASES)


def _absolute_path(path: Path) -> Path:
    """Make a path absolute. A link to a file keeps its name, since DataLad's lead to files named by their checksum."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def in_memory(setting: str) -> str:
    """Make the placeholder that a setting holds when a Python caller gave an object in place of a file."""
    return f"<{setting} in memory>"


def is_in_memory(value: object) -> bool:
    return str(value).startswith("<") and str(value).endswith(" in memory>")


class DataSettings(Settings):
    """How files become samples."""

    predicts_unlabelled: ClassVar[bool] = False  # whether samples with no target are kept, to be predicted

    data: Path = Field(description="a folder of images, runs or tables, a BIDS folder, a zip of one, or one file")
    table: Path | None = Field(None, description="one row per sample; default: the folder's only table")
    target: str | None = Field(None, description="the column to predict; default: the usual names")
    group: str | None = Field(None, description="the run or subject column; 'none' if each sample is a subject")
    features: tuple[str, ...] = Field(
        (), description="wide tables in the folder, with a row for each subject; default: those that name regions"
    )
    id: str | None = Field(None, description="the table's column with the features' IDs; default: the only such one")
    feature_columns: tuple[str, ...] = Field(
        (),
        description="correct what a column of features is, as roi*=region, age=other, eid=id or hip=Hippocampus:volume",
    )
    modality: str | None = Field(
        None, description="the column with each row's kind of image, or none; default: modality"
    )
    connectivity: Connectivity | None = Field(
        None, description="each sample is a series of regions, a resting scan or a matrix; default: correlation"
    )
    files: str | None = Field(None, description="which files are the connectomes, if there is a choice, as *_ho.1D")
    task: Literal["classification", "regression"] = Field("classification", description="what the target is")
    classes: tuple[str, ...] = Field((), description="classes to tell apart, the positive first; default: all but rest")
    pool: tuple[str, ...] = Field((), description="make one class of several conditions, as animals=cat,dog")
    confounds: tuple[str, ...] = Field((), description="table columns to regress out of the images")
    harmonise: str | None = Field(
        None, description="the column of sites, whose differences ComBat takes off in each fold"
    )
    score_by: tuple[str, ...] = Field((), description="give the score for each value of these columns; default: sites")
    categorical: tuple[str, ...] = Field((), description="columns whose numbers are codes, such as those of sites")
    numeric: tuple[str, ...] = Field((), description="confounds whose whole numbers are amounts, not codes")
    missing: tuple[str, ...] = Field(
        (), description="codes for 'not measured', as -9999, or as iq=0 for one column; none: there are no others"
    )
    keep: tuple[str, ...] = Field((), description="use only rows that meet every rule, as site=NYU,UCLA or age>=18")
    drop: tuple[str, ...] = Field((), description="leave out rows that meet any rule, as trial_type=button")
    kind: Literal["maps", "timeseries"] | None = Field(None, description="what the images are")
    row_order: Literal["listed", "sorted"] | None = Field(
        None, description="scans were taken in the order listed in the table, or sorted by their names or numbers"
    )
    mask: str | None = Field(None, description="a mask image, or 'none'; default: the folder's only mask")
    tr: float | None = Field(None, gt=0, le=60, description="seconds between scans; default: sidecar, then header")
    delay: float = Field(4.0, ge=0, le=30, description="seconds from an event to its scans")
    samples: Literal["scans", "blocks", "betas", "trials"] = Field(
        "scans", description="a time series gives scans, block means, GLM betas for each run, or a beta for each event"
    )
    smooth: float | None = Field(None, gt=0, le=50, description="smooth with this FWHM in mm")
    subject: str | None = Field(None, description="one subject of a BIDS folder, or of a folder for each")
    bids_task: str | None = Field(None, description="the BIDS task")
    bids_space: str | None = Field(None, description="the BIDS space, with its resolution if there are several")
    bids_pipeline: str | None = Field(None, description="the folder of derivatives, if several hold the same runs")
    denoise: Literal["none", "simple", "scrubbing", "compcor"] | None = Field(
        None, description="nilearn's strategy for fMRIPrep confounds; default: simple where they are found"
    )
    orientation: Literal["radiological", "neurological", "sform", "qform"] | None = Field(
        None,
        description="where headers do not record left and right, the first axis runs to the left (radiological) or "
        "right (neurological); where their two transforms disagree, the one to trust",
    )
    space: Literal["mni", "native"] | None = Field(None, description="default: what the files say")
    atlas: str | None = Field(
        None,
        description="aal, desikan-killiany, schaefer-N, schaefer-N+tian, aal3, harvard-oxford, a file of labels, a "
        "folder of masks or none; default: aal in MNI space",
    )
    atlas_labels: Path | None = Field(
        None, description="region names, and any networks, for your own atlas or connectomes"
    )
    atlas_space: Literal["mni", "native"] | None = Field(
        None, description="your own atlas is in MNI space, or in that of the scans; default: what its file says"
    )
    mesh: str | None = Field(
        None, description="either hemisphere's .surf.gii to draw on, or none; default: the folder's"
    )
    align: bool = Field(False, description="register the MNI template to native-space data, to use an MNI atlas")
    anatomy: Path | None = Field(
        None, description="the anatomical image for ⟦align⟧; default: the only T1, else the mean image"
    )
    alignment: Path | None = Field(None, description="an alignment.txt from an earlier ⟦align⟧")
    confirm: tuple[Doubt, ...] = Field((), description="vouch for what a message has asked about")
    confine: Path | None = Field(None, exclude=True)  # set by the server: tables may not name files outside

    @property
    def paths(self) -> dict[str, Path]:
        """The settings that name files or folders."""
        values = {name: getattr(self, name) for name in FILE_SETTINGS}
        return {name: Path(value) for name, value in values.items() if names_a_file(value) and not is_in_memory(value)}

    @property
    def uses_memory(self) -> bool:
        """Whether any input is an object in memory rather than a file."""
        return any(is_in_memory(getattr(self, name)) for name in FILE_SETTINGS)

    @property
    def named_columns(self) -> list[str]:
        """The table's columns that the settings give a use."""
        return list(filter(None, [self.target, self.group, self.harmonise, *self.confounds, *self.score_by]))

    def sets_aside(self, image: Path) -> bool:
        """Say whether an image is no sample: it is named as the mask or the atlas, or lies in the folder of masks."""
        return str(image) in (self.mask, self.atlas) or str(image.parent) == self.atlas

    def with_paths(self, change: Callable[[Path], Path]) -> Self:
        """Return a copy with `change` applied to every setting that names a file or folder."""
        return self.but(**{name: str(change(path)) for name, path in self.paths.items()})

    def absolute(self) -> Self:
        """Return a copy whose paths hold from any folder. A file may be named from the current one or the data's."""
        folder = self.data if self.data.is_dir() else self.data.parent

        def locate(path: Path) -> Path:
            if not path.exists() and (folder / path).exists():
                path = folder / path
            elif not path.exists() and self.data.suffix.lower() == ".zip":  # a file within it
                path = self.data / path if path != self.data else path
            return _absolute_path(path)

        features = []
        for name in self.features:  # these stay as they are, unless they can only be found from the current folder
            is_elsewhere = not (folder / name).exists() and Path(name).exists()
            features.append(str(locate(Path(name))) if is_elsewhere else name)
        return self.with_paths(locate).but(features=features)

    @property
    def is_aligned(self) -> bool:
        return self.align or self.alignment is not None

    @property
    def says_native(self) -> bool:
        return self.is_aligned or self.space == "native"


class ModelSettings(Settings):
    """How samples become models and evidence."""

    methods: tuple[str, ...] = Field((), description="default: svm (or ridge), and mkl when there is an atlas")
    cv: str | None = Field(None, description="leave-one-group-out, or a number of folds")
    anova: float | None = Field(None, gt=0, le=1, description="keep voxels with ANOVA p below this, in each fold")
    anova_compare: bool = Field(False, description="run every method both without and with ANOVA selection")
    tune: bool = Field(False, description="choose C on inner folds")
    mu: float = Field(0.1, gt=0, le=1, description="the elastic net's share of the sparse penalty; 1 is plain MKL")
    output_layer: Literal["sigmoid", "softmax"] = Field("sigmoid", description="the networks' output units")
    noise_size: float = Field(50.0, gt=0, le=1e6, description="the noise readout's SD, in input SDs")
    error_count: Literal["samples", "units"] = Field(
        "samples",
        description="the noise readout counts a class's misclassified samples, or its unit's errors",
    )
    regions: tuple[str, ...] = Field((), description="use only these regions, and correct over them alone")
    whole_brain: bool = Field(
        False, description="with masks, or an atlas of under half of the brain: let models use the other voxels too"
    )
    own_scores: bool = Field(False, description="score each region alone, with the first method")
    lesions: bool = Field(False, description="fit the first method again without each region")
    searchlight: float | None = Field(None, gt=0, le=50, description="add a searchlight of this radius in mm")
    permutations: int = Field(0, ge=0, le=100_000, description="refits with permuted targets, for a p-value")
    region_permutations: int = Field(5000, ge=100, le=100_000, description="permutations of the region test")
    seed: int = Field(0, ge=0, lt=2**32, description="seed of every random choice")
    names: tuple[str, ...] = Field((), description="what sentences and figures call classes and columns, as 1=autism")

    @field_validator("cv")
    @classmethod
    def _check_cv(cls, value: str | None) -> str | None:
        if value in (None, "leave-one-group-out") or (value and value.isdecimal() and int(value) >= 2):
            return value
        raise ValueError("should be leave-one-group-out or a number of folds from 2")


class RunSettings(ModelSettings, DataSettings):
    """One analysis."""

    test_classes: tuple[str, ...] = Field(
        (), description="cross-decoding: score these, which stand for the classes in order"
    )


class GroupSettings(RunSettings):
    """One analysis of each of several subjects. A file that is named for one of them stands for each one's own."""

    subjects: tuple[str, ...] = (ALL_SUBJECTS,)
    skip_subjects: tuple[str, ...] = Field((), description="with ⟦subject all⟧: leave these out, and say so")


def is_group(subjects: Sequence[str]) -> bool:
    """Say whether the user's choice of subjects asks for a group study."""
    return len(subjects) > 1 or ALL_SUBJECTS in map(str.lower, subjects)


def for_subjects(settings: GroupSettings, subjects: Sequence[str]) -> RunSettings:
    """Make the settings of a group if `subjects` are several or 'all', and otherwise those of one analysis."""
    if is_group(subjects):
        return settings.but(subject=None, subjects=subjects)
    if settings.skip_subjects:
        raise InputError("⟦skip_subjects⟧ needs ⟦subject all⟧.")
    values = {name: getattr(settings, name) for name in RunSettings.model_fields}
    return RunSettings.of(**values | {"subject": next(iter(subjects), None)})


class ApplySettings(DataSettings):
    """The data that a model is to predict."""

    predicts_unlabelled = True

    test_classes: tuple[str, ...] = Field(
        (), description="the new data's classes that stand for the analysis's, in order"
    )
    new_subjects: bool = Field(False, description="groups that are named alike in both data sets are other people")
    reference: tuple[str, ...] = Field(
        (), description="people who set a new site's shift and scale, and are not scored, as diagnosis=control"
    )
    training_data: Path | None = Field(None, description="where the analysis's own data are now, if it needs them")
    permutations: int = Field(0, ge=0, le=100_000, description="permutations of the new data's targets, for a p-value")


class CompareSettings(Settings):
    """How two results are set against each other."""

    test_classes: tuple[str, ...] = Field(
        (), description="the second result's classes that stand for the first's, in order; default: as they are listed"
    )
    new_subjects: bool = Field(False, description="subjects who are named alike in both results are other people")
    same_subjects: bool = Field(False, description="they are the same people, where a message has asked")


class HaxbySettings(Settings):
    """The published comparison, and the ways to go on if its scans cannot be aligned."""

    subject: int = Field(1, ge=1, le=6, description="Haxby's subject")
    use_anatomy: bool = Field(False, description="align the subject's anatomical image instead of the mean scan")
    alignment: Path | None = Field(None, description="your own 4 × 4 affine from MNI mm to the scans' mm")
    atlas: str | None = Field(None, description="a label image in the scans' space, or none for voxel maps only")


# Settings of the new data that a trained model decides. A weight map leaves those in `MAP_SETTINGS` to the user.
APPLY_FIXES = (
    "task",
    "classes",
    "confounds",
    "harmonise",
    "categorical",
    "numeric",
    "samples",
    "connectivity",
    "smooth",
    "atlas",
    "atlas_labels",
    "atlas_space",
    "align",
    "anatomy",
    "alignment",
)
MAP_SETTINGS = tuple(
    name for name in APPLY_FIXES if name not in ("confounds", "harmonise", "categorical", "numeric", "connectivity")
)
