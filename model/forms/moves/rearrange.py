"""Moves that put whole parts of a structure elsewhere, and keep the number of clusters."""

import math

from thali.model.forms.graph import EDGES, FORM, TREE
from thali.model.forms.lattice import cell, count_axes, count_gaps, edge_at, line_of
from thali.model.forms.moves.births import cut_in_two
from thali.model.forms.state import FormState, coin, copy_graph, try_proposal
from thali.model.forms.tree import edges_at, length_at, other_end, set_edge
from thali.model.jit.decorators import kernel
from thali.model.jit.random import below


@kernel
def _reorder(state: FormState, axis: int) -> bool:
    """Reverse a run of lines, or rotate them all. Edges go with their lines, and those that are cut are used again."""
    now, proposal, stream = state.now, state.proposal, state.stream
    lines, gaps, rotates = now.size[axis], count_gaps(now, axis), below(stream, 4) == 0
    a, b = below(stream, lines), below(stream, lines)
    if a == b:
        return False
    first, last, source = min(a, b), max(a, b), state.spare[0]
    for line in range(lines):
        source[line] = (line + a - b) % lines if rotates else first + last - line if first <= line <= last else line
    for gap in range(gaps):
        if rotates:
            old = source[gap] if source[gap] < gaps else source[lines - 1]
        else:
            old = first + last - 1 - gap if first <= gap < last else gap
        for place in range(now.size[1 - axis]):
            proposal.lengths[edge_at(now, axis, gap, place)] = now.lengths[edge_at(now, axis, old, place)]
    for line in range(lines):
        state.spare[1, source[line]] = line
        for gap in range(count_gaps(now, 1 - axis)):
            proposal.lengths[edge_at(now, 1 - axis, gap, line)] = now.lengths[edge_at(now, 1 - axis, gap, source[line])]
    for entity in range(len(now.cluster)):
        line = state.spare[1, line_of(now, axis, entity)]
        proposal.cluster[entity] = cell(now, axis, line, line_of(now, 1 - axis, entity))
    return try_proposal(state, 0.0)


@kernel
def _twist(state: FormState, axis: int) -> bool:
    """Mirror the entities of a run of lines, or shift them one place along."""
    now, stream, places = state.now, state.stream, state.now.size[1 - axis]
    a, b, shift = below(stream, now.size[axis]), below(stream, now.size[axis]), below(stream, 3) - 1
    if places == 1:
        return False
    for entity in range(len(now.cluster)):
        line, place = line_of(now, axis, entity), line_of(now, 1 - axis, entity)
        if min(a, b) <= line <= max(a, b):
            place = (place + shift) % places if shift else places - 1 - place
            state.proposal.cluster[entity] = cell(now, axis, line, place)
    return try_proposal(state, 0.0)


@kernel
def _regraft(state: FormState) -> bool:
    """Slide a fork, with one of its branches, onto a next edge or onto any. Its two other edges become one.

    The Jacobian is the length of the edge that is cut over that of the one that is joined. A graft onto the branch
    itself makes no tree, and is refused as such.
    """
    graph, stream = state.proposal, state.stream
    if graph.size[EDGES] < 5:
        return False
    branch = below(stream, graph.size[EDGES])
    fork = graph.ends[branch, below(stream, 2)]
    one, other = edges_at(graph, fork, branch)
    if one < 0:
        return False
    target = below(stream, graph.size[EDGES])
    if coin(state):
        through = one if coin(state) else other
        target = edges_at(graph, other_end(graph, through, fork), through)[below(stream, 2)]
    if target in (-1, branch, one, other):
        return False
    joined = graph.lengths[length_at(graph, one)] + graph.lengths[length_at(graph, other)]
    whole, far = graph.lengths[length_at(graph, target)], graph.ends[target, 1]
    parts = cut_in_two(whole, stream)
    set_edge(graph, one, other_end(graph, one, fork), other_end(graph, other, fork), joined)
    set_edge(graph, target, graph.ends[target, 0], fork, parts[0])
    set_edge(graph, other, fork, far, parts[1])
    return try_proposal(state, math.log(whole / joined))


@kernel
def rearrange(state: FormState) -> bool:
    form = state.now.size[FORM]
    copy_graph(state.now, state.proposal)
    if form == TREE:
        return _regraft(state)
    axis = below(state.stream, count_axes(form))
    return _twist(state, axis) if count_axes(form) == 2 and coin(state) else _reorder(state, axis)
