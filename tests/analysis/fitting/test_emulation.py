"""Emulated fits: the emulator, where it is refined, and the error that is stated for it."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.fitting.worlds import CONTINUOUS, answered, asked, emulation, items, surfaces
from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.emulator import Emulator
from thali.analysis.fitting.estimates import people_table
from thali.analysis.fitting.findings import fit_findings
from thali.analysis.fitting.fitted import Fits
from thali.analysis.fitting.importance import spread_points
from thali.analysis.fitting.person import people_of
from thali.analysis.fitting.refinement import next_points, verified_errors
from thali.analysis.fitting.results import fit_tables
from thali.analysis.fitting.search import Search
from thali.pipeline.fitting.tasks import make_fit

RULE = {"intercept": 0.0, "slope": 1.0, "noise": 0.3, "lapse": 0.0}
SEARCH = Search((), CONTINUOUS, draws=200)
PHASES = np.linspace(0, 6, 20)


def design(count):
    return [("design", x) for x in np.linspace(0, 1, count)]


def fits_of(model, responses, kind="person"):
    rng = np.random.default_rng(0)
    return [make_fit(kind, SEARCH, model.candidate, person, model.emulator, rng) for person in people_of(responses)]


def test_the_emulator_interpolates_exact_signals_and_smooths_noisy_ones():
    rng = np.random.default_rng(0)
    points, between, phases = spread_points(32, 2, rng), 0.1 + 0.8 * rng.random((50, 2)), rng.random((40, 1, 1)) * 6

    def signals(unit):
        return np.sin(phases + 3 * unit[:, 0]) + 0.3 * unit[:, 1]

    exact = Emulator.fit(points, signals(points), exact=True)
    assert exact.signals @ exact.weights(between) == pytest.approx(signals(between), abs=0.005)
    noisy = Emulator.fit(points, signals(points) + rng.normal(0, 0.2, (40, 1, 32)))
    assert (noisy.signals @ noisy.weights(between) - signals(between)).std() < 0.1
    assert noisy.error() * noisy.signals.std() == pytest.approx(0.2, rel=0.25)


def winding(x):
    return np.sin(PHASES + 5 * x) + 0.6 * np.sin(3 * PHASES + 17 * x) + 3 * x


def scattered_people():
    """Most are alike, and two lie far from them."""
    truths, rng = np.array([0.5] * 6 + [0.08, 0.9]), np.random.default_rng(0)
    return answered(asked(items(20, "function"), 8, CONTINUOUS), rng.normal(winding(truths[:, None]), 0.3).ravel())


def test_refinement_serves_every_person_and_the_stated_error_follows_the_real_one():
    responses, points, stated, real = scattered_people(), design(5), [], []
    exact, people = surfaces(responses, winding, {"model.x": Bounds(0, 1)}, **RULE), people_of(responses)
    for _ in range(5):
        model = emulation(responses, winding, Bounds(0, 1), points, exact=True, **RULE)
        fits = fits_of(model, responses, "scout")
        chosen = next_points(model, fits, verified_errors(model, [], people, fits), 4)
        tested = emulation(
            responses, winding, Bounds(0, 1), points + [("check", own["model.x"]) for own in chosen], True, **RULE
        )
        stated.append(verified_errors(tested, tested.finished("check"), people, fits))
        draws = [model.candidate.space.unit(fit.z) for fit in fits]
        gaps = [
            own.log_likelihood(at) - model.surface(person).log_likelihood(at)
            for own, person, at in zip(exact, people, draws, strict=True)
        ]
        real.append(np.sqrt(np.mean(np.square(gaps), 1)))
        points += [("refinement", own["model.x"]) for own in chosen]
    stated, real = np.array(stated), np.array(real)
    assert real[0].max() > 5 and real[-1].max() < 0.2 and stated[-1].max() < 3
    assert (real < 3 * stated + 0.05).all()


@pytest.mark.parametrize("exact", [True, False])
def test_a_rough_emulator_loses_its_aic_and_the_data_are_not_blamed(exact):
    responses, points = scattered_people(), design(4) + [("check", x) for x in (0.1, 0.45, 0.55, 0.88)]
    model, people = (
        emulation(responses, winding, Bounds(0, 1), points, exact, **(RULE | {"noise": 2.0, "slope": 3.0})),
        people_of(responses),
    )
    fits = fits_of(model, responses)
    errors = verified_errors(model, model.finished("check"), people, fits)
    fits = [replace(fit, shared_error=error) for fit, error in zip(fits, errors, strict=True)]
    search = replace(SEARCH, candidates=(model.candidate,))
    tables = fit_tables(search, responses, {"toy": Fits(fits)}, {"toy": model}, {})
    findings = fit_findings(search, responses, tables, 0)
    said = " ".join([findings.conclusion, *findings.warnings, *findings.notes["toy"]])
    assert errors.mean() > 1 and tables["models"]["held_out_error"][0] >= errors.sum()
    assert tables["comparison"][["aic", "bic"]].isna().all(axis=None) and tables["models"]["aic"].isna().all()
    assert "AIC and BIC are withheld for toy, because a person's log likelihood is uncertain by" in said
    assert ("`chains`" in said) != exact
    assert "undetermined" not in set(tables["estimates"]["verdict"][errors > 1])


@pytest.mark.slow
def test_intervals_allow_for_noisy_simulations():
    """The data alone would fix the parameter far more finely than the simulations can."""
    rng, slopes = np.random.default_rng(0), np.linspace(-2, 2, 8)
    blank, covered, shares = asked(items(8, "function"), 1, CONTINUOUS), [], []
    for true in rng.uniform(0.2, 0.8, 60):
        responses = answered(blank, rng.normal(true * slopes, 0.005))
        model = emulation(
            responses, lambda x: rng.normal(x * slopes, 0.1), Bounds(0, 1), design(16), **(RULE | {"noise": 0.005})
        )
        row = people_table(model.candidate, ["p"], fits_of(model, responses), None).iloc[0]
        covered.append(row.low <= true <= row.high)
        shares.append((row.simulation_share, row.high - row.low))
    share, width = np.median(shares, 0)
    assert np.mean(covered) > 0.8 and share > 0.9 and width < 0.15
