"""A sheet's header, and the rows below it."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter

from thali.pipeline.errors import InputError, suggestion
from thali.pipeline.study.tables.json_tables import nested_value
from thali.pipeline.study.tables.sheet import Row, Sheet, matches
from thali.pipeline.study.tables.values import as_text, clean, fold_name

Column = Callable[[Sequence[str]], str]  # picks one column's entry from a row


@dataclass(frozen=True)
class Table:
    sheet: Sheet
    names: list[str]
    first: int  # the index in sheet.top of the header, or of the first row where the file has no header
    header_rows: int
    body_of: "Table | None" = None  # the table as the file has it, where this one also names derived columns

    @classmethod
    def with_header(cls, sheet: Sheet, expected: Collection[str]) -> "Table":
        """The header is the first row with the most expected names, or else the first that is not a title."""
        top = sheet.top
        if len(top) > 2 and any(re.match(r"\{['\"]ImportId", entry) for entry in top[2].entries):
            return cls(sheet, [clean(entry) for entry in top[0].entries], 0, 3)
        if len(top) > 1 and [clean(row.entries[0]) for row in top[:2]] == ["V1", "ResponseID"]:
            # Qualtrics' legacy export calls its own columns V1, V2 and so on, and explains them in the second row.
            pairs = zip(top[0].entries, top[1].entries, strict=False)
            return cls(sheet, [clean(label if re.fullmatch(r"V\d+", name) else name) for name, label in pairs], 0, 2)
        merits = [(matches(row, expected), row.filled) if row.filled > 1 else (0, 0) for row in top]
        first = merits.index(max(merits)) if max(merits)[0] and top[0].number else below_title(sheet)
        return cls(sheet, [clean(entry) for entry in top[first].entries], first, 1)

    def column(self, name: str) -> Column | None:
        """The column of this name, in any case and spacing. `response.Q0` is the member Q0 of a column of JSON."""
        for same in (clean, fold_name):
            found = [index for index, title in enumerate(self.names) if title and same(title) == same(name)]
            if len(found) > 1:
                raise InputError(f"{self.sheet.place()}: {len(found)} columns are called {name!r}; rename all but one")
            if found:
                return itemgetter(found[0])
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
        raise InputError(f"{self.sheet.place()}: no column {name!r} {purpose}. {hint}")

    def position(self, name: str, purpose: str) -> int:
        if not (found := self.require(name, purpose)([str(index) for index in range(len(self.names))])):
            raise InputError(
                f"{self.sheet.place()}: {name!r} {purpose} must be a column, not a member of the JSON inside one"
            )
        return int(found)

    def body(self, skipped: Counter[str]) -> Iterator[Row]:
        """The data rows, each at least as long as the header's names. Rows that hold no data are counted."""
        named = max((index + 1 for index, name in enumerate(self.names) if name), default=0)
        below = self.sheet.top[self.first + self.header_rows :]
        # A header may lack the separator that ends every row, and a spreadsheet may have a remark beside some rows.
        padded = len({len(row.entries) for row in below}) == 1
        shifted = all("".join(row.entries[named:]).strip() for row in below)
        header = self.sheet.top[self.first].entries if self.header_rows else None
        seen = 0
        for row in self.sheet.rows():
            if row.blank:
                skipped["blank"] += 1
                continue
            seen += 1
            size = len(row.entries)
            if seen <= self.first:
                skipped["above the table"] += 1
            elif seen <= self.first + self.header_rows:
                if seen > self.first + 1:
                    skipped["of Qualtrics labels"] += 1
            elif row.entries == header and not all(entry.strip().isdigit() for entry in row.entries):
                skipped["repeating the header"] += 1
            elif size == 1 < named and row.entries[0].lstrip().startswith(("#", "```")):
                skipped["of comments"] += 1
            elif size < named:
                raise InputError(f"{self.sheet.place(row.number)}: {size} entries, where {named} are expected")
            elif self._overflows(row, named, padded, shifted):
                raise InputError(
                    f"{self.sheet.place(row.number)}: {size} entries, where {named} are expected. The header may be "
                    "too short (R leaves its row names unnamed), or an entry may hold the separator without quotes."
                )
            else:
                yield row

    def _overflows(self, row: Row, named: int, padded: bool, shifted: bool) -> bool:
        longer = len(row.entries) > len(self.names)
        return (longer or shifted) if "".join(row.entries[named:]).strip() else (longer and not padded)


def below_title(sheet: Sheet) -> int:
    """The index in sheet.top of the first row that has more than a title in it."""
    return next((index for index, row in enumerate(sheet.top) if row.filled > 1), 0)


def skipped_rows(skipped: Counter[str]) -> str:
    counts = ", ".join(f"{count:,} {reason}" for reason, count in skipped.items() if count)
    return f" Rows left out: {counts}." if counts else ""
