"""Sentences on networks, and on a connectome's pairs of networks, single connections and head motion."""

from typing import Any

import pandas as pd

from ..base.errors import counted, joined
from ..base.target_words import direction, effect_symbol
from ..data.spaces.plain_names import in_a_sentence, plain_names, plain_network
from ..evidence import LEVEL
from ..results.analysis_summary import AnalysisSummary
from ..results.network_files import by_network
from ..results.result import Result
from .evidence import MOST_NAMED, N_LEADERS, name_top_regions, rank_by_evidence
from .wording import p_text, score_context


def network_sentences(result: Result[Any]) -> list[str]:
    """List all these sentences that an analysis or a group has the tables for."""
    sentences = [networks_sentence(result)]
    if result.has("connections"):
        sentences += [pairs_sentence(result), *kernel_by_pair_sentences(result).values(), connections_sentence(result)]
        sentences.append(motion_sentence(result.summary))
    return list(filter(None, sentences))


def networks_sentence(result: Result[Any]) -> str | None:
    if not (result.has("networks") and result.summary.has_test):
        return None
    view = by_network(result)
    tested = rank_by_evidence(view.regions)
    supported = tested.query("supported")
    opening = _count_supported(len(supported), counted(len(tested), view.summary.row_name))
    if len(supported) > MOST_NAMED:
        return f"{opening}, with the largest effects in {name_top_regions(supported)}."
    return f"{opening}: {name_top_regions(supported, MOST_NAMED)}." if len(supported) else f"{opening}."


def pairs_sentence(result: Result[AnalysisSummary]) -> str | None:
    if not (result.has("network_pairs") and result.summary.has_test):
        return None
    tested = rank_by_evidence(result.table("network_pairs"))
    supported = tested.query("supported")
    opening = _count_supported(len(supported), f"{len(tested)} pairs of networks")
    if supported.empty:
        return f"{opening}."
    link = ", with the largest effects in" if len(supported) > N_LEADERS else ":"
    return f"{opening}{link} the connections {_name_pairs(supported)}."


def kernel_by_pair_sentences(result: Result[AnalysisSummary]) -> dict[str, str]:
    """Give the score and the heaviest pair of each method with a kernel for each, by the readout of its weights."""
    summary, sentences = result.summary, {}
    for name, method in summary.network_pairs.methods.items() if summary.network_pairs else ():
        weights = next(key for key, readout in summary.readouts.items() if readout.method == name and readout.sparse)
        heaviest = result.table("network_pairs").nlargest(1, weights)
        sentences[weights] = (
            f"With a kernel for each pair of networks, {method.title}'s {method.score_name} is "
            f"{method.format(method.score)} ({score_context(method)}), and the connections {_name_pairs(heaviest)} "
            f"have most weight ({heaviest[weights].iloc[0]:.0f}%)."
        )
    return sentences


def rank_connections(result: Result[Any]) -> pd.DataFrame:
    """Order the connections by |t|, and add `supported` and the plain names `name_a` and `name_b`."""
    table, codes = result.table("connections"), result.table("nodes")["region"]
    name_of = dict(zip(codes, plain_names(codes), strict=True))
    table = table.assign(
        name_a=table["region_a"].map(name_of), name_b=table["region_b"].map(name_of), supported=table["p_fwe"] <= LEVEL
    )
    return table.sort_values("t", key=abs, ascending=False, kind="stable")


def connections_sentence(result: Result[AnalysisSummary]) -> str | None:
    summary, tested = result.summary, rank_connections(result).dropna(subset="p_fwe")
    if tested.empty:
        return None
    supported = tested.query("supported")
    opening = _count_supported(len(supported), f"{len(tested):,} single connections") + " by the max-t test"
    if supported.empty:
        return f"{opening} (smallest p = {p_text(tested['p_fwe'].min())})."
    first = supported.iloc[0]
    strongest = f"joins {in_a_sentence(first['name_a'])} and {in_a_sentence(first['name_b'])}"
    if pd.isna(first["mean_effect"]):
        return f"{opening}. The strongest {strongest} (p = {p_text(first['p_fwe'])})."
    facts = f"{effect_symbol(summary.classes)} = {first['mean_effect']:z.2f}, p = {p_text(first['p_fwe'])}"
    signs = supported["mean_effect"].gt(0).value_counts()
    ways = [f"in {count:,} it {_moves(summary, 1 if is_positive else -1)}" for is_positive, count in signs.items()]
    return f"{opening}: {joined(ways).replace(' it ', ' connectivity ', 1)}. The strongest {strongest} ({facts})."


def motion_sentence(summary: AnalysisSummary) -> str | None:
    motion = summary.motion
    if motion is None:
        return None
    effect = "" if motion.effect is None else f"{effect_symbol(summary.classes)} = {motion.effect:z.2f}, "
    facts, subject = f"({effect}p = {p_text(motion.p)})", f"Head motion ({motion.column})"
    if motion.p > LEVEL:
        finding = f"{subject} is not shown to go with {summary.target} {facts}"
    elif motion.effect is None:
        finding = f"{subject} differs between the classes {facts}"
    else:
        finding = f"{subject} {_moves(summary, motion.effect)} {facts}"
    if motion.is_confound:
        return f"{finding}, and was taken off as a confound."
    return f"{finding}, and was not taken off." if motion.needs_attention else f"{finding}."


def name_pair(first: str, second: str) -> str:
    """Name the connections of a pair of networks, as 'within the visual network' or 'between … and …'."""
    names = [in_a_sentence(plain_network(code)) for code in (first, second)]
    return f"within {names[0]}" if first == second else f"between {names[0]} and {names[1]}"


def _name_pairs(pairs: pd.DataFrame) -> str:
    leading = pairs.head(N_LEADERS)
    return "; ".join(map(name_pair, leading["network_a"], leading["network_b"]))


def _count_supported(count: int, of_what: str) -> str:
    return f"{count or 'None'} of {of_what} {'are' if count > 1 else 'is'} supported"


def _moves(summary: AnalysisSummary, effect: float) -> str:
    """Put a sign into words with a verb: 'is higher for patients' or 'falls with age'."""
    words = direction(summary.classes, summary.target, effect)
    return f"is {words}" if summary.classes else words
