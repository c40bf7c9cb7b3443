"""The Markov chain runner and the temperature schedules, on a kernel that only counts."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.features.helpers import assert_same_posterior, finish, finish_in_chunks
from thali.model import Anneal, Features, Gibbs, Inference, Kernel, MarkovChain
from thali.model.generator import load_generator, save_generator
from thali.model.settings import SCHEDULES

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
COOLING = [name for name in SCHEDULES if name != "none"]


class Counter(Kernel):
    def __init__(self):
        self.temperatures = []

    def start(self, rng):
        return {"sweep": np.array(0), "log_joint": np.array(0.0)}

    def sweep(self, draw, temperature, rng):
        self.temperatures.append(temperature)
        return {"sweep": draw["sweep"] + 1, "log_joint": np.array(float(rng.integers(5, dtype=np.uint32)))}

    def measure(self, draw):
        return {name: float(value) for name, value in draw.items()}

    def features(self, draw):
        return Features(draw["sweep"], draw["log_joint"])


@st.composite
def inferences(draw):
    burn_in, kept, thin = draw(st.integers(0, 20)), draw(st.integers(1, 30)), draw(st.integers(1, 7))
    anneal = Anneal(draw(st.sampled_from(list(SCHEDULES))), 5)
    return Inference(Gibbs(burn_in + kept, burn_in, thin), anneal, draw(st.integers(0, 8)), draw(st.integers(0, 8)))


@seeded
@given(inferences())
def test_what_is_kept(inference):
    kernel, chain = Counter(), inference.sampler
    posterior = finish(MarkovChain(kernel, inference))
    kept = list(range(chain.burn_in + 1, chain.sweeps + 1, chain.thin))
    assert posterior.traces["sweep"].tolist() == kept
    assert kernel.temperatures == inference.anneal.temperatures(0, chain.sweeps, chain.burn_in).tolist()
    assert set(kernel.temperatures[chain.burn_in :]) == {1}
    for sweeps, most in [
        ([draw["sweep"] for draw in posterior.draws], inference.draws),
        ([features.owners for features in posterior.feature_draws], inference.feature_draws),
    ]:
        places = [kept.index(sweep) for sweep in sweeps]
        assert len(set(places)) == len(places) == min(most, len(kept))
        assert not places or (places[-1] == len(kept) - 1 and np.ptp(np.diff([-1, *places])) <= 1)


def test_the_best_draw_is_the_first_highest_after_burn_in():
    posterior = finish(MarkovChain(Counter(), Inference(Gibbs(60, 20))))
    first = posterior.traces["log_joint"].argmax()
    assert posterior.best_log_joint == posterior.traces["log_joint"][first]
    assert posterior.best_features.owners == posterior.traces["sweep"][first]


@seeded
@given(inferences(), st.lists(st.integers(0, 15), max_size=4))
def test_chunks_and_files_change_nothing(inference, chunks):
    whole = finish(MarkovChain(Counter(), inference))
    assert_same_posterior(whole, finish_in_chunks(lambda: MarkovChain(Counter(), inference), chunks))


def test_burn_in_is_a_fifth_by_default():
    assert finish(MarkovChain(Counter(), Inference(Gibbs(50)))).traces["sweep"][0] == 11


@pytest.mark.parametrize("schedule", COOLING)
@pytest.mark.parametrize("burn_in", [1, 2, 7, 100])
def test_a_schedule_falls_from_its_start_to_one_within_burn_in(schedule, burn_in):
    temperatures = Anneal(schedule, 20).temperatures(0, burn_in + 5, burn_in)
    assert temperatures[0] == pytest.approx(20)
    assert (np.diff(temperatures)[temperatures[:-1] > 1] < 0).all()
    assert (temperatures[burn_in - burn_in // 5 :] == 1).all()


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [("linear", 8.5), ("geometric", 4), ("logarithmic", 16 / (1 + 15 * np.log(5) / np.log(9)))],
)
def test_the_temperature_half_way_through_cooling(schedule, expected):
    assert Anneal(schedule, 16).temperatures(4, 5, 10) == pytest.approx([expected])


@pytest.mark.parametrize(
    ("anneal", "burn_in"), [(Anneal("none", 9), 10), (Anneal("linear"), 10), (Anneal("linear", 9), 0)]
)
def test_nothing_is_annealed_without_a_schedule_a_start_and_a_burn_in(anneal, burn_in):
    assert (anneal.temperatures(0, 20, burn_in) == 1).all()


def test_a_saved_generator_goes_on_where_it_stopped():
    rng = np.random.default_rng(0)
    rng.integers(9, dtype=np.uint32)  # leaves half a word unused
    assert load_generator(save_generator(rng)).bit_generator.state == rng.bit_generator.state


@seeded
@given(inferences(), st.integers(1, 40))
def test_an_extension_is_the_end_of_one_long_chain(inference, more):
    first, chain = MarkovChain(Counter(), inference), inference.sampler
    final = first.final_state(first.advance(first.init(np.random.default_rng(5)), first.steps))
    assert set(final) == {"rng", "now/sweep", "now/log_joint"}
    later = first.extension(more)
    found = later.collect(later.advance(later.init_from(final), later.steps))
    assert first.kernel.temperatures[chain.sweeps :] == [1] * more and first.steps == chain.sweeps
    whole = replace(inference, sampler=replace(chain, sweeps=chain.sweeps + more, burn_in=chain.sweeps))
    long = MarkovChain(Counter(), whole)
    assert_same_posterior(found, long.collect(long.advance(long.init(np.random.default_rng(5)), long.steps)))
