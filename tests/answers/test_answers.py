import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastal import FastalError
from fastal.files import Entry, check_answers, check_classes, format_label, read_answers

ROW_OF = {str(row): row for row in range(100)}.get
PETS = ["cat", "dog"]


def save(path, rows, header=("id", "label"), encoding="utf-8", separator=","):
    with open(path, "w", encoding=encoding, errors="replace", newline="") as stream:
        csv.writer(stream, delimiter=separator).writerows([header, *rows])
    return path


@pytest.fixture
def told(tmp_path):
    def told(cells, classes=(), encoding="utf-8", separator=",", **options):
        path = save(tmp_path / "a.csv", enumerate(cells), encoding=encoding, separator=separator)
        return [one.label for one in read_answers(path, ROW_OF, classes, **options).labelled]

    return told


def test_answers_need_not_come_from_a_file():
    entries = [Entry("the form", "3", "Cat", by="ann"), Entry("the form", "4", "", skipped=True)]
    answers = check_answers(entries, ROW_OF, PETS)
    assert answers.labelled == [(3, "3", "cat", "the form", "ann")]
    assert [one.row for one in answers.skipped] == [4]
    with pytest.raises(FastalError, match=r"^the form: label 'bird' is not a class") as refusal:
        check_answers([Entry("the form", "3", "bird")], ROW_OF, PETS)
    assert list(refusal.value.remedies) == ["allow_new"] and "--" not in str(refusal.value)


@pytest.mark.parametrize("pair", [("1.1", "1.10"), ("01", 1), ("1e3", "1000"), ("true", "True")])
def test_classes_that_a_spreadsheet_merges_are_refused(pair):
    check_classes([pair[0], "cat", "Cat", "1.2", "1,000", 7, "7"])
    with pytest.raises(FastalError, match="saves the classes"):
        check_classes(pair)


def test_a_class_that_may_have_been_another_is_refused(told):
    with pytest.raises(FastalError, match=r"could be any of '1\.1', '1\.10'"):
        told(["1.1", "1.1"], ["1.1", "1.10"])
    assert told(["1.1", "1.10"], ["1.1", "1.10"]) == ["1.1", "1.10"]
    with pytest.raises(FastalError, match="may or may not be the class"):
        told(["1.1", "1.10"])


def test_classes_survive_a_spreadsheet(told):
    classes = ["10-20", "1-2", "3/4", "1e3", "5%", "1.5", "8:30"]
    saved = ["Oct-20", "02-Jan", "03/04/2027", "1.00E+03", "5.00%", "1,5", "08:30:00"]
    assert told(saved, classes) == classes
    with pytest.raises(FastalError, match="'2-1' is not a class"):
        told(["2-1"], classes)


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["是", "否"], ["是", "否"]),
        (["ok", "否"], ["ok", "否"]),
        (["是", "否"], []),
        (["да", "ok"], []),
        (["café"], ["café"]),
        (["café"], []),
    ],
)
def test_labels_lost_in_windows_1252_are_refused(told, cells, classes):
    assert told(cells, classes) == cells
    with pytest.raises(FastalError, match="not saved as UTF-8"):
        told(cells, classes, encoding="cp1252")


def test_a_question_mark_still_skips_in_a_file_that_kept_its_letters(told):
    assert told(["是", "?"], ["是", "否"]) == ["是"]


def test_other_columns_need_not_be_utf_8(tmp_path):
    path = save(tmp_path / "a.csv", [(1, "£5", "cat")], ("id", "prix é", "label"), "cp1252")
    assert read_answers(path, ROW_OF, PETS).labelled[0][:3] == (1, "1", "cat")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (['{"choices": ["a", "b"]}'], "multilabel"),
        (["['a', 'b']"], "multilabel"),
        (['{"x": 1}'], "not one class"),
        ([i / 7 for i in range(60)], "regression"),
        (["#NAME?"], "spreadsheet's error"),
    ],
)
def test_what_is_no_class_does_not_become_one(told, cells, message):
    with pytest.raises(FastalError, match=message):
        told(cells)


def test_a_class_may_look_like_a_list(told):
    assert told(["[0, 10]", '{"choices": ["a"]}'], ["[0, 10]", "a"]) == ["[0, 10]", "a"]


def test_the_id_column_may_have_the_users_name(tmp_path):
    path = save(tmp_path / "a.csv", [(9, 1, "cat")], ("id", "Ticket", "label"))
    assert read_answers(path, ROW_OF, PETS, id_column="ticket").labelled[0].row == 1
    path = save(path, [(9, "cat")])
    assert read_answers(path, ROW_OF, PETS, id_column="ticket").labelled[0].row == 9


