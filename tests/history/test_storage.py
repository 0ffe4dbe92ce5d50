import shutil
import sqlite3
from contextlib import closing
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd
import pytest
from cli.test_campaign import run, table
from hypothesis import given, settings
from hypothesis import strategies as st

from fastal import Learner, StagedLearner
from fastal.campaign import read_record
from fastal.history.storage import open_store

FIXTURES = Path(__file__).parents[1] / "fixtures" / "version1"
X = np.load(FIXTURES / "pool.npy")
Y = np.where(X[:, 0] > 0, "high", "low")
KINDS = pytest.mark.parametrize("kind", [Learner, StagedLearner])


@pytest.fixture(autouse=True)
def in_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def begun(kind, **options):
    learner = kind(X, **options)
    ids = learner.ask(8)
    learner.tell(ids[:6], ["high", "low"] * 3)
    return learner


def steps(learner):
    return [(e.kind, e.rows.tolist(), e.codes.tolist(), e.details) for e in learner.history]


def edit(statement):
    with closing(sqlite3.connect("work.db")) as connection, connection:
        connection.execute(statement)


def act(learner, action, n):
    some = learner.pending[:n]
    if action == "tell":
        learner.tell(some, Y[some])
    elif action in ("skip", "release"):
        getattr(learner, action)(some)
    else:
        getattr(learner, action, learner.ask)(n)


@KINDS
@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(st.sampled_from(["ask", "tell", "skip", "release", "audit"]), st.integers(1, 30)),
        min_size=3,
        max_size=8,
    )
)
def test_a_resumed_run_equals_one_that_never_stopped(kind, actions):
    Path("work.db").unlink(missing_ok=True)
    options = {"random_state": 3} if kind is Learner else {"schedule": "simple"}
    steady = kind(X, **options)
    kind(X, **options).save("work.db")
    for action in [("ask", 9), ("tell", 7), *actions, ("ask", 5)]:
        resumed = kind.load("work.db", X)
        act(steady, *action)
        act(resumed, *action)
        resumed.save("work.db")
    resumed = kind.load("work.db", X)
    assert resumed.summary() == steady.summary()
    assert steps(resumed) == steps(steady)
    np.testing.assert_array_equal(resumed.predict(), steady.predict())


@pytest.mark.parametrize("labels", [[1, "1"], [True, False], [0.5, (1, "é")]])
@pytest.mark.parametrize("ids", [None, range(-5, len(X) - 5), [f"{i:03}" for i in range(len(X))]])
def test_labels_and_ids_keep_their_types(ids, labels):
    learner = Learner(X, ids=ids)
    learner.tell(learner.ask(2), labels)
    learner.save("work.db")
    loaded = Learner.load("work.db", X)
    assert repr([a.tolist() for a in loaded.labelled]) == repr(
        [a.tolist() for a in learner.labelled]
    )


def test_what_a_file_cannot_hold():
    ids = [(i, "a") for i in range(len(X))]
    begun(Learner, ids=ids).save("work.db")
    with pytest.raises(ValueError, match="pass them to load as ids="):
        Learner.load("work.db", X)
    learner = Learner.load("work.db", X, ids=ids)
    learner.tell(learner.pending[:1], [range(2)])
    with pytest.raises(ValueError, match="can be saved"):
        learner.save("work.db")
    assert len(Learner.load("work.db", X, ids=ids).pending) == 2


@KINDS
def test_saving_never_loses_a_label(kind):
    begun(kind).save("work.db")
    first, second = kind.load("work.db", X), kind.load("work.db", X)
    first.tell(first.pending[:1], ["low"])
    first.save("work.db")
    second.tell(second.pending[1:], ["low"])
    for other in (second, kind(X), kind(X[1:])):
        with pytest.raises(FileExistsError, match="save to a new path"):
            other.save("work.db")
    assert steps(kind.load("work.db", X)) == steps(first)
    Path("notes.txt").write_text("mine")
    with pytest.raises(ValueError, match="not a fastal campaign"):
        first.save("notes.txt")
    assert Path("notes.txt").read_text() == "mine"


@KINDS
def test_another_pool_learner_or_format_is_refused(kind):
    begun(kind).save("work.db")
    for pool in (X[::-1], X[:-1], X * 2):
        with pytest.raises(ValueError, match="the pool has changed"):
            kind.load("work.db", pool)
    with pytest.raises(ValueError, match=f"holds a {kind.__name__}"):
        (StagedLearner if kind is Learner else Learner).load("work.db", X)
    edit("PRAGMA user_version = 3")
    with pytest.raises(ValueError, match=r"work\.db has format version 3"):
        kind.load("work.db", X)


def test_the_file_holds_no_copy_of_the_pool(rng):
    Learner(rng.random((2000, 100))).save("work.db")
    assert Path("work.db").stat().st_size < 50_000


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM events WHERE number = 2",
        "UPDATE events SET codes = zeroblob(24) WHERE number = 2",
        "UPDATE meta SET value = '{}' WHERE key = 'summary'",
        "DELETE FROM meta WHERE key = 'settings'",
        "UPDATE items SET id = 'other' WHERE position = 3",
        "DROP TABLE events",
        "ALTER TABLE meta DROP COLUMN crc",
        "PRAGMA application_id = 0",
    ],
)
def test_an_edited_file_is_refused(statement):
    begun(Learner, ids=map(str, range(len(X)))).save("work.db")
    edit(statement)
    with pytest.raises(ValueError, match=r"work\.db is damaged"):
        Learner.load("work.db", X)


