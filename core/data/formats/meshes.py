"""Meshes of the cortex, as GIFTI or as FreeSurfer's lh.inflated and the like."""

import re
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel import gifti
from nibabel.freesurfer import read_geometry

from ...base.errors import InputError
from .hemispheres import MESH, hemisphere_files
from .placeholders import refuse_placeholder
from .surfaces import stated_side

_FREESURFER = re.compile(r"[lr]h\.(inflated|pial|white)")


def is_mesh(path: Path) -> bool:
    return path.name.lower().endswith(MESH) or _FREESURFER.fullmatch(path.name) is not None


def open_meshes(path: Path) -> tuple[dict[str, Any], list[Path]]:
    """Load a mesh and its twin as GIFTI images, by side. Also list their files."""
    files = hemisphere_files(path)
    if not files:
        raise InputError(f"The name of the mesh {path.name} does not say its side. Name the pair with L and R.")
    meshes = {side: _load_mesh(file) for side, file in files.items()}
    for side, mesh in meshes.items():
        stated = stated_side(mesh)
        if stated not in (None, side):
            raise InputError(f"{files[side].name} says inside that it is the {stated} hemisphere. Correct its name.")
    return meshes, list(files.values())


def _load_mesh(path: Path) -> Any:
    """Load one hemisphere's mesh as a GIFTI image, and check that its triangles fit its vertices."""
    refuse_placeholder(path)
    try:
        if path.suffix.lower() in (".gii", ".gz"):
            mesh: Any = nib.load(path)
        else:
            points, triangles = read_geometry(path)
            arrays = {"pointset": points.astype(np.float32), "triangle": triangles.astype(np.int32)}
            mesh = gifti.GiftiImage(darrays=[gifti.GiftiDataArray(data, intent) for intent, data in arrays.items()])
        points, triangles = mesh.agg_data(("pointset", "triangle"))
        if triangles.max() >= len(points):
            raise ValueError("its triangles name vertices that it lacks")
    except Exception as error:  # the XML parser and the decoders beneath each fail in ways of their own
        raise InputError(f"{path.name} cannot be read as a mesh ({error}). Copy it again, or check ⟦mesh⟧.") from None
    return mesh
