"""One Markov chain runner for every model: burn-in, annealing, thinning, and which draws are kept.

A model supplies a Kernel, which knows how to start and how to sweep. The runner cuts the sweeps into stretches that
end where a draw is to be kept, so a compiled kernel can run a whole stretch without coming back to Python.
"""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from thali.core.validate import SettingError
from thali.model.generator import load_generator, own_generator, save_generator
from thali.model.protocol import Arrays, Features, Partitions, Posterior, Sampler
from thali.model.settings import Anneal, ChainSettings, Inference

LONGEST_STRETCH = 10_000


class Stretch(NamedTuple):
    """The outcome of some consecutive sweeps."""

    last: Arrays
    traces: Arrays  # one value per sweep
    best: Arrays  # the first draw with the highest log_joint
    moves: Mapping[str, np.ndarray]  # [proposed, accepted]


class Kernel(ABC):
    """A transition kernel. A draw is a dict of arrays, which `sweep` must not change in place."""

    random_start = False  # whether `start` takes each chain its own random way

    @abstractmethod
    def start(self, rng: np.random.Generator) -> Arrays: ...

    @abstractmethod
    def sweep(self, draw: Arrays, temperature: float, rng: np.random.Generator) -> Arrays: ...

    @abstractmethod
    def measure(self, draw: Arrays) -> Mapping[str, float]:
        """The quantities to trace. They include `log_joint`."""

    def features(self, draw: Arrays) -> Features | None:
        return None

    def partitions(self, draw: Arrays) -> Partitions:
        return {}

    def run(self, draw: Arrays, temperatures: np.ndarray, rng: np.random.Generator) -> Stretch:
        """One sweep at each temperature. Override this to loop in compiled code."""
        rows: list[Mapping[str, float]] = []
        best, highest = draw, -np.inf
        for temperature in temperatures:
            draw = self.sweep(draw, float(temperature), rng)
            rows.append(self.measure(draw))
            if rows[-1]["log_joint"] > highest:
                best, highest = draw, rows[-1]["log_joint"]
        return Stretch(draw, {name: np.array([row[name] for row in rows], float) for name in rows[0]}, best, {})


def nest(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def unnest(prefix: str, state: Arrays) -> Arrays:
    return {name[len(prefix) + 1 :]: array for name, array in state.items() if name.startswith(f"{prefix}/")}


def spread(count: int, most: int) -> list[int]:
    """At most `most` evenly spaced indices below `count`, the last one among them."""
    taken = min(count, most)
    return [(i + 1) * count // taken - 1 for i in range(taken)]


class MarkovChain(Sampler):
    extensible = True

    def __init__(self, kernel: Kernel, inference: Inference) -> None:
        if not isinstance(inference.sampler, ChainSettings):
            raise SettingError("sampler must be mcmc or gibbs for this model")
        self.kernel, self.inference, self.settings = kernel, inference, inference.sampler
        self.steps = self.settings.sweeps

    def _saved_after(self, most: int) -> list[int]:
        kept = range(self.settings.dropped + 1, self.steps + 1, self.settings.thin)
        return [kept[i] for i in spread(len(kept), most)]

    @cached_property
    def _saves(self) -> set[int]:
        return {*self._saved_after(self.inference.draws), *self._saved_after(self.inference.feature_draws)}

    def init(self, rng: np.random.Generator) -> Arrays:
        draw = self.kernel.start(rng)
        return {"done": np.array(0), "highest": np.array(-np.inf), "rng": own_generator(rng), **nest("now", draw)}

    def final_state(self, state: Arrays) -> Arrays:
        return {"rng": state["rng"], **nest("now", unnest("now", state))}

    def extension(self, steps: int) -> "MarkovChain":
        """The kernel stays the one that was made for the first settings."""
        later = copy(self)
        later.steps, later.settings = steps, replace(self.settings, sweeps=steps, burn_in=0)
        later.inference = replace(self.inference, sampler=later.settings, anneal=Anneal())
        vars(later).pop("_saves", None)
        return later

    def init_from(self, final_state: Arrays) -> Arrays:
        return {"done": np.array(0), "highest": np.array(-np.inf), **final_state}

    def advance(self, state: Arrays, n: int) -> Arrays:
        done, burn_in = int(state["done"]), self.settings.dropped
        goal = min(done + n, self.steps)
        rng, draw = load_generator(state["rng"]), unnest("now", state)
        stops = sorted({*self._saves, burn_in, goal})
        while done < goal:
            stop = min(stops[bisect_right(stops, done)], done + LONGEST_STRETCH)
            stretch = self.kernel.run(draw, self.inference.anneal.temperatures(done, stop, burn_in), rng)
            if done >= burn_in:
                self._record(state, stretch, done - burn_in)
            draw, done = stretch.last, stop
            if done in self._saves:
                state.update(nest(f"saved/{done}", draw))
        state.update(nest("now", draw), done=np.array(done), rng=save_generator(rng))
        return state

    def _record(self, state: Arrays, stretch: Stretch, since_burn_in: int) -> None:
        thin = self.settings.thin
        first = -(-since_burn_in // thin)
        for name, values in nest("trace", stretch.traces).items():
            if name not in state:
                state[name] = np.zeros(len(range(self.settings.dropped, self.steps, thin)))
            kept = values[-since_burn_in % thin :: thin]
            state[name][first : first + len(kept)] = kept
        for name, counts in nest("moves", stretch.moves).items():
            state[name] = state.get(name, 0) + counts
        highest = stretch.traces["log_joint"].max()
        if highest > state["highest"]:
            state.update(nest("best", stretch.best), highest=np.array(highest))

    def collect(self, state: Arrays) -> Posterior:
        saved: dict[int, Arrays] = {}
        for key, array in unnest("saved", state).items():
            sweep, name = key.split("/", 1)
            saved.setdefault(int(sweep), {})[name] = array
        best = unnest("best", state)
        shown = [saved[sweep] for sweep in self._saved_after(self.inference.feature_draws)]
        return Posterior(
            method="chain",
            traces=unnest("trace", state),
            draws=[saved[sweep] for sweep in self._saved_after(self.inference.draws)],
            best_log_joint=float(state["highest"]),
            best_features=self.kernel.features(best) if best else None,
            feature_draws=[found for found in map(self.kernel.features, shown) if found is not None],
            best_partitions=self.kernel.partitions(best) if best else {},
            partition_draws=[found for found in map(self.kernel.partitions, shown) if found],
            random_start=self.kernel.random_start,
            moves={name: (int(counts[0]), int(counts[1])) for name, counts in unnest("moves", state).items()},
        )
