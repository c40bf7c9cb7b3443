"""More work in a sweep: several passes of a kernel, and replica exchange (Geyer 1991).

Replica i samples the prior times the likelihood to the power β_i, where β_0 = 1. A hotter replica crosses barriers that
the first cannot, and neighbours swap their states by the Metropolis rule. Even and odd pairs take turns, which carries
a state along the ladder faster than chance would (Syed et al. 2022). The gaps between the β are tuned during burn-in,
until about half of the swaps are accepted, and then stay as they are.

A draw is the first replica's arrays. The other replicas and the ladder are nested in it, under `EXTRA`.
"""

from typing import NamedTuple

import numpy as np

from thali.model.inference.kernel import Kernel, Stretch, StretchRecord, nest, unnest
from thali.model.protocol import Arrays

EXTRA = "exchange"
PASSES_BETWEEN_SWAPS = 6
SWAP_RATE = 0.45
FIRST_GAP, GAP_RANGE = 0.05, (1e-6, 0.7)  # of log β


class SweepEffort(NamedTuple):
    replicas: int = 1
    passes: int = 1  # of each replica in a sweep


def first_replica(draw: Arrays) -> Arrays:
    return {name: array for name, array in draw.items() if not name.startswith(f"{EXTRA}/")}


def effort_of(draw: Arrays) -> SweepEffort:
    return SweepEffort(*map(int, draw.get(f"{EXTRA}/effort", SweepEffort())))


def with_effort(draw: Arrays, effort: SweepEffort, kernel: Kernel, rng: np.random.Generator) -> Arrays:
    """The draw, set to go on at this effort. Any replicas that it lacks are started."""
    first = first_replica(draw)
    if effort == SweepEffort():
        return first
    extra = unnest(EXTRA, draw)
    if effort.replicas != effort_of(draw).replicas or not extra:
        extra = {"gaps": np.full(effort.replicas - 1, FIRST_GAP), "rounds": np.array(0)}
        for i in range(1, effort.replicas):
            extra |= nest(str(i), kernel.another_start(first, rng))
    return first | nest(EXTRA, extra | {"effort": np.array(effort), "sweeps": np.array(0)})


def _swap(
    kernel: Kernel, replicas: list[Arrays], betas: np.ndarray, lower: int, rng: np.random.Generator
) -> tuple[float, bool]:
    """Try to swap a replica with the next. Returns the chance of that, and whether it was done."""
    cold, hot = (kernel.log_tempered(replica, betas[lower : lower + 2]) for replica in replicas[lower : lower + 2])
    chance = float(np.exp(np.minimum(hot[0] + cold[1] - cold[0] - hot[1], 0)))
    if swapped := rng.random() < chance:
        replicas[lower : lower + 2] = replicas[lower + 1], replicas[lower]
    return np.nan_to_num(chance), swapped


def run(
    kernel: Kernel, draw: Arrays, temperatures: np.ndarray, tuning_sweeps: int, rng: np.random.Generator
) -> Stretch:
    """As `Kernel.run`, at the draw's effort. The ladder is tuned in the first `tuning_sweeps` after `with_effort`."""
    effort, extra = effort_of(draw), unnest(EXTRA, draw)
    if effort == SweepEffort():
        return kernel.run(draw, temperatures, rng)
    replicas = [first_replica(draw), *(unnest(str(i), extra) for i in range(1, effort.replicas))]
    gaps, rounds, sweeps = extra["gaps"].copy(), int(extra["rounds"]), int(extra["sweeps"])
    at_once = PASSES_BETWEEN_SWAPS if effort.replicas > 1 else effort.passes
    record = StretchRecord(replicas[0])
    moves = {"swap": np.zeros(2, np.int64)} if effort.replicas > 1 else {}
    for temperature in temperatures:
        for done in range(0, effort.passes, at_once):
            betas = np.exp(-np.append(0, gaps.cumsum())) / temperature
            for i, beta in enumerate(betas):
                replicas[i], counts = kernel.repeat(replicas[i], 1 / beta, min(at_once, effort.passes - done), rng)
                moves |= {name: moves.get(name, 0) + pair for name, pair in counts.items() if i == 0}
            for lower in range(rounds % 2, effort.replicas - 1, 2):
                chance, swapped = _swap(kernel, replicas, betas, lower, rng)
                moves["swap"] += 1, swapped
                if sweeps < tuning_sweeps:
                    gaps[lower] = np.clip(gaps[lower] * np.exp((chance - SWAP_RATE) / (1 + rounds) ** 0.5), *GAP_RANGE)
            rounds += 1
        sweeps += 1
        record.add(replicas[0], kernel.measure(replicas[0]))
    extra = {"effort": extra["effort"], "gaps": gaps, "rounds": np.array(rounds), "sweeps": np.array(sweeps)}
    for i in range(1, effort.replicas):
        extra |= nest(str(i), replicas[i])
    return record.stretch(replicas[0] | nest(EXTRA, extra), moves)
