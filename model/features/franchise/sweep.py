"""A sweep of the franchise: the plain updates, and then edits of whole images, within and between categories.

An image with at most one feature in each category is just a set of owners, so `edits` applies to such images. One with
u features has density β (u − 1)! × their rates, and a state of F features has a further factor Γ(β) / Γ(β + F). The
edited images are summed out, together with some that share an owner with them, so that pixels can pass between.
"""

import math

import numpy as np

from thali.model.features.franchise.blocks import collapse, count_copies, draw_images, lay_block
from thali.model.features.franchise.gibbs import add_or_drop_single, adopt_images, redraw_images, redraw_row, shuffled
from thali.model.features.franchise.state import FREE, Franchise, first_with, lay, log_joint
from thali.model.features.shared.edits import Edit, Hints, count_on, log_rate, propose
from thali.model.jit.decorators import allocating, entry, kernel
from thali.model.jit.random import below, uniform
from thali.model.jit.struct_ref import by_reference

MOST_COMPANIONS = 4
ROWS, SINGLES, TIES, PIXELS = 1, 2, 4, 8
ALL_UPDATES = ROWS | SINGLES | TIES | PIXELS


@allocating
def _editable(s: Franchise) -> tuple[np.ndarray, np.ndarray]:
    """The images that have at most one feature a category, and their owners."""
    used = np.zeros((len(s.uses), len(s.sizes)), np.uint8)
    for f in range(len(s.ties)):
        if s.ties[f] != FREE:
            used[s.ties[f], s.homes[f]] = 1
    images, count = np.zeros(len(s.uses), np.int64), 0
    for image in range(len(s.uses)):
        images[count] = image
        count += 0 < s.uses[image] == count_on(used[image])
    copies, owners = count_copies(s, images[:count], count), np.zeros((count, len(s.labels)), np.uint8)
    for i in range(count):
        for n in range(len(s.labels)):
            owners[i, n] = copies[n, i]
    return images[:count], owners


@kernel
def _log_image(s: Franchise, owners: np.ndarray) -> tuple[float, int]:
    """The density of an image with these owners, and how many features that takes."""
    total, features = math.log(s.beta), 0
    for category in range(len(s.sizes)):
        m = 0
        for n in range(len(owners)):
            m += owners[n] and s.labels[n] == category
        if m:
            total += log_rate(s.alpha, s.sizes[category], m)
            features += 1
    return total + math.lgamma(features + 0.0), features


@kernel
def _log_prior_ratio(s: Franchise, owners: np.ndarray, edit: Edit) -> float:
    total, before = 0.0, count_on(s.uses)
    after = before
    for i in edit.removed:
        log_density, features = _log_image(s, owners[i])
        total, after = total - log_density, after - features
    for i in range(len(edit.added)):
        log_density, features = _log_image(s, edit.added[i])
        total, after = total + log_density, after + features
    return total + math.lgamma(s.beta + before) - math.lgamma(s.beta + after)


@allocating
def _choose_block(
    s: Franchise, rng: np.ndarray, images: np.ndarray, owners: np.ndarray, edit: Edit
) -> tuple[np.ndarray, int]:
    """Companions, and how many; then the images removed, with room for those added. The reverse edit chooses alike."""
    touched, near = np.zeros(len(s.labels), np.uint8), np.zeros(len(s.uses), np.int64)
    for i in range(len(edit.removed) + len(edit.added)):
        row = edit.added[i] if i < len(edit.added) else owners[edit.removed[i - len(edit.added)]]
        for n in range(len(row)):
            touched[n] |= row[n]
    for f in range(len(s.ties)):
        for n in range(len(touched) if s.ties[f] != FREE else 0):
            near[s.ties[f]] |= touched[n] & s.owners[f, n]
    for i in edit.removed:
        near[images[i]] = 0
    order, count = shuffled(rng, near, 0), MOST_COMPANIONS if uniform(rng) < 0.5 else below(rng, MOST_COMPANIONS)
    count = count if count < len(order) else len(order)
    block = np.zeros(count + 2, np.int64)
    for i in range(count + len(edit.removed)):
        block[i] = order[i] if i < count else images[edit.removed[i - count]]
    return block, count


@kernel
def _dissolve(s: Franchise, image: int) -> None:
    s.uses[image] = 0
    for f in range(len(s.ties)):
        if s.ties[f] == image:
            s.ties[f] = FREE
            for n in range(len(s.labels)):
                s.owners[f, n] = 0


@kernel
def _found(s: Franchise, owners: np.ndarray) -> int:
    """Make a feature for each category among these owners, all tied to one new image, which is returned."""
    image = first_with(s.uses, 0)
    for category in range(len(s.sizes)):
        f = first_with(s.ties, FREE)
        for n in range(len(owners)):
            s.owners[f, n] = owners[n] and s.labels[n] == category
        if count_on(s.owners[f]):
            s.ties[f], s.homes[f] = image, category
            s.uses[image] += 1
    return image


@allocating
def _try_edit(s: Franchise, hints: Hints, rng: np.ndarray, kind: int) -> bool:
    images, owners = _editable(s)
    edit = propose(kind, owners, hints, rng)
    if edit.log_ratio == -np.inf:
        return False
    block, companions = _choose_block(s, rng, images, owners, edit)
    old, new = block[: companions + len(edit.removed)], block[: companions + len(edit.added)]
    before, after = count_copies(s, old, len(old)), count_copies(s, block[:companions], len(new))
    for i in range(len(edit.added)):
        for n in range(len(after)):
            after[n, companions + i] = edit.added[i, n]
    lay_block(s, old, before, -1)
    log_after, logs = collapse(s, after)
    log_ratio = edit.log_ratio + _log_prior_ratio(s, owners, edit) + log_after - collapse(s, before)[0]
    if not math.log(uniform(rng)) < log_ratio:
        lay_block(s, old, before, 1)
        return False
    for i in edit.removed:
        _dissolve(s, images[i])
    for i in range(len(edit.added)):
        new[companions + i] = _found(s, edit.added[i])
    draw_images(s, rng, new, logs)
    lay_block(s, new, after, 1)
    return True


@entry
def sweep(s: Franchise, hints: Hints, rng: np.ndarray, updates: int, edits: np.ndarray) -> tuple[float, np.ndarray]:
    """The log joint afterwards, and which edits were accepted. The cover must be blank at first.

    Each object may take one free slot, and each edit two for each category.
    """
    s = by_reference(s)
    for f in range(len(s.ties)):
        if s.ties[f] != FREE:
            lay(s, f, 1)
    for n in range(len(s.labels)):
        if updates & ROWS:
            redraw_row(s, rng, n)
        if updates & SINGLES:
            add_or_drop_single(s, rng, n)
    if updates & TIES:
        adopt_images(s, rng)
    if updates & PIXELS:
        redraw_images(s, rng)
    accepted = np.zeros(len(edits), np.int64)
    for i in range(len(edits)):
        accepted[i] = _try_edit(s, hints, rng, edits[i])
    return log_joint(s), accepted
