"""Wording that findings and paragraphs of methods share."""

from collections.abc import Iterable


def listed(parts: Iterable[str], word: str = "and") -> str:
    *first, last = [*parts] or [""]
    return f"{', '.join(first)} {word} {last}" if first else last
