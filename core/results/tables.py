"""An analysis as the tables of its result. docs/results.md describes every column."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..analysis.analyse import Analysis, MethodResult
from ..data.dataset import Dataset
from ..data.spaces.plain_names import plain_names
from ..evidence.pattern_effect import EFFECT_COLUMNS
from ..evidence.refit import RefitNull
from ..readouts.ranking import Ranking, ranks

NamedTables = Iterator[tuple[str, pd.DataFrame]]  # those of one name are stacked
PLACE_COLUMNS = ("x_mm", "y_mm", "z_mm")
_BANDS = {"low": 0.05, "median": 0.5, "high": 0.95}


def map_names(dataset: Dataset, count: int) -> list[str]:
    """What each of a readout's maps stands for."""
    classes = dataset.targets.classes
    return list(classes) if count > 1 else [" vs ".join(classes) or dataset.target_name]


def analysis_tables(analysis: Analysis) -> dict[str, pd.DataFrame]:
    parts: dict[str, list[pd.DataFrame]] = {}
    for result in analysis.methods:
        for name, table in (*_fitting(analysis.dataset, result), *_rankings(analysis.dataset, result)):
            parts.setdefault(name, []).append(table)
    regions = _regions(analysis)
    tables = {"regions": regions} | {name: pd.concat(own, ignore_index=True) for name, own in parts.items()}
    return tables | (_sums(analysis, regions) if len(analysis.dataset.spaces) > 1 else {})


