"""Image files: headers checked before memory is taken, volumes read one at a time.

Volumes come out on the canonical grid, so axis order, data type, scaling and units of storage
have no effect on anything computed from them.
"""

import hashlib
import html
import math
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import nibabel as nib
import numpy as np
from nibabel.brikhead import AFNIImage
from nibabel.filebasedimages import ImageFileError
from nibabel.openers import ImageOpener
from nibabel.orientations import apply_orientation, io_orientation
from nibabel.spatialimages import HeaderDataError, ImageDataError

from ...base.arrays import Array
from ...base.errors import InputError
from ...base.limits import MAX_DATASET_BYTES, MAX_GRID_VOXELS, MAX_VOLUMES, size_text
from .cifti import both_hemispheres, read_cifti
from .grid import Grid
from .hemispheres import CIFTI, MESH, SURFACE_SUFFIX, hemisphere_files, is_surface
from .orientation import MNI_CODE, Placement, Sides, read_placement
from .placeholders import refuse_placeholder
from .surfaces import (
    Greyordinates,
    SurfaceData,
    from_hemispheres,
    load_hemisphere,
    split_by_side,
)

T = TypeVar("T")
IMAGE_SUFFIXES = (".nii.gz", ".nii", ".img", ".img.gz", ".mgz", ".mgh", ".head", ".gii", ".gii.gz", ".annot")
_MAX_GZIP_RATIO = 1040
_BACKGROUND = 0.02  # a value that fills more than this share of an image is background, not a measurement
_AFNI_EXTENSION = 4
_ALIGNED_CODE = 2  # NIfTI's code for a space that is aligned to some other image
_SHIFTED_MNI = "MNI_ANAT"  # AFNI gives this space MNI's code, though it lies 4 to 5 mm from it
_UNREADABLE = (
    ImageFileError,
    HeaderDataError,
    ImageDataError,
    OSError,
    EOFError,
    zlib.error,
    ValueError,
    OverflowError,
)


@dataclass(frozen=True, eq=False)
class Image:
    """An image whose header has been checked. Its values are read only when they are asked for.

    Surface data are an image too, whose voxels form one line.
    """

    path: Path
    stored: Grid  # with the axes as the file has them
    n_volumes: int
    says_mni: bool
    sides: Sides  # what the header says of left and right; `orientation.py` asks if that is not enough
    header_tr: float  # seconds; 0 if the header has none
    step: float  # the spacing of the values that it can hold, if they are scaled integers; else 0
    read: Callable[[], Iterator[Array]]  # every volume, with its axes as they are stored
    files: tuple[Path, ...]  # all that it is read from, with Analyze's .hdr and SPM's .mat
    digest: str | None = None  # in place of `files`, for an image in memory
    picked: frozenset[int] | None = None  # the volumes to read, if not all
    labels: tuple[str, ...] = ()  # AFNI's, one for each of the file's volumes
    history: str = ""  # AFNI's record of the commands that made it
    surface: Greyordinates | None = None  # for surface data, where each value of the line lies
    names: dict[int, str] | None = None  # of its labels, if the file has them

    def select_volumes(self, volumes: list[int]) -> "Image":
        """Restrict the image to some of its file's volumes, counted from 0."""
        return replace(self, n_volumes=len(volumes), picked=frozenset(volumes))

    @property
    def grid(self) -> Grid:
        return self.stored.canonical()

    def volumes(self) -> Iterator[Array]:
        """Yield each volume in turn, on `grid`."""
        orientation = io_orientation(self.stored.affine)
        for number, volume in enumerate(self.read()):
            if self.picked is None or number in self.picked:
                yield apply_orientation(volume, orientation)

    def single_volume(self, role: str) -> Array:
        """Read the only volume of a mask, atlas or anatomical image, with 0 for NaN. `role` names it in the refusal."""
        if self.n_volumes != 1:
            raise InputError(f"{self.path.name} has {self.n_volumes} volumes; {role} must have one.")
        (volume,) = self.volumes()
        return np.asarray(np.nan_to_num(volume.astype(float)))


