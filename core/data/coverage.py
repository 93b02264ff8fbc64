"""One rule for missing values, whether maps lack voxels or a table's columns lack people.

A *holder* is a map, run, mask or column, and its *entries* are its voxels or rows. An entry that any holder lacks is
left out, as long as that costs little. Otherwise the user is shown the gaps, and asked.

Data that are only predicted keep their gaps instead, so that no sample's prediction depends on what the others lack.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..base.errors import Answer, InputError, counted, listed, plural
from ..base.messages import option
from ..base.notes import Note

# A holder is poor if it lacks more than this share of the usual entries, and more than this number of them.
_MAX_SHARE_LACKING, _MAX_COUNT_LACKING = 0.1, 2
_MAX_SHARE_LOST = 0.2  # of a typical holder's entries; leaving out this much needs the user's word
_MAX_SHARE_BLAMED = 0.25  # of the holders; if more are poor, none is named as the cause
MIN_SHARE_OF_REGION = 0.1  # a region with less left counts as lost


@dataclass(frozen=True, eq=False)
class Gaps:
    """Which holders lack which entries, and the words with which to ask the user about that."""

    missing: Bools  # (holders, entries), such as maps and their voxels
    holders: Sequence[str]  # their names
    holder_noun: str
    entry_noun: str
    confirmed: Sequence[str]  # the setting `confirm`
    leave_out: Callable[[list[str]], dict[str, list[str]]] | None = None  # holders → the setting that drops them
    advice: str = ""  # a sentence to add to the question, with a space after it
    are_predicted: bool = False

    @property
    def are_kept(self) -> bool:
        """Whether every entry that any holder has is kept, for a model to judge what each sample lacks."""
        return self.are_predicted and "coverage" not in self.confirmed

    @cached_property
    def usual(self) -> Bools:
        """Mark the entries that most holders have, as (entries,); or if gaps are kept, those that any has."""
        if self.are_kept:
            return np.asarray(~self.missing.all(axis=0))
        return np.asarray(2 * np.count_nonzero(self.missing, axis=0) < len(self.missing))

    @cached_property
    def kept(self) -> Bools:
        """Mark the entries to use, as (entries,): the complete ones, or the usual ones if gaps are to be filled."""
        if self.are_kept or "gaps" in self.confirmed:
            return self.usual
        return np.asarray(~self.missing.any(axis=0))

    @property
    def expendable(self) -> Bools:
        """Mark the poor holders, if they are so few that leaving them out costs little. Regions can be spared so."""
        is_poor = self._is_poor(np.count_nonzero(self.missing, axis=1), self.missing.shape[1])
        return is_poor & ~self._is_poor(is_poor.sum(), len(is_poor))

    @staticmethod
    def _is_poor(n_lacking: Ints, n_in_all: int) -> Bools:
        return np.asarray(n_lacking > max(_MAX_SHARE_LACKING * n_in_all, _MAX_COUNT_LACKING))

    def check(self) -> list[Note]:
        """Ask if some holders lack much, or if little is complete. Return a note on any gaps that are to be filled."""
        if not self.missing.any() or (self.are_kept and self.kept.any()):
            return []
        n_lacking = np.count_nonzero(self.missing[:, self.usual], axis=1)
        is_poor = self._is_poor(n_lacking, self.usual.sum())
        n_typical = np.median(np.count_nonzero(~self.missing, axis=1))
        n_kept = self.kept.sum()
        if is_poor.any() or n_kept <= (1 - _MAX_SHARE_LOST) * n_typical:
            in_any_holder = counted((~self.missing).any(axis=0).sum(), self.entry_noun)
            self._ask(f"Only {n_kept:,} of {in_any_holder} have a value in every {self.holder_noun}.", is_poor)
        if not n_kept:
            raise InputError(f"No {self.entry_noun} has a value in every {self.holder_noun}. {self.advice}")
        if "gaps" in self.confirmed and n_lacking.any():
            text = f"Filled {counted(n_lacking.sum(), 'gap')}, each with its feature's mean over all samples."
            return [Note("gaps", text, "step")]
        return []

    def check_regions(self, entries: Ints, labels: Ints, names: Mapping[int, str]) -> list[Note]:
        """Ask if a few holders' gaps take a region from everyone. Return a note on regions that lose over half.

        `labels` gives the region of each of `entries`, with 0 for none, and `names` gives the regions' names by label.
        """
        regions, region_of_entry = np.unique(labels, return_inverse=True)
        share_kept = np.bincount(region_of_entry, self.kept[entries]) / np.bincount(region_of_entry)
        for label in regions[(share_kept < MIN_SHARE_OF_REGION) & (regions > 0)]:
            is_poor = self.missing[:, entries[labels == label]].mean(axis=1) > 0.5
            if self._are_few(is_poor):
                self._ask(f"{names[label]} would be left out for everyone.", is_poor)
        halved = [names[label] for label in regions[(share_kept < 0.5) & (regions > 0)]]
        text = f"Most of {listed(halved, 20)} was not used, since some {self.holder_noun}s have no values there."
        return [Note("regions-cut", text)] if halved else []

    @staticmethod
    def _are_few(is_poor: Bools) -> bool:
        """Tell whether some holders are poor, and are few enough to be named as the cause."""
        return bool(0 < is_poor.sum() <= max(1, _MAX_SHARE_BLAMED * len(is_poor)))

    def _ask(self, finding: str, is_poor: Bools) -> None:
        """Raise the question of what to do about the gaps, unless the user has answered it."""
        if {"coverage", "gaps"} & set(self.confirmed):
            return
        poor = [self.holders[number] for number in np.flatnonzero(is_poor).tolist()]
        cause = f"The gaps are spread over many {self.holder_noun}s."
        answers = []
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
    masked = np.ma.masked_invalid(values[:, columns])
    values[:, columns] = np.where(masked.mask, masked.mean(axis=0).filled(0), masked.data)
