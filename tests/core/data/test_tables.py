import numpy as np
import pandas as pd
import pytest

from regionlens.core.data.formats import tables
from regionlens.core.data.formats.cells import parse_numbers, unify_spellings
from regionlens.core.data.formats.tables import read_header, read_table
from tests.core.data.files import load, maps, write
from tests.refusals import refused

CLEAN = "file,subject,condition\na.nii,01,tiède\nb.nii,02,\nc.nii,03,hot\n"
ROWS = [["a.nii", "01", "tiède"], ["b.nii", "02", None], ["c.nii", "03", "hot"]]
FORMS = {
    "csv": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace("02,", "02,n/a").replace(",", "   "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "padding": CLEAN.replace(",", " , "),
    "blank rows": CLEAN.replace("\n", "\n\n,,\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "title": "Pain study, spring\n\n" + CLEAN,
    "padded title": "Pain study,,\n,,\n" + CLEAN,
    "comment": "# made by hand\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "repeated header": CLEAN.replace("c.nii", "file,subject,condition\nc.nii"),
    "R": '"file" "subject" "condition"\n"1" "a.nii" "01" "tiède"\n"2" "b.nii" "02" NA\n"3" "c.nii" "03" "hot"\n',
    "pandas": ",file,subject,condition\n0,a.nii,01,tiède\n1,b.nii,02,\n2,c.nii,03,hot\n",
}


def cells(path):
    table = read_table(path, ["file", "subject", "condition"])
    assert list(table) == ["file", "subject", "condition"]
    return table.to_numpy().tolist()


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_cells(tmp_path, form):
    assert cells(write(tmp_path / "t.csv", FORMS[form])) == ROWS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_every_encoding_gives_the_same_cells(tmp_path, encoding):
    assert cells(write(tmp_path / "t.csv", CLEAN, encoding)) == ROWS


@pytest.mark.parametrize("name", ["北滴姥敷", "徳瞥表ウコザズ", "Неги", "33 µm", "Größe"])
def test_utf8_is_never_taken_for_another_encoding(tmp_path, name):
    text = f"file,subject,condition\na1.nii,1,{name}\nb1.nii,1,warmth\na2.nii,2,{name}\nb2.nii,2,warmth\n"
    assert [row[2] for row in cells(write(tmp_path / "t.csv", text))] == [name, "warmth"] * 2


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["François", "Åsa", "Núñez", "37°", "€5"])
@pytest.mark.parametrize("n_plain_rows", [0, 20_000])
def test_a_single_accented_name_is_read_wherever_it_stands(tmp_path, encoding, name, n_plain_rows):
    text = "file,subject,condition\n" + "a.nii,1,hot\n" * n_plain_rows + f"b.nii,{name},hot\n"
    assert cells(write(tmp_path / "t.csv", text, encoding))[-1] == ["b.nii", name, "hot"]


def test_a_header_is_read_from_a_start_that_ends_within_a_character(tmp_path, monkeypatch):
    start = "编号,组别\n1,患者\n2,对"
    monkeypatch.setattr(tables, "_HEAD_BYTES", len(start.encode()) - 1)
    assert read_header(write(tmp_path / "t.csv", f"{start}照\n")) == ["编号", "组别"]


def test_a_workbook_gives_the_same_cells(tmp_path):
    table = pd.DataFrame(ROWS, columns=["file", "subject", "condition"])
    table.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    assert cells(tmp_path / "t.xlsx") == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,condition\na.nii,hot,1\nb.nii,warm,1\n", "row 1 .* 3 values under 2"),
        ("file condition age\na.nii hot 20\nb.nii 31\nc.nii hot 22\n", "row 2 .* 2 values under 3"),
        ('file,condition\na.nii,hot\nb.nii,"warm\nc.nii,hot\nd.nii,warm\n', "quote before 'warm"),
        ("file,condition\n", "no rows"),
        ("", "no rows"),
        ("file\0\1\2,\0\0\0", "not a text table"),
    ],
)
def test_a_table_whose_cells_could_slip_is_refused(tmp_path, text, message):
    with refused(f"(?s)t.csv.*{message}"):
        read_table(write(tmp_path / "t.csv", text), ["file", "condition"])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", b"\xef\xbb\xbf \r\n", "is empty"),
        ("t.xlsx", b"", "is empty"),
        ("t.csv", bytes(range(256)), "holds binary data"),
        ("t.csv", bytes(range(1, 256)), "holds binary data"),
    ],
    ids=["no bytes", "blank", "workbook", "binary", "binary with no zero"],
)
def test_an_empty_or_binary_table_is_called_so_with_or_without_images(tmp_path, name, content, cause):
    table = tmp_path / name
    table.write_bytes(content)
    for data in (table, tmp_path):
        with refused(f"{name} .*{cause}"):
            load(data)
    maps(tmp_path / "images")
    with refused(f"{name} .*{cause}"):
        load(tmp_path / "images", table=table)


def test_the_sheet_with_the_columns_is_used_and_its_error_cells_are_missing(tmp_path):
    table = pd.DataFrame(ROWS, columns=["file", "subject", "condition"]).fillna("#DIV/0!")
    for path, other in ((tmp_path / "t.xlsx", pd.DataFrame({"Read me": ["Pilot"]})), (tmp_path / "two.xlsx", table)):
        with pd.ExcelWriter(path) as book:
            other.to_excel(book, sheet_name="first", index=False)
            table.to_excel(book, sheet_name="second", index=False)
    assert cells(tmp_path / "t.xlsx") == ROWS
    with refused(r"several sheets \(first, second\)"):
        cells(tmp_path / "two.xlsx")


def test_a_table_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_TABLE_BYTES", 10)
    with refused("a table may hold"):
        read_table(write(tmp_path / "t.csv", CLEAN))


def test_numbers_take_decimal_commas_and_keep_their_rows():
    np.testing.assert_array_equal(parse_numbers(["1,5", None, "−2", "1e3"], "x"), [1.5, np.nan, -2, 1000])


@pytest.mark.parametrize("cells", [["1,234"], ["1,5", "2.5"], ["12 s"], ["1e999"]])
def test_doubtful_numbers_are_refused(cells):
    with refused(r"^age: "):
        parse_numbers(cells, "age")


def test_categories_merge_only_spellings():
    cells = ["Hot pain", "hot_pain", "Hot pain", "1", "01", "1.0", "10", None]
    assert unify_spellings(cells) == ["Hot pain"] * 3 + ["1"] * 3 + ["10", None]


def test_of_two_columns_with_one_name_neither_is_taken_for_the_other(tmp_path):
    table = read_table(write(tmp_path / "t.csv", "id,age,age,sex,sex\n1,20,21,F,F\n"))
    assert list(table) == ["id", "age (column 2)", "age (column 3)", "sex"]
