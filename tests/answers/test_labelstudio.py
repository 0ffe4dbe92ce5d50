import base64
import io
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image

from fastal.files import holds_labels, labelling_config, read_answers, write_tasks

FIXTURES = Path(__file__).parents[1] / "fixtures" / "labelstudio"
ROW_OF = {id_: row for row, id_ in enumerate(["007", "=a", "3", "4", "5", "6"])}.get
COLUMNS = ["text", "first seen", "label"]
CLASSES = ["cat", "dog", "R&D <$5>"]
AGREED = {"007": "cat", "=a": "R&D <$5>", "4": "dog"}


def labels(answers):
    return {answer.id: answer.label for answer in answers.labelled}


def export(tmp_path, **controls):
    result = [
        {"from_name": name, "type": "choices", "value": {"choices": choices}}
        for name, choices in controls.items()
    ]
    task = {"id": 9, "data": {"fastal_id": "3"}, "annotations": [{"id": 1, "result": result}]}
    (tmp_path / "export.json").write_text(json.dumps([task]))
    return tmp_path / "export.json"


def test_we_write_what_the_server_accepted(tmp_path):
    accepted = json.loads((FIXTURES / "tasks.json").read_text())
    rows = [list(task["data"].values())[1:] for task in accepted]
    write_tasks(path := tmp_path / "tasks.json", ["007", "=a", 3, 4, 5, 6], COLUMNS, rows)
    assert json.loads(path.read_text()) == accepted
    assert not holds_labels(path)
    config = (FIXTURES / "config.xml").read_text("utf-8")
    assert labelling_config(COLUMNS, CLASSES) == config


def test_config_without_items_or_classes():
    assert '<Text name="fastal_id" value="$fastal_id" />' in labelling_config([], [0, 1])
    with pytest.raises(ValueError, match="needs the classes"):
        labelling_config(COLUMNS, [])


def test_export_with_skips_drafts_and_two_accounts():
    answers = read_answers(FIXTURES / "agreed.json", ROW_OF, CLASSES)
    assert labels(answers) == AGREED
    assert [a.id for a in answers.skipped] == ["3"]
    assert [a.id for a in answers.blank] == ["5", "6"]
    assert holds_labels(FIXTURES / "agreed.json")


def test_csv_export_uses_our_ids_and_not_the_task_numbers():
    assert labels(read_answers(FIXTURES / "agreed.csv", ROW_OF, CLASSES)) == AGREED


def test_disagreement_and_ground_truth():
    with pytest.raises(ValueError, match=r"id '=a': .* and 'dog' on task 2 \(annotation 8\)"):
        read_answers(FIXTURES / "disputed.json", ROW_OF, CLASSES)
    answers = read_answers(FIXTURES / "disputed.json", ROW_OF, CLASSES, majority=True)
    assert labels(answers) == {"007": "cat", "4": "dog", "6": "dog"}
    assert [a.id for a in answers.tied] == ["=a"]


def test_other_controls(tmp_path):
    assert labels(read_answers(export(tmp_path, pet=["dog"]), ROW_OF, CLASSES)) == {"3": "dog"}
    path = export(tmp_path, pet=["dog"], sure=["yes"])
    assert labels(read_answers(path, ROW_OF, CLASSES, label_column="pet")) == {"3": "dog"}
    with pytest.raises(ValueError, match="name one of 'pet', 'sure'"):
        read_answers(path, ROW_OF, CLASSES)
    with pytest.raises(ValueError, match=r"task 9 .* is not one class.* multilabel"):
        read_answers(export(tmp_path, label=["cat", "dog"]), ROW_OF, CLASSES)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ((FIXTURES / "min.json").read_text("utf-8"), "not JSON-MIN"),
        ('[{"id": 1, "data": {"text": "a"}}]', "'fastal_id'"),
        ('{"detail": "Not found."}', "not a Label Studio export"),
        ('[{"id": 1,\n"da', "line 2: not valid JSON"),
        ("[" * 5000 + "]" * 5000, "nested"),
    ],
    ids=["JSON-MIN", "foreign tasks", "not a list", "cut short", "deep"],
)
def test_mistakes(tmp_path, text, message):
    (path := tmp_path / "export.json").write_text(text, "utf-8")
    with pytest.raises(ValueError, match=message):
        read_answers(path, ROW_OF, CLASSES)


@pytest.mark.parametrize("name", ["agreed.json", "agreed.csv"])
def test_each_annotator_is_handed_on(name):
    opinions = read_answers(FIXTURES / name, ROW_OF, CLASSES).opinions
    assert {one.by for one in opinions if one.id == "007"} == {"annotator 1", "annotator 2"}


def test_ground_truth_comes_last():
    opinions = read_answers(FIXTURES / "disputed.json", ROW_OF, CLASSES, majority=True).opinions
    assert [one.label for one in opinions if one.id == "6"] == ["cat", "dog"]


@pytest.mark.parametrize("name", ["agreed.json", "agreed.csv"])
def test_submitting_no_choice_is_an_empty_set_and_a_draft_is_blank(name):
    answers = read_answers(FIXTURES / name, ROW_OF, CLASSES, task="multilabel")
    assert labels(answers)["5"] == set() and "6" in [one.id for one in answers.blank]


def test_sets_and_numbers(tmp_path):
    path = export(tmp_path, label=["cat", "dog"])
    assert labels(read_answers(path, ROW_OF, CLASSES, task="multilabel")) == {"3": {"cat", "dog"}}
    assert 'choice="multiple"' in labelling_config([], CLASSES, task="multilabel")
    result = [{"from_name": "label", "type": "number", "value": {"number": 0}}]
    task = {"data": {"fastal_id": "3"}, "annotations": [{"result": result}]}
    path.write_text(json.dumps([task]))
    assert labels(read_answers(path, ROW_OF, task="regression")) == {"3": 0}
    (path := tmp_path / "a.csv").write_text('fastal_id,label\n3,"[{""number"": 2.5}]"\n')
    assert labels(read_answers(path, ROW_OF, task="regression")) == {"3": 2.5}
    assert '<Number name="label" toName="a" />' in labelling_config(["a"], task="regression")


def test_names_and_descriptions_are_shown_as_written():
    view = ElementTree.fromstring(labelling_config(["本文", "題名"], {"是": "<yes>"}))
    assert [header.get("value") for header in view.iter("Header")] == ["本文", "題名"]
    assert len({text.get("name") for text in view.iter("Text")}) == 2
    assert view.find("Choices/Choice").attrib == {"value": "是", "hint": "<yes>"}


def test_pictures_travel_inside_the_tasks(tmp_path):
    Image.new("L", (2048, 512)).save(tmp_path / "a.png")
    write_tasks(stream := io.StringIO(), ["a.png"], images=[tmp_path / "a.png"])
    view = ElementTree.fromstring(labelling_config([], CLASSES, images=True))
    url = json.loads(stream.getvalue())[0]["data"][view.find("Image").get("value")[1:]]
    content = base64.b64decode(url.removeprefix("data:image/jpeg;base64,"))
    assert Image.open(io.BytesIO(content)).size == (1024, 256)
    assert view.find("Choices").get("toName") == view.find("Image").get("name")
