"""Stimuli and features as small images inside the page."""

import base64
import io
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from PIL import Image

from thali.analysis.stats.matching import SHIFT_AXES, cross_correlation

PAPER, INK, NEGATIVE = np.array([255, 255, 255]), np.array([24, 34, 48]), np.array([213, 94, 0])
MOST_PIXELS_A_SIDE = 160
MOST_OBJECTS_TRIED = 20
STEADY = 0.1  # objects whose ink along an axis varies by less than this share of its range don't move along it


@dataclass(frozen=True)
class Picture:
    uri: str
    width: int  # as shown
    height: int
    image: Image.Image = field(compare=False)  # with all its pixels


class Strip(NamedTuple):
    """Captioned pictures, and how many more there were."""

    pictures: list[tuple[Picture, str]]
    more: int


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def picture(values: np.ndarray, side: int = 64) -> Picture:
    """Values from 0 (paper) to 1 (ink), enlarged by a whole factor to about the area of a square with this side.

    Values beyond that range are scaled to their peak.
    """
    shades = np.nan_to_num(np.atleast_2d(values).astype(float))
    palette = np.linspace(PAPER, INK, 256)
    if shades.min() < 0:
        shades = (1 + shades / abs(shades).max()) / 2
        palette = np.concatenate([np.linspace(NEGATIVE, PAPER, 128), np.linspace(PAPER, INK, 128)])
    whole = Image.fromarray((shades / max(shades.max(), 1) * 255).round().astype(np.uint8))
    image = whole.copy()
    image.thumbnail((MOST_PIXELS_A_SIDE, MOST_PIXELS_A_SIDE), Image.Resampling.BOX)
    for own in (whole, image):
        own.putpalette(palette.round().astype(np.uint8).tobytes())
    content = io.BytesIO()
    image.save(content, "PNG")
    zoom = max(1, min(round(side / np.sqrt(image.width * image.height)), 3 * side // max(image.size)))
    return Picture(data_uri(content.getvalue(), "image/png"), image.width * zoom, image.height * zoom, whole)


def centred(image: np.ndarray, train: np.ndarray, shifts: str) -> np.ndarray:
    """A feature that may sit anywhere, as it lies in an object, then centred along the axes on which objects move."""
    axes = SHIFT_AXES[shifts]
    if not axes:
        return image
    overlaps = cross_correlation(train[:MOST_OBJECTS_TRIED].astype(float), image.astype(float), axes)
    image = np.roll(image, np.unravel_index(overlaps.argmax(), overlaps.shape)[1:], (0, 1))
    for axis in axes:
        across = -3 - axis
        profiles = train[:MOST_OBJECTS_TRIED].sum(across)
        if profiles.std(0).max() > STEADY * np.ptp(profiles):
            image = np.roll(image, _centring_shift(image.max(across) > 0.5, image.sum(across)), axis)
    return image


def _centring_shift(inked: np.ndarray, ink: np.ndarray) -> int:
    size, places = len(inked), np.flatnonzero(inked)
    if 0 < len(places) < size:
        gaps = np.diff(places, append=places[0] + size) - 1
        first = places[(gaps.argmax() + 1) % len(places)]
        return int(gaps.max() // 2 - first)
    peaks = np.maximum(ink - np.median(ink), 0) ** 2
    return round((size - 1) / 2 - np.average(np.arange(size), weights=peaks)) if peaks.any() else 0
