"""The self-test's cases: inputs, Python's answers, and how far a sound build may stray from them."""

from __future__ import annotations

import copy
from typing import NamedTuple

import numpy as np

from fastrwr.checks import Array
from fastrwr.export.ports import Port
from fastrwr.mixture import Mixture

CASES = 12
# Twins get inputs that are off by this many roundings. How far their answers move widens the tolerance.
_TWINS, _ROUNDINGS = 6, 8


class Cases(NamedTuple):
    """One row a case."""

    given: Array
    expected: Array
    tolerances: Array


def cases(port: Port, precision: str) -> Cases:
    generator = np.random.default_rng(0)
    mixture = Mixture._from_factors(port.factors, None, port.model.backend)
    samples = mixture.sample(CASES)[:, : port.inputs].astype(precision).astype(float)
    given = port.given(samples, generator)

    def answers(rows: Array) -> Array:
        model = copy.copy(port.model)
        return np.array([np.hstack(port.answer(model, row)) for row in rows], float)

    expected = answers(given)
    tolerances = np.tile(port.tolerances(expected, precision), (CASES, 1))
    sizes = abs(given[:, : port.inputs]) + given[:, : port.inputs].std(axis=0)
    moved = np.zeros_like(expected)
    for _ in range(_TWINS):
        rows = given.copy()
        rows[:, : port.inputs] += generator.normal(0, _ROUNDINGS * float(np.finfo(precision).eps) * sizes)
        moved = np.maximum(moved, abs(answers(rows) - expected))
    return Cases(given, expected, tolerances + 2 * moved)
