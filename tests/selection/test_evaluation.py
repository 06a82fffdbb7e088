import numpy as np
import pandas as pd
import pytest

from fastrwr import ActionSelector, InvalidValueError, Journal, evaluate_selector
from fastrwr.tasks.regions import random_task

TASK = random_task("noisy", 3)


def table(rows, seed, chances=lambda contexts: np.full((len(contexts), 3), 1 / 3)):
    contexts, rewards = TASK.trials(rows, seed)
    shares = chances(contexts)
    tried = (shares.cumsum(axis=1) < np.random.default_rng(seed + 10**6).random((rows, 1))).sum(axis=1)
    return contexts, tried, rewards[np.arange(rows), tried], shares[np.arange(rows), tried]


def biased(contexts):
    """Mostly the first action where anything works, so that its trials flatter it."""
    return np.where(TASK.works(contexts).any(axis=1, keepdims=True), [0.6, 0.2, 0.2], [0.2, 0.4, 0.4])


@pytest.mark.parametrize("known", [False, True], ids=["random choices", "biased choices with probabilities"])
def test_the_interval_holds_the_truth(known):
    fresh, outcomes = TASK.trials(2000, 999)
    errors, held = [], []
    for seed in range(40):
        trials = table(900, seed, biased) if known else table(900, seed)[:3]
        truth = outcomes[np.arange(len(fresh)), ActionSelector.from_trials(*trials[:3]).best(fresh)].mean()
        if estimate := evaluate_selector(*trials).selector:
            assert estimate.high - estimate.low < 0.35
            errors.append(estimate.value - truth)
            held.append(estimate.low <= truth <= estimate.high)
    assert sum(held) >= 36
    assert abs(np.mean(errors)) < 0.025


def test_noise_is_not_mistaken_for_skill():
    random = np.random.default_rng(0)
    result = evaluate_selector(
        random.normal(size=(600, 10)), random.integers(2, size=600), random.random(600) < 0.5
    )
    assert result.selector.low < 0.5 < result.selector.high
    assert "95% interval" in str(result)


@pytest.mark.parametrize(
    ("trials", "reason"),
    [
        (table(20, 0), "has 20 trials"),
        (table(60, 1), "are worth|does not show"),
        (table(900, 0, biased)[:3], "depends on the context"),
        (table(900, 0, lambda x: np.eye(3)[(x[:, 0] * 1e4).astype(int) % 3]), "does not show the outcome"),
        ((*table(900, 0), np.arange(900) % 4), "fewer than 10 groups"),
    ],
)
def test_a_table_that_supports_no_estimate_says_why(trials, reason):
    result = evaluate_selector(*trials)
    assert result.selector is None
    assert any(part in result.reason for part in reason.split("|"))
    assert f"no estimate, because {result.reason}" in str(result)


def test_with_groups_the_estimate_is_for_a_new_group():
    random = np.random.default_rng(0)
    objects, tried = np.repeat(np.arange(20), 40), random.integers(2, size=800)
    trials = random.normal(size=(20, 6))[objects], tried, tried == objects % 2
    assert (
        evaluate_selector(*trials).selector.low
        > 0.8
        > evaluate_selector(*trials, groups=objects).selector.value
    )


def test_a_journals_trials_are_taken_as_they_are(tmp_path):
    journal = Journal(tmp_path / "trials.jsonl", ActionSelector.from_examples(TASK.examples, list("abc")))
    for x, rewards in zip(*TASK.trials(300), strict=True):
        action = journal.select(x)
        journal.record(x, action, rewards["abc".index(action)])
    result = evaluate_selector(*journal.trials())
    assert result.selector.low < result.logged < result.selector.high
    assert result.best_action is None


def test_bad_input_is_an_error_and_not_a_missing_estimate():
    contexts, tried, rewards, chances = table(10, 0)
    with pytest.raises(InvalidValueError, match="probability is not 0"):
        evaluate_selector(contexts, tried, rewards, 0 * chances)
    with pytest.raises(InvalidValueError, match="memory"):
        evaluate_selector(contexts, tried, rewards, memory=-1)


def test_real_grasps_support_an_estimate(data):
    grasps = pd.read_csv(data / "grasps" / "trials.csv")
    contexts = grasps.groupby(["layout", "object"])[["x", "y", "z"]].transform("mean")
    result = evaluate_selector(contexts, grasps.planner, grasps.grasped_score)
    assert result.logged == 421 / 626
    assert result.selector.low < 0.81 < result.best_action.high
