"""Study files with simulated participants."""

import json

import numpy as np
import pandas as pd
from scipy.stats import norm

from tests.support.fitting.toys import forecast_ones
from tests.support.pipeline.helpers import prepare, write_study
from thali.pipeline.fitting.tasks import make_fit

CUES, DELTA, LINE, SWITCHER = (f"tests.support.fitting.toys.{name}" for name in ("Cues", "Delta", "Line", "Switcher"))
RATES = {"<b>slow</b>": 0.1, "007": 0.3, "fast": 0.7}


def _write(folder, spec, rows):
    folder.mkdir(parents=True, exist_ok=True)
    rows.to_csv(folder / "people.csv", index=False)
    (folder / "study.yaml").write_text(json.dumps(spec))
    return str(folder / "study.yaml")


def learners(folder, trials=200):
    """Each rates an outcome's chance from 0 to 100, on a sequence of their own, by the delta rule at their own rate."""
    rng, people = np.random.default_rng(0), []
    for name, rate in RATES.items():
        outcome = (rng.random(trials) < np.repeat(rng.random(trials // 10), 10)).astype(int)
        response = np.clip(np.round(rng.normal(100 * forecast_ones(outcome, rate), 6)), 0, 100)
        people.append(
            pd.DataFrame(
                {"participant": name, "outcome": outcome, "response": response, "block": np.arange(trials) // 20}
            )
        )
    table = {"columns": {"outcome": "binary"}, "target": "outcome"}
    human = {"path": "people.csv", "trials": "ratings", "columns": {"block": "block"}}
    return _write(folder, {"kind": "table", "table": table, "human": human}, pd.concat(people))


def sessions(folder, rows, kind="choices"):
    """From `participant`, `response`, perhaps `session`, and binary columns of which the last is the target."""
    columns = [name for name in rows if name not in ("participant", "session", "response")]
    human = {"path": "people.csv", "trials": kind, "columns": {name: name for name in ["session"] if name in rows}}
    table = {"columns": dict.fromkeys(columns, "binary"), "target": columns[-1]}
    return _write(folder, {"kind": "table", "table": table, "human": human}, rows)


def planned_fits(study, *arguments, kind="person"):
    """Each participant's task, which holds their responses and the model as a fit runs it."""
    session = prepare(f"study={study}", *arguments, verb="fit")
    return [task for task in session.computations if task.kind == kind]


def finished(task):
    """Its fit alone, without the record of its trials."""
    rng = np.random.default_rng(task.seed)
    return make_fit(task.kind, task.search, task.candidate, task.person, task.model, rng)


def drawers(folder):
    """Three people draw y = 2x through each of six plots, at 30 x's of their own."""
    rng, plots = np.random.default_rng(0), "abcdef"
    rows = [
        (person, plot, x, 2 * x + shift)
        for person in "pqr"
        for plot in plots
        for shift in rng.normal(0, 0.3, 1)
        for x in rng.uniform(-1, 1, 30)
    ]
    spec = {
        "kind": "function",
        "conditions": {plot: {"train": {"rows": [[0, number], [1, 1]]}} for number, plot in enumerate(plots)},
        "test": [-1, 0, 1],
        "human": {"path": "people.csv", "columns": {"x": "x"}},
    }
    return _write(folder, spec, pd.DataFrame(rows, columns=["participant", "condition", "x", "response"]))


def raters(folder, people=3, means=False):
    """Ratings of three images in two conditions, from 0 to 6."""
    rng = np.random.default_rng(0)
    rows = [
        (f"p{p}", c, i, np.clip(round(rng.normal(1 + 2 * i)), 0, 6))
        for p in range(people)
        for c in "ab"
        for i in range(3)
    ]
    table = pd.DataFrame(rows, columns=["participant", "condition", "item", "response"])
    if means:
        table = table.groupby(["condition", "item"])["response"].agg(mean="mean", se="sem").reset_index()
    study = write_study(folder, "ab", human="people.csv")
    table.to_csv(folder / "people.csv", index=False)
    return study.removeprefix("study=")


def choosers(folder, likelihood):
    """After dark images, people favour the dark test image 90% of the time: of two on offer, or by yes and no."""
    rng = np.random.default_rng(0)
    folder.mkdir(parents=True)
    np.save(folder / "train.npy", np.ones((4, 2, 2), np.uint8))
    np.save(folder / "test.npy", np.stack([np.zeros((2, 2), np.uint8), np.ones((2, 2), np.uint8)]))
    shown, follows = rng.integers(2, size=120), rng.random(120) < 0.9
    rows = pd.DataFrame({"participant": np.repeat(list("pqr"), 40), "condition": "a"})
    human = {"path": "people.csv"}
    if likelihood == "choice":
        rows, human["options"] = rows.assign(left=shown, right=1 - shown, response=1 * follows), ["left", "right"]
    else:
        rows = rows.assign(item=shown, response=np.where(follows, shown, 1 - shown))
    return _write(folder, {"conditions": {"a": {"train": "train.npy"}}, "test": "test.npy", "human": human}, rows)


def rescorla_wagner(outcomes, rate):
    """V before each trial of one cue that is always there, as that model has it with `initial` at 0.5."""
    return np.clip(forecast_ones(outcomes, rate), 0.01, 0.99)


def tracking(rng, rate, noise=6.0, trials=40, outcome=None):
    """One simulated run of ratings from 0 to 100, by the delta rule."""
    if outcome is None:
        outcome = (rng.random(trials) < np.repeat(rng.random(trials // 10), 10)).astype(int)
    response = np.clip(np.round(rng.normal(100 * rescorla_wagner(outcome, rate), noise)), 0, 100)
    return pd.DataFrame({"cue": 1, "outcome": outcome, "response": response})


def trackers(folder, rows, **human):
    """The settings that fit Rescorla-Wagner's rate and the noise to rows of `tracking`."""
    human = {"path": "people.csv", "trials": "ratings", **human}
    table = {"columns": {"cue": "binary", "outcome": "binary"}, "target": "outcome"}
    rule = {"intercept": 0, "slope": 100, "lapse": 0, "noise": "log(2,40)"}
    return {
        "study": _write(folder, {"kind": "table", "table": table, "human": human}, rows),
        "model": "rescorla_wagner",
        "model.initial": 0.5,
        "fit.parameters": {"model.learning_rate": "log(0.03,0.9)", "response": rule},
        "fit": {"scale": [0, 100], "likelihood": "rating", "draws": 150, "group": False},
        "executor": "local",
        "out": folder / "out",
    }


def log_rating(response, centre, noise):
    """Of a whole number from 0 to 100."""
    upper, lower = np.where(response < 100, response + 0.5, np.inf), np.where(response > 0, response - 0.5, -np.inf)
    return np.log(norm.cdf(upper, centre, noise) - norm.cdf(lower, centre, noise))
