import csv
import io
import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from fastal import FastalError
from fastal.answers.sheets import _is_harmless, guard_text
from fastal.files import (
    Answer,
    holds_labels,
    holds_notes,
    is_predictions,
    read_answers,
    read_labels,
    read_table,
    write_batch,
    write_predictions,
)

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)
PETS = ["cat", "dog"]
POSITIONS = {str(row): row for row in range(10)}


@pytest.fixture
def tell(tmp_path):
    def tell(text, classes=PETS, row_of=POSITIONS.get, **options):
        (tmp_path / "sheet.csv").write_bytes(text.encode())
        return read_answers(tmp_path / "sheet.csv", row_of, classes, **options)

    return tell


def sheet(*labels):
    return "id,label\n" + "".join(f"{i},{label}\n" for i, label in enumerate(labels))


def labels(answers):
    return {answer.row: answer.label for answer in answers.labelled}


def cells(path):
    with open(path, encoding="utf-8-sig", newline="") as stream:
        return list(csv.reader(stream))


def test_batch_layout_and_formulas():
    rows = [("=1+1", "x"), (" @a", "-3.5"), ("-2+3", "+1")]
    write_batch(out := io.StringIO(), np.array([4, 0, 2]), ["=t", "Label"], rows)
    assert out.getvalue() == "id,'=t,item_Label,label\n4,'=1+1,x,\n0,' @a,-3.5,\n2,'-2+3,'+1,\n"


@pytest.mark.parametrize(
    "id_",
    [
        "007",
        "-5",
        "=a",
        "1e5",
        "123456789012",
        "1.50",
        "3/4",
        "MARCH1",
        "true",
        "'a",
        "12:30",
        "5%",
    ],
)
def test_fragile_ids_are_guarded_and_come_back(tell, id_):
    write_batch(out := io.StringIO(), [id_])
    assert out.getvalue() == f"id,label\n'{id_},\n"
    # Some spreadsheets keep the apostrophe, and some take it off.
    for saved in (f"'{id_}", id_):
        assert tell(f"id,label\n{saved},cat\n", row_of={id_: 3}.get).labelled[0][:3] == (
            3,
            id_,
            "cat",
        )


def test_sturdy_ids_are_left_alone():
    ids = ["0", "12345678901", "doc-7", "3fa85f64-5717", "may", "NA"]
    write_batch(out := io.StringIO(), ids)
    assert out.getvalue().split() == ["id,label", *(f"{id_}," for id_ in ids)]


