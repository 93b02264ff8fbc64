"""Copy the tables that a benchmark prints into the docs: python -m benchmarks.size | python -m benchmarks.record

A printed table goes where a page has a table with the same header. A row replaces the one with the same first cell, or
is added, and a cell that is `KEEP` stays as it was. So a benchmark may be run in parts.
"""

import sys
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / folder / name for name in ("performance.md", "calibration.md") for folder in ("docs", "benchmarks")]
KEEP = "…"
FEATURE_COLUMNS = (
    "Work", "Command line", "Python", "Browser", "0.2.0", "Peer", "Ten times the data", "0.2.0 on those",
)  # fmt: skip


def seconds_text(seconds: float) -> str:
    return f"{seconds:.{2 if seconds < 1 else 1 if seconds < 100 else 0}f} s"


def print_header(*titles: str) -> None:
    print(f"\n| {' | '.join(titles)} |\n{'|---' * len(titles)}|", flush=True)


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def printed_tables(lines: Iterable[str]) -> dict[str, list[str]]:
    """Collect the rows of each Markdown table in a benchmark's output, by its header."""
    tables: dict[str, list[str]] = {}
    rows: list[str] = []
    for line in (line.rstrip() for line in lines if line.startswith("|")):
        if line.startswith("|---"):
            header = rows.pop()
            rows = tables.setdefault(header, [])
        else:
            rows.append(line)
    return tables


def with_rows(page: str, header: str, rows: list[str]) -> str:
    """Merge the rows into the page's table that has this header."""
    lines = page.split("\n")
    start = stop = lines.index(header) + 2
    while stop < len(lines) and lines[stop].startswith("|"):
        stop += 1
    by_first_cell: dict[str, list[str]] = {}
    for row in [*lines[start:stop], *rows]:
        cells = row.split("|")
        earlier = by_first_cell.get(cells[1], ["  "] * len(cells))
        by_first_cell[cells[1]] = [old if new.strip() == KEEP else new for old, new in zip(earlier, cells, strict=True)]
    return "\n".join([*lines[:start], *map("|".join, by_first_cell.values()), *lines[stop:]])


def record(output: str, pages: list[Path]) -> None:
    for header, rows in printed_tables(output.splitlines()).items():
        page = next((page for page in pages if header in page.read_text(encoding="utf-8").split("\n")), None)
        if page is None:
            sys.exit(f"No page has a table with the header {header}")
        page.write_text(with_rows(page.read_text(encoding="utf-8"), header, rows), encoding="utf-8")


if __name__ == "__main__":
    printed = sys.stdin.read()
    print(printed, end="")
    record(printed, PAGES)
