"""Learn which of five shoe insertions suits a foot's pose, and when to ask for another pose. Simulated."""

from fastrwr import ActionSelector
from fastrwr.tasks.shoe import ShoeTask

task = ShoeTask()
selector = ActionSelector.from_examples(task.examples, task.actions, names=task.names)

avoidable = 0
for pose, outcomes in zip(*task.trials(300), strict=True):
    action = selector.select(pose)
    reward = outcomes[task.actions.index(action)]  # A robot would run the action here.
    selector.update(pose, action, reward)
    avoidable += reward < outcomes.max()
print(f"In 300 trials, another insertion would have avoided {avoidable} failures.\n")

print("The choice at each pose (pitch across, yaw down; a dot where nothing is likely to work):")
symbols = {None: ".", **{action: str(k) for k, action in enumerate(selector.actions)}}
for row in task.poses.reshape(11, 11, 2).swapaxes(0, 1):
    print(" ".join(symbols[action] for action in selector.best(row, min_success=0.5)))
print(", ".join(f"{symbols[action]}: {action}" for action in selector.actions))
