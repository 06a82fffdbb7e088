"""How well a selector would do, estimated from trials in which only one action's outcome is known."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fastrwr import checks
from fastrwr.checks import Array, ArrayLike
from fastrwr.errors import InvalidValueError
from fastrwr.selection import tables
from fastrwr.selection.selector import ActionSelector
from fastrwr.selection.tables import Indices, Label, Table

FOLDS = 5
LEAST_TRIALS = 30  # An estimate needs this many trials' worth of weight.
LEAST_GROUPS = 10
MOST_UNSEEN = 0.25  # The share of its choices of which the table may show nothing.
_Z = 1.96  # 95% of a normal distribution lies within this many standard deviations.


class Estimate(NamedTuple):
    """A mean reward, with its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.1%} (95% interval {self.low:.1%} to {self.high:.1%})"


class Evaluation(NamedTuple):
    """What a table of trials shows. An estimate that the table cannot support is None."""

    selector: Estimate | None
    """Of `best`, on trials that it did not learn from."""
    best_action: Estimate | None
    """Of always taking the one action that did best, likewise chosen without the trials that score it."""
    logged: float
    """The table's own mean reward."""
    reason: str | None
    """Why `selector` is None."""

    def __str__(self) -> str:
        return (
            f"selector: {self.selector or f'no estimate, because {self.reason}'}\n"
            f"always the best single action: {self.best_action or 'no estimate'}\n"
            f"the trials as they were run: {self.logged:.1%}"
        )


class _UnsupportedError(Exception):
    """The table cannot support an estimate."""


def evaluate_selector(
    contexts: ArrayLike,
    actions: Iterable[Label],
    rewards: ArrayLike,
    probabilities: ArrayLike | None = None,
    groups: Iterable[Label] | None = None,
    seed: int | None = 0,
    **options: Any,
) -> Evaluation:
    """Estimate the mean reward of `ActionSelector.from_trials(contexts, actions, rewards, **options).best`.

    Each fifth of the table is scored by a selector that learned from the rest. A trial counts where the
    selector chooses the action that was tried, with weight 1 / probability.

    Args:
        contexts: Shape (n, d).
        actions: The n actions that were tried.
        rewards: Shape (n,), in [0, 1].
        probabilities: The chance that each tried action had of being chosen, shape (n,). Without them
            (or with NaN among them), they are the actions' frequencies, if the table bears that out.
        groups: n labels, such as the object or the person. Trials of one group are held out together,
            so that the estimate is for a new group.
        seed: Of the split.
    """
    x, names, places, tried, gains = Table.read(
        contexts, actions, checks.floats(rewards, "rewards"), options.pop("names", None)
    )
    rows, options["names"] = len(x), names
    chances = _given_chances(probabilities, rows)
    members = np.arange(rows)
    if groups is not None:
        numbers: dict[Label, int] = {}
        members = np.array([numbers.setdefault(group, len(numbers)) for group in tables.labels(groups, rows)])
    # A bad option is an error even where the table supports no estimate.
    ActionSelector.from_trials(x[:1], tried[:1], gains[:1], seed=seed, **options)
    logged = float(gains.mean())
    try:
        if rows < LEAST_TRIALS:
            raise _UnsupportedError(f"the table has {rows} trials, and an estimate needs {LEAST_TRIALS}")
        if members.max() + 1 < LEAST_GROUPS:
            raise _UnsupportedError(f"the table has fewer than {LEAST_GROUPS} groups")
        chances = _frequencies(x, tried) if chances is None else chances
    except _UnsupportedError as error:
        return Evaluation(None, None, logged, str(error))

    folds = np.random.default_rng(seed).permutation(members.max() + 1)[members] % FOLDS
    chosen, single = np.empty(rows, np.intp), np.empty(rows, np.intp)
    for fold in range(FOLDS):
        held, rest = folds == fold, folds != fold
        chosen[held] = ActionSelector.from_trials(x[rest], tried[rest], gains[rest], **options).best(x[held])
        # One success and one failure more keep an action with few, lucky trials from winning.
        wins, trials = (np.bincount(tried[rest], values / chances[rest]) for values in (gains[rest], 1.0))
        single[held] = np.argmax((wins + len(places)) / (trials + 2 * len(places)))
    selector, reason = _estimate((chosen == tried) / chances, gains, members)
    return Evaluation(selector, _estimate((single == tried) / chances, gains, members)[0], logged, reason)


