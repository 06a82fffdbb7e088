"""`fastrwr teach` and `sim-arm`."""

from __future__ import annotations

import contextlib
import sys
from typing import Any

import click

from fastrwr.cli import describing, shared
from fastrwr.cli.shared import NUMBERS, OUTPUT, report


@click.command()
@click.argument("url")
@click.argument("path", metavar="MODEL", type=OUTPUT)
@click.option(
    "--demonstrations", type=click.IntRange(1), default=2, help="How many failed attempts to record."
)
@click.option("--seconds", type=float, default=5.0, help="The length of each recording.")
@click.option("--trials", type=click.IntRange(0), default=20, help="The most trials to run now.")
@shared.limit_options
@click.option("--payload", type=float, help="The mass of all that the flange carries, tool and load, in kg.")
@click.option("--payload-center", type=NUMBERS, help="Its centre of mass x,y,z, in metres.")
@shared.seed_option
@shared.json_option
def teach(
    url: str, path: str, payload: float | None, payload_center: list[float] | None, **given: Any
) -> None:
    """Learn a motion on an arm, answering after each trial.

    URL is sim://, udp://HOST:PORT, franka://HOST or ur://HOST. A real arm moves only when you say yes.
    MODEL is saved after every trial, and learning goes on from it if it exists. The limits are the arm's,
    in radians and seconds, and replace its cautious defaults.

    \b
    fastrwr teach sim:// flip.json
    """
    from fastrwr import Limits, hw

    bounds = shared.take_limits(given)
    limits = Limits(**bounds) if bounds else None
    load: dict[str, Any] = {"payload": payload, "payload_center": payload_center}
    # Questions go to standard error, which leaves standard output to the result.
    with (
        contextlib.redirect_stdout(sys.stderr),
        hw.connect(url, limits, **{name: value for name, value in load.items() if value is not None}) as arm,
    ):
        model = hw.teach(arm, path, **given)
    data, text = describing.standing(model)
    report({**data, "output": path}, text, f"Saved {path}.")


@click.command("sim-arm")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The UDP port; 0 takes a free one.")
@click.option("--host", default="127.0.0.1", help="The address to listen on. Whoever reaches it can command.")
@click.option("--joints", type=click.IntRange(1), default=7, help="How many joints it has.")
@shared.json_option
def sim_arm(port: int, host: str, joints: int) -> None:
    """Serve a simulated arm over UDP until Ctrl-C."""
    from fastrwr import hw

    with contextlib.suppress(KeyboardInterrupt):
        hw.serve(port, host, joints, ready=lambda url: report({"url": url}, f"A simulated arm is at {url}"))
