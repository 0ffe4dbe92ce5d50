"""Files as spreadsheets, survey tools, data lakes and bibliographic databases really save them."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from cli.test_campaign import run, sheet
from openpyxl import Workbook
from pyarrow import parquet

from fastal import FastalError, files


def read(text, name="t.csv"):
    Path(name).write_text(text)
    return files.read_table(name)


def workbook(*rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    return book, book.active


def test_the_stated_decimal_mark_and_order_of_dates_win_over_other_columns():
    table = read("price;version;day;other\n1.200;1.5;01/02/2024;03/25/2024\n")
    frame = table.frame(decimal=",", dayfirst=True)
    assert frame.iloc[0].tolist() == [1200, 1.5, *pd.to_datetime(["2024-02-01", "2024-03-25"])]


@pytest.mark.parametrize(
    "body", ["a;\nb;\nc;\nd;\ne;", "Error\n\tat a\n\tat b\n\tat c", "a|b\nc|d\ne|f"]
)
@pytest.mark.parametrize("separator", ",\t;")
def test_the_lines_of_a_quoted_cell_do_not_choose_the_separator(body, separator):
    table = read('team,body\nops,"@"\ndev,"@"\n'.replace(",", separator).replace("@", body))
    assert table.items().rows == [("ops", body), ("dev", body)]


def test_stray_quotation_marks_between_tabs_swallow_no_rows():
    table = read('id\ttext\n1\t"Great\n2\tok\n3\tfine\n4\ta 15"\n5\tbad\n', "t.tsv")
    assert table.cells("text") == ['"Great', "ok", "fine", 'a 15"', "bad"]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_surveys_further_headers_are_passed_over_or_named(suffix):
    rows = [[age, age + 100, "fine"] for age in range(20, 30)]
    questions, own = ["Your age?", "Your height?", "Any remarks?"], ['{"ImportId":"QID1"}'] * 3

    def saved(*extra):
        frame = pd.DataFrame([*extra, *rows], columns=["Q1", "Q2", "Q3"])
        getattr(frame, "to_csv" if suffix == ".csv" else "to_excel")(f"t{suffix}", index=False)
        return files.read_table(f"t{suffix}")

    assert saved(questions, own).frame()["Q1"].tolist() == list(range(20, 30))
    with pytest.raises(FastalError, match=r"(line|row) 2: 'Your age\?'.* second header"):
        saved(questions)


@pytest.mark.parametrize("header", ["class", "Label", '"class",'])
def test_a_list_of_classes_may_have_a_header(header):
    Path("classes.csv").write_text(f"{header}\nspam\nham\n")
    assert list(files.read_classes("classes.csv")) == ["spam", "ham"]


@pytest.mark.parametrize(
    "label",
    [
        "billing#login",
        "billing/login",
        "billing login",
        "[1, 0, 1]",
        "1;0;0",
        "[1 0 1]",
        "[ True False  True]",
    ],
)
def test_tags_that_are_joined_or_given_as_marks_are_refused(label):
    Path("a.csv").write_text(f'id,label\n0,billing\n1,login\n2,"{label}"\n')
    with pytest.raises(FastalError, match=r"line 4: .* (several tags|0 or 1 for each tag)"):
        files.read_answers("a.csv", int, task="multilabel")


def test_merged_cells_are_filled_and_hidden_columns_not_shown():
    book, cells = workbook(["team", "truth", "n"], ["ops", "a", 1], [None, "b", 5], ["dev", "a", 2])
    cells.merge_cells("A2:A3")
    cells.column_dimensions["B"].hidden = True
    book.save("t.xlsx")
    assert files.read_table("t.xlsx").items().rows == [("ops", "1"), ("ops", "5"), ("dev", "2")]
    assert "truth  left out: it is hidden" in run("init work.db --data t.xlsx").stderr


def test_a_formula_with_no_saved_value_is_named():
    workbook(["a", "b"], [1, "=A2*2"], [2, "=A3*2"])[0].save("t.xlsx")
    with pytest.raises(FastalError, match="formula in B2 has no saved value"):
        files.read_table("t.xlsx")


def test_formats_in_the_last_column_cost_no_work_for_each_cell_between(monkeypatch):
    from fastal.tables.formats import excel

    book, cells = workbook(["a", "b"], *([i, 2 * i] for i in range(50)))
    for row in range(1, 52):
        cells.cell(row, 16_384).number_format = "0.00"
    book.save("t.xlsx")
    spelled = []
    monkeypatch.setattr(excel, "text_of", lambda cell: spelled.append(cell) or str(cell))
    assert len(files.read_table("t.xlsx")) == 50 and len(spelled) < 500


def test_a_workbook_of_more_rows_than_a_sheet_has_is_refused_unread():
    workbook(["a"], [1])[0].save("small.xlsx")
    with zipfile.ZipFile("small.xlsx") as old, zipfile.ZipFile("t.xlsx", "w", 8) as new:
        for name in old.namelist():
            rows = b"<row><c><v>1</v></c></row>" * 1_100_000
            new.writestr(name, old.read(name).replace(b"</sheetData>", rows + b"</sheetData>"))
    with pytest.raises(FastalError, match="more rows than a sheet can hold"):
        files.read_table("t.xlsx")


def test_a_lakes_folder_is_refused_and_a_missing_partition_is_missing():
    pd.DataFrame({"n": [1, 2], "team": ["ops", None]}).to_parquet("lake", partition_cols=["team"])
    assert sorted(files.read_table("lake").cells("team")) == ["", "ops"]
    Path("lake/_delta_log").mkdir()
    with pytest.raises(FastalError, match="a Delta table"):
        files.read_table("lake")


@pytest.mark.resources
def test_repeated_text_is_measured_before_it_is_unpacked():
    texts = pa.DictionaryArray.from_arrays(pa.repeat(0, 2_000_000), ["x" * 10**6])
    parquet.write_table(pa.table({"text": texts}), "t.parquet", store_schema=False)
    with pytest.raises(FastalError, match=r"would take 2,000\.0 GB"):
        files.read_table("t.parquet")


def test_odd_and_repeated_columns_do_not_stop_a_start():
    rows = [f"{i % 17},{i % 11},{i / 7:.2f},{i % 3}" for i in range(60)]
    read("\n".join(["volume,issue,n,n", "1-2,sup1,1.5,1", *rows]))
    said = run("init work.db --data t.csv").stderr
    assert all(words in said for words in ["'1-2' as missing", "'sup1' as missing", "n_1", "n_2"])


RIS = """Provider: a database

