import pandas as pd
import pytest

from fastrwr import FileContentError, read_trials


@pytest.fixture
def read(tmp_path):
    def run(text, *args, **options):
        (tmp_path / "trials.csv").write_text(text, encoding="utf-8")
        return read_trials(tmp_path / "trials.csv", *args, **options)

    return run


@pytest.mark.parametrize(
    "outcomes", ["1 0 1", "TRUE false True", "yes No Y", "Success failure 1", "1,0 0,0 ok"]
)
def test_outcomes_as_people_type_them(read, outcomes):
    text = "Trial;Date;Pitch;Action;Outcome;Notes\n1;2024-03-01;0,5;Heel;{};\n2;2024-03-01;1;toe;{};slipped\n"
    trials = read((text + "3;2024-03-02;-2; heel ;{}\n").format(*outcomes.split()))
    assert trials.names == ("Pitch",)
    assert trials.contexts.tolist() == [[0.5], [1], [-2]]
    assert trials.actions == ["Heel", "toe", "Heel"]
    assert trials.rewards.tolist() == [1, 0, 1]


def test_labels_are_kept_as_text(read):
    trials = read("action,x,reward\n#1,1,0.25\n'=1+1,2,1\nNone,3,0\nco\u0302te\u0301,4,1\n# 2,5,1\n")
    assert trials.actions == ["#1", "=1+1", "None", "côté", "# 2"]
    assert trials.rewards.tolist() == [0.25, 1, 0, 1, 1]


def test_numbered_actions_do_not_merge(read):
    trials = read("x,action,success\n1,1.1,1\n2,1.10,1\n3,007,1\n")
    assert trials.actions == ["1.1", "1.10", "007"]


def test_actions_are_matched_to_a_selectors_labels(read):
    assert read("x,action,success\n1,2,1\n2,1.0,0\n", labels=[1, 2]).actions == [2, 1]
    assert read("x,action,success\n1,a,1\n2,A,0\n3,TOE,1\n", labels=["A", "a", "toe"]).actions == [
        "a",
        "A",
        "toe",
    ]
    with pytest.raises(FileContentError, match=r"line 3.*'heel'.*'hel'"):
        read("x,action,success\n1,heel,1\n2,hel,0\n", labels=["heel"])


def test_a_measurement_named_like_a_counter_is_kept(read):
    trials = read("Unnamed: 0,attempt,step,action,success\n0,1,0.15,a,1\n1,2,0.2,b,0\n")
    assert trials.names == ("step",)


def test_true_and_false_in_a_context_are_one_and_zero(read):
    trials = read("x,heavy,action,success\n5,TRUE,a,T\n6,no,b,F\n")
    assert (trials.contexts.tolist(), trials.rewards.tolist()) == ([[5, 1], [6, 0]], [1, 0])


def test_a_column_of_failures_is_not_taken_for_successes(read):
    with pytest.raises(FileContentError, match="seems to mark failures"):
        read("x,action,failed\n5,a,1\n6,b,0\n", reward="failed")


def test_taught_examples_need_no_outcome(read):
    assert read("pitch,action\n-3,a\n4,b\n").rewards.tolist() == [1, 1]
    assert read("pitch,action\n0.3,a\n0.4,b\n", taught=True).rewards.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,action,lifted\n5,a,1\n6,b,0\n", "'lifted' could be it"),
        ("x,action,score\n5,a,80\n6,b,20\n", "'score' could be it"),
        ("x,action,lifted\n5,a,1\n6,b,-1\n", "'lifted' could be it"),
        ("x,action,success,final_error\n5,a,1,0.1\n", "'final_error' may not have been sensed.*context="),
        ("x,action,verdict\n5,a,good\n6,b,bad\n", "'verdict' could be it"),
        ("x,action,success,reward\n5,a,1,1\n", "any of 'success', 'reward'"),
        ("x,how,success\n5,a,1\n", "action="),
        ("x,action,success\n5,a,1\n6,b,maybe\n", "line 3, column 'success'.*'maybe'"),
        ("x,action,success\n5,a,1\n6,b,7\n", "line 3.*between 0 and 1"),
        ("x,action,success\n5,a,yes\n6,b,\n", "line 3.*empty"),
        ("x,action,success\n5,a,1\n6,,1\n", "line 3, column 'action'"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(read, text, message):
    with pytest.raises(FileContentError, match=message):
        read(text)


def test_real_grasps_agree_with_pandas(data):
    path = data / "grasps" / "trials.csv"
    expected = pd.read_csv(path, float_precision="round_trip")
    trials = read_trials(path, ["x", "y", "z"], reward="grasped_score")
    assert trials.contexts.tolist() == expected[["x", "y", "z"]].to_numpy().tolist()
    assert trials.actions == expected["planner"].tolist()
    assert trials.rewards.sum() == 421
