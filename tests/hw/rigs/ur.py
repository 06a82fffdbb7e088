"""A fake Universal Robots controller, enough for the real ur-rtde: RTDE, the script port and the dashboard.

It runs no URScript. It plays the part of ur-rtde's control script, which repeats the last speedj for ever
and has no watchdog until it is asked for one.
"""

import contextlib
import select
import socket
import struct
import time

import numpy as np

from tests.hw.rigs.base import Rig, hand, private_host

HOST = private_host()
DASHBOARD, SCRIPTS, RTDE = 29999, (30001, 30002, 30003), 30004
FORMATS = {"DOUBLE": "d", "INT32": "i", "UINT32": "I", "VECTOR6D": "6d"}
READY, DONE = 1, 2
SPEED_J, SPEED_STOP, SET_PAYLOAD, TEACH, END_TEACH, SET_WATCHDOG, STOP_SCRIPT = 9, 15, 17, 18, 19, 35, 255


def type_of(name):
    if name in ("actual_q", "actual_qd", "target_qd", "external_force_torque"):
        return "VECTOR6D"
    if name == "timestamp" or "double" in name:
        return "DOUBLE"
    return "UINT32" if name.endswith(("_bits", "_state")) else "INT32"


def layout(names):
    return ">" + "".join(FORMATS[type_of(name)] for name in names)


class Peer:
    def __init__(self, connection, port):
        self.connection, self.port, self.buffer = connection, port, b""
        self.outputs, self.recipes, self.streaming = [], [], False

    def send(self, data):
        with contextlib.suppress(OSError):
            self.connection.sendall(data)

    def packet(self, kind, payload):
        self.send(struct.pack(">HB", 3 + len(payload), ord(kind)) + payload)


