import ast
import sys
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.repository import FOLDERS, PYPROJECT, ROOT

DEPENDENCIES = [Requirement(line) for line in PYPROJECT["project"]["dependencies"]]


def imported_modules():
    for path in (path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.split(".")[0]


def test_every_package_is_listed():
    """Setuptools leaves an unlisted one out of the wheel without a word."""
    found = {
        ".".join([*package.split("/"), *path.parent.relative_to(ROOT / folder).parts])
        for folder, package in FOLDERS.items()
        for path in (ROOT / folder).rglob("*.py")
    }
    assert found == set(PYPROJECT["tool"]["setuptools"]["packages"])


def test_the_dependencies_are_the_libraries_that_are_imported():
    distributions = {"ray": ["ray"], "matio": ["mat-io"]} | packages_distributions()  # not every system has these
    modules = set(imported_modules()) - sys.stdlib_module_names - {"thali"}
    used = {canonicalize_name(distributions[module][0]) for module in modules}
    assert used == {canonicalize_name(requirement.name) for requirement in DEPENDENCIES}


def test_the_pinned_versions_cover_the_dependencies_and_suit_them():
    pins = [Requirement(line) for line in (ROOT / "constraints.txt").read_text("utf-8").splitlines()]
    for requirement in DEPENDENCIES:
        versions = [next(iter(pin.specifier)).version for pin in pins if pin.name == requirement.name]
        assert versions, f"{requirement.name} is not pinned: run `make constraints`"
        alternatives = [other.specifier for other in DEPENDENCIES if other.name == requirement.name]
        assert all(any(version in allowed for allowed in alternatives) for version in versions), requirement


@pytest.mark.parametrize(
    ("system", "machine", "python", "has_ray"),
    [
        ("linux", "x86_64", "3.11", True),
        ("linux", "aarch64", "3.14", True),
        ("win32", "AMD64", "3.13", True),
        ("darwin", "arm64", "3.12", True),
        ("darwin", "x86_64", "3.12", False),
        ("win32", "ARM64", "3.12", False),
        ("linux", "x86_64", "3.15", False),
    ],
)
def test_ray_is_asked_for_only_where_it_has_a_wheel(system, machine, python, has_ray):
    there = {"sys_platform": system, "platform_machine": machine, "python_version": python}
    names = [one.name for one in DEPENDENCIES if not one.marker or one.marker.evaluate(there)]
    assert (names.count("ray"), names.count("numba")) == (has_ray, 1)
