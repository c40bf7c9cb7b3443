"""Where a model or a likelihood comes from: Thali, or a user's files, which are hashed and travel with its tasks."""

import ast
import atexit
import hashlib
import importlib
import importlib.util
import inspect
import shutil
import sys
import tempfile
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from thali.model import Inference, Model, SettingError, model_of
from thali.pipeline.config.closure import is_installed, is_jitted
from thali.pipeline.errors import InputError, suggestion

_imported: dict[str, str] = {}  # a user's module -> the digest of the source from which this process imported it


@dataclass(frozen=True, eq=False)
class ClassSource:
    module: str
    name: str
    root: str = ""  # the folder from which a user's module is imported
    files: tuple[tuple[str, bytes], ...] = ()  # that module and those of the user's that it imports, below `root`

    @cached_property
    def digest(self) -> str:
        """Git gives the same file other line endings on Windows."""
        return digest_of([text.replace(b"\r\n", b"\n") for _, text in self.files])

    @cached_property
    def revision(self) -> str:
        """A user's class may extend a built-in one, so it has the revision that it inherits too."""
        revision = str(self.load().revision)
        return f"{revision}-{self.digest}" if self.files else revision

    def revision_for(self, inference: Inference) -> str:
        """A model's revision as far as this inference goes."""
        model = self.load()
        return model.revision_for(inference) + self.revision.removeprefix(str(model.revision))

    @property
    def earlier_revision(self) -> str:
        """By which stored runs know it, if they are from when line endings counted."""
        return self.revision.replace(self.digest, digest_of([text for _, text in self.files]))

    def load(self) -> Any:
        return as_class(getattr(self.import_module(), self.name))

    def import_module(self) -> ModuleType:
        if self.files and self.module in sys.modules and is_installed(self.root):
            _imported.setdefault(self.module, self.digest)  # a library may not survive being imported twice
        if self.files and _imported.get(self.module) != self.digest:
            self._import_afresh()
        return importlib.import_module(self.module)

    def _import_afresh(self) -> None:
        """Import exactly the source that was hashed, whatever a notebook or an earlier job has imported."""
        root = self.root if self._is_on_disk() else self._unpack()
        for path, _ in self.files:
            sys.modules.pop(".".join(Path(path).with_suffix("").parts).removesuffix(".__init__"), None)
            # Cached bytecode is trusted by size and by time to the second, which misses a quick edit.
            bytecode = Path(importlib.util.cache_from_source(str(Path(root, path))))
            if bytecode.exists() and abs(bytecode.stat().st_mtime - Path(root, path).stat().st_mtime) < 2:
                bytecode.unlink(missing_ok=True)
        importlib.invalidate_caches()
        if any(b"cache" in text for _, text in self.files):
            from thali.model.jit.cache import cache_others_under

            cache_others_under(digest_of(sorted((_imported | {self.module: self.digest}).items())))
        sys.path.insert(0, root)
        try:
            importlib.import_module(self.module)
        finally:
            sys.path.remove(root)
        if root not in sys.path:
            sys.path.append(root)  # for imports inside functions
        _imported[self.module] = self.digest

    def _is_on_disk(self) -> bool:
        try:
            return all(Path(self.root, path).read_bytes() == text for path, text in self.files)
        except OSError:
            return False

    def _unpack(self) -> str:
        root = tempfile.mkdtemp(prefix="thali-model-")
        atexit.register(shutil.rmtree, root, ignore_errors=True)
        for path, text in self.files:
            Path(root, path).parent.mkdir(parents=True, exist_ok=True)
            Path(root, path).write_bytes(text)
        return root


def digest_of(parts: Sequence[object]) -> str:
    return hashlib.sha256(repr(list(parts)).encode()).hexdigest()[:16]


@cache
def as_class(code: Any) -> type:
    """A function stands for the model that `model_of` makes of it."""
    try:
        return code if isinstance(code, type) else model_of(code)
    except SettingError as error:
        raise InputError(str(error).removeprefix("model: ")) from None


