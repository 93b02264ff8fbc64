"""The viewer's geometry, with its scripts alone in an empty page: left is left, and millimetres find their voxels."""

import base64

import nibabel as nib
import numpy as np
import pytest
from nibabel.affines import apply_affine, from_matvec
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from regionlens.core.data.spaces.space import Files
from regionlens.core.results.result import Result
from regionlens.core.results.summary import Summary
from regionlens.dashboard.brains.packing import packed_volume
from regionlens.dashboard.config import ASSETS

SHAPE = (10, 12, 8)
TILT = Rotation.from_euler("xyz", (15, -10, 20), degrees=True).as_matrix()
AFFINES = {
    "neurological": from_matvec(np.diag([4, 5, 6]), (-18, -30, -20)),
    "radiological": from_matvec(np.diag([-4, 5, 6]), (18, -30, -20)),
    "sagittal": from_matvec(np.array([[0, 0, -6], [4, 0, 0], [0, -5, 0]]), (21, -20, 25)),
    "oblique": from_matvec(TILT @ np.diag([-4, 5, 6]), (10, -20, -25)),
}
# For each plane, the world's axes that run to the right of its pane and up it.
PLANES = {"coronal": (0, 2), "sagittal": (1, 2), "axial": (0, 1)}


@pytest.fixture(scope="module")
def page(browser):
    page = browser.new_page()
    for script in ("volumes.js", "panes.js", "glass.js"):
        page.add_script_tag(path=ASSETS / "brain" / script)
    yield page
    page.close()


def load(page, name, values, affine):
    """Pack an image as the server does, and unpack it in the page as `volume`."""
    files = Files(images={"map": nib.Nifti1Image(values.astype(np.float32), affine)})
    packed = packed_volume(Result(Summary(kind="test", space="volume"), files), "map")
    script = """async ([id, textContent]) => {
        document.body.append(Object.assign(document.createElement("p"), { id, textContent }));
        window.volume = await volumes.load(`#${id}`);
    }"""
    page.evaluate(script, [name, base64.b64encode(packed).decode()])


@pytest.mark.parametrize("layout", AFFINES)
def test_millimetres_find_the_voxels_that_nibabel_gives(page, layout):
    affine, numbered = AFFINES[layout], np.arange(1, np.prod(SHAPE) + 1).reshape(SHAPE)
    load(page, f"numbered-{layout}", numbered, affine)
    voxels = np.argwhere(numbered)
    within_voxel = np.random.default_rng(0).uniform(-0.45, 0.45, voxels.shape)
    points = apply_affine(affine, [*(voxels + within_voxel), (-0.6, 0, 0), (0, 11.6, 0), (0, 0, 7.6)])

    values = page.evaluate("points => points.map((point) => volume.at(...point))", points.tolist())
    assert values == [*numbered.ravel(), 0, 0, 0]
    centres = page.evaluate("() => Array.from(volume.values, (_, index) => volume.place(index))")
    assert_allclose(centres, apply_affine(affine, voxels), atol=1e-4)


@pytest.mark.parametrize("layout", AFFINES)
@pytest.mark.parametrize("arrangement", ["row", "square", "large"])
def test_the_left_front_top_corner_is_drawn_there_and_a_click_on_it_leads_back(page, layout, arrangement):
    affine, corner = AFFINES[layout], np.array([-13.3, 14.2, 12.4])
    places = apply_affine(affine, np.indices(SHAPE).transpose(1, 2, 3, 0))
    distances = np.linalg.norm(places - corner, axis=-1)
    load(page, f"corner-{layout}-{arrangement}", distances == distances.min(), affine)
    script = """(arrangement) => {
        const [lattice, point] = [new panes.Lattice([[-40, 40], [-40, 40], [-40, 40]], 1), volume.peak()];
        return panes.arrangements[arrangement](lattice).slices.map((slice) => {
            const cells = [...slice.sample(point, (x, y, z) => volume.at(x, y, z))];
            const lit = cells.flatMap((value, index) => (value ? [index] : []));
            const mean = (part) => lit.reduce((sum, index) => sum + part(index) + 0.5, 0) / lit.length;
            const [column, row] = [mean((i) => i % slice.columns), mean((i) => Math.floor(i / slice.columns))];
            const clicked = slice.place(point, slice.x + column * slice.scale, slice.y + row * slice.scale);
            return { sides: slice.sides, right: column - 40, up: 40 - row, clicked: volume.at(...clicked) };
        });
    }"""
    centre = places[distances == distances.min()][0]
    for (plane, axes), pane in zip(PLANES.items(), page.evaluate(script, arrangement), strict=True):
        assert_allclose([pane["right"], pane["up"]], centre[list(axes)], atol=1)
        assert pane["sides"] == ("PA" if plane == "sagittal" else "LR") and pane["clicked"] == 1


@pytest.mark.parametrize("turn", [(0, 0), (1.57, 0), (3.14, 0.5), (-2, -1.2), (0.7, 1.57)])
def test_the_glass_brain_is_never_mirrored_however_it_is_turned(page, turn):
    axes = page.evaluate("([yaw, pitch]) => GlassBrain.axesOf({ yaw, pitch })", turn)
    toward_viewer = np.negative(axes["into"])
    assert_allclose(np.cross(axes["right"], axes["up"]), toward_viewer, atol=1e-9)
    assert np.linalg.norm(toward_viewer) == pytest.approx(1)
