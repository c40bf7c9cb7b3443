"""The one place where Ray is started or joined.

Left to itself, Ray probes cloud metadata addresses, looks up a route to a public DNS server, listens on every interface
and joins the last cluster that it finds. Here it does none of that.
"""

import logging
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

from thali.pipeline.execution.signals import Stopped
from thali.pipeline.execution.undertaker import undertaker

OBJECT_STORE_BYTES = 2**28
LONGEST_TEMP_FOLDER = 39  # Ray's sockets lie below it, and a socket's path has at most 103 bytes on macOS

_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # else `uv run` copies the project and builds a second environment
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # an address that is not given is loopback, and is not looked up
    "RAY_worker_niceness": "0",  # else any other program on the machine starves the workers
    "RAY_memory_monitor_refresh_ms": "0",  # it watches the whole node, and kills our workers for other people's jobs
}


@contextmanager
def ray_driver(address: str | None = None, cores: int = 1, ip: str | None = None) -> Iterator[str]:
    """Join the cluster at `address`, or start one that listens on `ip` or else on loopback. Yields its address."""
    with _guarded(new_cluster=address is None) as ray, ExitStack() as stack:
        own = {} if address else {"_temp_dir": stack.enter_context(_temp_folder()), "_node_ip_address": ip}
        own |= {} if address else _node_size(cores)
        stack.callback(ray.shutdown)
        with _sigterm_kept(), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about Ray's own future defaults
            context = ray.init(address or "local", include_dashboard=False, logging_level=logging.ERROR, **own)
        yield context.address_info["gcs_address"]


@contextmanager
def ray_node(head: str, cores: int, ip: str) -> Iterator[Any]:
    """One more node for the cluster at `head`, on ports of its own. It ends with this process."""
    with _guarded(new_cluster=False) as ray, _temp_folder() as folder:
        parameters = ray._private.parameter.RayParams(
            gcs_address=head, node_ip_address=ip, temp_dir=folder, node_manager_port=0, **_node_size(cores)
        )
        node = ray._private.node.Node(parameters, head=False, shutdown_at_exit=False, spawn_reaper=True)
        try:
            yield node
        finally:
            node.kill_all_processes(check_alive=False, allow_graceful=False)


def _is_warning(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.WARNING


@contextmanager
def _guarded(new_cluster: bool) -> Iterator[Any]:
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)} if new_cluster else {}
    with patch.dict(os.environ, _SETTINGS | token):
        # In a notebook it would advise installing widgets that Thali never shows.
        logging.getLogger("ray.widgets.util").addFilter(_is_warning)
        ray: Any = import_module("ray")

        # Ray reads these when it is first imported, which an earlier run or the caller may have done.
        ray._raylet.Config.initialize("")
        ray._raylet.AuthenticationTokenLoader.instance().reset_cache()
        with (
            patch.object(ray._private.ray_constants, "ENABLE_RAY_CLUSTER", False),
            patch.object(ray._private.ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
            # The API server is what makes the probes, even with the dashboard and usage statistics off.
            patch.object(ray._private.node.Node, "start_api_server", lambda *_, **__: None),
            patch.object(ray._private.node.Node, "start_monitor", lambda *_: None),  # the autoscaler has no work here
            # On Windows Ray ends its processes by a console's Ctrl-Break, which fails where there is no console.
            patch.object(ray._private.services.ConsolePopen, "terminate", subprocess.Popen.terminate),
        ):
            yield ray


def _node_size(cores: int) -> dict[str, Any]:
    return {"num_cpus": cores, "num_gpus": 0, "object_store_memory": max(OBJECT_STORE_BYTES, cores * 2**25)}


@contextmanager
def _temp_folder() -> Iterator[str]:
    """On Windows Ray's sockets are ports, so any folder will do."""
    fits = len(os.fsencode(Path(tempfile.gettempdir(), "thali-12345678"))) <= LONGEST_TEMP_FOLDER
    parent = None if fits or sys.platform == "win32" else "/tmp"
    with (
        tempfile.TemporaryDirectory(prefix="thali-", dir=parent, ignore_cleanup_errors=True) as folder,
        undertaker(folder),
    ):
        yield folder


@contextmanager
def _sigterm_kept() -> Iterator[None]:
    """Ray installs a handler of its own, which exits."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    except SystemExit:
        raise Stopped(signal.SIGTERM) from None
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
