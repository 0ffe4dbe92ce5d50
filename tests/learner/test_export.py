import pickle
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fastal
from fastal import FastalError, Learner


@pytest.fixture
def frame(rng):
    return pd.DataFrame(
        {
            "size": np.where(rng.random(600) < 0.1, np.nan, rng.standard_normal(600)),
            "colour": rng.choice(["red", "green", "blue"], 600),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=600), "D"),
        },
        [f"r{row}" for row in range(600)],
    )


def taught(X, labels, **options):
    learner = Learner(X, **options)
    learner.tell(getattr(X, "index", range(200))[:200], labels[:200])
    return learner


def test_a_model_labels_raw_rows_as_its_learner_does(frame, tmp_path):
    y = np.where(frame.colour == "red", "a", np.where(frame["size"] > 0, "b", "c"))
    learner, new = taught(frame[:400], y, classes=["c", "unused", "b", "a"]), frame[400:]
    learner.export(tmp_path / "model.npz")
    model = fastal.load_model(tmp_path / "model.npz")
    assert model.classes.tolist() == ["c", "unused", "b", "a"]
    np.testing.assert_array_equal(
        model.predict_proba(new.iloc[:, ::-1]), learner.predict_proba(new)
    )
    assert np.mean(model.predict(new) == y[400:]) > 0.9


def test_a_frames_learner_grows_is_saved_and_moves_to_new_features(frame, tmp_path):
    y = (frame.colour == "red").to_numpy()
    learner = taught(frame[:400], y)
    pending = learner.ask(5)
    assert learner.add(frame[400:]).tolist() == frame.index[400:].tolist()
    with pytest.raises(FastalError, match="'r599'"):
        learner.add(frame[599:])
    learner.save(tmp_path / "a.db")
    twin = Learner.load(tmp_path / "a.db", frame)
    np.testing.assert_allclose(twin.predict_proba(), learner.predict_proba(), atol=1e-6)
    twin.replace_pool(1.0 * y[:, None])
    twin.save(tmp_path / "a.db")
    twin = Learner.load(tmp_path / "a.db", 1.0 * y[:, None])
    assert twin.encoder is None and set(twin.pending) == set(pending)
    np.testing.assert_array_equal(twin.predict(), y)


@pytest.mark.parametrize("task", ["regression", "multilabel", "sparse"])
def test_every_kind_of_model_survives_the_file(task, rng, tmp_path):
    X = rng.standard_normal((300, 3))
    if task == "sparse":
        X = sparse.random_array((300, 3000), density=0.01, format="csr", random_state=0)
        learner = taught(X, [(1, "x"), 2] * 100)
    else:
        labels = X[:, 0] if task == "regression" else [set(np.flatnonzero(x > 0)) for x in X]
        learner = taught(X, labels, task=task)
    learner.export(tmp_path / "model.npz")
    model = fastal.load_model(tmp_path / "model.npz")
    assert model.predict(X).tolist() == learner.predict(X).tolist()
    if task == "regression":
        np.testing.assert_array_equal(model.predict_interval(X), learner.predict_interval(X))


def test_new_rows_are_checked(rng, tmp_path):
    X = pd.DataFrame(rng.standard_normal((300, 2)), columns=["a", "b"])
    taught(X, (X.a > 0).to_numpy()).export(tmp_path / "model.npz")
    model = fastal.load_model(tmp_path / "model.npz")
    for rows, cause in [
        (X[["b", "a"]], "column 'b'"),
        ([[1]], "1 columns"),
        ([[1, np.inf]], "row 0"),
    ]:
        with pytest.raises(FastalError, match=cause):
            model.predict(rows)


def test_export_replaces_only_a_model(rng, tmp_path):
    X = rng.standard_normal((300, 2))
    learner = taught(X, X[:, 0] > 0)
    for _ in range(2):
        learner.export(tmp_path / "model.npz")
    np.savez(tmp_path / "pool.npz", X=X)
    with pytest.raises(FileExistsError):
        learner.export(tmp_path / "pool.npz")
    with pytest.raises(FastalError, match="not a model"):
        fastal.load_model(tmp_path / "pool.npz")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.npz", "pool.npz"]


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


