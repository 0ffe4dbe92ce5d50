import datetime
import json
import subprocess
import sys
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fastal.errors import FastalError
from fastal.features import Encoder, encode
from fastal.files import read_table


@pytest.fixture
def table(rng):
    return pd.DataFrame(
        {
            "customer_id": rng.integers(10**6, size=200),
            "age": np.where(rng.random(200) < 0.1, np.nan, rng.integers(18, 80, 200)),
            "plan": rng.choice(["basic", "plus", "pro", None], 200),
            "active": rng.random(200) < 0.5,
            "joined": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(900, size=200), "D"),
            "label": rng.integers(2, size=200),
        }
    )


def rows_of(cells, later=None, **options):
    return Encoder({"a": cells}, **options).transform(cells if later is None else later)


def test_numbers_and_categories_match_scikit_learn(rng):
    numbers, colours = rng.normal(5e6, 3, 100), rng.permutation(np.repeat([*"abc"], [50, 30, 20]))
    assert np.allclose(rows_of(numbers), StandardScaler().fit_transform(numbers[:, None]))
    assert (rows_of(colours) == OneHotEncoder().fit_transform(colours[:, None]).toarray()).all()


def test_each_column_is_described(table):
    assert Encoder(table).describe() == {
        "age": f"number, {table.age.isna().sum()} missing",
        "plan": f"category of 3, {table.plan.isna().sum()} missing",
        "active": "category of 2",
        "joined": "date, weekday, season",
        "customer_id": "left out: it is named like an id or a label",
        "label": "left out: it is named like an id or a label",
    }


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        pa.Table.from_pandas,
        lambda t: t.convert_dtypes(),
        lambda t: t.convert_dtypes(dtype_backend="pyarrow"),
        lambda t: t.astype({"plan": "category", "active": object}),
        lambda t: t.astype(str),
        lambda t: t.to_dict("list"),
        lambda t: t.to_dict("records"),
        lambda t: t.assign(joined=t.joined.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        lambda t: t.assign(joined=t.joined.dt.date, plan=" " + t.plan.str.upper()),
    ],
)
def test_the_container_and_the_spelling_make_no_difference(table, convert):
    encoder = Encoder(table)
    expected = encoder.transform(table)
    assert np.array_equal(encoder.transform(convert(table)), expected)
    assert np.array_equal(Encoder(convert(table)).transform(convert(table)), expected)


def test_a_saved_encoder_gives_the_same_rows_for_any_order_of_columns(table):
    encoder = Encoder(table)
    saved = Encoder.from_dict(json.loads(json.dumps(encoder.to_dict(), allow_nan=False)))
    later = table.drop(columns="label").iloc[7:9, ::-1].rename(columns=str.upper).assign(more=1)
    later["ACTIVE"] = later.ACTIVE.map({True: "Yes", False: "no"})
    assert np.array_equal(saved.transform(later), encoder.transform(table)[7:9])
    assert saved.describe() == encoder.describe()


def test_unseen_categories_take_no_side_and_are_counted():
    assert rows_of([*"aab"], [*"abz"]).tolist() == [[0], [1], [0.5]]
    encoder = Encoder({"a": [*"aabc"]})
    assert encoder.transform(["z", "b", None]).tolist() == [[0, 0, 0], [0, 1, 0], [0, 0, 0]]
    assert encoder.notes == ["a: 2 rows with a value that the first table lacked"]


def test_rare_categories_share_a_column():
    rows = rows_of([f"v{i}" for i in range(130) for _ in range(5 if i < 100 else 3)])
    assert rows.sum(axis=0).tolist() == [5] * 100 + [90]


def test_a_missing_number_is_the_median_with_a_flag():
    rows = rows_of([1, 2, 4, None, np.inf])
    assert rows[:, 1].tolist() == [0, 0, 0, 1, 1]
    assert rows[3, 0] == rows[4, 0] == rows[1, 0]


def test_one_huge_value_does_not_flatten_its_column(rng):
    assert rows_of(np.append(rng.normal(size=999), 1e12))[:-1].std() > 0.5


