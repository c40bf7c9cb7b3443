"""Scores of all the shifts of one warp at once, as a cross-correlation with the object.

Every shift of a warp reads a window of one larger map, the canvas. All pixels that are off score alike, whatever covers
them, so they give a sum over each window. Each of the object's other pixels, which are usually few, then adds a
correction to every shift, from one contiguous block of the canvas.
"""

import math

import numpy as np

from thali.model.features.general.state import CODES, OFF, REMEMBERED, GeneralState
from thali.model.features.shared.bits import fill
from thali.model.jit.decorators import inlined, kernel


@inlined
def count_shifts(state: GeneralState) -> int:
    return len(state.windows)


@inlined
def load_image(state: GeneralState, k: int) -> None:
    """Fill state.field with feature k's image."""
    values, image = state.field, state.images[k]
    for p in range(len(values)):
        values[p] = image[p]


@kernel
def _paint(state: GeneralState, warp: int, values: np.ndarray) -> None:
    """Fill state.painted with what each place on the warp's canvas reads."""
    canvas, painted = state.canvases[warp], state.painted
    for row in range(len(canvas)):
        sources, out = canvas[row], painted[row]
        for column in range(len(out)):
            out[column] = values[sources[column]]


@kernel
def _sum_windows(state: GeneralState, weight: float) -> None:
    """Set state.totals to the weight times the sum of each window of the painted canvas."""
    painted, totals, columns = state.painted, state.totals, state.column_sums
    fill(columns, 0.0)
    for row in range(len(painted)):
        for column in range(len(columns)):
            columns[column] += painted[row, column]
        if row >= state.height - 1:
            top, running = row - state.height + 1, 0.0
            for column in range(len(columns)):
                running += columns[column]
                if column >= state.width - 1:
                    totals[top, column - state.width + 1] = weight * running
                    running -= columns[column - state.width + 1]
            for column in range(len(columns)):
                columns[column] -= painted[top, column]


@inlined
def _add_pixel(state: GeneralState, row: int, column: int, weight: float) -> None:
    for top in range(len(state.totals)):
        totals, read = state.totals[top], state.painted[row + top, column:]
        for left in range(len(totals)):
            totals[left] += weight * read[left]


@kernel
def _write_scores(state: GeneralState, scores: np.ndarray, of_labels: float) -> None:
    for shift in range(count_shifts(state)):
        scores[shift] = state.totals[state.windows[shift, 0], state.windows[shift, 1]] + of_labels


@kernel
def correlate_image(state: GeneralState, gains: np.ndarray, n: int, k: int, warp: int, scores: np.ndarray) -> None:
    """What object n gains from feature k at each shift of the warp. `gains` goes by a pixel's code."""
    codes, image, of_labels = state.codes[n], state.images[k], 0.0
    load_image(state, k)
    _paint(state, warp, state.field)
    _sum_windows(state, gains[OFF])
    for d in range(len(codes)):
        if d >= state.height * state.width:
            of_labels += gains[codes[d]] * image[d]
        elif codes[d] % CODES != OFF:
            _add_pixel(state, d // state.width, d % state.width, gains[codes[d]] - gains[OFF])
    _write_scores(state, scores, of_labels)


@kernel
def _paint_collapsed(state: GeneralState, warp: int, gain: float, less: float) -> None:
    """Paint each pixel's log E[exp(gain × whether it is on)], less the same for the gain `less`.

    Where a warp repeats a pixel, its copies are taken to lie on pixels of the object that are alike.
    """
    copies, means, values, memory = state.copies[warp], state.pixel_means, state.field, state.remembered
    ratio, base = math.exp(min(copies * gain, 300.0)), math.exp(copies * less)
    fill(memory[0], -1.0)
    for p in range(len(means)):
        mean, place = means[p], np.uint64(means[p] * 2.0**40) % np.uint64(REMEMBERED)
        if memory[0, place] != mean:
            memory[0, place] = mean
            memory[1, place] = math.log((1 - mean + mean * ratio) / (1 - mean + mean * base)) / copies
        values[p] = memory[1, place]
    values[len(means)] = 0.0
    _paint(state, warp, values)


@kernel
def correlate_collapsed(state: GeneralState, gains: np.ndarray, n: int, warp: int, scores: np.ndarray) -> None:
    """The same with an image of independent pixels summed out. It is exact unless the warp repeats pixels."""
    codes, size, code, of_labels = state.codes[n], state.height * state.width, -1, 0.0
    _paint_collapsed(state, warp, gains[OFF], 0.0)
    _sum_windows(state, 1.0)
    while True:
        done, code = code, len(gains)
        for d in range(size):
            code = codes[d] + 0 if done < codes[d] < code and codes[d] % CODES != OFF else code
        if code == len(gains):
            break
        _paint_collapsed(state, warp, gains[code], gains[OFF])
        for d in range(size):
            if codes[d] == code:
                _add_pixel(state, d // state.width, d % state.width, 1.0)
    for d in range(size, len(codes)):
        of_labels += math.log1p(state.pixel_means[d] * math.expm1(gains[codes[d]]))
    _write_scores(state, scores, of_labels)
