import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.pipeline.helpers import images, prepare, write_study
from thali.pipeline.planning.plan import plan_cells
from thali.pipeline.planning.task import task_seed


def keys(*arguments):
    return {task.key for task in prepare(*arguments).plan.tasks}


@pytest.mark.parametrize(
    "change",
    ["model.alpha=2", "seed=1", "sampler.sweeps=11", "sampler=gibbs", "anneal=linear", "predict.new_features=false"],
)
def test_what_decides_an_outcome_changes_the_key(toy, change):
    assert not keys(*toy) & keys(*toy, change)


@pytest.mark.parametrize(
    "change",
    ["response.gamma=0.1,2", "model.alpha=1", "sampler.burn_in=2", "anneal=linear anneal.start=1", "executor=local"],
)
def test_what_a_task_ignores_does_not(toy, change):
    assert keys(*toy) == keys(*toy, *change.split())


def test_an_argument_added_later_counts_only_away_from_its_default():
    mixture = ("study=medin_schaffer", "model=crp_mixture", "sampler=local_map")
    lasting, fading = (prepare(*mixture, f"model.decay={decay}").plan.tasks[0] for decay in (0, 0.1))
    assert "decay" not in lasting.spec.parameters and fading.spec.model().decay == 0.1
    assert lasting.key in keys(*mixture) and fading.key not in keys(*mixture)


def test_prediction_settings_do_not_matter_without_test_items(toy, tmp_path):
    write_study(tmp_path / "study", test=False)
    assert keys(*toy) == keys(*toy, "predict.draws=3", "predict.new_features=false")


def test_data_count_by_content(toy, tmp_path):
    before = keys(*toy)
    assert keys(*toy, write_study(tmp_path / "elsewhere")) == before
    np.save(tmp_path / "study" / "a.npy", images(0)[::-1])
    assert not keys(*toy) & before


def test_a_start_counts_by_content(toy):
    for name, value in {"one": 0, "same": 0, "other": 1}.items():
        np.savez(f"{name}.npz", Z=np.full((5, 1), value))
    assert (
        keys(*toy, "sampler.init=one.npz")
        == keys(*toy, "sampler.init=same.npz")
        != keys(*toy, "sampler.init=other.npz")
    )


def test_any_list_of_cells_can_be_planned_in_any_order(toy):
    run = prepare(*toy)
    cell = st.fixed_dictionaries({"model.alpha": st.sampled_from([0.5, 1.0, 2.0]), "chains": st.integers(1, 4)})
    key_of = {}

    @settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(st.lists(cell, min_size=1, max_size=6))
    def check(cells):
        plan = plan_cells(run.experiment, run.study, cells)
        members = plan.members.to_pylist()
        assert [(row["cell"], row["chain"]) for row in members] == [
            (number, chain) for number, cell in enumerate(cells) for chain in range(cell["chains"])
        ]
        for row in members:
            assert key_of.setdefault((cells[row["cell"]]["model.alpha"], row["chain"]), row["key"]) == row["key"]
        assert sorted(task.key for task in plan.tasks) == sorted({row["key"] for row in members})

    check()
    assert len({task_seed(key) for key in key_of.values()}) == 12


def test_an_effects_overrides_add_tasks_for_its_condition_only(toy, tmp_path):
    side = {"condition": "b", "item": "0"}
    effects = {
        "lesion": {"greater": side, "than": side | {"with": {"model.alpha": 0.01}}},
        "sharper": {"greater": side, "than": side | {"with": {"response.gamma": 3}}},
    }
    write_study(tmp_path / "study", ("a", "b"), effects=effects)
    plan = prepare(*toy, "model.alpha=1,2").plan
    extra = [row for row in plan.members.to_pylist() if row["variant"]]
    assert {(row["variant"], row["condition"]) for row in extra} == {("model.alpha=0.01", "b")}
    assert (len(extra), len(plan.tasks)) == (4, 8 + 2)


@pytest.mark.parametrize("numbers", [(1, 2, 3), (0, 1, 2)])
def test_shards_share_out_the_tasks_however_they_are_numbered(toy, numbers):
    shards = [[task.key for task in prepare(*toy, "chains=7", f"shard={i}/3").tasks] for i in numbers]
    assert sorted(key for shard in shards for key in shard) == sorted(keys(*toy, "chains=7"))
    assert sorted(map(len, shards)) == [2, 2, 3]
