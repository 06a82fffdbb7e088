"""Model files: exactness, damage, crashes and full disks. The other models test their own fields."""

import copy
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastrwr
from fastrwr import FastrwrError, FileAccessError, FileContentError, LimitError, load, storage
from tests.builders import ROOT, assert_same_mixture, random_mixture, run_python

STORED = ROOT / "tests" / "format-1"


def duplicates(model, path):
    model.save(path)
    return (
        load(path, backend=model.backend),
        pickle.loads(pickle.dumps(model)),
        copy.copy(model),
        copy.deepcopy(model),
    )


def test_a_mixture_goes_on_exactly_as_the_saved_one_would(backend, tmp_path):
    mixture = random_mixture(6, 3, backend=backend, names=["a", "ü", '"'])
    X = mixture.sample(60)
    mixture.update(X[:30])
    twins = duplicates(mixture, tmp_path / "m.json")
    mixture.update(X[30:])
    for twin in twins:
        twin.update(X[30:])
        assert_same_mixture(twin, mixture, 0)
        assert (twin.names, twin.backend, twin.log_density(X[0])) == (
            mixture.names,
            backend,
            mixture.log_density(X[0]),
        )


def test_a_regressor_answers_exactly_as_the_saved_one(backend, tmp_path):
    mixture = random_mixture(6, 4, backend=backend, names=list("abcd"))
    regressor = mixture.regressor(["d", "b"])
    for twin in duplicates(regressor, tmp_path / "r.json"):
        assert np.array_equal(twin.mean([1, 2]), regressor.mean([1, 2]))
        assert (twin.input_names, twin.output_names) == (("d", "b"), ("a", "c"))
        assert np.array_equal(twin.covariance([1, 2]), regressor.covariance([1, 2]))
        assert_same_mixture(twin.mixture, mixture, 1e-12)


def test_a_model_saved_under_one_backend_goes_on_under_the_other(backends, tmp_path):
    for first, second in backends, backends[::-1]:
        mixture = random_mixture(5, 3, backend=first)
        mixture.save(tmp_path / "m.json")
        twin = load(tmp_path / "m.json", backend=second)
        for model in mixture, twin:
            model.update(np.arange(30.0).reshape(10, 3) / 10)
        assert twin.backend == second
        assert_same_mixture(twin, mixture, 1e-10)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-20], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: text.replace('"counts":[', '"counts":[1'), "checksum"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "newer format version 2"),
        (lambda text: text.replace('"Mixture"', '"export_c"'), "unknown kind"),
        (lambda text: '{"weights": []}', "not a fastrwr model file"),
    ],
)
def test_a_bad_file_says_what_is_wrong(tmp_path, change, message):
    path = tmp_path / "m.json"
    random_mixture(2, 2).save(path)
    path.write_text(change(path.read_text()))
    with pytest.raises(FileContentError, match=message):
        load(path)


def test_a_file_that_an_editor_has_reformatted_still_opens(tmp_path):
    path, mixture = tmp_path / "m.json", random_mixture(2, 2)
    mixture.save(path)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2), encoding="utf-8-sig", newline="\r\n")
    assert_same_mixture(load(path), mixture, 0)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with open(tmp_path / "huge.json", "wb") as file:
        file.truncate(storage.MAX_FILE_BYTES + 1)
    with pytest.raises(LimitError):
        load(tmp_path / "huge.json")


def test_an_endless_pipe_is_read_no_further_than_the_limit(monkeypatch):
    monkeypatch.setattr(storage, "MAX_FILE_BYTES", 1000)
    reading, writing = os.pipe()
    with open(reading, "rb"), open(writing, "wb", buffering=0) as source:
        source.write(b" " * 2000)
        with pytest.raises(FileContentError, match="damaged"):
            load(f"/dev/fd/{reading}")


def test_a_missing_file_or_folder_is_named(tmp_path):
    with pytest.raises(FileAccessError, match=r"cannot read .*absent"):
        load(tmp_path / "absent")
    with pytest.raises(FileAccessError, match=r"cannot write .*absent"):
        random_mixture(1, 1).save(tmp_path / "absent" / "m.json")


def test_a_save_keeps_the_files_link_and_mode(tmp_path):
    target, link = tmp_path / "m.json", tmp_path / "link.json"
    target.touch(0o600)
    link.symlink_to(target)
    random_mixture(3, 1).save(link)
    assert (link.is_symlink(), target.stat().st_mode & 0o777, load(target).n_components) == (True, 0o600, 3)


