"""How well models do in people and sites that they have not seen, on the ABIDE and pain data.

REGIONLENS_TEST_DATA=… python -m benchmarks.new_people [probabilities] [sites]
"""

import os
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from sklearn.linear_model import LogisticRegression

import regionlens as rl
from benchmarks.record import print_header, print_row

QUICK = {"region_permutations": 100, "progress": False}
THICKNESS = ["lh.aparc_table_thickness.tsv", "rh.aparc_table_thickness.tsv"]
N_BINS, N_DRAWS = 5, 500


def real_data() -> Path:
    return Path(os.environ["REGIONLENS_TEST_DATA"])


def abide_thickness() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read ABIDE's 68 thicknesses and its phenotypes, with the same rows."""
    data = rl.read(real_data() / "abide", target="DX_GROUP", features=THICKNESS, progress=False)
    columns = [f"{data.region_names[label]}_thickness" for label in data.regions]
    phenotypes = pd.read_csv(real_data() / "abide" / "phenotypes.csv").drop_duplicates("FILE_ID").set_index("FILE_ID")
    people = phenotypes.loc[data.names].drop(columns=["SUB_ID", "FIQ"]).rename_axis("subject")
    return pd.DataFrame(data.X, people.index, columns), people


def calibration_error(probabilities: np.ndarray, is_first: np.ndarray) -> float:
    """Average the distance between the stated and the observed share, in bins of equal size."""
    bins = np.array_split(np.argsort(probabilities), N_BINS)
    return float(np.mean([abs(probabilities[rows].mean() - is_first[rows].mean()) for rows in bins]))


def print_calibration(title: str, rows: pd.DataFrame, first_class: str) -> None:
    probabilities, is_first = rows["probability"].to_numpy(), (rows["true"] == first_class).to_numpy()
    brier, of_shares = np.mean((probabilities - is_first) ** 2), is_first.var()
    slope = LogisticRegression(C=1e6).fit(special.logit(probabilities)[:, None], is_first).coef_.item()
    draws = np.random.default_rng(0).random((N_DRAWS, len(rows))) < probabilities
    if_perfect = np.quantile([calibration_error(probabilities, drawn) for drawn in draws], 0.95)
    error = calibration_error(probabilities, is_first)
    print_row(title, f"{brier:.3f} ({of_shares:.3f})", f"{slope:.2f}", f"{100 * error:.1f} ({100 * if_perfect:.1f})")


def in_new_people(X: Any, table: pd.DataFrame, folds: list[tuple[Any, Any]], **options: Any) -> pd.DataFrame:
    """Analyse each fold's training samples, and apply the result to its other samples."""

    def part(rows: np.ndarray) -> tuple[Any, pd.DataFrame]:
        if isinstance(X, pd.DataFrame):
            return X.iloc[rows], table.iloc[rows]
        return X[rows], table.iloc[rows].reset_index(drop=True)

    predictions = []
    for train, test in folds:
        (first, first_table), (new, new_table) = part(train), part(test)
        result = rl.run(first, table=first_table, **options, **QUICK)
        predictions.append(
            rl.apply(result, new, table=new_table, confirm="different-people", progress=False).predictions
        )
    return pd.concat(predictions)


def probabilities() -> None:
    print_header("Probabilities", "Brier score (of the shares alone)", "Slope", "Error, points (limit if perfect)")
    pain = rl.read(real_data() / "pain", space="mni", progress=False)
    table = pd.DataFrame({"condition": pain.y, "subject": pain.groups})
    applied, held_out = in_new_people(pain.X, table, pain.folds, atlas=pain.regions), rl.run(pain, **QUICK).predictions
    for method in ("svm", "mkl"):
        print_calibration(f"Pain, `{method}`, `apply`", applied[applied["method"] == method], "heat")
        print_calibration(f"Pain, `{method}`, `run`", held_out[held_out["method"] == method], "heat")

    X, people = abide_thickness()
    for title, target in (("Autism", "DX_GROUP"), ("Sex", "SEX")):
        data, options = rl.read(X, table=people, target=target, progress=False), {"target": target, "methods": "svm"}
        rows = people.index.get_indexer(data.names)
        folds = [(rows[train], rows[test]) for train, test in data.folds]
        print_calibration(f"{title}, `svm`, `apply`", in_new_people(X, people, folds, **options), "1")
        print_calibration(f"{title}, `svm`, `run`", rl.run(data, methods="svm", **QUICK).predictions, "1")
    by_site = [
        (np.flatnonzero(people["SITE_ID"] != site), np.flatnonzero(people["SITE_ID"] == site))
        for site in people["SITE_ID"].unique()
    ]
    at_new_sites = in_new_people(X, people, by_site, target="DX_GROUP", methods="svm")
    print_calibration("Autism, `svm`, `apply` at a new site", at_new_sites, "1")


def sites() -> None:
    """Hold out each site, and predict the age of its patients, with and without its controls as the reference."""
    X, people = abide_thickness()
    options = {"target": "AGE_AT_SCAN", "task": "regression", "methods": "ridge", **QUICK}
    predictions: dict[str, dict[str, pd.DataFrame]] = {}
    for site in people["SITE_ID"].unique():
        is_new = people["SITE_ID"] == site
        plain, harmonised = (
            rl.run(X[~is_new], table=people[~is_new], harmonise=by, **options) for by in (None, "SITE_ID")
        )
        ways = {
            "As it is": (plain, {"keep": "DX_GROUP=1"}),
            "`--reference`": (plain, {"reference": "DX_GROUP=2"}),
            "`--harmonise` and `--reference`": (harmonised, {"reference": "DX_GROUP=2"}),
        }
        for way, (model, choice) in ways.items():
            applied = rl.apply(
                model, X[is_new], table=people[is_new], confirm="different-people", progress=False, **choice
            )
            predictions.setdefault(way, {})[site] = applied.predictions

    print_header("Age at a new site", "MAE, years", "r within sites", "Sites that gain", "Worst site's bias", "Flagged")
    rows_by_way = {way: pd.concat(rows) for way, rows in predictions.items()}
    plain = rows_by_way["As it is"]
    controls = people.query("DX_GROUP == 2").groupby("SITE_ID")["AGE_AT_SCAN"].mean()
    rows_by_way["No model: the controls' mean age"] = plain.assign(predicted=controls[plain.index.droplevel(1)].values)
    plain_errors = (plain["predicted"] - plain["true"]).abs().groupby(level=0).mean()
    for way, rows in rows_by_way.items():
        errors, ages = rows["predicted"] - rows["true"], rows[["true", "predicted"]]
        within = ages - ages.groupby(level=0).transform("mean")
        n_gaining = (errors.abs().groupby(level=0).mean() < plain_errors).sum()
        has_model = not way.startswith("No model")
        print_row(
            way,
            f"{errors.abs().mean():.2f}",
            f"{within['true'].corr(within['predicted']):.2f}" if has_model else "",
            f"{n_gaining} of {len(plain_errors)}" if rows is not plain else "",
            f"{max(errors.groupby(level=0).mean(), key=abs):+.1f}",
            f"{rows['outside'].mean():.1%}" if has_model else "",
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part_name in sys.argv[1:] or ("probabilities", "sites"):
        {"probabilities": probabilities, "sites": sites}[part_name]()
