"""The single numbers of a noisy-OR engine's working state, held in one record so that kernels can change them."""

from typing import Any

import numpy as np

from thali.model.features.shared.draws import PARAMETERS
from thali.model.features.shared.ibp_prior import IBPPrior

_COUNTS = ("n_features", "n_objects", "n_pixels")
# The likelihood is raised to inverse_temperature, and log P(off | cover c) is off_log + c off_gain.
_LIKELIHOOD = ("inverse_temperature", "off_log", "off_gain")
_IBP = ("concentration", "discount", "total_rate", "singleton_rate")  # see IBPPrior
SCALARS = np.dtype(
    [(name, np.int64) for name in _COUNTS] + [(name, np.float64) for name in (*PARAMETERS, *_LIKELIHOOD, *_IBP)],
    align=True,
)


def make_scalars(n_objects: int, n_pixels: int, ibp_prior: IBPPrior) -> Any:
    s = np.zeros(1, SCALARS)
    s["n_objects"], s["n_pixels"] = n_objects, n_pixels
    s["concentration"], s["discount"] = ibp_prior
    s["total_rate"], s["singleton_rate"] = ibp_prior.total_rate(n_objects), ibp_prior.singleton_rate(n_objects)
    return s[0]
