"""Every update of the general engine, with every part: invariance, a flat likelihood, Geweke, and exact posteriors."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.stats import poisson

from tests.support.features import exact
from tests.support.features.general import CASES, draw_data, draw_states, only, statistics, update
from tests.support.features.worlds import assert_no_drift
from tests.support.montecarlo import assert_law, assert_mean
from thali.model import MCMC, Gibbs
from thali.model.features.general.engine import GeneralEngine
from thali.model.features.general.moves.table import MOVES
from thali.model.features.shared.draws import featureless
from thali.model.jit.random import new_stream

slow = pytest.mark.slow

PRIORS = {"alpha_prior": [3, 2.5], "epsilon_prior": [2, 10], "lam_prior": [6, 2], "theta_prior": [3, 5]}
ALONE = {
    "owners": only(owners=True),
    "types": only(placements=True),
    "singletons": only(singletons=True),
    "images": only(images=True),
    **{name: only({name: {"split_merge": 3, "regrow": 1}.get(name, 2)}) for name in MOVES.moves},
}
MIXES = {"gibbs": Gibbs(), "mcmc": MCMC()}


def cases(*names):
    pairs = [(part, name) for name in names for part in CASES if (part, name) != ("contiguity", "types")]
    return pytest.mark.parametrize(("part", "name"), pairs)


def schedule_of(case, name):
    return ALONE[name] if name in ALONE else GeneralEngine(case.model.spec(), case.objects).schedule(MIXES[name])


@cache
def joint_draws(part, count, inverse_temperature):
    rng = np.random.default_rng(1)
    states = draw_states(CASES[part], count, rng)
    data, weights = draw_data(CASES[part], states, rng, inverse_temperature)
    return states, data, weights, statistics(CASES[part], states, data)


def check_invariance(part, name, count, inverse_temperature, sweeps):
    case, (states, data, weights, before) = CASES[part], joint_draws(part, count, inverse_temperature)
    states, moves = update(
        case, schedule_of(case, name), states, data, np.random.default_rng(2), inverse_temperature, sweeps
    )
    assert_no_drift(before, statistics(case, states, data), weights)
    assert (moves[schedule_of(case, name).tries > 0, :, 1] > 200).all(), (
        "a direction was accepted too seldom to be tested"
    )


@pytest.mark.parametrize("name", ALONE)
def test_the_posterior_is_invariant(name):
    check_invariance("types", name, 8000, inverse_temperature=1.0, sweeps=2)


@slow
@cases(*ALONE)
def test_a_flat_likelihood_keeps_the_prior(part, name):
    check_invariance(part, name, 8000, inverse_temperature=0.0, sweeps=2)


@slow
@cases(*ALONE, "mcmc")
def test_geweke(part, name):
    """Updating the state and redrawing the data, in turn, keeps the joint prior."""
    case, rng = CASES[part], np.random.default_rng(5)
    states, data, _, before = joint_draws(part, 12_000, 1.0)
    states, _ = update(case, schedule_of(case, name), states, data, rng, sweeps=1 if name in MIXES else 2)
    data, _ = draw_data(case, states, rng)
    states, _ = update(case, schedule_of(case, name), states, data, rng, sweeps=1 if name in MIXES else 2)
    assert_no_drift(before, statistics(case, states, data))


@slow
@pytest.mark.parametrize("name", MOVES.moves)
def test_a_sharp_posterior_is_invariant(name):
    """With little noise, a proposal that heeds the data is far from the prior, so errors in its density show."""
    case, rng = CASES["types"], np.random.default_rng(7)
    case = case._replace(model=replace(case.model, alpha=0.8, epsilon=0.01, lam=0.98))
    states = draw_states(case, 12_000, rng)
    data, _ = draw_data(case, states, rng)
    moved, _ = update(case, ALONE[name], states, data, rng, sweeps=16 // int(ALONE[name].tries.sum()))
    assert_no_drift(statistics(case, states, data), statistics(case, moved, data))


@slow
@cases("mcmc")
def test_a_tempered_posterior_is_invariant(part, name):
    check_invariance(part, name, 12_000, inverse_temperature=0.4, sweeps=1)


@slow
@pytest.mark.parametrize("part", ["types", "clipped_with_a_label_and_gaps"])
def test_geweke_with_inferred_parameters(part):
    case, rng = CASES[part], np.random.default_rng(6)
    case = case._replace(model=replace(case.model, **PRIORS | ({"theta_prior": None} if case.model.coupling else {})))
    states = draw_states(case, 8000, rng)
    data, _ = draw_data(case, states, rng)
    before = statistics(case, states, data)
    for _ in range(2):
        states, _ = update(case, schedule_of(case, "gibbs"), states, data, rng)
        data, _ = draw_data(case, states, rng)
    assert_no_drift(before, statistics(case, states, data))


def from_nothing(case, schedule, chains, sweeps, temperature=1.0):
    """The number of features after each sweep."""
    spec, rng = case.model.spec(), np.random.default_rng(3)
    empty = featureless(np.tile(spec.values, (chains, 1)), len(case.objects.values), 1)
    engine = GeneralEngine(spec, case.objects)
    return engine.sweep(new_stream(rng), schedule, empty, np.full(sweeps, temperature)).traces[:, :, 0].astype(int)


@slow
@cases("birth_death", *MIXES)
def test_a_flat_likelihood_leads_to_the_prior(part, name):
    case = CASES[part]
    mean = case.model.alpha * float(exact.owner_rates(3, *case.model.spec().ibp_prior) @ [0, 3, 3, 1])
    counts = from_nothing(case, schedule_of(case, name), 300, 40, np.inf)
    assert_law(counts[:, -1], poisson.pmf(range(30), mean))
    assert_mean(counts[:, 20:].mean(1), mean, "K", within=0.4)


@slow
@cases(*MIXES, *MOVES.moves)
def test_the_exact_law_of_k_is_found(part, name):
    """A single move is tried several times beside each Gibbs sweep, so that Gibbs cannot hide its faults."""
    case, law = CASES[part], exact.law_of_k(CASES[part].model, CASES[part].objects)
    schedule = (
        schedule_of(case, name) if name in MIXES else schedule_of(case, "gibbs")._replace(tries=2 * ALONE[name].tries)
    )
    kept = from_nothing(case, schedule, 60, 300)[:, 30:]
    assert_mean(kept.mean(1), law @ np.arange(len(law)), "K", within=0.2)
    for k in range(1, 6):
        assert_mean((kept == k).mean(1), law[k], f"P(K = {k})")