def test_a_damaged_model_is_refused_and_no_pickle_is_loaded(rng, tmp_path):
    X, path = rng.standard_normal((300, 2)), tmp_path / "model.npz"
    taught(X, X[:, 0] > 0).export(path)
    whole, arrays = path.read_bytes(), dict(np.load(path))
    for change in ({"weights": np.array([Trap()])}, {"weights": arrays["weights"][1:]}):
        np.savez(path, **arrays | change)
        with pytest.raises(FastalError, match="damaged"):
            fastal.load_model(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("fastal_model.npy", pickle.dumps(Trap()))
    for content in (path.read_bytes(), whole[:-100], whole[:500] + bytes(50) + whole[550:]):
        path.write_bytes(content)
        with pytest.raises(FastalError):
            fastal.load_model(path)


def test_no_cell_of_a_table_is_in_the_file_as_text(rng, tmp_path, caplog):
    table = pd.DataFrame(
        {
            "email": rng.choice(["ann@example.com", "bob@example.com", "cy@example.com"], 200),
            "paid": rng.choice(["yes", "no"], 200),
            "age": ["withheld by ann", *map(str, rng.integers(18, 80, 199))],
        }
    )
    learner = Learner(table)
    learner.tell(range(60), (table["email"] == "bob@example.com")[:60])
    with caplog.at_level("INFO", "fastal"):
        learner.export(tmp_path / "model.npz")
    with np.load(tmp_path / "model.npz") as arrays:
        stored = b"".join(array.tobytes() for array in arrays.values())
    assert b"example.com" not in stored and b"withheld" not in stored
    assert "rows of the pool" in caplog.text and "salted hashes" in caplog.text
    later = table.assign(paid=table["paid"] == "yes")
    np.testing.assert_array_equal(
        fastal.load_model(tmp_path / "model.npz").predict_proba(later), learner.predict_proba(table)
    )


@pytest.fixture
def exported(rng, tmp_path):
    X = rng.standard_normal((80, 2))
    learner = Learner(X)
    learner.tell(range(80), X[:, 0] > 0)
    learner.export(tmp_path / "model.npz")
    return tmp_path / "model.npz", X, learner.predict_proba(X)


def test_a_flipped_bit_in_the_directory_is_refused_or_harmless(exported):
    path, X, expected = exported
    whole, n_refused = path.read_bytes(), 0
    start = whole.index(b"PK\x01\x02")
    for bit in range(8 * start, 8 * len(whole), 13):
        spoilt = bytearray(whole)
        spoilt[bit // 8] ^= 1 << bit % 8
        path.write_bytes(spoilt)
        try:
            np.testing.assert_array_equal(fastal.load_model(path).predict_proba(X), expected)
        except FastalError:
            n_refused += 1
    assert n_refused > 100


@pytest.mark.resources
@pytest.mark.parametrize("name", ["weights", "scaling.centre", "fastal_model", "padding"])
def test_a_file_that_unpacks_to_far_more_is_refused_first(name, exported):
    path = exported[0]
    with np.load(path) as arrays:
        np.savez_compressed(path, **{**arrays, name: np.zeros(2**27, np.uint8)})
    tracemalloc.start()
    try:
        with pytest.raises(FastalError, match="unpacks to"):
            fastal.load_model(path)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_a_model_of_very_many_sparse_columns_is_not_taken_for_such_a_file(rng, tmp_path):
    X = sparse.random_array((30, 2**22), density=2**-20, format="csr", random_state=rng)
    learner = Learner(X)
    learner.tell(range(30), np.arange(30) % 2)
    learner.export(tmp_path / "model.npz")
    assert len(fastal.load_model(tmp_path / "model.npz").predict(X)) == 30


def test_a_model_of_the_first_format_predicts_as_it_did():
    folder = Path(__file__).parents[1] / "fixtures" / "model1"
    table = pd.read_csv(folder / "rows.csv")
    chances = fastal.load_model(folder / "model.npz").predict_proba(table)
    np.testing.assert_allclose(chances[:, 1], table["chance"], atol=1e-4)


def test_a_model_keeps_the_name_of_its_id_column(rng, tmp_path):
    learner = taught(rng.random((300, 2)), np.arange(300) % 2)
    learner.export(tmp_path / "model.npz", id_column="ticket")
    fastal.load_model(tmp_path / "model.npz").save(tmp_path / "copy.npz")
    assert fastal.load_model(tmp_path / "copy.npz").id_column == "ticket"
    older = Path(__file__).parent.parent / "fixtures/model1/model.npz"
    assert fastal.load_model(older).id_column is None
