import numpy as np
import pandas as pd
import pytest

from tests.support.analysis.runs import Task, make_batch, make_study, simulated_means, summary
from thali.analysis.inputs import Response
from thali.analysis.schemas import SCHEMAS
from thali.analysis.summary.tables import summarise
from thali.core.study import Effect, Side

OF_OTHER_MODELS = ("argument_fit", "patterns", "partitions", "agreement", "forecasts", "expectations", "inner")
OF_OTHER_MODELS += ("choices", "forms", "graphs")
EFFECTS = {"first": Effect(Side("a", "item0", "log_predictive"), Side("b", quantity="n_features"))}
STUDY = make_study(conditions=("a", "b"), human=simulated_means([1, 2, 4], 0.1, "a"), effects=EFFECTS)
AXES = {"model.alpha": [0.5, 1.0, 2.0], "sampler.particles": [None, None, 10]}


def full_task(cell, condition, chain, **fields):
    rng = np.random.default_rng([cell, ord(condition), chain])
    return Task(
        cell,
        chain,
        condition,
        method="particles" if cell == 2 else "chain",
        traces={"n_features": rng.poisson(2, 40 + cell), "log_joint": rng.normal(size=40 + cell)},
        logs=rng.normal(size=(3, 25)),
        curves={1: rng.normal(size=(3, 25))},
        features=[(rng.integers(2, size=(2, 4)), rng.integers(2, size=(2, 4, 6))) for _ in range(3)],
        moves={"birth": (10, chain), "split": (0, 0)},
        ess=(9.0, 4.0),
        **fields,
    )


TASKS = [full_task(cell, condition, chain) for cell in range(3) for condition in "ab" for chain in range(3)]


@pytest.fixture(scope="module")
def tables():
    return summary(TASKS, STUDY, AXES)


def test_every_table_starts_with_the_cell_and_its_swept_values(tables):
    for name, table in tables.items():
        assert list(table) == ["cell", *AXES, *SCHEMAS[name].names]
        cells = set() if name in OF_OTHER_MODELS else {(0, 0.5), (1, 1.0), (2, 2.0)}
        assert set(zip(table.cell, table["model.alpha"], strict=True)) == cells


def test_a_cell_does_not_depend_on_its_batch(tables):
    apart = [summarise(make_batch([task for task in TASKS if task.cell == cell], AXES), STUDY) for cell in range(3)]
    for name, table in tables.items():
        joined = pd.concat([part[name].to_pandas() for part in apart], ignore_index=True)
        pd.testing.assert_frame_equal(joined, table, check_dtype=False)


@pytest.mark.parametrize("status", ["failed", "missing"])
def test_a_batch_with_nothing_stored_has_the_same_schemas(status):
    full = summarise(make_batch(TASKS, AXES), STUDY)
    empty = summarise(make_batch([Task(0, 0, "a", status=status), Task(0, 0, "b", status=status)], AXES), STUDY)
    assert {name: table.schema for name, table in empty.items()} == {name: table.schema for name, table in full.items()}
    cell = empty["cells"].to_pylist()[0]
    assert (cell["verdict"], cell["complete"], cell[f"n_{status}"], cell["n_done"]) == ("incomplete", False, 2, 0)
    assert empty["fit"]["pearson_r"].to_pylist() == empty["effects"]["holds"].to_pylist() == [None]


def test_a_failed_chain_is_left_out_and_marked():
    tasks = [full_task(0, c, n, status="failed" if (c, n) == ("a", 1) else "done") for c in "ab" for n in range(3)]
    tables = summary(tasks, STUDY)
    failed = tables["chains"].query("status == 'failed'").iloc[0]
    assert (failed.condition, failed.chain, failed.task_seed) == ("a", 1, 2**63 + 1)
    assert "no good" in failed.error
    counts = tables["posterior"].query("quantity == 'n_features'")
    assert counts[["n_chains", "complete"]].to_numpy().tolist() == [[2, False], [3, True]]
    assert counts["mean"].iloc[0] == pytest.approx(np.mean([tasks[n].traces["n_features"] for n in (0, 2)]))
    assert tables["cells"].verdict[0] == "incomplete"
    assert not tables["fit"].complete[0]
    assert not tables["effects"].complete[0]
    assert tables["chain_fit"].chain.tolist() == [0, 2]


def test_cells_that_share_tasks_differ_only_in_their_responses():
    tasks = [full_task(0, "a", chain, key=str(chain)) for chain in range(2)]
    tasks += [Task(1, chain, "a", key=str(chain)) for chain in range(2)]
    tables = summary(tasks, STUDY, responses=[Response(1.0), Response(2.0)])
    first, second = (rows for _, rows in tables["predictions"].groupby("cell"))
    assert first.log_predictive.tolist() == second.log_predictive.tolist()
    np.testing.assert_allclose(second.predicted, first.predicted**2 / (first.predicted**2).sum())
    assert tables["matched_features"].groupby("cell").size().nunique() == 1


def test_chains_describe_their_own_tasks(tables):
    np.testing.assert_allclose(tables["chains"].n_features_mean, [task.traces["n_features"].mean() for task in TASKS])


def test_moves_are_pooled_over_chains(tables):
    moves = tables["moves"].query("cell == 0 and condition == 'b'").set_index("move")
    assert moves.loc["birth", ["proposed", "accepted", "acceptance_rate"]].tolist() == [30, 3, 0.1]
    assert np.isnan(moves.acceptance_rate["split"])


def test_steps_are_in_order(tables):
    steps = tables["steps"].query("cell == 2 and condition == 'a' and chain == 1")
    assert steps[["step", "ess", "resampled"]].to_numpy().tolist() == [[0, 9, False], [1, 4, True]]


def test_the_distribution_of_k():
    tasks = [Task(chain=0, traces={"n_features": [0, 2, 2, 2]}), Task(chain=1, traces={"n_features": [2, 2, 5, 5]})]
    counts = summary(tasks)["feature_counts"]
    assert dict(zip(counts.n_features, counts.probability, strict=True)) == {0: 1 / 8, 2: 5 / 8, 5: 2 / 8}


def test_chains_of_unequal_length_weigh_the_same():
    tasks = [Task(chain=0, traces={"x": [1] * 30}), Task(chain=1, traces={"x": [2] * 30 + [4] * 30})]
    assert summary(tasks)["posterior"]["mean"][0] == 2
