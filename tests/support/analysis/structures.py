"""Runs of each kind of study, with each kind of structure that a model may store. The draws are made up."""

from dataclasses import replace
from itertools import product

import numpy as np

from tests.support.analysis.conditions import condition_of
from tests.support.analysis.runs import Task, make_run, make_study, study_of
from tests.support.analysis.scenarios import MARKUP
from thali.core.objects import Column, Domain, Relation
from thali.core.study import Effect, Side

SHAPE, COLOUR = np.arange(12) % 2, np.arange(12) // 4
NAMES = (*(f"o{n}" for n in range(11)), MARKUP)


def _crossed():
    values = np.column_stack([SHAPE, COLOUR == 0, 1 - SHAPE, COLOUR, 3.5 * COLOUR - 1, SHAPE]).astype(float)
    values[2, 3] = np.nan
    types = ["binary"] * 3 + ["categorical", "continuous", "binary"]
    columns = tuple(Column(f"c{n}", kind) for n, kind in enumerate(types))
    return condition_of(values, NAMES, columns=columns, truth={"shape": SHAPE, "colour": COLOUR})


def several_models():
    """Views, clusters, a tree and features, of one table."""
    found = [
        {"columns": [0, 1, 0, 1, 1, 0], "view 1": SHAPE, "view 2": COLOUR},
        {"objects": COLOUR},
        {"level 1": COLOUR, "level 2": SHAPE},
    ]
    tasks = [Task(cell, method="exact", partitions=[own]) for cell, own in enumerate(found)]
    tasks.append(Task(3, method="exact", features=[([SHAPE], [[1, 0, 0, 0, 0, 1]])] * 2))
    return make_run(tasks, study_of(_crossed()), {"model": list("abcd")})


def trials():
    outcome = (np.arange(12) < 6) * 1.0
    columns = (Column("tone", "binary"), Column("context", "binary"), Column("shock", "binary", ("0", "1")))
    stimuli = condition_of(np.column_stack([np.ones(12), 1 - outcome, outcome]), NAMES, columns=columns, targets=(2,))
    chances = [0.2 + 0.5 * np.roll(outcome, 1) + 0.1 * chain for chain in range(2)]
    tasks = [
        Task(chain=n, method="particles", forecasts=np.column_stack([1 - p, p]), partitions=[{"objects": outcome}])
        for n, p in enumerate(chances)
    ]
    return make_run(tasks, study_of(stimuli))


def blocks():
    rows = [(0, a, b, -1, SHAPE[a] > SHAPE[b]) for a, b in np.ndindex(12, 12) if a != b]
    rows += [(1, a, -1, -1, SHAPE[a]) for a in range(12)]
    rows += [(2, a, b, t, SHAPE[a] == SHAPE[b] == t) for a, b, t in np.ndindex(12, 12, 2)]
    relations = (Relation("activates", (0, 0)), Relation("glows", (0,)), Relation("calls", (0, 0, 1)))
    domains = (Domain("block", NAMES), Domain("term", ("x", "y")))
    stimuli = condition_of(
        np.array(rows), ("",) * len(rows), domains=domains, relations=relations, truth={"block": SHAPE}
    )
    tasks = [Task(method="exact", partitions=[{"block": SHAPE, "term": [0, 1]}])]
    return make_run(tasks, study_of(stimuli, "relation"))


def function():
    x, grid = np.linspace(3, 7, 12), np.linspace(10, 0, 11)
    columns = (Column("dose", "continuous"), Column("effect", "continuous"))
    test = np.column_stack([grid, np.full(11, np.nan)])
    stimuli = condition_of(np.column_stack([x, x**2]), NAMES, test, NAMES[:11], columns, (1,))
    expected = (10 * grid - 23, 1 + abs(grid - 5))
    task = Task(method="exact", logs=np.zeros((11, 1)), expectations=expected, partitions=[{"objects": COLOUR}])
    return make_run([task], study_of(stimuli, "function"))


def grey_images():
    images = np.random.default_rng(0).random((12, 4, 6))
    stimuli = condition_of(images, NAMES, labels=SHAPE - (COLOUR == 2), categories=("round", "square"))
    task = Task(method="exact", features=[([SHAPE], [4 * images[0] - 2])] * 2, partitions=[{"objects": COLOUR}])
    return make_run([task], study_of(stimuli, "images", patterns={"first": images[0]}))


def swept_effect():
    counts, thetas = zip(*product([1, 10, 100, 1000], [0.1, 0.2]), strict=True)
    tasks = [
        Task(cell, chain, method="particles", traces={"n_features": [2 + thetas[cell] * (7 - cell) + chain / 5]})
        for cell, chain in np.ndindex(8, 4)
    ]
    count, three = Side("only", quantity="n_features"), Side("", quantity="constant", constant=2.5)
    many = Effect(Side("", quantity="difference", parts=(count, three)), replace(three, constant=0))
    study = make_study(0, effects={"many": replace(many, also=(Effect(count, replace(three, constant=1)),))})
    return make_run(tasks, study, {"sampler.particles": counts, "model.theta": thetas})


STRUCTURES = {run.__name__: run for run in (several_models, trials, blocks, function, grey_images, swept_effect)}
