"""`fastrwr inspect`, `plot`, `export` and `import-dump`, for a model of any kind."""

from __future__ import annotations

import io
import os
from typing import Any

import click

import fastrwr
from fastrwr.cli import describing, opening, shared, surveying
from fastrwr.cli.shared import INPUT, MODEL, NAMES, OUTPUT, report

PICTURES = (".png", ".svg", ".pdf")


@click.command()
@click.argument("path", metavar="FILE", type=INPUT)
@shared.motion_options
@shared.trial_options
@shared.json_option
def inspect(path: str, **given: Any) -> None:
    """Show what a model holds, or how a log is read."""
    is_model = opening.is_model(path)
    data, lines = describing.describe(opening.load(path)) if is_model else surveying.survey(path, given)
    report(data, *lines)


@click.command()
@click.argument("path", metavar="MODEL", type=MODEL)
@click.argument("files", nargs=-1, type=INPUT)
@click.option("-o", "--output", type=OUTPUT, required=True, help="The .png, .svg or .pdf file to write.")
@shared.force_option
@click.option("--features", type=NAMES, help="The one or two features to draw.")
@click.option("--joint", default="0", help="The joint to draw, by name or position from 0.")
@click.option(
    "--min-success", type=click.FloatRange(0, 1), help="The least chance worth a try.  [default: 0.5]"
)
@shared.exploration_option
@shared.trial_options
@shared.motion_options
@shared.json_option
def plot(path: str, files: tuple[str, ...], output: str, force: bool, **given: Any) -> None:
    """Draw a model, with the trials or samples in FILES on it.

    \b
    fastrwr plot shoe.json trials.csv -o map.png
    """
    if (suffix := os.path.splitext(output)[1].lower()) not in PICTURES:
        raise click.BadParameter(f"its name must end in {', '.join(PICTURES)}", param_hint="--output")
    opening.check_output(output, [path, *files], force)
    from fastrwr import storage

    picture = io.BytesIO()
    _figure(opening.load(path), files, given).savefig(picture, format=suffix[1:], dpi=150)
    storage.write_atomically(output, picture.getvalue())
    report({"output": output}, f"Wrote {output}.")


def _figure(model: Any, files: tuple[str, ...], given: dict[str, Any]) -> Any:
    from fastrwr import checks, plots

    figure = checks.extra("matplotlib.figure", "plots").Figure(plots.style.SIZE, layout="constrained")
    ax = figure.subplots()
    features, joint = given.pop("features"), given.pop("joint")
    min_success, exploration = given.pop("min_success"), given.pop("exploration")
    reading = shared.take_trial_options(given)
    if model.kind == "FailureLearner":
        if files:
            raise click.UsageError("a learner holds its own trials: leave out FILES")
        plots.motions(model, joint=shared.features([joint], model.demonstrations[0].names)[0], ax=ax)
    elif model.kind == "DonutPolicy":
        motions, joint = opening.read_motions(files, given), shared.features([joint], model.input_names)[0]
        plots.donut_mixture(model, motions, joint=joint, exploration=exploration, ax=ax)
    elif model.kind == "ActionSelector":
        tables = [opening.read_trials(model, file, reading) for file in files]
        trials = [
            [cell for each in tables for cell in getattr(each, part)]
            for part in ("contexts", "actions", "rewards")
        ]
        chosen = features and shared.features(features, model.names)
        plots.decision_map(model, *(trials if files else ()), min_success=min_success, features=chosen, ax=ax)
    else:
        mixture = model if model.kind == "Mixture" else model.mixture
        samples = opening.read_samples(files, given["columns"] or mixture.names, given) if files else None
        chosen = features and shared.features(features, mixture.names)
        if model is mixture:
            plots.components(mixture, samples, features=chosen, ax=ax)
        else:
            plots.regression(mixture, samples, features=chosen or (model.inputs[0], model.outputs[0]), ax=ax)
    return figure


@click.command()
@click.argument("path", metavar="MODEL", type=MODEL)
@click.argument("folder", type=click.Path(file_okay=False))
@click.option("--name", default="model", help="The prefix of the C symbols and files.")
@click.option(
    "--precision", type=click.Choice(["float32", "float64"]), default="float32", help="The C type of numbers."
)
@click.option("--force", is_flag=True, help="Replace files in FOLDER that you wrote or edited.")
@shared.json_option
def export(path: str, folder: str, name: str, precision: str, force: bool) -> None:
    """Write a model into FOLDER as C source for firmware."""
    files = fastrwr.export_c(opening.load(path), folder, name, precision, overwrite=force)
    report({"files": [str(file) for file in files]}, f"Wrote {len(files)} files to {folder}.")


@click.command("import-dump")
@click.argument("dump", type=MODEL)
@click.argument("path", metavar="MODEL", type=MODEL)
@shared.model_output
@shared.json_option
def import_dump(dump: str, path: str, output: str, force: bool) -> None:
    """Bring back what a device learned after export.

    DUMP holds the bytes from the firmware's frwr_dump, and MODEL is the model that was exported.
    """
    opening.check_output(output, [dump, path], force)
    fastrwr.load_dump(dump, opening.load(path)).save(output)
    report({"output": output}, f"Wrote {output}.")
