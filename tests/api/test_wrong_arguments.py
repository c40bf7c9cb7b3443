"""What a newcomer may pass is named for what it is, before anything is written."""

from pathlib import Path

import numpy as np
import pytest

import thali
from tests.support.notebooks import DELTA, run_cell, simulated_people
from tests.support.study_files import refusal

PEOPLE, Delta = simulated_people(), run_cell(DELTA)["Delta"]
CALL = {"data": PEOPLE, "cues": ["light"], "outcome": "rain", "model": Delta, "parameters": {"rate": (0, 1)}}
Unfinished = run_cell(DELTA.replace("def update", "def learn"))["Delta"]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"model": Delta()}, "model is an instance of Delta. Give the class itself"),
        ({"model": [Delta(), "exemplar"]}, "is an instance of Delta"),
        ({"model": type(PEOPLE)}, "model=DataFrame: this class is no model"),
        ({"model": Unfinished}, "model=Delta: the class must define update"),
        ({"model": lambda cues: 0}, "the first two arguments of <lambda> must be the cues and the outcomes"),
        ({"model": np}, "not a module"),
        ({"model": [Delta, Unfinished]}, "two models are called Delta"),
        ({"model": ...}, "say which model"),
        ({"parameters": {"rate": [0, 1]}}, "model.rate is one number, so it can't be [0, 1]. Bounds are"),
        ({"parameters": {"rate": (1, 0)}}, "parameters['rate']: the lower bound comes first"),
        ({"parameters": {"rate": (0, 1, "log")}}, "on a log scale both bounds must be above 0"),
        ({"parameters": {"rate": (0, None)}}, "bounds are (LOW, HIGH)"),
        ({"parameters": {"rate": (0, np.inf)}}, "must be finite"),
        ({"parameters": {"rate": {"low": 0, "high": 1}}}, "bounds are a tuple"),
        ({"parameters": {"rat": (0, 1)}}, "'rat', which is no parameter of Delta. Did you mean 'rate'?"),
        ({"parameters": ["rate"]}, "parameters= is a dict"),
        ({"model.rate": (0.1, 2)}, "give its bounds as fit.parameters.model.rate=linear(0.1,2)"),
        ({"paramters": {}}, "unknown keyword paramters=. Did you mean parameters=?"),
        ({"subject": "id"}, "Did you mean participant=?"),
        ({"cues": ["lihgt"]}, "cues= names 'lihgt', which is no column of data=. Did you mean 'light'?"),
        ({"cues": ["light", "rain"]}, "'rain' is the outcome"),
        ({"cues": ...}, "data= needs cues="),
        ({"outcome": PEOPLE["rain"]}, "such as outcome='rain', not a Series"),
        ({"data": PEOPLE["rain"]}, "data= is a DataFrame with a row for each trial, or a file's name, not a Series"),
        ({"data": PEOPLE.drop(columns="participant")}, "name its own with participant="),
        ({"data": PEOPLE.assign(response=55)}, "`data`, row 1 (index 0): the response '55' is not one of '0', '1'"),
        ({"data": PEOPLE.assign(response=55)}, "give scale=(LOW, HIGH) if the responses are ratings"),
        ({"trial": "light"}, "name the column that says so with session="),
        ({"participants": PEOPLE[["email"]]}, "participants= needs a column of ids"),
        ({"predictors": {"rate": ["light:agee"]}}, "predictors= names 'agee', which is no column"),
        ({"likelihood": Delta}, "fit.likelihood=Delta: it must be a class that extends"),
        ({"study": "bars"}, "leave out either them or the study"),
        ({"study": PEOPLE, "data": ..., "cues": ..., "outcome": ...}, "study is a name, a .yaml file or a dict, not"),
    ],
)
def test_a_wrong_argument_of_a_fit(changes, said):
    message = refusal(thali.fit, **{name: value for name, value in (CALL | changes).items() if value is not ...})
    assert said in message and "secret" not in message and not Path("runs").exists()


@pytest.mark.parametrize(
    ("changes", "start"),
    [
        ({"fit.parameters.model.attention": [-1]}, "fit.parameters.model.attention: model.attention must be"),
        ({"model.attention": [(0, 1)]}, "model.attention must be"),
        ({"model.attention": "log(0.1, 2)"}, "model.attention"),
        ({"parameters": {"specificity": (1, 2), "attention": [(-3, 1)]}}, "fit.parameters.model.attention: "),
    ],
)
def test_the_key_at_fault_is_blamed(changes, start):
    call = CALL | {"model": "exemplar", "parameters": {"specificity": (1, 2)}}
    assert refusal(thali.fit, **call | changes).startswith(start)


def test_wrong_arguments_of_the_other_functions():
    assert "are for thali.fit" in refusal(thali.run, **CALL)
    assert "are for `thali fit`" in refusal(thali.run, {"fit.parameters.model.alpha": (1, 2)}, study="bars")
    assert "not a DataFrame. Give it as data=." in refusal(thali.fit, PEOPLE)
    assert "Give it as study=" in refusal(thali.run, {"conditions": {}})
    assert "two models are called Delta" in refusal(thali.run, study="bars", grid={"model": [Delta, Unfinished]})
    assert "a dict of arrays" in refusal(thali.run, {"sampler.init": np.eye(2)}, study="bars")
    assert "out is the folder of a run, not a DataFrame" in refusal(thali.load, PEOPLE)
