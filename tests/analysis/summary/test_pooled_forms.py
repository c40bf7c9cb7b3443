"""The pooling of each chain's bounds on the forms' log evidence."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import expit, softmax
from scipy.stats import norm

from tests.support.analysis.runs import Task, make_run, make_study, summary
from thali.analysis.summary.findings import list_warnings


def chains(*bounds):
    """Each chain has the lower and upper bounds of a ring, and those of a tree."""
    for chain, own in enumerate(bounds):
        figures = {"form": softmax(np.mean(own, 1)), "log_evidence": np.mean(own, 1), "log_evidence_gap": np.diff(own)}
        named = {
            f"{what} {form}": value
            for what, values in figures.items()
            for form, value in zip(("ring", "tree"), values.ravel(), strict=True)
        }
        yield Task(chain=chain, estimates=named)


def pooled(*bounds):
    return summary(list(chains(*bounds)))["forms"].set_index("form")


def test_a_mode_that_most_chains_missed_still_wins():
    missed, found = [(-400, -390), (-100, -98)], [(-10, -6), (-100, -98)]
    tables = summary(list(chains(missed, found, missed, found, missed)))
    forms, means = tables["forms"].set_index("form"), tables["posterior"].set_index("quantity")["mean"]
    assert forms["log_evidence"].tolist() == pytest.approx([-8, -99]) and forms["n_missed"].tolist() == [3, 0]
    assert means[["form ring", "form tree", "log_evidence ring"]].tolist() == pytest.approx([1, 0, -8])
    assert not forms["in_doubt"].any()


def test_a_winner_that_only_one_chain_found_is_in_doubt():
    run = make_run(list(chains([(-400, -390), (-100, -98)], [(-10, -6), (-100, -98)])), make_study())
    assert run.table("forms", None)["in_doubt"].tolist() == [True, False]
    assert any("only one chain found" in warning for warning in list_warnings(run))


def test_a_loose_lower_bound_does_not_drag_a_tight_one_down():
    ring = pooled([(-100, 20), (0, 0)], [(10, 20), (0, 0)]).loc["ring"]
    assert (ring["log_evidence"], ring["gap"]) == pytest.approx((15 - np.log(2) / 2, 10 + np.log(2)))


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize(("gap", "in_doubt"), [(0.4, False), (4, True), (-2, True)])
def test_the_gap_that_all_chains_share_is_in_the_errors(count, gap, in_doubt):
    forms = pooled(*[[(-10 - gap / 2, -10 + gap / 2), (-11.4, -11.4)]] * count)
    assert forms["behind"].tolist() == pytest.approx([0, 1.4]) and forms["in_doubt"].tolist() == [False, in_doubt]
    variance = quad(lambda z: norm.pdf(z) * (expit(1.4 + z * gap / 2) - expit(1.4)) ** 2, -8, 8)[0]
    assert forms["probability_mcse"].tolist() == pytest.approx([np.sqrt(variance)] * 2, rel=0.05)
