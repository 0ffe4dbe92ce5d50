"""What people told stands, whatever the model does, and comes back as they wrote it."""

import json
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import fastal
from cli.test_campaign import (
    ROOT,
    TRUTH,
    X,
    ids_in,
    label_batch,
    refused,
    run,
    sheet,
    start,
    status,
    table,
)
from fastal import files
from fastal.learner.trainer import Trainer


@pytest.fixture(autouse=True)
def started():
    start()


def predictions(options=""):
    return {row["id"]: row for row in table(run(f"predict work.db {options}").stdout)}


def test_a_skip_withdraws_a_label_only_as_a_correction():
    first = label_batch(4)[0]
    sheet({first: "skip"})
    assert "To withdraw those, pass --correct" in run("tell work.db batch.csv").stderr
    assert status()["n_labelled"] == 4
    assert "1 withdrawn" in run("tell work.db batch.csv --correct").stderr
    assert (status()["n_labelled"], status()["n_skipped"]) == (3, 1)
    assert predictions()[first]["source"] == "predicted"


def test_a_certificate_outlasts_a_failed_try_and_yields_to_a_person():
    label_batch(40)
    label_batch(150, "audit")
    run("auto-label work.db --max-error 10%")
    certified = status()["certified"]
    assert "at most" not in run("auto-label work.db --max-error 0.001").stdout
    assert status()["certified"] == certified
    id_, row = next(pair for pair in predictions().items() if pair[1]["source"] == "audited")
    sheet({id_: (other := {"spam": "NA", "NA": "spam"}[row["label"]])})
    run("tell work.db batch.csv --unasked")
    assert (predictions()[id_]["label"], predictions()[id_]["source"]) == (other, "human")
    assert status()["certified"]["n_rows"] == certified["n_rows"] - 1


def test_status_shows_a_class_that_the_model_misses():
    label_batch(40)
    run("audit work.db -n 200 -o batch.csv")
    ids = ids_in("batch.csv")
    sheet({id_: "rare" if place < 10 else TRUTH[id_] for place, id_ in enumerate(ids)})
    run("tell work.db batch.csv --allow-new")
    lines = [line.split() for line in run("status work.db").stdout.splitlines()]
    assert ["labels", "audited", "recall", "precision"] in lines
    assert ["rare", "10", "10", "0%", "-"] in lines
    commonest = max(sum(TRUTH[id_] == name for id_ in ids[10:]) for name in ("spam", "NA"))
    assert f"the commonest class alone is {commonest / 200:.1%} of it".split() in lines
    assert "misses much of 'rare'" in " ".join(lines[-2])


def test_labels_are_saved_even_if_no_model_can_be_fitted(monkeypatch):
    label_batch(20)
    run("audit work.db -n 10 -o batch.csv")
    sheet({id_: TRUTH[id_] for id_ in ids_in("batch.csv")})

    def exhaust(*_):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "fit", exhaust)
        assert "Every label is saved" in run("tell work.db batch.csv").stderr
        assert (status()["n_labelled"], status()["accuracy"]) == (30, None)
    assert status()["accuracy"]["n_audited"] == 10
    Path("pool.npy").unlink()
    assert status()["accuracy"]["n_audited"] == 10  # it was stored


def test_ids_join_back_and_answers_may_use_their_columns_name():
    own = pd.DataFrame({"ticket": [f"T{4641 + row}" for row in range(len(X))], "y": X[:, 0] > 0})
    own[["ticket"]].to_csv("own.csv", index=False)
    run("init new.db --pool pool.npy --items own.csv --id-column ticket")
    own[:20].rename(columns={"y": "label"}).to_csv("answers.csv", index=False)
    run("tell new.db answers.csv --unasked")
    run("predict new.db -o labels.csv")
    assert len(own.merge(pd.read_csv("labels.csv"), left_on="ticket", right_on="id")) == len(X)


def test_classes_that_a_spreadsheet_would_merge_are_refused():
    refused("init new.db --pool pool.npy --class 1.1 --class 1.10", "saves the classes")
    refused("classes work.db --add 2.5 --add 2.50", "saves the classes")


def test_a_workbook_goes_out_and_comes_back():
    run("ask work.db -n 5 -o batch.xlsx")
    book = openpyxl.load_workbook("batch.xlsx")
    page = book.worksheets[0]
    assert page.data_validations.count == 1
    for id_, _, label in page.iter_rows(min_row=2):
        label.value = TRUTH[id_.value]
    book.save("batch.xlsx")
    refused("ask work.db -o batch.xlsx", "have not been told")
    assert "5 new labels" in run("tell work.db batch.xlsx").stderr
    for _ in range(2):
        run("predict work.db -o labels.xlsx")
    assert openpyxl.load_workbook("labels.xlsx").worksheets[0].max_row == len(X) + 1


def test_json_lines_go_out_and_come_back():
    run("ask work.db -n 5 -o batch.jsonl")
    rows = list(map(json.loads, Path("batch.jsonl").read_text().splitlines()))
    lines = [json.dumps(row | {"label": TRUTH[row["id"]]}) for row in rows]
    Path("batch.jsonl").write_text("\n".join(lines))
    run("tell work.db batch.jsonl")
    Path("pool.npy").unlink()
    run("predict work.db --human-only --with-items -o labels.jsonl")
    found = list(map(json.loads, Path("labels.jsonl").read_text().splitlines()))
    expected = [(id_, TRUTH[id_], f"=text {id_}") for id_ in sorted(row["id"] for row in rows)]
    assert [(row["id"], row["label"], row["text"]) for row in found] == expected


@pytest.mark.parametrize("parser", ["pandas 3.0", "pandas 3.1"])
def test_a_campaign_on_either_pandas_rounding_carries_on(parser, rng):
    exact = rng.standard_normal((50, 2)) / 1000
    pd.DataFrame(exact, columns=["a", "b"]).to_csv("pool.csv", index=False)
    parsed = files.read_pool("pool.csv", legacy=parser).features
    assert np.array_equal(parsed, exact) == (parser == "pandas 3.1")
    fastal.Learner(parsed).save("old.db")
    run("ask old.db --pool pool.csv -n 2")
    run("ask old.db -n 2")
    run("init new.db --pool pool.csv")
    fastal.Learner.load("new.db", exact)
    pd.DataFrame(exact[::-1], columns=["a", "b"]).to_csv("pool.csv", index=False)
    run("ask old.db -n 2")  # its features are beside it by now
    fastal.Learner(parsed).save("other.db")
    refused("ask other.db --pool pool.csv", "the pool has changed")


def test_a_campaign_that_the_first_release_made_goes_on():
    for path in (ROOT / "tests/fixtures/version1").glob("commands*"):
        shutil.copy(path, ".")
    before = status("commands.db")
    assert run("status commands.db").stdout.count("Next: ") == 1
    assert len(table(run("pending commands.db").stdout)) == before["n_pending"]
    run("goal commands.db --max-error 0.2")
    run("release commands.db")
    assert table(run("ask commands.db -n 3").stdout)
    rows = table(run("predict commands.db").stdout)
    assert sum(row["source"] == "human" for row in rows) == before["n_labelled"]


def test_status_works_out_the_accuracy_of_a_campaign_from_python():
    learner = fastal.Learner(X)
    for draw in (learner.ask, learner.audit):
        learner.tell(ids := draw(20), X[ids, 0] > 0)
    learner.save("own.db")
    assert "pass --pool" in run("status own.db").stderr
    assert "Accuracy" in run("status own.db --pool pool.npy").stdout
    assert status("own.db")["accuracy"]["estimate"] == learner.accuracy().estimate
