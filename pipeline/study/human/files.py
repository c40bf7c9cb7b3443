"""The files of human data, and what every way of reading them shares: whose a row is, and what was left out."""

import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from thali.pipeline.errors import InputError, listing
from thali.pipeline.study.fields import Field
from thali.pipeline.study.human.answers import Answers
from thali.pipeline.study.human.layout import expected_columns
from thali.pipeline.study.human.people import doubtful_ids, file_labels
from thali.pipeline.study.slips import Slip
from thali.pipeline.study.tables.codes import CodeBook, Codes
from thali.pipeline.study.tables.derive import Derivation
from thali.pipeline.study.tables.files import Unfinished, locate, origin, stem
from thali.pipeline.study.tables.formats import find_tables, open_sheets
from thali.pipeline.study.tables.selection import Selection, with_given_header
from thali.pipeline.study.tables.source import UNNAMED, HumanSource
from thali.pipeline.study.tables.stack import ROW
from thali.pipeline.study.tables.table import MissingColumn, Table, skipped_rows
from thali.pipeline.study.tables.value_labels import Vocabulary
from thali.pipeline.study.tables.values import clean, fold_name, is_number

if TYPE_CHECKING:
    import pandas as pd

_MOST_FILE_NOTES = 3
_SHORT = 0.75  # of the usual file's size; a longer file that lacks a column is no aborted session
_NAMED_ROLES = ("participant", "session", "group")
ReadTable = Callable[[Selection, str | None], int]  # takes a table and its participant, and counts its responses


