"""A published weight map as the model. A sample's response is its dot product with the map, on the samples' grid."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..base.arrays import Floats, divide
from ..base.errors import Answer, InputError
from ..base.notes import Note
from ..data.dataset import Dataset
from ..data.formats.grid import Grid, resample
from ..data.formats.images import Image
from ..data.formats.orientation import require_sides
from ..data.spaces.surface import SurfaceSpace
from ..data.spaces.volume import VolumeSpace
from ..settings import DataSettings
from .matching import missing_weight_note
from .predictions import Answers, Predictions

METHOD = "map"
_MAX_MISSING = 0.9  # of its weight: the map then lies somewhere else


class PlacedMap(NamedTuple):
    """A weight map at a data set's features."""

    weights: Floats  # (features,)
    missing_share: float  # of the map's absolute weight, which lies where the poorest sample has no values
    notes: list[Note]


def read_weights(image: Image) -> Floats:
    """Read a weight map's one volume, with 0 for NaN."""
    weights = np.nan_to_num(image.single_volume("a weight map").astype(float), posinf=0, neginf=0)
    if not weights.any():
        raise InputError(f"{image.path.name} is 0 or NaN throughout, so it is no weight map.")
    return np.asarray(weights)


def place_map(image: Image, dataset: Dataset, settings: DataSettings) -> PlacedMap:
    """Bring a weight map to the data's features. Ask if they lack much of its weight."""
    weights, space, name = read_weights(image), dataset.space, image.path.name
    notes = require_sides([(image.path, image.sides)], settings.orientation)
    if isinstance(space, VolumeSpace) and not image.surface:
        grid = _grid_in_data_space(image, space, settings)
        is_same_lattice = grid.shares_lattice(space.grid)
        placed = resample(weights, grid, space.grid, linear=not is_same_lattice).ravel()[space.voxels]
        covered = resample(space.volume(np.ones(len(placed), np.uint8)), space.grid, grid) > 0
        if not is_same_lattice:
            text = f"The weight map was resampled linearly from {image.grid.describe()} to the data's grid."
            notes.append(Note("resampled", text, "step"))
    elif isinstance(space, SurfaceSpace) and image.surface and space.places.fits(image.surface):
        positions = space.places.positions_in(image.surface)[space.positions]
        placed = np.where(positions >= 0, weights.ravel()[positions], 0)
        covered = np.isin(np.arange(weights.size), positions).reshape(weights.shape)
    else:
        kind = f"on {image.surface.describe()}" if image.surface else "a volume"
        raise InputError(f"{name} is {kind}, and the data must be too, of one modality. They are {space.describe()}.")

    missing_share = float(np.abs(weights[~covered]).sum() / np.abs(weights).sum())
    if missing_share > _MAX_MISSING:
        raise InputError(f"{missing_share:.0%} of the weight of {name} lies outside the data. Check their spaces.")
    shares, lacking = np.full(len(dataset.X), missing_share), "part of the map"
    if dataset.gaps is not None:
        sizes = np.abs(placed) / dataset.regions.copies
        shares += (1 - missing_share) * divide(np.array([sizes[row].sum() for row in dataset.gaps]), sizes.sum())
    if shares.any():
        notes.append(
            missing_weight_note(lacking, {"the map": shares}, "That adds nothing to a response.", dataset, settings)
        )
    return PlacedMap(placed, float(shares.max()), notes)


def respond(dataset: Dataset, weights: Floats) -> Predictions:
    """Compute each sample's response, and each region's part of it. Regions share a feature that they both hold."""
    regions, n_samples = dataset.regions, len(dataset.X)
    shared_weights = weights / regions.copies
    spans = map(regions.columns, range(len(regions)))
    X = dataset.X if dataset.gaps is None else np.where(dataset.gaps, 0, dataset.X)
    contributions = np.column_stack([X[:, span] @ shared_weights[span] for span in spans])
    responses = contributions.sum(axis=1)
    answers = Answers(responses[:, None], responses, contributions, pd.DataFrame(index=range(n_samples)))
    samples = pd.DataFrame({"fold": np.ones(n_samples, int)})
    return Predictions(dataset, np.zeros(n_samples, bool), {METHOD: answers}, [], samples, pd.DataFrame())


def _grid_in_data_space(image: Image, space: VolumeSpace, settings: DataSettings) -> Grid:
    """Place the map's grid among the data. A map is taken to be in MNI space, unless the user says that it is not."""
    if space.alignment is not None:
        return Grid(image.grid.shape, space.alignment @ image.grid.affine)
    if space.mni or (settings.space == "native" and not image.says_mni):
        return image.grid
    if settings.space == "native":
        raise InputError(f"{image.path.name} is in MNI space, and the scans are in native space. Use ⟦align⟧.")
    raise InputError(
        f"The scans are not known to be in the space of {image.path.name}. If both are in MNI space, say so with "
        "⟦space mni⟧. If the map was made in the scans' own space, say ⟦space native⟧; otherwise use ⟦align⟧.",
        Answer("Both are in MNI space", {"space": "mni"}),
        Answer("The map is in the scans' own space", {"space": "native"}),
    )
