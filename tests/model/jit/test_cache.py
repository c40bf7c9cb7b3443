"""Cached machine code is used again while nothing changes, and never after anything that decides it has changed."""

import ast
import importlib
import os
import subprocess
import sys

import numpy as np
import pytest

from tests.support.repository import ROOT
from thali.model.jit import sources
from thali.model.jit.cache import cache_folder
from thali.model.jit.sources import SourceFile, sources_of

CALLEE = "from thali.model.jit.decorators import kernel\n\n@kernel\ndef value():\n    return {}\n"
IMPORTS = {
    "absolute": "from lab.inner.callee import value",
    "relative": "from .inner.callee import value",
    "module": "from lab.inner import callee\nvalue = callee.value",
    "dotted": "import lab.inner.callee\nvalue = lab.inner.callee.value",
    "aliased": "import lab.inner.callee as other\nvalue = other.value",
    "through a package": "from lab.inner import value",
    "star": "from lab.inner.callee import *",
    "over lines": "from lab.inner.callee import (  # a remark (in brackets)\n    value,\n)",
    "indented": "if True:\n    from lab.inner.callee import value",
    "by a string": "import importlib\nvalue = importlib.import_module('lab.inner.' + 'callee').value",
}


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """A user's package. Its `folder` imports it afresh, as a new process would, and names the caller's cache."""
    (tmp_path / "lab/inner").mkdir(parents=True)
    (tmp_path / "lab/__init__.py").touch()
    (tmp_path / "lab/inner/__init__.py").write_text("from .callee import value")
    (tmp_path / "lab/inner/callee.py").write_text(CALLEE.format(1))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("THALI_CACHE_DIR", str(tmp_path))
    yield tmp_path / "lab"
    forget()


def forget():
    for name in [name for name in sys.modules if name.partition(".")[0] == "lab"]:
        del sys.modules[name]
    sources.first_read.cache_clear()
    sources._imported_by.cache_clear()
    importlib.invalidate_caches()


def folder():
    forget()
    return cache_folder(importlib.import_module("lab.caller").run, "tuned")


@pytest.mark.parametrize("statement", IMPORTS.values(), ids=IMPORTS)
def test_an_edit_to_a_callee_is_noticed_however_it_is_imported(lab, statement):
    (lab / "caller.py").write_text(f"{statement}\n\ndef run():\n    return value()\n")
    before = folder()
    (lab / "unrelated.py").write_text("x = 1")
    assert before is not None and folder() == before
    (lab / "inner/callee.py").write_text(CALLEE.format(2))
    assert folder() not in (before, None)


def test_a_constant_from_a_data_file_is_noticed(lab):
    caller = f"import numpy as np\nTABLE = np.load({str(lab / 'table.npy')!r})\n\ndef run():\n    return TABLE[0]\n"
    (lab / "caller.py").write_text(caller)
    folders = []
    for first in (1.0, 2.0, 1.0):
        np.save(lab / "table.npy", [first, 0.0])
        folders.append(folder())
    assert folders[0] == folders[2] != folders[1]


def test_nothing_is_cached_for_code_that_was_edited_after_it_was_imported(lab):
    (lab / "caller.py").write_text(f"{IMPORTS['absolute']}\n\ndef run():\n    return value()\n")
    run = importlib.import_module("lab.caller").run
    (lab / "inner/callee.py").write_text(CALLEE.format(2))
    assert cache_folder(run, "tuned") is None


@pytest.mark.skipif(not hasattr(os, "getuid"), reason="needs POSIX permissions")
def test_a_folder_that_others_can_write_is_not_used(lab):
    (lab / "caller.py").write_text("def run():\n    return 1\n")
    folder().parent.chmod(0o777)
    assert folder() is None


def test_a_new_process_loads_the_cached_code_until_a_callee_is_edited(lab):
    caller = "from thali.model.jit.decorators import entry\n\n@entry\ndef run():\n    return value()\n"
    (lab / "caller.py").write_text(f"{IMPORTS['relative']}\n{caller}")
    program = "from lab.caller import run; print((run(), sum(run.stats.cache_hits.values())))"

    def value_and_hits():
        output = subprocess.check_output([sys.executable, "-B", "-c", program], cwd=lab.parent, text=True)
        return ast.literal_eval(output)

    assert [value_and_hits(), value_and_hits()] == [(1, 0), (1, 1)]
    (lab / "inner/callee.py").write_text(CALLEE.format(2))
    assert value_and_hits() == (2, 0)


def test_the_sources_of_a_sweep_include_every_module_that_python_loads_for_it():
    module = "thali.model.features.packed.sweep"
    program = f"import sys, {module}; print([m.__file__ for n, m in sys.modules.items() if n.startswith('thali.')])"
    loaded = ast.literal_eval(subprocess.check_output([sys.executable, "-c", program], text=True))
    with_kernels = {path for path in map(ROOT.joinpath, loaded) if "jit.decorators" in path.read_text("utf-8")}
    root = SourceFile(ROOT / "model/features/packed/sweep.py", module.rpartition(".")[0])
    assert len(with_kernels) > 20 and with_kernels <= {source.path for source in sources_of([root])}
