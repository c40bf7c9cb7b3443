"""The one place that chooses an engine for a noisy-OR model. An engine's kernels are imported when it is chosen."""

from typing import TYPE_CHECKING

from thali.core.validate import SettingError
from thali.model.features.shared.pixels import Pixels
from thali.model.features.shared.spec import NoisyOrSpec
from thali.model.inference.mcmc import MarkovChain
from thali.model.inference.smc import ParticleFilter
from thali.model.protocol import Sampler
from thali.model.settings import Gibbs, Inference, Particle

if TYPE_CHECKING:
    from thali.model.features.shared.engine import Engine

# Transformations × pixels. The packed engine holds a bit for each and for each feature, the general one four bytes.
MOST_PACKED, MOST_GENERAL = 128**4, 64**4


def _beyond_packed(spec: NoisyOrSpec, pixels: Pixels) -> list[str]:
    """The parts of the model, and of the objects, that only the general engine has."""
    placing = spec.transformations
    moves = placing.translations != "none"
    parts = {
        "model.coupling": bool(spec.coupling),
        "model.rotations": bool(placing.rotations),
        "model.scales": bool(placing.scales),
        "model.edges=clip": moves and placing.edges == "clip",
        "labels on features that move": moves and pixels.labelled,
        "missing entries": not pixels.complete,
    }
    return [name for name, present in parts.items() if present]


def _require_memory(spec: NoisyOrSpec, pixels: Pixels, most: int) -> None:
    count, (height, width) = int(spec.transformations.bounds(pixels.shape)[-1]), pixels.shape
    if count * height * width > most:
        raise SettingError(
            f"model.translations={spec.transformations.translations} needs too much memory here: {count:,} "
            f"transformations of {height} × {width} pixels, where their product may be at most {most:,}"
        )


def choose_engine(spec: NoisyOrSpec, pixels: Pixels, items: Pixels | None = None) -> "Engine":
    """The engine that samples from these objects or, if there are items, the one that predicts them."""
    parts = set(_beyond_packed(spec, pixels if items is None else items))
    if items is not None and spec.transformations.translations == "none":
        parts.discard("missing entries")  # where features stay still, an item's missing pixels can just be dropped
    if not parts:
        from thali.model.features.packed.engine import PackedEngine

        return PackedEngine(spec, pixels)
    from thali.model.features.general.engine import GeneralEngine

    return GeneralEngine(spec, pixels)


def make_sampler(spec: NoisyOrSpec, pixels: Pixels, inference: Inference) -> Sampler:
    settings, parts = inference.sampler, _beyond_packed(spec, pixels)
    if not isinstance(settings, Gibbs | Particle):
        raise SettingError("sampler must be mcmc, gibbs or particle for the Indian buffet models")
    _require_memory(spec, pixels, MOST_GENERAL if parts else MOST_PACKED)
    if isinstance(settings, Gibbs):
        from thali.model.features.shared.chain import NoisyOrChain

        return MarkovChain(NoisyOrChain(choose_engine(spec, pixels), settings), inference)
    if parts:
        raise SettingError(f"sampler=particle cannot be combined with {' or '.join(parts)}; use sampler=mcmc or gibbs")
    from thali.model.features.packed.filter import PackedFilter

    return ParticleFilter(PackedFilter(spec, pixels, settings), len(pixels.values), inference)
