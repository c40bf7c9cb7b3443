"""Places the entities on a lattice at one stroke, by matching the data's covariance to the lattice's.

Moving a few entities at a time leaves a large lattice folded. Here all move at once, by linear assignment. The two
covariances are first compared by their broadest modes, which fix the layout as a whole, and then by ever more.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from thali.model.forms.graph import CLUSTERS, COLUMNS, ROWS, Graph, used_edges

STARTS, STAGES, MOST_ROUNDS = 8, 8, 10


def match_lattice(graph: Graph, distances: np.ndarray, spare_room: int, rng: np.random.Generator) -> None:
    """Reassign the entities in place, unless no match fills every line.

    A cluster has room for its even share of them, and for `spare_room` more.
    """
    entities, clusters, (ends, _) = len(distances), graph.size[CLUSTERS], used_edges(graph)
    joined = np.zeros((clusters, clusters))
    joined[tuple(ends.T)] = joined[tuple(ends.T[::-1])] = 1
    centred = distances - distances.mean(0) - distances.mean(1)[:, None] + distances.mean()
    ranks = np.unique(np.geomspace(2, max(min(entities, clusters) // 2, 2), STAGES).round().astype(int))
    of_lattice = _roots(np.linalg.pinv(np.diag(joined.sum(1)) - joined, hermitian=True), ranks + 1)
    stages = list(zip(_roots(-centred, ranks), of_lattice, strict=True))
    places = np.repeat(np.arange(clusters), -(-entities // clusters) + spare_room)

    def roughness(cluster: np.ndarray) -> float:
        near = (joined + np.eye(clusters))[np.ix_(cluster, cluster)] - np.eye(entities)
        return float((near * distances).sum() / max(near.sum(), 1))

    matches = (_match(stages, places, rng.permutation(places)[:entities]) for _ in range(STARTS))
    graph.cluster[:] = min((own for own in matches if _fills(graph, own)), key=roughness, default=graph.cluster)


def _roots(covariance: np.ndarray, ranks: np.ndarray) -> list[np.ndarray]:
    """Its square root from so many leading modes, with a mean diagonal of 1."""
    values, modes = np.linalg.eigh(covariance)
    roots = ((modes * np.sqrt(values.clip(0)))[:, -rank:] @ modes[:, -rank:].T for rank in ranks)
    return [root / (root.diagonal().mean() or 1) for root in roots]


def _match(stages: list[tuple[np.ndarray, np.ndarray]], places: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    """Each round brings every entity's row of the data nearest to its cluster's row, with the others as they were."""
    for of_data, of_lattice in stages:
        for _ in range(MOST_ROUNDS):
            rows = of_lattice[cluster]
            costs = (rows**2).sum(0) / 2 - of_data @ rows
            before, cluster = cluster, places[linear_sum_assignment(costs[:, places])[1]]
            if np.array_equal(before, cluster):
                break
    return cluster


def _fills(graph: Graph, cluster: np.ndarray) -> bool:
    lines = np.divmod(cluster, graph.size[ROWS])
    return all(len(set(lines[axis])) == graph.size[axis] for axis in (COLUMNS, ROWS))
