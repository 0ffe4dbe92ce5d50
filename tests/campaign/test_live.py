"""A campaign that stays open, beside other threads and other users of its file."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastal
from fastal.campaign.features import Features
from fastal.campaign.poolfile import PoolFile
from fastal.campaign.steps import Campaign
from fastal.errors import FastalError
from fastal.history import storage

X = np.random.default_rng(0).standard_normal((300, 3))
X[:, 0] += np.sign(X[:, 0])


def truth(ids):
    return [int(X[row, 0] > 0) for row in ids]


@pytest.fixture
def campaign(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(storage, "WAIT_SECONDS", 1)  # a held lock fails a test, and does not hang
    np.save("pool.npy", X)
    Campaign("work.db", PoolFile(Path("pool.npy"))).create(classes=[0, 1])
    return Campaign("work.db")


def while_choosing(monkeypatch, action):
    """Run an action on another thread in the middle of the next `ask`, and list the asks."""
    ask, calls = fastal.Learner.ask, []

    def interrupted(self, *args, **options):
        calls.append(ids := ask(self, *args, **options))
        if len(calls) == 1:
            thread = ThreadPoolExecutor(1)
            thread.submit(action).result(20)
            thread.shutdown()
        return ids

    monkeypatch.setattr(fastal.Learner, "ask", interrupted)
    return calls


def test_many_steps_read_the_pool_once_and_pick_as_a_learner_does(campaign, monkeypatch):
    reads, read, twin = [], Features.read, fastal.Learner(X, classes=[0, 1])
    monkeypatch.setattr(Features, "read", lambda *args: reads.append(args) or read(*args))
    for _ in range(3):
        ids = campaign.issue(10).ids
        assert ids == twin.ask(10).tolist()
        campaign.answer(map(str, ids), list(map(str, truth(ids))))
        twin.tell(ids, truth(ids))
    assert len(reads) == 1
    np.testing.assert_equal(fastal.Learner.load("work.db", X).labelled, twin.labelled)


def test_it_catches_up_with_another_user_of_the_file(campaign):
    first, other = campaign.issue(5).ids, Campaign("work.db")
    other.answer(first[:2], truth(first[:2]))
    second = other.issue(5).ids
    assert campaign.pending().ids == first[2:] + second
    assert not {*campaign.issue(290).ids} & {*first, *second}


@pytest.mark.parametrize("is_same", [True, False], ids=["thread", "process"])
def test_a_label_is_recorded_while_a_batch_is_chosen(campaign, monkeypatch, is_same):
    ids, labeller = campaign.issue(5).ids, campaign if is_same else Campaign("work.db")
    calls = while_choosing(monkeypatch, lambda: labeller.answer(ids, truth(ids)))
    batch = campaign.issue(5)
    assert len(calls) == 1  # the choice still held
    saved = fastal.Learner.load("work.db", X)
    assert (set(saved.labelled[0]), set(saved.pending)) == (set(ids), set(batch.ids))


def test_a_batch_that_someone_else_took_meanwhile_is_chosen_again(campaign, monkeypatch):
    calls = while_choosing(monkeypatch, lambda: Campaign("work.db").issue(5))
    batch = campaign.issue(5)
    stale, taken, fresh = (ids.tolist() for ids in calls)
    assert stale == taken and batch.ids == fresh and not {*taken} & {*fresh}
    assert campaign.summary()["n_pending"] == 10


def test_a_step_that_fails_to_commit_leaves_no_trace(campaign, monkeypatch):
    ids = campaign.issue(2).ids

    def full(*_):
        raise OSError("the disk is full")

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(storage.Store, "set", full)
        campaign.answer(ids[:1], [0])
    campaign.answer(ids[1:], [1])
    assert fastal.Learner.load("work.db", X).labelled[0].tolist() == ids[1:]


def test_it_follows_a_file_that_was_put_back_from_a_backup(campaign):
    shutil.copy("work.db", "backup.db")
    first = campaign.issue(5).ids
    shutil.copy("backup.db", "work.db")
    assert campaign.pending().ids == []
    assert campaign.issue(5).ids == first


def test_a_withdrawn_label_leaves_its_row_waiting(campaign):
    (asked,) = campaign.issue(1).ids
    unasked = (asked + 1) % len(X)
    campaign.answer([asked, unasked], [0, 1], by="ann")
    campaign.withdraw([asked, unasked], by="ann")
    assert sorted(campaign.pending().ids) == sorted([asked, unasked])
    assert (campaign.release([]), campaign.release()) == (0, 2)


def test_audit_rows_get_no_suggestion(campaign):
    ids = campaign.issue(20).ids
    assert campaign.likeliest(ids[:1], 2) == [[]]
    campaign.answer(ids, truth(ids))
    asked, audit = campaign.issue(1), campaign.issue(1, kind="audit")
    assert (asked.is_audit, audit.is_audit) == ([False], [True])
    free = int(X[:, 0].argmax())
    assert campaign.likeliest([free, *audit.ids], 2) == [[1, 0], []]


def test_an_unknown_id_is_named(campaign):
    with pytest.raises(FastalError, match="id '300' is not in this campaign"):
        campaign.answer([300], [0])


STEPS = ["ask", "audit", "review", "answer", "skip", "withdraw", "release"]


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.sampled_from(STEPS), st.integers(0, 1), st.integers(1, 9)), max_size=12)
)
def test_two_users_of_a_file_agree_with_a_learner_that_loads_it(campaign, steps):
    Path("work.db").unlink()
    Campaign("work.db", PoolFile(Path("pool.npy"))).create(classes=[0, 1], overlap=0.5)
    users = [campaign, Campaign("work.db")]
    campaign.answer(range(10), truth(range(10)), by="first")
    for step, who, n in steps:
        user, name = users[who], f"person {who}"
        waiting = user.pending().ids
        if step in ("ask", "audit", "review"):
            assert not set(user.issue(n, name, step).ids) & set(waiting)
        elif step == "answer":
            user.answer(waiting[:n], truth(waiting[:n]), by=name)
        else:
            getattr(user, step)([n] if step == "withdraw" else waiting[:n])
    learner = fastal.Learner.load("work.db", X)
    for user in users:
        assert sorted(user.pending().ids) == sorted([*learner.pending, *learner.in_review])
        assert user.assess().items() >= learner.ledger.summary().items()
