import numpy as np
import pytest

from fastrwr import FileContentError, InvalidValueError, Trajectory, read_table, read_trajectory
from fastrwr.readers import write_trajectory


@pytest.fixture
def read(tmp_path):
    def run(text, *args, **options):
        (tmp_path / "log.csv").write_text(text)
        return read_trajectory(tmp_path / "log.csv", *args, **options)

    return run


@pytest.mark.parametrize(
    ("header", "stamps"),
    [
        ("t", "0 0.001 0.25"),
        ("t", "45352.5 45352.501 45352.75"),
        ("Time (ms)", "100 101 350"),
        ("time_us", "0 1000 250000"),
        ("millis", "0 1 250"),
        ("timestamp", "1709287200.000 1709287200.001 1709287200.250"),
        ("timestamp", "1709287200000 1709287200001 1709287200250"),
        ("%time", "1709287200000000000 1709287200001000000 1709287200250000000"),
        ("time", "2024-03-01T10:00:00 2024-03-01T10:00:00.001 2024-03-01T10:00:00.25"),
        ("time", "2024-03-01_10:00:00.000 2024-03-01_10:00:00.001 2024-03-01_10:00:00.250"),
        ("time", "2024-03-31T01:59:59.9+01:00 2024-03-31T00:59:59.901Z 2024-03-31T03:00:00.15+02:00"),
        ("time", "9:59:59.9 9:59:59.901 10:00:00.15"),
        ("time", "11:59:59.9_AM 11:59:59.901_AM 12:00:00.15_PM"),
        ("time", "07:59.9 07:59.901 08:00.15"),
        ("time", "0_days_00:00:00 0_days_00:00:00.001000 0_days_00:00:00.250000"),
        ("time", "3/1/2024_9:59:59.9 3/1/2024_9:59:59.901 3/1/2024_10:00:00.15"),
        ("time", "29.02.2024_23:59:59.9 29.02.2024_23:59:59.901 01.03.2024_00:00:00.15"),
        ("time", "12/31/24_23:59:59.9 12/31/24_23:59:59.901 01/01/25_00:00:00.15"),
        ("time", "2024/03/01_10:00:00_UTC 2024/03/01_10:00:00.001_UTC 2024/03/01_10:00:00.25_UTC"),
        ("time", "1_Mar_2024_10:00:00 1_Mar_2024_10:00:00.001 1_Mar_2024_10:00:00.25"),
        ("time", "01-Mar-2024_10:00:00 01-Mar-2024_10:00:00.001 01-Mar-2024_10:00:00.25"),
        ("time [days]", "45352.5 45352.50000001157 45352.50000289352"),
    ],
)
def test_each_clock_gives_the_same_seconds(read, header, stamps):
    rows = [f"{stamp.replace('_', ' ')},{i}.5" for i, stamp in enumerate(stamps.split())]
    motion = read("\n".join([f"{header},elbow", *rows]))
    assert motion.times == pytest.approx([0, 0.001, 0.25], abs=1e-10)
    assert motion.positions.tolist() == [[0.5], [1.5], [2.5]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3,4\n", "time=.*rate="),
        ("time,stamp,a\n0,0,1\n1,1,2\n", "time could be any of 'time', 'stamp'"),
        ("time,a\n0,1\n100,2\n200,3\n", "steps by 100.*time_unit="),
        ("time [ticks],a\n0,1\n1,2\n", "is in 'ticks'"),
        ("time,a\n45352.4166666667,1\n45352.4166782407,2\n", "fast for a robot.*days.*time_unit="),
        ("time,a\n10:00,1\n10:01,2\n", "line 2.*2024-03-01T10"),
        ("time,a\n10:00:00,1\n10:00:01,2\nnoon,3\n", "line 4.*as in the first row"),
        ("episode,time,a\n1,0,1\n1,1,2\n2,2,1\n", "line 4: column 'episode' changes"),
        ('time,q,grip\n0,"[0.1, 0.2]",1\n1,"[0.2, 0.3]",1\n', "could be any of 'q', 'grip'"),
        ('time,arm,grip\n0,"[0.1, 0.2]",1\n1,"[0.2, 0.3]",1\n', "line 2, column 'arm'.*column of its own"),
        ("t,x,v\n0,1,2\n1,2,3\n", "could be any of 'x', 'v'"),
        ("t,current_x,target_x\n0,1,2\n1,2,3\n", "could be any of 'current_x', 'target_x'"),
        ("time,a\n01/02/2024 23:59:59,1\n02/02/2024 00:00:00,2\n", "line 3.*day or the month"),
        ("time,a\n0,1\n\n2,2\n1,3\n", "line 5: time runs backwards"),
        ("time,a\n0,1\n0,2\n", "line 3: the time repeats"),
        ("time,a\n0,1\n", "at least two"),
        ("t,q0,q1,q2,qd0,qd1,qd2\n0,1,1,1,1,1,1\n1,2,2,2,2,2,2\n", r"'q\*', 'qd\*'.*columns="),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(read, text, message):
    with pytest.raises(FileContentError, match=message):
        read(text)


def test_the_ways_out_work(read):
    assert read("time,a\n0,1\n100,2\n", time_unit="ms").times.tolist() == [0, 0.1]
    assert read("time,a\n0,1\n0,2\n", rate=4).times.tolist() == [0, 0.25]
    assert read("0.0,1\n0.5,2\n", time=0).positions.tolist() == [[1], [2]]
    assert read("t,q0,qd0\n0,1,5\n1,2,6\n", "q0", velocities="qd0").velocities.tolist() == [[5], [6]]
    with pytest.raises(InvalidValueError, match="one or the other"):
        read("t,a\n0,1\n1,2\n", time="t", rate=1)


def test_velocities_are_matched_by_joint_and_other_columns_left(read):
    motion = read("index,time,knee_pos,hip_pos,hip_vel,knee_vel,knee_torque\n0,0,1,2,3,4,9\n1,1,5,6,7,8,9\n")
    assert motion.names == ("knee_pos", "hip_pos")
    assert motion.velocities.tolist() == [[4, 3], [8, 7]]


@pytest.mark.parametrize(
    "header",
    [
        "t,x,y,vx,vy,fx,dt",
        "time,theta,phi,theta_dot,phidot,theta_ddot,Unnamed: 0",
        "time,x [m],y [m],x velocity [m/s],y velocity [m/s],load [N],success",
        "%time,field.position0,field.position1,field.velocity0,field.velocity1,field.effort0,field.header.seq",
        "__time,/js/j1/position,/js/j2/position,/js/j1/velocity,/js/j2/velocity,/js/j1/effort,/js/header/stamp",
    ],
)
def test_usual_headers_give_positions_and_their_velocities(read, header):
    motion = read(f"{header}\n0,1,2,3,4,9,9\n0.5,5,6,7,8,9,9\n")
    assert motion.positions.tolist() == [[1, 2], [5, 6]]
    assert motion.velocities.tolist() == [[3, 4], [7, 8]]


def test_a_date_beside_the_time_and_a_comma_in_its_seconds(read):
    motion = read("Date;Time;a\n01.03.2024;10:00:00,5;1,5\n01.03.2024;10:00:01,25;2\n")
    assert (motion.times.tolist(), motion.names) == ([0, 0.75], ("a",))


def test_velocities_in_another_unit_are_not_taken(read):
    motion = read("time,a [deg],a velocity [rad/s]\n0,0,0.1\n1,6,0.1\n2,12,0.1\n")
    assert (motion.names, motion.unit) == (("a",), "deg")
    assert np.allclose(motion.velocities, 6)
    with pytest.raises(FileContentError, match="in deg, not rad"):
        read("time,a [deg]\n0,0\n1,6\n", unit="rad")


def test_a_sample_logged_twice_counts_once(read):
    assert read("time,a\n0,1\n0,1\n1,2\n").positions.tolist() == [[1], [2]]


@pytest.mark.parametrize("unit", [None, "rad", "in"])
@pytest.mark.parametrize(
    "names", [("=1+1", "$x$"), ("joint1", "joint2", "gripper"), ("x", "speed", "current")]
)
def test_a_written_trajectory_comes_back_exactly(tmp_path, names, unit):
    random = np.random.default_rng(0)
    motion = Trajectory(np.arange(9) / 7, *random.normal(size=(2, 9, len(names))), names, unit)
    write_trajectory(tmp_path / "a.csv", motion)
    assert read_trajectory(tmp_path / "a.csv").to_document() == motion.to_document()


def test_a_universal_robots_log(data):
    path = data / "ur-rtde" / "robot_data.csv"
    expected = np.genfromtxt(path, names=True)
    motion = read_trajectory(path)
    assert motion.unit == "rad"
    assert np.array_equal(motion.times, expected["timestamp"] - expected["timestamp"][0])
    assert np.array_equal(motion.positions.T, [expected[f"actual_q_{i}"] for i in range(6)])
    assert np.array_equal(motion.velocities.T, [expected[f"actual_qd_{i}"] for i in range(6)])
    assert read_trajectory(path, "actual_TCP_pose_*").unit is None
    assert read_table(path).values.shape == (256, 119)


def test_numpy_files(tmp_path):
    values = np.random.default_rng(0).normal(size=(2, 5, 3))
    np.save(tmp_path / "a.npy", values.astype(">f8"))
    assert np.array_equal(read_trajectory(tmp_path / "a.npy", index=1, rate=10).positions, values[1])
    assert np.array_equal(read_table(tmp_path / "a.npy", [2, 0]), values.reshape(10, 3)[:, [2, 0]])
    with pytest.raises(FileContentError, match=r"2 recordings.*index="):
        read_trajectory(tmp_path / "a.npy", rate=10)
    np.savez(tmp_path / "b.npz", times=np.arange(5), positions=values[0], velocities=values[1], seed=3)
    motion = read_trajectory(tmp_path / "b.npz")
    assert np.array_equal([motion.positions, motion.velocities], values)
    np.save(tmp_path / "c.npy", np.array([(0, 1), (1, 3)], [("t", "f4"), ("knee", "i2")]))
    assert read_trajectory(tmp_path / "c.npy").names == ("knee",)


def test_bad_numpy_files(tmp_path):
    path = tmp_path / "a.npy"
    for content, message in [
        ({"a": 1}, "Python objects"),
        ([1j], "complex"),
        ([[1, np.nan]], "row 0, column '1'"),
    ]:
        np.save(path, content)
        with pytest.raises(FileContentError, match=message):
            read_table(path)
    whole = path.read_bytes()
    for length in (0, 4, 20, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(FileContentError, match="cannot be read"):
            read_table(path)
