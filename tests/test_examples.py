"""Every numbered example runs: on the real recordings where they are at hand, else on stand-ins."""

import itertools
import os
from pathlib import Path

import numpy as np
import pytest

from fastrwr.readers import write_table
from tests.builders import ROOT
from tests.programs import run_program


def grasps(path):
    """Three planners, each of which tries eight objects six times."""
    random = np.random.default_rng(0)
    rows = []
    for planner, layout, item, _ in itertools.product(range(3), range(2), range(4), range(6)):
        position = random.normal([0.4 + 0.1 * layout, 0.1 * item, 0.15], 0.005)
        score = int(random.random() < (0.9 if item % 3 == planner else 0.5))
        rows.append([f"planner_{planner}", f"layout_{layout}", f"object_{item}", *position.tolist(), score])
    write_table(path, ["planner", "layout", "object", "x", "y", "z", "grasped_score"], rows)


def pouring(path):
    """Nine demonstrations of 1,000 steps: a position in centimetres, then a quaternion."""
    random = np.random.default_rng(0)
    phase = (1 - np.cos(np.linspace(0, np.pi, 1000)))[:, None] / 2
    ends, arcs = random.normal([30, -40, 10], 2, (9, 1, 3)), random.normal([5, 5, 15], 2, (9, 1, 3))
    positions = ends * phase + arcs * np.sin(np.pi * phase) + random.normal(0, 0.005, (9, 1000, 3))
    half_angles = random.normal(0.8, 0.05, (9, 1, 1)) * phase
    turns = np.concatenate([np.cos(half_angles), np.sin(half_angles) * [0.6, 0.64, 0.48]], axis=2)
    np.save(path, np.concatenate([positions, turns], axis=2))


INPUTS = {"02": ("grasps/trials.csv", grasps), "03": ("franka/pouring.npy", pouring)}


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/[0-9][0-9]_*.py")), ids=lambda path: path.stem)
def test_the_example_runs(example, tmp_path, unavailable):
    arguments = [example]
    if example.name[:2] in INPUTS:
        recording, write_stand_in = INPUTS[example.name[:2]]
        if data := os.environ.get("FASTRWR_DATA"):
            arguments.append(Path(data, recording).resolve())
        else:
            arguments.append(tmp_path / Path(recording).name)
            write_stand_in(arguments[-1])
    printed = run_program(arguments, tmp_path, unavailable)
    assert printed.strip()
    assert "nan" not in printed.split()
