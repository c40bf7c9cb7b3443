"""The Python side of the kernels: their arrays, grown whenever a state needs more features."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from thali.model.features.packed.draws import Population
from thali.model.features.packed.shifts import make_torus
from thali.model.features.packed.state import NOT_OWNED, OutOfRoom, empty_buffet
from thali.model.features.shared.bits import pack, unpack
from thali.model.features.shared.ibp_prior import ONE_PARAMETER, Ownership
from thali.model.protocol import Features

T = TypeVar("T")

FIRST_ROOM = 24


class Workspace:
    def __init__(self, images: np.ndarray, translations: str, ownership: Ownership = ONE_PARAMETER) -> None:
        self.shape = images.shape[1:]
        self.pixels = self.shape[0] * self.shape[1]
        self.objects = pack(images.reshape(len(images), self.pixels))
        self.torus = make_torus(self.shape[0], self.shape[1], translations)
        self.shifts = self.torus.down * self.torus.across
        self._with_room: Callable[[int], Any] = partial(
            empty_buffet, self.objects, self.pixels, self.shifts, ownership=ownership
        )
        self._buffet = self._with_room(FIRST_ROOM)

    def call(self, work: Callable[[Any, np.ndarray], T], stream: np.ndarray) -> T:
        """Do `work`, and advance the stream.

        Work that runs out of room starts again with the same random numbers, so the room never affects a result.
        """
        while True:
            attempt = stream.copy()
            try:
                result = work(self._buffet, attempt)
            except OutOfRoom:
                self._buffet = self._with_room(2 * len(self._buffet.n_owners))
            else:
                stream[:] = attempt
                return result

    def features(self, draw: Population) -> Features:
        """The most widely owned first. A shifted feature is shown where its first owner has it."""
        order = np.argsort(-(draw.placement != NOT_OWNED).sum(1), kind="stable")
        placement = draw.placement[order]
        owners = placement != NOT_OWNED
        images = unpack(draw.images[order], self.pixels).reshape(len(order), *self.shape)
        if self.shifts > 1:
            for k, row in enumerate(placement):
                images[k] = np.roll(images[k], divmod(int(row[owners[k]][0]), self.torus.across), (0, 1))
        return Features(owners.astype(np.uint8), images)
