"""Two searches for good structures. They are no valid moves of a chain, and only choose where one starts.

With many features, a change of structure is nearly always refused, because the lengths that suited the old one don't
suit the new. So `polish` makes a change almost blindly, lets the lengths settle, and only then compares. Free lengths
also make up for a lattice that is folded or twisted, so `arrange_evenly` places the entities while they are equal.
"""

import numpy as np

from thali.model.forms.graph import EDGES, Graph
from thali.model.forms.prior import Shape, draw_graph, log_weights
from thali.model.forms.sweeper import Sweeper

KICKS = ({"reassign": 3}, {"exchange": 2}, {"split_merge": 3}, {"split_merge": 6}, {"rearrange": 3})
KICK_FEATURES = (10, 200)  # a change must be one that so few features would allow
POWER, PASSES_OF_A_STAGE = 3.0, 3  # the lengths settle at this power of the likelihood, which quietens their noise
SLACKS = (0.025, 0.008, 0.002)  # the nats per feature by which a change may be behind, and still get one more stage
EVEN_FEATURES, RELEASE_FEATURES = (1, 200), 150  # how many the data count as while lengths are equal, and just after


def _merit(sweeper: Sweeper, graph: Graph) -> float:
    """The log joint, with the log of a typical width of the posterior for each edge's length."""
    return sweeper.log_joint + graph.size[EDGES] * np.log(min(3 / np.sqrt(sweeper.features + 1), sweeper.mean_length))


def polish(sweeper: Sweeper, graph: Graph, passes: int, rng: np.random.Generator) -> tuple[Graph, float]:
    """The best structure that the work of about so many passes finds, and its merit."""
    settler, stage, graph = sweeper.lengths_only(), np.full(PASSES_OF_A_STAGE, POWER), graph.copy()
    kickers = [sweeper.only(theta=1.0, **tries) for tries in KICKS]
    settler.run(graph, np.tile(stage, len(SLACKS)), rng)
    merit, spent = _merit(settler, graph), 0.0
    while spent < passes:
        kicker, changed = kickers[rng.integers(len(kickers))], graph.copy()
        kicker.counts[:] = 0
        features = np.exp(rng.uniform(*np.log(KICK_FEATURES)))
        kicker.run(changed, np.array([min(features / (sweeper.features + 1), 1)]), rng)
        spent += 0.3
        for slack in (*SLACKS, 0) if kicker.counts[:, 1].any() else ():
            settler.run(changed, stage, rng)
            spent += 1
            if (found := _merit(settler, changed)) > merit:
                graph, merit = changed, found
            if graph is changed or found < merit - slack * sweeper.features:
                break
    return graph, merit


def arrange_evenly(sweeper: Sweeper, shape: Shape, passes: int, rng: np.random.Generator) -> Graph:
    """A lattice, which most often has about one cluster for each entity."""
    entities, features = sweeper.entities, sweeper.features + 1
    possible = 1 + np.flatnonzero(np.isfinite(log_weights(shape, entities, sweeper.theta)))
    wanted = entities / shape.rows * (1 if rng.random() < 0.5 else rng.uniform(0.3, 1.3))
    columns = int(possible[np.abs(possible - wanted - 0.25).argmin()])
    graph = draw_graph(shape, entities, sweeper.theta, sweeper.mean_length, rng, columns)
    graph.lengths[:] = sweeper.mean_length
    placer, steps = sweeper.only(rescale=3, reassign=entities, exchange=2 * entities, rearrange=entities), passes // 2
    placer.run(graph, np.minimum(np.geomspace(*EVEN_FEATURES, steps) / features, 1), rng)
    sweeper.run(graph, np.geomspace(min(RELEASE_FEATURES / features, 1), 1, steps), rng)
    return graph
