"""Growing pools, shared files, threads and subclasses."""

import copy
import pickle
import sqlite3
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from fastal import FastalError, Learner, StagedLearner
from fastal.history import storage
from fastal.history.events import new_event
from fastal.history.storage import open_store

from .test_answers import Plain, X


@pytest.fixture(autouse=True)
def in_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("first", "second"),
    [(None, None), (None, ["x", "y"]), (list("abcde"), [7, "y"]), ([9, 8, 7, 6, 5], [0, 1])],
)
def test_added_rows_are_saved_and_loaded(first, second):
    learner = Plain(X[:5], ids=first)
    ids = [*(first or range(5)), *(second or range(5, 7))]
    learner.tell(ids[:1], ["a"])
    learner.save("work.db")
    before = learner.fork()
    assert learner.add(X[5:7], second).tolist() == ids[5:]
    learner.tell(ids[6:], ["b"])
    learner.save("work.db")
    loaded = Plain.load("work.db", X[:7])
    assert loaded.labelled[0].tolist() == [ids[0], ids[6]]
    assert loaded.summary() == learner.summary()
    with pytest.raises(FastalError, match="with the 2 rows that were added"):
        Plain.load("work.db", X[:5])
    with pytest.raises(FastalError, match="values or their order"):
        Plain.load("work.db", X[[0, 1, 2, 3, 4, 6, 5]])
    with pytest.raises(FastalError, match="unknown id"):
        before.skip(ids[6:])


def test_a_frames_index_names_added_rows_unless_it_only_counts():
    learner = Plain(pd.DataFrame(X[:5]))
    assert learner.add(pd.DataFrame(X[5:7]), None).tolist() == [5, 6]
    assert learner.add(pd.DataFrame(X[7:9], index=[20, 10]), None).tolist() == [20, 10]


@pytest.mark.parametrize(
    ("rows", "ids", "message"),
    [
        (X[:2], ["z", "b"], "already has 1 of these ids: 'b'"),
        (X[:2], ["z", "z"], "more than one row"),
        (X[:2], None, "new rows need them too"),
        (X[:2, :1], ["y", "z"], "1 columns"),
        (X[:2] * np.inf, ["y", "z"], "row 0"),
    ],
)
def test_refused_rows_change_nothing(rows, ids, message):
    learner = Plain(X[:3], ids=list("abc"))
    with pytest.raises(FastalError, match=message):
        learner.add(rows, ids)
    learner.add(X[3:5], ["y", "z"])
    learner.save("work.db")
    assert Plain.load("work.db", X[:5]).summary()["n_rows"] == 5


def test_new_features_keep_every_label():
    learner, better = Plain(X), np.c_[X, X**2]
    learner.tell([1, 2], ["a", "b"])
    learner.save("work.db")
    with pytest.raises(FastalError, match="2,999 rows"):
        learner.replace_pool(better[1:])
    learner.replace_pool(better)
    learner.save("work.db")
    assert Plain.load("work.db", better).labelled[1].tolist() == ["a", "b"]
    with pytest.raises(FastalError, match="the pool has changed"):
        Plain.load("work.db", X)


def test_arrays_and_stored_values_come_back():
    learner, arrays = Plain(X), {"weights": X.astype("f4").T, "names": np.array(["é", "b"])}
    learner._file.stored = {"encoder": {"columns": ["a"]}}
    learner.adopt([new_event("unheard of", [1], arrays=arrays)])
    learner.save("work.db")
    loaded = Plain.load("work.db", X)
    np.testing.assert_equal(loaded.history[0].arrays, arrays)
    assert loaded._file.stored == learner._file.stored and not loaded.ledger.state.any()


def test_catching_up_takes_others_steps_or_declines():
    Plain(X[:9]).save("work.db")
    first, second = Plain.load("work.db", X[:9]), Plain.load("work.db", X[:9])

    def catch_up(learner):
        with open_store("work.db", "read") as store:
            return learner.catch_up(store)

    first.tell([0], ["a"], by="ann")
    first.save("work.db")
    assert catch_up(second) and second.summary() == first.summary()
    astray = second.fork()
    astray.skip([4])
    second.skip([5])
    second.save("work.db")
    assert not catch_up(astray) and astray.skipped.tolist() == [4]
    with pytest.raises(FileExistsError):
        astray.save("work.db")
    astray.save("other.db")
    assert not catch_up(astray)
    second.add(X[9:10], None)
    second.save("work.db")
    assert not catch_up(first) and not len(first.skipped)


def test_a_label_and_its_save_cost_only_what_is_new(monkeypatch):
    learner = Plain(np.zeros((1_000_000, 1), np.int8))
    for row in range(50):
        learner.tell(np.arange(row * 1000, row * 1000 + 1000), ["a", "b"] * 500, by="ann")
    learner.save("work.db")
    other, touched = learner.fork(), []
    for name in ("as_record", "as_event"):
        real = getattr(storage, name)
        monkeypatch.setattr(storage, name, lambda *a, real=real: touched.append(1) or real(*a))
    tracemalloc.start()
    learner.tell([999_999], ["a"], by="ann")
    learner.save("work.db")
    with open_store("work.db", "read") as store:
        other.catch_up(store)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert other.summary()["n_labelled"] == 50_001
    assert len(touched) == 2 and peak < 100_000


@pytest.mark.parametrize("kind", [Learner, StagedLearner])
def test_a_subclass_is_saved_as_its_kind(kind):
    class Mine(kind):
        pass

    learner = Mine(X)
    learner.ask(3)
    learner.save("work.db")
    assert type(Mine.load("work.db", X)) is Mine
    loaded = kind.load("work.db", X)
    loaded.skip(loaded.pending[:1])
    loaded.save("work.db")
    assert len(Mine.load("work.db", X).pending) == 2


@pytest.mark.parametrize("kind", [Learner, StagedLearner])
@pytest.mark.parametrize("twin", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_threads_get_distinct_rows_from_a_copy(kind, twin):
    original = kind(X)
    learner, interval = twin(original), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as threads:
            ids = np.concatenate(list(threads.map(learner.ask, [5] * 4)))
    finally:
        sys.setswitchinterval(interval)
    assert len(set(ids)) == len(ids) == len(learner.pending) == 20
    assert not len(original.pending)


def test_sqlite_gets_its_options_by_name_as_python_3_15_demands(monkeypatch):
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda path, /, **options: connect(path, **options))
    Plain(X).save("work.db")
    assert Plain.load("work.db", X).summary()["n_rows"] == len(X)


def test_a_label_that_cannot_be_saved_is_named():
    learner = Plain(X)
    learner.tell([0, 1], ["fine", range(2)])
    with pytest.raises(FastalError, match=r"not range\(0, 2\)\."):
        learner.save("work.db")
