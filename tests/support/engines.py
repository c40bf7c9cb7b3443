"""A brief run of every compiled engine, in this process or in a new one."""

import os
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np

from tests.support.repository import ROOT
from thali.model import MCMC, Anneal, Column, Gibbs, Inference, LocalMAP, Objects, Particle
from thali.model.baselines import Exemplar, RescorlaWagner
from thali.model.features import IBP, TransformedIBP
from thali.model.features.franchise import IBF
from thali.model.features.gaussian import LinearGaussian
from thali.model.functions import GaussianProcessMixture
from thali.model.mixtures import CrossCat, CRPMixture
from thali.model.relations import IRM
from thali.model.trees import NestedCRP

CHAIN = MCMC(4, 2, init="empty")
DISCRETE = (Column("a"), Column("b", "categorical", ("x", "y", "z")), Column("c"))
MIXED = (*DISCRETE, Column("d", "continuous"))


def images(rng, side=3, count=4, **fields):
    features = rng.random((2, side, side)) < 0.4
    return Objects(np.tensordot(rng.random((count, 2)) < 0.6, features, 1).astype(np.uint8), **fields)


def labelled(rng):
    return images(rng, labels=np.array([0, 0, 1, 1]), categories=("a", "b"))


def table(rng, columns=MIXED, target=1):
    objects = CRPMixture(beta=0.3).simulate_table(7, columns, rng, (target,))
    objects.values[2, 0] = np.nan
    return objects


def sparse_links(rng):
    """So few that the blocks are hashed."""
    links = IRM().simulate((64, 5), rng)
    return replace(links, values=links.values[::5], names=links.names[::5])


def sample(model, make, settings, rng):
    objects = make(rng)
    sampler = model.infer(objects, Inference(settings, Anneal("linear", 2), draws=2))
    state = sampler.advance(sampler.init(rng), sampler.steps)
    found = sampler.collect(state)
    test = replace(objects, values=objects.values[:1], names=objects.names[:1])
    test = test if objects.labels is None else replace(test, labels=objects.labels[:1])
    arrays = state | {"prediction": model.predict(objects, found.draws, test, True, rng).log_probability}
    if learners := sampler.learners(3, rng):
        learners.present(range(3))
        learners.select(np.array([0, 0, 2]))
        arrays["learners"] = learners.present(range(3, len(objects)))
    return arrays


def forecast(model, name, rng):
    batch = {name: np.array([0.3, 0.8])}
    return {"forecasts": model.batch_forecasts(table(rng, DISCRETE, 2), Inference(LocalMAP()), [name])(batch)}


SAMPLED = {
    "ibp": (IBP(alpha_prior=[1, 1], theta_prior=[1, 1]), images, CHAIN),
    "ibp_search": (IBP(), partial(images, side=2, count=3), MCMC(1)),
    "ibp_two_words": (TransformedIBP(translations="horizontal"), partial(images, side=9, count=2), Gibbs(2)),
    "ibp_filter": (IBP(), images, Particle(3, resample_below=1)),
    "tibp": (TransformedIBP(), images, CHAIN),
    "general": (TransformedIBP(translations="none", rotations=[0, 90], coupling=0.3), images, CHAIN),
    "franchise": (IBF(), labelled, CHAIN),
    "linear_gaussian": (LinearGaussian(), images, CHAIN),
    "mixture": (CRPMixture(alpha_prior=[1, 1], beta_prior=[1, 1]), table, MCMC(4, 2)),
    "mixture_filter": (CRPMixture(), table, Particle(3, "residual", 1, revise=True)),
    "discrete_filter": (CRPMixture(), partial(table, columns=DISCRETE), Particle(3, resample_below=1)),
    "local_map": (CRPMixture(), table, LocalMAP(ties="random")),
    "crosscat": (CrossCat(view_alpha_prior=[1, 1]), table, CHAIN),
    "irm": (IRM(alpha_prior=[1, 1]), sparse_links, CHAIN),
    "ncrp": (NestedCRP(depth=2), table, CHAIN),
    "gp_mixture": (GaussianProcessMixture("linear|se"), partial(GaussianProcessMixture().simulate, (6, 2)), CHAIN),
}
ENGINES = {name: partial(sample, *case) for name, case in SAMPLED.items()} | {
    "local_map_batch": partial(forecast, CRPMixture(), "alpha"),
    "exemplar_batch": partial(forecast, Exemplar(), "decay"),
    "rescorla_wagner_batch": partial(forecast, RescorlaWagner(), "learning_rate"),
}


def run_engines(names):
    return {f"{name}: {key}": array for name in names for key, array in ENGINES[name](np.random.default_rng(0)).items()}


def run_elsewhere(folder, names, preamble="", **environment):
    """The same in a new process, which first runs the preamble. Any warning that it does not catch is an error."""
    program = f"{preamble}\nimport runpy\nrunpy.run_module('tests.support.engines', run_name='__main__')"
    command = [sys.executable, "-W", "error", "-c", program, folder / "arrays.npz", *names]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    with np.load(folder / "arrays.npz") as arrays:
        return dict(arrays)


if __name__ == "__main__":
    np.savez(sys.argv[1], **run_engines(sys.argv[2:]))
