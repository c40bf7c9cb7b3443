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

MOST_PACKED, MOST_GENERAL = 128**4, 64**4  # transformations × pixels


def _is_packed(spec: NoisyOrSpec, pixels: Pixels) -> bool:
    return not spec.coupling and spec.transformations.is_group(pixels.shape)


def _require_memory(spec: NoisyOrSpec, pixels: Pixels, most: int) -> None:
    count, (height, width) = int(spec.transformations.bounds(pixels.shape)[-1]), pixels.shape
    if count * height * width > most:
        raise SettingError(
            f"model.translations={spec.transformations.translations} needs too much memory here: {count:,} "
            f"transformations of {height} × {width} pixels, where their product may be at most {most:,}"
        )


def choose_engine(spec: NoisyOrSpec, pixels: Pixels) -> "Engine":
    if _is_packed(spec, pixels):
        from thali.model.features.packed.engine import PackedEngine

        return PackedEngine(spec, pixels)
    from thali.model.features.general.engine import GeneralEngine

    return GeneralEngine(spec, pixels)


def make_sampler(spec: NoisyOrSpec, pixels: Pixels, inference: Inference) -> Sampler:
    settings, packed = inference.sampler, _is_packed(spec, pixels)
    if not isinstance(settings, Gibbs | Particle):
        raise SettingError("sampler must be mcmc, gibbs or particle for the Indian buffet models")
    _require_memory(spec, pixels, MOST_PACKED if packed else MOST_GENERAL)
    if isinstance(settings, Gibbs):
        from thali.model.features.shared.chain import NoisyOrChain

        return MarkovChain(NoisyOrChain(choose_engine(spec, pixels), settings), inference)
    from thali.model.features.shared.filter import NoisyOrFilter

    return ParticleFilter(NoisyOrFilter(choose_engine, spec, pixels, settings), len(pixels.values), inference)
