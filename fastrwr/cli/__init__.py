"""The `fastrwr` command. Its modules import only click, so that help and usage errors come at once."""

from __future__ import annotations

import io
import sys
from typing import Any

import click

from fastrwr.cli import arms, fitting, learning, models, selecting
from fastrwr.cli.shared import backend_option, explained, json_option, report, seed_option, shown
from fastrwr.errors import FastrwrError

INTERRUPTED = 130
DEMOS = ("shoe", "donut", "flipup")


class _Main(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except FastrwrError as error:
            raise click.ClickException(shown(explained(error))) from error
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            ctx.exit(INTERRUPTED)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # A label that the terminal's encoding lacks is no reason to fail.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*args, **kwargs)


@click.group(cls=_Main, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="fastrwr")
def main() -> None:
    """Learn from a robot's successes and failures.

    To choose among taught actions, use `selector`. To improve a motion from failed demonstrations, use
    `learner` with files or `teach` with an arm.
    """


@main.command()
@click.argument("parts", nargs=-1, type=click.Choice(DEMOS))
@seed_option
@backend_option
@json_option
def demo(parts: tuple[str, ...], seed: int, backend: str | None) -> None:
    """Watch both methods learn simulated tasks."""
    from fastrwr import demo, kernels

    if kernels.choose(backend) == "numba":
        click.echo("The first run compiles the kernels, which takes a while. Later runs load them.", err=True)
    figures: dict[str, Any] = {"simulated": True}
    for part in parts or DEMOS:
        figures[part], lines = getattr(demo, part)(seed, backend)
        report(None, "", *lines)
    report(figures)


for _command in (
    selecting.selector,
    learning.learner,
    arms.teach,
    arms.sim_arm,
    fitting.fit,
    fitting.donut,
    fitting.predict,
    models.inspect,
    models.plot,
    models.export,
    models.import_dump,
):
    main.add_command(_command)
