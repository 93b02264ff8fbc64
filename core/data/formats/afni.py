"""AFNI's buckets of statistics: which sub-brick is which condition's coefficient.

3dDeconvolve and 3dREMLfit label them 'face#0_Coef', beside 'face#0_Tstat', 'Full_Fstat' and the like.
"""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...base.errors import InputError
from .cells import name_key
from .first_level import Estimate, FirstLevel
from .images import Image

_COEFFICIENT = re.compile(r"(?P<name>.+)#(?P<basis>\d+)_Coef")
_BASELINE = re.compile(r"Run#\d+Pol.*|(roll|pitch|yaw|dS|dL|dP|mot(ion)?|ricor|bandpass)([_\[].*)?", re.I)
# In the command that made the bucket: models whose first coefficient is the response, and those that spread it over all
_FIRST_IS_RESPONSE = re.compile(r"SPMG[23]|-stim_times_AM2")
_ALL_ARE_RESPONSE = re.compile(r"TENT|CSPLIN|SIN\(|POLY\(|EXPR\(|-stim_times_IM|-stim_maxlag")
_ROUNDING = 1e-4  # of a map's variance; scaled 16-bit integers leave up to about 1e-6
_VOXELS_FOR_EACH_MAP = 3
_MAX_CANONICAL = 3  # SPMG3: the response and two derivatives


def read_bucket(image: Image) -> FirstLevel | None:
    """Find each condition's coefficient among a bucket's sub-bricks. None if no sub-brick is labelled as one."""
    estimates, left_out = [], defaultdict(list)
    with_several_coefficients: list[str] = []
    for volume, label in enumerate(image.labels):
        match = _COEFFICIENT.fullmatch(label)
        if not match:
            left_out["statistics"].append(label)
        elif match["name"].endswith("_GLT"):
            left_out["contrasts"].append(match["name"])
        elif _BASELINE.fullmatch(match["name"]):
            left_out["baseline and motion regressors"].append(match["name"])
        elif int(match["basis"]) >= _MAX_CANONICAL:
            raise _no_single_coefficient(image.path, match["name"])
        elif match["basis"] != "0":
            left_out["derivatives and modulators"].append(label)
            with_several_coefficients.append(match["name"])
        else:
            estimates.append(Estimate(image.path, match["name"], volume=volume))
    if not estimates:
        return None
    is_canonical = _FIRST_IS_RESPONSE.search(image.history) and not _ALL_ARE_RESPONSE.search(image.history)
    with_basis_sets = [] if is_canonical else list(dict.fromkeys(with_several_coefficients))
    return FirstLevel("AFNI", image.path, estimates, dict(left_out), with_basis_sets=with_basis_sets)


def without_contrasts(model: FirstLevel, image: Image, wanted: set[str]) -> FirstLevel:
    """Leave out estimates that are weighted sums of earlier coefficients, unless their `name_key` is in `wanted`.

    3dREMLfit labels a contrast as it does a condition, so only its values show what it is.
    """
    derived = _derived_volumes(image)
    sums = [
        estimate
        for estimate in model.estimates
        if estimate.volume in derived and name_key(estimate.condition) not in wanted
    ]
    if not sums:
        return model
    contrasts = [*model.left_out.get("contrasts", []), *(estimate.condition for estimate in sums)]
    estimates = [estimate for estimate in model.estimates if estimate not in sums]
    return replace(model, estimates=estimates, left_out=model.left_out | {"contrasts": contrasts})


def _derived_volumes(image: Image) -> set[int]:
    """Find the coefficients that the earlier ones explain up to rounding. With too few voxels to tell, find none."""
    volumes = [number for number, label in enumerate(image.labels) if _COEFFICIENT.fullmatch(label)]
    maps = np.array([volume.ravel() for volume in image.select_volumes(volumes).volumes()], float)
    maps = np.nan_to_num(maps)
    maps = maps[:, maps.any(axis=0)]
    if maps.shape[1] < _VOXELS_FOR_EACH_MAP * len(maps):
        return set()
    maps -= maps.mean(axis=1, keepdims=True)
    products = maps @ maps.T
    derived = set()
    for row in range(1, len(volumes)):
        with_earlier = products[:row, row]
        weights = np.linalg.lstsq(products[:row, :row], with_earlier, rcond=1e-9)[0]
        unexplained = products[row, row] - weights @ with_earlier
        if unexplained < _ROUNDING * products[row, row]:
            derived.add(volumes[row])
    return derived


def _no_single_coefficient(path: Path, name: str) -> InputError:
    return InputError(
        f"{path.name} has many coefficients for {name}, as after TENT or -stim_times_IM, so no one stands for the "
        f"condition. Give a table of the sub-bricks to use and their runs, with files such as {path.name}[1]."
    )
