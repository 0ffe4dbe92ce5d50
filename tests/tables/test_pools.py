import io
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

from fastal import FastalError
from fastal.files import read_pool
from fastal.tables.formats import delimited

X = np.array([[1.5, 2.0], [-0.25, 3.0], [4.0, 1234.0]])


def from_csv(tmp_path, text, **options):
    (tmp_path / "pool.csv").write_bytes(text.encode())
    return read_pool(tmp_path / "pool.csv", **options)


@pytest.fixture(params=["in Python", "in Arrow"])
def either_parser(request, monkeypatch):
    if request.param == "in Arrow":
        monkeypatch.setattr(delimited, "ARROW_BYTES", 0)
        monkeypatch.setattr(delimited, "ARROW_COLUMN_BYTES", 0)


def from_npz(tmp_path, arrays, **options):
    np.savez(tmp_path / "pool.npz", **arrays)
    return read_pool(tmp_path / "pool.npz", **options)


def from_parquet(tmp_path, columns, **options):
    pq.write_table(pa.table(columns), tmp_path / "pool.parquet")
    return read_pool(tmp_path / "pool.parquet", **options)


def test_npy_is_mapped_read_only(tmp_path):
    np.save(tmp_path / "pool.npy", X.astype("float16"))
    features = read_pool(tmp_path / "pool.npy").features
    assert isinstance(features, np.memmap) and not features.flags.writeable
    assert features.dtype == "float16" and features.tolist() == X.tolist()
    with pytest.raises(ValueError, match="no names, ids or labels"):
        read_pool(tmp_path / "pool.npy", labelled=True)


def test_numpy_files_need_no_heavy_import(tmp_path):
    np.save(tmp_path / "a.npy", X)
    np.savez(tmp_path / "a.npz", X=X)
    code = (
        "import sys; from fastal.files import read_pool; [read_pool(p) for p in sys.argv[1:]];"
        "assert not {'pandas', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "a.npy", tmp_path / "a.npz"], check=True)


def test_npz_with_labels_and_ids(tmp_path):
    arrays = {"X": X, "y": [0, 1, 0], "name": ["007", "b", "c"]}
    pool = from_npz(tmp_path, arrays, labelled=True, id_column="name")
    assert pool.features.tolist() == X.tolist()
    assert (pool.ids, pool.labels.tolist()) == (["007", "b", "c"], [0, 1, 0])
    assert from_npz(tmp_path, {"a": X, "b": -X}, array="b").features[0, 0] == -1.5


def test_npz_ignores_a_pickle_that_is_not_asked_for(tmp_path):
    assert from_npz(tmp_path, {"X": X, "y": np.array([{}, 1, 2])}).labels is None


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.coo_array, sparse.csc_matrix])
def test_sparse_npz(tmp_path, kind):
    sparse.save_npz(tmp_path / "pool.npz", kind(X))
    features = read_pool(tmp_path / "pool.npz").features
    assert features.format == "csr" and features.toarray().tolist() == X.tolist()


@pytest.mark.parametrize(
    ("arrays", "options", "message"),
    [
        ({"a": X, "b": X}, {}, "several 2-D arrays: 'a', 'b'"),
        ({"a": X}, {"array": "b"}, "no array 'b'. It has 'a'"),
        ({"a": X[0]}, {}, "no 2-D array"),
        ({"a": X[:0]}, {}, r"shape \(0, 2\)"),
        ({"a": X * 1j}, {}, "complex128"),
        ({"a": X.astype(object)}, {}, "pickled"),
        ({"a": X}, {"labelled": True}, "pass label_column="),
        ({"a": X, "y": [1, 2]}, {"labelled": True}, "one value for each row"),
        ({"a": X, "id": [7, 8, 7]}, {"id_column": "id"}, "row 2: id '7' is also on row 0"),
    ],
)
def test_npz_mistakes(tmp_path, arrays, options, message):
    with pytest.raises(ValueError, match=message):
        from_npz(tmp_path, arrays, **options)


