"""The squares of the built-in study, drawn another way."""

import numpy as np

SQUARES = {"rotation": [(18, 0), (18, 15), (18, 30)], "size": [(18, 0), (24, 0), (12, 0)]}


def square(side, degrees):
    """The pixels whose centres are inside a centred square, turned anticlockwise."""
    rows, columns = np.indices((38, 38)) - 18.5
    upright = (columns - 1j * rows) * np.exp(-1j * np.radians(degrees))
    return (np.maximum(abs(upright.real), abs(upright.imag)) < side / 2).astype(np.uint8)
