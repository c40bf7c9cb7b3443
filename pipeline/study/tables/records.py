"""Sources of rows in a study file: files, rows written in place, and the defaults under `data:`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thali.pipeline.errors import InputError
from thali.pipeline.study.fields import Field
from thali.pipeline.study.tables.arrays import find_table
from thali.pipeline.study.tables.codes import CodeBook, Codes
from thali.pipeline.study.tables.files import locate, origin
from thali.pipeline.study.tables.formats import find_tables, open_sheets
from thali.pipeline.study.tables.frames import named_by_index
from thali.pipeline.study.tables.named_matrix import NAMING_KEYS, named_matrix
from thali.pipeline.study.tables.selection import Selection, with_given_header
from thali.pipeline.study.tables.sheet import MAX_ROWS, Row, Sheet, matches
from thali.pipeline.study.tables.source import UNNAMED, HumanSource, TableSource
from thali.pipeline.study.tables.table import Column, Table, below_title, skipped_rows
from thali.pipeline.study.tables.value_labels import Vocabulary
from thali.pipeline.study.tables.values import NumberError, clean, fold_name, is_number, parse_numbers

MAX_ENTRIES = 20_000_000
_SOURCE_KEYS = tuple(field.name for field in fields(TableSource))
_KEYS = (*_SOURCE_KEYS, "rows", "repeat", "shuffle", "same_as", "beside", *NAMING_KEYS)


class Expectation(NamedTuple):
    """What a kind of study knows of its sources before they are read."""

    columns: Collection[str] = ()  # names by which a header is recognised
    header: Callable[[int], Sequence[str]] = lambda _: ()  # the names of so many columns, where rows have none
    keys: Sequence[str] = ()  # more keys that a source may have
    vocabulary: Vocabulary = Vocabulary(Codes(()))
    tabulate: Callable[[Sheet], Table] | None = None  # finds the header, where the usual rules would not


@dataclass(frozen=True, eq=False)
class Records:
    """The rows of one file, or of one `rows:`, in the order of their presentation."""

    table: Table
    rows: Sequence[Row]
    source: TableSource
    given: dict[str, Field]
    missing: Codes  # for every column of values
    response_codes: Codes  # for missing responses, where these rows hold those too

    @property
    def inline(self) -> bool:
        return "rows" in self.given

    @property
    def titles(self) -> list[str]:
        return [name for name in self.table.names if name]

    @cached_property
    def _positions(self) -> dict[str, int]:
        counts = Counter(self.table.names)
        return {name: index for index, name in enumerate(self.table.names) if name and counts[name] == 1}

    def column(self, name: str) -> Column | None:
        return itemgetter(self._positions[name]) if name in self._positions else self.table.column(name)

    def entries(self, name: str, purpose: str = "") -> list[str]:
        column = self.column(name) or self.table.require(name, purpose)
        return [column(row.entries) for row in self.rows]

    def names(self, name: str, purpose: str = "") -> list[str]:
        """A column of names, to which codes for missing values do not apply."""
        return list(map(clean, self.entries(name, purpose)))

    def texts(self, name: str, purpose: str = "", blank: Collection[str] = ()) -> list[str]:
        """A column of values. Those that the source calls missing are empty, and so are those in `blank`."""
        return self.known(self.entries(name, purpose), blank)

    def known(self, entries: Sequence[str], blank: Collection[str] = ()) -> list[str]:
        texts = {entry: clean(entry) for entry in set(entries)}
        texts |= {entry: "" for entry, text in texts.items() if text in blank or self.missing.has(entry, self.marks)}
        return [texts[entry] for entry in entries]

    @property
    def marks(self) -> str:
        return self.source.marks(self.table.sheet.likely_decimal)

    def numbers(self, name: str, purpose: str = "", blank: Collection[str] = ()) -> np.ndarray:
        texts = self.texts(name, purpose, blank)
        try:
            values = parse_numbers(dict.fromkeys(texts), self.source.decimal, self.table.sheet.likely_decimal)
        except NumberError as error:
            advice = "Set `decimal`." if "mark" in str(error) else "If it stands for no value, list it under `missing`."
            raise self.error(texts.index(error.text), name, f"{error}. {advice}") from None
        return np.array([values[text] for text in texts], float)

    def error(self, index: int, column: str, problem: str) -> InputError:
        return InputError(f"{self.table.sheet.place(self.rows[index].number)}, column {column!r}: {problem}")


class Located(NamedTuple):
    """A source, with the folder at which its path starts."""

    source: TableSource
    folder: Path


class Sources:
    def __init__(self, study: Path, data: Located, human: Located, notes: list[str]) -> None:
        self.study, self.folder, self.notes = study, study.parent, notes
        self._named = {"data": data, "human": human}
        self.has_data = bool(data.source.path)
        self.used: set[str] = set()
        self.codes = CodeBook()

    def read(self, field: Field, expected: Expectation) -> list[Records]:
        return [groups[""] for groups in self.read_groups(field, expected, None)]

    def read_groups(
        self, field: Field, expected: Expectation, by: str | None, defaults: bool = True
    ) -> list[dict[str, Records]]:
        """Each source's rows for each value of the column `by`. One without that column has them all under "".

        With `defaults`, the keys under `data:` apply to them.
        """
        if field.value == []:
            raise field.error("the list is empty")
        found = []
        for listed in field.each():
            given = listed.keys((*_KEYS, *expected.keys)) if isinstance(listed.value, dict) else {"path": listed}
            own = TableSource.from_keys({name: given[name] for name in _SOURCE_KEYS if name in given})
            source = self._named["data"].source.defaults().overridden_by(own) if defaults else own
            human = self._named["human"].source if "same_as" in given else HumanSource()
            named = {name: codes for name, codes in human.missing.items() if name != UNNAMED}
            source = replace(human.defaults(), missing=named).overridden_by(source)
            whose = listed.key if UNNAMED in own.missing else "data"
            missing = self.codes.of(f"{whose}.missing", source.missing.get(UNNAMED, ()))
            responses = Codes(human.missing.get(UNNAMED, ()))
            for table in self._tables(listed, given, source, expected):
                selection = Selection(table, source, listed.key, self.codes, expected.vocabulary, self.notes)
                if responses and isinstance(human, HumanSource):
                    selection.columns.blank(human.columns.get("response", "response"), responses)
                empty = Records(selection.table, (), source, given, missing, responses)
                found.append(self._groups(selection, empty, listed.key, by))
        return found

    def path(self, listed: Field, given: Mapping[str, Field]) -> tuple[str, Path]:
        """The path that a source stands for, and the folder at which it starts."""
        if "path" not in given:
            if "beside" in given:
                raise given["beside"].error("needs a `path`")
            return self.file(given["same_as"].choice(("human",)) if "same_as" in given else "data")
        if not given["path"].text():
            raise listed.error("the path is empty")
        if "beside" not in given:
            return given["path"].text(), self.folder
        other = locate(*self.file(given["beside"].choice(tuple(self._named))))
        return given["path"].text(), other if other.is_dir() else other.parent

    def file(self, key: str) -> tuple[str, Path]:
        source, folder = self._named[key]
        if not source.path:
            raise InputError(f"{self.study}: this study needs a file that is not part of it. Give {key}.path=FILE.")
        self.used.add(key)
        return source.path, folder

    def _tables(
        self, listed: Field, given: dict[str, Field], source: TableSource, expected: Expectation
    ) -> list[Table]:
        if "rows" in given:
            if "path" in given:
                raise listed.error("give `path` or `rows`, not both")
            return [_inline(self.study, given["rows"], source.header, expected)]
        known = set(map(fold_name, (*expected.columns, *source.named_columns())))
        words = {name for name in known if not is_number(name)}
        tables, (name, folder) = [], self.path(listed, given)
        is_matrix = "layout" in given and given["layout"].text() == "matrix"
        sheets = (
            replace(named_by_index(sheet, is_matrix), origin=origin(path, name, folder))
            for path in find_tables(name, folder, self.notes)[0]
            for sheet in open_sheets(
                path, self.notes, name=source.table, option="table", expected=known, encoding=source.encoding
            )
        )
        for sheet in sheets:
            if given.keys() & NAMING_KEYS:
                tables.append(named_matrix(sheet, given))
            elif source.header:
                tables.append(with_given_header(sheet, source.header, "`header`"))
            elif is_matrix or expected.tabulate:
                tables.append((expected.tabulate or _matrix)(sheet))
            elif not sheet.untitled and any(matches(row, words) for row in sheet.top):
                tables.append(Table.with_header(sheet, known))
            else:
                tables.append(self._unknown_header(sheet, expected))
        return tables

    def _unknown_header(self, sheet: Sheet, expected: Expectation) -> Table:
        table = find_table(sheet)
        if table.header_rows:
            return table
        first = sheet.top[table.first]
        has_words = not all(map(is_number, filter(str.strip, first.entries)))
        if len(set(first.entries)) == len(first.entries) and has_words and not sheet.untitled:
            value = next(filter(is_number, first.entries), first.entries[-1])
            raise InputError(
                f"{sheet.place(first.number)}: this row of words and {value!r} could be a header or data. "
                "If the file has no header, give `header`; if it has, declare a column or call the first one `name`."
            )
        names = expected.header(len(table.names))
        self.notes.append(
            f"{sheet.path.name} has no header, so its columns are {', '.join(names) or 'numbered from 1'}."
        )
        return replace(table, names=list(names) or table.names)

    def _groups(self, selection: Selection, empty: Records, key: str, by: str | None) -> dict[str, Records]:
        table, sheet, given = selection.table, selection.table.sheet, empty.given
        column = table.column(by) if by else None
        skipped: Counter[str] = Counter()
        groups: dict[str, list[Row]] = defaultdict(list)
        entries = 0
        repeat = given["repeat"].count(1) if "repeat" in given else 1
        for count, row in enumerate(selection.rows(skipped, column), 1):
            entries += len(row.entries) * repeat
            if entries > MAX_ENTRIES or count * repeat > MAX_ROWS:
                raise InputError(f"{sheet.place()}: past the limit of {MAX_ROWS:,} rows or {MAX_ENTRIES:,} entries")
            value = clean(column(row.entries)) if column else ""
            if column and not value:
                raise InputError(f"{sheet.place(row.number)}, column {by!r}: empty, so the row has no condition")
            groups[value].append(row)
        if not groups:
            raise InputError(f"{sheet.place()}: no rows for {key}.{skipped_rows(skipped)}")
        if any(skipped.values()):
            kept = sum(map(len, groups.values()))
            self.notes.append(f"{key}: {kept:,} rows of {sheet.path.name}.{skipped_rows(skipped)}")
        seed = given["shuffle"].count(0) if "shuffle" in given else None
        return {value: replace(empty, rows=_presented(rows, repeat, seed)) for value, rows in groups.items()}


def _presented(rows: list[Row], repeat: int, seed: int | None) -> list[Row]:
    if seed is None:
        return rows * repeat
    # The legacy generator's stream is frozen, so a NumPy upgrade leaves the order as it is.
    random = np.random.RandomState(seed % 2**32)
    return [rows[index] for _ in range(repeat) for index in random.permutation(len(rows))]


def _matrix(sheet: Sheet) -> Table:
    """A matrix has a header unless it starts with a number."""
    first = below_title(sheet)
    entries = [clean(entry) for entry in sheet.top[first].entries]
    if sheet.untitled or is_number(entries[0]):
        return Table.numbered(sheet, first)
    return Table(sheet, entries, first, header_rows=1)


def _inline(study: Path, field: Field, header: Sequence[str], expected: Expectation) -> Table:
    named = isinstance(field.value, dict)
    rows = list(field.mapping().values()) if named else field.each()
    if not rows:
        raise field.error("there are no rows")
    if all(isinstance(row.value, dict) for row in rows):
        header = list(dict.fromkeys(name for row in rows for name in row.mapping()))
        entries = [[row.mapping().get(name, Field(None)) for name in header] for row in rows]
    else:
        entries = [row.each() for row in rows]
        width = len(entries[0])
        header = header or expected.header(width) or [str(index + 1) for index in range(width)]
    for row, own in zip(rows, entries, strict=True):
        if len(own) != len(header):
            raise row.error(f"{len(own)} entries, but the columns are {', '.join(header)}")
    # A row of empty entries would pass for a blank line.
    texts = [["NA" if entry.value is None else entry.text() for entry in own] for own in entries]
    if named:
        header, texts = ["name", *header], [[name, *own] for name, own in zip(field.mapping(), texts, strict=True)]
    return Table(Sheet.of_rows(study, field.key, texts), list(header), 0, header_rows=0)
