"""Images and tables as rows of numbers, for models that treat a pixel, a table's entry and a label bit alike."""

import itertools
from collections.abc import Callable

import numpy as np

from thali.core.objects import Objects
from thali.core.validate import SettingError
from thali.model.protocol import Prediction

LABEL_BITS = 35  # a category, as in Austerweil & Griffiths (2013)
MOST_WEIGHT = 50  # typical columns. Among thousands of Gaussian ones, the largest outweighs some 30.
MOST_TARGETS = 8  # every combination of their values is scored


def image_shape(objects: Objects) -> tuple[int, int]:
    """A table's row is an image one pixel high."""
    return (
        (objects.values.shape[1], objects.values.shape[2]) if objects.kind == "images" else (1, objects.values.shape[1])
    )


def _label_rows(count: int, label_bits: int) -> np.ndarray:
    """The bits of each category, and last those of an object with no label."""
    return np.vstack([np.repeat(np.eye(count), label_bits, axis=1), np.full(count * label_bits, np.nan)])


def flatten(objects: Objects, label_bits: int = 0) -> np.ndarray:
    """(objects, pixels and then label bits), with NaN for what is missing."""
    rows = objects.values.reshape(len(objects), int(np.prod(objects.values.shape[1:]))).astype(float)
    labels = np.full(len(objects), -1) if objects.labels is None else objects.labels
    return np.hstack([rows, _label_rows(len(objects.categories), label_bits)[labels]])


def doubt_scales(model: str, objects: Objects) -> list[str]:
    """For a model that gives a whole table one centre and one unit."""
    if objects.kind != "table" or len(objects.columns) < 3:
        return []
    entries = np.ma.masked_invalid(objects.values)
    squares = ((entries - np.ma.median(entries.mean(0))) ** 2).mean(0)
    usual = max(np.ma.median(squares), 0.25 * any(own.type == "binary" for own in objects.columns))
    return [
        f"model={model} puts all columns on one scale, so {own.name!r} outweighs {square / usual:,.0f} typical ones. "
        "Rescale it, or leave it out with table.ignore."
        for own, square in zip(objects.columns, squares.filled(0), strict=True)
        if square == squares.max() and square > MOST_WEIGHT * usual > 0
    ]


def require_columns(model: str, objects: Objects, *types: str) -> None:
    """Refuse a table with a column of another type, or with a target that is not binary."""
    if not objects.values.size:
        raise SettingError(f"model={model} needs one or more objects")
    for position, column in enumerate(objects.columns):
        if column.type not in types:
            raise SettingError(
                f"model={model} takes {' and '.join(types)} columns, but column {column.name!r} is {column.type}"
                + ". If it has the objects' names, give it in table.names" * (len(column.levels) > len(objects) / 2)
            )
        if position in objects.targets and column.type != "binary":
            raise SettingError(f"model={model} predicts binary targets, but column {column.name!r} is {column.type}")
    if len(objects.targets) > MOST_TARGETS:
        raise SettingError(f"model={model} takes at most {MOST_TARGETS} target columns, not {len(objects.targets)}")


def require_complete(model: str, objects: Objects, labels: bool = True) -> None:
    """Refuse missing entries, and, unless `labels` is false, objects that lack a label where others have one."""
    missing = np.isnan(flatten(objects)).any(0)
    if missing.any():
        where = f"column {objects.columns[missing.argmax()].name!r}" if objects.columns else "an image"
        raise SettingError(f"model={model} cannot take missing entries, and {where} has some")
    if labels and np.isnan(flatten(objects, 1)).any():
        raise SettingError(f"model={model} needs a label for every training object, or for none")


def require_alike(train: Objects, test: Objects) -> None:
    if test.values.shape[1:] != train.values.shape[1:]:
        raise SettingError("model: the test items must be images of the same size as the training objects")


def require_new(model: str, test: Objects) -> None:
    if test.extends is not None and (test.extends >= 0).any():
        raise SettingError(f"model={model} cannot predict held-out entries")


def _alternatives(test: Objects, i: int, row: np.ndarray, label_bits: int) -> tuple[np.ndarray, int | None]:
    """Item i under every answer that it might have had, and which of them it does have. With no answer, just itself."""
    if test.labels is not None and test.labels[i] >= 0:
        columns = np.arange(len(row) - len(test.categories) * label_bits, len(row))
        answers = _label_rows(len(test.categories), label_bits)[:-1]
    else:
        columns = np.array([column for column in test.targets if not np.isnan(row[column])], int)
        answers = np.array(list(itertools.product((0.0, 1.0), repeat=len(columns))))
    rows = np.tile(row, (len(answers), 1))
    rows[:, columns] = answers
    return rows, int((answers == row[columns]).all(1).argmax()) if len(columns) else None


def answer_given_rest(alternatives: np.ndarray, answer: int) -> tuple[float, float]:
    """log(Σ_draws P(item) / Σ_draws Σ_answers P(item with that answer)), and its standard error by the delta method.

    The rest of an item is evidence about the draw, so the mean of each draw's own ratio would not be the answer.
    `alternatives` is (draws, answers), in logs.
    """
    own, marginal = alternatives[:, answer], np.logaddexp.reduce(alternatives, axis=1)
    log_own, log_marginal = np.logaddexp.reduce(own), np.logaddexp.reduce(marginal)
    influence = np.exp(own - log_own) - np.exp(marginal - log_marginal)
    return float(log_own - log_marginal), float(np.sqrt((influence**2).sum()))


def predict_answers(
    test: Objects, label_bits: int, joint: Callable[[np.ndarray, np.ndarray], Prediction]
) -> Prediction:
    """P(label or targets | the rest) for the items that have any, and P(item) for the others.

    `joint` takes whole flattened rows and the training object that each extends, and scores them under each draw.
    """
    alternatives = [_alternatives(test, i, row, label_bits) for i, row in enumerate(flatten(test, label_bits))]
    counts = np.array([len(rows) for rows, _ in alternatives])
    extends = np.full(len(test), -1) if test.extends is None else test.extends
    found = joint(np.vstack([rows for rows, _ in alternatives]), np.repeat(extends, counts))
    errors = np.broadcast_to(0.0 if found.error is None else found.error, found.log_probability.shape)
    starts = counts.cumsum() - counts
    log_probability, error = found.log_probability[:, starts], errors[:, starts]
    for i, (_, own) in enumerate(alternatives):
        if own is not None:
            span = slice(starts[i], starts[i] + counts[i])
            log_probability[:, i], sampling_error = answer_given_rest(found.log_probability[:, span], own)
            error[:, i] = sampling_error + 2 * errors[:, span].max()
    return Prediction(log_probability, error)
