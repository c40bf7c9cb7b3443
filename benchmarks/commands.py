"""A whole `thali` command, by the wall clock and with the memory of all its processes."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def _memory_of_tree(pid: int) -> float:
    """MB, with shared pages counted once. Linux only."""
    try:
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text().split()
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
        return int(rollup[rollup.index("Pss:") + 1]) / 1024 + sum(_memory_of_tree(int(child)) for child in children)
    except (OSError, ValueError):  # it has just ended
        return 0.0


def cost_of(*arguments: str, environment: Mapping[str, str] | None = None) -> Cost:
    command, started, peak = [sys.executable, "-m", "thali", *arguments], time.perf_counter(), 0.0
    variables = {**os.environ, **(environment or {})}
    with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, _memory_of_tree(process.pid))
            time.sleep(0.5)
    if process.returncode:
        sys.exit(f"This failed: thali {' '.join(arguments)}")
    return Cost(time.perf_counter() - started, peak)
