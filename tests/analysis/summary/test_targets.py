"""Studies that ask for a label, an outcome or a value. The people here are simulated."""

import numpy as np
import pandas as pd
import pytest

from tests.support.analysis.conditions import condition_of
from tests.support.analysis.runs import Task, make_run, simulated_means, study_of, summary
from thali.analysis.inputs import Response
from thali.analysis.summary.findings import list_warnings
from thali.core.objects import Column
from thali.core.study import Effect, Side

NAMES = ("item0", "item1", "item2")
CHANCES = np.array([0.9, 0.5, 0.2])


def table(target="binary", **fields):
    columns = (Column("cue", "binary"), Column("outcome", target))
    return study_of(condition_of(np.ones((2, 2)), ("a", "b"), np.ones((3, 2)), NAMES, columns, (1,)), **fields)


@pytest.mark.parametrize("gamma", [1.0, 3.0])
def test_an_answer_competes_with_its_alternative_and_not_with_other_items(gamma):
    tasks = [Task(method="exact", logs=np.log(CHANCES)[:, None])]
    predictions = summary(tasks, table(), responses=[Response(gamma)])["predictions"]
    np.testing.assert_allclose(predictions.predicted, CHANCES**gamma / (CHANCES**gamma + (1 - CHANCES) ** gamma))
    assert (predictions.predicted_mcse == 0).all()


def test_answers_are_fitted_to_published_means_overall_and_by_condition():
    tables = summary([Task(method="exact", logs=np.log(CHANCES)[:, None])], table(human=simulated_means(CHANCES)))
    np.testing.assert_allclose(tables["fit"][["intercept", "slope", "rmse"]], [[0, 1, 0]], atol=1e-12)
    np.testing.assert_allclose(tables["condition_fit"][["pearson_r", "n_items"]], [[1, 3]])


def test_forecasts_are_averaged_as_probabilities():
    tasks = [Task(chain=c, method="particles", forecasts=[[0.5, 0.5], [1 - p, p]]) for c, p in enumerate([0.88, 0.92])]
    rises = Effect(*(Side("only", quantity="forecast", trial=trial, level=1) for trial in (1, 0)))
    tables = summary(tasks, table(effects={"rises": rises}))
    np.testing.assert_allclose(
        tables["forecasts"][["probability", "mcse"]], [[0.5, 0], [0.5, 0], [0.1, 0.02], [0.9, 0.02]]
    )
    assert (tables["effects"].value[0], tables["effects"].holds[0]) == (pytest.approx(0.4), True)


def test_a_continuous_target_pools_its_variance_and_is_fitted_by_its_mean():
    means = [np.array([1.0, 2, 7]) + offset for offset in (-3, 3)]
    tasks = [Task(chain=c, logs=np.zeros((3, 1)), expectations=(means[c], [4.0] * 3)) for c in range(2)]
    wider = Effect(Side("only", "item2", "sd"), Side("", quantity="constant", constant=4))
    tables = summary(tasks, table("continuous", human=simulated_means([1, 2, 7]), effects={"wider": wider}))
    np.testing.assert_allclose(tables["expectations"][["mean", "mean_mcse", "sd"]], [[1, 3, 5], [2, 3, 5], [7, 3, 5]])
    assert tables["fit"].pearson_r[0] == pytest.approx(1)
    assert tables["effects"].value[0] == pytest.approx(1)


def test_responses_to_trials_are_left_to_the_fitting_command_and_counted():
    human = pd.DataFrame({"participant": "p", "condition": "only", "item": None, "trial": [0, 1], "response": 1.0})
    run = make_run([Task(method="exact", forecasts=[[0.5, 0.5]] * 2)], table(human=human))
    assert run.table("fit", None).empty
    (warning,) = list_warnings(run)
    assert "2 of the 2 responses" in warning
