from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp

from tests.support.analysis.runs import Task, make_run, make_study, summary
from thali.analysis.inputs import Response
from thali.analysis.report import render_report
from thali.analysis.summary.leave_one_out import leave_one_out
from thali.core.study import Effect, Side

PAIRS = {"wide": [(0, 1), (0, 2), (3, 1)], "<b>": [(1, 2)], "third": [(2, 3)], "fourth": [(1, 0)]}
MEANS = pd.DataFrame({"condition": "only", "item": list(PAIRS), "mean": [0.8, 0.52, 0.65, 0.3], "se": 0.05})
CHANCES = np.random.default_rng(0).uniform(0.01, 0.2, (3, 2, 4, 5))  # replicates, chains, items, draws


def study_with(replicates):
    study = make_study(4, [f"only_{n}" for n in range(replicates)], human=MEANS)
    choices = {name: np.array(pairs) for name, pairs in PAIRS.items()}
    own = {name: replace(one, choices=choices, replicate_of="only") for name, one in study.conditions.items()}
    return replace(study, conditions=own)


def tasks_of(chances, **fields):
    places = np.ndindex(chances.shape[:2])
    return [Task(chain=c, condition=f"only_{n}", logs=np.log(chances[n, c]), **fields) for n, c in places]


def shares(chances, gamma=1.0):
    return np.array([np.mean([1 / (1 + (chances[b] / chances[a]) ** gamma) for a, b in own]) for own in PAIRS.values()])


def test_chains_are_pooled_before_the_choice_and_replicates_after_it():
    tables = summary(tasks_of(CHANCES), study_with(3), responses=[Response(gamma=0.7)])
    each, found = np.array([shares(own.mean((0, 2)), 0.7) for own in CHANCES]), tables["choices"]
    assert found["item"].tolist() == list(PAIRS) and found["n_pairs"].tolist() == [3, 1, 1, 1]
    assert found["predicted"].to_numpy() == pytest.approx(each.mean(0))
    assert found["predicted_mcse"].to_numpy() == pytest.approx(each.std(0, ddof=1) / np.sqrt(3))
    pooled = CHANCES.mean((1, 3))
    assert found["log_ratio"][1] == pytest.approx(np.log(pooled[:, 1] / pooled[:, 2]).mean())

    def r(predicted):
        return np.corrcoef(predicted, MEANS["mean"])[0, 1]

    without = [r(np.delete(each, n, 0).mean(0)) for n in range(3)]
    assert tables["fit"]["pearson_r"].item() == pytest.approx(r(each.mean(0)))
    assert tables["fit"]["pearson_r_mcse"].item() == pytest.approx(np.sqrt(2 * np.var(without)))
    alone = [r(np.mean([shares(own[chain].mean(1), 0.7) for own in CHANCES], 0)) for chain in range(2)]
    assert tables["chain_fit"]["pearson_r"].tolist() == pytest.approx(alone)


def test_one_replicate_has_the_error_of_its_chains():
    found = summary(tasks_of(CHANCES[:1]), study_with(1))["choices"]
    first, second = (shares(chain.mean(1)) for chain in CHANCES[0])
    assert found["predicted_mcse"].to_numpy() == pytest.approx(abs(first - second) / 2)


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (Response(), np.mean([shares(run.mean(1)) for run in CHANCES[0]], 0)),
        (Response(runs="average", denominator=False), shares(CHANCES[0].mean((0, 2)))),
        (Response(runs="average", link="falling"), 1 - shares(CHANCES[0].mean((0, 2)))),
    ],
)
def test_each_run_of_a_filter_chooses_by_itself(response, expected):
    found = summary(tasks_of(CHANCES[:1], method="particles"), study_with(1), responses=[response])["choices"]
    assert found["predicted"].to_numpy() == pytest.approx(expected)


def test_a_replicate_that_failed_is_counted_out():
    tasks = [replace(task, status="failed") if task.condition == "only_0" else task for task in tasks_of(CHANCES)]
    found = summary(tasks, study_with(3))["choices"]
    assert found["n_replicates"].tolist() == [2] * 4 and not found["complete"].any()
    assert found["predicted"].to_numpy() == pytest.approx(np.mean([shares(own.mean((0, 2))) for own in CHANCES[1:]], 0))
    nothing = summary([replace(task, status="failed") for task in tasks], study_with(3))
    assert nothing["choices"].empty and nothing["fit"]["pearson_r"].isna().all()


def test_an_effect_on_a_choice_has_the_error_of_its_replicates():
    side = Side("only", "wide", "share", {"response.gamma": 2.0}, replicates=("only_0", "only_1", "only_2"))
    study = replace(study_with(3), effects={"above": Effect(side, Side("", quantity="constant", constant=0.1))})
    found = summary(tasks_of(CHANCES[:, :1], method="exact"), study)["effects"]
    expected = ttest_1samp([shares(own[0].mean(1), 2)[0] - 0.1 for own in CHANCES], 0).confidence_interval()
    assert (found["low"].item(), found["high"].item()) == pytest.approx(expected)
    apart = [
        replace(task, traces={"log_joint": np.full(50, task.chain * (task.condition == "only_2"))})
        for task in tasks_of(CHANCES)
    ]
    assert summary(apart, study)["effects"]["reason"].item() == "stuck apart"


def test_the_report_sets_the_choices_beside_people():
    run = make_run(tasks_of(CHANCES), study_with(3))
    page = render_report(run)
    assert leave_one_out(run)["item"].tolist() == list(PAIRS)
    assert 'data-figure="choices"' in page and page.count("<small>near chance") == 1
    assert ">&lt;b&gt;</td>" in page and "><b></td>" not in page
