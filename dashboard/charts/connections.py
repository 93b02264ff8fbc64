"""A connectome's connections: on the brain, as a matrix, and by pairs of networks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from regionlens.core.base.arrays import Bools, Floats
from regionlens.core.base.errors import counted
from regionlens.core.base.target_words import direction
from regionlens.core.data.spaces.networks import in_order
from regionlens.core.data.spaces.plain_names import in_a_sentence, plain_names, plain_network
from regionlens.core.evidence import LEVEL
from regionlens.core.reporting import network_wording
from regionlens.core.reporting.evidence import Strength
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result
from regionlens.core.results.tables import PLACE_COLUMNS

from .chart import Chart, ClassMatrix

_MOST_DRAWN, N_LISTED = 200, 10
_NO_NETWORK = "Other"


@dataclass(frozen=True, kw_only=True)
class ConnectionChart(Chart):
    """Regions and their connections, whose t is coloured on a scale that is centred on 0."""

    nodes: pd.DataFrame  # by the regions' codes, in the order shown: `name`, `block` and the place
    connections: pd.DataFrame  # as `rank_connections` gives them
    value_name: str
    largest: float

    @property
    def matrix(self) -> Floats:
        """(nodes, nodes) with each connection's t in both triangles, and NaN where there is none."""
        return self._spread(self.connections["t"].to_numpy(), np.nan)

    @property
    def halved_matrix(self) -> Floats:
        """The same, but below the diagonal only the supported connections are left."""
        is_supported: Bools = self._spread(self.connections["supported"].to_numpy(), 0) > 0
        return np.where(np.tri(len(self.nodes), dtype=bool) & ~is_supported, np.nan, self.matrix)

    @property
    def blocks(self) -> pd.DataFrame:
        """The `start` and `stop` of each network or side among the nodes, by its name."""
        sizes = self.nodes.groupby("block", sort=False).size()
        return pd.DataFrame({"start": sizes.cumsum() - sizes, "stop": sizes.cumsum()})

    @property
    def degrees(self) -> pd.Series:
        """How many of the connections each node has."""
        ends = pd.concat([self.connections["region_a"], self.connections["region_b"]])
        return ends.value_counts().reindex(self.nodes.index, fill_value=0)

    def _spread(self, values: Floats, empty: float) -> Floats:
        matrix = np.full((len(self.nodes),) * 2, empty, float)
        first, second = (self.nodes.index.get_indexer(self.connections[end]) for end in ("region_a", "region_b"))
        matrix[first, second] = matrix[second, first] = values
        return matrix


def has_tested_connections(result: Result[AnalysisSummary]) -> bool:
    return result.has("connections") and bool(result.table("connections")["t"].notna().any())


def connections_of(result: Result[AnalysisSummary], code: str | None) -> tuple[str | None, pd.DataFrame]:
    """Give the name of the region or network with this code, and its connections; or else None, and all."""
    ranked, nodes = network_wording.rank_connections(result), _nodes(result)
    members, name = [code], nodes["name"].get(code)
    if name is None and code in set(nodes["network"].dropna()):
        members, name = list(nodes.index[nodes["network"] == code]), plain_network(str(code))
    if name is None:
        return None, ranked
    return name, ranked[ranked["region_a"].isin(members) | ranked["region_b"].isin(members)]


def on_brain(result: Result[AnalysisSummary], code: str | None = None) -> ConnectionChart | None:
    """Chart the supported connections; or a chosen region's, with its strongest others. None if nothing has a place."""
    nodes = _nodes(result).dropna(subset=list(PLACE_COLUMNS))
    if nodes.empty:
        return None
    name, ranked = connections_of(result, code)
    n_supported = int(ranked["supported"].sum())
    chosen = ranked.head(min(max(n_supported, N_LISTED if name else 0), _MOST_DRAWN))
    drawn = chosen[chosen["region_a"].isin(nodes.index) & chosen["region_b"].isin(nodes.index)]
    sentences = [
        f"Lines are {f'the strongest {_MOST_DRAWN} of ' if n_supported > _MOST_DRAWN else ''}the connections with a "
        f"family-wise p ≤ {LEVEL:g}.",
        "Dotted ones are the next strongest, and no findings." if len(chosen) > n_supported else None,
        "A dot grows with its lines. The side views show those within one hemisphere.",
        f"{counted(len(chosen) - len(drawn), 'connection')} could not be placed." if len(chosen) > len(drawn) else None,
    ]
    title = f"Connections of {in_a_sentence(name)}" if name else "Supported connections"
    return _chart(result, title, " ".join(filter(None, sentences)), nodes, drawn)


