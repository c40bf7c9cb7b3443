"""Any engine of the noisy-OR models as a kernel for the Markov chain runner."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from thali.model.features.shared.draws import from_arrays
from thali.model.features.shared.engine import Engine, SweepResult, measure
from thali.model.features.shared.schedule import SweepSchedule
from thali.model.features.shared.starts import RANDOM_STARTS, check_start, start
from thali.model.inference.kernel import Kernel, Stretch
from thali.model.jit.random import new_stream
from thali.model.protocol import Arrays, Features
from thali.model.settings import Gibbs


class NoisyOrChain(Kernel):
    """A draw is the arrays of one `FeatureDraws`, the kernels' random `stream`, its `age` and `log_likelihood`."""

    def __init__(self, engine: Engine, settings: Gibbs) -> None:
        check_start(settings.init, engine.pixels.images.shape)
        self.engine, self.settings = engine, settings
        self.random_start = isinstance(settings.init, str) and settings.init in RANDOM_STARTS

    @cached_property
    def schedule(self) -> SweepSchedule:
        return self.engine.schedule(self.settings)

    def start(self, rng: np.random.Generator) -> Arrays:
        draw = start(self.settings.init, self.engine, rng)
        return {**draw._asdict(), "stream": new_stream(rng), "age": np.array(0)}

    def _sweep(self, draw: Arrays, schedule: SweepSchedule, temperatures: np.ndarray) -> tuple[Arrays, SweepResult]:
        stream, age = draw["stream"].copy(), int(draw["age"])
        result = self.engine.sweep(stream, schedule, from_arrays(draw), temperatures, age)
        own = {"age": np.array(age + len(temperatures)), "log_likelihood": np.array(result.log_likelihoods[0])}
        return {**result.last._asdict(), "stream": stream, **own}, result

    def run(self, draw: Arrays, temperatures: np.ndarray, rng: np.random.Generator) -> Stretch:
        last, result = self._sweep(draw, self.schedule, temperatures)
        traces, moves = self.engine.name_traces(result.traces[0]), self.engine.moves.name_counts(result.moves)
        return Stretch(last, traces, result.best._asdict(), moves)

    def repeat(
        self, draw: Arrays, temperature: float, passes: int, rng: np.random.Generator
    ) -> tuple[Arrays, Mapping[str, np.ndarray]]:
        """A posterior that needs many passes is a broad one, which the Gibbs updates cross for less than the moves."""
        schedule = self.schedule._replace(tries=self.schedule.tries / passes ** (1 / 3))
        last, result = self._sweep(draw, schedule, np.full(passes, float(temperature)))
        return last, self.engine.moves.name_counts(result.moves)

    def sweep(self, draw: Arrays, temperature: float, rng: np.random.Generator) -> Arrays:
        return self.run(draw, np.array([temperature], float), rng).last

    def measure(self, draw: Arrays) -> dict[str, float]:
        traces = self.engine.name_traces(measure(self.engine, from_arrays(draw)))
        return {name: float(values[0]) for name, values in traces.items()}

    def log_likelihood(self, draw: Arrays) -> float:
        return float(draw["log_likelihood"])

    def seconds_per_pass(self, draw: Arrays) -> float:
        return self.engine.seconds_per_sweep(len(draw["images"]))

    def reseeded(self, draw: Arrays, rng: np.random.Generator) -> Arrays:
        return draw | {"stream": new_stream(rng)}

    def features(self, draw: Arrays) -> Features:
        return self.engine.features(from_arrays(draw))
