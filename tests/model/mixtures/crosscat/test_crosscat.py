"""CrossCat's moves against enumeration, under a flat likelihood and by Geweke's test; and that it finds two views."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from tests.support.features.helpers import assert_same_posterior, finish_in_chunks
from tests.support.mixtures import exact
from tests.support.mixtures.exact import NAN, PRIORS, canonical, count_partitions, table
from tests.support.mixtures.helpers import assert_gamma, infer, simulate_rows
from tests.support.montecarlo import assert_counts, assert_mean
from thali.model import MCMC, Column, Inference, Objects
from thali.model.jit.random import new_stream
from thali.model.mixtures import CrossCat
from thali.model.mixtures.crosscat.sweep import ViewMoves
from thali.model.partitions.chain import unswept
from thali.model.partitions.concentration import FIXED
from thali.model.partitions.crp import simulate_partition
from thali.model.partitions.reseating import PartitionMoves

slow = pytest.mark.slow

MODEL = CrossCat(alpha=1.3, view_alpha=1.6, alpha_prior=None, beta_prior=None, **PRIORS | {"beta": 0.05})
TABLES = {"data": table([[1, 0, 2.4], [1, 1, NAN], [0, 1, -2.5]]), "flat": table(np.full((3, 3), NAN))}


NO_ROWS = PartitionMoves(gibbs=False)
MOVES = {
    "columns": (NO_ROWS, ViewMoves(True, 0, FIXED)),
    "split_merge": (NO_ROWS, ViewMoves(False, 1, FIXED)),
    "birth_death": (NO_ROWS, ViewMoves(False, 0, FIXED, 2)),
    "sweep": (PartitionMoves(split_merges=2), None),
    "passes": (PartitionMoves(split_merges=2, passes=3), None),
}


def move(kernel, name, draw, inverse_temperature, rng):
    (of_rows, of_views), draw = MOVES[name], {name: array.copy() for name, array in (draw | unswept()).items()}
    draw["age"] += rng.integers(60)  # a sweep's move of whole views depends on its age
    kernel.update(draw, of_rows._replace(inverse_temperature=inverse_temperature), new_stream(rng), of_views)
    return draw


each_move = pytest.mark.parametrize("name", MOVES)


def state_of(draw):
    views = draw["views"].tolist()
    return canonical(views), tuple(canonical(draw["labels"][view].tolist()) for view in dict.fromkeys(views))


@each_move
@pytest.mark.parametrize(
    ("objects", "inverse_temperature"),
    [("data", 1.0), pytest.param("data", 0.5, marks=slow), pytest.param("flat", 1.0, marks=slow)],
)
def test_a_move_keeps_the_exact_posterior(name, objects, inverse_temperature):
    joints, rng = exact.crosscat_joints(MODEL, TABLES[objects], inverse_temperature), np.random.default_rng(0)
    states, chances = list(joints), softmax(list(joints.values()))
    kernel, ends, moved = MODEL.infer(TABLES[objects], Inference()).kernel, Counter(), 0
    for start in rng.choice(len(states), 3000, p=chances):
        draw = kernel.complete({"views": np.array(states[start][0]), "labels": np.array(states[start][1])})
        for _ in range(1 if name in ("sweep", "passes") else 3):
            draw = move(kernel, name, draw, inverse_temperature, rng)
        ends[state_of(draw)] += 1
        moved += state_of(draw) != states[start]
    assert moved > 1000
    counts = np.array([ends[state] for state in states])
    assert_counts(counts, 3000, chances)
    followed = [[exact.partitions(3).index(rows[views[j]]) for views, rows in states] for j in range(3)]
    for summary in ([len(rows) for _, rows in states], *followed):
        assert_counts(np.bincount(summary, counts).astype(int), 3000, np.bincount(summary, chances))


@slow
@pytest.mark.parametrize("name", ["columns", "split_merge", "birth_death"])
def test_each_view_has_an_inferred_alpha_of_its_own(name):
    """The prior all but fixes α, far from the model's starting value, so the posterior is that of a fixed α."""
    joints, rng = exact.crosscat_joints(MODEL, TABLES["data"]), np.random.default_rng(0)
    states, chances, ends = list(joints), softmax(list(joints.values())), Counter()
    model = replace(MODEL, alpha=0.01, alpha_prior=[1e8, 1e8 / MODEL.alpha])
    kernel = model.infer(TABLES["data"], Inference()).kernel
    for start in rng.choice(len(states), 3000, p=chances):
        draw = kernel.complete({"views": np.array(states[start][0]), "labels": np.array(states[start][1])})
        draw["alphas"] = rng.gamma(1e8, MODEL.alpha / 1e8, len(draw["alphas"]))
        for _ in range(3):
            draw = move(kernel, name, draw, 1.0, rng)
            assert len(set(draw["alphas"])) == len(draw["labels"])
        ends[state_of(draw)] += 1
    counts, views = np.array([ends[state] for state in states]), [len(rows) for _, rows in states]
    assert_counts(counts, 3000, chances)
    assert_counts(np.bincount(views, counts).astype(int), 3000, np.bincount(views, chances))


@slow
def test_the_log_joint_is_exact():
    joints, found = exact.crosscat_joints(MODEL, TABLES["data"]), infer(MODEL, TABLES["data"], MCMC(100))
    assert [draw["log_joint"] for draw in found.draws] == pytest.approx([joints[state_of(d)] for d in found.draws])


