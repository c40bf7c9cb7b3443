"""Moves on lengths. They change the graph in place, and need its likelihood to be planned."""

import math

from thali.model.forms.graph import EDGES
from thali.model.forms.state import BETA, FormState, accepts, copy_graph, count_lengths
from thali.model.jit.decorators import kernel
from thali.model.jit.random import below, uniform

WIDEST_STEP = 2.5


@kernel
def log_step(state: FormState) -> float:
    """Symmetric about 0. A variance is known to √(2/m) from m features, and most lengths several times less well."""
    features = -state.data.features[-1] * state.scalars[BETA]
    width = 4 * math.sqrt(2 / (features + 1e-9)) * math.exp(2.5 * uniform(state.stream))
    return min(width, WIDEST_STEP) * (2 * uniform(state.stream) - 1)


@kernel
def stretch(state: FormState, i: int) -> bool:
    """Multiply length i by a factor, which is also the Jacobian."""
    lengths, step = state.now.lengths, log_step(state)
    old = lengths[i]
    lengths[i] = old * math.exp(step)
    accepted = accepts(state, state.now, step)
    if not accepted:
        lengths[i] = old
    return accepted


@kernel
def slide(state: FormState) -> bool:
    """Pass length from one edge of a cluster to another, since the data often fix their sum better than either."""
    graph, stream = state.now, state.stream
    entities, edges = len(graph.cluster), graph.size[EDGES]
    one = below(stream, entities + edges)
    cluster = graph.cluster[one] if one < entities else graph.ends[one - entities, below(stream, 2)]
    met, found = state.spare[0], 0
    for i in range(entities + edges):
        e = i - entities
        if i != one and (graph.cluster[i] == cluster if e < 0 else cluster in (graph.ends[e, 0], graph.ends[e, 1])):
            met[found], found = i, found + 1
    if not found:
        return False
    other = met[below(stream, found)]
    one, other = one + (one >= entities), other + (other >= entities)
    old = graph.lengths[one], graph.lengths[other]
    passed = (old[0] + old[1]) * log_step(state) / (2 * WIDEST_STEP)
    graph.lengths[one], graph.lengths[other] = old[0] + passed, old[1] - passed
    accepted = -old[0] < passed < old[1] and accepts(state, graph, 0.0)
    if not accepted:
        graph.lengths[one], graph.lengths[other] = old
    return accepted


@kernel
def rescale(state: FormState) -> bool:
    """Multiply the entities' edges by one factor and the others by another."""
    proposal, entities = state.proposal, len(state.now.cluster)
    copy_graph(state.now, proposal)
    own, between = (log_step(state) / math.sqrt(entities), log_step(state) / math.sqrt(entities))
    for i in range(count_lengths(proposal)):
        proposal.lengths[i] *= math.exp(own if i < entities else between if i > entities else 0.0)
    accepted = accepts(state, proposal, own * entities + between * proposal.size[EDGES])
    if accepted:
        copy_graph(proposal, state.now)
    return accepted
