"""Replay real grasps through the selector: which planner should grasp this object?

Usage: python examples/02_replay_grasps.py trials.csv

The table has one grasp a row, with the columns planner, layout, object, x, y, z and grasped_score. The
Franka Panda trials of the GRASPA benchmark (github.com/hsp-iit/GRASPA-test) have that form once flattened.
"""

import sys

import numpy as np
import polars as pl

from fastrwr import ActionSelector, evaluate_selector

if len(sys.argv) != 2:
    sys.exit(__doc__)

# A row's own pose is the planner's output. What is known beforehand is where the object lies.
SCENE, POSITION = ("layout", "object"), ("x", "y", "z")
grasps = pl.read_csv(sys.argv[1]).with_columns(pl.col(POSITION).mean().over(SCENE))

trials = grasps.select(POSITION), grasps["planner"], grasps["grasped_score"]
print(f"{len(grasps)} grasps. After learning from the table, on grasps held out from it:")
print(evaluate_selector(*trials))
print("\nOn objects held out from it:")
print(evaluate_selector(*trials, groups=grasps.select(SCENE).rows()))

favourite = grasps.group_by("planner").agg(pl.mean("grasped_score")).sort("grasped_score")["planner"][-1]
scenes = [scene for scene in grasps.partition_by(SCENE) if favourite in scene["planner"]]
successes = grasps.filter(grasped_score=1).partition_by("planner")
VISITS = 5


def replay(seed):
    """The mean reward of a selector that starts from one success a planner, and of the favourite."""
    random = np.random.default_rng(seed)
    taught = pl.concat(rows[int(random.integers(len(rows)))] for rows in successes)
    selector = ActionSelector.from_examples(taught.select(POSITION), taught["planner"], seed=seed)
    # Each recorded outcome is used once at most.
    left = [
        {planner: list(random.permutation(rows["grasped_score"])) for (planner,), rows in groups.items()}
        for groups in (scene.partition_by("planner", as_dict=True) for scene in scenes)
    ]
    always = np.mean([outcomes[favourite][:VISITS] for outcomes in left])
    rewards = []
    for index in random.permutation(np.repeat(range(len(scenes)), VISITS)):
        position = scenes[index].select(POSITION).row(0)
        planner = selector.select(position, allowed=[name for name, rest in left[index].items() if rest])
        rewards.append(left[index][planner].pop())
        selector.update(position, planner, rewards[-1])
    return np.mean(rewards), always


learned, always = np.mean([replay(seed) for seed in range(50)], axis=0)
print(f"\nLearning as it goes, over {VISITS} visits to each of {len(scenes)} objects (mean of 50 orders):")
print(f"selector: {learned:.1%}\nalways {favourite}, the best planner in hindsight: {always:.1%}")
print(f"a planner at random: {np.mean([scene['grasped_score'].mean() for scene in scenes]):.1%}")
