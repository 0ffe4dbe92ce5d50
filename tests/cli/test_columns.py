"""A column's role holds on every path, and a later table must be like the first."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastal
from fastal.campaign.steps import Campaign

from .test_campaign import ROOT, refused, run, sheet, table


@pytest.fixture
def frame(rng):
    truth = rng.integers(2, size=400)
    frame = pd.DataFrame(rng.standard_normal((400, 2)).round(4), columns=["a", "b"])
    frame = frame.assign(truth=truth, guess=1 - truth)
    frame.to_csv("t.csv", index=False)
    return frame


def n_features(campaign="work.db"):
    return np.load(
        max(Path(f"{campaign}.features").iterdir(), key=lambda p: p.stat().st_mtime_ns)
    ).shape[1]


@pytest.mark.parametrize(
    "start",
    [
        "--pool t.csv --items t.csv --hide truth --hints guess",
        "--data t.csv --hide truth --hints guess",
        "--data t.csv --ignore truth --ignore guess",
        "--pool t.csv --ignore truth --ignore guess",
    ],
)
def test_a_role_holds_for_every_source_and_is_remembered(start, frame):
    run(f"init work.db {start}")
    assert n_features() == 2
    for source in ("--data t.csv", "--pool t.csv", "--data t.csv"):
        run(f"features work.db {source}")
        assert n_features() == 2
    run("features work.db --data t.csv --keep truth")
    assert n_features() == 3


@pytest.mark.parametrize("source", ["--data", "--pool"])
def test_a_column_that_gives_the_labels_away_is_named(source, frame):
    frame.rename(columns={"truth": "decision"}).assign(guess=np.arange(400) % 3).to_csv(
        "t.csv", index=False
    )
    run(f"init work.db {source} t.csv")
    sheet(frame["truth"][:60])
    run("tell work.db batch.csv --unasked")
    assert "read from 'decision' alone" in " ".join(run("status work.db").stdout.split())
    sheet(1 - frame["truth"][:20])
    run("tell work.db batch.csv --correct")
    assert "alone" not in run("status work.db").stdout


@pytest.fixture
def first(rng):
    frame = pd.DataFrame(
        {
            "key": [f"k{i}" for i in range(600)],
            "rate": [f"{n}%" for n in rng.integers(5, 40, 600)],
            "born": (np.datetime64("1940-01-01") + rng.integers(20_000, size=600)).astype(str),
            "shop": [f"shop {i % 121}" for i in range(600)],
            "size": rng.random(600).round(4),
        }
    )
    frame.to_csv("first.csv", index=False)
    run("init work.db --data first.csv --id-column key")
    sheet({f"k{i}": i % 2 for i in range(30)})
    run("tell work.db batch.csv --unasked")
    run("export work.db")
    return frame[:100].assign(key=[f"new{i}" for i in range(100)])


CHANGES = {
    "rate": lambda cells: cells.str.rstrip("%"),
    "born": lambda cells: pd.to_datetime(cells).dt.strftime("%m/%d/%y"),
    "shop": lambda cells: cells.str.replace("shop", "store"),
    "size": lambda cells: "",
}


@pytest.mark.parametrize("column", CHANGES)
def test_a_column_that_has_changed_as_a_whole_is_refused_unless_forced(column, first):
    later = first.assign(**{column: CHANGES[column](first[column])})
    later.to_csv("later.csv", index=False)
    for command in ("apply model.npz later.csv", "add work.db later.csv"):
        refused(command, rf"(?s)column '{column}' .*--force")
        run(f"{command} --force")
    model = fastal.load_model("model.npz")
    with pytest.raises(fastal.FastalError, match=f"column '{column}'"):
        model.predict(later)
    assert len(model.predict(model.encoder.transform(later))) == 100


def test_apply_takes_the_campaigns_id_column_where_there_is_one(first):
    first.to_csv("later.csv", index=False)
    assert [row["id"] for row in table(run("apply model.npz later.csv").stdout)] == list(first.key)
    first.drop(columns="key")[:1].to_csv("later.csv", index=False)
    assert table(run("apply model.npz later.csv").stdout)[0]["id"] == "0"


@pytest.mark.parametrize("pool", ["t.csv", "t.npy"])
def test_recording_a_label_needs_no_pool(pool, frame):
    np.save("t.npy", frame)
    run(f"init work.db --pool {pool}")
    ids = [row["id"] for row in table(run("ask work.db -n 4").stdout)]
    Path(pool).write_text("changed")
    shutil.rmtree("work.db.features", ignore_errors=True)
    sheet(dict.fromkeys(ids[:3], "spam"))
    run("tell work.db batch.csv")
    Campaign("work.db").answer(ids[3:], ["Spam "])
    assert json.loads(run("status work.db --json").stdout)["classes"] == [["spam", 4]]


def test_campaigns_on_tables_from_format_2_keep_their_features():
    shutil.copytree(ROOT / "tests/fixtures/tables2", ".", dirs_exist_ok=True)
    run("add data.db more.csv")
    rows = np.load(max(Path("data.db.features").iterdir(), key=lambda p: p.stat().st_mtime_ns))
    np.testing.assert_array_equal(rows, np.load("more.npy"))
    run("ask pool.db -n 2")
    Path("pool.csv").unlink()
    assert len(table(run("ask pool.db -n 2").stdout)) == 2


def test_a_learner_names_such_a_column_too(frame):
    for task, labels in [("classification", frame["truth"]), ("regression", frame["a"] ** 3)]:
        learner = fastal.Learner(frame.drop(columns="guess"), task=task)
        learner.tell(range(60), labels[:60])
        assert f"read from {labels.name!r} alone" in learner.status
