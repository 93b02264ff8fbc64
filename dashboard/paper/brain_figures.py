"""Which maps of a result are drawn on the brain, and what their captions say."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from regionlens.core.base.errors import counted
from regionlens.core.data.spaces.modalities import modality_tag
from regionlens.core.evidence import LEVEL
from regionlens.core.reporting import wording
from regionlens.core.reporting.evidence import Strength, name_top_regions, rank_by_evidence
from regionlens.core.reporting.rankings import RankedRegions
from regionlens.core.reporting.region_findings import RegionFinding
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result

from ..brains.drawing import Drawing
from ..brains.registry import drawing_of
from ..brains.slices import Slices
from . import brains
from .brain_map import SIGNED, SLATE, WARM, WARM_FROM_ZERO, BrainMap, Scale
from .cortex import draw_cortex
from .figure import Box, PaperFigure

SHOWN_SHARE = 0.1  # of a voxel map's voxels, those with the largest values
_GLASS = (
    "Glass brain: each point shows the largest value along its line of sight; the side views show one hemisphere each."
)
_SURFACE = "The cortex is inflated."
_SLICES = "Axial slices on {}; z is in mm, and left is on the left."


@dataclass(frozen=True)
class SupportedView:
    """The best view of the supported regions, for a panel of the main figure."""

    caption: str
    scale: Scale
    draw: Callable[[Figure, Box], None]


def supported_view(result: Result[Any], question: str) -> SupportedView | None:
    """Choose the cortex, or else slices. Of several modalities it shows that of the strongest region."""
    if not result.summary.has_test or not len(tested := rank_by_evidence(result.regions)):
        return None
    if result.summary.modalities:
        modality = tested["modality"].iloc[0]
        result, question = result.of_modality(modality), f"{question} in {modality}"
    drawing = drawing_of(result)
    if drawing is None or drawing.obstacle:
        return None
    shown, caption = _supported_map(drawing, result.regions, result.summary.classes, question)
    caption = f"{caption} {drawing.caveat}".strip()
    if drawing.brain:
        return SupportedView(
            f"{caption} {_SURFACE}", shown.scales[0], partial(draw_cortex, shown=shown, in_a_square=True)
        )
    images = result.files.images
    draw = partial(brains.draw_slices, images["mean"], brains.slice_rows(images["mask"], 3, 4), shown=shown)
    return SupportedView(f"{caption} {_SLICES.format('the mean image')}", shown.scales[0], draw)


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
        yield from _readout_brains(drawing, RankedRegions(result, name), within)
    if summary.searchlight and not summary.searchlight.withheld:
        yield from searchlight_figures(drawing, wording.question(summary), str(wording.searchlight_sentence(summary)))


def supported_region_figures(
    drawing: Drawing, regions: pd.DataFrame, classes: list[str], question: str
) -> Iterator[PaperFigure]:
    """Draw the regions that the region test supports, coloured by their strength."""
    shown, caption = _supported_map(drawing, regions, classes, question)
    return _views(drawing, "supported", [shown], caption)


def _supported_map(drawing: Drawing, regions: pd.DataFrame, classes: list[str], question: str) -> tuple[BrainMap, str]:
    tested = rank_by_evidence(regions)
    supported, strength = tested.query("supported"), Strength.of(tested, classes)
    label = f"{strength.title}; shown where family-wise p ≤ {LEVEL:g}"
    scale = Scale(label, WARM, *strength.colour_range(tested))
    shown = BrainMap("", drawing.by_region(supported["label"], supported["strength"]), (scale,), piecewise=True)
    caption = (
        f"Regions that carry information about {question}: {len(supported)} of {counted(len(tested), 'region')} at a "
        f"family-wise p ≤ {LEVEL:g}, coloured by {strength.phrase}."
    )
    if len(supported):
        caption += f" It is largest in {name_top_regions(supported)}."
    if undrawn := drawing.count_undrawn(supported["label"]):
        caption += f" {counted(undrawn, 'region')} could not be drawn."
    return shown, caption


def finding_brains(result: Result[Any], finding: RegionFinding, caption: str) -> Iterator[PaperFigure]:
    """Draw the regions that pass a test between two contrasts, for each modality that has any."""
    strength = finding.strength
    scale = Scale(
        f"{strength.title}; shown where family-wise p ≤ {LEVEL:g}", WARM, *strength.colour_range(finding.tested)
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
    scale = Scale(f"z; shown where family-wise p ≤ {LEVEL:g}", WARM_FROM_ZERO, 0, max(supported.largest, 1))
    shown = BrainMap(f"Searchlight: {question}", supported, (scale,))
    caption = (
        f"Searchlight for {question}. {sentence} A coloured centre says that its sphere informs, not its "
        f"{drawing.result.summary.nouns.feature}."
    )
    return _views(drawing, "searchlight", [shown], caption)


def _readout_brains(drawing: Drawing, ranked: RankedRegions, within: str) -> Iterator[PaperFigure]:
    if ranked.result.summary.n_regions > 1:
        yield from _region_shares(drawing, ranked, wording.question(ranked.result.summary) + within)
    if drawing.has_feature_maps:
        yield from _voxel_maps(drawing, ranked, within)


def _region_shares(drawing: Drawing, ranked: RankedRegions, question: str) -> Iterator[PaperFigure]:
    """Draw each region's share. Unsupported regions are passed as negative values, which take the second scale."""
    result, table = ranked.result, ranked.table.query("label > 0")
    top = float(table["score"].max()) or 1.0
    scale = Scale(ranked.share_name, WARM_FROM_ZERO, 0, top, hidden_below=top / 25)
    scales: tuple[Scale, ...] = (scale,)
    values = table["score"]
    caption = f"{ranked.title} for {question}, by region. {ranked.readout.meaning}"
    if len(ranked.map_names) > 1:
        caption += " It is the mean over classes."
    if result.summary.has_test:
        scales = (
            replace(scale, label=f"{ranked.share_name}: supported regions"),
            replace(scale, label=f"{ranked.share_name}: other regions", colours=SLATE),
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
    scales = (Scale(label, SIGNED, -top, top, threshold, is_cut=sizes.max() > top),)
    maps = zip(ranked.map_names, drawing.by_feature(ranked.name), strict=True)
    shown = [BrainMap(name, on_brain, scales, piecewise=is_table) for name, on_brain in maps]
    return _views(drawing, f"{ranked.name}_voxels", shown, _with_caveats(caption, ranked))


def _with_caveats(caption: str, ranked: RankedRegions) -> str:
    """Add to a caption that the map is of the training data, or that its method is not above chance, if so."""
    trained = " It describes the training data." if ranked.result.summary.is_transfer else ""
    return f"{caption}{trained} {wording.chance_warning(ranked.method) or ''}".strip()


def _views(drawing: Drawing, name: str, maps: Sequence[BrainMap], caption: str) -> Iterator[PaperFigure]:
    """Yield each view that suits the maps' space: a montage, a glass brain and the cortical surface.

    Glass brains and surfaces are MNI's, so native scans get them only through an alignment.
    """
    result, caption = drawing.result, f"{caption} {drawing.caveat}".strip()
    if not isinstance(drawing, Slices):
        yield PaperFigure(f"{name}_surface", f"{caption} On the data's own vertices.", partial(brains.on_cortex, maps))
        if subcortex := drawing.by_feature("mask")[0].image:
            text = f"{caption} The subcortex alone. {_SLICES.format('the MNI template')}"
            yield PaperFigure(f"{name}_montage", text, partial(brains.montage, maps, None, subcortex))
        return
    images, is_mni = result.files.images, result.summary.mni
    background = "the MNI template" if is_mni else "the mean image, in the scans' own space"
    yield PaperFigure(
        f"{name}_montage",
        f"{caption} {_SLICES.format(background)}",
        partial(brains.montage, maps, None if is_mni else images["mean"], images["mask"]),
    )
    if drawing.to_mni is None:
        return
    if not is_mni:
        maps = [replace(brain_map, values=brain_map.values.moved(drawing.to_mni)) for brain_map in maps]
        caption += " Carried to MNI space by the affine alignment."
    yield PaperFigure(f"{name}_glass", f"{caption} {_GLASS}", partial(brains.glass_brains, maps))
    hidden = "" if maps[0].values.brain else " The cerebellum and deep nuclei are not shown."
    yield PaperFigure(f"{name}_surface", f"{caption} {_SURFACE}{hidden}", partial(brains.on_cortex, maps))
