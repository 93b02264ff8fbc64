"""What a first-level model has estimated, whichever program fitted it."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Estimate:
    """One condition's map."""

    image: Path
    condition: str
    session: int | None = None  # within its model, where the program numbers them
    volume: int | None = None  # from 0, if the image holds other things too


@dataclass(frozen=True)
class FirstLevel:
    """One model's estimates, and what else it holds."""

    program: str
    place: Path  # its folder, or its one file
    estimates: list[Estimate]
    left_out: dict[str, list[str]]  # the names of other regressors and contrasts, by what they are
    mask: Path | None = None
    sources: list[Path] = field(default_factory=list)  # the files that the names were read from
    # Conditions that have an estimate for each of several basis functions, of which the first was taken
    with_basis_sets: list[str] = field(default_factory=list)
