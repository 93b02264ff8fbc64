"""Which space the scans are in, which atlas names their voxels, and how it gets there."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...base.arrays import Floats, Ints
from ...base.errors import InputError, listed
from ...base.notes import Note
from ...base.progress import Progress
from ...settings import BUNDLED_ATLASES, NAMED_ATLASES, DataSettings, is_in_memory, names_a_file
from ..alignment.align import check_register, fit_alignment, read_alignment
from ..formats.grid import Grid
from ..formats.images import Image, open_image, stem
from ..formats.orientation import require_sides
from ..formats.placeholders import refuse_placeholder
from ..layouts.file_roles import find_atlas
from ..spaces.atlas import Atlas, bundled_names, label_voxels, named_atlas
from ..spaces.mask_folder import as_labels, mask_paths, place_masks
from ..spaces.space import Space
from ..spaces.user_atlas import read_atlas_alone, read_user_atlas
from ..spaces.volume import VolumeSpace
from .kind import ImageSource

_WAYS_FORWARD = (
    "If the scans are in MNI space, say so with ⟦space mni⟧. If they are in native space, use ⟦align⟧, "
    "or give an atlas in that space with ⟦atlas FILE⟧, or ⟦atlas none⟧ for voxel maps only."
)


@dataclass(frozen=True)
class LabelledFeatures:
    """The columns that some voxels or vertices give, each with its region's label."""

    positions: Ints  # (columns,) among the voxels; one that is in several masks occurs once for each
    labels: Ints  # (columns,)
    names: dict[int, str]
    space: Space  # of the columns
    notes: list[Note]


@dataclass(frozen=True)
class Anatomy:
    """The atlases chosen for some volumes, and all that is needed to lay them on the scans."""

    settings: DataSettings
    mni: bool  # whether the scans are in MNI space
    atlases: list[Atlas]  # none, one, or one for each of a folder's masks
    atlas_images: list[Image]  # if they are the user's own
    structural: Image | None  # to align in place of the mean scan
    notes: list[Note]

    @property
    def images(self) -> list[Image]:
        return [image for image in (*self.atlas_images, self.structural) if image]

    @property
    def files(self) -> list[Path]:
        """The files that were read besides images: tables of names, and any saved alignment."""
        tables = [table for atlas in self.atlases for table in atlas.tables]
        return [path for path in (*tables, self.settings.alignment) if path]

    @property
    def region_names(self) -> list[str]:
        return [name for atlas in self.atlases for name in atlas.names.values()]

    @property
    def networks(self) -> dict[int, str]:
        return {label: network for atlas in self.atlases for label, network in atlas.networks.items()}

    @property
    def atlas_name(self) -> str | None:
        if _atlas_is_folder(self.settings):
            return Path(self.settings.atlas or "").name
        return self.atlases[0].name if self.atlases else None

    @property
    def atlas_digest(self) -> str | None:
        digests = [atlas.digest for atlas in self.atlases]
        if len(digests) > 1:
            return hashlib.sha256("".join(digests).encode()).hexdigest()
        return digests[0] if digests else None

    def label_features(self, mean: Floats, scan: Image, voxels: Ints, progress: Progress) -> LabelledFeatures:
        """Label the voxels, after any alignment to the scans' `mean`."""
        grid = scan.grid
        alignment, notes = self._alignment(mean, grid, progress)
        atlases = self.atlases
        positions: Ints = np.arange(len(voxels))
        if alignment is not None and any(atlas.in_mni for atlas in atlases):
            atlases = [atlas.moved(alignment) if atlas.in_mni else atlas for atlas in atlases]
            notes.append(
                Note("atlas-space", f"The atlas {self.atlas_name} was carried from MNI space into the data's.")
            )
        labels: Ints = np.zeros(len(voxels), int)
        names: dict[int, str] = {}
        if atlases and _atlas_is_folder(self.settings):
            positions, labels, mask_notes = place_masks(atlases, grid, voxels)
            names = {label: mask.name for label, mask in enumerate(atlases, 1)}
            notes += mask_notes
        elif atlases:
            labels, names, atlas_notes = label_voxels(atlases[0], grid, voxels, self.settings)
            notes += atlas_notes
        space = VolumeSpace(grid, voxels[positions], scan.stored, mean, alignment, mni=self.mni)
        return LabelledFeatures(positions, labels, names, space, notes)

    def _alignment(self, mean: Floats, grid: Grid, progress: Progress) -> tuple[Floats | None, list[Note]]:
        """Read or fit the affine from MNI mm to the scans' mm, if the settings ask for one."""
        if saved := self.settings.alignment:
            note = Note("alignment", f"The affine from MNI space to the data's was read from {saved.name}.")
            return read_alignment(saved), [note]
        if not self.settings.align:
            return None, []
        if self.structural is None:
            source, notes = "the mean image", []
            matrix, fit = fit_alignment(mean, grid, source, progress)
        else:
            source, volume = self.structural.path.name, self.structural.single_volume("an anatomical image")
            matrix, fit = fit_alignment(volume, self.structural.grid, source, progress)
            check_register(mean, grid, matrix, source)
            notes = [Note("alignment", f"{source} was taken to be in register with the scans.")]
        text = f"The MNI template was registered to {source} (affine; fit {fit:.2f}). Check the overlay."
        return matrix, [*notes, Note("alignment", text)]


