"""The files of human data, and what every way of reading them shares: whose a row is, and what was left out."""

import functools
import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from thali.pipeline.errors import InputError, listing
from thali.pipeline.study.human.layout import expected_columns
from thali.pipeline.study.tables.files import find_files, stem
from thali.pipeline.study.tables.formats import TABLE_SUFFIXES, open_sheet
from thali.pipeline.study.tables.selection import Selection, unused_filters, with_given_header
from thali.pipeline.study.tables.sheet import Sheet
from thali.pipeline.study.tables.source import HumanSource
from thali.pipeline.study.tables.table import Table, skipped_rows
from thali.pipeline.study.tables.values import MISSING, NumberError, clean, fold, fold_name, is_number, parse_numbers

if TYPE_CHECKING:
    import pandas as pd

_MOST_FILE_NOTES = 3
_WHOLE = {
    "n": (1, "is not a count of people"),
    "block": (0, "is not a whole number"),
    "trial": (0, "is not a whole number"),
}


class HumanFiles:
    def __init__(self, source: HumanSource, folder: Path, notes: list[str]) -> None:
        assert source.path
        self.source, self.notes, self.path = source, notes, folder / source.path
        self.skipped: Counter[str] = Counter()
        self.remarks: dict[str, None] = {}
        self._file_notes: list[str] = []
        self._hits: set[tuple[str, str]] = set()
        self._missing = MISSING | {fold(text) for text in source.missing}
        self._codes = {fold(old): new for old, new in source.recode.get("response", {}).items()}
        self.response = functools.cache(self._response)
        self._files, self._several = find_files(source.path, folder, TABLE_SUFFIXES, notes)
        if twins := [name for name, count in Counter((p.parent, stem(p)) for p in self._files).items() if count > 1]:
            raise InputError(
                f"{twins[0][0]}: {twins[0][1]!r} is there in several formats, and would be counted twice. "
                "Choose one with a pattern such as data/*.csv."
            )

    def each(self, titles: Iterable[str]) -> Iterator[tuple[Selection, str | None]]:
        """Each file, with the participant that it may stand for. Its header may have these `titles`."""
        source, expected, labels = self.source, expected_columns(self.source), _file_labels(self._files)
        known = expected | {fold_name(title) for title in titles if not is_number(title)}
        for path in self._files:
            sheet = open_sheet(
                path,
                self._file_notes,
                name=source.table,
                option="human.table",
                expected=known,
                encoding=source.encoding,
            )
            table = (
                with_given_header(sheet, source.header, "human.header")
                if source.header
                else Table.with_header(sheet, expected)
            )
            yield Selection(table, source, "human", self._hits), labels[path] if self._several else None

    def _response(self, text: str) -> str:
        return self.known(self._codes.get(fold(text), text) if self._codes else text)

    def known(self, text: str) -> str:
        """The text, or nothing if it is a spelling of missing."""
        return "" if fold(text) in self._missing else text

    def participant(self, entry: str | None, label: str | None) -> str:
        """From the column of participants, or else from the file's name."""
        if entry is None:
            assert label is not None
            self.remarks["There is no column of participants, so each file is one participant."] = None
            return label
        if not (name := clean(entry)):
            raise InputError("there is a response but no participant. Fill it in, or use human.drop.")
        return name

    def numbers(self, sheet: Sheet, rows: Sequence[int], texts: Sequence[str], role: str) -> list[float]:
        try:
            values = dict.fromkeys(texts, math.nan)
            values |= parse_numbers(filter(self.known, values), self.source.decimal, sheet.likely_decimal)
            for text, value in values.items():
                if math.isnan(value) and role in ("x", "block", "trial"):
                    raise NumberError(text, "is missing")
                if role == "se" and value < 0:
                    raise NumberError(text, "is negative")
                if role in _WHOLE and (value < _WHOLE[role][0] or value % 1 > 0 or value > 1e15):
                    raise NumberError(text, _WHOLE[role][1])
        except NumberError as error:
            advice = "Set human.decimal." if "mark" in str(error) else "See human.missing and human.recode.response."
            place = sheet.place(rows[texts.index(error.text)])
            raise InputError(
                f"{place}: the {role} {error}. {advice if role in ('response', 'mean') else ''}".strip()
            ) from None
        return [values[text] for text in texts]

    def require_responses(self, count: int) -> None:
        if not count:
            raise InputError(f"{self.path}: no responses.{skipped_rows(self.skipped)}")

    def describe(self, frame: "pd.DataFrame", more: str = "") -> None:
        """Note what was read, and what is allowed but is often a slip."""
        people = frame["participant"].unique() if "participant" in frame else ()
        what = f"responses by {len(people):,} participants" if len(people) else "means"
        origin = f"{len(self._files)} files in {self.source.path}" if self._several else self._files[0].name
        self.notes.append(f"Human data: {len(frame):,} {what}, from {origin}.{skipped_rows(self.skipped)}{more}")
        if (others := len(self._file_notes) - _MOST_FILE_NOTES) > 0:
            self._file_notes[_MOST_FILE_NOTES:] = [f"Notes like these apply to {others} more files."]
        self.notes += [*self._file_notes, *self.remarks, *unused_filters(self.source, "human", self._hits)]
        if alike := [name for name, count in Counter(map(fold, people)).items() if count > 1]:
            self.notes.append(
                f"Ids that differ only in case or spacing were kept as different participants: {listing(alike, 5)}."
            )


def _file_labels(files: Sequence[Path]) -> dict[Path, str]:
    """The participant that a file stands for, with its folder where names repeat, as in */ratings.csv."""
    if len(set(map(stem, files))) == len(files):
        return {path: stem(path) for path in files}
    shared = len(Path(os.path.commonpath(files)).parts)
    return {path: "/".join([*path.parent.parts[shared:], stem(path)]) for path in files}
