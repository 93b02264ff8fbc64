"""A simulated cohort at several sites, as arrays and a table."""

import numpy as np
import pandas as pd

import regionlens as rl

QUICK = {"region_permutations": 100, "jobs": 1, "progress": False}
ATLAS = np.repeat(["insula", "thalamus", "cuneus"], 12)
_PATTERNS = np.random.default_rng(0).normal(size=(3, 36))
AGE_PATTERN = _PATTERNS[1]


def cohort(seed, n=90, sites="ABC", site_size=1.0):
    """Illness, age and motion each have a pattern. Each site has a shift and a scale of its own for every feature."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "subject": [f"s{seed}-{number:03}" for number in range(n)],
            "diagnosis": np.resize(["patient", "control"], n),
            "stage": rng.permutation(np.resize(["early", "middle", "late"], n)),
            "age": rng.uniform(20, 80, n).round(1),
            "motion": rng.normal(size=n).round(2),
            "site": np.array(list(sites))[np.arange(n) // 2 % len(sites)],
        }
    )
    causes = np.column_stack([0.5 * (table["diagnosis"] == "patient"), (table["age"] - 50) / 40, 0.3 * table["motion"]])
    X = causes @ _PATTERNS + rng.standard_normal((n, 36))
    for site in sites:
        of_site = np.random.default_rng(ord(site))
        shift, log_scale = site_size * of_site.normal(size=36), site_size * of_site.normal(0, 0.15, 36)
        X[table["site"] == site] = X[table["site"] == site] * np.exp(log_scale) + shift
    return (X + 10).astype(np.float32), table


def analyse(X, table, target="diagnosis", **options):
    task = "regression" if target == "age" else "classification"
    return rl.run(X, table=table, target=target, **{"task": task, "atlas": ATLAS, "cv": 3} | QUICK | options)


def predict(model, X, table=None, **options):
    return rl.apply(model, X, table=table, jobs=1, progress=False, **options)
