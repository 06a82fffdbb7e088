import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import chisquare
from sklearn.mixture import GaussianMixture

from fastrwr import ActionSelector, InvalidValueError


@pytest.fixture
def published(backend):
    def make(contexts, actions=None, **options):
        actions = range(len(contexts)) if actions is None else actions
        return ActionSelector.from_examples(contexts, actions, as_published=True, backend=backend, **options)

    return make


def assert_mixture(selector, expected):
    for name, values in expected.items():
        assert_allclose(getattr(selector.mixture, name), values, rtol=0, atol=1e-9)


def test_the_start_has_the_reference_values(published, reference):
    case = reference["shoe"]
    selector = published(case["centres"], prior_samples=case["prior_samples"])
    assert_mixture(selector, case["initial"])
    assert_allclose(
        selector.responsibilities(case["poses"]), case["initial_responsibilities"], rtol=0, atol=1e-9
    )


def test_algorithm_1_has_the_reference_values(published, reference):
    selector, case = published(reference["shoe"]["centres"]), reference["shoe"]["algorithm_1"]
    for step in case["steps"]:
        selector.update_all(step["context"], step["rewards"])
    assert_mixture(selector, case["after"])


def test_algorithm_2_has_the_reference_values(published, reference):
    selector, case = published(reference["shoe"]["centres"]), reference["shoe"]["algorithm_2"]
    for step in case["steps"]:
        selector.update(step["context"], step["action"], step["reward"])
    assert_mixture(selector, case["after"])


def test_select_draws_from_the_responsibilities_and_best_takes_the_largest(published, shoe):
    selector, pose = published(shoe.examples), [0.2, -1.4]
    shares = selector.responsibilities(pose)
    assert chisquare(np.bincount(selector.select([pose] * 5000)), 5000 * shares).pvalue > 0.01
    assert selector.best(pose) == shares.argmax()
    assert_allclose(selector.choice_probabilities(pose), shares)


def test_an_allowed_action_is_chosen_even_where_its_responsibility_underflows(published, shoe):
    assert published(shoe.examples).select([1e4, 0], allowed=[1]) == 1


def test_it_knows_no_chance_of_success(published, shoe):
    selector = published(shoe.examples)
    with pytest.raises(InvalidValueError, match="as_published"):
        selector.success_probability([0, 0])
    with pytest.raises(InvalidValueError, match="as_published"):
        selector.select([0, 0], min_success=0.5)
    with pytest.raises(InvalidValueError, match="periods"):
        published(shoe.examples, periods=6.28)


def test_memory_caps_the_counts(published, shoe, practise):
    selector = published(shoe.examples, memory=30)
    practise(selector, *shoe.trials(200))
    assert selector.mixture.counts.sum() == pytest.approx(30)


def test_scale_is_the_unit_of_eq_10(published):
    assert_allclose(
        published([[0, 0], [3, 400]], scale=[1, 100]).mixture.covariances[0], np.diag([25, 25e4]) / 1.5**2
    )


def test_an_action_with_many_examples_takes_their_covariance(published):
    many = np.random.default_rng(0).normal(size=(8, 2))
    mixture = published([*many, [6, 6]], [0] * 8 + [1]).mixture
    assert_allclose(mixture.covariances[0], np.cov(many.T, bias=True), rtol=1e-8)
    assert_allclose(mixture.covariances[1], np.eye(2) * np.sum((many.mean(axis=0) - 6) ** 2) / 1.5**2)


def test_where_every_action_has_many_examples_em_runs_from_the_labels(published):
    random = np.random.default_rng(0)
    groups = [random.normal(centre, 1, (size, 2)) for centre, size in ((3, 90), (0, 30))]
    mixture = published(np.vstack(groups), ["b"] * 90 + ["a"] * 30).mixture
    peer = GaussianMixture(2, means_init=[group.mean(axis=0) for group in groups], tol=1e-6).fit(
        np.vstack(groups)
    )
    assert_allclose(mixture.means, peer.means_, atol=0.03)
    assert_allclose(mixture.counts, 20 * peer.weights_, atol=0.2)


def test_many_examples_on_a_line_or_a_point_still_give_a_model(published):
    line = np.linspace(0, 1, 10)[:, None] * [1, 2]
    selector = published([*line, *[[5, 0]] * 10], [0] * 10 + [1] * 10)
    assert selector.best([[0.5, 1], [5, 0]]) == [0, 1]
