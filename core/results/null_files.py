"""Draws from a subject's null, kept so that a group can be tested later without the scans.

They are a NIfTI array of (places, draws) with no place in space, as 16-bit hundredths.
"""

import nibabel as nib
import numpy as np

from ..base.arrays import Floats

# The images' names, by the column of a group's p-values that each is for. Their places are the rows of regions.tsv.
REGION_NULLS = {"p_fwe": "region_null", "p_level": "region_null_level", "p_pattern": "region_null_pattern"}
NETWORK_NULLS = {column: name.replace("region", "network") for column, name in REGION_NULLS.items()}
SEARCHLIGHT_NULL = "searchlight_null"  # the voxels of mask.nii.gz, in the order of nilearn's maskers
CLASS_PAIRS_NULL = "class_pairs_null"  # the rows of class_pairs.tsv
NULL_IMAGES = {*REGION_NULLS.values(), *NETWORK_NULLS.values(), SEARCHLIGHT_NULL, CLASS_PAIRS_NULL}
_STEP = 0.01


def null_image(draws: Floats) -> nib.Nifti2Image:
    """Pack (draws, places) z-scores into an image."""
    hundredths = np.rint(np.nan_to_num(draws.T) / _STEP).clip(-(2**15), 2**15 - 1).astype(np.int16)
    return nib.Nifti2Image(hundredths, np.eye(4))


def null_draws(image: nib.Nifti1Image) -> Floats:
    """Unpack an image of null draws into (draws, places) z-scores."""
    return np.asarray(image.dataobj, np.float32).T * np.float32(_STEP)
