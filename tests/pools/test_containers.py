"""Every kind of container, through every entry point, against the plain array."""

import subprocess
import sys
from datetime import date, timedelta
from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from modAL.models import ActiveLearner
from scipy import sparse
from sklearn.svm import LinearSVC

import fastal
from fastal.adapters import modal, skactiveml, small_text
from fastal.adapters.sklearn import ActiveClassifier
from fastal.pools import as_matrix

# Small whole numbers, which every element type holds exactly, in distinct rows.
_rng = np.random.default_rng(0)
PLAIN = (_rng.integers(1, 100, (60, 4)) * (_rng.random((60, 4)) < 0.9)).astype(float)
Y = (PLAIN[:, 0] > PLAIN[:, 1]).astype(int)
PROBABILITIES = _rng.dirichlet([1, 1], 60)
KNOWN = np.arange(12)
NAMES = list("abcd")
BACK = np.arange(59, -1, -1, dtype=np.int32)


def torch():
    return pytest.importorskip("torch")


def frame(X):
    return pd.DataFrame(X, columns=NAMES)


def read_only(X):
    X.flags.writeable = False
    return X


def fixed_lists(X):
    return pa.FixedSizeListArray.from_arrays(X.ravel(), X.shape[1])


def in_pandas(column):
    return pd.DataFrame({"v": pd.arrays.ArrowExtensionArray(column)})


def untidy_csr(X):
    """Store each entry as two halves, with the columns in falling order."""
    columns = np.tile([3, 2, 1, 0], 2 * len(X))
    halves = np.tile(X[:, ::-1] / 2, 2).ravel()
    return sparse.csr_matrix((halves, columns, 8 * np.arange(len(X) + 1)), X.shape)


CONTAINERS = {
    "list": np.ndarray.tolist,
    "matrix": lambda X: X.view(np.matrix),
    "fortran": np.asfortranarray,
    "int64": lambda X: X.astype(np.int64),
    "uint8": lambda X: X.astype(np.uint8),
    "float16": lambda X: X.astype(np.float16),
    "object": lambda X: X.astype(object),
    "read-only": read_only,
    "strided": lambda X: X.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "masked": np.ma.array,
    "csr": sparse.csr_matrix,
    "csr-untidy": untidy_csr,
    "csr-int": lambda X: sparse.csr_array(X.astype(np.int8)),
    "csc": sparse.csc_array,
    "coo": sparse.coo_matrix,
    "lil": sparse.lil_array,
    "pandas": frame,
    "pandas-mixed": lambda X: frame(X).astype({"a": "int16", "b": "float32", "c": object}),
    "pandas-nullable": lambda X: frame(X).astype({"a": "Int64", "b": "Float32"}),
    "pandas-arrow": lambda X: frame(X).astype("float64[pyarrow]"),
    "pandas-sparse": lambda X: pd.DataFrame.sparse.from_spmatrix(sparse.csr_matrix(X)),
    "pandas-vectors": lambda X: pd.Series(list(X)),
    "polars": lambda X: pl.DataFrame(X, NAMES).cast({"a": pl.Int32}),
    "polars-vectors": lambda X: pl.DataFrame({"a": X[:, 0], "rest": X[:, 1:]}),
    "polars-series": pl.Series,
    "arrow-table": lambda X: pa.table(list(X.T), NAMES),
    "arrow-batch": lambda X: pa.record_batch(list(X.T), NAMES),
    "arrow-lists": lambda X: pa.array(X.tolist()),
    "arrow-sliced": lambda X: fixed_lists(np.vstack([X[:3], X]))[3:],
    "arrow-chunked": lambda X: pa.chunked_array([fixed_lists(X[:7]), fixed_lists(X[7:])]),
    "arrow-views": lambda X: pa.ListViewArray.from_arrays(4 * BACK, [4] * 60, X[::-1].ravel()),
    "pandas-views": lambda X: in_pandas(pa.array(X.tolist(), pa.large_list_view(pa.float32()))),
    "arrow-tensors": pa.FixedShapeTensorArray.from_numpy_ndarray,
    "torch": lambda X: torch().tensor(X),
    "torch-bfloat16": lambda X: torch().tensor(X).bfloat16(),
    "torch-grad": lambda X: torch().tensor(X, requires_grad=True),
}


def with_learner(learner, X):
    first = learner.ask(12)
    learner.tell(first, Y[first])
    return [*first, *learner.ask(4), *learner.predict(X)]


