"""The default's start from a table of trials, which may deny that each action has a region of its own."""

from __future__ import annotations

import numpy as np

from fastrwr import kernels
from fastrwr.checks import NOTHING, Array
from fastrwr.kernels.selector_layout import CHANCE, RESPONSIBILITY
from fastrwr.selection.default import Default
from fastrwr.selection.tables import Table

_LEAST_ROWS, _MOST_ROWS = 40, 600
# An action was kept to its own contexts if its mean responsibility for them is this far above the rest.
_APART = 0.3


def _candidates(regional: Default) -> list[Default]:
    """With regions; with chances that change gently; and with chances that hardly change."""
    return [regional, regional.without_regions(1.0), regional.without_regions(0.1)]


def start(table: Table, blank: Default, prior_samples: float, backend: str) -> Default:
    """With no evidence yet, and the prior that best predicts each half of the table from the other half."""
    spare = table.successes()
    candidates = _candidates(blank.anchored(spare, prior_samples))
    if len(table.tried) < _LEAST_ROWS:
        return candidates[0]
    sample = table.take(table.shuffled()[:_MOST_ROWS])
    halves = [sample.take(np.arange(first, len(sample.tried), 2)) for first in (0, 1)]
    errors = np.zeros(len(candidates))
    for known, held in halves, halves[::-1]:
        # An action that one half lacks starts from the whole table.
        groups = [own if len(own) else rest for own, rest in zip(known.successes(), spare, strict=True)]
        states = _candidates(blank.anchored(groups, prior_samples))
        models = [state.learned(known.contexts, known.tried, known.rewards, backend) for state in states]
        # An action that was only tried where it belongs has not shown that it works anywhere else.
        if _kept_apart(_assessed(models[0], held, RESPONSIBILITY, backend), held):
            return candidates[0]
        for i, model in enumerate(models):
            chances = _assessed(model, held, CHANCE, backend)[np.arange(len(held.tried)), held.tried]
            errors[i] += np.sum((chances - held.rewards) ** 2)
    return candidates[errors.argmin()]


def _assessed(model: Array, table: Table, what: int, backend: str) -> Array:
    out, assess = np.empty((len(table.tried), len(table.places))), kernels.load(backend, "selector", "assess")
    for x, row in zip(table.contexts, out, strict=True):
        assess(model, x, NOTHING, 0.0, what, row)
    return out


def _kept_apart(responsibilities: Array, table: Table) -> bool:
    own = table.tried[:, None] == np.arange(len(table.places))
    return any(
        shares[mine].mean() - shares[~mine].mean() > _APART
        for shares, mine in zip(responsibilities.T, own.T, strict=True)
        if mine.any() and not mine.all()
    )
