"""Copying between stored draws and the general working state."""

from thali.model.features.general.state import GeneralState, place, remove_from_cover, require_capacity, type_of
from thali.model.features.shared.bits import copy_into, fill, is_on, toggle
from thali.model.features.shared.draws import NOT_OWNED, FeatureDraws
from thali.model.jit.decorators import kernel


@kernel
def load(state: GeneralState, draws: FeatureDraws, p: int) -> None:
    """Make draw p the working state. Objects that it has not seen own nothing."""
    s, values, first = state.scalars, draws.parameters[p], draws.starts[p]
    s.alpha, s.epsilon, s.lam, s.theta, s.inverse_temperature = values[0], values[1], values[2], values[3], 1.0
    for k in range(s.n_features):
        remove_from_cover(state, k)
    s.n_features = draws.starts[p + 1] - first
    require_capacity(state, 0)
    for k in range(s.n_features):
        fill(state.placement[k], NOT_OWNED)
        state.n_owners[k] = 0
        for d in range(s.n_pixels):
            state.images[k, d] = is_on(draws.images[first + k], d)
        for n in range(draws.placement.shape[1]):
            if draws.placement[first + k, n] != NOT_OWNED:
                place(state, n, k, draws.placement[first + k, n])
                state.types[k] = type_of(state, state.placement[k, n])


@kernel
def save(state: GeneralState, draws: FeatureDraws, p: int) -> None:
    """Write the working state as draw p. Draws are saved in order."""
    s, values, first = state.scalars, draws.parameters[p], draws.starts[p]
    values[0], values[1], values[2], values[3] = s.alpha, s.epsilon, s.lam, s.theta
    draws.starts[p + 1] = first + s.n_features
    for k in range(s.n_features):
        copy_into(draws.placement[first + k], state.placement[k])
        fill(draws.images[first + k], 0)
        for d in range(s.n_pixels):
            if state.images[k, d]:
                toggle(draws.images[first + k], d)
