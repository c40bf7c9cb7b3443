"""Sums and products kept in parts, against NumPy's."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thali.model.features.general.reductions import dot_at, log_product, sum_at
from thali.model.jit.decorators import entry


@entry
def reduce(factors, weights, places):
    return sum_at(weights, places), dot_at(weights, weights, places), log_product(factors)


@settings(deadline=None, derandomize=True)
@given(st.lists(st.floats(-149, 149), min_size=1, max_size=70), st.integers(0, 2**32))
def test_the_parts_add_up_at_any_length_and_size(exponents, seed):
    rng, factors = np.random.default_rng(seed), 10.0 ** np.array(exponents)
    weights, places = rng.normal(size=len(factors)), rng.integers(len(factors), size=len(factors), dtype=np.uint32)
    expected = weights[places].sum(), weights @ weights[places], np.log(factors).sum()
    assert reduce(factors, weights, places) == pytest.approx(expected, abs=1e-9)
