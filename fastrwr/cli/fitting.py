"""`fastrwr fit`, `donut` and `predict`: mixtures, and what is made from them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

import fastrwr
from fastrwr.cli import describing, opening, shared
from fastrwr.cli.shared import INPUT, MODEL, NAMES, NUMBERS, report
from fastrwr.errors import InvalidValueError

if TYPE_CHECKING:
    from fastrwr import Mixture
    from fastrwr.checks import Array


def _sizes(_: click.Context, __: click.Parameter, typed: str | None) -> range | None:
    if typed is None:
        return None
    match = re.fullmatch(r"([1-9]\d*)(?:-(\d+))?", typed)
    if not (match and (sizes := range(int(match[1]), int(match[2] or match[1]) + 1))):
        raise click.BadParameter(f"{typed!r} is not a number such as 5, or a range such as 2-8")
    return sizes


components_option = click.option(
    "-k",
    "--components",
    callback=_sizes,
    metavar="K|LOW-HIGH",
    help="How many Gaussians.  [default: chosen by BIC]",
)


def _fit(samples: Array, sizes: range | None, names: Sequence[str] | None, seed: int) -> Mixture:
    from fastrwr.kernels.layout import MAX_FEATURES

    if samples.shape[1] > MAX_FEATURES:
        raise InvalidValueError(
            f"{samples.shape[1]} features are more than the limit of {MAX_FEATURES}: choose with --columns"
        )
    with shared.progress("EM steps") as advance:
        return fastrwr.fit_mixture(
            samples, sizes, seed=seed, names=names, backend=opening.backend(), progress=lambda *_: advance(1)
        )


def _save(model: Any, output: str, rows: int) -> None:
    model.save(output)
    data, lines = describing.describe(model)
    report({**data, "rows": rows, "output": output}, *lines, f"Fitted to {rows} rows. Wrote {output}.")


@click.command()
@click.argument("files", nargs=-1, required=True, type=INPUT)
@shared.model_output
@components_option
@click.option("--inputs", type=NAMES, help="Save a regression from these columns to the others.")
@shared.source_options
@shared.seed_option
@shared.json_option
def fit(
    files: tuple[str, ...],
    output: str,
    force: bool,
    components: range | None,
    inputs: list[str] | None,
    columns: list[str] | None,
    seed: int,
    **reading: Any,
) -> None:
    """Fit a Gaussian mixture to the rows of FILES.

    \b
    fastrwr fit logs/*.csv --columns 'q*' -o poses.json
    """
    opening.check_output(output, files, force)
    table = opening.read_samples(files, columns, reading)
    mixture = _fit(table.values, components, table.names, seed)
    _save(mixture.regressor(shared.features(inputs, table.names)) if inputs else mixture, output, len(table))


@click.command()
@click.argument("demonstrations", nargs=-1, required=True, type=INPUT)
@shared.model_output
@components_option
@click.option("--max-velocity", type=NUMBERS, help="Highest speed: one, or one a joint.")
@shared.motion_options
@shared.published_option
@shared.seed_option
@shared.json_option
def donut(
    demonstrations: tuple[str, ...],
    output: str,
    force: bool,
    components: range | None,
    max_velocity: list[float] | None,
    as_published: bool,
    seed: int,
    **reading: Any,
) -> None:
    """Fit a donut policy to failed DEMONSTRATIONS.

    It maps a position to a velocity that is like theirs, but not the same. To learn from trial to trial,
    use `learner`.
    """
    import numpy as np

    opening.check_output(output, demonstrations, force)
    motions = [motion.trimmed() for motion in opening.read_motions(demonstrations, reading, moving=True)]
    joints = motions[0].names
    names = joints and (*joints, *(f"{name} velocity" for name in joints))
    samples = np.vstack([np.hstack([motion.positions, motion.velocities]) for motion in motions])
    mixture = _fit(samples, components, names, seed)
    policy = fastrwr.DonutPolicy(
        mixture, range(motions[0].n_joints), max_velocity, as_published=as_published, seed=seed
    )
    _save(policy, output, len(samples))


@click.command(context_settings=shared.SIGNED_ARGUMENTS)
@click.argument("path", metavar="MODEL", type=MODEL)
@click.argument("values", nargs=-1, required=True)
@shared.exploration_option
@shared.json_option
def predict(path: str, values: tuple[str, ...], exploration: float | None) -> None:
    """Ask a mixture, regression or donut policy about one sample.

    \b
    fastrwr predict friction.json velocity=0.5
    """
    model = opening.load(path, "DonutPolicy", *(("Mixture", "Regressor") if exploration is None else ()))
    if model.kind == "Mixture":
        x = shared.sample(values, model.names)
        density, shares = model.log_density(x), model.responsibilities(x)
        rows = shared.table([("component", "responsibility"), *enumerate(shares)])
        report({"log_density": density, "responsibilities": shares}, f"Log-density {density:.6g}", *rows)
        return
    x, outputs = shared.sample(values, model.input_names), describing.ends(model)[1]
    if model.kind == "Regressor":
        answers = {
            "mean": model.mean(x),
            "deviation": model.covariance(x).diagonal() ** 0.5,
            "mode": model.mode(x),
        }
    else:
        answers = {"velocity": model.velocity(x, exploration)}
    report(
        {"outputs": outputs, **answers},
        *shared.table([("output", *answers), *zip(outputs, *answers.values(), strict=True)]),
    )
