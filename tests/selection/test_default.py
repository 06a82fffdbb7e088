"""What the default selector learns. `bench/studies` measures the same over more seeds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtr
from scipy.stats import chisquare
from sklearn.datasets import load_wine

from fastrwr import ActionSelector
from fastrwr.tasks.regions import FAMILIES, random_task
from fastrwr.tasks.shoe import ShoeTask


def avoidable(works, chosen):
    return (works.max(axis=1) - works[np.arange(len(works)), chosen]).sum()


def accuracy(selector, task):
    works = task.works(task.poses)
    chosen = [selector.actions.index(action) for action in selector.best(task.poses)]
    return 1 - avoidable(works, chosen) / works.any(axis=1).sum()


def test_the_shoe_task_has_the_papers_46_workable_poses_and_overlap_along_pitch_only(shoe):
    works = shoe.works(shoe.poses)
    assert (len(works), works.any(axis=1).sum()) == (121, 46)
    assert_array_equal(shoe.works(shoe.examples), np.eye(5))
    assert (works[:, 0] @ works > 0).tolist() == [True, True, True, False, False]


def test_on_the_shoe_task_it_fails_a_tenth_as_often_as_algorithm_2_and_knows_when_not_to_try(
    taught, shoe, practise
):
    results, workable = [], shoe.works(shoe.poses).any(axis=1)
    for seed in range(20):
        selector, (contexts, rewards) = taught(seed=seed), shoe.trials(300, seed)
        failures = [
            avoidable(rewards, practise(s, contexts, rewards)) for s in (selector, taught(as_published=True))
        ]
        tries = [action is not None for action in selector.best(shoe.poses, min_success=0.5)]
        results.append((*failures, accuracy(selector, shoe), np.mean(tries == workable)))
    default, published, works, knows = np.mean(results, axis=0)
    assert default <= 0.1 * published
    assert works >= 0.99
    assert knows >= 0.95


@pytest.mark.parametrize("family", FAMILIES)
def test_on_every_family_it_beats_the_nearest_example(family, backend, practise):
    default = nearest = 0
    for seed in range(10):
        task = random_task(family, seed)
        contexts, rewards = task.trials(300, seed + 100)
        selector = ActionSelector.from_examples(task.examples, range(len(task.examples)), backend=backend)
        distances = np.linalg.norm((contexts[:, None] - task.examples) / (task.upper - task.lower), axis=2)
        default += avoidable(task.works(contexts), practise(selector, contexts, rewards))
        nearest += avoidable(task.works(contexts), distances.argmin(axis=1))
    assert default < 0.9 * nearest


def test_it_learns_a_real_table_from_its_raw_columns(backend, practise):
    rows, labels = load_wine(return_X_y=True)
    order, rewards = np.random.default_rng(0).permutation(len(rows)), np.eye(3)[labels]
    selector = ActionSelector.from_examples(rows[[0, 100, 170]], range(3), backend=backend)
    assert avoidable(rewards[order], practise(selector, rows[order], rewards[order])) < 15


@pytest.mark.parametrize("graded", [False, True])
def test_the_chance_of_success_converges_on_the_true_one(backend, graded):
    random = np.random.default_rng(0)
    contexts = random.uniform(-1, 1, (4000, 2))
    truth = ndtr(0.8 + contexts[:, 0] - 2 * contexts[:, 1] ** 2)
    selector = ActionSelector.from_examples([[0, 0]], ["only"], backend=backend)
    selector.update(contexts, ["only"] * 4000, truth if graded else random.random(4000) < truth)
    assert abs(selector.success_probability(contexts)[:, 0] - truth).mean() < 0.025


def test_min_success_applies_to_the_chance_itself(taught, shoe, practise):
    selector = taught()
    practise(selector, *shoe.trials(100))
    likely = selector.success_probability(shoe.poses) >= 0.8
    for choose in selector.select, selector.best:
        for row, action in zip(likely, choose(shoe.poses, min_success=0.8), strict=True):
            assert not row.any() if action is None else row[shoe.actions.index(action)]
    assert_allclose(
        selector.choice_probabilities(shoe.poses, min_success=0.8).sum(axis=1), likely.any(axis=1)
    )


def test_select_draws_from_the_choice_probabilities(taught, shoe):
    selector, pose = taught(), [0.248, -1.5]
    draws = selector.select([pose] * 4000)
    counts = [draws.count("straight"), draws.count("toes up")]
    assert chisquare(counts, 4000 * selector.choice_probabilities(pose)[[0, 2]]).pvalue > 0.01


def test_an_unlucky_start_does_not_rule_out_the_better_action(backend, practise):
    random = np.random.default_rng(0)
    selector = ActionSelector.from_examples([[-0.5], [0.5]], ["fair", "good"], backend=backend)
    selector.update(random.uniform(-1, 1, (4, 1)), ["good"] * 4, [0, 0, 0, 1])
    chosen = practise(selector, random.uniform(-1, 1, (3000, 1)), random.random((3000, 2)) < [0.6, 0.9])
    assert np.mean(chosen[-500:]) > 0.8


def test_with_a_memory_it_follows_regions_that_move(taught, shoe, practise):
    moved, levels = ShoeTask((0.0, 0.25)), {None: [], 60: []}
    for memory, found in levels.items():
        for seed in range(10):
            selector = taught(memory=memory)
            practise(selector, *shoe.trials(300, seed))
            practise(selector, *moved.trials(100, seed + 100))
            found.append(accuracy(selector, moved))
    assert np.mean(levels[60]) > 0.9 > np.mean(levels[None])


def test_an_angle_wraps(backend, practise):
    angles = np.random.default_rng(0).uniform(-720, 720, (300, 1))
    rewards = np.cos(np.radians(angles - [180, 60])) > 0.8
    options = {"names": ["heading"], "periods": {"heading": 360}, "backend": backend}
    selector = ActionSelector.from_examples([175, -165, 60], ["back", "back", "side"], **options)
    assert selector.mixture.means[0, 0] == pytest.approx(-175)
    practise(selector, angles, rewards)
    assert_allclose(
        selector.success_probability(angles + 360), selector.success_probability(angles), atol=1e-9
    )
    assert selector.best([[170], [-170], [420], [-60]], min_success=0.5) == ["back", "back", "side", None]


def test_a_feature_says_nothing_until_it_has_varied(backend, practise):
    selector = ActionSelector.from_examples([[0, 0.1], [1, 0.1], [2, 0.1]], range(3), backend=backend)
    assert_array_equal(selector.success_probability([0.3, 1e6]), selector.success_probability([0.3, 0.1]))
    contexts = np.random.default_rng(0).uniform([0, -1e3], [2, 1e3], (200, 2))
    practise(selector, contexts, np.repeat(contexts[:, 1:] < 300, 3, axis=1))
    assert selector.best([[1, 0], [1, 900]], min_success=0.5) == [1, None]


def test_a_given_scale_is_kept(backend):
    selector = ActionSelector.from_examples([[0.0]], ["only"], scale=0.01, backend=backend)
    assert selector.best([[0.001], [0.1]], min_success=0.5) == ["only", None]
    selector.update(np.linspace(1, 100, 50)[:, None], ["only"] * 50, np.zeros(50))
    assert selector.best([[0.001], [0.1]], min_success=0.5) == ["only", None]


def test_an_added_action_leaves_the_others_chances_alone(taught, shoe, practise):
    selector = taught()
    practise(selector, *shoe.trials(100))
    before = selector.success_probability(shoe.poses)
    selector.add_action("corner", [[0.5, -1.0], [0.4, -1.1]])
    assert_array_equal(selector.success_probability(shoe.poses)[:, :5], before)


def test_a_sensor_glitch_costs_nothing_lasting(taught, shoe, practise):
    selector, (contexts, rewards) = taught(), shoe.trials(300)
    contexts[[20, 150]], rewards[[20, 150]] = 1e30, 0
    practise(selector, contexts, rewards)
    assert accuracy(selector, shoe) > 0.95
    assert selector.best([1e30, 1e30], min_success=0.5) is None


@pytest.mark.parametrize("features", [1, 8, 20])
def test_far_beyond_its_trials_even_an_action_that_always_worked_has_no_chance(backend, features):
    contexts = np.random.default_rng(0).uniform(-1, 1, (500, features))
    selector = ActionSelector.from_trials(contexts, ["sure"] * 500, np.ones(500), backend=backend)
    probes = np.outer([0.9, 7, -1e6], np.eye(features)[0])
    assert selector.success_probability(probes)[:, 0] == pytest.approx([1, 0, 0], abs=0.01)
    assert selector.select(probes, min_success=0.01) == ["sure", None, None]
    assert selector.best(probes) == ["sure"] * 3


@pytest.mark.parametrize("fault", ["sorted", "glitch"])
def test_a_table_that_is_sorted_or_has_a_glitch_teaches_as_much(shoe, backend, fault):
    (contexts, rewards), tried = shoe.trials(5000), np.arange(5000) % 5
    rewards = rewards[np.arange(5000), tried]
    order = np.argsort(contexts[:, 0]) if fault == "sorted" else np.arange(5000)
    if fault == "glitch":
        contexts[rewards.argmax()] = 1e30
    selector = ActionSelector.from_trials(contexts[order], tried[order], rewards[order], backend=backend)
    works = shoe.works(shoe.poses)[:, selector.actions]
    assert abs(selector.success_probability(shoe.poses) - works).mean() < 0.015


def test_a_table_with_no_regions_gives_chances_with_none(backend):
    random = np.random.default_rng(0)
    contexts, tried, truth = random.normal(size=(500, 4)), np.arange(300) % 3, np.array([0.5, 0.85, 0.3])
    rewards = random.random(300) < truth[tried]
    selector = ActionSelector.from_trials(contexts[:300], tried, rewards, backend=backend)
    assert abs(selector.success_probability(contexts[300:]) - truth).mean() < 0.1
    assert selector.best(contexts[300:]).count(1) > 170


@pytest.mark.parametrize("luck", [1.0, 0.8])
def test_a_table_in_which_each_action_kept_to_its_place_does_not_vouch_for_it_elsewhere(backend, luck):
    random = np.random.default_rng(0)
    places, tried = np.array([[0.0, 0], [1, 0], [0, 1]]), random.choice(3, 300, p=[0.8, 0.15, 0.05])
    contexts = places[tried] + random.normal(0, 0.1, (300, 2))
    selector = ActionSelector.from_trials(contexts, tried, random.random(300) < luck, backend=backend)
    assert selector.best(places) == [0, 1, 2]
    assert selector.success_probability([1, 1])[0] < 0.5
