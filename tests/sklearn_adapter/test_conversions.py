import gmr
import numpy as np
import pandas as pd
import pytest
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture

from fastrwr import InvalidValueError, fit_mixture
from fastrwr.sklearn import from_gmr, from_sklearn, to_gmr, to_sklearn

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 3)) @ RANDOM.normal(size=(3, 3)) + RANDOM.choice([-4, 4], (300, 1))


@pytest.mark.parametrize("components", [2, 3])
@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-2)])
def test_each_covariance_type_keeps_its_densities(components, kind, dtype, tolerance, backend):
    theirs = GaussianMixture(components, covariance_type=kind, random_state=0).fit(X.astype(dtype))
    ours = from_sklearn(theirs, backend=backend)
    np.testing.assert_allclose(ours.log_density(X), theirs.score_samples(X), atol=tolerance)


def test_scikit_learn_takes_a_mixture_with_its_names():
    frame = pd.DataFrame(X, columns=list("abc"))
    ours = fit_mixture(frame, 2)
    theirs = to_sklearn(ours)
    np.testing.assert_allclose(theirs.score_samples(frame), ours.log_density(X), atol=1e-9)
    assert theirs.bic(frame) == pytest.approx(ours.bic(X))
    assert from_sklearn(theirs).names == ("a", "b", "c")
    assert theirs.set_params(warm_start=True).fit(frame).score(frame) >= ours.log_density(X).mean() - 1e-6


def test_gmr_both_ways(backend):
    theirs = gmr.GMM(2, random_state=0).from_samples(X)
    ours = from_gmr(theirs, backend=backend)
    np.testing.assert_allclose(ours.log_density(X), np.log(theirs.to_probability_density(X)), atol=1e-9)
    np.testing.assert_allclose(
        to_gmr(ours).predict([0], X[:9, :1]), ours.regressor([0]).mean(X[:9, :1]), atol=1e-9
    )


def test_what_is_no_fitted_mixture_is_refused():
    for convert, model in [
        (from_sklearn, GaussianMixture()),
        (from_sklearn, BayesianGaussianMixture().fit(X)),
        (from_gmr, gmr.GMM(2)),
        (to_sklearn, GaussianMixture().fit(X)),
        (to_gmr, None),
    ]:
        with pytest.raises(InvalidValueError, match="not"):
            convert(model)
