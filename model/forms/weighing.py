"""The evidence for each shape of structure, and a draw from its posterior.

A few particles are drawn from the prior, and the likelihood's power β rises from 0 to 1 while they move and are
resampled (Del Moral, Doucet & Jasra 2006). That can only understate the log evidence on average. Then one of them goes
back down, which can only overstate it if it began in the main mode (Grosse et al. 2015). The estimate is half way
between. This is done in rounds, of which the later ones spend more passes on fewer shapes.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import logsumexp, softmax

from thali.model.forms.graph import Graph
from thali.model.forms.prior import Shape
from thali.model.forms.sweep import Sweeper

# Each round's share of the passes, and how many of the best shapes it takes. The second also takes each form's best.
SCREENING, ROUNDS = 0.2, ((0.3, 5), (0.5, 3))
FEWEST_STEPS, STEPS_OF_A_PARTICLE, MOST_PARTICLES, STAGES = 2, 1000, 16, 20
FIRST_FEATURES = 0.1  # β rises evenly until the data count as about so many features, and then geometrically


@dataclass
class Weighed:
    """What the rounds have found of one shape."""

    graph: Graph
    heaviest: float = -np.inf  # the estimate from the round that gave `graph`
    ways_up: list[tuple[float, int]] = field(default_factory=list)  # each round's estimate, and its passes
    upper: float = 0.0

    @property
    def lower(self) -> float:
        estimates, passes = np.transpose(self.ways_up)
        return float(logsumexp(estimates, b=passes / passes.sum()))

    @property
    def estimate(self) -> float:
        return (self.lower + self.upper) / 2


def _powers(sweeper: Sweeper, steps: int) -> np.ndarray:
    span = max(sweeper.features, 1) / FIRST_FEATURES
    return np.expm1(np.linspace(0, np.log1p(span), steps + 1)) / span


def _log_ratio(sweeper: Sweeper, graph: Graph, betas: np.ndarray, rng: np.random.Generator) -> float:
    """Take the graph from the first power to the last, in place. Estimates the last target's mass over the first's."""
    return float((np.diff(betas) * sweeper.run(graph, betas[1:], rng)[:-1]).sum())


def _way_up(sweeper: Sweeper, shape: Shape, passes: int, rng: np.random.Generator) -> tuple[float, Graph]:
    count = int(np.clip(passes // STEPS_OF_A_PARTICLE, 1, MOST_PARTICLES))
    betas = _powers(sweeper, passes // count)
    particles, weights = [sweeper.from_prior(shape, rng) for _ in range(count)], np.zeros(count)
    for steps in np.array_split(np.arange(len(betas) - 1), STAGES if count > 1 else 1):
        shares = softmax(weights)
        if (shares**2).sum() > 2 / count:
            ancestors = np.searchsorted(shares.cumsum()[:-1], (rng.random() + np.arange(count)) / count)
            particles, weights[:] = [particles[i].copy() for i in ancestors], logsumexp(weights, b=1 / count)
        weights += [_log_ratio(sweeper, graph, betas[steps[0] : steps[-1] + 2], rng) for graph in particles]
    return float(logsumexp(weights, b=1 / count)), particles[rng.choice(count, p=softmax(weights))]


def weigh(sweeper: Sweeper, shape: Shape, passes: int, earlier: Weighed | None, rng: np.random.Generator) -> Weighed:
    """One more round for a shape. The way down starts from the heaviest end of any round."""
    each_way = max(passes // 2, FEWEST_STEPS)
    estimate, graph = _way_up(sweeper, shape, each_way, rng)
    found = earlier or Weighed(graph)
    found.ways_up.append((estimate, each_way))
    if estimate > found.heaviest:
        found.graph, found.heaviest = graph, estimate
    found.upper = -_log_ratio(sweeper, found.graph.copy(), _powers(sweeper, each_way)[::-1], rng)
    return found


def weigh_shapes(
    sweeper: Sweeper, shapes: list[Shape], log_priors: np.ndarray, passes: int, rng: np.random.Generator
) -> list[Weighed]:
    found = [weigh(sweeper, shape, int(SCREENING * passes / len(shapes)), None, rng) for shape in shapes]
    for number, (share, count) in enumerate(ROUNDS):
        order = np.argsort(-log_priors - [own.estimate for own in found], kind="stable").tolist()
        best_of_forms = {shapes[i].form: i for i in reversed(order)}.values() if number == 0 else ()
        chosen = sorted({*order[:count], *best_of_forms})
        for i in chosen:
            weigh(sweeper, shapes[i], int(share * passes / len(chosen)), found[i], rng)
    return found
