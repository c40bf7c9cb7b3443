"""From grey levels to on and off.

One threshold and one polarity serve a whole study, so that equal pictures stay equal wherever they appear. Both are
judged from the training images, so that adding a test item changes nothing that was learned.
"""

from dataclasses import dataclass

import numpy as np

from thali.pipeline.errors import InputError

POLARITIES = ("dark_on_light", "light_on_dark")
_LEAST_CONTRAST = 0.1  # less than this is noise on a blank image


@dataclass(frozen=True)
class Ink:
    threshold: float
    polarity: str

    @classmethod
    def judge(cls, lightness: np.ndarray, opacity: np.ndarray, threshold: float | None, polarity: str | None) -> "Ink":
        """Fill in what is not given, from a stack of images."""
        visible = lightness[opacity > 0.5]
        light_ink = polarity == "light_on_dark" if polarity else bool(visible.size and visible.min() > 0.5)
        grey = _flatten(lightness, opacity, light_ink)
        if threshold is None:
            darkest, lightest = float(grey.min()), float(grey.max())
            threshold = round((darkest + lightest) / 2, 3) if lightest - darkest >= _LEAST_CONTRAST else 0.5
        if polarity is None and (opacity < 0.5).mean() > 0.05:
            polarity = "light_on_dark" if light_ink else "dark_on_light"
        return cls(threshold, polarity or _polarity(grey < threshold))

    def apply(self, lightness: np.ndarray, opacity: np.ndarray) -> np.ndarray:
        light_ink = self.polarity == "light_on_dark"
        dark = _flatten(lightness, opacity, light_ink) < self.threshold
        return (~dark if light_ink else dark).astype(np.uint8)

    def amount(self, lightness: np.ndarray, opacity: np.ndarray) -> np.ndarray:
        """From 0 for background to 1."""
        light_ink = self.polarity == "light_on_dark"
        grey = _flatten(lightness, opacity, light_ink)
        return grey if light_ink else 1 - grey

    def __str__(self) -> str:
        side = "darker than" if self.polarity == "dark_on_light" else "at least as light as"
        return f"polarity {self.polarity}, threshold {self.threshold:g} (0 is black, 1 white; pixels {side} it are on)"


def edge_share(images: np.ndarray) -> np.ndarray:
    """For each image, the share of its outermost pixels that are on."""
    edge = np.ones(images.shape[1:], bool)
    edge[1:-1, 1:-1] = False
    return images[:, edge].mean(axis=1)


def _flatten(lightness: np.ndarray, opacity: np.ndarray, light_ink: bool) -> np.ndarray:
    """What is transparent becomes background."""
    return lightness * opacity if light_ink else lightness * opacity + (1 - opacity)


def _polarity(dark: np.ndarray) -> str:
    """The background is the tone of most of the area, or of nearly all the edge. The two must not disagree."""
    area, edge = float(dark.mean()), float(edge_share(dark).mean())
    dark_background = area > 0.55 or edge > 0.9
    light_background = area < 0.45 or edge < 0.1
    if dark_background == light_background:
        raise InputError(
            f"cannot tell ink from background: {area:.0%} of the images' area is dark, and {edge:.0%} of their edge. "
            "Add `images: {polarity: dark_on_light}`, or light_on_dark."
        )
    return "light_on_dark" if dark_background else "dark_on_light"
