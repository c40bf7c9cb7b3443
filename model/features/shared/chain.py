"""Any engine of the noisy-OR models as a kernel for the Markov chain runner."""

from functools import cached_property

import numpy as np

from thali.model.features.shared.draws import from_arrays
from thali.model.features.shared.engine import Engine, measure
from thali.model.features.shared.schedule import SweepSchedule
from thali.model.features.shared.starts import RANDOM_STARTS, check_start, start
from thali.model.inference.mcmc import Kernel, Stretch
from thali.model.jit.random import new_stream
from thali.model.protocol import Arrays, Features
from thali.model.settings import Gibbs


class NoisyOrChain(Kernel):
    """A draw is the arrays of one `FeatureDraws`, the kernels' random `stream`, and its `age` in sweeps."""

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

    def run(self, draw: Arrays, temperatures: np.ndarray, rng: np.random.Generator) -> Stretch:
        engine, stream, age = self.engine, draw["stream"].copy(), int(draw["age"])
        result = engine.sweep(stream, self.schedule, from_arrays(draw), temperatures, age)
        last = {**result.last._asdict(), "stream": stream, "age": np.array(age + len(temperatures))}
        traces, moves = engine.name_traces(result.traces[0]), engine.moves.name_counts(result.moves)
        return Stretch(last, traces, result.best._asdict(), moves)

    def sweep(self, draw: Arrays, temperature: float, rng: np.random.Generator) -> Arrays:
        return self.run(draw, np.array([temperature], float), rng).last

    def measure(self, draw: Arrays) -> dict[str, float]:
        traces = self.engine.name_traces(measure(self.engine, from_arrays(draw)))
        return {name: float(values[0]) for name, values in traces.items()}

    def features(self, draw: Arrays) -> Features:
        return self.engine.features(from_arrays(draw))
