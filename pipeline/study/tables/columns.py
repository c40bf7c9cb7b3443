"""A table's columns as its source describes them: by their labels, with codes blanked, and with new ones added."""

import functools
import graphlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from thali.pipeline.errors import InputError, listing
from thali.pipeline.study.tables.codes import CodeBook, Codes
from thali.pipeline.study.tables.derive import Derivation
from thali.pipeline.study.tables.join import Join, Joined
from thali.pipeline.study.tables.sheet import Row
from thali.pipeline.study.tables.source import UNNAMED, TableSource
from thali.pipeline.study.tables.table import Column, Table
from thali.pipeline.study.tables.value_labels import Vocabulary, chosen_labels, missing_labels
from thali.pipeline.study.tables.values import NumberError, fold, fold_name

BLANKED = "<NA>"  # not empty, since an empty entry of tags says that there are none
Filter = Callable[[Sequence[str]], str]  # gives the reason for leaving a row out, if there is any

cached_fold = functools.lru_cache(100_000)(fold)


class _JoinedColumn(NamedTuple):
    title: str
    join: Join
    table: Joined
    place: int
    labels: Mapping[str, str]


class SourceColumns:
    """`own` is the table as the file has it, and `table` also has the derived and the joined columns."""

    def __init__(
        self, own: Table, source: TableSource, key: str, book: CodeBook, vocabulary: Vocabulary, notes: list[str]
    ) -> None:
        self.own, self.source, self.key, self._book, self._names = own, source, key, book, vocabulary.names
        self.marks = source.marks(own.sheet.likely_decimal)
        self.derived = {fold_name(name): rule for name, rule in source.derive.items()}
        self.joined: dict[str, _JoinedColumn] = {}
        self._labels = chosen_labels(own, source, vocabulary)
        self._blanks: dict[int, list[Callable[[str], bool]]] = {}
        levels = _levels(own, self._labels, notes)
        self._labels = {**missing_labels(own, source), **self._labels}
        for join in source.join:
            levels = self._add_joined(join, vocabulary, notes) | levels
        # A derived column hides the file's own of that name.
        shown = ["" if fold_name(name) in self.derived else name for name in own.names]
        titles = [*source.derive, *(column.title for column in self.joined.values())]
        self._slots = {fold_name(name): len(shown) + index for index, name in enumerate(titles)}
        sheet = replace(
            own.sheet, levels={name: levels[name] for name in levels if fold_name(name) not in self.derived}
        )
        self.table = Table(sheet, [*shown, *titles], own.first, own.header_rows, body_of=own)
        self._keys = [(join.opened(notes), self._key_of(join)) for join in source.join]
        self._steps = [(self._slots[name], self._computation(name)) for name in self._order()]
        for name, values in source.missing.items():
            if name != UNNAMED:
                self.blank(name, book.of(f"missing.{name}", values))

    def blank(self, name: str, codes: Codes, unless: Callable[[str], bool] = lambda _: False) -> None:
        """Take these codes for missing in a column, before any other is derived from it. The file's own comes first."""
        index = self.own.index(name)
        if (index := self._slots.get(fold_name(name)) if index is None else index) is not None:
            self._blanks.setdefault(index, []).append(lambda entry: codes.has(entry, self.marks) and not unless(entry))

    def origin(self, name: str) -> tuple[str, Derivation] | None:
        """If this column is computed from the values of one other: that column, and the first rule on the way."""
        rule = self.derived.get(fold_name(name))
        if not (rule and rule.is_of_one and rule.computes):
            return None
        [of] = rule.inputs
        if fold_name(of) == fold_name(name):
            return of, rule
        return self.origin(of) or (None if self.table.index(of) is None else (of, rule))

    def is_own(self, name: str) -> bool:
        return name not in self._slots

    def body(self, skipped: Counter[str]) -> Iterator[Row]:
        for row in self.own.body(skipped):
            if self._labels:
                row = Row(row.number, [self._labels.get(i, {}).get(text, text) for i, text in enumerate(row.entries)])
            yield row

    def extended(self, row: Row) -> Row:
        if not (self._steps or self._blanks):
            return row
        entries = self._blanked(row)
        for slot, compute in self._steps:
            try:
                entries[slot] = compute(entries)
            except NumberError as error:
                place = self.table.sheet.place(row.number)
                raise InputError(f"{place}: {self.key}.derive.{self.table.names[slot]}: {error}") from None
            if slot in self._blanks and any(is_code(entries[slot]) for is_code in self._blanks[slot]):
                entries[slot] = BLANKED
        return Row(row.number, entries)

    def require_joined(self, row: Row) -> None:
        for table, key in self._keys:
            if objection := table.objection(key(row.entries)):
                raise InputError(f"{self.table.sheet.place(row.number)}: {objection}")

    def filter(self, applies: Callable[[str], bool]) -> Filter:
        """By the source's `keep` and `drop`, on the columns whose folded names these are."""
        filters = [
            (key.endswith("keep"), self.table.require(name, f"({key})"), self._listed(key, name, values))
            for key, columns in ((f"{self.key}.keep", self.source.keep), (f"{self.key}.drop", self.source.drop))
            for name, values in columns.items()
            if applies(fold_name(name))
        ]

        def reason(entries: Sequence[str]) -> str:
            failed = ""
            for keep, column, codes in filters:
                if codes.has(column(entries), self.marks) != keep:
                    failed = failed or f"by {codes.key}"
            return failed

        return reason

    def _listed(self, key: str, name: str, values: Sequence[str]) -> Codes:
        """A column that is read by its labels may still be filtered by its numbers."""
        index = self.table.index(name)
        labels = {} if index is None else self._labels.get(index, {})
        return self._book.of(f"{key}.{name}", [labels.get(value, value) for value in values])

    def _add_joined(self, join: Join, vocabulary: Vocabulary, notes: list[str]) -> dict[str, Sequence[str]]:
        """Returns the levels of its factors."""
        joined = join.opened(notes)
        labels = chosen_labels(joined.table, self.source, vocabulary)
        for title, place in joined.columns.items():
            if self.own.index(title) is not None or fold_name(title) in self.joined:
                notes.append(
                    f"{joined.table.sheet.path.name}: its {title!r} is not used, since the rows have their own."
                )
            elif fold_name(title) not in self.derived:
                self.joined[fold_name(title)] = _JoinedColumn(title, join, joined, place, labels.get(place, {}))
        levels = _levels(joined.table, labels, notes)
        return {title: own for title, own in levels.items() if fold_name(title) in self.joined}

    def _blanked(self, row: Row) -> list[str]:
        entries = list(row.entries[: len(self.own.names)])
        entries += [""] * (len(self.table.names) - len(entries))
        for index, tests in self._blanks.items():
            if index < len(self.own.names) and any(is_code(entries[index]) for is_code in tests):
                entries[index] = BLANKED
        return entries

    def _order(self) -> list[str]:
        """Each new column after those it is made of. One that names itself means the file's own."""
        inputs = {name: (*rule.inputs, *rule.fill) for name, rule in self.derived.items()}
        inputs |= {name: tuple(column.join.by) for name, column in self.joined.items()}
        needs = {name: set(map(fold_name, own)) & (inputs.keys() - {name}) for name, own in inputs.items()}
        try:
            return list(graphlib.TopologicalSorter(needs).static_order())
        except graphlib.CycleError as error:
            raise InputError(f"{self.key}.derive: {listing(error.args[1][1:])} are derived from each other") from None

    def _key_of(self, join: Join) -> Callable[[Sequence[str]], tuple[str, ...]]:
        columns = [self.table.require(name, f"({self.key}.join.by)") for name in join.by]
        return lambda entries: tuple([column(entries) for column in columns])

    def _computation(self, name: str) -> Column:
        if name in self.joined:
            _, join, table, place, labels = self.joined[name]
            key = self._key_of(join)
            return lambda entries: labels.get(row[place], row[place]) if (row := table.row(key(entries))) else ""
        rule = self.derived[name]
        for codes in rule.lookups:
            self._book.watch(codes)
        purpose = f"({self.key}.derive.{self.table.names[self._slots[name]]})"
        inputs = [(self.own if fold_name(n) == name else self.table).require(n, purpose) for n in rule.inputs]
        value = functools.lru_cache(100_000)(functools.partial(rule.value, names=self._names))

        def compute(entries: Sequence[str]) -> str:
            return value(tuple([column(entries) for column in inputs]))

        if not rule.fill:
            return compute
        if any(fold_name(other) != name and not self.is_own(fold_name(other)) for other in rule.inputs):
            raise rule.field.error("`fill` works on the file's own columns, not on derived ones")
        return self._filling(rule, compute, purpose)

    def _filling(self, rule: Derivation, compute: Column, purpose: str) -> Column:
        """From the rows that are kept, or else from those left out, as where a consent form asks for the id."""
        by = [self.own.require(name, purpose) for name in rule.fill]

        def peers(entries: Sequence[str]) -> tuple[str, ...]:
            return tuple([cached_fold(column(entries)) for column in by])

        def require_one(values: Mapping[str, int]) -> str:
            if len(values) > 1:
                (first, _), (second, row), *_ = values.items()
                raise InputError(
                    f"{self.table.sheet.place(row)}: cannot fill missing entries {purpose}: rows with the same "
                    f"{listing(rule.fill)} have both {first!r} and {second!r}"
                )
            return next(iter(values), "")

        @functools.cache
        def known(kept: bool) -> dict[tuple[str, ...], dict[str, int]]:
            """Each value, with the first row that has it. Rows that are left out need make no sense."""
            values: dict[tuple[str, ...], dict[str, int]] = {}
            unwanted = self.filter(self.is_own)
            for row in self.body(Counter()):
                with suppress(NumberError):
                    if kept != bool(unwanted(row.entries)) and (text := compute(self._blanked(row))):
                        (own := values.setdefault(peers(row.entries), {})).setdefault(text, row.number)
                        if kept:
                            require_one(own)
            return values

        return lambda entries: (
            compute(entries) or require_one(known(True).get(peers(entries)) or known(False).get(peers(entries), {}))
        )


def _levels(table: Table, labels: Mapping[int, Mapping[str, str]], notes: list[str]) -> dict[str, Sequence[str]]:
    """Of each factor. A column that is read by its labels is one too."""
    if labels:
        titles = listing((table.names[index] for index in labels), 5)
        notes.append(f"{table.sheet.path.name}: read by their labels, not their numbers: {titles}.")
    return {**table.sheet.levels, **{table.names[at]: list(dict.fromkeys(own.values())) for at, own in labels.items()}}
