"""A person's whole fit beside optimisers that find only its maximum, and how a fit's cost grows."""

import contextlib
import io
import json
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

import thali
from benchmarks.timing import heading, row
from thali.analysis.fitting.fitted import Fit
from thali.analysis.fitting.surface import Surface, evaluated
from thali.pipeline.commands.dispatch import prepare
from thali.pipeline.config.request import Request
from thali.pipeline.fitting.tasks import FitTask

PEOPLE, STARTS = 12, 10
BOUNDS = {"model.specificity": "log(0.5,10)", "model.background": "log(0.01,10)", "model.decay": "log(0.001,1)"}
Downhill = Callable[[np.ndarray], float]


def _downhill(surface: Surface, unit: np.ndarray) -> float:
    return -surface.log_likelihood(unit.reshape(1, -1))[0]


def _thali(task: FitTask, downhill: Downhill, rng: np.random.Generator) -> float:
    rows = task.run(None, np.inf)
    assert isinstance(rows, dict), "a fit with no deadline is not paused"
    return Fit.from_vectors({name: values for _, name, values, _ in rows["draws"]}).log_likelihood


def _pybads(task: FitTask, downhill: Downhill, rng: np.random.Generator) -> float:
    from pybads import BADS

    ones, options = (
        np.ones(task.candidate.space.dimensions),
        {"display": "off", "random_seed": int(rng.integers(2**31))},
    )
    with warnings.catch_warnings(action="ignore"):
        start = rng.uniform(0.1, 0.9, len(ones))
        return -BADS(downhill, start, 0 * ones, ones, 0.1 * ones, 0.9 * ones, options=options).optimize()["fval"]


def _scipy(task: FitTask, downhill: Downhill, rng: np.random.Generator) -> float:
    starts = rng.random((STARTS, task.candidate.space.dimensions))
    return -min(minimize(downhill, start, method="L-BFGS-B", bounds=[(0, 1)] * len(start)).fun for start in starts)


def one_person(seed: int, six_types: Path | None) -> None:
    if six_types is None or not find_spec("pybads"):
        print("\nThe fit of one person was skipped: it needs --six-types and PyBADS. See docs/findings/benchmarks.md.")
        return
    words = ["study=six_types", f"human.path={six_types}", "model=exemplar", f"seed={seed}", "fit.group=false"]
    words += [f"fit.parameters.{key}={bounds}" for key, bounds in BOUNDS.items()]
    rng, tasks = np.random.default_rng(seed), prepare(Request.from_arguments(words, verb="fit")).computations
    methods = {"Thali": _thali, "PyBADS, one start": _pybads, f"SciPy's L-BFGS-B, {STARTS} starts": _scipy}
    seconds, heights = np.empty((2, PEOPLE + 1, len(methods)))
    for person, task in enumerate(tasks[number] for number in rng.choice(len(tasks), PEOPLE + 1, replace=False)):
        surface = Surface(task.candidate, task.search.scale, task.person, evaluated(task.model))
        for place, method in enumerate(methods.values()):
            with threadpool_limits(1):  # threads that spin while they wait would count against the optimisers
                started = time.process_time()
                heights[person, place] = method(task, partial(_downhill, surface), rng)
                seconds[person, place] = time.process_time() - started
    seconds, missed = seconds[1:].mean(0), (heights.max(1, keepdims=True) - heights)[1:]  # the first pays for imports
    heading(
        f"Fitting five parameters of the exemplar model to each of {PEOPLE} people from six_types",
        *("Method", "CPU seconds per person", "Time relative to PyBADS"),
        *("Mean shortfall from the best maximum, in nats", "Largest shortfall, in nats"),
    )
    for name, own, short in zip(methods, seconds, missed.T, strict=True):
        row(name, f"{own:.2f}", f"{own / seconds[1]:.2f}", f"{short.mean():.3f}", f"{short.max():.3f}")


def write_people(folder: Path, people: int, trials: int, seed: int) -> Path:
    """The study file of simulated people who come to follow the first of three cues. Their covariates do nothing."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.integers(2, size=(people * trials, 3)), columns=["a", "b", "c"])
    right = rng.random(len(rows)) < np.tile(0.92 - 0.42 * np.exp(-np.arange(trials) / 20), people)
    rows = rows.assign(participant=np.repeat(range(people), trials), category=rows["a"], response=rows["a"] ^ ~right)
    table = {"columns": dict.fromkeys(["a", "b", "c", "category"], "binary"), "target": "category"}
    rows = rows.assign(arm=rows["participant"] % 2, age=rng.integers(20, 70, people)[rows["participant"]])
    rows.astype(int).to_csv(folder / "trials.csv", index=False)
    spec = {"kind": "table", "table": table, "human": {"path": "trials.csv", "trials": "choices"}}
    (folder / "study.yaml").write_text(json.dumps(spec), "utf-8")
    return folder / "study.yaml"


def _command_seconds(people: int, trials: int, seed: int) -> float:
    with (
        tempfile.TemporaryDirectory() as name,
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        study = write_people(Path(name), people, trials, seed)
        started, settings = time.process_time(), {"fit.parameters": BOUNDS, "executor": "local", "seed": seed}
        thali.fit(settings, study=study, model="exemplar", out=Path(name) / "run")
        return time.process_time() - started


def growth(seed: int) -> None:
    _command_seconds(3, 20, seed)
    heading(
        "The whole of `thali fit`, for the exemplar model",
        *("Simulated participants", "Trials per participant", "CPU seconds", "Time relative to the first row"),
    )
    times = []
    for people, trials in [(12, 200), (120, 200), (12, 2000)]:
        times.append(_command_seconds(people, trials, seed))
        row(people, f"{trials:,}", f"{times[-1]:.1f}", f"{times[-1] / times[0]:.1f}")
