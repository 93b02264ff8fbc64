"""Turning predictions for new data into a result."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.gaps import compare_gaps
from ..analysis.subgroups import mean_within, subgroup_scores
from ..base.arrays import Ints
from ..base.notes import Note
from ..data.layouts.row_filters import parse_rule
from ..data.spaces.space import Files
from ..evidence.fixed_model import permute_targets
from ..evidence.ordering import assess_ordering
from ..evidence.performance import assess_performance
from ..evidence.refit import RefitNull
from ..prediction.card import ModelCard
from ..prediction.predictions import Answers, Predictions
from ..settings import ApplySettings, RunSettings
from ..statistics.own_score import own_score_row
from .analysis_summary import METHOD_SUMMARIES, AnalysisSummary, AppliedTo, MethodSummary, OrderSummary
from .null_files import NULL_IMAGES
from .prediction_summary import Predicted, PredictionSummary
from .result import Result
from .summarise import dataset_fields, gap_differences, null_fields, performance_fields, score_fields
from .tables import bare_region_table, count_confusions, region_columns

# What a training result says of its own samples, which a prediction must not pass off as the new data's.
_OF_TRAINING_SAMPLES = (
    "predictions", "fits", "subgroups", "gaps", "tuning", "training", "null_scores", "null_regions", "lookalikes",
    "clusters", "peaks",
    "confusion", "class_pairs", "networks", "network_folds", "network_pairs", "connections", *NULL_IMAGES,
)  # fmt: skip
_MAX_GAP_CORRELATION = 0.3


@dataclass(frozen=True)
class Origin:
    """What predicted the new data: a trained model with its card, or else a weight map."""

    name: str  # of its file or folder
    card: ModelCard | None
    training: Result[AnalysisSummary] | None  # if the model came with its result
    missing_weights: dict[str, float]  # by method
    is_scored: bool = True


def prediction_result(
    predictions: Predictions, origin: Origin, applied_to: AppliedTo, command: str | None
) -> Result[PredictionSummary]:
    """Score the predictions where their target is known, and make the summary, tables and maps."""
    dataset, card, listed = predictions.dataset, origin.card, predictions.listed
    is_scored = origin.is_scored and _can_be_scored(predictions)
    subgroups = _subgroup_tables(predictions, card.seed) if is_scored and card else {}
    nulls = _permute(predictions, applied_to.settings.permutations, card) if is_scored and card else {}
    methods = _score_methods(predictions, origin, subgroups, nulls) if is_scored else {}
    tables = _tables(predictions, subgroups, is_trained=card is not None)
    if nulls:
        scores = [pd.DataFrame({"method": name, "score": null.scores}) for name, null in nulls.items()]
        tables["null_scores"] = pd.concat(scores, ignore_index=True)
    if is_scored and card and card.classes:
        tables["confusion"] = count_confusions(tables["predictions"], list(dataset.scored_task.classes))

    training = origin.training if is_scored else None
    outside = predictions.samples.get("outside", pd.Series(False, predictions.samples.index))
    summary = PredictionSummary(
        **dataset_fields(dataset, counted=dataset.targets.take(listed))
        | _training_fields(predictions, origin, training),
        notes=[*dataset.notes, *_regression_notes(predictions, tables["predictions"], is_scored)],
        command=command,
        methods=methods,
        test_classes=list(dataset.test_classes) or None,
        gap_differences=gap_differences(tables.get("gaps"), _named_columns(applied_to.settings)),
        applied_to=applied_to,
        model=card,
        weight_map=None if card else origin.name,
        predicted={name: _summarise_answers(predictions, name, origin) for name in predictions.by_method},
        n_scored=len(predictions.tested) if is_scored else 0,
        n_reference=int(predictions.is_reference.sum()),
        n_outside=int(outside.iloc[listed].sum()),
    )
    files = dataset.space.reference_files(dataset.regions) | Files({"regions": bare_region_table(dataset)})
    if training:
        files |= _training_files(training)
    files |= Files(tables)
    if card and is_scored:
        files |= Files({"regions": _with_own_scores(files.tables["regions"], predictions, card.seed)})
    return Result(summary, files)


def _regression_notes(predictions: Predictions, rows: pd.DataFrame, is_scored: bool) -> list[Note]:
    """Say if the scores are within sites, and warn if the gap still follows the target in these data."""
    if "gap" not in rows or not is_scored:
        return []
    notes, target = [], predictions.dataset.target_name
    if predictions.sites is not None:
        text = f"r and R² are within sites, since each site's mean {target} was learned from its reference samples."
        notes.append(Note("within-sites", text, "step"))
    r = max((of_method["gap"].corr(of_method["true"]) for _, of_method in rows.groupby("method")), key=abs)
    if abs(r) > max(_MAX_GAP_CORRELATION, 3 / np.sqrt(len(predictions.tested))):
        text = (
            f"the gap still follows {target} here (r = {r:.2f}), so compare it only at equal {target}. The comparisons "
            "of groups do that."
        )
        notes.append(Note("gap-follows-target", text, "warning"))
    return notes


def _named_columns(settings: ApplySettings) -> list[str]:
    """List the columns whose groups the user has shown an interest in."""
    return [*settings.score_by, *(parse_rule("reference", text).column for text in settings.reference)]


def _can_be_scored(predictions: Predictions) -> bool:
    """Say whether enough targets are known. One sample has no score, and a correlation needs a few that differ."""
    targets = predictions.dataset.targets
    y = targets.y[predictions.tested]
    return len(y) > 1 if targets.task.categorical else len(y) > 2 and bool(np.ptp(y))


def _training_fields(
    predictions: Predictions, origin: Origin, training: Result[AnalysisSummary] | None
) -> dict[str, Any]:
    """Fill in the fields that describe the training. `training` is given if its rankings are to be carried along."""
    card, steps = origin.card, predictions.dataset.steps
    fields: dict[str, Any] = {"n_folds": 1, "readouts": {}, "region_test": None, "inputs": {}, "preprocessing": steps}
    if card is None:
        return fields | {"settings": RunSettings.of(data=origin.name), "validation": f"the weight map {origin.name}"}

    is_refitted = (predictions.fits["n_train"] < card.n_samples).any()
    trained_on = (
        "one data set, less any group being tested," if is_refitted else f"all {card.n_samples} samples of one data set"
    )
    fields |= {
        "settings": RunSettings.of(data=origin.name, seed=card.seed, **dict(card.reading)),
        "validation": f"training on {trained_on} and testing on another",
        "n_training": card.n_samples,
    }
    if origin.training:
        trained = origin.training.summary
        new_steps = [step for step in steps if step.removeprefix("In the new data: ") not in trained.preprocessing]
        fields |= {name: getattr(trained, name) for name in ("inputs", "mask", "atlas", "atlas_digest")}
        fields["settings"] = trained.settings.but(permutations=0, searchlight=None, lesions=False)
        fields["preprocessing"] = [*trained.preprocessing, *new_steps]
    if training:
        trained = training.summary
        fields |= {name: getattr(trained, name) for name in ("n_folds", "region_test", "test_version")}
        fields["readouts"] = {
            name: readout for name, readout in trained.readouts.items() if readout.method in card.methods
        }
    return fields


def _training_files(training: Result[AnalysisSummary]) -> Files:
    """Select a training result's rankings, maps and region test."""
    files = training.files.without(lambda name: name in _OF_TRAINING_SAMPLES or name.startswith("searchlight"))
    if "modalities" not in files.tables:
        return files
    shares = files.tables["modalities"].filter(["modality", *training.summary.readouts])
    return files | Files({"modalities": shares})


