import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import thali
from tests.support.pipeline.helpers import FAULTY, prepare, run_tasks, stored, stored_keys
from thali.pipeline.commands.report import report
from thali.pipeline.errors import InputError
from thali.pipeline.execution.worker import Assignment, TaskBatch, work
from thali.pipeline.store import contents, flushes, stored_run
from thali.pipeline.store.compaction import compact
from thali.pipeline.store.contents import scan
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import load_manifest
from thali.pipeline.store.stored_run import Counts, StoredRun
from thali.pipeline.store.writer import FAN_IN, Writer

FORMAT_1 = Path(__file__).parent / "format_1"


def shards(out, table):
    return sorted((out / "store" / table).glob("*.parquet"))


def flush_each(run, tasks):
    run.store.create()
    writer = Writer(run.store)
    for task in tasks:
        writer.add(work(TaskBatch([Assignment(task)])).tables)
        writer.flush()


@pytest.fixture
def three_flushes(toy, out):
    for alpha in (1, 2, 3):
        run_tasks(*toy, f"model.alpha={alpha}")
    return [*toy, "model.alpha=1,2,3"]


def test_a_tables_folder_is_plain_parquet(three_flushes, out):
    assert len(pd.read_parquet(out / "store" / "predictions")) == 6 * 3


@pytest.mark.parametrize("table", ["tasks", "draws"])
def test_a_truncated_shard_is_named_and_costs_only_its_tasks(three_flushes, out, capsys, table):
    before, shard = stored(out), shards(out, table)[1]
    os.truncate(shard, 200)
    assert run_tasks(*three_flushes).done == 2
    assert str(shard) in capsys.readouterr().err
    assert stored(out) == before
    assert (out / "store" / "damaged" / f"{shard.stem}.{table}").exists()


def test_a_changed_byte_is_found_when_it_is_read(three_flushes, out, capsys):
    run_tasks(*three_flushes)
    shard = shards(out, "draws")[0]
    data = bytearray(shard.read_bytes())
    column = flushes.open_shard(shard).metadata.row_group(0).column(2)
    data[column.data_page_offset - 5] ^= 1
    shard.write_bytes(data)
    assert report(out) == Counts(done=4, failed=0, missing=2)
    assert str(shard) in capsys.readouterr().err


def test_stray_files_are_named_and_cost_nothing(three_flushes, out, capsys):
    strays = [out / "store" / "tasks" / "notes.txt", out / "store" / "draws" / "copy.parquet", out / "store" / "core"]
    for path in [*strays, out / "store" / "tasks" / ".DS_Store"]:
        path.write_text("?")
    assert run_tasks(*three_flushes).done == 0
    printed = capsys.readouterr().err
    assert all(str(path) in printed for path in strays) and "DS_Store" not in printed


def test_a_flush_without_its_commit_is_not_read(three_flushes, out):
    before = stored(out)
    shards(out, "tasks")[0].unlink()
    assert run_tasks(*three_flushes).done == 2
    assert stored(out) == before


def test_a_task_stored_twice_is_read_once_and_compacted_to_one(toy, out):
    run = prepare(*toy)
    flush_each(run, run.plan.tasks)
    before, first_times = stored(out), scan(run.store).tasks["sampling_seconds"]
    flush_each(run, run.plan.tasks)
    assert len(stored_keys(out)) == 4 and stored(out) == before
    assert compact(run.store) == []
    assert len(shards(out, "draws")) == 1 and stored(out) == before
    assert scan(run.store).tasks["sampling_seconds"] == first_times


def test_a_compaction_that_dies_at_any_point_loses_nothing(three_flushes, out, tmp_path, monkeypatch):
    class Died(BaseException):
        pass

    def dying(operation):
        def operate(*arguments, **options):
            left[0] -= 1
            if left[0] < 0:  # and stays dead, so nothing is tidied up
                raise Died
            return operation(*arguments, **options)

        return operate

    before, deaths = stored(out), 0
    while True:
        copy, left = shutil.copytree(out, tmp_path / f"copy{deaths}"), [deaths]
        with monkeypatch.context() as patch:
            for name in ("replace", "unlink"):
                patch.setattr(Path, name, dying(getattr(Path, name)))
            try:
                compact(Store(copy))
                break
            except Died:
                deaths += 1
        assert stored(copy) == before and not scan(Store(copy)).problems()
    assert deaths > 20


