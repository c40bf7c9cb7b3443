"""A table's rows as its source describes them: stacked, split, filtered and made distinct."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence

from thali.pipeline.errors import InputError
from thali.pipeline.study.tables.codes import CodeBook
from thali.pipeline.study.tables.columns import SourceColumns, cached_fold
from thali.pipeline.study.tables.qualtrics import not_people
from thali.pipeline.study.tables.sheet import Row, Sheet, matches
from thali.pipeline.study.tables.source import TableSource
from thali.pipeline.study.tables.stack import stacked
from thali.pipeline.study.tables.table import Column, Table, below_title
from thali.pipeline.study.tables.value_labels import Vocabulary
from thali.pipeline.study.tables.values import fold_name


def with_given_header(sheet: Sheet, header: Sequence[str], option: str) -> Table:
    first = below_title(sheet)
    if not sheet.top[first].number or matches(sheet.top[first], set(map(fold_name, header))) > 1:
        raise InputError(f"{sheet.place()}: the file has a header of its own, so leave out {option}")
    return Table(sheet, list(header), first, header_rows=0)


class Selection:
    """`key` is the source's place in the config, for messages."""

    def __init__(
        self, table: Table, source: TableSource, key: str, book: CodeBook, vocabulary: Vocabulary, notes: list[str]
    ) -> None:
        self._source, self._key = source, key
        self._skipped: Counter[str] = Counter()
        table = stacked(table, source.stack, key, self._skipped) if source.stack else table
        self.columns = SourceColumns(table, source, key, book, vocabulary, notes)
        self.table, self.marks = self.columns.table, self.columns.marks

    def rows(self, skipped: Counter[str], within: Column | None = None) -> Iterator[Row]:
        """The file's own columns are tested before any is derived, and derived ones before a join must succeed.

        Rows that differ in the column `within` are never each other's repeats.
        """
        columns = self.columns
        own, derived, joined = map(
            columns.filter, (columns.is_own, columns.derived.__contains__, columns.joined.__contains__)
        )
        distinct = [self.table.require(name, f"({self._key}.distinct)") for name in self._source.distinct]
        if distinct and within:
            distinct.append(within)
        seen, previews = set(), not_people(columns.own, self._source.keep)
        skipped.update(self._skipped)
        for whole in columns.body(skipped):
            if reason := own(whole.entries) or previews(whole.entries):
                skipped[reason] += 1
                continue
            for part, row in enumerate(map(columns.extended, self._split(whole, skipped))):
                if not (reason := derived(row.entries)) and self._source.join:
                    columns.require_joined(row)
                    reason = joined(row.entries)
                if reason:
                    skipped[reason] += 1
                elif not distinct:
                    yield row
                elif (identity := (part, *[cached_fold(column(row.entries)) for column in distinct])) in seen:
                    skipped[f"by {self._key}.distinct"] += 1
                else:
                    seen.add(identity)
                    yield row

    def _split(self, row: Row, skipped: Counter[str]) -> Iterator[Row]:
        if self._source.split is None:
            yield row
            return
        index, pattern = self._split_index, self._source.split[1]
        parts = pattern.findall(row.entries[index])
        skipped[f"with no match for {self._key}.split"] += not parts
        for part in parts:
            yield Row(row.number, [*row.entries[:index], part, *row.entries[index + 1 :]])

    @functools.cached_property
    def _split_index(self) -> int:
        assert self._source.split
        return self.columns.own.position(self._source.split[0], f"({self._key}.split)")
