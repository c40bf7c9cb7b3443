"""Moves of entities on a graph that stays as it is. But for a stretched length, each is its own reverse."""

import math

from thali.model.forms.graph import CLUSTERS, FORM, TREE
from thali.model.forms.lattice import cell, count_axes, line_of
from thali.model.forms.state import FormState, coin, copy_graph, similar_pair, try_proposal
from thali.model.jit.decorators import kernel
from thali.model.jit.random import below, uniform


@kernel
def reassign(state: FormState) -> bool:
    """An entity goes to any cluster, or in a lattice to the next line, and the length of its edge may change."""
    graph, stream = state.proposal, state.stream
    copy_graph(state.now, graph)
    entity, cluster = below(stream, len(graph.cluster)), below(stream, graph.size[CLUSTERS])
    if graph.size[FORM] != TREE and uniform(stream) < 0.75:
        axis = below(stream, count_axes(graph.size[FORM]))
        line = (line_of(graph, axis, entity) + 2 * below(stream, 2) - 1) % graph.size[axis]
        cluster = cell(graph, axis, line, line_of(graph, 1 - axis, entity))
    if cluster == graph.cluster[entity]:
        return False
    step = 2 * uniform(stream) - 1 if coin(state) else 0.0
    graph.cluster[entity] = cluster
    graph.lengths[entity] *= math.exp(step)
    return try_proposal(state, step)


@kernel
def exchange(state: FormState) -> bool:
    """Two entities change places, either alone or with all the others of their clusters."""
    graph, (i, j), whole = state.proposal, similar_pair(state), coin(state)
    one, other = state.now.cluster[i], state.now.cluster[j]
    if one == other:
        return False
    copy_graph(state.now, graph)
    for entity in range(len(graph.cluster)):
        if entity in (i, j) or (whole and graph.cluster[entity] in (one, other)):
            graph.cluster[entity] = one + other - graph.cluster[entity]
    return try_proposal(state, 0.0)
