"""Runs that are resampled on a person's responses, against the forward algorithm; and the logs of their estimates."""

import numpy as np
import pytest

from thali.analysis.fitting.guided import BLOCK, LONGEST_BLOCK, follow
from thali.analysis.fitting.stochastic_fit import combine_measures

TRIALS, SWITCH = 90, 0.05
# The chance of a response of 1 in each of two states. They agree for long stretches, in which blocks grow.
CHANCES = np.where((np.arange(TRIALS) % 45 >= 33)[:, None], [0.15, 0.9], [0.5, 0.52])


class Switching:
    def __init__(self, count, rng):
        self.rng, self.states, self.blocks = rng, np.zeros(count, int), []

    def present(self, trials):
        self.blocks.append(trials)
        ones = []
        for trial in trials:
            self.states = self.states ^ (self.rng.random(len(self.states)) < SWITCH)
            ones.append(CHANCES[trial, self.states])
        return np.log([1 - np.array(ones), ones]).T

    def select(self, ancestors):
        self.states = self.states[ancestors]


def forward(responses):
    mass = np.array([1.0, 0.0])
    for trial in range(TRIALS):
        mass = (1 - SWITCH) * mass + SWITCH * mass[::-1]
        if trial in responses:
            mass = mass * (CHANCES[trial] if responses[trial] else 1 - CHANCES[trial])
    return mass.sum()


@pytest.mark.parametrize("answered", [np.arange(TRIALS), np.r_[30:40, 71:87:2]], ids=["all", "with gaps"])
def test_blocks_of_changing_length_leave_no_bias(answered):
    rng, count = np.random.default_rng(0), 12
    responses = rng.binomial(1, CHANCES[answered, 1])
    exact, ratios, lengths = forward(dict(zip(answered, responses, strict=True))), [], set()

    def weigh(forecasts, own):
        return forecasts[np.arange(len(forecasts)), responses[own]].sum(0)

    for _ in range(600):
        learners = Switching(count, rng)
        paths, log_weights = follow(learners, count, answered, weigh, rng)
        ratios.append(np.exp(log_weights + weigh(paths, slice(None))).sum() / exact)
        assert [trial for block in learners.blocks for trial in block] == list(range(answered[-1] + 1))
        lengths |= set(map(len, learners.blocks))
    error = np.std(ratios) / np.sqrt(len(ratios))
    assert {BLOCK, LONGEST_BLOCK} <= lengths
    assert error < 0.04
    assert np.mean(ratios) == pytest.approx(1, abs=3.5 * error)


@pytest.mark.parametrize("spread", [0.3, 1, 3])
def test_the_bias_of_a_sum_over_sessions_is_within_two_of_its_errors(spread):
    """Each simulation estimates a likelihood of 1 without bias, so the sum of the logs is 0."""
    logs = np.random.default_rng(0).normal(-(spread**2) / 2, spread, (200, 100, 4))
    sums, errors = np.transpose([(own.sum(), error) for own, error in (combine_measures(x, True) for x in logs)])
    assert 0.5 < np.sqrt(np.mean((sums / errors) ** 2)) < 2
