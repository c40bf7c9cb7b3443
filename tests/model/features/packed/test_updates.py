"""Every update, alone and in the mix: invariance, a flat likelihood, exact posteriors and Geweke's test."""

from functools import cache

import numpy as np
import pytest
from scipy.stats import poisson

from tests.support.features import exact
from tests.support.features.helpers import FIXED, make_model, only, pictures, run_schedule
from tests.support.features.reference import MISSING
from tests.support.features.worlds import World, assert_no_drift, draw_data, draw_states, statistics, update
from tests.support.montecarlo import assert_law, assert_mean
from thali.model.features.packed.moves.table import MOVES
from thali.model.features.shared.draws import featureless
from thali.model.features.shared.schedule import gibbs_schedule, mcmc_schedule, refresh_schedule

slow = pytest.mark.slow

PRIORS = np.array([[3.0, 2.5], [2.0, 10.0], [6.0, 2.0], [3.0, 5.0]])
# A width of three has shifts that are not their own inverses.
WORLDS = {"ibp": World((3, 1, 3), "none"), "tibp": World((3, 1, 3), "horizontal")}
# Mirror images and shifts of three pixels are the smallest group in which the order of two elements matters.
WORLDS["mirrored"] = World((3, 1, 3), "horizontal mirrored", hidden=(1, 8))
LARGER_WORLDS = {
    "ibp": World((5, 2, 3), "none", (1.0, 0.03, 0.95, 0.25)),
    "tibp": World((4, 2, 3), "both", (0.9, 0.03, 0.95, 0.3)),
    "mirrored": World((3, 3, 3), "both turned mirrored", (0.9, 0.03, 0.95, 0.3), hidden=(0, 4, 13, 20)),
}

ALONE = {
    "owners": only(owners=True),
    "placements": only(placements=True),
    "singletons": only(singletons=True),
    "images": only(images=True),
    "parameters": only(priors=PRIORS, parameters=True),
    **{name: only({name: {"regroup": 12, "flip": 8}.get(name, 2)}) for name in MOVES.moves},
}
MIXES = {
    "gibbs": lambda world: gibbs_schedule(MOVES, FIXED, 0),
    "gibbs_split_merge": lambda world: gibbs_schedule(MOVES, FIXED, 2),
    "mcmc": lambda world: mcmc_schedule(MOVES, FIXED, 1, len(world.shifts) > 1),
    "mcmc_priors": lambda world: mcmc_schedule(MOVES, PRIORS, 1, len(world.shifts) > 1),
    "refresh": lambda world: refresh_schedule(MOVES, PRIORS, len(world.shifts) > 1),
}
NEED_SHIFTS = ("placements", *(name for name, move in MOVES.moves.items() if move.tries_with_shifts and not move.tries))
REACH_EVERY_STATE = ("birth_death", "gibbs", "gibbs_split_merge", "mcmc")


def cases(names):
    pairs = [(model, name) for name in names for model in WORLDS if model != "ibp" or name not in NEED_SHIFTS]
    return pytest.mark.parametrize(("model", "name"), pairs)


def choose(world, name):
    schedule = ALONE[name] if name in ALONE else MIXES[name](world)
    return world._replace(priors=schedule.priors), schedule


@cache
def joint_draws(shape, translations, parameters, hidden, inferred, count, inverse_temperature):
    world, rng = World(shape, translations, parameters, PRIORS if inferred else FIXED, hidden), np.random.default_rng(1)
    states = draw_states(world, count, rng)
    data, weights = draw_data(world, states, rng, inverse_temperature)
    return states, data, weights, statistics(world, states, data)


def check_invariance(world, name, count, inverse_temperature=1.0, sweeps=3):
    world, schedule = choose(world, name)
    states, data, weights, before = joint_draws(
        *world[:3], world.hidden, world.priors.any(), count, inverse_temperature
    )
    states, moves = update(world, schedule, states, data, np.random.default_rng(2), inverse_temperature, sweeps)
    assert_no_drift(before, statistics(world, states, data), weights)
    if name in ALONE:
        assert (moves[schedule.tries > 0, :, 1] > 200).all(), "a direction was accepted too seldom to be tested"
    return states


@cases([*ALONE, "mcmc_priors"])
def test_the_posterior_is_invariant(model, name):
    check_invariance(WORLDS[model], name, 12_000, sweeps=3 if name in ALONE else 1)


@slow
@cases([*ALONE, "mcmc_priors"])
def test_a_tempered_posterior_is_invariant(model, name):
    check_invariance(WORLDS[model], name, 30_000, inverse_temperature=0.4)


