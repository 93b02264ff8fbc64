import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regionlens.core.data.spaces.space import Files
from regionlens.core.results.result import Result
from regionlens.core.results.store import read_result, write_result
from regionlens.core.results.summary import Summary
from tests.refusals import refused

NAMES = st.lists(st.text("=+-@'\"\t ,;a1.é<", min_size=1, max_size=5), min_size=1, max_size=5)


def result_of(kind, **files):
    return Result(Summary(kind=kind), Files(**files))


def stored(folder):
    return read_result(folder, dict.fromkeys(("test", "first", "second"), Summary))


@pytest.mark.slow
@given(names=NAMES)
def test_any_name_comes_back_as_it_was_written(tmp_path_factory, names):
    out = tmp_path_factory.mktemp("result")
    write_result(result_of("test", tables={"regions": pd.DataFrame({"region": names, "score": 1.5})}), out)
    assert stored(out).table("regions")["region"].tolist() == names
    for cell in pd.read_csv(out / "regions.tsv", sep="\t", dtype=str, na_filter=False)["region"]:
        assert cell[0] not in "=+-@\t" or pd.to_numeric(cell) is not None


def test_a_failed_write_leaves_the_earlier_result(tmp_path):
    write_result(result_of("first"), tmp_path / "out")
    with pytest.raises(UnicodeEncodeError):
        write_result(result_of("second", texts={"a.txt": "\ud800"}), tmp_path / "out", overwrite=True)
    assert stored(tmp_path / "out").summary.kind == "first"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize(
    ("change", "message"), [({"format_version": 99}, "Upgrade"), ({"files": {"../x": 1}}, "damaged")]
)
def test_a_later_format_or_a_foreign_file_is_refused(tmp_path, change, message):
    (tmp_path / "x").write_text("x")
    write_result(result_of("test"), tmp_path / "out")
    path = tmp_path / "out" / "summary.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with refused(message):
        stored(tmp_path / "out")


def test_an_empty_folder_is_filled_and_not_replaced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_result(result_of("test", texts={"a.txt": "a"}), Path())
    assert sorted(path.name for path in Path().iterdir()) == ["a.txt", "summary.json"]
