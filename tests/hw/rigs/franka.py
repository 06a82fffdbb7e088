"""franky-sim, with a hand, a blocked joint, and two reflexes of a real Franka that it lacks.

One reflex is the collision stop. The other stops the arm after 20 states in a row go unanswered.
"""

import collections
import logging
import select
import socket
import time

import numpy as np
from franky_sim import franka_robot_protocol as wire
from franky_sim.franka_robot_server import FrankaRobotServer
from franky_sim.mujoco_simulator import MujocoSimulator

from tests.hw.rigs.base import Rig, hand, private_host

HOST = private_host()
# Seconds for which a step waits for its command, since this is no real-time system.
PATIENCE = 0.02


class LoopbackSocket(socket.socket):
    """franky-sim binds its UDP socket to every interface."""

    def bind(self, address):
        super().bind((HOST, address[1]))


class Server(FrankaRobotServer):
    reflex = answered = False
    wanted = 0.0

    @property
    def robot_state(self):
        state = super().robot_state
        return state.replace(robot_mode=wire.RobotMode.kReflex) if self.reflex else state

    def _handle_udp_command(self, data):
        self.answered, self.wanted = True, wire.UDPCommand.from_bytes(data).dq_c[0]
        super()._handle_udp_command(data)

    def trip(self):
        motion, self.reflex = self.current_motion_id, True
        self.stop_motion(send_preemption_signal=False)
        self.reset_current_motion_id()
        if motion:
            wire.BaseCommand.send_response(
                self._tcp_socket, wire.RobotCommand.kMove, motion, wire.MoveStatus.kReflexAborted
            )


class FrankaRig(Rig):
    url = f"franka://{HOST}"
    position = property(lambda self: self.robot.inner_state.q)
    # franky-sim's last joint chatters at 500 Hz, so speed is taken over an even number of steps.
    velocity = property(lambda self: np.subtract(self.history[-1], self.history[0]) / 0.01)
    commanded = property(lambda self: self.server.wanted if self.server.current_motion_id else 0.0)

    def __init__(self, simulator):
        self.simulator, self.robot = simulator, simulator.add_robot()
        self.server = Server(self.robot, [HOST])
        self.server.init()
        simulator.start()
        self.start = self.robot.data.qpos.copy()
        self.time, self.history = 0.0, collections.deque([self.position], 11)
        self.after(wire.AutomaticErrorRecoveryCommand, self.recovered)
        self.after(wire.SetCollisionBehaviorCommand, self.thresholds_set)
        self.after(wire.MoveCommand, self.motion_started)

    def after(self, command, listener):
        handle = command.handle
        command.handle = lambda self, server: (handle(self, server), listener(self))

    def recovered(self, _):
        self.server.reflex = self.fault == "protective stop"

    def thresholds_set(self, command):
        self.settings["torque"] = list(command.upper_torque_thresholds_nominal)
        self.settings["force"] = list(command.upper_force_thresholds_nominal)

    def motion_started(self, command):
        self.server.wanted = 0.0
        guided = command.controller_mode == wire.MoveCommandControllerMode.kExternalController
        self.guided_since = self.time if guided else None
        self.recordings += guided

    def restart(self):
        self.robot.set_load(0.0, (0.0,) * 3, (0.0,) * 9)
        # The simulator's filtered derivatives need many steps to forget a jump.
        far = abs(self.robot.data.qpos - self.start).max() > 0.6
        if far:
            self.robot.data.qpos[:], self.robot.data.qvel[:] = self.start, 0
        self.server.reset_state()
        for _ in range(500 if far else 50):
            self.server.process_commands()
            self.simulator.step()
        self.server.reflex, self.guided_since, self.recordings, self.unanswered = False, None, 0, 0
        self.settings = {}

    def report(self):
        state = self.server.robot_state
        masses = [state.m_ee, state.m_load]
        center = np.average([state.F_x_Cee, state.F_x_Cload], axis=0, weights=masses)
        self.settings["payload"] = [sum(masses), center.tolist()]
        return super().report()

    def inject(self, fault):
        self.stuck_at = self.position[0]
        if fault == "protective stop":
            self.server.trip()
        elif fault == "connection dropped":
            self.server.reset_state()

    def step(self):
        server, data, began = self.server, self.robot.data, time.monotonic()
        if server.current_motion_id:
            select.select([server._FrankaServer__udp_socket], [], [], PATIENCE)
        server.answered = False
        server.process_commands()
        self.unanswered = 0 if server.answered or not server.current_motion_id else self.unanswered + 1
        if self.unanswered >= 20:
            server.trip()
        if server.current_motion_id and self.guided_since is not None:
            data.qvel[:7] = hand(self.recordings - 1, self.time - self.guided_since)
            data.qfrc_applied[:7] += data.qvel[:7].any() * self.robot.model.dof_frictionloss[:7]
        self.simulator.step()
        self.time += 0.001
        if self.fault == "blocked joint":
            data.qpos[0], data.qvel[0] = self.stuck_at, 0
        self.history.append(self.position)
        if self.fault != "controller silent":
            server.send_state()
        pace = 0.001 if server.tcp_connected or self.injected_at is not None else 0.02
        time.sleep(max(began + pace - time.monotonic(), 0))


if __name__ == "__main__":
    socket.socket = LoopbackSocket
    logging.disable(logging.ERROR)
    with MujocoSimulator(enable_visualization=False) as simulator:
        FrankaRig(simulator).run()