def with_modal(X):
    learner = ActiveLearner(LinearSVC(), X_training=PLAIN[KNOWN], y_training=Y[KNOWN])
    return modal.fastal_sampling(learner, X, 4)[0]


def with_estimator(X):
    model = ActiveClassifier(budget=12, batch_size=6).fit(X, Y)
    return [*model.selected_, *model.predict(X)]


ENTRY_POINTS = {
    "select": lambda X: fastal.select(X, 8, given=[3]).indices,
    "diversity": lambda X: fastal.diversity(X, X),
    "Learner": lambda X: with_learner(fastal.Learner(X), X),
    "StagedLearner": lambda X: with_learner(fastal.StagedLearner(X), X),
    "next_batch": lambda X: fastal.next_batch(X, PROBABILITIES, KNOWN, 4),
    "skactiveml": lambda X: skactiveml.FastalSampling().query(
        X, np.where(np.arange(60) < 12, Y, np.nan), batch_size=4
    ),
    "modal": with_modal,
    "small_text": lambda X: small_text.FastalSampling().query(
        None, X, np.arange(12, 60), KNOWN, Y[KNOWN], 4
    ),
    "estimator": with_estimator,
}


def snapshot(X):
    """Record the values, and for a sparse matrix how they are stored."""
    rows = as_matrix(X)
    parts = (rows.data, rows.indices, rows.indptr) if sparse.issparse(rows) else (rows,)
    return [part.tolist() for part in parts]


@pytest.fixture(scope="module", params=ENTRY_POINTS)
def entry(request):
    return ENTRY_POINTS[request.param]


@pytest.fixture(scope="module")
def expected(entry):
    return entry(PLAIN)


@pytest.mark.parametrize("kind", CONTAINERS)
def test_a_container_gives_the_plain_result_and_is_unchanged(entry, expected, kind):
    X = CONTAINERS[kind](PLAIN.copy())
    before = snapshot(X)
    np.testing.assert_allclose(entry(X), expected, rtol=1e-9)
    assert snapshot(X) == before


BAD_COLUMNS = {
    "text": ["x"] * 60,
    "digits": ["12"] * 60,
    "late-text": pd.Series([None] * 59 + ["x"], dtype="string"),
    "category": pd.Categorical(["x", "y"] * 30),
    "number-category": pd.Categorical([1, 2] * 30),
    "date": [date(2020, 1, 1)] * 60,
    "time": pd.date_range("2020", periods=60),
    "zoned-time": pd.date_range("2020", periods=60, tz="UTC"),
    "duration": [timedelta(1)] * 60,
    "ragged": [[1.0], [1.0, 2.0]] * 30,
}
FRAMES = {"pandas": pd.DataFrame.copy, "polars": pl.from_pandas, "arrow": pa.table}


@pytest.mark.parametrize("library", FRAMES)
@pytest.mark.parametrize("name", [name for name in ENTRY_POINTS if name != "Learner"])
def test_a_text_column_is_named_by_what_does_not_encode_frames(name, library):
    with pytest.raises(ValueError, match=r"column 'city' .* text, such as 'Oslo'"):
        ENTRY_POINTS[name](FRAMES[library](frame(PLAIN).assign(city="Oslo")))


@pytest.mark.parametrize(
    ("library", "kind"),
    # Polars has no categories of numbers.
    [(f, c) for f in FRAMES for c in BAD_COLUMNS if (f, c) != ("polars", "number-category")],
)
def test_a_column_that_is_not_numbers_is_named(library, kind):
    X = FRAMES[library](frame(PLAIN).assign(odd=BAD_COLUMNS[kind]))
    with pytest.raises(ValueError, match="column 'odd' of X holds"):
        fastal.select(X, 1)


@pytest.mark.parametrize("library", FRAMES)
@pytest.mark.parametrize("kind", ["Int64", "Float64", "boolean", "int64[pyarrow]"])
def test_a_missing_cell_names_its_row(library, kind):
    column = pd.array([1] * 41 + [None] + [0] * 18, dtype=kind)
    with pytest.raises(ValueError, match="row 41 of X holds NaN"):
        fastal.select(FRAMES[library](frame(PLAIN).assign(e=column)), 1)


