import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pytest

import fastrwr
from fastrwr.cli import main

ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(fastrwr.__file__).parent.parent)}
EXTRAS = {"matplotlib", "sklearn", "rosbags", "pandas", "gmr", "mujoco"}


def loaded_by(code):
    script = f"import sys\ntry:\n    {code}\nfinally:\n    print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], env=ENVIRONMENT, text=True).split())


def test_imports_and_help_load_no_heavy_library():
    heavy = EXTRAS | {"polars", "numba", "scipy"}
    assert not loaded_by("import fastrwr") & (heavy | {"click"})
    assert not loaded_by("from fastrwr.cli import main; main(['--help'])") & (heavy | {"numpy"})


def test_the_demo_needs_no_extra():
    assert not loaded_by("from fastrwr.cli import main; main(['demo'])") & EXTRAS


def test_the_demo_learns(run, backend):
    figures = run(f"demo --backend {backend} --json")
    assert figures["shoe"]["right_after"] > max(figures["shoe"]["right_before"], 100)
    assert min(figures["donut"]["velocities"]) > 0
    assert figures["flipup"]["reliable"]
    assert run(f"demo --backend {backend}").count("(a simulation)") == 3


def commands(group=main, words=()):
    for name, command in group.commands.items():
        yield from (
            commands(command, (*words, name))
            if isinstance(command, click.Group)
            else [((*words, name), command)]
        )


@pytest.mark.parametrize(("words", "command"), list(commands()), ids=lambda each: getattr(each, "name", ""))
def test_every_command_explains_its_options_and_is_in_the_manual(words, command):
    options = [option for option in command.params if isinstance(option, click.Option)]
    assert command.help
    assert all(option.help for option in options)
    assert "json" in [option.name for option in options]
    assert f"`{' '.join(words)}" in (Path(__file__).parents[2] / "docs" / "command-line.md").read_text(
        "utf-8"
    )


def test_fit_inspect_and_predict(run):
    fitted = run("fit slow.csv fast.csv --columns 'wrist*' -k 2-4 -o m.json --json")
    tables = [fastrwr.read_table(name, "wrist*") for name in ("slow.csv", "fast.csv")]
    expected = fastrwr.fit_mixture(np.vstack(tables), range(2, 5))
    assert fitted["means"] == run("inspect m.json --json")["means"]
    assert fitted["means"] == pytest.approx(expected.means)
    assert run("predict m.json 0.4 -1 --json")["log_density"] == pytest.approx(
        expected.log_density([0.4, -1])
    )
    run("fit slow.csv fast.csv --columns 'wrist*' -k 2-4 --inputs 0 -o r.json")
    assert run("predict r.json 0.4 --json")["mean"] == pytest.approx(expected.regressor([0]).mean([0.4]))
    assert run("inspect trials.csv --json")["trials"]["names"] == ["pitch", "yaw"]


def test_inspect_tells_how_a_log_is_read_and_what_stands_in_the_way(run):
    Path("a.csv").write_text("time;elbow [deg];who\n0;1,5;me\n0,5;n/a;me\n1;2;you\n")
    found = run("inspect a.csv --json")
    assert found["columns"][1:] == [
        {"name": "elbow [deg]", "lowest": 1.5, "highest": 2, "bad_cells": 1},
        {"name": "who", "distinct": 2},
    ]
    assert found["motion"]["error"].startswith("line 3, column 'elbow [deg]'")
    assert found["trials"]["error"].endswith("Choose with --action")
    assert "As a motion: wrist in rad" in run("inspect slow.csv")


def test_an_array_of_recordings_gives_each_as_a_demonstration(run):
    positions = fastrwr.read_trajectory("slow.csv").positions
    np.save("a.npy", [positions, 1.1 * positions, 0 * positions])
    assert "a.npy: the trajectory has no motion" in run("learner start a.npy --rate 100 -o f.json", 1)
    assert run("learner start a.npy --rate 100 --index 1 -o f.json --json")["demonstrations"] == 1
    np.save("a.npy", [positions, 1.1 * positions])
    assert run("learner start a.npy --rate 100 -o g.json --json")["demonstrations"] == 2


def test_a_short_command_loads_neither_numba_nor_polars(run, backends, monkeypatch):
    run("selector build taught.csv -o s.json")
    monkeypatch.delitem(ENVIRONMENT, "FASTRWR_BACKEND", raising=False)
    code = "from fastrwr.cli import main; main('selector report s.json straight yes 0 -1.5'.split())"
    assert not loaded_by(code) & {"numba", "polars"}


