"""Each mistake gets one message, no traceback and exit status 2, before anything is written."""

import numpy as np
import pytest

from tests.support.pipeline.helpers import write_files, write_study
from thali.pipeline.cli import main


@pytest.fixture
def refusal(capsys, out):
    def refuse(*arguments):
        assert main(arguments) == 2
        printed = capsys.readouterr().err
        assert printed.startswith("thali: ") and printed.count("\n") == 1
        assert not (out / "store" / "tasks").exists() and not (out / "config.yaml").exists()
        return printed

    return refuse


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("model.lambda=0.9", "unknown key model.lambda for model=ibp. Did you mean 'model.lam'?"),
        ("model.alhpa=1,2", "Did you mean 'model.alpha'?"),
        ("alpha=1", "Did you mean 'model.alpha'?"),
        ("chians=2", "Did you mean 'chains'?"),
        ("sampler.particles=5", "unknown key sampler.particles for sampler=mcmc"),
        ("sampler=gibs", "Did you mean 'gibbs'?"),
        ("experiment=bar", "Did you mean 'bars'?"),
        ("model.theta=0.5,1.5", "model.theta must be a number above 0 and below 1, not 1.5"),
        ("model.alpha=high", "model.alpha must be a number, not 'high'"),
        ("model.alpha=[1,2]", "To sweep it"),
        ("model.alpha=nan", "model.alpha must be a number"),
        ("response.gamma=0", "response.gamma must be a number above 0"),
        ("chains=0", "chains must be a whole number of at least 1"),
        ("seed=1.5", "seed must be a whole number"),
        ("sampler.sweeps=10 sampler.burn_in=10", "must be less than sampler.sweeps"),
        ("model.alpha=range(2,1)", "the grid is empty: model.alpha has no values"),
        ("model.alpha=log(0,1,3)", "must be above 0"),
        ("model.alpha=1,,2", "cannot read the value"),
        ("model.alpha=shuffle(1,2)", "cannot read the value"),
        ("model.alpha=1,2 seed=1,2,3 zip=model.alpha,seed", "model.alpha has 2, seed has 3"),
        ("zip=model.alpha,seed", "model.alpha is not swept"),
        ("seed=range(0,1e15)", "the limit is 10,000,000"),
        ("seed=range(0,2000) model.alpha=range(1,2001)", "at least 16,000,000 tasks"),
        ("chains=1,99999999", "at least 100,000,000 tasks"),
        ("executor=ray,local", "cannot be swept"),
        ("executor=local executor.address=localhost:6379", "needs executor=ray"),
        ("executor.address=auto", "must be HOST:PORT"),
        ("shard=3/2", "shard must be i/n"),
        ("sampler.init=absent.npz", "cannot read absent.npz"),
        ("sampler._target_=os.getcwd", "is not one of Thali's classes"),
        ("model._target_=absent.Mine", "there is no absent.py"),
        ("model._target_=tests.support.toys.Coin", "Did you mean 'Coins'?"),
        ("model.alpha=${nowhere}", "nowhere"),
        ("predict.each_object=true", "sampler=particle"),
        ("study=absent.yaml", "absent.yaml"),
        ("human.colums.item=x", "Did you mean 'columns'?"),
        ("bars", "is not of the form KEY=VALUE"),
        ("--chains 2", "unknown option --chains"),
        ("--config-dir absent", "there is no folder"),
    ],
)
def test_bad_arguments(refusal, tmp_path, out, arguments, said):
    assert said in refusal("run", write_study(tmp_path / "study"), f"out={out}", *arguments.split())


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("model: {lambda: 0.9}", "unknown key model.lambda"),
        ("grid: {model.thta: [0.1]}", "Did you mean 'model.theta'?"),
        ("predict: {draw: 3}", "unknown key predict.draw. Did you mean 'predict.draws'?"),
        ("chain: 3", "unknown key chain. Did you mean 'chains'?"),
        ("chains: many", "chains: Value 'many'"),
        ("model.alpha: 3", "one key inside another"),
        ("model: tibp", "override /model"),
        ("chains: 1\n  seed: 2", "line 2: not valid YAML"),
        ("defaults: [{override /model: absent}]", "model/absent"),
        ("- 1", "mine.yaml"),
    ],
)
def test_bad_experiment_files_are_named(refusal, tmp_path, out, text, said):
    folder = write_files(tmp_path / "conf", {"experiment/mine.yaml": text})
    printed = refusal("run", f"--config-dir={folder}", "experiment=mine", "study=bars", f"out={out}")
    assert said in printed and "experiment/mine.yaml" in printed.replace("\\", "/")


def test_an_unquoted_time_is_not_misread(refusal, tmp_path):
    folder = write_files(tmp_path / "conf", {"experiment/mine.yaml": "slurm:\n  time: 1:00:00\n"})
    assert "in quotes" in refusal("submit", f"--config-dir={folder}", "experiment=mine", "study=bars")


def test_no_study(refusal):
    assert "experiment=bars" in refusal("run")


def test_a_folder_that_holds_something_else_is_left_alone(refusal, toy, out):
    write_files(out, {"thesis.tex": ""})
    assert "holds something else ('thesis.tex')" in refusal("run", *toy)
    assert "is a file" in refusal("run", *toy, f"out={out / 'thesis.tex'}")
    assert [path.name for path in out.iterdir()] == ["thesis.tex"]


@pytest.mark.parametrize("command", ["run", "report", "status", "compact"])
def test_a_newer_store_is_refused(refusal, toy, out, command):
    write_files(out, {"store/format.json": '{"format": 2}'})
    assert "from a newer Thali" in refusal(command, *(toy if command == "run" else toy[-1:]))


def test_a_folder_with_no_run(refusal, out):
    assert "holds no run" in refusal("report", f"out={out}")
    assert "thali status out=FOLDER" in refusal("status", "experiment=bars")


def test_a_pickled_start_is_not_loaded(refusal, toy, tmp_path):
    np.savez(tmp_path / "start.npz", Z=np.array([{}], object))
    assert "not an .npz file of plain arrays" in refusal("run", *toy, "sampler.init=start.npz")


@pytest.mark.parametrize(
    ("overrides", "said"),
    [
        ({"model.alhpa": 1}, "Did you mean 'model.alpha'?"),
        ({"out": "x"}, "whole run"),
        ({"response.gamma": -1}, "above 0"),
    ],
)
def test_an_effects_overrides_are_checked(refusal, toy, tmp_path, overrides, said):
    side = {"condition": "a", "item": "0"}
    write_study(tmp_path / "study", effects={"lesion": {"greater": side, "than": side | {"with": overrides}}})
    printed = refusal("run", *toy)
    assert said in printed and "effect lesion" in printed
