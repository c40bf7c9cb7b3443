"""The files that a module imports, directly or not, found from syntax trees. Nothing is imported to find them."""

import ast
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.machinery import ModuleSpec
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


class SourceFile(NamedTuple):
    path: Path
    package: str  # where its relative imports start
    is_library: bool = False  # whether it is installed or binary, so that its own imports are not followed


@cache
def first_read(path: Path) -> bytes:
    """The file as this process first saw it."""
    return path.read_bytes()


def sources_of(roots: Sequence[SourceFile]) -> list[SourceFile]:
    """These files and all that they import. Thali and the roots' own packages are followed even if installed."""
    own = frozenset({"thali", *(root.package.partition(".")[0] for root in roots)})
    found = list(dict.fromkeys(roots))
    for source in found:
        if not source.is_library:
            found += [other for other in _imported_by(source, own) if other not in found]
    return found


@cache
def _imported_by(source: SourceFile, own: frozenset[str]) -> list[SourceFile]:
    names = _imported_names(ast.parse(first_read(source.path)), source.package)
    return list(dict.fromkeys(found for name in names if (found := _source_named(name, own))))


def _imported_names(node: ast.AST, package: str) -> Iterator[str]:
    """Every name that may be a module's, in import statements at any depth."""
    if isinstance(node, ast.Import):
        for parts in (alias.name.split(".") for alias in node.names):
            yield from (".".join(parts[: n + 1]) for n in range(len(parts)))
    elif isinstance(node, ast.ImportFrom):
        try:
            module = resolve_name("." * node.level + (node.module or ""), package)
        except ImportError:  # a relative import outside a package, which the module must be prepared for
            return
        yield from (module, *(f"{module}.{alias.name}" for alias in node.names))
    elif not isinstance(node, ast.expr):
        for child in ast.iter_child_nodes(node):
            yield from _imported_names(child, package)


def _source_named(name: str, own: frozenset[str]) -> SourceFile | None:
    """A module of a library is represented by the library's first file."""
    parts, spec = name.split("."), None
    folders: list[str] | None = None
    for n in range(len(parts)):
        if folders == [] or (spec := _find_spec(".".join(parts[: n + 1]), folders)) is None:
            return None
        folders = list(spec.submodule_search_locations or ())
        if spec.has_location and parts[0] not in own and _is_installed(path := Path(str(spec.origin))):
            return SourceFile(path, spec.parent or "", is_library=True)
    if spec is None or not spec.has_location:
        return None
    path = Path(str(spec.origin))
    return SourceFile(path, spec.parent or "", is_library=path.suffix != ".py")


def _find_spec(name: str, folders: list[str] | None) -> ModuleSpec | None:
    """As `importlib.util.find_spec`, which would import the parent packages."""
    if spec := getattr(sys.modules.get(name), "__spec__", None):
        return spec
    try:
        return next((spec for finder in sys.meta_path if (spec := finder.find_spec(name, folders))), None)
    except KeyError:  # a namespace package whose parent is not imported, so that no kernel can have come from it
        return None


def _is_installed(path: Path) -> bool:
    return path.is_relative_to(_STANDARD_LIBRARY) or not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
