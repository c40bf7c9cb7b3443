"""Values that a study declares, such as codes for missing, and how a file's entries are matched to them."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from thali.pipeline.errors import listing
from thali.pipeline.study.tables.values import clean, fold, number_of


class Codes:
    """Text matches in any case and spacing, and a number by its value. The closest spelling wins.

    A space is a code of its own, since it is a key that people press. Only where none is declared is it empty.
    """

    def __init__(self, declared: Iterable[str], key: str = "", zero_padded: bool = False) -> None:
        self.declared, self.key, self._zero_padded = tuple(dict.fromkeys(declared)), key, zero_padded
        self._met: set[str] = set()
        self._exact = {_spelling(code): code for code in self.declared}
        self._folded = {fold(code): code for code in self.declared if clean(code) or not code}
        self._numbers = {number_of(code, ".", zero_padded): code for code in self.declared}
        self._numbers.pop(None, None)
        self.find = lru_cache(100_000)(self._find)

    def __bool__(self) -> bool:
        return bool(self.declared)

    def _find(self, entry: str, marks: str = ".") -> str | None:
        """The declared code that this entry stands for. `marks` are those that may be decimal marks in its file."""
        code = self._exact.get(_spelling(entry), self._folded.get(fold(entry)))
        if code is None and self._numbers:
            code = self._numbers.get(number_of(entry, marks, self._zero_padded))
        if code is not None:
            self._met.add(code)
        return code

    def has(self, entry: str, marks: str = ".") -> bool:
        return self.find(entry, marks) is not None

    def unmet(self) -> list[str]:
        return [code for code in self.declared if code not in self._met]


def _spelling(text: str) -> str:
    return clean(text) or (" " if text.isspace() else "")


class CodeBook:
    """The codes of one source, over all its files. Those that no row has are often slips."""

    def __init__(self) -> None:
        self._codes: dict[object, Codes] = {}

    def of(self, key: str, declared: Iterable[str], zero_padded: bool = False) -> Codes:
        codes = Codes(declared, key, zero_padded)
        return self._codes.setdefault((key, codes.declared), codes)

    def watch(self, codes: Codes) -> None:
        self._codes[codes] = codes

    def notes(self) -> Iterator[str]:
        for codes in self._codes.values():
            if unmet := codes.unmet():
                empty = (
                    ' An empty entry, or a null, is written "".'
                    if set(map(fold, unmet)) & {"null", "na", "nan"}
                    else ""
                )
                yield f"{codes.key}: no row has {listing(unmet)}.{empty}"
