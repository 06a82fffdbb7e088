import json
import os
import signal
from pathlib import Path

import pytest

from fastrwr import MissingDependencyError, kernels

ROOT = Path(__file__).resolve().parent.parent


def pytest_configure():
    # A shell starts a background job with Ctrl-C ignored, and its children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def unavailable():
    """Call with a reason where a tool or an extra is missing: skips, except in CI, where it fails."""

    def stop(reason):
        (pytest.fail if os.environ.get("FASTRWR_REQUIRE_ALL") else pytest.skip)(reason)

    return stop


@pytest.fixture(scope="session", params=["numba", "c"])
def backend(request, unavailable):
    try:
        return kernels.choose(request.param)
    except MissingDependencyError as error:
        unavailable(str(error))


@pytest.fixture(scope="session")
def reference():
    """Values of the papers' equations, computed apart from the product."""
    return json.loads((ROOT / "tests" / "reference-values.json").read_text())


@pytest.fixture(scope="session")
def data():
    """The folder of real robot recordings, which is not part of the repository."""
    folder = Path(os.environ.get("FASTRWR_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real recordings are absent: set FASTRWR_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def backends(unavailable):
    """Both backends' names, for a test that needs the two at once."""
    try:
        return [kernels.choose(name) for name in ("numba", "c")]
    except MissingDependencyError as error:
        unavailable(str(error))
