"""From a fit's parameters, in which each element of a vector has a name, to config keys."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from thali.analysis.fitting.search import Candidate


def by_key(candidate: Candidate, values: Mapping[str, Any]) -> dict[str, Any]:
    """The model's own. A vector's fixed elements come from the candidate's settings."""
    found: dict[str, Any] = {}
    for name in candidate.simulated:
        key, _, place = name.removesuffix("]").partition("[")
        if place:
            template: Any = candidate.settings[key]
            found.setdefault(key, list(template))[int(place)] = values[name]
        else:
            found[key] = values[name]
    return found


def middle(candidate: Candidate) -> dict[str, float]:
    space = candidate.space
    return space.setting(np.full(space.model_dimensions, 0.5))
