"""Which maps of a result are drawn on the brain, and what their captions say."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from regionlens.core.base.errors import counted
from regionlens.core.data.spaces.modalities import file_mark
from regionlens.core.data.spaces.volume import ALIGNMENT
from regionlens.core.evidence import LEVEL
from regionlens.core.reporting import wording
from regionlens.core.reporting.evidence import Strength, by_evidence
from regionlens.core.reporting.headline import leaders
from regionlens.core.reporting.rankings import RankedRegions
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
    """`within` names the modality, if it is one of several."""
    summary = result.summary
    for modality in summary.modalities or ():
        for figure in analysis_brains(result.of_modality(modality), f" in {modality}"):
            yield replace(figure, name=figure.name + file_mark(modality))
    drawing = drawing_of(result)
    if drawing is None or drawing.obstacle:
        return
    question = wording.question(summary) + within
    if summary.has_test and len(by_evidence(result.regions)):
        yield from supported_regions(drawing, result.regions, summary.classes, question)
    for name in summary.readouts:
        ranked = RankedRegions(result, name)
        if (result.regions["label"] > 0).any():
            yield from _region_shares(drawing, ranked, question)
        yield from _voxel_maps(drawing, ranked, within)
    if summary.searchlight and not summary.searchlight.withheld:
        yield from searchlight(drawing, wording.question(summary), str(wording.searchlight_sentence(summary)))


def supported_regions(
    drawing: Drawing, regions: pd.DataFrame, classes: list[str], question: str
) -> Iterator[PaperFigure]:
    tested = by_evidence(regions)
    supported, strength = tested.query("supported"), Strength.of(tested, classes)
    label = f"{strength.title}; shown where family-wise p ≤ {LEVEL:g}"
    scale = Scale(label, brains.WARM, *strength.colour_range(tested))
    undrawn = drawing.count_undrawn(supported["label"])
    count = f"{len(supported)} of {len(tested)}" + f", {undrawn} not drawn" * bool(undrawn)
    title = f"Supported regions ({count}): {question}"
    shown = BrainMap(title, drawing.by_region(supported["label"], supported["strength"]), (scale,), piecewise=True)
    caption = (
        f"Regions that carry information about {question}: {len(supported)} of {counted(len(tested), 'region')} at a "
        f"family-wise p ≤ {LEVEL:g}, coloured by {strength.phrase}."
    )
    caption += f" It is largest in {leaders(supported)}." if len(supported) else ""
    return _views(drawing, "supported", [shown], caption)


def searchlight(drawing: Drawing, question: str, sentence: str) -> Iterator[PaperFigure]:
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
    result, table = ranked.result, ranked.table.query("label > 0")
    top = float(table["score"].max()) or 1.0
    scales, values = (Scale(ranked.share_name, brains.WARM_FROM_ZERO, 0, top, top / 25),), table["score"]
    caption = f"{ranked.title} for {question}, by region. {ranked.readout.meaning}"
    caption += " It is the mean over classes." * (len(ranked.map_names) > 1)
    if result.summary.has_test:
        scales = (  # type: ignore[assignment]
            replace(scales[0], label=f"{ranked.share_name}: supported regions"),
            replace(scales[0], label=f"{ranked.share_name}: other regions", colours=brains.SLATE),
        )
        values = values.where(table["supported"], -values)
        caption += (
            f" Warm colours are regions that the region test supports (family-wise p ≤ {LEVEL:g}); grey-blue ones are "
            "not findings."
        )
    caption += " Regions under 4% of the largest share are left blank."
    shown = BrainMap(f"{ranked.title}: {question}", drawing.by_region(table["label"], values), scales, piecewise=True)
    return _views(drawing, f"{ranked.name}_regions", [shown], _warned(caption, ranked))


def _voxel_maps(drawing: Drawing, ranked: RankedRegions, within: str) -> Iterator[PaperFigure]:
    result, values = ranked.result, ranked.result.maps(ranked.name)
    question = wording.question(result.summary) + within
    sizes = np.abs(values[values != 0]) if values.any() else np.ones(1)
    top = float(np.quantile(sizes, 0.999))
    threshold = float(f"{max(np.quantile(np.abs(values), 1 - SHOWN_SHARE), top / 10):.2g}")  # a sparse map shows fewer
    summary, each = result.summary, ranked.by_class() or [ranked]
    meaning = ranked.sign_meaning if len(each) == 1 else "against (−) to for (+) the class"
    label = f"{meaning[0].upper()}{meaning[1:]}"
    caption = f"{ranked.voxel_title} for {question}{', averaged over folds' * (summary.n_folds > 1)}: {meaning}."
    if is_table := summary.space_kind.features_are_regions:  # which has few enough to show them all
        threshold = 0
    else:
        label += f"; sizes under {threshold:g} are hidden, which is no test"
        caption += (
            f" The {100 * (np.abs(values) > threshold).mean():.2g}% of {summary.nouns.features} with sizes above "
            f"{threshold:g} are shown. That threshold is for display alone, and no {summary.nouns.feature} was tested."
        )
    scales = (Scale(label, brains.SIGNED, -top, top, threshold),)
    maps = zip(each, drawing.by_feature(ranked.name), strict=True)
    shown = [BrainMap(own.voxel_title + within, placed, scales, piecewise=is_table) for own, placed in maps]
    return _views(drawing, f"{ranked.name}_voxels", shown, _warned(caption, ranked))


def _warned(caption: str, ranked: RankedRegions) -> str:
    trained = " It describes the training data." if ranked.result.summary.is_transfer else ""
    return f"{caption}{trained} {wording.chance_warning(ranked.method) or ''}".strip()


def _views(drawing: Drawing, name: str, maps: Sequence[BrainMap], caption: str) -> Iterator[PaperFigure]:
    """Glass brains and surfaces are MNI's, so native scans get them only through an alignment."""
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
    ground = "the MNI template" if is_mni else "the mean image, in the scans' own space"
    yield PaperFigure(
        f"{name}_montage",
        f"{caption} Axial slices on {ground}; z is in mm, and left is on the left.",
        partial(brains.montage, maps, None if is_mni else images["mean"], images["mask"]),
    )
    if not is_mni:
        if ALIGNMENT not in result.files.texts:
            return
        to_mni = np.linalg.inv(np.loadtxt(io.StringIO(result.files.texts[ALIGNMENT])))
        maps = [replace(own, values=own.values.moved(to_mni)) for own in maps]
        caption += " Carried to MNI space by the affine alignment."
    yield PaperFigure(f"{name}_glass", f"{caption} {_GLASS}", partial(brains.glass, maps))
    if drawing.reaches_cortex:
        yield PaperFigure(f"{name}_surface", f"{caption} {_SURFACE}", partial(brains.on_surface, maps))
