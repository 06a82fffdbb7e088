"""The Gaussian mixture core that both papers' methods stand on."""

from fastrwr.mixture.fitting import fit_mixture
from fastrwr.mixture.model import FitSummary, Mixture
from fastrwr.mixture.regression import Regressor

__all__ = ["FitSummary", "Mixture", "Regressor", "fit_mixture"]
