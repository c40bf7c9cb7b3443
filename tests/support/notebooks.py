"""Cells as a notebook runs them, and simulated people in a DataFrame."""

import ast

import numpy as np
import pandas as pd

from thali._request import request_for
from thali.pipeline.commands.dispatch import prepare
from thali.pipeline.config.experiment import Experiment

DELTA = """
import numpy as np
from thali.model import Learner

START = 0.5

def moved(value, outcome, rate):
    return value + rate * (outcome - value)

class Delta(Learner):
    rate: float = 0.3

    def start(self, design):
        self.values = np.full(2, START)

    def forecast(self, cues):
        return self.values[int(cues[0])]

    def update(self, cues, outcome):
        self.values[int(cues[0])] = moved(self.values[int(cues[0])], outcome, self.rate)
"""
RATES = {"007": 0.15, "<b>$x$</b>": 0.4, "NB": 0.7}


def run_cell(text, scope=None, name="<cell>"):
    """IPython compiles a cell's statements one by one."""
    scope = {"__name__": "__main__"} if scope is None else scope
    for statement in ast.parse(text).body:
        exec(compile(ast.Module([statement], []), name, "exec"), scope)
    return scope


def forecasts(lights, outcomes, rate, start=0.5):
    """The delta rule for each light, as a weighted sum of its earlier outcomes."""
    found = []
    for trial, light in enumerate(lights):
        earlier = np.asarray(outcomes)[:trial][np.asarray(lights)[:trial] == light][::-1]
        found.append(start * (1 - rate) ** len(earlier) + rate * earlier @ (1 - rate) ** np.arange(len(earlier)))
    return np.array(found)


def simulated_people(trials=30):
    rng, people = np.random.default_rng(0), []
    for name, rate in RATES.items():
        light = rng.integers(2, size=trials)
        rain = (rng.random(trials) < np.where(light, 0.8, 0.2)).astype(int)
        guess = (rng.random(trials) < forecasts(light, rain, rate)).astype(int)
        own = {"trial": range(1, trials + 1), "light": light, "rain": rain, "response": guess}
        people.append(pd.DataFrame({"participant": name, **own, "email": f"secret{rate}@example.org"}))
    return pd.concat(people, ignore_index=True)


def planned(verb, settings=None, /, **keywords):
    return prepare(request_for(verb, settings, None, keywords))


def task_keys(verb, settings=None, /, **keywords):
    return [task.key for task in planned(verb, settings, **keywords).tasks]


def study_of(settings=None, /, **keywords):
    return Experiment(request_for(None, settings, None, keywords)).load_study()