VECTORS = {
    "list": list,
    "objects": lambda rows: np.array(rows, object),
    "pandas": lambda rows: pd.DataFrame({"a": 1, "v": rows}),
    "pandas-arrays": lambda rows: pd.Series([row and np.array(row, "f4") for row in rows]),
    "pandas-arrow": lambda rows: in_pandas(pa.array(rows)),
    "polars": lambda rows: pl.DataFrame({"v": rows}),
    "arrow": lambda rows: pa.table(
        {"v": pa.chunked_array([pa.array(rows)[:2], pa.array(rows)[2:]])}
    ),
    "arrow-views": lambda rows: pa.array(rows, pa.list_view(pa.float32())),
}


@pytest.mark.parametrize("container", VECTORS)
@pytest.mark.parametrize("row", [0, 3])
@pytest.mark.parametrize("odd", [None, [], [1.0], [1.0, 2.0, 3.0], [1.0, None]])
def test_a_missing_or_ragged_vector_names_its_row(container, row, odd):
    rows = [[1.0, 2.0]] * 5
    rows[row] = odd
    with pytest.raises(fastal.FastalError, match=f"row {row} of"):
        fastal.select(VECTORS[container](rows), 1)


@pytest.mark.parametrize("layout", ["csr", "csc", "bsr", "coo"])
@pytest.mark.parametrize("index", [-1, 4, 10**9])
def test_a_sparse_index_out_of_range_is_refused(layout, index):
    X = sparse.csr_array(np.eye(3, 4)).asformat(layout)
    (X.col if layout == "coo" else X.indices)[1] = index
    with pytest.raises(fastal.FastalError, match="X is not a valid sparse matrix"):
        fastal.select(X, 1)


@pytest.mark.parametrize("indptr", [[0, 9, 2, 3], [0, 1, 2, 9], [0, 9, 0, 0], [-1, 1, 2, 3]])
def test_sparse_row_pointers_out_of_order_are_refused(indptr):
    X = sparse.csr_array(np.eye(3, 4))
    X.indptr[:] = indptr
    with pytest.raises(fastal.FastalError, match="X is not a valid sparse matrix"):
        fastal.select(X, 1)


class GpuArray:
    """Stands in for an array on a GPU, whose values only its library's copying method gives."""

    dtype, layout, device = "torch.float64", "torch.strided", SimpleNamespace(type="cuda")

    def __array__(self, *_, **__):
        raise TypeError("copy it to the host first")

    def detach(self):
        return self

    def cpu(self):
        return SimpleNamespace(dtype=self.dtype, numpy=self.get)

    def get(self):
        return PLAIN


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_an_array_on_a_gpu_is_copied_to_the_host(library):
    X = type("Array", (GpuArray,), {"__module__": library})()
    np.testing.assert_array_equal(as_matrix(X), PLAIN)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_every_entry_point_names_a_bad_row(entry, value):
    X = PLAIN.copy()
    X[41, 2] = value
    with pytest.raises(ValueError, match="row 41 of"):
        entry(X)


@pytest.mark.parametrize("make", [fastal.Learner, fastal.StagedLearner])
def test_a_pandas_index_gives_a_learners_ids(make, rng):
    X = frame(PLAIN).set_axis([f"row{i}" for i in rng.permutation(60)])
    learner, positions = make(X), make(PLAIN).ask(12)
    ids = learner.ask(12)
    assert ids.tolist() == X.index[positions].tolist()
    learner.tell(ids, Y[positions])
    assert dict(zip(*learner.labelled, strict=True)) == dict(zip(ids, Y[positions], strict=True))
    with pytest.raises(ValueError, match="column 'd' where the pool has 'a'"):
        learner.predict(X[NAMES[::-1]])


@pytest.mark.parametrize("name", [name for name in ENTRY_POINTS if "Learner" not in name])
def test_the_rest_ignore_a_pandas_index(name, rng):
    run = ENTRY_POINTS[name]
    np.testing.assert_allclose(run(frame(PLAIN).set_axis(rng.permutation(60))), run(PLAIN))


@pytest.mark.parametrize("kind", ["list", "torch-grad", "torch-bfloat16", "pandas", "polars"])
def test_probabilities_come_in_any_container(kind):
    eighths = np.random.default_rng(0).multinomial(8, [0.25] * 4, 60) / 8
    found = CONTAINERS[kind](eighths) if kind != "polars" else pl.DataFrame(eighths)
    batch = fastal.next_batch(PLAIN, found, KNOWN, 5)
    assert batch.tolist() == fastal.next_batch(PLAIN, eighths, KNOWN, 5).tolist()


