"""udp://HOST:PORT: a controller that speaks the protocol in docs/udp-protocol.md."""

from __future__ import annotations

import socket

from fastrwr.hw.client import SocketClient
from fastrwr.hw.faults import ConnectionLostError


class UdpDriver(SocketClient):
    def __init__(self, host: str, port: int, timeout: float) -> None:
        super().__init__(f"udp://{host}:{port}", timeout)
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            try:
                self._socket.connect((host, port))
            except (OSError, UnicodeError) as error:
                raise ConnectionLostError(f"cannot reach {self._label}: {error}") from error
            self._socket.setblocking(False)
            self.description = self._claim()
        except BaseException:
            self._socket.close()
            raise
