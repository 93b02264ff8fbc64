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
from .hemispheres import CIFTI, KINDS, MESH, hemisphere_files, is_surface
from .orientation import MNI_CODE, Placement, Sides, placement
from .placeholders import require_content
from .surfaces import (
    Greyordinates,
    SurfaceData,
    from_hemispheres,
    load_hemisphere,
    sides_of,
)

T = TypeVar("T")
IMAGE_SUFFIXES = (".nii.gz", ".nii", ".img", ".img.gz", ".mgz", ".mgh", ".head", ".gii", ".gii.gz", ".annot")
_MAX_GZIP_RATIO = 1040
_BACKGROUND = 0.02  # a value that more of an image than this share has is no measurement
_AFNI_EXTENSION = 4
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
    path: Path
    stored: Grid
    n_volumes: int
    says_mni: bool
    sides: Sides  # what the header says of left and right; `orientation.py` asks if that is not enough
    header_tr: float  # seconds; 0 if the header has none
    step: float  # between the values that it can hold, if they are scaled integers; else 0
    read: Callable[[], Iterator[Array]]  # every volume, with its axes as they are stored
    files: tuple[Path, ...]  # with Analyze's .hdr and SPM's .mat
    digest: str | None = None  # in place of `files`, for an image in memory
    picked: frozenset[int] | None = None  # the volumes to read, if not all
    labels: tuple[str, ...] = ()  # AFNI's, one for each of the file's volumes
    history: str = ""  # AFNI's record of the commands that made it
    surface: Greyordinates | None = None  # if its voxels are a line that stands for these
    names: dict[int, str] | None = None  # of its labels, if the file has them

    def only(self, volumes: list[int]) -> "Image":
        return replace(self, n_volumes=len(volumes), picked=frozenset(volumes))

    @property
    def grid(self) -> Grid:
        return self.stored.canonical()

    def volumes(self) -> Iterator[Array]:
        orientation = io_orientation(self.stored.affine)
        for number, volume in enumerate(self.read()):
            if self.picked is None or number in self.picked:
                yield apply_orientation(volume, orientation)

    def single(self, role: str) -> Array:
        """The only volume of a mask, atlas or anatomical image."""
        if self.n_volumes != 1:
            raise InputError(f"{self.path.name} has {self.n_volumes} volumes; {role} must have one.")
        (volume,) = self.volumes()
        return np.asarray(np.nan_to_num(volume.astype(float)))


def is_image(path: Path) -> bool:
    name = path.name.lower()
    return name.endswith(IMAGE_SUFFIXES) and not name.endswith(MESH)


def stem(path: Path) -> str:
    """The file's name without its suffix, '.nii.gz' and '.dscalar.nii' counting as one."""
    if kind := KINDS.search(path.name):
        return path.name[: kind.start()]
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def open_image(path: Path, orientation: str | None = None) -> Image:
    """Read and check the header. `orientation` is the user's word on left and right, where the header has none."""
    require_content(path)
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
        placed = placement(path, loaded, orientation)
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
    files = tuple(filter(Path.exists, (Path(holder.filename) for holder in loaded.file_map.values())))
    image = _image(path, loaded, placed, partial(_stream, path, proxy))
    step = max(map(abs, _slopes(proxy))) if proxy.dtype.kind in "iu" else 0
    return replace(
        image, files=files, step=step, labels=_afni_labels(loaded), history=_afni_attribute(loaded, "HISTORY_NOTE")
    )


def _open_surface(path: Path) -> Image:
    """With the other hemisphere, if that is in a file of its own."""
    data, files = _surface_data(path)
    line = (len(data.places.part), 1, 1)

    def read() -> Iterator[Array]:  # afresh, so that a study's images are not all held at once
        return (values.reshape(line) for values in _surface_data(path)[0].values())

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


