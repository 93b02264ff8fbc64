"""Benchmarks write their own figures into the docs."""

import pytest

from benchmarks.record import KEEP, print_header, print_row, record

PAGE = "Before.\n\n| Work | Time |\n|---|---|\n| a | 1 s |\n| b | 2 s |\n\n| Design | Rate |\n|---|---|\n| a | 5 |\n"


def test_printed_rows_replace_their_own_and_no_others(tmp_path, capsys):
    page = tmp_path / "page.md"
    page.write_text(PAGE)
    print_header("Work", "Time")
    print_row("a", "3 s")
    print("A remark.")
    print_row("c", "4 s")
    print_header("Design", "Rate")
    print_row("b", 6)
    record(capsys.readouterr().out, [page])
    assert page.read_text() == PAGE.replace("1 s", "3 s").replace("2 s |", "2 s |\n| c | 4 s |") + "| b | 6 |\n"


def test_a_part_of_a_benchmark_leaves_the_other_parts_cells(tmp_path, capsys):
    page = tmp_path / "page.md"
    page.write_text(PAGE)
    print_header("Work", "Time")
    print_row("b", KEEP)
    print_row("c", KEEP)
    record(capsys.readouterr().out, [page])
    assert page.read_text() == PAGE.replace("2 s |", "2 s |\n| c |  |")


def test_a_table_that_no_page_has_is_not_lost_in_silence():
    with pytest.raises(SystemExit, match="No page"):
        record("| Other |\n|---|\n| a |", [])
