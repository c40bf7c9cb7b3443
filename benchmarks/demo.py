"""The whole of `thali run experiment=bars`, by the wall clock, with a cold compile cache and then a warm one."""

import tempfile
from pathlib import Path

import thali
from benchmarks.commands import cost_of
from benchmarks.timing import heading, row
from thali.analysis.stats.verdicts import SOUND


def demo(seed: int) -> None:
    heading(
        "The whole of `thali run experiment=bars`",
        *("Compile cache", "Wall-clock seconds", "Peak memory, MB", "Cells whose chains converged"),
        "Spearman's ρ in the best cell",
    )
    with tempfile.TemporaryDirectory() as folder:
        for cache in ("cold", "warm"):
            out, words = Path(folder) / cache, ("run", "experiment=bars", f"seed={seed}")
            seconds, peak = cost_of(*words, f"out={out}", environment={"THALI_CACHE_DIR": folder})
            results = thali.load(out)
            sound = results.table("cells")["verdict"].isin(SOUND)
            best = results.table("fit")["spearman_rho"].max()
            row(cache, f"{seconds:.0f}", f"{peak:.0f}", f"{sound.sum()} of {len(sound)}", f"{best:.3f}")
