"""What an analysis of connectomes finds where the truth is known, and all that follows from one."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import regionlens as rl
from tests.connectomes import NAMES, fisher_z, simulate, write_study
from tests.refusals import refused

SERIES, PEOPLE = simulate(60, effect=1.2)
QUIET = {"progress": False, "region_permutations": 500}
PLANTED = {(NAMES[0], NAMES[1]), (NAMES[0], NAMES[2]), (NAMES[1], NAMES[2])}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("rest"), SERIES, PEOPLE, networks=True)


@pytest.fixture(scope="module")
def result(study):
    return rl.run(study, classes=["patient", "control"], lesions=True, **QUIET)


def test_the_planted_connections_lead_with_students_t(result):
    table, z = result.table("connections"), fisher_z(SERIES)
    np.testing.assert_allclose(table["t"], stats.ttest_ind(z[::2], z[1::2]).statistic, atol=1e-2)
    leading = table.nlargest(3, "t")
    assert set(zip(leading["region_a"], leading["region_b"], strict=True)) == PLANTED
    assert (leading["p_fwe"] <= 0.01).all()
    assert (table.query("region_a not in @NAMES[:3]")["p_fwe"] > 0.05).all()


def test_the_planted_network_and_pair_lead_in_every_way(result):
    networks, pairs = result.table("networks").set_index("network"), result.table("network_pairs")
    for column in ("pattern_effect", "svm_nw", "mkl_d", "lesion_drop"):
        assert networks[column].idxmax() == "first"
    np.testing.assert_allclose(networks["mkl_d"], result.regions.groupby("network")["mkl_d"].sum(), atol=1e-3)
    assert networks["voxels"].tolist() == [6 + 4 * 8] * 3  # each connection counts once
    assert pairs["connections"].tolist() == [6, 16, 16, 6, 16, 6]
    assert pairs["pattern_effect"].idxmax() == pairs["mkl_d"].idxmax() == 0
    assert pairs["p_fwe"].idxmin() == 0


def test_motion_that_follows_the_target_is_reported_until_it_is_a_confound():
    people = PEOPLE.assign(mean_fd=PEOPLE["mean_fd"] + 0.15 * (PEOPLE["condition"] == "patient"))
    options = {"table": people, "classes": ["patient", "control"], "methods": "svm", **QUIET}
    with pytest.warns(UserWarning, match=r"head motion \(mean_fd\) goes with condition.*confounds='mean_fd'"):
        motion = rl.run(SERIES, **options).summary["motion"]
    t = stats.ttest_ind(people["mean_fd"][::2], people["mean_fd"][1::2]).statistic
    assert motion["effect"] == pytest.approx(t * np.sqrt(4 / 60), rel=0.02)
    with warnings.catch_warnings(action="error", category=UserWarning):
        assert "was taken off as a confound" in repr(rl.run(SERIES, confounds="mean_fd", **options))


@pytest.mark.parametrize(
    "options",
    [
        {"methods": ["svm", "mkl_enet", "glm", "backprop2"], "connectivity": "partial"},
        {"connectivity": "tangent", "harmonise": "site", "confounds": "mean_fd"},
        {"connectivity": "tangent", "group": "site", "own_scores": True},
        {"connectivity": "tangent", "methods": "svm", "anova": 0.05, "permutations": 20},
    ],
)
def test_other_models_and_designs_find_the_planted_regions(study, options):
    result = rl.run(study, **options, **QUIET)
    assert (result.scores["auc"] > 0.85).all()
    assert result.regions.nlargest(1, "pattern_effect")["region"].item() in NAMES[:3]


@pytest.mark.parametrize("connectivity", ["correlation", "tangent"])
def test_an_exported_model_predicts_each_new_person_alone_as_among_others(study, tmp_path, connectivity):
    rl.run(study, connectivity=connectivity, drop="site=south", **QUIET).export(tmp_path / "model.zip")
    everyone = rl.apply(tmp_path / "model.zip", study, keep="site=south", progress=False)
    assert (everyone.scores["auc"] > 0.85).all()
    alone = rl.apply(tmp_path / "model.zip", SERIES[-1:], progress=False)
    among_others = everyone.predictions.query("sample == 'sub-060_rest.npy'")
    np.testing.assert_allclose(alone.predictions["decision"], among_others["decision"], atol=1e-4)
    with refused("The files have 11 regions, and the model has 12"):
        rl.apply(tmp_path / "model.zip", [SERIES[0][:, 1:]], progress=False)


def test_two_cohorts_share_the_planted_pattern(study):
    north, south = (rl.run(study, keep=f"site={site}", methods="svm", **QUIET) for site in ("north", "south"))
    regions = rl.compare(north, south, progress=False).set_index("region")
    assert regions["p_shared"].idxmin() in NAMES[:3]
    assert (regions["p_differ"] > 0.05).all()


def test_the_bench_plants_where_no_other_region_sees_it(study):
    bench = rl.bench(study, scenarios=["few", "noisy"], strengths=1, repeats=3, methods="svm", progress=False)
    detection = bench.table("detection")
    assert (detection["power"] == 1).all()
    assert (detection["false_findings"] < 1).all()


def test_the_report_and_figures_have_the_connections(result, tmp_path):
    result.report(tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    for words in ("Supported connections", "Pairs of networks", "each connection counts in two regions"):
        assert words in text


def test_the_real_cohort_gives_the_published_values(real_data):
    with pytest.warns(UserWarning, match="look like one person's"):  # ABIDE has one scan under two IDs
        samples = rl.read(
            real_data / "rest", target="DX_GROUP", confounds=["SITE_ID", "func_mean_fd", "AGE_AT_SCAN", "SEX"]
        )
    result = rl.run(samples, methods="svm", region_permutations=1000)
    assert (result.summary["n_samples"], len(result.regions)) == (850, 110)
    assert 0.67 < result.scores.loc["svm", "auc"] < 0.72
    assert (result.regions["p_fwe"] <= 0.05).all()
    assert 90 < (result.table("connections")["p_fwe"] <= 0.05).sum() < 150


def repeated_runs(seed):
    """Three matrices of each of 48 people in four sites, which share most of their noise."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"subject": range(48), "condition": ["patient", "control"] * 24, "site": [*"ABCD" * 12]})
    table = table.assign(site=sorted(table["site"])).loc[np.repeat(range(48), 3)].reset_index(drop=True)
    matrices = np.repeat(rng.normal(size=(48, 8, 8)), 3, axis=0) + 0.6 * rng.normal(size=(144, 8, 8)) + 9
    return matrices + matrices.mT, table


