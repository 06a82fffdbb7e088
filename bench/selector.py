"""Choosing an action and learning from its outcome, beside the bandit libraries."""

import numpy as np

from bench.harness import Row, sizes
from fastrwr import ActionSelector
from fastrwr.tasks.regions import random_task

FAMILIES = {(5, 2): "ellipses", (16, 8): "many actions"}


class SelectAndUpdate(Row):
    """Peers get standardised linear features, already in their own format: their cheapest set-up."""

    title = "Default `select` + `update`"
    cases = {"K=5 d=2": 10, "K=16 d=8": 4}
    peers = ("vowpal_wabbit", "river", "mabwiser")
    units = 100

    def trials(self, case):
        task = random_task(FAMILIES[tuple(sizes(case))])
        contexts, rewards = task.trials(self.units)
        examples, contexts = (
            (x - contexts.mean(axis=0)) / contexts.std(axis=0) for x in (task.examples, contexts)
        )
        return examples, list(zip(contexts, rewards.tolist(), strict=True))

    def ours(self, case, backend):
        examples, trials = self.trials(case)
        selector = ActionSelector.from_examples(examples, range(len(examples)), backend=backend)

        def work():
            for x, rewards in trials:
                action = selector.select(x)
                selector.update(x, action, rewards[action])

        return work

    def vowpal_wabbit(self, case):
        import vowpalwabbit

        examples, trials = self.trials(case)
        bandit = vowpalwabbit.Workspace(f"--cb {len(examples)} --cb_force_legacy --quiet")
        lines = [("| " + " ".join(f"{i}:{value:.6g}" for i, value in enumerate(x)), r) for x, r in trials]

        def work():
            for line, rewards in lines:
                action = bandit.predict(line)
                bandit.learn(f"{action}:{0.5 - rewards[action - 1]}:1 {line}")

        return work

    def river(self, case):
        from river.bandit import LinUCBDisjoint

        examples, trials = self.trials(case)
        bandit, arms = LinUCBDisjoint(seed=0), list(range(len(examples)))
        rows = [(dict(enumerate(x.tolist())), rewards) for x, rewards in trials]

        def work():
            for x, rewards in rows:
                action = bandit.pull(arms, context=x)
                bandit.update(action, x, rewards[action])

        return work

    def mabwiser(self, case):
        from mabwiser.mab import MAB, LearningPolicy

        examples, trials = self.trials(case)
        arms = list(range(len(examples)))
        bandit = MAB(arms, LearningPolicy.LinGreedy(epsilon=0))
        bandit.fit(arms, np.ones(len(arms)), examples)

        def work():
            for x, rewards in trials:
                action = bandit.predict(x[None])
                bandit.partial_fit([action], [rewards[action]], x[None])

        return work