def is_image(path: Path) -> bool:
    name = path.name.lower()
    return name.endswith(IMAGE_SUFFIXES) and not name.endswith(MESH)


def stem(path: Path) -> str:
    """Return the file's name without its suffix. '.nii.gz' and '.dscalar.nii' each count as one suffix."""
    if suffix := SURFACE_SUFFIX.search(path.name):
        return path.name[: suffix.start()]
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def open_image(path: Path, orientation: str | None = None) -> Image:
    """Read and check the header. `orientation` is the user's word on left and right, where the header has none."""
    refuse_placeholder(path)
    if not path.is_file():
        raise InputError(f"There is no image at {path}. Check the name.")
    if path.stat().st_size == 0:
        raise InputError(f"{path.name} is empty. Copy or upload it again.")
    if is_surface(path):
        return _open_surface(path)
    try:
        loaded: Any = nib.load(path)
        _require_volume(path, loaded)
        _check_size(path, loaded.dataobj)
        placement = read_placement(path, loaded, orientation)
    except InputError:
        raise
    except (*_UNREADABLE, AttributeError, KeyError) as error:
        if path.suffix.lower() == ".head":
            raise InputError(
                f"{path.name} cannot be read with its .BRIK ({error}). Add that, or convert it with 3dAFNItoNIFTI."
            ) from None
        raise InputError(
            f"{path.name} is not a readable NIfTI image, or is truncated ({error}). "
            "Expected .nii, .nii.gz or .img with its .hdr; copy or convert it again."
        ) from None
    proxy = loaded.dataobj
    possible_files = [Path(holder.filename) for holder in loaded.file_map.values()]
    files = tuple(file for file in possible_files if file.exists())
    image = _make_image(path, loaded, placement, partial(_stream_volumes, path, proxy))
    step = max(map(abs, _slopes(proxy))) if proxy.dtype.kind in "iu" else 0
    return replace(
        image, files=files, step=step, labels=_afni_labels(loaded), history=_afni_attribute(loaded, "HISTORY_NOTE")
    )


def _open_surface(path: Path) -> Image:
    """Open surface data, together with the other hemisphere if that is in a file of its own."""
    data, files = _load_surface_data(path)
    line = (len(data.places.part), 1, 1)

    def read() -> Iterator[Array]:  # afresh, so that a study's images are not all held at once
        reloaded, _ = _load_surface_data(path)
        return (values.reshape(line) for values in reloaded.values())

    return Image(
        files[0],
        Grid(line, np.eye(4)),
        n_volumes=data.n_maps,
        says_mni=False,
        sides="recorded",
        header_tr=data.seconds,
        step=0,
        read=read,
        files=tuple(files),
        surface=data.places,
        names=data.names,
    )


def _load_surface_data(path: Path) -> tuple[SurfaceData, list[Path]]:
    """Load a surface file and any twin as one line of values, and list the files that were read."""
    by_side = hemisphere_files(path)
    files = list(by_side.values()) or [path]
    if path.name.lower().endswith(CIFTI):
        loaded = [_read_surface(read_cifti, file) for file in files]
        if len(loaded) == 1:
            return loaded[0], files
        left, right = loaded
        return both_hemispheres(left, right, path.name), files
    if by_side:
        hemispheres = {side: _read_surface(load_hemisphere, file) for side, file in by_side.items()}
    else:
        hemispheres = split_by_side(_read_surface(load_hemisphere, path), path.name)
    return from_hemispheres(hemispheres, path.name), files


def _read_surface(read: Callable[[Path], T], path: Path) -> T:
    """Call `read` on a file, and turn any failure into a message that names the file."""
    refuse_placeholder(path)
    try:
        return read(path)
    except Exception as error:  # the XML parser and the decoders beneath each fail in ways of their own
        raise InputError(f"{path.name} cannot be read as surface data ({error}). Copy or convert it again.") from None


