"""One table gives one schema and the same rows, whatever file or frame it comes in."""

import datetime
import gzip
import json
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from cli.test_campaign import run
from hypothesis import given
from hypothesis import strategies as st

from fastal import Encoder, FastalError, Learner, files


@pytest.fixture
def frame(rng):
    n = 60
    return pd.DataFrame(
        {
            "key": rng.permutation(n) + 100,
            "sorted": np.sort(rng.choice(10**6, n, replace=False)),
            "price": np.where(rng.random(n) < 0.1, np.nan, rng.normal(50, 9, n).round(2)),
            "age": ["unknown", *map(str, rng.integers(18, 80, n - 1))],
            "shop": rng.choice(["café", "cafe\u0301", "ＣＡＦÉ", "bar", None], n),
            "zip": rng.choice(["01234", "02139", "94110"], n),
            "paid": rng.random(n) < 0.5,
            "day": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(900, size=n), "D"),
            "at": [datetime.time(hour, 30) for hour in rng.integers(24, size=n)],
            "wait": pd.to_timedelta(rng.integers(3000, size=n), "min"),
            "passenger_class": rng.integers(1, 4, n),
            "label": rng.integers(2, size=n),
        }
    )


def saved(frame, name):
    text = frame.to_csv(index=False)
    lines = "\n".join(
        json.dumps({key: None if pd.isna(cell) else cell for key, cell in row.items()}, default=str)
        for row in frame.to_dict("records")
    )
    match name:
        case "t.csv" | "t.csv.gz" | "t.csv.zip" | "t.csv.bz2" | "t.csv.xz":
            frame.to_csv(name, index=False)
        case "semicolons.csv":
            frame.to_csv(name, index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
        case "utf16.txt":
            Path(name).write_text(text.replace(",", "\t"), "utf-16")
        case "t.xlsx":
            from openpyxl import Workbook

            book = Workbook()
            for row in [frame.columns, *frame.astype(object).where(frame.notna(), None).values]:
                book.active.append(list(row))
            book.save(name)
        case "t.jsonl":
            Path(name).write_text(lines)
        case "t.jsonl.gz":
            Path(name).write_bytes(gzip.compress(lines.encode()))
        case "wrapped.json":
            Path(name).write_text(f'{{"count": 60, "tickets": [{lines.replace(chr(10), ",")}]}}')
        case "t.parquet":
            frame.to_parquet(name)
        case "t.feather":
            frame.to_feather(name)
    return name


FILES = ["t.csv", "t.csv.gz", "t.csv.zip", "t.csv.bz2", "t.csv.xz", "semicolons.csv", "utf16.txt"]
FILES += ["t.xlsx", "t.jsonl", "t.jsonl.gz", "wrapped.json", "t.parquet", "t.feather"]
KINDS = {"sorted": "number", "price": "number", "age": "number", "shop": "category"}
KINDS |= {"zip": "category", "paid": "category", "day": "date", "at": "number", "wait": "number"}


def assert_same(encoder, rows, frame):
    own = Encoder(frame)
    assert encoder.kinds == own.kinds == KINDS
    assert encoder.describe() == own.describe() and "category of 2," in own.describe()["shop"]
    np.testing.assert_array_equal(rows, own.transform(frame))


@pytest.mark.parametrize("name", FILES)
def test_every_file_gives_the_frames_schema_and_rows(name, frame):
    run(f"init work.db --data {saved(frame, name)}")
    rows = np.load(next(Path("work.db.features").iterdir()))
    assert_same(Learner.load("work.db", rows).encoder, rows, frame)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_every_frame_does_too(convert, frame):
    encoder = Encoder(convert(frame))
    assert_same(encoder, encoder.transform(convert(frame)), frame)


def test_the_order_of_the_rows_changes_nothing(frame):
    shuffled = frame.sample(frac=1, random_state=0)
    assert Encoder(shuffled).describe() == Encoder(frame).describe()
    assert Encoder(frame.sort_values("key")).describe() == Encoder(frame).describe()


def test_a_frame_of_numbers_has_the_same_features_with_or_without_a_gap(frame):
    numbers = frame[["key", "sorted", "passenger_class", "label"]].assign(size=np.arange(60) / 7)
    gap = numbers.assign(size=numbers["size"].mask(numbers.index == 3))
    numbers.to_csv("t.csv", index=False)
    with warnings.catch_warnings(action="ignore"):
        for one in (numbers, gap):
            assert list(Learner(one).encoder.kinds) == ["sorted", "size"]
    assert files.read_pool("t.csv").columns == ["sorted", "size"]


@pytest.mark.parametrize("orient", ["columns", "index", "split", "records", "table"])
def test_every_layout_of_pandas_json_gives_the_records(orient):
    frame = pd.DataFrame({"text": ["a", "b", "c"], "n": [5, 6, 7]})
    frame.to_json("t.json", orient=orient)
    table = files.read_table("t.json")
    assert (table.cells("text"), table.cells("n")) == (["a", "b", "c"], ["5", "6", "7"])


def test_nested_records_have_dotted_names_and_hide_together():
    rows = [{"data": {"text": f"t{i}", "meta": {"n": i}}, "truth": {"a": i}} for i in range(3)]
    Path("t.json").write_text(json.dumps({"result": {"items": rows}}))
    pd.DataFrame(rows).to_parquet("t.parquet")
    for name in ("t.json", "t.parquet"):
        items = files.read_table(name).items(hide=["truth"])
        assert items.columns == ["data.text", "data.meta.n"] and items.rows[2] == ("t2", "2")


def test_a_hugging_face_dataset_is_read_through_its_own_order(frame):
    class Dataset:  # what fastal uses of one
        __module__, num_rows, column_names = "datasets.arrow_dataset", 60, list(frame)

        def with_format(self, kind):
            assert kind == "arrow"
            return pa.Table.from_pandas(frame)

    with warnings.catch_warnings(action="ignore"):
        assert Learner(Dataset()).encoder.kinds == KINDS


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("t.csv.gz", gzip.compress(b"a,b\n1,2\n" * 999)[:-30], "cut short"),
        ("t.csv.gz", b"a,b\n1,2\n", "damaged"),
        ("t.feather", b"ARROW1\0\0 and no more", "not a Feather file"),
        ("t.pkl", b"\x80\x04\x95", "a pickle that is not read"),
        ("t.bib", b"@article{key,\n title={A}}", "Export it as RIS"),
    ],
)
def test_what_cannot_be_read_is_refused_for_its_true_cause(name, data, cause):
    Path(name).write_bytes(data)
    with pytest.raises(FastalError, match=cause):
        files.read_table(name)