def _surface_data(path: Path) -> tuple[SurfaceData, list[Path]]:
    files = hemisphere_files(path)
    if path.name.lower().endswith(CIFTI):
        paths = list(files.values()) or [path]
        parts = [_read_surface(read_cifti, file) for file in paths]
        return parts[0] if len(parts) == 1 else both_hemispheres(parts[0], parts[1], path.name), paths
    if files:
        loaded = {side: _read_surface(load_hemisphere, file) for side, file in files.items()}
        return from_hemispheres(loaded, path.name), list(files.values())
    return from_hemispheres(sides_of(_read_surface(load_hemisphere, path), path.name), path.name), [path]


def _read_surface(read: Callable[[Path], T], path: Path) -> T:
    require_content(path)
    try:
        return read(path)
    except Exception as error:  # the XML parser and the decoders beneath each fail in ways of their own
        raise InputError(f"{path.name} cannot be read as surface data ({error}). Copy or convert it again.") from None


def _require_volume(path: Path, loaded: Any) -> None:
    if isinstance(loaded, nib.Cifti2Image):
        raise InputError(f"{path.name} is CIFTI. Only dense files are read, named *.dscalar.nii or *.dtseries.nii.")
    if isinstance(loaded, nib.MGHImage) and loaded.shape[1:3] == (1, 1):
        raise InputError(f"{path.name} does not say which hemisphere it holds. Name each pair with lh and rh.")


def image_in_memory(loaded: Any, name: str, orientation: str | None = None) -> Image:
    """A nibabel image, under a name for messages. Its values are those that it has now, whatever file it came from."""
    values = np.asanyarray(loaded.dataobj).copy("K")  # which the caller cannot change
    if values.ndim not in (3, 4) or values.dtype.kind not in "biuf" or loaded.affine is None:
        raise InputError(f"{name} must be a 3D or 4D image of real numbers, with an affine.")
    volumes = np.moveaxis(values.reshape(*values.shape[:3], -1), 3, 0)
    digest = hashlib.sha256(np.asarray(loaded.affine).tobytes())
    for volume in volumes:
        digest.update(volume.tobytes("F"))
    path = Path(name)
    image = _image(path, loaded, placement(path, loaded, orientation), lambda: iter(volumes))
    return replace(image, digest=digest.hexdigest())


def _image(path: Path, loaded: Any, placed: Placement, read: Callable[[], Iterator[Array]]) -> Image:
    if not np.isfinite(placed.affine).all() or abs(np.linalg.det(placed.affine)) < 1e-9:
        raise InputError(f"{path.name} has no usable position in space. Repair its header's affine.")
    shape = tuple(int(n) for n in (*loaded.shape, 1, 1)[:3])
    zooms = loaded.header.get_zooms()
    return Image(
        path,
        Grid(shape, placed.affine),
        n_volumes=math.prod(int(n) for n in loaded.shape[3:]),
        says_mni=_says_mni(path, placed.code) and _afni_attribute(loaded, "TEMPLATE_SPACE").upper() != _SHIFTED_MNI,
        sides=placed.sides,
        header_tr=float(f"{zooms[3] * placed.seconds:.7g}") if len(zooms) > 3 else 0.0,
        step=0,
        read=read,
        files=(),
    )


def _stream(path: Path, proxy: Any) -> Iterator[Array]:
    """Every volume in turn. The stream is read to its end, where gzip checks its checksum."""
    shape = tuple(int(n) for n in (*proxy.shape, 1, 1)[:3])
    n_bytes = math.prod(shape) * proxy.dtype.itemsize
    try:
        with ImageOpener(proxy.file_like) as stream:
            stream.seek(proxy.offset)
            for slope in _slopes(proxy):
                volume = np.frombuffer(stream.read(n_bytes), proxy.dtype).reshape(shape, order="F")
                if (slope, proxy.inter) != (1, 0):
                    volume = _scaled(volume, slope, float(proxy.inter))
                yield volume
            stream.read(2**16)
    except FileNotFoundError:
        raise
    except _UNREADABLE as error:
        raise InputError(f"{path.name} is truncated or damaged ({error}). Copy or upload it again.") from None


