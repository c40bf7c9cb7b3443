"""Many learners side by side must each be the learner that a task runs."""

import numpy as np
import pytest

from thali.model import Column, Inference, LocalMAP, Objects, Particle
from thali.model.mixtures import CRPMixture

RUNS = 1500


def table(continuous):
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.integers(2, size=9), rng.integers(3, size=9), rng.integers(2, size=9)]).astype(float)
    values[3, 0] = values[5, 1] = np.nan
    last = Column("c", "continuous" if continuous else "binary")
    columns = (Column("a"), Column("target", "categorical", ("x", "y", "z")), last)
    return Objects(values, kind="table", columns=columns, targets=(1,))


@pytest.mark.slow
@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize(
    "settings",
    [
        Particle(1),
        Particle(3, resample_below=0.9),
        Particle(3, resampling="multinomial", resample_below=1),
        Particle(2, revise=True),
        LocalMAP(ties="random"),
    ],
    ids=str,
)
def test_forecasts_have_the_distribution_of_single_runs(settings, continuous):
    train, rng = table(continuous), np.random.default_rng(1)
    sampler = CRPMixture(alpha=1.0, beta=0.5 if isinstance(settings, LocalMAP) else 0.1).infer(
        train, Inference(settings, draws=0, feature_draws=0)
    )
    alone = np.exp([sampler.collect(sampler.advance(sampler.init(rng), 9)).forecasts for _ in range(RUNS)])
    learners = sampler.learners(20 * RUNS, rng)
    together = np.exp(np.hstack([learners.present(range(2)), learners.present(range(2, 9))]))
    for power in (1, 2):
        error = np.sqrt((together**power).var(0) * 1.05 / RUNS)
        assert (abs((alone**power).mean(0) - (together**power).mean(0)) <= 4.5 * error + 1e-12).all()


@pytest.mark.parametrize("continuous", [False, True])
def test_a_copy_has_its_ancestors_past_and_a_future_of_its_own(continuous):
    sampler = CRPMixture(beta=0.1).infer(table(continuous), Inference(Particle(2)))
    learners = sampler.learners(50, np.random.default_rng(0))
    learners.present(range(4))
    learners.select(np.full(50, 7))
    forecasts = learners.present(range(4, 9))
    assert np.ptp(forecasts[:, 0], axis=0).max() == 0 < np.ptp(forecasts[:, -1], axis=0).min()


def test_room_grows_with_the_clusters():
    values = np.random.default_rng(0).integers(2, size=(60, 3)).astype(float)
    train = Objects(values, kind="table", columns=tuple(map(Column, "abc")), targets=(2,))
    sampler = CRPMixture(alpha=1e7).infer(train, Inference(Particle(2)))
    learners = sampler.learners(3, np.random.default_rng(0))
    forecasts = np.hstack([learners.present(range(at, at + 4)) for at in range(0, 60, 4)])
    assert np.exp(forecasts) == pytest.approx(0.5, abs=1e-4)
