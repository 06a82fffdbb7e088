import copy
import json
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.studies.donut_search import fitted_mixture, random_mixture
from fastrwr import (
    DonutPolicy,
    FileContentError,
    InvalidValueError,
    LimitError,
    Mixture,
    fit_mixture,
    load,
    storage,
)

BOTH = pytest.mark.parametrize("as_published", [False, True])


@pytest.fixture
def example(reference, backend):
    values = reference["donut"]
    return Mixture(values["weights"], values["means"], values["covariances"], backend=backend)


def lone(backend, joints=1, mean=0.0):
    """One Gaussian with unit variance, whose velocity does not depend on the position."""
    return Mixture([1], [[0, *[mean] * joints]], [np.eye(joints + 1)], backend=backend)


def two_joints(backend, **options):
    return DonutPolicy(random_mixture(np.random.default_rng(1), 5, 2, backend=backend), [0, 1], **options)


def test_reference_values(example, reference):
    values = reference["donut"]
    policy, position = DonutPolicy(example, values["inputs"], as_published=True), values["position"]
    assert policy.exploration(position) == pytest.approx(values["exploration"], abs=1e-9)
    for name, expected in values["conditional"].items():
        np.testing.assert_allclose(getattr(policy.conditional(position), name), expected, atol=1e-9)
    for peak in values["peaks"]:
        velocity = policy.velocity(position, peak["exploration"])
        assert velocity == pytest.approx([peak["velocity"]], abs=1e-5)
        assert policy.density(position, velocity, peak["exploration"]) == pytest.approx(
            peak["density"], abs=1e-9
        )
    assert policy.velocity(position) == pytest.approx([values["peaks"][1]["velocity"]], abs=1e-5)


@pytest.mark.parametrize("joints", [1, 2, 7, 32])
def test_a_lone_donut_peaks_at_its_mean_and_then_on_its_ring(backend, joints):
    policy = DonutPolicy(lone(backend, joints, 2.0), [0], as_published=True)
    np.testing.assert_allclose(policy.velocity(0, 0), 2.0, atol=1e-9)
    assert np.linalg.norm(policy.velocity(0, 1) - 2.0) == pytest.approx(6)


@BOTH
@pytest.mark.parametrize("joints", [1, 3])
def test_ties_go_by_the_seed_and_then_to_the_previous_answer(backend, joints, as_published):
    firsts = []
    for seed in range(12):
        policy = DonutPolicy(lone(backend, joints), [0], as_published=as_published, seed=seed)
        answers = policy.velocity(np.zeros((20, 1)), 0.6)
        np.testing.assert_allclose(answers - answers[0], 0, atol=1e-7)
        firsts.append(answers[0])
    assert set(np.sign(firsts).ravel()) == {-1, 1}
    again = DonutPolicy(lone(backend, joints), [0], as_published=as_published, seed=11)
    np.testing.assert_array_equal(again.velocity(0, 0.6), firsts[-1])


def test_the_seed_breaks_a_tie_between_components(backend):
    mixture = Mixture([0.5, 0.5], [[0, -1], [0, 1]], [np.eye(2) / 100] * 2, backend=backend)
    answers = {round(DonutPolicy(mixture, [0], seed=seed).velocity(0, 0)[0], 6) for seed in range(12)}
    assert answers == {-1, 1}


def test_each_trial_may_take_another_side(backend):
    policy, sides = DonutPolicy(lone(backend), [0]), set()
    for _ in range(12):
        policy.reset()
        sides.add(np.sign(policy.velocity(0, 0.8)[0]))
    assert sides == {-1, 1}


