"""Reviews in the exports of Label Studio Enterprise, with the fields that its docs and API list."""

import json
from pathlib import Path

import pandas as pd
import pytest

from cli.test_campaign import refused, run, start, status, table

EARLY, LATE = "2027-01-02T10:00:00Z", "2027-01-02T10:00:00.5Z"
NO, YES = {"accepted": False}, {"accepted": True}


def result(label):
    return [{"from_name": "label", "type": "choices", "value": {"choices": [label]}}]


def export(annotations):
    """Write each id's annotations, which are a name, a label and any other fields."""
    tasks = [
        {
            "data": {"fastal_id": id_},
            "annotations": [
                {"completed_by": by and {"email": by}, "result": result(label), **fields}
                for by, label, fields in own
            ],
        }
        for id_, own in annotations.items()
    ]
    Path("export.json").write_text(json.dumps(tasks))


def told():
    return {row["id"]: row["label"] for row in table(run("predict work.db --human-only").stdout)}


@pytest.fixture(autouse=True)
def all_asked():
    start()
    run("ask work.db -n 600")


def test_only_what_stands_after_review_is_a_label():
    rejection, edit = NO | {"created_at": EARLY}, {"last_action": "updated", "updated_at": LATE}
    cases = [
        ({"reviews": [NO]}, None),
        ({"last_action": "rejected"}, None),
        ({"reviews": [NO], "ground_truth": True}, None),
        ({"reviews": [NO], "was_cancelled": True}, None),
        ({"reviews": [YES, NO]}, None),
        ({"reviews": [NO | {"id": 2}, YES | {"id": 1}]}, None),
        ({"reviews": [NO | {"created_at": LATE}, YES | {"created_at": EARLY}]}, None),
        ({"reviews": [NO | {"created_at": LATE}], **edit, "updated_at": EARLY}, None),
        ({"last_action": "prediction"}, None),
        ({"reviews": [YES | {"created_at": LATE}, rejection]}, "spam"),
        ({"reviews": [NO, YES], "last_action": "fixed_and_accepted"}, "spam"),
        ({"reviews": [rejection], **edit}, "spam"),
        ({"reviews": [], "last_action": "deleted_review"}, "spam"),
        ({"reviews": [YES | {"fixed_annotation_history_result": result("NA")}]}, "NA"),
    ]
    export({f"{row:03}": [("ann", "spam", fields)] for row, (fields, _) in enumerate(cases)})
    run("tell work.db export.json")
    assert told() == {f"{row:03}": label for row, (_, label) in enumerate(cases) if label}
    assert status()["n_skipped"] == 0


def test_a_rejected_annotation_neither_disputes_nor_votes():
    export({"000": [("ann", "junk", {"reviews": [NO]}), ("bob", "NA", {})]})
    run("tell work.db export.json")
    assert told() == {"000": "NA"}


@pytest.mark.parametrize("by", ["ann", None])
def test_a_label_that_is_rejected_after_it_was_told_is_taken_back(by):
    for label in ("NA", "spam"):
        export({"000": [(by, label, {})], "001": [("bob", "NA", {})]})
        run("tell work.db export.json --correct")
    export({"000": [(by, "spam", {"reviews": [NO]})], "001": [("bob", "NA", {})]})
    refused(
        "tell work.db export.json", "'000' was told before, and is now rejected(.|\n)*--correct"
    )
    run("tell work.db export.json --only-new")
    assert told() == {"000": "spam", "001": "NA"}
    assert "1 rejected and taken back" in run("tell work.db export.json --correct").stderr
    run("tell work.db export.json")
    assert told() == {"001": "NA"} and status()["n_pending"] == 599


def test_a_csv_export_shows_a_rejection_in_its_history():
    steps = [{"id": 2, "action": "rejected"}, {"id": 1, "action": "submitted"}]
    histories = [json.dumps(steps), json.dumps([{"id": 3, "action": "updated"}, *steps]), "a text"]
    columns = {"fastal_id": ["000", "001", "002"], "label": "spam", "history": histories}
    pd.DataFrame(columns).to_csv("export.csv", index=False)
    run("tell work.db export.csv")
    assert told() == {"001": "spam", "002": "spam"}
