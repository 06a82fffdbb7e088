"""A posterior, on a dense grid, over where success lies."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fastrwr.checks import Array
from fastrwr.failure.features import Features

TARGETS = np.linspace(-1.5, 1.5, 201)
# Half-widths of the success window, and their prior.
WINDOWS = np.array([0.02, 0.05, 0.11])
WINDOW_PRIOR = np.array([0.2, 0.75, 0.05])
# Trials aim at this middle share of a window. Aiming at all of it leaves gaps between failures,
# each too narrow to attract a later trial and yet wide enough to hide success.
AIM = 0.5
# The scale of a logistic that blurs each edge: execution noise, and a feature that is only nearly right.
BLUR = 0.009
# How often a motion in the window fails, one outside succeeds, and a direction or a ranking is wrong.
UNLUCKY, LUCKY, WRONG_DIRECTION, WRONG_RANK = 0.03, 0.002, 0.07, 0.1
# Only this many of the best rewards are ranked.
RANKED = 12


def _step(distance: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(distance / (2 * BLUR)))


def _inside(distance: Array, share: float = 1) -> Array:
    """The chance of being in each window, at distances (A, B) from the target: shape (windows, A, B)."""
    return _step(share * WINDOWS[:, None, None] - np.abs(distance))


_OVERLAP = _inside(TARGETS[:, None] - TARGETS, AIM)


class GridBelief:
    """For each goal, a distribution over which feature h decides it, its target b, window w and sense.

    A motion with features z meets the goal if |z[h] - b| < w. A failure multiplies the distribution
    by a hole at z, a success by a peak, and a direction by a step.
    """

    def __init__(self, features: Features, goals: int) -> None:
        spread = features.spreads[:, None]
        # Success is near the demonstrations, and most likely between them.
        between = np.maximum(0.7 * features.demonstrated.std(axis=0), 0.05)[:, None]
        targets = sum(
            share * np.exp(-0.5 * (TARGETS / width) ** 2) / width
            for share, width in ((0.75, spread), (0.25, between))
        )
        # Several goals are unlikely all to be about speed.
        weights = (features.weights if goals == 1 else features.tempered)[:, None]
        senses = np.array([features.rising, 1 - features.rising])[..., None]
        # The distribution is the product of (goal, window, h, b) and (goal, sense, h, b).
        self._windows = np.tile(WINDOW_PRIOR[:, None, None] * weights * targets, (goals, 1, 1, 1))
        self._senses = np.tile(senses, (goals, 1, 1, len(TARGETS)))

    def observe(self, features: Array, success: bool, sides: Array | None) -> None:
        """Take in one outcome at `features`, shape (H,), with one of -1, 0, +1 a goal in `sides`."""
        distance = features[:, None] - TARGETS
        inside = _inside(distance)
        peak = LUCKY + (1 - UNLUCKY - LUCKY) * inside
        goals = len(self._windows)
        if success:
            self._windows *= peak
        else:
            over = WRONG_DIRECTION + (1 - 2 * WRONG_DIRECTION) * _step(distance)
            for goal in range(goals):
                side = 0 if sides is None else sides[goal]
                if side:
                    self._senses[goal] *= (over, 1 - over) if side > 0 else (1 - over, over)
                if goals == 1:
                    self._windows[goal] *= 1 - peak
                elif sides is not None and sides.any() and not side:
                    self._windows[goal] *= WRONG_DIRECTION + inside
                else:
                    # Another goal may be the one that was missed.
                    self._windows[goal] *= 1 - (0.7 if side else 1 / goals) * peak
        for factor in (self._windows, self._senses):
            factor /= factor.max(axis=(1, 2, 3), keepdims=True)
            np.maximum(factor, 1e-100, out=factor)

    def log_chance(self, rewarded: Array, rewards: Array) -> Callable[[Array], Array]:
        """A function from features, (N, H), to the log-chance of success, (N,).

        `rewards`, (n,), earned at the features `rewarded`, (n, H), count by their order alone:
        of two motions, the one nearer the target earns more.
        """
        posterior = self._windows * self._senses.sum(axis=1, keepdims=True) * _ranking(rewarded, rewards)
        posterior /= posterior.sum(axis=(1, 2, 3), keepdims=True)
        chance = (posterior @ _OVERLAP).sum(axis=1).reshape(len(posterior), -1)
        starts = len(TARGETS) * np.arange(posterior.shape[2])

        def evaluate(features: Array) -> Array:
            place = np.clip((features - TARGETS[0]) / (TARGETS[1] - TARGETS[0]), 0, len(TARGETS) - 1.001)
            left = place.astype(np.intp)
            place -= left
            left += starts
            each = [(table[left] * (1 - place) + table[left + 1] * place).sum(axis=1) for table in chance]
            return np.asarray(np.log(np.array(each) + 1e-12).sum(axis=0))

        return evaluate


def _ranking(features: Array, rewards: Array) -> Array:
    """The likelihood of the rewards' order, shape (H, targets)."""
    order = np.argsort(-rewards, kind="stable")[:RANKED]
    distances = np.abs(features[order, :, None] - TARGETS)
    likelihood = np.ones((features.shape[1], len(TARGETS)))
    for worse in range(1, len(order)):
        # Each is compared with the next better one, so equal rewards say nothing about each other.
        if (better := int(np.sum(rewards[order] > rewards[order[worse]])) - 1) >= 0:
            likelihood *= WRONG_RANK + (1 - 2 * WRONG_RANK) * _step(
                (distances[worse] - distances[better]) / 2
            )
    return likelihood