def test_a_persons_runs_are_not_independent_when_sites_are_held_out():
    found = []
    for seed in range(12):
        matrices, table = repeated_runs(seed)
        result = rl.run(matrices, table=table, group="site", methods="svm", **QUIET)
        found.append([(result.table(name)["p_fwe"] <= 0.05).any() for name in ("regions", "connections")])
    assert (np.sum(found, axis=0) <= 2).all()  # permuting single runs finds something in most studies


def test_a_connections_sign_is_that_of_the_peoples_means_free_of_the_confound():
    matrices, table = repeated_runs(0)
    rng, is_patient = np.random.default_rng(1), (table["condition"] == "patient").to_numpy()
    between, within = np.repeat(rng.normal(size=48), 3) + 2 * is_patient, 4 * rng.normal(size=144)
    within -= np.repeat(within.reshape(48, 3).mean(axis=1), 3)
    matrices[:, 0, 1] = matrices[:, 1, 0] = matrices[:, 0, 1] + 4 * is_patient + 5 * within
    options = {"confounds": "dose", "classes": ["patient", "control"], "methods": "svm", **QUIET}
    first = rl.run(matrices, table=table.assign(dose=between + within), **options).table("connections").iloc[0]
    assert first["t"] > 3
    assert first["mean_effect"] > 1


def test_regions_are_compared_only_where_their_names_agree():
    def analysed(series, names):
        return rl.run(series, table=PEOPLE, atlas_labels=names, methods="svm", **QUIET)

    first, reversed_columns = analysed(SERIES, NAMES), analysed([values[:, ::-1] for values in SERIES], NAMES[::-1])
    for pair in ((first, reversed_columns), (analysed(SERIES, None), analysed(simulate(60, 20)[0], None))):
        with refused("atlas"):
            rl.compare(*pair, progress=False)
