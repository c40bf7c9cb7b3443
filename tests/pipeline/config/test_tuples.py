"""A tuple is a pair of bounds, except where it has always been a list."""

import numpy as np
import pytest

from tests.support.notebooks import planned, run_cell, simulated_people, task_keys

DESIGN = {"data": simulated_people(), "cues": ["light", "trial"], "outcome": "rain"}


@pytest.mark.parametrize("place", ["fit.parameters", "fit.models.own"])
@pytest.mark.parametrize(
    ("key", "given", "text"),
    [
        ("model.specificity", (np.float64(0.1), np.int64(5)), "linear(0.1, 5)"),
        ("model.specificity", (1e-5, 5, "log"), "log(0.00001, 5)"),
        ("model.attention", [(0.1, 2, "log"), (1, 3)], "[log(0.1, 2), linear(1, 3)]"),
        ("model.attention", [0.5, (1, 3)], "[0.5, linear(1, 3)]"),
        ("response.lapse", (0, 0.25), "linear(0, 0.25)"),
        ("model.attention", (0.7, 0.3), [0.7, 0.3]),
    ],
)
def test_it_plans_what_its_text_does(place, key, given, text):
    def keys(value):
        return task_keys("fit", {"fit.models.own.model": "exemplar", f"{place}.{key}": value}, **DESIGN)

    assert keys(given) == keys(text)


def test_a_pair_for_a_list_stays_its_value_with_one_warning(capsys):
    settings = {"fit.parameters.model.attention": (0.3, 0.7)}
    task = planned("fit", settings, **DESIGN, model="exemplar", parameters={"specificity": (1, 2)}).tasks[0]
    assert list(task.spec.parameters["attention"]) == [0.3, 0.7]
    assert capsys.readouterr().err.count("is its fixed value, and not bounds") == 1


def test_a_pair_for_a_number_with_no_annotation_gets_a_warning(capsys):
    cell = run_cell(
        "from thali.model.baselines import Exemplar\nclass Mine(Exemplar):\n def __init__(self, level=1): pass"
    )
    planned("run", {"model.level": (0, 1)}, study="bars", model=cell["Mine"])
    assert "is taken as a list of two numbers" in capsys.readouterr().err


def test_sensitivity_takes_tuples():
    def cells(settings=None, **keywords):
        settings = {"sensitivity.samples": 8, **(settings or {})}
        return planned("sensitivity", settings, study="bars", model="exemplar", **keywords).plan.cells

    wanted = cells({"sensitivity.parameters.model.specificity": "linear(0.5, 2)"})
    assert cells({"sensitivity.parameters.model.specificity": (0.5, 2)}) == wanted
    assert cells(parameters={"specificity": (0.5, 2)}) == wanted
