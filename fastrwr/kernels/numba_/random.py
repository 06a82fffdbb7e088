"""The small generator that lives in a model's state: PCG32, the same stream as `frwr_uniform`."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastrwr.kernels.layout import RANDOM_SIZE
from fastrwr.kernels.numba_ import device


@device
def uniform(words: Any) -> float:
    """A number in (0, 1) with 23 random bits, exact in float32. `words` points at `layout.random_state`."""
    state = 0
    for word in range(RANDOM_SIZE):
        state |= np.int64(words[word]) << 16 * word  # type: ignore[assignment]
    following = state * 6364136223846793005 + 1442695040888963407
    for word in range(RANDOM_SIZE):
        words[word] = following >> 16 * word & 0xFFFF
    # The masks make these signed shifts logical ones.
    mixed = ((state >> 18 & 0x3FFFFFFFFFFF) ^ state) >> 27 & 0xFFFFFFFF
    turn = state >> 59 & 31
    bits = (mixed >> turn | mixed << (32 - turn)) & 0xFFFFFFFF
    return ((bits >> 9) + 0.5) / 2**23
