"""Choosing a driver by URL."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from fastrwr import checks
from fastrwr.errors import InvalidValueError
from fastrwr.hw.arm import Arm
from fastrwr.hw.driver import Driver
from fastrwr.hw.franka import FrankaDriver
from fastrwr.hw.sim import SimDriver
from fastrwr.hw.udp import UdpDriver
from fastrwr.hw.ur import UrDriver
from fastrwr.limits import Limits

# Each scheme's driver, and how many of host and port its URL has.
DRIVERS: dict[str, tuple[Callable[..., Driver], int]] = {
    "sim": (SimDriver, 0),
    "udp": (UdpDriver, 2),
    "franka": (FrankaDriver, 1),
    "ur": (UrDriver, 1),
}


def connect(
    url: str,
    limits: Limits | None = None,
    *,
    timeout: float = 1.0,
    tolerance: float | None = None,
    **options: Any,
) -> Arm:
    """Connect to sim://, udp://HOST:PORT, franka://HOST or ur://HOST. Nothing moves.

    Args:
        limits: Replace the cautious defaults, field by field, up to what the hardware allows.
        timeout: Seconds of silence before `ConnectionLostError`. The arm brakes long before that.
        tolerance: The tracking error that stops the arm; 0.05 rad by default.
        options: The driver's own, such as `payload`: see docs/arms.md.
    """
    scheme, address = _parse(url)
    make = DRIVERS[scheme][0]
    known = [name for name, p in inspect.signature(make).parameters.items() if p.kind is p.KEYWORD_ONLY]
    if unknown := sorted(set(options) - set(known)):
        raise InvalidValueError(
            f"{scheme}:// has no option {unknown[0]!r}; its own options are: {', '.join(known) or 'none'}"
        )
    driver = make(*address, checks.number(timeout, "timeout", above=0), **options)
    try:
        return Arm(driver, limits, tolerance)
    except BaseException:
        driver.close()
        raise


def _parse(url: str) -> tuple[str, list[str | int]]:
    try:
        parts = urlsplit(str(url).strip())
        address: list[str | int] = [part for part in (parts.hostname, parts.port) if part]
        if (
            parts.scheme in DRIVERS
            and len(address) == DRIVERS[parts.scheme][1]
            and bool(parts.hostname) == bool(address)
            and not (parts.path.strip("/") or parts.query or parts.fragment or parts.username)
        ):
            return parts.scheme, address
    except ValueError:
        pass
    raise InvalidValueError(
        f"an arm's URL is sim://, udp://HOST:PORT, franka://HOST or ur://HOST, but this is {url!r}"
    )
