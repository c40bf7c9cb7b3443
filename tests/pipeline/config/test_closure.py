"""The revision of a model in a cell, and the copy of it that tasks run."""

import os
import pickle
import subprocess
import sys

import pytest

from tests.support.notebooks import run_cell
from tests.support.pipeline.helpers import environment
from thali.pipeline.config import carrying
from thali.pipeline.config.targets import find_model, target_for
from thali.pipeline.errors import InputError

CELL = '''
import enum, functools, math
from dataclasses import dataclass
from typing import NamedTuple
import numba, numpy as np, pandas as pd
from scipy.stats import norm
from thali.model.baselines import Exemplar

SCALE, WORDS, TABLE = 2.0, {"a", "b", "c"}, {"k": [3.0]}
WEIGHTS, FRAME, PRIOR = np.arange(2000.0), pd.DataFrame({"x": [5.0], "y": ["u"]}), norm(0, 7)
UNUSED = 1

class Side(enum.Enum):
    LEFT = 11

class Pair(NamedTuple):
    first: float = 13.0

@numba.njit
def inner(x):
    return x * SCALE

@numba.njit
def outer(x):
    return inner(x) + 17

@functools.cache
def steps(n):
    return 19 if n == 0 else steps(n - 1)

def adder(amount):
    return lambda x: x + amount

add = adder(23)

class Base(Exemplar):
    LEVEL = 29

    @property
    def level(self):
        return self.LEVEL

@dataclass(frozen=True)
class Mine(Base):
    """A docstring."""
    depth: float = 31.0

    @functools.cached_property
    def twice(self):
        return 2 * self.depth

    def total(self, extra=37):
        # A comment.
        found = outer(1.0) + steps(2) + add(0) + super().level + self.twice + extra + Side.LEFT.value + Pair().first
        found += sum(WEIGHTS[i] for i in [1000]) + TABLE["k"][0] + FRAME["x"][0] + PRIOR.std() + len(WORDS)
        return found + math.floor(41.5) + norm.cdf(0) * ("a" in {"a", "z"})
'''
EDITS = [
    *[("= 2.0,", "= 2.5,"), ('"c"}', '"c", "d"}'), ("[3.0]", "[4.0]"), ("[5.0]", "[6.0]"), ("(0, 7)", "(0, 8)")],
    *[("np.arange(2000.0)", "np.arange(2000.0) + (np.arange(2000) == 1000)"), ("= 11", "= 12"), ("13.0", "14.0")],
    *[("+ 17", "- 17"), ("19 if", "20 if"), ("(23)", "(24)"), ("= 29", "= 30"), ("31.0", "32.0"), ("=37", "=38")],
    *[("math.floor", "math.ceil"), ("norm.cdf", "norm.pdf"), ("2 * self", "3 * self")],
]


def source_of(scope, name="Mine"):
    return find_model(target_for(scope[name]), [])


@pytest.fixture(scope="module")
def first():
    return source_of(run_cell(CELL))


@pytest.mark.parametrize(("old", "new"), EDITS)
def test_an_edit_to_anything_that_it_uses_changes_the_revision(first, old, new):
    assert CELL.count(old) == 1
    assert source_of(run_cell(CELL.replace(old, new))).revision != first.revision


def test_nothing_else_changes_the_revision(first):
    cell = CELL.replace("A docstring", "Another").replace("# A comment.", "\n\n").replace("UNUSED = 1", "UNUSED = 2")
    scope = run_cell("\n" * 300 + cell, name="<another cell>")
    total = scope["Mine"]().total()  # which compiles, and fills a cache
    assert source_of(scope).revision == first.revision and first.load()().total() == total
    exec(cell, whole := {"__name__": "__main__"})
    assert source_of(whole).revision == first.revision


def test_another_process_finds_the_same_revision_and_runs_the_copy(first):
    script = f"{CELL}\nimport pickle, sys\nfrom thali.pipeline.config.targets import *\n"
    script += "print(find_model(target_for(Mine), []).revision, pickle.load(sys.stdin.buffer).load()(depth=0).total())"
    options = {"input": pickle.dumps(first), "env": environment(PYTHONHASHSEED="123"), "stdout": subprocess.PIPE}
    printed = subprocess.run([sys.executable, "-c", script], **options).stdout.decode().split()
    total = 19 + 19 + 23 + 29 + 37 + 11 + 13 + 1000 + 3 + 5 + 7 + 3 + 41 + 0.5
    assert printed == [first.revision, str(total)]


def test_the_copy_follows_an_edit_that_numba_has_missed_and_leaves_the_original_alone(monkeypatch):
    monkeypatch.setattr(carrying, "_copies", {})
    scope = run_cell(CELL)
    method, before = scope["Mine"].total, scope["Mine"]().total()
    source_of(scope)
    run_cell("SCALE = 102.0", scope)
    assert scope["Mine"].total is method and scope["Mine"]().total() == before
    assert source_of(scope).load()().total() == before + 100


@pytest.mark.parametrize("where", ["import my_helpers\n", "from my_helpers import level as own\n", ""])
def test_it_follows_a_helper_in_a_users_file(tmp_path, monkeypatch, where):
    use = "own()" if "own" in where else "my_helpers.level()"
    cell = f"{where}from thali.model.baselines import Exemplar\nclass Mine(Exemplar):\n def total(self):\n"
    cell += f"  {'pass' if where else 'import my_helpers'}\n  return {use}"
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for level in (1, 22):
        (tmp_path / "my_helpers.py").write_text(f"LEVEL = {level}\ndef level():\n return LEVEL")
        sys.modules.pop("my_helpers", None)
        assert source_of(run_cell(cell)).load()().total() == level
    sys.modules.pop("my_helpers")


def test_what_cannot_be_copied_is_named():
    cell = "from thali.model.baselines import Exemplar\nclass Mine(Exemplar):\n def total(self):\n  log.write('')"
    with open(os.devnull, "w") as log, pytest.raises(InputError, match="`total` uses `log`, which holds a TextIOW"):  # noqa: PTH123
        source_of(run_cell(cell, {"__name__": "__main__", "log": log}))
