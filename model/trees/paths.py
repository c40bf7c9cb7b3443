"""Paths down a tree, as an array (depth, objects) of nodes that each level numbers by first appearance."""

from collections.abc import Sequence

import numpy as np

from thali.model.partitions.crp import simulate_partition


def nest_partitions(partitions: Sequence[np.ndarray]) -> np.ndarray:
    """Two objects share a node if they are together in its level's partition and in all those above."""
    paths = np.empty((len(partitions), len(partitions[0])), np.int64)
    for level in range(len(partitions)):
        numbers: dict[tuple[int, ...], int] = {}
        paths[level] = [numbers.setdefault(path, len(numbers)) for path in zip(*partitions[: level + 1], strict=True)]
    return paths


def simulate_paths(objects: int, depth: int, alpha: float, rng: np.random.Generator) -> np.ndarray:
    """The objects at each node choose among its children by a CRP."""
    choices = [np.zeros(objects, np.int64)]
    for _ in range(depth):
        nodes, chosen = nest_partitions(choices)[-1], np.zeros(objects, np.int64)
        for node, size in enumerate(np.bincount(nodes)):
            chosen[nodes == node] = simulate_partition(size, alpha, rng)
        choices.append(chosen)
    return nest_partitions(choices[1:])


def simulate_sources(paths: np.ndarray, is_label: bool, rng: np.random.Generator) -> np.ndarray:
    """For one column, a number for the node whose parameter each object's entry comes from."""
    depth, objects = paths.shape
    nodes = np.vstack([np.zeros(objects, np.int64), paths])
    if is_label:
        levels = rng.choice(depth + 1, objects, p=rng.dirichlet(np.ones(depth + 1)))
    else:
        stops = rng.random(nodes.shape) < 1 / (depth + 1 - np.arange(depth + 1)[:, None])
        levels = np.take_along_axis(stops, nodes, axis=1).argmax(0)
    return np.unique(levels * objects + nodes[levels, np.arange(objects)], return_inverse=True)[1]
