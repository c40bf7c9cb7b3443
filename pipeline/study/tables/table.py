"""A sheet's header, and the rows below it."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter

from thali.pipeline.errors import InputError, suggestion
from thali.pipeline.study.tables.files import Unfinished
from thali.pipeline.study.tables.json_tables import nested_value
from thali.pipeline.study.tables.sheet import Row, Sheet, matches
from thali.pipeline.study.tables.values import as_text, clean, fold_name, is_number

Column = Callable[[Sequence[str]], str]  # picks one column's entry from a row
_CLOSING_LINES = ("end of file", "end of data", "eof")


class MissingColumn(InputError):
    """In a short file among others, this is the sign of an aborted session."""


@dataclass(frozen=True)
class Table:
    sheet: Sheet
    names: list[str]
    first: int  # the index in sheet.top of the header, or of the first row where the file has no header
    header_rows: int
    body_of: "Table | None" = None  # the table as the file has it, where this one also names derived columns
    is_ragged: bool = False  # whether a row may leave off its last entries

    @classmethod
    def numbered(cls, sheet: Sheet, first: int) -> "Table":
        """With no header, so that the columns are called 1, 2 and so on."""
        return cls(sheet, [str(index + 1) for index in range(len(sheet.top[first].entries))], first, header_rows=0)

    @classmethod
    def with_header(cls, sheet: Sheet, expected: Collection[str]) -> "Table":
        """The header is the first row with the most expected names, or else the first that is not a title."""
        top = sheet.top
        if sheet.untitled:
            raise InputError(f"{sheet.place()} has no column titles. Give a DataFrame, or name them in `header`.")
        if len(top) > 2 and any(re.match(r"\{['\"]ImportId", entry) for entry in top[2].entries):
            return cls(sheet, [clean(entry) for entry in top[0].entries], 0, 3)
        if len(top) > 1 and [clean(row.entries[0]) for row in top[:2]] == ["V1", "ResponseID"]:
            # Qualtrics' legacy export calls its own columns V1, V2 and so on, and explains them in the second row.
            pairs = zip(top[0].entries, top[1].entries, strict=False)
            return cls(sheet, [clean(label if re.fullmatch(r"V\d+", name) else name) for name, label in pairs], 0, 2)
        pairs = zip(top[0].entries, top[1].entries if len(top) > 1 else (), strict=False)
        if ("ResponseId", "Response ID") in pairs:
            return cls(sheet, [clean(entry) for entry in top[0].entries], 0, 2)  # Qualtrics' export for Excel
        merits = [(matches(row, expected), row.filled) if row.filled > 1 else (0, 0) for row in top]
        first = merits.index(max(merits)) if max(merits)[0] and top[0].number else below_title(sheet)
        # Of files that were joined end to end, a later one may have more columns than the first.
        headed = (
            at for at in range(first - 1) if len(top[at].entries) == len(top[at + 1].entries) and merits[at][0] > 1
        )
        first = next((at for at in headed if _is_another_header(top[first], top[at].entries)), first)
        return cls(sheet, [clean(entry) for entry in top[first].entries], first, 1)

    def index(self, name: str) -> int | None:
        """The position of the column of this name, in any case and spacing."""
        for same in (clean, fold_name):
            found = [index for index, title in enumerate(self.names) if title and same(title) == same(name)]
            if len(found) > 1:
                raise InputError(f"{self.sheet.place()}: {len(found)} columns are called {name!r}; rename all but one")
            if found:
                return found[0]
        return None

    def column(self, name: str) -> Column | None:
        """`response.Q0` is the member Q0 of a column of JSON, and `file.name` the name of the file."""
        if (index := self.index(name)) is not None:
            return itemgetter(index)
        if name in (about := self.sheet.about()):
            return lambda _: about[name]
        parent, _, key = name.rpartition(".")
        own = self.body_of or self
        outer = own.column(parent) if parent else None
        if outer and any(nested_value(outer(row.entries), key) is not None for row in own.body(Counter())):
            return lambda entries: as_text(nested_value(outer(entries), key))
        return None

    def require(self, name: str, purpose: str) -> Column:
        if column := self.column(name):
            return column
        hint = suggestion(name, filter(None, self.names))
        raise MissingColumn(f"{self.sheet.place()}: no column {name!r} {purpose}. {hint}")

    def position(self, name: str, purpose: str) -> int:
        self.require(name, purpose)
        if (found := self.index(name)) is None:
            raise InputError(f"{self.sheet.place()}: {name!r} {purpose} must be one of the file's own columns")
        return found

    def levels(self, name: str) -> Sequence[str]:
        """In order, if the file says that this column is a factor."""
        return () if (index := self.index(name)) is None else self.sheet.levels.get(self.names[index], ())

    def body(self, skipped: Counter[str]) -> Iterator[Row]:
        """The data rows, each at least as long as the header's names. Rows that hold no data are counted."""
        named = max((index + 1 for index, name in enumerate(self.names) if name), default=0)
        below = self.sheet.top[self.first + self.header_rows :]
        # A header may lack the separator that ends every row, and a spreadsheet may have a remark beside some rows.
        padded = len({len(row.entries) for row in below}) == 1
        shifted = all("".join(row.entries[named:]).strip() for row in below)
        rows = self._in_one_order(self._below_header(skipped), skipped)
        for row in rows:
            size = len(row.entries)
            if size == 1 < named and row.entries[0].lstrip().startswith(("#", "```")):
                skipped["of comments"] += 1
            elif size < named and self.is_ragged:
                yield Row(row.number, [*row.entries, *[""] * (named - size)])
            elif size < named:
                error = InputError if next(rows, None) else Unfinished
                raise error(f"{self.sheet.place(row.number)}: {size} entries, where {named} are expected")
            elif self._overflows(row, named, padded, shifted):
                raise InputError(
                    f"{self.sheet.place(row.number)}: {size} entries, where {named} are expected. The header may be "
                    "too short, or an entry may hold the separator without quotes."
                )
            else:
                yield row

    def _below_header(self, skipped: Counter[str]) -> Iterator[Row]:
        seen = 0
        for row in self.sheet.rows():
            if row.blank:
                skipped["blank"] += 1
                continue
            seen += 1
            if seen <= self.first:
                skipped["above the table"] += 1
            elif seen <= self.first + self.header_rows:
                skipped["of Qualtrics labels"] += seen > self.first + 1
            elif row.entries[0].casefold() in _CLOSING_LINES and row.filled == 1 < len(self.names):
                skipped["closing the file"] += 1
            else:
                yield row

    def _in_one_order(self, rows: Iterator[Row], skipped: Counter[str]) -> Iterator[Row]:
        """Files that were joined end to end repeat the header, perhaps with other columns or in another order."""
        header = list(self.sheet.top[self.first].entries) if self.header_rows else []
        if not (anchor := next((title for title in header if title.strip() and not title.strip().isdigit()), None)):
            yield from rows
            return
        current, places = header, None
        for row in rows:
            if anchor in row.entries and (list(row.entries) == header or _is_another_header(row, header)):
                current = list(row.entries)
                places = None if current == header else [current.index(t) if t in current else None for t in header]
                skipped["repeating the header" + (" with other columns, which were followed" if places else "")] += 1
            elif places is None or len(row.entries) == 1:
                yield row
            elif len(row.entries) == len(current):
                yield Row(row.number, ["" if place is None else row.entries[place] for place in places])
            else:
                sizes = f"{len(row.entries)} entries, where the header above has {len(current)}"
                raise InputError(f"{self.sheet.place(row.number)}: {sizes}")

    def _overflows(self, row: Row, named: int, padded: bool, shifted: bool) -> bool:
        longer = len(row.entries) > len(self.names)
        return (longer or shifted) if "".join(row.entries[named:]).strip() else (longer and not padded)


def _is_another_header(row: Row, header: Sequence[str]) -> bool:
    titles = [entry for entry in row.entries if entry.strip()]
    shared = set(titles).intersection(header)
    distinct = len(set(titles)) == len(titles) and not any(map(is_number, set(titles) - shared))
    return distinct and len(shared) > max(1, min(len(titles), len(header)) / 2)


def below_title(sheet: Sheet) -> int:
    """The index in sheet.top of the first row that has more than a title in it."""
    if sheet.untitled or not sheet.top[0].number:
        return 0
    return next((index for index, row in enumerate(sheet.top) if row.filled > 1), 0)


def skipped_rows(skipped: Counter[str]) -> str:
    counts = ", ".join(f"{count:,} {reason}" for reason, count in skipped.items() if count)
    return f" Rows left out: {counts}." if counts else ""