@pytest.mark.parametrize(
    "wrap",
    [
        lambda X: X.view(np.matrix),
        lambda X: pd.DataFrame(X, copy=False),
        pl.Series,
        fixed_lists,
        lambda X: pa.table({"vector": fixed_lists(X)}),
        lambda X: torch().from_numpy(X).requires_grad_(),
    ],
)
def test_a_block_of_numbers_is_not_copied(wrap):
    X = PLAIN.astype(np.float32)
    assert np.shares_memory(as_matrix(wrap(X)), X)


def test_sparse_containers_stay_sparse():
    X = sparse.csr_matrix(PLAIN)
    assert np.shares_memory(as_matrix(X).data, X.data)
    assert sparse.issparse(as_matrix(CONTAINERS["pandas-sparse"](PLAIN)))


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"a": [True, False], "b": [2, 3]}),
        pd.DataFrame({"a": pd.array([True, False]), "b": [Decimal(2), Decimal(3)]}),
        pd.DataFrame([[1, 2], [0, 3]]).astype(pd.SparseDtype(int, 3)),
        pl.DataFrame({"a": [True, False], "b": [Decimal(2), Decimal(3)]}),
        pa.table([[True, False], [2, 3]], ["twin", "twin"]),
        pd.Series([np.array([True, 2]), np.array([0.0, 3.0])]),
    ],
)
def test_unusual_columns_keep_their_values(X):
    assert as_matrix(X).tolist() == [[1, 2], [0, 3]]


def test_a_first_vector_of_integers_does_not_round_the_rest():
    assert as_matrix(pd.Series([np.array([1, 2]), np.array([0.5, 3])]))[1, 0] == 0.5


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: [1.0, 2.0], "two dimensions"),
        (lambda: pd.Series([1.0, 2.0]), "two dimensions"),
        (lambda: sparse.coo_array(np.ones(3)), "two dimensions"),
        (lambda: np.ones((2, 2, 2)), "two dimensions"),
        (lambda: None, "two dimensions"),
        (pd.DataFrame, "at least one column"),
        (pl.DataFrame, "at least one column"),
        (lambda: [[1, [2]], [1, 2]], "flat lists of numbers"),
        (lambda: [[1, "x"], [2, "y"]], "column 1 of X holds text"),
        (lambda: ["a sentence", "another"], "holds text, such as 'a sentence'"),
        (lambda: np.ones((2, 2), complex), "real numbers, not complex"),
        (lambda: np.ones((2, 2), np.dtype(float).newbyteorder()), "byte order"),
        (lambda: np.ma.masked_equal([[1, 2], [3, 4]], 4), "row 1 of X has a masked value"),
        (lambda: pl.LazyFrame({"a": [1]}), "collect it"),
        (lambda: torch().eye(2).to_sparse(), "dense tensor that holds its values"),
        (lambda: torch().eye(2, device="meta"), "dense tensor that holds its values"),
    ],
)
def test_what_cannot_be_a_pool_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        fastal.select(make(), 1)


@given(
    arrays(
        st.sampled_from([np.bool_, np.int8, np.uint32, np.float32, np.float64]),
        array_shapes(min_dims=2, max_dims=2),
    ),
    st.sampled_from(list(FRAMES.values())),
)
def test_frames_keep_every_value(X, convert):
    np.testing.assert_array_equal(as_matrix(convert(pd.DataFrame(X).add_prefix("c"))), X)


def test_selecting_loads_no_other_library():
    code = "import sys, fastal; fastal.select([[1, 2], [3, 4]], 1); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    others = "dask matplotlib modAL pandas polars pyarrow skactiveml sklearn small_text torch"
    assert "fastal.selector.api" in loaded
    assert not set(others.split()) & set(loaded)


def test_diversity_names_columns_that_are_out_of_order():
    with pytest.raises(ValueError, match="S has the column 'd' where X has 'a'"):
        fastal.diversity(frame(PLAIN), frame(PLAIN)[NAMES[::-1]])


def test_the_gaps_of_a_sparse_frame_that_is_filled_with_nan_are_missing_values(rng):
    dense = pd.DataFrame(rng.random((40, 3)), columns=["a", "b", "c"]).mask(lambda own: own < 0.3)
    frame = dense.astype(pd.SparseDtype(float))
    np.testing.assert_array_equal(fastal.Learner(frame).ask(5), fastal.Learner(dense).ask(5))
    with pytest.raises(ValueError, match=r"row \d+ of X"):
        fastal.select(frame, 2)
