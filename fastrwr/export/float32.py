"""Whether single precision can hold a model."""

from __future__ import annotations

from typing import NoReturn

import numpy as np

from fastrwr.errors import InvalidValueError
from fastrwr.export.ports import Port
from fastrwr.mixture import factors as algebra

# Rounding to float32 moves a number by 2⁻²⁴ of itself, and so a feature by at most 1/512 of its spread.
MOST_SPREADS = 2.0**15
# Squares of these stay well inside float32, whose range is about 1e±38.
SMALLEST, LARGEST = 1e-12, 1e12


def _refuse(cause: str, remedy: str) -> NoReturn:
    raise InvalidValueError(f"float32 cannot hold this model: {cause}. {remedy}, or use precision='float64'")


@np.errstate(over="ignore", invalid="ignore")  # What overflows is out of range, and is refused as such.
def check(port: Port) -> None:
    """Refuse a model whose answers on the device would be noise, and say which feature is the cause."""
    factors, resolved = port.factors, port.resolved or port.inputs
    spreads = np.linalg.norm(algebra.roots(factors), axis=2)
    sizes, own = abs(factors.means) + spreads, np.sqrt(factors.pivots)
    # A density sees each feature less what the earlier ones predict of it. An output only has to stand
    # out from its own size.
    reach = np.linalg.norm(np.linalg.inv(factors.lower.swapaxes(1, 2)) * sizes[:, :, None], axis=1)
    overall = np.hypot(np.ptp(factors.means, axis=0), spreads.max(axis=0))
    for i in range(factors.means.shape[1]):
        feature = f"feature {port.features[i]!r}"
        if sizes[:, i].max() > LARGEST or own[:, i].min() < SMALLEST:
            _refuse(
                f"{feature} has sizes from {own[:, i].min():.3g} to {sizes[:, i].max():.3g}, "
                f"outside [{SMALLEST:g}, {LARGEST:g}]",
                "Give it another unit or origin",
            )
        spread = spreads[:, i] if i < resolved else np.full(len(sizes), overall[i])
        k = np.argmax(sizes[:, i] / spread)
        if sizes[k, i] > MOST_SPREADS * spread[k]:
            _refuse(
                f"{feature} lies near {factors.means[k, i]:.10g} with a spread of only {spread[k]:.3g}",
                "Subtract an offset from it, here and on the device; leave it out if it hardly varies",
            )
        if i < resolved and (reach[:, i] > MOST_SPREADS * own[:, i]).any():
            _refuse(
                f"within one component, {feature} follows almost exactly from the features before it",
                "Leave it out, centre the features, fit fewer components",
            )
    if not SMALLEST <= factors.counts.sum() <= LARGEST:
        _refuse(f"its sample count is {factors.counts.sum():.3g}", "Give it a count nearer 1")
    if (abs(port.values[np.isfinite(port.values)]) > float(np.finfo(np.float32).max)).any():
        _refuse("one of its numbers is past 3.4e38", "Give its features and settings other units")
