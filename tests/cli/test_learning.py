from pathlib import Path

import numpy as np

from fastrwr import load, read_trajectory
from fastrwr.readers import write_table, write_trajectory
from fastrwr.tasks.flipup import FlipUp

START = "learner start slow.csv fast.csv --directions little,much -o f.json"


def test_flipup_is_learned_through_files(run):
    run(START)
    task = FlipUp(1)
    for _ in range(15):
        outcome = task.run(read_trajectory(run("learner propose f.json --json")["output"]))
        write_trajectory("ran.csv", outcome.executed)
        verdict = f"{outcome.success} --direction {int(outcome.direction[0])}"
        if run(f"learner report f.json {verdict} --executed ran.csv --json")["reliable"]:
            break
    assert run("learner best f.json -o best.csv --json")["reliable"]
    best = read_trajectory("best.csv")
    assert abs(task.miss(best)) < 1
    assert best.to_document() == load("f.json").best.to_document()
    assert "reliable" in run("inspect f.json")


def test_a_proposal_stays_until_it_is_reported_or_discarded(run):
    run(START)
    assert "propose" in run("learner report f.json success", 1)
    assert "no trial has succeeded" in run("learner best f.json -o best.csv", 1)
    assert run("learner propose f.json --json") == run("learner propose f.json --json")
    assert "exists" in run("learner propose f.json -o slow.csv", 1)
    assert "at most one signal" in run("learner report f.json no --miss -2 --reward 1", 1)
    assert run("learner discard f.json --json")["discarded"]
    assert not load("f.json").trials


def test_changing_one_limit_keeps_the_others(run):
    run(f"{START} --max-acceleration 90 --lower -0.1")
    limits = run("learner limits f.json --max-velocity 2 --json")["limits"]
    assert (limits["velocity"], limits["acceleration"], limits["lower"]) == ([2], [90], [-0.1])
    assert read_trajectory(run("learner propose f.json --json")["output"]).velocities.max() <= 2


def test_demonstrations_are_matched_by_joint_name(run):
    motion = read_trajectory("slow.csv")
    times, angles = motion.times, motion.positions[:, 0]
    write_table("a.csv", ["time", "hip", "knee"], np.column_stack([times, angles, -angles]).tolist())
    write_table("b.csv", ["Knee", "Hip", "Time"], np.column_stack([-angles, angles, times * 2]).tolist())
    run("learner start a.csv b.csv -o f.json")
    first, second = load("f.json").demonstrations
    assert np.array_equal(first.positions, second.positions)
    assert "slow.csv has the joints (wrist), not (hip, knee)" in run(
        "learner start a.csv slow.csv -o g.json", 1
    )
    assert not Path("g.json").exists()


def test_teaching_on_the_simulated_arm_saves_and_resumes(run):
    typed = "little\nmuch\nmuch\nquit\n"
    assert run("teach sim:// f.json --seconds 2 --json", typed=typed)["successes"] == [False]
    assert run("teach sim:// f.json --trials 1 --json", typed="success\n")["successes"] == [False, True]
    assert "sim://" in run("teach arm f.json", 1)