@quick
@given(
    st.dictionaries(
        st.text("0175e.-+='\",;\t aé", min_size=1).filter(str.strip),
        st.text('=+-@,;|"\t\r\n a1'),
        min_size=1,
    ),
    st.sampled_from(",;\t"),
)
def test_any_batch_survives_being_filled_in(tmp_path_factory, items, separator):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    write_batch(path, list(items), ["text"], [[text] for text in items.values()])
    assert not holds_labels(path)
    header, *rows = cells(path)
    for cell in (cell for row in rows for cell in row):
        assert not cell.lstrip().startswith(tuple("=+-@")) or cell[1:].isdigit()
    filled = [[*row[:2], PETS[i % 2]] for i, row in enumerate(rows)]
    with open(path, "w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter=separator).writerows([header, *reversed(filled)])
    answers = read_answers(path, {id_: i for i, id_ in enumerate(items)}.get, PETS)
    assert [a[:3] for a in answers.labelled] == [(i, k, PETS[i % 2]) for i, k in enumerate(items)]


@quick
@given(st.text('id,label;\t"\n01cat[{', max_size=30), st.sampled_from(["", "id,label\n"]))
def test_any_text_is_read_or_refused_by_name(tmp_path_factory, text, header):
    (path := tmp_path_factory.getbasetemp() / "noise.csv").write_text(header + text)
    try:
        assert set(labels(read_answers(path, POSITIONS.get, PETS)).values()) <= {"cat"}
    except ValueError as error:
        assert path.name in str(error)


@pytest.mark.parametrize(
    "text",
    [
        "id,text,label\n1,a,cat\n2,b,dog\n3,c,\n4,d,skip\n",
        "\ufeffLabel ;note;ID\r\nDOG;a, b;2\r\n;;\r\n\r\nCat ;;1\r\n?;;4\r\n;;3\r\n",
        "Batch 3, for Monday\n\nid\tlabel\n1.0\tcat\n2.0\tdog\n3.0\n4.0\tSkip\n",
        "sep=;\nid;label\n1;cat\n1;Cat\n2;skip\n2;dog\n3;\n4;\n4;skip",
    ],
)
def test_sheet_forms(tell, text):
    answers = tell(text)
    assert labels(answers) == {1: "cat", 2: "dog"}
    assert [a[:3] for a in answers.blank + answers.skipped] == [(3, "3", None), (4, "4", None)]


def test_lookup_function_and_lines(tell, tmp_path):
    answers = tell('id,text,label\nb,"x\ny",cat\n\na,z,dog\n', row_of={"a": 0, "b": 9}.get)
    at = f"{tmp_path / 'sheet.csv'}, line"
    assert answers.labelled == [Answer(0, "a", "dog", f"{at} 5"), Answer(9, "b", "cat", f"{at} 2")]


@pytest.mark.parametrize(
    ("classes", "typed", "meant"),
    [
        ([0, 1, 10], ["1.0", "0", "10.00"], [1, 0, 10]),
        (["007", "+1", "-1", "0.50"], ["7", "1", "-1.0", "0.5"], ["007", "+1", "-1", "0.50"]),
        ([True, False], ["TRUE", "false"], [True, False]),
        (["NA", "None", "skip"], ["NA", "none", "Skip"], ["NA", "None", "skip"]),
        (["a", "A", "=b"], ["A", "a", "'=b"], ["A", "a", "=b"]),
    ],
)
def test_labels_come_back_as_the_campaign_spells_them(tell, classes, typed, meant):
    assert repr(list(labels(tell(sheet(*typed), classes)).values())) == repr(meant)


def test_first_labels_become_the_classes(tell):
    answers = tell(sheet("Spam ", "spam", "spam", "ham", "1.0", "c_1", "c_2", "?"), [])
    assert set(labels(answers).values()) == {"1", "c_1", "c_2", "ham", "spam"}
    assert labels(answers)[0] == "spam" and len(answers.skipped) == 1


def test_new_classes_on_request(tell):
    assert labels(tell(sheet("cat", "bird"), allow_new=True)) == {0: "cat", 1: "bird"}
    assert labels(tell(sheet("2.0"), [0, 1], allow_new=True)) == {0: 2}


def test_majority(tell):
    answers = tell("id,label\n0,cat\n0,dog\n0,dog\n1,cat\n1,dog\n", majority=True)
    assert labels(answers) == {0: "dog"} and [a.row for a in answers.tied] == [1]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (sheet("cat", "dgo"), {}, "line 3: label 'dgo' is not a class. Did you mean 'dog'"),
        (sheet("dgo"), {"allow_new": True}, "line 2: label 'dgo' looks like a slip for 'dog'"),
        (sheet("spma", "spam", "spam"), {"classes": []}, "line 2: label 'spma' looks like a slip"),
        (sheet("CAT"), {"classes": ["cat", "Cat"]}, "could be any of 'cat', 'Cat'"),
        ("id,label\n10,cat\n-1,dog\n", {}, "line 2: id '10' is not in.*\n.*line 3: id '-1'"),
        ("id,label\n7,cat\n", {"row_of": {"007": 0}.get}, "id '7' is not in this campaign"),
        ("id,label\n,cat\n", {}, "line 2: label 'cat' has no id"),
        ("id,label\n1,cat\n1,dog\n", {}, "id '1': labelled 'cat' on line 2 and 'dog' on line 3"),
        ("id;answer\n1;cat\n", {}, "no column 'label'. Its columns are 'id', 'answer'"),
        ("id,label,Label\n1,cat,dog\n", {}, "2 columns called 'label'"),
        ("id,text,label\n1,a, b,cat\n", {}, "line 2: 4 cells"),
        (sheet(*["cat"] * 35), {}, "and 5 more problems"),
    ],
)
def test_mistakes(tell, text, options, message):
    with pytest.raises(ValueError, match=message):
        tell(text, **options)


def test_a_sheet_that_is_saved_as_unicode_text_is_read(tmp_path):
    (path := tmp_path / "sheet.csv").write_text(sheet("猫"), encoding="utf-16")
    assert read_answers(path, POSITIONS.get).labelled[0].label == "猫"
    assert holds_labels(path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("", False), (sheet("", " "), False), (sheet("x"), True), (sheet("?"), True), ("notes", True)],
)
def test_holds_labels(tmp_path, text, expected):
    path = tmp_path / "sheet.csv"
    assert not holds_labels(path)
    path.write_text(text)
    assert holds_labels(path) is expected


def test_predictions(tmp_path):
    path = tmp_path / "labels.csv"
    columns = ["007", "b"], np.array(["=x", "-1"]), np.array([0.98766, np.nan]), ["pseudo", "human"]
    write_predictions(path, *columns)
    assert path.read_text() == "id,label,confidence,source\n007,'=x,0.9877,pseudo\nb,-1,,human\n"
    write_predictions(path, *columns, raw=True)
    assert cells(path)[1] == ["007", "=x", "0.9877", "pseudo"]
    assert holds_labels(path)
    with pytest.raises(ValueError, match="table of predictions"):
        read_answers(path, {"007": 0, "b": 1}.get)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    write_batch(path := tmp_path / "batch.tsv", [1])
    with pytest.raises(ValueError):
        write_batch(path, [1, 2], ["text"], [["only one row"]])
    assert path.read_bytes() == b"\xef\xbb\xbfid\tlabel\n1\t\n"
    assert os.listdir(tmp_path) == ["batch.tsv"]
    with pytest.raises(FileNotFoundError, match=r"batch\.csv"):
        write_batch(tmp_path / "missing" / "batch.csv", [1])


