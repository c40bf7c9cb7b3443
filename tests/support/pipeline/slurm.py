"""A real Slurm with two nodes on this machine, inside a test's own namespaces."""

import os
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.support.pipeline.helpers import environment, living_processes, started, thali, wait_until

real_slurm = pytest.mark.isolated("munged", "slurmctld", "slurmd", "sbatch")
SLURM_CONF = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MailProg=/bin/true
NodeName=n1 NodeHostname=localhost NodeAddr=10.99.0.1 Port=17001 CPUs=2 {memory}
NodeName=n2 NodeHostname=localhost NodeAddr=10.99.0.1 Port=17002 CPUs=2 {memory}
PartitionName=main Nodes=ALL Default=YES State=UP
"""


@contextmanager
def slurm(memory=""):
    """`memory` is what its nodes have, such as RealMemory=16000. Without it, Slurm refuses any request for memory."""
    # Inside the test's namespace. Slurm resolves no name where 127.0.0.1 is the only address, and Ray treats it apart.
    subprocess.run(["ip", "address", "add", "10.99.0.1/32", "dev", "lo"], check=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # a socket's path must be short
        yield from run_daemons(Path(folder), memory)


def run_daemons(folder, memory):
    (folder / "slurm.conf").write_text(SLURM_CONF.format(folder=folder, memory=memory))
    (folder / "munge.key").write_bytes(os.urandom(128))
    (folder / "munge.key").chmod(0o600)
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
    munge = [
        f"--{name}={folder}/munge.{name.split('-')[0]}" for name in ("key-file", "socket", "pid-file", "seed-file")
    ]
    with ExitStack() as stack:
        munged = stack.enter_context(started(["munged", "--foreground", "--force", *munge], stdout=None))
        wait_until((folder / "munge.socket").exists, munged)
        for daemon in (["slurmctld", "-D"], ["slurmd", "-D", "-N", "n1"], ["slurmd", "-D", "-N", "n2"]):
            stack.enter_context(started(daemon, stdout=None))
        wait_until(lambda: ask("sinfo", "--noheader", "--Node", "--format=%T") == ["idle", "idle"])
        yield


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.split()


def submit(*arguments, cwd, **variables):
    done = thali("submit", *arguments, cwd=cwd, env=environment(**variables))
    assert done.returncode == 0, done.stderr
    return done


def logs_when_all_have_ended(*folders):
    wait_until(lambda: not ask("squeue", "--noheader"))
    wait_until(lambda: not any("raylet" in command for _, command in living_processes().values()))
    return "".join(path.read_text("utf-8") for out in folders for path in sorted(out.glob("slurm/*.log")))
