"""A study's control, from the study file and the config to the tables, the terminal and the report."""

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import thali
from tests.support.pipeline.helpers import COINS, FAULTY, images, prepare, write_files, write_study
from tests.support.toys import Coins
from thali.pipeline.cli import main
from thali.pipeline.planning.control import only_for_control

QUICK = [COINS, "sampler.sweeps=100", "executor=local", "out=run"]
RATE = {"quantity": "mean_rate"}
EFFECTS = {
    "first": {"greater": {"item": "0"}, "than": {"item": ["1", "2"]}},
    "chosen": {"greater": {"item": "1", "quantity": "predicted"}, "than": 0.1},
    "rate": {"greater": RATE, "than": 0.1},
    "lesion": {"greater": {"item": "0"}, "than": {"item": "0", "with": {"model.alpha": 9}}},
}


def study(tmp_path, effects=EFFECTS, **more):
    return write_study(tmp_path / "study", effects=effects, **more)


def exemplar_logs(specificity=2.0):
    """Each test item is a noisy copy of one of the five training images, or comes from a background of fair coins."""
    flips = (images(99, 3)[:, None] != images(0)).sum((2, 3))
    flip = 1 / (1 + np.exp(specificity))
    return np.log(((flip**flips * (1 - flip) ** (12 - flips)).sum(1) + 0.5**12) / 6)


def effects_of(*words):
    assert main(["run", *QUICK, *words]) == 0
    return thali.load("run").table("effects").set_index("effect")


def control_tasks(*words, **options):
    plan = prepare(*words, **options).plan
    keys = set(only_for_control(plan.members).to_pylist())
    return [task.spec for task in plan.tasks if task.key in keys]


def test_the_control_has_its_own_values_under_each_cells_response_rule(tmp_path, capsys):
    found = effects_of(study(tmp_path, control="exemplar"), "model.alpha=1,2", "response.gamma=0.5,1")
    logs, chosen = exemplar_logs(), found.loc["chosen"]
    assert set(found.control) == {"model=exemplar"}
    np.testing.assert_allclose(found.control_value["first"], logs[0] - logs[1:].max())
    shares = np.exp(np.outer(chosen["response.gamma"], logs))
    np.testing.assert_allclose(chosen.control_value, shares[:, 1] / shares.sum(1) - 0.1)
    tried = found.loc[["first", "chosen"]]
    assert tried.control_holds.tolist() == (tried.control_value > 0).tolist() and tried.control_reason.isna().all()
    contrasts = thali.load("run").table("contrasts").query("effect == 'first' and cell == 3")
    np.testing.assert_allclose(contrasts.control_value, logs[0] - logs[1:])

    untried = found.loc[["rate", "lesion"]]
    assert untried[["control_value", "control_holds"]].isna().all(axis=None) and untried.value.notna().all()
    reasons = {"cannot be tried: it gives no mean_rate", "cannot be tried: exemplar has no model.alpha to set"}
    assert set(untried.control_reason) == reasons
    printed, report = capsys.readouterr().out, thali.report("run").report.read_text("utf-8")
    assert all(text in printed and text in report for text in (*reasons, "model=exemplar"))


def test_a_run_that_extends_its_chains_has_no_note_on_a_control_that_is_no_chain(tmp_path, capsys):
    found = effects_of(study(tmp_path, control="exemplar"), "extend.most_sweeps=300")
    assert found.control_value.notna().any() and "only Markov chains" not in "".join(capsys.readouterr())


def test_it_changes_no_other_result_and_a_grid_shares_its_tasks(tmp_path):
    words = [study(tmp_path, control="exemplar"), *QUICK, "model.alpha=1,2,3", "seed=0,1"]
    assert main(["run", *words, "control=none"]) == 0
    alone = thali.load("run")
    before = {path.stem: pd.read_parquet(path) for path in (alone.out / "summary").glob("*.parquet")}
    assert before["effects"].filter(like="control").isna().all(axis=None)
    assert main(["run", *words]) == 0
    beside = thali.load("run")
    assert beside.tasks.total == alone.tasks.total + 1
    for name, table in before.items():
        others = [column for column in table if not column.startswith("control")]
        pd.testing.assert_frame_equal(beside.table(name)[others], table[others])