def test_predicted_ids_join_back(tmp_path):
    ids = ["T4641", "007", "1e5", "MARCH1", "3/4", "-5", "true", "123456789012345678"]
    write_predictions(path := tmp_path / "a.csv", ids, "a" * 8, [1] * 8, ["human"] * 8)
    assert pd.read_csv(path, dtype=str)["id"].tolist() == ids


def test_no_predicted_text_runs_as_a_formula(tmp_path):
    texts = ["=1+1", "@SUM(1)", "\t+1+1", "-1+1", "a;=1+1"]
    columns = {"columns": ["=c"], "rows": [[text] for text in texts]}
    write_predictions(path := tmp_path / "a.csv", texts, texts, [1] * 5, ["human"] * 5, **columns)
    for separator in ",;":
        for row in csv.reader(path.read_text().splitlines(), delimiter=separator):
            assert not any(cell.strip().startswith(tuple("=+-@")) for cell in row)
    write_predictions(path := tmp_path / "a.xlsx", texts, texts, [1] * 5, ["human"] * 5, **columns)
    assert {cell.data_type for row in load_workbook(path).active for cell in row} == {"s", "n"}
    assert read_table(path).cells("id") == texts


def test_excel_is_told_when_predictions_are_not_ascii(tmp_path):
    write_predictions(path := tmp_path / "a.csv", [0], ["是"], [1], ["human"])
    assert path.read_bytes().startswith(b"\xef\xbb\xbfid,")
    write_predictions(path, [0], ["是"], [1], ["human"], raw=True)
    assert path.read_bytes().startswith(b"id,")


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_predictions_with_sets_intervals_and_items(tmp_path, suffix):
    path, source = tmp_path / f"a.{suffix}", ["human", "predicted", "predicted", "human"]
    sets = [{"b", "a"}, set(), {"none"}, {"x, y", "z"}]
    write_predictions(path, range(4), sets, [1, 0.5, np.nan, 1], source)
    assert read_labels(path, 4, task="multilabel") == sets and is_predictions(path)
    values = np.array([-1e-5, 1.234, 3, 1234567.891])
    extras = {"interval": (values - 1, values + 1), "columns": ["source"], "rows": ["a"] * 4}
    write_predictions(path, range(4), values, None, source, **extras)
    frame = read_table(path).frame()
    assert list(frame) == ["id", "label", "low", "high", "source", "item_source"]
    assert frame["label"].tolist() == values.tolist() and is_predictions(path)
    np.testing.assert_allclose(frame["high"], values + 1)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_a_new_batch_holds_no_work(tmp_path, suffix):
    path, columns = tmp_path / f"a.{suffix}", ["=text", "by"]
    write_batch(path, ["007", "b"], columns, [["x", "y"]] * 2, classes=PETS)
    assert not holds_labels(path) and not holds_notes(path, columns)
    blank = read_answers(path, {"007": 0, "b": 1}.get).blank
    assert [(one.id, one.by) for one in blank] == [("007", None), ("b", None)]


def test_workbook_batch_has_a_drop_down_list_and_comes_back(tmp_path):
    classes, texts = {"1.1": "Old", "1.10": "New", "=a": ""}, ["=1+1", "a\x1b _x000D_"]
    path = tmp_path / "batch.xlsx"
    write_batch(path, ["007", 10**17], ["text"], [[text] for text in texts], classes=classes)
    assert read_table(path, id_column="id").cells("text") == texts
    book = load_workbook(path)
    (menu,) = book.active.data_validations.dataValidation
    assert (str(menu.sqref), menu.formula1) == ("C2:C3", "classes!$A$2:$A$5")
    assert [cell.value for cell in book["classes"]["A"]] == ["class", *classes, "skip"]
    assert book.active["C2"].number_format == "@"
    book.active["C2"] = book.active["C3"] = "1.1"
    book.save(path)
    answers = read_answers(path, {"007": 0, str(10**17): 1}.get, classes)
    assert labels(answers) == {0: "1.1", 1: "1.1"}
    book.active["C2"] = 1.1
    book.save(path)
    with pytest.raises(FastalError, match=r"row 2: .* could be any of"):
        read_answers(path, {"007": 0, str(10**17): 1}.get, classes)


PIECES = st.sampled_from([*"a=+-@,;(| \t\r\n\x0b1", "-1", "-1.5e3"])


def test_negative_numbers_need_no_guard():
    assert _is_harmless(["-1", "2", "-1.5e-07", ""])
    assert not any(_is_harmless(["-1", cell]) for cell in ["-1\nx", "-1+2", " -1", "-1,=2"])


@given(st.lists(st.lists(PIECES, max_size=4).map("".join), max_size=3))
def test_a_column_is_left_unguarded_only_if_guarding_would_change_nothing(cells):
    assert not _is_harmless(cells) or list(map(guard_text, cells)) == cells
