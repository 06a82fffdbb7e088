"""What the selector's studies share: the games, the peers and their settings."""

from __future__ import annotations

import copy
import functools
from typing import NamedTuple

import mabwiser.linear
import numpy as np
from mabwiser.mab import MAB, LearningPolicy
from scipy.special import ndtr
from sklearn import datasets
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from vowpalwabbit import Workspace

from fastrwr.tasks.regions import FAMILIES, random_task
from fastrwr.tasks.shoe import ShoeTask

# MABWiser deep-copies every arm at every trial. A shallow copy gives the same choices in a third of the time.
mabwiser.linear.deepcopy = copy.copy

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


@functools.cache
def game(name, seed):
    """A simulated task, or a labelled table in which naming the row's class is the one action that works."""
    if name in SIMULATED:
        task = ShoeTask() if name == "shoe" else random_task(name, seed)
        contexts, rewards = task.trials(DECISIONS, seed + 10**6)
        return Game(task.examples, contexts, rewards, task.works(contexts))
    if name == "no regions":
        # Every action works anywhere by luck, with a chance that slopes gently. The examples say nothing.
        random = np.random.default_rng(seed)
        examples, contexts = random.normal(size=(4, 3)), random.normal(size=(DECISIONS, 3))
        chances = ndtr(random.normal(0.3, 0.5, 4) + contexts @ random.normal(0, 0.3, (3, 4)))
        return Game(examples, contexts, 1.0 * (random.random(chances.shape) < chances), chances)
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


def play_mabwiser(played, degree, policy):
    examples, contexts = scaled(played, degree)
    arms = list(range(len(examples)))
    bandit = MAB(arms, policy, seed=0)
    bandit.fit(arms, [1.0] * len(arms), examples)
    choices = []
    for x, rewards in zip(contexts, played.rewards, strict=True):
        choices.append(bandit.predict(x[None]))
        bandit.partial_fit(choices[-1:], [rewards[choices[-1]]], x[None])
    return choices


def play_vowpal_wabbit(played, degree, options):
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
    random = np.random.default_rng(0)
    choices = []
    for line, rewards in zip(contexts, played.rewards, strict=True):
        chances = np.array(bandit.predict([line, *arms]))
        choices.append(random.choice(len(arms), p=chances / chances.sum()))
        learn(line, choices[-1], rewards[choices[-1]], chances[choices[-1]])
    bandit.finish()
    return choices


# Each peer's settings. A wider search on the tuning seeds also tried LinTS, and Vowpal Wabbit's bagging,
# RegCB, FTRL and coin betting. Exploring pays on the tables and by luck, and not where there are regions.
_GREEDY = [LearningPolicy.LinUCB(0, ridge) for ridge in (0.3, 1, 2, 4, 20)]
_EXPLORING = [LearningPolicy.LinUCB(*setting) for setting in ((0, 60), (0.1, 1), (0.3, 20), (0.7, 2))]
_VOWPAL_WABBIT = [
    *(f"--epsilon 0 --sgd -l {rate}" for rate in (0.04, 0.1, 0.25, 0.6)),
    "--epsilon 0 -l 0.5",
    "--squarecb --gamma_scale 1000 -l 0.5",
]
PEERS = {"MABWiser": play_mabwiser, "Vowpal Wabbit": play_vowpal_wabbit}


def settings(peer, name):
    return _VOWPAL_WABBIT if peer != "MABWiser" else _GREEDY if name in SIMULATED else _GREEDY + _EXPLORING
