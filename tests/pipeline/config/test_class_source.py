import pickle
import re
import shutil
import sys

import numpy as np
import pandas as pd
import pytest

from tests.support.pipeline.helpers import REPOSITORY, prepare, run_tasks, stored, thali, write_files
from thali.pipeline.config import class_source
from thali.pipeline.errors import InputError
from thali.pipeline.execution.rows import checked_prediction

MODEL = """
import numpy as np
from thali.model import Prediction
from my_base import Coins

class Mine(Coins):
    def predict(self, train, draws, test, new_features, rng):
        from my_parts.numbers import LEVEL
        return Prediction(np.full((len(draws), len(test)), LEVEL))
"""
MINE = "model._target_=my_model.Mine"


@pytest.fixture
def folder(tmp_path):
    files = {"my_model.py": MODEL, "my_parts/__init__.py": "", "my_parts/numbers.py": "LEVEL = -1.0", "unused.py": ""}
    return write_files(
        tmp_path, files | {"my_base.py": (REPOSITORY / "tests" / "support" / "toys.py").read_text("utf-8")}
    )


def levels(out):
    return {row["log_probabilities"][0] for row in stored(out)["predictions"]}


def test_an_edit_to_any_file_of_the_model_reruns_it_with_the_new_code(folder, toy, out, capsys, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    both = [*toy, "model._target_=my_model.Mine,my_base.Coins"]
    assert run_tasks(*both).done == 4
    (folder / "unused.py").write_text("# an edit")
    assert run_tasks(*both).done == 0
    (folder / "my_parts" / "numbers.py").write_text("LEVEL = -2.0")
    assert run_tasks(*both).done == 2
    assert {-1, -2} <= levels(out)
    assert re.findall("Changed since the last run: the model (.*?)\\.", capsys.readouterr().out) == ["Mine"]


def test_a_task_carries_its_models_source(folder, toy, monkeypatch):
    sent = pickle.dumps(prepare(*toy, MINE).plan.tasks[0])
    (folder / "my_model.py").unlink()
    shutil.rmtree(folder / "my_parts")
    monkeypatch.setattr(class_source, "_imported", {})
    spec = pickle.loads(sent).spec
    assert spec.model().predict(spec.train, [{}], spec.test, True, None).log_probability[0, 0] == -1


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("class Mine(:", r"my_model.py, line 1"),
        ("\nimport absent_library", r"No module named 'absent_library' \(.*my_model.py, line 2\)"),
        ("from thali.model import Model\nclass Mine(Model): pass", "must define infer"),
        (
            "from my_base import Coins\nclass Mine(Coins):\n def __init__(self, depth): pass",
            "model.depth has no default",
        ),
        ("from my_base import Coins\nclass Mine(Coins): kinds = ('table',)", "takes table"),
        ("from my_base import Coins\nclass Mine(Coins):\n def infer(*_): 1 / 0", r"ZeroDivisionError.*line 3"),
    ],
)
def test_a_broken_model_is_refused_with_the_place(folder, toy, text, said):
    (folder / "my_model.py").write_text(text)
    with pytest.raises(InputError, match=said):
        prepare(*toy, MINE)


def test_a_models_argument_may_be_a_mapping(folder, toy):
    text = "from my_base import Coins\nclass Mine(Coins):\n def __init__(self, kernel={'scale': 1, 'shape': 2}): pass"
    (folder / "my_model.py").write_text(text)
    tasks = prepare(*toy, MINE, "chains=1", "model.kernel.scale=3,4").plan.tasks
    assert [task.spec.parameters["kernel"] for task in tasks] == [{"scale": 3, "shape": 2}, {"scale": 4, "shape": 2}]


def test_a_bare_array_from_predict_is_named():
    with pytest.raises(TypeError, match=r"must return a thali\.model\.Prediction, not ndarray"):
        checked_prediction(np.zeros((1, 2)), 2)


def test_line_endings_do_not_change_a_key(toy, tmp_path):
    text = (REPOSITORY / "tests" / "support" / "toys.py").read_bytes().replace(b"\r\n", b"\n")
    keys = []
    for ending in (b"\n", b"\r\n"):
        (tmp_path / "endings.py").write_bytes(text.replace(b"\n", ending))
        keys.append([task.key for task in prepare(*toy, "model._target_=endings.Coins").tasks])
    assert keys[0] == keys[1]


CACHED = """
import numpy as np
from numba import njit
from helper import cost
from tests.support.toys import Coins
from thali.model import Prediction

@njit(cache=True)
def score():
    return cost()

class Cached(Coins):
    def predict(self, train, draws, test, new_features, rng):
        return Prediction(np.full((len(draws), len(test)), score()))
"""


@pytest.mark.slow
def test_a_users_cached_kernels_follow_an_edit_to_their_callee(toy, out, tmp_path):
    (tmp_path / "cached.py").write_text(CACHED)
    for cost in (-1.0, -2.0):
        (tmp_path / "helper.py").write_text(f"import numba\n@numba.njit(cache=True)\ndef cost():\n    return {cost}\n")
        assert thali("run", *toy, "model._target_=cached.Cached", "executor=local", cwd=tmp_path).returncode == 0
        assert pd.read_parquet(out / "summary" / "predictions.parquet")["log_predictive"].tolist() == pytest.approx(
            [cost] * 3
        )
