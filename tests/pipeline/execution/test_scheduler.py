import os
import signal

import numpy as np
import pytest

from tests.support.pipeline.helpers import FAULTY, images, prepare, run_tasks, stored, stored_keys, write_study
from thali.pipeline.execution import progress
from thali.pipeline.execution.executor import LocalExecutor, Lost
from thali.pipeline.execution.progress import Progress
from thali.pipeline.execution.scheduler import ATTEMPTS, RoundOutcome, Scheduler
from thali.pipeline.execution.signals import STOP_SIGNALS, Stopped
from thali.pipeline.store.contents import scan
from thali.pipeline.store.folder import Store
from thali.pipeline.store.heartbeats import Heartbeat

EVERY_STEP = "limits.checkpoint_seconds=1e-9"


class Meddling(LocalExecutor):
    """Shows each batch to a function, and loses the batch if that returns true."""

    def __init__(self, meddle):
        super().__init__()
        self.meddle = meddle

    def wait(self, seconds):
        return [(batch, Lost("gone") if self.meddle(batch) else outcome) for batch, outcome in super().wait(seconds)]


def schedule(run, meddle):
    with run:
        run.record()
        watchers = Progress(len(run.tasks)), Heartbeat(run.store)
        return Scheduler(run.tasks, (), run.store, run.experiment.limits, *watchers).run(Meddling(meddle))


def clean(arguments, tmp_path):
    run_tasks(*arguments, f"out={tmp_path / 'clean'}")
    return stored(tmp_path / "clean")


def test_a_wider_grid_and_more_chains_run_only_what_is_new(toy, out):
    assert run_tasks(*toy, "model.alpha=1,2").done == 4
    files = {path: path.read_bytes() for path in (out / "store").rglob("*.parquet")}
    assert run_tasks(*toy, "model.alpha=1,2").done == 0
    assert run_tasks(*toy, "model.alpha=0.5,1,2", "chains=3").done == 9 - 4
    assert all(path.read_bytes() == data for path, data in files.items())


def test_changed_stimuli_rerun_their_condition_and_say_so(toy, tmp_path, capsys):
    write_study(tmp_path / "study", ("a", "b"))
    run_tasks(*toy)
    assert "Changed" not in capsys.readouterr().out
    np.save(tmp_path / "study" / "b.npy", images(7))
    assert run_tasks(*toy).done == 2
    printed = capsys.readouterr().out
    assert "Changed since the last run: the stimuli of condition b" in printed and "condition a" not in printed


def test_failures_do_not_stop_the_rest_and_are_tried_again(toy, out, tmp_path, capsys):
    sweep = [*toy, FAULTY, "model.alpha=9,8,7,1", "model.above=5", f"model.mended='{tmp_path}/mended'"]
    assert run_tasks(*sweep, "limits.failures=2") == RoundOutcome(done=2, failed=6)
    assert capsys.readouterr().err.count("the coin fell on its edge") == 1
    (tmp_path / "mended").touch()
    assert run_tasks(*sweep) == RoundOutcome(done=6)


def test_a_sweep_in_which_everything_fails_stops_at_the_limit(toy, capsys):
    assert run_tasks(*toy, FAULTY, "chains=500", "limits.failures=5") == RoundOutcome(failed=5, gave_up=True)
    assert "limits.failures" in capsys.readouterr().err


@pytest.mark.parametrize("slow", ["model.fault=hang", f"model.above=9 model.pause=0.05 {EVERY_STEP}"])
def test_a_task_over_its_time_limit_fails(toy, out, slow):
    assert run_tasks(*toy, FAULTY, "chains=1", "limits.task_seconds=0.2", *slow.split()) == RoundOutcome(failed=1)
    assert "limits.task_seconds=0.2" in scan(Store(out)).failures["error"][0].as_py()


@pytest.mark.parametrize("slices", [[], [EVERY_STEP]])
def test_lost_batches_are_run_again_with_the_same_result(toy, out, tmp_path, slices):
    sweep, count = [*toy, "chains=12"], iter(range(10**6))
    assert schedule(prepare(*sweep, *slices), lambda _: next(count) % 3 == 1) == RoundOutcome(done=12)
    assert len(stored_keys(out)) == 12 and stored(out) == clean(sweep, tmp_path)


def test_a_task_that_kills_its_worker_fails_alone(toy, out):
    run, alone = prepare(*toy, "chains=40"), []
    deadly = run.tasks[30].key

    def kills(batch):
        keys = [task.key for task, _ in batch.assignments]
        alone.append(keys == [deadly])
        return deadly in keys

    assert schedule(run, kills) == RoundOutcome(done=39, failed=1)
    assert sum(alone) == ATTEMPTS and scan(run.store).failures["key"].to_pylist() == [deadly]


@pytest.mark.parametrize("number", STOP_SIGNALS)
def test_a_chain_longer_than_any_one_job_finishes(toy, out, tmp_path, number):
    sweep, steps = [*toy, "chains=1"], []

    def stop_after_three_steps(batch):
        steps.append(batch)
        if len(steps) % 3 == 0:
            signal.raise_signal(number)

    previous = signal.signal(number, signal.SIG_DFL)  # the tests may be running under nohup
    try:
        for _ in range(3):
            with pytest.raises(Stopped):
                schedule(prepare(*sweep, EVERY_STEP), stop_after_three_steps)
        assert schedule(prepare(*sweep, EVERY_STEP), stop_after_three_steps) == RoundOutcome(done=1)
    finally:
        signal.signal(number, previous)
    assert len(steps) == 10 and stored(out) == clean(sweep, tmp_path)
    assert not list((out / "store" / "checkpoints").iterdir())


def test_a_damaged_checkpoint_is_named_and_its_task_starts_again(toy, out, tmp_path, capsys):
    with pytest.raises(Stopped):
        schedule(prepare(*toy, EVERY_STEP), lambda _: signal.raise_signal(signal.SIGTERM))
    (checkpoint,) = (out / "store" / "checkpoints").iterdir()
    os.truncate(checkpoint, 300)
    assert run_tasks(*toy).done == 2
    assert str(checkpoint) in capsys.readouterr().err and stored(out) == clean(toy, tmp_path)


def test_progress_off_a_terminal_is_plain_lines_with_the_time_left(capsys, monkeypatch):
    now = [0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    with Progress(100) as shown:
        for now[0] in range(1, 26):
            shown.update(now[0] - 1, 1, 0)
    assert capsys.readouterr().err.splitlines() == [
        "10/100 tasks (10%), 1 failed, about 90 s left",
        "20/100 tasks (20%), 1 failed, about 80 s left",
    ]
