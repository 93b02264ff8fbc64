"""The methods paragraphs of an analysis or a group, with their references. The prose is in templates/."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from ..data.spaces import desikan
from ..evidence.intervals import RESAMPLES
from ..fitting.model import Scaling
from ..models.registry import MODELS
from ..results.analysis_summary import AnalysisSummary, MethodSummary, OrderSummary
from ..results.group_summary import GroupSummary
from ..results.prediction_summary import PredictionSummary
from ..results.result import Result
from ..settings import NAMED_ATLASES, names_a_file
from ..statistics.registry import statistics_in
from .prose import render
from .wording import features_sentence, group_noun, sample_kind

_REFERENCES = tomllib.loads(Path(__file__).with_name("references.toml").read_text(encoding="utf-8"))
_ATLASES = {  # the title and the reference of each family of named atlases
    "aal": ("AAL", "aal"),
    "aal3": ("AAL3", "aal3"),
    "desikan": ("Desikan-Killiany", "desikan"),
    "harvard": ("Harvard-Oxford cortical", "desikan"),
    "schaefer": ("Schaefer", "schaefer"),
}
_PERMUTED_STATISTICS = {
    "accuracy": "plain accuracy",
    "studentised_accuracy": "studentised accuracy",
    "margin": "the studentised margin of the decision values",
    "studentised_r": "studentised r",
    "ranks": "the studentised rank correlation",
    "ranks_within_folds": "the studentised rank correlation within folds",
}


class Bibliography:
    """Numbers references in the order in which they are first cited."""

    def __init__(self, earlier: Iterable[str] = ()) -> None:
        self.references = list(earlier)

    def cite(self, citation: str | None) -> str:
        """Give the number in brackets for a key of references.toml, or for a reference that is written out."""
        if not citation:
            return ""
        reference = _REFERENCES.get(citation, citation)
        if reference not in self.references:
            self.references.append(reference)
        return f" [{self.references.index(reference) + 1}]"


def methods_text(result: Result[AnalysisSummary]) -> tuple[str, list[str]]:
    """Write an analysis's paragraphs, and list the references that their numbers in brackets stand for."""
    return _write_methods("methods.jinja", result)


def prediction_methods_text(result: Result[PredictionSummary]) -> tuple[str, list[str]]:
    """Write the paragraphs on predicting new data, and list their references."""
    return _write_methods("prediction_methods.jinja", result)


def supplement_text(result: Result[AnalysisSummary]) -> str:
    """Write the formulas of an analysis's or a prediction's intervals and test."""
    return _write_methods("supplement.jinja", result)[0]


def _write_methods(template: str, result: Result[AnalysisSummary]) -> tuple[str, list[str]]:
    summary, bibliography = result.summary, Bibliography()
    methods = list(summary.methods.values())
    definitions = {readout.definition: readout.citation for readout in summary.readouts.values() if readout.definition}
    classifiers = [method for method in methods if isinstance(method, OrderSummary)]
    text = render(
        template,
        summary=summary,
        settings=summary.settings,
        methods=methods,
        nouns=summary.nouns,
        cite=bibliography.cite,
        samples=sample_kind(summary),
        group_noun=group_noun(summary),
        shares_people=any(note.code == "shared-groups" for note in summary.notes),
        class_sizes=dict(zip(summary.scored_classes, summary.class_sizes, strict=True)),
        tested_for=dict(zip(summary.test_classes or (), summary.classes, strict=False)),
        named_atlas=_named_atlas(summary),
        only_named_features=all(kind.features_are_regions for kind in summary.space_kinds),
        on_desikan=desikan.NAME in (summary.atlas or ""),
        details=lambda method: _details(method, summary.nouns.features),
        scalings=_titles_by_scaling(summary),
        as_prose=_as_prose,
        features_sentence=features_sentence(summary),
        readout_definitions=definitions,
        n_resamples=RESAMPLES,
        has_forced_choice=any(method.forced_choice is not None for method in classifiers),
        n_permutations=max(method.n_permutations for method in methods) if methods else 0,
        permuted_statistics=[_PERMUTED_STATISTICS[name] for method in methods[:1] for name in method.statistics],
        tables=result.files.tables,
        region_statistics=statistics_in(result.table("regions")),
    )
    return text, bibliography.references


def group_methods_text(result: Result[GroupSummary]) -> tuple[str, list[str]]:
    """Write a group's paragraphs around those of one of its subjects, and list all their references."""
    subject_text, subject_references = methods_text(result.members[result.summary.drawn_on])
    bibliography = Bibliography(subject_references)
    text = render(
        "group_methods.jinja",
        summary=result.summary,
        subject_text=subject_text,
        cite=bibliography.cite,
        has_networks=result.has("networks"),
    )
    return text, bibliography.references


def group_supplement_text(result: Result[GroupSummary]) -> str:
    subject_text = supplement_text(result.members[result.summary.drawn_on])
    return render("group_supplement.jinja", summary=result.summary, subject_text=subject_text)


def _as_prose(step: str) -> str:
    """Give a subject to a note that opens with its verb, as 'Dropped 3 rows' does."""
    return re.sub(
        r"(^|: )(Dropped|Left out|Merged|Filled)\b",
        lambda match: f"{match[1]}{'we' if match[1] else 'We'} {match[2].lower()}",
        step,
    )


def _titles_by_scaling(summary: AnalysisSummary) -> dict[Scaling, list[str]]:
    titles = defaultdict(list)
    for name, method in summary.methods.items():
        if model := MODELS.get(name.removesuffix("_anova")):
            titles[model.scaling].append(method.title)
    return dict(titles)


def _named_atlas(summary: AnalysisSummary) -> tuple[str, str] | None:
    """Look up the atlas's title and reference. None if it is the user's own."""
    if summary.atlas in NAMED_ATLASES and not names_a_file(summary.settings.atlas):
        return _ATLASES[summary.atlas.partition("-")[0]]
    return None


def _details(method: MethodSummary, features: str) -> str:
    """List a method's parameters in brackets, if it has any."""
    details = list(method.details)
    if method.largest_duality_gap is not None:
        details.append(f"largest relative duality gap {method.largest_duality_gap:.0e}")
    if method.anova:
        details.append(f"{features} selected by ANOVA on the training samples at p < {method.anova:g}")
    return f" ({', '.join(details)})" if details else ""
