"""The rules that keep the source easy to find one's way in."""

import ast
from collections import defaultdict

import pytest

from tests.support.repository import ROOT

FOLDERS = ("analysis", "conf", "core", "model", "pipeline")
SOURCES = [path for folder in ("api", *FOLDERS) for path in sorted((ROOT / folder).rglob("*.py"))]
TESTS = sorted((ROOT / "tests").rglob("*.py"))
PACKAGES = [path for path in SOURCES if path.name == "__init__.py"]


def tree(path):
    return ast.parse(path.read_text("utf-8"))


def place(path):
    return path.relative_to(ROOT).as_posix()


def imported(path):
    for node in ast.walk(tree(path)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_a_public_class_name_means_one_thing():
    places = defaultdict(list)
    for path in SOURCES:
        for node in tree(path).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                places[node.name].append(place(path))
    assert {name: found for name, found in places.items() if len(found) > 1} == {}


@pytest.mark.parametrize("package", PACKAGES, ids=lambda path: place(path.parent))
def test_a_package_says_what_it_holds_and_names_each_of_its_parts(package):
    text = ast.get_docstring(tree(package)) or ""
    if package.parent.name in ("moves", "edits"):  # their table lists them
        text += package.with_name("table.py").read_text("utf-8")
    parts = [path.stem for path in package.parent.glob("[!_]*.py")]
    parts += [path.parent.name for path in package.parent.glob("*/__init__.py")]
    assert text and [part for part in parts if part not in text] == []


def test_no_test_imports_another():
    others = ((place(path), name) for path in TESTS for name in imported(path) if name.startswith("tests."))
    assert [pair for pair in others if ".test_" in pair[1] or ".conftest" in pair[1]] == []


def test_the_tests_folders_mirror_the_sources():
    folders = {place(path.parent).removeprefix("tests/") for path in TESTS if path.name.startswith("test_")}
    about_the_whole = {"docs", "project", "released"}
    assert [name for name in sorted(folders - about_the_whole) if not (ROOT / name).is_dir()] == []
