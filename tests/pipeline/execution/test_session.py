"""A session's rounds, against one sweep of the same cells."""

import json
import zipfile

import pytest

from tests.support.fitting.studies import raters
from tests.support.pipeline.helpers import COINS, prepare, recorded, run_tasks, stored, stored_keys
from thali.pipeline import cli
from thali.pipeline.config.experiment import Experiment
from thali.pipeline.config.request import Request
from thali.pipeline.execution import session as module
from thali.pipeline.execution.session import Session


def new_session(*arguments):
    return Session(Experiment(Request.from_arguments(["executor=local", *arguments])))


def test_two_rounds_store_and_read_what_one_sweep_does(toy, out, tmp_path, monkeypatch):
    run_tasks(*toy, "model.alpha=1,2,3", f"out={tmp_path / 'whole'}")
    opened, open_executor = [], module.open_executor
    monkeypatch.setattr(module, "open_executor", lambda *given: opened.append(given) or open_executor(*given))
    with new_session(*toy) as session:
        assert session.add([{"model.alpha": 1.0}, {"model.alpha": 2.0}]) == range(2) and not out.exists()
        first = session.run().done
        assert session.add([{"model.alpha": 3.0}, {"model.alpha": 1.0}]) == range(2, 4)
        assert session.run().done == first // 2  # the repeated cell shares the first one's tasks
        assert session.run().done == 0 and len(opened) == 1
        batch = session.read(lambda run: run.batch([3]))
    assert batch.cells["model.alpha"].to_pylist() == [1.0] and set(batch.members["status"].to_pylist()) == {"done"}
    assert session.keys_of([3]) == session.keys_of([0]) != session.keys_of([1])
    assert stored(out) == stored(tmp_path / "whole") and len(stored_keys(out)) == first * 3 // 2


@pytest.mark.parametrize(
    "words",
    [
        "run",
        "plan",
        "submit --dry-run",
        "sensitivity sensitivity.parameters.model.alpha=log(1,2) sensitivity.samples=4 shard=1/9",
        "plan fit.parameters.model.alpha=log(1,2) fit.points=3",
    ],
)
def test_a_command_builds_its_experiment_once(words, tmp_path, out, monkeypatch):
    built, build = [], Experiment.__init__
    monkeypatch.setattr(Experiment, "__init__", lambda self, request: built.append(build(self, request)))
    settings = [f"study={raters(tmp_path / 'study')}", COINS, "sampler.sweeps=10", "executor=local", f"out={out}"]
    assert cli.main([*words.split(), *settings]) == 0 and len(built) == 1


@pytest.mark.parametrize("search", [None, {"candidates": [], "unheard_of": 1}, "text"])
def test_a_commands_damaged_details_get_one_message(search, tmp_path, out, capsys):
    recorded(prepare(f"study={raters(tmp_path / 'study')}", COINS, f"out={out}", verb="fit"))
    with zipfile.ZipFile(out / "plan.zip") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    files["plan.json"] = json.dumps(json.loads(files["plan.json"]) | {"search": search})
    with zipfile.ZipFile(out / "plan.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    assert cli.main(["report", f"out={out}"]) == 2 and "plan.zip is damaged" in capsys.readouterr().err
