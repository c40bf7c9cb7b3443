"""Plain processes, where there is no Ray."""

import sys

import pytest

from tests.support.pipeline.helpers import run_tasks, started, stored
from thali.pipeline.cli import main
from thali.pipeline.execution import ray_executor


def test_without_ray_the_numbers_are_the_same_and_there_is_a_note(toy, out, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(ray_executor, "find_spec", lambda _: None)
    sweep = [*toy, "model.alpha=1,2,3", "limits.checkpoint_seconds=1e-9", "shard=1/1"]
    assert main(["run", *sweep, "executor.workers=2"]) == 0
    assert "Ray is not installed, so tasks run as with executor=processes" in capsys.readouterr().out
    run_tasks(*sweep, f"out={tmp_path / 'local'}")
    assert stored(out) == stored(tmp_path / "local")
    assert main(["run", *toy, "seed=1", "executor.address=127.0.0.1:1"]) == 2
    assert "a cluster needs Ray" in capsys.readouterr().err


@pytest.mark.slow
def test_a_script_needs_no_guard_and_is_not_run_again(toy, tmp_path):
    (tmp_path / "job.py").write_text(
        "import sys\nfrom thali.pipeline.cli import main\nprint('the script ran')\nsys.exit(main(sys.argv[1:]))\n"
    )
    with started([sys.executable, "job.py", "run", *toy, "executor=processes", "shard=1/1"]) as process:
        printed = process.communicate()[0]
    assert process.returncode == 0 and printed.count("the script ran") == 1, printed
