"""Human responses, from files as people have them to one tidy table with nothing else in it."""

import functools
import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from thali.pipeline.errors import InputError, listing
from thali.pipeline.study.cells import MISSING, NumberError, clean, fold, fold_name, is_number, parse_numbers
from thali.pipeline.study.files import find_files, stem
from thali.pipeline.study.formats import TABLE_SUFFIXES, open_sheet
from thali.pipeline.study.layout import Layout, expected_columns, find_layout
from thali.pipeline.study.names import Names
from thali.pipeline.study.selection import Selection, unused_filters, with_given_header
from thali.pipeline.study.sheet import Row, Sheet, require_rows
from thali.pipeline.study.source import HumanSource
from thali.pipeline.study.table import Table, skipped_rows
from thali.pipeline.study.types import Condition

if TYPE_CHECKING:
    import pandas as pd

_MOST_FILE_NOTES = 3
_SUMMARY_ROWS = frozenset(["total", "totals", "sum", "mean", "means", "average", "avg", "median", "stdev", "overall"])


class _Observation(NamedTuple):
    row: int
    participant: str
    condition: str
    item: str
    numbers: dict[str, str]


def read_human(
    source: HumanSource, folder: Path, conditions: Mapping[str, Condition], notes: list[str]
) -> "pd.DataFrame":
    """Trials or means, as Study.human holds them. A relative path starts at `folder`."""
    assert source.path
    reader = _Reader(source, Names(conditions, source.recode), notes)
    if not reader.names.all_items:
        raise InputError(f"{folder / source.path}: there are human data, but the study has no test items")
    files, several = find_files(source.path, folder, TABLE_SUFFIXES, notes)
    if twins := [name for name, count in Counter((p.parent, stem(p)) for p in files).items() if count > 1]:
        raise InputError(
            f"{twins[0][0]}: {twins[0][1]!r} is there in several formats, and would be counted twice. "
            "Choose one with a pattern such as data/*.csv."
        )
    labels = _file_labels(files)
    for path in files:
        reader.add(path, labels[path] if several else None)
    return reader.finish(folder / source.path, f"{len(files)} files in {source.path}" if several else files[0].name)


def _file_labels(files: Sequence[Path]) -> dict[Path, str]:
    """The participant that a file stands for, with its folder where names repeat, as in */ratings.csv."""
    if len(set(map(stem, files))) == len(files):
        return {path: stem(path) for path in files}
    shared = len(Path(os.path.commonpath(files)).parts)
    return {path: "/".join([*path.parent.parts[shared:], stem(path)]) for path in files}


