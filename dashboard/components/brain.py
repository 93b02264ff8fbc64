"""Showing a result in its space. assets/brain/ draws volumes and surfaces, from the description given here."""

import json
from typing import Any

import pandas as pd
from dash import html

from regionlens.core.data.spaces.modalities import modality_tag
from regionlens.core.data.spaces.volume import ALIGNMENT
from regionlens.core.reporting.rankings import RankedRegions
from regionlens.core.results.result import Result
from regionlens.core.results.summary import Summary

from .. import links
from ..brains.drawing import BY_NETWORK, TEMPLATE, Locate
from ..brains.registry import drawing_of
from ..storage.job import Job
from ..storage.workspace import Workspace
from .basics import Node, aria_pressed, card, data_attributes

_REGION_COLUMNS = [
    "label",
    "region",
    "name",
    "modality",
    "score",
    "p_text",
    "supported",
    "outlined",
    "x_mm",
    "y_mm",
    "z_mm",
]


def server_locator(workspace: Workspace, job: Job) -> Locate:
    """Make the function that gives a viewer the server's address for each of a job's maps."""

    def locate(name: str, index: int) -> str:
        if name == TEMPLATE:  # one address for all results, so that the browser keeps it
            return links.volume_url("", name, 0, "")
        return links.volume_url(workspace.key(job), name, index, job.result_version)

    return locate


def viewer(locate: Locate, result: Result[Summary], regions: pd.DataFrame, **config: Any) -> Node:
    """Describe a brain for the browser to draw, or say why there is none.

    `regions` has `label` and `region`, and may have the other columns of `_REGION_COLUMNS`.

    `config` may have:
        arrangement     row (the default), square or large; the last two have a glass brain, a montage and typed places,
                        and open on the cortex where their regions can be drawn there
        mode            regions, voxels or atlas, if the user is not to choose
        name            under which the user's choices are kept when it is drawn again
        opensOn         the code of the region on which slices open, if not that with the highest score
        title, note     for a saved picture, and under it
        legend, unit    what a region's `score` is: for the key, and in a line of text with # for the number
        low             where the scale starts, if not at 0, and `high` where it ends; or `regionKeys`, keys of its own
        signed          whether scores have both signs, and a scale that is centred on 0
        tested          whether unsupported regions fade; with `onlySupported` they are hidden
        weights         the (image, map) of voxel values, with `voxelTitle`, `mapLegend` and, if so, `positive`
        threshold       at which the voxels open, and `test`, the note for when that is a test's level
    """
    regions = regions.loc[regions["label"] > 0, regions.columns.intersection(_REGION_COLUMNS)]
    if result.summary.modalities:
        return _viewer_for_each_modality(locate, result, regions, config)
    drawing = drawing_of(result)
    if drawing is None:
        return html.P("These features have no place in the brain, so there is no brain to draw.", className="caption")
    if drawing.obstacle:
        return html.P(drawing.obstacle, className="caption")

    weights = config.pop("weights", None)
    summary = result.summary
    defaults = {
        "arrangement": "row",
        "voxelButton": f"By {summary.nouns.feature}",
        "regionButton": f"By {summary.level}",
    }
    config = drawing.viewer_config(locate, regions, defaults | config)
    atlas = BY_NETWORK + "atlas" if summary.level == "network" else "atlas"
    config |= {
        "atlas": locate(atlas, 0) if result.has_map("atlas") else None,
        "map": locate(*weights) if weights and drawing.has_feature_maps else None,
        "regions": json.loads(regions.to_json(orient="records")),
    }
    return html.Div(className="viewer", **data_attributes(config=json.dumps(config)))


def ranking_viewer(locate: Locate, ranked: RankedRegions, only_supported: bool = False, **config: Any) -> Node:
    """Show a readout's voxel weights or regions' shares. The mean over several classes has shares only."""
    index = 0 if len(ranked.map_names) == 1 else ranked.map_index
    return viewer(
        locate,
        ranked.result,
        ranked.table,
        weights=None if index is None else (ranked.name, index),
        title=ranked.title,
        voxelTitle=ranked.voxel_title,
        mapLegend=ranked.sign_meaning,
        legend=ranked.share_name,
        unit="share #%",
        tested=ranked.result.summary.has_test,
        onlySupported=only_supported,
        **config,
    )


def was_aligned(result: Result[Summary]) -> bool:
    has_alignment = any(name.startswith(ALIGNMENT.removesuffix(".txt")) for name in result.files.texts)
    return has_alignment and not result.regions.empty


def alignment_card(locate: Locate, result: Result[Summary]) -> Node:
    """Show the atlas over the mean scan, if the run aligned them."""
    if not was_aligned(result):
        return None
    overlay = viewer(locate, result, result.regions, mode="atlas")
    caption = "The atlas over the mean scan. If it does not fit, the regions' names are wrong."
    return card("Alignment", overlay, caption=caption)


def _viewer_for_each_modality(
    locate: Locate, result: Result[Summary], regions: pd.DataFrame, config: dict[str, Any]
) -> Node:
    """Draw all modalities on one scale, with buttons to switch. It opens on the modality of the first region."""
    assert result.summary.modalities is not None
    names = list(dict.fromkeys([*regions["modality"], *result.summary.modalities]))
    if "score" in regions and len(regions):
        config = config | {"high": float(regions["score"].abs().max())}
    views = {}
    for name in names:
        titles = {key: f"{config[key]}: {name}" for key in ("title", "voxelTitle") if config.get(key)}
        its_regions = regions[regions["modality"] == name]
        brain = viewer(_modality_locator(locate, name), result.of_modality(name), its_regions, **config | titles)
        visibility = "shown" if name == names[0] else ""
        views[name] = html.Div([html.H4(name), brain], className=visibility, **data_attributes(modality=name))
    buttons = [
        html.Button(name, className="button", **data_attributes(modality=name), **aria_pressed(name == names[0]))
        for name in result.summary.modalities
    ]
    return html.Div([html.Div(buttons, className="modes"), *views.values()], className="modalities")


def _modality_locator(locate: Locate, modality: str) -> Locate:
    """Make a function that locates the maps of one modality."""
    return lambda name, index: locate(name if name == TEMPLATE else name + modality_tag(modality), index)
