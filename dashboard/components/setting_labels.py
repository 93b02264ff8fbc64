"""The dashboard's own words for the settings that messages name."""

import re

from regionlens.core.base.messages import Option, as_flag, phrase

LABELS = {
    "table": "Table", "target": "Target column", "group": "Group column", "task": "Kind of target",
    "classes": "Classes", "confounds": "Confounds", "kind": "Kind of image", "mask": "Mask", "tr": "TR (s)",
    "delay": "Delay (s)", "samples": "Samples", "smooth": "Smoothing (mm)", "subject": "Subject",
    "bids_task": "BIDS task", "bids_space": "BIDS space", "denoise": "Confound strategy",
    "orientation": "Left and right", "space": "Space", "atlas": "Atlas", "atlas_labels": "Region names",
    "align": "Align", "anatomy": "Anatomical image", "methods": "Methods", "cv": "Cross-validation",
    "anova": "ANOVA selection (p below)", "anova_compare": "Run with and without ANOVA", "tune": "Tune C",
    "mu": "Elastic-net μ", "output_layer": "Output layer", "noise_size": "Noise size", "error_count": "Error count",
    "permutations": "Refit permutations", "region_permutations": "Region test permutations", "seed": "Seed",
    "names": "Names in the text",
    "categorical": "Columns of codes", "numeric": "Columns of amounts", "missing": "Codes for not measured",
    "keep": "Keep rows", "drop": "Leave out rows", "row_order": "Order of scans", "bids_pipeline": "BIDS pipeline",
    "atlas_space": "Space of your atlas", "confirm": "Confirmed", "new_subjects": "They are other people",
    "pool": "Pooled classes", "test_classes": "Test classes", "own_scores": "Score each region alone",
    "lesions": "Refit without each region", "same_subjects": "They are the same people",
    "searchlight": "Searchlight radius (mm)", "whole_brain": "Use the whole brain",
    "features": "Tables of features", "id": "ID column", "feature_columns": "Corrected columns",
    "modality": "Modality column", "mesh": "Mesh", "score_by": "Scores by",
    "connectivity": "Connectivity", "files": "Files of the connectomes",
    "harmonise": "Harmonise sites", "reference": "Reference people", "training_data": "Training data",
    "skip_subjects": "Subjects left out", "use_anatomy": "Align the anatomical image",
    "categories": "Categories", "coding_voxels": "Coding voxels", "noise_voxels": "Noise voxels", "signal": "Signal",
    "noise": "Noise", "overlap": "Overlap", "repeats": "Repeats", "network": "Network", "sweep": "Sweep",
    "sweep_values": "Sweep values", "scenarios": "Scenarios", "regions": "Regions", "strengths": "Strengths",
}  # fmt: skip
_BUILT_TABLE = re.compile(r"\btable-[0-9a-f]{10}\.tsv\b")  # as `storage.built_table` names its files


def as_field(option: Option) -> str:
    """Name a setting by its field's label, or by its flag if the dashboard has no field for it."""
    if option.name not in LABELS:
        return as_flag(option)
    if not option.values or option.values == ("FILE",):
        return f"“{LABELS[option.name]}”"
    return f"“{LABELS[option.name]}: {'; '.join(option.values)}”"


def in_dashboard_words(message: str) -> str:
    """Replace the settings that a message marks with their fields' labels, and name a table as the page does."""
    return _BUILT_TABLE.sub("“The table built here”", phrase(message, as_field))
