"""Any sequence of public calls, beside a dict of labels and a twin that is saved and loaded."""

import tempfile
from pathlib import Path

import numpy as np
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from fastal import FastalError, Learner

N_ROWS = 240
GOALS = [{}, {"max_error": 0.1}, {"max_error": 0.3}, {"max_error": 0.3, "confidence": 0.6}]
sizes, people = st.integers(1, 40), st.sampled_from([None, "ann", "bob"])


class Machine(RuleBasedStateMachine):
    @initialize(seed=st.integers(0, 99), is_declared=st.booleans(), n_rounds=st.integers(0, 4))
    def start(self, seed, is_declared, n_rounds):
        self.rng, self.folder = np.random.default_rng(seed), tempfile.TemporaryDirectory()
        self.X = self.rng.standard_normal((N_ROWS, 2))
        self.truth = np.array(["a", "b", "c"], object)[np.digitize(self.X[:, 0], [0, 1])]
        self.n_rows, self.labels, self.n_named = 160, {}, 0
        classes = ["a", "b", "c"] if is_declared else None
        self.learner, self.twin = (
            Learner(self.X[: self.n_rows], max_error=0.2, classes=classes) for _ in range(2)
        )
        for _ in range(n_rounds):
            self.round(15, None)

    def teardown(self):
        if hasattr(self, "learner"):
            self.release_all()
            self.set_goal({"max_error": 0.2})
            for _ in range(N_ROWS):
                if self.learner.done:
                    break
                self.round(60, None)
            assert self.learner.done
            np.testing.assert_array_equal(self.learner.predict(), self.twin.predict())
            self.folder.cleanup()

    def call(self, name, *args, **kwargs):
        found, same = (getattr(one, name)(*args, **kwargs) for one in (self.learner, self.twin))
        np.testing.assert_array_equal(found, same)
        return found

    def some(self, ids, n):
        return self.rng.permutation(ids)[:n]

    def out(self):
        return np.append(self.learner.pending, self.learner.in_review)

    def answer(self, ids, by):
        self.call("tell", ids, self.truth[ids], by=by, new_classes=True)
        self.labels |= dict(zip(ids.tolist(), self.truth[ids], strict=True))

    def new_name(self):
        self.n_named += 1
        return f"class {self.n_named}"

    @rule(n=sizes, by=people)
    def ask(self, n, by):
        out = np.append(self.out(), self.learner.skipped)
        try:
            ids = self.call("ask", n, by=by)
        except FastalError as error:
            assert "skipped rows count against it" in str(error)
            return
        assert len(set(ids.tolist()) - set(out.tolist())) == len(ids) <= n
        if by is None:
            assert self.learner.done or len(self.out())

    @rule(n=sizes, by=people)
    def tell(self, n, by):
        self.answer(self.some(self.out(), n), by)

    @rule(n=sizes, by=people)
    def round(self, n, by):
        self.ask(n, by)
        self.answer(self.out(), by)

    @rule(n=st.integers(1, 5), by=people)
    def tell_unasked(self, n, by):
        self.answer(self.some(self.n_rows, n), by)

    @rule(n=sizes)
    def audit(self, n):
        self.call("audit", n)

    @rule(n=st.integers(1, 5))
    def skip(self, n):
        self.call("skip", self.some(self.learner.pending, n))

    @rule(n=sizes, is_released_first=st.booleans())
    def skip_second_looks(self, n, is_released_first):
        ids = self.some(self.learner.in_review, n)
        self.call("release", ids if is_released_first else [])
        self.call("skip", ids)
        assert np.isin(ids, self.learner.skipped).all() and not np.isin(ids, self.out()).any()

    @rule()
    def release_all(self):
        self.call("release", np.append(self.out(), self.learner.skipped))

    @rule(n=st.integers(1, 5))
    def withdraw(self, n):
        ids = self.some(self.learner.labelled[0], n)
        self.call("withdraw", ids)
        self.labels = {id_: label for id_, label in self.labels.items() if id_ not in ids}

    @precondition(lambda self: "bob" in self.learner.ledger.labellers)
    @precondition(lambda self: set(self.labels) - set(self.learner.audited.tolist()))
    @rule(n=sizes, of=st.sampled_from([None, "bob"]))
    def review(self, n, of):
        self.call("review", n, of=of)

    @rule(n=sizes)
    def add(self, n):
        self.n_rows += len(self.call("add", self.X[self.n_rows : self.n_rows + n]))

    @rule()
    def add_class(self):
        self.call("add_class", name := self.new_name())
        self.truth[self.X[:, 1] > 1] = name

    @precondition(lambda self: len(self.learner.classes) > 2)
    @rule(is_merge=st.booleans())
    def rename_class(self, is_merge):
        old, new = self.some(self.learner.classes, 2).tolist()
        self.call("rename_class", old, new := new if is_merge else self.new_name())
        self.truth[self.truth == old] = new
        self.labels = {id_: new if label == old else label for id_, label in self.labels.items()}

    @precondition(lambda self: len(self.learner.classes) > 2)
    @rule()
    def drop_class(self):
        old, other = self.some(self.learner.classes, 2).tolist()
        if old != (self.learner.summary(fit=False)["goal"] or {}).get("find"):
            self.call("drop_class", old)
            self.truth[self.truth == old] = other
            self.labels = {id_: label for id_, label in self.labels.items() if label != old}

    @rule(goal=st.sampled_from(GOALS))
    def set_goal(self, goal):
        self.call("set_goal", **goal)

    @precondition(lambda self: len(self.learner.classes))
    @rule()
    def find(self):
        self.set_goal({"find": self.learner.classes.tolist()[-1], "recall": 0.7})

    @rule()
    def set_hints(self):
        self.call("set_hints", self.truth[: self.n_rows])

    @rule()
    def save_and_load(self):
        self.twin.save(path := Path(self.folder.name, "twin.db"))
        self.twin = Learner.load(path, self.X[: self.n_rows])

    @invariant()
    def no_label_is_lost(self):
        assert (
            dict(zip(*(own.tolist() for own in self.learner.labelled), strict=True)) == self.labels
        )

    @invariant()
    def loading_equals_never_having_stopped(self):
        # A pool that is loaded whole rounds the model's estimates otherwise than one in parts.
        own, twin = (one.summary(fit=False) | {"estimates": 0} for one in (self.learner, self.twin))
        assert own == twin


TestMachine = Machine.TestCase
TestMachine.settings = settings(max_examples=40, stateful_step_count=25, phases=[Phase.generate])
