"""A chain over partitions that makes one compiled call a sweep: its starts, and the counting of its moves."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import ClassVar

import numpy as np

from thali.core.validate import SettingError, require_choice
from thali.model.inference.mcmc import Kernel, Stretch
from thali.model.jit.random import new_stream
from thali.model.partitions.reseating import PartitionMoves
from thali.model.protocol import Arrays
from thali.model.settings import Gibbs, Inference


def chain_settings(inference: Inference, model: str) -> Gibbs:
    if not isinstance(inference.sampler, Gibbs):
        raise SettingError(f"sampler must be mcmc or gibbs for {model}")
    return inference.sampler


def random_partition(members: int, rng: np.random.Generator) -> np.ndarray:
    """More clusters than are likely to be needed, at random: Gibbs empties clusters more easily than it fills them."""
    return np.unique(rng.integers(2 * np.sqrt(members), size=members), return_inverse=True)[1]


class PartitionChain(Kernel):
    """Besides the model's own arrays, a draw holds its `log_joint`, its `age` in sweeps and its counts of `moves`."""

    split_merges: ClassVar[int] = 2  # tries in a sweep that has them
    # Each move that can be rejected, with the array of a draw that counts its proposals and acceptances.
    counters: ClassVar[Mapping[str, str]] = {"split_merge": "moves"}
    search_runs: ClassVar[int] = 4
    search_sweeps: ClassVar[int] = 8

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
    def update(self, draw: Arrays, moves: PartitionMoves, stream: np.ndarray) -> float:
        """Sweep the draw in place, and return its log joint at T = 1."""

    def overdispersed(self, rng: np.random.Generator) -> Arrays:
        return self.given({name: random_partition(size, rng) for name, size in self.members().items()})

    def start(self, rng: np.random.Generator) -> Arrays:
        init = self.settings.init
        return (STARTS[init](self, rng) if isinstance(init, str) else self.given(init)) | _unswept()

    def one_cluster(self) -> Arrays:
        return self.given({name: np.zeros(size) for name, size in self.members().items()})

    def search(self, rng: np.random.Generator) -> Arrays:
        """The best end of a few short runs, of which the first starts from the prior."""
        starts = (self.from_prior(rng) if run == 0 else self.overdispersed(rng) for run in range(self.search_runs))
        ends = [self.run(start | _unswept(), np.ones(self.search_sweeps), rng).last for start in starts]
        return max(ends, key=lambda draw: float(draw["log_joint"]))

    def sweep(self, draw: Arrays, temperature: float, rng: np.random.Generator) -> Arrays:
        draw, every = {name: array.copy() for name, array in draw.items()}, self.settings.split_merge_every
        draw["age"] += 1
        due = every and draw["age"] % every == 0
        moves = PartitionMoves(1 / temperature, split_merges=self.split_merges if due else 0)
        draw["log_joint"] = np.array(self.update(draw, moves, new_stream(rng)))
        return draw

    def run(self, draw: Arrays, temperatures: np.ndarray, rng: np.random.Generator) -> Stretch:
        stretch = super().run(draw, temperatures, rng)
        counts = {move: stretch.last[array] - draw[array] for move, array in self.counters.items()}
        return stretch._replace(moves=counts) if self.settings.split_merge_every else stretch


STARTS: dict[str, Callable[[PartitionChain, np.random.Generator], Arrays]] = {
    "empty": lambda chain, rng: chain.one_cluster(),
    "prior": lambda chain, rng: chain.from_prior(rng),
    "search": lambda chain, rng: chain.search(rng),
}


def _unswept() -> Arrays:
    return {"age": np.array(0), "moves": np.zeros(2, np.int64)}


def given_partition(arrays: Mapping[str, np.ndarray], name: str, members: int) -> np.ndarray:
    found = np.asarray(arrays.get(name, ()))
    if found.shape != (members,) or found.dtype.kind not in "iuf" or (found != np.round(found)).any():
        raise SettingError(f"sampler.init needs an array '{name}' of {members} whole numbers, a cluster for each")
    return np.unique(found, return_inverse=True)[1].astype(np.int64)
