"""When each scan of a run was taken, and whether the run's events fit those times."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...base.arrays import Floats
from ...base.errors import InputError
from ...base.messages import option
from ...base.notes import Note
from ...settings import DataSettings
from ..confirmations import confirmed
from ..formats.images import Image
from ..formats.tables import read_text
from .pairing import RunFiles

_MIN_FILLED = 0.55  # of a run. Onsets counted in scans of 2 s fill exactly half.
_PLAUSIBLE_TR = (0.05, 30.0)


@dataclass(frozen=True)
class Clock:
    times: Floats  # (scans,) seconds, on the clock of the events' onsets
    tr: float  # the mean, if scans are spaced unevenly
    end: float  # when the last scan was over
    notes: list[Note]

    def describe(self) -> str:
        return f"{len(self.times)} scans at TR {self.tr:g} s"


def run_clock(run: RunFiles, image: Image, chosen_tr: float | None) -> Clock:
    """Scans start at the sidecar's VolumeTiming, or a TR apart. fMRIPrep's slice timing moves them by StartTime."""
    stated = _stated(run)
    if "VolumeTiming" in stated:
        starts = _volume_timing(stated["VolumeTiming"], image, chosen_tr)
        tr = float(np.diff(starts).mean())
        notes = [Note("tr", "Scans were timed by the sidecar's VolumeTiming.", "step")]
    else:
        tr, note = _repetition_time(run, image, chosen_tr, stated.get("RepetitionTime"))
        starts, notes = np.arange(image.n_volumes) * tr, [note]
    offset = float(stated.get("StartTime", 0))
    if offset:
        text = f"Each scan was timed {offset:g} s after its start, as the sidecar's StartTime says."
        notes.append(Note("start-time", text, "step"))
    return Clock(starts + offset, tr, float(starts[-1] + tr), notes)


def check_fit(events: pd.DataFrame, clock: Clock, image: Image, settings: DataSettings) -> list[Note]:
    """Stop at the signs of a wrong TR, or of times that are not in seconds. Only the classes' events must fit."""
    source = f"The timing of {image.path.name}"
    analysed = events[events["kept"] & events["is_class"]]
    if (analysed["duration"] < 0).any():
        raise InputError(f"{source} has a negative duration. Durations are seconds, 0 or more.")
    if analysed["duration"].max() > clock.end + clock.tr:
        raise InputError(
            f"{source}: an event lasts {analysed['duration'].max():g} s, longer than the run ({clock.describe()}). "
            "Check that durations are in seconds, or give the right TR with ⟦tr⟧."
        )
    if analysed["onset"].max() >= clock.end:
        raise InputError(
            f"{source}: an event starts at {analysed['onset'].max():g} s, but the run ends at {clock.end:g} s "
            f"({clock.describe()}). Check that onsets are in seconds, or give the right TR with ⟦tr⟧. If the scanner "
            f"stopped early, leave such events out with {option('drop', f'onset>={clock.end:g}')}."
        )

    remedy = "Check that onsets and durations are in seconds, not scans, or give the right TR with ⟦tr⟧."
    run = f"the run lasts {clock.end:g} s ({clock.describe()})"
    last = (events["onset"] + events["duration"]).max()
    if last <= _MIN_FILLED * clock.end:
        finding = f"{source}: the events end at {last:g} s, but {run}."
        return [confirmed(settings, "timing", finding, remedy)]
    overrun = analysed["onset"] + analysed["duration"] - clock.end
    if (overrun > np.maximum(analysed["duration"] / 2, 2 * clock.tr)).any():
        finding = f"{source}: an event goes on until {clock.end + overrun.max():g} s, but {run}."
        return [confirmed(settings, "timing", finding, remedy)]
    if (overrun > clock.tr).any():
        return [Note("cut-short", f"{source}: the run ends {overrun.max():g} s before its last event does.")]
    return []


def _stated(run: RunFiles) -> dict[str, Any]:
    """The timing in the sidecars, where the most specific one counts. Its TR replaces an inherited VolumeTiming."""
    stated: dict[str, Any] = {}
    for sidecar in reversed(run.sidecars):
        text = read_text(sidecar)
        try:
            fields = json.loads(text)
            if fields.get("RepetitionTime") is not None:
                stated.pop("VolumeTiming", None)
            for name in ("RepetitionTime", "StartTime"):
                if fields.get(name) is not None:
                    stated[name] = float(fields[name])
            if fields.get("VolumeTiming") is not None:
                stated["VolumeTiming"] = [float(time) for time in fields["VolumeTiming"]]
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(f"{sidecar.name} is not a valid sidecar ({error}). Repair or remove it.") from None
    return stated


def _volume_timing(stated: list[float], image: Image, chosen_tr: float | None) -> Floats:
    starts = np.array(stated)
    if len(starts) != image.n_volumes or len(starts) < 2 or not (np.diff(starts) > 0).all():
        raise InputError(
            f"{image.path.name} has {image.n_volumes} scans, and its sidecar's VolumeTiming has {len(starts)} times. "
            "It needs one for each scan, in rising order."
        )
    if chosen_tr is not None and not np.allclose(np.diff(starts), chosen_tr, rtol=1e-3):
        raise InputError(
            f"The sidecar of {image.path.name} times each scan with VolumeTiming, and they are not {chosen_tr:g} s "
            "apart. Leave out ⟦tr⟧."
        )
    return starts


def _repetition_time(run: RunFiles, image: Image, chosen: float | None, stated: float | None) -> tuple[float, Note]:
    """The TR in seconds, and a note on its source."""
    sources = {"as given": chosen, "from the sidecar": stated, "from FEAT's design": run.tr}
    known = ((source, tr) for source, tr in sources.items() if tr is not None)
    source, tr = next(known, ("from the header", image.header_tr))
    if chosen is None and not _PLAUSIBLE_TR[0] <= tr <= _PLAUSIBLE_TR[1]:
        raise InputError(
            f"{image.path.name} has a TR of {tr:g} s {source}, which cannot be right. "
            "Give the seconds between scans with ⟦tr⟧."
        )
    differs = "" if np.isclose(tr, image.header_tr, rtol=1e-3) else f"; the header says {image.header_tr:g} s"
    return tr, Note("tr", f"TR {tr:g} s, {source}{differs}.")
