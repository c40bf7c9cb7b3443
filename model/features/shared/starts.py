"""Where a chain of a noisy-OR model starts: the named values of `sampler.init`, and starts from arrays."""

from collections.abc import Mapping

import numpy as np

from thali.core.validate import SettingError
from thali.model.features.shared.bits import pack
from thali.model.features.shared.draws import FeatureDraws, featureless, single
from thali.model.features.shared.engine import Engine
from thali.model.features.shared.search import search
from thali.model.features.shared.simulate import draw_from_prior


def _parameters(engine: Engine) -> np.ndarray:
    return engine.spec.values[None].copy()


def _empty(engine: Engine, rng: np.random.Generator) -> FeatureDraws:
    n_objects, n_pixels = engine.pixels.values.shape
    return featureless(_parameters(engine), n_objects, -(-n_pixels // 64))


def _searched(engine: Engine, rng: np.random.Generator) -> FeatureDraws:
    return search(engine, _empty(engine, rng), rng)


def _from_prior(engine: Engine, rng: np.random.Generator) -> FeatureDraws:
    """The parameters start at their given values, even those that have priors."""
    (n_objects, n_pixels), fixed = engine.pixels.values.shape, engine.spec._replace(priors=0 * engine.spec.priors)
    draw = draw_from_prior(fixed, (n_objects, *engine.pixels.shape), n_pixels, rng)
    return single(draw.placement, pack(draw.images), _parameters(engine))


def _wholes(engine: Engine, rng: np.random.Generator) -> FeatureDraws:
    """One feature for each distinct object."""
    images, which = np.unique(pack(engine.pixels.values == 1), axis=0, return_inverse=True)
    return single((which.ravel() == np.arange(len(images))[:, None]) - 1, images, _parameters(engine))


NAMED_STARTS = {"search": _searched, "empty": _empty, "prior": _from_prior, "wholes": _wholes}
RANDOM_STARTS = ("search", "prior")  # those that take each chain its own way


def check_start(init: str | Mapping[str, np.ndarray], shape: tuple[int, ...]) -> None:
    if isinstance(init, str):
        if init not in NAMED_STARTS:
            raise SettingError(f"sampler.init must be one of {', '.join(NAMED_STARTS)}, or an .npz file, not {init!r}")
        return
    for name in "ZY":
        if name not in init or not np.isin(init[name], (0, 1)).all():
            raise SettingError(f"sampler.init must hold an array {name} of 0 and 1")
    owners, images, pixels = init["Z"].shape, init["Y"].shape, shape[1] * shape[2]
    if len(owners) != 2 or owners[0] != shape[0]:
        raise SettingError(f"sampler.init has Z of shape {owners}, but needs {shape[0]} objects × features")
    if images not in ((owners[1], pixels), (owners[1], *shape[1:])):
        raise SettingError(f"sampler.init has Y of shape {images}, but needs {owners[1]} features × {pixels} pixels")


def start(init: str | Mapping[str, np.ndarray], engine: Engine, rng: np.random.Generator) -> FeatureDraws:
    if isinstance(init, str):
        return NAMED_STARTS[init](engine, rng)
    owned = init["Z"].any(0)
    images = init["Y"].reshape(owned.size, engine.pixels.values.shape[1])
    return single(init["Z"].T[owned].astype(int) - 1, pack(images[owned]), _parameters(engine))