def choose_anatomy(scans: list[Image], structural: Path | None, settings: DataSettings, source: ImageSource) -> Anatomy:
    """Decide the scans' space, and open the atlas that the settings ask for.

    An MNI atlas is used only on scans that are known to be in MNI space or are aligned, since overlap cannot tell.
    """
    mni, notes = _is_mni(scans, settings)
    atlases, images = [], []
    if _atlas_is_folder(settings):
        images = [source.image(path, settings) for path in mask_paths(Path(settings.atlas or ""))]
        for label, mask in enumerate(images, 1):
            names = {label: stem(mask.path)}
            atlas, atlas_notes = read_user_atlas(as_labels(mask, label), names, scans[0], mni, settings)
            atlases.append(atlas)
            notes += atlas_notes
    elif names_a_file(settings.atlas):
        images = [_open_atlas(Path(settings.atlas or ""), settings, source)]
        atlas, atlas_notes = read_user_atlas(images[0], source.region_names(), scans[0], mni, settings)
        atlases.append(atlas)
        notes += atlas_notes
    else:
        standard_atlas, atlas_notes = _choose_named_atlas(settings, fits_mni=mni or settings.is_aligned)
        if standard_atlas:
            atlases.append(standard_atlas)
        notes += atlas_notes

    aligned_to = None
    if structural and settings.align and not settings.alignment:
        aligned_to = source.image(structural, settings)
        notes += require_sides([(structural, aligned_to.sides)], settings.orientation)
    return Anatomy(settings, mni, atlases, images, aligned_to, notes)


def region_names(settings: DataSettings) -> list[str]:
    """List the regions of the settings' atlas, without looking at any scan. Nothing is downloaded for this."""
    if _atlas_is_folder(settings):
        return list(map(stem, mask_paths(Path(settings.atlas or ""))))
    if names_a_file(settings.atlas):
        image = open_image(Path(settings.atlas or ""), settings.orientation)
        return list((image.names or read_atlas_alone(image, settings).names).values())
    name = (settings.atlas or "aal").lower()
    return list(bundled_names(name).values()) if name in BUNDLED_ATLASES else []


def _atlas_is_folder(settings: DataSettings) -> bool:
    return names_a_file(settings.atlas) and Path(settings.atlas or "").is_dir()


def _is_mni(scans: list[Image], settings: DataSettings) -> tuple[bool, list[Note]]:
    """Say whether the scans are in MNI space, by their files or by the settings, with a note on which."""
    if settings.is_aligned and settings.space == "mni":
        raise InputError("⟦align⟧ is for scans in native space, but ⟦space⟧ says MNI. Leave out one of them.")
    files_say = all(scan.says_mni for scan in scans)
    if settings.says_native or not (files_say or settings.space == "mni"):
        return False, []
    return True, [Note("space", f"The scans are in MNI space, as {'their files say' if files_say else 'you said'}.")]


def _open_atlas(path: Path, settings: DataSettings, source: ImageSource) -> Image:
    refuse_placeholder(path)
    if not (path.is_file() or is_in_memory(path)):
        raise InputError(f"There is no atlas '{path}'. Give a label image, or one of {listed(NAMED_ATLASES, 5)}.")
    if (image := source.image(path, settings)).surface:
        raise InputError(f"The atlas {path.name} is on a surface, and the scans are volumes. Give a label image.")
    return image


def _unused_atlas_note(settings: DataSettings) -> Note | None:
    """Point out an atlas in the data's folder. It is not used, since its name does not say that it fits the scans."""
    path = find_atlas(settings.data)
    if not path:
        return None
    text = f"No atlas was used, so there are no regions. To use the folder's {path.name}, choose it as the ⟦atlas⟧."
    return Note("no-atlas", f"{text} If the scans are in MNI space, ⟦space mni⟧ gives AAL.", "notice")


def _choose_named_atlas(settings: DataSettings, fits_mni: bool) -> tuple[Atlas | None, list[Note]]:
    """Load the atlas that the settings name, or by default AAL if the scans can take an MNI atlas."""
    default = "aal" if fits_mni else "none"
    name = (settings.atlas or default).lower()
    if name == "none":
        notes = []
        if settings.atlas_labels:
            text = "⟦atlas_labels⟧ had no effect, since it needs your own atlas image in ⟦atlas⟧."
            notes.append(Note("idle-setting", text, "warning"))
        if settings.atlas is None:
            text = f"No atlas was used, since nothing says that the scans are in MNI space. {_WAYS_FORWARD}"
            notes.append(_unused_atlas_note(settings) or Note("no-atlas", text))
        return None, notes
    if not fits_mni:
        reason = "these scans are in native space" if settings.space else "the files do not say that the scans are"
        raise InputError(
            f"The atlas {name} is in MNI space, but {reason}. It would give wrong anatomy. {_WAYS_FORWARD}"
        )
    if settings.atlas_labels:
        raise InputError(f"⟦atlas_labels⟧ is for your own atlas image; {name} has its own names. Leave it out.")
    return named_atlas(name), []
