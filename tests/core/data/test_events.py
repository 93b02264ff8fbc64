from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regionlens.core.data.formats.events import is_three_column, read_events, read_three_column
from regionlens.core.data.layouts.labelling import label_scans, merge_blocks
from tests.core.data.files import write
from tests.refusals import refused


def frame(rows):
    table = pd.DataFrame([(float(a), float(b), c) for a, b, c in rows], columns=["onset", "duration", "target"])
    return table.assign(kept=True, is_class=True)


def drawn(rows, n_scans, tr, delay):
    """A letter for each scan: its condition, '.' for none, '!' for a conflict."""
    found = label_scans(frame(rows), np.arange(n_scans) * float(tr), float(delay))
    letters = [rows[event][2] if event >= 0 else "." for event in found.event]
    return "".join("!" if conflict else letter for letter, conflict in zip(letters, found.conflicts, strict=True))


@pytest.mark.parametrize(
    ("rows", "delay", "expected"),
    [
        ([(2, 4, "a")], 0, ".aa....."),
        ([(2, 4, "a")], 4, "...aa..."),
        ([(0, 1, "a"), (5, 2, "a")], 0, "aaaa...."),
        ([(0, 1, "a"), (5.1, 2, "a")], 0, "a..a...."),
        ([(0, 1, "a"), (2, 1, "b"), (4, 1, "a")], 0, "aba....."),
        ([(4.4, 0.2, "a"), (9.4, 0, "b")], 0, "..a..b.."),
        ([(0, 6, "a"), (4, 6, "b")], 0, "aa!bb..."),
        ([(-6, 6, "a"), (14, 2, "b")], 4, "aa......"),
    ],
)
def test_cases_worked_by_hand(rows, delay, expected):
    assert drawn(rows, 8, 2, delay) == expected


def tenths(low, high):
    return st.integers(low, high).map(lambda n: Fraction(n, 10))


@pytest.mark.slow
@given(st.lists(st.tuples(tenths(1, 90), tenths(0, 90), st.sampled_from("abc")), min_size=1, max_size=8),
       tenths(3, 30), tenths(0, 60), st.randoms())  # fmt: skip
def test_labels_follow_the_rule_in_exact_arithmetic_in_any_row_order(steps, tr, delay, random):
    rows, blocks, end = [], [], 0
    for gap, duration, name in steps:
        start, end = end + gap, end + gap + duration
        rows.append((start, duration, name))
        if blocks and blocks[-1][2] == name and gap <= 4:
            start = blocks.pop()[0]
        blocks.append((start, end, name))
    n_scans = int((end + delay) / tr) + 2
    claims = [set() for _ in range(n_scans)]
    for start, end, name in blocks:
        covered = [i for i in range(n_scans) if start + delay <= i * tr < end + delay]
        nearest = min(range(n_scans), key=lambda i: (abs(i * tr - (start + end) / 2 - delay), -i))
        for i in covered or [nearest]:
            claims[i].add(name)
    random.shuffle(rows)
    assert len(merge_blocks(frame(rows))) == len(blocks)
    assert drawn(rows, n_scans, tr, delay) == "".join("!" if len(c) > 1 else "".join(c) or "." for c in claims)


def test_events_as_a_european_spreadsheet_saves_them(tmp_path):
    events = read_events(write(tmp_path / "e.csv", "Run one\nTrial Type;Onset;Duration\nface;1,5;2\nhouse;10;2,25\n"))
    assert events[["onset", "duration", "Trial Type"]].to_numpy().tolist() == [[1.5, 2, "face"], [10, 2.25, "house"]]


@pytest.mark.parametrize(
    "text",
    [
        "1.5 2 1\n10 2.5 1\n",
        "1.5\t2  1\n 10 2.5\t1\t\r\n",
        "1,5 2 1\n10 2,5 1\n",
        "1.5,2,1\n10,2.5,1",
        "1,5;2;1\n10;2,5;1",
        "# faces\n1.5e0 2 1\n0 0 0\n10 2.5 1\n",
    ],
)
def test_three_column_forms(tmp_path, text):
    path = write(tmp_path / "face.txt", text)
    assert is_three_column(path)
    assert read_three_column(path, "face")[["onset", "duration"]].to_numpy().tolist() == [[1.5, 2], [10, 2.5]]


def test_a_bad_row_does_not_hide_a_three_column_file(tmp_path):
    path = write(tmp_path / "face.txt", "1 2 1\n10 2\n20 2 1\n")
    assert is_three_column(path)
    with refused(r"face.txt: row 2 holds 10, 2,"):
        read_three_column(path, "face")


def test_a_sample_table_of_numbers_is_not_timing(tmp_path):
    assert not is_three_column(write(tmp_path / "t.txt", "label run age\n1 1 20\n2 1 20\n1 2 30\n"))
