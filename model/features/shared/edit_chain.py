"""The chain of the franchise and of the linear-Gaussian model: which edits a sweep tries, and where it starts."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from thali.core.validate import SettingError
from thali.model.features.shared.edits.table import EDITS, edit_codes
from thali.model.inference.kernel import Kernel, Stretch
from thali.model.jit.random import new_stream
from thali.model.protocol import Arrays
from thali.model.settings import MCMC, Gibbs, Inference

FRESH_STARTS, RESTARTS_FROM_BEST = 3, 3
SEARCH_TEMPERATURES = np.concatenate([np.geomspace(8, 1, 10), np.ones(10)])
_MCMC_EDITS = edit_codes(EDITS.mcmc_counts() | {"split_merge": 0})
_SPLITS = edit_codes({"split_merge": EDITS.moves["split_merge"].tries})
_FIRST_BIRTHS = edit_codes({"birth_death": 20})


def _log_joint(draw: Arrays) -> float:
    return float(draw["log_joint"])


class EditChain(Kernel):
    """A model supplies `first`, `step` and `features`. A draw holds its own `log_joint`, and its `age` in sweeps."""

    model: ClassVar[str]

    def __init__(self, inference: Inference) -> None:
        settings = inference.sampler
        if not isinstance(settings, Gibbs):
            raise SettingError(f"sampler must be mcmc or gibbs for model={self.model}")
        starts = {"search": self._search, "empty": self._empty, "prior": self._from_prior}
        if not isinstance(settings.init, str) or settings.init not in starts:
            raise SettingError(f"sampler.init must be one of {', '.join(starts)} for model={self.model}")
        self._start = starts[settings.init]
        self.settings, self.random_start = settings, settings.init != "empty"

    @abstractmethod
    def first(self, rng: np.random.Generator | None) -> Arrays:
        """A draw from the prior, or without a generator one that has no features."""

    @abstractmethod
    def step(
        self, draw: Arrays, temperature: float, gibbs: bool, edits: np.ndarray, stream: np.ndarray
    ) -> tuple[Arrays, np.ndarray]:
        """The draw after a Gibbs sweep, if asked for, and these edits; and which of them were accepted."""

    def _step(
        self, draw: Arrays, temperature: float, gibbs: bool, tries: tuple[int, ...], rng: np.random.Generator
    ) -> tuple[Arrays, np.ndarray, np.ndarray]:
        edits = np.array(tries, np.int64) + (rng.random(len(tries)) < 0.5)
        after, accepted = self.step(draw, temperature, gibbs, edits, new_stream(rng))
        return after, edits, accepted

    def _anneal(self, draw: Arrays, rng: np.random.Generator, temperatures: np.ndarray = SEARCH_TEMPERATURES) -> Arrays:
        for temperature in temperatures:
            draw = self._step(draw, temperature, True, (_MCMC_EDITS + _SPLITS) * 3, rng)[0]
        return draw

    def _search(self, rng: np.random.Generator) -> Arrays:
        """The best of a few short annealing runs, first from nothing and then from the best so far.

        Births come first, since an object that has explained itself has no reason to share.
        """
        found = [
            self._anneal(self._step(self.first(None), 1.0, False, _FIRST_BIRTHS, rng)[0], rng)
            for _ in range(FRESH_STARTS)
        ]
        for _ in range(RESTARTS_FROM_BEST):
            found.append(self._anneal(max(found, key=_log_joint), rng))
        return max(found, key=_log_joint)

    def _empty(self, rng: np.random.Generator) -> Arrays:
        return self._step(self.first(None), 1.0, False, (), rng)[0]

    def _from_prior(self, rng: np.random.Generator) -> Arrays:
        return self._step(self.first(rng), 1.0, False, (), rng)[0]

    def start(self, rng: np.random.Generator) -> Arrays:
        return {**self._start(rng), "age": np.array(0)}

    def run(self, draw: Arrays, temperatures: np.ndarray, rng: np.random.Generator) -> Stretch:
        always, every = _MCMC_EDITS if isinstance(self.settings, MCMC) else (), self.settings.split_merge_every
        age, best, rows, counts = int(draw["age"]), None, [], np.zeros((2 * len(EDITS.moves), 2), np.int64)
        for temperature in temperatures.tolist():
            age += 1
            tries = always + _SPLITS if every and age % every == 0 else always
            draw, edits, accepted = self._step(draw, temperature, True, tries, rng)
            np.add.at(counts, (edits, accepted), 1)
            rows.append(self.measure(draw))
            best = draw if best is None or draw["log_joint"] > best["log_joint"] else best
        counts[:, 0] += counts[:, 1]  # from [rejected, accepted] to [proposed, accepted]
        moves = EDITS.name_counts(counts.reshape(-1, 2, 2))
        traces = {name: np.array([row[name] for row in rows], float) for name in rows[0]}
        return Stretch({**draw, "age": np.array(age)}, traces, best or draw, moves)

    def sweep(self, draw: Arrays, temperature: float, rng: np.random.Generator) -> Arrays:
        return self.run(draw, np.array([temperature], float), rng).last

    def measure(self, draw: Arrays) -> Mapping[str, float]:
        return {"n_features": len(draw["owners"]), "log_joint": _log_joint(draw)}