def test_the_default_keeps_its_side_until_reset_where_the_paper_jumps(backend):
    mixture = Mixture([0.5, 0.5], [[-1, 1], [1, 3]], [np.diag([1, 0.01])] * 2, backend=backend)
    path = np.linspace(-1, 1, 41)[:, None]
    published = DonutPolicy(mixture, [0], as_published=True).velocity(path, 0.1)
    assert abs(np.diff(published[:, 0])).max() > 1.5
    policy = DonutPolicy(mixture, [0], seed=1)
    offsets = policy.velocity(path, 0.0) - mixture.regressor([0]).mean(path)
    assert (offsets < 0).all()
    policy.reset()
    assert policy.velocity(1, 0.0) == pytest.approx([3])


def test_every_joint_keeps_its_side_along_a_real_demonstration(backend, data):
    recording = np.load(data / "franka" / "pouring.npy")
    mixture = fitted_mixture(recording[:-1], 8, backend)
    policy, path = DonutPolicy(mixture, range(7)), recording[-1]
    assert policy.covers(path).all()
    velocities, (lower, upper) = policy.velocity(path), policy.bounds
    offsets = (velocities - np.clip(mixture.regressor(range(7)).mean(path), lower, upper)) / (upper - lower)
    assert ((offsets.min(axis=0) > -1e-3) | (offsets.max(axis=0) < 1e-3)).all()
    assert ((lower <= velocities) & (velocities <= upper)).all()


def test_the_default_stays_within_what_the_mixture_has_seen(example):
    policy = DonutPolicy(example, [0])
    np.testing.assert_allclose(policy.bounds, [[1 - 3 * 0.3], [2.4 + 3 * 0.4]])
    for position in np.linspace(-2, 2, 21):
        policy.reset()
        assert policy.bounds[0] <= policy.velocity(position, 1) <= policy.bounds[1]
    np.testing.assert_array_equal(DonutPolicy(example, [0], as_published=True).bounds, [[-np.inf], [np.inf]])


@BOTH
def test_max_velocity_bounds_each_joint(backend, as_published):
    policy = DonutPolicy(lone(backend, 2), [0], [0.1, 0.3], as_published=as_published)
    np.testing.assert_allclose(abs(policy.velocity(0, 1)), [0.1, 0.3], rtol=1e-15)


@pytest.mark.parametrize("position", [-5, 100, 1e8, 1e90])
def test_far_from_the_data_the_default_stands_still_and_the_paper_stays_finite(example, position):
    policy = DonutPolicy(example, [0])
    policy.velocity(0.1)
    before = policy._to_document()
    assert policy.velocity(position) == [0]
    assert policy.covers([[0.1], [position]]).tolist() == [True, False]
    assert policy._to_document() == before
    assert np.isfinite(DonutPolicy(example, [0], as_published=True).velocity(position)).all()
    assert 0 <= policy.exploration(position) <= 1


def test_the_floor_moves_the_default_off_a_failure_that_the_paper_repeats(backend):
    mixture = Mixture([1], [[0, 2]], [np.diag([1, 1e-12])], backend=backend)
    assert abs(DonutPolicy(mixture, [0], 5, as_published=True).velocity(0, 1) - 2) < 1e-5
    assert abs(DonutPolicy(mixture, [0], 5).velocity(0, 1) - 2) == pytest.approx([6 * 0.05 * 2])


@BOTH
def test_constant_and_collinear_columns_and_an_empty_component(backend, as_published):
    t = np.linspace(0, 1, 200)
    rows = np.column_stack([t, 2 * t, np.full(200, 7.0), np.sin(t), 3 * np.sin(t), np.zeros(200)])
    fit = fit_mixture(rows, 3, backend=backend)
    mixture = Mixture([*fit.weights, 0], [*fit.means, np.full(6, 50)], [*fit.covariances, np.eye(6)])
    policy = DonutPolicy(mixture, range(3), as_published=as_published, backend=backend)
    np.testing.assert_allclose(policy.velocity(rows[:, :3], 0.0), rows[:, 3:], atol=0.1)
    assert abs(policy.velocity(rows[:, :3], 1.0)).max() < 5


