"""What a log holds and how the commands would read it, as JSON data and as lines to read."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import fastrwr
from fastrwr.cli import opening, shared
from fastrwr.errors import InvalidValueError

if TYPE_CHECKING:
    from fastrwr.cli.describing import Description
    from fastrwr.readers.source import Source

SHOWN_LABELS = 6


def survey(path: str, given: dict[str, Any]) -> Description:
    """A bad cell or an ambiguous column is part of the answer here, and no error."""
    from fastrwr.readers.formats import open_source

    trial_options = shared.take_trial_options(given)
    source = open_source(path, index=given["index"], topic=given["topic"], join=True)
    chosen = source.choose(given["columns"], "columns") if given["columns"] else range(len(source.names))
    columns = [_column(source, i) for i in chosen]
    rows = [(column["name"], column.pop("text")) for column in columns]
    data: dict[str, Any] = {"kind": "table", "rows": len(source), "columns": columns}
    lines = [f"A table of {len(source)} rows", *shared.table(rows)]
    readings: dict[str, Callable[[], tuple[dict[str, Any], str]]] = {
        "motion": lambda: _motion(path, given),
        "trials": lambda: _trials(path, trial_options),
    }
    told = {}
    for kind, read in readings.items():
        try:
            data[kind], text = read()
        except InvalidValueError as error:
            cause = shared.explained(error).removeprefix(f"{path}: ")
            data[kind], text = {"error": cause}, cause
        told[kind] = f"As {'a motion' if kind == 'motion' else kind}: {text}."
    # A log that reads one way is not meant to be read the other.
    return data, lines + (
        [text for kind, text in told.items() if "error" not in data[kind]] or [*told.values()]
    )


def _column(source: Source, column: int) -> dict[str, Any]:
    name, values = source.names[column], source.parsed(column)
    values = values.filter(values.is_finite())
    if not source.numeric[column] or not len(values):
        labels = source.categories(column)[0]
        text = ", ".join(repr(label[:30]) for label in labels[:SHOWN_LABELS])
        text += f" and {len(labels) - SHOWN_LABELS} more" * (len(labels) > SHOWN_LABELS)
        return {"name": name, "distinct": len(labels), "text": text}
    lowest, highest = values.to_numpy().min(), values.to_numpy().max()
    bad = len(source) - len(values)
    text = f"{lowest:.6g} to {highest:.6g}" + f"; cells with no number: {bad}" * bool(bad)
    return {"name": name, "lowest": lowest, "highest": highest, "bad_cells": bad, "text": text}


def _motion(path: str, options: dict[str, Any]) -> tuple[dict[str, Any], str]:
    motion, *others = opening.read_motions([path], options)
    names = shared.feature_names(motion.names, motion.n_joints)
    rate = (len(motion) - 1) / motion.duration
    text = ", ".join(names) + f" in {motion.unit}" * bool(motion.unit)
    text += f", for {motion.duration:.4g} s at {rate:.4g} Hz"
    text += f", in the first of {len(others) + 1} recordings" * bool(others)
    return {"names": names, "unit": motion.unit, "duration": motion.duration, "rate": rate}, text


def _trials(path: str, options: dict[str, Any]) -> tuple[dict[str, Any], str]:
    trials = fastrwr.read_trials(path, **options)
    names, actions = (
        shared.feature_names(trials.names, trials.contexts.shape[1]),
        [*dict.fromkeys(trials.actions)],
    )
    reward = trials.rewards.mean()
    text = f"{len(actions)} actions by {', '.join(names)}, with a mean reward of {reward:.2f}"
    return {"names": names, "actions": actions, "mean_reward": reward}, text
