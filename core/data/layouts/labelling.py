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
_ROUNDING = 1e-6  # seconds by which times may differ and still be equal
_RESPONSE = re.compile(r"resp|button|press|^key", re.I)


@dataclass
class Block:
    """Events of one condition that follow each other closely. Times are in seconds."""

    first_event: int  # its index among the events
    target: str
    is_class: bool
    start: float
    end: float
    last_duration: float  # of its last event


@dataclass(frozen=True)
class Labelling:
    """The event that each scan of one run belongs to, and counts of what was lost or shared."""

    event: Ints  # (scans,) the index of the first event of the scan's block, or -1
    conflicts: Bools  # (scans,) claimed by two classes
    n_claimed: Counter[str]  # class → its scans, those in conflict too
    n_shared: Counter[tuple[str, str]]  # (class, another condition) → scans that both claim
    n_blocks: int
    n_outside: int  # blocks of classes that got no scan, since they lie outside the run


def merge_blocks(events: pd.DataFrame) -> list[Block]:
    """Merge the kept events into blocks, in order of time. `events` are one run's rows of `Events.timing`."""
    blocks: list[Block] = []
    open_blocks: dict[str, Block] = {}  # each condition's last block, until another event interrupts it
    for event in events.sort_values(["onset", "target", "duration"]).itertuples():
        block = open_blocks.pop(event.target, None)
        open_blocks = {name: other for name, other in open_blocks.items() if not _interrupts(event, other)}
        if not event.kept:
            continue
        end = event.onset + event.duration
        if block and event.onset - block.end <= BLOCK_GAP + _ROUNDING:
            block.end = max(block.end, end)
            block.last_duration = event.duration
        else:
            block = Block(event.Index, event.target, event.is_class, event.onset, end, event.duration)
            blocks.append(block)
        open_blocks[event.target] = block
    return blocks


def label_scans(events: pd.DataFrame, times: Floats, delay: float) -> Labelling:
    """Give each scan its block. A scan that two classes claim has none; other conditions get the scans left over."""
    blocks = merge_blocks(events)
    event = np.full(len(times), -1)
    claims: dict[str, Bools] = {}  # the scans of each condition
    n_outside = 0
    for block in sorted(blocks, key=lambda block: not block.is_class):  # the classes first
        scans = _scans_of(block, times, delay)
        if block.is_class and not scans.any():
            n_outside += 1
        event[scans & (event < 0)] = block.first_event
        claims[block.target] = claims.get(block.target, False) | scans

    classes = {block.target for block in blocks if block.is_class}
    n_classes_of_scan = np.zeros(len(times), int)
    for name in classes:
        n_classes_of_scan[claims[name]] += 1
    conflicts = n_classes_of_scan > 1
    return Labelling(
        event=np.where(conflicts, -1, event),
        conflicts=conflicts,
        n_claimed=Counter({name: int(claims[name].sum()) for name in classes}),
        n_shared=_count_shared_scans(claims, classes),
        n_blocks=len(blocks),
        n_outside=n_outside,
    )


def label_trials(events: pd.DataFrame, times: Floats, usable: Ints) -> Labelling:
    """Give each event of a class one scan, in their order. It only stands for the event, whose values a GLM finds.

    An event is left out if no usable scan lies near the peak of its response. There must be no more events than scans.
    """
    trials = events[events["kept"] & events["is_class"]].sort_values("onset", kind="stable")
    peak_starts = (trials["onset"] + _PEAK[0]).to_numpy()
    peak_ends = (trials["onset"] + trials["duration"] + _PEAK[1]).to_numpy()
    half_tr = np.diff(times).max(initial=0) / 2
    first_scan = np.searchsorted(times[usable], peak_starts - half_tr)
    stop_scan = np.searchsorted(times[usable], peak_ends + half_tr)
    is_seen = first_scan < stop_scan

    # Each trial takes the first scan of its peak. It moves later if an earlier trial has that scan, and earlier if too
    # few scans would be left for the trials after it.
    rank = np.arange(is_seen.sum())
    n_free_before = np.maximum.accumulate(first_scan[is_seen] - rank)
    n_free = len(usable) - len(rank)
    positions = rank + np.minimum(n_free_before, n_free)
    event = np.full(len(times), -1)
    event[usable[positions]] = trials.index[is_seen]
    return Labelling(
        event=event,
        conflicts=np.zeros(len(times), bool),
        n_claimed=Counter(trials["target"]),
        n_shared=Counter(),
        n_blocks=len(trials),
        n_outside=int((~is_seen).sum()),
    )


def _count_shared_scans(claims: dict[str, Bools], classes: set[str]) -> Counter[tuple[str, str]]:
    """Count the scans that each class shares with each other condition. Pairs that share none are left out."""
    n_shared = Counter[tuple[str, str]]()
    for name in classes:
        for other in claims.keys() - {name}:
            if count := int((claims[name] & claims[other]).sum()):
                n_shared[name, other] = count
    return n_shared


def _interrupts(event: Any, block: Block) -> bool:
    """Return whether an event of another condition ends a block.

    An event of a class always does. A response does not, nor does what is brief or happens during the block's events.
    """
    if event.is_class:
        return True
    is_during = event.onset < block.end - _ROUNDING
    is_brief = event.duration < min(block.last_duration, 1.0)
    return not (is_during or is_brief or _RESPONSE.search(event.target))


def _scans_of(block: Block, times: Floats, delay: float) -> Bools:
    """Flag the block's scans. If it covers none, it takes the one nearest to its middle, unless that is off the run."""
    times = times + _ROUNDING
    scans: Bools = (block.start + delay <= times) & (times < block.end + delay)
    if not scans.any() and len(times) > 1:
        halfway = (times[:-1] + times[1:]) / 2
        edges = [2 * times[0] - halfway[0], *halfway, 2 * times[-1] - halfway[-1]]
        middle = (block.start + block.end) / 2 + delay
        nearest = np.searchsorted(edges, middle + 2 * _ROUNDING) - 1
        scans = np.arange(len(times)) == nearest
    return scans