@pytest.mark.parametrize(
    "given", ["control=exemplar control.model.specificity=0.5", "control={model:exemplar,model.specificity:0.5}"]
)
def test_the_config_replaces_the_studys_control(tmp_path, given):
    found, logs = effects_of(study(tmp_path, control="pca"), *given.split()), exemplar_logs(0.5)
    assert found.control["first"] == "model=exemplar model.specificity=0.5"
    assert found.control_value["first"] == pytest.approx(logs[0] - logs[1:].max())


@pytest.mark.parametrize("off", ["none", "null", "false"])
def test_the_command_line_switches_off_an_experiments_control(tmp_path, off):
    own = "control: {model: exemplar, model.specificity: 3}\nmodel: {alpha: 2}"
    folder, words = write_files(tmp_path / "conf", {"experiment/mine.yaml": own}), [study(tmp_path), "experiment=mine"]
    (spec,) = control_tasks(*words, config_dir=folder)
    assert spec.parameters["specificity"] == 3
    assert not control_tasks(*words, f"control={off}", config_dir=folder)


def test_a_named_model_takes_none_of_the_runs_parameters(tmp_path):
    words = [study(tmp_path, control="crp_mixture"), COINS, "model.alpha=3,4", "model.beta=5", "chains=1"]
    specs = control_tasks(*words, "sampler.sweeps=77", "anneal.start=${model.beta}")
    default = prepare(study(tmp_path), "model=crp_mixture").plan.tasks[0].spec.parameters
    assert [spec.parameters for spec in specs] == [default, default | {"alpha": 9}]
    assert {spec.inference.sampler.sweeps for spec in specs} == {77}


def test_a_control_that_names_no_model_lesions_each_cells(tmp_path):
    effects = {"rate": EFFECTS["rate"]}
    found = effects_of(study(tmp_path, effects, control={"model.beta": 200}), "model.alpha=1,30")
    alpha = found["model.alpha"]
    np.testing.assert_allclose(found.control_value, (alpha + images(0).sum(0).mean()) / (alpha + 205) - 0.1, atol=0.003)
    assert found.control_holds.tolist() == [False, True] and found.holds.all()


def test_the_controls_own_chains_must_support_it(tmp_path):
    found = effects_of(study(tmp_path, control={"chains": 1, "sampler.sweeps": 600})).loc["rate"]
    assert (found.holds, found.control_holds, found.control_reason) == (True, None, "one chain")


@pytest.mark.parametrize(
    ("control", "reason"), [({"model.beta": 2}, "too short"), ({"model._target_": FAULTY.partition("=")[2]}, "failed")]
)
def test_extending_lengthens_the_models_chains_and_does_not_wait_for_the_controls(tmp_path, control, reason):
    found = effects_of(study(tmp_path, control=control), "sampler.sweeps=10", "extend.most_sweeps=1000").loc["rate"]
    assert found.holds and found.control_reason.startswith(reason) and thali.load("run").complete
    assert (thali.load("run").table("chains").sweeps > 10).all()


def test_a_side_that_names_a_model_keeps_it(tmp_path):
    named = {"item": "0", "with": {"model": "exemplar"}}
    effects = {"beats": {"greater": {"item": "0"}, "than": named}, "other": {"greater": named, "than": -99}}
    found = effects_of(study(tmp_path, effects, control={"model": "exemplar", "model.specificity": 0.5}))
    assert found.than["beats"] == pytest.approx(exemplar_logs()[0])
    assert found.control_value["beats"] == pytest.approx(exemplar_logs(0.5)[0] - exemplar_logs()[0])
    assert pd.isna(found.control_value["other"]) and "names a model of its own" in found.control_reason["other"]


