"""Labellers, withdrawals and class edits."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastal import FastalError
from fastal.history.base import BaseLearner
from fastal.history.events import new_event
from fastal.history.labels import LabelKind
from fastal.history.ledger import FREE, LABELLED, PENDING
from fastal.learner.tasks import make_task

X = np.random.default_rng(0).standard_normal((3000, 2))


class Plain(BaseLearner):
    """The history with no model on top."""

    def __init__(self, X, classes=None, ids=None, task=None):
        kind = make_task(task) if task else LabelKind()
        super().__init__(X, ids, classes, None, {"task": task}, kind)

    def add(self, X, ids):
        return self._issue("add", self._data.append(X, ids), **self._data.details)

    def replace_pool(self, X):
        self._data.replace(X)
        self.adopt([new_event("features", **self._data.details)])


def standing(learner):
    ledger = learner.ledger
    names = [*ledger.labellers, None]
    rows, codes, who, _ = (column.tolist() for column in ledger.answers())
    return [(r, ledger.labels[c], names[w]) for r, c, w in zip(rows, codes, who, strict=True)]


row, name = st.integers(0, 3), st.sampled_from("abcd")
person = st.sampled_from([None, "ann", "bob"])
steps = st.one_of(
    st.tuples(st.just("tell"), row, name, person),
    st.tuples(st.just("tell"), row, name, person),
    st.tuples(st.just("withdraw"), row, person),
    st.tuples(st.just("rename_class"), name, name),
    st.tuples(st.just("drop_class"), name),
)


@settings(max_examples=150)
@given(history=st.lists(steps, min_size=6, max_size=25))
def test_any_history_agrees_with_a_list_of_answers(history, tmp_path_factory):
    learner, answers, renamed, state = Plain(X[:4]), [], {}, [FREE] * 4

    def labels():
        return {row: label for row, label, _ in answers}

    for action, *arguments in history:
        if action == "tell":
            row, label, by = arguments
            learner.tell([row], [label], by=by, new_classes=True)
            label = renamed.get(label, label)
            own = [a for r, a, who in answers if (r, who) == (row, by)]
            if labels().get(row) != label or (by and own[-1:] != [label]):
                answers.append((row, label, by))
            state[row] = LABELLED
        elif action == "withdraw":
            row, by = arguments
            learner.withdraw([row], by)
            found = [i for i, (r, _, who) in enumerate(answers) if r == row and by in (None, who)]
            answers = [a for i, a in enumerate(answers) if i not in (found[-1:] if by else found)]
            state[row] = PENDING if found and row not in labels() else state[row]
        elif arguments[0] not in labels().values():
            with pytest.raises(FastalError, match="not among the classes"):
                getattr(learner, action)(*arguments)
        elif action == "rename_class":
            learner.rename_class(*arguments)
            old, new = arguments
            answers = [(r, new if a == old else a, who) for r, a, who in answers]
            renamed = {k: new if v == old else v for k, v in renamed.items()} | {old: new}
            renamed.pop(new, None)
        else:
            learner.drop_class(*arguments)
            freed = [row for row, label in labels().items() if label == arguments[0]]
            answers = [a for a in answers if a[0] not in freed and a[1] != arguments[0]]
            renamed = {k: v for k, v in renamed.items() if v != arguments[0]}
            state = [FREE if row in freed else s for row, s in enumerate(state)]
    path = tmp_path_factory.mktemp("history") / "work.db"
    learner.save(path)
    given_labels = list(labels().values())
    for one in (learner, learner.fork(), Plain.load(path, X[:4])):
        assert sorted(standing(one), key=lambda a: a[0]) == sorted(answers, key=lambda a: a[0])
        assert dict(zip(*one.labelled, strict=True)) == labels()
        assert one.ledger.state.tolist() == state
        assert one.summary() == {
            "n_rows": 4,
            "n_labelled": state.count(LABELLED),
            "n_pending": state.count(PENDING),
            "n_skipped": 0,
            "classes": [[c, given_labels.count(c)] for c in sorted(set(given_labels))],
        }


def test_one_call_takes_several_peoples_answers_and_the_last_wins():
    learner = Plain(X)
    told = [7, 2, 7, 7], ["a", "a", "b", "b"]
    for _ in range(2):
        learner.tell(*told, by=["cy", "ann", "ann", " bob "])
    assert len(learner.history) == 1
    assert standing(learner) == [(2, "a", "ann"), (7, "a", "cy"), (7, "b", "ann"), (7, "b", "bob")]
    learner.tell([7, 7], ["a", "b"], by=["dee", "bob"])
    assert standing(learner)[4:] == [(7, "a", "dee"), (7, "b", "bob")]
    assert learner.labelled[1].tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("by", "message"),
    [(["ann"], "1 names for 2 ids"), (2.5, "a labeller's name"), ("ann", "given two labels")],
)
def test_a_bad_labeller_is_refused(by, message):
    learner = Plain(X)
    with pytest.raises(FastalError, match=message):
        learner.tell([1, 1], ["a", "b"], by=by)
    assert not learner.history


def test_declared_classes_keep_their_order_through_edits():
    learner = Plain(X, ["z", "y", "x"])
    learner.tell([0, 1, 2], ["x", "y", "z"])
    learner.add_class("w")
    learner.rename_class("z", "a")
    learner.rename_class("y", "w")
    learner.drop_class("x")
    assert learner.summary()["classes"] == [["a", 1], ["w", 1]]
    assert [learner.ledger.current(name) for name in "xyza"] == [None, "w", "a", "a"]
    assert learner.ledger.decode(learner.ledger.current_codes(np.arange(2))).tolist() == ["a", "w"]
    with pytest.raises(FastalError, match="'x' is not among"):
        learner.tell([3], ["x"])
    with pytest.raises(FastalError, match="only one class"):
        learner.drop_class("a")
    with pytest.raises(FastalError, match="a class already"):
        learner.add_class("a")
    learner.add_class("z")
    learner.tell([3, 4], ["y", "z"])
    assert learner.labelled[1].tolist() == ["w", "a", "w", "z"]


def test_a_dropped_class_does_not_come_back_unasked():
    learner = Plain(X)
    learner.tell([0, 1], ["a", "b"])
    learner.add_class("c")
    learner.drop_class("a")
    with pytest.raises(FastalError, match="was dropped"):
        learner.tell([0], ["a"])
    assert learner.classes.tolist() == ["b", "c"]


def test_sets_follow_their_tags(tmp_path):
    learner = Plain(X, ["a", "b", "c", "d"], task="multilabel")
    learner.tell(range(4), [{"a", "b"}, ["b"], ["c", "d"], []])
    learner.rename_class("a", "b")
    learner.drop_class("c")
    learner.save(tmp_path / "work.db")
    loaded = Plain.load(tmp_path / "work.db", X)
    assert loaded.labelled[1].tolist() == [{"b"}, {"b"}, {"d"}, set()]
    assert loaded.summary()["classes"] == [["b", 2], ["d", 1]]
    assert loaded.ledger.codes[0] == loaded.ledger.codes[1]


def test_numbers_have_no_classes_and_no_limit():
    learner = Plain(X, task="regression")
    learner.tell(range(3000), X[:, 0])
    assert learner.labelled[1].tolist() == X[:, 0].tolist()
    assert learner.summary()["classes"] == []
    with pytest.raises(FastalError, match="no classes"):
        learner.add_class("a")


@pytest.mark.parametrize("step", [1, 60])
@pytest.mark.parametrize("form", [float, np.float32, str, lambda x: f"{x:.4f}".replace(".", ",")])
def test_measurements_are_not_taken_for_classes(form, step):
    learner, labels = Plain(X), [form(x) for x in X[:60, 0].tolist()]
    with pytest.raises(FastalError, match="regression"):
        for start in range(0, 60, step):
            learner.tell(range(start, start + step), labels[start : start + step])
    assert len(learner.classes) == (20 if step == 1 else 0)
    declared = Plain(X, labels)
    declared.tell(range(60), labels)
    assert len(declared.classes) == 60


@pytest.mark.parametrize("labels", [np.arange(77.0), np.arange(11) / 2, ["[none]", "{x}", (1, 2)]])
def test_class_numbers_ratings_and_brackets_are_classes(labels):
    learner = Plain(X)
    learner.tell(range(len(labels)), labels)
    assert len(learner.classes) == len(labels)


@pytest.mark.parametrize(
    "label", [["a"], {"a"}, frozenset("a"), {"a": 1}, '{"choices": ["a", "b"]}', "['a', 'b']"]
)
def test_collections_are_not_taken_for_classes(label):
    with pytest.raises(FastalError, match="multilabel"):
        Plain(X).tell([0], [label])


def test_new_classes_take_linear_work():
    class Counted(str):
        n_uses = 0

        def __hash__(self):
            Counted.n_uses += 1
            return super().__hash__()

        def __eq__(self, other):
            Counted.n_uses += 1
            return super().__eq__(other)

    learner = Plain(X)
    learner.tell(range(2000), [Counted(n) for n in range(2000)])
    assert len(learner.summary()["classes"]) == len(learner.ledger.class_codes()) == 2000
    assert Counted.n_uses < 50 * 2000
    with pytest.raises(FastalError, match="the limit is 2000"):
        learner.tell([2000], ["one more"])


def test_a_name_is_one_person_in_any_letter_case():
    learner = Plain(X)
    learner.tell([0, 1], ["a", "b"], by=["Ann", "ANN"])
    learner.tell([2], ["a"], by="ann")
    assert learner.ledger.labellers == ["Ann"]
    learner.withdraw([0], by="aNN")
    assert learner.labelled[0].tolist() == [1, 2]