class UrRig(Rig):
    url = f"ur://{HOST}"
    commanded = property(lambda self: 0.0 if self.paused else self.target[0])
    # A safeguard stop pauses the program, which goes on by itself once the safeguard is clear.
    paused = property(lambda self: self.playing and self.fault == "safeguard stop")

    def __init__(self):
        self.listeners = {socket.create_server((HOST, port)): port for port in (DASHBOARD, *SCRIPTS, RTDE)}
        self.peers, self.time = {}, 0.0

    def restart(self, series="e", playing=False):
        self.drop(list(self.peers))
        self.version, self.period = {"e": ((5, 12, 0, 0), 0.002), "cb3": ((3, 15, 0, 0), 0.008)}[series]
        self.position = np.array([0, -1.5, 1.5, 0, 1.5, 0.0])
        self.velocity, self.planned = np.zeros(6), np.zeros(6)
        self.end_program()
        self.playing, self.stopped, self.recordings = playing, False, 0
        self.settings = {"uploads": 0, "watchdog_trips": 0}

    def end_program(self):
        self.playing, self.watchdog, self.guided_since = False, None, None
        self.target, self.acceleration = np.zeros(6), 10.0
        self.inputs, self.handshake, self.written_at = {}, 0, self.time

    def drop(self, connections):
        for connection in connections:
            connection.close()
            del self.peers[connection]

    def inject(self, fault):
        self.stopped = fault == "protective stop"
        if self.stopped:
            self.end_program()
        elif fault == "connection dropped":
            self.drop(list(self.peers))
        elif fault == "control connection dropped":
            self.drop([connection for connection, peer in self.peers.items() if peer.recipes])

    def step(self):
        end = time.monotonic() + (self.period if self.peers or self.injected_at is not None else 0.02)
        while (left := end - time.monotonic()) > 0:
            for ready in select.select([*self.listeners, *self.peers], [], [], left)[0]:
                self.accept(ready) if ready in self.listeners else self.receive(self.peers[ready])
        self.time += self.period
        if self.paused:
            self.written_at = self.time
        if self.watchdog and self.time - self.written_at > self.watchdog:
            self.settings["watchdog_trips"] += 1
            self.end_program()
        if self.playing and not self.paused:
            self.run_script()
        if self.guided_since is not None:
            self.velocity = np.full(6, hand(self.recordings - 1, self.time - self.guided_since))
        else:
            gap = self.target * (not self.paused) - self.planned
            self.planned = self.planned + gap * min(
                1, self.acceleration * self.period / (abs(gap).max() + 1e-12)
            )
            self.velocity = self.planned.copy()
        if self.fault == "blocked joint":
            self.velocity[0] = 0
        self.position = self.position + self.velocity * self.period
        if self.fault != "controller silent":
            self.publish()

    def run_script(self):
        command = self.inputs.get("input_int_register_0", 0)
        values = [self.inputs.get(f"input_double_register_{i}", 0.0) for i in range(8)]
        if command == SPEED_J:
            self.target, self.acceleration = np.array(values[:6]), values[6]
        if command in (0, SPEED_J):
            self.handshake = READY
        elif command == SPEED_STOP and self.planned.any():
            self.target, self.acceleration = np.zeros(6), values[0]
        elif command == STOP_SCRIPT:
            self.end_program()
        elif self.handshake != DONE:
            self.handshake = DONE
            if command == SET_WATCHDOG:
                self.watchdog = self.settings["watchdog"] = 1 / values[0]
            elif command == SET_PAYLOAD:
                self.settings["payload"] = [values[0], values[1:4]]
            elif command in (TEACH, END_TEACH):
                self.guided_since = self.time if command == TEACH else None
                self.recordings += command == TEACH

    def publish(self):
        state = {
            "timestamp": self.time,
            "actual_q": self.position,
            "actual_qd": self.velocity,
            "target_qd": self.planned,
            "runtime_state": 4 if self.paused else 2 if self.playing else 1,
            "robot_mode": 7,
            "safety_mode": 5 if self.fault == "safeguard stop" else 3 if self.stopped else 1,
            "robot_status_bits": 3 if self.playing else 1,
            "safety_status_bits": 4 if self.stopped else 1,
            "output_int_register_0": self.handshake,
        }
        for peer in self.peers.values():
            if peer.streaming:
                values = [value for name in peer.outputs for value in np.ravel(state.get(name, 0))]
                peer.packet("U", b"\1" + struct.pack(layout(peer.outputs), *values))

    def accept(self, listener):
        connection = listener.accept()[0]
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.setblocking(False)
        peer = self.peers[connection] = Peer(connection, self.listeners[listener])
        if peer.port == DASHBOARD:
            peer.send(b"Connected: Universal Robots Dashboard Server\n")

    def receive(self, peer):
        data = b""
        with contextlib.suppress(OSError):
            data = peer.connection.recv(1 << 20)
        peer.buffer += data
        if not data:
            self.drop([peer.connection])
        elif peer.port == DASHBOARD:
            *lines, peer.buffer = peer.buffer.split(b"\n")
            for line in lines:
                peer.send(self.dashboard(line.decode()).encode() + b"\n")
        elif peer.port == RTDE:
            while len(peer.buffer) >= max(size := int.from_bytes(peer.buffer[:2], "big"), 3):
                packet, peer.buffer = peer.buffer[:size], peer.buffer[size:]
                self.rtde(peer, chr(packet[2]), packet[3:])
        elif b"NODE_CONTROL_LOOP_ENDS" in peer.buffer:
            peer.buffer = b""
            self.end_program()
            self.playing = not self.stopped
            self.settings["uploads"] += 1

    def dashboard(self, line):
        if line == "stop":
            self.end_program()
        answers = {
            "PolyscopeVersion": "URSoftware {}.{}.{}.{} (Jan 01 2024)".format(*self.version),
            "is in remote control": "true",
            "get serial number": "20245500001",
            "stop": "Stopped",
        }
        return answers.get(line, f"could not understand: '{line}'")

    def rtde(self, peer, kind, payload):
        if kind == "U":
            names = peer.recipes[payload[0] - 1]
            self.inputs.update(zip(names, struct.unpack(layout(names), payload[1:]), strict=False))
            self.written_at = self.time
        elif kind == "v":
            peer.packet(kind, struct.pack(">4I", *self.version))
        elif kind in "OI":
            names = payload[8 if kind == "O" else 0 :].decode().strip(",").split(",")
            if kind == "O":
                peer.outputs = names
            else:
                peer.recipes.append(names)
            peer.packet(kind, bytes([len(peer.recipes) or 1]) + ",".join(map(type_of, names)).encode())
        else:
            peer.streaming = kind == "S"
            peer.packet(kind, b"\1")


if __name__ == "__main__":
    UrRig().run()
