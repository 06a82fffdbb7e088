"""Checks on action labels and on tables of examples and trials."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastrwr import checks
from fastrwr.checks import Array, ArrayLike, Names
from fastrwr.errors import InvalidValueError
from fastrwr.kernels.layout import MAX_FEATURES, MAX_VALUE
from fastrwr.kernels.selector_layout import MAX_ACTIONS

# A string, a number or a tuple of those: what a model file can hold.
Label: TypeAlias = Any
Indices: TypeAlias = "np.ndarray[Any, np.dtype[np.intp]]"

_FLAGS = (bool, np.bool_)


def label(value: Any) -> Label:
    """`value` as a plain label. JSON turns tuples into lists, which turn back here."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, (tuple, list)):
        return tuple(map(label, value))
    if isinstance(value, (str, int)) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise InvalidValueError(
        f"an action must be a string, a finite number or a tuple of those, but is {value!r}"
    )


def labels(values: Iterable[Label], rows: int) -> list[Label]:
    if isinstance(values, (str, bytes)) or not isinstance(values, Iterable):
        raise InvalidValueError(f"actions must be a list with one label a row, but is {values!r}")
    result = list(values.tolist() if isinstance(values, np.ndarray) else values)
    if not set(map(type, result)) <= {str, int}:
        result = list(map(label, result))
    if len(result) != rows:
        raise InvalidValueError(f"there are {rows} contexts but {len(result)} actions")
    return result


def numbered(actions: Iterable[Label]) -> dict[Label, int]:
    """Each distinct label's place, in order of first appearance."""
    places = {action: k for k, action in enumerate(dict.fromkeys(actions))}
    checks.within_limit(len(places), MAX_ACTIONS, "actions")
    return places


def place(action: Label, places: Mapping[Label, int]) -> int:
    try:
        return places[action]
    except (KeyError, TypeError):
        known = ", ".join(map(repr, places))
        raise InvalidValueError(f"unknown action {action!r}; the actions are {known}") from None


def mask(allowed: Iterable[Label], places: Mapping[Label, int]) -> Array:
    """1 for each action that `allowed` names, and 0 for the others."""
    listed = [allowed] if isinstance(allowed, str) or not isinstance(allowed, Iterable) else list(allowed)
    if not listed:
        raise InvalidValueError("allowed is empty: name at least one action, or pass None for all")
    # Flags would pass for the labels 0 and 1, or for a dict's keys, and so let a forbidden action through.
    first = next(iter(allowed.values())) if isinstance(allowed, dict) else listed[0]
    flags = isinstance(first, _FLAGS) and not isinstance(next(iter(places)), bool)
    if flags or (len(listed) == len(places) > 2 and all(value in (0, 1) for value in listed)):
        raise InvalidValueError(f"allowed must list the possible actions, not flag each one: {allowed!r}")
    result = np.zeros(len(places))
    for action in listed:
        result[place(action, places)] = 1.0
    return result


def indices(actions: list[Label], places: Mapping[Label, int]) -> Indices:
    for action in dict.fromkeys(actions):
        place(action, places)
    return np.fromiter(map(places.__getitem__, actions), np.intp, len(actions))


def contexts(value: ArrayLike) -> Array:
    """Shape (n, d), with at least one row. A flat list is n contexts of one feature."""
    shape = checks.shape(value, "contexts")
    if len(shape) not in (1, 2) or 0 in shape:
        raise InvalidValueError(f"contexts must have shape (rows, features), but has {shape}")
    checks.within_limit(math.prod(shape[1:]), MAX_FEATURES, "features")
    return checks.bounded(value, "contexts", -MAX_VALUE, MAX_VALUE).reshape(shape[0], -1)


def shares(value: ArrayLike, what: str, shape: tuple[int, ...]) -> Array:
    """Values in [0, 1], of this shape."""
    array = np.atleast_1d(checks.floats(value, what))
    if array.shape != shape:
        raise InvalidValueError(f"{what} must have shape {shape}, but has {array.shape}")
    return checks.bounded(array, what, 0, 1)


class Table(NamedTuple):
    """Checked examples or trials. An example's reward is 1."""

    contexts: Array  # (n, d)
    names: Names
    places: dict[Label, int]
    tried: Indices  # (n,), each row's place
    rewards: Array  # (n,)

    @classmethod
    def read(
        cls, rows: ArrayLike, actions: Iterable[Label], rewards: ArrayLike | None, names: Iterable[str] | None
    ) -> Table:
        """A data frame's columns give the names, or are put in the order of `names` if they bear them."""
        x, columns = contexts(rows), checks.column_names(rows)
        count, size = x.shape
        known = checks.names(columns if names is None else names, size)
        if known and set(known) == set(columns or ()):
            x = checks.samples(rows, size, known, "contexts", "selector")
        actions = labels(actions, count)
        places = numbered(actions)
        gains = np.ones(count) if rewards is None else shares(rewards, "rewards", (count,))
        return cls(x, known, places, indices(actions, places), gains)

    def take(self, rows: Indices) -> Table:
        return self._replace(contexts=self.contexts[rows], tried=self.tried[rows], rewards=self.rewards[rows])

    def shuffled(self) -> Indices:
        """The rows in an order that is mixed, and the same every time."""
        return np.random.default_rng(0).permutation(len(self.tried))

    def successes(self) -> list[Array]:
        """For each action, the contexts in which it earned at least half of its best reward.

        For one that has never worked, those are all in which it was tried.
        """
        groups = (np.flatnonzero(self.tried == k) for k in self.places.values())
        return [
            self.contexts[rows[self.rewards[rows] >= self.rewards[rows].max(initial=0) / 2]]
            for rows in groups
        ]


def by_action(rewards: ArrayLike, rows: tuple[int, ...], places: Mapping[Label, int]) -> Array:
    """One reward an action, shape (*rows, K). Columns that bear the actions' labels go in their order."""
    array = shares(rewards, "rewards", (*rows, len(places)))
    header = getattr(rewards, "columns", getattr(rewards, "index", None))
    given = list(header) if isinstance(header, Iterable) else []
    if set(given) == set(places):
        return array.take([given.index(action) for action in places], axis=-1)
    if any(isinstance(name, str) and name in places for name in given):
        raise InvalidValueError(f"rewards has the columns {given}, but the actions are {list(places)}")
    return array


def per_feature(value: ArrayLike, what: str, features: int, low: float) -> Array:
    """One number, or one a feature, as shape (d,)."""
    array = checks.bounded(value, what, low, MAX_VALUE)
    if array.shape not in ((), (features,)):
        raise InvalidValueError(f"{what} must be one number or {features}, but has shape {array.shape}")
    return np.full(features, array)


def periods(value: ArrayLike | Mapping[str, float] | None, features: int, names: Names) -> Array:
    """Each feature's period, shape (d,), and 0 where it does not wrap."""
    if isinstance(value, Mapping):
        if unknown := [name for name in value if name not in (names or ())]:
            raise InvalidValueError(f"periods has {unknown[0]!r}, but the features' names are {names}")
        value = [value.get(name) for name in names or [""] * features]
    if isinstance(value, (list, tuple)):
        value = [0.0 if period is None else period for period in value]
    result = per_feature(0.0 if value is None else value, "periods", features, 0.0)
    checks.bounded(result[result > 0], "periods", 1 / MAX_VALUE, MAX_VALUE)
    return result
