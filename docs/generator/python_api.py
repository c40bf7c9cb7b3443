"""A package's public names, each shown as its source without private parts or the bodies of functions.

The source is shown as it is written, so that the comments on fields stay, and every version of Python gives one text.
"""

import ast
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple


class Definition(NamedTuple):
    module: str
    node: ast.stmt
    lines: list[str]  # of the whole module


def package(module: str, *names: str) -> str:
    """These names, or else all that the module exports, in that order. Functions come before classes."""
    public = list(names or import_module(module).__all__)
    found = {name: _find(module, name) for name in public}
    order = sorted(public, key=lambda name: (not isinstance(found[name].node, ast.FunctionDef), name.lower()))
    shown: set[str] = set(public)
    parts = []
    for name in order:
        sources = ["\n".join(_outline(own)).rstrip() for own in _with_bases(found[name], shown)]
        code = "\n\n\n".join(sources)
        parts.append(f"### `{module}.{name}`\n\n```python\n{code}\n```")
    return "\n\n".join(parts)


def _find(module: str, name: str) -> Definition | None:
    """Follows imports, within Thali only."""
    source = Path(find_spec(module).origin).read_text(encoding="utf-8")
    tree = ast.parse(source)
    for node in tree.body:
        if name == _name_of(node):
            return Definition(module, node, source.splitlines())
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("thali."):
            for alias in (alias for alias in node.names if (alias.asname or alias.name) == name):
                return _find(node.module, alias.name)
    return None


def _with_bases(definition: Definition, shown: set[str]) -> Iterator[Definition]:
    """A class, and then those of its bases in Thali that appear nowhere else on the page."""
    yield definition
    for name in map(ast.unparse, getattr(definition.node, "bases", [])):
        if name not in shown and (base := _find(definition.module, name)):
            shown.add(name)
            yield from _with_bases(base, shown)


def _name_of(node: ast.stmt) -> str:
    if isinstance(node, ast.Assign | ast.AnnAssign):
        return ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)
    return getattr(node, "name", "")


def _outline(definition: Definition) -> list[str]:
    node, lines = definition.node, definition.lines
    start = _first_line(node, lines)
    if not isinstance(node, ast.ClassDef | ast.FunctionDef):
        return lines[start : node.end_lineno]
    first, documented = node.body[0], ast.get_docstring(node) is not None
    end = first.end_lineno if documented else _first_line(first, lines)
    if isinstance(node, ast.FunctionDef):
        if lines[first.lineno - 1][: first.col_offset].strip():  # the body is on the signature's line
            return lines[start : node.end_lineno]
        return lines[start:end] if documented else [*lines[start : end - 1], f"{lines[end - 1]} ..."]
    outline = lines[start:end]
    for member in node.body[documented:]:
        if not _name_of(member).startswith("_") or _name_of(member) == "__init__":
            gap = [] if lines[_first_line(member, lines) - 1].strip() else [""]
            outline += gap + _outline(definition._replace(node=member))
    return outline


def _first_line(node: ast.stmt, lines: list[str]) -> int:
    """Counted from 0, with any decorators and the comment above."""
    start = min(own.lineno for own in [node, *getattr(node, "decorator_list", [])]) - 1
    while start and lines[start - 1].lstrip().startswith("#"):
        start -= 1
    return start