def _require_volume(path: Path, loaded: Any) -> None:
    """Refuse surface data that `is_surface` could not recognise by their file's name."""
    if isinstance(loaded, nib.Cifti2Image):
        raise InputError(f"{path.name} is CIFTI. Only dense files are read, named *.dscalar.nii or *.dtseries.nii.")
    if isinstance(loaded, nib.MGHImage) and loaded.shape[1:3] == (1, 1):
        raise InputError(f"{path.name} does not say which hemisphere it holds. Name each pair with lh and rh.")


def image_in_memory(loaded: Any, name: str, orientation: str | None = None) -> Image:
    """Wrap a nibabel image, under a name for messages. Its present values are copied, whatever file it came from."""
    values = np.asanyarray(loaded.dataobj).copy("K")  # so that the caller cannot change them later
    if values.ndim not in (3, 4) or values.dtype.kind not in "biuf" or loaded.affine is None:
        raise InputError(f"{name} must be a 3D or 4D image of real numbers, with an affine.")
    volumes = np.moveaxis(values.reshape(*values.shape[:3], -1), 3, 0)
    digest = hashlib.sha256(np.asarray(loaded.affine).tobytes())
    for volume in volumes:
        digest.update(volume.tobytes("F"))
    path = Path(name)
    image = _make_image(path, loaded, read_placement(path, loaded, orientation), lambda: iter(volumes))
    return replace(image, digest=digest.hexdigest())


def _make_image(path: Path, loaded: Any, placement: Placement, read: Callable[[], Iterator[Array]]) -> Image:
    """Make an `Image` of what files and images in memory have in common."""
    if not np.isfinite(placement.affine).all() or abs(np.linalg.det(placement.affine)) < 1e-9:
        raise InputError(f"{path.name} has no usable position in space. Repair its header's affine.")
    zooms = loaded.header.get_zooms()
    header_tr = 0.0
    if len(zooms) > 3:
        header_tr = float(f"{zooms[3] * placement.seconds:.7g}")  # to the digits that single precision holds
    return Image(
        path,
        Grid(_volume_shape(loaded.shape), placement.affine),
        n_volumes=math.prod(int(n) for n in loaded.shape[3:]),
        says_mni=_says_mni(path, placement.code) and _afni_attribute(loaded, "TEMPLATE_SPACE").upper() != _SHIFTED_MNI,
        sides=placement.sides,
        header_tr=header_tr,
        step=0,
        read=read,
        files=(),
    )


def _volume_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return the three spatial axes of a shape, with 1 for any that it lacks."""
    return tuple(int(length) for length in (*shape, 1, 1)[:3])


def _stream_volumes(path: Path, proxy: Any) -> Iterator[Array]:
    """Yield every volume in turn. The stream is read to its end, where gzip checks its checksum."""
    shape = _volume_shape(proxy.shape)
    n_bytes = math.prod(shape) * proxy.dtype.itemsize
    try:
        with ImageOpener(proxy.file_like) as stream:
            stream.seek(proxy.offset)
            for slope in _slopes(proxy):
                volume = np.frombuffer(stream.read(n_bytes), proxy.dtype).reshape(shape, order="F")
                if (slope, proxy.inter) != (1, 0):
                    volume = _apply_scaling(volume, slope, float(proxy.inter))
                yield volume
            stream.read(2**16)
    except FileNotFoundError:
        raise
    except _UNREADABLE as error:
        raise InputError(f"{path.name} is truncated or damaged ({error}). Copy or upload it again.") from None


def _slopes(proxy: Any) -> list[float]:
    """List each volume's scale factor. AFNI gives each its own, and other formats have one for all."""
    by_volume = getattr(proxy, "scaling", None)
    if by_volume is not None:
        return [float(slope) for slope in by_volume]
    n_volumes = math.prod(proxy.shape[3:])
    return [float(proxy.slope)] * n_volumes