@pytest.mark.parametrize("suffix", ["npy", "npz", "parquet", "csv", "xlsx", "jsonl", "pkl"])
@pytest.mark.parametrize("content", [b"", b"PK\x03\x04\xff", b"\x93NUMPY\x01\x00", b"\x80\x04N."])
def test_damaged_files_are_named(tmp_path, suffix, content):
    (path := tmp_path / f"pool.{suffix}").write_bytes(content)
    with pytest.raises(ValueError, match=path.name):
        read_pool(path)


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1.5,2\n-0.25,3\n4,1234\n",
        "1.5,2\n-0.25,3\n4,1234",
        "0,1\n1.5,2\n-0.25,3\n4,1234\n",
        "\ufeffa;b\r\n1,5;2\r\n-0,25;3\r\n4;1234\r\n",
        "1,5;2\n-0,25;3\n4;1234\n",
        "a\tb\n1.5\t2\n-0.25\t3\n4\t1234\n",
        "My pool,\n\na, b\n1.5, 2\n\n-0.25, 3\n4, 1234\n,\n",
        "a,b,\n1.5,2,\n-0.25,3,\n4,1234,\n",
        "a\tb\n1,5\t2\n-0,25\t3\n4\t1234\n",
        "a;b\n1,5;2\n-0,25;3\n4;1.234\n",
        'a,b\n"1,5",2\n"-0,25",3\n4,1 234\n',
        'a,b\n1.5,2\n-0.25,3\n4,"1,234"\n',
        "  a     b\n  1.5   2\n -0.25  3\n  4  1234\n",
    ],
)
def test_csv_forms(tmp_path, text, either_parser):
    pool = from_csv(tmp_path, text)
    assert (pool.features.tolist(), pool.left_out) == (X.tolist(), [])


@pytest.mark.parametrize("name", ["ID", "user_id", "docId", "Unnamed: 0", "Label", "y", "target"])
def test_ids_and_labels_are_not_features(tmp_path, name):
    text = f"{name},a,valid\n9,1.5,2\n5,-0.25,3\n7,4,1234\n"
    pool = from_csv(tmp_path, text)
    assert (pool.features.tolist(), pool.left_out) == (X.tolist(), [name])
    assert from_csv(tmp_path, text, keep=[name]).features[:, 0].tolist() == [9, 5, 7]


def test_row_counter_of_any_name_is_not_a_feature(tmp_path):
    pool = from_csv(tmp_path, "no,a\n" + "".join(f"{i + 1},0.5\n" for i in range(6)))
    assert (pool.features.tolist(), pool.left_out) == ([[0.5]] * 6, ["no"])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_pandas_index_is_not_a_feature(tmp_path, suffix):
    path = tmp_path / f"pool.{suffix}"
    getattr(pd.DataFrame(X, index=[9, 5, 7]), f"to_{suffix}")(path)
    pool = read_pool(path)
    assert pool.features.tolist() == X.tolist() and len(pool.left_out) == 1


def test_csv_ids_and_labels_stay_text(tmp_path):
    text = "Doc,a,note,Class\n007,1,x,NA\n1e5,2,y,01 \n"
    pool = from_csv(tmp_path, text, id_column="doc", labelled=True, ignore=["note"])
    assert pool.features.tolist() == [[1], [2]]
    assert (pool.ids, pool.labels.tolist(), pool.left_out) == (["007", "1e5"], ["NA", "01"], [])


