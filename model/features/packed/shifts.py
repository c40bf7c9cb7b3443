"""Transformations that form a group: shifts that wrap round the edges, each after one of a few turns.

A turn is a quarter or half turn, a mirror image, or nothing. The plain IBP has the group of one element. Elements are
numbered as `Transformations` numbers them, and the kernels call any of them a shift. Transforming a feature's image by
one element and all its placements by the inverse changes nothing, so a feature with m owners has m − 1 placements that
matter. Label bits follow the image's pixels, and never move.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from thali.model.features.shared.bits import ONE, copy_into, fill, funnel, lowest_on, pack, toggle
from thali.model.jit.decorators import inlined, kernel
from thali.model.transformations import Transformations, count_shifts

TURN, DOWN, ACROSS = range(3)
_SIX = np.uint64(6)


class Torus(NamedTuple):
    height: int
    width: int
    down: int  # how many vertical shifts there are: the height, or 1
    across: int
    stride: int  # the columns that one shift across passes
    parts: np.ndarray  # (elements, [TURN, DOWN, ACROSS])
    inverses: np.ndarray  # (elements,)
    turn_products: np.ndarray  # (turns, turns)
    turned_shifts: np.ndarray  # (turns, down × across): the shift that does after each turn what this one did before it
    turned_pixels: np.ndarray  # (turns, pixels): where each turn takes each pixel
    unwrapped: np.ndarray  # (width, words): the pixels that a shift to the right fills without wrapping
    reach: np.ndarray  # (words,): the pixels to which the shifts can take the first pixel
    places: np.ndarray  # (height × width, [TURN, DOWN, ACROSS]): the shift that takes the first pixel to each
    windows: np.ndarray  # (elements, 3): for the shift of each, as `_find_windows` gives them
    windows_back: np.ndarray  # (height × width, 3): for the shift that takes each pixel to the first


def _find_windows(shape: tuple[int, int], down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Where in a doubled image a shift reads the pixels that don't wrap sideways, and those that do; and `across`."""
    straight = (shape[0] - down) * shape[1] - across
    return np.column_stack([straight, (straight + shape[1] - 1) % (shape[0] * shape[1]) + 1, across]).astype(np.uint64)


@lru_cache(maxsize=8)
def make_torus(shape: tuple[int, int], pixels: int, transformations: Transformations) -> Torus:
    (height, width), stride = shape, transformations.stride
    down, across = count_shifts(transformations.translations, shape, stride)
    turns, shifts = transformations.warps.transpose(0, 2, 1).round().astype(int), down * across
    products = ((turns[:, None] @ turns)[:, :, None] == turns).all((3, 4)).argmax(2)
    steps = turns @ np.array(divmod(np.arange(shifts), across))
    parts = np.indices((len(turns), down, across)).reshape(3, -1)
    back = products.argmin(1)[parts[TURN]]
    turned_shifts = steps[:, 0] % down * across + steps[:, 1] % across
    rows, columns = divmod(np.arange(pixels), width)
    return Torus(
        height,
        width,
        down,
        across,
        stride,
        np.ascontiguousarray(parts.T),
        back * shifts + turned_shifts[back, -parts[DOWN] % down * across + -parts[ACROSS] % across],
        products,
        turned_shifts,
        transformations.sources(shape, pixels, shifts * np.arange(len(turns))).argsort(1),
        pack((rows < height) & (columns >= np.arange(width if shifts > 1 else 1)[:, None])),
        pack(((rows < down) & (columns < across * stride) & (columns % stride == 0))[None])[0],
        np.column_stack([0 * rows, rows, columns])[: height * width],
        _find_windows(shape, parts[DOWN], parts[ACROSS] * stride),
        _find_windows(shape, -rows % height, -columns % width)[: height * width],
    )


@inlined
def _wrapped(position: int, size: int) -> int:
    return position - size if position >= size else position


@inlined
def element(torus: Torus, turn: int, down: int, across: int) -> int:
    return (turn * torus.down + down) * torus.across + across


@kernel
def compose(torus: Torus, r: int, s: int) -> int:
    """The element that does s and then r."""
    parts, turn = torus.parts, torus.parts[r, TURN]
    step = torus.turned_shifts[turn, element(torus, 0, parts[s, DOWN], parts[s, ACROSS])]
    down = _wrapped(parts[r, DOWN] + parts[step, DOWN], torus.down)
    across = _wrapped(parts[r, ACROSS] + parts[step, ACROSS], torus.across)
    return element(torus, torus.turn_products[turn, parts[s, TURN]], down, across)


@inlined
def invert(torus: Torus, r: int) -> int:
    return torus.inverses[r]


@kernel
def move_pixel(torus: Torus, pixel: int, r: int) -> int:
    if r == 0 or pixel >= torus.height * torus.width:
        return pixel
    pixel = torus.turned_pixels[torus.parts[r, TURN], pixel]
    row = _wrapped(torus.places[pixel, DOWN] + torus.parts[r, DOWN], torus.height)
    column = _wrapped(torus.places[pixel, ACROSS] + torus.parts[r, ACROSS] * torus.stride, torus.width)
    return row * torus.width + column


@kernel
def turn_into(torus: Torus, out: np.ndarray, image: np.ndarray, turn: int) -> None:
    if turn == 0:
        copy_into(out, image)
        return
    fill(out, 0)
    targets = torus.turned_pixels[turn]
    for w in range(len(image)):
        word = image[w]
        while word:
            toggle(out, targets[64 * w + lowest_on(word)])
            word &= word - ONE


@kernel
def double_into(torus: Torus, doubled: np.ndarray, image: np.ndarray) -> None:
    """Write the image twice in a row, so that any rotation of its bits is one window. That takes 2 words + 2."""
    pixels = torus.height * torus.width
    fill(doubled, 0)
    for w in range(len(image)):
        word = image[w] & torus.unwrapped[0, w]
        doubled[w] |= word
        doubled[(pixels >> 6) + w] |= word << (pixels & 63)
        doubled[(pixels >> 6) + w + 1] |= word >> ONE >> (63 - (pixels & 63))


@inlined
def _window(doubled: np.ndarray, start: np.uint64, w: np.uint64) -> np.uint64:
    word = (start >> _SIX) + w
    return funnel(doubled[word], doubled[word + ONE], start)


@inlined
def shifted_word(
    doubled: np.ndarray, straight: np.uint64, wrapped: np.uint64, unwrapped: np.uint64, w: np.uint64
) -> np.uint64:
    """Word w of a doubled image after the shift that has these windows. Bits past the last pixel mean nothing."""
    return _window(doubled, straight, w) & unwrapped | _window(doubled, wrapped, w) & ~unwrapped


@inlined
def shift_into(torus: Torus, out: np.ndarray, doubled: np.ndarray, image: np.ndarray, r: int) -> None:
    """Shift an image that was doubled after r's turn. `image` gives the label bits, and may be `out`."""
    window = torus.windows[np.uint64(r)]
    straight, wrapped, unwrapped, inside = window[0], window[1], torus.unwrapped[window[2]], torus.unwrapped[0]
    for w in range(len(out)):
        word = shifted_word(doubled, straight, wrapped, unwrapped[w], np.uint64(w))
        out[w] = word & inside[w] | image[w] & ~inside[w]
