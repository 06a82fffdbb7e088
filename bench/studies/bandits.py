"""What the selector's studies share: the games, the peers and their settings."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from mabwiser.mab import MAB, LearningPolicy
from sklearn import datasets
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from vowpalwabbit import Workspace

from fastrwr.tasks.regions import FAMILIES, random_task
from fastrwr.tasks.shoe import ShoeTask

DECISIONS = 300
SIMULATED = ("shoe", *FAMILIES)
TABLES = ("iris", "wine", "breast_cancer", "digits")


class Game(NamedTuple):
    """One example an action, then contexts with each action's reward and its truth before noise."""

    examples: np.ndarray
    contexts: np.ndarray
    rewards: np.ndarray
    works: np.ndarray

    def avoidable(self, choices):
        """How often the chosen action does not work where another does."""
        return (self.works.max(axis=1) - self.works[np.arange(len(choices)), choices]).sum()


def game(name, seed):
    """A simulated task, or a labelled table in which naming the row's class is the one action that works."""
    if name in SIMULATED:
        task = ShoeTask() if name == "shoe" else random_task(name, seed)
        contexts, rewards = task.trials(DECISIONS, seed + 10**6)
        return Game(task.examples, contexts, rewards, task.works(contexts))
    rows, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    order = np.random.default_rng(seed).permutation(len(rows))
    taught = np.unique(labels[order], return_index=True)[1]
    played = np.delete(order, taught)[:DECISIONS]
    rewards = np.eye(len(taught))[labels[played]]
    return Game(rows[order[taught]], rows[played], rewards, rewards)


def scaled(played, degree):
    """Polynomial features of the examples and the contexts, standardised with hindsight; degree 0 is raw."""
    scaler = StandardScaler(with_mean=degree > 0, with_std=degree > 0).fit(played.contexts)
    return (PolynomialFeatures(degree or 1).fit_transform(scaler.transform(x)) for x in played[:2])


def play_mabwiser(played, degree, policy, seed):
    examples, contexts = scaled(played, degree)
    arms = list(range(len(examples)))
    bandit = MAB(arms, policy, seed=seed)
    bandit.fit(arms, [1.0] * len(arms), examples)
    choices = []
    for x, rewards in zip(contexts, played.rewards, strict=True):
        choices.append(bandit.predict(x[None]))
        bandit.partial_fit(choices[-1:], [rewards[choices[-1]]], x[None])
    return choices


def play_vowpal_wabbit(played, degree, options, seed):
    examples, contexts = (
        ["shared |s " + " ".join(f"f{i}:{value:.6g}" for i, value in enumerate(row)) for row in rows]
        for rows in scaled(played, degree)
    )
    arms = [f"|a {action}" for action in range(len(examples))]
    bandit = Workspace(f"--cb_explore_adf -q sa --ignore_linear s --noconstant --quiet {options}")

    def learn(line, action, reward, chance):
        # Costs of ±0.5 halve its failures, against costs of -1 and 0 or of 0 and 1.
        label = f"0:{0.5 - reward}:{chance} "
        bandit.learn([line, *(label * (k == action) + arm for k, arm in enumerate(arms))])

    for action, line in enumerate(examples):
        learn(line, action, 1, 1)
    random = np.random.default_rng(seed)
    choices = []
    for line, rewards in zip(contexts, played.rewards, strict=True):
        chances = np.array(bandit.predict([line, *arms]))
        choices.append(random.choice(len(arms), p=chances / chances.sum()))
        learn(line, choices[-1], rewards[choices[-1]], chances[choices[-1]])
    bandit.finish()
    return choices


PEERS = {
    "MABWiser": (
        play_mabwiser,
        [
            *(LearningPolicy.LinUCB(alpha, ridge) for alpha in (0, 0.1, 0.4) for ridge in (1, 4, 20)),
            LearningPolicy.LinTS(0.1, 2),
        ],
    ),
    "Vowpal Wabbit": (
        play_vowpal_wabbit,
        [
            f"{exploration} -l {rate}"
            for exploration in ("--epsilon 0", "--squarecb --gamma_scale 1000")
            for rate in (0.1, 0.5, 2)
        ],
    ),
}
