"""`fastrwr learner`: improving a motion from failures, with files between the learner and the robot."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import click

import fastrwr
from fastrwr.cli import describing, opening, shared
from fastrwr.cli.shared import INPUT, MODEL, NUMBERS, OUTPUT, report
from fastrwr.errors import StateError

if TYPE_CHECKING:
    from fastrwr import Trajectory

SIDES = {"little": -1, "-1": -1, "much": 1, "1": 1, "+1": 1, "right": 0, "0": 0}


def _side(typed: str) -> int:
    if typed.casefold() not in SIDES:
        raise click.BadParameter(f"{typed!r} is not little (-1), much (+1) or right (0)")
    return SIDES[typed.casefold()]


DIRECTIONS = shared.Listed("little|much", _side)
model_argument = click.argument("path", metavar="MODEL", type=MODEL)


@click.group()
def learner() -> None:
    """Improve a motion from failed demonstrations.

    Start once. Then propose a trial, run it on the robot and report, until the motion is reliable.
    """


@learner.command()
@click.argument("demonstrations", nargs=-1, required=True, type=INPUT)
@shared.model_output
@click.option("--directions", type=DIRECTIONS, help="How each demonstration failed.")
@shared.motion_options
@shared.limit_options
@shared.published_option
@shared.seed_option
@shared.json_option
def start(
    demonstrations: tuple[str, ...],
    output: str,
    force: bool,
    directions: list[int] | None,
    as_published: bool,
    seed: int,
    **given: Any,
) -> None:
    """Make a learner from recordings of failed DEMONSTRATIONS.

    Without limits, trials keep to the demonstrated range and to 1.5 times the demonstrated speed.

    \b
    fastrwr learner start slow.csv fast.csv --directions little,much -o flip.json
    """
    opening.check_output(output, demonstrations, force)
    limits = fastrwr.Limits(**shared.take_limits(given))
    motions = opening.read_motions(demonstrations, given, moving=True)
    model = fastrwr.FailureLearner(motions, directions, limits, as_published, seed, backend=opening.backend())
    model.save(output)
    data, lines = describing.describe(model)
    report({**data, "output": output}, *lines, f"Wrote {output}.")


def _write(motion: Trajectory, output: str, path: str, force: bool, what: str) -> dict[str, Any]:
    from fastrwr import storage
    from fastrwr.readers.writing import trajectory_bytes

    content = trajectory_bytes(motion)
    # Asking for one motion twice loses nothing.
    if not force and os.path.isfile(output):
        with storage.access_reported("read", output), open(output, "rb") as file:
            force = file.read(len(content) + 1) == content
    opening.check_output(output, [path], force)
    storage.write_atomically(output, content)
    report(None, f"Wrote {what} to {output}: {len(motion)} samples over {motion.duration:.3g} s.")
    return {"output": output, "samples": len(motion), "duration": motion.duration}


@learner.command()
@model_argument
@click.option("-o", "--output", type=OUTPUT, help="The CSV file to write.  [default: MODEL-trial-N.csv]")
@shared.force_option
@shared.json_option
def propose(path: str, output: str | None, force: bool) -> None:
    """Write the next trial. It stays the same until it is reported or discarded."""
    # Saved first, so that no trial can be run that the learner does not know of.
    with opening.editing(path, "FailureLearner") as model:
        number, motion = len(model.trials) + 1, model.propose()
    output = output or f"{os.path.splitext(path)[0]}-trial-{number}.csv"
    report({"trial": number, **_write(motion, output, path, force, f"trial {number}")})


@learner.command("report")
@model_argument
@click.argument("outcome")
@click.option("--direction", type=DIRECTIONS, help="Which way it missed, for each goal.")
@click.option("--miss", type=NUMBERS, help="How far it missed, for each goal: negative for too little.")
@click.option("--reward", type=float, help="A score that is higher nearer to success.")
@click.option("--executed", type=INPUT, help="A recording of what the robot really did.")
@shared.motion_options
@shared.json_option
def report_trial(path: str, outcome: str, executed: str | None, **given: Any) -> None:
    """Tell how the proposed trial went: OUTCOME is success or failure.

    \b
    fastrwr learner report flip.json failure --direction much
    """
    if (success := shared.outcome(outcome)) not in (0, 1):
        raise click.BadParameter("give success or failure, and a score with --reward", param_hint="OUTCOME")
    signals = {name: given.pop(name) for name in ("direction", "miss", "reward")}
    with opening.editing(path, "FailureLearner") as model:
        if model.pending is None:
            raise StateError("there is no proposal to report on: run `fastrwr learner propose` first")
        recording = None
        if executed:
            recording = opening.aligned(fastrwr.read_trajectory(executed, **given), model.pending, executed)
        model.report(bool(success), **signals, executed=recording)
    report(*describing.standing(model))


@learner.command()
@model_argument
@shared.json_option
def discard(path: str) -> None:
    """Withdraw a proposed trial that never ran properly."""
    with opening.editing(path, "FailureLearner") as model:
        pending = model.pending is not None
        model.discard()
    report({"discarded": pending}, "Discarded the proposal." if pending else "No proposal was pending.")


@learner.command()
@model_argument
@shared.limit_options
@shared.json_option
def limits(path: str, **given: Any) -> None:
    """Show the limits, or change some between trials. The others, and the evidence, are kept."""
    if bounds := shared.take_limits(given):
        with opening.editing(path, "FailureLearner") as model:
            model.limits = fastrwr.Limits(**model.limits.to_document() | bounds)
    else:
        model = opening.load(path, "FailureLearner")
    report({"limits": model.limits.to_document()}, *describing.limits(model))


@learner.command()
@model_argument
@click.option("-o", "--output", type=OUTPUT, required=True, help="The CSV file to write.")
@shared.force_option
@shared.json_option
def best(path: str, output: str, force: bool) -> None:
    """Write the motion that has worked best."""
    model = opening.load(path, "FailureLearner")
    if (motion := model.best) is None:
        raise StateError("no trial has succeeded yet")
    what = "the reliable motion" if model.reliable else "the best motion so far, which is not yet reliable,"
    report({"reliable": model.reliable, **_write(motion, output, path, force, what)})
