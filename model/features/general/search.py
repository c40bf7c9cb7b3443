"""How the general engine grows features in the start-up search: one at a time, each the best of many births.

That seldom finds the parts that wholes share. The packed engine's search does, so it is asked too where it can be.
"""

from functools import partial

import numpy as np

from thali.model.features.general.engine import GeneralWorkspace
from thali.model.features.packed import search as packed
from thali.model.features.packed.draws import Population, take
from thali.model.features.packed.engine import Workspace
from thali.model.features.packed.search import FIXED, Candidate
from thali.model.features.shared.design import Design
from thali.model.features.shared.pixels import MISSING, Pixels
from thali.model.features.shared.schedule import Move, Plan, tries
from thali.model.features.shared.simulate import chances_on, unpack_world

_BIRTH = Plan(FIXED, tries({Move.BIRTH_DEATH: 1}))
_POLISH = Plan(FIXED, tries({Move.REGROW: 2, Move.SPLIT_MERGE: 2}), owners=True, shifts=True, images=True)
_SETTLE = _POLISH._replace(tries=_POLISH.tries + tries({Move.BIRTH_DEATH: 4, Move.REBUILD: 1}), singles=True)
MOST_FEATURES_ADDED = 200


def grow(workspace: GeneralWorkspace, stream: np.ndarray, draw: Population) -> Candidate:
    # A birth must guess how its first owner transforms it, unless all ways are alike, as in a group.
    copies = np.zeros(12 if workspace.transformations.is_group else 8 + 4 * min(workspace.shifts, 12), int)
    for _ in range(MOST_FEATURES_ADDED):
        count = len(draw.images)
        draw = workspace.sweep(stream, _BIRTH, take(draw, copies), np.ones(1), summed_out=True).best
        draw = workspace.sweep(stream, _POLISH, draw, np.ones(1)).last
        if len(draw.images) <= count:
            break
    record = workspace.sweep(stream, _SETTLE, draw, np.ones(2), summed_out=True)
    return Candidate(record.traces[0, -1, 1], record.last)


def grow_with_help(
    design: Design, pixels: Pixels, workspace: GeneralWorkspace, stream: np.ndarray, draw: Population
) -> Candidate:
    """From nothing, also grow on from the packed search, which ignores the coupling and has missing cells guessed."""
    own, placing = grow(workspace, stream, draw), design.transformations
    if len(draw.images) or not placing.is_group or (pixels.labelled and placing.translations != "none"):
        return own
    guessed = chances_on(design, pixels.shape, unpack_world(own.draw._asdict(), workspace.pixels)) > 0.5
    filled = pixels._replace(values=np.where(pixels.values == MISSING, guessed, pixels.values))
    helper = Workspace(filled.images, placing.translations, design.spec.ownership)
    found = packed.search(partial(packed.grow, helper), draw, np.random.default_rng(stream))
    return max(own, grow(workspace, stream, found), key=lambda candidate: candidate.score)
