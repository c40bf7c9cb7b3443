"""Several experiments from one command, experiments for other commands, and CSV."""

import json

import pandas as pd
import pytest

import thali
from tests.support.pipeline.helpers import prepare, write_files, write_study
from thali.pipeline.cli import main
from thali.pipeline.commands import run


@pytest.fixture
def command(tmp_path, out):
    side = {"condition": "a", "quantity": "mean_rate"}
    effects = {
        "=prior": {"greater": side, "than": side | {"with": {"model.alpha": 0.01}}},
        "backwards": {"greater": side | {"with": {"model.alpha": 0.01}}, "than": side},
    }
    write_study(tmp_path / "study", effects=effects, test=False)
    good = {"study": "study", "model": {"_target_": "tests.support.toys.Coins", "alpha": 9}, "sampler": {"sweeps": 30}}
    files = {
        "good": good,
        "bad": good | {"chains": 0},
        "fitted": good | {"fit": {"parameters": {"model.alpha": [1, 2]}}},
        "both": {"experiments": ["bad", "good"]},
        "loop": {"experiments": ["good", "loop"]},
        "mixed": {"experiments": ["good"], "chains": 3},
    }
    write_files(tmp_path / "conf", {f"experiment/{name}.yaml": json.dumps(text) for name, text in files.items()})
    return lambda verb, *words: main([verb, "--config-dir=conf", "executor=local", f"out={out}", *words])


def test_one_bad_experiment_does_not_lose_the_others(command, out, capsys, no_figures):
    assert command("run", "experiment=both,good") == 2
    overview = capsys.readouterr().out.partition("== Overview of 2 experiments\n")[2].splitlines()
    assert overview[0].startswith("bad   not run: chains must be")
    assert overview[1].startswith("good  every effect holds in 0 of 1 cell")
    assert overview[2:] == ["    =prior: 1 of 1", "    backwards: 0 of 1"]
    assert [path.name for path in out.iterdir()] == ["good"]
    assert f"thali run experiment=good out={out / 'good'} " in (out / "good" / "config.yaml").read_text(
        "utf-8"
    ).replace("\n ", "")

    folder = thali.export(out / "good")
    assert {path.stem for path in folder.iterdir()} == {path.stem for path in (out / "good" / "summary").iterdir()}
    assert pd.read_csv(folder / "effects.csv")["effect"].tolist() == ["'=prior", "backwards"]
    assert command("run", "experiment=good", f"out={out / 'good'}", "chains=3") == 0
    assert pd.read_csv(folder / "chains.csv")["chain"].max() == 2


def test_nor_does_a_crash(command, monkeypatch, capsys):
    monkeypatch.setattr(run, "perform", lambda session: 1 / 0)
    assert command("run", "experiment=good,fitted") == 2
    printed = capsys.readouterr().out
    assert (
        "good    failed: ZeroDivisionError" in printed
        and "fitted  not run: experiment=fitted is for `thali fit`" in printed
    )


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("experiment=good,goood", "Did you mean 'good'?"),
        ("experiment=loop", "cannot contain itself"),
        ("experiment=mixed", "has no other keys"),
        ("experiment=good sensitivity.samples=8", "is for `thali sensitivity`"),
        ("experiment=good command=fitt", "Did you mean 'fit'?"),
        ("study=bars model.alpha_prior=1,1", "'model.alpha_prior=[A,B]'"),
    ],
)
def test_refusals_come_before_any_work(command, out, capsys, words, said):
    assert command("run", *words.split()) == 2
    assert said in capsys.readouterr().err and not out.exists()


def test_a_section_is_merged_with_the_command_line(command, tmp_path):
    words = ["experiment=fitted", "fit.parameters.model.beta=log(1,9)", "fit.names=a,b"]
    experiment = prepare(*words, config_dir=tmp_path / "conf").experiment
    expected = {"parameters.model.alpha": [1, 2], "parameters.model.beta": "log(1,9)", "names": ["a", "b"]}
    assert experiment.section("fit") == expected and experiment.command == "fit"
    assert prepare(*words, "command=run", config_dir=tmp_path / "conf").experiment.command == "run"
