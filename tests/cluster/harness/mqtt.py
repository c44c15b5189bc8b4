"""An MQTT client that sends and reads one packet at a time, so that a test knows what was acknowledged."""

import socket
import struct
from typing import NamedTuple

CONNACK, PUBLISH, PUBACK, PUBREC, PUBREL, PUBCOMP, SUBACK, UNSUBACK, PINGRESP = 2, 3, 4, 5, 6, 7, 9, 11, 13


class Message(NamedTuple):
    topic: str
    payload: bytes
    qos: int = 1
    retain: bool = False
    properties: bytes = b""


def sized(text):
    data = text.encode() if isinstance(text, str) else text
    return struct.pack("!H", len(data)) + data


def varint(number):
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


class Mqtt:
    """A connection that ends raises ConnectionError."""

    def __init__(self, port, name="", *, clean=None, login=None, version=4):
        self.socket = socket.create_connection(("127.0.0.1", port), 30)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.version, self.number, self.early = version, 0, []
        clean = not name if clean is None else clean
        lasting = self.properties(b"" if clean else b"\x11\0\0\x0e\x10")
        self.send(0x10, sized("MQTT") + bytes([version, 2 * clean + (0xc0 if login else 0), 0, 0]) + lasting +
                  b"".join(map(sized, (name, *(login or ())))))
        answer = self.expect(CONNACK)
        if answer[1]:
            self.socket.close()
            raise PermissionError(answer[1])
        self.resumed = bool(answer[0])

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.socket.close()

    def properties(self, data):
        return varint(len(data)) + data if self.version == 5 else b""

    def send(self, first, body=b""):
        self.socket.sendall(bytes([first]) + varint(len(body)) + body)

    def take(self, size):
        data = b""
        while len(data) < size:
            if not (more := self.socket.recv(size - len(data))):
                raise ConnectionResetError("the broker ended the connection")
            data += more
        return data

    def read(self):
        first, size, shift = self.take(1)[0], 0, 0
        while True:
            byte = self.take(1)[0]
            size, shift = size | (byte & 127) << shift, shift + 7
            if byte < 128:
                return first, self.take(size)

    def expect(self, kind):
        while (packet := self.read())[0] >> 4 != kind:
            self.early.append(packet)
        return packet[1]

    def next_number(self):
        self.number = self.number % 65535 + 1
        return struct.pack("!H", self.number)

    def subscribe(self, topic, qos=1, properties=b""):
        self.send(0x82, self.next_number() + self.properties(properties) + sized(topic) + bytes([qos]))
        return self.expect(SUBACK)[-1]

    def unsubscribe(self, topic):
        self.send(0xa2, self.next_number() + self.properties(b"") + sized(topic))
        self.expect(UNSUBACK)

    def offer(self, topic, payload, qos=1, retain=False, properties=b""):
        """Up to the first acknowledgement. Gives the packet's number."""
        number = self.next_number()
        self.send(0x30 | qos << 1 | retain, sized(topic) + number + self.properties(properties) + payload)
        assert self.expect(PUBACK if qos == 1 else PUBREC)[:2] == number
        return number

    def release(self, number):
        self.send(0x62, number)
        self.expect(PUBCOMP)

    def publish(self, topic, payload, qos=1, retain=False, properties=b""):
        number = self.offer(topic, payload, qos, retain, properties)
        if qos == 2:
            self.release(number)

    def drain(self):
        """Acknowledges and gives all that the broker has for this client."""
        messages = []
        while True:
            self.send(0xc0)
            self.expect(PINGRESP)
            packets, self.early = self.early, []
            if not packets:
                return messages
            for first, body in packets:
                if first >> 4 == PUBREL:
                    self.send(0x70, body[:2])
                else:
                    messages.append(self.accept(first, body))

    def accept(self, first, body):
        qos, end = first >> 1 & 3, 2 + int.from_bytes(body[:2], "big")
        topic, body, properties = body[2:end].decode(), body[end:], b""
        if qos:
            self.send(0x40 if qos == 1 else 0x50, body[:2])
            body = body[2:]
        if self.version == 5:
            assert body[0] < 128
            properties, body = body[1:1 + body[0]], body[1 + body[0]:]
        return Message(topic, body, qos, bool(first & 1), properties)
