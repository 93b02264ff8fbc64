"""A model's card: filled in from its analysis, and put into words for its file and its page.

A card is shared with strangers. So it quotes no note, rule or file name, and describes people only in groups.
"""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..base.arrays import Floats
from ..base.errors import counted, joined
from ..base.target_words import aim
from ..data.dataset import Dataset
from ..data.formats.cells import as_float, is_number, name_key, natural_sort_key, unify_spellings, value_key
from ..data.layouts.people import ID_NAMES
from ..data.sampling.sites import training_sites
from ..prediction.card import CardMethod, ModelCard, Reading
from ..results.analysis_summary import AnalysisSummary, MethodSummary
from ..settings import NAMED_ATLASES, names_a_file
from . import wording

_MIN_SHOWN = 5  # samples in a category that is named, or behind a mean
_MOST_OF_VARIANCE = 0.9  # of a confound: its slope is made of the people who hold this much
_AGE, _SEX = re.compile(r"(interview_)?age(_at_\w+|_years)?"), re.compile(r"sex|gender")


def card_of(summary: AnalysisSummary, dataset: Dataset, methods: Iterable[str]) -> ModelCard:
    """Describe the model that these methods of an analysis make. `dataset` holds the samples that it was trained on."""
    targets, settings = dataset.targets, summary.settings
    numbers = {name: values for name, values in targets.confounds.items() if "=" not in name}
    if not targets.task.categorical:
        numbers = {summary.target: targets.y, **numbers}
    sites = training_sites(dataset)
    return ModelCard(
        target=summary.target,
        classes=summary.classes,
        class_sizes=summary.class_sizes,
        methods={name: _card_method(summary.methods[name]) for name in methods},
        reading=_reading(summary, dataset),
        features=_describe_features(summary),
        atlas="the authors' own" if _has_own_atlas(summary) else summary.atlas,
        is_time_series=summary.time_series,
        is_native=settings.says_native,
        n_samples=summary.n_samples,
        n_groups=summary.n_groups,
        samples=wording.sample_kind(summary),
        group=summary.group,
        population=_describe_population(dataset, numbers, sites),
        is_simulated=any(note.code == "simulated" for note in summary.notes),
        smallest_category=_smallest_category(dataset),
        confound_means={name: values.mean() for name, values in targets.confounds.items()},
        ranges={name: _rough_range(values) for name, values in numbers.items()},
        codes={
            name: (values.min(), values.max())
            for name, values in numbers.items()
            if name in targets.confounds and len(set(values)) == 2
        },
        harmonised_sites=list(targets.sites.names) if targets.sites else [],
        training_sites=[name for name, count in Counter(sites).items() if count >= _MIN_SHOWN],
        validation=summary.validation,
        seed=settings.seed,
        created=summary.created[:10],
        versions=summary.versions,
    )


def card_facts(card: ModelCard) -> dict[str, list[str]]:
    """Put a card into sentences, under their headings."""
    reading = card.reading
    trained_in = f"{card.n_samples:,} {'simulated ' if card.is_simulated else ''}{card.samples}"
    if card.n_groups < card.n_samples:
        trained_in += f" in {counted(card.n_groups, 'group')} (by {card.group})"
    needs = []
    if reading.confounds:
        needs.append(f"Each sample's {joined(reading.confounds)}, which the model takes off the data.")
    if reading.harmonise:
        needs.append(f"Each sample's {reading.harmonise}, over which the data were harmonised by ComBat.")
    if reading.harmonise or reading.categorical:
        needs.append("For a site or category that it has not seen, reference people whose target is known.")
    if reading.smooth:
        needs.append(f"Images that are not yet smoothed by {reading.smooth:g} mm, which it does itself.")
    if card.classes:
        needs.append("Its probabilities assume that the classes are as common as they were in training.")
    versions = ", ".join(f"{name} {version}" for name, version in card.versions.items())
    facts = {
        "What it predicts": [what_it_does(card)],
        "From what": [f"{card.features}.", *([f"Its atlas is {card.atlas}."] if card.atlas else [])],
        "Trained in": [f"{trained_in}.", *(f"{phrase}." for phrase in card.population)],
        "Held-out score": [*(method.held_out_text for method in card.methods.values()), f"By {card.validation}."],
        "To use it": needs,
        "Versions": [f"Made on {card.created} with {versions}."],
    }
    return {heading: sentences for heading, sentences in facts.items() if sentences}


def what_it_does(card: ModelCard) -> str:
    """Say in a sentence what a model predicts, and by which methods."""
    titles = [method.title for method in card.methods.values()]
    classes = f": {joined(card.classes)}" if len(card.classes) > 2 else ""
    return f"{joined(titles)} {aim(card.classes, card.target, singular=len(titles) == 1)}{classes}."


def card_text(card: ModelCard) -> str:
    """Write the card as the text file that lies in a model's zip."""
    paragraphs = ["A Regionlens model\n\nUse it with: regionlens apply THIS-FILE.zip DATA --out DIR"]
    for heading, sentences in card_facts(card).items():
        lines = [textwrap.fill(text, 100, initial_indent="  ", subsequent_indent="    ") for text in sentences]
        paragraphs.append("\n".join([heading, *lines]))
    return "\n\n".join(paragraphs) + "\n"


