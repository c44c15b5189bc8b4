"""Frames between the host and a node's command server. Nodes get a copy of this file.

A connection carries one request, a JSON object: {"command": TEXT}, {"files": [...]} or {} for a ping.
The host may follow it with STDIN frames, the last one empty, and with SIGNAL frames. The node answers
with STDOUT and STDERR frames and one EXIT. Hanging up before that kills the command.
"""

import socket
import struct

PORT = 7700
REQUEST, STDIN, SIGNAL, STDOUT, STDERR, EXIT = range(6)
CHUNK = 65536
_HEADER = struct.Struct("!BI")


def send(connection: socket.socket, kind: int, payload: bytes = b"") -> None:
    connection.sendall(_HEADER.pack(kind, len(payload)) + payload)


def _read(connection: socket.socket, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        if not (part := connection.recv(min(size - len(data), CHUNK))):
            raise ConnectionResetError("connection closed")
        data += part
    return bytes(data)


def receive(connection: socket.socket) -> tuple[int, bytes]:
    kind, size = _HEADER.unpack(_read(connection, _HEADER.size))
    return kind, _read(connection, size)
