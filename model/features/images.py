"""Gibbs updates of the feature images."""

import numpy as np

from thali.model.compiled import allocating, entry, kernel
from thali.model.features.bits import is_on, toggle
from thali.model.features.buffet import Buffet, index_image, lay, lift
from thali.model.features.collapsed import block_of, score_images
from thali.model.features.population import Population, load
from thali.model.features.shifts import Torus
from thali.model.reference import by_reference
from thali.model.stream import chance, log_add, sample


@kernel
def _redraw_pixels(rng: np.ndarray, image: np.ndarray, scores: np.ndarray) -> bool:
    changed = False
    for d in range(scores.shape[1]):
        if chance(rng, scores[1, d] - scores[0, d]) != is_on(image, d):
            toggle(image, d)
            changed = True
    return changed


@allocating
def redraw_images(b: Buffet, torus: Torus, rng: np.ndarray) -> None:
    order = sample(rng, b.s.n_features, b.s.n_features)
    for i in range(len(order)):
        k = order[i]
        lift(b, k)
        if _redraw_pixels(rng, b.images[k, 0], score_images(b, torus, block_of(b, order[i : i + 1]))):
            index_image(b, torus, k)
        lay(b, k)


@entry
def image_surprise(b: Buffet, torus: Torus, draw: Population) -> float:
    """−Σ_k log P(y_k | everything else). Added to the log joint, it approximates the joint with images summed out."""
    b, torus = by_reference(b), by_reference(torus)
    load(b, torus, draw, 0)
    total, feature = 0.0, np.empty(1, np.int64)
    for k in range(b.s.n_features):
        lift(b, k)
        feature[0] = k
        scores = score_images(b, torus, block_of(b, feature))
        for d in range(b.s.n_pixels):
            log_odds = scores[1, d] - scores[0, d]
            total += log_add(0.0, -log_odds if is_on(b.images[k, 0], d) else log_odds)
        lay(b, k)
    return total
