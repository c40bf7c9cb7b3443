"""Where a chain starts."""

from collections.abc import Mapping

import numpy as np

from thali.core.validate import SettingError
from thali.model.features.packed.draws import Population, featureless, single
from thali.model.features.packed.engine import Workspace
from thali.model.features.packed.search import Grow, search
from thali.model.features.shared.bits import pack
from thali.model.features.shared.design import Design
from thali.model.features.shared.simulate import draw_world

NAMED = ("search", "empty", "prior", "wholes")

Start = str | Mapping[str, np.ndarray]


def check_start(init: Start, shape: tuple[int, ...]) -> None:
    if isinstance(init, str):
        if init not in NAMED:
            raise SettingError(f"sampler.init must be one of {', '.join(NAMED)}, or an .npz file, not {init!r}")
        return
    for name in "ZY":
        if name not in init or not np.isin(init[name], (0, 1)).all():
            raise SettingError(f"sampler.init must hold an array {name} of 0 and 1")
    owners, images, pixels = init["Z"].shape, init["Y"].shape, shape[1] * shape[2]
    if len(owners) != 2 or owners[0] != shape[0]:
        raise SettingError(f"sampler.init has Z of shape {owners}, but needs {shape[0]} objects × features")
    if images not in ((owners[1], pixels), (owners[1], *shape[1:])):
        raise SettingError(f"sampler.init has Y of shape {images}, but needs {owners[1]} features × {pixels} pixels")


def start(init: Start, design: Design, workspace: Workspace, grow: Grow, rng: np.random.Generator) -> Population:
    n_objects, words = workspace.objects.shape
    parameters = design.spec.values[None].copy()
    if not isinstance(init, str):
        owned = init["Z"].any(0)
        images = init["Y"].reshape(owned.size, workspace.pixels)
        return single(init["Z"].T[owned].astype(int) - 1, pack(images[owned]), parameters)
    if init == "prior":
        fixed = design._replace(spec=design.spec._replace(priors=0 * design.spec.priors))
        world = draw_world(fixed, (n_objects, *workspace.shape), workspace.pixels, rng)
        return single(world.placement, pack(world.images), parameters)
    if init == "wholes":
        images, which = np.unique(workspace.objects, axis=0, return_inverse=True)
        return single((which.ravel() == np.arange(len(images))[:, None]) - 1, images, parameters)
    empty = featureless(parameters, n_objects, words)
    return search(grow, empty, rng) if init == "search" else empty
