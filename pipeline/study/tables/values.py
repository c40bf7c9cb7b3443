"""What one entry of a table means: a name, a number or nothing."""

import json
import math
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

import numpy as np

_DASHES = ("-", "--", "–", "—")
_NULLS = ("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "#null!", "none", "missing", "undefined")
MISSING = frozenset(["", ".", "?", "[]", *_DASHES, *_NULLS])
_WORDS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_SUMMARIES = frozenset(["total", "totals", "sum", "mean", "means", "average", "avg", "median", "stdev", "overall"])
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00\x1a\u200b\u200e\u200f\ufeff]")
_PLAIN = re.compile(r"[+-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)(e[+-]?[0-9]+)?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}(?P<group>[.,' ])[0-9]{3}((?P=group)[0-9]{3})*((?P<mark>[.,])[0-9]+)?")
_EITHER_WAY = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,])[0-9]{3}")


class NumberError(ValueError):
    def __init__(self, text: str, problem: str) -> None:
        super().__init__(f"{text[:60]!r} {problem}")
        self.text = text


def as_text(value: object) -> str:
    """An entry of a typed file, as a text file would hold it."""
    if type(value) is int or isinstance(value, str):
        return str(value)
    if value is None or value is np.ma.masked:
        return ""
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float | np.floating):
        if math.isnan(value):
            return ""
        return str(int(value)) if value.is_integer() else str(value)
    return str(value)


def clean(text: str) -> str:
    """Without what cannot be seen: outer spaces, control marks, and the two ways to store an accent."""
    if text.isascii() and text.isprintable():
        return text.strip()
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).strip()


def fold(text: str) -> str:
    """What two spellings of one value share. 3.0 is 3, as after a trip through a spreadsheet, but 003 is not."""
    folded = " ".join(unicodedata.normalize("NFKC", clean(text)).casefold().split())
    return re.sub(r"^(-?[0-9]+)[.,]0{1,2}$", r"\1", folded)


def fold_name(text: str) -> str:
    """What two spellings of one column's or item's name share."""
    return fold(text).replace(" ", "_")


def picture_name(text: str) -> str:
    """`cat`, for img/cat.png. Any other text stays as it is."""
    picture = re.fullmatch(r"(?i)(?:.*[/\\])?(.+)\.(?:png|jpe?g|bmp|gif|tiff?)", clean(text))
    return picture[1] if picture else clean(text)


def is_missing(text: str) -> bool:
    return fold(text) in MISSING


def is_number(text: str) -> bool:
    plain = _plain(text)
    return plain in _WORDS or bool(_PLAIN.fullmatch(plain))


def is_word(text: str) -> bool:
    """Not a number, even with marks between its thousands."""
    return not (is_number(text) or _GROUPED.fullmatch(_plain(text)))


def number_of(text: str, marks: str = ".", zero_padded: bool = False) -> Decimal | None:
    """The value by which a number is matched, so that -999.000 is -999. 007 is a name, unless `zero_padded`.

    1,000 has a value only if its mark is among the `marks` that may be decimal ones.
    """
    plain = _plain(text)
    if not _PLAIN.fullmatch(plain) or re.search(r"e[+-]?[0-9]{4}", plain):
        return None
    if (unclear := _EITHER_WAY.fullmatch(plain)) and unclear[1] not in marks:
        return None
    return Decimal(plain.replace(",", ".")) if zero_padded or not re.match(r"[+-]?0[0-9]", plain) else None


def is_summary(name: str) -> bool:
    """Whether this is what a spreadsheet's last rows are often called."""
    return fold(name).rstrip(":") in _SUMMARIES


def bit_of(text: str) -> int | None:
    """0 or 1, however it is written, and None for anything else."""
    plain = _plain(text)
    bit = re.fullmatch(r"([01])(,0{0,2}|\.0*)?(e[+-]?0+)?", plain)
    return int(bit[1]) if bit else int(_WORDS[plain]) if plain in _WORDS else None


def natural_key(text: str) -> tuple[list[str | int], str]:
    """A sort key that puts 2 before 10, and is the same on every system."""
    parts = re.split(r"([0-9]{1,100})", text.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], text


def parse_numbers(texts: Iterable[str], decimal: str | None = None, likely: str = ".") -> dict[str, float]:
    """The value of each distinct text of a column, NaN where it is missing.

    1,234 can be read two ways. `decimal` settles it, or else the column's other numbers do, or else it must have the
    mark that is `likely` in this kind of file. A point is always likely.
    """
    plain = {text: _plain(text) for text in texts}
    evident = {_decimal_mark(number) for number in plain.values() if not _EITHER_WAY.fullmatch(number)} - {None}
    values = {}
    for text, number in plain.items():
        if number in MISSING or number in _WORDS:
            values[text] = _WORDS.get(number, math.nan)
            continue
        mark = decimal or _decimal_mark(number) or "."
        if (
            not decimal
            and _EITHER_WAY.fullmatch(number)
            and not (evident == {mark} if evident else mark in (".", likely))
        ):
            raise NumberError(text, "could have a decimal mark or a thousands mark")
        values[text] = _value(text, number, mark)
    return values


def _plain(text: str) -> str:
    # NFKC would also turn 2² into 22, so only full-width forms are narrowed.
    narrow = re.sub("[\uff01-\uff5e]", lambda wide: chr(ord(wide[0]) - 0xFEE0), clean(text))
    return " ".join(narrow.casefold().replace("−", "-").split())


def _decimal_mark(number: str) -> str | None:
    if _PLAIN.fullmatch(number):
        return next((mark for mark in ".," if mark in number), None)
    grouped = _GROUPED.fullmatch(number)
    return (grouped["mark"] or {".": ",", ",": "."}.get(grouped["group"])) if grouped else None


def _value(text: str, number: str, mark: str) -> float:
    grouped = _GROUPED.fullmatch(number)
    if grouped and grouped["group"] != mark:
        number = number.replace(grouped["group"], "")
    if not _PLAIN.fullmatch(number):
        raise NumberError(text, "is not a number")
    if ("," if mark == "." else ".") in number:
        raise NumberError(text, f"is not a number with the decimal mark {mark!r}")
    value = float(number.replace(",", "."))
    if not math.isfinite(value):
        raise NumberError(text, "is too large")
    return value