@slow
def test_long_columns_are_scored_exactly():
    """Their rising factorials leave the range of a double. Both views hold one column for good, but for the third."""
    rng, n = np.random.default_rng(0), 400
    labels = np.array([np.arange(n) // 200, np.arange(n) // 100])
    loose = np.where(rng.random(n) < 0.1, NAN, rng.random(n) < 0.5)
    loose[:200] = np.roll(loose[200:], 7)
    objects = table(np.column_stack([*labels, loose]), (Column("a"), Column("b", "categorical", "wxyz"), Column("c")))
    model = replace(MODEL, view_alpha=1e-30, beta=30.0)
    kernel, chosen = model.infer(objects, Inference()).kernel, 0
    for _ in range(3000):
        draw = kernel.complete({"views": np.array([0, 1, 0]), "labels": labels})
        draw = move(kernel, "columns", draw, 1.0, rng)
        chosen += draw["views"][2] == draw["views"][0]
    logs = [sum(exact.log_entries(model, objects, 2, z == k) for k in set(z)) for z in labels]
    assert_counts([chosen], 3000, softmax(logs)[:1])


@slow
@each_move
def test_geweke(name):
    """With every concentration inferred, and a table wide enough for the dealing of columns to matter.

    Two columns of it also share each auxiliary view.
    """
    model = replace(MODEL, alpha_prior=[2, 1], view_alpha_prior=[3, 3])
    rng, ends, template = np.random.default_rng(0), [], table(np.zeros((4, 15)), exact.COLUMNS * 5)
    columns = model.column_priors(template)
    for _ in range(1000):
        view_alpha = rng.gamma(3, 1 / 3)
        views = simulate_partition(15, view_alpha, rng)
        alphas = rng.gamma(2, 1, views.max() + 1)
        labels = np.array([simulate_partition(4, alpha, rng) for alpha in alphas])
        draw = model.infer(template, Inference()).kernel.complete({"views": views, "labels": labels})
        draw |= {"alphas": alphas, "view_alpha": np.array(view_alpha)}
        for _ in range(3):
            objects = replace(template, values=simulate_rows(columns, draw["labels"][draw["views"]], rng))
            draw = move(model.infer(objects, Inference()).kernel, name, draw, 1.0, rng)
        own = draw["views"][0]
        ends.append((draw["view_alpha"], len(draw["labels"]), draw["alphas"][own], draw["labels"][own].max() + 1))
    view_alphas, views, alphas, clusters = np.array(ends, float).T
    assert_gamma(view_alphas, 3, 3)
    assert_gamma(alphas, 2, 1)
    for count, alpha, members in [(views, view_alphas[:, None], 15), (clusters, alphas[:, None], 4)]:
        assert_mean(count - (alpha / (alpha + np.arange(members))).sum(axis=1), 0, within=0.25)


@slow
def test_simulated_columns_share_a_view_as_often_as_the_prior_says():
    """With tiny pseudo-counts and many levels, a column all but spells out its view's partition."""
    model, rng = replace(MODEL, beta=1e-9), np.random.default_rng(0)
    columns = (Column("a", "categorical", tuple(map(str, range(1000)))),) * 2
    tables = np.array([model.simulate_table(3, columns, rng).values for _ in range(1000)])
    prior = np.exp(exact.log_priors(3, model.alpha))
    assert_counts(count_partitions(tables[:, :, 0]), 1000, prior)
    same = sum(canonical(one) == canonical(other) for one, other in tables.transpose(0, 2, 1))
    assert_counts([same], 1000, [(1 + model.view_alpha * prior @ prior) / (1 + model.view_alpha)])


@slow
def test_chains_break_up_a_view_that_is_the_product_of_two_groupings():
    rng, truth = np.random.default_rng(0), np.array([np.arange(120) % 3, np.arange(120) // 60])
    values = np.hstack([np.tile(np.eye(3), 7)[truth[0]], np.tile(np.eye(2), 10)[truth[1]]])
    objects = Objects(np.abs(values - (rng.random(values.shape) < 0.03)), kind="table")
    product = {"columns": np.zeros(41, int), "view 1": truth[0] + 3 * truth[1]}
    for seed in range(5):
        found = infer(CrossCat(), objects, MCMC(150, init=product), seed).best_partitions
        for grouping in truth:
            together = [np.equal.outer(z, z) for name, z in found.items() if name != "columns"]
            assert max((pairs == np.equal.outer(grouping, grouping)).mean() for pairs in together) > 0.97


@slow
def test_a_birth_finds_a_small_view_that_single_columns_cannot_start():
    rng, truth = np.random.default_rng(0), np.array([np.arange(120) % 3, np.arange(120) // 60])
    values = np.hstack([np.tile(np.eye(3), 7)[truth[0]], np.tile(np.eye(2), 2)[truth[1]]])
    objects = Objects(np.abs(values - (rng.random(values.shape) < 0.03)), kind="table")
    kernel, wanted = replace(MODEL, beta=0.5, view_alpha=1e-6).infer(objects, Inference()).kernel, [0] * 21 + [1] * 4
    for name, finds in [("columns", False), ("birth_death", True)]:
        draw = kernel.given({"columns": np.zeros(25), "view 1": truth[0]})
        for _ in range(150):
            draw = move(kernel, name, draw, 1.0, rng)
        assert (draw["views"].tolist() == wanted) == finds


@slow
@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (3, 1)])
def test_the_smallest_tables(shape):
    found = infer(CrossCat(), Objects(np.ones(shape), kind="table"), MCMC(30))
    assert np.isfinite(found.traces["log_joint"]).all() and len(found.best_partitions["columns"]) == shape[1]


@slow
def test_chunks_and_files_change_nothing():
    def sampler():
        return CrossCat(view_alpha_prior=[1, 1]).infer(exact.MIXED, Inference(MCMC(30)))

    assert_same_posterior(finish_in_chunks(sampler, []), finish_in_chunks(sampler, [1, 0, 7, 11]))
