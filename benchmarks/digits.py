"""A large real problem: binarised MNIST digits, with the default sampler and the published sweep given equal time."""

import resource
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.timing import heading, row
from benchmarks.workloads import MODEL
from thali.model import MCMC, Gibbs, Inference, MarkovChain, Objects
from thali.model.features import IBP
from thali.model.inference.kernel import unnest

SECONDS, HELD_OUT, SHOWN = 45, 200, 120


def read_digits(path: Path) -> np.ndarray:
    """After a header, each row is the width and then 784 pixels."""
    return np.loadtxt(path, np.uint8, delimiter=",", skiprows=1)[:, 1:].reshape(-1, 28, 28)


def _learn(model: IBP, train: Objects, test: Objects, settings: Gibbs, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The held-out log probabilities and the feature images of the state reached in the time allowed."""
    rng, inference = np.random.default_rng(seed), Inference(settings, draws=1, feature_draws=0)
    model.compile(inference)
    chain = model.infer(train, inference)
    assert isinstance(chain, MarkovChain)
    deadline = time.process_time() + SECONDS
    state = chain.init(rng)
    while time.process_time() < deadline:
        state = chain.advance(state, 5)
    draw = unnest("now", state)
    held_out = model.predict(train, [draw], test, True, rng).log_probability[0]
    features = chain.kernel.features(draw)
    assert features is not None
    row(
        f"λ = {model.lam}, θ = {model.theta}",
        *(type(settings).__name__.lower(), int(state["done"]), len(features.images)),
        f"{chain.kernel.measure(draw)['log_joint']:,.0f}",
        f"{held_out.mean():.1f}",
    )
    return held_out, features.images


def _save_picture(images: np.ndarray, path: Path) -> None:
    from PIL import Image

    tiles = np.zeros((SHOWN, 28, 28), np.uint8)
    tiles[: len(images)] = images[:SHOWN]
    framed = np.pad(255 - 255 * tiles, ((0, 0), (1, 1), (1, 1)), constant_values=200)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.block(list(map(list, framed.reshape(-1, 20, 30, 30))))).save(path)


def digits(seed: int, path: Path, picture: Path) -> None:
    images = np.random.default_rng(seed).permutation(read_digits(path))
    train, test = Objects(images[HELD_OUT:]), Objects(images[:HELD_OUT])
    heading(
        f"Each chain runs for {SECONDS} s on {len(train):,} digits, and predicts {HELD_OUT} others",
        *("Parameters", "Sampler", "Sweeps completed", "Features", "Log joint probability"),
        "Log probability per held-out digit",
    )
    gaps = []
    for model in (MODEL, replace(MODEL, lam=0.9, theta=0.03)):
        ours, features = _learn(model, train, test, MCMC(10**6), seed)
        if model is MODEL:
            _save_picture(features, picture)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        gap = ours - _learn(model, train, test, Gibbs(10**6), seed)[0]
        gaps.append(f"{gap.mean():+.1f} ± {gap.std(ddof=1) / np.sqrt(HELD_OUT):.1f}")
    print(f"\nThe gain of mcmc over gibbs, in nats per digit ± one standard error: {' and '.join(gaps)}.")
    print(f"Peak memory up to the end of the first chain: {peak:.0f} MB. Its commonest features are in {picture}.")
