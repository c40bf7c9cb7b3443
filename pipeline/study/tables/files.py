"""Finding files, and turning them into bytes and text."""

import bz2
import codecs
import glob
import gzip
import json
import lzma
import os
import re
import unicodedata
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import takewhile
from pathlib import Path
from typing import Any

from thali.pipeline.errors import InputError, listing
from thali.pipeline.study.held import Held, path_to
from thali.pipeline.study.tables.values import natural_key

MAX_BYTES = 500_000_000
MAX_FILES = 100_000
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")
# R packs its data files in any of these ways.
_PACKED: dict[bytes, Callable[[Path], Any]] = {b"\x1f\x8b": gzip.open, rb"BZh\d1AY": bz2.open, b"\xfd7zXZ": lzma.open}
_ANY_BYTES = "l1"  # Latin-1, by a name that users do not give


class Unfinished(InputError):
    """A file that is empty or breaks off, as that of an aborted session does."""


@contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    """Make one message of whatever a library raises on a damaged file: there is no closed list of those errors."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except (InputError, ImportError):
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error).strip().split("\n")[0] or type(error).__name__
        raise InputError(f"{path}: cannot be read as {what}: {cause}") from None


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem(path: Path) -> str:
    # A file's name need not be valid text, and this one will be written to tables.
    name = os.fsencode(path.name).decode(errors="backslashreplace")
    return unicodedata.normalize("NFC", Path(re.sub(r"(?i)\.gz$", "", name)).stem).strip()


def natural_order(path: Path) -> tuple[list[str | int], str]:
    return natural_key(unicodedata.normalize("NFC", str(path.with_suffix(""))))[0], str(path)


def locate(name: str, folder: Path) -> Path:
    """A file or folder that exists, though its name was typed on Windows or its accents were stored by macOS."""
    if isinstance(name, Held):
        return path_to(name)
    with reading(folder / name, "a path"):
        if (typed := folder / _at_home(name)).exists():
            return typed
        path = folder
        for part in Path(_at_home(name.replace("\\", "/"))).parts:
            forms = (path / unicodedata.normalize(form, part) for form in ("NFC", "NFD"))
            path = next((form for form in forms if form.exists()), path / part)
        if path.exists():
            return path
        siblings = [sibling.name for sibling in path.parent.iterdir()] if path.parent.is_dir() else []
    hint = "".join(f". Did you mean {near!r}?" for near in get_close_matches(path.name, siblings, n=1))
    raise InputError(f"{path}: no such file or folder{hint}")


def _at_home(name: str) -> str:
    return os.path.expanduser(name)  # noqa: PTH111 (Path.expanduser raises on a name such as ~draft.csv)


def _pattern(name: str) -> str:
    return _at_home(name.replace("\\", "/"))


def find_files(name: str, folder: Path, suffixes: Collection[str], notes: list[str]) -> tuple[list[Path], bool]:
    """The files that a path stands for, in natural order, and whether it was a folder or a pattern."""
    if isinstance(name, Held):
        return [path_to(name)], False
    try:
        path = locate(name, folder)
    except InputError:
        if not re.search(r"[*?]", name):
            raise
        path = folder / _at_home(name)
        found = [folder / match for match in glob.glob(_pattern(name), root_dir=folder, recursive=True)]  # noqa: PTH207
        if re.fullmatch(r"\.\w+", ending := suffix(path)):  # a pattern that names an ending means it
            suffixes = [ending]
    else:
        if not path.is_dir():
            return [path], False
        with reading(path, "a folder"):
            found = list(path.iterdir())
    found = list(filter(_is_visible, found))
    if len(found) > MAX_FILES:
        raise InputError(f"{path}: {len(found):,} files, and the limit is {MAX_FILES:,}")
    found.sort(key=natural_order)
    files = [p for p in found if suffix(p) in suffixes and not p.is_dir()]
    if not files:
        folders = [p.name for p in found if p.is_dir()]
        hint = f". Its subfolders are not searched: {listing(folders, 5)}." if folders else ""
        raise InputError(f"{path}: found no file that ends in {', '.join(sorted(suffixes))}{hint}")
    if others := sorted(set(found) - set(files), key=natural_order):
        notes.append(f"{name}: left out {len(others)} other files or folders: {listing((p.name for p in others), 5)}.")
    return files, True


def origin(path: Path, name: str, folder: Path) -> str:
    """A found file's path, from the first wildcard of `name` on, or else its name. It says nothing of the machine."""
    if isinstance(name, Held):
        return path.name
    fixed = takewhile(lambda part: not re.search(r"[*?]", part), (folder / _pattern(name)).parts)
    start = Path(*fixed)
    below = path.relative_to(start) if path != start and path.is_relative_to(start) else Path(path.name)
    return unicodedata.normalize("NFC", os.fsencode(below.as_posix()).decode(errors="backslashreplace"))


def subfolders(name: str, folder: Path) -> list[Path]:
    if isinstance(name, Held):
        raise InputError(f"{name} has no subfolders: give `labels` as a list, with one for each image")
    path = locate(name, folder)
    with reading(path, "a folder"):
        found = sorted(filter(_is_visible, path.iterdir()), key=lambda inner: natural_key(inner.name))
    if not found or not all(inner.is_dir() for inner in found):
        raise InputError(f"{path}: expected a subfolder for each category, and nothing else")
    return found


def _is_visible(path: Path) -> bool:
    return not path.name.startswith((".", "~$")) and path.name.lower() not in _SYSTEM_FILES


def require_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path}: holds more than the limit of {MAX_BYTES // 10**6} MB")


def read_bytes(path: Path) -> bytes:
    """A file's content, unpacked if it is compressed."""
    with reading(path, "a file"):
        if not path.is_file():
            raise InputError(f"{path}: not a file")
        require_size(path, path.stat().st_size)
        data = path.read_bytes()
        if unpack := next((opener for mark, opener in _PACKED.items() if re.match(mark, data)), None):
            with unpack(path) as unpacked:
                data = unpacked.read(MAX_BYTES + 1)
            require_size(path, len(data))
    if not data:
        raise Unfinished(f"{path}: the file is empty")
    return data


def decode(data: bytes, path: Path, notes: list[str], encoding: str | None = None) -> str:
    """Unicode, or else the encoding that is given, or else Western European Windows text."""
    from bs4 import UnicodeDammit

    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise InputError(f"{path}: unknown encoding {encoding!r}; examples are cp1251 and shift_jis") from None
    if not data.strip(codecs.BOM_UTF8 + codecs.BOM_UTF16):  # the library would complain of finding no text
        return ""
    candidates = [encoding, _ANY_BYTES] if encoding else [json.detect_encoding(data), "cp1252", _ANY_BYTES]
    found = UnicodeDammit(data, user_encodings=candidates)
    if found.original_encoding == _ANY_BYTES and encoding:
        raise InputError(f"{path}: not valid {encoding} text")
    if found.original_encoding in candidates[1:] and not encoding:
        notes.append(f"{path.name} is not UTF-8, and was read as Western European Windows text (cp1252).")
    # Files that were joined end to end each bring a byte order mark.
    return (found.unicode_markup or "").replace("\ufeff", "")
