"""What a fit plans from its settings, and what it refuses."""

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from tests.support.fitting.studies import DELTA, learners, raters
from tests.support.pipeline.helpers import COINS, prepare, write_study
from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.priors import FAMILIES, Prior
from thali.analysis.fitting.space import Space
from thali.pipeline.errors import InputError
from thali.pipeline.fitting.bounds import parse_bounds, parse_parameter
from thali.pipeline.fitting.problem import SEARCH

ALPHA = "fit.parameters.model.alpha=log(0.2,5)"


def planned(study, *arguments, verb="fit"):
    return prepare(f"study={study}", COINS, *arguments, verb=verb)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(1, 50), st.integers(1, 500), st.booleans(), st.booleans(), st.floats(0, 1))
def test_a_setting_lies_within_its_bounds_and_maps_back(low, more, log, whole, unit):
    bounds = parse_bounds("key", str(Bounds(low, low + more, log)), whole)
    value = bounds.setting(unit)
    assert low <= value <= low + more and isinstance(value, int) == whole
    assert bounds.setting(float(bounds.unit(value))) == value


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(
        st.sampled_from([*"()[],~*-. 0129", "log(", "linear(1,3)", "simplex(", "dirichlet(", "beta(", "nan", "1e400"]),
        max_size=12,
    )
)
def test_any_text_is_read_as_bounds_or_refused_clearly(pieces):
    try:
        found = parse_parameter("key", "".join(pieces))
    except InputError as error:
        assert str(error).startswith("key")
    else:
        assert all(
            isinstance(one, float) or one.low < one.high for one in (found if isinstance(found, list) else [found])
        )


def test_a_list_in_yaml_is_read_whole_though_yaml_splits_it_at_each_comma():
    found = parse_parameter("key", yaml.safe_load("[log(0.1, 10) ~ gamma(2, 1), 1, linear(0, 2)]"))
    assert found == [Bounds(0.1, 10, True, prior=Prior("gamma", (2, 1))), 1, Bounds(0, 2)]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_prior_is_its_distribution_cut_off_at_the_bounds(family):
    written, exact = {
        "normal": ("0.3, 0.2", stats.norm(0.3, 0.2)),
        "lognormal": ("-1, 0.5", stats.lognorm(0.5, scale=np.exp(-1))),
        "gamma": ("2, 5", stats.gamma(2, scale=0.2)),
        "exponential": ("3", stats.expon(scale=1 / 3)),
        "beta": ("2, 4", stats.beta(2, 4)),
    }[family]
    space = Space({"x": parse_parameter("key", f"log(0.1, 0.8) ~ {family}({written})")}, {})
    ranks = np.array([0.01, 0.3, 0.9])
    unit = space.unit(stats.norm.ppf(ranks)[:, None])
    low, high = exact.cdf([0.1, 0.8])
    assert space.values(unit)["x"] == pytest.approx(exact.ppf(low + ranks * (high - low)))
    assert space.z(unit)[:, 0] == pytest.approx(stats.norm.ppf(ranks))


def test_a_simplex_has_its_dirichlet_prior():
    shares = parse_parameter("key", "simplex(4) ~ dirichlet(1, 2, 0.5, 3)")
    space = Space({f"x[{place}]": own for place, own in enumerate(shares)}, {})
    unit = space.unit(np.random.default_rng(0).standard_normal((20_000, space.dimensions)))
    values = np.array(list(space.values(unit).values()))
    assert space.dimensions == 3 and values.sum(0) == pytest.approx(1)
    assert np.cov(values) == pytest.approx(stats.dirichlet([1, 2, 0.5, 3]).cov(), abs=1e-3)
    assert space.unit_of(dict(zip(space.parameters, values[:, 0], strict=True))) == pytest.approx(unit[0])


