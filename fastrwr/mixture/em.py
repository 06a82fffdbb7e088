"""Expectation-maximisation over a table of samples, in constant memory."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from fastrwr import kernels, threads
from fastrwr.checks import Array
from fastrwr.errors import InvalidValueError
from fastrwr.kernels import layout
from fastrwr.kernels.layout import MIN_VARIANCE, Factors
from fastrwr.mixture import factors as algebra
from fastrwr.mixture import packed
from fastrwr.mixture.model import FitSummary

# No component gets narrower than this share of a feature's variance, which ordinary data never meets.
# It lies above the kernel's own floor, which moves with each step and so could undo that step's gain.
_FLOOR = 1e-10
# Where outliers or distant clusters inflate that variance, this share of the local one is the floor.
_LOCAL_FLOOR = 1e-6
# That in turn is never below this share of the whole variance.
_LOWEST_FLOOR = 1e-24
# A constant feature has no variance to go by, and gets this share of its squared value.
_CONSTANT_FLOOR = 1e-6


class Table:
    """Samples (n, d) with optional weights (n,), of any real type and order, and each feature's scale."""

    def __init__(self, samples: Array, weights: Array | None, backend: str) -> None:
        self.samples, self.weights, self.backend = samples, weights, backend
        self.features = samples.shape[1]
        self.rows = len(samples) if weights is None else int(np.count_nonzero(weights))
        # Moments about one of the rows lose no digits to a large offset, and are exactly 0 for a constant.
        origin = np.asarray(samples[0 if weights is None else weights.argmax()], float)
        probe = spherical(origin[None], np.full(self.features, layout.MAX_VALUE))
        sums = self.moments(packed.pack(probe, backend), 1)[1:]
        index = np.arange(self.features)
        first = 1 + index * (index + 3) // 2
        self.total_weight = float(sums[0])
        shift = sums[first] / sums[0]
        self.mean = origin + shift
        variances = sums[first + index + 1] / sums[0] - shift**2
        constant = _CONSTANT_FLOOR * np.where(origin == 0, 1.0, origin**2)
        floors = np.clip(
            _LOCAL_FLOOR * self._local_variances(), _LOWEST_FLOOR * variances, _FLOOR * variances
        )
        # Nor is a component narrower than the spacing of the numbers around it.
        floors = np.where(variances > 0, np.maximum(floors, (1e-15 * self.mean) ** 2), constant)
        self.floors = np.maximum(floors, MIN_VARIANCE)
        self.variances = np.maximum(variances, self.floors)

    def _local_variances(self) -> Array:
        """Each feature's squared spread by the typical gap between values, which ignores outliers."""
        some = slice(None, None, len(self.samples) // 64 + 1)
        rows = self.samples[some] if self.weights is None else self.samples[some][self.weights[some] > 0]
        if not len(rows):
            return np.full(self.features, np.inf)
        gaps = np.sort(np.diff(np.sort(rows.astype(float), axis=0), axis=0, append=np.inf), axis=0)
        ties = (gaps == 0).sum(axis=0)
        middle = np.maximum(ties, (ties + len(gaps) - 2) // 2)
        return np.asarray((gaps[middle, np.arange(self.features)] * len(rows)) ** 2)

    def moments(self, model: Array, components: int, rewards: Array | None = None) -> Array:
        """The E step: the weighted log-likelihood, then each component's sums (`layout.moment_count`)."""
        accumulate = kernels.load(self.backend, "batch", "accumulate")
        width = self.features + (0 if rewards is None else components)

        def run(rows: slice) -> Array:
            sums = np.zeros(1 + components * layout.moment_count(self.features))
            work = np.empty(layout.work_size(components, self.features, len(sums)))
            for part in packed.slices(rows, width):
                x, weights = packed.flat(self.samples, part), packed.flat(self.weights, part)
                if accumulate(model, x, weights, packed.flat(rewards, part), sums, work):
                    packed.refuse(self.samples, "X")
            return sums

        cost = 2 * packed.row_cost(components, self.features)
        first, *others = threads.run(run, threads.split(len(self.samples), cost))
        return sum(others, first)


def spherical(means: Array, variances: Array) -> Factors:
    """Equally weighted components at `means`, shape (K, d), that share the `variances`, shape (d,)."""
    components, features = means.shape
    lower = np.broadcast_to(np.eye(features), (components, features, features))
    return Factors(np.ones(components), means, lower, np.broadcast_to(variances, means.shape))


def iterate(
    table: Table,
    start: Factors,
    rewards: Array | None,
    max_iter: int,
    tol: float,
    progress: Callable[[int, int], object] | None = None,
) -> tuple[Factors, FitSummary]:
    """EM from `start`, until the mean log-likelihood changes by less than `tol`."""
    components = len(start.counts)
    maximise = kernels.load(table.backend, "batch", "maximise")
    model = packed.pack(start, table.backend, floors=table.floors)
    summary = FitSummary(0, False, -math.inf)
    while summary.iterations < max_iter and not summary.converged:
        sums = table.moments(model, components, rewards)
        emptied = maximise(model, sums)
        if emptied < 0:
            raise InvalidValueError("no sample has a reward for a component that is near it")
        likelihood = float(sums[0]) / table.total_weight
        settled = abs(likelihood - summary.log_likelihood) < tol
        # A component that stands for an action keeps its place even if that action never succeeds.
        if emptied and rewards is None:
            refilled = _refill(layout.unpack_mixture(model), table.variances)
            model = packed.pack(refilled, table.backend, floors=table.floors)
            settled = False
        summary = FitSummary(summary.iterations + 1, settled, likelihood)
        if progress:
            progress(components, summary.iterations)
    return layout.unpack_mixture(model), summary


def _refill(factors: Factors, variances: Array) -> Factors:
    """Give each emptied component half of the one that covers the most, split along its longest axis."""
    counts, means, lower, pivots = factors
    scales = np.sqrt(variances)
    standard = algebra.covariances(factors) / scales / scales[:, None]
    for empty in np.flatnonzero(counts == 0):
        donor = np.argmax(counts * np.trace(standard, axis1=1, axis2=2))
        lengths, axes = np.linalg.eigh(standard[donor])
        axis = axes[:, -1] * np.sign(axes[:, -1] @ np.arange(1, len(scales) + 1) or 1)
        offset = 0.5 * np.sqrt(lengths[-1]) * axis * scales
        counts[donor] /= 2
        for array in counts, lower, pivots, standard:
            array[empty] = array[donor]
        means[empty], means[donor] = means[donor] + offset, means[donor] - offset
    return factors
