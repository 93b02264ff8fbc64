"""Where a cross-decoding holds: the regions in which the training contrast and the tested one share a pattern."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..base.arrays import Ints
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from ..data.dataset import Dataset
from ..evidence.contrast_maps import ContrastMaps
from ..evidence.exchangeability import Exchangeability
from ..evidence.shared_pattern import agreements


@dataclass(frozen=True)
class Transfer:
    """The named regions' agreements, by their positions; or why there are none."""

    agreements: pd.DataFrame | None = None
    withheld: str | None = None


def find_transfer(
    training: Dataset, tested: Dataset, persons: Ints, workers: Workers = SERIAL, progress: Progress = SILENT
) -> Transfer:
    """Set two data sets with the same features and coded classes against each other.

    `persons` numbers the training groups and then the tested ones, alike where they are the same.
    """
    sides = training.targets, tested.targets
    if obstacle := next(filter(None, (Exchangeability(targets).obstacle for targets in sides)), None):
        return Transfer(withheld=obstacle)
    if sides[0].is_between_groups != sides[1].is_between_groups:
        return Transfer(withheld="One contrast is within groups, and the other between subjects.")
    if sides[0].is_between_groups and len(sides[0].classes) > 2:
        return Transfer(withheld="Between subjects, that is tested for two classes only.")
    first, second = (ContrastMaps.of(dataset.X, dataset.targets) for dataset in (training, tested))
    if obstacle := first.obstacle or second.obstacle:
        return Transfer(withheld=obstacle)
    of_units = persons[np.concatenate([first.groups, sides[0].n_groups + second.groups])]
    return Transfer(agreements(first, second, of_units, training.regions, workers, progress))
