"""Settings of the two kinds of study. Each field is a command-line option."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from ..base.errors import InputError
from ..settings import Settings

MAX_SCORES = 2_000_000  # categories × voxels × repeats
Swept = Literal["categories", "coding_voxels", "noise_voxels", "signal", "noise", "overlap", "samples", "noise_size"]
Scenario = Literal["few", "many", "redundant", "suppressor", "noisy", "smoothed"]


def _split_at_commas(values: object) -> object:
    """Split values such as 3,5,7 and 0.1,0.2 into lists. 0,5 may be one number, so it is refused."""
    if not isinstance(values, list | tuple):
        return values
    numbers: list[object] = []
    for value in values:
        if not isinstance(value, str):
            numbers.append(value)
        elif re.fullmatch(r"-?\d+,\d+", value):
            raise ValueError("should have a point in each decimal, and a space between two numbers")
        else:
            numbers += filter(None, value.split(","))
    return numbers


class StudySettings(Settings):
    """The synthetic voxel study. The defaults are the poster's."""

    preset: Literal["poster"] = Field("poster", description="the values that the other options start from")
    categories: int = Field(7, ge=2, le=20, description="number of categories")
    coding_voxels: int = Field(10, ge=1, le=1000, description="voxels that code each category")
    noise_voxels: int = Field(70, ge=0, le=20_000, description="voxels that are always noise")
    signal: float = Field(2.0, ge=0, le=100, description="SD of the values that coding voxels take for their category")
    noise: float = Field(1.0, gt=0, le=100, description="SD of the noise")
    overlap: float = Field(0.0, ge=0, le=0.9, description="share of a category's voxels that also code the next")
    samples: int = Field(40, ge=2, le=200, description="training samples per category, and as many for testing")
    repeats: int = Field(20, ge=1, le=500, description="data sets to simulate")
    seed: int = Field(0, ge=0, lt=2**32, description="seed of every random choice")
    network: Literal["both", "backprop2", "backprop3"] = Field(
        "both", description="backprop2 has no hidden layer, and backprop3 has one"
    )
    output_layer: Literal["both", "sigmoid", "softmax"] = Field(
        "both", description="sigmoid outputs are independent; softmax outputs compete"
    )
    noise_size: float = Field(50.0, gt=0, le=1e6, description="the noise readout's SD, in input SDs")
    error_count: Literal["samples", "units"] = Field(
        "samples",
        description="the noise readout counts a class's misclassified samples, or its unit's errors",
    )
    sweep: Swept | None = Field(None, description="repeat the study at several values of this setting")
    sweep_values: tuple[float, ...] = Field((), max_length=20, description="the values that it takes")

    _lists = field_validator("sweep_values", mode="before")(_split_at_commas)

    @property
    def networks(self) -> tuple[str, ...]:
        return ("backprop2", "backprop3") if self.network == "both" else (self.network,)

    @property
    def output_layers(self) -> tuple[str, ...]:
        return ("sigmoid", "softmax") if self.output_layer == "both" else (self.output_layer,)

    @property
    def stride(self) -> int:
        """The number of voxels from one category's first coding voxel to the next one's."""
        return max(1, self.coding_voxels - round(self.overlap * self.coding_voxels))

    @property
    def n_coding(self) -> int:
        """The number of voxels that code any category."""
        return self.stride * (self.categories - 1) + self.coding_voxels

    @property
    def sweep_text(self) -> str:
        """The sweep in words, as 'noise voxels (3, 5, 7)'."""
        setting = str(self.sweep).replace("_", " ")
        values = ", ".join(f"{value:g}" for value in self.sweep_values)
        return f"{setting} ({values})"

    def sweep_variants(self) -> list["StudySettings"]:
        """Return the settings at each value of the sweep; none if there is no sweep."""
        return [self._variant_at(value) for value in self.sweep_values]

    def _variant_at(self, value: float) -> "StudySettings":
        """Return the settings at one value of the sweep, or explain why the setting cannot take that value."""
        try:
            return self.but(sweep=None, sweep_values=(), **{str(self.sweep): value})
        except InputError as error:
            reason = error.text.replace(f"⟦{self.sweep}⟧", "it").partition(", but it is")[0].rstrip(".")
            raise ValueError(f"⟦sweep_values⟧ holds {value:g}, which does not suit the sweep: {reason}") from None

    @model_validator(mode="after")
    def _check_sweep_and_size(self) -> Self:
        if bool(self.sweep) != bool(self.sweep_values):
            raise ValueError("A sweep needs both a setting (⟦sweep⟧) and its values (⟦sweep_values⟧)")
        if self.categories * (self.n_coding + self.noise_voxels) * self.repeats > MAX_SCORES:
            raise ValueError(f"Categories × voxels × repeats may be at most {MAX_SCORES:,}; use fewer")
        self.sweep_variants()  # refuses a value that the setting cannot take
        return self


class BenchSettings(Settings):
    """The ground-truth bench: a signal planted in atlas regions."""

    scenarios: tuple[Scenario, ...] = Field(
        ("few", "many", "redundant", "suppressor", "noisy", "smoothed"), min_length=1, description="default: all"
    )
    regions: tuple[str, ...] = Field((), description="regions to plant the signal in; default: drawn for each repeat")
    strengths: tuple[Annotated[float, Field(ge=0, le=10)], ...] = Field(
        (0.1, 0.2, 0.4),
        min_length=1,
        max_length=10,
        description="how much the classes differ in each voxel, in SDs of its noise",
    )
    methods: tuple[str, ...] = Field((), description="default: svm (or ridge) and mkl")
    repeats: int = Field(10, ge=1, le=500, description="data sets for each scenario and strength")
    seed: int = Field(0, ge=0, lt=2**32, description="seed of every random choice")

    _lists = field_validator("strengths", mode="before")(_split_at_commas)
