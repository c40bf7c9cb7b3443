"""Every structure of a few entities, and a dense likelihood. None of this shares code with the model."""

import itertools
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import floyd_warshall
from scipy.stats import multivariate_normal

SHORTEST = 1e-3


class Structure(NamedTuple):
    cluster_of: tuple
    edges: tuple
    clusters: int

    @classmethod
    def of(cls, graph):
        return cls(
            tuple(graph.cluster.tolist()), tuple(map(tuple, graph.ends[: graph.size[4]].tolist())), graph.size[3]
        )

    @property
    def signature(self):
        """The number of clusters, and of edges between each two entities."""
        return self.clusters, _hops(self.edges, self.clusters)[np.ix_(self.cluster_of, self.cluster_of)].tobytes()


@cache
def _hops(edges, clusters):
    links = np.zeros((clusters, clusters))
    for one, other in edges:
        links[one, other] = 1
    return floyd_warshall(links, directed=False)


def _onto(entities, groups):
    return [each for each in itertools.product(range(groups), repeat=entities) if len(set(each)) == groups]


def _partitions(entities, groups):
    return [each for each in _onto(entities, groups) if list(dict.fromkeys(each)) == list(range(groups))]


def _trees(leaves):
    found = [[(0, 1)][: leaves - 1]]
    for leaf in range(2, leaves):
        fork = leaves + leaf - 2
        grown = ((tree, edge) for tree in found for edge in tree)
        found = [[*(e for e in tree if e != edge), *((end, fork) for end in (*edge, leaf))] for tree, edge in grown]
    return found


def _lattices(form, entities, columns, rows):
    """Each once, however it is turned or mirrored, with 1 over the number of turns that leave it as it is."""
    wraps, cells = form in ("ring", "cylinder"), np.arange(columns * rows).reshape(columns, rows)
    pairs = [(cells[:-1], cells[1:]), (cells[:, :-1], cells[:, 1:])] + [(cells[0], cells[-1])] * (wraps and columns > 2)
    edges = tuple(
        edge for one, other in pairs for edge in zip(one.ravel().tolist(), other.ravel().tolist(), strict=True)
    )
    turned = [np.roll(cells, shift, 0) for shift in range(columns if wraps else 1)]
    turned += [cells.T] * (form == "grid" and columns == rows)
    turns = {tuple(own[::a, ::b].ravel().tolist()) for own in turned for a in (1, -1) for b in (1, -1)}
    for across, down in itertools.product(_onto(entities, columns), _onto(entities, rows)):
        layout = tuple(cells[across, down].tolist())
        images = [tuple(turn[cell] for cell in layout) for turn in turns]
        if layout == min(images):
            yield Structure(layout, edges, columns * rows), 1 / images.count(layout)


def structures(form, entities, theta):
    """Each structure of a form, with its prior probability."""
    found = []
    for count in range(1, entities + 1):
        if form in ("partition", "tree"):
            graphs = _trees(count) if form == "tree" else [[]]
            found += [
                (Structure(groups, tuple(edges), max(len(edges) + 1, count)), theta**count)
                for groups, edges in itertools.product(_partitions(entities, count), graphs)
            ]
            continue
        heights = {"grid": range(2, count + 1), "cylinder": range(2, entities + 1) if count > 2 else ()}.get(form, [1])
        for rows in (rows for rows in heights if rows * count <= 2 * entities):
            found += [(own, share * theta ** (count * rows)) for own, share in _lattices(form, entities, count, rows)]
    total = sum(weight for _, weight in found)
    return [(structure, weight / total) for structure, weight in found]


def covariances(structure, lengths):
    """For each row of lengths: the entities' own, then 1/σ, then the edges'."""
    entities = len(structure.cluster_of)
    ends = [*((i, entities + k) for i, k in enumerate(structure.cluster_of)), *(entities + np.array(structure.edges))]
    incidence = np.zeros((len(ends), entities + structure.clusters))
    for row, (one, other) in enumerate(ends):
        incidence[row, [one, other]] = 1, -1
    weights = 1 / (SHORTEST + np.delete(lengths, entities, axis=1)[:, : len(ends)])
    precisions = incidence.T * weights[:, None] @ incidence
    precisions[:, range(entities), range(entities)] += lengths[:, [entities]] ** 2
    return np.linalg.inv(precisions)[:, :entities, :entities]


def dense_log_likelihood(covariance, values):
    seen = [(feature, ~np.isnan(feature)) for feature in values.T]
    return sum(multivariate_normal.logpdf(x[own], cov=covariance[np.ix_(own, own)]) for x, own in seen if own.any())


def weighted_covariances(form, values, theta, mean_length, samples, rng):
    """About so many covariances, from every structure of the form, with weights that add up to its evidence."""
    (entities, features), found, weights = values.shape, [], []
    for structure, prior in structures(form, entities, theta):
        count = max(round(samples * prior), 2)
        own = covariances(structure, rng.exponential(mean_length, (count, entities + 1 + len(structure.edges))))
        squares = np.trace(np.linalg.solve(own, values @ values.T), axis1=1, axis2=2)
        found.append(own)
        weights.append(prior / count * np.exp(-(features * np.linalg.slogdet(2 * np.pi * own)[1] + squares) / 2))
    return np.concatenate(found), np.concatenate(weights)


def planted(edges, cluster_of, features, rng):
    """Features of entities that hang by short edges from a graph whose edges are about 1 long."""
    structure = Structure(tuple(cluster_of), tuple(edges), 1 + max(*cluster_of, *np.ravel(edges)))
    lengths = np.concatenate([np.full(len(cluster_of), 0.2), [0.3], rng.uniform(0.7, 1.4, len(edges))])
    return np.linalg.cholesky(covariances(structure, lengths[None])[0]) @ rng.standard_normal(
        (len(cluster_of), features)
    )