def find_class(key: str, target: object, base: type, home: str, folders: Sequence[Path]) -> ClassSource:
    """The subclass of `home.base` that a key names. Its module is sought in these folders, then where Python looks."""
    module, _, name = str(target).rpartition(".")
    where = f"{key}={target}"
    if module == "__main__":
        raise InputError(
            f"{where}: a name can't reach a class in a notebook or a script. From Python, give the class itself. "
            "For the command line, put it in a file."
        )
    if not all(part.isidentifier() for part in (*module.split("."), name)):
        raise InputError(f"{where}: a class is named as MODULE.CLASS, such as mine.Mine for a class Mine in mine.py")
    try:
        source = ClassSource(module, name) if module.split(".")[0] == "thali" else read_source(module, name, folders)
        defined = vars(source.import_module())
        if base is Model and source.files and (inspect.isfunction(own := defined.get(name)) or is_jitted(own)):
            source.load()
            return source
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    except Exception as error:
        raise InputError(f"{where} cannot be imported: {describe_error(error)}") from None
    classes = [own for own, cls in defined.items() if isinstance(cls, type) and issubclass(cls, base) and cls != base]
    if name not in classes:
        functions = (own for own, value in defined.items() if inspect.isfunction(value) and value.__module__ == module)
        advice = suggestion(name, [*classes, *(functions if base is Model and source.files else ())])
        raise InputError(f"{where}: {module} has no subclass of {home}.{base.__name__} by that name. {advice}")
    require_complete(where, defined[name])
    return source


def require_complete(where: str, cls: Any) -> None:
    if missing := sorted(cls.__abstractmethods__):
        raise InputError(f"{where}: the class must define {', '.join(missing)}")


def describe_error(error: BaseException) -> str:
    """One line for an exception in a user's code, with the place at which it was raised."""
    if isinstance(error, SyntaxError):
        return f"{error.filename}, line {error.lineno}: {error.msg}"
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith("<")]
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    if frames and Path(frames[-1].filename).parent.name.startswith("ipykernel_"):
        place = f" (in {frames[-1].name}, line {frames[-1].lineno} of its cell)"
    return f"{type(error).__name__}: {error}{place}"


def read_source(module: str, name: str, folders: Sequence[Path]) -> ClassSource:
    root = _root(module, folders)
    # Beside an installed package lie all the other libraries, which are no part of the class.
    only = module.split(".")[0] if root.name in ("site-packages", "dist-packages") else None
    files: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        parts = waiting.pop().split(".")
        for depth in range(1, len(parts) + 1) if parts[0] != "thali" and only in (None, parts[0]) else ():
            path = _file(root, parts[:depth])
            if path and (relative := path.relative_to(root).as_posix()) not in files:
                files[relative] = path.read_bytes()
                package = ".".join(path.relative_to(root).parent.parts)
                waiting += _imports(ast.parse(files[relative], str(path)), package)
    return ClassSource(module, name, str(root), tuple(sorted(files.items())))


def _root(module: str, folders: Sequence[Path]) -> Path:
    parts = module.split(".")
    for folder in (*folders, *(Path(entry).absolute() for entry in sys.path)):
        if _file(folder, parts):
            return folder
    spec = importlib.util.find_spec(parts[0])  # editable installs have finders of their own
    if spec and spec.origin:
        root = Path(spec.origin).parents[1 if spec.submodule_search_locations else 0]
        if _file(root, parts):
            return root
    raise InputError(f"there is no {'/'.join(parts)}.py in {', '.join(map(str, folders))}, nor is it installed")


def _file(root: Path, parts: Sequence[str]) -> Path | None:
    candidates = (root.joinpath(*parts, "__init__.py"), root.joinpath(*parts[:-1], f"{parts[-1]}.py"))
    return next((path for path in candidates if path.is_file()), None)


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)