TY  - JOUR
T1  - Sleep; a review
A1  - Ode, A.
A1  - Bo, B.
N2  - First line,
and the second.
KW  - sleep
ER  -

TY  - CONF
TI  - Noise
AB  - Short.
PY  - 2021
"""
PUBMED = """
PMID- 11
DP  - 2020 Mar
TI  - Sleep; a review
AB  - First line,
      and the second.
FAU - Ode, A.
AU  - Ode A
FAU - Bo, B.

PMID- 12
DP  - 2021
TI  - Noise
AB  - Short.
"""


@pytest.mark.parametrize(("text", "name"), [(RIS, "t.ris"), (RIS, "t.txt"), (PUBMED, "t.nbib")])
def test_references_are_read_and_written_back_with_their_labels(text, name):
    import rispy

    table = read(text, name)
    assert table.cells("title") == ["Sleep; a review", "Noise"]
    assert table.cells("abstract") == ["First line, and the second.", "Short."]
    run(f"init work.db --data {name} --category title")
    sheet({0: "yes", 1: "no"})
    run("tell work.db batch.csv --unasked")
    for _ in range(2):
        run("predict work.db -o out.ris")
    first, second = rispy.loads(Path("out.ris").read_text())
    assert first["authors"] == ["Ode, A.", "Bo, B."] and first["title"] == "Sleep; a review"
    assert "fastal label: no" in second["notes"] and second["year"] == "2021"


@pytest.mark.parametrize(
    ("first", "last", "cause"),
    [
        ("w,name\n", "w,name\n", "line 12: this repeats the header"),
        ("q1,q2\nResponse,Response\n", "", "second header"),
        ("weight,name\nkg,\n", "", "second header"),
        ("text,,\n0.5,a,b\n", "", "could be a header or a row"),
    ],
)
@pytest.mark.parametrize("least_bytes", [0, 2**20])
def test_a_row_that_is_not_data_is_named(first, last, cause, least_bytes, monkeypatch):
    monkeypatch.setattr("fastal.tables.formats.delimited.ARROW_BYTES", least_bytes)
    monkeypatch.setattr("fastal.tables.formats.delimited.ARROW_COLUMN_BYTES", 0)
    rows = "".join(f"{i}.5,n{i}" + ",x" * ("text" in first) + "\n" for i in range(10))
    with pytest.raises(FastalError, match=cause):
        read(first + rows + last + rows)


def test_a_merged_note_under_a_sheet_is_no_row():
    book, cells = workbook(["team", "n"], ["ops", 1], ["dev", 2], ["Source: a survey"])
    cells.merge_cells("A4:B4")
    book.save("t.xlsx")
    assert files.read_table("t.xlsx").cells("n") == ["1", "2"]


def test_a_quotation_that_swallows_uneven_rows_is_named():
    with pytest.raises(FastalError, match=r"line 2: column 't' opens a quotation"):
        read('n\tt\tl\n1\t"hello\ta\n2\tb\n3\tc\ta\n4\tsize 15"\ta\n5\tx\tb\n', "t.tsv")


def test_a_column_that_a_workbook_hides_stays_out_of_other_sources():
    frame = pd.DataFrame({"w": [0.5, 0.1, 0.7], "truth": [1, 0, 1]})
    frame.to_csv("t.csv", index=False)
    book, cells = workbook(list(frame), *frame.to_numpy().tolist())
    cells.column_dimensions["B"].hidden = True
    book.save("t.xlsx")
    run("init work.db --pool t.csv --items t.xlsx")
    run("features work.db --data t.csv")
    assert {np.load(path).shape for path in Path("work.db.features").iterdir()} == {(3, 1)}
