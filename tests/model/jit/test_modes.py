"""Every engine makes the same draws whether its kernels are tuned, plainly compiled or interpreted."""

import numpy as np
import pytest

from tests.support.engines import ENGINES, run_elsewhere, run_engines
from thali.model.jit.mode import MODE, JitMode

# Each of these changes a private part of Numba as another version might, while Thali is imported.
OTHER_NUMBAS = {
    "absent": "import sys; sys.modules['numba.core.imputils'] = None",
    "different": "import numba.core.cgutils as c; c.alloca_once_value = None",
}
EXPECT_PLAIN = """
import sys, warnings, numba, numba.core.cgutils as cgutils, numba.core.imputils as imputils
usual = cgutils.alloca_once_value
numba.njit(lambda: 0)()
{change}
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    from thali.model.jit.mode import MODE
assert MODE == "plain" and "cannot tune" in str(caught[-1].message)
sys.modules["numba.core.imputils"], cgutils.alloca_once_value = imputils, usual
"""


def assert_same(found, names):
    expected = run_engines(names)
    assert found.keys() == expected.keys()
    for name, array in expected.items():
        if array.dtype.kind == "f":
            np.testing.assert_allclose(found[name], array, 1e-9, 1e-12, err_msg=name)
        else:
            np.testing.assert_array_equal(found[name], array, name)


def test_the_pinned_numba_is_tuned():
    assert MODE is JitMode.TUNED


@pytest.mark.parametrize(
    "names", [["ibp", "mixture"], pytest.param(list(ENGINES), marks=pytest.mark.slow)], ids=["two", "all"]
)
def test_interpreted_kernels_make_the_same_draws(tmp_path, names):
    assert_same(run_elsewhere(tmp_path, names, NUMBA_DISABLE_JIT="1"), names)


@pytest.mark.parametrize(
    ("numba", "names"),
    [
        ("different", ["rescorla_wagner_batch"]),
        pytest.param("absent", ["ibp_two_words", "mixture_filter", "irm"], marks=pytest.mark.slow),
    ],
)
def test_plain_njit_serves_where_private_parts_of_numba_fail(tmp_path, numba, names):
    preamble = EXPECT_PLAIN.format(change=OTHER_NUMBAS[numba])
    assert_same(run_elsewhere(tmp_path, names, preamble, THALI_CACHE_DIR=str(tmp_path)), names)
