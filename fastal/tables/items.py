"""What a labeller sees of a table's rows."""

import json
from collections.abc import Iterable, Iterator

from .cells import Cells, as_text, matches
from .table import UNNAMED, Table
from .vectors import vector_length

MAX_SHOWN_VECTOR = 16  # a longer list of numbers is an embedding, and tells a labeller nothing
CHUNK_ROWS = 50_000


def shown_columns(table: Table, hide: Iterable[str | None]) -> list[int]:
    """List the columns for labellers: not those to ``hide``, nor hidden ones or embeddings."""
    hidden = {position for name in hide if name for position in table.find_all(name)}
    return [
        position
        for position, column in enumerate(table.columns)
        if position not in hidden
        and table.set_aside.get(position, UNNAMED) == UNNAMED
        and not table.is_filler(position)
        and vector_length(column) <= MAX_SHOWN_VECTOR
    ]


def json_rows(columns: list[Cells], n_rows: int) -> Iterator[str]:
    """Spell each row as a JSON list of texts, whole columns at a time."""
    import pyarrow as pa
    from pyarrow import compute

    if not columns:
        yield from ["[]"] * n_rows
        return
    opening, between, closing, nothing = pa.array(['["', '", "', '"]', ""], pa.large_string())
    for start in range(0, n_rows, CHUNK_ROWS):
        texts = [as_text(column[start : start + CHUNK_ROWS]) for column in columns]
        for i, text in enumerate(texts):
            if not matches(text, r'[^\x00-\x1f"\\]*').all():
                escaped = [json.dumps(cell, ensure_ascii=False)[1:-1] for cell in text.to_pylist()]
                texts[i] = pa.array(escaped, text.type)
        cells = compute.binary_join_element_wise(*texts, between)
        yield from compute.binary_join_element_wise(opening, cells, closing, nothing).to_pylist()
