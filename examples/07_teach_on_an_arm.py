"""Guide an arm through two failed attempts, and let it find the motion that works.

python examples/07_teach_on_an_arm.py               # simulated arm, hand and task
python examples/07_teach_on_an_arm.py franka://HOST  # you guide, and answer the prompts
"""

import sys
import tempfile
from pathlib import Path

from fastrwr import Trajectory
from fastrwr.hw import Outcome, connect, teach


def push_to_the_mark(motion: Trajectory) -> Outcome:
    """The first joint must turn by 0.35 rad. The simulated hand turns it by 0.2 and by 0.4."""
    miss = motion.positions[-1, 0] - motion.positions[0, 0] - 0.35
    success = abs(miss) < 0.01
    print(f"{'success' if success else 'failure'}: {miss:+.3f} rad from the mark")
    return Outcome(success, miss=miss)


if len(sys.argv) > 1:
    with connect(sys.argv[1]) as arm:
        learner = teach(arm, "motion.json")
else:
    with connect("sim://") as arm, tempfile.TemporaryDirectory() as folder:
        learner = teach(arm, Path(folder, "motion.json"), seconds=2.5, outcome=push_to_the_mark)
print(learner)
