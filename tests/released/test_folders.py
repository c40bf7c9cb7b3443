"""Run folders that the first release wrote, with the commands that wrote them. Their participants are simulated."""

import importlib
import shutil
from functools import reduce
from pathlib import Path

import pandas as pd
import pytest

import thali
from tests.support.pipeline.helpers import stored_keys
from thali.pipeline.cli import main
from thali.pipeline.planning.control import only_for_control
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import load_manifest

FOLDERS = Path(__file__).with_name("folders")
COMMANDS = {
    line.rpartition("/")[2]: line.split() for line in (FOLDERS / "commands.txt").read_text("utf-8").splitlines()
}
REVISED = ("bars",)  # whose samplers have changed since, so that none of their stored tasks may be reused


@pytest.fixture
def released(tmp_path):
    shutil.copytree(FOLDERS, tmp_path, dirs_exist_ok=True)
    shutil.unpack_archive(FOLDERS / "runs.zip", tmp_path)
    return tmp_path / "runs"


def tables_in(out):
    return {path.stem: pd.read_parquet(path) for path in (out / "summary").glob("*.parquet")}


def assert_no_column_is_lost(before, out):
    after = tables_in(out)
    assert not {(name, column) for name in before for column in before[name] if column not in after.get(name, ())}


def test_every_released_name_imports():
    for name in (FOLDERS / "names.txt").read_text("utf-8").split():
        module, _, attribute = name.partition(":")
        assert reduce(getattr, attribute.split("."), importlib.import_module(module)) is not None


@pytest.mark.parametrize("name", COMMANDS)
def test_a_folder_opens_unchanged(released, name):
    opened = thali.load(released / name)
    assert opened.complete and opened.tasks.done == len(set(stored_keys(released / name)))
    for table, before in tables_in(released / name).items():
        pd.testing.assert_frame_equal(opened.table(table), before)


@pytest.mark.slow
@pytest.mark.parametrize("name", COMMANDS)
def test_a_folder_rebuilds_and_its_command_runs_again(released, name):
    out = released / name
    before, keys = tables_in(out), sorted(stored_keys(out))
    rebuilt = thali.report(out)
    assert_no_column_is_lost(before, out)
    if "predictions" in before:
        pd.testing.assert_frame_equal(rebuilt.table("predictions"), before["predictions"])
    if "estimates" in before:
        assert (rebuilt.table("models")["method"] == "emulated").all() and "emulated" in rebuilt.report.read_text(
            "utf-8"
        )
    assert main([*COMMANDS[name], "executor=local"]) == 0
    assert_no_column_is_lost(before, out)
    if "predictions" in before:
        members = load_manifest(Store(out)).members
        added = set(members["key"].to_pylist()) if name in REVISED else set(only_for_control(members).to_pylist())
        assert sorted(stored_keys(out)) == sorted([*keys, *added]), "a task was repeated, or reused across revisions"
        if name not in REVISED:
            pd.testing.assert_frame_equal(rebuilt.table("predictions"), before["predictions"])
