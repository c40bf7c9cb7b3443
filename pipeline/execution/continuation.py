"""Running a later round of a chain, from the final state of the round before or else from the chain's seed."""

import numpy as np

from thali.model import Arrays, Posterior, Sampler
from thali.model.inference.kernel import nest, unnest
from thali.pipeline.store.states import as_stored


def at_start_of(number: int, final_state: Arrays) -> Arrays:
    """The state of a `Continuation` in which this round is about to begin."""
    return {"round": np.array(number), "done": np.array(0), **nest("chain", final_state)}


class Continuation(Sampler):
    """All the rounds of a chain in turn. It keeps the draws of the last, and can be entered at the start of any."""

    extensible = True

    def __init__(self, first: Sampler, lengths: tuple[int, ...]) -> None:
        self._rounds = [first, *map(first.extension, lengths)]
        self.steps = sum(sampler.steps for sampler in self._rounds)

    def init(self, rng: np.random.Generator) -> Arrays:
        return at_start_of(0, self._rounds[0].init(rng))

    def advance(self, state: Arrays, n: int) -> Arrays:
        number, done, chain = int(state["round"]), int(state["done"]), unnest("chain", state)
        while n:
            if done == self._rounds[number].steps:
                final = self._rounds[number].final_state(chain)
                number, done, chain = number + 1, 0, as_stored(final) or final
            sampler = self._rounds[number]
            if number and not done:
                chain = sampler.init_from(chain)
            steps = min(n, sampler.steps - done)
            chain, done, n = sampler.advance(chain, steps), done + steps, n - steps
        return {"round": np.array(number), "done": np.array(done), **nest("chain", chain)}

    def collect(self, state: Arrays) -> Posterior:
        return self._rounds[-1].collect(unnest("chain", state))

    def final_state(self, state: Arrays) -> Arrays:
        return self._rounds[-1].final_state(unnest("chain", state))
