from pathlib import Path

import pytest
import yaml

from tests.support.pipeline.helpers import COINS, prepare, recorded, write_files, write_study
from thali.model import Gibbs
from thali.pipeline.planning.views import cell_table

EXPERIMENT = """
defaults:
  - override /sampler: gibbs
model: {_target_: tests.support.toys.Coins}
sampler: {sweeps: 20}
chains: 1
grid:
  model.alpha: [1, 2]
  model: {beta: [3, 4]}
  sampler.thin: range(1,3)
zip: [model.alpha, model.beta]
"""


def rows(run):
    return [tuple(row.values())[1:] for row in cell_table(run.plan.cells, run.experiment.grid.keys).to_pylist()]


@pytest.fixture
def mine(tmp_path):
    folder = write_files(tmp_path / "my cönf", {"experiment/mine.yaml": EXPERIMENT})
    study = write_study(tmp_path / "study")
    return lambda *arguments: prepare("experiment=mine", study, *arguments, config_dir=folder)


def test_a_grid_in_yaml_with_zipped_axes(mine):
    run = mine()
    assert rows(run) == [(1, 3, 1), (1, 3, 2), (2, 4, 1), (2, 4, 2)]
    assert run.plan.tasks[1].spec.inference.sampler == Gibbs(sweeps=20, burn_in=4, thin=2)
    assert run.store.out == Path("runs/mine")


def test_the_command_line_replaces_an_axis(mine):
    assert rows(mine("sampler.thin=1", "model.beta=5,6")) == [(1, 5), (2, 6)]
    assert rows(mine("sampler.thin=1", "model.beta=5")) == [(1,), (2,)]
    assert len(rows(mine("sampler.thin=1", "zip=[]"))) == 4


def test_an_experiments_keys_for_another_sampler_are_dropped(mine):
    assert rows(mine("sampler=particle")) == [(1, 3, None), (2, 4, None)]


def test_a_key_is_null_in_cells_whose_choice_lacks_it(toy):
    run = prepare(*toy, "sampler=gibbs,particle", "sampler.particles=10,100")
    assert rows(run) == [("gibbs", None), ("particle", 10), ("particle", 100)]


def test_a_group_can_be_zipped(toy):
    run = prepare(*toy, "anneal=linear,geometric", "anneal.start=5,20", "zip=anneal,anneal.start")
    assert {tuple(vars(task.spec.inference.anneal).values()) for task in run.plan.tasks} == {
        ("linear", 5),
        ("geometric", 20),
    }


def test_numbers_take_their_keys_types_and_repeats_count_once(toy):
    run = prepare(*toy, "model.alpha=1,1.0,2", "sampler.sweeps=log(10,100,2)")
    assert [repr(row) for row in rows(run)] == ["(1.0, 10)", "(1.0, 100)", "(2.0, 10)", "(2.0, 100)"]


def test_an_interpolation_follows_the_cell(toy):
    run = prepare(*toy, "chains=1", "model.alpha=2,3", "model.beta=${model.alpha}")
    assert [task.spec.parameters["beta"] for task in run.plan.tasks] == [2, 3]


def test_a_users_groups_come_before_the_built_in_ones(tmp_path):
    files = {
        "anneal/linear.yaml": "_target_: thali.model.Anneal\nschedule: linear\nstart: 3\n",
        "model/coins.yaml": "_target_: tests.support.toys.Coins\nbeta: 7\n",
        "effort/quick.yaml": "# @package _global_\nchains: 1\n",
    }
    folder = write_files(tmp_path / "conf", files)
    write_study(folder / "study" / "mine")
    (task,) = prepare("study=mine", "model=coins", "anneal=linear", "effort=quick", config_dir=folder).plan.tasks
    assert (task.spec.parameters["beta"], task.spec.inference.anneal.start) == (7, 3)


def test_config_yaml_says_what_was_run(toy, out):
    recorded(prepare(*toy, "sampler=gibbs,particle", "model.alpha=linear(1,2,3)"))
    written = yaml.safe_load((out / "config.yaml").read_text("utf-8"))
    assert written["grid"] == {"sampler": ["gibbs", "particle"], "model.alpha": [1, 1.5, 2]}
    assert (written["settings"]["model"], written["settings"]["model.beta"]) == ("Coins", 1)
    assert [choice.get("sampler.particles") for choice in written["by_choice"]] == [None, 100]
    assert {"thali", "numpy", "numba", "python"} <= set(written["versions"])


def test_the_published_cell_is_found_only_for_the_published_model():
    grid = ["model.alpha=2,0.8", "model.epsilon=0.05", "model.lam=0.99", "model.theta=0.4", "response.gamma=0.05"]
    assert recorded(prepare("study=bars", "model=tibp", *grid)).published_cell == 1
    assert recorded(prepare("study=bars", "model=ibp", *grid)).published_cell is None


def test_human_keys_are_literal(tmp_path):
    (tmp_path / "notes, été.csv").write_text("who,condition,item,key.rating [1-7]\n007,a,0,3\n")
    human = ["human.path=notes, été.csv", "human.columns.participant=who", "human.columns.response=key.rating [1-7]"]
    table = prepare(write_study(tmp_path / "study"), COINS, *human).study.human
    assert (table.participant[0], table.response[0]) == ("007", 3)
