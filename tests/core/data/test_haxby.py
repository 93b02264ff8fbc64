import numpy as np
import pytest

from regionlens.core.data.sources.haxby import PUBLISHED
from regionlens.core.data.spaces.atlas import named_atlas
from regionlens.core.kinds.analysis import HaxbyRequest
from regionlens.core.settings import HaxbySettings
from tests.core.data.colin import scan, transform
from tests.core.data.files import image, write
from tests.refusals import refused

UNUSED = ("mask4_vt", "mask8b_face_vt", "mask8b_house_vt", "mask8_face_vt", "mask8_house_vt", "anat")


def test_a_stand_in_in_native_space_leads_to_the_planted_region(mricron, offline):
    truth, aal, rng = (
        transform((10, 0, -6), (15, 30, -10), (0.93, 0.95, 0.92)),
        named_atlas("aal"),
        np.random.default_rng(0),
    )
    mean, grid = scan(mricron, "epi", truth, (4.5, 4.5, 4.5))
    planted = aal.moved(truth).on(grid) == next(value for value, name in aal.names.items() if name == "Fusiform_L")
    # Rest at both ends, as in the real runs; otherwise the trend would absorb an outer block.
    orders = [["rest", *rng.permutation(["face", "house", "cat"]), "rest"] for _ in range(4)]
    rows = [(label, run) for run, order in enumerate(orders) for label in np.repeat(order, 3)]
    scans = np.stack([mean + rng.normal(0, 10, grid.shape) + 30 * planted * (label == "face") for label, _ in rows], -1)
    folder = offline / "haxby2001"
    image(
        folder / "subj1/bold.nii.gz",
        scans[::-1],
        grid.affine @ transform(shift=(grid.shape[0] - 1, 0, 0), scale=(-1, 1, 1)),
        tr=2.5,
    )
    write(folder / "subj1/labels.txt", "labels chunks\n" + "".join(f"{label} {run}\n" for label, run in rows))
    for name in ("MD5SUMS", "mask.nii.gz", *(f"subj1/{name}.nii.gz" for name in UNUSED)):
        write(folder / name, "")

    content = HaxbyRequest(settings=HaxbySettings()).compute()
    summary = content.summary
    assert (summary.n_samples, summary.n_folds, list(summary.classes)) == (24, 4, ["face", "house"])
    assert summary.methods["mkl"].accuracy == 1
    assert summary.published.rankings == PUBLISHED
    assert content.table("regions").set_index("region")["mkl_d"].idxmax() == "Fusiform_L"


def downloaded(offline):
    """Scans too small to show a brain, where nilearn keeps Haxby's."""
    folder, rng = offline / "haxby2001", np.random.default_rng(0)
    labels = [name for _ in range(3) for name in np.repeat(["rest", *rng.permutation(["face", "house"]), "rest"], 3)]
    brain = np.pad(np.full((8, 8, 8), 900), 4)
    image(folder / "subj1/bold.nii.gz", brain[..., None] + rng.normal(20, 2, (16, 16, 16, 36)), tr=2.5)
    write(folder / "subj1/labels.txt", "labels chunks\n" + "".join(f"{n} {i // 12}\n" for i, n in enumerate(labels)))
    for name in ("MD5SUMS", "mask.nii.gz", *(f"subj1/{name}.nii.gz" for name in UNUSED)):
        write(folder / name, "")
    return folder / "subj1"


def test_a_refused_fit_has_ways_forward(offline):
    folder = downloaded(offline)
    with refused(f"cannot be aligned.*kept in {folder}.*--alignment.*--atlas none") as question:
        HaxbyRequest(settings=HaxbySettings()).compute()
    summary = HaxbyRequest(settings=HaxbySettings(**question.value.answers[-1].settings)).compute().summary
    assert (summary.n_samples, summary.atlas, summary.published) == (18, None, None)
    np.savetxt(folder / "own.txt", transform(shift=(50, 0, 0)))
    assert HaxbyRequest(settings=HaxbySettings(alignment=folder / "own.txt")).compute().summary.published


@pytest.mark.parametrize("name", ["bold.nii.gz", "labels.txt"])
def test_a_download_that_was_cut_short_is_called_damaged(offline, name):
    path = downloaded(offline) / name
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with refused(f"download of the Haxby data is damaged.*{name}.*Delete {path.parent}"):
        HaxbyRequest(settings=HaxbySettings()).compute()


def test_it_says_when_it_is_offline():
    with refused(r"could not be downloaded.*offline.*NILEARN_DATA"):
        HaxbyRequest(settings=HaxbySettings()).compute()


def test_published_regions_have_the_bundled_atlas_names():
    assert {*PUBLISHED["svm_nw"], *PUBLISHED["mkl_d"]} <= set(named_atlas("aal").names.values())
