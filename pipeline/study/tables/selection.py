"""A table as its source describes it: rows split, filtered and made distinct, with derived columns beside its own."""

import functools
import graphlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from thali.pipeline.errors import InputError, listing
from thali.pipeline.study.tables.derive import Derivation
from thali.pipeline.study.tables.sheet import Row, Sheet, matches
from thali.pipeline.study.tables.source import TableSource
from thali.pipeline.study.tables.table import Column, Table, below_title
from thali.pipeline.study.tables.values import NumberError, fold, fold_name

_fold = functools.lru_cache(100_000)(fold)


def with_given_header(sheet: Sheet, header: Sequence[str], option: str) -> Table:
    first = below_title(sheet)
    if not sheet.top[first].number or matches(sheet.top[first], set(map(fold_name, header))) > 1:
        raise InputError(f"{sheet.place()}: the file has a header of its own, so leave out {option}")
    return Table(sheet, list(header), first, header_rows=0)


def unused_filters(source: TableSource, key: str, hits: set[tuple[str, str]]) -> Iterator[str]:
    """Values that no row has, which are often slips."""
    for verb, columns in (("keep", source.keep), ("drop", source.drop)):
        for name, values in columns.items():
            if unused := [value for value in values if (f"{key}.{verb}.{name}", fold(value)) not in hits]:
                yield f"{key}.{verb}.{name}: no row has {listing(unused)}."


class Selection:
    """`key` is the source's place in the config, for messages. `hits` collects the filters' values that were met."""

    def __init__(self, table: Table, source: TableSource, key: str, hits: set[tuple[str, str]]) -> None:
        self._own, self._source, self._key, self._hits = table, source, key, hits
        self._derived = {fold_name(name): rule for name, rule in source.derive.items()}
        # A derived column hides the file's own of that name.
        shown = ["" if fold_name(name) in self._derived else name for name in table.names]
        self._slots = {name: len(shown) + index for index, name in enumerate(self._derived)}
        self.table = Table(table.sheet, [*shown, *source.derive], table.first, table.header_rows, body_of=table)
        self._steps = [(self._slots[name], self._computation(name)) for name in self._order()]

    def rows(self, skipped: Counter[str], within: Column | None = None) -> Iterator[Row]:
        """Rows that differ in the column `within` are never each other's repeats."""
        early, late = self._filter(derived=False), self._filter(derived=True)
        distinct = [self.table.require(name, f"({self._key}.distinct)") for name in self._source.distinct]
        if distinct and within:
            distinct.append(within)
        seen = set()
        for whole in self._own.body(skipped):
            if reason := early(whole.entries):
                skipped[reason] += 1
                continue
            for part, row in enumerate(self._split(whole, skipped)):
                row = self._extended(row, self._steps) if self._steps else row
                if reason := late(row.entries):
                    skipped[reason] += 1
                elif not distinct:
                    yield row
                elif (identity := (part, *[_fold(column(row.entries)) for column in distinct])) in seen:
                    skipped[f"by {self._key}.distinct"] += 1
                else:
                    seen.add(identity)
                    yield row

    def _filter(self, derived: bool) -> Callable[[Sequence[str]], str]:
        """Gives the reason for leaving a row out, if any. The file's own columns are tested before any is derived."""
        filters = [
            (f"{key}.{name}", key.endswith("keep"), self.table.require(name, f"({key})"), set(map(fold, values)))
            for key, columns in ((f"{self._key}.keep", self._source.keep), (f"{self._key}.drop", self._source.drop))
            for name, values in columns.items()
            if (fold_name(name) in self._derived) == derived
        ]

        def reason(entries: Sequence[str]) -> str:
            failed = ""
            for key, keep, column, values in filters:
                if listed := (value := _fold(column(entries))) in values:
                    self._hits.add((key, value))
                if listed != keep:
                    failed = failed or f"by {key}"
            return failed

        return reason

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
        return self._own.position(self._source.split[0], f"({self._key}.split)")

    def _extended(self, row: Row, steps: Sequence[tuple[int, Column]]) -> Row:
        entries = list(row.entries[: len(self._own.names)])
        entries += [""] * (len(self.table.names) - len(entries))
        for slot, compute in steps:
            try:
                entries[slot] = compute(entries)
            except NumberError as error:
                place = self.table.sheet.place(row.number)
                raise InputError(f"{place}: {self._key}.derive.{self.table.names[slot]}: {error}") from None
        return Row(row.number, entries)

    def _order(self) -> list[str]:
        """Each derived column after those it is made of. One that names itself means the file's own."""
        needs = {
            name: {fold_name(other) for other in (*rule.inputs, *rule.fill)} & (self._derived.keys() - {name})
            for name, rule in self._derived.items()
        }
        try:
            return list(graphlib.TopologicalSorter(needs).static_order())
        except graphlib.CycleError as error:
            cycle = error.args[1]
            raise self._derived[cycle[0]].field.error(f"{listing(cycle[1:])} are derived from each other") from None

    def _computation(self, name: str) -> Column:
        rule = self._derived[name]
        purpose = f"({self._key}.derive.{self.table.names[self._slots[name]]})"
        inputs = [(self._own if fold_name(n) == name else self.table).require(n, purpose) for n in rule.inputs]
        value = functools.lru_cache(100_000)(rule.value)

        def compute(entries: Sequence[str]) -> str:
            return value(tuple([column(entries) for column in inputs]))

        return self._filling(rule, compute, purpose) if rule.fill else compute

    def _filling(self, rule: Derivation, compute: Column, purpose: str) -> Column:
        by = [self._own.require(name, purpose) for name in rule.fill]

        def peers(entries: Sequence[str]) -> tuple[str, ...]:
            return tuple([_fold(column(entries)) for column in by])

        @functools.cache
        def known() -> dict[tuple[str, ...], str]:
            if any(self._derived.get(fold_name(name), rule) is not rule for name in rule.inputs):
                raise rule.field.error("`fill` works on the file's own columns, not on derived ones")
            values: dict[tuple[str, ...], str] = {}
            unwanted = self._filter(derived=False)
            for row in self._own.body(Counter()):
                text = "" if unwanted(row.entries) else compute(row.entries)
                if text and values.setdefault(peers(row.entries), text) != text:
                    raise InputError(
                        f"{self.table.sheet.place(row.number)}: cannot fill missing entries {purpose}: rows with the "
                        f"same {listing(rule.fill)} have both {values[peers(row.entries)]!r} and {text!r}"
                    )
            return values

        return lambda entries: compute(entries) or known().get(peers(entries), "")
