"""Adding rows, editing classes and moving to new features, through the commands."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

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

MORE = X[:5] + 0.5


@pytest.fixture(autouse=True)
def started():
    start()
    np.save("more.npy", MORE)
    Path("more.csv").write_text("Text,extra,ID\n" + "".join(f"new {i},-,n{i}\n" for i in range(5)))


def human(campaign="work.db"):
    return {
        row["id"]: row["label"] for row in table(run(f"predict {campaign} --human-only").stdout)
    }


def test_added_rows_join_a_campaign_that_keeps_its_state(tmp_path, monkeypatch):
    told = label_batch()
    run("ask work.db -n 3 -o batch.csv")
    refused("add work.db more.npy", "--items")
    run("add work.db more.npy --items more.csv")
    refused("add work.db more.npy --items more.csv", "'n0', 'n1'.*--only-new")
    Path("more.npy").unlink()
    shutil.copytree(tmp_path, moved := tmp_path.with_name(f"{tmp_path.name}-moved"))
    shutil.rmtree("work.db.features")
    refused("ask work.db", "Rows that were added")
    monkeypatch.chdir(moved)
    learner = fastal.Learner.load("work.db", np.vstack([X, MORE]))
    assert (set(learner.labelled[0]), set(learner.pending)) == (set(told), set(ids_in("batch.csv")))
    rows = table(run("predict work.db --with-items").stdout)
    assert [(row["id"], row["text"]) for row in rows[600:]] == [
        (f"n{i}", f"new {i}") for i in range(5)
    ]


def test_a_longer_export_adds_only_its_new_rows_in_the_first_files_columns():
    frame = pd.DataFrame(X, columns=list("abc")).assign(id=IDS)
    frame[:500].to_csv("first.csv", index=False)
    frame[["c", "id", "a", "b"]].to_csv("all.csv", index=False)
    run("init new.db --pool first.csv --id-column id")
    assert "Added 100 rows; 500 were known" in run("add new.db all.csv --only-new").stderr
    fastal.Learner.load("new.db", X)
    label_batch(campaign="new.db")
    run("export new.db")
    applied = table(run("apply model.npz all.csv --id-column id").stdout)
    assert np.mean([row["label"] == TRUTH[row["id"]] for row in applied]) > 0.95


@pytest.mark.parametrize("name", ["more.npy", "more.npz"])
def test_rows_without_ids_count_on_and_are_not_added_twice(name):
    sparse.save_npz("more.npz", sparse.csr_array(MORE))
    run("init new.db --pool pool.npy")
    run(f"add new.db {name}")
    refused(f"add new.db {name}", "added already")
    assert {row["id"] for row in table(run("ask new.db -n 999").stdout)} == set(
        map(str, range(605))
    )


@pytest.mark.parametrize(
    ("rows", "message"), [(MORE[:, :2], "2 columns"), (MORE * [1, np.nan, 1], "row 0 of more.npy")]
)
def test_bad_rows_leave_nothing_behind(rows, message):
    np.save("more.npy", rows)
    refused("add work.db more.npy --items more.csv", message)


def test_new_features_need_neither_the_old_ones_nor_their_order():
    told = label_batch() + label_batch(20, "audit")
    better = np.c_[X, X**2]
    np.save("pool.npy", better)
    refused("ask work.db", "the pool has changed")
    run("features work.db --pool pool.npy")
    assert status()["accuracy"] is None  # the new features could have learned its labels
    np.savez("short.npz", X=X[1:], id=IDS[1:])
    refused("features work.db --pool short.npz", "lack the ids '000'")
    np.savez("backwards.npz", X=-better[::-1], id=IDS[::-1])
    run("features work.db --pool backwards.npz")
    assert set(fastal.Learner.load("work.db", -better).labelled[0]) == set(told)
    assert len(label_batch()) == 20


def test_classes_are_added_renamed_merged_and_dropped():
    label_batch()
    before = human()
    run("ask work.db -n 2 -o batch.csv")
    late, later = ids_in("batch.csv")
    listed = run("classes work.db --add eggs --add toast --rename spam junk").stdout.split()
    assert listed[::2] == ["junk", "NA", "eggs", "toast"]
    sheet({late: "spam", later: "eggs"})  # a sheet that was out meanwhile
    run("tell work.db batch.csv")
    assert human() == {k: v.replace("spam", "junk") for k, v in before.items()} | {
        late: "junk",
        later: "eggs",
    }
    sheet({later: "other"})
    assert (
        "spam" not in run("tell work.db batch.csv", 1).stderr + run("label-studio work.db").stdout
    )
    refused("classes work.db --rename eggs toast --drop bacon", "'bacon' is not among")
    assert "1 row lost" in run("classes work.db --rename eggs toast --drop toast").stderr
    assert later not in human() and run("classes work.db").stdout.split()[::2] == ["junk", "NA"]


def test_new_rows_cannot_be_picked_out_without_ids():
    run("init plain.db --pool pool.npy")
    refused("add plain.db pool.npy --only-new", "have no ids")


def test_a_swap_of_classes_is_not_taken_for_a_merge():
    label_batch()
    before = human()
    run("classes work.db --add other")
    refused("classes work.db --rename spam NA --rename NA spam", "in order")
    notes = run("classes work.db --rename spam t --rename NA spam --rename t NA").stderr
    assert "Merged" not in notes and all(human()[id_] != before[id_] for id_ in before)
    assert "Merged 'NA' into 'spam'" in run("classes work.db --rename NA spam").stderr


def test_the_class_to_find_cannot_be_dropped():
    run("classes work.db --add other")
    run("goal work.db --find spam")
    refused("classes work.db --drop spam", "goal")
    refused("classes work.db --rename spam junk --drop junk", "goal")


def test_numbers_are_not_certified_without_a_tolerance():
    run("init numbers.db --pool pool.npy --task regression")
    refused("auto-label numbers.db", "--tolerance")
