"""Every move of irm, ncrp and gp_mixture against enumeration, a flat likelihood and Geweke's test."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import gamma

from tests.support.montecarlo import assert_counts, assert_mean
from tests.support.structures import Functions, Relations, Trees, log_crp
from thali.model import MCMC, Anneal, Domain, Gibbs, Inference, Objects, Relation
from thali.model.jit.random import new_stream
from thali.model.partitions.reseating import PartitionMoves
from thali.model.relations import IRM
from thali.model.relations.links import FILLING, NOT_FILLED, index_links

slow = pytest.mark.slow

TINY = {
    "irm": Relations(),
    "irm_hashed": Relations(share=0.4),
    "irm_filled": Relations((5, 2), usual=0),
    "irm_filled_with_links": Relations((5, 2), usual=1),
    "ncrp": Trees(),
    "ncrp_deep": Trees(depth=3, labelled=1, alpha=0.3),
    "gp_mixture": Functions(),
    "gp_mixture_ungated": Functions(input_sd=None),
}
LARGER = {"irm": Relations((9, 3), 0.2), "ncrp": Trees(8, 3, 6), "gp_mixture": Functions(10)}
MOVES = {
    "gibbs": PartitionMoves(),
    "split_merge": PartitionMoves(gibbs=False, split_merges=6),
    "regraft_and_relabel": PartitionMoves(gibbs=False),
}


def cases(worlds):
    return [
        (name, move) for name in worlds for move in MOVES if move != "regraft_and_relabel" or name.startswith("ncrp")
    ]


def kernel_for(world, data, move):
    return world.chain(data, MCMC() if move == "regraft_and_relabel" else Gibbs()).kernel


def moved(kernel, state, moves, stream):
    state = {name: array.copy() for name, array in state.items()} | {"moves": np.zeros(2, np.int64)}
    return state, sum(kernel.update(state, moves, stream))


@cache
def exact(name):
    world = TINY[name]
    states = world.states()
    return states, *np.transpose([(world.log_prior(s), world.log_likelihood(s, world.data)) for s in states])


def assert_posterior(name, found, inverse_temperature=1.0):
    world, (states, log_priors, log_likelihoods) = TINY[name], exact(name)
    law = np.exp(log_priors + inverse_temperature * log_likelihoods)
    law /= law.sum()
    places = {world.key(state): place for place, state in enumerate(states)}
    visited = np.array([places[world.key(state)] for state in found])
    assert_counts(np.bincount(visited, minlength=len(law)), len(visited), law)
    for summary in (log_priors, log_likelihoods):
        assert_mean(summary[visited], law @ summary)


@slow
def test_both_ways_of_finding_a_block_are_tried():
    hashed = [TINY[name].chain(TINY[name].data).kernel.blocks.hashed for name in ("irm", "irm_hashed")]
    assert hashed == [False, True]


@pytest.mark.parametrize(
    ("name", "filling"), [("irm_hashed", NOT_FILLED), ("irm_filled", 0), ("irm_filled_with_links", 1)]
)
def test_a_relation_that_mostly_has_one_link_lists_only_the_rest(name, filling):
    links = index_links(TINY[name].data)
    assert links.roles[1, FILLING] == filling
    assert (len(links.origins) < len(TINY[name].data) / 2) == (filling != NOT_FILLED)


@slow
@pytest.mark.parametrize("usual", [0, 1])
def test_the_log_joint_of_a_filled_relation_stays_exact_past_64_clusters(usual):
    world, rng = Relations((70, 2), usual=usual), np.random.default_rng(0)
    kernel, stream = world.chain(world.data).kernel, new_stream(rng)
    for moves in (PartitionMoves(gibbs=False, split_merges=20), PartitionMoves(0.001)):
        state, log_joint = moved(kernel, world._state([rng.permutation(70), np.arange(2)]), moves, stream)
        assert log_joint == pytest.approx(world.log_prior(state) + world.log_likelihood(state, world.data))


@slow
@pytest.mark.parametrize("name", TINY)
def test_the_log_joint_is_exact_after_any_sweep(name):
    world, (states, log_priors, log_likelihoods) = TINY[name], exact(name)
    expected = dict(zip(map(world.key, states), log_priors + log_likelihoods, strict=True))
    kernel, stream = world.chain(world.data).kernel, new_stream(np.random.default_rng(0))
    assert np.exp(log_priors).sum() == pytest.approx(1)
    for state in states:
        after, log_joint = moved(kernel, state, PartitionMoves(0.5, split_merges=2), stream)
        assert log_joint == pytest.approx(expected[world.key(after)], abs=1e-7)


@pytest.mark.parametrize("inverse_temperature", [1.0, pytest.param(0.4, marks=slow)])
@pytest.mark.parametrize(
    ("name", "move"), [pytest.param(*case, marks=() if case[0] in LARGER else slow) for case in cases(TINY)]
)
def test_each_move_keeps_the_tempered_posterior(name, move, inverse_temperature):
    world, rng, (states, log_priors, log_likelihoods) = TINY[name], np.random.default_rng(0), exact(name)
    law = np.exp(log_priors + inverse_temperature * log_likelihoods)
    starts = [states[place] for place in rng.choice(len(law), 10_000, p=law / law.sum())]
    kernel, moves, stream = (
        kernel_for(world, world.data, move),
        MOVES[move]._replace(inverse_temperature=inverse_temperature),
        new_stream(rng),
    )
    ends = [moved(kernel, start, moves, stream)[0] for start in starts]
    assert np.mean([world.key(a) != world.key(b) for a, b in zip(starts, ends, strict=True)]) > 0.3
    assert_posterior(name, ends, inverse_temperature)


@slow
@pytest.mark.parametrize("sampler", [Gibbs(20, 19), MCMC(8, 7, init="prior")], ids=["gibbs", "mcmc"])
@pytest.mark.parametrize("name", LARGER)
def test_annealed_chains_reach_the_posterior(name, sampler):
    world, rng = TINY[name], np.random.default_rng(0)
    kernel, temperatures = world.chain(world.data, sampler).kernel, [5, 2, *[1] * sampler.sweeps]
    assert_posterior(name, [kernel.run(kernel.start(rng), temperatures, rng).last for _ in range(1200)])


@slow
@pytest.mark.parametrize(("name", "move"), cases(LARGER))
def test_a_flat_likelihood_gives_the_prior(name, move):
    world, rng, counts = LARGER[name], np.random.default_rng(0), []
    kernel, moves, stream = (
        kernel_for(world, world.data, move),
        MOVES[move]._replace(inverse_temperature=0.0),
        new_stream(rng),
    )
    for _ in range(1000):
        state = world.draw_state(rng)
        for _ in range(8):
            state, _ = moved(kernel, state, moves, stream)
        counts.append(world.n_clusters(state))
    alpha = world.model.alpha
    assert_mean(counts, sum((alpha / (alpha + np.arange(size))).sum() for size in world.top_sizes), within=0.3)


@slow
@pytest.mark.parametrize(("name", "move"), cases(LARGER))
def test_geweke(name, move):
    """Data given the state, then the state given the data, in turn, keep the joint distribution."""
    world, rng, changes = LARGER[name], np.random.default_rng(0), []
    stream = new_stream(rng)
    for _ in range(400):
        state = first = world.draw_state(rng)
        gain = 0.0
        for _ in range(2):
            kernel = kernel_for(world, world.draw_data(state, rng), "gibbs")
            gain -= moved(kernel, state, PartitionMoves(gibbs=False), stream)[1]
            kernel.all_moves = move == "regraft_and_relabel"
            for _ in range(3):
                state, log_joint = moved(kernel, state, MOVES[move], stream)
            gain += log_joint
        changes.append((gain, world.n_clusters(state) - world.n_clusters(first)))
    for what, values in zip(("the gain in log joint", "the gain in clusters"), np.transpose(changes), strict=True):
        assert_mean(values, 0, what, within=1.5)


@slow
@pytest.mark.parametrize("world", [Functions(4), Relations((3, 1))], ids=["gp_mixture", "irm"])
def test_an_inferred_alpha_has_its_exact_mean(world):
    states, rng, members = world.states(), np.random.default_rng(0), world.top_sizes[0]
    terms = [(state["labels"][:members], np.exp(world.log_likelihood(state, world.data))) for state in states]

    def moment(alpha, power):
        return alpha**power * gamma.pdf(alpha, 2, scale=1 / 3) * sum(np.exp(log_crp(z, alpha)) * p for z, p in terms)

    mass, first = (quad(moment, 0, 20, (power,), epsabs=0)[0] for power in (0, 1))
    kernel = replace(world.model, alpha_prior=[2, 3]).infer(world.data, Inference(MCMC(init="prior"))).kernel
    ends = [kernel.measure(kernel.run(kernel.start(rng), np.ones(12), rng).last) for _ in range(1000)]
    assert_mean([end.get("alpha") or end["alpha person"] for end in ends], first / mass, within=0.1)


@slow
@pytest.mark.parametrize("name", LARGER)
def test_results_do_not_depend_on_chunks(name):
    world, found = LARGER[name], []
    for chunk in (40, 3):
        chain = world.model.infer(world.data, Inference(MCMC(40), Anneal("linear", 4)))
        state = chain.init(np.random.default_rng(0))
        for _ in range(0, 40, chunk):
            state = world.model.infer(world.data, chain.inference).advance(state, chunk)
        found.append(chain.collect(state))
    np.testing.assert_equal(vars(found[0]), vars(found[1]))
    assert found[0].moves["split_merge"][1] > 0
    assert list(found[0].best_partitions) == list(chain.kernel.members())


@slow
def test_the_search_splits_clusters_that_only_pay_when_split_together():
    """Two moieties, each of two ages. Links between moieties depend on whether ages agree, so no age shows alone."""
    rng, people = np.random.default_rng(0), np.arange(48)
    moiety, age = people % 2, people // 2 % 2
    chances = np.where(np.equal.outer(moiety, moiety), 0.02, np.where(np.equal.outer(age, age), 0.95, 0.45))
    rows = [[0, i, j, rng.random() < chances[i, j]] for i in people for j in people]
    domains, relations = (Domain("person", tuple(map(str, people))),), (Relation("likes", (0, 0)),)
    chain = IRM().infer(Objects(np.array(rows), kind="relation", domains=domains, relations=relations), Inference())
    starts = [chain.kernel.start(np.random.default_rng(seed))["labels"] for seed in range(10)]
    assert sum(np.array_equal(labels, people % 4) for labels in starts) >= 9
