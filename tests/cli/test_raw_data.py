"""From a table, texts or images to an exported model, through the commands."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import fastal
from cli.test_campaign import ids_in, refused, run, sheet, status, table
from fastal.campaign.steps import Campaign


@pytest.fixture
def customers(rng):
    n_rows = 400
    frame = pd.DataFrame(
        {
            "key": [f"c{row}" for row in range(n_rows)],
            "plan": rng.choice(["basic", "plus", "pro"], n_rows),
            "spend": np.where(rng.random(n_rows) < 0.1, np.nan, rng.gamma(2, 50, n_rows).round(2)),
            "joined": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(rng.integers(300, size=n_rows), "D"),
            "region": rng.integers(5, size=n_rows),
        }
    )
    frame["churned"] = np.where((frame["plan"] == "basic") | (frame["region"] == 2), "yes", "no")
    frame[:300].to_csv("first.csv", index=False)
    frame[300:].iloc[:, ::-1].to_csv("later.csv", index=False, sep=";", decimal=",")
    return frame.set_index("key")


def label(truth, n):
    run(f"ask work.db -n {n} -o batch.csv")
    sheet({id_: truth[id_] for id_ in ids_in("batch.csv")})
    run("tell work.db batch.csv")


def test_a_table_goes_in_and_its_model_labels_new_rows_as_the_campaign_does(customers):
    init = "init work.db --data first.csv --id-column key --hide churned --category region"
    notes = run(init).stderr
    for line in (
        "plan +categor",
        "spend +number",
        "joined +date",
        "region +categor",
        "churned +left",
    ):
        assert re.search(line, notes)
    for _ in range(2):
        label(customers["churned"], 40)
    assert list(table(run("ask work.db -n 1").stdout)[0]) == [
        "id",
        *customers.columns[:-1],
        "label",
    ]
    run("export work.db")
    run("apply model.npz later.csv --id-column key --with-items -o applied.csv")
    refused("apply model.npz later.csv -o applied.csv", "exists already")
    applied = pd.read_csv("applied.csv", index_col="id")
    assert np.mean(applied["label"] == applied["churned"]) > 0.95
    assert (fastal.load_model("model.npz").predict(customers[300:]) == applied["label"]).all()
    run("add work.db later.csv")
    run("predict work.db -o labels.csv")
    own = pd.read_csv("labels.csv", index_col="id")[300:]
    assert (own["label"] == applied["label"]).all()


def test_a_campaigns_own_items_are_encoded_again(customers):
    run("init work.db --data first.csv --id-column key --hide churned")
    label(customers["churned"], 40)
    run("add work.db later.csv")
    assert re.search("region +categor", run("features work.db --category region").stderr)
    notes = run("features work.db --ignore spend").stderr
    assert re.search("region +categor", notes) and re.search("spend +left out", notes)
    assert (status()["n_rows"], status()["n_labelled"]) == (400, 40)
    label(customers["churned"], 40)
    found = {row["id"]: row["label"] for row in table(run("predict work.db").stdout)}
    assert np.mean(customers["churned"] == pd.Series(found)) > 0.95


def test_a_frames_campaign_from_python_goes_on_with_its_table(customers):
    fastal.Learner(customers[:300].drop(columns="churned")).save("work.db")
    run("ask work.db --pool first.csv -n 1")
    label(customers["churned"], 20)
    refused("features work.db --data first.csv --ignore churned", "need ids.*--id-column")
    assert status()["n_labelled"] == 20


def test_free_text_that_is_left_out_is_pointed_out(customers):
    prose = [f"a remark of many words about the customer {key}" for key in customers.index]
    customers.assign(remark=prose).to_csv("all.csv")
    assert "'remark'. To embed it, pass --text." in run("init work.db --data all.csv").stderr


def test_select_and_simulate_take_a_table(customers):
    picks = table(run("select --data first.csv --id-column key --ignore churned -n 3").stdout)
    assert len({row["id"] for row in picks} & set(customers.index)) == 3
    line = "simulate --data first.csv --label-column churned --rounds 1 --repeats 1 --no-plot"
    assert re.search("churned +left out", run(line).stderr)


@pytest.mark.parametrize(
    ("options", "message", "code"),
    [
        ("", "Give one of", 2),
        ("--data first.csv --pool first.csv", "Give one of", 2),
        ("--data first.csv --items first.csv", "--items is only for a pool", 2),
        ("--images . --text plan", "--text does not go with --images", 2),
        ("--data first.csv --staged --max-error 0.1", "--max-error does not go with", 2),
        ("--data first.csv --confidence 0.9", "needs a goal", 2),
        ("--data first.csv --text body", "no column 'body'", 1),
        ("--data first.csv --number plan", "plan", 1),
        ("--data first.csv --tolerance 1", "To choose regression, pass --task", 1),
        ("--data first.csv --task regression --class a --class b", "has no classes", 1),
        pytest.param(
            "--data first.csv --text plan --embedder .",
            "pass --embedder",
            1,
            marks=pytest.mark.embeds,
        ),
        ("--pool first.csv", "pass --data", 1),
        ("--images .", "holds no images", 1),
    ],
)
def test_mistakes(customers, options, message, code):
    refused(f"init work.db {options}", message, code)


@pytest.mark.embeds
def test_texts_are_embedded_and_class_descriptions_guide_the_model():
    texts = {
        "A": ["My card was stolen", "I lost my wallet and card", "Someone took my card"],
        "B": ["What is the rate for euros?", "How do I convert dollars?", "Exchange pounds to yen"],
    }
    rows = [(f"{name}{i}", text) for name, own in texts.items() for i, text in enumerate(own)]
    pd.DataFrame([*rows, ("blank", "")], columns=["id", "body"]).to_csv("t.csv", index=False)
    Path("classes.txt").write_text("A\ta lost or stolen card\nB\tcurrency exchange\n")
    notes = run("init work.db --data t.csv --text body --id-column id --classes classes.txt").stderr
    assert "body: 1 row" in notes  # the empty text is counted
    assert "currency exchange" in run("label-studio work.db").stdout
    sheet({"A0": "A", "B0": "B"})
    run("tell work.db batch.csv --unasked")
    run("export work.db")
    Path("new.jsonl").write_text('{"body": "A thief has my Visa"}\n{"body": "Swap francs"}\n')
    assert [row["label"] for row in table(run("apply model.npz new.jsonl").stdout)] == ["A", "B"]


@pytest.mark.embeds
def test_images_keep_their_own_names_when_folders_repeat_them():
    for folder, colours in {"day1": ["red", "blue"], "day2": ["green"]}.items():
        Path(folder).mkdir()
        for number, colour in enumerate(colours):
            Image.new("RGB", (8, 8), colour).save(f"{folder}/{number}.png")
    Path("day1/broken.png").write_text("no picture")
    Path("day1/shot.cr3").write_text("a camera's own format")
    notes = run("init work.db --images day1").stderr
    assert re.search(r"cannot be read:\n +broken.png", notes) and "shot.cr3" in notes
    refused("add work.db day1", "'0.png', '1.png'")
    run("add work.db day2")
    assert "Added 0 rows; 1 were known" in run("add work.db day2 --only-new").stderr
    assert Campaign("work.db").image("day2/0.png").samefile("day2/0.png")
    assert Campaign("work.db").image("0.png").samefile("day1/0.png")
    assert "<Image" in run("label-studio work.db --class a --class b").stdout
    run("ask work.db -o tasks.json")
    assert len(json.loads(Path("tasks.json").read_text())) == 3
