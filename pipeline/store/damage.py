"""Telling a damaged file from one that cannot be read just now. Only its own bytes can show that a file is damaged."""

import io
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

import pyarrow as pa

from thali.pipeline.errors import InputError
from thali.pipeline.paths import patiently

_UNREADABLE = (OSError, pa.ArrowException, ValueError, KeyError, TypeError, EOFError, BadZipFile)
Found = TypeVar("Found")


class DamagedShard(Exception):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path} {cause}")
        self.path = path


class MissingShard(DamagedShard):
    """Nothing is set aside for it, since it may have been merged away, or may be there a moment later."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "is missing")


def asked(path: Path, question: Callable[[Path], Found]) -> Found:
    """The file system's answer, in the end. Of its errors, only FileNotFoundError is an answer."""
    try:
        return patiently(lambda: question(path))
    except FileNotFoundError:
        raise
    except NotADirectoryError:
        raise FileNotFoundError(path) from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}. Nothing was changed, so try again.") from None


def is_there(path: Path) -> bool:
    """From Python 3.14 on, `Path.exists` takes any error for absence."""
    try:
        return asked(path, Path.stat) is not None
    except FileNotFoundError:
        return False


def read_whole(path: Path) -> bytes:
    return asked(path, Path.read_bytes)


def verified(path: Path, read: Callable[[Any], Found]) -> Found:
    """What `read` finds in this file. If it fails, it is given the file's bytes, and a second failure is damage."""
    with suppress(*_UNREADABLE):
        return read(path)
    try:
        content = read_whole(path)
    except FileNotFoundError:
        raise MissingShard(path) from None
    try:
        return read(io.BytesIO(content))
    except MemoryError:
        raise
    except _UNREADABLE:
        raise DamagedShard(path, "is damaged") from None
