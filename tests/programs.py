"""Running what the manual and the examples tell a user to run, in a process of its own."""

import os
import re
import shlex
import subprocess
import sys

from tests.builders import ROOT

_ABSENT = re.compile(r"(MissingDependencyError: .*|Error: .*pip install.*|.*: command not found)$", re.M)


def run_program(arguments, folder, unavailable):
    """What `python ARGUMENTS` prints in `folder`, where `python` and `fastrwr` are this checkout's."""
    commands = folder / ".bin"
    commands.mkdir(exist_ok=True)
    for name, words in (("python", ""), ("fastrwr", "-m fastrwr")):
        (commands / name).write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {words} "$@"\n')
        (commands / name).chmod(0o755)
    environment = {
        **os.environ,
        "PATH": f"{commands}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT),
        "MPLBACKEND": "Agg",
        "TMPDIR": str(folder),
    }
    result = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", *map(str, arguments)],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )
    if result.returncode and (absent := _ABSENT.search(result.stderr)):
        unavailable(absent[0])
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr
    return result.stdout