@pytest.mark.parametrize(
    ("arguments", "method"),
    [
        (["model=exemplar"], "exact"),
        (["model=exemplar", "response.runs=average"], "exact"),
        (["model=exemplar", "fit.emulate=exemplar"], "emulated"),
        (["model=crp_mixture", "sampler=local_map"], "exact"),
        (["model=crp_mixture", "sampler=local_map", "sampler.ties=random"], "one run"),
        (["model=crp_mixture", "sampler=particle"], "one run"),
        (["model=crp_mixture", "sampler=particle", "response.runs=average"], "emulated"),
    ],
)
def test_the_kind_of_model_decides_the_method(arguments, method, tmp_path):
    prepared = prepare(f"study={learners(tmp_path, 20)}", *arguments, verb="fit")
    assert prepared.details[SEARCH].candidates[0].method == method and bool(prepared.computations) == (
        method != "emulated"
    )
    assert prepared.details[SEARCH].hold_out == "past"


def test_more_participants_cost_no_more_simulations(tmp_path):
    few, many = (planned(raters(tmp_path / str(people), people), ALPHA).plan.tasks for people in (3, 30))
    assert [task.key for task in few] == [task.key for task in many] and len(few) == 8 * 2 * 4


def test_the_design_reaches_the_bounds_and_particles_stay_whole(tmp_path):
    filters = ("sampler=particle", "response.runs=average", "fit.parameters.sampler.particles=log(1,50)")
    prepared = planned(raters(tmp_path), ALPHA, *filters)
    alphas, particles = ([cell[key] for cell in prepared.plan.cells] for key in ("model.alpha", "sampler.particles"))
    assert (min(alphas), max(alphas), min(particles), max(particles), len(alphas)) == (0.2, 5, 1, 50, 16)
    assert {task.spec.inference.sampler.particles for task in prepared.plan.tasks} == set(particles)


def test_a_typed_key_reaches_the_models_that_have_it(tmp_path):
    models = ("fit.models.filter.sampler=particle", "fit.models.chain.sampler=gibbs")
    tasks = prepare(f"study={raters(tmp_path)}", *models, "sampler.particles=7", verb="fit").tasks
    assert {getattr(task.spec.inference.sampler, "particles", None) for task in tasks} == {7, None}


def test_a_sweep_gives_models_and_bounds(tmp_path):
    prepared = planned(raters(tmp_path), "sampler=gibbs,particle", "model.alpha=0.1,1,10", "response.gamma=0.5,1")
    assert [candidate.name for candidate in prepared.details[SEARCH].candidates] == [
        "Coins sampler=gibbs",
        "Coins sampler=particle",
    ]
    for candidate in prepared.details[SEARCH].candidates:
        assert candidate.simulated == {"model.alpha": Bounds(0.1, 10, log=True)}
        assert candidate.response["response.gamma"] == Bounds(0.5, 1)
    assert [(own.method, len(own.points)) for own in prepared.details[SEARCH].candidates] == [
        ("emulated", 3),
        ("one run", 0),
    ]


def test_a_typed_value_fixes_a_key_and_null_leaves_a_model_out(tmp_path):
    models = [f"fit.models.{name}.model._target_=tests.support.toys.Coins" for name in "ab"]
    arguments = [
        f"study={raters(tmp_path)}",
        *models,
        "fit.models.b=null",
        ALPHA,
        "model.alpha=2",
        "response.gamma=0.3",
    ]
    (only,) = prepare(*arguments, verb="fit").details[SEARCH].candidates
    assert (only.name, only.simulated, only.settings["model.alpha"], only.fixed) == (
        "a",
        {},
        2,
        {"response.gamma": 0.3},
    )


