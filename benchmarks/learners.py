"""Learners from outside the package beside the built-in ones, and ALCOVE on a whole published data set."""

import inspect
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.commands import cost_of
from benchmarks.fitting import write_people
from benchmarks.timing import heading, row
from thali.model.baselines import alcove
from thali.pipeline.commands.dispatch import prepare
from thali.pipeline.config.request import Request

PEOPLE, TRIALS = 6, 200
ALCOVE = {"specificity": "log(0.5,20)", "learning_rate": "log(0.003,1)", "attention_rate": "log(0.0003,1)"}
RESCORLA_WAGNER = {"learning_rate": "log(0.005,0.9)", "initial": "linear(0,0.8)"}
DELTA_RULE = """
import numpy as np

from thali.model import Learner


class Plain(Learner):
    learning_rate: float = 0.2
    initial: float = 0.0

    def start(self, design):
        self.weights = np.zeros(design.n_cues)

    def forecast(self, cues):
        self.value = self.initial + self.weights @ cues
        return min(max(self.value, 0.01), 0.99)

    def update(self, cues, outcome):
        rate = self.learning_rate / max(1.0, self.learning_rate * (cues @ cues))
        self.weights += rate * (outcome - self.value) * cues


class Compiled(Plain):
    compiled = True


class Loops(Compiled):
    def forecast(self, cues):
        self.value, self.squares = self.initial, 0.0
        for cue in range(len(cues)):
            self.value += self.weights[cue] * cues[cue]
            self.squares += cues[cue] ** 2
        return min(max(self.value, 0.01), 0.99)

    def update(self, cues, outcome):
        step = self.learning_rate / max(1.0, self.learning_rate * self.squares) * (outcome - self.value)
        for cue in range(len(cues)):
            self.weights[cue] += step * cues[cue]
"""


def _bounds(bounds: dict[str, str]) -> list[str]:
    return [f"fit.parameters.model.{key}={value}" for key, value in bounds.items()]


def _seconds_a_person(study: Path, model: str, bounds: dict[str, str], seed: int, people: int) -> float:
    words = [f"study={study}", model, *_bounds(bounds), "fit.group=false", f"seed={seed}"]
    tasks, seconds = prepare(Request.from_arguments(words, [str(study.parent)], "fit")).computations, []
    for task in tasks[: people + 1]:
        started = time.process_time()
        task.run(None, np.inf)
        seconds.append(time.process_time() - started)
    return float(np.mean(seconds[1:]))  # the first pays for imports


def outside(seed: int) -> None:
    heading(
        f"One simulated person's whole fit, on {TRIALS} trials",
        *("Model", "CPU seconds", "Time relative to the built-in model"),
    )
    with tempfile.TemporaryDirectory() as name:
        study = write_people(folder := Path(name), PEOPLE + 1, TRIALS, seed)
        (folder / "own_alcove.py").write_text(inspect.getsource(alcove), "utf-8")
        (folder / "own_delta.py").write_text(DELTA_RULE, "utf-8")
        for bounds, models in [
            (ALCOVE, {"Built-in ALCOVE": "model=alcove", "The same class, from a file": "own_alcove.ALCOVE"}),
            (
                RESCORLA_WAGNER,
                {
                    "Built-in Rescorla-Wagner, a kernel of its own": "model=rescorla_wagner",
                    "A compiled learner, with loops": "own_delta.Loops",
                    "A compiled learner, with whole arrays": "own_delta.Compiled",
                    "The same in plain Python": "own_delta.Plain",
                },
            ),
        ]:
            times = []
            for title, model in models.items():
                chosen = model if "=" in model else f"model._target_={model}"
                times.append(_seconds_a_person(study, chosen, bounds, seed, 1 if "Plain" in model else PEOPLE))
                row(title, f"{times[-1]:.2f}", f"{times[-1] / times[0]:.2f}")


def alcove_on_six_types(seed: int, six_types: Path | None) -> None:
    if six_types is None:
        print("\nALCOVE on six_types was skipped: it needs --six-types. See docs/findings/benchmarks.md.")
        return
    heading(
        "The whole of `thali fit`, for ALCOVE on the 120 people of six_types", "Wall-clock seconds", "Peak memory, MB"
    )
    with tempfile.TemporaryDirectory() as out:
        words = ["study=six_types", f"human.path={six_types}", "model=alcove", *_bounds(ALCOVE)]
        cost = cost_of("fit", *words, f"seed={seed}", f"out={out}")
    row(f"{cost.seconds:.0f}", f"{cost.megabytes:.0f}")
