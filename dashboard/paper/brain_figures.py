"""Which maps of a result are drawn on the brain, and what their captions say."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from regionlens.core.base.errors import counted
from regionlens.core.data.spaces.modalities import modality_tag
from regionlens.core.data.spaces.volume import ALIGNMENT
from regionlens.core.evidence import LEVEL
from regionlens.core.reporting import wording
from regionlens.core.reporting.evidence import Strength, name_top_regions, rank_by_evidence
from regionlens.core.reporting.rankings import RankedRegions
from regionlens.core.reporting.region_findings import RegionFinding
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result

from ..brains.drawing import Drawing
from ..brains.registry import drawing_of
from . import brains
from .brains import BrainMap, Scale
from .figure import PaperFigure

SHOWN_SHARE = 0.1  # of a voxel map's voxels, those with the largest values
_GLASS = (
    "Glass brain: each point shows the largest value along its line of sight; the side views show one hemisphere each."
)
_SURFACE = "On the cortex of fsaverage5, which is inflated; the cerebellum and deep nuclei are not shown."


def analysis_brains(result: Result[AnalysisSummary], within: str = "") -> Iterator[PaperFigure]:
    """Yield an analysis's figures of brains. `within` ends their titles, to name a modality that is one of several."""
    summary = result.summary
    for modality in summary.modalities or ():
        for figure in analysis_brains(result.of_modality(modality), f" in {modality}"):
            yield replace(figure, name=figure.name + modality_tag(modality))
    drawing = drawing_of(result)
    if drawing is None or drawing.obstacle:
        return
    question = wording.question(summary) + within
    if summary.has_test and len(rank_by_evidence(result.regions)):
        yield from supported_region_figures(drawing, result.regions, summary.classes, question)
    for name in summary.readouts:
        ranked = RankedRegions(result, name)
        if (result.regions["label"] > 0).any():
            yield from _region_shares(drawing, ranked, question)
        if drawing.has_feature_maps:
            yield from _voxel_maps(drawing, ranked, within)
    if summary.searchlight and not summary.searchlight.withheld:
        yield from searchlight_figures(drawing, wording.question(summary), str(wording.searchlight_sentence(summary)))


def supported_region_figures(
    drawing: Drawing, regions: pd.DataFrame, classes: list[str], question: str
) -> Iterator[PaperFigure]:
    """Draw the regions that the region test supports, coloured by their strength."""
    tested = rank_by_evidence(regions)
    supported, strength = tested.query("supported"), Strength.of(tested, classes)
    label = f"{strength.title}; shown where family-wise p ≤ {LEVEL:g}"
    scale = Scale(label, brains.WARM, *strength.colour_range(tested))
    undrawn = drawing.count_undrawn(supported["label"])
    count = f"{len(supported)} of {len(tested)}"
    if undrawn:
        count += f", {undrawn} not drawn"
    title = f"Supported regions ({count}): {question}"
    shown = BrainMap(title, drawing.by_region(supported["label"], supported["strength"]), (scale,), piecewise=True)
    caption = (
        f"Regions that carry information about {question}: {len(supported)} of {counted(len(tested), 'region')} at a "
        f"family-wise p ≤ {LEVEL:g}, coloured by {strength.phrase}."
    )
    if len(supported):
        caption += f" It is largest in {name_top_regions(supported)}."
    return _views(drawing, "supported", [shown], caption)


def finding_brains(result: Result[Any], finding: RegionFinding, caption: str) -> Iterator[PaperFigure]:
    """Draw the regions that pass a test between two contrasts, for each modality that has any."""
    strength = finding.strength
    scale = Scale(
        f"{strength.title}; shown where family-wise p ≤ {LEVEL:g}", brains.WARM, *strength.colour_range(finding.tested)
    )
    for modality in result.summary.modalities or [""]:
        rows = finding.supported.query("modality == @modality") if modality else finding.supported
        drawing = drawing_of(result.of_modality(modality) if modality else result)
        if drawing and not drawing.obstacle and len(rows):
            title = f"{finding.title} in {modality}" if modality else finding.title
            shown = BrainMap(title, drawing.by_region(rows["label"], rows["strength"]), (scale,), piecewise=True)
            yield from _views(drawing, finding.name + (modality and modality_tag(modality)), [shown], caption)


def searchlight_figures(drawing: Drawing, question: str, sentence: str) -> Iterator[PaperFigure]:
    """Draw the z of the spheres that are supported. `sentence` is the finding, for the caption."""
    z, p = (drawing.by_feature(f"searchlight_{name}")[0] for name in ("z", "p_fwe"))
    supported = z.thresholded(p, np.float32(LEVEL))
    scale = Scale(f"z; shown where family-wise p ≤ {LEVEL:g}", brains.WARM_FROM_ZERO, 0, max(supported.largest, 1))
    shown = BrainMap(f"Searchlight: {question}", supported, (scale,))
    caption = (
        f"Searchlight for {question}. {sentence} A coloured centre says that its sphere informs, not its "
        f"{drawing.result.summary.nouns.feature}."
    )
    return _views(drawing, "searchlight", [shown], caption)


