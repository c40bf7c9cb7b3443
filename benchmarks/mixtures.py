"""A CrossCat sweep beside one of Lace, and the latent-cause filter."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Collection
from pathlib import Path

import numpy as np

from benchmarks.timing import heading, row
from thali.model import MCMC, Gibbs, Inference, Objects, Particle
from thali.model.mixtures import CrossCat, LatentCause

OBJECTS, COLUMNS, GROUPS, NOISE = 200, 1024, 4, 0.1
WARM_UP, SWEEPS = 40, 20


def two_views(rng: np.random.Generator) -> np.ndarray:
    """Each half of the columns follows its own grouping of the objects."""
    halves = [rng.integers(2, size=(GROUPS, COLUMNS // 2))[rng.integers(GROUPS, size=OBJECTS)] for _ in range(2)]
    return np.hstack(halves) ^ (rng.random((OBJECTS, COLUMNS)) < NOISE)


def _sweep_row(name: str, seconds: float, views: Collection) -> None:
    row(name, f"{seconds * 1e3:.1f}", len(views), sum(len(set(labels)) for labels in views))


def _thali(table: np.ndarray, kind: type[Gibbs], seed: int) -> None:
    model, inference = CrossCat(), Inference(kind(WARM_UP + SWEEPS, WARM_UP, init="prior"), draws=1, feature_draws=0)
    model.compile(inference)
    sampler = model.infer(Objects(table, kind="table"), inference)
    state = sampler.advance(sampler.init(np.random.default_rng(seed)), WARM_UP)
    started = time.process_time()
    state = sampler.advance(state, SWEEPS)
    seconds = (time.process_time() - started) / SWEEPS
    _sweep_row(f"Thali, {kind.__name__.lower()}", seconds, sampler.collect(state).draws[-1]["labels"])


def _lace(table: np.ndarray, python: Path, seed: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "table.npy"), table)
        command = [python, "-I", Path(__file__).with_name("lace_sweeps.py"), path, seed, WARM_UP, SWEEPS]
        threads = {"RAYON_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1"}
        printed = subprocess.check_output(list(map(str, command)), env=os.environ | threads)
    for name, found in json.loads(printed).items():
        _sweep_row(f"Lace, {name}", found["seconds"], found["views"])


def crosscat(seed: int, lace_python: Path | None) -> None:
    heading(
        f"CrossCat on a table of {OBJECTS} rows and {COLUMNS:,} columns",
        *("Sampler", "ms per sweep", "Views", "Clusters in all views"),
    )
    table = two_views(np.random.default_rng(seed))
    for kind in (Gibbs, MCMC):
        _thali(table, kind, seed)
    if lace_python is None:
        print("\nLace was skipped: give an interpreter that has pylace as --lace.")
    else:
        _lace(table, lace_python, seed)


def latent_cause(seed: int) -> None:
    heading(
        "The latent-cause filter on sequences of 100 trials, each with three cues and an outcome",
        *("Particles", "ms per sequence", "Mean number of causes"),
    )
    model, rng = LatentCause(), np.random.default_rng(seed)
    sequences = [model.simulate((100, 4), rng) for _ in range(9)]
    for count in (1, 100, 1000):
        inference, seconds, causes = Inference(Particle(count), draws=0), [], []
        model.compile(inference)
        for trials in sequences:
            started = time.process_time()
            sampler = model.infer(trials, inference)
            posterior = sampler.collect(sampler.advance(sampler.init(rng), sampler.steps))
            seconds.append(time.process_time() - started)
            causes.append(posterior.traces["n_clusters"].mean())
        row(count, f"{np.median(seconds) * 1e3:.1f}", f"{np.mean(causes):.1f}")