class _Reader:
    def __init__(self, source: HumanSource, names: Names, notes: list[str]) -> None:
        self.source, self.names, self.notes = source, names, notes
        self.file_notes: list[str] = []
        self.missing = MISSING | {fold(text) for text in source.missing}
        self.columns: dict[str, list[str | float]] = defaultdict(list)
        self.skipped: Counter[str] = Counter()
        self.empty_cells = 0
        self.unnamed_rows = 0
        self.filter_hits: set[tuple[str, str]] = set()
        self.mean_rows: dict[tuple[str, str], str] = {}
        self.remarks: dict[str, None] = {}
        self.means: bool | None = None

    def add(self, path: Path, label: str | None) -> None:
        selection = Selection(self._table(path), self.source, "human", self.filter_hits)
        table = selection.table
        layout = find_layout(table, self.source, self.names, named_by_file=label is not None)
        if self.means not in (None, layout.means):
            raise InputError(f"{path}: some of the files hold trials and others hold means")
        self.means = layout.means
        observations = list(self._observations(selection, layout, label))
        require_rows(path, len(observations) + len(self.columns["item"]))
        for role in ("condition", "item") if layout.means else ("participant", "condition", "item"):
            self.columns[role] += [getattr(observation, role) for observation in observations]
        for role in ("mean", "se", "n") if layout.means else ("response",):
            self.columns[role] += self._numbers(table.sheet, observations, role)

    def _table(self, path: Path) -> Table:
        source, expected = self.source, expected_columns(self.source)
        known = expected | {fold_name(item) for item in self.names.all_items if not is_number(item)}
        sheet = open_sheet(
            path, self.file_notes, name=source.table, option="human.table", expected=known, encoding=source.encoding
        )
        if not source.header:
            return Table.with_header(sheet, expected)
        return with_given_header(sheet, source.header, "human.header")

    def _observations(self, selection: Selection, layout: Layout, label: str | None) -> Iterator[_Observation]:
        recoded = functools.cache(lambda text: self._known(self.names.recoded("response", text)))
        main = "mean" if layout.means else "response"
        table = selection.table
        for row in selection.rows(self.skipped):
            cells = [(slot, {role: pick(row.cells) for role, pick in slot.numbers.items()}) for slot in layout.slots]
            given = [(slot, numbers | {main: text}) for slot, numbers in cells if (text := recoded(numbers[main]))]
            if not given:
                self.skipped[f"with no {main}"] += 1
                continue
            self.empty_cells += len(cells) - len(given)
            try:
                participant = "" if layout.means else self._participant(row, layout, label)
                for slot, numbers in given:
                    stated = slot.condition(row.cells) if slot.condition else None
                    condition, item = self.names.resolve(stated, slot.item(row.cells))
                    if layout.means:
                        self._require_first_mean(condition, item, table.sheet.place(row.number))
                    yield _Observation(row.number, participant, condition, item, numbers)
            except InputError as error:
                raise InputError(f"{table.sheet.place(row.number)}: {error}") from None

    def _known(self, text: str) -> str:
        """The text, or nothing if it is a spelling of missing."""
        return "" if fold(text) in self.missing else text

    def _participant(self, row: Row, layout: Layout, label: str | None) -> str:
        name = clean(layout.participant(row.cells) if layout.participant else next(filter(None, row.cells)))
        if layout.wide and fold(name).rstrip(":") in _SUMMARY_ROWS and name not in self.names.items:
            raise InputError(f"{name!r} looks like a summary, not a participant. Leave it out with human.drop.")
        if layout.participant:
            if not name:
                raise InputError("there is a response but no participant. Fill it in, or use human.drop.")
            return name
        if label is not None and not layout.wide:
            self.remarks["There is no column of participants, so each file is one participant."] = None
            return label
        self.remarks["There is no column of participants, so each row is one participant."] = None
        self.unnamed_rows += 1
        return str(self.unnamed_rows)

    def _require_first_mean(self, condition: str, item: str, place: str) -> None:
        if earlier := self.mean_rows.get((condition, item)):
            raise InputError(
                f"a second mean for the item {item!r} of condition {condition!r}; the first is in {earlier}"
            )
        self.mean_rows[condition, item] = place

    def _numbers(self, sheet: Sheet, observations: list[_Observation], role: str) -> list[float]:
        texts = [observation.numbers.get(role, "") for observation in observations]
        try:
            values = dict.fromkeys(texts, math.nan)
            values |= parse_numbers(filter(self._known, values), self.source.decimal, sheet.likely_decimal)
            for text, value in values.items():
                if role == "se" and value < 0:
                    raise NumberError(text, "is negative")
                if role == "n" and (value < 1 or value % 1 > 0):
                    raise NumberError(text, "is not a count of people")
        except NumberError as error:
            advice = "Set human.decimal." if "mark" in str(error) else "See human.missing and human.recode.response."
            place = sheet.place(observations[texts.index(error.text)].row)
            raise InputError(
                f"{place}: the {role} {error}. {advice if role in ('response', 'mean') else ''}".strip()
            ) from None
        return [values[text] for text in texts]

    def finish(self, path: Path, origin: str) -> "pd.DataFrame":
        import pandas as pd

        if not self.columns["item"]:
            raise InputError(f"{path}: no responses.{skipped_rows(self.skipped)}")
        order = (
            ("condition", "item", "mean", "se", "n") if self.means else ("participant", "condition", "item", "response")
        )
        frame = pd.DataFrame({name: self.columns[name] for name in order})
        what = "means" if self.means else f"responses by {frame.participant.nunique():,} participants"
        empty = f" Other cells with no response: {self.empty_cells:,}." if self.empty_cells else ""
        self.notes.append(f"Human data: {len(frame):,} {what}, from {origin}.{skipped_rows(self.skipped)}{empty}")
        if (more := len(self.file_notes) - _MOST_FILE_NOTES) > 0:
            self.file_notes[_MOST_FILE_NOTES:] = [f"Notes like these apply to {more} more files."]
        self.notes += [*self.file_notes, *self.remarks, *self._doubts()]
        return frame

    def _doubts(self) -> Iterator[str]:
        """What is allowed, but is often a slip."""
        yield from unused_filters(self.source, "human", self.filter_hits)
        rated = set(zip(self.columns["condition"], self.columns["item"], strict=True))
        for condition, items in self.names.items.items():
            if unrated := [item for item in items if (condition, item) not in rated]:
                yield f"Condition {condition!r} has no human data for {listing(unrated, 5)}."
        spellings = Counter(fold(str(name)) for name in dict.fromkeys(self.columns["participant"]))
        if alike := [name for name, count in spellings.items() if count > 1]:
            yield f"Ids that differ only in case or spacing were kept as different participants: {listing(alike, 5)}."
