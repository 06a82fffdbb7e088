"""The options and the output that the commands share."""

from __future__ import annotations

import contextlib
import itertools
import json
import math
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

INPUT = click.Path(exists=True)
MODEL = click.Path(exists=True, dir_okay=False)
OUTPUT = click.Path(dir_okay=False)
# Lets a negative number stand as an argument.
SIGNED_ARGUMENTS = {"ignore_unknown_options": True}


def number(text: str) -> float:
    try:
        value = float(text.replace("−", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        hint = ". Put spaces between values, and a point before decimals" * ("," in text)
        raise click.BadParameter(f"{text!r} is not a finite number, such as -1.5{hint}")
    return value


class Listed(click.ParamType):  # type: ignore[type-arg]
    """Items separated by commas."""

    def __init__(self, name: str, item: Callable[[str], Any]) -> None:
        self.name, self._item = f"{name},...", item

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return [self._item(part.strip()) for part in value.split(",")] if isinstance(value, str) else value


NAMES, NUMBERS = Listed("name", str), Listed("number", number)


def options(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


json_option = click.option(
    "--json",
    is_flag=True,
    expose_value=False,
    callback=lambda ctx, _, value: ctx.meta.update(json=value),
    help="Print the result as one JSON object.",
)
seed_option = click.option("--seed", type=click.IntRange(0), default=0, help="Fixes every random choice.")
backend_option = click.option("--backend", type=click.Choice(["numba", "c"]), help="Whose kernels to run.")
published_option = click.option("--as-published", is_flag=True, help="Follow the paper to the letter.")
exploration_option = click.option(
    "--exploration",
    type=click.FloatRange(0, 1),
    help="For a donut policy: 0 repeats the failures, 1 avoids them most.",
)
force_option = click.option("--force", is_flag=True, help="Replace the output if it exists.")
model_output = options(
    click.option("-o", "--output", type=OUTPUT, required=True, help="The model file to write."), force_option
)
source_options = options(
    click.option("--columns", type=NAMES, help="Columns by name, pattern ('q*') or position from 0."),
    click.option("--index", type=click.IntRange(0), help="One recording of a 3-D NumPy array, and not all."),
    click.option("--topic", help="Which JointState topic of a ROS bag."),
)
motion_options = options(
    source_options,
    click.option("--time", help="The clock column."),
    click.option(
        "--time-unit", type=click.Choice(["s", "ms", "us", "ns", "min", "days"]), help="The clock's unit."
    ),
    click.option("--rate", type=float, help="Samples a second, in place of a clock."),
    click.option("--velocities", type=NAMES, help="The velocity columns."),
    click.option("--unit", help="The positions' unit, such as rad."),
)
trial_options = options(
    click.option("--context", type=NAMES, help="The columns that the robot sensed before choosing."),
    click.option("--action", help="The column of actions."),
    click.option("--reward", help="The column of outcomes."),
    click.option("--taught", is_flag=True, help="There is no outcome column: every row is a success."),
)
_LIMITS = {
    "lower": "Lowest position",
    "upper": "Highest position",
    "velocity": "Highest speed",
    "acceleration": "Highest acceleration",
    "jerk": "Highest jerk",
}
limit_options = options(
    *(
        click.option(
            f"--{'max-' * (i > 1)}{field}", field, type=NUMBERS, help=f"{text}: one, or one a joint."
        )
        for i, (field, text) in enumerate(_LIMITS.items())
    )
)


def take_limits(given: dict[str, Any]) -> dict[str, Any]:
    """Remove the `limit_options` from a command's options, and return those that were set."""
    bounds = {field: given.pop(field) for field in _LIMITS}
    return {field: bound[0] if len(bound) == 1 else bound for field, bound in bounds.items() if bound}


def take_trial_options(given: dict[str, Any]) -> dict[str, Any]:
    """Remove the `trial_options` from a command's options, and return them."""
    return {name: given.pop(name) for name in ("context", "action", "reward", "taught")}


def explained(error: Exception) -> str:
    """The library's message, with each option in its spelling for the shell alone."""
    return re.sub(r"\w+=\w* \((--[a-z-]+)\)", r"\1", str(error)).replace("overwrite=True", "--force")


def shown(text: str) -> str:
    """Users' labels are text: control characters in them must not reach the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)


def report(data: dict[str, Any] | None, *lines: str) -> None:
    """Print `data` under --json, and otherwise the `lines`."""
    if not click.get_current_context().meta.get("json"):
        for line in lines:
            click.echo(shown(line))
    elif data is not None:
        click.echo(json.dumps(data, allow_nan=False, default=lambda array: array.tolist()))


def table(rows: Iterable[Sequence[Any]]) -> list[str]:
    """Indented lines with aligned columns."""
    cells = [[f"{cell:.5g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def feature_names(names: Sequence[str] | None, count: int) -> list[str]:
    return list(names or map(str, range(count)))


def spelled(typed: str, names: Sequence[str]) -> str:
    """The one of `names` that was typed, whatever its case and with or without its unit; else `typed`."""
    if typed in names:
        return typed
    from fastrwr.readers.headers import matching

    found = [names[i] for i, name in matching(typed, names).items() if name == typed]
    return found[0] if len(found) == 1 else typed


def features(chosen: Iterable[str], names: Sequence[str] | None) -> list[int | str]:
    """Features by name, pattern or position, as the models take them. A model refuses those it lacks."""
    from fastrwr.readers.headers import matching

    found: list[int | str] = []
    for each in chosen:
        found += matching(each, names or ()) or [int(each) if each.isdecimal() else each]
    return found


def sample(values: Sequence[str], names: Sequence[str] | None) -> list[float]:
    """One sample from the arguments VALUE..., in the model's order, or NAME=VALUE..., in any."""
    for value in values:
        if value.startswith("--"):
            raise click.NoSuchOption(value)
    if not any("=" in value for value in values):
        return [number(value) for value in values]
    keys, _, texts = zip(*(value.rpartition("=") for value in values), strict=True)
    given = {spelled(key, names or ()): number(text) for key, text in zip(keys, texts, strict=True)}
    if names is None or len(given) != len(values) or set(given) != set(names):
        wanted = " ".join(f"{name}=VALUE" for name in names) if names else "values without names"
        raise click.UsageError(shown(f"this model takes {wanted}"))
    return [given[name] for name in names]


@contextlib.contextmanager
def progress(label: str, length: int | None = None) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal's standard error. Gives a function that any thread may call to advance it."""
    lock = threading.Lock()
    steps = itertools.count() if length is None else range(length)
    with click.progressbar(
        steps, label=label, show_pos=True, file=sys.stderr, hidden=not sys.stderr.isatty()
    ) as bar:

        def advance(count: int) -> None:
            with lock:
                bar.update(count)

        yield advance


def outcome(typed: str) -> float:
    """The reward that a word or a number stands for, as in a table of trials."""
    from fastrwr.readers.tables import OUTCOMES

    with contextlib.suppress(ValueError):
        if 0 <= (reward := float(OUTCOMES.get(typed.casefold(), typed))) <= 1:
            return reward
    raise click.BadParameter(
        f"{typed!r} is not success, failure or a number from 0 to 1", param_hint="OUTCOME"
    )
