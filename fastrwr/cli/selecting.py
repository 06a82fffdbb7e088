"""`fastrwr selector`: choosing among taught actions."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any

import click

import fastrwr
from fastrwr.cli import describing, opening, shared
from fastrwr.cli.shared import INPUT, MODEL, NAMES, NUMBERS, OUTPUT, report

if TYPE_CHECKING:
    from fastrwr import ActionSelector

NOTHING_LIKELY = 3
BATCH_ROWS = 10_000


@click.group()
def selector() -> None:
    """Choose the action that is likely to succeed."""


@selector.command()
@click.argument("table", type=INPUT)
@shared.model_output
@shared.trial_options
@click.option("--memory", type=float, help="About how many trials to remember, if things change.")
@click.option("--scale", type=NUMBERS, help="Each feature's typical spread.")
@click.option("--periods", type=NUMBERS, help="Each feature's period (360), or 0 if it does not wrap.")
@shared.published_option
@shared.seed_option
@shared.json_option
def build(table: str, output: str, force: bool, **given: Any) -> None:
    """Make a selector from a TABLE of taught examples or past trials.

    \b
    fastrwr selector build trials.csv -o shoe.json
    """
    opening.check_output(output, [table], force)
    trials = fastrwr.read_trials(table, **shared.take_trial_options(given))
    given |= {"names": trials.names, "backend": opening.backend()}
    if trials.rewards.min() == 1:
        model = fastrwr.ActionSelector.from_examples(trials.contexts, trials.actions, **given)
    else:
        model = fastrwr.ActionSelector.from_trials(trials.contexts, trials.actions, trials.rewards, **given)
    model.save(output)
    data, lines = describing.describe(model)
    summary = (
        f"Learned from {len(trials)} rows, with a mean reward of {trials.rewards.mean():.2f}. Wrote {output}."
    )
    report({**data, "rows": len(trials), "output": output}, *lines, summary)


@selector.command(context_settings=shared.SIGNED_ARGUMENTS)
@click.argument("path", metavar="MODEL", type=MODEL)
@click.argument("values", nargs=-1)
@click.option("--min-success", type=click.FloatRange(0, 1), default=0.0, help="The least chance worth a try.")
@click.option("--allowed", type=NAMES, help="The actions that are possible now.")
@click.option(
    "--explore", is_flag=True, help="Try unproven actions now and then. Updates MODEL's random state."
)
@click.option("--table", type=INPUT, help="Ask about every row of this file, in place of VALUES.")
@click.option("-o", "--output", type=OUTPUT, help="The CSV file for the answers to --table.")
@shared.force_option
@shared.json_option
def ask(
    path: str,
    values: tuple[str, ...],
    min_success: float,
    allowed: list[str] | None,
    explore: bool,
    table: str | None,
    output: str | None,
    force: bool,
) -> None:
    """Say which action to try in a context.

    The exit status is 3 if no action has the chance that --min-success asks for.

    \b
    fastrwr selector ask shoe.json pitch=0.1 yaw=-1.5
    """
    if bool(values) == bool(table) or bool(table) != bool(output):
        raise click.UsageError("give either the context's VALUES, or --table with --output")
    with contextlib.ExitStack() as stack:
        kind = "ActionSelector"
        model = stack.enter_context(opening.editing(path, kind)) if explore else opening.load(path, kind)
        x: Any
        if table and output:
            opening.check_output(output, [path, table], force)
            x = fastrwr.read_table(table, model.names).values
        else:
            x = shared.sample(values, model.names)
        possible = allowed and [_label(model, action) for action in allowed]
        choice = (model.select if explore else model.best)(x, possible, min_success)
    measure = "responsibility" if model.as_published else "chance"
    scores = model.responsibilities(x) if model.as_published else model.success_probability(x)
    if output:
        from fastrwr import storage
        from fastrwr.readers.writing import table_bytes

        header = [*shared.feature_names(model.names, model.n_features), "action"]
        header += [f"{measure} of {action}" for action in model.actions]
        storage.write_atomically(output, table_bytes(header, [*x.T, choice, *scores.T]))
        report({"rows": len(x), "output": output}, f"Wrote {len(x)} answers to {output}.")
        return
    report(
        {"action": choice, "actions": model.actions, measure: scores},
        "No action is likely to work here." if choice is None else str(choice),
        *shared.table(
            [("action", measure), *((a, f"{s:.1%}") for a, s in zip(model.actions, scores, strict=True))]
        ),
    )
    if choice is None:
        click.get_current_context().exit(NOTHING_LIKELY)


def _label(model: ActionSelector, typed: str) -> Any:
    labels = {str(action): action for action in model.actions}
    return labels.get(shared.spelled(typed, list(labels)), typed)


@selector.command()
@click.argument("path", metavar="MODEL", type=MODEL)
@click.argument("table", type=INPUT)
@shared.trial_options
@shared.json_option
def update(path: str, table: str, **reading: Any) -> None:
    """Learn from a TABLE of new trials, and save MODEL in place."""
    with opening.editing(path, "ActionSelector") as model:
        trials = opening.read_trials(model, table, reading)
        with shared.progress("Learning", len(trials)) as advance:
            for start in range(0, len(trials), BATCH_ROWS):
                rows = slice(start, start + BATCH_ROWS)
                model.update(trials.contexts[rows], trials.actions[rows], trials.rewards[rows])
                advance(len(trials.rewards[rows]))
    report({"rows": len(trials), "output": path}, f"Learned from {len(trials)} trials. Saved {path}.")


@selector.command("report", context_settings=shared.SIGNED_ARGUMENTS)
@click.argument("path", metavar="MODEL", type=MODEL)
@click.argument("action")
@click.argument("outcome")
@click.argument("values", nargs=-1, required=True)
@shared.json_option
def report_one(path: str, action: str, outcome: str, values: tuple[str, ...]) -> None:
    """Learn from one trial, and save MODEL in place.

    OUTCOME is success, failure, or a reward from 0 to 1.

    \b
    fastrwr selector report shoe.json straight failure pitch=0.4 yaw=-1.5
    """
    with opening.editing(path, "ActionSelector") as model:
        label, reward = _label(model, action), shared.outcome(outcome)
        model.update(shared.sample(values, model.names), label, reward)
    report({"action": label, "reward": reward, "output": path}, f"Learned from 1 trial. Saved {path}.")


@selector.command()
@click.argument("table", type=INPUT)
@shared.trial_options
@click.option("--probability", help="The column with the chance that each tried action had of being chosen.")
@click.option("--groups", help="A column, such as the person, whose trials are held out together.")
@shared.seed_option
@shared.json_option
def evaluate(table: str, probability: str | None, groups: str | None, seed: int, **reading: Any) -> None:
    """Estimate how well a selector built from TABLE would do."""
    trials = fastrwr.read_trials(table, **reading)
    others = {shared.spelled(each, trials.names or ()) for each in (probability, groups) if each}
    if not reading["context"] and others & set(trials.names or ()):
        raise click.UsageError("name the --context, so that it leaves out --probability and --groups")
    chances = fastrwr.read_table(table, probability).values.ravel() if probability else None
    members = (
        fastrwr.read_trials(table, **{**reading, "context": trials.names, "action": groups}).actions
        if groups
        else None
    )
    result = fastrwr.evaluate_selector(
        trials.contexts, trials.actions, trials.rewards, chances, members, seed, backend=opening.backend()
    )
    data = {
        key: value._asdict() if hasattr(value, "_asdict") else value
        for key, value in result._asdict().items()
    }
    report(data, str(result))