def _slopes(proxy: Any) -> list[float]:
    """One for each volume. AFNI scales each by itself."""
    own = getattr(proxy, "scaling", None)
    return [float(proxy.slope)] * math.prod(proxy.shape[3:]) if own is None else list(map(float, own))


def _afni_attribute(loaded: Any, name: str) -> str:
    """From a .HEAD, or from the XML that AFNI puts in a NIfTI's extension, where long texts come in quoted pieces."""
    text = str(loaded.header.info.get(name, "")) if isinstance(loaded, AFNIImage) else ""
    for extension in getattr(loaded.header, "extensions", ()):
        if extension.get_code() == _AFNI_EXTENSION:
            found = re.search(rf'atr_name="{name}"[^>]*>(.*?)</AFNI_atr>', extension.content.decode("latin-1"), re.S)
            text = html.unescape("".join(re.findall(r'"([^"]*)"', found[1]))) if found else text
    return text.removesuffix("~")


def _afni_labels(loaded: Any) -> tuple[str, ...]:
    labels = tuple(filter(None, _afni_attribute(loaded, "BRICK_LABS").split("~")))
    return labels if len(labels) == math.prod(loaded.shape[3:]) else ()


def as_nifti(volume: Array, grid: Grid, mni: bool = False) -> nib.Nifti1Image:
    image = nib.Nifti1Image(volume, grid.affine, dtype=volume.dtype)
    image.set_sform(grid.affine, MNI_CODE if mni else 2)
    image.set_qform(grid.affine, MNI_CODE if mni else 2)
    image.header.set_xyzt_units("mm")
    return image


def _scaled(stored: Array, slope: float, intercept: float) -> Array:
    """Integers with an intercept cannot hold 0 exactly. Where the nearest one fills a background, it stands for 0."""
    volume = stored * np.float64(slope) + intercept
    if intercept and stored.dtype.kind in "iu":
        zero = np.abs(volume) < abs(slope) / 2
        if zero.mean() > _BACKGROUND:
            volume[zero] = 0
    return volume


def _says_mni(path: Path, code: int) -> bool:
    """A BIDS name outranks the header, whose one code also serves for children's templates."""
    if named := re.search(r"(?:^|_)space-([a-z0-9]+)", path.name.lower()):
        return re.match(r"mni(?!infant|pediatric)", named[1]) is not None
    return code == MNI_CODE


def _check_size(path: Path, proxy: Any) -> None:
    shape = [int(n) for n in proxy.shape]
    claim = f"{path.name} claims {' × '.join(map(str, shape))} values"
    if proxy.dtype.kind not in "iuf":
        raise InputError(f"{path.name} holds {proxy.dtype} values; expected one real number per voxel. Convert it.")
    if min(shape) < 1 or sum(n > 1 for n in shape[3:]) > 1:
        raise InputError(f"{claim}; expected a 3D or 4D image. Convert it again.")
    n_bytes = math.prod(shape) * proxy.dtype.itemsize
    if math.prod(shape[:3]) > MAX_GRID_VOXELS or math.prod(shape[3:]) > MAX_VOLUMES or n_bytes > MAX_DATASET_BYTES:
        raise InputError(
            f"{claim}. The limits are {MAX_GRID_VOXELS:,} voxels, {MAX_VOLUMES:,} volumes and "
            f"{size_text(MAX_DATASET_BYTES)} unpacked. Its header is probably damaged."
        )
    file = Path(proxy.file_like)
    packed = file.suffix.lower() in (".gz", ".mgz")
    if n_bytes + proxy.offset > file.stat().st_size * (_MAX_GZIP_RATIO if packed else 1):
        raise InputError(f"{claim}, more than the file can hold: it is truncated. Copy or upload it again.")
