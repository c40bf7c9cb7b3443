"""A chain over partitions that makes one compiled call a sweep: its starts, and the counting of its moves."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import ClassVar

import numpy as np

from thali.core.validate import SettingError, require_choice
from thali.model.inference.kernel import Kernel, Stretch
from thali.model.jit.random import new_stream
from thali.model.partitions.reseating import PartitionMoves
from thali.model.protocol import Arrays, Partitions
from thali.model.settings import MCMC, Gibbs, Inference

SEARCH_RUNS, SEARCH_SWEEPS, SETTLING_SWEEPS = 4, 8, 3
IDLE_PER_CLUSTER, MOST_IDLE = 14, 600  # rounds of the search that may gain nothing
CLEAR_GAIN = 3.0  # nats


def chain_settings(inference: Inference, model: str) -> Gibbs:
    if not isinstance(inference.sampler, Gibbs):
        raise SettingError(f"sampler must be mcmc or gibbs for {model}")
    return inference.sampler


def random_partition(members: int, rng: np.random.Generator) -> np.ndarray:
    """More clusters than are likely to be needed, at random: Gibbs empties clusters more easily than it fills them."""
    return np.unique(rng.integers(2 * np.sqrt(members), size=members), return_inverse=True)[1]


class PartitionChain(Kernel):
    """Besides the model's own arrays, a draw holds its `log_joint`, `log_likelihood`, `age` and counts of `moves`."""

    replicas = 6
    split_merges: ClassVar[int] = 2  # tries in a sweep that has them
    # Each move that can be rejected, with the array of a draw that counts its proposals and acceptances.
    counters: ClassVar[Mapping[str, str]] = {"split_merge": "moves"}
    grouping: ClassVar[str] = "labels"  # the array of a draw that holds its partitions

    def __init__(self, settings: Gibbs) -> None:
        self.settings = settings
        self.random_start = isinstance(settings.init, str) and settings.init != "empty"
        if isinstance(settings.init, str):
            require_choice("sampler.init", settings.init, STARTS)
        else:
            self.given(settings.init)

    @abstractmethod
    def given(self, arrays: Mapping[str, np.ndarray]) -> Arrays:
        """The draw with these partitions, named as `partitions` names them."""

    @abstractmethod
    def members(self) -> dict[str, int]:
        """The size of each partition, by its name."""

    @abstractmethod
    def from_prior(self, rng: np.random.Generator) -> Arrays: ...

    @abstractmethod
    def update(self, draw: Arrays, moves: PartitionMoves, stream: np.ndarray) -> tuple[float, float]:
        """Sweep the draw in place, and return its log prior and its log likelihood."""

    def overdispersed(self, rng: np.random.Generator) -> Arrays:
        return self.given({name: random_partition(size, rng) for name, size in self.members().items()})

    def start(self, rng: np.random.Generator) -> Arrays:
        init = self.settings.init
        return (STARTS[init](self, rng) if isinstance(init, str) else self.given(init)) | unswept()

    def one_cluster(self) -> Arrays:
        return self.given({name: np.zeros(size) for name, size in self.members().items()})

    def search(self, rng: np.random.Generator) -> Arrays:
        """The best end of a few short runs, of which the first starts from the prior. Then it is shaken."""
        starts = (self.from_prior(rng) if run == 0 else self.overdispersed(rng) for run in range(SEARCH_RUNS))
        ends = [self.run(start | unswept(), np.ones(SEARCH_SWEEPS), rng).last for start in starts]
        best = max(ends, key=lambda end: float(end["log_joint"]))
        return self._shake(best, rng) if isinstance(self.settings, MCMC) else best

    def _shake(self, best: Arrays, rng: np.random.Generator) -> Arrays:
        """Break up a few clusters and let them settle, keeping what gains, until many such rounds have gained nothing.

        Where the log joint wanders by more than such a gain, the comparison would be of noise, so nothing is done.
        """
        wandering = self.run(best, np.ones(SEARCH_SWEEPS), rng)
        if np.median(np.abs(np.diff(wandering.traces["log_joint"]))) > CLEAR_GAIN:
            return wandering.last
        best, idle = wandering.last, 0
        while idle < min(MOST_IDLE, IDLE_PER_CLUSTER * sum(each.max() + 1 for each in self.partitions(best).values())):
            broken = self.given(_break_up(self.partitions(best), rng))[self.grouping]
            found = self.repeat(best | {self.grouping: broken}, 1.0, SETTLING_SWEEPS, rng)[0]
            idle = 0 if found["log_joint"] > best["log_joint"] + CLEAR_GAIN else idle + 1
            best = found if found["log_joint"] > best["log_joint"] else best
        return best

    def sweep(self, draw: Arrays, temperature: float, rng: np.random.Generator, passes: int = 1) -> Arrays:
        """Only a chain whose `update` takes several passes at once is asked for more than one."""
        draw, every = {name: array.copy() for name, array in draw.items()}, self.settings.split_merge_every
        draw["age"] += 1
        due = every and draw["age"] % every == 0
        moves = PartitionMoves(1 / temperature, split_merges=self.split_merges if due else 0, passes=passes)
        log_prior, log_likelihood = self.update(draw, moves, new_stream(rng))
        return draw | {"log_joint": np.array(log_prior + log_likelihood), "log_likelihood": np.array(log_likelihood)}

    def log_likelihood(self, draw: Arrays) -> float:
        return float(draw["log_likelihood"])

    def run(self, draw: Arrays, temperatures: np.ndarray, rng: np.random.Generator) -> Stretch:
        stretch = super().run(draw, temperatures, rng)
        return stretch._replace(moves=self.count_moves(draw, stretch.last))

    def count_moves(self, first: Arrays, last: Arrays) -> dict[str, np.ndarray]:
        counts = {move: last[array] - first[array] for move, array in self.counters.items()}
        return counts if self.settings.split_merge_every else {}


STARTS: dict[str, Callable[[PartitionChain, np.random.Generator], Arrays]] = {
    "empty": lambda chain, rng: chain.one_cluster(),
    "prior": lambda chain, rng: chain.from_prior(rng),
    "search": lambda chain, rng: chain.search(rng),
}


def _break_up(partitions: Partitions, rng: np.random.Generator) -> Arrays:
    """Scatter the members of one to three clusters: into halves of each, among new clusters, or each by itself."""
    names, sizes = list(partitions), np.array([len(each) for each in partitions.values()])
    labels = partitions[name := names[rng.choice(len(names), p=sizes / sizes.sum())]]
    chosen = np.isin(labels, rng.choice(labels, rng.integers(1, 4)))
    ways = 2 * labels + rng.integers(2, size=len(labels)), rng.integers(rng.integers(2, 6), size=len(labels))
    scattered = (*ways, np.arange(len(labels)))[rng.choice(3, p=(0.45, 0.45, 0.1))]
    return {**partitions, name: np.where(chosen, len(labels) + scattered, labels)}


def unswept() -> Arrays:
    return {"age": np.array(0), "moves": np.zeros(2, np.int64)}


def given_partition(arrays: Mapping[str, np.ndarray], name: str, members: int) -> np.ndarray:
    found = np.asarray(arrays.get(name, ()))
    if found.shape != (members,) or found.dtype.kind not in "iuf" or (found != np.round(found)).any():
        raise SettingError(f"sampler.init needs an array '{name}' of {members} whole numbers, a cluster for each")
    return np.unique(found, return_inverse=True)[1].astype(np.int64)
