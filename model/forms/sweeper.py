"""The compiled passes, as Python calls them."""

from copy import copy

import numpy as np

from thali.model.forms.data import FormData
from thali.model.forms.graph import Graph
from thali.model.forms.moves.table import MOVES
from thali.model.forms.prior import Shape, draw_graph
from thali.model.forms.state import JOINT, LOG_THETA, new_state
from thali.model.forms.sweep import run_passes
from thali.model.jit.random import new_stream


class Sweeper:
    """Runs passes on any structure for one set of data, in place. `counts` adds up each move's tries and successes."""

    def __init__(self, data: FormData, theta: float, mean_length: float) -> None:
        self.entities, self.features = len(data.vectors), float(-data.features[-1])
        self.theta, self.mean_length, self.distances = theta, mean_length, data.distances
        self.tries = np.array([max(round(share * self.entities), 1) for share in MOVES.values()], np.int64)
        self.counts = np.zeros((len(MOVES), 2), np.int64)
        self._state = new_state(data, theta, mean_length)

    def only(self, theta: float | None = None, **tries: int) -> "Sweeper":
        """A sweeper that tries just these moves, so often in a pass. It shares this one's working arrays."""
        other = copy(self)
        other.tries, other.counts = np.array([tries.get(name, 0) for name in MOVES], np.int64), self.counts * 0
        other.theta = theta or self.theta
        return other

    def lengths_only(self) -> "Sweeper":
        return self.only(stretch=1, slide=self.entities // 2, rescale=1)

    def from_prior(self, shape: Shape, rng: np.random.Generator) -> Graph:
        return draw_graph(shape, self.entities, self.theta, self.mean_length, rng)

    def run(self, graph: Graph, betas: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The log likelihood at the start and after each pass."""
        return self.seek(graph, betas, graph, np.inf, rng)[0]

    def seek(
        self, graph: Graph, betas: np.ndarray, best: Graph, highest: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, float]:
        """As `run`, and the highest log joint too. `best` becomes any structure whose own is above `highest`."""
        self._state.scalars[LOG_THETA] = np.log(self.theta)
        state = self._state._replace(now=graph, stream=new_stream(rng))
        return run_passes(state, np.array(betas, float), self.tries, self.counts, best, float(highest))

    @property
    def log_joint(self) -> float:
        """At the end of the last run, without the normaliser of the form's prior."""
        return float(self._state.scalars[JOINT])
