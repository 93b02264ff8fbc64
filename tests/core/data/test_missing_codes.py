import numpy as np
import pandas as pd
import pytest

from regionlens.core.data.layouts.missing_codes import find_suspected_codes
from tests.core.data.files import image, load, noise, runs, said, write
from tests.refusals import refused

RNG = np.random.default_rng(0)
IQ = [str(round(value)) for value in RNG.normal(105, 15, 60)]
AGES = [f"{value:.1f}" for value in RNG.uniform(18, 80, 60)]


@pytest.mark.parametrize(
    ("column", "codes"),
    [
        *((IQ, [code]) for code in ("-9999", "-999", "-99", "-1", "0", "999", "9999.0", "888", "32767", "-12345")),
        *((IQ, codes) for codes in (["255"], ["555"], ["990", "991"], [str(code) for code in range(-9, -3)])),
        (IQ, ["-8888", "-9999", "999"]),
        (IQ[:20], ["-9999"] * 30),
        (AGES, ["-1"]),
        (AGES, ["-9"]),
        (["1", "2"] * 20, ["9"]),
        (["1"] * 20, ["-999"]),
        (["L", "R", "Ambi"] * 10, ["-9999"]),
        ([f"{value:.2f}" for value in RNG.normal(size=50)], ["99"]),
    ],
)
def test_codes_far_outside_a_column_are_found(column, codes):
    assert find_suspected_codes(column + codes) == sorted(set(codes))


@pytest.mark.parametrize(
    "column",
    [
        [*IQ, "99", "88"],
        [*AGES, "99"],
        ["-1", "0", "1"] * 9,
        ["-1", "1"] * 9,
        ["0", "10", "20", "100"] * 5,
        ["0"] * 30 + IQ[:30],
        [str(value) for value in range(-3, 30)],
        [f"{value:.0f}" for value in RNG.lognormal(8, 1.5, 200)],
        [str(value) for value in range(1, 10)],
    ],
)
def test_real_values_are_not(column):
    assert find_suspected_codes(column) == []


def test_in_abide_only_the_code_is_found(real_data):
    table = pd.read_csv(real_data / "abide/phenotypes.csv", dtype=str).drop(columns="SUB_ID")
    found = {name: codes for name in table if (codes := find_suspected_codes(table[name].dropna().tolist()))}
    assert found == {"FIQ": ["-9999"]}


@pytest.fixture
def cohort(tmp_path):
    image(tmp_path / "all.nii", noise(0, 12))
    rows = [f"{993 + i},{'ab'[i % 2]},{-9999 if i in (3, 4) else IQ[i]},{AGES[i]}" for i in range(12)]
    write(tmp_path / "t.csv", "\n".join(["subject,label,iq,age", *rows]))
    return tmp_path


@pytest.mark.parametrize("use", [{"confounds": ["iq"]}, {"target": "iq", "task": "regression"}, {"keep": ["iq<200"]}])
def test_a_code_is_asked_about_wherever_its_column_is_used(cohort, use):
    with refused(r"iq holds -9999 \(2 times\).*--missing -9999") as question:
        load(cohort, **use)
    is_code, is_real = (answer.settings for answer in question.value.answers)
    for settings in (is_code, {"missing": ["-9.999e3", "999"]}):
        found = load(cohort, **use, **settings)
        assert found.group_names == tuple(str(993 + i) for i in range(12) if i not in (3, 4))
        assert "Read codes as not measured: 2 in iq (-9999)" in said(found)
    assert len(load(cohort, **use, **is_real).X) == 12


def test_a_column_that_is_not_used_is_not_asked_about(cohort):
    assert len(load(cohort, confounds=["age"]).X) == 12


def test_naming_one_code_does_not_excuse_another(cohort):
    with refused("-9999"):
        load(cohort, confounds=["iq"], missing=["-1", "age=none"])


def test_codes_in_events_are_asked_about_too(tmp_path):
    rows = [f"{4 + 6 * k},1,{'ab'[k % 2]},{-1 if k == 2 else 0.5 + k / 50}" for k in range(5)]
    runs(tmp_path, "\n".join(["onset,duration,trial_type,rt", *rows]))
    with refused("rt holds -1"):
        load(tmp_path, confounds=["rt"])
    assert load(tmp_path, confounds=["rt"], missing=["-1"]).targets.confounds["rt"].min() == 0.5
