"""Summary tables as CSV that is safe to open in a spreadsheet."""

import codecs
import json
import re
from collections.abc import Iterable
from typing import BinaryIO

import pyarrow as pa
import pyarrow.csv

# A spreadsheet set to another separator starts a cell after a semicolon, a tab or a line break, whatever the quotes.
_FORMULA = re.compile(r"""(\A|[;\t\r\n])(?=(?:[^\S\t\r\n]|["\x00-\x08])*+[-=+@＝＋－＠])""")
_NUMBER = re.compile(r"-\d+(\.\d+)?", re.ASCII)


def as_text(text: str) -> str:
    """With an apostrophe wherever a spreadsheet could see the start of a formula."""
    return text if _NUMBER.fullmatch(text) else _FORMULA.sub(r"\1'", text)


def write_csv(schema: pa.Schema, batches: Iterable[pa.RecordBatch], file: BinaryIO) -> None:
    """UTF-8 with a byte order mark, without which Excel misreads accents. Lists are written as JSON."""
    empty = _flat(pa.RecordBatch.from_pylist([], schema))
    file.write(codecs.BOM_UTF8)
    with pyarrow.csv.CSVWriter(file, empty.schema) as writer:
        for batch in batches:
            writer.write_batch(_flat(batch))


def _flat(batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays(list(map(_column, batch.columns)), list(map(as_text, batch.schema.names)))


def _column(column: pa.Array) -> pa.Array:
    if any(test(column.type) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)):
        return column
    written = (lambda value: json.dumps(value, ensure_ascii=False)) if pa.types.is_nested(column.type) else str
    return pa.array([None if value is None else as_text(written(value)) for value in column.to_pylist()], pa.string())
