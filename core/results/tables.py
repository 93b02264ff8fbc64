"""An analysis as the tables of its result. docs/results.md describes every column."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from ..analysis.analyse import Analysis
from ..analysis.gaps import compare_gaps
from ..analysis.method_run import MethodResult
from ..base.arrays import Array
from ..data.dataset import Dataset
from ..data.feature_groups import FeatureGroups
from ..data.spaces.plain_names import plain_names
from ..evidence.pattern_effect import EFFECT_COLUMNS
from ..evidence.refit import RefitNull
from ..evidence.region_test import RegionTest
from ..readouts.ranking import Ranking, ranks

NamedTables = Iterator[tuple[str, pd.DataFrame]]  # those of one name are stacked
PLACE_COLUMNS = ("x_mm", "y_mm", "z_mm")
_BANDS = {"low": 0.05, "median": 0.5, "high": 0.95}


def map_names(dataset: Dataset, count: int) -> list[str]:
    """Say what each of a readout's `count` maps stands for: a class, the contrast of two, or the target."""
    classes = dataset.targets.classes
    return list(classes) if count > 1 else [" vs ".join(classes) or dataset.target_name]


def analysis_tables(analysis: Analysis) -> dict[str, pd.DataFrame]:
    """Make all of an analysis's tables, by name. The methods' rows are stacked within each."""
    pieces: dict[str, list[pd.DataFrame]] = {}
    for result in analysis.methods:
        for name, table in (*_fitting_tables(analysis.dataset, result), *_ranking_tables(analysis.dataset, result)):
            pieces.setdefault(name, []).append(table)
    tables = {"regions": _region_table(analysis)}
    for name, of_methods in pieces.items():
        tables[name] = pd.concat(of_methods, ignore_index=True)
    if classes := analysis.dataset.scored_task.classes:
        tables["confusion"] = count_confusions(tables["predictions"], list(classes))
    if len(analysis.dataset.spaces) > 1:
        tables |= _sum_tables(analysis, tables["regions"])
    return tables


def count_confusions(predictions: pd.DataFrame, classes: list[str]) -> pd.DataFrame:
    """Make confusion.tsv from predictions.tsv, with a row for every method and pair of classes."""
    keys = ["method", "true", "predicted"]
    cells = pd.MultiIndex.from_product([predictions["method"].unique(), classes, classes], names=keys)
    return predictions.groupby(keys).size().reindex(cells, fill_value=0).reset_index(name="n")


