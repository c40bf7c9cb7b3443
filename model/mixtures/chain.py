"""The CRP mixture as a kernel for the Markov chain runner, and what CrossCat's kernel shares with it.

A draw holds `labels` (views, objects), each view's α in `alphas`, and the columns' `prior`. A mixture has one view.
"""

from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from thali.model.chain import Kernel, Stretch
from thali.model.mixtures.conjugate import Columns
from thali.model.mixtures.crp import simulate_partition
from thali.model.mixtures.sweep import FIXED, Plan, seat_in_turn, sweep_partitions
from thali.model.protocol import Arrays, Partitions
from thali.model.settings import Gibbs
from thali.model.stream import new_stream
from thali.model.validate import SettingError, require_choice

STARTS = ("empty", "prior", "search")
SPLIT_MERGES = 2  # tries in a sweep that has them
SEARCH_RUNS, SEARCH_SWEEPS = 4, 8


class Concentration(NamedTuple):
    value: float
    prior: Sequence[float] | None

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        if self.prior is None:
            return np.full(count, float(self.value))
        return rng.gamma(self.prior[0], 1 / self.prior[1], count).clip(1e-100)


def gamma_or_fixed(prior: Sequence[float] | None) -> tuple[float, float]:
    return FIXED if prior is None else (float(prior[0]), float(prior[1]))


def given_partition(arrays: Mapping[str, np.ndarray], name: str, members: int) -> np.ndarray:
    found = np.asarray(arrays.get(name, ()))
    if found.shape != (members,) or found.dtype.kind not in "iuf" or (found != np.round(found)).any():
        raise SettingError(f"sampler.init needs an array '{name}' of {members} whole numbers, a cluster for each")
    return np.unique(found, return_inverse=True)[1].astype(np.int64)


class MixtureChain(Kernel):
    move_names: ClassVar[tuple[str, ...]] = ("split_merge",)

    def __init__(
        self,
        values: np.ndarray,
        columns: Columns,
        alpha: Concentration,
        beta_prior: Sequence[float] | None,
        settings: Gibbs,
    ) -> None:
        self.values, self.columns, self.alpha, self.settings = values, columns, alpha, settings
        self.plan = Plan(alpha_prior=gamma_or_fixed(alpha.prior), beta_prior=gamma_or_fixed(beta_prior))
        self.random_start = isinstance(settings.init, str) and settings.init != "empty"
        if isinstance(settings.init, str):
            require_choice("sampler.init", settings.init, STARTS)
        else:
            self.given(settings.init)

    def given(self, arrays: Mapping[str, np.ndarray]) -> Arrays:
        return {"labels": given_partition(arrays, "objects", len(self.values))[None]}

    def from_prior(self, rng: np.random.Generator) -> Arrays:
        return {"labels": simulate_partition(len(self.values), self.alpha.value, rng)[None]}

    def seated(self, order: np.ndarray, rng: np.random.Generator) -> Arrays:
        labels = np.full(len(order), -1, np.int64)
        seat_in_turn(self.columns, self.values, order, labels, float(self.alpha.value), 1.0, new_stream(rng))
        return {"labels": labels[None]}

    def complete(self, partitions: Arrays) -> Arrays:
        """A first draw with these partitions, and the hyperparameters at their set values."""
        return partitions | {
            "alphas": np.full(len(partitions["labels"]), float(self.alpha.value)),
            "prior": self.columns.prior,
            "age": np.array(0),
            "moves": np.zeros((len(self.move_names), 2), np.int64),
        }

    def start(self, rng: np.random.Generator) -> Arrays:
        init, n = self.settings.init, len(self.values)
        if not isinstance(init, str):
            return self.complete(self.given(init))
        if init != "search":
            return self.complete(self.from_prior(rng) if init == "prior" else self.seated(np.arange(n), rng))
        starts = [
            self.seated(rng.permutation(n), rng) if run % 2 else self.from_prior(rng) for run in range(SEARCH_RUNS)
        ]
        ends = [self.run(self.complete(start), np.ones(SEARCH_SWEEPS), rng).last for start in starts]
        return max(ends, key=lambda draw: float(draw["log_joint"])) | {"age": np.array(0)}

    def update(self, draw: Arrays, plan: Plan, rng: np.random.Generator) -> float:
        """Sweep the draw in place, and return its log joint."""
        columns, moves = self.columns._replace(prior=draw["prior"]), draw["moves"][0]
        return sweep_partitions(columns, self.values, draw["labels"], draw["alphas"], plan, new_stream(rng), moves)[0]

    def sweep(self, draw: Arrays, temperature: float, rng: np.random.Generator) -> Arrays:
        draw, age = {name: array.copy() for name, array in draw.items()}, int(draw["age"]) + 1
        every = self.settings.split_merge_every
        plan = self.plan._replace(heat=1 / temperature, split_merges=SPLIT_MERGES if every and not age % every else 0)
        log_joint = self.update(draw, plan, rng)
        return draw | {"log_joint": np.array(log_joint), "age": np.array(age)}

    def run(self, draw: Arrays, temperatures: np.ndarray, rng: np.random.Generator) -> Stretch:
        stretch = super().run(draw, temperatures, rng)
        counts = dict(zip(self.move_names, stretch.last["moves"] - draw["moves"], strict=True))
        return stretch._replace(moves=counts if self.settings.split_merge_every else {})

    def measure(self, draw: Arrays) -> dict[str, float]:
        found = {"n_clusters": draw["labels"].max() + 1.0, "log_joint": float(draw["log_joint"])}
        return found | ({"alpha": draw["alphas"][0]} if self.alpha.prior else {})

    def partitions(self, draw: Arrays) -> Partitions:
        return {"objects": draw["labels"][0]}
