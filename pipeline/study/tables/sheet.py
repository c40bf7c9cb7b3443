"""What every table format is first turned into: numbered rows of text, in which a header may be looked for."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from thali.pipeline.errors import InputError
from thali.pipeline.study.tables.values import as_text, fold_name

MAX_ROWS = 2_000_000
TOP_ROWS = 100  # how far down a header may be


class Row(NamedTuple):
    number: int  # as an editor or a spreadsheet shows it; 0 for the names of a file that has them apart from its rows
    entries: Sequence[str]

    @property
    def filled(self) -> int:
        return sum(bool(entry.strip()) for entry in self.entries)

    @property
    def blank(self) -> bool:
        return not "".join(self.entries).strip(" \t\r\n\xa0\x00\x1a")


@dataclass(frozen=True)
class Sheet:
    path: Path
    name: str  # of the sheet, variable or key; empty in a format that holds one table
    rows: Callable[[], Iterator[Row]]
    likely_decimal: str = "."

    @classmethod
    def of_rows(cls, path: Path, name: str, rows: Sequence[Iterable[object]], first: int = 1) -> "Sheet":
        require_rows(path, len(rows))
        return cls(path, name, lambda: (Row(n, [as_text(v) for v in row]) for n, row in enumerate(rows, first)))

    @classmethod
    def of_columns(cls, path: Path, name: str, columns: Sequence[tuple[object, Sequence[object]]]) -> "Sheet":
        if len({len(values) for _, values in columns}) > 1:
            raise InputError(f"{path}: the columns of {name or 'the table'} differ in length")
        require_rows(path, len(columns[0][1]) if columns else 0)
        rows = [[title for title, _ in columns], *zip(*(values for _, values in columns), strict=True)]
        return cls.of_rows(path, name, rows, first=0)

    def place(self, row: int = 0) -> str:
        return str(self.path) + (f", table {self.name!r}" if self.name else "") + (f", row {row}" if row else "")

    @cached_property
    def top(self) -> list[Row]:
        return list(islice((row for row in self.rows() if not row.blank), TOP_ROWS))


def matches(row: Row, names: Collection[str]) -> int:
    """How many of these folded names the row has."""
    return len({fold_name(entry) for entry in set(row.entries)}.intersection(names)) if names else 0


def require_rows(path: Path, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{path}: {rows:,} rows, and the limit is {MAX_ROWS:,}")