def test_a_full_disk_leaves_the_last_good_file_and_no_litter(backend, tmp_path):
    random_mixture(1, 1).save(tmp_path / "m.json")
    code = f"""
import resource, fastrwr
from tests.builders import random_mixture
mixture = random_mixture(50, 8)
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
try:
    mixture.save({str(tmp_path / "m.json")!r})
except fastrwr.FileAccessError as error:
    print(error)
"""
    assert "cannot write" in run_python(code, FASTRWR_BACKEND=backend)
    assert os.listdir(tmp_path) == ["m.json"]
    assert load(tmp_path / "m.json").n_components == 1


def test_a_process_killed_while_saving_leaves_a_file_that_opens(backends, tmp_path):
    code = f"""
from tests.builders import random_mixture
mixture = random_mixture(4, 4, backend="c")
while True:
    mixture.save({str(tmp_path / "m.json")!r})
    print(flush=True)
"""
    for pause in np.linspace(0, 0.02, 12):
        with subprocess.Popen([sys.executable, "-c", code], cwd=ROOT, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            time.sleep(pause)
            process.send_signal(signal.SIGKILL)
        assert load(tmp_path / "m.json").n_components == 4


def use(model):
    """Some of what each kind of model does, as numbers."""
    if isinstance(model, fastrwr.FailureLearner):
        trial = model.propose()
        return [trial.times[-1], *trial.positions.mean(axis=0)]
    if isinstance(model, fastrwr.DonutPolicy):
        return model.velocity(np.full(len(model.inputs), 0.1)).tolist()
    if isinstance(model, fastrwr.Regressor):
        return model.mean(np.full(len(model.inputs), 0.1)).tolist()
    x = np.full(model.n_features, 0.1)
    if isinstance(model, fastrwr.Mixture):
        model.update(x)
        return [model.log_density(x)]
    drawn = [model.actions.index(model.select(x)) for _ in range(10)]
    model.update(x, model.actions[0], 1)
    return [*drawn, *model.choice_probabilities(x)]


FILES = sorted(path.name for path in STORED.glob("*.json") if path.name != "answers.json")


@pytest.mark.parametrize("name", FILES)
def test_files_of_format_1_open_whole(backend, name, tmp_path):
    model = load(STORED / name, backend=backend)
    model.save(tmp_path / name)
    assert json.loads((tmp_path / name).read_text()) == json.loads((STORED / name).read_text())
    assert use(model) == pytest.approx(json.loads((STORED / "answers.json").read_text())[name], rel=1e-6)


def test_a_journal_of_format_1_opens_whole(backend, tmp_path):
    journal = fastrwr.Journal(shutil.copy(STORED / "journal.jsonl", tmp_path), backend=backend)
    contexts, actions, rewards, _ = journal.trials()
    assert (contexts.tolist(), rewards.tolist()) == ([[0.1, 0.2], [0.9, 0.8], [0.4, 0.5]], [1, 0.5, 0])
    assert (list(actions), journal.selector.names) == (["near", "far", "near"], ("x", "y"))


def test_format_1_has_a_file_of_every_kind():
    assert {json.loads((STORED / name).read_text())["kind"] for name in FILES} == set(fastrwr.loading.KINDS)


def places(node):
    """(container, key) for the values in a document, with long lists cut short."""
    for key in list(node)[:30] if isinstance(node, dict) else range(min(len(node), 3)):
        yield node, key
        if isinstance(node[key], (dict, list)):
            yield from places(node[key])


JUNK = [
    None,
    True,
    "x",
    -1,
    0,
    0.5,
    3,
    1e-320,
    1e308,
    -1e308,
    10**400,
    [],
    {},
    [[]],
    [1],
    [[1, 2], [3]],
    {"a": 1},
]


@pytest.mark.parametrize("name", FILES)
@settings(
    derandomize=True, deadline=None, database=None, max_examples=int(os.environ.get("FASTRWR_FUZZ", 100))
)
@given(data=st.data())
def test_a_forged_file_is_refused_or_gives_a_model_that_works(backend, tmp_path_factory, name, data):
    """The checksum is made to match, so that each change reaches the model's own checks."""
    kind, document = storage.decode((STORED / name).read_text(), name)
    options = list(places(document))
    node, key = options[data.draw(st.integers(0, len(options) - 1))]
    change = data.draw(st.sampled_from(["remove", "double", *JUNK]))
    if change == "remove":
        del node[key]
    else:
        node[key] = (
            (node[key] * 2 if isinstance(node[key], list) else [node[key]]) if change == "double" else change
        )
    path = tmp_path_factory.getbasetemp() / "forged.json"
    path.write_text(storage.encode(kind, document))
    try:
        answers = use(load(path, backend=backend))
    except FastrwrError:
        return
    assert np.isfinite(answers).all()
