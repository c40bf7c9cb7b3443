"""Finds the figures of a report, and gives each a name that any file system takes."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any

from thali.analysis.report.canvas import Drawing

LONGEST_NAME = 80  # bytes, which leaves room for the folder within Windows' 260 characters


def name_drawings(values: Any) -> dict[Drawing, str]:
    """All that lie in these nested mappings, lists and tuples. Where names coincide, the later ones are numbered."""
    wanted = {drawing: safe_name(drawing.words) for drawing in _drawings_in(values)}
    taken, names = set(wanted.values()), dict[Drawing, str]()
    for drawing, name in wanted.items():
        if name in names.values():
            name = next(free for number in count(2) if (free := f"{name}-{number}") not in taken)
            taken.add(name)
        names[drawing] = name
    return names


def safe_name(words: Sequence[str]) -> str:
    """In lower case, as disks may ignore case. The first word is Thali's own, and so never a device such as `con`."""
    name = "-".join(filter(None, map(_safe_word, words)))
    return name.encode()[:LONGEST_NAME].decode(errors="ignore").rstrip("-_")


def _safe_word(word: str) -> str:
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", word).upper().casefold())
    unaccented = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", folded))
    return re.sub(r"[\W_]+", "_", unaccented).strip("_")


def _drawings_in(value: Any) -> Iterator[Drawing]:
    if isinstance(value, Drawing):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _drawings_in(part)
