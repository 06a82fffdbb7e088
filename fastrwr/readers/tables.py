"""Tables of numbers and tables of trials."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fastrwr import storage
from fastrwr.checks import Array, Names
from fastrwr.readers.formats import open_source
from fastrwr.readers.headers import folded, is_plain_time, words
from fastrwr.readers.layout import unescaped
from fastrwr.readers.messages import listed, option

if TYPE_CHECKING:
    from fastrwr.readers.source import Choice, Source

OUTCOMES = {
    **dict.fromkeys(
        ("true", "t", "yes", "y", "success", "succeeded", "successful", "pass", "passed", "ok"), 1.0
    ),
    **dict.fromkeys(("false", "f", "no", "n", "failure", "failed", "unsuccessful", "fail"), 0.0),
}
# A numbered action that has been through a table of floats comes back as '1.0'.
_WHOLE = re.compile(r"^(-?\d+)\.0$")
_ACTION_WORDS = {"action", "actions", "strategy", "skill", "primitive", "planner", "policy"}
_REWARD_WORDS = {"reward", "rewards", "success", "succeeded", "successful", "outcome", "result", "worked"}
_FAILURE_WORDS = {"fail", "failure", "failed"}
_SCORE_WORDS = _REWARD_WORDS | _FAILURE_WORDS | {"score", "quality", "rating"}
# A column with such a word may not have been sensed before the choice, and would then mislead the selector.
_DOUBTFUL_WORDS = _SCORE_WORDS | {"error", "miss", "duration", "time", "final", "after", "probability", "id"}


@dataclass(frozen=True, eq=False)
class Table:
    """Numbers, shape (n, d), with their columns' names and units. It goes wherever a data frame does."""

    values: Array
    names: Names
    units: tuple[str | None, ...]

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
    names = tuple(chosen.values()) if source.named else None
    return Table(source.numbers(chosen, "columns"), names, tuple(source.units[i] for i in chosen))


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
    source = open_source(path)
    action_column = _find(source, action, "action", _ACTION_WORDS)
    if action_column is None:
        raise source.error(f"which of {listed(source.names)} is the action? Choose with {option('action')}")
    if source.numeric[action_column]:
        source = open_source(path, verbatim=True)
    reward_column = _find(source, reward, "reward", _REWARD_WORDS)
    if taught and reward_column is not None:
        raise source.error(
            f"column {source.names[reward_column]!r} holds outcomes: leave out {option('taught')}"
        )

    def is_bookkeeping(column: int) -> bool:
        named = source.named and (is_plain_time(source.names[column]) or source.counts(column))
        return named or column in (action_column, reward_column)

    chosen = (
        source.remaining(is_bookkeeping, "context") if context is None else source.choose(context, "context")
    )
    if reward_column in chosen or action_column in chosen or action_column == reward_column:
        raise source.error("the context, the action and the reward must be different columns")
    if reward_column is None and not taught:
        unused = (i for i in range(len(source.names)) if context is None or i not in chosen)
        _refuse_unnamed_outcome(source, [i for i in unused if not is_bookkeeping(i)])
    if context is None and (doubtful := [n for n in chosen.values() if _DOUBTFUL_WORDS & set(words(n))]):
        raise source.error(
            f"{listed(doubtful)} may not have been sensed before the action. Of {listed(chosen.values())}, "
            f"name those that were with {option('context')}"
        )
    return Trials(
        source.numbers(chosen, "context"),
        _actions(source, action_column, labels),
        np.ones(len(source)) if reward_column is None else _rewards(source, reward_column),
        tuple(chosen.values()) if source.named else None,
    )


def _find(source: Source, choice: str | int | None, argument: str, usual: set[str]) -> int | None:
    if choice is not None:
        return source.choose_one(choice, argument)
    plain = [set(words(name)) - {"is", "name", "id", "label"} for name in source.names]
    return source.recognise([i for i, found in enumerate(plain) if found and found <= usual], argument)


def _refuse_unnamed_outcome(source: Source, columns: list[int]) -> None:
    """A table counts as successes alone only if none of these columns could say otherwise."""
    likely = [i for i in columns if _SCORE_WORDS & set(words(source.names[i]))]
    likely = likely or [
        i for i in columns if source.parsed(i).abs().is_in([0.0, 1.0]).all(ignore_nulls=False)
    ]
    possible = [i for i in columns if not source.numeric[i] or source.parsed(i).is_between(0, 1).all()]
    if suspects := [source.names[i] for i in likely or possible]:
        raise source.error(
            f"no column is named as the outcome, and {listed(suspects)} could be it. Choose it with "
            f"{option('reward')}, or say with {option('taught', 'True')} that every row is a success"
        )


def _actions(source: Source, column: int, labels: Iterable[Hashable] | None) -> list[Any]:
    exact = {} if labels is None else {_WHOLE.sub(r"\1", str(label)): label for label in labels}
    known = {folded(text): label for text, label in reversed(exact.items())}
    cells, places = source.categories(column)
    meanings = []
    for place, cell in enumerate(cells):
        text = " ".join(unicodedata.normalize("NFC", unescaped(_WHOLE.sub(r"\1", cell.strip("\0")))).split())
        if not text or (labels is not None and folded(text) not in known):
            wanted = "an action" if labels is None else f"one of the actions {listed(exact)}"
            raise source.bad_cell(int((places == place).argmax()), column, wanted)
        meanings.append(exact[text] if text in exact else known.setdefault(folded(text), text))
    actions: list[Any] = np.fromiter(meanings, object)[places].tolist()
    return actions


def _rewards(source: Source, column: int) -> Array:
    said = set(words(source.names[column]))
    if said & _FAILURE_WORDS and not said & _REWARD_WORDS:
        raise source.error(
            f"column {source.names[column]!r} seems to mark failures, but a reward of 1 is a success: "
            "save the opposite as a column 'success'"
        )
    rewards: Array = np.full(len(source), np.nan)
    if source.holds_text(column):
        cells, places = source.categories(column)
        rewards = np.array([OUTCOMES.get(folded(cell), np.nan) for cell in cells])[places]
    if (missing := np.isnan(rewards)).any():
        rewards = np.where(missing, source.parsed(column).to_numpy(), rewards)
    valid = (rewards >= 0) & (rewards <= 1)
    if not valid.all():
        wanted = "1 or 0, true or false, yes or no, success or failure, or a reward between 0 and 1"
        raise source.bad_cell(int(valid.argmin()), column, wanted)
    return rewards
