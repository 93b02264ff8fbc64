"""What the ground-truth bench found."""

from typing import Any

import pandas as pd
from dash import html

from regionlens.core.base.errors import counted
from regionlens.core.data.spaces.plain_names import plain_names
from regionlens.core.results.result import Result, told_apart
from regionlens.core.simulation.conclusions import detection_sentences, format_auc_with_interval
from regionlens.core.simulation.summaries import BenchSummary

from ..brains.drawing import Locate
from ..charts.performance import simulated_roc
from ..figures.render import roc_panel
from ..figures.style import Panel, axis, figure, line, rule
from .basics import Node, card, table
from .brain import viewer

_POWER = 0.8


def strengths(result: Result[BenchSummary]) -> list[float]:
    return sorted(result.table("auc")["strength"].unique().tolist())


def middle_strength(result: Result[BenchSummary]) -> float:
    """Of those that the user asked for."""
    asked = sorted(set(result.summary.settings.strengths))
    return min(strengths(result), key=lambda stored: abs(stored - asked[len(asked) // 2]))


def auc_card(result: Result[BenchSummary], strength: float) -> Node:
    titles, scenarios = result.summary.readouts, result.summary.scenarios
    chosen, rows = bool(result.summary.settings.regions), []
    for name, scenario in scenarios.items():
        own = _case(result, "auc", name, strength)
        baseline = _case(result, "auc", name, 0).groupby("readout")["auc"].mean() if chosen and strength else {}
        best = own.groupby("readout")["auc"].mean().round(2).max()
        cells: list[Node] = [scenario.title]
        for readout in titles:
            repeats = own[own["readout"] == readout]
            text = format_auc_with_interval(repeats["auc"]) if len(repeats) else "n/a"
            decoy = repeats["decoy_rank"].notna().any() and html.Small(
                f"decoy ranks {repeats['decoy_rank'].median():.0f}"
            )
            cells.append(
                [
                    html.Strong(text) if round(repeats["auc"].mean(), 2) == best and len(repeats) > 1 else text,
                    html.Small(f"{baseline[readout]:.2f} with no signal") if readout in baseline else None,
                    decoy or None,
                ]
            )
        rows.append(cells)
    chance = (
        "A ranking may favour your regions even with no signal, so compare it with its own AUC at strength 0."
        if chosen
        else "Each repeat draws its own regions, so 0.5 is chance."
    )
    caption = (
        f"Region-level AUC with its 95% interval: 1 puts every planted region first. {chance} The highest in "
        "each row is bold. The decoy is the suppressor or noisy region, which has no signal; its median rank is given."
    )
    if result.summary.settings.repeats == 1:
        caption = "Region-level AUC in a single repeat, which cannot tell the rankings apart. Run ten or more."
    return card(
        f"Which ranking finds the planted regions, at strength {strength:g}?",
        table(["Scenario", *titles.values()], rows, "numbers"),
        caption=caption,
    )


def case_view(result: Result[BenchSummary], locate: Locate, scenario: str, strength: float, readout: str) -> Node:
    """A sentence, and the truth beside one readout's picture of it."""
    title, regions = result.summary.readouts[readout], _case(result, "regions", scenario, strength)
    planted, is_decoy = regions["role"] == "signal", ~regions["role"].isin(["signal", "none"])
    described = told_apart(regions.filter(["label", "region", "modality"]).assign(name=plain_names(regions["region"])))
    keys = [
        {"colour": "#640a3c", "title": "Signal"},
        *[{"colour": "#fd9a3c", "title": "Decoy, with no signal"}] * int(is_decoy.any()),
    ]
    truth = viewer(locate, result, described.assign(score=planted + 0.4 * is_decoy), title="The truth", regionKeys=keys)
    median = max(float(regions[readout].fillna(0).median()), 0)
    scores = described.assign(score=regions[readout].where(regions[readout] > median, 0), outlined=planted)
    note = "Regions above the median are coloured. Planted ones are outlined."
    found = viewer(
        locate,
        result,
        scores,
        title=title,
        legend="The readout's value",
        low=median,
        note=note,
    )
    roles = {"Signal": described.loc[planted, "name"], "Decoy": described.loc[is_decoy, "name"]}
    names = " ".join(f"{role}: {'; '.join(own)}." for role, own in roles.items() if len(own))
    return [
        html.P(_sentence(result, scenario, strength, readout), className="headline"),
        html.P(result.summary.scenarios[scenario].meaning, className="caption"),
        html.Div(
            [
                html.Div([html.H3("The truth, in the first repeat"), truth, html.P(names, className="caption")]),
                html.Div([html.H3(f"{title}, in that repeat"), found]),
            ],
            className="columns",
        ),
    ]


def curves_panel(result: Result[BenchSummary], scenario: str, strength: float) -> Panel:
    return roc_panel(
        simulated_roc(_case(result, "roc", scenario, strength), result.summary.readouts, "Planted regions")
    )


def _sentence(result: Result[BenchSummary], scenario: str, strength: float, readout: str) -> str:
    title, repeats = result.summary.readouts[readout], _case(result, "auc", scenario, strength)
    areas = repeats.loc[repeats["readout"] == readout, "auc"]
    if areas.empty:
        return f"{title} could not be computed in these data."
    return (
        f"At strength {strength:g}, “{title}” puts a region with a planted signal above one without it "
        f"{areas.mean():.0%} of the time."
    )


def power_panels(result: Result[BenchSummary]) -> list[Panel]:
    if not result.has("detection"):
        return []
    panels = [Panel("How strong an effect could be detected?", *_power(result, "the region test", ""))]
    if "power_max_t" in result.table("detection"):
        panels.append(Panel("The same for voxelwise max-t", *_power(result, "max-t", "_max_t")))
    return panels


def _power(result: Result[BenchSummary], test: str, suffix: str) -> tuple[str, dict[str, Any]]:
    """A caption and a figure for one test, whose columns of the table `detection` end in `suffix`."""
    detection, traces, reached = result.table("detection"), [], []
    for index, (name, scenario) in enumerate(result.summary.scenarios.items()):
        own = detection[detection["scenario"] == name]
        traces.append(line(own["strength"], own[f"power{suffix}"], scenario.title, index, mode="lines+markers"))
        enough = own.loc[own[f"power{suffix}"] >= _POWER, "strength"]
        reached.append(f"{scenario.title.lower()}, {f'{enough.min():g}' if len(enough) else 'not reached'}")
    y = axis("Planted regions supported", range=[0, 1.03], tickformat=".0%")
    plot = figure(
        traces,
        axis("Strength of the effect per voxel, in noise SDs", rangemode="tozero"),
        y,
        shapes=[rule(y=(_POWER, _POWER))],
        showlegend=True,
    )
    caption = (
        f"The weakest strength at which {test} supported {_POWER:.0%} of the planted regions: {'; '.join(reached)}. "
        f"It supported a region without signal in {detection[f'false_findings{suffix}'].mean():.0%} of the data sets, "
        f"which share the noise of {counted(result.summary.settings.repeats, 'repeat')}."
    )
    return caption, plot


def tests_card(result: Result[BenchSummary]) -> Node:
    """How the region test did beside voxelwise max-t, and with a smoothed signal."""
    if not result.has("detection"):
        return None
    sentences = [*detection_sentences(result.summary), result.summary.test.caveat]
    return card("The region test", [html.P(sentence) for sentence in sentences if sentence]) if any(sentences) else None


def _case(result: Result[BenchSummary], name: str, scenario: str, strength: float) -> pd.DataFrame:
    rows = result.table(name)
    return rows[(rows["scenario"] == scenario) & (rows["strength"] == strength)]