def test_inputs_in_any_order_by_name_and_as_a_data_frame(backend):
    plain = random_mixture(np.random.default_rng(0), 3, 2)
    mixture = Mixture(
        plain.weights, plain.means, plain.covariances, names=["a", "b", "c", "d"], backend=backend
    )
    policy = DonutPolicy(mixture, ["d", "a"])
    assert (policy.inputs, policy.outputs, policy.output_names) == ((3, 0), (1, 2), ("b", "c"))
    expected = DonutPolicy(mixture.marginal([3, 0, 1, 2]), [0, 1]).velocity([0.3, -0.1])
    np.testing.assert_allclose(policy.velocity(pd.Series({"a": -0.1, "d": 0.3})), expected, atol=1e-9)
    points = mixture.sample(5)
    np.testing.assert_allclose(policy.mixture.log_density(points), mixture.log_density(points))


def test_the_policy_is_a_snapshot(example):
    limit = np.array([3.0])
    policy, twin = DonutPolicy(example, [0], limit), DonutPolicy(example, [0], 3)
    example.update([0.1, 9.0])
    limit[0] = 0.1
    assert policy._to_document() == twin._to_document()
    assert policy.velocity(0.1) == twin.velocity(0.1)


def test_any_form_of_position_gives_the_same_answer(backend):
    position = np.array([1.0, 0.0])
    frozen = position.copy()
    frozen.flags.writeable = False
    forms = [[1, 0], position.astype(np.float32), position.astype(int), np.repeat(position, 2)[::2], frozen]
    expected = two_joints(backend).velocity(position, 1.0)
    for form in forms:
        np.testing.assert_array_equal(two_joints(backend).velocity(form, 1), expected)
    assert two_joints(backend).velocity(position, np.float32(1), position) is position
    np.testing.assert_array_equal(position, expected)


def test_a_batch_is_its_rows_in_order(backend):
    path, policy, twin = (
        np.random.default_rng(0).normal(size=(6, 2)),
        two_joints(backend),
        two_joints(backend),
    )
    np.testing.assert_array_equal(policy.velocity(path), [twin.velocity(row) for row in path])
    np.testing.assert_allclose(policy.exploration(path), [twin.exploration(row) for row in path])
    assert policy._to_document() == twin._to_document()
    assert policy.velocity(np.empty((0, 2))).shape == (0, 2)


def test_a_call_with_out_makes_no_array(backend):
    policy, position, out = two_joints(backend), np.zeros(2), np.empty(2)
    policy.velocity(position, out=out)
    tracemalloc.start()
    for _ in range(100):
        policy.velocity(position, out=out)
    arrays = tracemalloc.take_snapshot().filter_traces(
        [tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)]
    )
    tracemalloc.stop()
    assert not arrays.traces


@BOTH
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0.0, np.nan],), "position must be finite"),
        ((np.array([np.inf, 0.0]),), "position must be finite"),
        (([[0.0, 0.0], [0.1, 0.1], [np.nan, 0.0]],), "row 2, column 0"),
        ((np.zeros(3),), "position has 3 values, but this policy expects 2"),
        (([1e200, 0],), "position must be in"),
        ((["a", "b"],), "real numbers"),
        (([0, 0], -1.0), "exploration must be in"),
        (([0, 0], np.nan), "exploration must be finite"),
        (([0, 0], None, np.empty(3)), "out must be"),
        (([0, 0], None, np.empty(2, np.float32)), "out must be"),
    ],
)
def test_a_refused_call_changes_nothing(backend, as_published, arguments, message):
    policy = two_joints(backend, as_published=as_published)
    policy.velocity([0.1, 0.2])
    before = policy._to_document()
    with pytest.raises(InvalidValueError, match=message):
        policy.velocity(*arguments)
    assert policy._to_document() == before


