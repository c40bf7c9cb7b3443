"""However a run that extends its chains is cut up, its tables are those of one that ran straight through."""

import shutil
import signal
from itertools import count
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.support.pipeline.extending import assert_same_tables, counting, lazy, tables
from tests.support.pipeline.helpers import THALI, run_tasks, started, stored, stored_keys, thali, wait_until
from thali.pipeline.execution import starts
from thali.pipeline.execution.executor import LocalExecutor
from thali.pipeline.execution.signals import Stopped
from thali.pipeline.store import flushes, states
from thali.pipeline.store.compaction import compact
from thali.pipeline.store.contents import scan
from thali.pipeline.store.folder import Store

__all__ = ["lazy"]
BUDGET = "extend.most_sweeps=70"


@pytest.fixture
def straight(lazy, tmp_path):
    run_tasks(*lazy, BUDGET, f"out={tmp_path / 'straight'}")
    return tmp_path / "straight"


def forget_states(out):
    """Makes the store what an earlier release would have written."""
    store = Store(out)
    for flush in scan(store).flushes:
        kept = {name: flushes.read_shard(store, name, flush.id) for name in ("tasks", *flush.sizes) if name != "states"}
        flushes.write_flush(store, flush.id, kept)
    shutil.rmtree(store.path / "states")


def run_with_stops(arguments, every, monkeypatch):
    """Each slice is one sweep. Returns how often it was stopped."""
    slices, wait = count(1), LocalExecutor.wait

    def stopping(self, seconds):
        if next(slices) % (every + 1) == 0:
            raise Stopped(signal.SIGTERM)
        return wait(self, seconds)

    with monkeypatch.context() as patch:
        patch.setattr(LocalExecutor, "wait", stopping)
        for stops in count():
            try:
                run_tasks(*arguments, "limits.checkpoint_seconds=1e-9")
                return stops
            except Stopped:
                continue


@pytest.mark.parametrize("every", [47, pytest.param(1, marks=pytest.mark.slow)])
def test_stops_change_nothing_and_repeat_no_sweep(lazy, out, straight, every, monkeypatch):
    with counting() as made:
        assert run_with_stops([*lazy, BUDGET], every, monkeypatch) == 139 // every
    assert made == {"start": 2, "sweep": 140} and stored(out) == stored(straight)
    assert_same_tables(out, straight)


@pytest.mark.slow
def test_a_death_before_any_write_changes_nothing(lazy, straight, tmp_path, monkeypatch):
    class Died(BaseException):
        pass

    replace, left = Path.replace, 0

    def dying(self, target):
        nonlocal left
        left -= Path(target).parent.name != "running"
        if left < 0:  # and stays dead, so nothing more is saved
            raise Died
        return replace(self, target)

    for deaths in count():
        left, out = deaths, tmp_path / f"died{deaths}"
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", dying)
            try:
                run_tasks(*lazy, BUDGET, f"out={out}")
                break
            except Died:
                pass
        run_tasks(*lazy, BUDGET, f"out={out}")
        assert stored(out) == stored(straight)
        assert_same_tables(out, straight)
    assert deaths > 20


def test_a_budget_can_be_added_raised_and_lowered(lazy, out, straight, tmp_path):
    with counting() as made:
        for budget in ("null", 50, 69, 70):
            run_tasks(*lazy, f"extend.most_sweeps={budget}")
            compact(Store(out))
        assert_same_tables(out, straight)
        run_tasks(*lazy, "extend.most_sweeps=30")
    assert made == {"start": 2, "sweep": 140} and tables(out)["chains"]["sweeps"].tolist() == [30, 30]


@pytest.mark.slow
def test_shards_extend_their_own_chains_and_share_no_work(lazy, out, tmp_path, monkeypatch):
    monkeypatch.setattr(states, "BLOCK_TASKS", 2)
    grid = [*lazy, BUDGET, "model.alpha=1,2", "chains=2,3", "response.gamma=1,2"]
    run_tasks(*grid, f"out={tmp_path / 'straight'}")
    with counting() as made:
        for shard in (2, 3, 1):
            run_tasks(*grid, f"shard={shard}/3")
    assert made == {"start": 6, "sweep": 6 * 70}
    assert_same_tables(out, tmp_path / "straight")


@pytest.mark.slow
def test_a_store_without_states_repeats_each_chain_once(lazy, out, straight, monkeypatch, capsys):
    run_tasks(*lazy)
    forget_states(out)
    with counting() as made:
        run_with_stops([*lazy, BUDGET], 50, monkeypatch)
    assert made == {"start": 2, "sweep": 140} and "no stored final state" in capsys.readouterr().err
    assert_same_tables(out, straight)


@pytest.mark.slow
@pytest.mark.parametrize("harm", ["change", "cut", "remove"])
def test_a_damaged_state_is_worked_out_again(lazy, out, straight, harm, capsys):
    run_tasks(*lazy, "extend.most_sweeps=30")
    for shard in (out / "store" / "states").glob("*.parquet"):
        data = bytearray(shard.read_bytes())
        data[pq.read_metadata(shard).row_group(0).column(2).data_page_offset - 5] ^= 1
        shard.unlink()
        if harm != "remove":
            shard.write_bytes(data if harm == "change" else data[:100])
    run_tasks(*lazy, BUDGET)
    assert str(out / "store" / "states") in capsys.readouterr().err
    assert_same_tables(out, straight)


@pytest.mark.slow
def test_a_compaction_may_move_the_states_of_a_round_under_way(lazy, out, straight, monkeypatch):
    def overtaken(store, contents, keys):
        compact(store)
        return states.FinalStates(store, contents, keys)

    monkeypatch.setattr(starts, "FinalStates", overtaken)
    with counting() as made:
        run_tasks(*lazy, BUDGET)
    assert made == {"start": 2, "sweep": 140}
    assert_same_tables(out, straight)


@pytest.mark.slow
def test_a_draw_that_is_not_plain_arrays_is_never_stored(lazy, out):
    run_tasks(*lazy, BUDGET, "model.oddity=objects", "limits.checkpoint_seconds=1000")
    assert not stored(out)["states"] and tables(out)["chains"]["sweeps"].tolist() == [70, 70]


@pytest.mark.slow
@pytest.mark.parametrize("executor", ["processes", pytest.param("ray", marks=pytest.mark.isolated)])
def test_workers_that_are_killed_and_restarted_give_the_same(lazy, out, tmp_path, executor):
    grid = [*lazy, "extend.most_sweeps=150", "model.alpha=1,2", "model.pause=0.01"]
    run_tasks(*grid, f"out={tmp_path / 'straight'}")
    command = ["run", *grid, f"executor={executor}", "limits.checkpoint_seconds=0.1"]
    with started([*THALI, *command, "executor.workers=2"]) as process:
        wait_until(lambda: len(stored_keys(out)) > 4, process)
    done = thali(*command, "executor.workers=1", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert_same_tables(out, tmp_path / "straight")
