"""One Ray cluster over the nodes of a Slurm allocation. Run as a module, this is one of its other nodes."""

import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from thali.pipeline.errors import InputError
from thali.pipeline.execution.executor import usable_cores
from thali.pipeline.execution.ray_start import ray_driver, ray_node
from thali.pipeline.execution.signals import Stopped, on_stop_signal, raise_stopped
from thali.pipeline.terminal import warn

JOIN_SECONDS = 120
# A job inherits these from the job that submitted it, and srun dies where they contradict its own.
_NOT_FOR_SRUN = ("SLURM_MEM_PER_", "SLURM_CPU_BIND", "SLURM_TRES_PER_TASK", "SRUN_CPUS_PER_TASK")


@contextmanager
def allocation_cluster(cores: int) -> Iterator[None]:
    """This process is the head. Its ports, folder and token are its own, so jobs that share a node never meet."""
    if not {"SLURM_JOB_NUM_NODES", "SLURMD_NODENAME"} <= set(os.environ):
        raise InputError("executor=slurm runs inside a Slurm job. To submit one: thali submit slurm.mode=ray ...")
    others = int(os.environ["SLURM_JOB_NUM_NODES"]) - 1
    # The head ends first, or it would report the others' end as a fault.
    with ExitStack() as nodes, ray_driver(cores=cores, ip=_own_address() if others else None) as address:
        if others:
            _await_nodes(others + 1, nodes.enter_context(_other_nodes(others, address)))
        yield


@contextmanager
def _other_nodes(count: int, head: str) -> Iterator[subprocess.Popen[bytes]]:
    """They get the token through srun's environment. They end with their input, so also if this process is killed."""
    placement = [f"--nodes={count}", f"--ntasks={count}", "--ntasks-per-node=1"]
    placement += [f"--exclude={os.environ['SLURMD_NODENAME']}"]
    placement += [f"--cpus-per-task={cpus}" for cpus in [os.environ.get("SLURM_CPUS_PER_TASK")] if cpus]
    survival = ["--no-kill", "--kill-on-bad-exit=0", "--wait=0"]
    command = ["srun", "--export=ALL", *placement, *survival, sys.executable, "-P", "-m", __name__, head]
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_FOR_SRUN)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as step:
        try:
            yield step
        finally:
            try:
                step.communicate(timeout=10)
            except subprocess.TimeoutExpired:
                step.terminate()


def _await_nodes(count: int, step: subprocess.Popen[bytes]) -> None:
    import ray

    deadline = time.monotonic() + JOIN_SECONDS
    while (joined := sum(node["Alive"] for node in ray.nodes())) < count:
        if step.poll() is not None or time.monotonic() > deadline:
            if joined == 1:
                cause = f"in {JOIN_SECONDS} s" if step.poll() is None else f"(srun ended with {step.returncode})"
                raise InputError(
                    f"executor=slurm: none of the allocation's other nodes joined {cause}. Nothing was run."
                )
            warn(f"only {joined} of the allocation's {count} nodes have joined; going on with those")
            return
        time.sleep(0.2)


def _own_address() -> str:
    """The address by which Slurm knows this node, and so by which the others can reach it."""
    name = os.environ["SLURMD_NODENAME"]
    described = subprocess.run(["scontrol", "show", "node", name], capture_output=True, text=True).stdout
    known_as = re.search(r"NodeAddr=(\S+)", described)
    try:
        return socket.gethostbyname(known_as[1] if known_as else name)
    except OSError as error:
        raise InputError(f"executor=slurm: cannot find the address of the node {name}: {error}") from None


def serve(head: str) -> None:
    host, _, port = head.rpartition(":")
    with socket.create_connection((host, int(port)), timeout=30) as connection:
        ip = connection.getsockname()[0]
    with suppress(Stopped), on_stop_signal(raise_stopped), ray_node(head, usable_cores(), ip):
        sys.stdin.read()


if __name__ == "__main__":
    serve(sys.argv[1])
