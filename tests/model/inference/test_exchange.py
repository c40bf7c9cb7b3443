"""Replica exchange and the pilots, on a kernel whose modes no single replica crosses, and on real ones."""

import numpy as np
import pytest
from scipy.special import softmax

from tests.support.features import exact as exact_features
from tests.support.features.helpers import assert_same_posterior, finish, finish_in_chunks, make_model, pictures
from tests.support.mixtures import exact
from tests.support.montecarlo import assert_counts, assert_mean
from thali.model import MCMC, Anneal, Gibbs, Inference, Kernel, MarkovChain, Objects, SettingError
from thali.model.inference import exchange, pilots
from thali.model.inference.exchange import SweepEffort
from thali.model.inference.kernel import nest, unnest
from thali.model.mixtures import CRPMixture

slow = pytest.mark.slow
VALLEY = np.array([0.0, -12, -24, -12, 1])


class Walk(Kernel):
    """Metropolis steps between neighbours on a line, under an even prior."""

    random_start = True

    def __init__(self, log_likelihoods=VALLEY, seconds=np.inf):
        self.logs, self.seconds = log_likelihoods, seconds

    def start(self, rng):
        return {"x": np.array(rng.integers(len(self.logs)))}

    def sweep(self, draw, temperature, rng):
        x = int(draw["x"])
        y = min(max(x + 2 * (rng.random() < 0.5) - 1, 0), len(self.logs) - 1)
        return {"x": np.array(y if -rng.exponential() < (self.logs[y] - self.logs[x]) / temperature else x)}

    def measure(self, draw):
        return {"x": float(draw["x"]), "log_joint": self.log_likelihood(draw)}

    def log_likelihood(self, draw):
        return float(self.logs[draw["x"]])

    def seconds_per_pass(self, draw):
        return self.seconds


def ladder(kernel, places, gaps, rounds, rng):
    draw = exchange.with_effort({"x": np.array(places[0])}, SweepEffort(len(places), 1), kernel, rng)
    extra = {"gaps": gaps, "rounds": np.array(rounds)} | {f"{i}/x": np.array(x) for i, x in enumerate(places) if i}
    return draw | nest(exchange.EXTRA, extra)


def places_of(draw):
    extra = unnest(exchange.EXTRA, draw)
    return [int(draw["x"]), *(int(extra[f"{i}/x"]) for i in range(1, 1 + len(extra["gaps"])))]


@pytest.mark.parametrize("temperature", [1.0, 2.5, 1e12], ids=["exact", "annealed", "flat"])
def test_every_replica_keeps_its_own_target(temperature):
    kernel, gaps, rng = Walk(np.array([0.0, -3, 1, -1.5])), np.array([0.5, 0.9]), np.random.default_rng(0)
    laws = softmax(np.outer(np.exp([0, -0.5, -1.4]) / temperature, kernel.logs), 1)
    starts = np.transpose([rng.choice(4, 3000, p=law) for law in laws])
    runs = [
        exchange.run(kernel, ladder(kernel, each, gaps, i, rng), np.full(2, temperature), 0, rng)
        for i, each in enumerate(starts)
    ]
    assert sum(run.moves["swap"][1] for run in runs) > 3000
    ends = np.array([places_of(run.last) for run in runs])
    joint = np.bincount(np.ravel_multi_index(ends.T, (4, 4, 4)), minlength=64)
    assert_counts(joint, 3000, np.einsum("i,j,k->ijk", *laws))


@slow
def test_geweke():
    """The first replica and its data come from their joint prior, and the hotter one from its target given the data."""
    chances, rng, agreement = np.array([0.1, 0.5, 0.85]), np.random.default_rng(0), []
    for _ in range(6000):
        x = rng.integers(3)
        for rounds in range(2):
            heads = rng.binomial(6, chances[x])
            kernel = Walk(heads * np.log(chances) + (6 - heads) * np.log1p(-chances))
            hot = rng.choice(3, p=softmax(kernel.logs * np.exp(-1)))
            x = int(exchange.run(kernel, ladder(kernel, [x, hot], np.ones(1), 2 * rounds, rng), [1], 0, rng).last["x"])
        agreement.append((x, heads))
    x, heads = np.transpose(agreement)
    assert_counts(np.bincount(x), 6000, np.full(3, 1 / 3))
    assert_mean((heads - 6 * chances[x]) ** 2 - 6 * chances[x] * (1 - chances[x]), 0, within=0.2)


