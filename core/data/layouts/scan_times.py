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
from ..confirmations import require_confirmation
from ..formats.images import Image
from ..formats.tables import read_text
from .pairing import RunFiles

_MIN_FILLED = 0.55  # the share of a run that events must span. Onsets counted in scans of 2 s span exactly half.
_MIN_TR, _MAX_TR = 0.05, 30.0  # seconds


@dataclass(frozen=True)
class Clock:
    """The times of one run's scans, with notes on where they came from."""

    times: Floats  # (scans,) seconds, on the clock of the events' onsets
    tr: float  # the mean, if scans are spaced unevenly
    end: float  # when the last scan was over
    notes: list[Note]

    def describe(self) -> str:
        return f"{len(self.times)} scans at TR {self.tr:g} s"


def run_clock(run: RunFiles, image: Image, chosen_tr: float | None) -> Clock:
    """Work out when each scan was taken.

    Scans start at the sidecar's VolumeTiming, or a TR apart. fMRIPrep's slice timing moves them by StartTime.
    """
    sidecar = _read_sidecar_timing(run)
    if "VolumeTiming" in sidecar:
        starts = _check_volume_timing(sidecar["VolumeTiming"], image, chosen_tr)
        tr = float(np.diff(starts).mean())
        notes = [Note("tr", "Scans were timed by the sidecar's VolumeTiming.", "step")]
    else:
        tr, note = _repetition_time(run, image, chosen_tr, sidecar.get("RepetitionTime"))
        starts, notes = np.arange(image.n_volumes) * tr, [note]
    offset = float(sidecar.get("StartTime", 0))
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
    run_length = f"the run lasts {clock.end:g} s ({clock.describe()})"
    last_event_end = (events["onset"] + events["duration"]).max()
    if last_event_end <= _MIN_FILLED * clock.end:
        finding = f"{source}: the events end at {last_event_end:g} s, but {run_length}."
        return [require_confirmation(settings, "timing", finding, remedy)]
    overrun = analysed["onset"] + analysed["duration"] - clock.end
    if (overrun > np.maximum(analysed["duration"] / 2, 2 * clock.tr)).any():
        finding = f"{source}: an event goes on until {clock.end + overrun.max():g} s, but {run_length}."
        return [require_confirmation(settings, "timing", finding, remedy)]
    if (overrun > clock.tr).any():
        return [Note("cut-short", f"{source}: the run ends {overrun.max():g} s before its last event does.")]
    return []


def _read_sidecar_timing(run: RunFiles) -> dict[str, Any]:
    """Merge the sidecars' timing. The most specific one counts, and its TR replaces an inherited VolumeTiming."""
    timing: dict[str, Any] = {}
    for sidecar in reversed(run.sidecars):
        text = read_text(sidecar)
        try:
            fields = json.loads(text)
            if fields.get("RepetitionTime") is not None:
                timing.pop("VolumeTiming", None)
            for name in ("RepetitionTime", "StartTime"):
                if fields.get(name) is not None:
                    timing[name] = float(fields[name])
            if fields.get("VolumeTiming") is not None:
                timing["VolumeTiming"] = [float(time) for time in fields["VolumeTiming"]]
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(f"{sidecar.name} is not a valid sidecar ({error}). Repair or remove it.") from None
    return timing


def _check_volume_timing(volume_timing: list[float], image: Image, chosen_tr: float | None) -> Floats:
    """Return the scans' starts in seconds, once they are checked against the image and any TR that the user gave."""
    starts = np.array(volume_timing)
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


def _repetition_time(
    run: RunFiles, image: Image, chosen_tr: float | None, sidecar_tr: float | None
) -> tuple[float, Note]:
    """Return the TR in seconds, and a note on its source: the user, the sidecar, FEAT's design, or last the header."""
    sources = {"as given": chosen_tr, "from the sidecar": sidecar_tr, "from FEAT's design": run.tr}
    available = ((source, tr) for source, tr in sources.items() if tr is not None)
    source, tr = next(available, ("from the header", image.header_tr))
    if chosen_tr is None and not _MIN_TR <= tr <= _MAX_TR:
        raise InputError(
            f"{image.path.name} has a TR of {tr:g} s {source}, which cannot be right. "
            "Give the seconds between scans with ⟦tr⟧."
        )
    differs = "" if np.isclose(tr, image.header_tr, rtol=1e-3) else f"; the header says {image.header_tr:g} s"
    return tr, Note("tr", f"TR {tr:g} s, {source}{differs}.")
