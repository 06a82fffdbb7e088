"""Draw the manual's pictures, all of simulated tasks: `python docs/images/make.py`."""

from pathlib import Path

import numpy as np

from fastrwr import ActionSelector, DonutPolicy, FailureLearner, fit_mixture, plots
from fastrwr.tasks.flipup import FlipUp
from fastrwr.tasks.regions import random_task
from fastrwr.tasks.shoe import ShoeTask


def save(ax, name, title=""):
    ax.set_title(title, fontsize="medium")
    ax.figure.savefig(Path(__file__).with_name(f"{name}.png"), dpi=110, metadata={"Software": None})


def learn(task, labels, count, seed, **options):
    """The selector after `count` trials, those trials, and whether some action would have worked in each."""
    selector = ActionSelector.from_examples(task.examples, labels, seed=seed, **options)
    contexts, outcomes = task.trials(count, seed)
    actions, rewards = [], []
    for context, outcome in zip(contexts, outcomes, strict=True):
        actions.append(selector.select(context))
        rewards.append(outcome[labels.index(actions[-1])])
        selector.update(context, actions[-1], rewards[-1])
    return selector, (contexts, actions, np.array(rewards)), outcomes.any(axis=1)


def main():
    shoe = ShoeTask()
    selector, trials, _ = learn(shoe, shoe.actions, 300, 0, names=("foot pitch (rad)", "foot yaw (rad)"))
    ax = plots.decision_map(selector, *trials, bounds=[(-0.55, 0.55), (-2.05, -0.95)])
    save(ax, "decision-map", "Which way to put on a shoe, after 300 simulated trials")

    curves = {"default": [], "as published": []}
    for seed in range(60):
        task = random_task("ellipsoids", seed)
        for name, runs in curves.items():
            _, trials, workable = learn(task, range(8), 600, seed, as_published=name != "default")
            runs.append(trials[2][workable][:150])
    title = "Eight actions, four features: trials in which some action works (60 runs)"
    save(plots.learning_curves(curves), "learning-curves", title)

    save(plots.donut(), "donut")

    task = FlipUp(3)
    strokes = [motion.trimmed() for motion in task.demonstrations()]
    samples = np.vstack([np.hstack([stroke.positions, stroke.velocities]) for stroke in strokes])
    mixture = fit_mixture(samples, range(1, 7), names=("wrist (rad)", "wrist velocity (rad/s)"))
    ax = plots.donut_mixture(DonutPolicy(mixture, [0]), strokes, exploration=0.85)
    save(ax, "donut-mixture", "Two failed FlipUp strokes, at ε = 0.85")

    learner = FailureLearner(task.demonstrations((-1, -1)))
    while not learner.reliable and len(learner.trials) < 30:
        learner.report(task.run(learner.propose()).success)
    save(plots.motions(learner), "motions", "FlipUp, from two strokes that were both too slow")


if __name__ == "__main__":
    main()