def test_a_scan_that_a_compaction_overtakes_still_finds_everything(three_flushes, out, monkeypatch):
    def compact_first(store, flush):
        monkeypatch.setattr(contents, "read_commit", flushes.read_commit)
        compact(store)
        return flushes.read_commit(store, flush)

    monkeypatch.setattr(contents, "read_commit", compact_first)
    found = scan(Store(out))
    assert (found.tasks.num_rows, len(found.flushes), found.problems()) == (6, 1, [])


def test_compaction_removes_only_old_leftovers(three_flushes, out):
    young, old = shards(out, "draws")[:2]
    for commit in shards(out, "tasks")[:2]:
        commit.unlink()
    os.utime(old, (0, 0))
    compact(Store(out))
    assert young.exists() and not old.exists()


def test_a_writer_merges_its_own_flushes(toy, out):
    run = prepare(*toy, f"chains={FAN_IN + 2}")
    flush_each(run, run.plan.tasks)
    assert len(shards(out, "tasks")) == 3
    assert sorted(stored_keys(out)) == sorted(task.key for task in run.plan.tasks)


def test_batches_are_bounded_and_hold_exactly_their_cells(toy, out, monkeypatch):
    monkeypatch.setattr(flushes, "ROW_GROUP_BYTES", 500)
    monkeypatch.setattr(stored_run, "BATCH_BYTES", 10_000)
    run_tasks(*toy, "model.alpha=range(1,8)")
    store = Store(out)
    batches = list(StoredRun(store, load_manifest(store), scan(store)).batches())
    assert [cell for batch in batches for cell in batch.cells["cell"].to_pylist()] == list(range(7))
    for batch in batches:
        assert sum(batch.tasks["bytes"].to_pylist()) <= 10_000
        assert sorted(batch.draws["key"].to_pylist()) == sorted(batch.members["key"].to_pylist() * 2)


@pytest.mark.slow
@pytest.mark.isolated("mount")
def test_a_full_disk_names_the_file_and_keeps_what_was_stored(toy, out, tmp_path):
    out.mkdir()
    assert os.system(f"mount -t tmpfs -o size=300k none {out}") == 0
    run_tasks(*toy)
    large = [*toy, "sampler.sweeps=10,20000"]
    with pytest.raises(InputError, match=r"cannot write .*store/.*: No space left on device"):
        run_tasks(*large, "limits.checkpoint_seconds=1000")
    assert len(stored_keys(out)) >= 2 and not scan(Store(out)).problems() and not list(out.rglob("*.partial"))
    assert os.system(f"mount -o remount,size=20m {out}") == 0
    run_tasks(*large)
    assert len(stored_keys(out)) == 4


def test_a_store_of_format_1_opens(out):
    """Never write this folder anew: it stands for the stores that users have."""
    shutil.copytree(FORMAT_1, out)
    results = thali.report(out)
    assert results.tasks == Counts(done=8, failed=1, missing=3)
    for name, columns in {"predictions": ["log_predictive", "predicted"], "posterior": ["mean"]}.items():
        expected = pd.read_csv(out / f"expected_{name}.csv", dtype={"item": str})
        both = expected.merge(results.table(name), on=[key for key in expected if key not in columns])
        assert len(both) == len(expected) > 0
        for column in columns:
            assert both[f"{column}_x"].to_numpy() == pytest.approx(both[f"{column}_y"].to_numpy())
    assert all(len(results.table(name)) for name in ("features", "moves", "steps", "curves", "fit", "effects"))


def test_failures_are_stored_with_their_parameters_and_traceback(toy, out):
    run_tasks(*toy, FAULTY, "chains=1", "model.alpha=3")
    (row,) = pd.read_parquet(out / "store" / "failures").itertuples()
    assert row.error == "ArithmeticError: the coin fell on its edge"
    assert '"model.alpha": 3.0' in row.parameters and "in before_step" in row.traceback
