"""An interrupted run of permutations goes on from its finished batches, and only where they still hold."""

import nibabel as nib
import pytest

from regionlens.core.evidence import refit, refit_outcomes
from regionlens.dashboard.cli.main import INTERRUPTED, main
from tests.studies import write_maps

ALL = list(range(0, 40, 5))


@pytest.fixture
def attempt(tmp_path, monkeypatch):
    """Runs the command, and gives the first numbers of the batches that it fitted."""
    data, run_batch = write_maps(tmp_path / "data", effect=0.2), refit._run_batch

    def attempt(*options, out="out", stop_at=None):
        fitted = []

        def watched(inputs, numbers):
            if numbers.start == stop_at:
                raise KeyboardInterrupt
            fitted.append(numbers.start)
            return run_batch(inputs, numbers)

        monkeypatch.setattr(refit, "_run_batch", watched)
        words = ["run", data, "--atlas", data / "atlas.nii.gz", "--methods", "mkl", "--permutations", 40, "--cv", 3]
        code = main(list(map(str, [*words, *options, "--jobs", 1, "--out", tmp_path / out])))
        assert code == (0 if stop_at is None else INTERRUPTED)
        return fitted

    return attempt


@pytest.fixture
def interrupted(attempt, monkeypatch):
    monkeypatch.setattr(refit_outcomes, "_QUIET_SECONDS", 0)
    attempt(stop_at=20)


def test_a_second_try_fits_only_the_rest_and_writes_the_same_tables(attempt, interrupted, tmp_path, capsys):
    assert attempt() == [20, 25, 30, 35] and "going on from the 20 permutations" in capsys.readouterr().err
    assert attempt(out="whole") == ALL
    tables = list((tmp_path / "whole").glob("*.tsv"))
    assert tables and all(path.read_bytes() == (tmp_path / "out" / path.name).read_bytes() for path in tables)
    assert not list(tmp_path.rglob(".*"))


def test_other_settings_start_afresh(attempt, interrupted):
    assert attempt("--seed", 1) == ALL


def test_changed_data_start_afresh(attempt, interrupted, tmp_path):
    image = nib.load(path := tmp_path / "data" / "a_sub-1.nii.gz")
    nib.Nifti1Image(-image.get_fdata(), image.affine).to_filename(path)
    assert attempt() == ALL


@pytest.mark.parametrize("damage", [lambda content: b"", lambda content: content[:300], lambda content: content[::-1]])
def test_a_damaged_batch_is_fitted_again(attempt, interrupted, tmp_path, damage):
    (file,) = tmp_path.rglob("0-5.npz")
    file.write_bytes(damage(file.read_bytes()))
    assert attempt() == [0, 20, 25, 30, 35]


def test_a_short_run_leaves_nothing_behind(attempt, tmp_path):
    attempt(stop_at=20)
    assert [path.name for path in tmp_path.iterdir()] == ["data"]
