"""Single precision, mostly on the emulated Cortex-M4F. docs/microcontrollers.md states these tolerances."""

import numpy as np
import pytest

from bench.studies import float32
from bench.studies.cortex_m import DEVICE
from bench.toolchains import HOST
from fastrwr import Mixture


@pytest.fixture(scope="module")
def device(need, tmp_path_factory):
    return float32.replayer(need(DEVICE), tmp_path_factory.mktemp("float32") / "device")


@pytest.fixture(scope="module")
def desktop(need, tmp_path_factory):
    toolchain = need(HOST).adding("-O1 -DFRWR_FLOAT32 -DFRWR_SCALAR")
    return float32.replayer(toolchain, tmp_path_factory.mktemp("float32") / "desktop")


def test_a_mixture_stays_close_through_100_000_updates(device):
    assert max(float32.mixture(device).values()) < 1e-3


@pytest.mark.parametrize("as_published", [False, True])
def test_a_selector_makes_the_hosts_decisions_through_100_000_updates(as_published, device):
    result = float32.selector(device, as_published)
    assert result["other decisions"] <= 20
    # Each was a draw that the host, too, might have given. An action that is out of the running has far less.
    assert result["least odds of one"] > 1e-6
    assert max(result.get(what, 0) for what in ("weights", "means", "covariances")) < 1e-3
    assert result.get("chances", 0) < 2e-3


@pytest.mark.parametrize("joints", [1, 7])
def test_a_donut_policy_finds_as_high_a_peak(joints, device):
    result = float32.donut(device, joints)
    assert result["share of the peak's height"] < 5e-3
    assert result["velocity, median"] < 1e-3


def test_steps_below_the_last_place_still_move_a_mean(desktop):
    """Near 10,000 float32 has steps of 1e-3, and each of these updates is worth about 1e-5."""
    host = Mixture([1.0], [[10_000.0]], [[[1.0]]], sample_count=100_000)
    rows = np.random.default_rng(0).normal(10_001, 1, (100_000, 1))
    _, device = desktop(host, rows)
    host.update(rows)
    assert host.means.item() == pytest.approx(10_000.5, abs=0.01)
    assert device.means.item() == pytest.approx(host.means.item(), abs=0.05)


def test_a_count_past_float32s_integers_neither_stalls_nor_inflates(desktop):
    start = Mixture([0.5, 0.5], [[-20.0], [20.0]], [[[1.0]], [[1.0]]], sample_count=2.0**27)
    generator = np.random.default_rng(0)
    rows = generator.normal(generator.choice([-19, 21], 1_500_000, p=[0.2, 0.8]), 2)[:, None]
    _, device = desktop(start, rows)
    assert 2**17 <= device.counts.sum() <= 2**18 + 1
    np.testing.assert_allclose(device.weights, [0.2, 0.8], atol=0.01)
    np.testing.assert_allclose(device.means.ravel(), [-19, 21], atol=0.05)
    np.testing.assert_allclose(device.covariances.ravel(), 4, rtol=0.03)
