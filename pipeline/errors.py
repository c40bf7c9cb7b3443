"""Mistakes in what a user gave Thali."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """Bad input. Its text is the one message shown to the user: it names the file or key, the place and the cause."""


def listing(names: Iterable[object], most: int = 12) -> str:
    """Names for a message, quoted so that stray spaces show, and cut short where there are many."""
    quoted = [repr(str(name)[:60]) for name in names]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more if quoted else "none"


def suggestion(unknown: str, known: Iterable[str]) -> str:
    """A sentence to follow a refusal: the nearest known name, or else all of them."""
    by_folded = {name.casefold(): name for name in known}
    nearest = get_close_matches(unknown.casefold(), by_folded, n=1)
    return f"Did you mean {by_folded[nearest[0]]!r}?" if nearest else f"Known: {listing(by_folded.values())}."
