"""Which backend serves, and what importing costs, each in a new process."""

import shutil

import pytest

from tests.builders import ROOT, run_python

NO_C = "import sys; sys.modules['fastrwr.kernels._compiled'] = None\n"
DECIDE = """
import fastrwr
try:
    mixture = fastrwr.fit_mixture([[0.0], [1.0], [2.0]], 1)
    print(mixture.backend, mixture.means.item())
except fastrwr.MissingDependencyError as error:
    print(error)
"""


@pytest.fixture
def broken_numba(tmp_path, backends):
    (tmp_path / "numba.py").write_text("raise OSError('libllvmlite is missing')")
    return {"PYTHONPATH": f"{tmp_path}:{ROOT}"}


def test_numba_serves_by_default_and_with_no_extension():
    assert run_python(DECIDE) == run_python(NO_C + DECIDE) == "numba 1.0"


def test_c_serves_where_numba_fails_on_import(broken_numba):
    assert run_python(DECIDE, **broken_numba) == run_python(DECIDE, NUMBA_DISABLE_JIT="1") == "c 1.0"


def test_nobody_is_moved_off_the_backend_they_asked_for(broken_numba):
    assert "libllvmlite is missing" in run_python(DECIDE, FASTRWR_BACKEND="numba", **broken_numba)
    assert "install a C compiler" in run_python(NO_C + DECIDE, FASTRWR_BACKEND="c")


def test_with_neither_the_error_says_what_to_install(broken_numba):
    message = run_python(NO_C + DECIDE, **broken_numba)
    assert "pip install numba" in message
    assert "install a C compiler" in message


def test_numba_runs_with_nowhere_to_keep_its_cache(tmp_path):
    # A file where each cache folder should be stops root too, which a read-only folder would not.
    shutil.copytree(ROOT / "fastrwr", tmp_path / "fastrwr", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "fastrwr/kernels/numba_/__pycache__").touch()
    code = "import fastrwr; m = fastrwr.Mixture([1], [[0]], [[[1]]]); print(m.backend, m.responsibilities(0))"
    homeless = {"HOME": "/dev/null", "XDG_CACHE_HOME": None, "NUMBA_CACHE_DIR": None, "PYTHONPATH": None}
    assert run_python(code, tmp_path, **homeless) == "numba [1.]"


def test_importing_loads_little_starts_nothing_and_sets_nothing():
    code = """
import os, sys, threading, warnings, numpy
state = lambda: (numpy.geterr(), dict(os.environ), list(warnings.filters), threading.active_count())
before, loaded = state(), set(sys.modules)
from fastrwr import *
foreign = {name.split(".")[0] for name in set(sys.modules) - loaded} - sys.stdlib_module_names
foreign = {name for name in foreign if not name.startswith("_sysconfigdata")}
print(state() == before, sorted(foreign - {"numpy"}))
"""
    assert run_python(code) == "True ['fastrwr']"
