"""What the ground-truth bench found."""

import pandas as pd
from dash import html

from regionlens.core.base.errors import counted
from regionlens.core.results.result import Result
from regionlens.core.simulation.conclusions import with_interval
from regionlens.core.simulation.summaries import BenchSummary
from regionlens.dashboard.components.basics import Node, card, panels, table
from regionlens.dashboard.components.brain import Locate, viewer
from regionlens.dashboard.figures.study import roc_panel
from regionlens.dashboard.figures.style import Panel, axis, figure, line, rule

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
            text = with_interval(repeats["auc"]) if len(repeats) else "n/a"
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
    titles, regions = result.summary.readouts, _case(result, "regions", scenario, strength)
    planted = regions["role"] == "signal"
    described = regions[["label", "region"]].assign(supported=planted)
    truth = viewer(
        locate,
        result,
        described.assign(score=planted + 0.4 * ~regions["role"].isin(["signal", "none"])),
        mode="regions",
        legend="Planted 1, decoy 0.4",
        marks="planted",
        compact=True,
    )
    found = viewer(
        locate,
        result,
        described.assign(score=regions[readout].clip(lower=0)),
        mode="regions",
        legend="Score",
        marks="planted",
        compact=True,
    )
    names = "; ".join(
        f"{role}: {', '.join(own['region'])}" for role, own in regions[regions["role"] != "none"].groupby("role")
    )
    curves = roc_panel(_case(result, "roc", scenario, strength), titles, "Planted regions")
    return [
        html.Div(
            [
                card(
                    "The truth in the first repeat",
                    truth,
                    html.P(
                        f"{result.summary.scenarios[scenario].meaning} {names[0].upper()}{names[1:]}.",
                        className="caption",
                    ),
                ),
                card(
                    titles[readout],
                    found,
                    html.P("Its scores in that repeat. Planted regions are outlined.", className="caption"),
                ),
            ],
            className="columns",
        ),
        panels([curves]),
    ]


def power_panels(result: Result[BenchSummary]) -> list[Panel]:
    if not result.has("detection"):
        return []
    detection, traces, reached = result.table("detection"), [], []
    for index, (name, scenario) in enumerate(result.summary.scenarios.items()):
        own = detection[detection["scenario"] == name]
        traces.append(line(own["strength"], own["power"], scenario.title, index, mode="lines+markers"))
        enough = own.loc[own["power"] >= _POWER, "strength"]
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
        f"The weakest strength at which the region test supported {_POWER:.0%} of the planted regions: "
        f"{'; '.join(reached)}. "
        f"It supported a region without signal in {detection['false_findings'].mean():.0%} of the data sets, which "
        f"share the noise of {counted(result.summary.settings.repeats, 'repeat')}."
    )
    return [Panel("How strong an effect could be detected?", caption, plot, wide=True)]


def _case(result: Result[BenchSummary], name: str, scenario: str, strength: float) -> pd.DataFrame:
    rows = result.table(name)
    return rows[(rows["scenario"] == scenario) & (rows["strength"] == strength)]