def test_headerless_columns_go_by_position(tmp_path):
    pool = from_csv(tmp_path, "5.1,3.5,setosa\n7,3.2,versicolor\n", label_column="3")
    assert pool.features.tolist() == [[5.1, 3.5], [7, 3.2]]
    assert pool.labels.tolist() == ["setosa", "versicolor"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,note\n\n1,hello\n", {}, "line 3: column 'note' holds 'hello'"),
        ("a,b\n1,2\n\n3,\n", {}, "line 4: column 'b' has no value"),
        ("a,b\n1,2\n3,inf\n", {}, "line 3: column 'b' holds 'inf'"),
        ("a,b\n" + "1,2\n" * 300 + "1,2,3\n", {}, "line 302: 3 cells"),
        ("n/a,2\n3,4\n", {}, "line 1: .* header or a row"),
        ("0,1\n3,4\n", {}, "header or a row"),
        ("a,b\n1.0,0.5\n,\n9.0,9.0\n", {}, "line 3: the row is empty"),
        ("a\n1.0\n\n9.0\n", {}, "line 3: the row is empty"),
        ("a;b\n5;950\n6;1.200\n", {}, "line 3: column 'b' holds '1.200', which could be"),
        ("a\n0,5\n2,5\n", {}, "line 1: 'a' could be a title, or the header of one column"),
        ("a,b\n0,5,1,5\n2,5,3,5\n", {}, "line 2: 4 cells, under only 2 names"),
        ("10,20,30\n5,0,22\n9,31,1\n", {}, "header or a row"),
        ("2019,2020\n3,4\n5,1\n", {}, "header or a row"),
        ("1,2,3\n0.5,1.5,2.5\n", {}, "header or a row"),
        ("1,2,3,4\n5,0,2,2\n0,3,1,7\n", {}, "header or a row"),
        ("400.5,412.5\n0.1,0.2\n0.3,0.1\n", {}, "header or a row"),
        ('v\n"[1, 2]"\n"[1]"\n"[3, 4]"\n', {}, "line 3: column 'v' has 1 values"),
        ("v\n[0.1 0.2 ... 0.9]\n", {}, "line 2: .* cut short"),
        ("x,y,w\n1,2,3\n", {}, "'y' could be a coordinate"),
        ("id,label\n1,2\n", {}, "no features"),
        ("a,label\n1,x\n2,\n", {"labelled": True}, "line 3: 'label' is blank"),
        ("a,label,class\n1,2,3\n", {"labelled": True}, "which of 'label', 'class'"),
        ("a,b\n1,2\n", {"ignore": ["c"]}, "no column 'c'"),
    ],
)
def test_csv_mistakes(tmp_path, text, options, message, either_parser):
    with pytest.raises(ValueError, match=message):
        from_csv(tmp_path, text, **options)


@pytest.mark.parametrize(
    "kind",
    [
        pa.list_(pa.float32()),
        pa.large_list(pa.float32()),
        pa.list_(pa.float32(), 2),
        pytest.param(
            pa.list_view(pa.float32()),
            marks=pytest.mark.xfail(
                pa.__version__ < "25",
                raises=pa.ArrowNotImplementedError,
                reason="an old pyarrow cannot write it",
            ),
        ),
    ],
)
def test_parquet_embeddings(tmp_path, kind):
    columns = {"id": [7, 8, 9], "text": list("abc"), "v": pa.array(X.tolist(), kind)}
    pool = from_parquet(tmp_path, {**columns, "y": list("pqp")}, id_column="id", labelled=True)
    assert pool.features.dtype == "float32" and pool.features.tolist() == X.tolist()
    assert (pool.ids, pool.labels.tolist(), pool.left_out) == (list("789"), list("pqp"), ["text"])


