"""How often and how soon samplers find a known answer, and how many effective draws they give per second."""

import time
from dataclasses import replace

import numpy as np

from benchmarks import dense
from benchmarks.timing import heading, row, run
from benchmarks.workloads import MODEL, SIZES, Planted, parts_or_wholes, planted, translated
from thali.model import MCMC, Gibbs, Inference, MarkovChain, Model, Objects
from thali.model.features import TransformedIBP
from thali.model.inference.kernel import unnest

CHAINS, SWEEPS = 20, 200


def seconds_to_answer(model: Model, problem: Planted, settings: Gibbs, seed: int) -> float:
    """CPU time until the chain first has the planted owners; infinite if it doesn't within its sweeps."""
    model.compile(Inference(settings, draws=0))
    chain = model.infer(Objects(problem.objects), Inference(settings, draws=0, feature_draws=0))
    assert isinstance(chain, MarkovChain)
    started = time.process_time()
    state = chain.init(np.random.default_rng(seed))
    for _ in range(chain.steps):
        state = chain.advance(state, 1)
        features = chain.kernel.features(unnest("now", state))
        if features is not None and problem.is_found(features.owners):
            return time.process_time() - started
    return np.inf


def recovery(seed: int) -> None:
    from arviz_stats.base import array_stats

    heading(
        f"Planted features, from the default start: {CHAINS} chains of {SWEEPS} sweeps",
        *("Problem", "Sampler", "Chains that are right", "Median ms to reach the answer"),
        f"Time per chain, as a share of the dense baseline's time for {SWEEPS} sweeps",
        "Effective draws per second",
    )
    rng = np.random.default_rng(seed)
    problems = {name: (MODEL, planted(*SIZES[name], rng)) for name in "SM"}
    for name, (model, problem) in {**problems, "translated": (TransformedIBP(), translated(rng))}.items():
        baseline = SWEEPS * dense.seconds_per_sweep(problem, 50) if name in SIZES else None
        for settings in (Gibbs(SWEEPS, SWEEPS // 2), MCMC(SWEEPS, SWEEPS // 2)):
            chains = [run(model, problem.objects, settings, seed + i) for i in range(CHAINS)]
            bests = [chain.posterior.best_features for chain in chains]
            right = sum(best is not None and problem.is_found(best.owners) for best in bests)
            soon = np.median([seconds_to_answer(model, problem, settings, seed + i) for i in range(5)])
            seconds = [chain.seconds for chain in chains]
            traces = np.round([chain.posterior.traces["log_joint"] for chain in chains], 6)
            rate = f"{array_stats.ess(traces, method='bulk') / sum(seconds):.0f}" if np.ptp(traces) else "one state"
            row(
                *(name, type(settings).__name__.lower(), f"{right} of {CHAINS}"),
                f"{soon * 1e3:.0f}" if np.isfinite(soon) else "never",
                f"{np.median(seconds) / baseline:.2f}" if baseline else "",
                rate,
            )


def modes(seed: int) -> None:
    heading(
        "Parts or wholes: chains that end with the better number of features",
        *("θ", "The better features", f"gibbs chains, of {CHAINS}", f"mcmc chains, of {CHAINS}"),
    )
    objects = parts_or_wholes(np.random.default_rng(seed))
    for theta, better, count in [(0.05, "six parts", 6), (0.25, "four wholes", 4)]:
        model = replace(MODEL, theta=theta)
        right = [
            sum(
                run(model, objects, kind(), seed + i).posterior.traces["n_features"][-1] == count for i in range(CHAINS)
            )
            for kind in (Gibbs, MCMC)
        ]
        row(theta, better, *right)
