"""Parquet and Feather files, folders of Parquet parts, and Arrow's columns."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ...errors import FastalError
from ..cells import Cells, as_column, text_of
from ..table import UNNAMED, Table
from ..text import FilePath, Target, check_memory, writing

BYTES_PER_VALUE = 4  # a float32, the least that a usual value takes once unpacked
NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_LOGS = {"_delta_log": "a Delta", ".hoodie": "a Hudi", "metadata/*.metadata.json": "an Iceberg"}


def read_parquet(path: FilePath) -> Table:
    """Read a file, or a folder's parts in the order of their numbers."""
    import pyarrow as pa

    root, tables, n_bytes = Path(path), list[Any](), 0
    for part in _parts(root) if root.is_dir() else [root]:
        try:
            table, n_bytes = _read_part(part, n_bytes)
        except (pa.ArrowException, OSError) as error:
            if getattr(error, "filename", None):
                raise
            raise FastalError(f"{part} is damaged or is not Parquet: {error}") from None
        for folder in part.relative_to(root).parts[:-1]:  # year=2024/ stands for a column
            name, sign, value = map(unquote, folder.partition("="))
            if sign and name not in table.column_names:
                value = "" if value == NO_PARTITION else value
                table = table.append_column(name, pa.repeat(value, len(table)))
        if tables and set(table.column_names) != set(tables[0].column_names):
            raise FastalError(f"{part} has other columns than the parts before it.")
        tables.append(table)
    return _joined(path, tables)


def _read_part(path: Path, n_bytes: int) -> tuple[Any, int]:
    """Read a file if it fits beside ``n_bytes``. Repeated text is measured before it is copied."""
    from pyarrow import compute, parquet, types

    with open(path, "rb") as stream:
        file = parquet.ParquetFile(stream)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        chunks = [group.column(i) for group in groups for i in range(group.num_columns)]
        for chunk in chunks:
            n_bytes += max(BYTES_PER_VALUE * chunk.num_values, chunk.total_uncompressed_size)
        check_memory(path, n_bytes)
        schema = file.schema_arrow
        uncoded = {c.path_in_schema for c in chunks if not c.has_dictionary_page}
        coded = [own.name for own in schema if _is_text(own.type) and own.name not in uncoded]
        table = parquet.ParquetFile(stream, read_dictionary=coded).read()
    for column in table.columns:
        if types.is_dictionary(column.type) and _is_text(column.type.value_type):
            lengths = (compute.binary_length(c.dictionary).take(c.indices) for c in column.chunks)
            n_bytes += sum(compute.sum(one).as_py() or 0 for one in lengths)
    check_memory(path, n_bytes)
    return table.cast(schema) if coded else table, n_bytes


def _is_text(kind: Any) -> bool:
    return str(kind) in ("string", "large_string", "binary", "large_binary")


def read_feather(path: FilePath) -> Table:
    """Read Arrow's own file, or a stream such as Hugging Face's data sets keep."""
    import pyarrow as pa

    with open(path, "rb") as stream:
        is_file = stream.peek(6).startswith(b"ARROW1")
        try:
            reader = pa.ipc.open_file(stream) if is_file else pa.ipc.open_stream(stream)
            return _joined(path, [reader.read_all()])
        except (pa.ArrowException, OSError) as error:
            raise FastalError(f"{path} is damaged or is not a Feather file: {error}") from None


def _joined(path: FilePath, tables: list[Any]) -> Table:
    import pyarrow as pa

    try:
        table = pa.concat_tables(tables, promote_options="permissive") if tables[1:] else tables[0]
        table.validate(full=True)
        columns = [arrow_column(column) for column in table.columns]
        index = (tables[0].schema.pandas_metadata or {}).get("index_columns", [])
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise FastalError(f"{path} has columns that cannot be read: {error}") from None
    names = table.column_names
    set_aside = {i: UNNAMED for i, name in enumerate(names) if name in index}
    categorical = {i for i, column in enumerate(table.columns) if is_dictionary(column)}
    return Table(path, names, columns, set_aside=set_aside, categorical=categorical)


def _parts(folder: Path) -> list[Path]:
    for pattern, kind in _LOGS.items():
        if any(folder.glob(pattern)):
            raise FastalError(
                f"{folder} is {kind} table, whose files also hold rows that were deleted or "
                "replaced. Export it as plain Parquet."
            )
    parts = [
        part
        for part in folder.rglob("*")
        if part.suffix.lower() in (".parquet", ".pq")
        and part.is_file()
        and not any(name.startswith(("_", ".")) for name in part.relative_to(folder).parts)
    ]
    if not parts:
        raise FastalError(f"{folder} is a folder with no .parquet files in it.")
    return sorted(parts, key=lambda part: re.sub(r"\d+", lambda n: n[0].zfill(20), part.as_posix()))


def is_dictionary(column: Any) -> bool:
    """Tell whether a column is Arrow's, and marked as one of categories."""
    return hasattr(getattr(column, "type", None), "index_type")


def arrow_column(column: Any) -> Cells:
    """Hold an Arrow column as `cells` describes."""
    import pyarrow as pa
    from pyarrow import compute, types

    column = pa.chunked_array([column]) if isinstance(column, pa.Array) else column
    kind = column.type
    if hasattr(kind, "storage_type") and types.is_nested(kind.storage_type):  # a tensor
        return arrow_column(pa.chunked_array([c.storage for c in column.chunks], kind.storage_type))
    if types.is_dictionary(kind):
        return arrow_column(
            pa.chunked_array([c.dictionary_decode() for c in column.chunks], kind.value_type)
        )
    if "string" in str(kind) and not types.is_nested(kind):
        return column.cast(pa.large_string()).fill_null("")
    if types.is_date(kind):
        return column.cast("timestamp[us]").to_numpy()
    if types.is_floating(kind) or types.is_timestamp(kind) or types.is_duration(kind):
        return column.to_numpy()
    if (types.is_integer(kind) or types.is_boolean(kind)) and not column.null_count:
        return column.to_numpy()
    inner = getattr(kind, "value_type", pa.null())
    if not (types.is_floating(inner) or types.is_integer(inner) or types.is_boolean(inner)):
        return as_column(column.to_pylist())
    lengths = compute.list_value_length(column).fill_null(0).to_numpy()
    ends, values = lengths.cumsum(), compute.list_flatten(column).to_numpy()
    if len(lengths) and lengths.min() == lengths.max() > 0:
        return values.reshape(len(lengths), -1)
    spans = zip(ends - lengths, ends, column.is_valid().to_pylist(), strict=True)
    return as_column([values[start:end] if is_valid else None for start, end, is_valid in spans])


def write_parquet(target: Target, table: Mapping[str, Sequence[Any]]) -> None:
    """Write a table. A column of mixed types becomes text."""
    import pyarrow as pa
    from pyarrow import parquet

    def array(values: Sequence[Any]) -> Any:
        try:
            return pa.array(values)
        except (pa.ArrowException, OverflowError):
            return pa.array(list(map(text_of, values)))

    with writing(target, None) as stream:
        parquet.write_table(pa.table({name: array(v) for name, v in table.items()}), stream)
