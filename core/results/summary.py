"""An analysis as the content of its result folder."""

import io
from typing import Any

import numpy as np

from core.analysis import Analysis, MethodResult
from core.data.dataset import Dataset
from core.evidence.intervals import score_interval
from core.evidence.region_test import LEVEL
from core.folds import describe_folds
from core.results.store import Content
from core.results.tables import analysis_tables, map_names
from core.results.volumes import map_image, reference_images
from core.scores import classification_scores, regression_scores
from core.settings import RunSettings

ALIGNMENT = "alignment.txt"


def analysis_content(analysis: Analysis, settings: RunSettings, inputs: dict[str, str]) -> Content:
    dataset, test = analysis.dataset, analysis.regions
    summary = {
        "kind": "analysis",
        **dataset_summary(dataset),
        "n_folds": len(analysis.folds),
        "validation": describe_folds(dataset.targets, len(analysis.folds), dataset.group_name),
        "notes": [*map(str, dataset.notes), *analysis.notes],
        "preprocessing": dataset.steps,
        "methods": {result.method.name: _method(dataset, result, settings.seed) for result in analysis.methods},
        "readouts": {
            name: {
                "method": result.method.name,
                "title": f"{result.method.title} {readout.title}",
                "meaning": readout.meaning,
                "sparse": readout.sparse,
                "signed": readout.signed,
                "maps": map_names(dataset, len(result.maps[name])),
            }
            for result in analysis.methods
            for name, readout in result.method.readouts.items()
        },
        "region_test": test and {
            "n_permutations": test.n_permutations,
            "exact": test.exact,
            "smallest_p": test.smallest_p,
            "withheld": test.withheld,
            "counterbalanced": test.counterbalanced,
            "n_flips": test.n_flips,
            "whitened": test.whitened,
            "weighted": test.weighted,
            "n_supported": None if test.withheld else int((test.p <= LEVEL).sum()),
        },
        "settings": settings.model_dump(mode="json"),
        "inputs": inputs,
    }  # fmt: skip
    maps = {
        name: map_image(dataset.space, values) for result in analysis.methods for name, values in result.maps.items()
    }
    return Content(summary, analysis_tables(analysis), maps | reference_images(dataset), alignment_text(dataset))


def dataset_summary(dataset: Dataset) -> dict[str, Any]:
    targets = dataset.targets
    return {
        "n_samples": len(dataset.X),
        "n_voxels": dataset.X.shape[1],
        "n_groups": len(dataset.group_names),
        "n_regions": len(dataset.regions.named),
        "classes": list(targets.classes),
        "class_sizes": class_sizes(dataset),
        "target": dataset.target_name,
        "group": dataset.group_name,
        "between_subjects": targets.between,
        "time_series": targets.timed,
        "mni": dataset.space.mni,
        "atlas": dataset.space.atlas,
        "mask": dataset.space.mask,
        "grid": dataset.space.grid.describe(),
    }


def class_sizes(dataset: Dataset) -> list[int]:
    return np.bincount(dataset.targets.y).tolist() if dataset.targets.classes else []


def alignment_text(dataset: Dataset) -> dict[str, str]:
    if dataset.space.alignment is None:
        return {}
    text = io.StringIO()
    np.savetxt(text, dataset.space.alignment, header="From MNI mm to the data's mm")
    return {ALIGNMENT: text.getvalue()}


def _method(dataset: Dataset, result: MethodResult, seed: int) -> dict[str, Any]:
    targets, method = dataset.targets, result.method
    y, regression = targets.y[result.tested], not targets.classes
    if regression:
        scores, chance = regression_scores(y, result.decisions[:, 0], result.guesses), 0.0
    else:
        scores, chance = classification_scores(y, result.decisions), 1 / len(targets.classes)
    groups = targets.groups[result.tested]
    if not np.ptp(groups):  # new data of one run or subject: its blocks are all that can be resampled
        groups = targets.blocks[result.tested]
    low, high = score_interval(y, result.guesses, groups, regression, seed)
    p_value = result.null.p_value if result.null else None
    digits = 2 if regression else 3  # as shown, so that an interval never seems to touch chance and yet clear it
    clear = round(low, digits) > round(chance, digits)
    decisive = result.null is not None and 1 / (1 + len(result.null.scores)) <= LEVEL
    gaps = [fit.fit.record["duality_gap"] for fit in result.fits if "duality_gap" in fit.fit.record]
    return {
        "title": method.title,
        "description": method.model.summary,
        "citation": method.model.citation,
        **scores,
        "chance": chance,
        "interval": [low, high],
        "resampled_groups": len(np.unique(groups)),
        "p_value": p_value,
        "n_permutations": len(result.null.scores) if result.null else 0,
        "studentised": bool(result.null and result.null.studentised),
        "statistics": list(result.null.statistics) if result.null else [],
        "above_chance": bool(p_value is not None and p_value <= LEVEL and result.score > chance) if decisive else clear,
        "anova": method.learner.anova,
        "moved_thresholds": result.moved_thresholds,
        "grid": method.learner.grid,
        "has_c": len(method.model.c_grid) > 1,
        "has_mu": method.model.has_path,
        "largest_duality_gap": max(gaps, default=None),
        "seconds": result.seconds,
    }
