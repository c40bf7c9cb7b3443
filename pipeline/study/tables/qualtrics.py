"""Qualtrics exports previews, generated tests and spam among people's responses."""

import re
from collections.abc import Callable, Collection, Sequence

from thali.pipeline.study.tables.table import Table
from thali.pipeline.study.tables.values import fold, fold_name, number_of

_MARKERS = ("status", "distributionchannel")
_WORDS = re.compile(r"preview|test|spam")
_BITS = 1 | 2 | 8  # of a Status that is exported as a number: a preview, a test and spam


def not_people(table: Table, kept: Collection[str]) -> Callable[[Sequence[str]], str]:
    """A filter that leaves those out, unless the study says which values of their columns to keep."""
    titles = list(map(fold_name, table.names))
    applies = "responseid" in titles and not set(_MARKERS).intersection(map(fold_name, kept))
    places = [titles.index(title) for title in _MARKERS if applies and title in titles]

    def reason(entries: Sequence[str]) -> str:
        for place in places:
            code = number_of(entries[place])
            if _WORDS.search(fold(entries[place])) if code is None else int(code) & _BITS:
                return "that Qualtrics marks as a Survey Preview, a Survey Test or Spam"
        return ""

    return reason
