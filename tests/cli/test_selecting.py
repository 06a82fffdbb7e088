import csv
import threading
from pathlib import Path

import pytest

from fastrwr import ActionSelector, evaluate_selector, load, read_trials
from fastrwr.cli import opening
from fastrwr.readers import write_table


def test_build_and_ask_agree_with_the_library(run):
    assert run("selector build trials.csv -o s.json --json")["rows"] == 400
    trials = read_trials("trials.csv")
    expected = ActionSelector.from_trials(trials.contexts, trials.actions, trials.rewards)
    before = Path("s.json").read_bytes()
    for values in ("0.45 -1.5", "YAW=-1.5 pitch=0.45"):
        answer = run(f"selector ask s.json {values} --json")
        assert answer["action"] == "toes up"
        assert answer["chance"] == pytest.approx(expected.success_probability([0.45, -1.5]))
    assert run("selector ask s.json 0.45 -1.5 --allowed Straight").splitlines()[0] == "straight"
    assert Path("s.json").read_bytes() == before


def test_no_likely_action_has_its_own_status(run):
    run("selector build trials.csv -o s.json")
    assert run("selector ask s.json 0.5 -2 --min-success 0.5 --json", status=3)["action"] is None


def test_exploring_saves_the_random_state(run):
    run("selector build taught.csv -o s.json --as-published")
    twin = load("s.json")
    answers = [run("selector ask s.json 0.25 -1.5 --explore --json")["action"] for _ in range(8)]
    assert answers == [twin.select([0.25, -1.5]) for _ in range(8)]
    assert len(set(answers)) > 1


def test_updates_match_columns_and_labels_by_name(run):
    run("selector build taught.csv -o s.json")
    twin = load("s.json")
    Path("new.csv").write_text("Outcome;Action;Yaw;Pitch;Force\nfailure;TOES UP;-1,5;0,5;7\n")
    run("selector update s.json new.csv")
    run("selector report s.json Straight 0.25 0.1 -1.4")
    twin.update([[0.5, -1.5], [0.1, -1.4]], ["toes up", "straight"], [0, 0.25])
    chances = load("s.json").success_probability([0.2, -1.5])
    assert chances == pytest.approx(twin.success_probability([0.2, -1.5]))


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("update s.json bad.csv", 1, "line 3, column 'action'"),
        ("update s.json trials.csv --context yaw,pitch", 1, "model's order"),
        ("report s.json sideways yes 0 0", 1, "sideways"),
        ("report s.json straight maybe 0 0", 2, "'maybe' is not success"),
        ("ask s.json 1", 1, "expects 2 (pitch, yaw)"),
        ("ask s.json pitch=1 roll=2", 2, "pitch=VALUE yaw=VALUE"),
        ("ask s.json 1 nan", 2, "finite"),
        ("ask s.json 1 2 --min-sucess 0.5", 2, "--min-sucess"),
        ("ask s.json", 2, "VALUES"),
        ("ask trials.csv 1 2", 1, "trials.csv"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(run, line, status, message):
    run("selector build taught.csv -o s.json")
    Path("bad.csv").write_text("pitch,yaw,action,success\n0,0,straight,1\n0,0,strait,1\n")
    before = Path("s.json").read_bytes()
    assert message in run(f"selector {line}", status)
    assert Path("s.json").read_bytes() == before


def test_commands_that_edit_one_model_lose_no_trial(run):
    run("selector build taught.csv -o s.json --as-published")
    twin = load("s.json")

    def teach():
        for _ in range(5):
            with opening.editing("s.json", "ActionSelector") as model:
                model.update([0.1, -1.4], "straight", 1)

    writers = [threading.Thread(target=teach) for _ in range(4)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    twin.update([[0.1, -1.4]] * 20, ["straight"] * 20, [1] * 20)
    assert load("s.json").mixture.counts == pytest.approx(twin.mixture.counts)


def test_labels_stay_text_in_tables_and_on_the_terminal(run):
    Path("odd.csv").write_text("@x,action\n-5,=1+1\n5,\x1b]0;title\x07\n")
    assert "\\x1b]0;title\\x07" in run("selector build odd.csv -o s.json")
    run("selector ask s.json --table odd.csv -o answers.csv")
    header, first, _ = csv.reader(Path("answers.csv").read_text().splitlines())
    assert header[:3] == ["'@x", "action", "chance of =1+1"]
    assert first[:2] == ["-5.0", "'=1+1"]


def test_evaluate_agrees_with_the_library(run):
    trials = read_trials("trials.csv")
    columns = trials.contexts, trials.actions, trials.rewards
    people = [f"person {i % 13}" for i in range(400)]
    rows = ([*x, *rest, 0.2] for x, *rest in zip(*columns, people, strict=True))
    write_table("more.csv", ["pitch", "yaw", "action", "reward", "who", "p"], rows)
    line = "selector evaluate more.csv --groups who --probability p"
    assert "--context" in run(line, 2)
    expected = evaluate_selector(*columns, [0.2] * 400, people)
    assert run(f"{line} --context pitch,yaw --json")["selector"] == pytest.approx(expected.selector._asdict())
