"""Closed forms, partitions, forecasts and continuous predictions, from a model to the store and the saved plan."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from tests.support.analysis.conditions import condition_of
from tests.support.pipeline.helpers import prepare, recorded, run_tasks, stored, write_study
from thali.core.objects import Column, Domain, Relation
from thali.model import ClosedForm, Model, Objects, Posterior, Prediction
from thali.pipeline.planning.task import fingerprint
from thali.pipeline.store.manifest import load_manifest, save_manifest

FIXED = f"model._target_={__name__}.Fixed"


@dataclass(frozen=True)
class Fixed(Model):
    forecast_rows: int = 5

    def simulate(self, shape, rng):
        return Objects(np.zeros(shape))

    def infer(self, train, inference):
        return ClosedForm(self.solve)

    def solve(self):
        return Posterior(
            "exact",
            {},
            [{}, {}],
            best_partitions={"objects": np.array([0, 0, 1, 1, 2])},
            partition_draws=[{"objects": np.zeros(5, int)}],
            forecasts=np.log(np.tile([0.25, 0.75], (self.forecast_rows, 1))),
        )

    def predict(self, train, draws, test, new_features, rng):
        means = np.array([[0.0, 1, 2], [8, 1, 2]])
        return Prediction(np.zeros((2, 3)), mean=means, sd=np.full((2, 3), 3.0))


def test_a_closed_form_is_one_task_whatever_the_sampler_seed_and_chains(tmp_path):
    plan = prepare(write_study(tmp_path), FIXED, "sampler=gibbs,particle", "seed=1,2", "chains=6").plan
    assert (len(plan.cells), len(plan.members), len(plan.tasks)) == (4, 4, 1)


def test_what_a_model_returns_is_stored(tmp_path):
    run_tasks(write_study(tmp_path), FIXED, f"out={tmp_path / 'run'}")
    tables = stored(tmp_path / "run")
    assert [(row["draw"], row["clusters"]) for row in tables["partitions"]] == [(0, [0, 0, 1, 1, 2]), (1, [0] * 5)]
    assert np.allclose(np.exp([row["log_probabilities"] for row in tables["forecasts"]]), [[0.25] * 5, [0.75] * 5])
    (pooled,) = tables["expectations"]
    assert (pooled["mean"], pooled["sd"]) == ([4, 1, 2], [5, 3, 3])


def test_forecasts_of_the_wrong_length_fail_the_task(tmp_path):
    assert run_tasks(write_study(tmp_path), FIXED, "model.forecast_rows=4", f"out={tmp_path / 'run'}").failed == 1


def test_a_saved_plan_keeps_the_layout_of_its_stimuli(tmp_path):
    run = prepare(write_study(tmp_path), FIXED, f"out={tmp_path / 'run'}")
    manifest = recorded(run)
    stimuli = condition_of(
        np.array([[np.nan, 1.0]]),
        ("a",),
        columns=(Column("size", "continuous"), Column("kind", "categorical", ("x", "y"))),
        targets=(1,),
        labels=np.array([0]),
        categories=("A",),
        domains=(Domain("people", ("007", "b")),),
        relations=(Relation("likes", (0, 0)),),
        truth={"objects": np.array([3])},
    )
    study = replace(manifest.study, conditions={"a": stimuli}, patterns={"bar": np.ones((3, 4))})
    save_manifest(run.store, replace(manifest, study=study))
    loaded = load_manifest(run.store).study
    assert fingerprint(loaded) == fingerprint(study) and loaded.conditions["a"].train.names == ("a",)


@pytest.mark.parametrize("change", [{"labels": np.array([0, 1])}, {"targets": (0,)}, {"extends": np.array([0, -1])}])
def test_what_is_asked_of_objects_is_part_of_their_key(change):
    plain = Objects(np.eye(2))
    assert fingerprint(replace(plain, **change)) != fingerprint(plain) == fingerprint(replace(plain, names=("a", "b")))
