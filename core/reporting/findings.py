"""What an analysis found: its regions in order of evidence, a headline, and a paragraph for a paper."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..base.errors import counted, joined
from ..data.spaces.plain_names import in_a_sentence
from ..evidence import LEVEL
from ..results.analysis_summary import AnalysisSummary, ClassifierSummary, MethodSummary
from ..results.group_summary import GroupSummary
from ..results.result import Result
from . import wording
from .breakdown import modality_sentences, subgroup_sentences
from .rankings import RankedRegions

_LEADERS, _IN_PARAGRAPH = 3, 5
_PASSED_BY = {"level": "the level", "pattern": "the pattern", "both": "both", "unclear": "neither alone"}
_FIRST_SHARE = 1 / 4  # of the regions: one whose rank is surely among these is clearly among the strongest
_WIDESPREAD = 1 / 4  # of the regions


def has_effects(regions: pd.DataFrame) -> bool:
    """Results of the earlier region test have none."""
    return "pattern_effect" in regions


def by_evidence(regions: pd.DataFrame) -> pd.DataFrame:
    """The tested rows of a table of regions, strongest first, with `supported`, `p_text` and `strength`.

    Strength is the pattern effect. A result of 0.2.0 has z in its place, and one of 0.1.0 has −log10 p.
    """
    tested = regions.astype({"p_fwe": float}).dropna(subset="p_fwe")
    stored = tested.filter(["pattern_effect", "z"])
    tested = tested.assign(
        strength=stored.iloc[:, 0].fillna(0) if len(stored.columns) else -np.log10(tested["p_fwe"]),
        supported=tested["p_fwe"] <= LEVEL,
        p_text=tested["p_fwe"].map(wording.p_text),
    )
    return tested.sort_values(["supported", "strength"], ascending=False, kind="stable")


@dataclass(frozen=True)
class Strength:
    """What `by_evidence` orders regions by, and how that is shown."""

    symbol: str
    title: str
    phrase: str  # within a sentence
    decimals: int
    least_range: float  # of a scale, so that noise does not fill it

    @classmethod
    def of(cls, regions: pd.DataFrame, classes: list[str]) -> "Strength":
        if has_effects(regions):
            symbol = "d" if classes else "r"
            return cls(symbol, f"Pattern effect, {symbol}", f"the pattern effect {symbol}", 2, 0.5 if classes else 0.25)
        symbol = "z" if "z" in regions else "−log10 p"
        return cls(symbol, f"Region test, {symbol}", f"the region test's {symbol}", 1, 1)

    def text(self, value: float) -> str:
        return f"{value:z.{self.decimals}f}"

    def colour_range(self, tested: pd.DataFrame) -> tuple[float, float]:
        """For the supported rows of `by_evidence`."""
        supported = tested.loc[tested["supported"], "strength"]
        if supported.empty:
            return 0, self.least_range
        steps = 10 ** (self.decimals - 1)
        low = math.floor(steps * min(supported.min(), 0.8 * supported.max())) / steps
        return max(low, 0), max(supported.max(), 1 / steps)


def informs_by(region: pd.Series) -> str:
    """'level', 'pattern' or 'both'; 'unclear' if a supported region passes by neither alone; else empty."""
    if not region["p_fwe"] <= LEVEL:
        return ""
    by_level, by_pattern = region["p_level"] <= LEVEL, region["p_pattern"] <= LEVEL
    if by_level and by_pattern:
        return "both"
    if by_level or pd.isna(region["p_pattern"]):  # one feature has nothing but its level
        return "level"
    return "pattern" if by_pattern else "unclear"


def effect_text(region: pd.Series) -> str:
    """The pattern effect with its interval."""
    effect, low, high = region[["pattern_effect", "pattern_effect_low", "pattern_effect_high"]]
    return f"{effect:z.2f} ({low:z.2f} to {high:z.2f})"


def rank_text(region: pd.Series) -> str:
    low, high = region[["rank_low", "rank_high"]]
    return f"{low:.0f}" if low == high else f"{low:.0f} to {high:.0f}"


def direction(summary: AnalysisSummary | GroupSummary, effect: float) -> str:
    """The sign of a region's mean effect, in words."""
    if summary.classes:
        return f"higher for {wording.coded_by(summary.classes, summary.target)}{summary.classes[int(effect < 0)]}"
    return f"{'falls' if effect < 0 else 'rises'} with {summary.target}"


def headline(result: Result[AnalysisSummary]) -> list[str]:
    """Did it work, and where is the information?"""
    where = _where(result) if result.summary.n_regions else wording.searchlight_sentence(result.summary)
    return [_did_it_work(result.summary), *filter(None, [where])]


