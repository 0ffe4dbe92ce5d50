import csv
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from fastal import FastalError
from fastal.features import Encoder
from fastal.files import Items, read_classes, read_items, read_labels, read_table


def read(tmp_path, text, n_rows, **options):
    (tmp_path / "items.csv").write_bytes(text.encode())
    return read_items(tmp_path / "items.csv", n_rows, **options)


@pytest.mark.parametrize(
    "text",
    [
        'id,text\n007,"a, b\nc"\n1.0,NA\n',
        '\ufefftext;id\r\n"a, b\r\nc";007\r\nNA;1.0\r\n',
        'Tickets,,\n\nid,text,\n007,"a, b\nc",\n\n1.0,NA,\n,,\n',
        'id, text\n007, "a, b\nc"\n1.0, NA',
    ],
)
def test_cells_stay_text(tmp_path, text):
    expected = Items(["007", "1.0"], ["text"], [("a, b\nc",), ("NA",)])
    assert read(tmp_path, text, 2, id_column="ID") == expected
    plain = read(tmp_path, text, 2)
    assert plain.ids is None and sorted(plain.columns) == ["id", "text"]


def test_one_column_with_empty_and_long_texts(tmp_path):
    items = read(tmp_path, f'text\na; b\n""\n{"x" * 200_000}\n', 3)
    assert items.rows == [("a; b",), ("",), ("x" * 200_000,)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('id,text\na,"x\ny"\n\na ,z\n', "line 5: id 'a' is also on line 2"),
        ("id,text\na,x\n,y\n", "line 3: the id is blank"),
        ("id,text\na,x\n", "has 1 rows .* the pool has 2"),
        ("key,text\na,x\nb,y\n", "no column 'id'. Its columns are 'key', 'text'"),
        ("id,text\na,x\nb,y, z\n", "line 3: 3 cells"),
        ('id,text\na,"x\nb,y\n', "line 2: a quotation mark"),
    ],
)
def test_mistakes(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text, 2, id_column="id")


def table(tmp_path, text, name="table.csv", **options):
    (tmp_path / name).write_bytes(text.encode())
    return read_table(tmp_path / name, **options)


def column(tmp_path, cells, separator=",", **options):
    lines = "".join(f'x{separator}"{cell}"\n' for cell in cells)
    return table(tmp_path, f"k{separator}v\n{lines}").frame(**options)["v"]


def test_reading_leaves_the_csv_module_as_it_was(tmp_path):
    before = csv.field_size_limit(1000)
    try:
        assert len(table(tmp_path, f"a,b\n1,{'x' * 200_000}\n").cells("b")[0]) == 200_000
        assert csv.field_size_limit() == 1000
    finally:
        csv.field_size_limit(before)


@pytest.mark.parametrize("text", ["a,b\nx,y\n,\nz,w\n", "a\nx\n\nz\n", "a\tb\nx\ty\n\t\nz\tw"])
@pytest.mark.parametrize("n_rows", [2, 3])
def test_an_empty_row_never_shifts_positions(tmp_path, text, n_rows):
    with pytest.raises(FastalError, match="line 3: the row is empty"):
        read(tmp_path, text, n_rows)


def test_rows_with_ids_may_have_empty_rows_between(tmp_path):
    assert read(tmp_path, "id,b\nx,y\n,\nz,w\n", 2, id_column="id").ids == ["x", "z"]
    with pytest.raises(FastalError, match="line 3: the row is empty"):
        read(tmp_path, "id,b\nx,y\n,\nz,w\n", 3, id_column="id")


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("a.tsv", ["hello", "yes, please"]),
        ("a.tsv", ["no, thanks", "yes, please"]),
        ("a.tsv", ["a;b", "c;d", "e|f"]),
        ("a.tsv", ['"Hi" he said', '"unclosed', "ok"]),
        ("a.csv", ["hello", "yes, please"]),
        ("a.txt", ["no, thanks", "yes, please", "hello"]),
    ],
)
def test_one_column_keeps_the_separators_in_its_text(tmp_path, name, cells):
    assert table(tmp_path, "\n".join(["text", *cells]), name).cells("text") == cells