def _sum_tables(analysis: Analysis, regions: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Sum the readouts' shares by modality and by region. The first table also has each modality's score alone."""
    readouts = [name for result in analysis.methods for name in result.rankings]
    names = pd.Index(analysis.dataset.spaces, name="modality")
    modalities = regions.groupby("modality")[readouts].sum().reindex(names)
    for result in analysis.methods:
        assert result.single_modalities is not None
        scores = {name: (alone.score, *alone.interval) for name, alone in result.single_modalities.scores.items()}
        columns = [f"{result.method.name}_score{end}" for end in ("", "_low", "_high")]
        modalities = modalities.join(pd.DataFrame.from_dict(scores, "index", columns=columns))
    by_region = regions.groupby(["region", "name"], sort=False)[readouts].sum(min_count=1)
    return {"modalities": modalities.reset_index(), "region_sums": by_region.reset_index()}


def region_columns(dataset: Dataset, **leading: object) -> pd.DataFrame:
    """Make the columns that say which region each row is, after any `leading` columns of one value."""
    regions = dataset.regions
    table = pd.DataFrame({**leading, "label": regions.labels, "region": regions.names})
    return table.assign(modality=regions.modalities) if len(set(regions.modalities)) > 1 else table


def bare_region_table(dataset: Dataset) -> pd.DataFrame:
    """Make regions.tsv for data that were not analysed: each region's name, size and place."""
    regions = dataset.regions
    places = dict(zip(PLACE_COLUMNS, dataset.space.centres(regions).T, strict=True))
    table = region_columns(dataset).assign(voxels=regions.sizes, **places)
    table.insert(2, "name", plain_names(regions.names))
    return table if dataset.has_atlas else table.iloc[:0]


def _region_table(analysis: Analysis) -> pd.DataFrame:
    """Make regions.tsv: each region's readouts, evidence, place and statistics. It has no rows without an atlas."""
    dataset, regions = analysis.dataset, analysis.dataset.regions
    scores, expected_ranks = readout_columns({each.method.name: each.rankings for each in analysis.methods}, regions)
    evidence = evidence_columns(analysis.region_test)
    leading = {name: evidence.pop(name) for name in ("p_fwe", "z", "p_uncorrected", "mean_effect")}
    places = dict(zip(PLACE_COLUMNS, dataset.space.centres(regions).T, strict=True))
    table = region_columns(dataset).assign(voxels=regions.sizes, **scores, **leading, **expected_ranks, **places)
    table.insert(2, "name", plain_names(regions.names))
    table = table.assign(**analysis.statistics).assign(**evidence)
    if dataset.networks:
        table["network"] = table["region"].map(dataset.networks)
    return table if dataset.has_atlas else table.iloc[:0]


def readout_columns(
    by_method: Mapping[str, Mapping[str, Ranking]], regions: FeatureGroups
) -> tuple[dict[str, Array], dict[str, Array]]:
    """Make the columns of the readouts' scores, and those of their expected ranks."""
    scores, expected_ranks = {}, {}
    for method, rankings in by_method.items():
        for name, ranking in rankings.items():
            scores[name] = ranking.scores
            if ranking.sparse:
                scores[f"{method}_selected_folds"] = np.where(regions.labels, ranking.selected.sum(axis=0), np.nan)
            expected_ranks[f"{name}_expected_rank"] = ranks(ranking.by_fold.mean(axis=1)).mean(axis=0)
    return scores, expected_ranks


def evidence_columns(test: RegionTest | None) -> dict[str, Array | float]:
    """Make the columns of the region test, with a place for the mean effect."""
    if test is None:
        return dict.fromkeys(
            ("p_fwe", "z", "p_uncorrected", "mean_effect", *EFFECT_COLUMNS, "p_level", "p_pattern"), np.nan
        )
    leading = {"p_fwe": test.p, "z": test.z, "p_uncorrected": test.p_uncorrected}
    return {
        **leading,
        "mean_effect": np.nan,
        **test.effects.columns(),
        "p_level": test.p_level,
        "p_pattern": test.p_pattern,
    }


def _fitting_tables(dataset: Dataset, result: MethodResult) -> NamedTables:
    """Yield one method's rows of the tables on its fitting: predictions, folds, tuning and null scores."""
    name = result.method.name
    grid = [model.parameter for model in result.method.pipeline.candidates]
    yield "predictions", _prediction_table(dataset, result)
    yield "fits", _fit_table(dataset, result)
    if len(result.subgroups):
        yield "subgroups", result.subgroups.assign(method=name)[["method", *result.subgroups.columns]]
    if "gap" in result.calibrated and len(gaps := compare_gaps(dataset, result.tested, result.calibrated["gap"])):
        yield "gaps", gaps.assign(method=name)[["method", *gaps.columns]]
    for number, fit in enumerate(result.fits, 1):
        fold_columns = {"method": name, "fold": number}
        losses = fit.fitted.losses
        if losses is not None:
            yield "training", pd.DataFrame({**fold_columns, "step": np.arange(len(losses)), "loss": losses})
        if fit.tuning is not None:
            yield "tuning", pd.DataFrame({**fold_columns, "value": grid, "score": fit.tuning})
    if result.null:
        yield "null_scores", pd.DataFrame({"method": name, "score": result.null.scores})
    for mu, weights in result.weight_path.items():
        yield "weight_path", region_columns(dataset, method=name, mu=mu).assign(weight=weights).query("label > 0")


def _ranking_tables(dataset: Dataset, result: MethodResult) -> NamedTables:
    """Yield one method's rows of the tables on its rankings: each fold's scores, and their range by chance."""
    if not dataset.has_atlas:
        return
    for readout, ranking in result.rankings.items():
        yield from (("folds", table) for table in fold_tables(dataset, readout, ranking))
        if result.null and readout in result.null.region_scores:
            yield "null_regions", _chance_bands(dataset, readout, result.null)


def fold_tables(dataset: Dataset, readout: str, ranking: Ranking) -> Iterator[pd.DataFrame]:
    """Yield a table for each of a readout's maps, with each region's score over all folds and in each."""
    fold_names = [f"fold_{number + 1}" for number in range(len(ranking.by_fold))]
    for index, name in enumerate(map_names(dataset, len(ranking.by_class))):
        overall = region_columns(dataset, readout=readout, **{"class": name}).assign(score=ranking.by_class[index])
        yield pd.concat([overall, pd.DataFrame(ranking.by_fold[:, index].T, columns=fold_names)], axis=1)


def _chance_bands(dataset: Dataset, readout: str, null: RefitNull) -> pd.DataFrame:
    """Tabulate the quantiles of each region's score and frequency of selection over the refit permutations."""
    draws = {"score": null.region_scores[readout], "frequency": null.frequencies[readout]}
    bands = {}
    for measure, values in draws.items():
        for band, quantile in _BANDS.items():
            bands[f"{measure}_{band}"] = np.quantile(values, quantile, axis=0)
    return region_columns(dataset, readout=readout).assign(permutations=len(draws["score"]), **bands)


def _prediction_table(dataset: Dataset, result: MethodResult) -> pd.DataFrame:
    targets, tested = dataset.targets, result.tested
    fold_sizes = [len(fit.fold.test) for fit in result.fits]
    columns = {
        "method": result.method.name,
        "sample": np.array(dataset.sample_names)[tested],
        "group": np.array(dataset.group_names)[targets.groups[tested]],
        "fold": np.repeat(np.arange(len(fold_sizes)) + 1, fold_sizes),
        "true": dataset.scored_task.shown(targets.y[tested]),
        **dataset.scored_task.prediction_columns(result.decisions, result.guesses),
        **result.calibrated,
    }
    return pd.DataFrame(columns).iloc[np.argsort(tested)]


def _fit_table(dataset: Dataset, result: MethodResult) -> pd.DataFrame:
    """Make a row for each fold, with its sizes, its chosen parameter and the solver's report."""
    rows = []
    for number, fit in enumerate(result.fits, 1):
        regions = dataset.regions if fit.selected is None else dataset.regions.take(fit.selected)
        row = {
            "method": result.method.name,
            "fold": number,
            "n_train": len(fit.fold.train),
            "n_test": len(fit.fold.test),
            "n_voxels": regions.n_distinct,
            "parameter": np.nan if fit.model.parameter is None else fit.model.parameter,
        }
        rows.append(row | {name: float(value) for name, value in fit.fitted.solver_report.items()})
    return pd.DataFrame(rows)
