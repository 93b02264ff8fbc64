"""The largest cases on a Dask cluster of this machine's cores. Exits unless every table equals that without it.

python -m benchmarks.cluster
"""

import sys
import tempfile
from pathlib import Path

from distributed import LocalCluster

from benchmarks.brains import experiment, write_files
from benchmarks.features.studies import real_studies
from benchmarks.measure import installed, python_cost
from benchmarks.record import print_header, print_row, seconds_text


def cases(scratch: Path) -> dict[str, list[object]]:
    studies, scans = real_studies(), scratch / "scans"
    scans.mkdir()
    people, subjects = (studies[name].enlarged(scratch).folder for name in ("abide", "fingers"))
    return {
        "2,160 scans of 54,890 voxels": ["run", *write_files(experiment(2160, block=3), scans, "maps")],
        "A table of 10,350 people": ["run", people, "--target", "DX_GROUP"],
        "A group of 70": ["run", subjects, "--subject", "all", "--atlas", subjects / "atlas.nii.gz"],
        "Pain, 200 permutations": ["run", studies["pain"].folder, "--space", "mni", "--permutations", 200],
        "Pain, `bench`": ["bench", studies["pain"].folder, "--space", "mni"],
    }


def compare(title: str, words: list[object], address: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        here, there = Path(folder, "here"), Path(folder, "there")
        costs = [
            python_cost(["-m", "regionlens", *words, *options], installed())
            for options in (["--out", here], ["--out", there, "--scheduler", address])
        ]
        tables = [path.relative_to(here) for path in here.rglob("*.tsv")]
        differing = [str(name) for name in tables if (here / name).read_bytes() != (there / name).read_bytes()]
    print_row(
        title, *(seconds_text(cost.seconds) for cost in costs), f"{len(tables) - len(differing)} of {len(tables)}"
    )
    if differing:
        sys.exit(f"{title}: {', '.join(differing)} differ.")


if __name__ == "__main__":
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    with tempfile.TemporaryDirectory() as scratch, LocalCluster(**options) as cluster:
        print_header("Work", "Without Dask", "On Dask", "Tables that are equal, byte for byte")
        for title, words in cases(Path(scratch)).items():
            compare(title, words, cluster.scheduler_address)
