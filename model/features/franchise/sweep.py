"""A sweep of the franchise: the plain updates, and then edits of whole images, within and between categories.

An image with at most one feature in each category is just a set of owners, so `edits` applies to such images. One with
u features has density β (u − 1)! × their rates, and a state of F features has a further factor Γ(β) / Γ(β + F). The
edited images are summed out, together with some that share an owner with them, so that pixels can pass between.
"""

import math

import numpy as np

from thali.model.features.franchise.collapsed import add_block_to_cover, collapse, count_copies, draw_images
from thali.model.features.franchise.gibbs import add_or_drop_singleton, redraw_images, redraw_row, redraw_ties, shuffled
from thali.model.features.franchise.state import FREE, FranchiseState, add_to_cover, first_with, log_joint
from thali.model.features.shared.counting import count_on
from thali.model.features.shared.edits.edit import Edit
from thali.model.features.shared.edits.table import propose
from thali.model.features.shared.ibp_prior import one_parameter_log_rate
from thali.model.features.shared.log_space import log_uniform
from thali.model.features.shared.subsets import Hints
from thali.model.jit.decorators import allocating, entry, kernel
from thali.model.jit.random import below, uniform
from thali.model.jit.struct_ref import by_reference

MOST_COMPANIONS = 4
ROWS, SINGLETONS, TIES, PIXELS = 1, 2, 4, 8
ALL_UPDATES = ROWS | SINGLETONS | TIES | PIXELS


@allocating
def _editable(state: FranchiseState) -> tuple[np.ndarray, np.ndarray]:
    """The images that have at most one feature per category, and their owners."""
    used = np.zeros((len(state.uses), len(state.sizes)), np.uint8)
    for f in range(len(state.ties)):
        if state.ties[f] != FREE:
            used[state.ties[f], state.categories[f]] = 1
    images, count = np.zeros(len(state.uses), np.int64), 0
    for image in range(len(state.uses)):
        images[count] = image
        count += 0 < state.uses[image] == count_on(used[image])
    copies, owners = count_copies(state, images[:count], count), np.zeros((count, len(state.labels)), np.uint8)
    for i in range(count):
        for n in range(len(state.labels)):
            owners[i, n] = copies[n, i]
    return images[:count], owners


@kernel
def _log_image(state: FranchiseState, owners: np.ndarray) -> tuple[float, int]:
    """The density of an image with these owners, and how many features that takes."""
    total, features = math.log(state.beta), 0
    for category in range(len(state.sizes)):
        m = 0
        for n in range(len(owners)):
            m += owners[n] and state.labels[n] == category
        if m:
            total += one_parameter_log_rate(state.alpha, state.sizes[category], m)
            features += 1
    return total + math.lgamma(features + 0.0), features


@kernel
def _log_prior_ratio(state: FranchiseState, owners: np.ndarray, edit: Edit) -> float:
    total, before = 0.0, count_on(state.uses)
    after = before
    for i in edit.removed:
        log_density, features = _log_image(state, owners[i])
        total, after = total - log_density, after - features
    for i in range(len(edit.added)):
        log_density, features = _log_image(state, edit.added[i])
        total, after = total + log_density, after + features
    return total + math.lgamma(state.beta + before) - math.lgamma(state.beta + after)


@allocating
def _choose_block(
    state: FranchiseState, stream: np.ndarray, images: np.ndarray, owners: np.ndarray, edit: Edit
) -> tuple[np.ndarray, int]:
    """Companions, and how many; then the images removed, with room for those added. The reverse edit chooses alike."""
    touched, near = np.zeros(len(state.labels), np.uint8), np.zeros(len(state.uses), np.int64)
    for i in range(len(edit.removed) + len(edit.added)):
        row = edit.added[i] if i < len(edit.added) else owners[edit.removed[i - len(edit.added)]]
        for n in range(len(row)):
            touched[n] |= row[n]
    for f in range(len(state.ties)):
        for n in range(len(touched) if state.ties[f] != FREE else 0):
            near[state.ties[f]] |= touched[n] & state.owners[f, n]
    for i in edit.removed:
        near[images[i]] = 0
    order = shuffled(stream, near, 0)
    count = MOST_COMPANIONS if uniform(stream) < 0.5 else below(stream, MOST_COMPANIONS)
    count = count if count < len(order) else len(order)
    block = np.zeros(count + 2, np.int64)
    for i in range(count + len(edit.removed)):
        block[i] = order[i] if i < count else images[edit.removed[i - count]]
    return block, count


@kernel
def _remove_image(state: FranchiseState, image: int) -> None:
    state.uses[image] = 0
    for f in range(len(state.ties)):
        if state.ties[f] == image:
            state.ties[f] = FREE
            for n in range(len(state.labels)):
                state.owners[f, n] = 0


@kernel
def _add_image(state: FranchiseState, owners: np.ndarray) -> int:
    """Make a feature for each category among these owners, all tied to one new image, which is returned."""
    image = first_with(state.uses, 0)
    for category in range(len(state.sizes)):
        f = first_with(state.ties, FREE)
        for n in range(len(owners)):
            state.owners[f, n] = owners[n] and state.labels[n] == category
        if count_on(state.owners[f]):
            state.ties[f], state.categories[f] = image, category
            state.uses[image] += 1
    return image


@allocating
def _try_edit(state: FranchiseState, hints: Hints, stream: np.ndarray, code: int) -> bool:
    images, owners = _editable(state)
    edit = propose(code, owners, hints, stream)
    if edit.log_ratio == -np.inf:
        return False
    block, companions = _choose_block(state, stream, images, owners, edit)
    old, new = block[: companions + len(edit.removed)], block[: companions + len(edit.added)]
    before, after = count_copies(state, old, len(old)), count_copies(state, block[:companions], len(new))
    for i in range(len(edit.added)):
        for n in range(len(after)):
            after[n, companions + i] = edit.added[i, n]
    add_block_to_cover(state, old, before, -1)
    log_after, logs = collapse(state, after)
    log_ratio = edit.log_ratio + _log_prior_ratio(state, owners, edit) + log_after - collapse(state, before)[0]
    if not log_uniform(stream) < log_ratio:
        add_block_to_cover(state, old, before, 1)
        return False
    for i in edit.removed:
        _remove_image(state, images[i])
    for i in range(len(edit.added)):
        new[companions + i] = _add_image(state, edit.added[i])
    draw_images(state, stream, new, logs)
    add_block_to_cover(state, new, after, 1)
    return True


@entry
def sweep(
    state: FranchiseState, hints: Hints, stream: np.ndarray, updates: int, edits: np.ndarray
) -> tuple[float, np.ndarray]:
    """The log joint afterwards, and which edits were accepted. The cover must be blank at first.

    Each object may take one free slot, and each edit two for each category.
    """
    state = by_reference(state)
    for f in range(len(state.ties)):
        if state.ties[f] != FREE:
            add_to_cover(state, f, 1)
    for n in range(len(state.labels)):
        if updates & ROWS:
            redraw_row(state, stream, n)
        if updates & SINGLETONS:
            add_or_drop_singleton(state, stream, n)
    if updates & TIES:
        redraw_ties(state, stream)
    if updates & PIXELS:
        redraw_images(state, stream)
    accepted = np.zeros(len(edits), np.int64)
    for i in range(len(edits)):
        accepted[i] = _try_edit(state, hints, stream, edits[i])
    return log_joint(state), accepted
