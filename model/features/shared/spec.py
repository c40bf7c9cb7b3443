"""An Indian buffet model as its samplers see it."""

from typing import NamedTuple

import numpy as np

from thali.model.features.shared.ibp_prior import ONE_PARAMETER, Ownership

PARAMETERS = ("alpha", "epsilon", "lam", "theta")
_TINY = 1e-12


def count_shifts(translations: str, shape: tuple[int, ...]) -> tuple[int, int]:
    """How many shifts there are down, and across."""
    return (
        shape[0] if translations in ("vertical", "both") else 1,
        shape[1] if translations in ("horizontal", "both") else 1,
    )


class Spec(NamedTuple):
    values: np.ndarray  # (PARAMETERS,)
    priors: np.ndarray  # (PARAMETERS, 2); zeros where the parameter is fixed
    translations: str
    ownership: Ownership = ONE_PARAMETER

    def shifts(self, shape: tuple[int, ...]) -> tuple[int, int]:
        return count_shifts(self.translations, shape)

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
