"""Joining a real Ray cluster of two nodes."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.support.pipeline.helpers import (
    REPOSITORY,
    THALI,
    busy_workers,
    descendants,
    run_tasks,
    started,
    stored,
    stored_keys,
    thali,
    wait_until,
    write_files,
)
from thali.pipeline.cli import main

HEAD = """
import os, sys
from thali.pipeline.execution.ray_start import ray_driver

with ray_driver(cores=1) as address:
    import ray
    print(address, os.environ["RAY_AUTH_TOKEN"], flush=True)
    while sum(node["Alive"] for node in ray.nodes()) < 2:
        __import__("time").sleep(0.1)
    print("joined", flush=True)
    sys.stdin.read()
"""


@contextmanager
def two_nodes(hidden, **second_environment):
    """The second node cannot see `hidden`. Yields the argument and the environment for joining, and that node."""
    plain = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    options = {"stdin": subprocess.PIPE, "stderr": None, "cwd": "/"}
    with started([sys.executable, "-c", HEAD], env=plain, **options) as head:
        address, token = head.stdout.readline().split()
        member = plain | {"RAY_AUTH_TOKEN": token}
        hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', hidden]
        node = [*hide, sys.executable, "-m", "thali.pipeline.execution.allocation", address]
        with started(node, env=member | {"SLURM_CPUS_PER_TASK": "1"} | second_environment, **options) as second:
            assert head.stdout.readline() == "joined\n"
            yield f"executor.address={address}", member, second


@pytest.mark.slow
@pytest.mark.isolated("mount")
def test_a_users_model_runs_on_a_node_without_its_files_and_survives_losing_it(toy, out, tmp_path):
    (tmp_path / "coins.py").write_text((REPOSITORY / "tests" / "support" / "toys.py").read_text("utf-8"))
    sweep = [*toy, "model._target_=coins.Coins", "chains=60", "model.pause=0.04", "shard=1/1"]
    with (
        two_nodes(tmp_path) as (address, member, second),
        started([*THALI, "run", *sweep, address], env=member) as driver,
    ):
        wait_until(lambda: stored_keys(out), driver)
        wait_until(lambda: busy_workers(second.pid), driver)
        for pid in [second.pid, *descendants(second.pid)]:
            subprocess.run(["kill", f"-{signal.SIGKILL}", str(pid)], capture_output=True)
        printed = driver.communicate()[0]
    assert driver.returncode == 0 and "A worker was lost" in printed, printed
    run_tasks(*sweep, f"out={tmp_path / 'clean'}")
    assert len(stored_keys(out)) == 60 and stored(out) == stored(tmp_path / "clean")


@pytest.mark.slow
@pytest.mark.isolated("mount")
def test_another_version_and_a_wrong_token_are_refused(toy, out, tmp_path):
    other = write_files(tmp_path / "other", {"thali-9.9.dist-info/METADATA": "Name: thali\nVersion: 9.9\n"})
    with two_nodes(tmp_path / "study", PYTHONPATH=str(other)) as (address, member, _):
        member["PYTHONPATH"] = str(REPOSITORY)
        done = thali("run", *toy, address, cwd=tmp_path, env=member)
        assert done.returncode == 2 and "has Thali 9.9" in done.stderr and not stored_keys(out), done.stderr
        done = thali("run", *toy, address, cwd=tmp_path, env=member | {"RAY_AUTH_TOKEN": "mistyped"})
        assert done.returncode == 2 and "RAY_AUTH_TOKEN" in done.stderr and "Traceback" not in done.stderr, done.stderr


def test_an_address_where_nothing_listens(toy, capsys):
    pytest.importorskip("ray")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert main(["run", *toy, f"executor.address=127.0.0.1:{unused.getsockname()[1]}"]) == 2
    assert "nothing answers there" in capsys.readouterr().err
