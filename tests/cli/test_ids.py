"""Ids that look alike once an apostrophe is put on or taken off, or a number is saved."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastal
from cli.test_campaign import refused, run, table
from cli.test_reviews import export

ALIKE = ["00123", "'00123", "''00123", "abc", "'abc", "@a", "'@a", "1.0", "1"]


def start(ids):
    """Begin a campaign in which each id has a class of its own, and give those."""
    truth = {id_: f"class {row}" for row, id_ in enumerate(ids)}
    np.save("pool.npy", np.eye(len(ids)))
    pd.DataFrame({"id": ids, "text": truth.values()}).to_csv("items.csv", index=False)
    run("init work.db --pool pool.npy --items items.csv --id-column id")
    return truth


def read(path):
    if path.endswith(".jsonl"):
        return pd.read_json(path, lines=True, dtype=False)
    readers = {".csv": pd.read_csv, ".xlsx": pd.read_excel}
    reader = readers.get(Path(path).suffix)
    return reader(path, dtype=str) if reader else pd.read_parquet(path)


def write(frame, path):
    if path.endswith(".jsonl"):
        frame.to_json(path, orient="records", lines=True)
    else:
        writers = {".csv": frame.to_csv, ".xlsx": frame.to_excel, ".parquet": frame.to_parquet}
        writers[Path(path).suffix](path, index=False)


def filled_in(path):
    run(f"ask work.db -o {path}")
    frame = read(path)
    return frame.assign(label=frame["text"])


def told():
    rows = table(run("predict work.db --human-only --raw").stdout)
    return {row["id"]: row["label"] for row in rows}


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl", ".parquet"])
def test_each_label_goes_to_its_own_row(suffix):
    truth, path = start(ALIKE), f"batch{suffix}"
    frame, expected = filled_in(path), {}
    for row in range(len(frame)):  # one at a time, so that no other id is a clue
        write(frame[row : row + 1], path)
        run(f"tell work.db {path} --allow-new")
        expected |= {id_: name for id_, name in truth.items() if name == frame["text"][row]}
        assert told() == expected


@pytest.mark.parametrize(
    ("asked", "saved", "loses_guards"),
    [("a.csv", "b.xlsx", False), ("a.csv", "b.csv", True), ("a.xlsx", "b.csv", False)],
)
def test_a_sheet_may_come_back_in_another_form(asked, saved, loses_guards):
    truth, frame = start(ALIKE), filled_in(asked)
    write(frame.assign(id=frame["id"].str.removeprefix("'")) if loses_guards else frame, saved)
    run(f"tell work.db {saved}")
    assert told() == truth


@pytest.mark.parametrize("path", ["export.json", "export.csv"])
def test_label_studio_keeps_ids_as_they_are(path):
    start(ALIKE)
    export({"'00123": [("ann", "cat", {})]})
    Path("export.csv").write_text("fastal_id,label\n'00123,cat\n")
    run(f"tell work.db {path} --unasked")
    assert told() == {"'00123": "cat"}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("'007,cat\n008,dog\n'009,dog", "line 2: id could be any of '007', \"'007\""),
        ("7,cat\n7,", "'7' is on 2 lines, and one may have been '007'"),
        ("1.1,\n1.1,cat", "'1.1' is on 2 lines, and one may have been '1.10'"),
    ],
)
def test_an_id_that_could_be_either_of_two_is_refused(lines, message):
    start(["007", "'007", "008", "009", "7", "1.1", "1.10"])
    Path("batch.csv").write_text(f"id,label\n{lines}\n")
    refused("tell work.db batch.csv --unasked", message)


def test_a_number_and_its_text_are_not_confused():
    np.save("pool.npy", np.eye(2))
    fastal.Learner(np.eye(2), ids=[1, "1"]).save("work.db")
    Path("batch.jsonl").write_text('{"id": 1, "label": "cat"}')
    refused("tell work.db batch.jsonl --unasked --pool pool.npy", "1 and '1' are written alike")


def test_predictions_keep_ids_apart():
    start(ids := ["@a", "'@a", "b,@c(", "b,'@c(", "'-5"])
    write(filled_in("batch.xlsx"), "batch.xlsx")
    run("tell work.db batch.xlsx")
    written = [row[0] for row in csv.reader(run("predict work.db").stdout.splitlines())]
    assert written[1:] == ["'@a", "''@a", "b,'@c(", "b,''@c(", ids[-1]]
