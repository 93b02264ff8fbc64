"""What a user would write without Regionlens: python peers.py NAME FOLDER

Each reads the files and cross-validates one model on both cores, with no test of regions, intervals or written result.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd


def _abide(folder: Path, target: str) -> tuple[pd.DataFrame, pd.Series]:
    measures = pd.concat([pd.read_table(path, index_col=0) for path in folder.glob("*.tsv")], axis=1, join="inner")
    people = pd.read_csv(folder / "phenotypes.csv", index_col="FILE_ID")
    return measures.to_numpy(), people.loc[measures.index, target]


def _cross_validate(model: object, X: pd.DataFrame, y: pd.Series, folds: object) -> None:
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    print(cross_val_score(make_pipeline(StandardScaler(), model), X, y, cv=folds, n_jobs=-1).mean())


def linear_svc(folder: Path) -> None:
    from sklearn.model_selection import StratifiedKFold
    from sklearn.svm import LinearSVC

    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    _cross_validate(LinearSVC(), *_abide(folder, "SITE_ID"), folds)


def ridge_cv(folder: Path) -> None:
    from sklearn.linear_model import RidgeCV
    from sklearn.model_selection import KFold

    folds = KFold(10, shuffle=True, random_state=0)
    _cross_validate(RidgeCV(np.logspace(-1, 8, 10)), *_abide(folder, "AGE_AT_SCAN"), folds)


def decoder(folder: Path) -> None:
    from nilearn.decoding import Decoder
    from sklearn.model_selection import GroupKFold

    table = pd.read_table(folder / "samples.tsv")
    model = Decoder(
        "svc_l2", cv=GroupKFold(10), param_grid={"C": [1.0]}, screening_percentile=100, standardize=None, n_jobs=-1
    )
    print(model.fit([folder / name for name in table["file"]], table["condition"], table["subject"]).cv_scores_)


if __name__ == "__main__":
    {"LinearSVC": linear_svc, "RidgeCV": ridge_cv, "Decoder": decoder}[sys.argv[1]](Path(sys.argv[2]))
