"""A noisy-OR model as its engines see it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from thali.model.features.shared.draws import PARAMETERS
from thali.model.transformations import Transformations

if TYPE_CHECKING:
    from thali.model.features.shared.ibp_prior import IBPPrior

_TINY = 1e-12


class NoisyOrSpec(NamedTuple):
    values: np.ndarray  # (PARAMETERS,)
    priors: np.ndarray  # (PARAMETERS, 2); zeros where the parameter is fixed
    ibp_prior: "IBPPrior"
    transformations: Transformations
    coupling: float = 0.0  # of the contiguity prior
    # Where the pixels stand for something else: from features' images to pictures of the objects' own size.
    depict: Callable[[np.ndarray], np.ndarray] | None = None
    beam_width: int = 0  # of the beam that predicts; 0 leaves the method and its effort to the engine

    def draw_parameters(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, PARAMETERS), from the priors where there are any."""
        drawn = np.tile(self.values, (count, 1))
        for which, (a, b) in enumerate(self.priors):
            if a and which == 0:
                drawn[:, which] = rng.gamma(a, 1 / b, count).clip(_TINY)
            elif a:
                drawn[:, which] = rng.beta(a, b, count).clip(_TINY, 1 - _TINY)
        return drawn

    def name_traces(self, traces: np.ndarray) -> dict[str, np.ndarray]:
        """Name the columns that the sweep traces, leaving out the parameters that are fixed."""
        inferred = {name: traces[:, 2 + i] for i, name in enumerate(PARAMETERS) if self.priors[i, 0]}
        return {"n_features": traces[:, 0], "log_joint": traces[:, 1], **inferred}