def _with_own_scores(regions: pd.DataFrame, predictions: Predictions, seed: int) -> pd.DataFrame:
    """Put each region's own score in the new data in place of any scores from the training data."""
    regions = regions.drop(columns=[name for name in regions if name.startswith(("own_", "lesion_"))])
    if not predictions.by_region:
        return regions
    rows = [own_score_row(assess_performance(predictions.scored(answers), seed)) for answers in predictions.by_region]
    return regions.join(pd.DataFrame(rows, index=predictions.dataset.regions.named))


def _subgroup_tables(predictions: Predictions, seed: int) -> dict[str, pd.DataFrame]:
    return {
        name: subgroup_scores(predictions.dataset, predictions.scored(answers), seed)
        for name, answers in predictions.by_method.items()
    }


def _permute(predictions: Predictions, count: int, card: ModelCard) -> dict[str, RefitNull]:
    """Run any permutations of the new samples' targets, for each method."""
    shares_training = bool((predictions.fits["n_train"] < card.n_samples).any())
    return {
        name: permute_targets(predictions.scored(answers), count, card.seed, shares_training)
        for name, answers in predictions.by_method.items()
        if count
    }


def _score_methods(
    predictions: Predictions, origin: Origin, subgroups: dict[str, pd.DataFrame], nulls: dict[str, RefitNull]
) -> dict[str, MethodSummary]:
    if origin.card is None:
        return {name: _score_map(predictions, answers) for name, answers in predictions.by_method.items()}
    methods: dict[str, MethodSummary] = {}
    for name, answers in predictions.by_method.items():
        scored, described = predictions.scored(answers), origin.card.methods[name]
        gaps = predictions.fits.loc[predictions.fits["method"] == name].get("duality_gap", pd.Series()).dropna()
        methods[name] = METHOD_SUMMARIES[scored.targets.task.name](
            **score_fields(scored, assess_performance(scored, origin.card.seed, nulls.get(name))),
            **null_fields(nulls.get(name)),
            **described.model_dump(exclude={"held_out_scores", "held_out_text"}),
            is_transfer=True,
            largest_duality_gap=gaps.max() if len(gaps) else None,
            within=mean_within(subgroups[name]),
        )
    return methods


