"""A noisy-OR model as the parts that make it."""

from typing import NamedTuple

from thali.model.features.shared.spec import Spec
from thali.model.features.shared.transformations import Transformations


class Design(NamedTuple):
    spec: Spec  # the parameters, their priors and the buffet prior
    transformations: Transformations
    coupling: float = 0.0  # of the contiguity prior

    @property
    def packed(self) -> bool:
        """Whether the packed engine has these parts."""
        return self.transformations.is_group and not self.coupling