def _afni_attribute(loaded: Any, name: str) -> str:
    """Read one of AFNI's attributes from a .HEAD, or from the XML in a NIfTI's extension. It is empty if absent."""
    text = str(loaded.header.info.get(name, "")) if isinstance(loaded, AFNIImage) else ""
    for extension in getattr(loaded.header, "extensions", ()):
        if extension.get_code() != _AFNI_EXTENSION:
            continue
        xml = extension.content.decode("latin-1")
        if element := re.search(rf'atr_name="{name}"[^>]*>(.*?)</AFNI_atr>', xml, re.S):
            quoted_pieces = re.findall(r'"([^"]*)"', element[1])  # a long text comes in several
            text = html.unescape("".join(quoted_pieces))
    return text.removesuffix("~")


def _afni_labels(loaded: Any) -> tuple[str, ...]:
    """Read the sub-bricks' labels, if there is exactly one for each volume."""
    labels = tuple(filter(None, _afni_attribute(loaded, "BRICK_LABS").split("~")))
    return labels if len(labels) == math.prod(loaded.shape[3:]) else ()


def as_nifti(volume: Array, grid: Grid, mni: bool = False) -> nib.Nifti1Image:
    """Make a NIfTI image in mm, whose sform and qform agree, and say whether it is in MNI space."""
    code = MNI_CODE if mni else _ALIGNED_CODE
    image = nib.Nifti1Image(volume, grid.affine, dtype=volume.dtype)
    image.set_sform(grid.affine, code)
    image.set_qform(grid.affine, code)
    image.header.set_xyzt_units("mm")
    return image


def _apply_scaling(stored: Array, slope: float, intercept: float) -> Array:
    """Apply the header's slope and intercept, and restore a background of 0.

    Integers with an intercept cannot hold 0 exactly. Where the nearest one fills a background, it stands for 0.
    """
    volume = stored * np.float64(slope) + intercept
    if intercept and stored.dtype.kind in "iu":
        is_nearest_to_zero = np.abs(volume) < abs(slope) / 2
        if is_nearest_to_zero.mean() > _BACKGROUND:
            volume[is_nearest_to_zero] = 0
    return volume


def _says_mni(path: Path, code: int) -> bool:
    """Tell whether an image claims to be in adult MNI space.

    A BIDS name outranks the header, whose one code also serves for children's templates.
    """
    if space := re.search(r"(?:^|_)space-([a-z0-9]+)", path.name.lower()):
        return re.match(r"mni(?!infant|pediatric)", space[1]) is not None
    return code == MNI_CODE


def _check_size(path: Path, proxy: Any) -> None:
    """Refuse a header whose type or shape is unusable, is past the limits, or claims more than its file holds."""
    shape = [int(n) for n in proxy.shape]
    claim = f"{path.name} claims {' × '.join(map(str, shape))} values"
    if proxy.dtype.kind not in "iuf":
        raise InputError(f"{path.name} holds {proxy.dtype} values; expected one real number per voxel. Convert it.")
    non_spatial_axes = [length for length in shape[3:] if length > 1]
    if min(shape) < 1 or len(non_spatial_axes) > 1:
        raise InputError(f"{claim}; expected a 3D or 4D image. Convert it again.")
    n_bytes = math.prod(shape) * proxy.dtype.itemsize
    if math.prod(shape[:3]) > MAX_GRID_VOXELS or math.prod(shape[3:]) > MAX_VOLUMES or n_bytes > MAX_DATASET_BYTES:
        raise InputError(
            f"{claim}. The limits are {MAX_GRID_VOXELS:,} voxels, {MAX_VOLUMES:,} volumes and "
            f"{size_text(MAX_DATASET_BYTES)} unpacked. Its header is probably damaged."
        )
    file = Path(proxy.file_like)
    capacity = file.stat().st_size
    if file.suffix.lower() in (".gz", ".mgz"):
        capacity *= _MAX_GZIP_RATIO
    if n_bytes + proxy.offset > capacity:
        raise InputError(f"{claim}, more than the file can hold: it is truncated. Copy or upload it again.")
