"""What the ground-truth bench found."""

import numpy as np
import pandas as pd
from dash import html

from regionlens.core.base.errors import counted
from regionlens.core.data.spaces.plain_names import plain_names
from regionlens.core.results.result import Result, add_modality_to_names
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
    """List the strengths of signal that were simulated."""
    return sorted(result.table("auc")["strength"].unique().tolist())


def middle_strength(result: Result[BenchSummary]) -> float:
    """Return the simulated strength that is nearest to the middle one of those that the user asked for."""
    asked = sorted(set(result.summary.settings.strengths))
    middle = asked[len(asked) // 2]
    return min(strengths(result), key=lambda stored: abs(stored - middle))


def auc_card(result: Result[BenchSummary], strength: float) -> Node:
    """Tabulate each readout's AUC in each scenario, at one strength."""
    titles = result.summary.readouts
    rows = [
        [scenario.title, *_auc_cells(result, name, strength)] for name, scenario in result.summary.scenarios.items()
    ]
    chance = (
        "A ranking may favour your regions even with no signal, so compare it with its own AUC at strength 0."
        if result.summary.settings.regions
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


def _auc_cells(result: Result[BenchSummary], scenario: str, strength: float) -> list[Node]:
    """Fill one scenario's cell for each readout: its AUC, any AUC without signal, and any decoy's rank."""
    areas = _case_rows(result, "auc", scenario, strength)
    best = areas.groupby("readout")["auc"].mean().round(2).max()
    baselines = _baselines(result, scenario, strength).to_dict() if result.summary.settings.regions and strength else {}
    cells = []
    for readout in result.summary.readouts:
        repeats = areas[areas["readout"] == readout]
        text = format_auc_with_interval(repeats["auc"]) if len(repeats) else "n/a"
        is_best = len(repeats) > 1 and round(repeats["auc"].mean(), 2) == best
        has_decoy = repeats["decoy_rank"].notna().any()
        cells.append(
            [
                html.Strong(text) if is_best else text,
                html.Small(f"{baselines[readout]:.2f} with no signal") if readout in baselines else None,
                html.Small(f"decoy ranks {repeats['decoy_rank'].median():.0f}") if has_decoy else None,
            ]
        )
    return cells


def case_view(result: Result[BenchSummary], locate: Locate, scenario: str, strength: float, readout: str) -> Node:
    """Show the planted regions beside one readout's picture of them, under a sentence on how well it did."""
    title = result.summary.readouts[readout]
    regions = _case_rows(result, "regions", scenario, strength)
    is_planted = regions["role"] == "signal"
    is_decoy = ~regions["role"].isin(["signal", "none"])
    described = add_modality_to_names(
        regions.filter(["label", "region", "modality"]).assign(name=plain_names(regions["region"]))
    )

    keys = [{"colour": "#640a3c", "title": "Signal"}]
    if is_decoy.any():
        keys.append({"colour": "#fd9a3c", "title": "Decoy, with no signal"})
    shades = np.select([is_planted, is_decoy], [1.0, 0.4])  # where the keys' colours lie on the viewer's scale
    # Both open on the cortex, or else on slices through a planted region.
    shown = {"mode": "regions", "opensOn": described.loc[is_planted, "region"].iloc[0]}
    truth = viewer(locate, result, described.assign(score=shades), title="The truth", regionKeys=keys, **shown)

    median = max(float(regions[readout].fillna(0).median()), 0)
    scores = described.assign(score=regions[readout].where(regions[readout] > median, 0), outlined=is_planted)
    note = "Regions above the median are coloured. Planted ones are outlined."
    estimate = viewer(locate, result, scores, title=title, legend="The readout's value", low=median, note=note, **shown)

    roles = {"Signal": described.loc[is_planted, "name"], "Decoy": described.loc[is_decoy, "name"]}
    names = " ".join(f"{role}: {'; '.join(members)}." for role, members in roles.items() if len(members))
    return [
        html.P(_auc_sentence(result, scenario, strength, readout), className="headline"),
        html.P(result.summary.scenarios[scenario].meaning, className="caption"),
        html.Div(
            [
                html.Div([html.H3("The truth, in the first repeat"), truth, html.P(names, className="caption")]),
                html.Div([html.H3(f"{title}, in that repeat"), estimate]),
            ],
            className="columns",
        ),
    ]


def curves_panel(result: Result[BenchSummary], scenario: str, strength: float) -> Panel:
    return roc_panel(
        simulated_roc(_case_rows(result, "roc", scenario, strength), result.summary.readouts, "Planted regions")
    )


def best_readout(result: Result[BenchSummary], scenario: str, strength: float) -> str:
    """Find the readout whose AUC gains most from the signal, over any AUC of its own without it."""
    gains = _mean_aucs(result, scenario, strength) - _baselines(result, scenario, strength)
    return str(gains.idxmax())


def _mean_aucs(result: Result[BenchSummary], scenario: str, strength: float) -> pd.Series:
    return _case_rows(result, "auc", scenario, strength).groupby("readout", sort=False)["auc"].mean()


def _baselines(result: Result[BenchSummary], scenario: str, strength: float) -> pd.Series:
    """Give each readout's AUC with no signal: its own if the user fixed the regions, and else chance."""
    if result.summary.settings.regions and strength:
        return _mean_aucs(result, scenario, 0)
    return pd.Series(0.5, list(result.summary.readouts))


def _auc_sentence(result: Result[BenchSummary], scenario: str, strength: float, readout: str) -> str:
    """Say how one readout does against its own chance, and which does best."""
    titles, areas = result.summary.readouts, _mean_aucs(result, scenario, strength)
    if readout not in areas:
        return f"{titles[readout]} could not be computed in these data."
    baselines, best = _baselines(result, scenario, strength), best_readout(result, scenario, strength)
    sentence = (
        f"At strength {strength:g}, “{titles[readout]}” puts a region with a planted signal above one without it "
        f"{areas[readout]:.0%} of the time, where no signal gives {baselines[readout]:.0%}."
    )
    if result.summary.settings.repeats == 1 or not strength:
        return sentence
    gains = (areas - baselines).round(2)
    if gains[readout] == gains[best]:
        return f"{sentence} No other ranking does better."
    return f"{sentence} “{titles[best]}” does best: {areas[best]:.0%}, where no signal gives {baselines[best]:.0%}."


def power_panels(result: Result[BenchSummary]) -> list[Panel]:
    if not result.has("detection"):
        return []
    panels = [_power_panel(result, "How strong an effect could be detected?", "the region test", "")]
    if "power_max_t" in result.table("detection"):
        panels.append(_power_panel(result, "The same for voxelwise max-t", "max-t", "_max_t"))
    return panels


def _power_panel(result: Result[BenchSummary], title: str, test: str, suffix: str) -> Panel:
    """Plot one test's power against strength. Its columns of the table `detection` end in `suffix`."""
    detection = result.table("detection")
    traces, reached = [], []
    for index, (name, scenario) in enumerate(result.summary.scenarios.items()):
        rows = detection[detection["scenario"] == name]
        power = rows[f"power{suffix}"]
        traces.append(line(rows["strength"], power, scenario.title, index, mode="lines+markers"))
        strong_enough = rows.loc[power >= _POWER, "strength"]
        weakest = f"{strong_enough.min():g}" if len(strong_enough) else "not reached"
        reached.append(f"{scenario.title.lower()}, {weakest}")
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
    return Panel(title, caption, plot)


def tests_card(result: Result[BenchSummary]) -> Node:
    """Say how the region test did beside voxelwise max-t, and with a smoothed signal."""
    if not result.has("detection"):
        return None
    sentences = [*detection_sentences(result.summary), result.summary.test.caveat]
    return card("The region test", [html.P(sentence) for sentence in sentences if sentence]) if any(sentences) else None


def _case_rows(result: Result[BenchSummary], name: str, scenario: str, strength: float) -> pd.DataFrame:
    """Select one scenario and strength from the table `name`."""
    rows = result.table(name)
    return rows[(rows["scenario"] == scenario) & (rows["strength"] == strength)]
