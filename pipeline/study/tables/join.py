"""A second table, such as one of stimuli or of participants, whose columns are looked up by a key."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from thali.pipeline.errors import InputError, listing, suggestion
from thali.pipeline.study.fields import Field
from thali.pipeline.study.tables.codes import Codes
from thali.pipeline.study.tables.files import locate
from thali.pipeline.study.tables.formats import open_sheet
from thali.pipeline.study.tables.table import Table
from thali.pipeline.study.tables.values import clean, fold_name, is_missing, picture_name


@dataclass(frozen=True)
class Join:
    path: str
    folder: Path
    by: Mapping[str, str]  # a column of the rows -> the joined table's column
    table: str | None = None
    encoding: str | None = None
    _opened: list["Joined"] = field(default_factory=list, compare=False)

    @classmethod
    def parse(cls, listed: Field) -> "Join":
        given = listed.keys(("path", "by", "table", "encoding"), ("path", "by"))
        by = given["by"]
        pairs = {n: own.text() for n, own in by.mapping().items()} if isinstance(by.value, dict) else None
        options = {name: given[name].text() for name in ("table", "encoding") if name in given}
        return cls(given["path"].text(), given["path"].folder, pairs or {name: name for name in by.texts()}, **options)  # type: ignore[arg-type]

    def opened(self, notes: list[str]) -> "Joined":
        """It is read once, however many files it is joined to."""
        if not self._opened:
            expected = set(map(fold_name, self.by.values()))
            path = locate(self.path, self.folder)
            sheet = open_sheet(path, notes, name=self.table, option="table", expected=expected, encoding=self.encoding)
            self._opened.append(Joined(Table.with_header(sheet, expected), list(self.by.values())))
        return self._opened[0]


class Joined:
    def __init__(self, table: Table, keys: Sequence[str]) -> None:
        self.table = table
        # R and pandas leave the column of row names without a title.
        unnamed = len(keys) == 1 and not table.names[0] and table.index(keys[0]) is None
        places = [0] if unnamed else [table.position(key, "(join.by)") for key in keys]
        self.columns = {title: index for index, title in enumerate(table.names) if title and index not in places}
        self._rows: dict[tuple[str, ...], Sequence[str]] = {}
        for row in table.body(Counter()):
            key = tuple(clean(row.entries[place]) for place in places)
            if any(key) and self._rows.setdefault(key, row.entries) != row.entries:
                raise InputError(f"{table.sheet.place(row.number)}: a second row for {listing(key)}, which differs")
        self._spellings = [Codes(key[part] for key in self._rows) for part in range(len(keys))]
        self._loose = [_by_loose_spelling({key[part] for key in self._rows}) for part in range(len(keys))]
        self.row = lru_cache(100_000)(self._row)

    def _row(self, key: tuple[str, ...]) -> Sequence[str] | None:
        """The closest spelling wins."""
        spelled = (
            codes.find(entry) or loose.get(_loosely(entry), "")
            for entry, codes, loose in zip(key, self._spellings, self._loose, strict=True)
        )
        return self._rows.get(tuple(spelled))

    def objection(self, key: tuple[str, ...]) -> str:
        """Why a row with this key can't be joined. A row with no key has nothing to join, and its entries are empty."""
        if self.row(key) is not None or all(map(is_missing, key)):
            return ""
        hint = suggestion(clean(key[0]), [own[0] for own in self._rows]) if len(key) == 1 else ""
        advice = "Add one, leave such rows out with `drop`, or list a code under `missing: {COLUMN: [CODE]}`."
        return f"{self.table.sheet.path.name} has no row for {listing(key)}. {hint} {advice}".replace("  ", " ")


def _loosely(key: str) -> str:
    """Without a picture's folder and ending, the rest of a BIDS name, or the zeros before a number."""
    name = re.sub(r"^sub-([A-Za-z0-9]+)(_.*)?$", r"\1", picture_name(key))
    return (name.lstrip("0") or "0") if name.isdecimal() else name


def _by_loose_spelling(keys: set[str]) -> dict[str, str]:
    """Without those that share one, as a/cat.png and b/cat.png do."""
    counts = Counter(map(_loosely, keys))
    return {_loosely(key): key for key in keys if counts[_loosely(key)] == 1}
