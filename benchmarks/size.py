"""Time and peak memory of `regionlens run` (svm, mkl and the region test), at the usual size and at ten times it.

python -m benchmarks.size [CASE ...]
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.brains import experiment, write_files
from benchmarks.measure import run_command
from benchmarks.record import print_header, print_row

CASES = {"usual": {}, "samples": {"samples": 2160}, "voxels": {"voxels": 550_000}, "regions": {"regions": 1000}}


def measure(case: str) -> None:
    """Run the command on one case, and print its time and peak memory."""
    data = experiment(block=3, **CASES[case])
    with tempfile.TemporaryDirectory() as folder:
        run = run_command(write_files(data, Path(folder)))
    methods = ", ".join(f"{name} {method.seconds:.1f} s" for name, method in run.summary.methods.items())
    size = f"{len(data.X):,} × {data.X.shape[1]:,} × {len(data.regions):,}"
    print_row(size, f"{run.seconds:.1f} s", methods, f"{run.peak_gib:.2f} GiB")


if __name__ == "__main__":
    print_header("Samples × voxels × regions", "Time", "Of it", "Peak memory")
    for case in sys.argv[1:] or CASES:
        measure(case)
