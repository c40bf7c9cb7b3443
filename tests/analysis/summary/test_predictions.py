import numpy as np
import pytest

from tests.support.analysis.runs import Task, make_study, simulated_means, summary
from thali.analysis.inputs import Response


def test_probabilities_are_averaged_not_their_logs():
    probabilities = np.random.default_rng(0).random((2, 3, 30))
    tasks = [Task(chain=chain, logs=np.log(probabilities[chain]) - 2000) for chain in range(2)]
    predictions = summary(tasks)["predictions"]
    assert predictions.item.tolist() == ["item0", "item1", "item2"]
    np.testing.assert_allclose(predictions.log_predictive + 2000, np.log(probabilities.mean((0, 2))))


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (Response(1.0), np.array([0.64, 0.16, 0]) / 0.8),
        (Response(0.5), np.array([0.8, 0.4, 0]) / 1.2),
        (Response(0.5, denominator=False), [0.8, 0.4, 0]),
    ],
)
def test_the_luce_rule(response, expected):
    task = Task(method="exact", logs=[[np.log(0.64)], [np.log(0.16)], [-np.inf]])
    predictions = summary([task], responses=[response])["predictions"]
    np.testing.assert_allclose(predictions.predicted, expected)
    assert predictions.predicted_mcse.tolist() == [0, 0, 0]


@pytest.mark.parametrize("gamma", [0, -1, np.nan, np.inf])
def test_a_bad_exponent_is_refused(gamma):
    with pytest.raises(ValueError, match=r"response\.gamma"):
        Response(gamma)


@pytest.mark.parametrize(("method", "expected"), [("particles", 0.5), ("chain", 0.9)])
def test_filters_respond_one_by_one_and_chains_together(method, expected):
    logs = np.log([[[0.9], [1e-12]], [[1e-12], [0.1]]])
    tasks = [Task(chain=chain, method=method, logs=logs[chain]) for chain in range(2)]
    predictions = summary(tasks, make_study(items=2))["predictions"]
    assert predictions.predicted[0] == pytest.approx(expected)
    assert predictions.dominant_chain.notna().all() == (method == "chain")


@pytest.mark.parametrize(("lift", "stray"), [(20, False), (60, True)])
def test_a_dominant_chain_is_named_and_is_stray_if_it_moves_the_responses(lift, stray):
    logs = np.tile([[[-10.0], [-11.0], [-60.0]]], (4, 1, 30))
    logs[2, 2] += lift
    study = make_study(human=simulated_means([5, 2, 1]))
    tables = summary([Task(chain=chain, logs=logs[chain]) for chain in range(4)], study)
    assert tables["predictions"].dominant_chain.fillna(-1).tolist() == [-1, -1, 2]
    assert tables["predictions"].mcse[2] > lift / 2
    assert tables["cells"].stray_chain[0] == stray
    assert (tables["chain_fit"].pearson_r < 0).tolist() == [False, False, stray, False]
    assert (tables["fit"].pearson_r_mcse[0] > 0.5) == stray


def test_learning_curves_stand_apart_from_the_final_prediction():
    task = Task(method="particles", logs=np.log([[0.3], [0.1]]), curves={n: np.log([[0.1 * n], [0.1]]) for n in (2, 1)})
    tables = summary([task], make_study(items=2))
    np.testing.assert_allclose(tables["predictions"].predicted, [0.75, 0.25])
    assert tables["curves"].seen.tolist() == [1, 1, 2, 2]
    np.testing.assert_allclose(tables["curves"].predicted, [1 / 2, 1 / 2, 2 / 3, 1 / 3])
