"""The whole of `thali run experiment=bars`, by the wall clock, with a cold compile cache and then a warm one."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import thali
from benchmarks.timing import heading, row
from thali.analysis.stats.verdicts import SOUND


def _memory_of_tree(pid: int) -> float:
    """MB, with shared pages counted once. Linux only."""
    try:
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text().split()
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
        return int(rollup[rollup.index("Pss:") + 1]) / 1024 + sum(_memory_of_tree(int(child)) for child in children)
    except (OSError, ValueError):  # it has just ended
        return 0.0


def demo(seed: int) -> None:
    heading(
        "The whole of `thali run experiment=bars`",
        *("Compile cache", "Wall-clock seconds", "Peak memory, MB", "Cells whose chains converged"),
        "Spearman's ρ in the best cell",
    )
    with tempfile.TemporaryDirectory() as folder:
        for cache in ("cold", "warm"):
            out, started, peak = Path(folder) / cache, time.perf_counter(), 0.0
            command = [sys.executable, "-m", "thali", "run", "experiment=bars", f"seed={seed}", f"out={out}"]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            with subprocess.Popen(command, env=os.environ | {"THALI_CACHE_DIR": folder}, **quiet) as process:
                while process.poll() is None:
                    peak = max(peak, _memory_of_tree(process.pid))
                    time.sleep(1)
            seconds, results = time.perf_counter() - started, thali.load(out)
            sound = results.table("cells")["verdict"].isin(SOUND)
            best = results.table("fit")["spearman_rho"].max()
            row(cache, f"{seconds:.0f}", f"{peak:.0f}", f"{sound.sum()} of {len(sound)}", f"{best:.3f}")
