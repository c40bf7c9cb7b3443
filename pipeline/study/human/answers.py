"""What the entry of a response means, once the study's codes are applied, and the numbers beside it."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from thali.pipeline.errors import InputError
from thali.pipeline.study.slips import Slip
from thali.pipeline.study.tables.codes import CodeBook
from thali.pipeline.study.tables.selection import Selection
from thali.pipeline.study.tables.source import UNNAMED, HumanSource
from thali.pipeline.study.tables.values import NumberError, clean, is_missing, parse_numbers

_WHOLE = {
    "n": (1, "is not a count of people"),
    "block": (0, "is not a whole number"),
    "trial": (0, "is not a whole number"),
}


class Answers:
    """Codes are the file's values. What `recode` or `derive` makes of an entry is never matched with them again."""

    def __init__(self, source: HumanSource, book: CodeBook) -> None:
        self._source, self._new = source, source.recode.get("response", {})
        are_numbers = source.trials != "choices" and not source.options
        self.missing = book.of("human.missing", source.missing.get(UNNAMED, ()), zero_padded=are_numbers)
        self._recoded = book.of("human.recode.response", self._new, zero_padded=are_numbers)
        self._seen: Counter[str] = Counter()

    def reader(self, selection: Selection, role: str = "response") -> Callable[[str], str]:
        """From an entry of this table to its answer, which is empty if it has one of the study's codes for missing."""
        origin = selection.columns.origin(self._source.columns.get(role, role))
        if origin and self.missing:
            selection.columns.blank(origin[0], self.missing, unless=origin[1].lists)

        @cache
        def meaning(entry: str) -> str:
            if (code := self._recoded.find(entry, selection.marks)) is not None:
                return clean(self._new[code])
            if not origin and self.missing.has(entry, selection.marks):
                return ""
            return clean(entry) or entry[:1].strip("\t\r\n")

        def answer(entry: str) -> str:
            if (text := meaning(entry)) == " ":
                self._seen["space"] += 1
            self._seen["empty"] += not entry
            return clean(text)

        return answer

    def numbers(self, selection: Selection, rows: Sequence[int], texts: Sequence[str], role: str) -> list[float]:
        sheet = selection.table.sheet
        try:
            values = dict.fromkeys(texts, math.nan)
            coded = {text for text in values if role in ("se", "n") and self.missing.has(text, selection.marks)}
            known = (text for text in values if not is_missing(text) and text not in coded)
            values |= parse_numbers(known, self._source.decimal, sheet.likely_decimal)
            for text, value in values.items():
                if math.isnan(value) and role in ("x", "block", "trial"):
                    raise NumberError(text, "is missing")
                if role == "se" and value < 0:
                    raise NumberError(text, "is negative")
                if role in _WHOLE and (value < _WHOLE[role][0] or value % 1 > 0 or value > 1e15):
                    raise NumberError(text, _WHOLE[role][1])
        except NumberError as error:
            advice = "Set human.decimal." if "mark" in str(error) else "See human.missing and human.recode.response."
            advice = "Leave out the % sign." if error.text.endswith("%") else advice
            place = sheet.place(rows[texts.index(error.text)])
            raise InputError(
                f"{place}: the {role} {error}. {advice if role in ('response', 'mean') else ''}".strip()
            ) from None
        return [values[text] for text in texts]

    def notes(self) -> Iterator[str]:
        """SPSS writes a space for every missing value, so it is surely a key only beside other empty entries."""
        if spaces := self._seen["space"]:
            yield (Slip if self._seen["empty"] or self._new else str)(
                f"{spaces:,} responses are a space, and were taken for no response. If that is the space bar, say "
                'what it means, as in `recode: {response: {" ": 1}}`.'
            )