@pytest.mark.parametrize(
    "above", ["Tickets\n", "Made,today\n\n", "```csv\n", "Details,Values,\n", "sep=,\n", "\n,,\n"]
)
def test_lines_above_the_header_are_passed_over(tmp_path, above):
    found = table(tmp_path, f"{above}key,a,b\nx,1,2\ny,3,4\n")
    assert (found.columns, found.cells("B")) == (["key", "a", "b"], ["2", "4"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("text\nno, thanks\nyes, please\n", "line 1: 'text' could be a title"),
        ("k,v\na,1\nb,2\nTotal,3\n", "line 4: 'Total' looks like a row of totals"),
        ("k,v\n", "no rows"),
        ("text\nyes,please\nno,thanks\n", "could be a title"),
        ('k\tv\n1\t"two\nlines"\n2\t"a" b\n', "line 4: a quotation mark"),
        ("5.1,setosa\n4.9,setosa\n", "could be a header or a row"),
        ('{"a": 1}\n[1]\n', "line 2: not an object"),
        ('{"a": 1}\n{"a": ' + "[" * 5000 + "]" * 5000 + "}", "line 2: .*nested"),
        ('{"a": ' + "[" * 500 + "]" * 500 + "}", "line 1: .*nested"),
        ('{"a": ' + "9" * 5000 + "}", "line 1: .* digits"),
    ],
    ids=range(10),
)
def test_doubtful_tables_are_refused(tmp_path, text, message):
    with pytest.raises(FastalError, match=message):
        table(tmp_path, text)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "jsonl", "json", "parquet"])
def test_every_format_gives_the_same_table(tmp_path, suffix):
    frame = pd.DataFrame(
        {
            "id": [7, 8, 9],
            "code": ["007", "12", None],
            "amount": [1.234, None, 1200],
            "paid": [True, False, True],
            "opened": pd.to_datetime(["2024-02-01", None, "2024-03-04"]),
            "v": [[0.5, 1.0]] * 3,
        }
    )
    path, records = tmp_path / f"table.{suffix}", {"orient": "records", "date_format": "iso"}
    {
        "csv": lambda: frame.to_csv(path, index=False),
        "tsv": lambda: frame.to_csv(path, index=False, sep="\t"),
        "xlsx": lambda: frame.to_excel(path, index=False, startrow=2, startcol=1),
        "jsonl": lambda: frame.to_json(path, lines=True, **records),
        "json": lambda: frame.to_json(path, indent=1, **records),
        "parquet": lambda: frame.to_parquet(path),
    }[suffix]()
    found = read_table(path, id_column="ID")
    typed = found.frame()
    assert (found.ids, found.cells("code")) == (["7", "8", "9"], ["007", "12", ""])
    assert typed["code"].tolist() == ["007", "12", None]
    assert typed["paid"].str.lower().tolist() == ["true", "false", "true"]
    np.testing.assert_array_equal(typed["amount"], frame["amount"])
    np.testing.assert_array_equal(typed["opened"], frame["opened"])
    assert np.stack(typed["v"]).tolist() == frame["v"].tolist()
    assert found.items(["paid", "opened", "amount"]).rows[0] == ("007", "[0.5, 1.0]")


@pytest.mark.parametrize(
    ("cells", "separator", "values"),
    [
        (["1,200.50", "950", "1,200"], ",", [1200.5, 950, 1200]),
        (["1.200,50", "950", "1.200"], ";", [1200.5, 950, 1200]),
        (["1.200", "950"], ",", [1.2, 950]),
        (["1,200", "950"], ";", [1.2, 950]),
        (["1 200,5", "1\u202f000", "1'200.5", "12,34,567"], ";", [1200.5, 1000, 1200.5, 1234567]),
        (["$1,200", "-£3", "(5)", "2.5-", "12.5%", "７"], ",", [1200, -3, -5, -2.5, 0.125, 7]),
        (["1", "NA", "", "#DIV/0!", " 1E3 ", "?"], ",", [1, np.nan, np.nan, np.nan, 1000, np.nan]),
    ],
)
def test_numbers_as_people_write_them(tmp_path, cells, separator, values):
    np.testing.assert_array_equal(column(tmp_path, cells, separator), values)


@given(st.lists(st.integers(-(10**11), 10**11), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_formatted_numbers_come_back(tmp_path_factory, cents, marks):
    cells = [f"{n / 100:,.2f}".translate(str.maketrans(",.", marks)) for n in cents]
    assert column(tmp_path_factory.getbasetemp(), cells).tolist() == [n / 100 for n in cents]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-02-01", "2024-03-25 14:30"],
        ["01/02/2024", "25/03/2024 14:30"],
        ["2/1/24", "3/25/24 2:30 PM"],
        ["01.02.2024", "25.03.2024 14:30:00"],
        ["1-Feb-24", "Monday, March 25th, 2024 2:30 pm"],
        ["2024/2/1", "2024-03-25T15:30:00+01:00"],
    ],
)
def test_dates_as_people_write_them(tmp_path, cells):
    expected = [pd.Timestamp(2024, 2, 1), pd.Timestamp(2024, 3, 25, 14, 30)]
    assert column(tmp_path, cells).tolist() == expected