def test_a_vote_counts_each_person_once(tmp_path):
    rows = [(0, "cat", "ann"), (0, "cat", "Ann "), (0, "cat", "ann"), (0, "dog", "bob")]
    rows += [(0, "dog", "cy"), (1, "cat", "ann"), (1, "cat", "ann"), (1, "dog", "bob")]
    rows += [(2, "cat", "ann"), (2, "dog", "ann"), (2, "dog", "bob")]
    path = save(tmp_path / "a.csv", rows, ("id", "label", "By"))
    answers = read_answers(path, ROW_OF, PETS, majority=True)
    said = [(one.row, one.by, one.label) for one in answers.opinions]
    assert said == [(0, "ann", "cat"), (0, "cy", "dog"), (0, "bob", "dog"), (2, "bob", "dog")]
    assert [one.row for one in answers.tied] == [1]


def test_several_sheets_are_several_people(tmp_path):
    a = save(tmp_path / "a.csv", [(0, "cat"), (0, "cat"), (1, "dog")])
    b = save(tmp_path / "b.csv", [(0, "dog"), (1, "dog")])
    assert [one.row for one in read_answers([a, a, b], ROW_OF, PETS, majority=True).tied] == [0]
    answers = read_answers([a, b], ROW_OF, PETS, majority=True, by=["ann", "bob"])
    assert [(one.row, one.by) for one in answers.opinions] == [(1, "bob"), (1, "ann")]
    with pytest.raises(FastalError, match=r"'cat' on \S*a\.csv, line 2 .*b\.csv, line 2"):
        read_answers([a, b], ROW_OF, PETS)
    with pytest.raises(FastalError, match="3 names for 2 files"):
        read_answers([a, b], ROW_OF, PETS, by=["x", "y", "z"])


def test_sets_of_tags(told):
    cells = ["Dog; cat", "cat,dog", "a, b|cat", '["dog"]', "None", "[]", "", "skip"]
    sets = [{"cat", "dog"}, {"cat", "dog"}, {"a, b", "cat"}, {"dog"}, set(), set()]
    assert told(cells, [*PETS, "a, b"], task="multilabel") == sets
    for cell, message in [("cat; dgo", "Did you mean"), ("cat; skip", "both"), (";", "no tags")]:
        with pytest.raises(FastalError, match=message):
            told([cell], PETS, task="multilabel")


@given(
    st.sets(st.sampled_from(["a", "b c", "x;y", "p, q", "none", "[1]", "skip", "=z", "7", "是"]))
)
def test_any_set_is_read_as_it_was_spelled(tags):
    entry = Entry("here", "0", format_label(tags))
    answers = check_answers([entry], ROW_OF, [*tags, "other"], task="multilabel")
    assert answers.labelled[0].label == tags


def test_numbers(told):
    cells = ["0", "-2,5", "1.200", "", "?"]
    assert told(cells, separator=";", task="regression") == [0, -2.5, 1200]
    for cell, message in [("1.200", "could be 1.2 or 1200"), ("inf", "not a"), ("ten", "not a")]:
        with pytest.raises(FastalError, match=f"line 2: .*{message}"):
            told([cell], separator=";", task="regression")


def test_numbers_are_settled_by_their_median():
    entries = [Entry("here", "0", value, by=str(value)) for value in (9.0, 1.0, 2.0)]
    answers = check_answers(entries, ROW_OF, task="regression", majority=True)
    assert [one.label for one in answers.opinions] == [9, 1, 2]


@pytest.mark.parametrize(
    ("task", "cells", "classes"),
    [
        ("classification", [False, True], [True, False]),
        ("multilabel", [[], [2, 1]], [1, 2]),
        ("regression", [0, 1.234], []),
    ],
)
def test_json_lines(tmp_path, task, cells, classes):
    lines = [json.dumps({"id": row, "label": cell}) for row, cell in enumerate([*cells, None])]
    (path := tmp_path / "a.jsonl").write_text("\n".join(lines))
    answers = read_answers(path, ROW_OF, classes, task=task)
    expected = [set(cell) if task == "multilabel" else cell for cell in cells]
    assert [one.label for one in answers.labelled] == expected and len(answers.blank) == 1


@pytest.mark.parametrize("joined", ["cat; dog", "Dog, cat"])
def test_typed_sets_do_not_become_classes_unless_they_are_named(joined):
    def check(labels, classes):
        entries = [Entry(f"line {i}", str(i), label) for i, label in enumerate(labels)]
        answers = check_answers(entries, int, classes, allow_new=True)
        return [answer.label for answer in answers.labelled]

    labels = ["cat", "dog", joined]
    with pytest.raises(FastalError, match=r"line 2: .* several classes.* multilabel"):
        check(labels, [])
    assert check(labels, [joined]) == labels
    assert check(["yes", "yes, please", "no"], []) == ["yes", "yes, please", "no"]