def test_an_overflowing_search_is_refused_and_changes_nothing(backend):
    mixture = Mixture([1], [[0, 1e50]], [np.diag([1, 1e-150])], backend=backend)
    policy = DonutPolicy(mixture, [0], 1, as_published=True)
    before = policy._to_document()
    with pytest.raises(InvalidValueError, match="standard deviations"):
        policy.velocity(0)
    assert policy._to_document() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inputs": [0, 1]}, "none to predict"),
        ({"inputs": [5]}, "inputs has 5"),
        ({"max_velocity": 0}, "max_velocity must be greater than 0"),
        ({"max_velocity": np.nan}, "max_velocity must be finite"),
        ({"max_velocity": [1, 2]}, "one a joint"),
        ({"gamma": 1}, "gamma"),
        ({"max_width": -6}, "max_width"),
        ({"as_published": "no"}, "True or False"),
        ({"seed": -1}, "seed"),
        ({"mixture": None}, "must be a Mixture"),
    ],
)
def test_bad_arguments_are_named(example, options, message):
    with pytest.raises(InvalidValueError, match=message):
        DonutPolicy(**{"mixture": example, "inputs": [0], **options})


def test_too_many_joints(backend):
    with pytest.raises(LimitError, match="33 joints"):
        DonutPolicy(lone(backend, 33), [0])


def test_reads_beside_steps_see_one_model(backend):
    policy, position = two_joints(backend), np.array([0.1, 0.2])

    def read(_):
        return policy.exploration(position), policy.density(position, [0.5, 0.5])

    expected = read(0)
    with ThreadPoolExecutor(2) as pool:
        reads = pool.map(read, range(40))
        policy.velocity(np.zeros((2000, 2)))
        assert set(reads) == {expected}


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 2**32), st.integers(1, 7), st.integers(0, 8), st.booleans())
def test_saving_at_any_point_changes_nothing(backend, tmp_path_factory, seed, joints, steps, as_published):
    generator, file = np.random.default_rng(seed), tmp_path_factory.mktemp("donut") / "policy.json"
    mixture = random_mixture(generator, 4, joints, backend=backend)
    inputs, limit = generator.permutation(2 * joints)[:joints], (None, 2.0)[seed % 2]
    policy = DonutPolicy(mixture, inputs, limit, 3, 5, as_published, seed)
    path = generator.normal(size=(12, joints)) / 2
    policy.velocity(path[:steps])
    policy.save(file)
    twins = [load(file, backend=backend), pickle.loads(pickle.dumps(policy)), copy.deepcopy(policy)]

    def carry_on(model):
        rest = model.velocity(path[steps:])
        model.reset()
        return np.vstack([rest, model.velocity(path)])

    expected = carry_on(policy)
    for twin in twins:
        np.testing.assert_array_equal(carry_on(twin), expected)


HOSTILE = [
    None,
    True,
    "x",
    -1,
    0.5,
    1e308,
    10**400,
    [],
    [[]],
    [1],
    [0.5] * 2,
    [1e308] * 2,
    [[1e-199] * 4] * 5,
]
HOSTILE += [[[1e308] * 4] * 5, [[1e308] * 6] * 5, [1e-300] * 5, [7] * 4, [0] * 100, {"a": 1}]


@BOTH
def test_a_hostile_file_is_refused_or_gives_a_sound_policy(backend, tmp_path, as_published):
    policy, file, refused = two_joints(backend, as_published=as_published), tmp_path / "policy.json", 0
    policy.velocity([0, 0])
    document = json.loads(json.dumps(policy._to_document()))
    damaged = [{**document, name: value} for name in document for value in HOSTILE]
    damaged += [{key: value for key, value in document.items() if key != name} for name in document]
    for one in damaged:
        file.write_text(storage.encode("DonutPolicy", one))
        try:
            loaded = load(file, backend=backend)
            velocity = loaded.velocity(np.zeros(len(loaded.inputs)))
        except InvalidValueError as error:
            refused += isinstance(error, FileContentError)
        else:
            assert velocity.shape == (len(loaded.outputs),)
            assert np.isfinite(velocity).all()
    assert refused > 0.8 * len(damaged)
