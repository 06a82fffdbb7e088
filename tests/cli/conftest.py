import json
import shlex

import pytest
from click.testing import CliRunner

from fastrwr.cli import main
from fastrwr.readers import write_table, write_trajectory
from fastrwr.tasks.flipup import FlipUp
from fastrwr.tasks.shoe import ShoeTask


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command in a folder with taught.csv, trials.csv, slow.csv and fast.csv.

    Gives the JSON result, or the output; or, where a failure is expected, the message.
    """
    monkeypatch.chdir(tmp_path)
    task = ShoeTask()
    examples = zip(task.examples, task.actions, strict=True)
    write_table("taught.csv", ["pitch", "yaw", "action"], [[*x, action] for x, action in examples])
    contexts, rewards = task.trials(400)
    rows = [[*x, task.actions[i % 5], "yes" if rewards[i, i % 5] else "no"] for i, x in enumerate(contexts)]
    write_table("trials.csv", ["pitch", "yaw", "action", "success"], rows)
    for name, motion in zip(("slow.csv", "fast.csv"), FlipUp().demonstrations((-1, 1)), strict=True):
        write_trajectory(name, motion)

    def invoke(line, status=0, typed=None):
        result = CliRunner().invoke(main, shlex.split(line), typed, catch_exceptions=False)
        assert result.exit_code == status, result.output
        if status in (1, 2, 130):
            return result.stderr
        return json.loads(result.stdout) if "--json" in line else result.stdout

    return invoke
