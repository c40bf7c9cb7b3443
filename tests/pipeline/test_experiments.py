"""Every shipped experiment, through the real command, cut short."""

from importlib.resources import files

import pandas as pd
import pytest

from tests.pipeline.helpers import prepare, thali
from thali.model.settings import ChainSettings

EXPERIMENTS = sorted(path.name.removesuffix(".yaml") for path in (files("thali.conf") / "experiment").iterdir())


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_it_plans(name):
    assert prepare(f"experiment={name}").plan.tasks


@pytest.mark.slow
@pytest.mark.parametrize("name", EXPERIMENTS)
def test_it_runs(name, tmp_path):
    tasks = prepare(f"experiment={name}").plan.tasks
    chains = {isinstance(task.job.inference.sampler, ChainSettings) for task in tasks}
    short = ["sampler.sweeps=10", "sampler.burn_in=5"] * (True in chains) + ["sampler.particles=5"] * (False in chains)
    done = thali("run", f"experiment={name}", "chains=2", "predict.draws=2", *short, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    out = tmp_path / "runs" / name
    assert pd.read_parquet(out / "summary" / "cells.parquet")["complete"].all() and (out / "report.html").exists()