def test_features_are_named_as_columns_are(run):
    assert run("fit slow.csv -k 2 --inputs 'WRIST*' -o a.json --json")["outputs"] == ["time [s]"]
    run("fit slow.csv -k 2 --inputs time -o b.json")
    assert run("predict b.json time=0.5 --json") == run("predict b.json 0.5 --json")


def test_files_in_two_units_are_not_mixed(run):
    Path("deg.csv").write_text(Path("slow.csv").read_text().replace("rad", "deg"))
    assert "in deg that was in rad" in run("fit slow.csv deg.csv --columns wrist -o m.json", 1)
    assert "in deg, not rad" in run("donut slow.csv deg.csv -o m.json", 1)


def test_a_donut_policy_from_files(run):
    run("donut slow.csv fast.csv --max-velocity 3 -o p.json")
    assert run("inspect p.json --json")["bounds"] == [[-3], [3]]
    assert run("predict p.json wrist=0.4 --exploration 0.7 --json")["velocity"] == pytest.approx(
        fastrwr.load("p.json").velocity([0.4], 0.7)
    )


@pytest.mark.parametrize(
    ("make", "files", "words"),
    [
        ("selector build trials.csv", "trials.csv", "do not try"),
        ("selector build taught.csv --as-published", "--features yaw", "responsibility"),
        ("fit trials.csv -k 2", "trials.csv", "yaw"),
        ("fit trials.csv -k 2 --inputs pitch", "trials.csv", "deviations"),
        ("donut slow.csv fast.csv -k 3", "slow.csv", "donut step"),
        ("learner start slow.csv fast.csv", "--joint Wrist", "demonstration (2)"),
    ],
)
def test_every_kind_of_model_is_described_and_drawn(run, make, files, words):
    run(f"{make} -o m.json")
    assert run("inspect m.json").startswith("A ")
    assert run("inspect m.json --json")["kind"] == fastrwr.load("m.json").kind
    run(f"plot m.json {files} -o m.svg")
    assert words in Path("m.svg").read_text("utf-8")


def test_export_writes_c(run):
    run("selector build taught.csv -o s.json")
    assert str(Path("c/shoe.h")) in run("export s.json c --name shoe --json")["files"]
    Path("c/shoe.h").write_text("mine")
    assert "--force" in run("export s.json c --name shoe", 1)
    assert "taught.csv" in run("import-dump taught.csv s.json -o t.json", 1)


def test_no_input_is_overwritten_and_no_output_unasked(run):
    before = Path("trials.csv").read_bytes()
    os.symlink("trials.csv", "link.json")
    for output in ("trials.csv", "./trials.csv", "link.json"):
        assert "also an input" in run(f"fit trials.csv -o {output} --force", 1)
    assert Path("trials.csv").read_bytes() == before
    run("fit trials.csv -k 1 -o m.json")
    assert "--force" in run("fit trials.csv -k 2 -o m.json", 1)
    assert len(run("fit trials.csv -k 2 -o m.json --force --json")["weights"]) == 2
    assert "folder does not exist" in run("fit trials.csv -o absent/m.json", 1)


def test_usage_errors_and_interrupts_have_their_statuses(run, monkeypatch):
    assert "absent.csv" in run("fit absent.csv -o m.json", 2)
    assert "range such as" in run("fit trials.csv -k 5-2 -o m.json", 2)
    assert "limit" in run("fit trials.csv -k 1-99999999999 -o m.json", 1)
    monkeypatch.setattr(fastrwr, "fit_mixture", lambda *_, **__: signal.raise_signal(signal.SIGINT))
    assert "Interrupted" in run("fit trials.csv -o m.json", 130)


def test_a_terminal_gets_a_progress_bar_and_labels_it_cannot_encode(run):
    Path("a.csv").write_text("角度\n1\n2\n4\n", "utf-8")
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "fastrwr", "fit", "a.csv", "-k", "1", "-o", "m.json"]
    printed = subprocess.check_output(
        command, stderr=theirs, env={**ENVIRONMENT, "PYTHONIOENCODING": "latin-1"}
    )
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        assert b"EM steps" in terminal.read(4096)
    assert b"\\u89d2" in printed


def test_the_simulated_arm_serves_until_interrupted():
    from fastrwr.hw import connect

    command = [sys.executable, "-m", "fastrwr", "sim-arm", "--joints", "3", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=ENVIRONMENT) as server:
        try:
            with connect(json.loads(server.stdout.readline())["url"]) as arm:
                assert len(arm.state().position) == 3
            server.send_signal(signal.SIGINT)
            assert server.wait(20) == 0
        finally:
            server.kill()
