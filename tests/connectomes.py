"""Simulated resting-state series, in which the patients' first three regions share a signal."""

import numpy as np
import pandas as pd

N_REGIONS = 12
NAMES = [f"{side} {name}" for side in ("Left", "Right") for name in ("Aa", "Bb", "Cc", "Dd", "Ee", "Ff")]
NETWORKS = ["first"] * 4 + ["second"] * 4 + ["third"] * 4


def simulate(n_people=40, n_regions=N_REGIONS, effect=0.8, seed=0, n_scans=90):
    """Series of unequal lengths, each region in units of its own, and the table of the people."""
    rng = np.random.default_rng(seed)
    mixing, units = rng.normal(size=(3, n_regions)) / 2, rng.uniform(5, 50, n_regions)
    people = pd.DataFrame(
        {
            "subject": [f"sub-{number:03}" for number in range(1, n_people + 1)],
            "condition": np.resize(["patient", "control"], n_people),
            "site": np.repeat(["north", "south"], n_people // 2),
            "mean_fd": rng.gamma(4, 0.04, n_people).round(4),
        }
    )
    series = []
    for number, condition in enumerate(people["condition"]):
        length = n_scans + 10 * (number % 3) + 1
        values = rng.normal(size=(length, 3)) @ mixing + rng.normal(size=(length, n_regions))
        values[:, :3] += (condition == "patient") * effect * rng.normal(size=(length, 1))
        series.append(((values[1:] + 0.5 * values[:-1]) * units).astype(np.float32))
    return series, people


def save_npy(folder, subject, values):
    np.save(folder / f"{subject}_rest.npy", values)


def write_study(folder, series, people, save=save_npy, networks=False):
    folder.mkdir(parents=True, exist_ok=True)
    people.to_csv(folder / "people.csv", index=False)
    for subject, values in zip(people["subject"], series, strict=True):
        save(folder, subject, values)
    if networks:
        centres = np.random.default_rng(0).uniform(15, 45, (N_REGIONS, 3)).round()
        centres[:6, 0] *= -1
        regions = pd.DataFrame({"index": range(1, N_REGIONS + 1), "name": NAMES, "network": NETWORKS})
        regions.assign(**dict(zip("xyz", centres.T, strict=True))).to_csv(folder / "regions.tsv", sep="\t", index=False)
    return folder


def upper(matrices):
    first, second = np.triu_indices(np.shape(matrices)[-1], 1)
    return np.asarray(matrices)[..., first, second]


def fisher_z(series):
    return np.arctanh(upper([np.corrcoef(values.T) for values in series]))


def connections(dataset):
    """A data set's (samples, connections), in the order of a matrix's upper triangle."""
    return dataset.X[:, dataset.space.distinct_columns]
