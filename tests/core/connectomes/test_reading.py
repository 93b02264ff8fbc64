"""Each way of saving series and matrices gives the same connections, and each fault names its file."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nilearn.maskers import NiftiLabelsMasker
from scipy import io

from regionlens.core.data.spaces.atlas import bundled_names
from tests.connectomes import N_REGIONS, NAMES, connections, fisher_z, save_npy, simulate, upper, write_study
from tests.core.data.files import image, load, said, write
from tests.refusals import refused

SERIES, PEOPLE = simulate(20)
MATRICES = [np.corrcoef(values.T) for values in SERIES]


def in_folder(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def parcels():
    mask = np.eye(N_REGIONS, dtype=bool)
    models = [nib.cifti2.BrainModelAxis.from_mask(row, "CortexLeft") for row in mask]
    return nib.cifti2.ParcelsAxis.from_brain_models(list(zip(NAMES, models, strict=True)))


def table(values, **options):
    return pd.DataFrame(values, **options)


SERIES_FORMATS = {
    "npy": save_npy,
    "npy, regions in rows": lambda f, s, v: np.save(f / f"{s}.npy", v.T),
    "C-PAC's 1D": lambda f, s, v: np.savetxt(
        f / f"{s}_rois.1D", v, delimiter="\t", header="\t".join(f"#{10 + n}" for n in range(N_REGIONS)), comments=""
    ),
    "text, regions in rows": lambda f, s, v: np.savetxt(f / f"{s}.txt", v.T),
    "tsv with names": lambda f, s, v: table(v, columns=NAMES).to_csv(f / f"{s}.tsv", sep="\t", index=False),
    "csv as pandas saves it": lambda f, s, v: table(v).to_csv(f / f"{s}.csv"),
    "csv with names in rows": lambda f, s, v: table(v.T, index=NAMES).to_csv(f / f"{s}.csv", header=False),
    "semicolons and decimal commas": lambda f, s, v: table(v, columns=NAMES).to_csv(
        f / f"{s}.csv", sep=";", decimal=",", index=False
    ),
    "names with commas": lambda f, s, v: table(v, columns=[f"{name}, front" for name in NAMES]).to_csv(f / f"{s}.csv"),
    "censored scans": lambda f, s, v: save_npy(f, s, np.insert(v, [3, 9, 9], [[0], [np.nan], [0]], axis=0)),
    "one empty cell": lambda f, s, v: save_npy(f, s, np.vstack([v, [np.nan, *v[0, 1:]]])),
    "nuisance columns": lambda f, s, v: (
        table(v, columns=NAMES).assign(global_signal=v.mean(axis=1), CSF=v[::-1, 0]).to_csv(f / f"{s}.csv", index=False)
    ),
    "subjects' folders": lambda f, s, v: np.savetxt(in_folder(f / s / "func" / "timeseries.csv"), v, delimiter=","),
    "mat": lambda f, s, v: io.savemat(f / f"ROISignals_{s}.mat", {"ROISignals": v}),
    "ptseries": lambda f, s, v: nib.save(
        nib.Cifti2Image(v, (nib.cifti2.SeriesAxis(0, 2, len(v)), parcels())), f / f"{s}.ptseries.nii"
    ),
}
MATRIX_FORMATS = {
    "npy": save_npy,
    "text": lambda f, s, v: np.savetxt(f / f"{s}_matrix.txt", v),
    "csv with names": lambda f, s, v: table(v, index=NAMES, columns=NAMES).to_csv(f / f"{s}.csv"),
    "names with commas": lambda f, s, v: table(
        v, **dict.fromkeys(["index", "columns"], [f"{n}, a" for n in NAMES[:6]] + NAMES[6:])
    ).to_csv(f / f"{s}.csv"),
    "mat": lambda f, s, v: io.savemat(f / f"{s}.mat", {"corr": v, "tr": 2.0}),
    "pconn": lambda f, s, v: nib.save(nib.Cifti2Image(v, (parcels(), parcels())), f / f"{s}.pconn.nii"),
    "XCP-D": lambda f, s, v: table(v, index=NAMES, columns=NAMES).to_csv(
        in_folder(f / s / "func" / f"{s}_task-rest_seg-Own_stat-pearsoncorrelation_relmat.tsv"),
        sep="\t",
        index_label="Node",
    ),
}


@pytest.mark.parametrize(
    ("values", "save"),
    [(SERIES, save) for save in SERIES_FORMATS.values()] + [(MATRICES, save) for save in MATRIX_FORMATS.values()],
    ids=[*SERIES_FORMATS, *(f"matrix, {name}" for name in MATRIX_FORMATS)],
)
def test_every_format_gives_fishers_z(tmp_path, values, save):
    dataset = load(write_study(tmp_path, values, PEOPLE, save))
    np.testing.assert_allclose(connections(dataset), fisher_z(SERIES), atol=1e-4)
    assert [dataset.targets.classes[code] for code in dataset.targets.y] == PEOPLE["condition"].tolist()


def test_files_follow_their_ids_and_columns_their_names(tmp_path):
    def save(folder, subject, values):
        order = np.random.default_rng(int(subject[4:])).permutation(N_REGIONS) if subject != "sub-001" else slice(None)
        table(values, columns=NAMES).iloc[:, order].to_csv(folder / f"{subject}.csv", index=False)

    write_study(tmp_path, SERIES, PEOPLE, save)
    PEOPLE[::-1].assign(subject=range(20, 0, -1)).to_csv(tmp_path / "people.csv", index=False)
    dataset = load(tmp_path)
    by_person = np.argsort(dataset.sample_names)
    expected = pd.DataFrame(
        fisher_z(SERIES), columns=list(map(frozenset, np.array(NAMES)[np.c_[np.triu_indices(12, 1)]]))
    )
    pairs = list(map(frozenset, dataset.space.connection_names().to_numpy()))
    np.testing.assert_allclose(connections(dataset)[by_person], expected[pairs], atol=1e-4)


def test_streamline_counts_are_used_as_they_are_from_one_triangle(tmp_path):
    counts = np.triu(np.random.default_rng(0).poisson(50, (20, N_REGIONS, N_REGIONS)))
    dataset = load(write_study(tmp_path, counts, PEOPLE, lambda f, s, v: np.savetxt(f / f"{s}.csv", v, "%d", ",")))
    np.testing.assert_array_equal(connections(dataset), upper(counts))
    assert "used as they were given" in said(dataset)


def test_one_stack_holds_everyone(tmp_path):
    PEOPLE.to_csv(tmp_path / "people.csv", index=False)
    io.savemat(tmp_path / "all.mat", {"fc": np.dstack(MATRICES)})
    np.testing.assert_allclose(connections(load(tmp_path)), fisher_z(SERIES), atol=1e-4)


def test_resting_scans_give_the_connections_of_nilearns_masker(tmp_path):
    labels = np.repeat(np.arange(1, N_REGIONS + 1), 10).reshape(6, 5, 4)
    atlas, rng, expected = image(tmp_path / "atlas.nii", labels), np.random.default_rng(0), []

    def save(folder, subject, values):
        scan = image(
            folder / f"{subject}_bold.nii", 900 + values.T[labels - 1] + rng.normal(size=(6, 5, 4, len(values)))
        )
        expected.append(NiftiLabelsMasker(atlas, detrend=True, standardize="zscore_sample").fit_transform(scan))

    dataset = load(write_study(tmp_path, SERIES, PEOPLE, save), connectivity="correlation", atlas=str(atlas))
    np.testing.assert_allclose(connections(dataset), fisher_z(expected), atol=1e-3)


def test_a_persons_runs_are_one_group(tmp_path):
    def save(folder, subject, values):
        for run, half in enumerate(np.array_split(values, 2), 1):
            np.save(folder / f"{subject}_run-{run}_timeseries.npy", half)

    dataset = load(write_study(tmp_path, SERIES, PEOPLE, save))
    assert dataset.targets.groups.tolist() == np.repeat(range(20), 2).tolist()


def test_two_kinds_of_file_for_each_person_are_asked_about(tmp_path):
    def save(folder, subject, values):
        np.save(folder / f"{subject}_aal.npy", values)
        np.save(folder / f"{subject}_ho.npy", values[:, :8])

    write_study(tmp_path, SERIES, PEOPLE, save)
    with refused(r"files of 2 kinds.*--files '\*_aal.npy'"):
        load(tmp_path)
    assert len(load(tmp_path, files="*_ho.npy").regions) == 8


def test_a_region_that_many_lack_is_left_out_and_then_the_few_who_lack_another(tmp_path):
    series, people = simulate(60, 30)
    for values in series[:20]:
        values[:, 4] = 0
    series[30][:, 7] = np.nan
    dataset = load(write_study(tmp_path, series, people))
    expected = [np.delete(values, 4, axis=1) for values in series[:30] + series[31:]]
    np.testing.assert_allclose(connections(dataset), fisher_z(expected), atol=1e-4)
    assert "Region 5 (in 20)" in said(dataset)
    assert "sub-031_rest.npy" in said(dataset)


def with_fault(values, change):
    return [change(each.copy()) if number == 6 else each for number, each in enumerate(values)]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (with_fault(SERIES, lambda v: v[:, 1:]), "sub-007_rest.npy has 11 regions, and most files have 12"),
        (with_fault(SERIES, lambda v: v[:15]), "needs 20 usable scans.*sub-007_rest.npy has 15"),
        (with_fault(MATRICES, lambda v: v[1:]), "sub-007_rest.npy is not square"),
        (with_fault(MATRICES, lambda v: v - np.eye(12, k=3) / 5), "sub-007_rest.npy is not symmetric: row"),
        (with_fault(MATRICES, lambda v: 100 * v), "other values are in sub-007_rest.npy"),
    ],
)
def test_a_faulty_file_is_named(tmp_path, values, message):
    with refused(message):
        load(write_study(tmp_path, values, PEOPLE))


def test_what_does_not_fit_is_refused(tmp_path):
    write_study(tmp_path / "series", SERIES, PEOPLE)
    with refused("The files have 12 regions, and schaefer-100 has 100"):
        load(tmp_path / "series", atlas="schaefer-100")
    with refused("tangent measure is computed from series"):
        load(write_study(tmp_path / "matrices", MATRICES, PEOPLE), connectivity="tangent")


def test_tables_that_are_not_like_scans_are_not_taken_for_series(tmp_path):
    rng = np.random.default_rng(0)
    write_study(tmp_path, rng.normal(size=(20, 60, 5)), PEOPLE, lambda f, s, v: np.savetxt(f / f"{s}_trials.txt", v))
    with refused("its rows do not follow each other as scans do"):
        load(tmp_path)


def test_a_table_names_the_regions_and_gives_their_networks_and_places(tmp_path):
    dataset = load(write_study(tmp_path, SERIES, PEOPLE, networks=True))
    assert list(dataset.regions.names) == NAMES
    assert dataset.networks["Right Ff"] == "third"
    assert (np.sign(dataset.space.centres(dataset.regions)[:, 0]) == np.repeat([-1, 1], 6)).all()
    write(tmp_path / "regions.tsv", "\n".join(NAMES))
    assert list(load(tmp_path).regions.names) == NAMES


def test_the_folders_table_gives_the_order_of_an_atlass_regions(tmp_path):
    series, people = simulate(8, 116)
    names = np.roll(list(bundled_names("schaefer-100+tian").values()), -16)  # the subcortex comes last
    write(write_study(tmp_path, series, people) / "regions.tsv", "\n".join(names))
    dataset = load(tmp_path, atlas="schaefer-100+tian")
    assert dataset.space.connection_names().iloc[0].tolist() == names[:2].tolist()
    assert dataset.space.nodes.parcellation is not None


def test_xcp_ds_motion_becomes_a_column(tmp_path):
    def save(folder, subject, values):
        MATRIX_FORMATS["XCP-D"](folder, subject, values)
        motion = table({"framewise_displacement": [0, int(subject[4:]) / 50]})
        motion.to_csv(folder / subject / "func" / f"{subject}_task-rest_motion.tsv", sep="\t", index=False)

    dataset = load(write_study(tmp_path, MATRICES, PEOPLE.drop(columns="mean_fd"), save), confounds=["mean_fd"])
    np.testing.assert_allclose(dataset.targets.confounds["mean_fd"], np.arange(1, 21) / 100)


def test_a_length_that_follows_the_target_is_warned_of_where_it_matters(tmp_path):
    write_study(tmp_path, [values[: 50 if row % 2 else None] for row, values in enumerate(SERIES)], PEOPLE)
    assert "usable scans goes with the target" in said(load(tmp_path, connectivity="partial"))
    assert "goes with the target" not in said(load(tmp_path))
    assert "goes with the target" not in said(load(write_study(tmp_path, SERIES, PEOPLE), connectivity="partial"))