def test_an_archive_of_several_files_names_them():
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.writestr("a.csv", "a\n1")
        archive.writestr("b.csv", "b\n1")
    with pytest.raises(FastalError, match=r"'a\.csv', 'b\.csv'"):
        files.read_table("t.zip")


CELLS = st.sampled_from(
    ["", "a", " a", '"', 'a"b', '"a"', '"a,\n""b"', '"a"b', "1", "\t", "é", ","]
)


@given(st.lists(st.lists(CELLS, min_size=1, max_size=3), min_size=1, max_size=5))
def test_arrow_splits_a_file_as_the_csv_module_does(rows):
    from fastal.tables.formats import delimited

    Path("t.csv").write_text("k,v\n" + "\n".join(map(",".join, rows)) + "\nend,end\n")
    outcomes = []
    for least in (0, 2**20):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(delimited, "ARROW_BYTES", least)
            patch.setattr(delimited, "ARROW_COLUMN_BYTES", 0)
            try:
                table = files.read_table("t.csv", id_column=None)
                outcomes.append((table.items().rows, table.place(len(table) - 1)))
            except FastalError as error:
                outcomes.append(str(error))
    assert outcomes[0] == outcomes[1]


@pytest.mark.parametrize("orient", ["columns", "index"])
def test_json_that_is_keyed_by_text_ids_keeps_them(orient):
    pd.DataFrame({"text": [*"abc"], "n": [5, 6, 7]}, ["k1", "k2", "k3"]).to_json(
        "t.json", orient=orient
    )
    items = files.read_table("t.json", id_column="index").items()
    assert items.ids == ["k1", "k2", "k3"] and items.rows[1] == ("b", "6")


@pytest.mark.parametrize(
    "text",
    ['{"tickets": [\n{"t":"a"},\n{"t":"b"}\n]}', '{"columns":[{"name":"t"}],"data":[["a"],["b"]]}'],
)
def test_other_wrappers_of_records(text):
    Path("t.json").write_text(text)
    assert files.read_table("t.json").cells("t") == ["a", "b"]


def test_bins_are_categories_and_readings_below_a_limit_are_not_missing(rng):
    sizes = rng.random(60)
    frame = pd.DataFrame(
        {"bin": pd.cut(sizes, 3), "level": np.where(sizes < 0.3, "<0.5", sizes.round(1))}
    )
    assert Encoder(frame).kinds == {"bin": "category", "level": "category"}


def test_encoders_of_the_first_version_know_their_typed_categories():
    saved = json.loads((Path(__file__).parents[1] / "fixtures/tables2/typed.json").read_text())
    assert Encoder.from_dict(saved["encoder"]).transform(typed_cells()).tolist() == saved["rows"]


def typed_cells():
    days, sizes = (
        pd.to_datetime(["2024-01-01", "2024-02-01", "2024-03-01"]),
        np.float32([0.1, 0.2, 0.7]),
    )
    columns = {
        "day": days.as_unit("s"),
        "instant": days.as_unit("ns"),
        "month": days.to_period("M"),
    }
    columns |= {"wait": pd.to_timedelta([1, 2, 30], "h"), "bin": pd.cut(sizes, 3)}
    columns |= {"size": pd.Categorical(sizes), "raw": [b"a", b"b", b"c"]}
    return pd.DataFrame(
        columns | {"tags": [["a"], ["a", "b"], []], "meta": [{"a": 1}, {"a": 2}, {}]}
    )
