import contextlib
import errno
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastrwr import ActionSelector, FileAccessError, FileContentError, InvalidValueError, Journal

# Records trials whose first feature counts them, and prints each count once it is recorded.
WRITER = """
import resource, sys
from fastrwr import FileAccessError, Journal
journal = Journal(sys.argv[1])
if sys.argv[3:]:
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[3]),) * 2)
for count in range(int(sys.argv[2])):
    before = journal.selector._fingerprint()
    try:
        journal.record([count, 0], journal.select([count, 0]), 1)
    except FileAccessError:
        sys.exit(7 if journal.selector._fingerprint() == before else 1)
    print(count, flush=True)
"""


def writer(path, backend, *arguments):
    return subprocess.Popen(
        [sys.executable, "-B", "-c", WRITER, path, *map(str, arguments)],
        stdout=subprocess.PIPE,
        cwd=Path(__file__).parents[2],
        env={**os.environ, "FASTRWR_BACKEND": backend},
    )


def run(journal, shoe, count, seed=0):
    for x, rewards in zip(*shoe.trials(count, seed), strict=True):
        action = journal.select(x)
        journal.record(x, action, rewards[shoe.actions.index(action)])


def assert_same(first, second):
    assert first.actions == second.actions
    assert first._to_document()["state"] == second._to_document()["state"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trials.jsonl"


def test_the_same_line_starts_a_journal_and_rebuilds_it(path, taught, shoe, as_published):
    journal = Journal(path, taught(as_published=as_published))
    run(journal, shoe, 30)
    assert_same(Journal(path, taught(as_published=as_published)).selector, journal.selector)
    assert_array_equal(Journal(path).trials().contexts, shoe.trials(30)[0])
    assert len([json.loads(line) for line in path.read_text().splitlines()]) == 31


def test_a_probability_is_kept_only_where_it_is_known(path, taught):
    journal, pose, allowed = Journal(path, taught()), [0.0, -1.5], ["toes up", "toes down"]
    journal.record(pose, journal.select(pose, iter(allowed)), 1)
    journal.record(pose, "straight", 1)
    journal.record(pose, "straight", 0.5, probability=0.25)
    assert journal.trials().probabilities == pytest.approx([0.5, np.nan, 0.25], nan_ok=True)


def test_a_change_to_the_selector_is_written_with_the_next_trial(path, taught, shoe):
    journal = Journal(path, taught())
    run(journal, shoe, 10)
    journal.selector.add_action(("corner", 1), [0.5, -1])
    journal.selector.remove_action("toes in")
    journal.record([0.5, -1], ("corner", 1), 1)
    journal.selector.update([0, -1], "straight", 0)
    journal.record([0.4, -1], ("corner", 1), 0)
    assert_same(Journal(path, backend=journal.selector.backend).selector, journal.selector)
    assert len(journal.trials().actions) == 12


@pytest.mark.parametrize(
    "trial",
    [
        ([0, np.nan], "straight", 1),
        ([0], "straight", 1),
        ([0, 0], "x", 1),
        ([0, 0], "straight", 2),
        ([0, 0], "straight", 1, 0),
    ],
)
def test_a_bad_trial_is_not_written(path, taught, trial):
    journal = Journal(path, taught())
    before = path.read_bytes()
    with pytest.raises(InvalidValueError):
        journal.record(*trial)
    assert path.read_bytes() == before


def test_a_line_torn_anywhere_costs_only_that_line(path, taught, shoe):
    run(Journal(path, taught()), shoe, 3)
    whole = path.read_bytes()
    for cut in range(2, len(whole.splitlines()[-1]) + 2, 7):
        path.write_bytes(whole[:-cut])
        journal = Journal(path)
        journal.record([0, 0], "toes up", 1)
        assert len(Journal(path).trials().actions) == 3
        assert_same(Journal(path).selector, journal.selector)


@pytest.mark.parametrize("remains", [b"", b'{"jou', b'{"journal": 1, "sel', b"\0" * 50])
def test_a_crash_during_the_first_write_is_a_fresh_start(path, taught, shoe, remains):
    path.write_bytes(remains)
    with pytest.raises(FileContentError, match="holds no selector"):
        Journal(path)
    run(Journal(path, taught()), shoe, 2)
    assert len(Journal(path).trials().actions) == 2


def test_an_altered_line_is_left_out_with_a_warning(path, taught):
    journal = Journal(path, taught())
    for reward in 1, 0.25, 1:
        journal.record([0, 0], "straight", reward)
    path.write_text(path.read_text().replace('"reward": 0.25', '"reward": 0.75'))
    with pytest.warns(UserWarning, match="damaged line"):
        assert Journal(path).trials().rewards.tolist() == [1, 1]


def test_a_file_that_is_not_this_selectors_journal_is_left_alone(path, taught):
    with pytest.raises(FileAccessError, match="cannot read"):
        Journal(path)
    path.write_text("pitch,yaw\n")
    with pytest.raises(FileContentError, match="not a fastrwr journal"):
        Journal(path, taught())
    assert path.read_text() == "pitch,yaw\n"
    path.unlink()
    Journal(path, ActionSelector.from_examples([0], ["only"]))
    with pytest.raises(InvalidValueError, match="other features"):
        Journal(path, taught())


def test_killing_two_writers_at_once_loses_no_recorded_trial(path, taught, backend):
    Journal(path, taught())
    kept = 0
    for pause in 0.0, 0.02:
        with contextlib.ExitStack() as stack:
            writers = [stack.enter_context(writer(path, backend, 10**9)) for _ in range(2)]
            for process in writers:
                stack.callback(process.kill)
            assert all(process.stdout.readline() for process in writers)
            time.sleep(pause)
            for process in writers:
                process.kill()
            recorded = [1 + len(process.stdout.read().split()) for process in writers]
        counts = np.bincount(Journal(path).trials().contexts[kept:, 0].astype(int))
        # Each may have written one more than it lived to report.
        assert (counts[: min(recorded)] == 2).all()
        assert counts[: max(recorded)].all()
        assert 0 <= counts.sum() - sum(recorded) <= 2
        kept += counts.sum()


def test_a_trial_that_the_disk_refuses_late_is_taken_back_and_can_be_recorded_again(
    path, taught, monkeypatch
):
    def refuse(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    journal = Journal(path, taught())
    journal.selector.add_action("corner", [0.5, -1])
    before = path.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", refuse)
        with pytest.raises(FileAccessError, match="No space left"):
            journal.record([0.5, -1], "corner", 1)
    assert path.read_bytes() == before
    journal.record([0.5, -1], "corner", 1)
    assert journal.trials().actions == ["corner"]
    assert_same(Journal(path, backend=journal.selector.backend).selector, journal.selector)


def test_a_writer_that_adds_an_action_still_learns_the_others_trials(path, taught, shoe):
    first, second, alone = Journal(path, taught()), Journal(path, taught()), taught()
    run(second, shoe, 20)
    for selector in first.selector, alone:
        selector.add_action("corner", [0.5, -1])
    first.record([0.5, -1], "corner", 1)
    second.record([0.4, -1], "corner", 0)
    alone.update(*first.trials()[:3])
    assert_same(second.selector, alone)


def test_a_full_disk_is_an_error_that_changes_nothing(path, taught, backend):
    Journal(path, taught())
    with writer(path, backend, 100, path.stat().st_size + 1000) as process:
        recorded = len(process.stdout.read().split())
    assert process.returncode == 7
    assert path.read_bytes().endswith(b"}\n")
    assert len(Journal(path).trials().actions) == recorded > 0


def test_two_writers_lose_nothing_and_learn_from_each_other(path, taught, backend):
    journal = Journal(path, taught())
    selector = journal.selector
    with writer(path, backend, 100) as other:
        other.stdout.readline()
        for count in range(100):
            journal.record([count, 1], "straight", 0)
        other.stdout.read()
    journal.record([100, 1], "straight", 0)
    assert len(journal.trials().actions) == 201
    assert_same(Journal(path, backend=backend).selector, selector)
