"""What covariates and model selection cost for many people, and how often a regression finds what is not there."""

import contextlib
import io
import tempfile
import time
from pathlib import Path

import numpy as np

import thali
from benchmarks.commands import cost_of
from benchmarks.fitting import write_people
from benchmarks.learners import ALCOVE
from benchmarks.timing import heading, row
from thali.analysis.fitting.selection import selection_tables

PEOPLE, TRIALS = 500, 128
EXPERIMENTS, POOL = 400, 600
MODELS = {
    "alcove": {"model": "alcove", **{f"model.{key}": bounds for key, bounds in ALCOVE.items()}},
    "gcm": {"model": "gcm", "model.specificity": "log(0.5,20)", "model.attention": "simplex(3)"},
}


def many_people(seed: int) -> None:
    heading(
        f"Two models with five parameters each, for {PEOPLE} simulated people with {TRIALS} trials",
        *("Step", "Wall-clock seconds", "Peak memory, MB"),
    )
    with tempfile.TemporaryDirectory() as name:
        words = [f"fit.models.{model}.{key}={value}" for model, own in MODELS.items() for key, value in own.items()]
        words += [f"study={write_people(Path(name), PEOPLE, TRIALS, seed)}", f"out={Path(name) / 'run'}"]
        words += ["human.covariates=[arm,age]", "fit.group=false", f"seed={seed}"]
        keys = ("model.specificity", "model.learning_rate", "response.gamma", "response.lapse")
        for title, more in {
            "Fitting everybody, with model selection": [],
            "The same command again, which fits nobody": [],
            "The same again, with `arm*age` on four parameters": [f"fit.predictors.{key}=[arm*age]" for key in keys],
        }.items():
            cost = cost_of("fit", *words, *more)
            row(title, f"{cost.seconds:.0f}", f"{cost.megabytes:.0f}")
        comparison, started = thali.load(Path(name) / "run").table("comparison"), time.perf_counter()
        selection_tables(comparison, np.random.default_rng(seed))
        row("Model selection alone", f"{time.perf_counter() - started:.2f}", "")


def false_alarms(seed: int) -> None:
    """Every person is simulated and fitted in full. The experiments draw on one pool of them."""
    heading(
        f"The share of 95% intervals that exclude zero, over {EXPERIMENTS} experiments with no effect",
        *("Participants", "Least for a coefficient", "Mean over the coefficients", "Greatest"),
    )
    keys = [*(f"model.{key}" for key in ALCOVE), "response.gamma", "response.lapse"]
    recover = {"effect": 0, "participants": [20, 60], "experiments": EXPERIMENTS, "pool": POOL, "spread": 0.7}
    settings = {"fit.models.alcove": MODELS["alcove"], "fit.predictors": {key: ["group", "score"] for key in keys}}
    with (
        tempfile.TemporaryDirectory() as name,
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        study = write_people(Path(name), 20, TRIALS, seed)
        power = thali.recover(settings, study=study, recover=recover, seed=seed, out=Path(name) / "run").table("power")
    for size, shares in power.groupby("participants")["power"]:
        row(size, *(f"{share:.1%}" for share in shares.agg(["min", "mean", "max"])))
