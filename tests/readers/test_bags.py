import numpy as np
import pytest

from fastrwr import FileContentError, read_trajectory

TYPE = "sensor_msgs/msg/JointState"


@pytest.fixture(params=["ros1", "sqlite3", "mcap", "bare mcap", "bare db3"])
def record(request, tmp_path, unavailable):
    """Write (topic, milliseconds, {joint: position}) messages with rosbags' own writers."""
    try:
        from rosbags import rosbag1, rosbag2
        from rosbags.typesys import Stores, get_typestore
    except ImportError:
        unavailable("rosbags is not installed")
    old = request.param == "ros1"
    store = get_typestore(Stores.ROS1_NOETIC if old else Stores.ROS2_JAZZY)
    path = tmp_path / ("run.bag" if old else "run")

    def write(messages, stamped=True):
        plugin = rosbag2.StoragePlugin.MCAP if "mcap" in request.param else rosbag2.StoragePlugin.SQLITE3
        with (
            rosbag1.Writer(path) if old else rosbag2.Writer(path, version=9, storage_plugin=plugin) as writer
        ):
            topics = {
                name: writer.add_connection(name, TYPE, typestore=store) for name in {m[0] for m in messages}
            }
            for topic, milliseconds, joints in messages:
                stamp = store.types["builtin_interfaces/msg/Time"](
                    1709287200 * stamped, milliseconds * 10**6 * stamped
                )
                header = store.types["std_msgs/msg/Header"](*[0] * old, stamp, "")
                values = np.array(list(joints.values()), float)
                message = store.types[TYPE](header, list(joints), values, -values, np.empty(0))
                raw = (store.serialize_ros1 if old else store.serialize_cdr)(message, TYPE)
                writer.write(topics[topic], 10**18 + 2 * milliseconds * 10**6, raw)
        return next(path.glob(f"*.{request.param[5:]}")) if request.param.startswith("bare") else path

    return write


def test_joints_are_matched_by_name_and_timed_by_their_stamps(record):
    motion = read_trajectory(record([("/js", 0, {"a": 1, "b": 2}), ("/js", 8, {"b": 4, "a": 3})]))
    assert motion.names == ("a", "b")
    assert motion.times.tolist() == [0, 0.008]
    assert motion.positions.tolist() == [[1, 2], [3, 4]]
    assert motion.velocities.tolist() == [[-1, -2], [-3, -4]]


def test_a_rate_replaces_the_clock(record):
    motion = read_trajectory(record([("/js", 0, {"a": 1}), ("/js", 8, {"a": 3})]), rate=2)
    assert (motion.names, motion.times.tolist()) == (("a",), [0, 0.5])


def test_unstamped_messages_take_the_time_of_recording(record):
    path = record([("/js", 0, {"a": 1}), ("/js", 8, {"a": 3})], stamped=False)
    assert read_trajectory(path).times.tolist() == [0, 0.016]


def test_two_publishers_on_a_topic_need_a_choice(record):
    path = record(
        [("/js", 0, {"finger": 9}), ("/js", 1, {"a1": 1}), ("/js", 2, {"finger": 9}), ("/js", 9, {"a1": 2})]
    )
    with pytest.raises(FileContentError, match=r"'finger'.*'a1'.*columns="):
        read_trajectory(path)
    motion = read_trajectory(path, "a*")
    assert motion.positions.tolist() == [[1], [2]]
    assert motion.velocities.tolist() == [[-1], [-2]]
    assert motion.times == pytest.approx([0, 0.008])


def test_two_topics_need_a_choice(record):
    path = record([("/left", 0, {"a": 1}), ("/right", 1, {"a": 5}), ("/left", 2, {"a": 2})])
    with pytest.raises(FileContentError, match=r"'/left', '/right'.*topic="):
        read_trajectory(path)
    assert read_trajectory(path, topic="left").positions.tolist() == [[1], [2]]


def test_a_cut_bag_is_reported(record):
    path = record([("/js", 0, {"a": 1}), ("/js", 8, {"a": 3})])
    file = next(each for each in path.iterdir() if each.suffix != ".yaml") if path.is_dir() else path
    file.write_bytes(file.read_bytes()[:200])
    with pytest.raises(FileContentError, match="cannot be read as a ROS bag"):
        read_trajectory(path)
