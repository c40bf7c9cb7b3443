import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, DotProduct, ExpSineSquared, Matern, WhiteKernel

from tests.support.montecarlo import assert_mean
from thali.model import Column, Inference, Objects, SettingError
from thali.model.functions import GaussianProcess, PolynomialRegression
from thali.model.functions.covariances import COVARIANCE_FUNCTIONS
from thali.model.functions.points import Points, as_objects
from thali.pipeline.config.sweeps import parse_value

PARAMETERS = {"length_scale": 0.7, "period": 1.3, "degree": 3, "amplitude": 1.5, "noise": 0.2, "standardize": False}
SCIKIT = {
    "linear": DotProduct(1),
    "polynomial": DotProduct(1) ** 3,
    "polynomial@2": DotProduct(1) ** 2,
    "se": RBF(0.7),
    "matern12": Matern(0.7, nu=0.5),
    "matern32": Matern(0.7, nu=1.5),
    "matern52@2": Matern(2, nu=2.5),
    "periodic": ExpSineSquared(0.7, 1.3),
    "periodic@2@0.5": ExpSineSquared(0.5, 2),
    "linear+0.5*se@3*periodic+2e+0": DotProduct(1) + 0.5 * RBF(3) * ExpSineSquared(0.7, 1.3) + 2,
    "(linear + se) * matern32": (DotProduct(1) + RBF(0.7)) * Matern(0.7, nu=1.5),
}


def wave(count, inputs=1, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, (count, inputs))
    return Points(x, np.sin(2 * x).sum(1) + rng.normal(0, 0.2, count))


def solve(model, train, test):
    train = as_objects(train)
    posterior = model.infer(train, Inference()).collect({})
    return posterior.estimates, model.predict(train, posterior.draws, as_objects(test), True, np.random.default_rng(0))


def scikit(text, train, **options):
    kernel = 1.5**2 * SCIKIT[text] + WhiteKernel(0.2**2)
    return GaussianProcessRegressor(kernel, alpha=0, optimizer=None, **options).fit(*train)


@pytest.mark.parametrize(("text", "inputs"), [(t, n) for t in SCIKIT for n in (1, 3) if n == 1 or "periodic" not in t])
def test_each_kernel_agrees_with_scikit_learn(text, inputs):
    train, test = wave(15, inputs), wave(6, inputs, seed=1)
    estimates, prediction = solve(GaussianProcess(text, **PARAMETERS), train, test)
    other = scikit(text, train)
    mean, sd = other.predict(test.x, return_std=True)
    assert estimates == pytest.approx({"log_evidence": other.log_marginal_likelihood_value_})
    assert prediction.mean[0] == pytest.approx(mean)
    assert prediction.sd[0] == pytest.approx(sd)
    assert prediction.log_probability[0] == pytest.approx(norm.logpdf(test.y, mean, sd), abs=1e-5)


def test_alternatives_are_weighted_by_prior_and_evidence():
    train, test, texts, prior = wave(5), wave(6, seed=1), ["polynomial", "se", "matern12"], np.array([5, 1, 2]) / 8
    estimates, prediction = solve(GaussianProcess("|".join(texts), [5, 1, 2], **PARAMETERS), train, test)
    others = [scikit(text, train) for text in texts]
    evidence = np.array([other.log_marginal_likelihood_value_ for other in others])
    weights = softmax(evidence + np.log(prior))
    means, sds = np.array([other.predict(test.x, return_std=True) for other in others]).swapaxes(0, 1)
    assert [estimates[f"weight {text}"] for text in texts] == pytest.approx(weights)
    assert estimates["log_evidence"] == pytest.approx(np.log(prior @ np.exp(evidence)))
    assert prediction.mean[0] == pytest.approx(weights @ means)
    assert prediction.sd[0] ** 2 == pytest.approx(weights @ (sds**2 + means**2) - (weights @ means) ** 2)
    assert np.exp(prediction.log_probability[0]) == pytest.approx(weights @ norm.pdf(test.y, means, sds))


@pytest.mark.parametrize("model", [GaussianProcess("linear|se"), PolynomialRegression(2)])
def test_standardized_results_follow_a_change_of_units(model):
    train, test = wave(12), wave(4, seed=1)
    estimates, before = solve(model, train, test)
    moved, after = solve(model, *(Points(2000 + 30 * x, 7 - 50 * y) for x, y in (train, test)))
    assert after.mean == pytest.approx(7 - 50 * before.mean)
    assert after.sd == pytest.approx(50 * before.sd)
    assert after.log_probability == pytest.approx(before.log_probability - np.log(50))
    if "log_evidence" in estimates:
        assert moved["log_evidence"] == pytest.approx(estimates["log_evidence"] - 12 * np.log(50))


def test_missing_outputs_are_summed_out():
    model, (x, y), test = GaussianProcess(**PARAMETERS), wave(8), Points(np.zeros((1, 1)), np.array([np.nan]))
    with_gaps = solve(model, Points(x, np.where(np.arange(8) < 5, y, np.nan)), test)
    without = solve(model, Points(x[:5], y[:5]), test)
    assert with_gaps[0] == without[0]
    assert with_gaps[1].mean == without[1].mean
    assert with_gaps[1].log_probability == 0


