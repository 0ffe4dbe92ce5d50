"""A learner that is loaded with no pool records answers, and refuses to read rows."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from fastal import FastalError, Learner, StagedLearner
from fastal.history.storage import open_store

X = np.random.default_rng(0).standard_normal((600, 2))
y = np.where(X[:, 0] > 0, "a", "b")


@pytest.fixture(autouse=True)
def in_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def loaded(kind, pool=None):
    with open_store("work.db", "read") as store:
        return kind.load_from(store, pool)


@pytest.mark.parametrize("kind", [Learner, StagedLearner])
def test_its_steps_are_those_of_a_learner_with_the_pool(kind):
    whole = kind(X, classes=["a", "b"])
    ids = whole.ask(20)
    whole.save("work.db")
    bare, follower = loaded(kind), loaded(kind)
    assert whole.has_pool and not bare.has_pool
    for one in (whole, bare):
        one.tell(ids[:10], y[ids[:10]], by="ann")
        one.skip(ids[10:12])
        one.release(ids[12:14])
        one.withdraw(ids[:1])
        one.rename_class("a", "A")
        if kind is Learner:
            one.add_class("c")
            one.set_goal(0.1)
    with open_store("work.db", "write") as store:
        bare.save_to(store)
        assert follower.catch_up(store)
    again = loaded(kind, X)
    assert follower.summary() == bare.summary() == again.summary() == whole.summary()
    np.testing.assert_array_equal(again.ask(5), whole.ask(5))


@pytest.mark.parametrize(
    ("kind", "step"),
    [
        (Learner, lambda one: one.ask(5)),
        (Learner, lambda one: one.predict()),
        (Learner, lambda one: one.predict_proba(X)),
        (Learner, lambda one: one.review(5)),
        (Learner, lambda one: one.add(X)),
        (Learner, lambda one: one.export("model.npz")),
        (StagedLearner, lambda one: one.ask(5)),
        (StagedLearner, lambda one: one.predict()),
        (StagedLearner, lambda one: one.to_learner()),
    ],
)
def test_whatever_reads_rows_is_refused(kind, step):
    whole = kind(X)
    whole.tell(ids := whole.ask(600), y[ids])
    whole.save("work.db")
    bare = loaded(kind)
    with pytest.raises(FastalError, match="without its pool"):
        step(bare)
    assert len(bare.history) == len(whole.history)


def test_it_keeps_an_encoder_and_an_audit_without_loading_pandas():
    frame = pd.DataFrame({"size": X[:, 0], "colour": y})
    whole = Learner(frame)
    whole.tell(range(50), y[:50])
    row = whole.audit(20)[0]
    whole.save("work.db")
    program = f"""
import sys, fastal
learner = fastal.Learner.load("work.db", None)
learner.tell([{row}], ["a"])
learner.save("work.db")
assert learner.summary()["n_audited"] == 1 and "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert loaded(Learner).encoder.to_dict() == whole.encoder.to_dict()
    assert Learner.load("work.db", frame).accuracy().n_audited == 1
