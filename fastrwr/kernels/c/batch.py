"""The batch kernels (`csrc/frwr_batch.h`)."""

from typing import Any

from fastrwr.checks import Array
from fastrwr.kernels.c import lib


def evaluate(model: Array, x: Array, log_densities: Array, shares: Array, work: Array) -> Any:
    return lib.evaluate_in_thread(id(model), id(x), id(log_densities), id(shares), id(work))


def accumulate(model: Array, x: Array, weights: Array, rewards: Array, moments: Array, work: Array) -> Any:
    return lib.accumulate_in_thread(id(model), id(x), id(weights), id(rewards), id(moments), id(work))


def regress(model: Array, x: Array, out: Array) -> Any:
    return lib.regress_in_thread(id(model), id(x), id(out))


def maximise(model: Array, moments: Array) -> Any:
    return lib.maximise(id(model), id(moments))