@pytest.mark.parametrize(
    "cells",
    [["02134", "10001"], ["0", "1", "2", "3+"], ["1.2.10", "1.3.11"], ["NA", "DE"], ["1_0", "2_0"]],
)
def test_codes_and_categories_stay_text(tmp_path, cells):
    assert column(tmp_path, cells).tolist() == cells


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["950", "1,200"], {}, "line 3: .* could be 1200 or 1.2.* decimal="),
        (["01/02/2024"], {}, "line 2: .* the day or the month first.* dayfirst="),
        (["1", "x"], {"kinds": {"v": "number"}}, "line 3: .* not a number"),
        (["2024-01-01", "2024-13-45"], {"kinds": {"v": "date"}}, "line 3: .* not a date"),
        (["[1, 2]", "[1, 2]", ""], {}, "line 4: column 'v' has 0 values"),
    ],
)
def test_doubtful_cells_are_named(tmp_path, cells, options, message):
    with pytest.raises(FastalError, match=message):
        column(tmp_path, cells, **options)


@pytest.mark.parametrize("last, kind", [("2", "number"), (" 007 ", "text")])
def test_a_column_may_be_blank_for_most_of_a_large_table(tmp_path, last, kind):
    frame = table(tmp_path, "a,b\n1,1\n" + "1,\n" * 200_000 + f"1,{last}\n").frame()
    assert frame.attrs["spelling"]["kinds"]["b"] == kind


def test_a_later_file_is_read_as_the_first_was(tmp_path):
    first = table(tmp_path, "rooms;rent;day\n1;950,5;25/03/2024\n3+;1.200;01/02/2024\n1;7;\n")
    encoder = Encoder(frame := first.frame())
    spelling = json.loads(json.dumps(encoder.spelling))
    later = table(tmp_path, "Day;note;RENT;rooms\n01/02/2024;x;1.200;1\n").frame(**spelling)
    assert later.iloc[0].to_dict() == frame.iloc[1].to_dict() | {"rooms": "1"}


def test_quotation_marks_may_be_plain_text_between_tabs(tmp_path):
    assert table(tmp_path, 'k\tv\n1\t"Hi" he said\n').cells("v") == ['"Hi" he said']


def test_names_may_differ_only_in_case(tmp_path):
    assert table(tmp_path, "t,T,2020\n1,2,3\n").frame().iloc[0].tolist() == [1, 2, 3]


def test_embeddings_are_not_shown_and_broken_emoji_can_be_stored(tmp_path):
    found = table(tmp_path, json.dumps({"text": "a\ud83d", "v": [0.5] * 20}), "a.jsonl")
    assert found.items() == Items(None, ["text"], [("a?",)])


def test_workbook_with_other_sheets_and_a_far_cell(tmp_path):
    book, path = Workbook(), tmp_path / "book.xlsx"
    book.active.append(["Read me first"])
    for title in ("old", "new"):
        sheet = book.create_sheet(title)
        for row in (["id", "text"], [1, title]):
            sheet.append(row)
    book.save(path)
    with pytest.raises(FastalError, match="sheets 'old', 'new'"):
        read_table(path)
    book["old"].sheet_state = "hidden"
    book.save(path)
    assert read_table(path).cells("text") == ["new"]
    sheet["XFD5000"] = "stray"
    book.save(path)
    with pytest.raises(FastalError, match="row 3: the row is empty"):
        read_table(path)


@pytest.mark.parametrize(
    ("cells", "task", "labels"),
    [
        (["a ", '{""choices"": [""b""]}'], "classification", ["a", "b"]),
        (["a; b", "none", "['b' 'a']", "[]"], "multilabel", [{"a", "b"}, set()] * 2),
        (["0,5", "1.200"], "regression", [0.5, 1200]),
    ],
)
def test_labels_for_each_task(tmp_path, cells, task, labels):
    (path := tmp_path / "a.csv").write_text("k,Label\n" + "".join(f'x,"{c}"\n' for c in cells))
    assert read_labels(path, len(cells), task=task) == labels


@pytest.mark.parametrize(
    "text",
    [
        "cat\tIt purrs, often\n\ndog, large\n",
        'Description,Class\n"It purrs, often",cat\n,"dog, large"\n',
        '{"name": "cat", "description": "It purrs, often"}\n{"name": "dog, large"}\n',
    ],
)
def test_classes_with_descriptions(tmp_path, text):
    (path := tmp_path / "classes.txt").write_text(text)
    assert read_classes(path) == {"cat": "It purrs, often", "dog, large": ""}


@pytest.mark.parametrize("missing", [None, "", "NA"])
def test_a_missing_vector_is_named_however_many_are_missing(tmp_path, missing):
    rows = [{"size": 1, "e": [0.5, 1.5]}, {"size": 2, "e": missing}] * 3
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with pytest.raises(FastalError, match="line 2: column 'e' has 0 values"):
        read_table(tmp_path / "t.jsonl").frame()
