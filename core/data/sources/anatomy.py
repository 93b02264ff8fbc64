"""Which space the scans are in, which atlas names their voxels, and how it gets there."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from regionlens.core.base.arrays import Floats, Ints
from regionlens.core.base.errors import InputError, listed
from regionlens.core.base.notes import Note
from regionlens.core.base.progress import Progress
from regionlens.core.data.alignment.align import check_register, fit_alignment, read_alignment
from regionlens.core.data.formats.content import require_content
from regionlens.core.data.formats.grid import Grid
from regionlens.core.data.formats.images import Image
from regionlens.core.data.formats.orientation import require_sides
from regionlens.core.data.sources.source import Source
from regionlens.core.data.spaces.atlas import Atlas, label_voxels, named_atlas
from regionlens.core.data.spaces.own_atlas import own_atlas
from regionlens.core.settings import NAMED_ATLASES, DataSettings, is_in_memory, names_a_file

_WAYS_FORWARD = (
    "If the scans are in MNI space, say so with ⟦space mni⟧. If they are in native space, use ⟦align⟧, "
    "or give an atlas in that space with ⟦atlas FILE⟧, or ⟦atlas none⟧ for voxel maps only."
)


@dataclass(frozen=True)
class Placed:
    labels: Ints  # (voxels,)
    names: dict[int, str]
    alignment: Floats | None  # MNI mm → the data's mm
    notes: list[Note]


@dataclass(frozen=True)
class Anatomy:
    settings: DataSettings
    mni: bool  # whether the scans are in MNI space
    atlas: Atlas | None
    atlas_image: Image | None  # if it is the user's own
    structural: Image | None  # to align in place of the mean scan
    notes: list[Note]

    @property
    def images(self) -> list[Image]:
        return [image for image in (self.atlas_image, self.structural) if image]

    @property
    def files(self) -> list[Path]:
        """Those that are no images."""
        tables = self.atlas.tables if self.atlas else ()
        return [path for path in (*tables, self.settings.alignment) if path]

    def place(self, mean: Floats, grid: Grid, voxels: Ints, progress: Progress) -> Placed:
        """Label the voxels, after any alignment to the scans' `mean`."""
        alignment, notes = self._alignment(mean, grid, progress)
        atlas = self.atlas
        if atlas is None:
            return Placed(np.zeros(len(voxels), int), {}, alignment, notes)
        if alignment is not None and atlas.in_mni:
            atlas = atlas.moved(alignment)
            notes.append(Note("atlas-space", f"The atlas {atlas.name} was carried from MNI space into the data's."))
        labels, names, label_notes = label_voxels(atlas, grid, voxels, self.settings)
        return Placed(labels, names, alignment, notes + label_notes)

    def _alignment(self, mean: Floats, grid: Grid, progress: Progress) -> tuple[Floats | None, list[Note]]:
        if saved := self.settings.alignment:
            note = Note("alignment", f"The affine from MNI space to the data's was read from {saved.name}.")
            return read_alignment(saved), [note]
        if not self.settings.align:
            return None, []
        if self.structural is None:
            source, notes = "the mean image", []
            matrix, fit = fit_alignment(mean, grid, source, progress)
        else:
            source, volume = self.structural.path.name, self.structural.single("an anatomical image")
            matrix, fit = fit_alignment(volume, self.structural.grid, source, progress)
            check_register(mean, grid, matrix, source)
            notes = [Note("alignment", f"{source} was taken to be in register with the scans.")]
        text = f"The MNI template was registered to {source} (affine; fit {fit:.2f}). Check the overlay."
        return matrix, [*notes, Note("alignment", text)]


def choose_anatomy(scans: list[Image], structural: Path | None, settings: DataSettings, source: Source) -> Anatomy:
    """An MNI atlas is used only on scans that are known to be in MNI space or are aligned: overlap cannot tell."""
    mni, notes = _is_mni(scans, settings)
    atlas: Atlas | None
    atlas_image = None
    if names_a_file(settings.atlas):
        atlas_image = _open_atlas(Path(settings.atlas or ""), settings, source)
        atlas, atlas_notes = own_atlas(atlas_image, source.region_names(), scans[0], mni, settings)
    else:
        atlas, atlas_notes = _named_or_none(settings, fits_mni=mni or settings.is_aligned)

    aligned_to = None
    if structural and settings.align and not settings.alignment:
        aligned_to = source.image(structural, settings)
        notes += require_sides([(structural, aligned_to.sides)], settings.orientation)
    return Anatomy(settings, mni, atlas, atlas_image, aligned_to, notes + atlas_notes)


def _is_mni(scans: list[Image], settings: DataSettings) -> tuple[bool, list[Note]]:
    if settings.is_aligned and settings.space == "mni":
        raise InputError("⟦align⟧ is for scans in native space, but ⟦space⟧ says MNI. Leave out one of them.")
    files_say = all(scan.says_mni for scan in scans)
    if settings.says_native or not (files_say or settings.space == "mni"):
        return False, []
    return True, [Note("space", f"The scans are in MNI space, as {'their files say' if files_say else 'you said'}.")]


def _open_atlas(path: Path, settings: DataSettings, source: Source) -> Image:
    require_content(path)
    if not (path.is_file() or is_in_memory(path)):
        raise InputError(f"There is no atlas '{path}'. Give a label image, or one of {listed(NAMED_ATLASES, 5)}.")
    return source.image(path, settings)


def _named_or_none(settings: DataSettings, fits_mni: bool) -> tuple[Atlas | None, list[Note]]:
    name = (settings.atlas or ("aal" if fits_mni else "none")).lower()
    if name == "none":
        notes = []
        if settings.atlas_labels:
            text = "⟦atlas_labels⟧ had no effect, since it needs your own atlas image in ⟦atlas⟧."
            notes.append(Note("idle-setting", text, "warning"))
        if settings.atlas is None:
            text = f"No atlas was used, since nothing says that the scans are in MNI space. {_WAYS_FORWARD}"
            notes.append(Note("no-atlas", text))
        return None, notes
    if not fits_mni:
        reason = "these scans are in native space" if settings.space else "the files do not say that the scans are"
        raise InputError(
            f"The atlas {name} is in MNI space, but {reason}. It would give wrong anatomy. {_WAYS_FORWARD}"
        )
    if settings.atlas_labels:
        raise InputError(f"⟦atlas_labels⟧ is for your own atlas image; {name} has its own names. Leave it out.")
    return named_atlas(name), []
