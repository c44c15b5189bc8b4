"""STOMP on a bare socket: a producer that can pipeline and misbehave, and a broker that follows a script."""

import socket
import threading
from contextlib import suppress
from queue import SimpleQueue
from typing import NamedTuple

from .waiting import wait_for


class Frame(NamedTuple):
    command: str
    headers: dict[str, str]
    body: bytes


def frame(command, body=b"", **headers):
    lines = [command, *(f"{name.replace('_', '-')}:{value}" for name, value in headers.items())]
    return "\n".join(lines).encode() + b"\n\n" + body + b"\0"


def message(body, queue="Q", **headers):
    return frame("SEND", body if isinstance(body, bytes) else str(body).encode(),
                 destination=f"/queue/{queue}", **headers)


class Wire:
    def __init__(self, connection):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket, self._file, self.beats = connection, connection.makefile("rb"), 0

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self._file.close()
        self.socket.close()

    def send(self, *frames):
        self.socket.sendall(b"".join(frames))

    def read(self):
        """The next frame, or None at the end of the stream."""
        while (command := self._file.readline()) == b"\n":
            self.beats += 1
        headers = {}
        while line := self._file.readline().rstrip(b"\r\n"):
            name, _, value = line.decode().partition(":")
            headers.setdefault(name, value)
        parts = [self._file.read(int(headers.get("content-length", 0)))]
        while b"\0" not in (ahead := self._file.peek()):
            if not ahead:
                return None
            parts.append(self._file.read(len(ahead)))
        parts.append(self._file.read(ahead.index(b"\0") + 1)[:-1])
        return Frame(command.decode().strip(), headers, b"".join(parts))

    def expect(self, command):
        reply = self.read()
        if reply is None or reply.command != command:
            raise ConnectionError(f"no {command}: {reply}")
        return reply

    def login(self, **headers):
        self.send(frame("CONNECT", **{"accept_version": "1.2", "host": "/", **headers}))
        self.connected = self.expect("CONNECTED")
        return self

    def put(self, bodies, queue="Q", window=50, **headers):
        """Returns once each has its receipt, which must come in order."""
        bodies = list(bodies)
        for start in range(0, len(bodies), window):
            batch = list(enumerate(bodies[start:start + window]))
            self.send(*(message(body, queue, receipt=number, **headers) for number, body in batch))
            for number, _ in batch:
                assert self.expect("RECEIPT").headers["receipt-id"] == str(number)

    def receipts(self, count):
        return [self.expect("RECEIPT").headers["receipt-id"] for _ in range(count)]

    def refusal(self):
        """The headers of the ERROR that must come next, and last."""
        headers = self.expect("ERROR").headers
        assert self.read() is None
        return headers


def dial(address, port, timeout=60):
    return Wire(socket.create_connection((address, port), timeout))


class ScriptedBroker:
    """On loopback. It keeps what it gets, and gives receipts and reads on only while those events are set."""

    server = "ActiveMQ/5.17.6"

    def __init__(self, name, port=0):
        self.name, self.frames, self.wires, self.passcode = name, [], [], None
        self.hanging_up = False
        self.answering, self.reading = threading.Event(), threading.Event()
        self.answering.set()
        self.reading.set()
        self._listener = socket.create_server(("127.0.0.1", port))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                self.wires.append(Wire(self._listener.accept()[0]))
                threading.Thread(target=self._serve, args=[self.wires[-1]], daemon=True).start()

    def _serve(self, wire):
        with suppress(OSError, ValueError), wire:
            while (got := wire.read()) and got.command != "DISCONNECT" and not self.hanging_up:
                self.frames.append(got)
                if got.command == "CONNECT" and self.passcode in (None, got.headers.get("passcode")):
                    wire.send(frame("CONNECTED", version="1.2", server=self.server))
                elif got.command == "CONNECT" or got.body == b"poison":
                    return wire.send(frame("ERROR", b"the details", message="not allowed"))
                else:
                    self._take(wire, got)
                if got.command == "SEND":
                    self.reading.wait()

    def _take(self, wire, got):
        if "receipt" in got.headers:
            self.answering.wait()
            wire.send(frame("RECEIPT", receipt_id=got.headers["receipt"]))

    @property
    def bodies(self):
        return [got.body for got in list(self.frames) if got.command == "SEND"]

    def wait_bodies(self, count):
        wait_for(f"{count} messages at {self.name}", lambda: len(self.bodies),
                 until=lambda have: have >= count, interval=0.02)

    def close(self):
        for connection in (self._listener, *(wire.socket for wire in self.wires)):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.answering.set()
        self.reading.set()


class ScriptedRabbit(ScriptedBroker):
    """Answers as RabbitMQ 4.0.5 does. It takes a transaction's SENDs only at the COMMIT, and forgets them and
    their receipts at an ABORT. It answers a SEND once that is stored, which here waits for `store`, and every
    other frame at once."""

    server = "RabbitMQ/4.0.5"

    def __init__(self, name):
        self.stored, self._unstored, self._open = [], SimpleQueue(), {}
        super().__init__(name)

    def _take(self, wire, got):
        key = wire, got.headers.get("transaction")
        if got.command == "SEND" and key in self._open:
            self._open[key].append(got)
        elif got.command == "SEND":
            self._unstored.put((wire, got))
        else:
            held = self._open.pop(key, [])
            if got.command == "BEGIN":
                self._open[key] = []
            super()._take(wire, got)
            for each in held if got.command == "COMMIT" else []:
                self._unstored.put((wire, each))

    def store(self, count):
        """Waits for so many messages, and stores them."""
        for _ in range(count):
            wire, got = self._unstored.get(timeout=60)
            self.stored.append(got.body)
            super()._take(wire, got)