def results_paragraph(result: Result[AnalysisSummary]) -> str:
    summary = result.summary
    sentences = [wording.applied_sentence(summary)]
    sentences.append(f"Models were trained to {aim(summary.classes, summary.target)}.")
    sentences += [_method_result(summary, method) for method in summary.methods.values()]
    if summary.has_test:
        sentences += _supported_regions(result)
    else:
        sentences.append(wording.region_test_sentence(summary))
    if summary.n_regions:
        sentences += [_ranking_result(RankedRegions(result, name)) for name in summary.main_readouts]
    sentences += [
        *modality_sentences(result),
        *subgroup_sentences(summary).values(),
        wording.searchlight_sentence(summary),
    ]
    return " ".join(filter(None, sentences))


def leaders(regions: pd.DataFrame, count: int = _LEADERS) -> str:
    """The first few of a table's regions, for a sentence."""
    names = [in_a_sentence(name) for name in regions["name"].head(count)]
    return joined(map(_without_commas, names))


def _without_commas(name: str) -> str:
    """'cerebellum, lobule X (area)' as 'cerebellum (lobule X; area)', since commas part the names of a list."""
    whole, _, part = name.partition(", ")
    return f"{whole} ({part.replace(' (', '; ').removesuffix(')')})" if part else name


def aim(classes: list[str], target: str, verb_ending: str = "") -> str:
    """'tell heat from warmth', 'tell 8 classes apart' or 'predict age'"""
    if len(classes) == 2:
        return f"tell{verb_ending} {wording.coded_by(classes, target)}{classes[0]} from {classes[1]}"
    return f"tell{verb_ending} {len(classes)} classes apart" if classes else f"predict{verb_ending} {target}"


def _did_it_work(summary: AnalysisSummary) -> str:
    methods: list[MethodSummary] = list(summary.methods.values())
    good = [method for method in methods if method.above_chance]
    others = [method for method in methods if not method.above_chance]
    task = aim(summary.scored_classes, summary.target, "s" * (len(good) == 1))
    task += " in the new data" if summary.applied_to else ""
    task += f", after training on {wording.question(summary)}" if summary.test_classes else ""
    if not good:
        return f"No model is shown to {task}: {_scores(methods)}."
    sentence = f"{joined(method.title for method in good)} {task}: {_scores(good)}."
    if not others:
        return sentence
    failed = joined(f"{method.title} ({method.format(method.score)})" for method in others)
    return f"{sentence} {failed} {'is' if len(others) == 1 else 'are'} not shown to be above chance."


def _scores(methods: list[MethodSummary]) -> str:
    """A forced choice is named where it, and not the score's interval, shows a model to be above chance."""
    first = methods[0]
    text = f"{first.score_name}{' =' * (not first.chance)} {joined(method.format(method.score) for method in methods)}"
    forced = [own.forced_choice for own in methods if isinstance(own, ClassifierSummary) and own.forced_choice]
    if forced and any(method.above_chance and method.interval[0] <= method.chance for method in methods):
        text += f", forced choice {joined(map(first.format, forced))}"
    return f"{text}, where chance is {first.format(first.chance)}" if first.chance else text


def _where(result: Result[AnalysisSummary]) -> str:
    summary = result.summary
    if not summary.has_test:
        return "No region can be called a finding, because the region test is withheld."
    if (smallest := _unreachable(summary)) is not None:
        return f"There are too few samples for any region to be a finding: p cannot be under {smallest:.2g}."
    supported = by_evidence(result.regions).query("supported")
    start = "In the training data, " if summary.is_transfer else ""
    if supported.empty:
        return (
            f"{start}{'none' if start else 'None'} of {counted(summary.n_regions, summary.row_name)} is shown to carry "
            "information."
        )
    verb = "carries" if len(supported) == 1 else "carry"
    sentence = f"{start}{len(supported)} of {counted(summary.n_regions, summary.row_name)} {verb} information"
    if len(supported) <= (_IN_PARAGRAPH if has_effects(supported) else _LEADERS):
        return f"{sentence}: {leaders(supported, _IN_PARAGRAPH)}."
    if not has_effects(supported):
        return f"{sentence}, led by {leaders(supported)}."
    return f"{sentence}{_standing_out(supported, summary.n_regions)}"


def _unreachable(summary: AnalysisSummary) -> float | None:
    """The smallest p that the design allows, if that is above the level."""
    smallest = summary.region_test and summary.region_test.smallest_p
    return smallest if smallest and smallest > LEVEL else None


