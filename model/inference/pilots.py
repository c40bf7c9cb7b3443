"""How much work a chain's sweeps need, found by short pilot runs before the chain starts.

A few pilots run side by side. If they lie further apart than each one moves, a sweep does too little, and they go on at
the next of `LEVELS`. No pilot's draw is kept, and the effort never changes afterwards, so the chain is an ordinary
Markov chain. The choice depends on counts of work and not on the clock, and so is reproducible.
"""

from collections.abc import Sequence

import numpy as np

from thali.model.inference.exchange import PASSES_BETWEEN_SWAPS, SweepEffort, run, with_effort
from thali.model.inference.kernel import Kernel
from thali.model.protocol import Arrays

LEVELS, MOST_PASSES = (1, 4, 16, 72), 480  # passes in a sweep, of all replicas together
PILOTS, PILOT_SWEEPS = 3, 60
FEWEST_SWEEPS = 500  # a shorter chain is run as it is, since the pilots would be much of its work
LONGEST_SWEEP = 0.05  # seconds, by `Kernel.seconds_per_pass`
# The share of a quantity's variance that may lie between the pilots' halves. A problem that has failed once is likely
# to have slower parts that short runs hardly show, so it must then do better.
MOST_BETWEEN_AT_FIRST, MOST_BETWEEN_LATER = 0.3, 0.15


def _between(traces: Sequence[Arrays]) -> float:
    """The largest share of a quantity's variance that lies between the halves of the runs."""
    shares = [0.0]
    for name in traces[0]:
        halves = np.array([own[name] for own in traces]).reshape(2 * len(traces), -1)
        if np.isfinite(halves).all() and np.ptp(halves) > 1e-9 * np.abs(halves).max():
            shares.append(halves.mean(1).var() / halves.var())
    return max(shares)


def _effort(kernel: Kernel, passes: int) -> SweepEffort:
    replicas = kernel.replicas if passes >= kernel.replicas * PASSES_BETWEEN_SWAPS else 1
    return SweepEffort(replicas, passes // replicas)


def _affordable(kernel: Kernel, draw: Arrays) -> int:
    return max(1, int(min(MOST_PASSES, LONGEST_SWEEP / kernel.seconds_per_pass(draw))))


def set_effort(kernel: Kernel, start: Arrays, rng: np.random.Generator) -> Arrays:
    """The start, or a pilot's last draw, set to go on at the effort that is needed or can be afforded."""
    if _affordable(kernel, start) == 1:
        return start
    pilots = [start, *(kernel.another_start(start, rng) for _ in range(PILOTS - 1))]
    for passes in LEVELS:
        if passes >= _affordable(kernel, pilots[0]):
            break
        effort = _effort(kernel, passes)
        pilots = [with_effort(each, effort, kernel, rng) for each in pilots]
        ends = [run(kernel, each, np.ones(PILOT_SWEEPS), PILOT_SWEEPS, rng) for each in pilots]
        pilots = [end.last for end in ends]
        if _between([end.traces for end in ends]) < (MOST_BETWEEN_LATER if passes > 1 else MOST_BETWEEN_AT_FIRST):
            return with_effort(pilots[0], effort, kernel, rng)
    return with_effort(pilots[0], _effort(kernel, _affordable(kernel, pilots[0])), kernel, rng)
