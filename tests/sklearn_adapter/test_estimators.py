import numpy as np
import pandas as pd
import pytest
import sklearn.mixture
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from fastrwr import InvalidValueError
from fastrwr.sklearn import GaussianMixture, GaussianMixtureRegressor, from_sklearn, to_sklearn

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(600, 2)) + RANDOM.choice([-6, 0, 6], (600, 1))
START = {"weights_init": [0.2, 0.3, 0.5], "means_init": X[:3], "precisions_init": [np.eye(2)] * 3}


@pytest.mark.parametrize("kind", [GaussianMixture, GaussianMixtureRegressor])
def test_scikit_learns_own_checks_pass(kind, backend):
    check_estimator(kind(backend=backend), on_skip=None)
    check_dataframe_column_names_consistency(kind.__name__, kind(backend=backend))


def test_from_one_start_the_fit_is_scikit_learns(backend):
    options = {**START, "max_iter": 5, "tol": 0}
    with pytest.warns(ConvergenceWarning):
        ours = GaussianMixture(3, backend=backend, **options).fit(X)
    with pytest.warns(ConvergenceWarning):
        theirs = sklearn.mixture.GaussianMixture(3, reg_covar=0, **options).fit(X)
    for name in (
        "weights_",
        "means_",
        "covariances_",
        "precisions_",
        "precisions_cholesky_",
        "n_iter_",
        "lower_bound_",
    ):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9, err_msg=name)
    for name in ("predict", "predict_proba", "score_samples", "score", "bic", "aic"):
        np.testing.assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(X), atol=1e-9, err_msg=name)


def test_a_weight_counts_as_copies():
    weights = RANDOM.integers(0, 4, len(X))
    weighted = GaussianMixture(3, **START).fit(X, sample_weight=weights)
    copied = GaussianMixture(3, **START).fit(X.repeat(weights, axis=0))
    np.testing.assert_allclose(weighted.covariances_, copied.covariances_, atol=1e-9)


def test_batches_give_the_moments_of_the_whole():
    weights = RANDOM.uniform(0, 2, len(X))
    model = GaussianMixture()
    for rows in np.split(np.arange(len(X)), [50, 51, 300]):
        model.partial_fit(X[rows] + 1e6, sample_weight=weights[rows])
    np.testing.assert_allclose(model.covariances_[0], np.cov(X.T, aweights=weights, bias=True), rtol=1e-8)


def test_batches_come_close_to_one_fit():
    model = GaussianMixture(3, random_state=0)
    for batch in np.split(X, 10):
        model.partial_fit(batch)
    assert model.score(X) == pytest.approx(GaussianMixture(3, random_state=0).fit(X).score(X), abs=0.01)


def test_a_grid_search_over_a_pipeline_finds_the_clusters_and_the_curve():
    pipeline = make_pipeline(StandardScaler(), GaussianMixture(random_state=0))
    search = GridSearchCV(pipeline, {"gaussianmixture__n_components": [1, 2, 3]}, cv=3).fit(X)
    assert search.best_params_ == {"gaussianmixture__n_components": 3}
    pipeline = make_pipeline(StandardScaler(), GaussianMixtureRegressor(random_state=0))
    search = GridSearchCV(pipeline, {"gaussianmixtureregressor__n_components": [1, 4]}, cv=3)
    assert search.fit(X[:, :1], np.abs(X[:, 0])).best_score_ > 0.95


def test_one_component_is_least_squares():
    y = X @ [[1, 2], [3, -1]] + RANDOM.normal(0, 0.5, X.shape)
    mean, spread = (
        GaussianMixtureRegressor(1)
        .fit(X[:99], y[:99])
        .partial_fit(X[99:], y[99:])
        .predict(X, return_std=True)
    )
    np.testing.assert_allclose(mean, LinearRegression().fit(X, y).predict(X), atol=1e-3)
    np.testing.assert_allclose(spread[0], (y - mean).std(axis=0), rtol=1e-2)


def test_samples_come_with_their_components():
    model = GaussianMixture(3, random_state=0).fit(X)
    draws, components = model.sample(2000)
    assert (model.predict(draws) == components).mean() > 0.99
    assert model.score(draws) == pytest.approx(
        model.score(to_sklearn(model.mixture_).sample(2000)[0]), abs=0.2
    )


@pytest.mark.parametrize(
    "option",
    [
        {"covariance_type": "diag"},
        {"reg_covar": 1e-6},
        {"init_params": "random"},
        {"verbose": 1},
        {"means_init": X[:1]},
    ],
)
def test_an_unsupported_option_is_refused_by_name_and_keeps_the_old_fit(option):
    model = GaussianMixture().fit(X)
    score = model.score(X)
    with pytest.raises(InvalidValueError, match=f"{next(iter(option))}.* not supported"):
        model.set_params(**option).fit(X[:, :1])
    assert model.score(X) == score


def test_every_option_of_scikit_learns_has_its_name_here():
    assert set(sklearn.mixture.GaussianMixture().get_params()) <= set(GaussianMixture().get_params())


def test_an_estimators_own_mixture_is_copied(backend):
    model = GaussianMixture(3, random_state=0).fit(X)
    score, mixture = model.score(X), from_sklearn(model, backend=backend)
    assert (mixture.backend, mixture.counts.sum()) == (backend, pytest.approx(len(X)))
    mixture.update([50, 50])
    assert model.score(X) == score


def test_column_names_reach_the_models():
    frame = pd.DataFrame(X, columns=["pitch", "yaw"])
    assert GaussianMixture().fit(frame).mixture_.names == ("pitch", "yaw")
    regressor = GaussianMixtureRegressor(1).fit(frame[["pitch"]], frame[["yaw"]]).regressor_
    assert (regressor.input_names, regressor.output_names) == (("pitch",), ("yaw",))
