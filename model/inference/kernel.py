"""What a model gives the Markov chain runner."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from thali.model.protocol import Arrays, Features, Partitions


class Stretch(NamedTuple):
    """The outcome of some consecutive sweeps."""

    last: Arrays
    traces: Arrays  # one value per sweep
    best: Arrays  # the first draw with the highest log_joint
    moves: Mapping[str, np.ndarray]  # [proposed, accepted]


class StretchRecord:
    """Gathers a stretch, one sweep at a time."""

    def __init__(self, first: Arrays) -> None:
        self._rows: list[Mapping[str, float]] = []
        self._best, self._highest = first, -np.inf

    def add(self, draw: Arrays, measured: Mapping[str, float]) -> None:
        self._rows.append(measured)
        if measured["log_joint"] > self._highest:
            self._best, self._highest = draw, measured["log_joint"]

    def stretch(self, last: Arrays, moves: Mapping[str, np.ndarray]) -> Stretch:
        traces = {name: np.array([row[name] for row in self._rows], float) for name in self._rows[0]}
        return Stretch(last, traces, self._best, moves)


class Kernel(ABC):
    """A transition kernel. A draw is a dict of arrays, which `sweep` must not change in place."""

    random_start = False  # whether `start` takes each chain its own random way
    replicas = 1  # how many share the passes of a sweep, once pilots have asked for many

    @abstractmethod
    def start(self, rng: np.random.Generator) -> Arrays: ...

    @abstractmethod
    def sweep(self, draw: Arrays, temperature: float, rng: np.random.Generator) -> Arrays: ...

    @abstractmethod
    def measure(self, draw: Arrays) -> Mapping[str, float]:
        """The quantities to trace. They include `log_joint`."""

    def log_likelihood(self, draw: Arrays) -> float:
        """The part of a swept draw's log joint that the temperature divides. Replicas and the evidence need it."""
        raise NotImplementedError

    def log_tempered(self, draw: Arrays, inverse_temperatures: np.ndarray) -> np.ndarray:
        """The log of the factor by which the target of `sweep` differs from the prior, at each inverse temperature."""
        return inverse_temperatures * self.log_likelihood(draw)

    def has_likelihood(self) -> bool:
        own = type(self)
        return own.log_likelihood is not Kernel.log_likelihood or own.log_tempered is not Kernel.log_tempered

    def seconds_per_pass(self, draw: Arrays) -> float:
        """Roughly what `sweep` takes near this draw, from its size. Pilots raise the effort only where it is known."""
        return math.inf

    def reseeded(self, draw: Arrays, rng: np.random.Generator) -> Arrays:
        """A copy that goes its own way. Only a draw that holds random numbers of its own needs any change."""
        return draw

    def another_start(self, start: Arrays, rng: np.random.Generator) -> Arrays:
        """Where a pilot or a replica begins. A start of its own shows more than a copy, but may cost too much."""
        return self.reseeded(start, rng)

    def features(self, draw: Arrays) -> Features | None:
        return None

    def partitions(self, draw: Arrays) -> Partitions:
        return {}

    def run(self, draw: Arrays, temperatures: np.ndarray, rng: np.random.Generator) -> Stretch:
        """One sweep at each temperature. Override this to loop in compiled code."""
        record = StretchRecord(draw)
        for temperature in temperatures:
            draw = self.sweep(draw, float(temperature), rng)
            record.add(draw, self.measure(draw))
        return record.stretch(draw, {})

    def repeat(
        self, draw: Arrays, temperature: float, passes: int, rng: np.random.Generator
    ) -> tuple[Arrays, Mapping[str, np.ndarray]]:
        """The draw after so many sweeps, and the counts of moves. Nothing is traced, so a kernel may do it for less."""
        stretch = self.run(draw, np.full(passes, temperature), rng)
        return stretch.last, stretch.moves


def nest(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def unnest(prefix: str, state: Arrays) -> Arrays:
    return {name[len(prefix) + 1 :]: array for name, array in state.items() if name.startswith(f"{prefix}/")}
