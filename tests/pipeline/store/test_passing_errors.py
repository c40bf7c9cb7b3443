"""Only a failed checksum or size is damage. Errors that pass cost nothing, and those that stay move nothing."""

import errno
import os
import subprocess
from pathlib import Path

import pytest

import thali
from tests.support.pipeline import helpers
from tests.support.pipeline.helpers import run_tasks, stored
from thali.pipeline import paths
from thali.pipeline.cli import main
from thali.pipeline.store import flushes
from thali.pipeline.store.folder import Store


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(paths, "PAUSES", (0, 0, 0))


def failing(patch, place, times, operations=("read_bytes", "stat", "iterdir", "open", "replace")):
    """The first so many operations on paths with `place` in them meet a stale handle."""
    left = [times]

    def wrapped(operate):
        def operation(path, *arguments, **options):
            if isinstance(path, Path) and place in path.as_posix() and left[0] > 0:
                left[0] -= 1
                raise OSError(errno.ESTALE, "Stale file handle", str(path))
            return operate(path, *arguments, **options)

        return operation

    for name in operations:
        patch.setattr(Path, name, wrapped(getattr(Path, name)))
    patch.setattr(flushes.pq, "ParquetFile", wrapped(flushes.pq.ParquetFile))
    return left


@pytest.mark.parametrize("place", ["store/tasks", "store/tasks/", "store/draws/", "store/predictions/", "plan.zip"])
@pytest.mark.parametrize("times", [2, 10**6])
def test_an_error_in_reading_moves_nothing(toy, out, monkeypatch, capsys, place, times):
    run_tasks(*toy)
    before = stored(out)
    with monkeypatch.context() as patch:
        left = failing(patch, place, times)
        status = main(["report", f"out={out}"])
    assert left[0] < times and status == (0 if times == 2 else 2)
    assert ("Stale file handle. Nothing was changed" in capsys.readouterr().err) == bool(status)
    assert stored(out) == before and not (out / "store" / "damaged").exists()


@pytest.mark.parametrize(("place", "times"), [("store/running", 10**6), ("store/predictions/", 2), ("checkpoints/", 2)])
def test_a_failed_heartbeat_or_a_passing_error_in_writing_does_not_end_a_run(toy, out, monkeypatch, place, times):
    with monkeypatch.context() as patch:
        left = failing(patch, place, times, ("open", "replace", "unlink"))
        assert run_tasks(*toy, "limits.checkpoint_seconds=1e-9").done == 2 and left[0] < times
    assert thali.status(out) == thali.Counts(2, 0, 0)


def test_a_file_that_is_missing_for_a_while_is_found_again(toy, out, tmp_path, capsys):
    run_tasks(*toy)
    [shard] = (out / "store" / "draws").iterdir()
    shard.rename(tmp_path / "away")
    assert run_tasks(*toy, "model.alpha=5").done == 2 and f"{shard} is missing" in capsys.readouterr().err
    thali.compact(out)
    (tmp_path / "away").rename(shard)
    assert run_tasks(*toy).done == 0


def test_compacting_never_takes_an_error_for_a_missing_commit(toy, out, monkeypatch):
    run_tasks(*toy)
    for path in out.rglob("*.parquet"):
        os.utime(path, (0, 0))
    with monkeypatch.context() as patch:
        patch.setattr(Path, "exists", lambda _: False)  # as it answers from Python 3.14 on
        failing(patch, "store/tasks/", 3, ["stat"])
        thali.compact(out)
    assert run_tasks(*toy).done == 0


def test_compacting_takes_back_what_was_set_aside_and_is_whole(toy, out):
    for alpha in (1, 2):
        run_tasks(*toy, f"model.alpha={alpha}")
    shards = sorted((out / "store" / "draws").iterdir())
    os.truncate(shards[1], 100)
    for shard in shards:
        flushes.set_aside(Store(out), shard)
    thali.compact(out)
    assert [run_tasks(*toy, f"model.alpha={alpha}").done for alpha in (1, 2)] == [0, 2]


@pytest.mark.slow
@pytest.mark.isolated("mount")
def test_a_read_only_store_can_be_read_and_says_that_it_cannot_be_written(toy, out, tmp_path):
    for alpha in (1, 2):
        assert main(["run", *toy, "executor=local", f"model.alpha={alpha}"]) == 0
    subprocess.run(["mount", "--bind", "-o", "ro", out, out], check=True)
    assert helpers.thali("status", f"out={out}", cwd=tmp_path).returncode == 0
    for command in (["compact"], ["report"], ["export"], ["run", *toy]):
        done = helpers.thali(*command, f"out={out}", cwd=tmp_path)
        assert done.returncode == 2 and "Read-only file system" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.slow
@pytest.mark.isolated("mount")
def test_a_full_compile_cache_is_named_and_fails_no_task(out, tmp_path):
    (cache := tmp_path / "cache").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16k", "none", cache], check=True)
    words = ["run", "study=renewal", "model=latent_cause", "sampler=particle", "executor=local", "shard=1/1"]
    done = helpers.thali(*words, f"out={out}", cwd=tmp_path, env=helpers.environment(THALI_CACHE_DIR=str(cache)))
    assert done.returncode == 0 and done.stderr.count(f"cannot be kept in {cache}") == 1, done.stderr
