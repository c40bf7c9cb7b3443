"""The one warm-up, on a model that records what is asked of it."""

from dataclasses import dataclass

import numpy as np

from thali.model import MCMC, ClosedForm, Gibbs, Inference, Model, Objects, Particle, Posterior
from thali.model.inference.warm_up import warm_up


def calls_made(*inferences):
    calls = []

    @dataclass(frozen=True)
    class Recorder(Model):
        def simulate(self, shape, rng):
            raise NotImplementedError

        def infer(self, train, inference):
            calls.append(inference.sampler)
            return ClosedForm(lambda: Posterior("exact", {}, [{}]))

        def predict(self, train, draws, test, new_features, rng):
            calls.append("predict")

    def example():
        return Objects(np.eye(2), kind="table")

    for inference in inferences:
        warm_up(Recorder(), example, inference)
    return calls


def test_inferences_that_differ_only_in_size_share_one_brief_run():
    chains = [Inference(MCMC(sweeps, thin=thin, split_merge_every=thin)) for sweeps, thin in [(500, 1), (900, 3)]]
    assert calls_made(*chains) == [MCMC(1, 0), "predict"]
    assert calls_made(*(Inference(Particle(count, revise=True), draws=0) for count in (10, 99))) == [
        Particle(1, revise=True)
    ]


def test_a_named_start_is_kept_and_given_arrays_are_not():
    starts = [Inference(Gibbs(init=init), draws=0) for init in ("prior", {"objects": np.zeros(7)})]
    assert [settings.init for settings in calls_made(*starts)] == ["prior", "empty"]
