"""The Python side of the general engine."""

from functools import partial
from typing import Any

import numpy as np

from thali.model.features.general.state import CODES, UNSEEN, State
from thali.model.features.general.sweep import FIRST_TYPE, run_sweeps
from thali.model.features.packed.draws import Population, reserve, trimmed
from thali.model.features.packed.engine import FIRST_ROOM, Workspace
from thali.model.features.packed.state import NOT_OWNED, make_scalars
from thali.model.features.packed.sweep import Record
from thali.model.features.shared.bits import pack, unpack
from thali.model.features.shared.contiguity import log_normaliser
from thali.model.features.shared.design import Design
from thali.model.features.shared.pixels import MISSING, Pixels
from thali.model.features.shared.schedule import Move, Plan
from thali.model.protocol import Features


def encode(values: np.ndarray) -> np.ndarray:
    """The codes of pixels that nothing covers."""
    return np.ascontiguousarray(np.where(values == MISSING, UNSEEN, values), np.uint32)


def _empty_state(design: Design, pixels: Pixels, sources: np.ndarray, room: int) -> State:
    (n_objects, n_pixels), ownership = pixels.values.shape, design.spec.ownership
    return State(
        s=make_scalars(n_objects, n_pixels, ownership),
        log_sizes=ownership.log_sizes(n_objects),
        sources=sources,
        bounds=design.transformations.bounds(pixels.shape),
        log_types=np.log(design.transformations.type_chances),
        height=int(pixels.shape[0]),
        width=int(pixels.shape[1]),
        coupling=float(design.coupling),
        log_normaliser=float(log_normaliser(pixels.shape, design.spec.values[-1], design.coupling)),
        codes=encode(pixels.values),
        plain=np.zeros((3, CODES * (room + 2))),
        ahead=np.zeros((3, CODES * (room + 2))),
        types=np.zeros(room, np.int64),
        placement=np.full((room, n_objects), NOT_OWNED, np.int32),
        n_owners=np.zeros(room, np.int64),
        images=np.zeros((room, n_pixels + 1), np.uint8),
        log_priors=np.zeros(len(sources) + 1),
        scores=np.zeros(len(sources) + 1),
        gains=np.zeros(n_pixels),
        field=np.zeros(n_pixels + 1),
        soft=np.zeros(n_pixels),
        messages=np.zeros((4, n_pixels)),
    )


class GeneralWorkspace(Workspace):
    """Draws at rest have the same form as the packed engine's. `shifts` counts the transformations of all types."""

    def __init__(self, design: Design, pixels: Pixels) -> None:
        self.transformations, self.shape, self.pixels = design.transformations, pixels.shape, pixels.values.shape[1]
        self.objects = pack(pixels.values == 1)
        self.shifts = int(self.transformations.bounds(self.shape)[-1])
        pieces = np.array_split(np.arange(self.shifts), 1 + self.shifts // 256)  # which bounds the working space
        sources = np.vstack([self.transformations.sources(self.shape, self.pixels, piece) for piece in pieces])
        self._with_room = partial(_empty_state, design, pixels, sources)
        self._buffet: Any = self._with_room(FIRST_ROOM)

    def sweep(
        self,
        stream: np.ndarray,
        plan: Plan,
        draws: Population,
        heat: np.ndarray,
        age: int = 0,
        summed_out: bool = False,
    ) -> Record:
        count = len(draws.parameters)

        def work(b: State, rng: np.ndarray) -> Record:
            traces, moves = np.empty((count, len(heat), FIRST_TYPE + 1)), np.zeros((len(Move), 2, 2), np.int64)
            out = Record(reserve(count, b), reserve(1, b), traces, moves)
            run_sweeps(b, rng, plan, draws, heat, age, summed_out, out)
            return out._replace(last=trimmed(out.last), best=trimmed(out.best))

        return self.call(work, stream)

    def features(self, draw: Population) -> Features:
        """The most widely owned first, each as its first owner has it, and without its label bits."""
        owners = draw.placement != NOT_OWNED
        firsts = draw.placement[np.arange(len(owners)), owners.argmax(1)]
        images = self.transformations.place(unpack(draw.images, self.pixels), self.shape, firsts)
        order, (height, width) = np.argsort(-owners.sum(1), kind="stable"), self.shape
        return Features(owners[order].astype(np.uint8), images[order, : height * width].reshape(-1, height, width))
