"""The Markov chain over forms and structures.

No single move could turn a tree into a ring that suits a thousand features as well. So a chain first weighs each shape
by its evidence, and then holds a structure of every shape that has any chance. A sweep picks a shape by those weights
and moves its structure. Each chain has weights of its own, so their error shows as disagreement between chains.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, softmax

from thali.model.forms.data import FormData
from thali.model.forms.graph import FORMS, ROWS, SHORTEST, TREE, Graph, graph_in, used_edges
from thali.model.forms.moves.table import MOVES
from thali.model.forms.prior import list_shapes, log_normalisers, sum_by_form
from thali.model.forms.sweeper import Sweeper
from thali.model.forms.weighing import weigh_shapes
from thali.model.inference.kernel import Kernel, Stretch, nest, unnest
from thali.model.inference.mcmc import MarkovChain
from thali.model.jit.random import HOPELESS
from thali.model.protocol import Arrays, ClusterGraph, Posterior
from thali.model.settings import MCMC, Inference

PASSES = 16  # in a sweep, unless `sampler.passes` says otherwise
WEIGHING_PER_SWEEP, WEIGHING_SECONDS, LEAST_WEIGHING = 250, 40, 3000  # passes, unless `sampler.evidence` asks for more
SETTLING = 0.002  # the share of those passes in which each form's first best structure is sought


def _stacked(graphs: list[Graph]) -> Arrays:
    return {name: np.stack(arrays) for name, arrays in zip(Graph._fields, zip(*graphs, strict=True), strict=True)}


class FormKernel(Kernel):
    """A draw has the structure `now`, one `held` for each shape that is `kept`, and the `best` of each form."""

    random_start = True

    def __init__(self, data: FormData, forms: list[int], theta: float, mean_length: float, settings: MCMC) -> None:
        self.data, self.theta, self.mean_length, self.settings = data, theta, mean_length, settings
        self.forms, self.shapes = forms, [own for own in list_shapes(len(data.vectors)) if own.form in forms]

    @cached_property
    def sweeper(self) -> Sweeper:
        return Sweeper(self.data, self.theta, self.mean_length)

    @cached_property
    def _normalisers(self) -> tuple[np.ndarray, np.ndarray]:
        return log_normalisers(len(self.data.vectors), self.theta)

    @property
    def log_shares(self) -> np.ndarray:
        """Of each shape in its form's prior."""
        (of_shapes, of_forms), every = self._normalisers, list_shapes(len(self.data.vectors))
        return np.array([of_shapes[every.index(shape)] - of_forms[shape.form] for shape in self.shapes])

    def _weighing_passes(self) -> int:
        """By a count of the work and not by the clock, so that it is reproducible."""
        entities, vectors = self.data.vectors.shape
        seconds = entities * (7e-6 + 8e-9 * entities * (vectors + len(self.data.features) / 2))
        affordable = max(int(WEIGHING_SECONDS / seconds), LEAST_WEIGHING)
        return max(min(WEIGHING_PER_SWEEP * self.settings.sweeps, affordable), self.settings.evidence)

    def start(self, rng: np.random.Generator) -> Arrays:
        passes = self._weighing_passes()
        found = weigh_shapes(self.sweeper, self.shapes, self.log_shares, passes, rng)
        bounds = self.log_shares + np.transpose([own.bounds for own in found])
        order = np.argsort(bounds.mean(0), kind="stable").tolist()
        firsts = [i for _, i in sorted({self.shapes[i].form: i for i in order}.items())]
        kept = np.union1d(firsts, np.flatnonzero(bounds.mean(0) > bounds.mean(0).max() - HOPELESS))
        draw = nest("held", _stacked([found[i].graph for i in kept])) | {"bounds": bounds, "kept": kept}
        draw |= nest("best", _stacked([found[i].graph for i in firsts])) | {"highest": np.full(len(FORMS), -np.inf)}
        for i in firsts:
            draw = self._move(draw, i, np.ones(1 + int(SETTLING * passes)), rng)
        return draw

    def _move(self, draw: Arrays, shape: int, betas: np.ndarray, rng: np.random.Generator) -> Arrays:
        draw, form = {name: array.copy() for name, array in draw.items()}, self.shapes[shape].form
        graph = graph_in(unnest("held", draw), draw["kept"].tolist().index(shape))
        best = graph_in(unnest("best", draw), self.forms.index(form))
        draw["highest"][form] = self.sweeper.seek(graph, betas, best, draw["highest"][form], rng)[1]
        log_joint = self.sweeper.log_joint
        return draw | nest("now", graph._asdict()) | {"log_joint": np.array(self.normalised(log_joint, form))}

    def normalised(self, log_joint: float, form: int) -> float:
        return float(log_joint - self._normalisers[1][form] - np.log(len(self.forms)))

    def sweep(self, draw: Arrays, temperature: float, rng: np.random.Generator) -> Arrays:
        shape = rng.choice(draw["kept"], p=softmax(draw["bounds"].mean(0)[draw["kept"]]))
        return self._move(draw, shape, np.full(self.settings.passes or PASSES, 1 / temperature), rng)

    def measure(self, draw: Arrays) -> dict[str, float]:
        return {"n_clusters": len(set(draw["now/cluster"].tolist())), "log_joint": float(draw["log_joint"])}

    def run(self, draw: Arrays, temperatures: np.ndarray, rng: np.random.Generator) -> Stretch:
        self.sweeper.counts[:] = 0
        stretch = super().run(draw, temperatures, rng)
        return stretch._replace(moves=dict(zip(MOVES, self.sweeper.counts.copy(), strict=True)))


class FormChain(MarkovChain):
    """The kernel spends `sampler.passes` and `sampler.evidence` itself. Without `is_density`, the data are discrete."""

    kernel: FormKernel

    def __init__(self, kernel: FormKernel, inference: Inference, is_density: bool) -> None:
        super().__init__(kernel, replace(inference, sampler=replace(kernel.settings, evidence=0, passes=1)))
        self.is_density = is_density

    def collect(self, state: Arrays) -> Posterior:
        posterior, last = super().collect(state), unnest("now", state)
        return replace(
            posterior,
            draws=[unnest("now", draw) for draw in posterior.draws],
            estimates=self._estimates(last["bounds"]),
            best_graphs={FORMS[form]: self._best(last, form) for form in self.kernel.forms},
            effort=(1, self.kernel.settings.passes or PASSES),
        )

    def _estimates(self, bounds: np.ndarray) -> dict[str, float]:
        """A density can't be set beside other models' probabilities, so discrete data get no evidence as a whole."""
        lower, upper, middle = (sum_by_form(self.kernel.shapes, own) for own in (*bounds, bounds.mean(0)))
        found = {"form": softmax(middle), "log_evidence": middle, "log_evidence_gap": upper - lower}
        names = [FORMS[form] for form in self.kernel.forms]
        estimates = {f"{what} {name}": own[i] for what, own in found.items() for i, name in enumerate(names)}
        if self.is_density and self.kernel.settings.evidence:
            estimates["log_evidence"] = logsumexp(middle, b=1 / len(names))
            estimates["log_evidence_gap"] = logsumexp(upper) - logsumexp(lower)
        return estimates

    def _best(self, draw: Arrays, form: int) -> ClusterGraph:
        graph = graph_in(unnest("best", draw), self.kernel.forms.index(form))
        log_joint = self.kernel.normalised(draw["highest"][form], form)
        own, rows = SHORTEST + graph.lengths[: len(graph.cluster)], 0 if form == TREE else int(graph.size[ROWS])
        return ClusterGraph(graph.cluster, own, *used_edges(graph), rows, log_joint)