class HumanFiles:
    def __init__(self, source: HumanSource, folder: Path, notes: list[str]) -> None:
        assert source.path
        self.source, self.notes, self.path = _with_own_titles(source), notes, folder / source.path
        self.skipped: Counter[str] = Counter()
        self.remarks: dict[str, None] = {}
        self.codes = CodeBook()
        self.answers = Answers(self.source, self.codes)
        self._file_notes: list[str] = []
        self._folder, self._left_out = folder, list[str]()
        self._files, self._several = find_tables(source.path, folder, notes)
        joined = {locate(join.path, join.folder).resolve() for join in source.join}
        self._files = [path for path in self._files if path.resolve() not in joined] or self._files
        if twins := [name for name, count in Counter((p.parent, stem(p)) for p in self._files).items() if count > 1]:
            raise InputError(
                f"{twins[0][0]}: {twins[0][1]!r} is there in several formats, and would be counted twice. "
                "Choose one with a pattern such as data/*.csv."
            )
        self._labels, self._how_labelled = file_labels(self._files)

    def read(
        self, read: ReadTable, titles: Iterable[str], names: Iterable[str], is_open: Callable[[str], bool]
    ) -> None:
        """Every table. Its header may have these `titles`, and its entries these `names`, which the study declares."""
        source = self.source
        known = expected_columns(source) | {fold_name(title) for title in titles if not is_number(title)}
        named = {fold_name(source.columns.get(role, role)) for role in _NAMED_ROLES}
        declared = Codes(filter(None, [*names, *(old for codes in source.recode.values() for old in codes)]))
        vocabulary = Vocabulary(declared, lambda title: fold_name(title) in named or is_open(title))
        failed: dict[Path, InputError] = {}
        for path in self._files:
            before = self.skipped.copy()
            try:
                if not sum(read(*table) for table in self._tables(path, known, vocabulary)):
                    self._left_out += [path.name] if self._several else []
            except (Unfinished, MissingColumn) as error:
                if source.table and "*" in source.table:  # its other tables may have been taken already
                    raise
                failed[path] = error
                self.skipped.clear()
                self.skipped.update(before)
        self._excuse(failed)

    def _tables(self, path: Path, known: set[str], vocabulary: Vocabulary) -> Iterator[tuple[Selection, str | None]]:
        source, notes = self.source, self._file_notes
        sheets = open_sheets(
            path, notes, name=source.table, option="human.table", expected=known, encoding=source.encoding
        )
        for sheet in sheets:
            label = self._labels[path] if self._several else None
            if label is None and len(sheets) > 1:
                label = sheet.name
                self._how_labelled = "There is no column of participants, so each sheet is one participant."
            sheet = replace(sheet, origin=origin(path, source.path or "", self._folder), label=label or "")
            table = (
                with_given_header(sheet, source.header, "human.header")
                if source.header
                else Table.with_header(sheet, expected_columns(source))
            )
            yield Selection(table, self._with_ids(table, label), "human", self.codes, vocabulary, notes), label

    def _with_ids(self, table: Table, label: str | None) -> HumanSource:
        """Filters and joins may speak of `participant`, though the id is in another column or is the file's name."""
        source, mapped = self.source, self.source.columns.get("participant")
        if table.index("participant") is not None or "participant" in map(fold_name, source.derive):
            return source
        if (
            source.stack
            and not mapped
            and label is None
            and not any("{participant}" in one for one in source.stack.values())
        ):
            self.remarks["There is no column of participants, so each row is one participant."] = None
            column = ROW
        elif "participant" in map(fold_name, source.named_columns()) and (mapped or label is not None):
            self.remarks |= {} if mapped else {self._how_labelled: None}
            column = mapped or "file.label"
        else:
            return source
        return replace(source, derive={**source.derive, "participant": Derivation.parse(Field(column))})

    def _excuse(self, failed: dict[Path, InputError]) -> None:
        """Among whole sessions, a file that is empty, breaks off, or is short and lacks a column, was aborted."""
        if not failed:
            return
        sizes = [path.stat().st_size for path in self._files if path not in failed]
        for path, error in sorted(failed.items(), key=lambda item: isinstance(item[1], Unfinished)):
            if not sizes or not (
                isinstance(error, Unfinished) or path.stat().st_size < _SHORT * statistics.median(sizes)
            ):
                raise error
        first = str(next(iter(failed.values()))).replace(str(next(iter(failed))), next(iter(failed)).name)
        count = f"{len(failed):,} of {len(self._files):,} files"
        names = listing((path.name for path in failed), 5)
        self.remarks[Slip(f"Left out {count} as aborted sessions: {names} ({first}).")] = None
        self._files = [path for path in self._files if path not in failed]

    def participant(self, entry: str | None, label: str | None) -> str:
        """From the column of participants, or else from the file's name."""
        if entry is None:
            assert label is not None
            self.remarks[self._how_labelled] = None
            return label
        if not (name := clean(entry)):
            raise InputError("there is a response but no participant. Fill it in, or use human.drop.")
        return name

    def require_responses(self, count: int) -> None:
        if not count:
            spaces = "".join(f" {note}" for note in self.answers.notes())
            raise InputError(f"{self.path}: no responses.{skipped_rows(self.skipped)}{spaces}")

    def describe(self, frame: "pd.DataFrame", more: str = "") -> None:
        """Note what was read, and what is allowed but is often a slip."""
        people = frame["participant"].unique() if "participant" in frame else ()
        what = f"responses by {len(people):,} participants" if len(people) else "means"
        where = f"{len(self._files)} files in {self.source.path}" if self._several else self._files[0].name
        self.notes.append(f"Human data: {len(frame):,} {what}, from {where}.{skipped_rows(self.skipped)}{more}")
        file_notes = list(dict.fromkeys(self._file_notes))
        if (others := len(file_notes) - _MOST_FILE_NOTES) > 0:
            file_notes[_MOST_FILE_NOTES:] = [f"Notes like these apply to {others} more files."]
        if self._left_out:
            file_notes.append(f"These files gave no response: {listing(self._left_out, 5)}.")
        self.notes += [*file_notes, *self.remarks, *self.codes.notes(), *self.answers.notes(), *doubtful_ids(people)]


def _with_own_titles(source: HumanSource) -> HumanSource:
    """Under `missing`, a role stands for its column, and `response` for every column of responses."""
    missing: dict[str, tuple[str, ...]] = {}
    for name, codes in source.missing.items():
        title = UNNAMED if name == "response" else source.columns.get(name, name)
        missing[title] = (*missing.get(title, ()), *codes)
    return replace(source, missing=missing)
