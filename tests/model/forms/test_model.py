from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm

from tests.support.analysis.runs import Task, summary
from tests.support.forms import (
    SHORTEST,
    Structure,
    covariances,
    dense_log_likelihood,
    planted,
    structures,
    weighted_covariances,
)
from tests.support.montecarlo import assert_mean
from thali.core.objects import Arguments, Column, Objects
from thali.core.validate import SettingError
from thali.model import MCMC, Gibbs, Inference, Particle
from thali.model.forms import StructuralForms
from thali.model.forms.graph import FORMS, Graph

THETA, MEAN_LENGTH = 0.4, 0.5


def table(values, kind="continuous"):
    columns = tuple(Column(str(j), kind) for j in range(values.shape[1]))
    return Objects(values, tuple(map(str, range(len(values)))), "table", columns)


def infer(model, train, seed=0, draws=5, **settings):
    sampler = model.infer(train, Inference(MCMC(**settings), draws=draws))
    return sampler.collect(sampler.advance(sampler.init(np.random.default_rng(seed)), sampler.steps))


@cache
def four_entities():
    """Centred and scaled already. With each form's covariances and their weights, from all its structures."""
    rng = np.random.default_rng(0)
    values = planted([(0, 1), (1, 2)], [0, 0, 1, 2], 7, rng)
    values -= values.mean()
    values /= np.sqrt((values**2).mean(1).max())
    return values, [weighted_covariances(form, values, THETA, MEAN_LENGTH, 25_000, rng) for form in FORMS]


@cache
def chains_on_four():
    model = StructuralForms(theta=THETA, mean_length=MEAN_LENGTH)
    train = table(four_entities()[0])
    return model, train, [infer(model, train, seed, 80, sweeps=100, passes=3, evidence=1) for seed in range(14)]


@pytest.mark.slow
def test_the_evidence_of_each_form_is_that_of_enumeration():
    exact, found = four_entities()[1], [chain.estimates for chain in chains_on_four()[2]]
    evidence = np.array([weights.sum() for _, weights in exact])
    errors = np.sqrt([(weights**2).sum() for _, weights in exact]) / evidence
    assert errors.max() < 0.05
    assert np.ptp(np.log(evidence)) > 1
    for form, own, error, probability in zip(FORMS, np.log(evidence), errors, evidence / evidence.sum(), strict=True):
        logs = [each[f"log_evidence {form}"] for each in found]
        assert np.mean(logs) == pytest.approx(own, abs=5 * np.hypot(error, np.std(logs) / np.sqrt(len(logs))))
        assert np.std(logs) / np.sqrt(len(logs)) < 0.1
        assert np.mean([each[f"form {form}"] for each in found]) == pytest.approx(probability, rel=0.25)
    assert np.mean([each["log_evidence"] for each in found]) == pytest.approx(np.log(evidence.mean()), abs=0.15)


@pytest.mark.slow
def test_the_pooled_errors_cover_the_enumeration():
    """Seven runs of two chains. The enumeration integrates the lengths by sampling, so it has an error too."""
    exact, chains = [weights for _, weights in four_entities()[1]], chains_on_four()[2]
    logs, errors = np.transpose([(np.log(own.sum()), np.linalg.norm(own) / own.sum()) for own in exact])
    scores = []
    for pair in zip(chains[::2], chains[1::2], strict=True):
        tasks = [Task(chain=number, estimates=own.estimates) for number, own in enumerate(pair)]
        found = summary(tasks)["forms"].set_index("form").loc[list(FORMS)]
        assert not found["n_missed"].any() and found["mcse"].max() < 0.5
        scores.append((found["log_evidence"] - logs) / np.hypot(found["mcse"], errors))
    assert np.mean(np.abs(scores) < 2) > 0.75 and 0.25 < np.median(np.abs(scores)) < 1.2