def test_data_that_the_control_cannot_take_break_nothing(tmp_path):
    found = effects_of(study(tmp_path, control="irm"))
    assert found.holds.notna().all() and found.control_value.isna().all()
    assert found.control_reason["first"] == "cannot be tried: the model irm takes relation, and toy is of kind images"
    assert thali.report("run").table("effects").control_reason.tolist() == found.control_reason.tolist()


def test_a_control_that_fails_as_it_runs_breaks_nothing(tmp_path, capsys):
    words = [study(tmp_path), "control.model._target_=tests.support.toys.Faulty"]
    assert main(["run", *QUICK, *words, "shard=1/2"]) == 0
    found, results = effects_of(*words), thali.load("run")
    assert results.complete and thali.status("run") == results.tasks and results.table("cells").complete.all()
    assert found.holds.notna().all() and found.control_reason.str.match("failed: .*fell on its edge").all()
    printed = capsys.readouterr()
    assert "the control failed: ArithmeticError" in printed.err and "Cells: 1 complete, of 1" in printed.out


def test_from_python_with_a_class_and_text_that_stays_text(tmp_path):
    marked = {"by_construction": "<script>=1+1", "greater": RATE, "than": 0.3}
    given = {
        "conditions": {"a": {"train": images(0)}},
        "least_size": 0.5,
        "control": {"model": "exemplar"},
        "effects": {"small": marked, "any": marked | {"least_size": 0}},
    }
    settings = {"study": given, "model": Coins, "model.alpha": 3, "executor": "local", "out": tmp_path / "run"}
    assert set(thali.run(settings).table("effects").control) == {"model=exemplar"}
    results = thali.run(settings, control=Coins)
    found = results.table("effects")
    assert found.holds.tolist() == found.control_holds.tolist() == [False, True]
    np.testing.assert_allclose(found.control_value, (1 + images(0).sum(0).mean()) / 7 - 0.3, atol=0.005)
    section = BeautifulSoup(results.report.read_text("utf-8"), "html.parser").select_one("#effects")
    text = " ".join(section.get_text().split())
    assert not section.select("script") and "true by construction <script>=1+1" in text
    assert "by more than 0.5" in text and "too small" in text and "Of those, the control shows 1 too." in text


def test_only_a_plain_run_has_a_control(tmp_path):
    words = [study(tmp_path, control="exemplar"), COINS, "sensitivity.parameters.model.alpha=log(1,2)"]
    assert control_tasks(*words, "command=run") and not control_tasks(*words, verb="sensitivity")


@pytest.mark.parametrize(
    ("own", "words", "said"),
    [
        ("exemplr", "", "study.yaml, line 1: control: model=exemplr: no such model. Did you mean 'exemplar'?"),
        (["pca", "ica"], "", "line 1: control: expected one model's name"),
        ({}, "", "line 1: control: name a model or give a setting"),
        ({"model": "exemplar", "model.alpha": 1}, "", "control: unknown key model.alpha for model=exemplar"),
        ({"model": "exemplar", "model.specificity": -1}, "", "control: model.specificity must be"),
        ({"out": "x"}, "", "out holds for a whole run, so it cannot be set for the control"),
        ({"response": "ratio"}, "", "may set its keys"),
        ("none", "control=exemplr", "control: model=exemplr: no such model"),
        ("none", "control=pca,ica", "control holds for a whole run, so it cannot be swept"),
        ("none", "control=true", "a model's name or `none`, not True"),
        ("none", "control=pca control.model=ica", "both name the control's model"),
        ("none", "control.model.alpah=1", "Did you mean 'model.alpha'?"),
    ],
)
def test_a_mistaken_control_is_refused(tmp_path, capsys, own, words, said):
    assert main(["run", study(tmp_path, control=own), *QUICK, *words.split()]) == 2
    assert said in capsys.readouterr().err and not (tmp_path / "run").exists()