def test_parquet_named_list_column(tmp_path):
    pool = from_parquet(tmp_path, {"tokens": [[1], [1, 2], []], "v": X.tolist()}, array="v")
    assert (pool.features.tolist(), pool.left_out) == (X.tolist(), ["tokens"])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"v": [[1.0], None, [2.0]]}, "row 1: column 'v' has 0 values"),
        ({"v": [[1.0]], "w": [[1.0]]}, "several list columns: 'v', 'w'"),
        ({"v": [["a"]]}, "row 0: column 'v' holds"),
        ({"a": [1.0], "note": ["hi"]}, "row 0: column 'note' holds 'hi'"),
        ({"a": [1, None]}, "row 1: column 'a' has no value"),
        ({"when": pd.to_datetime(["2020-01-01"])}, "column 'when' holds '2020"),
        ({"meta": [{"v": "a"}]}, "column 'meta.v' holds"),
    ],
)
def test_parquet_mistakes(tmp_path, columns, message):
    with pytest.raises(ValueError, match=message):
        from_parquet(tmp_path, columns)


def test_one_column_of_decimal_commas(tmp_path):
    assert from_csv(tmp_path, "a\n0,5\n2\n2,5\n").features.tolist() == [[0.5], [2], [2.5]]


def test_a_doubt_is_settled_on_request(tmp_path):
    assert from_csv(tmp_path, "a;b\n5;950\n6;1.200\n", decimal=",").features[1, 1] == 1200


@pytest.mark.parametrize("options", [{}, {"header": "a b"}, {"header": "a,b", "delimiter": ","}])
def test_savetxt(tmp_path, options, either_parser):
    np.savetxt(tmp_path / "pool.txt", X, **options)
    assert read_pool(tmp_path / "pool.txt").features.tolist() == X.tolist()
    if options:
        assert read_pool(tmp_path / "pool.txt", ignore=["a"]).features.shape == (3, 1)


@pytest.mark.parametrize("decimal", ".,")
def test_floats_come_back_to_the_last_bit(tmp_path, rng, decimal, either_parser):
    values = rng.normal(size=(300, 3)) * 10.0 ** rng.integers(-12, 12, (300, 3))
    pd.DataFrame(values, columns=list("abc")).to_csv(tmp_path / "a.csv", sep=";", decimal=decimal)
    assert read_pool(tmp_path / "a.csv").features.tolist() == values.tolist()


def test_legacy_readings_repeat_each_pandas(tmp_path):
    # What pandas 3.0.6 makes of each text.
    old = {
        "0.10490011715303971": 0.1049001171530397,
        "-0.00012083186322821716": -0.0001208318632282,
        "9.897130332858049542e+02": 989.7130332858048,
        "-1.1533061686586777e-32": -1.1533061686586776e-32,
        "-4.76376747401162e+39": -4.7637674740116204e39,
        "16324400572267765760.0": 1.6324400572267764e19,
        "-2.5445316692543535e-302": -2.544531669254353e-302,
    }
    text = "a,b\n" + "".join(f"{cell},1\n" for cell in old)
    assert all(float(cell) != value for cell, value in old.items())
    assert from_csv(tmp_path, text, legacy="pandas 3.0").features[:, 0].tolist() == [*old.values()]
    assert from_csv(tmp_path, text, legacy="pandas 3.1").features[:, 0].tolist() == [
        *map(float, old)
    ]


@pytest.mark.parametrize(
    ("text", "features"),
    [
        ("a,b\n1.0,0.5\n,\n9.0,9.0\n", [[1, 0.5], [9, 9]]),
        ("a;b\n0,5;950\n0,6;1.200\n", [[0.5, 950], [0.6, 1.2]]),
        ("a\n0,5\n2,5\n", [[0, 5], [2, 5]]),
        ("2019,2020\n3,4\n", [[2019, 2020], [3, 4]]),
    ],
)
def test_legacy_readings_repeat_the_old_guesses(tmp_path, text, features):
    assert from_csv(tmp_path, text, legacy="pandas 3.0").features.tolist() == features


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx"])
@pytest.mark.parametrize("cells", [X.tolist(), list(map(str, X))], ids=["lists", "printed"])
def test_embeddings_in_any_table(tmp_path, suffix, cells):
    frame, path = pd.DataFrame({"n": [5, 1, 7], "v": cells}), tmp_path / f"pool.{suffix}"
    if suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        (frame.to_csv if suffix == "csv" else frame.to_excel)(path, index=False)
    pool = read_pool(path)
    assert (pool.features.tolist(), pool.left_out) == (X.tolist(), ["n"])