def _given_chances(probabilities: ArrayLike | None, rows: int) -> Array | None:
    if probabilities is None or np.isnan(checks.floats(probabilities, "probabilities")).any():
        return None
    chances = tables.shares(probabilities, "probabilities", (rows,))
    if chances.min() < 1e-100:
        raise InvalidValueError(
            f"the action of row {chances.argmin()} was tried, so its probability is not 0"
        )
    return chances


def _frequencies(x: Array, tried: Indices) -> Array:
    """How often each trial's action was tried: in its own context if contexts repeat, and else overall."""
    _, cells, sizes = np.unique(x, axis=0, return_inverse=True, return_counts=True)
    cells, counts = cells.ravel(), np.bincount(tried)
    if np.median(sizes[cells]) >= 2 * len(counts):
        _, pairs, repeats = np.unique(cells * len(counts) + tried, return_inverse=True, return_counts=True)
        return np.asarray(repeats[pairs] / sizes[cells])
    if _depends_on_context(x, tried):
        raise _UnsupportedError(
            "the action that was tried depends on the context, and the probabilities of those choices are "
            "not given: record them, or choose actions at random"
        )
    return np.asarray(counts[tried] / len(tried))


def _depends_on_context(x: Array, tried: Indices) -> bool:
    """Whether the actions' mean ranks and squared ranks differ by more than chance gives one time in 200."""
    rows, counts = len(x), np.bincount(tried)
    ranks = np.column_stack([np.searchsorted(np.sort(column), column) for column in x.T]) / rows
    ranks -= ranks.mean(axis=0)
    size = x.shape[1]
    pairs = np.triu_indices(size) if rows > 10 * size**2 and size <= 12 else np.diag_indices(size)
    terms = np.hstack([ranks, ranks[:, pairs[0]] * ranks[:, pairs[1]]])
    basis, strengths, _ = np.linalg.svd(terms - terms.mean(axis=0), full_matrices=False)
    basis = basis[:, strengths > 1e-6]
    freedom = basis.shape[1] * (len(counts) - 1)
    if not freedom:
        return False
    # Pillai's trace, against a chi-squared distribution (by Wilson and Hilferty's cube root).
    statistic = rows * sum((np.bincount(tried, column) ** 2 / counts).sum() for column in basis.T)
    variance = 2 / (9 * freedom)
    return bool((statistic / freedom) ** (1 / 3) > 1 - variance + 2.58 * math.sqrt(variance))


def _estimate(weights: Array, gains: Array, members: Indices) -> tuple[Estimate | None, str | None]:
    """The self-normalised importance-weighted mean, or why there is none."""
    mass = weights.sum()
    # The weights average 1 over the choices that the table could have shown.
    unseen = max(0.0, 1 - mass / len(weights))
    if unseen > MOST_UNSEEN:
        return None, f"the table does not show the outcome of about {unseen:.0%} of its choices"
    worth = mass**2 / (weights**2).sum()
    if worth < LEAST_TRIALS:
        return (
            None,
            f"the trials that agree with its choices are worth {worth:.0f}, and it takes {LEAST_TRIALS}",
        )
    value = min(weights @ gains / mass, 1.0)
    variance = (np.bincount(members, weights * (gains - value)) ** 2).sum() / mass**2
    if variance > 1e-20:
        worth = min(worth, value * (1 - value) / variance)
    # Wilson's interval, which stays honest near 0 and 1. What is unseen may all fail, or all succeed.
    middle = (worth * value + _Z**2 / 2) / (worth + _Z**2)
    half = _Z * math.sqrt(worth * value * (1 - value) + _Z**2 / 4) / (worth + _Z**2)
    low, high = (1 - unseen) * (middle - half), (1 - unseen) * (middle + half) + unseen
    return Estimate(float(value), float(max(low, 0.0)), float(min(high, 1.0))), None