def _has_own_atlas(summary: AnalysisSummary) -> bool:
    """Tell whether the atlas goes by the name of a user's file, as a connectome's table of regions does too."""
    is_table_of_regions = summary.space_kind.has_connections and summary.atlas not in NAMED_ATLASES
    return names_a_file(summary.settings.atlas) or is_table_of_regions


def _card_method(method: MethodSummary) -> CardMethod:
    scores = {name: float(value) for name, value in method.as_row().items() if value is not None and np.isfinite(value)}
    verdict = "" if method.above_chance else " It is not shown to be above chance."
    return CardMethod(
        **method.model_dump(include=set(CardMethod.model_fields)),
        held_out_scores=scores,
        held_out_text=wording.score_sentence(method) + verdict,
    )


def _reading(summary: AnalysisSummary, dataset: Dataset) -> Reading:
    """Collect the settings that new data must follow.

    Each confound is to be read as amounts or as codes, as in training: a few new values could pass for either.
    """
    settings, amounts = summary.settings, set(map(value_key, dataset.targets.confounds))
    values = {name: getattr(settings, name) for name in Reading.model_fields}
    values["numeric"] = [name for name in settings.confounds if value_key(name) in amounts]
    values["categorical"] = [name for name in settings.confounds if value_key(name) not in amounts]
    # That the first data's odd values were real says nothing of the new data's.
    values["missing"] = [code for code in settings.missing if not code.lower().endswith("none")]
    values["feature_columns"] = [entry for entry in settings.feature_columns if not entry.lower().endswith("=id")]
    values["connectivity"] = summary.connectivity
    return Reading(**values)


def _describe_features(summary: AnalysisSummary) -> str:
    if summary.modalities:
        text = summary.grid
    elif summary.space_kind.features_are_regions:
        text = f"{summary.grid}, of {summary.modality}" if summary.modality else summary.grid
    elif summary.space_kind.has_connections:
        text = f"{summary.n_voxels:,} {summary.grid}"
    else:
        text = f"{summary.n_voxels:,} {summary.nouns.features}, in {summary.grid}"
    if not summary.has_world_space:
        return text
    return f"{text}, in {'MNI space' if summary.mni else 'a space that is not known to be MNI'}"


def _describe_population(dataset: Dataset, numbers: dict[str, Floats], sites: list[str]) -> list[str]:
    """Describe the samples by their classes, numeric target and confounds, age, sex and site."""
    targets = dataset.targets
    if len(targets.y) < _MIN_SHOWN:
        return []
    phrases = [
        f"{name}: mean {values.mean():.3g}, SD {values.std(ddof=1):.3g}"
        for name, values in numbers.items()
        if not _SEX.fullmatch(name_key(name))
    ]
    if targets.classes:
        phrases.insert(0, f"{dataset.target_name}: {_count_categories(targets.task.shown(targets.y).tolist())}")
    for name in dataset.columns:
        cells = dataset.columns[name].dropna().astype(str)
        if _SEX.fullmatch(name_key(name)):
            phrases.append(f"{name}: {_count_categories(unify_spellings(cells))}")
        elif _AGE.fullmatch(name_key(name)) and name not in numbers and len(cells) and all(map(is_number, cells)):
            low, median, high = np.percentile(list(map(as_float, cells)), [25, 50, 75])  # which no odd code moves
            phrases.append(f"{name}: median {median:.0f}, quartiles {low:.0f} and {high:.0f}")
    return [*phrases, f"Sites: {_count_categories(sites)}"] if sites else phrases


def _count_categories(values: Iterable[str | None]) -> str:
    """List each category with its size. Small ones are counted together, with no names."""
    counts = Counter(values)
    named = sorted((name for name, count in counts.items() if count >= _MIN_SHOWN), key=natural_sort_key)
    n_others = counts.total() - sum(counts[name] for name in named)
    phrases = [f"{name} ({counts[name]:,})" for name in named]
    return ", ".join([*phrases, f"others ({n_others:,})"] if n_others else phrases)


def _smallest_category(dataset: Dataset) -> int | None:
    """Count the people in the smallest class, site or category. None unless the samples are of several people.

    A numeric confound can single out one or two people as a category does, by values that the others lack.
    """
    targets = dataset.targets.with_sites_as_confounds()
    if any(name_key(name.partition("=")[0]) in ID_NAMES for name in targets.confounds if "=" in name):
        return 1
    if not (len(set(dataset.people)) > 1 or targets.is_between_groups):
        return None
    categories = [values > 0 for name, values in targets.confounds.items() if "=" in name]
    categories += [targets.y == code for code in range(len(targets.classes))]
    persons = pd.Series(dataset.persons)
    sizes = [persons[is_member].nunique() for is_member in categories]
    for values in (values for name, values in targets.confounds.items() if "=" not in name):
        squares = np.sort(np.bincount(persons, np.square(values - np.median(values))))[::-1]
        sizes.append(1 + np.searchsorted(np.cumsum(squares), _MOST_OF_VARIANCE * squares.sum()))
    return int(min(sizes)) if sizes else None


def _rough_range(values: Floats) -> tuple[float, float]:
    """Round a range outwards to about an SD, so that its ends are nobody's values."""
    step = float(f"{values.std():.1g}") or 1.0
    return step * (np.ceil(values.min() / step) - 1), step * (np.floor(values.max() / step) + 1)