def _standing_out(supported: pd.DataFrame, n_regions: int) -> str:
    """How a sentence on many supported regions ends. It names only those whose ranks are sure to be high."""
    clear = supported[supported["rank_high"] <= max(1, _FIRST_SHARE * n_regions)]
    if clear.empty:
        if len(supported) >= _WIDESPREAD * n_regions:
            return ". It is widespread, and no region is clearly the strongest."
        return f", led by {leaders(supported)}, but their order is uncertain."
    if len(clear) > _IN_PARAGRAPH:
        return f". Of these, {len(clear)} are clearly among the strongest, led by {leaders(clear)}."
    return f". Clearly among the strongest {'is' if len(clear) == 1 else 'are'} {leaders(clear, _IN_PARAGRAPH)}."


def _method_result(summary: AnalysisSummary, method: MethodSummary) -> str:
    context = [
        f"95% interval {wording.interval_text(method)}",
        f"chance {method.format(method.chance)}",
        wording.permutation_p(method),
    ]
    score = f"{method.score_name} of {method.format(method.score)} ({'; '.join(filter(None, context))})"
    sentence = f"{method.title} reached {'a' if summary.classes else 'an'} {score}."
    verdict = None if method.above_chance else "It was not shown to be above chance."
    return " ".join(
        filter(
            None, [sentence, (wording.forced_choice_sentence(method) or "").replace("choice", "choice was"), verdict]
        )
    )


def _supported_regions(result: Result[AnalysisSummary]) -> list[str]:
    summary, regions = result.summary, by_evidence(result.regions)
    supported = regions.query("supported")
    level = f"a family-wise p ≤ {LEVEL:g}"
    if (smallest := _unreachable(summary)) is not None:
        return [
            f"With so few samples no region could be supported at {level}, since p could not be under {smallest:.2g}."
        ]
    if supported.empty:
        return [f"No region was supported at {level} (smallest p = {wording.p_text(regions['p_fwe'].min())})."]
    described = [
        f"{in_a_sentence(region['name'])} ({_region_facts(summary, region)})"
        for _, region in supported.head(_IN_PARAGRAPH).iterrows()
    ]
    opening = (
        ". Among them, the pattern effect was largest in" if has_effects(regions) else ". The evidence was strongest in"
    )
    sentences = [
        f"The region test supported {len(supported)} of {counted(len(regions), summary.row_name)} at "
        f"{level}{opening if len(supported) > _IN_PARAGRAPH else ':'} {joined(described)}."
    ]
    if has_effects(regions) and supported["p_pattern"].notna().any():
        kinds = supported.apply(informs_by, axis=1).value_counts()
        counts = [f"{kinds[kind]} by {words}" for kind, words in _PASSED_BY.items() if kind in kinds]
        sentences.append(f"Tested for their level and their pattern apart, those regions passed: {joined(counts)}.")
    if "mean_effect" in supported and supported["mean_effect"].notna().any():
        sentences.append(
            f"A positive {'mean effect' if has_effects(regions) else _symbol(summary)} is a mean signal that "
            f"{'is ' if summary.classes else ''}{direction(summary, 1)}."
        )
    return sentences


def _symbol(summary: AnalysisSummary) -> str:
    return "d" if summary.classes else "r"


def _region_facts(summary: AnalysisSummary, region: pd.Series) -> str:
    facts, mean_name = [], _symbol(summary)
    if "pattern_effect" in region:
        low, high = region[["pattern_effect_low", "pattern_effect_high"]]
        facts.append(f"{_symbol(summary)} = {region['pattern_effect']:z.2f}, 95% interval {low:z.2f} to {high:z.2f}")
        mean_name = f"mean effect {mean_name}"
    if "z" in region:
        facts.append(f"z = {region['z']:.1f}")
    facts.append(f"p = {region['p_text']}")
    if pd.notna(effect := region.get("mean_effect")):
        facts.append(f"{mean_name} = {effect:z.2f}")
    return ", ".join(facts)


def _ranking_result(ranked: RankedRegions) -> str:
    top = ranked.top(_LEADERS + 1).query("label > 0").head(_LEADERS)
    if top.empty:
        return ""
    sentence = f"The ranking by {ranked.title} was led by {leaders(top)}"
    if ranked.result.summary.has_test:
        count = int(top["supported"].sum())
        sentence += f", of which {['none was', 'one was', 'two were', 'all were'][count]} supported"
    selected = ranked.readout.sparse and ranked.result.summary.n_folds > 1
    return f"{sentence}. {ranked.selection_sentence()}" if selected else f"{sentence}."
