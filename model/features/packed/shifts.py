"""Translations that wrap round the edges. They form a group; the plain IBP has the group of one element.

Shift r moves an image r // across rows down and r % across columns right. Shifting a feature's image one way and all
its placements the other changes nothing, so a feature with m owners has m − 1 placements that matter.
"""

from typing import NamedTuple

import numpy as np

from thali.model.features.shared.bits import ONE, copy_into, fill, pack
from thali.model.features.shared.transformations import count_shifts
from thali.model.jit.decorators import inlined, kernel


class Torus(NamedTuple):
    height: int
    width: int
    down: int  # how many vertical shifts there are: the height, or 1
    across: int
    unwrapped: np.ndarray  # (across, words): the pixels that a shift to the right fills without wrapping
    doubled: np.ndarray  # scratch: an image twice in a row, so that any rotation of its bits is one window


def make_torus(height: int, width: int, translations: str) -> Torus:
    down, across = count_shifts(translations, (height, width))
    unwrapped = pack(np.arange(height * width) % width >= np.arange(across)[:, None])
    return Torus(height, width, down, across, unwrapped, np.zeros(2 * unwrapped.shape[1] + 2, np.uint64))


@inlined
def compose(torus: Torus, r: int, s: int) -> int:
    return (r // torus.across + s // torus.across) % torus.down * torus.across + (r + s) % torus.across


@inlined
def invert(torus: Torus, r: int) -> int:
    return -(r // torus.across) % torus.down * torus.across + -r % torus.across


@inlined
def move_pixel(torus: Torus, pixel: int, r: int) -> int:
    row = (pixel // torus.width + r // torus.across) % torus.height
    return row * torus.width + (pixel + r % torus.across) % torus.width


@inlined
def _double(torus: Torus, image: np.ndarray) -> None:
    pixels = torus.height * torus.width
    fill(torus.doubled, 0)
    copy_into(torus.doubled, image)
    for w in range(len(image)):
        torus.doubled[(pixels >> 6) + w] |= image[w] << (pixels & 63)
        torus.doubled[(pixels >> 6) + w + 1] |= image[w] >> ONE >> (63 - (pixels & 63))


@inlined
def _window(doubled: np.ndarray, start: int) -> np.uint64:
    word = np.uint64(start >> 6)
    return doubled[word] >> (start & 63) | doubled[word + ONE] << ONE << (63 - (start & 63))


@inlined
def _shift_doubled(torus: Torus, out: np.ndarray, down: int, across: int) -> None:
    """Pixels that don't wrap sideways come from one rotation of the bits, the others from one a row later."""
    pixels = torus.height * torus.width
    straight = pixels - down * torus.width - across
    wrapped = straight + torus.width - (pixels if down == 0 else 0)
    for w in range(len(out)):
        mask = torus.unwrapped[across, w]
        out[w] = _window(torus.doubled, straight + 64 * w) & mask | (
            _window(torus.doubled, wrapped + 64 * w) & (torus.unwrapped[0, w] ^ mask)
        )


@kernel
def shift_into(torus: Torus, out: np.ndarray, image: np.ndarray, r: int) -> None:
    _double(torus, image)
    _shift_doubled(torus, out, r // torus.across, r % torus.across)


@kernel
def pull_into(torus: Torus, out: np.ndarray, image: np.ndarray, r: int) -> None:
    """An object's pixels as a feature placed at r sees them."""
    if r == 0:
        copy_into(out, image)
    else:
        shift_into(torus, out, image, invert(torus, r))


@kernel
def tabulate_shifts(torus: Torus, table: np.ndarray) -> None:
    """Fill table[r] with table[0] shifted by r."""
    if len(table) == 1:
        return
    _double(torus, table[0])
    for across in range(1, torus.across):
        _shift_doubled(torus, table[across], 0, across)
    pixels, doubled, last = torus.height * torus.width, torus.doubled, table.shape[1] - 1
    for across in range(torus.across):
        _double(torus, table[across])
        for down in range(1, torus.down):
            out = table[down * torus.across + across]
            for w in range(len(out)):
                out[w] = _window(doubled, pixels - down * torus.width + 64 * w)
            out[last] &= torus.unwrapped[0, last]