def _region_shares(drawing: Drawing, ranked: RankedRegions, question: str) -> Iterator[PaperFigure]:
    """Draw each region's share. Unsupported regions are passed as negative values, which take the second scale."""
    result, table = ranked.result, ranked.table.query("label > 0")
    top = float(table["score"].max()) or 1.0
    scale = Scale(ranked.share_name, brains.WARM_FROM_ZERO, 0, top, hidden_below=top / 25)
    scales: tuple[Scale, ...] = (scale,)
    values = table["score"]
    caption = f"{ranked.title} for {question}, by region. {ranked.readout.meaning}"
    if len(ranked.map_names) > 1:
        caption += " It is the mean over classes."
    if result.summary.has_test:
        scales = (
            replace(scale, label=f"{ranked.share_name}: supported regions"),
            replace(scale, label=f"{ranked.share_name}: other regions", colours=brains.SLATE),
        )
        values = values.where(table["supported"], -values)
        caption += (
            f" Warm colours are regions that the region test supports (family-wise p ≤ {LEVEL:g}); grey-blue ones are "
            "not findings."
        )
    caption += " Regions under 4% of the largest share are left blank."
    shown = BrainMap(f"{ranked.title}: {question}", drawing.by_region(table["label"], values), scales, piecewise=True)
    return _views(drawing, f"{ranked.name}_regions", [shown], _with_caveats(caption, ranked))


def _voxel_maps(drawing: Drawing, ranked: RankedRegions, within: str) -> Iterator[PaperFigure]:
    """Draw a readout's map for each class, on one scale, with the smallest values hidden."""
    summary = ranked.result.summary
    values = ranked.result.maps(ranked.name)
    question = wording.question(summary) + within
    sizes = np.abs(values[values != 0]) if values.any() else np.ones(1)
    top = float(np.quantile(sizes, 0.999))
    rankings = ranked.by_class() or [ranked]
    meaning = ranked.sign_meaning if len(rankings) == 1 else "against (−) to for (+) the class"
    label = f"{meaning[0].upper()}{meaning[1:]}"
    averaged = ", averaged over folds" if summary.n_folds > 1 else ""
    caption = f"{ranked.voxel_title} for {question}{averaged}: {meaning}."
    is_table = summary.space_kind.features_are_regions
    if is_table:  # which has few enough features to show them all
        threshold = 0.0
    else:
        least_shown = max(np.quantile(np.abs(values), 1 - SHOWN_SHARE), top / 10)  # a sparse map shows fewer
        threshold = float(f"{least_shown:.2g}")
        label += f"; sizes under {threshold:g} are hidden, which is no test"
        caption += (
            f" The {100 * (np.abs(values) > threshold).mean():.2g}% of {summary.nouns.features} with sizes above "
            f"{threshold:g} are shown. That threshold is for display alone, and no {summary.nouns.feature} was tested."
        )
    scales = (Scale(label, brains.SIGNED, -top, top, threshold),)
    maps = zip(rankings, drawing.by_feature(ranked.name), strict=True)
    shown = [BrainMap(ranking.voxel_title + within, on_brain, scales, piecewise=is_table) for ranking, on_brain in maps]
    return _views(drawing, f"{ranked.name}_voxels", shown, _with_caveats(caption, ranked))


def _with_caveats(caption: str, ranked: RankedRegions) -> str:
    """Add to a caption that the map is of the training data, or that its method is not above chance, if so."""
    trained = " It describes the training data." if ranked.result.summary.is_transfer else ""
    return f"{caption}{trained} {wording.chance_warning(ranked.method) or ''}".strip()


def _views(drawing: Drawing, name: str, maps: Sequence[BrainMap], caption: str) -> Iterator[PaperFigure]:
    """Yield each view that suits the maps' space: a montage, a glass brain and the cortical surface.

    Glass brains and surfaces are MNI's, so native scans get them only through an alignment.
    """
    result = drawing.result
    if drawing.on_mesh:
        yield PaperFigure(
            f"{name}_surface",
            f"{caption} On the data's own mesh, or on the inflated fsaverage5.",
            partial(brains.on_surface, maps),
        )
        if subcortex := drawing.by_feature("mask")[0].image:
            text = f"{caption} The subcortex alone, in axial slices on the MNI template; left is on the left."
            yield PaperFigure(f"{name}_montage", text, partial(brains.montage, maps, None, subcortex))
        return
    images, is_mni = result.files.images, result.summary.mni
    caption = f"{caption} {drawing.caveat}".strip()
    background = "the MNI template" if is_mni else "the mean image, in the scans' own space"
    yield PaperFigure(
        f"{name}_montage",
        f"{caption} Axial slices on {background}; z is in mm, and left is on the left.",
        partial(brains.montage, maps, None if is_mni else images["mean"], images["mask"]),
    )
    if not is_mni:
        if ALIGNMENT not in result.files.texts:
            return
        to_mni = np.linalg.inv(np.loadtxt(io.StringIO(result.files.texts[ALIGNMENT])))
        maps = [replace(brain_map, values=brain_map.values.moved(to_mni)) for brain_map in maps]
        caption += " Carried to MNI space by the affine alignment."
    yield PaperFigure(f"{name}_glass", f"{caption} {_GLASS}", partial(brains.glass_brains, maps))
    if drawing.reaches_cortex:
        yield PaperFigure(f"{name}_surface", f"{caption} {_SURFACE}", partial(brains.on_surface, maps))
