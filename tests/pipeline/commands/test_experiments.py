"""Every shipped experiment, through the real command, cut short."""

import os
from importlib.resources import files
from pathlib import Path

import pandas as pd
import pytest

from tests.support.pipeline.helpers import FILES, real_file, thali
from thali.model.settings import ChainSettings, Particle
from thali.pipeline.commands.dispatch import prepare
from thali.pipeline.commands.sets import experiments_in
from thali.pipeline.config.request import Request
from thali.pipeline.errors import InputError

SHIPPED = sorted(path.name.removesuffix(".yaml") for path in (files("thali.conf") / "experiment").iterdir())
SETS = {
    name: members for name in SHIPPED if (members := experiments_in(Request.from_arguments([f"experiment={name}"], [])))
}
EXPERIMENTS = [name for name in SHIPPED if name not in SETS]
SHORT = {
    "run": [],
    "fit": [
        "fit.points=6",
        "fit.rounds=0",
        "fit.repeats=2",
        "fit.folds=2",
        "fit.batch=2",
        "fit.draws=100",
        "fit.learners=8",
    ],
    "recover": ["fit.points=8", "fit.rounds=0", "fit.draws=100", "recover.participants=4"],
    "sensitivity": ["sensitivity.samples=8", "sensitivity.trajectories=4"],
}
FEW_PEOPLE = {
    "alien_figures": "human.keep.PID=[1,4,40]",
    "alien_pixels": "human.keep.PID=[1,4,40]",
    "extinction": "human.keep.subID=[1,2,3]",
    "functions": "human.keep.subject=[1,2,3]",
    "six_types": "human.keep.subj=[11,12,21,22,31,32]",
}
MAIN_TABLE = {"run": "cells", "fit": "comparison", "recover": "recovery", "sensitivity": "sensitivity"}


def arguments(name, scratch=None):
    if name not in FILES:
        return [f"experiment={name}"]
    return [f"experiment={name}", f"{FILES[name][0]}={real_file(name, scratch)}"]


def prepared(*words):
    return prepare(Request.from_arguments(words, [], None))


def test_sets_name_shipped_experiments():
    assert SETS and all(set(members) <= set(EXPERIMENTS) for members in SETS.values())


@pytest.mark.parametrize("name", [name for name in EXPERIMENTS if name not in FILES])
def test_it_plans(name):
    assert prepared(*arguments(name)).plan.tasks


@pytest.mark.parametrize("name", FILES)
def test_it_asks_for_its_file(name):
    with pytest.raises(InputError, match=FILES[name][0]):
        prepared(f"experiment={name}")


@pytest.mark.slow
@pytest.mark.parametrize("name", EXPERIMENTS)
def test_it_runs(name, tmp_path):
    chosen = [*arguments(name, tmp_path), *([FEW_PEOPLE[name]] if name in FEW_PEOPLE else [])]
    if name == "alien_pixels":
        images = Path(os.environ["THALI_TEST_DATA"]).resolve() / "alien_figures" / "figures_28x28.npz"
        chosen += [f"data.path={images}", "human.keep.zoo_id=[20,25]"]
    whole = prepared(*chosen)
    verb, samplers = whole.experiment.verb, {task.spec.inference.sampler for task in whole.tasks}
    short = [*SHORT[verb], "chains=2", "predict.draws=2", "executor=local"]
    if any(isinstance(task.spec.inference.sampler, ChainSettings) and task.chain for task in whole.plan.tasks):
        has_forms = name.startswith(("forms", "induction_")) or name == "structure"  # a sweep brings much weighing
        short += ["sampler.sweeps=2", "sampler.burn_in=0"] if has_forms else ["sampler.sweeps=10", "sampler.burn_in=5"]
    if any(isinstance(sampler, Particle) for sampler in samplers):
        short += ["sampler.particles=5"]
    if name in ("induction", "squares"):
        short += ["extend.most_sweeps=30"]
    if name == "chunks":
        short += ["scenes.replicates=1", "model.lam=0.99", "model.epsilon_prior=null", "model.theta=0.1"]
        short += ["model.epsilon=0.01", "response.gamma=0.1"]
    if name == "structure":
        short += ["sampler.evidence=1", "sampler.passes=1"]
    done = thali(verb, *chosen, *short, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    out = tmp_path / "runs" / name
    table = pd.read_parquet(out / "summary" / f"{MAIN_TABLE[verb]}.parquet")
    assert len(table) and (out / "report.html").exists()
    assert verb != "run" or table["complete"].all()
    if name == "induction":
        methods = (out / "report.html").read_text("utf-8")
        assert "beta_prior = [1, 1]" in methods and "beta = 0.1, 0.25, 0.5 or 1" in methods
    if name == "structure":
        evidence = pd.read_parquet(out / "summary" / "evidence.parquet")
        assert [*evidence["model"], "forms"] == table["model"].tolist() and (evidence["mcse"] > 0).all()
