"""How the readers' errors spell an option and a list of columns."""

from __future__ import annotations

import re
from collections.abc import Iterable


def option(name: str, value: str = "") -> str:
    """An option as both Python and the command line spell it."""
    return f"{name}={value} (--{name.replace('_', '-')})"


def family(name: str) -> str:
    """The pattern that a numbered name belongs to: q* for q0."""
    return re.sub(r"(?<=\D)\d+", "*", name)


def listed(names: Iterable[str]) -> str:
    """Names for a message, with numbered runs such as q0, q1, q2 shown as the pattern q*."""
    families: dict[str, list[str]] = {}
    for name in names:
        families.setdefault(family(name), []).append(name)
    shown = [name for key, run in families.items() for name in ([key] if len(run) > 2 else run)]
    return ", ".join(map(repr, shown[:40])) + (", ..." if len(shown) > 40 else "")
