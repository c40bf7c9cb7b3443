"""Split a column of a lattice or a leaf of a tree in two, or merge two: a reversible jump (Green 1995).

Two entities are picked. If they are together, the second founds a new column or leaf, either alone or with those of the
others that are more like it. If they are apart, the second's column or leaf joins the first's. A birth's ratio is

    R = p(new) / p(old) × Jacobian / (P(who follows) × P(place) × density of the new lengths)

and a death's is the inverse. A birth may also shorten the two entities' own edges.
"""

import math

from thali.model.forms.graph import CLUSTERS, CLUSTERS_PER_ENTITY, COLUMNS, FORM, PARTITION, ROWS, TREE, Graph
from thali.model.forms.lattice import cell, fewest_columns, line_of, wire
from thali.model.forms.moves.births import Birth
from thali.model.forms.moves.columns import relate_columns, relate_gaps
from thali.model.forms.moves.leaves import sprout, wither
from thali.model.forms.state import MEAN_LENGTH, FormState, coin, copy_graph, similar_pair, try_proposal
from thali.model.jit.decorators import inlined, kernel
from thali.model.jit.random import below, uniform

SHARPNESS = 3.0  # the log odds that an entity follows the founder, when it is just like it
MOST_SHORTENING = 0.7  # in logs


@inlined
def _group_of(graph: Graph, entity: int) -> int:
    return graph.cluster[entity] if graph.size[FORM] == TREE else line_of(graph, COLUMNS, entity)


@kernel
def _divide(state: FormState, birth: Birth, alone: bool) -> float:
    """Mark in `spare[1]` who is in the new column or leaf, and return minus the log probability of that."""
    graph, distances, follows, total = state.now, state.data.distances, state.spare[1], 0.0
    old, new = _group_of(graph, birth.stays), _group_of(graph, birth.leaves)
    for entity in range(len(graph.cluster)):
        follows[entity], own = entity == birth.leaves, _group_of(graph, entity)
        if own not in (old, new) or entity in (birth.stays, birth.leaves):
            continue
        lean = (distances[entity, birth.stays] - distances[entity, birth.leaves]) / distances[birth.stays, birth.leaves]
        chance = 0.0 if alone else 1 / (1 + math.exp(-SHARPNESS * max(-1.5, min(lean, 1.5))))
        follows[entity] = uniform(state.stream) < chance if birth.growing else own == new
        if follows[entity] and alone:
            return math.inf
        total -= math.log(chance if follows[entity] else 1 - chance)
    return total


@kernel
def _change_lattice(state: FormState, birth: Birth) -> float:
    now, proposal, stream = state.now, state.proposal, state.stream
    home, column = line_of(now, COLUMNS, birth.stays), line_of(now, COLUMNS, birth.leaves)
    if birth.growing:
        if now.size[CLUSTERS] + now.size[ROWS] > CLUSTERS_PER_ENTITY * len(now.cluster):
            return math.inf
        column = home + below(stream, 2) if birth.near else below(stream, now.size[COLUMNS] + 1)
    elif (birth.near and abs(home - column) > 1) or now.size[COLUMNS] == fewest_columns(now.size[FORM], now.size[ROWS]):
        return math.inf
    else:
        home -= home > column
    proposal.size[COLUMNS] += 1 if birth.growing else -1
    wire(proposal)
    for entity in range(len(now.cluster)):
        own = line_of(now, COLUMNS, entity)
        if state.spare[1, entity]:
            own = column if birth.growing else home
        else:
            own += int(own >= column) if birth.growing else -int(own > column)
        proposal.cluster[entity] = cell(proposal, COLUMNS, own, line_of(now, ROWS, entity))
    small, large = (now, proposal) if birth.growing else (proposal, now)
    total = math.log(2 if birth.near else large.size[COLUMNS]) + relate_gaps(birth, small, large, column, stream)
    return total + relate_columns(birth, small, large, column, home, stream)


@kernel
def _change_tree(state: FormState, birth: Birth) -> float:
    graph, leaf = state.proposal, state.now.cluster[birth.leaves]
    total = sprout(birth, graph, state.stream) if birth.growing else 0.0
    for entity in range(len(graph.cluster)):
        if state.spare[1, entity]:
            graph.cluster[entity] = graph.size[CLUSTERS] - 1 if birth.growing else graph.cluster[birth.stays]
    return total if birth.growing else wither(birth, graph, leaf, state.stream)


@inlined
def _shorten(graph: Graph, birth: Birth, log_factor: float) -> None:
    graph.lengths[birth.stays] *= math.exp(log_factor)
    graph.lengths[birth.leaves] *= math.exp(log_factor)


@kernel
def split_merge(state: FormState) -> bool:
    now, proposal, stream, form = state.now, state.proposal, state.stream, state.now.size[FORM]
    stays, leaves = similar_pair(state)
    near, alone = form != PARTITION and uniform(stream) < 0.7, uniform(stream) < 0.4
    fresh_mean = state.scalars[MEAN_LENGTH] * (1.0 if coin(state) else 0.25)
    growing = _group_of(now, stays) == _group_of(now, leaves)
    birth = Birth(stays, leaves, near, coin(state), fresh_mean, growing)
    shortening = MOST_SHORTENING * uniform(stream) if coin(state) else 0.0
    total = _divide(state, birth, alone) - 2 * shortening
    if total == math.inf:
        return False
    copy_graph(now, proposal)
    if growing:
        _shorten(proposal, birth, -shortening)
    total += _change_tree(state, birth) if form == TREE else _change_lattice(state, birth)
    if total == math.inf:
        return False
    if not growing:
        _shorten(proposal, birth, shortening)
    return try_proposal(state, total if growing else -total)
