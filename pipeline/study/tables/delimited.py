"""Text tables, whatever their separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from thali.pipeline.errors import InputError
from thali.pipeline.study.tables.files import MAX_BYTES, Unfinished
from thali.pipeline.study.tables.sheet import TOP_ROWS, Row, Sheet, matches, require_rows

# In the order that breaks ties: a comma may be a decimal mark, and a space may follow any of the others.
SEPARATORS = "\t;|, "
_MOST_ROWS_TRIED = 20 * TOP_ROWS
_DECLARED = re.compile(r'"?sep=(.)"?[,; \t]*(?=[\r\n])', re.IGNORECASE)


def read_delimited(path: Path, text: str, expected: Collection[str], notes: list[str]) -> Sheet:
    """The separator is the one that shows the most expected column names, and then the most rows of one length."""
    if re.search("[\x01-\x08]", text[:2000]):
        raise InputError(f"{path}: not a text table. Does the file's name end as its format's should?")
    if text.lstrip().startswith("*** Header Start ***"):
        raise InputError(
            f"{path}: this is E-Prime's raw log. Export the session from E-DataAid as text, and name that."
        )
    require_rows(path, max(text.count("\n"), text.count("\r")))
    # Exports can hold whole pictures in one entry.
    csv.field_size_limit(MAX_BYTES)
    if declared := _DECLARED.match(text):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = max(SEPARATORS, key=lambda candidate: _merit(_rows(path, text[:4_000_000], candidate), expected))
    if _has_row_names(path, text, separator):
        notes.append(f"{path.name}: the header is one name short, so the first column was read as R's row names.")
        text = f'""{separator}{text}'
    return Sheet(path, "", lambda: _rows(path, text, separator), "," if separator == ";" else ".")


def _has_row_names(path: Path, text: str, separator: str) -> bool:
    """As `write.table` has them. Between commas they must be in quotes, or else a decimal comma may be the cause."""
    if separator == "," and not re.match(r'"[^\r\n]*[\r\n]+"', text):
        return False
    rows, names, last_is_used = (row.entries for row in _rows(path, text, separator) if not row.blank), set(), False
    with suppress(InputError):
        width = len(next(rows, ())) + 1
        for entries in rows:
            if len(entries) != width or entries[0] in names:
                return False
            names.add(entries[0])
            last_is_used |= bool(entries[-1].strip())
    return last_is_used and len(names) > 1 and (width > 2 or text.startswith('"')) and not text[0].isspace()


def _is_padded(text: str, separator: str) -> bool:
    """Whether spaces follow the separator for looks. Otherwise an entry of one space is the space bar."""
    first_line = re.split(r"[\r\n]", text[:10_000].lstrip(), maxsplit=1)[0]
    return separator == " " or f"{separator} " in first_line or bool(re.search(rf'{re.escape(separator)} +"[^"]', text))


def _merit(rows: Iterator[Row], expected: Collection[str]) -> tuple[int, int]:
    top: list[Row] = []
    with suppress(InputError):
        for row in islice((row for row in islice(rows, _MOST_ROWS_TRIED) if len(row.entries) > 1), TOP_ROWS):
            top.append(row)
    if not top:
        return 0, 0
    named = max(matches(row, expected) for row in top)
    # One name alone may be a word of a title.
    return named if named > 1 else 0, max(Counter(len(row.entries) for row in top).values())


def _rows(path: Path, text: str, separator: str) -> Iterator[Row]:
    lines: Iterator[str] = io.StringIO(text, newline=None)
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    # Strict, or else a stray quote would swallow the rows after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=_is_padded(text, separator), strict=True)
    start = 1
    try:
        for entries in reader:
            yield Row(start, entries)
            start = reader.line_num + 1
    except csv.Error:
        error = Unfinished if reader.line_num == start and next(lines, None) is None else InputError
        raise error(f"{path}, row {start}: a quote opens here and does not close at the end of an entry") from None