def test_dates_a_week_apart_share_their_weekday():
    rows = rows_of(np.datetime64("2024-01-01") + np.arange(30))
    assert np.allclose(rows[7:, 1:], rows[:-7, 1:], atol=1e-6)
    assert len(np.unique(rows[:7, 1:].round(3), axis=0)) == 7
    assert (np.diff(rows[:, 0]) > 0).all()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([f"{i * 7.5}" for i in range(40)] + ["unknown", " "], "number, 2 missing, counting 'unk"),
        ([Decimal(i) / 4 for i in range(40)], "number"),
        ([datetime.time(i % 24) for i in range(40)], "number"),
        (pd.to_timedelta(np.arange(40) % 7, "h"), "number"),
        (pd.period_range("2020-01", periods=40, freq="M"), "date"),
        (pd.Categorical([1, 2, 3] * 9), "category of 3"),
        (["0", "1", "2", "3+"] * 9, "category of 4"),
        (["01234", "02139", "94110"] * 9, "category of 3"),
        ([True, False, None] * 9, "category of 2, 9 missing"),
        ([["a"], ["a", "b"], {}] * 9, "category of 3"),
        ([[0.5, i] for i in range(40)], "vector of 2"),
        (np.random.default_rng(0).permutation(40) + 500, "left out: it numbers the rows"),
        ([f"T{i}" for i in range(40)], "left out: it has another value in most rows"),
        ([f"{i} things went wrong with my order" for i in range(40)], "left out: it holds free"),
        ([f"我的订单{i}到现在还没有收到" for i in range(40)], "left out: it holds free"),
        ([f"{i}{'ab'[: i % 7 // 6]}" for i in range(150)], "left out: it mixes numbers"),
        (np.arange(40) ** 2, "number"),
        (pd.date_range("2020", periods=40).strftime("%d/%m/%Y"), "date"),
        ([str([0.5, i, 1, 2, 3]) for i in range(40)], "vector of 5"),
        (np.ma.array([1.5, 2, 9], mask=[0, 0, 1]), "number, 1 missing"),
        (["x", " X"] * 9, "left out: it has one value"),
        ([None] * 9, "left out: it has one value"),
    ],
)
def test_kinds_are_recognised(cells, expected):
    table = {"a": cells, "b": np.linspace(0, 1, len(cells))}
    encoder = Encoder(table)
    assert encoder.describe()["a"].startswith(expected)
    assert np.isfinite(encoder.transform(table)).all()


def test_distinct_whole_numbers_are_ids_only_under_such_a_name(rng):
    table = {name: rng.integers(10**9, size=50) for name in ("Ticket No.", "AccountKey", "bytes")}
    assert Encoder(table).kinds == {"bytes": "number"}


def test_options_override_the_guesses(table):
    table["day"] = 20240101 + table.label
    encoder = Encoder(table, categories="AGE", dates=["day"], keep="label", ignore=["plan"])
    kinds = {"age": "category", "active": "category", "joined": "date", "label": "number"}
    assert encoder.kinds == kinds | {"day": "date"}


def test_a_frame_of_finite_numbers_is_left_alone(rng):
    frame = pd.DataFrame({"a": rng.random(9), "b": True, "c": [[1.0, 2.0]] * 9})
    for X in frame, pl.from_pandas(frame), pa.Table.from_pandas(frame), np.full((2, 2), np.nan):
        rows, encoder = encode(X)
        assert rows is X
        assert encoder is None
    frame.loc[3, "a"] = np.nan
    assert encode(frame)[1].kinds == {"a": "number", "c": "vector"}


def test_free_text_is_never_dropped_unseen():
    frame = pd.DataFrame({"a": [0.5, 1] * 20, "b": [f"see {i} of my bills" for i in range(40)]})
    with pytest.raises(FastalError, match=r"'b' holds free text.*text='b'"):
        encode(frame)
    with pytest.raises(FastalError, match=r"Encoder\(X, text=.*pass encoder="):
        encode(frame[["b"]])
    assert encode(frame, Encoder(frame, ignore="b"))[0].shape == (40, 1)
    with pytest.warns(UserWarning, match="'b' is left out"):
        encode(frame.assign(b=[f"T{i}" for i in range(40)]))


