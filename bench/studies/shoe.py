"""The selector on the simulated shoe task: `python -m bench.studies.shoe`."""

from __future__ import annotations

import numpy as np

from fastrwr import ActionSelector
from fastrwr.tasks.shoe import ShoeTask

SEEDS = range(2000, 2200)
TASK = ShoeTask()
ACTIONS = range(len(TASK.actions))


def practise(selector, contexts, rewards):
    """Try one action in each context. Returns how many failures another action would have avoided."""
    avoidable = 0
    for x, outcomes in zip(contexts, rewards, strict=True):
        action = selector.select(x)
        selector.update(x, action, outcomes[action])
        avoidable += outcomes.max() - outcomes[action]
    return avoidable


def accuracy(selector, task, poses):
    """The share of the workable poses at which the best action works."""
    works = task.works(poses)
    return works[np.arange(len(poses)), selector.best(poses)].sum() / works.any(axis=1).sum()


def protocol(seed, as_published):
    """Colomé et al., Section 4: the accuracy on 25 poses before and after each algorithm learns 21 others."""
    workable = np.random.default_rng(seed).permutation(TASK.poses[TASK.works(TASK.poses).any(axis=1)])
    training, validation = workable[:21], workable[21:]
    _, first, second = selectors = [
        ActionSelector.from_examples(TASK.examples, ACTIONS, 20, as_published=as_published, seed=seed)
        for _ in range(3)
    ]
    first.update_all(training, TASK.works(training))
    practise(second, training, TASK.works(training))
    return [accuracy(selector, TASK, validation) for selector in selectors]


def calibration_error(chances, outcomes):
    """The mean gap between the stated chance and the rate of success, over ten bins of chance."""
    bins = np.minimum(chances.ravel() * 10, 9).astype(int)
    return abs(np.bincount(bins, (chances - outcomes).ravel())).sum() / chances.size


def knowledge(seed):
    """After 300 trials: accuracy, how often "will it work?" is right, and the two calibration errors."""
    selector = ActionSelector.from_examples(TASK.examples, ACTIONS, seed=seed)
    practise(selector, *TASK.trials(300, seed))
    poses, works = TASK.poses, TASK.works(TASK.poses)
    chances, best = selector.success_probability(poses), (np.arange(len(poses)), selector.best(poses))
    tries = np.array([action is not None for action in selector.best(poses, min_success=0.5)])
    return (
        accuracy(selector, TASK, poses),
        np.mean(tries == works.any(axis=1)),
        calibration_error(chances[best], works[best]),
        calibration_error(chances, works),
    )


def recovery(seed, memory, shift):
    """The accuracy after 300 trials, just after the regions move, and 100 and 200 trials later."""
    selector = ActionSelector.from_examples(TASK.examples, ACTIONS, memory=memory, seed=seed)
    moved, poses = ShoeTask(shift), TASK.trials(1000)[0]
    practise(selector, *TASK.trials(300, seed))
    levels = [accuracy(selector, TASK, poses), accuracy(selector, moved, poses)]
    for hundred in 1, 2:
        practise(selector, *moved.trials(100, seed + hundred * 10**6))
        levels.append(accuracy(selector, moved, poses))
    return levels


def percents(results):
    return " | ".join(f"{value:.1%}" for value in np.mean(results, axis=0))


def main():
    print("| Selector | Untrained | Every action tried | One action tried |\n| --- | --- | --- | --- |")
    for title, as_published in ("As published", True), ("Default", False):
        print(f"| {title} | {percents([protocol(seed, as_published) for seed in SEEDS])} |")
    works, knows, chosen, every = np.mean([knowledge(seed) for seed in SEEDS], axis=0)
    print(
        f"\nA working action at {works:.1%} of the workable poses; will it work: right at {knows:.1%} of all"
    )
    print(f"Calibration error: {chosen:.3f} for the chosen action, {every:.3f} over all actions\n")
    print("| Move (pitch, yaw) | `memory` | Before | Just after | 100 trials later | 200 |")
    print("| --- " * 6 + "|")
    for shift in (0.1, 0.12), (0.0, 0.25), (0.25, 0.0):
        for memory in None, 60, 30:
            print(f"| {shift} | {memory} | {percents([recovery(seed, memory, shift) for seed in SEEDS])} |")


if __name__ == "__main__":
    main()
