"""Predictions against ratios of enumerated probabilities, and simulations against the same probabilities."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp

from tests.support.montecarlo import assert_counts, assert_mean
from tests.support.structures import Functions, Relations, Trees
from thali.model import Gibbs, Inference
from thali.model.functions import GaussianProcess, GaussianProcessMixture
from thali.model.functions.points import Points, as_objects

pytestmark = pytest.mark.slow
NAN = np.nan


def pooled(world, rows, extends=None):
    """The log predictive under the exact posterior, the prediction itself, and the posterior."""
    states, law = world.posterior(world.data)
    test = replace(world.data, values=np.array(rows), extends=extends)
    prediction = world.model.predict(world.data, states, test, True, np.random.default_rng(0))
    return logsumexp(prediction.log_probability, axis=0, b=law[:, None]), prediction, law


def with_row(data, row):
    return replace(data, values=np.vstack([data.values, row]))


@pytest.mark.parametrize("share", [1.4, 0.1])
def test_links(share):
    world, rows = Relations(share=share), [[0, 1, 1, -1, 1], [0, 3, 0, -1, 0], [1, 2, 1, 0, 1], [2, 0, -1, -1, 1]]
    expected = [world.log_evidence(with_row(world.data, row)) - world.log_evidence(world.data) for row in rows]
    assert pooled(world, rows)[0] == pytest.approx(expected)


def log_next(world, larger, row, keeps):
    """log P(one more row | state) for each state, by summing over the larger problem's states that `keeps` accepts."""
    data, after = with_row(world.data, row), larger.states()
    joints = np.array([larger.log_prior(each) + larger.log_likelihood(each, data) for each in after])
    return np.array(
        [
            logsumexp(joints[[keeps(state, each) for each in after]])
            - world.log_prior(state)
            - world.log_likelihood(state, world.data)
            for state in world.states()
        ]
    )


def test_a_new_objects_features():
    world, larger = Trees(3, labelled=1), Trees(4, labelled=1)
    expected = larger.log_evidence(with_row(world.data, [1, NAN, 0.5])) - world.log_evidence(world.data)
    assert pooled(world, [[1, NAN, 0.5], [NAN, NAN, NAN]])[0] == pytest.approx([expected, 0])


def test_a_new_objects_features_weigh_the_draws_that_predict_its_label():
    def keeps(state, after):
        return world.key(state) == world.key(after | {"paths": after["paths"][:, :2]})

    world, larger = Trees(2), Trees(3, labelled=3)
    rows = [[1, label, 0.5] for label in range(3)]
    joints = np.array([logsumexp(log_next(world, larger, row, keeps)) for row in rows])
    assert np.exp(pooled(world, rows)[1].log_probability).mean(0) == pytest.approx(np.exp(joints - logsumexp(joints)))


def test_held_out_cells_of_a_tree():
    world, filled = Trees(labelled=1), Trees(labelled=2)
    logs, _, _ = pooled(world, [[0, NAN, NAN], [NAN, 2, NAN]], np.array([3, 1]))
    values = world.data.values.copy()
    values[3, 0] = 0
    expected = np.array([world.log_evidence(replace(world.data, values=values)), filled.log_evidence(filled.data)])
    assert logs == pytest.approx(expected - world.log_evidence(world.data))


def test_a_new_point():
    world, larger = Functions(4, input_sd=None), Functions(5, input_sd=None)
    expected = larger.log_evidence(with_row(world.data, [0.7, -0.2])) - world.log_evidence(world.data)
    assert pooled(world, [[0.7, -0.2], [0.7, NAN]])[0] == pytest.approx([expected, 0])


def test_a_new_points_input_weighs_the_clusters_and_the_draws():
    def keeps(state, after):
        return (after["labels"][:3] == state["labels"]).all()

    world, larger, outputs = Functions(3), Functions(4), np.linspace(-12, 12, 2401)
    _, prediction, _ = pooled(world, [[0.7, y] for y in outputs])
    joint, input_alone = (logsumexp(log_next(world, larger, [0.7, y], keeps)) for y in (outputs[1100], NAN))
    density = np.exp(prediction.log_probability).mean(0)
    assert density[1100] == pytest.approx(np.exp(joint - input_alone))
    mass = density * 0.01
    assert prediction.mean[:, 0] == pytest.approx(mass @ outputs)
    assert prediction.sd[:, 0] ** 2 == pytest.approx(mass @ outputs**2 - (mass @ outputs) ** 2)


def test_a_held_out_output_stays_in_its_points_cluster():
    world = Functions(4)
    values = world.data.values.copy()
    values[1, 1] = 0.8
    expected = world.log_evidence(replace(world.data, values=values)) - world.log_evidence(world.data)
    assert pooled(world, values[1:2], np.array([1]))[0] == pytest.approx([expected])


def test_one_large_cluster_with_little_noise_has_the_evidence_of_a_gaussian_process():
    x = np.random.default_rng(0).uniform(0, 6, (120, 1))
    data, settings = as_objects(Points(x, np.sin(x[:, 0]))), {"kernel": "se|linear+se", "noise": 1e-3}
    chain = GaussianProcessMixture(**settings, alpha=1e-50, input_sd=None).infer(data, Inference(Gibbs(3)))
    found = chain.collect(chain.advance(chain.init(np.random.default_rng(0)), 3)).best_log_joint
    single = GaussianProcess(**settings).infer(data, Inference()).collect({})
    assert found == pytest.approx(single.estimates["log_evidence"] + 120 * np.log(np.sin(x).std()), abs=1e-4)


def test_simulated_links_have_their_exact_law():
    world, rng = Relations((3, 1)), np.random.default_rng(0)
    design = replace(
        world.data, values=np.array([[0, 0, 1, -1, 0], [0, 1, 0, -1, 0], [0, 2, 1, -1, 0], [1, 0, 0, 0, 0]])
    )
    outcomes = [np.column_stack([design.values[:, :-1], links]) for links in product((0, 1), repeat=4)]
    law = np.exp([world.log_evidence(replace(design, values=values)) for values in outcomes])
    drawn = [world.model.simulate_links(design, rng).values[:, -1] @ [8, 4, 2, 1] for _ in range(5000)]
    assert_counts(np.bincount(drawn, minlength=16), len(drawn), law)


def test_simulated_trees_have_their_exact_law():
    world, rng = Trees(3, labelled=2), np.random.default_rng(0)
    outcomes = [[[a, 0, NAN], [b, label, NAN], [c, NAN, NAN]] for a, b, c, label in product((0, 1), repeat=4)]
    law = np.exp([world.log_evidence(replace(world.data, values=np.array(values))) for values in outcomes])
    tables = [world.model.simulate_table(3, world.data.columns[:2], rng, (1,)).values for _ in range(5000)]
    drawn = [int(table[:, 0] @ [8, 4, 2] + (table[0, 1] != table[1, 1])) for table in tables]
    assert_counts(np.bincount(drawn, minlength=16), len(drawn), law * np.tile([3, 6], 8))


def test_simulated_points_share_a_function_as_often_as_a_cluster():
    model, rng = GaussianProcessMixture("se@1e6", noise=1e-4, alpha=1.5), np.random.default_rng(0)
    assert_mean([np.ptp(model.simulate((2, 2), rng).values[:, 1]) < 1e-3 for _ in range(3000)], 1 / 2.5, within=0.06)
