"""Each model has a colour of its own, and keeps it from chart to chart. All people are simulated."""

import numpy as np
from matplotlib.colors import to_hex
from scipy.special import expit

from tests.support.fitting.worlds import CHOICE, asked, candidate, forecasts, tables_of, trials
from thali.analysis.fitting.bounds import Bounds
from thali.analysis.report.fitting_charts import scores
from thali.analysis.report.groups import group_sections


def test_nine_models_have_the_same_nine_colours_in_charts_that_order_them_differently():
    rng = np.random.default_rng(0)
    odds = rng.normal(0, 2, (9, 30))
    responses = asked(trials(30), 3, CHOICE, 1.0 * (rng.random(90) < np.tile(expit(odds[0]), 3)), hold_out="past")
    rule = {"gamma": Bounds(0.1, 10, log=True), "lapse": Bounds(0, 0.5)}
    models = [(candidate(name=f"m{number}", **rule), forecasts(own)) for number, own in enumerate(odds)]
    tables, search = tables_of(responses, *models)
    order = tables["models"]["model"].tolist()
    tables["model_frequencies"] = tables["model_frequencies"].set_index("model").loc[order[::-1]].reset_index()
    dots = scores(tables["comparison"], order, {}).figure.axes[0].lines[:9]
    bars = group_sections(search, responses, tables)[0].values["picture"].figure.axes[0].patches
    colours = [to_hex(own.get_color()) for own in dots]
    assert len(set(colours)) == 9
    assert [to_hex(bar.get_facecolor()) for bar in bars] == colours[::-1]
