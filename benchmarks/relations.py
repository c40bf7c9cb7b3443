"""A sweep of the infinite relational model on the Alyawarra kinship array."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.timing import heading, row
from thali.model import MCMC, Gibbs, Inference
from thali.model.relations import IRM
from thali.pipeline.study import TableSource, load_study

WARM_UP, SWEEPS = 30, 30


def kinship(seed: int, path: Path | None) -> None:
    if path is None:
        print("\nThe kinship array was skipped: docs/findings/structures.md says which file to give as --kinship.")
        return
    (condition,) = load_study("kinship", data=TableSource(path=str(path))).conditions.values()
    assert condition.test is not None
    train, model = (
        replace(condition.train, values=np.vstack([condition.train.values, condition.test.values])),
        IRM(beta=0.1),
    )
    heading(
        f"The relational model on an array of {len(train):,} entries",
        *("Sampler", "ms per sweep", "Clusters of people", "Clusters of terms"),
    )
    for kind in (Gibbs, MCMC):
        inference = Inference(kind(WARM_UP + SWEEPS, WARM_UP, init="search"), draws=0, feature_draws=0)
        model.compile(inference)
        chain = model.infer(train, inference)
        state = chain.advance(chain.init(np.random.default_rng(seed)), WARM_UP)
        started = time.process_time()
        state = chain.advance(state, SWEEPS)
        seconds, traces = (time.process_time() - started) / SWEEPS, chain.collect(state).traces
        clusters = (f"{traces[f'n_clusters {domain.name}'].mean():.0f}" for domain in train.domains)
        row(kind.__name__.lower(), f"{seconds * 1e3:.1f}", *clusters)
