"""Copying between stored draws and the packed working state."""

from thali.model.features.packed.likelihood import reset_noise
from thali.model.features.packed.state import PackedState, blank_slot, index_image, place
from thali.model.features.shared.bits import copy_into, fill
from thali.model.features.shared.draws import NOT_OWNED, FeatureDraws
from thali.model.jit.decorators import kernel


@kernel
def _holds(state: PackedState, draws: FeatureDraws, p: int) -> bool:
    first, count = draws.starts[p], draws.starts[p + 1] - draws.starts[p]
    same = count == state.scalars.n_features and draws.placement.shape[1] == state.scalars.n_objects
    for k in range(count if same else 0):
        for w in range(state.images.shape[1]):
            same &= state.images[k, w] == draws.images[first + k, w]
        for n in range(state.scalars.n_objects if same else 0):
            same &= state.placement[k, n] == draws.placement[first + k, n]
    return same


@kernel
def load(state: PackedState, draws: FeatureDraws, p: int) -> None:
    """Make draw p the working state. Objects that it has not seen own nothing."""
    s, values = state.scalars, draws.parameters[p]
    s.alpha, s.epsilon, s.lam, s.theta, s.inverse_temperature = values[0], values[1], values[2], values[3], 1.0
    reset_noise(state)
    if _holds(state, draws, p):
        return
    for n in range(s.n_objects):
        for c in range(1, state.depth[n] + 1):
            fill(state.planes[c, n], 0)
        state.depth[n] = state.off_cover[n] = 0
    first = draws.starts[p]
    s.n_features = draws.starts[p + 1] - first
    for k in range(s.n_features):
        blank_slot(state, k)
        copy_into(state.images[k], draws.images[first + k])
        index_image(state, k)
        for n in range(draws.placement.shape[1]):
            if draws.placement[first + k, n] != NOT_OWNED:
                place(state, n, k, draws.placement[first + k, n])


@kernel
def save(state: PackedState, draws: FeatureDraws, p: int) -> None:
    """Write the working state as draw p. Draws are saved in order."""
    s, values, first = state.scalars, draws.parameters[p], draws.starts[p]
    values[0], values[1], values[2], values[3] = s.alpha, s.epsilon, s.lam, s.theta
    draws.starts[p + 1] = first + s.n_features
    for k in range(s.n_features):
        copy_into(draws.images[first + k], state.images[k])
        for n in range(s.n_objects):
            draws.placement[first + k, n] = state.placement[k, n]