@pytest.mark.parametrize("version", [1, 2])
def test_a_damaged_file_is_refused_or_reads_as_before(version, rng):
    def read():
        with read_record("work.db") as record:
            batch = record.batch(record.pending())
        return steps(Learner.load("work.db", X)), record.summary(), batch

    shutil.copy(FIXTURES / "learner.db", "work.db")
    with open_store("work.db", "read" if version == 1 else "write"):
        pass
    whole = Path("work.db").read_bytes()
    expected, n_refused = read(), 0
    damaged = [whole[:size] for size in range(0, len(whole), 3000)]
    for at in rng.choice(np.flatnonzero(np.frombuffer(whole, "u1")), 250):
        damaged.append(whole[:at] + bytes([whole[at] ^ 1 << rng.integers(8)]) + whole[at + 1 :])
    for content in damaged:
        Path("work.db").write_bytes(content)
        try:
            assert read() == expected
        except ValueError as error:
            assert "work.db" in str(error)
            n_refused += 1
    assert n_refused > 30


@pytest.mark.parametrize(("kind", "name"), [(Learner, "learner"), (StagedLearner, "staged")])
def test_version_1_opens_whole(kind, name):
    shutil.copytree(FIXTURES, ".", dirs_exist_ok=True)
    expected = {}
    for row in table(Path(f"{name}.csv").read_text()):
        expected.setdefault(row["state"], {})[row["id"]] = row["label"]
    learner = kind.load(f"{name}.db", X)
    own = learner.auto_labels if kind is Learner else learner.pseudo_labels
    assert expected == {
        "labelled": dict(zip(*learner.labelled, strict=True)),
        "inferred": dict(zip(*own, strict=True)),
        "pending": dict.fromkeys(learner.pending, ""),
        "skipped": dict.fromkeys(learner.skipped, ""),
    }
    assert f"Labelled   {len(expected['labelled'])}" in run(f"status {name}.db").stdout
    items = {row["id"]: row["text"] for row in table(run(f"pending {name}.db").stdout)}
    assert items == {id_: f"text of {id_}" for id_ in expected["pending"]}
    run(f"release {name}.db")
    assert len(table(run(f"ask {name}.db -n 1").stdout)) == 1
    assert len(table(run(f"predict {name}.db").stdout)) == len(X)


@pytest.mark.parametrize("name", ["learner", "tags", "staged"])
def test_version_2_opens_whole(name):
    shutil.copytree(FIXTURES.with_name("version2"), ".", dirs_exist_ok=True)
    kind = StagedLearner if name == "staged" else Learner
    learner = kind.load(f"{name}.db", np.load("pool.npy"))
    ids, labels = learner.labelled
    texts = ["|".join(sorted(tags)) for tags in labels] if name == "tags" else labels
    assert [tuple(row.values()) for row in table(Path(f"{name}.csv").read_text())] == [
        *((str(id_), "labelled", text) for id_, text in zip(ids, texts, strict=True)),
        *((str(id_), "pending", "") for id_ in learner.pending),
        *((str(id_), "skipped", "") for id_ in learner.skipped),
    ]
    assert learner.done == (name != "tags") and len(learner.predict()) == 600


def test_the_saved_ids_outrank_a_frames_index_and_cannot_be_changed():
    frame = pd.DataFrame(X, index=np.arange(len(X))[::-1])
    learner = Learner(frame, ids=range(len(X)))
    learner.tell([3, 8], ["a", "b"])
    learner.save("work.db")
    assert Learner.load("work.db", frame).labelled[0].tolist() == [3, 8]
    assert Learner.load("work.db", X, ids=range(len(X))).labelled[0].tolist() == [3, 8]
    with pytest.raises(ValueError, match="other ids"):
        Learner.load("work.db", frame, ids=frame.index)


def test_labels_that_cannot_be_saved_leave_no_file():
    learner = Learner(X)
    learner.tell([0], [range(2)])
    with pytest.raises(ValueError, match="Tell a new learner"):
        learner.save("work.db")
    assert not Path("work.db").exists()


@pytest.mark.parametrize(
    "name",
    [r"\\server\share\work.db", r"\\?\UNC\server\share\work.db", r"C:\50%41 #1?mode=ro&é.db"],
)
def test_sqlite_is_given_the_path_as_windows_spells_it(name, monkeypatch):
    # Here a backslash is a letter like any other, so the file's name shows what SQLite opened.
    with monkeypatch.context() as patch:
        patch.setattr(Path, "resolve", lambda path: PureWindowsPath(path))
        Learner(X).save(name)
        assert Learner.load(name, X).summary()["n_rows"] == len(X)
    assert [path.name for path in Path().iterdir()] == [name]


def test_a_certificate_that_an_earlier_fastal_gave_wrongly_is_not_repeated():
    shutil.copytree(FIXTURES.with_name("version2"), ".", dirs_exist_ok=True)
    status = run("status late-class.db --pool pool.npy").stdout
    assert "Done" not in status and "Labelled   " in status
