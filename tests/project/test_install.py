"""Thali as its users get it: from a wheel or a git URL, and run somewhere else.

Nothing is downloaded. Each new environment borrows the libraries of the one that runs the tests, but not its Thali.
"""

import os
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from tests.support.repository import FOLDERS, ROOT

pytestmark = pytest.mark.slow

BUILT_IN = ("model=ibp", "sampler=gibbs")
OWN = ("model._target_=model.Coins",)


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy, since a build reuses whatever an earlier one left in the checkout."""
    copy = tmp_path_factory.mktemp("source")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    return copy


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    # By way of the source distribution, so that a file missing from either shows.
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, source, cwd=folder)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def git_url(source):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    run("git", "init", cwd=source)
    run("git", "add", ".", cwd=source)
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false")
    run("git", *identity, "commit", "-m", "Test", cwd=source)
    return f"git+{source.as_uri()}"


def test_the_wheel_holds_every_file_of_the_tree_and_no_other(source, wheel):
    tree = {
        f"{package}/{path.relative_to(source / folder).as_posix()}"
        for folder, package in FOLDERS.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == tree
        assert any(name.endswith("licenses/LICENSE") for name in archive.namelist())


# Each new installation compiles its kernels afresh, so only one of them runs a built-in model.
@pytest.mark.parametrize(("origin", "models"), [("wheel", [BUILT_IN, OWN]), ("git_url", [OWN])])
def test_an_installed_thali_runs_beside_the_users_own_modules(request, tmp_path, origin, models):
    home, work = tmp_path / "environment", tmp_path / "mon étude"
    venv.create(home, symlinks=True)
    libraries = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    (libraries / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    python, offline = home / "bin" / "python", ("--no-deps", "--no-index", "--no-build-isolation")
    run(python, "-m", "pip", "install", *offline, "--ignore-installed", request.getfixturevalue(origin), cwd=tmp_path)

    work.mkdir()
    shutil.copy(ROOT / "tests" / "support" / "toys.py", work / "model.py")
    for name in ("analysis", "api", "conf", "pipeline"):
        (work / f"{name}.py").write_text("raise SystemExit('a module of the user was taken for a part of Thali')")
    where = run(python, "-c", "import model, thali.model; print(thali.model.__file__)", cwd=work)
    assert Path(where.strip()).is_relative_to(libraries)

    short = ("study=bars", "sampler.sweeps=20", "chains=2")
    for out, model in zip(("first", "second"), models, strict=False):
        run(home / "bin" / "thali", "run", *short, *model, f"out={out}", cwd=work)
        assert pd.read_parquet(work / out / "summary" / "chains.parquet").status.tolist() == ["done"] * 4
        assert "One feature or two?" in (work / out / "report.html").read_text(encoding="utf-8")
