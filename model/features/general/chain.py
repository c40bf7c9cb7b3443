"""The general engine as a kernel for the Markov chain runner."""

from functools import cache, cached_property, partial

import numpy as np

from thali.model.features.general.engine import GeneralWorkspace
from thali.model.features.general.predict import predict
from thali.model.features.general.search import grow_with_help
from thali.model.features.general.sweep import FIRST_TYPE
from thali.model.features.packed.chain import BuffetChain
from thali.model.features.packed.draws import Population
from thali.model.features.packed.search import Grow
from thali.model.features.packed.sweep import Record
from thali.model.features.shared.design import Design
from thali.model.features.shared.pixels import Pixels
from thali.model.features.shared.schedule import Move, Plan, gibbs_plan, tries
from thali.model.features.shared.spec import Spec
from thali.model.features.shared.transformations import Transformations
from thali.model.protocol import Arrays
from thali.model.settings import MCMC, ChainSettings, Gibbs

MOVES = {Move.BIRTH_DEATH: 2, Move.REGROW: 1, Move.REBUILD: 1}


class GeneralChain(BuffetChain):
    def __init__(self, design: Design, pixels: Pixels, settings: ChainSettings) -> None:
        super().__init__(design.spec, pixels.images, settings)
        self.design, self.pixels = design, pixels
        self.typed = len(design.transformations.type_chances) > 1

    @cached_property
    def workspace(self) -> GeneralWorkspace:
        return GeneralWorkspace(self.design, self.pixels)

    @cached_property
    def plan(self) -> Plan:
        plan = gibbs_plan(self.spec.priors, self.settings.split_merge_every)._replace(shifts=self.typed)
        return plan._replace(tries=plan.tries / 2 + tries(MOVES)) if isinstance(self.settings, MCMC) else plan

    def _grow(self) -> Grow:
        return partial(grow_with_help, self.design, self.pixels, self.workspace)

    def _sweep(self, stream: np.ndarray, plan: Plan, draw: Population, heat: np.ndarray, age: int) -> Record:
        return self.workspace.sweep(stream, plan, draw, heat, age)

    def _name(self, traces: np.ndarray) -> Arrays:
        rotating = traces[:, FIRST_TYPE]
        types = {"n_rotating": rotating, "n_scaling": traces[:, 0] - rotating} if self.typed else {}
        return super()._name(traces) | types


@cache
def warm_up_general(predicts: bool) -> None:
    """Compile the kernels, or load them from the cache, by running them on a single pixel."""
    design = Design(Spec(np.full(4, 0.5), np.zeros((4, 2)), "none"), Transformations())
    pixel, rng = Pixels(np.ones((1, 1), np.int8), (1, 1)), np.random.default_rng(0)
    chain = GeneralChain(design, pixel, Gibbs())
    draw = chain.sweep(chain.start(rng), 1.0, rng)
    if predicts:
        predict(design, [draw], pixel, True, rng)
