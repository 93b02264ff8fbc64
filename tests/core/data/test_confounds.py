import numpy as np
import pandas as pd
import pytest

from regionlens.core.data.sampling.confounds import is_categorical
from regionlens.core.fitting.folds import make_folds
from regionlens.core.settings import DataSettings, RunSettings
from tests.core.commands import run_analysis
from tests.core.data.files import image
from tests.core.synthetic import targets_of
from tests.refusals import refused

CODES = ["11", "52", "23"] * 8
DECIMALS = [f"{value:.2f}" for value in np.random.default_rng(0).normal(size=24)]
SPREAD = [str(value) for value in range(90, 114)]


def judged(cells, name, **settings):
    return is_categorical(cells, name, DataSettings(data=".", **settings))


@pytest.mark.parametrize(
    ("cells", "name", "categorical"),
    [
        (["NYU", "UCLA"] * 5, "age", True),
        (DECIMALS, "scanner", False),
        (DECIMALS, "site_id", False),
        (SPREAD, "wasi", False),
        (CODES, "SITEID", True),
        (CODES, "Scan site", True),
        (CODES, "age_years", False),
        (["1", "2"] * 5, "sex", False),
    ],
)
def test_the_values_decide_and_the_name_only_settles_a_doubt(cells, name, categorical):
    assert judged(cells, name) is categorical


@pytest.mark.parametrize(("cells", "name"), [(CODES, "hospital"), (SPREAD, "site"), (["1.5", "3", "7"] * 8, "scanner")])
def test_numbers_that_could_be_codes_are_asked_about(cells, name):
    with refused(f"--categorical {name} or --numeric {name}") as question:
        judged(cells, name)
    assert [judged(cells, name, **answer.settings) for answer in question.value.answers] == [True, False]


def with_sites(sites, groups=None):
    indicators = {f"site={site}": (sites == site).astype(float) for site in np.unique(sites)}
    return targets_of(np.random.default_rng(0).normal(size=len(sites)), groups, **indicators)


def test_many_small_sites_that_are_counted_from_one_are_asked_about():
    with refused("--categorical loc"):
        is_categorical([str(i % 20 + 1) for i in range(48)], "loc", DataSettings(data="."))


def test_a_site_cannot_be_held_out_and_removed():
    sites = np.arange(60) // 10
    with refused(r"site=0.*would not be removed.*another --group"):
        make_folds(with_sites(sites, groups=sites), None, 0)


def test_a_site_of_one_person_is_named_with_the_rule_that_leaves_it_out():
    with refused("--drop site=2"):
        make_folds(with_sites(np.repeat([0, 1, 2], [20, 20, 1])), None, 0)


def test_an_unseen_combination_of_known_values_is_refused_too():
    """In training, site and scanner always go together, so their effects cannot be parted for the last group."""
    groups = np.arange(30) // 6
    site, scanner = (groups % 2).astype(float), np.where(groups == 4, 1, groups % 2).astype(float)
    with refused("confound site, scanner"):
        make_folds(targets_of(np.arange(30) % 2, groups, site=site, scanner=scanner), None, 0)


@pytest.mark.parametrize("seed", range(10))
def test_small_sites_are_spread_over_the_folds(seed):
    sites = np.repeat(np.arange(7), [28, 2, 2, 2, 2, 2, 2])
    assert all(len(set(sites[fold.train])) == 7 for fold in make_folds(with_sites(sites), "5", seed))


@pytest.fixture(scope="module")
def abide(real_data, tmp_path_factory):
    """ABIDE's 68 thicknesses as the voxels of one 4D image, for the people with no zero among them."""
    folder = tmp_path_factory.mktemp("abide")
    sides = [
        pd.read_csv(real_data / f"abide/{side}.aparc_table_thickness.tsv", sep="\t", index_col=0)
        for side in ("lh", "rh")
    ]
    thickness = pd.concat(sides, axis=1).filter(regex=r"^[lr]h_(?!Mean)")
    thickness = thickness[(thickness > 0).all(axis=1)]
    people = pd.read_csv(real_data / "abide/phenotypes.csv").set_index("FILE_ID").loc[thickness.index]
    image(folder / "thickness.nii", thickness.to_numpy().T.reshape(17, 2, 2, -1))
    people.assign(hospital=pd.factorize(people["SITE_ID"])[0]).to_csv(folder / "people.csv", index=False)
    return {"data": folder, "task": "regression", "target": "AGE_AT_SCAN", "kind": "maps"}


def test_abides_ages_free_of_site_are_honest_or_refused(abide):
    def score(**settings):
        return run_analysis(RunSettings(**abide, **settings)).summary.methods["ridge"].r

    with refused("would not be removed"):
        score(group="SITE_ID", confounds=("SITE_ID",))
    with refused("--categorical hospital"):
        score(group="SUB_ID", confounds=("hospital", "SEX"))
    with refused("FIQ holds -9999"):
        score(group="SUB_ID", confounds=("FIQ",))
    assert score(group="SUB_ID", confounds=("hospital", "SEX"), categorical=("hospital",)) == pytest.approx(
        0.45, abs=0.02
    )
