import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

from fastrwr import InvalidValueError
from fastrwr.donut import donut_density, donut_ratios


def test_ratios_match_the_reference(reference):
    for row in reference["donut_ratios"]:
        expected = row["r_alpha"], row["r_beta"]
        assert donut_ratios(row["dimensions"], row["exploration"]) == pytest.approx(expected, abs=1e-9)


def test_density_is_the_difference_of_two_scipy_gaussians(backend):
    mean, covariance = np.array([1.0, -2.0]), np.array([[2.0, 0.6], [0.6, 0.5]])
    x = np.random.default_rng(0).normal(size=(50, 2)) * 3
    outer, inner = (
        stats.multivariate_normal(mean, covariance / r**2).pdf(x) for r in donut_ratios(2, 0.7, 3, 4)
    )
    found = donut_density(x, mean, covariance, 0.7, 3, 4, backend=backend)
    np.testing.assert_allclose(found, 3 * outer - 2 * inner, rtol=1e-9)


@pytest.mark.parametrize("dimensions", [1, 2, 7, 32])
@pytest.mark.parametrize(("gamma", "width"), [(2, 6), (1.2, 3), (20, 10)])
def test_the_ends_have_the_height_and_width_that_the_paper_defines(dimensions, gamma, width):
    radii = np.linspace(0, 12, 1201)
    line, mean, identity = radii[:, None] * np.eye(dimensions)[0], np.zeros(dimensions), np.eye(dimensions)
    closed, opened = (donut_density(line, mean, identity, end, gamma, width) for end in (0, 1))
    assert closed[0] == pytest.approx((2 * np.pi) ** (-dimensions / 2), rel=1e-9, abs=0)
    assert closed.argmax() == 0
    assert opened[0] <= 1e-10 * opened.max()
    assert radii[opened.argmax()] == pytest.approx(width)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 32), st.floats(0, 1), st.floats(1.01, 100), st.floats(0.1, 100))
def test_a_donut_is_non_negative_and_integrates_to_one(dimensions, exploration, gamma, width):
    alpha, beta = donut_ratios(dimensions, exploration, gamma, width)
    # The inner Gaussian is never the higher one, so it is not clipping that keeps the density non-negative.
    assert (gamma - 1) * (beta / alpha) ** dimensions <= gamma * (1 + 1e-12)
    radii = np.geomspace(1e-7 / beta, 14 / alpha, 4001)
    line = radii[:, None] * np.eye(dimensions)[0]
    density = donut_density(line, np.zeros(dimensions), np.eye(dimensions), exploration, gamma, width)
    sphere = 2 * np.pi ** (dimensions / 2) / special.gamma(dimensions / 2)
    assert density.min() >= 0
    assert integrate.simpson(density * sphere * radii**dimensions, x=np.log(radii)) == pytest.approx(
        1, abs=1e-5
    )


def test_one_dimension_takes_numbers_and_a_list_of_points():
    several = donut_density([0.0, 1.0, 2.0], 1.0, 0.25, 0.5)
    assert several.shape == (3,)
    assert donut_density(2.0, 1.0, 0.25, 0.5) == pytest.approx(several[0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: donut_ratios(0, 0.5), "dimensions"),
        (lambda: donut_ratios(1, 1.5), "exploration"),
        (lambda: donut_ratios(1, 0.5, gamma=1), "gamma"),
        (lambda: donut_density([0, 0], [0, 0], 1.0, 0.5), "covariance"),
        (lambda: donut_density(np.nan, 0, 1, 0.5), "finite"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(InvalidValueError, match=message):
        call()
