"""Which scan belongs to which event.

A scan taken at time t belongs to an event when onset + delay ≤ t < onset + duration + delay.
"""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...base.arrays import Bools, Floats, Ints

BLOCK_GAP = 4.0  # seconds between events of one condition that still form one block
_PEAK = (4.0, 7.0)  # seconds after an event, between which its response is large
_ROUNDING = 1e-6
_RESPONSE = re.compile(r"resp|button|press|^key", re.I)


@dataclass
class Block:
    first: int  # the index of its first event
    target: str
    is_class: bool
    start: float
    end: float
    last_duration: float


@dataclass(frozen=True)
class Labelling:
    event: Ints  # (scans,) the index of the first event of the scan's block, or -1
    conflicts: Bools  # (scans,) claimed by two classes
    claimed: Counter[str]  # class → scans, those in conflict too
    shared: Counter[tuple[str, str]]  # (class, another condition) → scans that both claim
    n_blocks: int
    late_blocks: int  # blocks of classes that lie outside the run


def merge_blocks(events: pd.DataFrame) -> list[Block]:
    """The kept events as blocks, in order of time. `events` are one run's, as `Events.timing` has them."""
    blocks: list[Block] = []
    unbroken: dict[str, Block] = {}
    for event in events.sort_values(["onset", "target", "duration"]).itertuples():
        own = unbroken.pop(event.target, None)
        unbroken = {name: block for name, block in unbroken.items() if not _interrupts(event, block)}
        if not event.kept:
            continue
        end = event.onset + event.duration
        if own and event.onset - own.end <= BLOCK_GAP + _ROUNDING:
            own.end, own.last_duration = max(own.end, end), event.duration
        else:
            own = Block(event.Index, event.target, event.is_class, event.onset, end, event.duration)
            blocks.append(own)
        unbroken[event.target] = own
    return blocks


def label_scans(events: pd.DataFrame, times: Floats, delay: float) -> Labelling:
    """Give each scan its block. A scan that two classes claim has none; other conditions get the scans left over."""
    blocks = merge_blocks(events)
    event = np.full(len(times), -1)
    claims: dict[str, Bools] = {}
    late = 0
    for block in sorted(blocks, key=lambda block: not block.is_class):
        scans = _scans_of(block, times, delay)
        late += block.is_class and not scans.any()
        event[scans & (event < 0)] = block.first
        claims[block.target] = claims.get(block.target, False) | scans

    classes = {block.target for block in blocks if block.is_class}
    conflicts = sum((claims[name] for name in classes), np.zeros(len(times), int)) > 1
    claimed = Counter({name: int(claims[name].sum()) for name in classes})
    shared = Counter(
        {
            (name, other): int((claims[name] & claims[other]).sum())
            for name in classes
            for other in claims.keys() - {name}
        }
    )
    return Labelling(np.where(conflicts, -1, event), conflicts, claimed, +shared, len(blocks), late)


def label_trials(events: pd.DataFrame, times: Floats, usable: Ints) -> Labelling:
    """Give each event of a class one scan, in their order. It only stands for the event, whose values a GLM finds.

    An event is left out if no usable scan lies near the peak of its response. There must be no more events than scans.
    """
    trials = events[events["kept"] & events["is_class"]].sort_values("onset", kind="stable")
    starts, ends = (trials["onset"] + _PEAK[0]).to_numpy(), (trials["onset"] + trials["duration"] + _PEAK[1]).to_numpy()
    first = np.searchsorted(times[usable], starts - np.diff(times).max(initial=0) / 2)
    is_seen = first < np.searchsorted(times[usable], ends + np.diff(times).max(initial=0) / 2)
    order = np.arange(is_seen.sum())
    places = np.minimum(np.maximum.accumulate(first[is_seen] - order), len(usable) - len(order)) + order
    event = np.full(len(times), -1)
    event[usable[places]] = trials.index[is_seen]
    nothing = np.zeros(len(times), bool)
    return Labelling(event, nothing, Counter(trials["target"]), Counter(), len(trials), int((~is_seen).sum()))


def _interrupts(event: Any, block: Block) -> bool:
    """Another class always does. A response, or whatever is brief or happens during the block's events, does not."""
    if event.is_class:
        return True
    is_during = event.onset < block.end - _ROUNDING
    is_brief = event.duration < min(block.last_duration, 1.0)
    return not (is_during or is_brief or _RESPONSE.search(event.target))


def _scans_of(block: Block, times: Floats, delay: float) -> Bools:
    """A block that covers no scan takes the one nearest to its middle, unless that lies outside the run."""
    times = times + _ROUNDING
    scans: Bools = (block.start + delay <= times) & (times < block.end + delay)
    if not scans.any() and len(times) > 1:
        halfway = (times[:-1] + times[1:]) / 2
        edges = [2 * times[0] - halfway[0], *halfway, 2 * times[-1] - halfway[-1]]
        nearest = np.searchsorted(edges, (block.start + block.end) / 2 + delay + 2 * _ROUNDING) - 1
        scans = np.arange(len(times)) == nearest
    return scans
