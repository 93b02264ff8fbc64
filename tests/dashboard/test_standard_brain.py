"""The brain on which regions are drawn, against known anatomy and known shapes."""

import numpy as np
from nibabel.affines import apply_affine, from_matvec

from regionlens.dashboard.brains.geometry import vertex_normals, wrap_voxels
from regionlens.dashboard.brains.standard_brain import standard_brain

AFFINE = from_matvec(np.diag([-2, 2, 2]), (90, -126, -72))  # radiological, as FSL's MNI template is
PLACES = apply_affine(AFFINE, np.indices((91, 109, 91)).transpose(1, 2, 3, 0))


def ball(centre, radius):
    return np.linalg.norm(PLACES - centre, axis=-1) <= radius


def test_a_ball_of_voxels_is_wrapped_in_a_smooth_sphere_of_its_size():
    centre = (-20, 10, 6)
    wrapping = wrap_voxels(ball(centre, 14).astype(int), AFFINE)
    outward = wrapping.points - centre
    radii = np.linalg.norm(outward, axis=1)
    assert np.abs(radii - 14).max() < 1  # the voxels' own corners are up to 1.7 mm off
    alignment = np.vecdot(vertex_normals(wrapping.points, wrapping.faces), outward / radii[:, None])
    assert np.abs(alignment).min() > 0.9  # and their faces down to 0.58


def test_regions_lie_on_their_own_side_and_deep_ones_are_solids():
    left_insula, right_fusiform, left_thalamus = (-38, 2, 2), (38, -50, -19), (-12, -18, 8)
    labels = ball(left_insula, 9) + 2 * ball(right_fusiform, 9) + 3 * ball(left_thalamus, 6)
    brain = standard_brain(labels, AFFINE)
    left, right, *deep = brain.values()
    assert set(left.labels) == {0, 1} and set(right.labels) == {0, 2}
    solid = np.concatenate([piece.points[piece.labels == 3] for piece in deep])
    assert np.linalg.norm(solid.mean(axis=0) - left_thalamus) < 1