def _sums(analysis: Analysis, regions: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The readouts' shares by modality, with each one's score alone, and by region."""
    readouts = [name for result in analysis.methods for name in result.rankings]
    names = pd.Index(analysis.dataset.spaces, name="modality")
    modalities = regions.groupby("modality")[readouts].sum().reindex(names)
    for result in analysis.methods:
        assert result.single_modalities is not None
        scores = {name: (own.score, *own.interval) for name, own in result.single_modalities.scores.items()}
        columns = [f"{result.method.name}_score{end}" for end in ("", "_low", "_high")]
        modalities = modalities.join(pd.DataFrame.from_dict(scores, "index", columns=columns))
    by_region = regions.groupby(["region", "name"], sort=False)[readouts].sum(min_count=1)
    return {"modalities": modalities.reset_index(), "region_sums": by_region.reset_index()}


def _identity(dataset: Dataset, **leading: object) -> pd.DataFrame:
    """The columns that say which region a row is."""
    regions = dataset.regions
    table = pd.DataFrame({**leading, "label": regions.labels, "region": regions.names})
    return table.assign(modality=regions.modalities) if len(set(regions.modalities)) > 1 else table


def _regions(analysis: Analysis) -> pd.DataFrame:
    dataset, regions = analysis.dataset, analysis.dataset.regions
    scores, expected_ranks = {}, {}
    for result in analysis.methods:
        for name, ranking in result.rankings.items():
            scores[name] = ranking.scores
            if ranking.sparse:
                counts = ranking.selected.sum(axis=0)
                scores[f"{result.method.name}_selected_folds"] = np.where(regions.labels, counts, np.nan)
            expected_ranks[f"{name}_expected_rank"] = ranks(ranking.by_fold.mean(axis=1)).mean(axis=0)
    test = analysis.region_test
    evidence = {
        "p_fwe": test.p if test else np.nan,
        "z": test.z if test else np.nan,
        "p_uncorrected": test.p_uncorrected if test else np.nan,
        "mean_effect": np.nan,
    }
    places = dict(zip(PLACE_COLUMNS, dataset.space.centres(regions).T, strict=True))
    table = _identity(dataset).assign(voxels=regions.sizes, **scores, **evidence, **expected_ranks, **places)
    table.insert(2, "name", plain_names(regions.names))
    table = table.assign(**analysis.statistics)
    table = table.assign(**(test.effects.columns() if test else dict.fromkeys(EFFECT_COLUMNS, np.nan)))
    table = table.assign(p_level=test.p_level if test else np.nan, p_pattern=test.p_pattern if test else np.nan)
    return table if dataset.has_atlas else table.iloc[:0]


def _fitting(dataset: Dataset, result: MethodResult) -> NamedTables:
    name = result.method.name
    grid = [model.parameter for model in result.method.pipeline.candidates]
    yield "predictions", _predictions(dataset, result)
    yield "fits", _fits(dataset, result)
    if len(result.subgroups):
        yield "subgroups", result.subgroups.assign(method=name)[["method", *result.subgroups.columns]]
    for number, fit in enumerate(result.fits, 1):
        head = {"method": name, "fold": number}
        if (losses := fit.fitted.losses) is not None:
            yield "training", pd.DataFrame({**head, "step": np.arange(len(losses)), "loss": losses})
        if fit.tuning is not None:
            yield "tuning", pd.DataFrame({**head, "value": grid, "score": fit.tuning})
    if result.null:
        yield "null_scores", pd.DataFrame({"method": name, "score": result.null.scores})
    for mu, weights in result.weight_path.items():
        yield "weight_path", _identity(dataset, method=name, mu=mu).assign(weight=weights).query("label > 0")


def _rankings(dataset: Dataset, result: MethodResult) -> NamedTables:
    if not dataset.has_atlas:
        return
    for readout, ranking in result.rankings.items():
        yield from (("folds", table) for table in _by_fold(dataset, readout, ranking))
        if result.null and readout in result.null.region_scores:
            yield "null_regions", _chance_bands(dataset, readout, result.null)


def _by_fold(dataset: Dataset, readout: str, ranking: Ranking) -> Iterator[pd.DataFrame]:
    fold_names = [f"fold_{number + 1}" for number in range(len(ranking.by_fold))]
    for index, name in enumerate(map_names(dataset, len(ranking.by_class))):
        overall = _identity(dataset, readout=readout, **{"class": name}).assign(score=ranking.by_class[index])
        yield pd.concat([overall, pd.DataFrame(ranking.by_fold[:, index].T, columns=fold_names)], axis=1)


def _chance_bands(dataset: Dataset, readout: str, null: RefitNull) -> pd.DataFrame:
    drawn = {"score": null.region_scores[readout], "frequency": null.frequencies[readout]}
    bands = {
        f"{what}_{end}": np.quantile(values, share, axis=0)
        for what, values in drawn.items()
        for end, share in _BANDS.items()
    }
    return _identity(dataset, readout=readout).assign(permutations=len(drawn["score"]), **bands)


def _predictions(dataset: Dataset, result: MethodResult) -> pd.DataFrame:
    targets, tested = dataset.targets, result.tested
    fold_sizes = [len(fit.fold.test) for fit in result.fits]
    columns = {
        "method": result.method.name,
        "sample": np.array(dataset.sample_names)[tested],
        "group": np.array(dataset.group_names)[targets.groups[tested]],
        "fold": np.repeat(np.arange(len(fold_sizes)) + 1, fold_sizes),
        "true": dataset.scored_task.shown(targets.y[tested]),
        **dataset.scored_task.prediction_columns(result.decisions, result.guesses),
    }
    return pd.DataFrame(columns).iloc[np.argsort(tested)]


def _fits(dataset: Dataset, result: MethodResult) -> pd.DataFrame:
    rows = [
        {
            "method": result.method.name,
            "fold": number,
            "n_train": len(fit.fold.train),
            "n_test": len(fit.fold.test),
            "n_voxels": (dataset.regions if fit.selected is None else dataset.regions.take(fit.selected)).n_distinct,
            "parameter": np.nan if fit.model.parameter is None else fit.model.parameter,
            **{name: float(value) for name, value in fit.fitted.solver_report.items()},
        }
        for number, fit in enumerate(result.fits, 1)
    ]
    return pd.DataFrame(rows)
