"""The Indian buffet models as a kernel for the Markov chain runner."""

from functools import cached_property, partial

import numpy as np

from thali.core.validate import SettingError
from thali.model.features.packed.draws import Population, from_arrays
from thali.model.features.packed.engine import Workspace
from thali.model.features.packed.search import Grow, grow
from thali.model.features.packed.starts import check_start, start
from thali.model.features.packed.sweep import Record, sweep
from thali.model.features.shared.design import Design
from thali.model.features.shared.schedule import Plan, gibbs_plan, mcmc_plan, name_moves, tries
from thali.model.features.shared.spec import Spec
from thali.model.features.shared.transformations import Transformations
from thali.model.inference.mcmc import Kernel, Stretch
from thali.model.jit.random import new_stream
from thali.model.protocol import Arrays, Features
from thali.model.settings import MCMC, ChainSettings, Gibbs


class BuffetChain(Kernel):
    """A draw is a Population of one, with the compiled code's random stream and the number of sweeps so far."""

    def __init__(self, spec: Spec, images: np.ndarray, settings: ChainSettings) -> None:
        if not isinstance(settings, Gibbs):
            raise SettingError("sampler must be mcmc, gibbs or particle for the Indian buffet models")
        check_start(settings.init, images.shape)
        self.spec, self.images, self.settings = spec, images, settings
        self.design = Design(spec, Transformations(spec.translations))
        self.random_start = isinstance(settings.init, str) and settings.init in ("search", "prior")

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace(self.images, self.spec.translations, self.spec.ownership)

    @cached_property
    def plan(self) -> Plan:
        every = self.settings.split_merge_every
        if isinstance(self.settings, MCMC):
            return mcmc_plan(self.spec.priors, every, self.workspace.shifts > 1)
        return gibbs_plan(self.spec.priors, every)

    def _grow(self) -> Grow:
        return partial(grow, self.workspace)

    def _sweep(self, stream: np.ndarray, plan: Plan, draw: Population, heat: np.ndarray, age: int) -> Record:
        return sweep(self.workspace, stream, plan, draw, heat, age)

    def _name(self, traces: np.ndarray) -> Arrays:
        return self.spec.name_traces(traces)

    def start(self, rng: np.random.Generator) -> Arrays:
        draw = start(self.settings.init, self.design, self.workspace, self._grow(), rng)
        return {**draw._asdict(), "stream": new_stream(rng), "age": np.array(0)}

    def run(self, draw: Arrays, temperatures: np.ndarray, rng: np.random.Generator) -> Stretch:
        stream, age = draw["stream"].copy(), int(draw["age"])
        record = self._sweep(stream, self.plan, from_arrays(draw), temperatures, age)
        last = {**record.last._asdict(), "stream": stream, "age": np.array(age + len(temperatures))}
        return Stretch(last, self._name(record.traces[0]), record.best._asdict(), name_moves(record.moves))

    def sweep(self, draw: Arrays, temperature: float, rng: np.random.Generator) -> Arrays:
        return self.run(draw, np.array([temperature], float), rng).last

    def measure(self, draw: Arrays) -> dict[str, float]:
        still = self._sweep(np.ones(4, np.uint64), Plan(self.spec.priors, tries({})), from_arrays(draw), np.ones(1), 0)
        return {name: float(values[0]) for name, values in self._name(still.traces[0]).items()}

    def features(self, draw: Arrays) -> Features:
        return self.workspace.features(from_arrays(draw))
