"""The stimuli of a study of `kind: table`: an object or a trial in each row."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import compress, islice

import numpy as np

from thali.core.objects import Objects
from thali.core.study import Condition
from thali.pipeline.errors import InputError, listing
from thali.pipeline.study.fields import Field
from thali.pipeline.study.slips import Slip, codes_among
from thali.pipeline.study.stimuli.column_types import Declared, coding
from thali.pipeline.study.stimuli.design import Built, ConditionSpec, gather
from thali.pipeline.study.stimuli.hold_out import hold_out
from thali.pipeline.study.tables.arrays import NAME_COLUMNS
from thali.pipeline.study.tables.codes import Codes
from thali.pipeline.study.tables.columns import BLANKED
from thali.pipeline.study.tables.records import Expectation, Records, Sources
from thali.pipeline.study.tables.stack import ROW
from thali.pipeline.study.tables.value_labels import Vocabulary
from thali.pipeline.study.tables.values import clean, fold, fold_name, is_missing, is_summary, is_word

_ROWS_FOR_NAMES, _ROWS_FOR_NUMBERING = 10, 6


def read_tables(designs: Sequence[ConditionSpec], settings: Field, sources: Sources) -> list[Built]:
    reader = TableReader(settings, sources.notes)
    gathered = gather(designs, sources, reader.expectation)
    reader.survey(
        [records for one in gathered for records in one.train],
        [records for one in gathered for records in one.test],
        reserved={design.for_each for design in designs if design.for_each},
    )
    built = [
        Built(design, Condition(reader.objects(train), reader.objects(test) if test else None))
        for design, train, test in gathered
    ]
    return hold_out(built, reader.given.get("hold_out"), _count_entries, _hide_entries, sources.notes)


class TableReader:
    """`survey` fixes the columns for the whole study, and `objects` then reads any of the rows surveyed."""

    def __init__(self, settings: Field, notes: list[str]) -> None:
        self.settings, self.notes = settings, notes
        given = self.given = settings.keys(("columns", "others", "ignore", "target", "names", "hold_out"))
        self.declared = _declared(given["columns"]) if "columns" in given else {}
        self.targets = [clean(name) for name in given["target"].texts()] if "target" in given else []
        self.others = Declared.parse(given["others"]) if "others" in given else None if self.declared else Declared()
        self.ignored = given["ignore"].texts() if "ignore" in given else ()
        self.names = given["names"].text() if "names" in given else None
        known = [*self.declared, *self.targets, *self.ignored, *filter(None, [self.names])]
        self.levels = [level for own in (*self.declared.values(), self.others) if own for level in own.levels]
        self.expectation = Expectation(known, self._header, vocabulary=Vocabulary(Codes(self.levels), self.is_open))

    def is_open(self, title: str) -> bool:
        """Whether the study leaves this column's levels to the file."""
        own = next((own for name, own in self.declared.items() if fold_name(name) == fold_name(title)), self.others)
        return own is None or (own.type in ("infer", "categorical") and not own.levels)

    def _header(self, width: int) -> Sequence[str]:
        cues = [name for name in self.declared if name not in self.targets]
        return cues if width == len(cues) or not cues else list(dict.fromkeys([*self.declared, *self.targets]))

    def survey(self, train: Sequence[Records], test: Sequence[Records], reserved: Collection[str] = ()) -> None:
        everything = list(dict.fromkeys([*train, *test]))
        self._taken = set(map(fold_name, (*self.declared, *self.targets, *self.ignored, *reserved)))
        self._name_column = self._find_names(everything)
        types = self._types(train)
        holders = {name: [records for records in everything if records.column(name)] for name in types}
        for name, found in holders.items():
            for records in everything if found else train:
                optional = found and (records.inline or (name in self.targets and records not in train))
                if not optional and not records.column(name):
                    records.table.require(name, "(table.columns)" if name in self.declared else "of the study")
        for name in types.keys() - {*self.declared, *self.targets}:
            if all(is_missing(text) for records in holders[name] for text in set(records.texts(name))):
                del types[name]
        self._codings = {name: coding(name, declared, holders[name]) for name, declared in types.items()}
        self._columns = tuple(column for one in self._codings.values() for column in one.columns)
        if not self._columns:
            raise InputError(f"{train[0].table.sheet.place()}: no column is left to learn from")
        origins = [name for name, one in self._codings.items() for _ in one.columns]
        self._targets = tuple(index for index, name in enumerate(origins) if name in self.targets)
        self._describe(everything)
        self.notes += self._doubts(train)

    def objects(self, sources: Sequence[Records]) -> Objects:
        values = np.concatenate([self._values(records) for records in sources])
        names: list[str] = []
        for records in sources:
            own = self._names(records)
            if len(own) > 2 and is_summary(own[-1]) and not (records.inline or self.names):
                raise InputError(
                    f"{records.table.sheet.place(records.rows[-1].number)}: {own[-1]!r} looks like a summary, not an "
                    "object. Leave it out with `drop`, or keep it by giving table.names."
                )
            names += own or [str(len(names) + index) for index in range(len(records.rows))]
        return Objects(values, tuple(names), "table", self._columns, self._targets)

    def _values(self, records: Records) -> np.ndarray:
        return np.hstack(
            [
                one.encode(records) if records.column(name) else np.full((len(records.rows), len(one.columns)), np.nan)
                for name, one in self._codings.items()
            ]
        )

    def _types(self, train: Sequence[Records]) -> dict[str, Declared]:
        types = dict(self.declared)
        if self.others:
            left_out = (self._taken - set(map(fold_name, self.targets))) | {fold_name(self._name_column or "name")}
            left_out |= set(map(fold_name, self.declared))
            spelled = {fold_name(name): name for name in self.targets}
            for title in dict.fromkeys(title for records in train for title in records.titles):
                if fold_name(title) not in left_out and title != ROW:
                    types.setdefault(spelled.setdefault(fold_name(title), title), self.others)
        return types | {name: Declared() for name in self.targets if name not in types}

    def _find_names(self, sources: Sequence[Records]) -> str | None:
        if self.names:
            if not any(records.column(self.names) for records in sources):
                sources[0].table.require(self.names, "(table.names)")
            return self.names
        for name in NAME_COLUMNS:
            if name not in self._taken and any(records.column(name) for records in sources):
                return name
        records = sources[0]
        rows = list({row.number: row for row in records.rows}.values())
        # In a few rows, any categorical column may happen to have no repeats.
        anywhere = self.others and len(rows) >= _ROWS_FOR_NAMES
        for index, title in enumerate(records.table.names[: None if anywhere else 1]):
            if title and not records.inline and fold_name(title) not in self._taken:
                entries = [row.entries[index] for row in rows if not is_missing(row.entries[index])]
                if len(set(entries)) == len(entries) > len(rows) / 2 and all(map(is_word, entries)):
                    return title
        return None

    def _names(self, records: Records) -> list[str]:
        for name in (self._name_column, None if "name" in self._taken else "name"):
            if name and records.column(name):
                return records.names(name)
        # R and pandas leave the column of row names without a title.
        if not (records.table.body_of or records.table).names[0]:
            entries = [clean(row.entries[0]) for row in records.rows]
            return entries if all(entries) else []
        return []

    def _describe(self, sources: Sequence[Records]) -> None:
        used = self._taken | set(map(fold_name, (*self._codings, self._name_column or "name", "name")))
        unused: dict[str, None] = {}
        for records in {id(records.table): records for records in sources}.values():
            known = used | set(map(fold_name, (*records.source.named_columns(), *records.source.derive, ROW)))
            extra = [title for title in records.titles if fold_name(title) not in known]
            if extra and records.inline:
                raise records.given["rows"].error(f"{extra[0]!r} is not one of the columns {listing(self._codings)}")
            unused |= dict.fromkeys(extra)
        counts = Counter(column.type for column in self._columns)
        kinds = [
            f"{count:,} {kind}"
            + (f" ({listing((c.name for c in self._columns if c.type == kind), 5)})" if len(counts) > 1 else "")
            for kind, count in counts.items()
        ]
        named = f" Names are from {self._name_column!r}." if self._name_column not in (None, "name") else ""
        left_out = f" Columns left out: {listing(unused, 5)}." if unused else ""
        self.notes.append(f"Columns: {', '.join(kinds)}.{named}{left_out}")

    def _doubts(self, train: Sequence[Records]) -> Iterator[str]:
        """What is missing in the training files, and what may be meant to be."""
        sources = [records for records in dict.fromkeys(train) if not records.inline]
        gaps = {}
        for name, one in self._codings.items():
            holders = [records for records in sources if records.column(name)]
            if not holders or not one.columns:
                continue
            values = np.concatenate([one.encode(records)[:, 0] for records in holders])
            if (absent := np.isnan(values)).any():
                gaps[name] = int(absent.sum())
                spelled = set(compress((text for records in holders for text in records.texts(name)), absent))
                are_tags = one.columns[0].name != name
                # A DataFrame has NaN for what is missing, so any text there may be meant.
                is_held = any(records.table.sheet.is_held for records in holders)
                words = {text for text in spelled if is_held and text not in ("", BLANKED)}
                words = words or {"none"} & set(map(fold, spelled))
                if words and (are_tags or one.columns[0].type == "categorical"):
                    advice = "If it is a level, list the column's levels in table.columns."
                    advice = "If it means that there are no tags, leave the entry empty." if are_tags else advice
                    yield Slip(f"In the column {name!r}, {listing(sorted(words))} was read as missing. {advice}")
            if one.unsure:
                advice = f"If it is missing there too, write `missing: {{{name}: [{', '.join(one.unsure)}]}}`."
                kind = str if one.unsure == ("0",) else Slip
                yield kind(f"human.missing is for responses, so {listing(one.unsure)} is a value of {name!r}. {advice}")
            if one.columns[0].type == "continuous":
                yield from codes_among(values, name)
                if name not in (*self.declared, *self.targets) and _counts_rows(values):
                    yield Slip(
                        f"The column {name!r} only numbers the rows, and counts as a feature. Leave it out with "
                        "table.ignore, or keep it by declaring it in table.columns."
                    )
        for records in sources if len(gaps) == len(self._codings) > 1 else ():
            for row in np.flatnonzero(np.isnan(self._values(records)).all(axis=1))[:1]:
                place = f"{records.table.sheet.title}, row {records.rows[row].number}"
                yield Slip(f"{place} has no value at all, and counts as an object. If it is none, use `drop`.")
        if gaps:
            counts = ", ".join(f"{count:,} in {name!r}" for name, count in islice(gaps.items(), 5))
            more = ", and more" if len(gaps) > 5 else ""
            yield f"Missing entries of stimuli: {sum(gaps.values()):,} ({counts}{more})."


def _counts_rows(values: np.ndarray) -> bool:
    return len(values) >= _ROWS_FOR_NUMBERING and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _declared(field: Field) -> dict[str, Declared]:
    if isinstance(field.value, dict):
        return {clean(name): Declared.parse(inner) for name, inner in field.mapping().items()}
    return {clean(name): Declared() for name in field.texts()}


def _count_entries(train: Objects) -> int:
    return int(np.isfinite(train.values).sum())


def _hide_entries(train: Objects, hidden: np.ndarray) -> tuple[Objects, Objects]:
    rows, columns = (axis[hidden] for axis in np.nonzero(np.isfinite(train.values)))
    remaining, items = train.values.copy(), np.full((len(hidden), len(train.columns)), np.nan)
    items[np.arange(len(hidden)), columns] = train.values[rows, columns]
    remaining[rows, columns] = np.nan
    owners = train.names if len(set(train.names)) == len(train) else [str(row) for row in range(len(train))]
    names = tuple(f"{owners[row]}:{train.columns[column].name}" for row, column in zip(rows, columns, strict=True))
    return replace(train, values=remaining), replace(train, values=items, names=names, extends=rows.astype(np.int64))
