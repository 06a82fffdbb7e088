"""Tables of numbers and tables of trials."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fastrwr import storage
from fastrwr.checks import Array, Names
from fastrwr.readers.formats import open_source
from fastrwr.readers.headers import folded, is_counter, is_plain_time, words
from fastrwr.readers.layout import unescaped
from fastrwr.readers.source import Choice, Source, listed, option

OUTCOMES = {
    **dict.fromkeys(("true", "yes", "y", "success", "succeeded", "successful", "pass", "passed", "ok"), 1.0),
    **dict.fromkeys(("false", "no", "n", "failure", "failed", "unsuccessful", "fail"), 0.0),
}
# A numbered action that has been through a table of floats comes back as '1.0'.
_WHOLE = r"^(-?\d+)\.0$"
_ACTION_WORDS = {"action", "actions", "strategy", "skill", "primitive", "planner", "policy"}
_REWARD_WORDS = {"reward", "rewards", "success", "succeeded", "successful", "outcome", "result", "worked"}


@dataclass(frozen=True, eq=False)
class Table:
    """Numbers, shape (n, d), and their column names. It goes wherever a data frame does."""

    values: Array
    names: Names

    @property
    def columns(self) -> Names:
        return self.names

    def __len__(self) -> int:
        return len(self.values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype) if copy else np.asarray(self.values, dtype)


@dataclass(frozen=True, eq=False)
class Trials:
    """One trial a row: `contexts` (n, d) with their `names`, n `actions`, and `rewards` (n,) in [0, 1]."""

    contexts: Array
    actions: list[Any]
    rewards: Array
    names: Names

    def __len__(self) -> int:
        return len(self.actions)


def read_table(
    path: storage.PathLike,
    columns: Choice | None = None,
    *,
    index: int | None = None,
    topic: str | None = None,
) -> Table:
    """The `columns` of a file as finite numbers: by default, every named column that holds numbers.

    `columns` is a name, a pattern such as "q*", a position from 0, or a list of these. `index` takes one
    recording of a 3-D NumPy array, whose recordings are otherwise joined; `topic` is for ROS bags.
    """
    source = open_source(path, index=index, topic=topic, join=True)
    chosen = (
        source.remaining(lambda _: False, "columns") if columns is None else source.choose(columns, "columns")
    )
    return Table(source.numbers(chosen, "columns"), tuple(chosen.values()) if source.named else None)


def read_trials(
    path: storage.PathLike,
    context: Choice | None = None,
    *,
    action: str | int | None = None,
    reward: str | int | None = None,
    taught: bool = False,
    labels: Iterable[Hashable] | None = None,
) -> Trials:
    """A table with one trial a row: what was sensed, which action was tried, and how it went.

    The `action` and `reward` columns are found by their usual names, and the `context` is every other column
    of numbers but clocks and row counters. With `taught`, there is no reward column: each row is a success.
    Actions are text, and spellings that differ only in case or spacing are one action. With `labels`, such as
    a selector's `actions`, each must be one of those, and comes back as that very label.
    """
    source = open_source(path, verbatim=True)
    action_column = _find(source, action, "action", _ACTION_WORDS)
    if action_column is None:
        raise source.error(f"which of {listed(source.names)} is the action? Choose with {option('action')}")
    reward_column = _find(source, reward, "reward", _REWARD_WORDS)
    if taught and reward_column is not None:
        raise source.error(
            f"column {source.names[reward_column]!r} holds outcomes: leave out {option('taught')}"
        )

    def is_bookkeeping(column: int) -> bool:
        name = source.names[column]
        return (
            column in (action_column, reward_column)
            or is_plain_time(name)
            or (source.named and is_counter(name))
        )

    chosen = (
        source.remaining(is_bookkeeping, "context") if context is None else source.choose(context, "context")
    )
    if reward_column in chosen or action_column in chosen or action_column == reward_column:
        raise source.error("the context, the action and the reward must be different columns")
    if reward_column is None and not taught:
        suspects = [
            name
            for i, name in enumerate(source.names)
            if not is_bookkeeping(i)
            and (context is None or i not in chosen)
            and (not source.numeric[i] or source.parsed(i).is_between(0, 1).all())
        ]
        if suspects:
            raise source.error(
                f"no column is named as the outcome, and {listed(suspects)} could be it. Choose it with "
                f"{option('reward')}, or say with taught=True (--taught) that every row is a success"
            )
    return Trials(
        source.numbers(chosen, "context"),
        _actions(source, action_column, labels),
        np.ones(source.frame.height) if reward_column is None else _rewards(source, reward_column),
        tuple(chosen.values()) if source.named else None,
    )


def _find(source: Source, choice: str | int | None, argument: str, usual: set[str]) -> int | None:
    if choice is not None:
        return source.choose_one(choice, argument)
    plain = [set(words(name)) - {"is", "name", "id", "label"} for name in source.names]
    return source.recognise([i for i, found in enumerate(plain) if found and found <= usual], argument)


def _actions(source: Source, column: int, labels: Iterable[Hashable] | None) -> list[Any]:
    cells = source.text(column)
    cells = cells.str.replace(_WHOLE, "${1}")
    exact = {} if labels is None else {re.sub(_WHOLE, r"\1", str(label)): label for label in labels}
    known = {folded(text): label for text, label in reversed(exact.items())}
    meaning = {}
    for cell in cells.unique(maintain_order=True):
        text = " ".join(unicodedata.normalize("NFC", unescaped(cell)).split())
        if not text or (labels is not None and folded(text) not in known):
            wanted = "an action" if labels is None else f"one of the actions {listed(exact)}"
            raise source.bad_cell((cells == cell).arg_true()[0], column, wanted)
        meaning[cell] = exact[text] if text in exact else known.setdefault(folded(text), text)
    return [meaning[cell] for cell in cells.to_list()]


def _rewards(source: Source, column: int) -> Array:
    typed = (
        source.text(column).str.to_lowercase().replace_strict(OUTCOMES, default=None, return_dtype=pl.Float64)
    )
    rewards: Array = source.parsed(column).fill_null(typed).to_numpy(writable=True)
    valid = (rewards >= 0) & (rewards <= 1)
    if not valid.all():
        wanted = "1 or 0, true or false, yes or no, success or failure, or a reward between 0 and 1"
        raise source.bad_cell(int(valid.argmin()), column, wanted)
    return rewards
