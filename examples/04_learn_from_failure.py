"""From two failed demonstrations of the simulated FlipUp task to a motion that stands the block up.

Usage: python examples/04_learn_from_failure.py
"""

import tempfile
from pathlib import Path

import fastrwr
from fastrwr.tasks.flipup import FlipUp

WORDS = {-1: "fell back", 0: "stands", 1: "toppled"}

task = FlipUp(seed=2)
# Both demonstrations were too slow.
learner = fastrwr.FailureLearner(task.demonstrations(sides=(-1, -1)), directions=(-1, -1))

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "flipup.json"
    while not learner.reliable and len(learner.trials) < 30:
        trial = learner.propose()
        outcome = task.run(trial)
        learner.report(outcome.success, direction=outcome.direction, executed=outcome.executed)
        speed = abs(trial.velocities).max()
        print(f"trial {len(learner.trials)}: peak {speed:.2f} rad/s, block {WORDS[outcome.direction[0]]}")
        if advice := learner.advice:
            print(advice)
        # The work can stop after any trial and go on from the file.
        learner.save(path)
        learner = fastrwr.load(path)

print(f"reliable: {learner.best}" if learner.reliable else "no reliable motion yet")