@pytest.mark.slow
def test_fewer_forms_share_the_posterior_by_their_own_evidence():
    (values, exact), model = four_entities(), StructuralForms(theta=THETA, mean_length=MEAN_LENGTH)
    evidence = np.array([exact[FORMS.index(form)][1].sum() for form in ("tree", "cylinder")])
    model = replace(model, forms=["cylinder", "tree"])
    found = [infer(model, table(values), seed, sweeps=40, passes=1, evidence=1) for seed in range(5)]
    assert list(found[0].best_graphs) == ["tree", "cylinder"] and "form ring" not in found[0].estimates
    assert [own.rows for own in found[0].best_graphs.values()] == [0, 2]
    means = {name: np.mean([own.estimates[name] for own in found]) for name in ("form tree", "log_evidence")}
    assert means["form tree"] == pytest.approx(evidence[0] / evidence.sum(), abs=0.05)
    assert means["log_evidence"] == pytest.approx(np.log(evidence.mean()), abs=0.2)


@pytest.mark.parametrize("forms", ["star", [], ["tree", 3]])
def test_an_unknown_form_is_refused(forms):
    with pytest.raises(SettingError, match=r"model\.forms must be one of"):
        StructuralForms(forms=forms)


@pytest.mark.slow
def test_an_argument_has_the_strength_of_enumeration():
    every, weights = map(np.concatenate, zip(*four_entities()[1], strict=True))
    model, train, chains = chains_on_four()
    entities = np.eye(4, dtype=bool)
    test = Arguments(entities[[0, 0]], np.zeros((2, 4), bool), entities[[1, 3]], np.ones((2, 4), bool)).as_test("ab")
    rng = np.random.default_rng(0)
    found = [np.exp(model.predict(train, own.draws, test, True, rng).log_probability).mean(0) for own in chains]
    for item, other in enumerate([1, 3]):
        correlations = every[:, 0, other] / np.sqrt(every[:, 0, 0] * every[:, other, other])
        expected = np.average(0.5 + np.arcsin(correlations) / np.pi, weights=weights)
        assert_mean(np.array(found)[:, item], expected, within=0.06)


@pytest.mark.slow
def test_the_log_joint_is_normalised():
    _, train, chains = chains_on_four()
    draw, traced = chains[0].draws[-1], chains[0].traces["log_joint"][-1]
    graph = Graph(**draw)
    structure, lengths = Structure.of(graph), graph.lengths[: 5 + graph.size[4]]
    form = FORMS[graph.size[2]]
    priors = {prior for own, prior in structures(form, 4, THETA) if own.signature == structure.signature}
    rest = traced - dense_log_likelihood(covariances(structure, lengths[None])[0], train.values)
    rest += (np.log(MEAN_LENGTH) + lengths / MEAN_LENGTH).sum() + np.log(len(FORMS))
    assert any(np.log(prior) == pytest.approx(rest) for prior in priors)
    best = chains[0].best_graphs
    assert max(own.log_joint for own in best.values()) >= chains[0].best_log_joint
    assert all((own.lengths > SHORTEST).all() and len(own.ends) == len(own.lengths) for own in best.values())


LINE = [(i, i + 1) for i in range(7)]
LADDER = [(i, i + 1) for i in (0, 1, 2, 4, 5, 6)] + [(i, i + 4) for i in range(4)]
PLANTED = {
    "chain": (LINE, [0, *range(8), 7]),  # one entity at an end could as well hang from the next cluster
    "ring": ([*LINE, (0, 7)], range(8)),
    "tree": ([(0, 4), (1, 4), (2, 5), (3, 5), (4, 5)], [0, 0, 1, 1, 2, 2, 3, 3]),
    "grid": (LADDER, range(8)),
    "cylinder": ([*LADDER, (0, 3), (4, 7)], range(8)),
}


@pytest.mark.slow
@pytest.mark.parametrize("form", PLANTED)
def test_a_planted_form_is_found_with_its_graph(form):
    edges, clusters = PLANTED[form]
    values = planted(edges, clusters, 3000, np.random.default_rng(3))
    posterior = infer(StructuralForms(), table(values), sweeps=10, evidence=40_000)
    assert posterior.estimates[f"form {form}"] > 0.9
    best = posterior.best_graphs[form]
    found = Structure(tuple(best.clusters), tuple(map(tuple, best.ends.tolist())), best.ends.max() + 1)
    assert found.signature == Structure(tuple(clusters), tuple(edges), np.max(edges) + 1).signature


