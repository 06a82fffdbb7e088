"""From a spreadsheet of trials to a selector and its map. The map needs the `plots` extra.

Usage: python examples/05_your_own_files.py [TABLE]

TABLE has a column of actions, one of outcomes, and the context in its other columns of numbers. Without it,
a simulated table is written first, as a European spreadsheet would save it. Results go to a temporary folder.
"""

import sys
import tempfile
from pathlib import Path

from fastrwr import ActionSelector, FastrwrError, load, plots, read_trials
from fastrwr.tasks.shoe import ShoeTask

folder = Path(tempfile.mkdtemp(prefix="fastrwr-"))
path = Path(sys.argv[1]) if sys.argv[1:] else folder / "trials.csv"
if not sys.argv[1:]:
    task = ShoeTask()
    lines = ["Shoe trials, simulated", "", "Trial;Pitch;Yaw;Action;Outcome"]
    for number, ((pitch, yaw), outcomes) in enumerate(zip(*task.trials(600), strict=True)):
        tried = number % len(task.actions)
        outcome = "Success" if outcomes[tried] else "Failure"
        lines.append(f"{number};{pitch:.3f};{yaw:.3f};{task.actions[tried]};{outcome}".replace(".", ","))
    path.write_text("\n".join(lines), encoding="utf-8-sig", newline="\r\n")

try:
    trials = read_trials(path)
except FastrwrError as error:
    sys.exit(str(error))
print(f"{len(trials)} trials over {trials.names}, with a mean reward of {trials.rewards.mean():.2f}")

selector = ActionSelector.from_trials(trials.contexts, trials.actions, trials.rewards, names=trials.names)
selector.save(folder / "selector.json")

selector = load(folder / "selector.json")
for context in trials.contexts[:5]:
    print(f"At {context}: {selector.best(context, min_success=0.5) or 'do not try'}")

plots.decision_map(selector, trials.contexts, trials.actions, trials.rewards).figure.savefig(
    folder / "map.png"
)
print(f"The selector and its map are in {folder}")