def test_parquet_tensors(tmp_path):
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(X.reshape(3, 2, 1))
    assert from_parquet(tmp_path, {"v": tensors}).features.tolist() == X.tolist()


def test_parquet_parts_come_in_the_order_of_their_numbers(tmp_path):
    for number in (10, 2, 1):
        pq.write_table(pa.table({"a": [number]}), tmp_path / f"part.{number}.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert read_pool(tmp_path).features.tolist() == [[1], [2], [10]]
    pq.write_table(pa.table({"b": [1]}), tmp_path / "part.11.parquet")
    with pytest.raises(FastalError, match=r"part\.11\.parquet has other columns"):
        read_pool(tmp_path)


@pytest.mark.parametrize("n_rows", [10**20, 2**62, 10**6])
def test_a_header_that_claims_too_much(tmp_path, n_rows):
    header = {"descr": "<f8", "fortran_order": False, "shape": (n_rows, 2)}
    np.lib.format.write_array_header_1_0(stream := io.BytesIO(), header)
    (tmp_path / "pool.npy").write_bytes(stream.getvalue())
    with zipfile.ZipFile(tmp_path / "pool.npz", "w") as archive:
        archive.writestr("X.npy", stream.getvalue())
    for name in ("pool.npy", "pool.npz"):
        with pytest.raises(FastalError, match="cannot hold an array"):
            read_pool(tmp_path / name)


def test_files_that_inflate_past_the_memory(tmp_path, monkeypatch):
    zeros = np.zeros((2000, 100))
    np.savez_compressed(tmp_path / "a.npz", X=zeros)
    sparse.save_npz(tmp_path / "b.npz", sparse.coo_array((10**12, 2)))
    pq.write_table(pa.table({"v": list(zeros)}), tmp_path / "c.parquet")
    (tmp_path / "d.jsonl").write_text("".join(f'{{"k{i}": 0}}\n' for i in range(500)))
    monkeypatch.setattr("fastal.tables.text.ALWAYS_FITS", 0)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=500_000))
    for path in tmp_path.iterdir():
        with pytest.raises(FastalError, match="GB of memory"):
            read_pool(path)


def test_sparse_indices_out_of_range(tmp_path):
    arrays = {"format": "csc", "shape": (3, 1), "data": [1.0], "indices": [10**9], "indptr": [0, 1]}
    with pytest.raises(FastalError, match="damaged"):
        from_npz(tmp_path, arrays)


def test_npz_with_a_column_for_each_tag(tmp_path):
    arrays = {"X": X, "y": np.array([[1, 0], [0, 0], [1, 1]], bool)}
    labels = from_npz(tmp_path, arrays, labelled=True, task="multilabel").labels
    assert labels.tolist() == [{0}, set(), {0, 1}]
    with pytest.raises(FastalError, match=r"not one label.*multilabel"):
        from_npz(tmp_path, arrays, labelled=True)


def test_a_later_file_gives_the_first_ones_columns(tmp_path):
    first = from_csv(tmp_path, "id,a,b\n7,1,2\n")
    later = from_csv(tmp_path, "B,note,a\n2,x,1\n", columns=first.columns)
    assert (first.columns, later.features.tolist()) == (["a", "b"], [[1, 2]])
    assert from_csv(tmp_path, "1.5,2\n3,4\n").columns is None
    with pytest.raises(FastalError, match="no column 'b'"):
        from_csv(tmp_path, "a,c\n1,2\n", columns=first.columns)


def test_an_index_and_one_column_with_trailing_separators(tmp_path):
    assert from_csv(tmp_path, ",a,\n5,1.5,\n9,2.5,\n").features.tolist() == [[1.5], [2.5]]
