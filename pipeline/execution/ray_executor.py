"""Batches as Ray tasks, on an embedded Ray, a running cluster or a Slurm allocation."""

import hashlib
import pickle
import socket
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import metadata, resources
from importlib.util import find_spec
from typing import Any

from thali.conf import schema
from thali.pipeline.errors import InputError
from thali.pipeline.execution.compiling import compile_kernels
from thali.pipeline.execution.executor import Lost, usable_cores
from thali.pipeline.execution.ray_start import ray_driver
from thali.pipeline.execution.worker import Outcome, TaskBatch, work_or_die
from thali.pipeline.planning.task import TaskSpec

START_ATTEMPTS = 2


class NoRay(Exception):
    """An embedded Ray is not installed, or does not start."""


@contextmanager
def open_ray(settings: schema.ExecutorSettings, kernels: Sequence[TaskSpec], cores: int) -> Iterator["RayExecutor"]:
    """`cores` is the size of an embedded Ray."""
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        raise InputError("this process is already connected to Ray: call ray.shutdown() first, or use executor=local")
    embedded = settings.name == "ray" and not settings.address
    if find_spec("ray") is None:
        if embedded:
            raise NoRay("Ray is not installed")
        raise InputError("a cluster needs Ray, which is not installed here. On one machine, use executor=processes.")
    with ExitStack() as stack:
        if settings.address:
            _join(stack, settings.address)
        elif settings.name == "slurm":
            from thali.pipeline.execution.allocation import allocation_cluster

            stack.enter_context(allocation_cluster(settings.workers or usable_cores()))
        else:
            _start(stack, cores)
        executor = RayExecutor(None if embedded else installation())
        if not embedded:
            executor.prepare_nodes(kernels)
        yield executor


def _start(stack: ExitStack, cores: int) -> None:
    """On an overloaded machine Ray's start times out, with a plain Exception, and often works when tried again."""
    for _ in range(START_ATTEMPTS):
        try:
            stack.enter_context(ray_driver(cores=cores))
            return
        except Exception as error:
            cause = str(error).partition("\n")[0]
    raise NoRay(f"Ray did not start ({cause})")


def _join(stack: ExitStack, address: str) -> None:
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except OSError as error:
        raise InputError(f"executor.address={address}: nothing answers there ({error.strerror or error})") from None
    try:
        stack.enter_context(ray_driver(address))
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise InputError(
            f"executor.address={address}: cannot join that Ray cluster ({str(error).splitlines()[0]}). "
            "Run Thali on one of its nodes, with the same version of Ray and the cluster's RAY_AUTH_TOKEN."
        ) from None


class RayExecutor:
    def __init__(self, required: str | None) -> None:
        """A worker whose installation of Thali is not the one required is refused."""
        import ray

        self._ray = ray
        self._call = ray.remote(max_retries=0)(_checked_call(required))  # the scheduler retries, with smaller batches
        self._submitted: dict[Any, TaskBatch] = {}
        self._cores, self._counted = 1, -float("inf")

    def prepare_nodes(self, kernels: Sequence[TaskSpec]) -> None:
        """Check each node's Thali and compile there, before any task is run."""
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        call = pickle.dumps((compile_kernels, kernels))
        nodes = [node["NodeID"] for node in self._ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        on_nodes = (
            self._call.options(num_cpus=0, scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False))
            for node in nodes
        )
        for reference in [on_node.remote(call) for on_node in on_nodes]:
            self._result(reference)

    def capacity(self) -> int:
        """Two batches a core, so that a worker never waits for the driver. Nodes may come and go."""
        if time.monotonic() - self._counted > 5:
            self._cores, self._counted = int(self._ray.cluster_resources().get("CPU", 0)), time.monotonic()
        return 2 * max(1, self._cores)

    def submit(self, batch: TaskBatch) -> None:
        self._submitted[self._call.remote(pickle.dumps((work_or_die, batch)))] = batch

    def wait(self, seconds: float) -> list[tuple[TaskBatch, Outcome | Lost]]:
        references = list(self._submitted)
        self._ray.wait(references, timeout=seconds)
        ready, _ = self._ray.wait(references, num_returns=len(references), timeout=0)
        return [(self._submitted.pop(reference), self._result(reference)) for reference in ready]

    def withdraw(self) -> list[TaskBatch]:
        return []  # Ray does not say which have begun

    def _result(self, reference: Any) -> Any:
        try:
            refusal, result = self._ray.get(reference)
        except self._ray.exceptions.RayError as error:
            return Lost(str(error))
        if refusal:
            raise InputError(refusal)
        return pickle.loads(result)


def _checked_call(required: str | None) -> Callable[[bytes], tuple[str | None, bytes | None]]:
    """Ray sends a nested function as code, so this one runs even on a worker whose Thali is another or is absent."""

    def run_thali_batch(call: bytes) -> tuple[str | None, bytes | None]:
        try:
            from thali.pipeline.execution import ray_executor

            found = required and ray_executor.installation()
        except (ImportError, AttributeError) as error:
            found = f"no Thali that can be used ({error})"
        if found != required:
            here = f"this machine has {required or 'one'}"
            return f"the Ray worker on {socket.gethostname()} has {found}, and {here}. Install the same on all.", None
        function, argument = pickle.loads(call)
        return None, pickle.dumps(function(argument))

    return run_thali_batch


@cache
def installation() -> str:
    """The version, and a hash of the code that workers run: two installs from git may differ within one version."""
    code = hashlib.sha256()
    folders = [
        resources.files(f"thali.{name}")
        for name in ("core", "model", "analysis.fitting", "pipeline.execution", "pipeline.fitting")
    ]
    for folder in folders:
        for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
            if entry.is_dir() and entry.name != "__pycache__":
                folders.append(entry)
            elif entry.name.endswith(".py"):
                code.update(entry.read_bytes().replace(b"\r\n", b"\n"))
    return f"Thali {metadata.version('thali')} (code {code.hexdigest()[:8]})"
