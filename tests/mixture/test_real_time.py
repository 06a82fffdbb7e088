"""The real-time contract, for the mixture and the regressor."""

import copy
import sys
import threading
import tracemalloc

import numpy as np
import pytest

from fastrwr import InvalidValueError, checks
from tests.builders import random_mixture

CALLS = ["log_density", "responsibilities", "update", "mean"]


def call_of(name, backend):
    if name == "mean":
        return random_mixture(5, 5, backend=backend).regressor([0, 1]).mean
    return getattr(random_mixture(5, 2, backend=backend), name)


def spellings():
    unaligned = np.frombuffer(b"\0" + np.array([1.0, 2.0]).tobytes(), offset=1)
    typed = [np.array([1, 2], kind) for kind in ("f4", "i8", "u1", ">f8", object)]
    views = [np.array([1.0, 9, 2])[::2], np.array([2.0, 1])[::-1], checks.frozen([1, 2]), unaligned]
    return [[1, 2], (1.0, 2.0), np.ma.array([1.0, 2.0]), *typed, *views]


@pytest.mark.parametrize("name", CALLS)
def test_every_spelling_gives_the_same_answer_and_compiles_nothing(backend, name):
    from numba.core import event

    calls = [call_of(name, backend) for _ in range(len(spellings()) + 1)]
    with event.install_recorder("numba:compiler_lock") as recorder:
        results = [call(x) for call, x in zip(calls, [np.array([1.0, 2.0]), *spellings()], strict=True)]
    assert not recorder.buffer
    for call, result in zip(calls, results, strict=True):
        assert np.array_equal(result, results[0])
        assert np.array_equal(call.__self__._packed, calls[0].__self__._packed)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.array([0, np.nan]), "nan at index 1"),
        ([-np.inf, 0], "-inf at index 0"),
        ([1e200, 0], r"1e\+200 at index 0"),
        ([[0, 0], [0, np.nan]], "row 1, column 1"),
        (np.zeros(3), "3 values, but this .* expects 2"),
        (np.zeros(0), "0 values"),
        (np.zeros((2, 1)), "1 values a row"),
        (np.zeros((1, 1, 2)), "shape"),
        (np.ma.array([1.0, 2.0], mask=[0, 1]), "nan at index 1"),
        ("12", "real numbers"),
        (None, "x "),
    ],
)
def test_a_bad_sample_raises_and_changes_nothing(backend, name, x, message):
    call = call_of(name, backend)
    before = call.__self__._packed.tobytes()
    with pytest.raises(InvalidValueError, match=message):
        call(x)
    assert call.__self__._packed.tobytes() == before


@pytest.mark.parametrize("rewards", [[1, 1], np.empty(0), np.full(5, 1.5), np.full(5, np.nan), -np.ones(5)])
def test_bad_rewards_change_nothing(backend, rewards):
    mixture = random_mixture(5, 2, backend=backend)
    before = mixture._packed.tobytes()
    with pytest.raises(InvalidValueError, match="rewards"):
        mixture.update(np.zeros(2), rewards)
    assert mixture._packed.tobytes() == before


@pytest.mark.parametrize(("name", "size"), [("responsibilities", 5), ("mean", 3)])
def test_out_is_filled_or_refused(backend, name, size):
    call, x = call_of(name, backend), np.ones(2)
    out = np.empty(size)
    assert call(x, out=out) is out
    assert np.array_equal(out, call(x))
    out[:2] = x
    assert np.array_equal(call(out[:2], out=out), call(x))
    wrong = np.empty(size + 1), np.empty(size, "f4"), np.empty(2 * size)[::2], checks.frozen(out), [0] * size
    for out in wrong:
        with pytest.raises(InvalidValueError, match="out must be"):
            call(x, out=out)


@pytest.mark.parametrize("name", CALLS)
def test_with_out_no_array_is_made(backend, name):
    """An array of the result's size would stand out among the few small objects of a call."""
    mixture = random_mixture(256, 64, backend=backend)
    call, size = (mixture.regressor(0).mean, 1) if name == "mean" else (getattr(mixture, name), 64)
    arguments = np.zeros(size), *{"responsibilities": [np.empty(256)], "mean": [np.empty(63)]}.get(name, [])
    call(*arguments)
    tracemalloc.start()
    call(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 63 * 8


def test_a_read_beside_updates_sees_the_model_before_or_after_each(backend):
    mixture = random_mixture(16, 8, backend=backend)
    X, twin = mixture.sample(3000), copy.copy(mixture)

    def reads(model):
        return model.log_density(X[0]), model.log_density(X[:1])[0], model.means.tobytes()

    possible = set(reads(twin))
    for x in X:
        twin.update(x)
        possible.update(reads(twin))
    seen, done, interval = set(), threading.Event(), sys.getswitchinterval()

    def read():
        while not done.is_set():
            seen.update(reads(mixture))

    readers = [threading.Thread(target=read) for _ in range(2)]
    sys.setswitchinterval(1e-5)
    try:
        for reader in readers:
            reader.start()
        for x in X:
            mixture.update(x)
    finally:
        done.set()
        sys.setswitchinterval(interval)
    for reader in readers:
        reader.join()
    assert seen
    assert seen <= possible
