"""Robots that learn from their own successes and failures, inside a real-time control loop."""

import importlib
from typing import TYPE_CHECKING, Any

from fastrwr.errors import (
    FastrwrError,
    FileAccessError,
    FileContentError,
    InvalidValueError,
    LimitError,
    MissingDependencyError,
    StateError,
)

if TYPE_CHECKING:
    from fastrwr.donut import DonutPolicy
    from fastrwr.export import export_c, load_dump
    from fastrwr.failure import FailureLearner
    from fastrwr.limits import Limits
    from fastrwr.loading import load
    from fastrwr.mixture import Mixture, Regressor, fit_mixture
    from fastrwr.readers import read_table, read_trajectory, read_trials
    from fastrwr.selection import ActionSelector, Journal, evaluate_selector
    from fastrwr.threads import set_threads
    from fastrwr.trajectory import Trajectory

__all__ = [
    "ActionSelector",
    "DonutPolicy",
    "FailureLearner",
    "FastrwrError",
    "FileAccessError",
    "FileContentError",
    "InvalidValueError",
    "Journal",
    "LimitError",
    "Limits",
    "MissingDependencyError",
    "Mixture",
    "Regressor",
    "StateError",
    "Trajectory",
    "evaluate_selector",
    "export_c",
    "fit_mixture",
    "load",
    "load_dump",
    "read_table",
    "read_trajectory",
    "read_trials",
    "set_threads",
]

# A program pays to import only the parts that it names.
_HOMES = {
    "ActionSelector": "selection",
    "DonutPolicy": "donut",
    "FailureLearner": "failure",
    "Journal": "selection",
    "Limits": "limits",
    "Mixture": "mixture",
    "Regressor": "mixture",
    "Trajectory": "trajectory",
    "evaluate_selector": "selection",
    "export_c": "export",
    "fit_mixture": "mixture",
    "load": "loading",
    "load_dump": "export",
    "read_table": "readers",
    "read_trajectory": "readers",
    "read_trials": "readers",
    "set_threads": "threads",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("fastrwr")
    if name not in _HOMES:
        raise AttributeError(f"module 'fastrwr' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"fastrwr.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