def test_with_no_outputs_the_prediction_is_the_prior():
    _, prediction = solve(GaussianProcess(noise=0.75), Points(np.ones((1, 1)), np.array([np.nan])), wave(1))
    assert (prediction.mean.item(), prediction.sd.item()) == pytest.approx((0, 1.25))


def test_repeated_inputs_with_almost_no_noise_can_be_solved():
    x = np.repeat(np.linspace(0, 100, 50), 4)[:, None]
    model = GaussianProcess("polynomial@3|se@50", noise=1e-9, standardize=False)
    _, prediction = solve(model, Points(x, 2 * x[:, 0]), Points(np.array([[33.0]]), np.array([np.nan])))
    assert prediction.mean.item() == pytest.approx(66, abs=0.01)


def test_simulated_outputs_are_as_the_predictive_expects():
    model, rng, scores = GaussianProcess("linear|se", [1, 3], **PARAMETERS), np.random.default_rng(0), []
    for _ in range(600):
        x, y = model.simulate((4, 2), rng).values.T
        _, prediction = solve(model, Points(x[:3, None], y[:3]), Points(x[3:, None], y[3:]))
        scores.append(((y[3] - prediction.mean) / prediction.sd).item())
    assert_mean(scores, 0)
    assert_mean(np.square(scores), 1, within=0.5)


@pytest.mark.parametrize("degree", [0, 1, 3])
def test_polynomial_is_least_squares(degree):
    train, test = wave(12), wave(5, seed=1)
    _, prediction = solve(PolynomialRegression(degree, noise=0.3, standardize=False), train, test)
    coefficients, spread = np.polyfit(train.x[:, 0], train.y, degree, cov="unscaled")
    powers = np.vander(test.x[:, 0], degree + 1)
    assert prediction.mean[0] == pytest.approx(powers @ coefficients)
    assert prediction.sd[0] == pytest.approx(0.3 * np.sqrt(1 + np.diag(powers @ spread @ powers.T)))


def test_polynomial_recovers_its_own_surface():
    model = PolynomialRegression(2, noise=1e-9)
    values = model.simulate((20, 3), np.random.default_rng(0)).values
    _, prediction = solve(model, Points(values[:15, :2], values[:15, 2]), Points(values[15:, :2], values[15:, 2]))
    assert prediction.mean[0] == pytest.approx(values[15:, 2], abs=1e-6)


def test_an_undetermined_polynomial_is_refused():
    with pytest.raises(SettingError, match="degree=2 has 3 coefficients, which 2 different"):
        solve(PolynomialRegression(2), Points(np.array([[0.0], [0], [1], [1]]), np.arange(4.0)), wave(1))


@pytest.mark.parametrize("model", [GaussianProcess(), PolynomialRegression(0)])
@pytest.mark.parametrize(
    ("types", "first", "targets", "message"),
    [
        (("categorical", "continuous"), 0, (1,), "column dose is categorical"),
        (("continuous", "binary"), 0, (1,), "column effect is binary"),
        (("continuous", "continuous"), np.nan, (1,), "column dose is missing or infinite for object a"),
        (("continuous", "continuous"), 0, (), "the targets are: none"),
    ],
)
def test_unusable_columns_are_named(model, types, first, targets, message):
    columns = tuple(map(Column, ("dose", "effect"), types))
    with pytest.raises(SettingError, match=message):
        model.infer(Objects(np.array([[first, 1.0], [1, 0]]), ("a", "b"), "table", columns, targets), Inference())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rbf", "one of linear, .* found 'rbf' at character 1"),
        ("se+", "found the end"),
        ("se se", r"expected \+, \* or \|"),
        ("(se|linear)", r"expected \+, \* or \)"),
        ("linear@2", "found '@'"),
        ("se@0", "a length scale from"),
        ("polynomial@1.5", "a whole degree"),
        ("se | se", "names se twice"),
        ("(" * 400, "at most 20 brackets"),
        ("print(1)", "found 'print'"),
    ],
)
def test_bad_kernels_are_explained(text, message):
    with pytest.raises(SettingError, match=message):
        GaussianProcess(text)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from([*COVARIANCE_FUNCTIONS, *"+*|@() ,-", "2", "0.5", "1e999", "²"]), max_size=7).map("".join)
)
def test_any_text_is_refused_or_is_a_covariance(text):
    try:
        model = GaussianProcess(text)
    except SettingError as error:
        assert str(error).startswith("model.kernel")
    else:
        assert (np.linalg.eigvalsh(model.output_covariances(wave(5, 2).x)) > 0).all()


def test_kernels_pass_through_the_override_grammar():
    texts = ["linear+0.5*se@2|periodic@1e-1@2", "2*matern32"]
    assert list(parse_value("model.kernel", ",".join(texts))) == texts
