"""The time of one sweep, beside the dense baseline and at ten times the size."""

import numpy as np

from benchmarks import dense
from benchmarks.timing import fastest, heading, row, run
from benchmarks.workloads import MODEL, SIZES, planted
from thali.model import MCMC, Gibbs, Particle
from thali.model.features import TransformedIBP
from thali.pipeline.study import load_study

SWEEPS = {"S": 2000, "M": 200, "L": 12}
TARGETS = {"S": 15, "M": 20, "L": 25}


def sweeps(seed: int) -> None:
    heading(
        "One sweep",
        *("Problem", "Speed-up of gibbs over the dense baseline", "Target speed-up"),
        *("Dense baseline, ms per sweep", "gibbs, ms per sweep", "mcmc, ms per sweep"),
    )
    baseline = {}
    for name, count in SWEEPS.items():
        problem = planted(*SIZES[name], np.random.default_rng(seed))
        baseline[name] = dense.seconds_per_sweep(problem, count // 4) * 1e3
        gibbs, mcmc = (
            fastest(MODEL, problem.objects, kind(count, 0, init=problem.as_start())) / count * 1e3
            for kind in (Gibbs, MCMC)
        )
        times = (f"{ms:.3g}" for ms in (baseline[name], gibbs, mcmc))
        row(name, f"{baseline[name] / gibbs:.1f}", TARGETS[name], *times)
    model, conditions = TransformedIBP(0.8, 0.05, 0.99, 0.2), load_study("bars").conditions.values()
    gibbs, mcmc = (
        np.median([run(model, c.train.values, kind(1000), seed + i).seconds for c in conditions for i in range(3)])
        for kind in (Gibbs, MCMC)
    )
    row("bars", f"{baseline['S'] / gibbs:.1f}", 10, "as for S", f"{gibbs:.3g}", f"{mcmc:.3g}")


def growth(seed: int) -> None:
    heading(
        "Ten times the size",
        *("What is multiplied by ten", "Sampler", "Starting size", "Final size", "Factor by which the time grows"),
    )
    rng, small = np.random.default_rng(seed), (200, 1024, 8)
    for name, large, sizes in [("objects", (2000, 1024, 8), (200, 2000)), ("pixels", (200, 10240, 8), (1024, 10240))]:
        problems = [planted(*size, rng) for size in (small, large)]
        for kind in (Gibbs, MCMC):
            short, long = (fastest(MODEL, p.objects, kind(40, 0, init=p.as_start())) for p in problems)
            row(name, kind.__name__.lower(), *sizes, f"{long / short:.1f}")
    objects = planted(8, 64, 3, rng).objects
    short, long = (run(MODEL, objects, Particle(count), seed).seconds for count in (10_000, 100_000))
    row("particles", "particle", 10_000, 100_000, f"{long / short:.1f}")
