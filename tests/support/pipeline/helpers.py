"""Scratch studies, and ways to run Thali on them."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from thali.pipeline.commands import dispatch
from thali.pipeline.commands.data import catalogue
from thali.pipeline.config.request import Request
from thali.pipeline.store.contents import scan
from thali.pipeline.store.folder import Store
from thali.pipeline.store.reader import Reader

REPOSITORY = Path(__file__).parents[3]
THALI = [sys.executable, "-P", "-m", "thali"]
COINS = "model._target_=tests.support.toys.Coins"
FAULTY = "model._target_=tests.support.toys.Faulty"
# The experiments whose data are not in the project: their key, and their file under THALI_TEST_DATA.
FILES = {
    "alien_figures": ("human.path", "alien_figures/human_data_categorization_exp.csv"),
    "alien_pixels": ("human.path", "alien_figures/human_data_categorization_exp.csv"),
    "extinction": ("human.path", "extinction/pilot_raw_data_long.csv"),
    "forms_animals": ("data.path", "tables/animals_33x102.csv"),
    "forms_colours": ("data.path", "forms/colors.mat"),
    "forms_faces": ("data.path", "forms/faces.mat"),
    "forms_judges": ("data.path", "forms/judges.mat"),
    "functions": ("human.path", "functions/function_estimation_responses.dat"),
    "induction": ("data.path", "tables/50animalbindat.mat"),
    "induction_fifty": ("data.path", "tables/50animalbindat.mat"),
    "kinship": ("data.path", "tables/alyawarra_ones.csv"),
    "scenes_people": ("human.path", "scenes/test_trials.csv"),
    "six_types": ("human.path", "six_types/nosof94tld.rda"),
    "structure": ("data.path", "tables/50animalbindat.mat"),
}


def real_file(name, scratch):
    """An experiment's file, with its neighbours as `thali data get` leaves them. Without it the test is skipped."""
    data = Path(os.environ.get("THALI_TEST_DATA", ""))
    if not (path := data / FILES[name][1]).is_file():
        pytest.skip(f"needs {FILES[name][1]} under THALI_TEST_DATA")
    if not name.startswith("induction"):
        return path.resolve()
    for original, copy in itertools.product(catalogue()["induction"].files, (data / "induction").iterdir()):
        if original.matches(copy.read_bytes()):
            shutil.copyfile(copy, scratch / original.name)
    shutil.copyfile(path, scratch / path.name)
    return scratch / path.name


def images(seed, count=5):
    return (np.random.default_rng(seed).random((count, 3, 4)) < 0.4).astype(np.uint8)


def write_study(folder, conditions=("a",), test=True, **more):
    """Returns the argument that selects it."""
    folder.mkdir(parents=True, exist_ok=True)
    for seed, name in enumerate(conditions):
        np.save(folder / f"{name}.npy", images(seed))
    spec = {"name": "toy", "conditions": {name: {"train": f"{name}.npy"} for name in conditions}, **more}
    if test:
        np.save(folder / "test.npy", images(99, 3))
        spec["test"] = "test.npy"
    (folder / "study.yaml").write_text(json.dumps(spec))
    return f"study={folder / 'study.yaml'}"


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def prepare(*arguments, config_dir=None, verb="run"):
    return dispatch.prepare(Request.from_arguments(arguments, [str(config_dir)] if config_dir else [], verb))


def recorded(session):
    """Its manifest, once it is written and the folder is free again."""
    with session:
        return session.record()


def run_tasks(*arguments):
    """`thali run executor=local`, without the summary."""
    with prepare("executor=local", *arguments) as session:
        return session.run()


def stored(out):
    """Every stored result as a reader finds it, in one order, and without the times."""
    store = Store(out)
    contents = scan(store)
    tables = Reader(store, contents).read(contents.find(contents.tasks["key"])["row"])
    tables["tasks"] = tables["tasks"].drop_columns(["sampling_seconds", "predicting_seconds"])
    return {name: sorted(table.to_pylist(), key=repr) for name, table in tables.items()}


def stored_keys(out):
    """With a key twice if its task was stored twice."""
    return scan(Store(out)).tasks["key"].to_pylist()


def environment(**more):
    return os.environ | {"PYTHONPATH": os.pathsep.join([*more.pop("path", []), str(REPOSITORY)])} | more


def thali(*arguments, cwd, prefix=(), **options):
    options = {"env": environment(), "capture_output": True, "encoding": "utf-8", "timeout": 900} | options
    return subprocess.run([*prefix, *THALI, *arguments], cwd=cwd, **options)


@contextmanager
def started(command, **options):
    options = {
        "env": environment(),
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "encoding": "utf-8",
    } | options
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, process=None, seconds=300):
    """The limit is there only so that a broken test ends."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert process is None or process.poll() is None, process.communicate()[0]
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def living_processes():
    """Process id -> (parent's id, command line)."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            state, parent = (folder / "stat").read_text("utf-8").rpartition(")")[2].split()[:2]
            if state != "Z":
                found[int(folder.name)] = int(parent), (folder / "cmdline").read_bytes().decode(errors="replace")
    return found


def descendants(pid):
    """Process id -> command line."""
    processes, found, parents = living_processes(), {}, [pid]
    for ancestor in parents:
        children = {child: command for child, (parent, command) in processes.items() if parent == ancestor}
        found |= children
        parents += children
    return found


def busy_workers(pid):
    return [child for child, command in descendants(pid).items() if command.startswith("ray::run_thali_batch")]
