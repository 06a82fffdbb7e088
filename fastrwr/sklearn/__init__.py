"""Estimators for scikit-learn, and conversions to and from its mixtures and gmr's."""

from fastrwr import checks

checks.extra("sklearn", "sklearn")

from fastrwr.sklearn.conversions import from_gmr, from_sklearn, to_gmr, to_sklearn  # noqa: E402
from fastrwr.sklearn.estimators import GaussianMixture, GaussianMixtureRegressor  # noqa: E402

__all__ = ["GaussianMixture", "GaussianMixtureRegressor", "from_gmr", "from_sklearn", "to_gmr", "to_sklearn"]
