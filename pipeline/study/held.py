"""Python's objects where settings take text: a DataFrame for a file's name, or a class for MODULE.CLASS."""

from pathlib import Path
from typing import Any, Self


class Held(str):
    """Text that says what the object is. The text alone is ever printed, stored or sent to another process."""

    content: Any

    def __new__(cls, text: str, content: Any) -> Self:
        held = super().__new__(cls, text)
        held.content = content
        return held

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce_ex__(self, protocol: object) -> tuple[type, tuple[str]]:
        return str, (str(self),)


class _HeldPath(type(Path())):  # type: ignore[misc]
    content: Any = None  # its parent, and any other path that is made from it, has none


def path_to(held: Held) -> Path:
    """What readers take for a file's path, and name in their messages. There is nothing at it on disk."""
    path = _HeldPath(held.replace("/", "∕").replace("\\", "∖"))
    path.content = held.content
    return path


def content_at(path: Path) -> Any:
    """The DataFrame or array that this path stands for, or None if it is a file's."""
    return path.content if isinstance(path, _HeldPath) else None
