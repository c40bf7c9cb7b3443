"""One Markov chain runner for every model: burn-in, annealing, thinning, and which draws are kept.

A model supplies a Kernel, which knows how to start and how to sweep. The runner cuts the sweeps into stretches that
end where a draw is to be kept, so a compiled kernel can run a whole stretch without coming back to Python.
"""

from bisect import bisect_right
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from thali.core.validate import SettingError
from thali.model.generator import load_generator, own_generator, save_generator
from thali.model.inference import exchange, pilots
from thali.model.inference.evidence import estimate_evidence
from thali.model.inference.kernel import Kernel, Stretch, nest, unnest
from thali.model.protocol import Arrays, Posterior, Sampler
from thali.model.settings import MCMC, Anneal, ChainSettings, Inference

LONGEST_STRETCH = 10_000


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
        self.steps, self._tuning_sweeps = self.settings.sweeps, self.settings.dropped
        replicas = isinstance(self.settings, MCMC) and (self.settings.replicas or 1) > 1
        if (replicas or self.settings.evidence) and not kernel.has_likelihood():
            key = "replicas" if replicas else "evidence"
            raise SettingError(f"sampler.{key} needs the method log_likelihood, which {type(kernel).__name__} lacks")

    def _saved_after(self, most: int) -> list[int]:
        kept = range(self.settings.dropped + 1, self.steps + 1, self.settings.thin)
        return [kept[i] for i in spread(len(kept), most)]

    @cached_property
    def _saves(self) -> set[int]:
        return {*self._saved_after(self.inference.draws), *self._saved_after(self.inference.feature_draws)}

    def init(self, rng: np.random.Generator) -> Arrays:
        draw, settings = self.kernel.start(rng), self.settings
        if isinstance(settings, MCMC) and (settings.replicas or settings.passes):
            effort = exchange.SweepEffort(settings.replicas or 1, settings.passes or 1)
            draw = exchange.with_effort(draw, effort, self.kernel, rng)
        elif isinstance(settings, MCMC) and settings.sweeps >= pilots.FEWEST_SWEEPS:
            draw = pilots.set_effort(self.kernel, draw, rng)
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
            temperatures = self.inference.anneal.temperatures(done, stop, burn_in)
            stretch = exchange.run(self.kernel, draw, temperatures, self._tuning_sweeps, rng)
            if done >= burn_in:
                self._record(state, stretch, done - burn_in)
            draw, done = stretch.last, stop
            if done in self._saves:
                state.update(nest(f"saved/{done}", exchange.first_replica(draw)))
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

    def _evidence(self, state: Arrays) -> dict[str, float]:
        """With a generator of its own, so that a longer chain shares none of its numbers."""
        rng = np.random.default_rng(np.random.SeedSequence(state["rng"].tolist()))
        return estimate_evidence(self.kernel, exchange.first_replica(unnest("now", state)), self.settings.evidence, rng)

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
            estimates=self._evidence(state) if self.settings.evidence else {},
            effort=exchange.effort_of(unnest("now", state)),
            random_start=self.kernel.random_start,
            moves={name: (int(counts[0]), int(counts[1])) for name, counts in unnest("moves", state).items()},
        )
