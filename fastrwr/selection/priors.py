"""What the default selector believes before any trial.

The numbers were tuned on the seeds below 1,000 of `bench/studies`, which measures on the others.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastrwr.checks import Array
from fastrwr.kernels.selector_layout import MAX_SQUARED, WINDOW, Prior, term_count, triangle


class Start(NamedTuple):
    """The chances' prior, and where the mixture starts."""

    prior: Prior
    precisions: Array  # of each term's weight
    within: float  # the components' variance, in squared spreads
    successes: float  # what that variance is worth
    anchor: float  # the successes that an action's first mean is worth, over `prior_samples`


def _precisions(
    features: int, constant: float, linear: float, radial: float, square: float = 1, product: float = 1
) -> Array:
    """From the variance of each kind of term's weight."""
    counts = 1, features, 1, features, triangle(features - 1)
    variances: Array = np.repeat([constant, linear, radial, square, product], counts)
    return 1 / variances[: term_count(features)]


def start(features: int, forgets: bool = False) -> Start:
    half = features / 2
    if features > MAX_SQUARED:
        # Among many features, the distance from one example says little.
        prior = Prior(peak=0.45, curvature=2, centring=1, temper=0.15 / half**0.7, patience=2, clip=3.4)
        precisions = _precisions(features, 1, 5.4 if forgets else 1.8, 1.4)
        return Start(prior, precisions, 0.4, min(0.5 * (1 + half**2), WINDOW), 0.05)
    if forgets:
        # Regions that move are less surely where, and as large as, they were taught.
        prior = Prior(
            3 * half**0.7, 10 * half**0.35, centring=0, temper=0.5 / half**0.4, patience=2.3, clip=5
        )
        precisions = _precisions(features, 70, 130 / half**0.4, 3, 150 / half**2, 14 / half**0.7)
    else:
        prior = Prior(6 * half**0.7, 17 * half**0.25, centring=0, temper=1 / half**0.4, patience=1.3, clip=5)
        precisions = _precisions(features, 18, 20 / half**0.4, 6.5, 22 / half**2, 14 / half**0.7)
    return Start(prior, precisions, 0.14, 12 * (1 + half**2), 0.3)


def without_regions(features: int, slope: float) -> tuple[Prior, Array]:
    """For actions that may work anywhere, with a probit whose variance over the contexts is about `slope`."""
    prior = Prior(peak=0, curvature=0, centring=1, temper=0.02, patience=2, clip=3.4)
    return prior, _precisions(features, 1, slope / features, 0.1 * slope, *[0.1 * slope / features] * 2)
