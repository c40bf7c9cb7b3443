"""Wording that findings and paragraphs of methods share."""

from collections.abc import Iterable, Sequence

MOST_NAMED = 6


def listed(parts: Iterable[str], word: str = "and") -> str:
    *first, last = [*parts] or [""]
    return f"{', '.join(first)} {word} {last}" if first else last


def first_few(names: Sequence[object]) -> str:
    return ", ".join(map(str, names[:MOST_NAMED])) + (", …" if len(names) > MOST_NAMED else "")
