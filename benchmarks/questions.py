"""How often clean data meet a needless question, or a warning that two people are one.

python -m benchmarks.questions [--count N]

Each data set is written to files and read as a user's would be. Real ones are random subsets of the test data, which
REGIONLENS_TEST_DATA must name. The command fails if 1% or more of all data sets meet one.
"""

import argparse
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
import pandas as pd

from benchmarks.calibration_designs import Rng
from benchmarks.noise import data_folder
from benchmarks.record import print_header, print_row
from regionlens.core.base.errors import InputError
from regionlens.core.base.workers import one_blas_thread
from regionlens.core.data.sources.load import load_dataset
from regionlens.core.settings import DataSettings

MAX_INTERRUPTED_SHARE = 0.01
Options = dict[str, Any]
_SCANNED_TWICE = "UM_1_0050286"  # in ABIDE, where a warning is right


def _scores(rng: Rng, count: int) -> pd.DataFrame:
    """Draw a target with a normal or a long tail, and the usual confounds."""
    tails = [rng.normal(50, 10, count), rng.lognormal(1, 1, count), 50 + 5 * rng.standard_t(3, count)]
    columns = {"score": tails[rng.integers(3)].round(4), "age": rng.integers(18, 80, count)}
    return pd.DataFrame(columns | {"sex": rng.choice(["F", "M"], count), "motion": rng.gamma(2, 0.1, count).round(3)})


def _between_people(table: pd.DataFrame, folder: Path, rng: Rng) -> Options:
    """Give each person a class, a score and confounds, write the table, and return options chosen at random."""
    table = table.reset_index(drop=True).join(_scores(rng, len(table)))
    table.assign(condition=rng.permutation(np.resize(["a", "b"], len(table)))).to_csv(folder / "all.csv", index=False)
    regression = {"target": "score", "task": "regression"} if rng.random() < 0.5 else {}
    return regression | {"confounds": ["age", "sex", "motion"] if rng.random() < 0.5 else []}


def _real_maps(paired: bool, folder: Path, rng: Rng) -> Options:
    """Write a table of some people's real maps, and return the options that read it."""
    study = data_folder() / rng.choice(["pain", "rejection"])
    table = pd.read_table(study / "samples.tsv")
    chosen = rng.choice(table["subject"].unique(), rng.integers(12, 41), replace=False)
    table = table[table["subject"].isin(chosen)]
    table = table.assign(file=[str(study / name) for name in table["file"]])
    if paired:
        table.to_csv(folder / "all.csv", index=False)
        return {"space": "mni", "table": folder / "all.csv"}
    one_condition = table[table["condition"] == rng.choice(table["condition"].unique())]
    return _between_people(one_condition, folder, rng) | {"space": "mni", "table": folder / "all.csv"}


@cache
def _abide() -> pd.DataFrame:
    tables = [pd.read_table(path, index_col=0) for path in sorted((data_folder() / "abide").glob("*.tsv"))]
    table = pd.concat(tables, axis=1).drop(_SCANNED_TWICE).rename_axis("subject")
    return table.loc[:, ~table.columns.duplicated()].copy()


def _real_table(folder: Path, rng: Rng) -> Options:
    """Write some of ABIDE's people and measures, and return the options that read them."""
    measures = _abide().filter(regex=rng.choice(["thickness$", "area$", "^(?![lr]h_)", "."]))
    return _between_people(measures.sample(rng.integers(20, 200), random_state=rng).reset_index(), folder, rng)


def _simulated_maps(folder: Path, rng: Rng) -> Options:
    count = rng.integers(12, 80)
    nib.Nifti1Image(rng.standard_normal((8, 8, 8, count), np.float32), np.eye(4)).to_filename(folder / "all.nii")
    return _between_people(pd.DataFrame({"subject": range(count)}), folder, rng)


def _simulated_table(folder: Path, rng: Rng) -> Options:
    table = pd.DataFrame(rng.normal(2.5, 0.2, (rng.integers(12, 200), rng.integers(10, 120))).round(3))
    return _between_people(table.add_prefix("roi_").rename_axis("subject").reset_index(), folder, rng)


KINDS: dict[str, Callable[[Path, Rng], Options]] = {
    "Real pairs of maps": partial(_real_maps, True),
    "Real maps, one for each person": partial(_real_maps, False),
    "Real tables": _real_table,
    "Simulated maps": _simulated_maps,
    "Simulated tables": _simulated_table,
}


def interruption(write: Callable[[Path, Rng], Options], seed: int) -> str | None:
    """Load one data set, and return the start of the question or warning that it meets, if any."""
    with tempfile.TemporaryDirectory() as folder:
        options = write(Path(folder), np.random.default_rng(seed))
        try:
            dataset = load_dataset(DataSettings.of(data=folder, **options))
        except InputError as error:
            return error.text[:100]
    return next((note.text[:100] for note in dataset.notes if note.level == "warning"), None)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200, help="data sets of each kind")
    count, interruptions = parser.parse_args().count, Counter[str]()
    print_header("Data", "Met a question or warning")
    for title, write in KINDS.items():
        texts = list(filter(None, (interruption(write, seed) for seed in range(count))))
        interruptions.update(texts)
        print_row(title, f"{len(texts)} of {count}")
    print(*(f"\n{times} × {text}…" for text, times in interruptions.most_common()), sep="")
    return interruptions.total() >= MAX_INTERRUPTED_SHARE * count * len(KINDS)


if __name__ == "__main__":
    with one_blas_thread():
        sys.exit(main())