@slow
def test_replicas_cross_a_valley_that_one_chain_cannot():
    def shares(settings):
        return [(finish(MarkovChain(Walk(), Inference(settings)), seed).traces["x"] > 2).mean() for seed in range(12)]

    assert set(shares(MCMC(1500, passes=6))) == {0, 1}
    assert_mean(shares(MCMC(1500, replicas=6, passes=6)), softmax(VALLEY)[3:].sum(), within=0.35)


def test_the_ladder_is_tuned_in_burn_in_and_never_after():
    chain = MarkovChain(Walk(), Inference(MCMC(60, 30, replicas=3)))
    state, gaps = chain.init(np.random.default_rng(0)), []
    for _ in range(3):
        gaps.append(state[f"now/{exchange.EXTRA}/gaps"].tolist())
        state = chain.advance(state, 30)
    later = chain.extension(20)
    assert gaps[0] != gaps[1] == gaps[2]
    assert (
        later.advance(later.init_from(chain.final_state(state)), 20)[f"now/{exchange.EXTRA}/gaps"].tolist() == gaps[1]
    )


@pytest.mark.parametrize("model", [CRPMixture(), make_model("horizontal")], ids=["crp_mixture", "tibp"])
def test_chunks_and_files_change_nothing(model):
    def sampler():
        settings = MCMC(12, 5, replicas=3, passes=7, evidence=10)
        return model.infer(Objects(pictures("110", "011", "111")), Inference(settings, Anneal("linear", 3)))

    whole = finish_in_chunks(sampler, [])
    assert_same_posterior(whole, finish_in_chunks(sampler, [1, 0, 5, 2]))
    assert whole.effort == (3, 7) and whole.moves["swap"][0] == 14
    assert not any(name.startswith(exchange.EXTRA) for name in whole.draws[0])


@slow
def test_a_mixture_with_replicas_reaches_its_exact_posterior():
    model = CRPMixture(alpha=1.3, **exact.PRIORS)
    chain = model.infer(exact.MIXED, Inference(MCMC(6, 5, init="prior", replicas=3, passes=2), draws=1))
    ends = [finish(chain, seed).draws[0]["labels"][0] for seed in range(2500)]
    assert_counts(exact.count_partitions(ends), 2500, exact.posterior(model, exact.MIXED))


@slow
def test_features_with_replicas_have_their_exact_mean():
    model, objects = make_model("horizontal", alpha=1.2, epsilon=0.1, lam=0.8), pictures("110", "011", "111")
    chain = model.infer(Objects(objects), Inference(MCMC(200, init="prior", replicas=3, passes=6), draws=0))
    means = [finish(chain, seed).traces["n_features"].mean() for seed in range(40)]
    assert_mean(means, exact_features.law_of_k(model, objects) @ np.arange(30), within=0.2)


def test_replicas_and_the_evidence_need_a_likelihood():
    class Bare(Walk):
        log_likelihood = Kernel.log_likelihood

    for key, settings in {"replicas": MCMC(replicas=2), "evidence": Gibbs(evidence=10)}.items():
        with pytest.raises(SettingError, match=rf"^sampler\.{key} needs the method log_likelihood, which Bare lacks"):
            MarkovChain(Bare(), Inference(settings))


def chosen(kernel, settings, seed=0):
    return exchange.effort_of(unnest("now", MarkovChain(kernel, Inference(settings)).init(np.random.default_rng(seed))))


def test_pilots_raise_the_effort_as_far_as_the_walk_needs_and_can_afford():
    """A walk forgets its place in about (its length)² / 5 steps."""
    efforts = {length: chosen(Walk(np.zeros(length), 1e-6), MCMC()).passes for length in (2, 20)}
    assert efforts[2] == 1 and 4 <= efforts[20] <= 72
    assert chosen(Walk(np.zeros(2000), pilots.LONGEST_SWEEP / 10.5), MCMC()) == (1, 10)


def test_no_pilot_runs_for_a_short_chain_the_published_sweep_a_given_effort_or_an_unknown_cost():
    broad = np.zeros(2000)
    assert chosen(Walk(broad), MCMC()) == (1, 1)
    assert chosen(Walk(broad, 1e-6), MCMC(passes=3)) == (1, 3)
    for settings in (MCMC(pilots.FEWEST_SWEEPS - 1), Gibbs(), MCMC(replicas=1)):
        assert chosen(Walk(broad, 1e-6), settings) == (1, 1)
