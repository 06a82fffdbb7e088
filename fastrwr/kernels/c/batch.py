"""The batch kernels (`csrc/frwr_batch.h`)."""

from typing import Any

from fastrwr.checks import Array
from fastrwr.kernels.c import buffer, lib


def _with_lengths(name: str) -> Any:
    function = getattr(lib, name)

    def call(model: Any, *arrays: Array) -> Any:
        return function(model, *[part for array in arrays for part in (buffer(array), len(array))])

    return call


evaluate = _with_lengths("frwr_evaluate")
accumulate = _with_lengths("frwr_accumulate")
maximise = _with_lengths("frwr_maximise")
