"""A chain over partitions that makes one compiled call a sweep: its starts, and the counting of its moves."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from thali.core.validate import SettingError, require_choice
from thali.model.inference.mcmc import Kernel, Stretch
from thali.model.jit.random import new_stream
from thali.model.partitions.reseating import Moves
from thali.model.protocol import Arrays
from thali.model.settings import Gibbs, Inference

STARTS = ("empty", "prior", "search")


def chain_settings(inference: Inference, model: str) -> Gibbs:
    if not isinstance(inference.sampler, Gibbs):
        raise SettingError(f"sampler must be mcmc or gibbs for {model}")
    return inference.sampler


def scatter(members: int, rng: np.random.Generator) -> np.ndarray:
    """More clusters than are likely to be needed, at random: Gibbs empties clusters more easily than it fills them."""
    return np.unique(rng.integers(2 * np.sqrt(members), size=members), return_inverse=True)[1]


class PartitionChain(Kernel):
    """Besides the model's own arrays, a draw holds its `log_joint`, its `age` in sweeps and its counts of `moves`."""

    split_merges: ClassVar[int] = 2  # tries in a sweep that has them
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
    def update(self, draw: Arrays, moves: Moves, stream: np.ndarray) -> float:
        """Sweep the draw in place, and return its log joint at T = 1."""

    def scattered(self, rng: np.random.Generator) -> Arrays:
        return self.given({name: scatter(size, rng) for name, size in self.members().items()})

    def start(self, rng: np.random.Generator) -> Arrays:
        init, fresh = self.settings.init, {"age": np.array(0), "moves": np.zeros(2, np.int64)}
        if not isinstance(init, str):
            return self.given(init) | fresh
        if init == "empty":
            return self.given({name: np.zeros(size) for name, size in self.members().items()}) | fresh
        if init == "prior":
            return self.from_prior(rng) | fresh
        starts = (self.from_prior(rng) if run == 0 else self.scattered(rng) for run in range(self.search_runs))
        ends = [self.run(start | fresh, np.ones(self.search_sweeps), rng).last for start in starts]
        return max(ends, key=lambda draw: float(draw["log_joint"])) | fresh

    def sweep(self, draw: Arrays, temperature: float, rng: np.random.Generator) -> Arrays:
        draw, every = {name: array.copy() for name, array in draw.items()}, self.settings.split_merge_every
        draw["age"] += 1
        due = every and draw["age"] % every == 0
        moves = Moves(1 / temperature, split_merges=self.split_merges if due else 0)
        draw["log_joint"] = np.array(self.update(draw, moves, new_stream(rng)))
        return draw

    def run(self, draw: Arrays, temperatures: np.ndarray, rng: np.random.Generator) -> Stretch:
        stretch = super().run(draw, temperatures, rng)
        counts = {"split_merge": stretch.last["moves"] - draw["moves"]}
        return stretch._replace(moves=counts) if self.settings.split_merge_every else stretch


def given_partition(arrays: Mapping[str, np.ndarray], name: str, members: int) -> np.ndarray:
    found = np.asarray(arrays.get(name, ()))
    if found.shape != (members,) or found.dtype.kind not in "iuf" or (found != np.round(found)).any():
        raise SettingError(f"sampler.init needs an array '{name}' of {members} whole numbers, a cluster for each")
    return np.unique(found, return_inverse=True)[1].astype(np.int64)