@pytest.mark.parametrize("kind", ["continuous", "binary"])
def test_a_held_out_entry_is_normal_given_its_column(kind):
    rng, model = np.random.default_rng(4), StructuralForms()
    whole = planted(LINE[:4], range(5), 9, rng)
    whole = 40 + 6 * whole if kind == "continuous" else (whole > 0).astype(float)
    values, items = whole.copy(), np.full((2, 9), np.nan)
    values[[1, 3, 3], [2, 2, 5]] = np.nan
    items[0, 2], items[1, [2, 5]] = whole[1, 2], whole[3, [2, 5]]
    train = table(values, kind)
    draws = infer(model, train, sweeps=3).draws[:1]
    found = model.predict(train, draws, replace(train, values=items, extends=np.array([1, 3])), True, rng)
    centre = np.nanmean(values)
    graph, unit = Graph(**draws[0]), np.nanmean((values - centre) ** 2, axis=1).max()
    covariance = unit * covariances(Structure.of(graph), graph.lengths[None])[0]

    def log_entry(entity, column):
        def given(value):
            feature = np.where(np.arange(5) == entity, value, values[:, column])[:, None] - centre
            return dense_log_likelihood(covariance, feature)

        if kind == "continuous":
            return given(whole[entity, column]) - given(np.nan)
        low, middle, high = given(-1.0), given(0.0), given(1.0)  # a parabola, which gives the mean and the variance
        variance = 1 / (2 * middle - low - high)
        above = norm.sf(0.5, variance * (high - low) / 2, np.sqrt(variance))
        return np.log(above if whole[entity, column] else 1 - above)

    assert found.log_probability[0] == pytest.approx([log_entry(1, 2), log_entry(3, 2) + log_entry(3, 5)])


def test_results_do_not_depend_on_how_the_sweeps_are_chunked():
    train = StructuralForms().simulate((5, 8), np.random.default_rng(0))

    def run(chunks):
        state = None
        for chunk in chunks:
            sampler = StructuralForms().infer(train, Inference(MCMC(sweeps=10)))
            state = sampler.advance(state or sampler.init(np.random.default_rng(0)), chunk)
        found = sampler.collect(state)
        return found.traces["log_joint"].tolist(), found.estimates, found.moves, found.best_graphs["tree"].log_joint

    assert run([10]) == run([1, 3, 6])


@pytest.mark.parametrize(
    "values",
    [np.tile([0.0, 1, 1, 0], (3, 1)), np.array([[0, 1.0], [np.nan] * 2, [1, 0]]), np.eye(5)[:, :1]],
    ids=["equal entities", "an entity with no entries", "one feature"],
)
def test_degenerate_tables_have_a_posterior(values):
    found = infer(StructuralForms(), table(values, "binary"), sweeps=2, evidence=1).estimates
    assert sum(found[f"form {form}"] for form in FORMS) == pytest.approx(1)
    assert np.isfinite(list(found.values())).all()
    assert [found[f"form {form}"] for form in FORMS] == pytest.approx(
        softmax([found[f"log_evidence {form}"] for form in FORMS])
    )
    assert "log_evidence" not in found


@pytest.mark.parametrize(
    ("train", "sampler", "message"),
    [
        (table(np.eye(2)), MCMC(), "3 to 200 entities, not 2"),
        (Objects(np.eye(3)[:, :1], (), "table", (Column("hue", "categorical", ("a", "b")),)), MCMC(), "'hue' is categ"),
        (table(np.where(np.eye(3), 1, np.nan)), MCMC(), "entries that differ"),
        (table(np.eye(3)), Gibbs(), "sampler must be mcmc"),
        (table(np.eye(3)), Particle(), "sampler must be mcmc"),
        (table(np.eye(3)), MCMC(replicas=4), "sampler.replicas"),
        (table(np.eye(3)), MCMC(init="prior"), "sampler.init"),
        (table(np.eye(3)), MCMC(init="empty"), "sampler.init"),
    ],
)
def test_what_it_cannot_do_is_refused_before_any_work(train, sampler, message):
    with pytest.raises(SettingError, match=message):
        StructuralForms().infer(train, Inference(sampler))


def test_a_new_test_object_is_refused():
    with pytest.raises(SettingError, match="no place for a new test object"):
        StructuralForms().check_test(table(np.eye(3)), table(np.eye(3)))
