import math

import numba
import numpy as np
import pytest

from fastrwr.kernels import layout
from fastrwr.kernels.numba_ import simd
from fastrwr.kernels.numba_.random import uniform


def lanewise(function, x):
    @numba.njit
    def apply(values):
        for i in range(0, len(values), layout.LANES):
            simd.store(values, i, function(simd.load(values, i)))
        return values

    return apply(x.copy())


def test_exp_and_log_are_within_a_few_units_in_the_last_place():
    x = np.linspace(-699, 709, 100_000)
    np.testing.assert_array_max_ulp(lanewise(simd.exp, x), np.exp(x), 2)
    positive = np.concatenate([np.exp(x), np.linspace(0.5, 2, 10_000)])
    np.testing.assert_array_max_ulp(lanewise(simd.log, positive), np.log(positive), 4)
    assert lanewise(simd.exp, np.array([0, -701, -math.inf, math.nan])).tolist() == [1, 0, 0, 0]


def test_the_generator_is_uniform_and_follows_its_seed():
    @numba.njit
    def draws(words):
        return np.array([uniform(words) for _ in range(50_000)])

    from scipy.stats import kstest

    first, again, other = (draws(layout.random_state(seed)) for seed in (0, 0, 1))
    assert kstest(first, "uniform").pvalue > 0.01
    assert np.array_equal(first, again)
    assert np.corrcoef([first[1:], first[:-1], other[1:]]) == pytest.approx(np.eye(3), abs=0.02)