def test_arrays_do_not_load_pandas():
    code = "import sys, fastal.features as f; f.encode([[1]]); sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_rows_are_written_with_flat_memory(tmp_path, rng):
    table = {"a": pd.Categorical(rng.integers(100, size=300_000))}
    encoder = Encoder(table)
    tracemalloc.start()
    rows = encoder.transform(table, out=tmp_path / "rows.npy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 3
    assert np.array_equal(rows[-9:], encoder.transform(table["a"][-9:]))
    with pytest.raises(FastalError, match="row 1"):
        Encoder({"a": [1.5, 2]}).transform(["1", "x"], out=tmp_path / "rows.npy")
    assert [np.load(path, "r").shape for path in tmp_path.iterdir()] == [(300_000, 100)]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Encoder(np.eye(3)), "not ndarray"),
        (lambda: Encoder({"a": [1, 2], "b": [1]}), "same length"),
        (lambda: Encoder({"a": []}), "no rows"),
        (lambda: Encoder(pd.DataFrame([[1, 2]], columns=["a", "a"]), text="a"), "called 'a'"),
        (lambda: Encoder({"id": [1, 2]}), "no column gives features: 'id' is named like"),
        (lambda: Encoder({"a": [1, 2]}, ignore="b"), "no column 'b'. Its columns are 'a'"),
        (lambda: Encoder({"a": [1, 2]}, ignore="a", numbers="a"), "two ways"),
        (lambda: Encoder({"a": [1, 2]}, model="any"), "embeds texts or images"),
        (lambda: Encoder({"x": [1, 2], "y": [0, 1]}), "coordinate or the labels"),
        (lambda: Encoder({"a": [1, 2]}).transform({"b": [1]}), "no column 'a'"),
        (lambda: rows_of([1, 2], ["3", "four"]), "row 1: column 'a' holds 'four', not a number"),
        (lambda: rows_of(["a", "b"], numbers="a"), "row 0: .* not a number"),
        (lambda: rows_of(["2024-01-02", "soon"], dates="a"), "row 1: .* not a date"),
        (lambda: rows_of([[1, 2], [1, 2], [3], [4, 5]]), "row 2: .* most rows have 2"),
        (lambda: rows_of([[1, 2], None, [4, 5]]), "row 1: .* most rows have 2"),
        (lambda: Encoder.from_dict({"columns": [{"kind": "smell"}]}), "damaged"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(FastalError, match=message):
        mistake()


# Before version 3, pandas holds only the years that nanoseconds reach.
YEARS = () if pd.__version__ >= "3" else [datetime.datetime(year, 1, 1) for year in (1678, 2262)]
TIMES = st.datetimes(*YEARS)
CELLS = [
    st.floats(),
    st.integers(),
    st.booleans(),
    st.text(max_size=4),
    TIMES.map(datetime.datetime.date),
    TIMES,
]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.one_of(st.lists(c | st.none(), min_size=2) for c in [*CELLS, st.one_of(CELLS)]))
@example([False, 2.0, 0.0])
def test_any_column_gives_finite_rows_that_depend_on_their_own_cells_alone(cells):
    table = {"a": cells, "b": np.linspace(0, 1, len(cells))}
    encoder = Encoder.from_dict(json.loads(json.dumps(Encoder(table).to_dict(), allow_nan=False)))
    rows = encoder.transform(table)
    assert np.isfinite(rows).all()
    assert np.array_equal(encoder.transform({"a": cells[-1:], "b": [1.0]}), rows[-1:])


def test_a_later_file_is_read_as_the_first_was(tmp_path):
    (tmp_path / "a.csv").write_text(
        "id;Code;price;day\n1;007;0,5;31.01.2024\n2;A;1.200;01.02.2024\n3;A;;01.02.2024\n"
    )
    (tmp_path / "b.csv").write_text("day;price;code\n01.02.2024;1.200;A\n01.02.2024;;A\n")
    first = read_table(tmp_path / "a.csv").frame(decimal=",")
    encoder = Encoder.from_dict(json.loads(json.dumps(Encoder(first).to_dict())))
    later = read_table(tmp_path / "b.csv").frame(**encoder.spelling)
    assert np.array_equal(encoder.transform(later), encoder.transform(first)[1:])


def test_a_frames_attributes_are_not_copied_for_each_column(rng):
    copies = []

    class Counted:
        def __deepcopy__(self, memo):
            copies.append(self)
            return self

    wide = pd.DataFrame(rng.normal(size=(3, 50))).add_prefix("x")
    wide.attrs["note"] = Counted()
    assert Encoder(wide).transform(wide).shape == (3, 50)
    assert len(copies) < 5
    assert "note" in wide.attrs