def _score_map(predictions: Predictions, answers: Answers) -> OrderSummary:
    performance = assess_ordering(predictions.scored(answers))
    return OrderSummary(
        **performance_fields(performance),
        auc=performance.score,
        title="Weight map",
        description="a fixed map of weights",
        is_transfer=True,
    )


def _summarise_answers(predictions: Predictions, name: str, origin: Origin) -> Predicted:
    answers, listed = predictions.by_method[name], predictions.listed
    classes = predictions.dataset.targets.classes
    title = origin.card.methods[name].title if origin.card else "Weight map"
    predicted = Predicted(title=title, class_counts=[], missing_weight=origin.missing_weights[name])
    if origin.card and classes:
        counts = np.bincount(answers.guesses[listed], minlength=len(classes))
        return predicted.model_copy(
            update={"class_counts": counts.tolist(), "mean": _mean_probability(answers, listed)}
        )
    values = answers.decisions[listed, 0]
    sd = float(values.std(ddof=1)) if len(values) > 1 else None
    return predicted.model_copy(update={"mean": float(values.mean()), "sd": sd})


def _mean_probability(answers: Answers, rows: Ints) -> float | None:
    """Average the probability that each sample's predicted class has. None if the model is not calibrated."""
    probabilities = answers.calibrated.to_numpy()[rows]
    if not probabilities.size:
        return None
    if probabilities.shape[1] == 1:
        probabilities = np.hstack([probabilities, 1 - probabilities])
    return float(probabilities[np.arange(len(rows)), answers.guesses[rows]].mean())


def _tables(predictions: Predictions, subgroups: dict[str, pd.DataFrame], is_trained: bool) -> dict[str, pd.DataFrame]:
    """Make the tables of the new samples. The methods' rows are stacked within each, and an empty one is left out."""
    dataset, by_method = predictions.dataset, predictions.by_method
    everyone = np.arange(len(dataset.X))  # reference people too: the others' gaps are judged against theirs
    reference = np.flatnonzero(predictions.is_reference)
    pieces = {
        "predictions": {
            name: _prediction_rows(predictions, answers, is_trained, predictions.listed)
            for name, answers in by_method.items()
        },
        "contributions": {name: _contribution_rows(predictions, answers) for name, answers in by_method.items()},
        "reference": {
            name: _prediction_rows(predictions, answers, is_trained, reference) for name, answers in by_method.items()
        },
        "subgroups": subgroups,
        "gaps": {
            name: compare_gaps(dataset, everyone, answers.calibrated["gap"].to_numpy(), predictions.sites)
            for name, answers in by_method.items()
            if "gap" in answers.calibrated
        },
    }
    tables = {"fits": predictions.fits.reset_index(drop=True)} if is_trained else {}
    for name, rows_by_method in pieces.items():
        if any(len(rows) for rows in rows_by_method.values()):
            stacked = pd.concat(rows_by_method, names=["method"])
            tables[name] = stacked.reset_index("method").reset_index(drop=True)
    return tables


def _prediction_rows(predictions: Predictions, answers: Answers, is_trained: bool, rows: Ints) -> pd.DataFrame:
    dataset, samples = predictions.dataset, predictions.samples
    task, targets = dataset.scored_task, dataset.targets
    outputs = {"decision": answers.decisions[:, 0]}
    if is_trained:
        outputs = task.prediction_columns(answers.decisions, answers.guesses)
    columns = {
        "sample": dataset.sample_names,
        "group": np.array(dataset.group_names)[targets.groups],
        "fold": samples["fold"],
        "true": pd.Series(task.shown(targets.y)).where(targets.is_known),
        **outputs,
        **answers.calibrated,
        **samples.drop(columns="fold"),
    }
    return pd.DataFrame(columns).iloc[rows]


def _contribution_rows(predictions: Predictions, answers: Answers) -> pd.DataFrame:
    dataset, listed = predictions.dataset, predictions.listed
    regions = region_columns(dataset).drop(columns="label")
    rows = regions.iloc[np.tile(np.arange(len(regions)), len(listed))].reset_index(drop=True)
    rows.insert(0, "sample", np.repeat(np.array(dataset.sample_names, object)[listed], len(regions)))
    return rows.assign(contribution=answers.contributions[listed].ravel())
