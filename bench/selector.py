"""Choosing an action and learning from its outcome, beside the bandit libraries.

The peers get standardised linear features, already in their own format: their cheapest set-up.
"""

import tempfile
from pathlib import Path

import numpy as np

from bench.harness import Row, sizes
from fastrwr import ActionSelector, Journal, evaluate_selector

SIZES = "K=5 d=2", "K=16 d=8"
SWEEP = [(k, d) for k in (1, 3, 17, 256) for d in (1, 6, 12, 13, 32)]  # The terms peak at d=6 and d=12.


def trials(case, count):
    """An example an action, then contexts with each action's reward: 1 for the nearest, in half of them."""
    actions, features = sizes(case)[-2:]
    random = np.random.default_rng([actions, features])
    examples, contexts = random.normal(size=(actions, features)), random.normal(size=(count, features))
    distances = np.linalg.norm(contexts[:, None] - examples, axis=2)
    nearest = distances.min(axis=1, keepdims=True)
    return examples, contexts, 1.0 * (distances == nearest) * (nearest < np.median(nearest))


def table(case):
    """Trials of actions that were taken in turn."""
    count, actions, _ = sizes(case)
    _, contexts, rewards = trials(case, count)
    tried = np.arange(count) % actions
    return contexts, tried, rewards[np.arange(count), tried]


def taught(case, backend, **options):
    examples = trials(case, 1)[0]
    return ActionSelector.from_examples(examples, range(len(examples)), backend=backend, **options)


def workspace(case):
    import vowpalwabbit

    return vowpalwabbit.Workspace(f"--cb {sizes(case)[-2]} --cb_force_legacy --quiet")


def lines(contexts):
    return ["| " + " ".join(f"{i}:{value:.6g}" for i, value in enumerate(x)) for x in contexts]


def greedy(case):
    from mabwiser.mab import MAB, LearningPolicy

    examples = trials(case, 1)[0]
    bandit = MAB(list(range(len(examples))), LearningPolicy.LinGreedy(epsilon=0))
    bandit.fit(bandit.arms, np.ones(len(examples)), examples)
    return bandit


class SelectAndUpdate(Row):
    title = "Default `select` + `update`"
    cases = dict(zip(SIZES, (10, 4), strict=True))
    peers = ("vowpal_wabbit", "river", "mabwiser")
    units = 100

    def rows(self, case, form=list):
        _, contexts, rewards = trials(case, self.units)
        return list(zip(form(contexts), rewards.tolist(), strict=True))

    def ours(self, case, backend):
        options = {"memory": 60 if "memory" in case else None, "as_published": "published" in case}
        selector, rows = taught(case, backend, **options), self.rows(case)

        def work():
            for x, rewards in rows:
                action = selector.select(x)
                selector.update(x, action, rewards[action])

        return work

    def vowpal_wabbit(self, case):
        bandit, rows = workspace(case), self.rows(case, lines)

        def work():
            for line, rewards in rows:
                action = bandit.predict(line)
                bandit.learn(f"{action}:{0.5 - rewards[action - 1]}:1 {line}")

        return work

    def river(self, case):
        from river.bandit import LinUCBDisjoint

        bandit, arms = LinUCBDisjoint(seed=0), list(range(sizes(case)[0]))
        rows = self.rows(case, lambda contexts: [dict(enumerate(x)) for x in contexts.tolist()])

        def work():
            for x, rewards in rows:
                action = bandit.pull(arms, context=x)
                bandit.update(action, x, rewards[action])

        return work

    def mabwiser(self, case):
        bandit, rows = greedy(case), self.rows(case)

        def work():
            for x, rewards in rows:
                action = bandit.predict(x[None])
                bandit.partial_fit([action], [rewards[action]], x[None])

        return work


class SelectAndUpdateSweep(SelectAndUpdate):
    title = "`select` + `update`"
    cases = dict.fromkeys(
        [f"K={k} d={d}" for k, d in SWEEP]
        + [f"{size} {kind}" for kind in ("with a memory", "as published") for size in SIZES],
        1,
    )
    peers = ("vowpal_wabbit",)


class Best(Row):
    title = "`best`"
    cases = dict.fromkeys(SIZES, 1)
    peers = ("vowpal_wabbit",)

    def ours(self, case, backend):
        selector, x = taught(case, backend), trials(case, 1)[1][0]
        return lambda: selector.best(x)

    def vowpal_wabbit(self, case):
        bandit, line = workspace(case), lines(trials(case, 1)[1])[0]
        return lambda: bandit.predict(line)


