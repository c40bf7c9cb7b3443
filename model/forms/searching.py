"""Searches for good structures. They are no valid moves of a chain, and only choose where one starts.

With many features, a change of structure is nearly always refused, because the lengths that suited the old one don't
suit the new. So `polish` makes a change almost blindly, lets the lengths settle, and only then compares. Free lengths
also make up for a lattice that is folded or twisted, so `arrange_evenly` places the entities while they are equal.
`arrange_by_matching` does so too, but from a match of the whole lattice to the data.
"""

import numpy as np

from thali.model.forms.graph import EDGES, Graph
from thali.model.forms.matching import match_lattice
from thali.model.forms.prior import Shape, draw_graph, log_weights
from thali.model.forms.sweeper import Sweeper

KICKS = ({"reassign": 3}, {"exchange": 2}, {"split_merge": 3}, {"split_merge": 6}, {"rearrange": 3})
KICK_FEATURES = (10, 200)  # a change must be one that so few features would allow
POWER, PASSES_OF_A_STAGE = 3.0, 3  # the lengths settle at this power of the likelihood, which quietens their noise
SLACKS = (0.025, 0.008, 0.002)  # the nats per feature by which a change may be behind, and still get one more stage
EVEN_FEATURES, RELEASE_FEATURES = (1, 200), 150  # how many the data count as while lengths are equal, and just after
MATCHED_FEATURES, RESCALINGS = (50, 200), 15  # a match starts cooler, so that it doesn't melt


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


def _even_lattice(sweeper: Sweeper, shape: Shape, fullness: float, rng: np.random.Generator) -> Graph:
    """With about so many clusters for each entity."""
    possible = 1 + np.flatnonzero(np.isfinite(log_weights(shape, sweeper.entities, sweeper.theta)))
    columns = int(possible[np.abs(possible - fullness * sweeper.entities / shape.rows - 0.25).argmin()])
    graph = draw_graph(shape, sweeper.entities, sweeper.theta, sweeper.mean_length, rng, columns)
    graph.lengths[:] = sweeper.mean_length
    return graph


def _powers(sweeper: Sweeper, features: tuple[int, int], passes: int) -> np.ndarray:
    """Those of the likelihood at which the data count as ever more features."""
    return np.minimum(np.geomspace(*features, passes) / (sweeper.features + 1), 1)


def _place(sweeper: Sweeper, graph: Graph, features: tuple[int, int], passes: int, rng: np.random.Generator) -> None:
    entities = sweeper.entities
    placer = sweeper.only(rescale=3, reassign=entities, exchange=2 * entities, rearrange=entities)
    placer.run(graph, _powers(sweeper, features, passes), rng)


def _release(sweeper: Sweeper, graph: Graph, passes: int, rng: np.random.Generator) -> None:
    sweeper.run(graph, np.geomspace(min(RELEASE_FEATURES / (sweeper.features + 1), 1), 1, passes), rng)


def arrange_evenly(sweeper: Sweeper, shape: Shape, passes: int, rng: np.random.Generator) -> Graph:
    """A lattice, which most often has about one cluster for each entity."""
    graph = _even_lattice(sweeper, shape, 1 if rng.random() < 0.5 else rng.uniform(0.3, 1.3), rng)
    _place(sweeper, graph, EVEN_FEATURES, passes // 2, rng)
    _release(sweeper, graph, passes // 2, rng)
    return graph


def arrange_by_matching(sweeper: Sweeper, shape: Shape, is_first: bool, passes: int, rng: np.random.Generator) -> Graph:
    """The first lattice has about one cluster for each entity, and later ones have other numbers."""
    graph = _even_lattice(sweeper, shape, 1 if is_first else rng.uniform(0.2, 1.2), rng)
    match_lattice(graph, sweeper.distances, 0 if is_first else int(rng.integers(3)), rng)
    sweeper.only(rescale=3).run(graph, _powers(sweeper, EVEN_FEATURES, RESCALINGS), rng)
    _place(sweeper, graph, MATCHED_FEATURES, passes // 4, rng)
    sweeper.lengths_only().run(graph, np.ones(PASSES_OF_A_STAGE), rng)
    _release(sweeper, graph, passes // 2, rng)
    return graph
