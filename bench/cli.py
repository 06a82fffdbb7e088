"""The `fastrwr` command, from a new process to its end."""

from __future__ import annotations

import atexit
import functools
import os
import shutil
import tempfile
from pathlib import Path
from typing import ClassVar

import fastrwr
from bench.harness import Row, Work, python

COMMANDS = {
    "selector build": "selector build trials.csv -o built.json --force",
    "selector ask": "selector ask shoe.json 0.1 -1.5",
    "selector update": "selector update shoe.json trials.csv",
    "fit": "fit trials.csv -k 5 -o fitted.json --force",
    "learner propose": "learner propose flip.json",
    "plot": "plot shoe.json trials.csv -o map.png --force",
    "selector update, 1,000,000 rows": "selector update shoe.json many.csv",
    "selector ask --table, 1,000,000 rows": "selector ask shoe.json --table many.csv -o answers.csv --force",
}


@functools.cache
def folder() -> str:
    """1,000 simulated shoe trials, those a thousand times over, a selector and a learner."""
    from fastrwr.readers import write_table
    from fastrwr.tasks.flipup import FlipUp
    from fastrwr.tasks.shoe import ShoeTask

    path, task = tempfile.mkdtemp(), ShoeTask()
    atexit.register(shutil.rmtree, path)
    contexts, rewards = task.trials(1000)
    rows = ([*x, task.actions[i % 5], rewards[i, i % 5]] for i, x in enumerate(contexts))
    write_table(f"{path}/trials.csv", [*task.names, "action", "success"], rows)
    header, body = Path(path, "trials.csv").read_bytes().split(b"\n", 1)
    Path(path, "many.csv").write_bytes(header + b"\n" + 1000 * body)
    fastrwr.ActionSelector.from_examples(task.examples, task.actions, names=task.names).save(
        f"{path}/shoe.json"
    )
    fastrwr.FailureLearner(FlipUp().demonstrations()).save(f"{path}/flip.json")
    return path


class Help(Row):
    title = "`fastrwr --help`"
    cases: ClassVar = {"beside `import numpy`": 0.5}
    peers = ("numpy",)
    # Help loads no kernel.
    backends = ("numba",)

    def ours(self, case: str, backend: str) -> Work:
        return python("-m", "fastrwr", "--help")

    def numpy(self, case: str) -> Work:
        return python("-c", "import numpy")


class Commands(Row):
    """The command takes the C backend unless told otherwise."""

    title = "`fastrwr`"
    cases: ClassVar = dict.fromkeys(COMMANDS)

    def ours(self, case: str, backend: str) -> Work:
        home = str(Path(fastrwr.__file__).parent.parent)
        environment = {**os.environ, "FASTRWR_BACKEND": backend, "PYTHONPATH": home}
        return python("-m", "fastrwr", *COMMANDS[case].split(), cwd=folder(), env=environment)
