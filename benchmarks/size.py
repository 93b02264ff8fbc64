"""Time and peak memory of `regionlens run` (svm, mkl and the region test), at the usual size and at ten times it.

python -m benchmarks.size [CASE ...]
"""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.brains import experiment, write_files

CASES = {"usual": {}, "samples": {"samples": 2160}, "voxels": {"voxels": 550_000}, "regions": {"regions": 1000}}


def prepare(case: str, folder: Path) -> list[str]:
    return write_files(experiment(block=3, **CASES[case]), folder)


def measure(case: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        # Simulated in another process: a child inherits its parent's peak memory.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            arguments = pool.apply(prepare, (case, Path(name)))
        started = time.perf_counter()
        command = [sys.executable, "-m", "regionlens", "run", *arguments, "--out", f"{name}/out"]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{case}: the run failed.")
        summary = json.loads(Path(name, "out", "summary.json").read_text())
    methods = ", ".join(f"{key} {method['seconds']:.1f} s" for key, method in summary["methods"].items())
    print(
        f"{summary['n_samples']:,} samples × {summary['n_voxels']:,} voxels, {summary['n_regions']:,} regions: "
        f"{time.perf_counter() - started:.1f} s ({methods}), peak {usage.ru_maxrss / 2**20:.2f} GiB",
        flush=True,
    )


if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        measure(case)