def as_matrix(result: Result[AnalysisSummary]) -> ConnectionChart:
    nodes = _nodes(result)
    order = {True: " Regions are ordered by network.", False: ""}[bool(nodes["network"].notna().any())]
    caption = f"Above the diagonal are all connections, and below it those with a family-wise p ≤ {LEVEL:g}.{order}"
    return _chart(result, "All connections", caption, nodes, network_wording.rank_connections(result))


def pair_matrices(result: Result[AnalysisSummary]) -> list[ClassMatrix]:
    """Chart the test of each pair of networks, and the weights of any model with a kernel for each."""
    if not result.has("network_pairs"):
        return []
    summary, pairs, charts = result.summary, result.table("network_pairs"), []
    is_supported = _by_networks(pairs, "p_fwe") <= LEVEL
    star = f"A star marks a p ≤ {LEVEL:g}, corrected over the pairs."
    if pairs["pattern_effect"].notna().any():
        chart = ClassMatrix(
            title="Pairs of networks",
            caption=f"The connections within each network and between each two were tested together. {star}",
            finding=network_wording.pairs_sentence(result) or "",
            values=_by_networks(pairs, "pattern_effect"),
            is_marked=is_supported,
            value_name=Strength.of(pairs, summary.classes).title,
            number_format="z.2f",
        )
        charts.append(chart)
    for weights, sentence in network_wording.kernel_by_pair_sentences(result).items():
        chart = ClassMatrix(
            title=f"{summary.methods[summary.readouts[weights].method].title}: weights of the pairs",
            caption=f"Each pair's share of the combined kernel, averaged over folds. {star}",
            finding=sentence,
            values=_by_networks(pairs, weights),
            is_marked=is_supported,
            value_name="Share of kernel, %",
            number_format=".0f",
        )
        charts.append(chart)
    return charts


def _chart(
    result: Result[AnalysisSummary], title: str, caption: str, nodes: pd.DataFrame, connections: pd.DataFrame
) -> ConnectionChart:
    summary = result.summary
    signed = f"t (+ {'is ' if summary.classes else ''}{direction(summary.classes, summary.target, 1)})"
    return ConnectionChart(
        title=title,
        caption=caption,
        finding=network_wording.connections_sentence(result) or "",
        nodes=nodes,
        connections=connections,
        value_name="Root of F" if len(summary.classes) > 2 else signed,
        largest=float(result.table("connections")["t"].abs().max()),
    )


def _nodes(result: Result[AnalysisSummary]) -> pd.DataFrame:
    """List the regions by network, or else by side. Their `block` is the name of that."""
    nodes = result.table("nodes").set_index("region")
    networks = result.table("regions").set_index("region").reindex(index=nodes.index, columns=["network"])["network"]
    nodes = nodes.assign(name=plain_names(nodes.index), network=networks)
    if networks.notna().any():
        order = [*map(_short_name, in_order(networks.dropna().to_dict())), _NO_NETWORK]
        blocks = networks.map(_short_name, na_action="ignore").fillna(_NO_NETWORK)
    else:
        order = ["Left", "Right", _NO_NETWORK]
        blocks = nodes["name"].str.extract("^(Left|Right) ", expand=False).fillna(_NO_NETWORK)
    nodes = nodes.assign(block=blocks if blocks.nunique() > 1 else "Regions")
    return nodes.iloc[np.argsort(blocks.map(order.index).to_numpy(), kind="stable")]


def _by_networks(pairs: pd.DataFrame, column: str) -> pd.DataFrame:
    """Arrange a column of network_pairs.tsv as the lower triangle of a matrix."""
    order = list(dict.fromkeys([*pairs["network_a"], *pairs["network_b"]]))
    matrix = pairs.pivot(index="network_b", columns="network_a", values=column).reindex(index=order, columns=order)
    return matrix.rename(index=_short_name, columns=_short_name)


def _short_name(network: str) -> str:
    return plain_network(network).removesuffix(" network").removesuffix(" and ventral attention")
