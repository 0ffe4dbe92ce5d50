"""Goals, hints and the other tasks, through the commands."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastal
from cli.test_campaign import (
    IDS,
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


@pytest.fixture(autouse=True)
def started():
    start()


def finish(label_of, campaign="new.db", n=60):
    """Ask and tell until the campaign is done."""
    while not status(campaign)["done"]:
        run(f"ask {campaign} -n {n} -o batch.csv")
        sheet({id_: label_of(int(id_)) for id_ in ids_in("batch.csv")})
        notes = run(f"tell {campaign} batch.csv").stderr
    return notes


def test_a_goal_ends_in_the_labels_that_python_certifies():
    truth = np.array(list(TRUTH.values()))
    run("init new.db --pool pool.npy --max-error 10% --confidence 0.9 --class spam --class NA")
    assert re.search(r"Done after(?s:.*)Next: fastal predict", finish(truth.__getitem__))
    twin = fastal.Learner(X, max_error=0.1, confidence=0.9, classes=["spam", "NA"])
    labels, _, source, *_ = twin.run(truth.__getitem__, 60).final_labels()
    rows = table(run("predict new.db").stdout)
    assert [(row["label"], row["source"]) for row in rows] == list(zip(labels, source, strict=True))
    assert set(source) == {"human", "audited"}
    assert "nothing was written" in run("ask new.db").stderr
    run("report new.db")


def test_a_goal_is_set_changed_and_removed_in_mid_campaign():
    label_batch()
    refused("goal work.db --confidence 0.9", "no goal.*--max-error")
    assert "at most 10% of" in run("goal work.db --max-error 0.1").stdout
    assert "Not certified yet" in run("predict work.db").stderr
    run("goal work.db --confidence 0.8")
    assert (status()["goal"]["max_error"], status()["goal"]["confidence"]) == (0.1, 0.8)
    refused("goal work.db --find eggs", "not among the classes")
    run("goal work.db --find spam")
    assert status()["goal"].items() >= {"find": "spam", "confidence": 0.8}.items()
    assert run("goal work.db --clear").stdout == "There is no goal.\n"
    assert status()["n_labelled"] == 20


def test_a_search_takes_its_class_whenever_that_first_turns_up():
    is_rare = X[:, 1] > 1.8
    run("init new.db --pool pool.npy --find Fraud --recall 0.8")
    sheet({np.flatnonzero(~is_rare)[0]: "fine"})
    run("tell new.db batch.csv --unasked")
    finish(lambda row: "fraud" if is_rare[row] else "fine")
    assert dict(status("new.db")["classes"])["Fraud"] >= 0.8 * is_rare.sum()
    assert status("new.db")["n_labelled"] < len(X)
    run("report new.db")


def test_sets_of_tags_may_be_empty_and_in_any_order():
    def tags(row):
        return [tag for tag, value in zip("ba", X[row, :2], strict=True) if value > 0]

    run("init new.db --pool pool.npy --task multilabel --class a --class b")
    run("ask new.db -n 80 -o batch.csv")
    told = {id_: tags(int(id_)) for id_ in ids_in("batch.csv")}
    for order, news in [(1, "80 new labels"), (-1, "80 told before")]:
        sheet({id_: ";".join(own[::order]) or "none" for id_, own in told.items()})
        assert news in run("tell new.db batch.csv").stderr
    run("ask new.db -n 1 -o batch.csv")  # all of it is told, so it may be overwritten
    run("predict new.db -o labels.jsonl")
    found = pd.read_json("labels.jsonl", lines=True)["label"]
    assert all(found[int(id_)] == sorted(own) for id_, own in told.items())
    assert np.mean([found[row] == sorted(tags(row)) for row in range(len(X))]) > 0.85
    assert 'choice="multiple"' in run("label-studio new.db").stdout


def test_numbers_come_with_intervals_and_errors(rng):
    y = (2 * X[:, 0] + X[:, 1] + 0.1 * rng.standard_normal(len(X))).round(3)
    run("init new.db --pool pool.npy --task regression")
    for command in ("ask", "audit"):
        run(f"{command} new.db -n 60 -o batch.csv")
        sheet({id_: y[int(id_)] for id_ in ids_in("batch.csv")})
        run("tell new.db batch.csv")
    assert re.search(r"Error +0\.\d+ mean absolute", run("status new.db").stdout)
    run("predict new.db -o labels.csv")
    found = pd.read_csv("labels.csv")
    assert list(found) == ["id", "label", "low", "high", "source"]
    assert 0.7 < np.mean((found["low"] <= y) & (y <= found["high"])) < 1
    run("export new.db")
    applied = pd.DataFrame(table(run("apply model.npz pool.npy").stdout))
    guessed = found["source"] == "predicted"
    np.testing.assert_allclose(applied["high"][guessed].astype(float), found["high"][guessed], 1e-4)
    run("goal new.db --tolerance 1")
    finish(y.__getitem__)
    run("report new.db")


@pytest.mark.parametrize("columns", [["guess"], ["spam"], ["spam", "NA"], ["listed"], ["by_class"]])
def test_hints_inform_the_model_and_are_hidden_from_labellers(columns, rng):
    is_spam = rng.random(len(X)) < 0.5  # which the features say nothing of
    p = np.where(is_spam, 0.9, 0.1)
    forms = {
        "guess": np.where(is_spam, "Spam", "na"),
        "spam": p,
        "NA": 1 - p,
        "listed": [f"[{one}, {1 - one}]" for one in p],
        "by_class": [f'{{"NA": {1 - one}, "spam": {one}}}' for one in p],
    }
    pd.DataFrame({"id": IDS, "text": "x"} | {c: forms[c] for c in columns}).to_csv(
        "h.csv", index=False
    )
    hints = " ".join(f"--hints {name}" for name in columns)
    init = f"init new.db --pool pool.npy --items h.csv --id-column id {hints}"
    if columns != ["listed"]:
        refused(f"{init} --class cat --class dog", "No hint names a class|of which class")
    run(f"{init} --class spam --class NA")
    run("ask new.db -n 40 -o batch.csv")
    assert Path("batch.csv").read_text("utf-8-sig").startswith("id,text,label\n")
    sheet({id_: "spam" if is_spam[int(id_)] else "NA" for id_ in ids_in("batch.csv")})
    run("tell new.db batch.csv")
    found = [row["label"] == "spam" for row in table(run("predict new.db").stdout)]
    assert np.mean(found == is_spam) > 0.95


def test_added_rows_bring_hints_as_pandas_saves_them(rng):
    y = rng.integers(2, size=len(X))
    frame = pd.DataFrame({"x": X[:, 1], "guess": np.where(np.arange(len(X)) % 50, y, np.nan)})
    frame[:300].to_csv("first.csv", index=False)
    frame[300:].to_csv("more.csv", index=False)
    run("init new.db --data first.csv --hints guess")
    sheet(dict(enumerate(y[:60])))
    run("tell new.db batch.csv --unasked")
    run("add new.db more.csv")
    found = np.array([int(row["label"]) for row in table(run("predict new.db").stdout)])
    assert np.mean(found[300:] == y[300:]) > 0.9


def test_a_refuted_run_is_carried_on_with_its_labels(rng):
    np.save("bent.npy", bent := rng.standard_normal((20_000, 3)))
    truth = np.where(bent[:, 0] + bent[:, 1] ** 2 > 1, "out", "in")
    run("init staged.db --pool bent.npy --staged")
    assert "Next: fastal carry-on staged.db" in finish(truth.__getitem__, "staged.db", 5000)
    assert status("staged.db")["guarantee"] == "refuted"
    assert "pseudo" not in run("predict staged.db").stdout
    for line in ("add staged.db bent.npy", "goal staged.db --max-error 0.1", "export staged.db"):
        refused(line, "is a staged run")
    refused("carry-on staged.db work.db", "already holds a campaign")
    refused("carry-on work.db new.db", "not a staged run")
    run("carry-on staged.db new.db --max-error 0.1")
    assert run("predict new.db --human-only").stdout == run("predict staged.db --human-only").stdout
    assert table(run("ask new.db -n 5").stdout)


def test_simulate_prices_a_goal():
    np.savez("labelled.npz", X=X, y=X[:, 0] > 0)
    result = run("simulate labelled.npz --max-error 0.1 --rounds 1 --repeats 1 --no-plot")
    bill = fastal.simulate.simulate(X, X[:, 0] > 0, 50, 1, 1, max_error=0.1).bill
    assert str(bill) in result.stderr
