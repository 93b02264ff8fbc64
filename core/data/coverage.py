"""One rule for missing values, whether maps lack voxels or a table's columns lack people.

What is not complete is left out, as long as that costs little. Otherwise the user is shown the gaps, and asked.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..base.errors import Answer, InputError, counted, listed, plural
from ..base.messages import option
from ..base.notes import Note

_MUCH = 0.1  # of what most others have, for one map or column to lack
_TOO_COSTLY = 0.2  # of what a typical one has, to be left out
_A_FEW = 0.25  # of the maps or columns
_NEXT_TO_NOTHING = 0.1  # of a region
_HARDLY_ANY = 2  # missing values


@dataclass(frozen=True, eq=False)
class Gaps:
    missing: Bools  # (holders, entries), such as maps and their voxels
    holders: Sequence[str]  # their names
    holder_noun: str
    entry_noun: str
    confirmed: Sequence[str]  # the setting `confirm`
    leave_out: Callable[[list[str]], dict[str, list[str]]] | None = None  # the setting that drops some holders
    advice: str = ""

    @cached_property
    def usual(self) -> Bools:
        """(entries,) those that most holders have."""
        return np.asarray(2 * np.count_nonzero(self.missing, axis=0) < len(self.missing))

    @cached_property
    def kept(self) -> Bools:
        """(entries,)"""
        return self.usual if "gaps" in self.confirmed else np.asarray(~self.missing.any(axis=0))

    def check(self) -> list[Note]:
        """Ask if some holders lack much, or if little is complete. Gives a note on any gaps that are to be filled."""
        if not self.missing.any():
            return []
        lacking = np.count_nonzero(self.missing[:, self.usual], axis=1)
        typical = np.median(np.count_nonzero(~self.missing, axis=1))
        is_poor = lacking > max(_MUCH * self.usual.sum(), _HARDLY_ANY)
        if is_poor.any() or self.kept.sum() <= (1 - _TOO_COSTLY) * typical:
            somewhere = counted((~self.missing).any(axis=0).sum(), self.entry_noun)
            self._ask(f"Only {self.kept.sum():,} of {somewhere} have a value in every {self.holder_noun}.", is_poor)
        if not self.kept.any():
            raise InputError(f"No {self.entry_noun} has a value in every {self.holder_noun}. {self.advice}")
        filled = f"Filled {counted(lacking.sum(), 'gap')}, each with its feature's mean over all samples."
        return [Note("gaps", filled, "step")] if "gaps" in self.confirmed and lacking.any() else []

    def check_regions(self, entries: Ints, labels: Ints, names: Mapping[int, str]) -> list[Note]:
        """Ask if a few holders' gaps take a region from everyone. `labels` are those of some `entries`."""
        present, region_of = np.unique(labels, return_inverse=True)
        share_kept = np.bincount(region_of, self.kept[entries]) / np.bincount(region_of)
        for label in present[(share_kept < _NEXT_TO_NOTHING) & (present > 0)]:
            is_poor = self.missing[:, entries[labels == label]].mean(axis=1) > 0.5
            if self._are_few(is_poor):
                self._ask(f"{names[label]} would be left out for everyone.", is_poor)
        halved = [names[label] for label in present[(share_kept < 0.5) & (present > 0)]]
        text = f"Under half is left of {listed(halved, 20)}, where some {self.holder_noun}s have no values."
        return [Note("regions-cut", text)] if halved else []

    @staticmethod
    def _are_few(is_poor: Bools) -> bool:
        return bool(0 < is_poor.sum() <= max(1, _A_FEW * len(is_poor)))

    def _ask(self, finding: str, is_poor: Bools) -> None:
        if {"coverage", "gaps"} & set(self.confirmed):
            return
        poor = [self.holders[number] for number in np.flatnonzero(is_poor).tolist()]
        cause, answers = f"The gaps are spread over many {self.holder_noun}s.", []
        if self._are_few(is_poor):
            cause = f"That is because of gaps in {listed(poor, 20)}."
            if self.leave_out:
                ((setting, values),) = self.leave_out(poor).items()
                cause += f" Mend the data, or leave out what has them, as with {option(setting, *values[:4])}."
                answers.append(Answer(f"Leave out {listed(poor, 3)}", {setting: values}))
        raise InputError(
            f"{finding} {cause} {self.advice}To use only the complete {plural(self.entry_noun)}, say "
            "⟦confirm coverage⟧. To fill each gap with its feature's mean, say ⟦confirm gaps⟧.",
            *answers,
            Answer(f"Use only the complete {plural(self.entry_noun)}", {"confirm": ["coverage"]}),
            Answer("Fill the gaps with means", {"confirm": ["gaps"]}),
        )


def fill_with_means(values: Floats) -> None:
    """Replace each NaN in (samples, features) by its feature's mean, in place. The target plays no part."""
    columns = np.flatnonzero(np.isnan(values).any(axis=0))
    gappy = np.ma.masked_invalid(values[:, columns])
    values[:, columns] = np.where(gappy.mask, gappy.mean(axis=0).filled(0), gappy.data)
