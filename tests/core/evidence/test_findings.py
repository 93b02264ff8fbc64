"""What is said of regions whose effects, ranks and kinds are known."""

import numpy as np
import pandas as pd
import pytest

import regionlens as rl
from regionlens.core.reporting.evidence import informs_by, rank_by_evidence
from regionlens.core.reporting.headline import headline
from regionlens.core.reporting.results_text import results_paragraph

N_PEOPLE, N_COLUMNS = 2000, 24


def where(tmp_path, effects):
    """The headline's second sentence, for a cohort whose first columns differ between two classes by `effects`."""
    rng, is_patient = np.random.default_rng(0), np.arange(N_PEOPLE) % 2
    values = rng.standard_normal((N_PEOPLE, N_COLUMNS))
    values[:, : len(effects)] += np.outer(is_patient, effects)
    table = pd.DataFrame(values).add_prefix("measure_")
    table.insert(0, "diagnosis", np.where(is_patient, "patient", "control"))
    table.insert(0, "subject", [f"sub-{number}" for number in range(N_PEOPLE)])
    table.to_csv(tmp_path / "cohort.csv", index=False)
    result = rl.run(tmp_path / "cohort.csv", target="diagnosis", methods="glm", region_permutations=200, progress=False)
    return headline(result._result)[1]


@pytest.mark.slow
def test_equal_effects_everywhere_are_called_widespread_and_none_is_named(tmp_path):
    sentence = where(tmp_path, [0.4] * N_COLUMNS)
    assert sentence.startswith("24 of 24 ") and "widespread" in sentence and "measure" not in sentence


def test_the_two_that_stand_out_from_widespread_effects_are_named(tmp_path):
    start, _, named = where(tmp_path, [1.5, 1.2] + [0.4] * (N_COLUMNS - 2)).partition("Clearly among the strongest are")
    assert start.startswith("24 of 24 ") and named.replace("_", " ") == " measure 0 and measure 1."


def test_a_study_too_small_to_find_anything_does_not_read_as_a_null_finding():
    X = np.random.default_rng(0).standard_normal((8, 20)) + 5 * (np.arange(8) % 2)[:, None]
    result = rl.run(X, y=np.arange(8) % 2, groups=np.arange(8) // 2, atlas=np.repeat([1, 2], 10), methods="glm")._result
    assert "too few samples" in headline(result)[1] and "could not be under 0.12" in results_paragraph(result)


def test_supported_regions_come_first_and_then_the_larger_effect():
    regions = pd.DataFrame(
        {"p_fwe": [0.3, 0.01, np.nan, 0.04], "z": [1, 9, np.nan, 4], "pattern_effect": [0.9, 0.4, np.nan, 0.6]}
    )
    assert rank_by_evidence(regions).index.tolist() == [3, 1, 0]


@pytest.mark.parametrize(
    ("p_fwe", "p_level", "p_pattern", "word"),
    [
        (0.01, 0.01, 0.5, "level"),
        (0.01, 0.5, 0.01, "pattern"),
        (0.01, 0.05, 0.05, "both"),
        (0.01, 0.06, 0.06, "unclear"),
        (0.05, 0.06, np.nan, "level"),
        (0.06, 0.01, 0.01, ""),
    ],
)
def test_a_word_says_how_a_supported_region_informs(p_fwe, p_level, p_pattern, word):
    assert informs_by(pd.Series({"p_fwe": p_fwe, "p_level": p_level, "p_pattern": p_pattern})) == word
