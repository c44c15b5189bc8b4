"""A consumer that blocks for a message, with no timeout, heartbeat or keepalive."""

import socket
import threading
import time
from contextlib import suppress

from mqlab import network

from .baseline import FLOATING, PORT
from .node import Node
from .waiting import wait_for


class IdleConsumer:
    """A context manager. It connects again only when its connection is closed or reset."""

    def __init__(self, address: str = FLOATING) -> None:
        self._address = address
        self.connected: list[tuple[float, int]] = []  # time.monotonic(), and its own port
        self._socket = socket.socket()
        self._ending = threading.Event()
        self._thread = threading.Thread(target=self._consume, daemon=True)

    def __enter__(self) -> "IdleConsumer":
        self._thread.start()
        self.wait_connections(1)
        return self

    def __exit__(self, *exception: object) -> None:
        self._ending.set()
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._thread.join(5)

    def _consume(self) -> None:
        self._socket.close()
        while not self._ending.wait(0.01):
            with network.entered():
                self._socket = socket.socket(socket.AF_INET6 if ":" in self._address else socket.AF_INET)
            with self._socket as connection, suppress(OSError):
                connection.settimeout(0.1)
                connection.connect((self._address, PORT))
                connection.sendall(b"PING\r\nBLPOP nothing-ever-comes 0\r\n")
                if connection.recv(64) == b"+PONG\r\n" and not self._ending.is_set():
                    connection.settimeout(None)
                    self.connected.append((time.monotonic(), connection.getsockname()[1]))
                    connection.recv(64)

    def wait_connections(self, count: int) -> None:
        __tracebackhide__ = True
        wait_for(f"the idle consumer's connection number {count}", lambda: len(self.connected) >= count,
                 interval=0.02)

    def wait_known(self, standby: Node) -> None:
        """Until that node has this connection on its list."""
        __tracebackhide__ = True
        wait_for(f"{standby} to know of the consumer",
                 lambda: standby.run("cat /run/mqha/*.peer-clients").stdout,
                 until=lambda listed: f':{self.connected[-1][1]}"' in listed)
