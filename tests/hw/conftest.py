import contextlib
import importlib.util

import pytest

from fastrwr.hw import connect
from tests.hw.support import RigHandle, python

NEEDS = {"udp": (), "franka": ("franky", "franky_sim"), "ur": ("rtde_control",)}


@pytest.fixture(scope="module")
def start_rig(unavailable):
    """Gives a rig by name, as good as new. Each starts once a module."""
    rigs = {}
    with contextlib.ExitStack() as children:

        def start(name):
            for module in NEEDS[name]:
                if importlib.util.find_spec(module) is None:
                    unavailable(f"{module} is not installed")
            if name not in rigs:
                rigs[name] = RigHandle(name, children.enter_context(python("-m", f"tests.hw.rigs.{name}")))
            rigs[name]("reset")
            return rigs[name]

        yield start


@pytest.fixture(params=list(NEEDS))
def rig(request, start_rig):
    return start_rig(request.param)


@pytest.fixture
def arm():
    with connect("sim://", joints=2) as arm:
        yield arm
