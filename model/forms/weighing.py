"""The evidence for each shape of structure, and its best structure, in four rounds that narrow the field.

Two rounds search, from many short ways up, even starts and matches, and by polishing the best end. Two then bound the
evidence from both sides, as `annealing` describes. The estimate is half way between the bounds.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import logsumexp

from thali.model.forms.annealing import way_down, way_up, way_up_one
from thali.model.forms.graph import PARTITION, TREE, Graph
from thali.model.forms.prior import Shape
from thali.model.forms.searching import arrange_by_matching, arrange_evenly, polish
from thali.model.forms.sweeper import Sweeper

# The rounds' shares of the passes. The first takes every shape, the next two the best few and the best of each form,
# and the last only the very best.
SCREENING, SEARCHING, BOUNDING, REFINING = 0.15, 0.3, 0.15, 0.4
BEST_FEW, VERY_BEST = 5, 3
SEARCH_STEPS, EVEN_STEPS, PARTICLE_STEPS = 400, 200, 1500  # the passes of a short way up, an even start and a particle
MOST_PARTICLES = 16
EVEN_STARTS, MATCHED_STARTS = 0.4, 0.35  # the shares of a lattice's starts
MATCHED_STEPS, MOST_MATCHES = 60, 10
POLISHING = 0.3  # the share of the second round
CROSSING = 2.0  # nats: an upper bound that is further below the lower one began in a lesser mode


def _portions(passes: float, size: int) -> list[int]:
    count = max(int(passes // size), 1)
    return [max(int(passes // count), 1)] * count


@dataclass
class Weighing:
    """What the rounds have found of one shape. A pass on lengths alone counts as a third of a whole one."""

    sweeper: Sweeper
    shape: Shape
    rng: np.random.Generator
    graph: Graph = field(init=False)
    merit: float = -np.inf  # of `graph`
    _ways_up: list[tuple[float, int]] = field(default_factory=list)  # each one's estimate, and its passes
    _of_one: float = -np.inf
    _way_down: float | None = None

    @property
    def bounds(self) -> tuple[float, float]:
        """A shape that was only searched has its lower bound as both."""
        estimates, passes = np.transpose(self._ways_up)
        lower = max(float(logsumexp(estimates, b=passes / passes.sum())), self._of_one)
        return lower, lower if self._way_down is None else max(self._way_down, lower - CROSSING)

    def _consider(self, graph: Graph, polishing: int = 0) -> None:
        graph, merit = polish(self.sweeper, graph, polishing, self.rng)
        if merit > self.merit:
            self.graph, self.merit = graph, merit

    def _climb(self, passes: int, particles: int = 1) -> None:
        estimate, graph = way_up(self.sweeper, self.shape, passes // particles, particles, self.rng)
        self._ways_up.append((estimate, passes))
        self._consider(graph)

    def search(self, passes: int, polishing: float = 0.0) -> None:
        starting = passes * (0.9 - polishing)
        is_first, is_lattice = not self._ways_up, self.shape.form not in (PARTITION, TREE)
        even, matched = EVEN_STARTS * starting * is_lattice, MATCHED_STARTS * starting * is_lattice
        for steps in _portions(starting - even - matched, SEARCH_STEPS):
            self._climb(steps)
        matches = _portions(matched, max(MATCHED_STEPS, int(matched / MOST_MATCHES))) if is_lattice else []
        for number, steps in enumerate(matches):
            self._consider(arrange_by_matching(self.sweeper, self.shape, is_first and not number, steps, self.rng))
        for steps in _portions(even, EVEN_STEPS) if even else ():
            self._consider(arrange_evenly(self.sweeper, self.shape, steps, self.rng))
        if polishing:
            self._consider(self.graph, int(passes * polishing))
        self._of_one = way_up_one(self.sweeper, self.shape, self.graph, int(0.3 * passes), self.rng)

    def bound(self, passes: int) -> None:
        each_way = max(int(0.42 * passes), 1)
        self._climb(each_way, int(np.clip(each_way // PARTICLE_STEPS, 1, MOST_PARTICLES)))
        self._of_one = way_up_one(self.sweeper, self.shape, self.graph, each_way, self.rng)
        self._way_down = way_down(self.sweeper, self.graph, each_way, self.rng)


def weigh_shapes(
    sweeper: Sweeper, shapes: list[Shape], log_priors: np.ndarray, passes: int, rng: np.random.Generator
) -> list[Weighing]:
    found = [Weighing(sweeper, shape, rng) for shape in shapes]

    def leaders(count: int, of_each_form: bool) -> list[Weighing]:
        """By evidence, and by the best structure too, since a short round understates the evidence by far."""
        chosen = set(np.argsort([-own.merit for own in found], kind="stable")[: count // 2].tolist())
        order = np.argsort(-log_priors - [np.mean(own.bounds) for own in found], kind="stable").tolist()
        firsts = {shapes[i].form: i for i in reversed(order)}.values() if of_each_form else ()
        return [found[i] for i in sorted({*chosen, *order[:count], *firsts})]

    for own in found:
        own.search(int(SCREENING * passes / len(found)))
    for own in (chosen := leaders(BEST_FEW, True)):
        own.search(int(SEARCHING * passes / len(chosen)), POLISHING)
    for own in (chosen := leaders(BEST_FEW, True)):
        own.bound(int(BOUNDING * passes / len(chosen)))
    for own in (chosen := leaders(VERY_BEST, False)):
        own.bound(int(REFINING * passes / len(chosen)))
    return found
