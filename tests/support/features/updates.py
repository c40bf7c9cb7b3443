"""Running one update at a time, and checking that it leaves a distribution as it is."""

import numpy as np

from tests.support.montecarlo import assert_mean
from thali.model.features.shared.edits import table
from thali.model.jit.random import new_stream

EDITS = {name: table.edit_codes({name: 1})[0] for name in table.EDITS.moves}


def apply(kernel, draw, rng, edits=(), gibbs=False, temperature=1.0):
    """Each edit goes either way with equal chance."""
    kinds = np.array([EDITS[name] for name in edits], np.int64) + rng.integers(2, size=len(edits))
    return kernel.step(draw, temperature, gibbs, kinds, new_stream(rng))[0]


def assert_invariant(trial, statistics, trials):
    """`trial` gives a draw from the target, and the same after some updates. Statistics must move, but not drift."""
    changes = np.array([np.subtract(*map(statistics, trial())) for _ in range(trials)])
    assert (np.abs(changes) > 1e-6).any(1).mean() > 0.1, "the update hardly moves"
    for i, change in enumerate(changes.T):
        assert_mean(change.round(6), 0, f"the drift of statistic {i}")


def chain_means(kernel, statistics, advance, chains=30, steps=150):
    """(statistics, chains), each chain from a draw of the prior and with its first fifth dropped."""
    means = []
    for seed in range(chains):
        rng, seen = np.random.default_rng(seed), []
        draw = kernel.first(rng)
        for _ in range(steps):
            draw = advance(draw, rng)
            seen.append(statistics(draw))
        means.append(np.mean(seen[steps // 5 :], axis=0))
    return np.transpose(means)
