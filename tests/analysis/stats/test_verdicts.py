import numpy as np
import pytest
from arviz_stats.base import array_stats

from tests.support.analysis.runs import Task, autoregressive, summary

NOISE = np.random.default_rng(0).normal(size=(4, 400))
DRIFT = np.linspace(0, 4, 400)
ONE_APART = np.array([[0], [0], [0], [1]])


def judged(method="chain", **quantities):
    count = len(next(iter(quantities.values())))
    tasks = [Task(chain=c, method=method, traces={q: v[c] for q, v in quantities.items()}) for c in range(count)]
    tables = summary(tasks)
    return tables["posterior"].set_index("quantity"), tables["cells"].verdict[0]


@pytest.mark.parametrize(
    ("draws", "verdict"),
    [
        (NOISE, "converged"),
        (NOISE > 2, "converged"),
        (NOISE + 10 * ONE_APART, "stuck apart"),
        (0 * NOISE + ONE_APART, "stuck apart"),
        (NOISE + 1.5 * ONE_APART, "not converged"),
        (NOISE + DRIFT, "not converged"),
        (NOISE[[0, 0, 0, 0]], "duplicated"),
        (NOISE[[0, 1, 2, 1]], "duplicated"),
        (NOISE[:, :2], "too short"),
        (NOISE[:2, :25], "too short"),
        (NOISE[:1], "one chain"),
        (NOISE[:1] + DRIFT, "not converged"),
        (np.where(NOISE > 3, -np.inf, NOISE), "not finite"),
    ],
)
def test_verdict_of_constructed_chains(draws, verdict):
    posterior, cell = judged(log_joint=draws)
    assert posterior.verdict["log_joint"] == cell == verdict


@pytest.mark.parametrize(
    ("log_joint", "verdict", "cell_verdict"),
    [
        (NOISE, "constant", "converged"),
        (NOISE + 10 * ONE_APART, "stuck apart", "stuck apart"),
        (NOISE[[0, 0, 0, 0]], "duplicated", "duplicated"),
        (NOISE[:1], "one chain", "one chain"),
        (0 * NOISE, "constant", "converged"),
    ],
)
def test_a_constant_is_right_only_if_its_chains_converge(log_joint, verdict, cell_verdict):
    posterior, cell = judged(n_features=np.full(log_joint.shape, 3), log_joint=log_joint)
    assert (posterior.verdict["n_features"], cell) == (verdict, cell_verdict)
    assert posterior.loc["n_features", ["ess_bulk", "r_hat"]].isna().all()


@pytest.mark.parametrize(
    ("chains", "random_start", "verdict"), [(3, True, "constant"), (3, False, "frozen"), (1, True, "frozen")]
)
def test_chains_in_one_state_are_right_only_if_they_began_apart(chains, random_start, verdict):
    tasks = [
        Task(
            chain=chain,
            traces={"log_joint": np.full(100, -333.3 + 1e-13 * chain), "n_features": np.full(100, 2)},
            random_start=random_start,
        )
        for chain in range(chains)
    ]
    tables = summary(tasks)
    assert tables["posterior"][["verdict", "sd", "mcse"]].to_numpy().tolist() == [[verdict, 0, 0]] * 2
    assert tables["cells"].verdict[0] == {"constant": "converged"}.get(verdict, verdict)


@pytest.mark.parametrize(
    ("log_joint", "verdict"),
    [(NOISE, "same start"), (NOISE[:1], "one chain"), (NOISE + 10 * ONE_APART, "stuck apart")],
)
def test_chains_that_share_a_start_are_never_converged(log_joint, verdict):
    tasks = [
        Task(chain=chain, traces={"log_joint": trace, "n_features": np.ones(400)}, random_start=False)
        for chain, trace in enumerate(log_joint)
    ]
    tables = summary(tasks)
    assert {*tables["posterior"].verdict, *tables["cells"].verdict} == {verdict}


def test_chains_that_agree_by_chance_are_not_copies():
    rare = np.zeros((4, 400))
    rare[:2, 77] = 1
    assert judged(n_features=rare, log_joint=NOISE)[1] == "converged"


@pytest.mark.parametrize(("method", "verdict"), [("particles", "replicates"), ("exact", "exact")])
def test_spread_between_filters_is_not_a_failure(method, verdict):
    posterior, cell = judged(method, n_features=0 * NOISE + ONE_APART)
    assert cell == verdict
    assert posterior.mcse["n_features"] == pytest.approx(0.25 if method == "particles" else 0)


def test_diagnostics_are_those_of_arviz():
    draws = autoregressive(np.random.default_rng(1), (4, 500), 0.6)
    row = judged(alpha=draws)[0].loc["alpha"]
    assert row.r_hat == pytest.approx(array_stats.rhat(draws), rel=1e-4)
    assert row.ess_bulk == pytest.approx(array_stats.ess(draws))
    assert row.mcse >= array_stats.mcse(draws)
    np.testing.assert_allclose(row[["mean", "sd", "low", "high"]].astype(float), [0, 1, -1.96, 1.96], atol=0.2)
