from collections import Counter

import numpy as np
import pytest

from tests.support.forms import Structure, structures
from tests.support.montecarlo import assert_counts
from thali.model.forms.graph import FORMS
from thali.model.forms.prior import draw_graph, list_shapes, log_normalisers, log_weights


def test_the_counts_of_structures_are_the_known_ones():
    partition, chain, ring, tree = (np.exp(log_weights(shape, 5, 1.0)) for shape in list_shapes(5)[:4])
    assert partition == pytest.approx([1, 15, 25, 10, 1])
    assert chain / partition == pytest.approx([1, 1, 3, 12, 60])
    assert ring / partition == pytest.approx([1, 1, 1, 3, 12])
    assert tree / partition == pytest.approx([1, 1, 1, 3, 15])


@pytest.mark.parametrize("form", FORMS)
def test_draws_follow_the_enumerated_prior(form):
    entities, theta, draws, rng = 4, 0.6, 2500, np.random.default_rng(0)
    law = Counter()
    for structure, prior in structures(form, entities, theta):
        law[structure.signature] += prior
    (shape,) = (shape for shape in list_shapes(entities) if FORMS[shape.form] == form)
    found = Counter(Structure.of(draw_graph(shape, entities, theta, 1.0, rng)).signature for _ in range(draws))
    assert found.keys() <= law.keys()
    assert_counts([found[signature] for signature in law], draws, list(law.values()))


@pytest.mark.parametrize("form", ["grid", "cylinder"])
def test_a_form_shares_its_prior_among_its_sizes(form):
    law = Counter()
    for structure, prior in structures(form, 5, 0.7):
        law[structure.clusters] += prior
    found, of_form = Counter(), log_normalisers(5, 0.7)[1][FORMS.index(form)]
    for shape in (shape for shape in list_shapes(5) if FORMS[shape.form] == form):
        for columns, weight in enumerate(log_weights(shape, 5, 0.7), 1):
            found[columns * shape.rows] += np.exp(weight - of_form)
    assert dict(+found) == pytest.approx(dict(law))
