"""Laws that hold for any selector, and what long runs and hostile files do to one."""

import copy
import ctypes
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastrwr import ActionSelector, FileContentError, InvalidValueError, load, storage

quick = settings(
    max_examples=25,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@st.composite
def games(draw):
    """Examples, contexts, graded rewards and options, in each of the three sets of terms."""
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    actions, features = draw(st.integers(1, 9)), draw(st.sampled_from([1, 2, 3, 6, 7, 12, 13, 20]))
    examples, contexts = random.normal(size=(actions, features)), random.normal(size=(60, features))
    rewards = np.clip(2 - np.mean((contexts[:, None] - examples) ** 2, axis=2), 0, 1)
    return examples, contexts, rewards, {"memory": draw(st.sampled_from([None, 25]))}


def start(examples, **options):
    return ActionSelector.from_examples(examples, range(len(examples)), **options)


@quick
@given(games(), st.integers(-30, 30))
def test_no_decision_depends_on_a_unit_or_an_offset(backend, practise, game, power):
    examples, contexts, rewards, options = game
    unit = -(10.0 ** np.linspace(power, -power, examples.shape[1]))
    plain, scaled = (
        start(examples, backend=backend, **options),
        start((examples + 100) * unit, backend=backend, **options),
    )
    assert practise(plain, contexts, rewards) == practise(scaled, (contexts + 100) * unit, rewards)
    assert_allclose(
        plain.success_probability(contexts), scaled.success_probability((contexts + 100) * unit), atol=1e-8
    )


@quick
@given(games())
def test_the_order_of_actions_and_of_features_changes_nothing(backend, practise, as_published, game):
    examples, contexts, rewards, options = game
    options = {**options, "backend": backend, "as_published": as_published}
    forward = start(examples, **options)
    backward = ActionSelector.from_examples(examples[::-1, ::-1], forward.actions[::-1], **options)
    chosen = practise(forward, contexts, rewards)
    backward.update(contexts[:, ::-1], chosen, rewards[np.arange(len(chosen)), chosen])
    shares = forward.choice_probabilities(contexts)
    assert_allclose(backward.choice_probabilities(contexts[:, ::-1])[:, ::-1], shares, atol=1e-8)
    assert_allclose([shares.sum(axis=1), forward.responsibilities(contexts).sum(axis=1)], 1)


@quick
@given(games(), st.booleans())
def test_both_backends_agree_and_make_the_same_draws(backend, practise, as_published, game, wraps):
    examples, contexts, rewards, options = game
    options = {**options, "as_published": as_published, "periods": 3.0 * (wraps and not as_published)}
    ours, theirs = start(examples, backend=backend, **options), start(examples, backend="numba", **options)
    assert practise(ours, contexts, rewards) == practise(theirs, contexts, rewards)
    for selector in ours, theirs:
        selector.update_all(contexts, rewards)
    for method in ["responsibilities", "choice_probabilities"] + ["success_probability"] * (not as_published):
        assert_allclose(
            getattr(ours, method)(contexts), getattr(theirs, method)(contexts), rtol=0, atol=1e-10
        )


@quick
@given(games(), st.integers(0, 59))
def test_saving_and_loading_at_any_point_changes_nothing(
    backend, practise, as_published, tmp_path, game, point
):
    examples, contexts, rewards, options = game
    kept = start(examples, backend=backend, as_published=as_published, **options)
    practise(kept, contexts[:point], rewards[:point])
    kept.save(tmp_path / "selector.json")
    loaded = load(tmp_path / "selector.json", backend=backend)
    assert practise(loaded, contexts[point:], rewards[point:]) == practise(
        kept, contexts[point:], rewards[point:]
    )
    assert_array_equal(loaded.choice_probabilities(contexts), kept.choice_probabilities(contexts))


def test_any_altered_field_is_refused_or_gives_a_sound_selector(
    taught, shoe, practise, as_published, tmp_path
):
    original, path, refused = taught(as_published=as_published), tmp_path / "selector.json", 0
    practise(original, *shoe.trials(30))
    document = json.loads(json.dumps(original._to_document()))
    for holder in document, document["state"]:
        for name, value in list(holder.items()):
            changes = [None, "text", [], {}, -1, 1e300, [value], [[1.0]]]
            if isinstance(value, list):
                changes += [value[1:], value * 2]
            if name not in ("actions", "names", "state", "memory"):
                changes += [
                    (np.array(value) * factor).tolist() for factor in (0, -1, 1e-320, 1e-90, 1e9, 1e90)
                ]
            for holder[name] in changes:
                path.write_text(storage.encode("ActionSelector", document))
                try:
                    selector = load(path, backend=original.backend)
                except FileContentError:
                    refused += 1
                    continue
                assert (len(selector.actions), selector.n_features) == (5, 2)
                try:
                    practise(selector, *shoe.trials(20))
                except InvalidValueError:
                    assert as_published  # Its components may now be too far from any pose.
                    continue
                assert_allclose(selector.choice_probabilities(shoe.poses).sum(axis=1), 1, err_msg=name)
                copy.copy(selector)
            holder[name] = value
    assert refused > 100


def test_a_flat_array_is_checked_as_a_file_is(taught, as_published):
    selector = taught(as_published=as_published)
    rebuilt = ActionSelector._from_packed(
        selector._packed, selector.actions, selector.names, selector.backend
    )
    assert_array_equal(rebuilt._packed, selector._packed)
    with pytest.raises(InvalidValueError, match="not a selector"):
        ActionSelector._from_packed(selector._packed[:-1], selector.actions, None, selector.backend)


def hard_contexts(kind, count, seed=0):
    x = np.random.default_rng(seed).uniform(-1, 1, (count, 3))
    return {
        "ordinary": x,
        "constant": np.full_like(x, 0.3),
        "collinear": x[:, :1] * [1, -2, 0.5],
        "wildly scaled": x * [1e-12, 1, 1e12],
        "ever wider": x * np.geomspace(1e-12, 1e12, count)[:, None],
        "ever narrower": x * np.geomspace(1e12, 1e-12, count)[:, None],
    }[kind]


KINDS = ["ordinary", "constant", "collinear", "wildly scaled", "ever wider", "ever narrower"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("memory", [None, 50])
def test_a_long_run_leaves_a_valid_model(backend, as_published, kind, memory):
    contexts, random = hard_contexts(kind, 50_000), np.random.default_rng(1)
    selector = start(contexts[:5], backend=backend, as_published=as_published, memory=memory)
    selector.update(contexts, random.integers(4, size=len(contexts)), random.random(len(contexts)) < 0.7)
    assert_allclose(copy.copy(selector).choice_probabilities(contexts[-100:]).sum(axis=1), 1)
    assert np.isfinite(selector.mixture.log_density(contexts[-100:])).all()
    if not as_published:
        assert selector.success_probability(contexts[-100:])[:, :4].mean() == pytest.approx(0.7, abs=0.15)


def test_after_a_million_failures_at_one_context_it_can_still_learn(taught, shoe, practise):
    selector, pose = taught(), shoe.examples[0].copy()
    for _ in range(1_000_000):
        selector.update(pose, "straight", 0.0)
    assert selector.success_probability(pose)[0] < 0.01
    practise(selector, *shoe.trials(300))
    assert selector.best(shoe.examples[1:], min_success=0.5) == list(shoe.actions[1:])
    for _ in range(100):
        selector.update(pose, "straight", 1.0)
    assert selector.best(pose, min_success=0.5) == "straight"


@pytest.fixture(scope="module")
def single(tmp_path_factory, unavailable):
    """The C library as a microcontroller builds it: float32, with no vectors."""
    if not shutil.which("cc"):
        unavailable("there is no C compiler")
    folder, path = Path(__file__).parents[2] / "csrc", tmp_path_factory.mktemp("float32") / "selector.so"
    sources = [folder / f"frwr_{name}.c" for name in ("selector", "chance", "tiles")]
    flags = "-std=c99", "-O2", "-shared", "-fPIC", "-DFRWR_FLOAT32", "-DFRWR_SCALAR"
    subprocess.run(["cc", *flags, *sources, "-lm", "-o", path], check=True)
    library, address, size = ctypes.CDLL(str(path)), ctypes.c_void_p, ctypes.c_size_t
    library.frwr_selector_update_f32.argtypes = address, address, size, ctypes.c_int, ctypes.c_float
    return library


@pytest.mark.parametrize("kind", KINDS[:4])
def test_float32_stays_close_to_float64_over_100_000_updates(single, kind):
    contexts, random = hard_contexts(kind, 100_000).astype(np.float32), np.random.default_rng(1)
    actions = random.integers(5, size=len(contexts))
    rewards = random.random(len(contexts)) < np.where(contexts[:, 1] > actions / 5 - 0.5, 0.9, 0.2)
    selector = start(contexts[:5])
    model = selector._packed.astype(np.float32)
    state, first = model.ctypes.data, contexts.ctypes.data
    for row, (action, reward) in enumerate(zip(actions.tolist(), rewards.tolist(), strict=True)):
        assert single.frwr_selector_update_f32(state, first + 12 * row, 3, action, reward) == 0
    selector.update(contexts, actions, rewards)
    rounded = ActionSelector._from_packed(model, selector.actions, None, None)
    assert_allclose(
        rounded.success_probability(contexts[:500]), selector.success_probability(contexts[:500]), atol=1e-3
    )
