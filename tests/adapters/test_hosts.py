"""The query strategies, each inside its real host."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from modAL.models import ActiveLearner, Committee, CommitteeRegressor, DeepActiveLearner
from scipy import sparse
from skactiveml.base import SkactivemlClassifier
from skactiveml.classifier import ParzenWindowClassifier, SklearnClassifier
from skactiveml.pool import RandomSampling, SubSamplingWrapper
from skactiveml.regressor import NICKernelRegressor, SklearnRegressor
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC
from small_text import (
    LABEL_IGNORED,
    EmptyPoolException,
    PoolBasedActiveLearner,
    PoolExhaustedException,
    SklearnClassifierFactory,
    SklearnDataset,
    TextDataset,
    query_strategies,
)

import fastal
from fastal.adapters import skactiveml, small_text
from fastal.adapters.modal import fastal_sampling

pytestmark = pytest.mark.filterwarnings("ignore:::small_text.data.datasets")

X, Y = load_digits(return_X_y=True)
X = X / 16
EVERY = np.arange(len(X))
KNOWN = EVERY[:30]
GUIDE, NO_PROBABILITIES = LogisticRegression(C=10, tol=1e-3), LinearSVC(random_state=0)
MODELS = pytest.mark.parametrize("model", [GUIDE, NO_PROBABILITIES], ids=["guided", "own-model"])


def hidden(y, known, missing=np.nan):
    return np.where(np.isin(np.arange(len(y)), known), y, missing)


def text_classifier(model, dataset):
    return SklearnClassifierFactory(model, 10).new().fit(dataset)


# Each of these makes one query of a host, and returns positions in X.


def ask_skactiveml(X, y, known, n, model, **options):
    # The host's wrapper refuses sparse rows.
    clf = model if sparse.issparse(X) else SklearnClassifier(model)
    return skactiveml.FastalSampling(**options).query(X, hidden(y, known), clf, batch_size=n)


def ask_modal(X, y, known, n, model, **options):
    training = {"X_training": X[known], "y_training": y[known]} if len(known) else {}
    learner = ActiveLearner(clone(model), fastal_sampling, **training)
    free = np.setdiff1d(np.arange(len(y)), known)
    return free[learner.query(X[free], n_instances=n, **options)[0]]


def ask_small_text(X, y, known, n, model, **options):
    dataset, free = SklearnDataset(X, y), np.setdiff1d(np.arange(len(y)), known)
    clf = text_classifier(model, dataset[known]) if len(known) else None
    return small_text.FastalSampling(**options).query(clf, dataset, free, known, y[known], n)


@pytest.fixture(params=[ask_skactiveml, ask_modal, ask_small_text])
def ask(request):
    return request.param


# Each of these runs a host's whole loop from ten labels to a hundred, and returns their rows.


def loop_skactiveml(model, seed, is_ours):
    strategy = (skactiveml.FastalSampling if is_ours else RandomSampling)(random_state=seed)
    y, extra = (
        hidden(Y, EVERY[10 * seed :][:10]),
        {"clf": SklearnClassifier(model)} if is_ours else {},
    )
    for _ in range(6):
        batch = strategy.query(X, y, batch_size=15, **extra)
        y[batch] = Y[batch]
    return np.flatnonzero(~np.isnan(y))


def loop_modal(model, seed, is_ours):
    def at_random(learner, pool, n_instances):  # modAL has no such strategy
        return rng.choice(len(pool), n_instances, replace=False), None

    rng, known = np.random.default_rng(seed), EVERY[10 * seed :][:10]
    free = np.setdiff1d(EVERY, known)
    for _ in range(6):
        strategy = fastal_sampling if is_ours else at_random
        learner = ActiveLearner(clone(model), strategy, X[known], Y[known])
        batch, rows = learner.query(X[free], n_instances=15)
        assert (rows == X[free[batch]]).all()
        known, free = np.append(known, free[batch]), np.delete(free, batch)
    return known


def loop_small_text(model, seed, is_ours):
    np.random.seed(seed)
    strategy = small_text.FastalSampling() if is_ours else query_strategies.RandomSampling()
    learner = text_learner(model, strategy, EVERY[10 * seed :][:10])
    for _ in range(6):
        learner.update(Y[learner.query(15)])
    return learner.indices_labeled


def text_learner(model, strategy, known):
    factory = SklearnClassifierFactory(model, 10)
    return started(PoolBasedActiveLearner(factory, strategy, SklearnDataset(X, Y)), known)


def started(learner, known):
    if hasattr(learner, "initialize_data"):
        learner.initialize_data(known, learner.dataset.y[known])
    else:  # small-text 2
        learner.initialize(known)
    return learner


@MODELS
@pytest.mark.parametrize("loop", [loop_skactiveml, loop_modal, loop_small_text])
def test_a_full_loop_on_digits_beats_random(loop, model):
    def error(is_ours):
        runs = [loop(model, seed, is_ours) for seed in range(3)]
        assert [len(set(rows)) for rows in runs] == [100] * 3
        return np.mean([1 - clone(model).fit(X[rows], Y[rows]).score(X, Y) for rows in runs])

    assert error(True) < 0.75 * error(False)


@MODELS
def test_a_query_repeats_and_leaves_the_generator_alone(ask, model):
    state = np.random.RandomState(3)
    first, again = (ask(X, Y, KNOWN, 7, model, random_state=state) for _ in range(2))
    assert first.tolist() == again.tolist()
    assert len(set(first) - set(KNOWN)) == 7
    assert state.rand() == np.random.RandomState(3).rand()


@pytest.mark.parametrize("random_state", [0, None, np.random.default_rng(0)])
def test_with_no_labels_the_batch_covers_the_classes(ask, random_state):
    batch = ask(X, Y, KNOWN[:0], 30, GUIDE, random_state=random_state)
    assert len(set(batch)) == 30
    assert len(set(Y[batch])) >= 9


def test_the_classifier_guides_the_batch(ask):
    ranked = np.sort(clone(GUIDE).fit(X[KNOWN], Y[KNOWN] % 2).predict_proba(X))
    margins = ranked[:, -1] - ranked[:, -2]
    assert margins[ask(X, Y % 2, KNOWN, 20, GUIDE)].mean() < margins.mean() / 2


@pytest.mark.parametrize("contain", [np.asarray, sparse.csr_matrix])
def test_pure_diversity_is_select(ask, contain):
    batch = ask(contain(X), Y, KNOWN, 20, GUIDE, method="diversity")
    assert batch.tolist() == fastal.select(X, 20, given=KNOWN).indices.tolist()


def test_an_unknown_method_is_refused(ask):
    with pytest.raises(ValueError, match="method must be one of 'learner', 'diversity'"):
        ask(X, Y, KNOWN, 1, GUIDE, method="margin")


@MODELS
@pytest.mark.parametrize("method", ["learner", "diversity"])
def test_copies_of_two_rows_are_each_picked_once(ask, model, method):
    batch = ask(np.tile(X[:2], (6, 1)), np.tile(Y[:2], 6), KNOWN[:2], 6, model, method=method)
    assert len(set(batch) - {0, 1}) == 6


@pytest.mark.resources
@pytest.mark.parametrize(
    ("model", "method"), [(GUIDE, "learner"), (NO_PROBABILITIES, "learner"), (GUIDE, "diversity")]
)
def test_sparse_rows_are_never_made_dense(ask, model, method, rng):
    pool = sparse.csr_matrix(sparse.random_array((3000, 50_000), density=4e-4, random_state=rng))
    tracemalloc.start()
    batch = ask(pool, np.arange(3000) % 3, KNOWN, 10, model, method=method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(set(batch)) == 10
    assert peak < 100e6  # dense, it would take 1,200 MB


@pytest.mark.resources
@pytest.mark.parametrize("method", ["learner", "diversity"])
def test_a_dense_pool_is_not_copied(ask, method, rng):
    # Float64, or scikit-learn 1.6's classifier would make a copy of its own.
    pool, y = rng.random((200_000, 128)), np.arange(200_000) % 2
    learner = ActiveLearner(LogisticRegression(), fastal_sampling, pool[KNOWN], y[KNOWN])
    tracemalloc.start()
    if ask is ask_modal:  # which would copy the free rows itself
        learner.query(pool, n_instances=10, method=method)
    else:
        ask(pool, y, KNOWN, 10, LogisticRegression(), method=method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.6 * pool.nbytes


@settings(max_examples=25)
@given(st.data(), st.sampled_from(["learner", "diversity"]), st.sampled_from([None, GUIDE]))
def test_a_batch_is_distinct_candidates(data, method, model):
    known, offered = (data.draw(st.lists(st.integers(0, 39), min_size=k)) for k in (0, 1))
    n = data.draw(st.integers(1, len(set(offered))))
    strategy, y = skactiveml.FastalSampling(method), hidden(Y[:40], known)
    batch = strategy.query(
        X[:40], y, model and SklearnClassifier(model), candidates=offered, batch_size=n
    )
    assert len(batch) == len(set(batch) & set(offered)) == n


class TestSkactiveml:
    strategy, y = skactiveml.FastalSampling(), hidden(Y, KNOWN)

    def test_it_is_next_batch(self):
        # A pool that fits in the shortlist leaves nothing to chance.
        model = clone(GUIDE).fit(X[KNOWN], Y[KNOWN])
        expected = fastal.next_batch(X[:500], model.predict_proba(X[:500]), KNOWN, 10)
        for clf, fit_clf in (GUIDE, True), (model, False):
            clf = SklearnClassifier(clf)
            batch = self.strategy.query(X[:500], self.y[:500], clf, fit_clf, batch_size=10)
            assert batch.tolist() == expected.tolist()
        assert not hasattr(GUIDE, "classes_")

    @pytest.mark.parametrize("guide", [lambda **_: None, ParzenWindowClassifier])
    @pytest.mark.parametrize(
        ("labels", "missing"),
        [(Y, None), (Y, -1), (Y + 1, 0), (Y.astype(str), ""), (Y.astype(str), None)],
    )
    def test_missing_label_conventions(self, labels, missing, guide):
        strategy, y = (
            skactiveml.FastalSampling(missing_label=missing),
            hidden(labels, KNOWN, missing),
        )
        batch = strategy.query(X[:300], y[:300], guide(missing_label=missing), batch_size=5)
        expected = self.strategy.query(X[:300], self.y[:300], guide(), batch_size=5)
        assert batch.tolist() == expected.tolist()

    @pytest.mark.parametrize("clf", [None, SklearnClassifier(GUIDE)])
    def test_kinds_of_candidates(self, clf):
        def query(candidates, n):
            return self.strategy.query(X, self.y, clf, candidates=candidates, batch_size=n)

        assert set(query([9, 3, 7], 2)) < {9, 3, 7}  # the host lets labelled rows be offered
        assert query(EVERY[30:], 5).tolist() == query(None, 5).tolist()
        assert set(query(EVERY[900:1000], 5)) < set(range(900, 1000))
        assert query(pd.DataFrame(X[900:1000]), 5).tolist() == query(X[900:1000], 5).tolist()
        assert (900 + query(X[900:1000].tolist(), 5) == query(EVERY[900:1000], 5)).all()

    @pytest.mark.parametrize("candidates", [None, [40, 50, 35, 60], X[100:110]])
    def test_utilities(self, candidates):
        batch, utilities = self.strategy.query(
            X, self.y, candidates=candidates, batch_size=3, return_utilities=True
        )
        host = RandomSampling().query(X, self.y, candidates, 3, return_utilities=True)[1]
        assert utilities.shape == host.shape
        assert np.nanargmax(utilities, axis=1).tolist() == batch.tolist()
        for step, row in enumerate(utilities):
            gone = {*np.flatnonzero(np.isnan(host[0])), *batch[:step]}
            assert set(np.flatnonzero(np.isnan(row))) == gone

    @pytest.mark.parametrize("clf", [None, SklearnClassifier(GUIDE)])
    @pytest.mark.parametrize("n_left", [3, 0])
    def test_an_oversized_batch_warns_and_takes_what_is_left(self, n_left, clf):
        n = 30 + n_left
        with pytest.warns(UserWarning, match="batch_size=5"):
            batch, utilities = self.strategy.query(
                X[:n], self.y[:n], clf, batch_size=5, return_utilities=True
            )
        assert sorted(batch) == list(range(30, n))
        assert utilities.shape == (n_left, n)

    @pytest.mark.parametrize("clf", [None, SklearnClassifier(GUIDE)])
    def test_one_class_keeps_it_exploring(self, clf):
        batch = self.strategy.query(X, hidden(Y, [0, 10, 20]), clf, batch_size=20)
        assert len(set(Y[batch])) >= 8

    def test_a_host_classifier_without_probabilities_is_not_used(self):
        class Bare(SkactivemlClassifier):
            def fit(self, X, y):
                return self

        alone = self.strategy.query(X, self.y, batch_size=5).tolist()
        assert self.strategy.query(X, self.y, Bare(), batch_size=5).tolist() == alone

    @pytest.mark.parametrize(
        ("rows", "wrap"), [(X, SklearnClassifier), (sparse.csr_array(X), lambda clf: clf)]
    )
    def test_sample_weights_reach_the_classifier(self, rows, wrap):
        weights = 1.0 + 50 * (Y == 3)
        model = wrap(clone(GUIDE).fit(rows[KNOWN], Y[KNOWN], weights[KNOWN]))
        batch = self.strategy.query(rows, self.y, wrap(GUIDE), sample_weight=weights, batch_size=9)
        assert (batch == self.strategy.query(rows, self.y, model, False, batch_size=9)).all()

    def test_images_reach_the_classifier_whole(self):
        model = make_pipeline(FunctionTransformer(lambda X: X[:, :, :].reshape(-1, 64)), GUIDE)
        batch = self.strategy.query(
            X.reshape(-1, 8, 8), self.y, SklearnClassifier(model), batch_size=5
        )
        assert (
            batch == self.strategy.query(X, self.y, SklearnClassifier(GUIDE), batch_size=5)
        ).all()

    def test_a_regressor_makes_whole_numbers_amounts(self):
        def query(y, **options):
            return self.strategy.query(X[:400], y[:400], batch_size=8, **options).tolist()

        assert query(self.y, reg=NICKernelRegressor()) == query(self.y / 8) != query(self.y)

    def test_it_clones_pickles_and_nests(self):
        strategy = pickle.loads(pickle.dumps(clone(skactiveml.FastalSampling(random_state=4))))
        assert strategy.random_state == 4
        outer = SubSamplingWrapper(strategy, max_candidates=200, random_state=0)
        batch = outer.query(X, self.y, clf=SklearnClassifier(GUIDE), batch_size=5)
        assert len(set(batch) - set(KNOWN)) == 5

    @pytest.mark.parametrize(
        ("change", "message"),
        [
            ({"batch_size": 0}, "batch_size"),
            ({"y": y[:5]}, "y has 5 labels for the 1797 rows"),
            ({"sample_weight": [1, 2]}, "inconsistent numbers"),
            ({"clf": SklearnClassifier(GUIDE), "reg": NICKernelRegressor()}, "not both"),
            ({"reg": SklearnRegressor(Ridge(), missing_label=-1)}, "must be equal"),
            (
                {"y": hidden(Y, KNOWN, -1), "clf": SklearnClassifier(GUIDE, missing_label=-1)},
                "must be equal",
            ),
            ({"X": np.where(EVERY[:, None] == 99, np.nan, X)}, "row 99 of X"),
            ({"candidates": [-1]}, "candidates holds -1"),
            ({"candidates": X[:9, :3]}, "64 columns; the pool has 3"),
            ({"clf": SklearnClassifier(GUIDE, missing_label=-1)}, "must be equal"),
            (
                {"X": np.where(EVERY[:, None] == 99, np.nan, X), "clf": SklearnClassifier(GUIDE)},
                "row 99 of X",
            ),
            ({"X": np.where(EVERY[:, None] == 9, np.nan, X)}, "row 9 of the labelled rows"),
        ],
    )
    def test_bad_input(self, change, message):
        with pytest.raises(ValueError, match=message):
            self.strategy.query(**{"X": X, "y": self.y, **change})

    @pytest.mark.parametrize(
        "change",
        [
            {"clf": "state"},
            {"clf": GUIDE},
            {"clf": NICKernelRegressor()},
            {"reg": Ridge()},
            {"fit_clf": "yes"},
            {"fit_reg": np.nan},
            {"return_utilities": "yes"},
            {"batch_size": 1.2},
            {"candidates": object()},
            {"y": np.nan},
        ],
        ids=" ".join,
    )
    def test_a_wrong_type_is_the_hosts_error(self, change):
        with pytest.raises(TypeError):
            self.strategy.query(**{"X": X, "y": self.y, **change})


class TestModal:
    def learner(self, model=GUIDE, rows=X, y=Y, **options):
        return ActiveLearner(clone(model), fastal_sampling, rows[:30], y[:30], **options)

    @pytest.mark.parametrize("n", [1, 2, 3])
    def test_a_batch_of_any_size_is_read_rightly(self, n):
        batch, rows, scores = self.learner().query(X[30:], n_instances=n, return_metrics=True)
        assert batch.shape == scores.shape == (n,)
        assert (rows == X[30:][batch]).all()

    @MODELS
    @pytest.mark.parametrize("pool", [X[30:33], X[:0], []])
    def test_the_pool_runs_out(self, pool, model):
        batch = self.learner(model).query(pool, n_instances=5)[0]
        assert sorted(batch) == list(range(len(pool)))

    def test_teach_works_or_fails_in_the_host(self):
        learner = self.learner()
        batch, rows = learner.query(X[30:], n_instances=5)
        try:
            learner.teach(rows, Y[30:][batch])
        except TypeError as error:
            assert "force_all_finite" in str(error)
            pytest.xfail("modAL passes an argument that scikit-learn 1.8 removed")
        assert len(learner.X_training) == 35

    def test_an_estimator_trained_outside_the_learner_still_guides(self):
        model = clone(GUIDE).fit(X[:300], Y[:300])
        batch = ActiveLearner(model, fastal_sampling).query(X, n_instances=20)[0]
        sureness = model.predict_proba(X).max(axis=1)
        assert sureness[batch].mean() < np.quantile(sureness, 0.15)

    def test_on_transformed_reads_text(self):
        texts = [" ".join(f"p{i}" for i in np.flatnonzero(row > 0.5)) for row in X[:300]]
        pipeline = make_pipeline(TfidfVectorizer(), GUIDE)
        learner = self.learner(pipeline, texts, on_transformed=True)
        batch, chosen = learner.query(texts[30:], n_instances=5)
        rows = learner.estimator[0].transform(texts)
        assert batch.tolist() == self.learner(rows=rows).query(rows[30:], 5)[0].tolist()
        assert chosen == [texts[30 + at] for at in batch]
        with pytest.raises(ValueError, match="on_transformed=True"):
            self.learner(pipeline, texts).query(texts[30:])

    def test_on_transformed_before_any_label(self):
        pipeline = make_pipeline(FunctionTransformer(), GUIDE)
        learner = ActiveLearner(clone(pipeline), fastal_sampling, on_transformed=True)
        assert len(set(learner.query(X, 5)[0])) == 5

    def test_a_frame_gives_positions(self, rng):
        frame = pd.DataFrame(X, rng.permutation(len(X))).add_prefix("pixel")
        batch, rows = self.learner(rows=frame, y=pd.Series(Y)).query(frame[30:], 5)
        assert batch.tolist() == self.learner().query(X[30:], 5)[0].tolist()
        assert rows.equals(frame[30:].iloc[batch])

    def test_a_committee_of_twins_chooses_as_one(self):
        committee = Committee([self.learner(), self.learner()], fastal_sampling)
        batch = committee.query(X[30:], n_instances=5)[0]
        assert batch.tolist() == self.learner().query(X[30:], 5)[0].tolist()

    @pytest.mark.parametrize(
        ("model", "options"), [(NO_PROBABILITIES, {}), (GUIDE, {"method": "diversity"})]
    )
    def test_every_members_rows_count(self, model, options):
        members = [self.learner(model, X[at:], Y[at:]) for at in (0, 20)]
        batch = Committee(members, fastal_sampling).query(X[50:], n_instances=9, **options)[0]
        alone = ActiveLearner(clone(model), fastal_sampling, X[:50], Y[:50])
        assert batch.tolist() == alone.query(X[50:], 9, **options)[0].tolist()

    def test_a_committee_with_an_untaught_member(self):
        committee = Committee([ActiveLearner(clone(GUIDE)), self.learner()], fastal_sampling)
        batch = committee.query(X[30:], n_instances=5)[0]
        assert batch.tolist() == self.learner(NO_PROBABILITIES).query(X[30:], 5)[0].tolist()

    def test_a_deep_learner_guides_though_it_keeps_no_rows(self):
        class Network(LogisticRegression):
            def initialize(self):
                pass

        learner = DeepActiveLearner(Network(C=10, tol=1e-3), fastal_sampling)
        assert len(set(learner.query(X, n_instances=20)[0])) == 20
        sureness = learner.fit(X[:300], Y[:300]).predict_proba(X).max(axis=1)
        assert sureness[learner.query(X, n_instances=20)[0]].mean() < np.quantile(sureness, 0.15)

    def test_one_hot_rows_and_a_column_are_classes(self):
        class Network:
            def fit(self, X, y):
                return self

        expected = self.learner(NO_PROBABILITIES).query(X[30:], 5)[0].tolist()
        for y in Y[:, None], np.eye(10)[Y]:
            learner = ActiveLearner(Network(), fastal_sampling, X[:30], y[:30])
            assert learner.query(X[30:], 5)[0].tolist() == expected

    def test_regressors_are_shown_where_the_curve_is_unknown(self):
        line = np.linspace(0, 1, 300)[:, None]
        member = self.learner(Ridge(), line[::5], np.sin(9 * line[::5, 0]))
        for learner in member, CommitteeRegressor([member, member], fastal_sampling):
            assert (learner.query(line, n_instances=4)[1] > 0.5).sum() >= 3

    def test_tags_go_to_our_own_model(self):
        tags = np.c_[Y % 2, Y > 4]
        batch = self.learner(KNeighborsClassifier(), y=tags).query(X[30:], 5)[0]
        dataset, y = SklearnDataset(X, Y), sparse.csr_matrix(tags[KNOWN])
        expected = small_text.FastalSampling().query(None, dataset, EVERY[30:], KNOWN, y, 5)
        assert (30 + batch).tolist() == expected.tolist()

    def test_several_numbers_a_row_need_pure_diversity(self):
        learner = self.learner(Ridge(), y=X[:, 20:22])
        with pytest.raises(ValueError, match="method='diversity'"):
            learner.query(X[30:], 5)
        assert len(learner.query(X[30:], 5, method="diversity")[0]) == 5


class TestSmallText:
    strategy, dataset = small_text.FastalSampling(), SklearnDataset(X, Y, np.arange(10))

    def query(self, clf, dataset, known=KNOWN, **options):
        return self.strategy.query(clf, dataset, EVERY[30:], known, Y[known], **options).tolist()

    @MODELS
    def test_ignored_rows_stay_out(self, model):
        learner = text_learner(model, self.strategy, KNOWN)
        first = learner.query(10)
        learner.update(np.where(np.arange(10) < 5, LABEL_IGNORED, Y[first]))
        assert len(set(learner.query(len(X) - 45)) - {*first, *KNOWN}) == len(X) - 45

    def test_labels_line_up_with_unsorted_indices(self, rng):
        shuffled = self.query(None, self.dataset, rng.permutation(KNOWN))
        assert shuffled == self.query(None, self.dataset)

    @pytest.mark.parametrize(
        ("free", "error"), [(EVERY[:0], EmptyPoolException), (EVERY[30:33], PoolExhaustedException)]
    )
    def test_the_hosts_errors_when_the_pool_runs_out(self, free, error):
        with pytest.raises(error):
            self.strategy.query(None, self.dataset, free, KNOWN, Y[KNOWN], 5)

    def test_the_last_rows(self):
        learner = text_learner(GUIDE, self.strategy, EVERY[3:])
        assert sorted(learner.query(3)) == [0, 1, 2]

    def test_sources_of_embeddings(self):
        clf = text_classifier(GUIDE, self.dataset[KNOWN])
        found, texts = clf.predict_proba(self.dataset), TextDataset(["text"] * len(X), Y)

        class Plain:
            def predict_proba(self, dataset):
                return found

        class Embeds(Plain):
            def embed(self, dataset):
                return X

        class EmbedsAndPredicts:
            predict_proba = None  # a second pass through a network would be costly

            def embed(self, dataset, return_proba, layer):
                return X, found

        expected = self.query(clf, self.dataset)
        assert self.query(Plain(), texts, embeddings=X) == expected
        assert self.query(Embeds(), texts) == expected
        assert self.query(EmbedsAndPredicts(), texts, embed_kwargs={"layer": 1}) == expected
        with pytest.raises(ValueError, match="holds text"):
            self.query(Plain(), texts)
        with pytest.raises(ValueError, match="embeddings has 40 rows"):
            self.query(Plain(), texts, embeddings=X[:40])

    def test_another_representation(self):
        learner = text_learner(GUIDE, self.strategy, KNOWN)
        assert learner.query(10, representation=X).tolist() == self.query(None, self.dataset)

    def test_a_multi_label_loop(self):
        tags = sparse.csr_matrix(np.c_[Y % 2, Y > 4, Y % 3 == 0])
        factory = SklearnClassifierFactory(GUIDE, 3, kwargs={"multi_label": True})
        learner = started(
            PoolBasedActiveLearner(factory, self.strategy, SklearnDataset(X, tags)), KNOWN
        )
        for _ in range(2):
            learner.update(tags[learner.query(15)])
        assert len(set(learner.indices_labeled)) == 60

    def test_the_learner_saves_and_nests(self, tmp_path):
        outer = query_strategies.SubsamplingQueryStrategy(self.strategy, 300)
        # small-text 1 saves to a file, and 2 to a folder.
        path = tmp_path / "file" if hasattr(PoolBasedActiveLearner, "initialize_data") else tmp_path
        text_learner(GUIDE, outer, KNOWN).save(path)
        learner = PoolBasedActiveLearner.load(path)
        assert len(set(learner.query(5)) - set(KNOWN)) == 5
        assert "FastalSampling(method='learner')" in str(learner.query_strategy)