class BestAllowed(Best):
    title = "`best` with `allowed` and `min_success`"
    cases = dict.fromkeys(SIZES)
    peers = ()

    def ours(self, case, backend):
        selector, x = taught(case, backend), trials(case, 1)[1][0]
        return lambda: selector.best(x, (0, 2, 3), 0.5)


class SuccessProbability(Row):
    title = "`success_probability`"
    cases = dict.fromkeys([*SIZES, *(f"n=10,000 {size}" for size in SIZES)], 1)
    peers = ("mabwiser",)

    def contexts(self, case):
        *count, _, _ = sizes(case)
        return trials(case, *count)[1] if count else trials(case, 1)[1][0]

    def ours(self, case, backend):
        selector, x = taught(case, backend), self.contexts(case)
        out = selector.success_probability(x)
        return lambda: selector.success_probability(x, out)

    def mabwiser(self, case):
        bandit, x = greedy(case), np.atleast_2d(self.contexts(case))
        return lambda: bandit.predict_expectations(x)


class UpdateAll(Row):
    title = "`update_all`"
    cases = dict.fromkeys(SIZES, 1)
    peers = ("vowpal_wabbit",)
    units = 100

    def ours(self, case, backend):
        selector, rows = taught(case, backend), list(zip(*trials(case, self.units)[1:], strict=True))
        return lambda: [selector.update_all(x, rewards) for x, rewards in rows]

    def vowpal_wabbit(self, case):
        import vowpalwabbit

        examples, contexts, rewards = trials(case, self.units)
        learner = vowpalwabbit.Workspace(f"--csoaa {len(examples)} --quiet")
        costs = (" ".join(f"{k}:{1 - reward:g}" for k, reward in enumerate(row, 1)) for row in rewards)
        rows = [f"{cost} {line}" for cost, line in zip(costs, lines(contexts), strict=True)]
        return lambda: [learner.learn(row) for row in rows]


class FromTrials(Row):
    """MABWiser solves one linear regression an action, which gives no chance of success."""

    title = "`from_trials`"
    cases = {f"n=10,000 {size}": None for size in SIZES}
    peers = ("vowpal_wabbit", "mabwiser")
    memory = True

    def ours(self, case, backend):
        rows = table(case)
        return lambda: ActionSelector.from_trials(*rows, backend=backend)

    def vowpal_wabbit(self, case):
        bandit, (contexts, *outcomes) = workspace(case), table(case)
        rows = [f"{k + 1}:{0.5 - r}:1 {line}" for line, k, r in zip(lines(contexts), *outcomes, strict=True)]
        return lambda: [bandit.learn(row) for row in rows]

    def mabwiser(self, case):
        bandit, (contexts, tried, rewards) = greedy(case), table(case)
        return lambda: bandit.fit(tried, rewards, contexts)


class Evaluate(Row):
    title = "`evaluate_selector`"
    cases = {f"n=10,000 {size}": None for size in SIZES}
    memory = True

    def ours(self, case, backend):
        rows = table(case)
        return lambda: evaluate_selector(*rows, backend=backend)


class AddAndRemove(Row):
    title = "`add_action` + `remove_action`"
    cases = dict.fromkeys(SIZES)

    def ours(self, case, backend):
        selector, x = taught(case, backend), trials(case, 1)[1]
        return lambda: (selector.add_action("new", x), selector.remove_action("new"))


class JournalRecord(Row):
    """Its time is mostly the disk's."""

    title = "`Journal.select` + `record`"
    cases = {"K=5 d=2": None}

    def journal(self, case, backend):
        folder = tempfile.TemporaryDirectory()
        self.folders = [*getattr(self, "folders", []), folder]  # Each lasts as long as the row.
        path = Path(folder.name) / "trials.jsonl"
        return path, Journal(path, taught(case, backend)), trials(case, 1)[1][0]

    def ours(self, case, backend):
        _, journal, x = self.journal(case, backend)
        return lambda: journal.record(x, journal.select(x), 1.0)


class JournalOpen(JournalRecord):
    title = "Rebuild from a `Journal`"
    cases = {"n=1,000 K=5 d=2": None}

    def ours(self, case, backend):
        path, journal, _ = self.journal(case, backend)
        for trial in zip(*table(case), strict=True):
            journal.record(*trial)
        return lambda: Journal(path, backend=backend)
