"""A structure in the middle of a sweep, and the Metropolis-Hastings decision that every move ends with."""

import math
from typing import NamedTuple

import numpy as np

from thali.model.forms.data import FormData
from thali.model.forms.graph import CLUSTERS, CLUSTERS_PER_ENTITY, COLUMNS, EDGES, FORM, ROWS, TREE, Graph, blank_graph
from thali.model.forms.lattice import fills_its_lines, log_symmetries, rank_lattice
from thali.model.forms.likelihood import Elimination, log_likelihood, new_elimination, plan
from thali.model.forms.tree import rank_tree
from thali.model.jit.decorators import inlined, kernel
from thali.model.jit.random import below, uniform

LOG_THETA, MEAN_LENGTH, BETA, LIKELIHOOD, PRIOR, JOINT = range(6)  # the entries of `FormState.scalars`


class FormState(NamedTuple):
    now: Graph
    proposal: Graph
    data: FormData
    work: Elimination
    scalars: np.ndarray
    spare: np.ndarray  # (2, clusters) integers
    stream: np.ndarray


def new_state(data: FormData, theta: float, mean_length: float) -> FormState:
    entities = len(data.vectors)
    scalars = np.array([math.log(theta), mean_length, 1, 0, 0, 0], float)
    spare = np.zeros((2, CLUSTERS_PER_ENTITY * entities), np.int64)
    graphs = blank_graph(entities), blank_graph(entities)
    return FormState(*graphs, data, new_elimination(data), scalars, spare, np.zeros(4, np.uint64))


@inlined
def count_lengths(graph: Graph) -> int:
    return len(graph.cluster) + 1 + graph.size[EDGES]


@kernel
def copy_graph(source: Graph, target: Graph) -> None:
    for i in range(len(source.size)):
        target.size[i] = source.size[i]
    for i in range(len(source.cluster)):
        target.cluster[i] = source.cluster[i]
    for i in range(source.size[EDGES]):
        target.ends[i, 0], target.ends[i, 1] = source.ends[i, 0], source.ends[i, 1]
    for i in range(count_lengths(source)):
        target.lengths[i] = source.lengths[i]


@kernel
def log_layouts(graph: Graph) -> float:
    size = graph.size
    return 0.0 if size[FORM] == TREE else log_symmetries(size[FORM], size[COLUMNS], size[ROWS])


@kernel
def log_prior(graph: Graph, scalars: np.ndarray) -> float:
    """Of one layout of a valid structure, but for its form's normaliser."""
    total, size = 0.0, graph.size
    for i in range(count_lengths(graph)):
        total += graph.lengths[i]
    lengths = total / scalars[MEAN_LENGTH] + count_lengths(graph) * math.log(scalars[MEAN_LENGTH])
    counted = size[CLUSTERS] // 2 + 1 if size[FORM] == TREE else size[CLUSTERS]  # a tree's leaves
    return counted * scalars[LOG_THETA] - log_layouts(graph) - lengths


@kernel
def prepare(state: FormState, graph: Graph) -> bool:
    """Plan the likelihood of this graph, unless it breaks the rules of its form."""
    if graph.size[FORM] == TREE:
        if not rank_tree(graph, state.work.rank, state.spare[0], state.spare[1]):
            return False
    elif fills_its_lines(graph, state.spare[0]):
        rank_lattice(graph, state.work.rank)
    else:
        return False
    plan(graph, state.work)
    return True


@kernel
def accepts(state: FormState, graph: Graph, log_proposal_ratio: float) -> bool:
    """Whether to take this prepared graph. If so, the state's log prior and log likelihood become its own."""
    scalars = state.scalars
    prior, likelihood = log_prior(graph, scalars), log_likelihood(graph, state.data, state.work)
    log_ratio = log_proposal_ratio + prior - scalars[PRIOR] + scalars[BETA] * (likelihood - scalars[LIKELIHOOD])
    if not (math.log(uniform(state.stream)) < log_ratio and math.isfinite(likelihood)):
        return False
    scalars[PRIOR], scalars[LIKELIHOOD] = prior, likelihood
    return True


@kernel
def try_proposal(state: FormState, log_proposal_ratio: float) -> bool:
    """The ratio is that of the way back to the way there, times the Jacobian."""
    if not (prepare(state, state.proposal) and accepts(state, state.proposal, log_proposal_ratio)):
        return False
    copy_graph(state.proposal, state.now)
    return True


@inlined
def coin(state: FormState) -> bool:
    return uniform(state.stream) < 0.5


@kernel
def similar_pair(state: FormState) -> tuple[int, int]:
    """Two entities, more often near each other in the data. The structure plays no part, so no ratio needs them."""
    entities = len(state.now.cluster)
    one = below(state.stream, entities)
    return state.data.nearest[one, min(int(entities ** uniform(state.stream)), entities - 1) - 1], one
