"""`sensor_msgs/JointState` topics in ROS 1 bags, ROS 2 bags and MCAP files."""

from __future__ import annotations

import array
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fastrwr import checks
from fastrwr.errors import FastrwrError, FileContentError
from fastrwr.readers.messages import listed, option
from fastrwr.readers.source import Source

JOINT_STATE = "sensor_msgs/msg/JointState"


def open_bag(path: str, topic: str | None) -> Source:
    """Columns `time`, then `NAME` and `NAME velocity` for each joint: null where a message leaves it out.

    Joints are matched by name, since publishers may order them as they like and may share a topic.
    """
    stamps: list[int] = []
    columns: dict[str, tuple[array.array[int], array.array[float]]] = {}
    for row, (received, message) in enumerate(_messages(path, topic)):
        # A publisher that does not stamp its messages leaves the stamp at zero.
        stamps.append(message.header.stamp.sec * 10**9 + message.header.stamp.nanosec or received)
        for suffix, values in (("", message.position), (" velocity", message.velocity)):
            if len(values) not in (0, len(message.name)):
                raise FileContentError(
                    f"{path}: message {row + 1} names {len(message.name)} joints, not {len(values)}"
                )
            for name, value in zip(message.name, values.tolist(), strict=False):
                if name + suffix not in columns:
                    columns[name + suffix] = array.array("q"), array.array("d")
                columns[name + suffix][0].append(row)
                columns[name + suffix][1].append(value)
    if not columns:
        raise FileContentError(f"{path} has no JointState message that names a joint")
    series = [pl.Series("time", (np.array(stamps) - stamps[0]) / 1e9)]
    for i, (rows, values) in enumerate(columns.values()):
        empty = pl.Series(str(i), dtype=pl.Float64).extend_constant(None, len(stamps))
        series.append(empty.scatter(np.asarray(rows), np.asarray(values)))
    names = ["time", *columns]
    units: list[str | None] = ["s", *[None] * len(columns)]
    return Source(
        path, pl.DataFrame(series), names, [True] * len(names), units, lambda row: f"message {row + 1}"
    )


def _messages(path: str, topic: str | None) -> Iterator[tuple[int, Any]]:
    highlevel = checks.extra("rosbags.highlevel", "ros")
    typesys = checks.extra("rosbags.typesys", "ros")
    # Bags from ROS 2 Humble and before hold no message definitions. JointState is the same in every release.
    types = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)
    try:
        with highlevel.AnyReader([Path(path)], default_typestore=types) as reader:
            found = [connection for connection in reader.connections if connection.msgtype == JOINT_STATE]
            topics = sorted({connection.topic for connection in found})
            if not topics:
                raise FileContentError(
                    f"{path} has no JointState topic; its topics are {listed(reader.topics)}"
                )
            matches = [name for name in topics if topic is None or name.lstrip("/") == topic.lstrip("/")]
            if len(matches) != 1:
                raise FileContentError(
                    f"{path} has the JointState topics {listed(topics)}: choose one with {option('topic')}"
                )
            for _, received, raw in reader.messages([each for each in found if each.topic == matches[0]]):
                yield received, reader.deserialize(raw, JOINT_STATE)
    except (FastrwrError, PermissionError):
        raise
    except Exception as error:
        # A damaged bag fails inside any of rosbags' parsers, SQLite or a decompressor, with no common base.
        raise FileContentError(
            f"{path} cannot be read as a ROS bag: {error or type(error).__name__}"
        ) from error
