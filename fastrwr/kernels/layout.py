"""How a mixture lies in one flat array, for both backends. `csrc/frwr_tiles.h` mirrors it.

    header      COMPONENTS, FEATURES, INPUTS, LOG_TOTAL
    floors      the least pivot of each feature, padded to a multiple of LANES
    tiles       LANES components each, field by field, so that one vector holds a field of all of them

A tile's fields are COUNT, CONSTANT, and then for each feature i the row

    μ_i, L_i0 … L_i,i−1, D_i, 1 / D_i

where Σ = L D Lᵀ is the square-root-free Cholesky factorisation. Densities are over the first INPUTS
features; a regressor predicts the others. CONSTANT is log(count) plus the log of that Gaussian's
normaliser. Lanes past the last component have a count of zero.
"""

from __future__ import annotations

import functools
import os
from typing import Any, NamedTuple

import numpy as np

from fastrwr import checks
from fastrwr.checks import Array

OK, BAD_SIZE, BAD_VALUE, TOO_FAR = 0, -1, -2, -3

MAX_FEATURES = 64
MAX_COMPONENTS = 1024
# Within these bounds no square or sum of squares overflows.
MAX_VALUE = 1e100
MIN_VARIANCE = 1e-200
# A smaller weight changes no result, and its products would be slow denormal numbers.
MIN_WEIGHT = 1e-100

LANES = 4
BLOCK = 32  # The batch kernels take this many samples at a time.
COMPONENTS, FEATURES, INPUTS, LOG_TOTAL, FLOORS = range(5)
COUNT, CONSTANT, ROWS = 0, LANES, 2 * LANES
RANDOM_SIZE = 4


class Factors(NamedTuple):
    """K Gaussians in d dimensions, with Σ = lower · diag(pivots) · lowerᵀ."""

    counts: Array  # (K,)
    means: Array  # (K, d)
    lower: Array  # (K, d, d), with ones on the diagonal
    pivots: Array  # (K, d)


def first_tile(features: int) -> int:
    return FLOORS + (features + LANES - 1) // LANES * LANES


def tile_size(features: int) -> int:
    return ROWS + LANES * (features * (features + 5) // 2)


def mixture_size(components: int, features: int) -> int:
    return first_tile(features) + (components + LANES - 1) // LANES * tile_size(features)


def moment_count(features: int) -> int:
    """EM's sums for one component: Σw, then for each feature i, Σwδ_i and Σwδ_iδ_0 … Σwδ_iδ_i."""
    return 1 + features * (features + 3) // 2


def work_size(components: int, features: int, moments: int) -> int:
    """A batch kernel's scratch, with room to align it, when it gathers `moments` sums in all."""
    return 8 + BLOCK * (2 * features + components + 1) + 8 * moments


def allocate(size: int) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    spare = np.zeros(size + 8)
    start = -spare.__array_interface__["data"][0] % 64 // 8
    return spare[start : start + size]


@functools.cache
def _fields(features: int) -> tuple[Any, Any, Any, Any]:
    """The fields that hold the means, the pivots and the lower triangle, and that triangle's mask."""
    index = np.arange(features)
    means = ROWS // LANES + index * (index + 5) // 2
    below = index[:, None] > index
    return means, means + index + 1, (means[:, None] + 1 + index)[below], below


def pack_mixture(factors: Factors, inputs: int | None = None, floors: Array | float = MIN_VARIANCE) -> Array:
    """A new flat array. The `prepare` kernel then fills in what derives from the factors."""
    components, features = factors.means.shape
    means, pivots, lower, below = _fields(features)
    rows = np.zeros((-(-components // LANES) * LANES, tile_size(features) // LANES))
    rows[:, pivots] = 1.0
    rows[:components, 0] = factors.counts
    rows[:components, means] = factors.means
    rows[:components, pivots] = factors.pivots
    rows[:components, lower] = factors.lower[:, below]
    model = allocate(mixture_size(components, features))
    model[:LOG_TOTAL] = components, features, inputs or features
    model[FLOORS : FLOORS + features] = floors
    model[first_tile(features) :] = rows.reshape(-1, LANES, rows.shape[1]).swapaxes(1, 2).ravel()
    return model


def snapshot(model: Array) -> Array:
    """A read-only copy, taken with the GIL held so that no update can land in the middle of it."""
    return np.frombuffer(model.tobytes())


def draft(model: Array) -> Array:
    """A copy for a batch to work on, which no other thread can reach. It is taken with the GIL held."""
    copy = allocate(len(model))
    copy.data[:] = model.data
    return copy


def commit(model: Array, finished: Array) -> None:
    """Put a `draft` in the model's place. A memoryview copies with the GIL held, so no reader sees half."""
    model.data[:] = finished.data


def unpack_mixture(model: Array) -> Factors:
    """A copy of the factors of the mixture that `model` starts with."""
    components, features = int(model[COMPONENTS]), int(model[FEATURES])
    means, pivots, lower, below = _fields(features)
    tiles = snapshot(model[first_tile(features) : mixture_size(components, features)])
    width = tile_size(features) // LANES
    rows = tiles.reshape(-1, width, LANES).swapaxes(1, 2).reshape(-1, width)[:components]
    triangles = np.tile(np.eye(features), (components, 1, 1))
    triangles[:, below] = rows[:, lower]
    return Factors(rows[:, 0].copy(), rows.take(means, axis=1), triangles, rows.take(pivots, axis=1))


def random_state(seed: int | None) -> Array:
    """The generator's 64-bit state as four 16-bit words, which float32 also holds exactly.

    The seed is mixed (SplitMix64) so that neighbouring seeds start far apart. None seeds from the system.
    """
    value = int.from_bytes(os.urandom(8)) if seed is None else checks.integer(seed, "seed")
    value += 0x9E3779B97F4A7C15
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        value %= 2**64
        value = (value ^ value >> shift) * factor
    return np.array([value >> 16 * word & 0xFFFF for word in range(RANDOM_SIZE)], float)