def test_simulated_people_share_no_point_or_task_with_the_design(tmp_path):
    model = (f"model._target_={DELTA}", "fit.parameters.model.rate=linear(0.1,0.9)", "fit.emulate=Delta")
    prepared = planned(learners(tmp_path, 20), *model, verb="recover")
    design, truths = (prepared.details[SEARCH].candidates[0].with_role(role) for role in ("design", "truth"))
    assert len(truths) == 40 and not {p.values["model.rate"] for p in design} & {p.values["model.rate"] for p in truths}
    assert len(prepared.plan.tasks) == 8 * 3 + 40  # each in the one condition that they see
    assert len({prepared.plan.cells[point.cell]["seed"] for point in truths} - {0}) == 40


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit.parameters.model.alpa=log(1,2)", "no model that is fitted has this key. Did you mean 'model.alpha'"),
        ("fit.parameters.model.alpha=log(2,1)", "the lower one first"),
        ("fit.parameters.model.alpha=log(0,1)", "must be above 0"),
        ("fit.parameters.model.alpha=log(1,2,3)", "write bounds as"),
        ("fit.parameters.model.alpha=1,2", "takes one value, or bounds"),
        (
            "fit.parameters.model.alpha=linear(0,1)",
            "Coins can't take the bounds linear.0, 1.: model.alpha must be above 0",
        ),
        ("fit.parameters.sampler.sweeps=linear(1.5,9)", "must be whole"),
        ("fit.parameters.seed=linear(1,9)", "seed is no parameter"),
        ("fit.parameters.response.lapse=2", "lies from 0 to 1"),
        ("fit.parameters.response.noise=linear(0,1)", "must be above 0"),
        ("fit.parameters.response.criterion=0", "no model that is fitted has this key"),
        ("fit.models.a.model=ibp", "fit.models names the models"),
        ("fit.likelihood=choice", "does not suit this study: the responses are to single test items"),
        ("fit.likelihood=means", "does not suit this study"),
        ("fit.likelihood=yes_no", "must be an option's position"),
        ("fit.scale=[1,3]", "must be within fit.scale, 1 to 3"),
        ("fit.scale=[6,0]", "two numbers, the lower one first"),
        ("fit.hold_out=block", "needs human data with blocks"),
        ("fit.hold_out=past", "needs responses to trials of learning"),
        ("fit.emulate=Coin", "no model that is fitted is named Coin. Did you mean 'Coins'"),
        ("fit.draws=3", "fit.draws must be"),
        ("fit.tolerance=-1", "fit.tolerance must be a number of at least 0"),
        ("fit.parameters.model.alpha=log(1,2) ~ gama(1,1)", "is no prior.*Did you mean 'gamma'"),
        ("fit.parameters.model.alpha=log(1,2) ~ gamma(1)", r"write gamma\(SHAPE, RATE\)"),
        ("fit.parameters.model.alpha=log(1,2) ~ normal(1,0)", "the sd must be above 0"),
        ("fit.parameters.model.alpha=log(1,2) ~ normal(50,1)", "almost none of the prior"),
        ("fit.parameters.model.alpha=log(1,2) ~ normal(a,1)", "cannot read 'a,1' as numbers"),
        ("fit.parameters.model.alpha=simplex(3)", r"model.alpha is one number, not a list"),
        ("fit.parameters.model.alpha=simplex(1)", "elements, from 2 to 100"),
        ("fit.parameters.model.alpha=simplex(3) ~ dirichlet(1,2)", "one weight or 3"),
        ("fit.parameters.model.alpha=log(1,2) * x", "a whole number of elements"),
        ("fit.parameters.response.noise=log(1,2) * 2", "takes a number, or bounds"),
        ("fit.folds=1", "fit.folds must be"),
        ("fit.points=100000", "at most 2,000"),
        ("fit.point=5", "Did you mean 'fit.points'"),
    ],
)
def test_bad_settings(arguments, message, tmp_path):
    with pytest.raises(InputError, match=message):
        planned(raters(tmp_path / "study"), arguments)
    assert not (tmp_path / "runs").exists()


def test_what_is_missing_is_named(tmp_path):
    study = write_study(tmp_path / "study").removeprefix("study=")
    with pytest.raises(InputError, match="no human data to fit"):
        planned(study)
    with pytest.raises(InputError, match=r"set fit\.likelihood"):
        planned(study, verb="recover")
    with pytest.raises(InputError, match=r"set fit\.scale"):
        planned(study, "fit.likelihood=rating", verb="recover")
    with pytest.raises(InputError, match="a Markov chain sees all trials at once"):
        prepare(f"study={learners(tmp_path / 'trials', 20)}", "model=crp_mixture", verb="fit")


@pytest.mark.parametrize(("command", "section"), [("fit", "fit"), ("recover", "fit"), ("sensitivity", "sensitivity")])
def test_a_parameter_that_the_model_infers_is_not_varied(command, section, tmp_path):
    arguments = [f"study={raters(tmp_path)}", "model=crosscat", f"{section}.parameters.model.alpha=log(0.2,5)"]
    with pytest.raises(InputError, match=r"set model\.alpha_prior=null"):
        prepare(*arguments, verb=command)
    assert prepare(*arguments, "model.alpha_prior=null", verb=command).plan.tasks