@slow
@cases([*ALONE, "mcmc"])
def test_sharper_posteriors_of_more_objects_are_invariant(model, name):
    check_invariance(LARGER_WORLDS[model], name, 3000, sweeps=60 if name == "regroup" else 12)


@slow
@pytest.mark.parametrize("name", ["split_merge", "recombine", "regroup"])
def test_moves_between_few_inky_features_are_invariant(name):
    """Here pairs often have no common owner, and their images overlap enough for the alignment to matter."""
    check_invariance(World((2, 5, 1), "vertical", (0.8, 0.02, 0.95, 0.5)), name, 60_000, sweeps=8)


@slow
@cases(ALONE)
def test_a_flat_likelihood_keeps_the_prior(model, name):
    world = WORLDS[model]
    states = check_invariance(world, name, 15_000, inverse_temperature=0.0, sweeps=4)
    assert_mean(np.diff(states.starts) - states.parameters[:, 0] * world.harmonic, 0, "K − α H_N", within=0.08)


def from_nothing(world, count):
    return featureless(np.tile(world.parameters, (count, 1)), world.shape[0], 1)


@cases(REACH_EVERY_STATE)
def test_a_flat_likelihood_leads_to_the_prior(model, name):
    world, schedule = choose(WORLDS[model], name)
    objects, rng = pictures("110", "011", "111"), np.random.default_rng(3)
    sweeps = 60 if name in ALONE else 20
    record = run_schedule(
        schedule, objects, world.translations, from_nothing(world, 500), rng, sweeps, temperature=np.inf
    )
    mean = world.parameters[0] * world.harmonic
    assert_law(np.diff(record.last.starts), poisson.pmf(range(30), mean))
    assert_mean(record.traces[:, -sweeps // 4 :, 0].mean(1), mean, "K", within=0.4)


def check_exact(world, schedule, chains, sweeps):
    objects, rng = pictures("110", "011", "111").astype(np.int8), np.random.default_rng(4)
    objects.flat[list(world.hidden)] = MISSING
    settings = dict(zip(("alpha", "epsilon", "lam", "theta"), world.parameters, strict=True))
    law = exact.law_of_k(make_model(world.translations, **settings), objects)
    record = run_schedule(schedule, objects, world.translations, from_nothing(world, chains), rng, sweeps)
    kept = record.traces[:, 40:, 0]
    assert_mean(kept.mean(1), law @ np.arange(len(law)), "K", within=0.15)
    for k in range(1, 6):
        assert_mean((kept == k).mean(1), law[k], f"P(K = {k})")


@slow
@cases(REACH_EVERY_STATE[1:])
def test_a_mix_finds_the_exact_law_of_k(model, name):
    check_exact(*choose(WORLDS[model], name), chains=100, sweeps=400)


@slow
@cases(MOVES.moves)
def test_a_move_beside_gibbs_finds_the_exact_law_of_k(model, name):
    """The move is tried several times a sweep, so that Gibbs cannot hide its faults."""
    check_exact(
        WORLDS[model], gibbs_schedule(MOVES, FIXED, 0)._replace(tries=3 * ALONE[name].tries), chains=80, sweeps=300
    )


@slow
def test_births_and_deaths_find_the_exact_mean_of_k_where_companions_matter():
    """With so little noise a new feature must take its pixels from others, so the choice of those sways the ratio."""
    objects, world = pictures("1100", "1010", "1001"), World((3, 1, 4), "none", (2.0, 0.001, 0.999, 0.4))
    law = exact.law_of_k(make_model("none", alpha=2.0, epsilon=0.001, lam=0.999, theta=0.4), objects)
    start, rng = from_nothing(world, 100), np.random.default_rng(0)
    record = run_schedule(only({"birth_death": 10}), objects, "none", start, rng, 1300)
    assert_mean(record.traces[:, 100:, 0].mean(1), law @ np.arange(len(law)), "K", within=0.04)


@slow
@cases([*ALONE, *MIXES])
def test_geweke(model, name):
    """Updating the state and redrawing the data, in turn, keeps the joint prior."""
    world, schedule = choose(WORLDS[model], name)
    states, data, _, before = joint_draws(*world[:3], world.hidden, world.priors.any(), 12_000, 1.0)
    rng = np.random.default_rng(5)
    for _ in range(3):
        states, _ = update(world, schedule, states, data, rng)
        data, _ = draw_data(world, states, rng)
    assert_no_drift(before, statistics(world, states, data))
