"""A tree gains or loses a leaf, in place. See `births` for what these functions return."""

import math

import numpy as np

from thali.model.forms.graph import CLUSTERS, EDGES, Graph
from thali.model.forms.moves.births import Birth, cut_in_two, fresh_length
from thali.model.forms.tree import add_edge, drop_cluster, drop_edge, edges_at, length_at, other_end, set_edge
from thali.model.jit.decorators import inlined, kernel
from thali.model.jit.random import below


@inlined
def _relate_stem(birth: Birth, graph: Graph, edge: int, stream: np.ndarray) -> float:
    """The new leaf's edge is fresh, or is cut from that of the entity which founds it."""
    lengths, stem = graph.lengths, length_at(graph, edge)
    if not birth.borrows:
        return fresh_length(birth, stream, lengths, stem)
    whole = lengths[birth.leaves] + (0.0 if birth.growing else lengths[stem])
    lengths[birth.leaves], lengths[stem] = cut_in_two(whole, stream) if birth.growing else (whole, 0.0)
    return math.log(whole)


@kernel
def sprout(birth: Birth, graph: Graph, stream: np.ndarray) -> float:
    """The new leaf is the last cluster. It grows from the old leaf's edge, or from any."""
    total, fork = 0.0, 0
    if graph.size[EDGES]:
        edge = edges_at(graph, graph.cluster[birth.stays], -1)[0] if birth.near else below(stream, graph.size[EDGES])
        whole, fork, far = graph.lengths[length_at(graph, edge)], graph.size[CLUSTERS], graph.ends[edge, 1]
        total += math.log(whole * (1 if birth.near else graph.size[EDGES]))
        one, other = cut_in_two(whole, stream)
        set_edge(graph, edge, graph.ends[edge, 0], fork, one)
        add_edge(graph, fork, far, other)
        graph.size[CLUSTERS] += 1
    add_edge(graph, fork, graph.size[CLUSTERS], 0.0)
    graph.size[CLUSTERS] += 1
    return total + _relate_stem(birth, graph, graph.size[EDGES] - 1, stream)


@kernel
def wither(birth: Birth, graph: Graph, leaf: int, stream: np.ndarray) -> float:
    """Remove a leaf that its entities have left. Infinite if no birth of this kind could have put it there."""
    stem = edges_at(graph, leaf, -1)[0]
    fork, total = other_end(graph, stem, leaf), _relate_stem(birth, graph, stem, stream)
    drop_edge(graph, stem)
    if not graph.size[EDGES]:
        drop_cluster(graph, leaf)
        return total
    one, other = edges_at(graph, fork, -1)
    ends = other_end(graph, one, fork), other_end(graph, other, fork)
    if birth.near and graph.cluster[birth.stays] not in ends:
        return math.inf
    whole = graph.lengths[length_at(graph, one)] + graph.lengths[length_at(graph, other)]
    set_edge(graph, one, ends[0], ends[1], whole)
    drop_edge(graph, other)
    drop_cluster(graph, max(leaf, fork))
    drop_cluster(graph, min(leaf, fork))
    return total + math.log(whole * (1 if birth.near else graph.size[EDGES]))
