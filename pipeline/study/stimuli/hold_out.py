"""A seeded share of a condition's observations, hidden from training and asked as test items."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from thali.core.objects import Objects
from thali.core.study import Condition
from thali.pipeline.study.fields import Field
from thali.pipeline.study.stimuli.design import Built

MOST = 5000
# From training objects and the positions of the observations to hide, to what remains and the items.
Hide = Callable[[Objects, np.ndarray], tuple[Objects, Objects]]


def hold_out(
    built: list[Built], field: Field | None, count: Callable[[Objects], int], hide: Hide, notes: list[str]
) -> list[Built]:
    """Each condition's folds. `count` gives the number of observations that could be hidden."""
    if field is None:
        return built
    return [fold for one in built for fold in _folds(one, field, count(one.condition.train), hide, notes)]


def hide_rows(train: Objects, hidden: np.ndarray, names: list[str]) -> tuple[Objects, Objects]:
    kept = np.delete(np.arange(len(train)), hidden)
    remaining = replace(train, values=train.values[kept], names=train.names and tuple(train.names[i] for i in kept))
    return remaining, replace(train, values=train.values[hidden], names=tuple(names))


def _refuse_repeats(train: Field) -> None:
    for source in train.each():
        repeat = source.value.get("repeat") if isinstance(source.value, dict) else None
        if repeat and repeat.value and repeat.count(1) > 1:
            raise repeat.error("cannot be combined with `hold_out`: copies of what is hidden would stay in training")


def _folds(built: Built, field: Field, count: int, hide: Hide, notes: list[str]) -> Iterator[Built]:
    given = field.keys(("share", "folds", "most", "seed")) if isinstance(field.value, dict) else {"share": field}
    folds = given["folds"].count(1) if "folds" in given else 1
    share = given["share"].number() if "share" in given else 1 / folds
    if not 0 < share < 1 or share * folds > 1 + 1e-9:
        raise field.error("`share` must lie between 0 and 1, and be at most 1 / `folds`")
    most = given["most"].count(1) if "most" in given else MOST
    chosen = min(round(share * folds * count), most * folds, count - (folds == 1))
    design, condition = built
    _refuse_repeats(design.train)
    if chosen < folds:
        raise field.error(f"condition {design.name!r} has {count} observations, too few to hide this share of them")
    # The legacy generator's stream is frozen, so a NumPy upgrade hides the same entries.
    order = np.random.RandomState(given["seed"].count(0) % 2**32 if "seed" in given else 0).permutation(count)
    notes.append(
        f"Condition {design.name!r}: {chosen:,} of {count:,} observations are held out"
        + (f", in {folds} folds." if folds > 1 else ".")
    )
    for number, hidden in enumerate(np.array_split(order[:chosen], folds), 1):
        train, items = hide(condition.train, np.sort(hidden))
        name = f"{design.name}_fold{number}" if folds > 1 else design.name
        fold = Condition(train, _after(condition.test, items), held_out=len(items), fold_of=design.name)
        yield Built(replace(design, name=name), fold)


def _after(own: Objects | None, items: Objects) -> Objects:
    if own is None:
        return items
    extends = None if items.extends is None else np.concatenate([np.full(len(own), -1), items.extends])
    values = np.concatenate([own.values, items.values])
    return replace(items, values=values, names=own.names + items.names, extends=extends)
