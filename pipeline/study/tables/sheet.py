"""What every table format is first turned into: numbered rows of text, in which a header may be looked for."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from thali.pipeline.errors import InputError
from thali.pipeline.study.held import content_at
from thali.pipeline.study.tables.files import stem
from thali.pipeline.study.tables.values import as_text, clean, fold_name

if TYPE_CHECKING:
    import pandas as pd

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
    origin: str = ""  # the file's path below the folder that was searched
    label: str = ""  # the participant that it would stand for
    depth: int = 0  # a table that lies inside something else gives way to one that does not
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)  # a factor's, in order, by its column's title
    labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # a column's labels for its numbers
    untitled: bool = False  # it is known to have no header, as an array of numbers is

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

    @classmethod
    def of_frame(cls, path: Path, name: str, frame: "pd.DataFrame") -> "Sheet":
        """Row names become a first column with no title, as they do when R or pandas writes text."""
        entries = frame.astype(object).where(frame.notna(), None)
        columns: list[tuple[object, Sequence[object]]] = [(title, list(column)) for title, column in entries.items()]
        if frame.index.dtype.kind not in "iu":
            columns.insert(0, ("", list(frame.index)))
        levels = {
            clean(str(title)): [clean(as_text(level)) for level in column.cat.categories]
            for title, column in frame.select_dtypes("category").items()
        }
        return replace(cls.of_columns(path, name, columns), levels=levels)

    @property
    def title(self) -> str:
        """Its name among the others of a source."""
        return (self.origin or self.path.name) + (f", table {self.name}" if self.name else "")

    def about(self) -> dict[str, str]:
        """What can be used as columns that have one value throughout."""
        folder = self.path.absolute().parent.name
        about = {
            "name": stem(self.path),
            "folder": folder,
            "path": self.origin,
            "table": self.name,
            "label": self.label,
        }
        return {f"file.{name}": value for name, value in about.items()}

    @property
    def is_held(self) -> bool:
        return content_at(self.path) is not None

    def place(self, row: int = 0) -> str:
        if row and self.is_held:
            labels = getattr(content_at(self.path), "index", None)
            label = row - 1 if labels is None else labels[row - 1 : row].tolist()[0]
            return f"{self.path}, row {row} (index {label!r})"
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
