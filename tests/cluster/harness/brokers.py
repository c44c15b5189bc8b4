"""Debian's clients for the brokers besides Valkey, each with what `Load` asks of `load.Client`."""

import base64
import ctypes
import ctypes.util
import itertools
import json
import logging
import queue
import socket
import ssl
import time
import uuid
from collections import defaultdict
from contextlib import contextmanager, suppress

import paho.mqtt.client as mqtt
import pika
import psycopg2
import stomp

from mqlab import network

from .load import BrokerError

END = "end"
logging.getLogger("pika").setLevel(logging.CRITICAL)
logging.getLogger("stomp.py").setLevel(logging.CRITICAL)


class Client:
    """One connection, which never reconnects by itself. `login` is a user and a password."""

    errors = ()

    @classmethod
    @contextmanager
    def connect(cls, address, port, timeout=30, connect_timeout=5, **options):
        client = cls()
        client.timeout, client.known = timeout, set()
        try:
            with network.entered():
                socket.create_connection((address, port), connect_timeout).close()
                client.open(address, port, **options)
            yield client
        except (OSError, queue.Empty, *cls.errors) as error:
            raise BrokerError(f"{address}:{port}: {error!r}") from None
        finally:
            with suppress(Exception):
                client.close()

    def run_id(self):
        """These brokers do not tell their processes apart, so this names the connection."""
        return uuid.uuid4().hex

    def append(self, key, number):
        self.declared(key).send(key, str(number))

    def declared(self, key):
        if key not in self.known:
            self.declare(key)
            self.known.add(key)
        return self

    def numbers(self, key):
        """Up to a marker that is sent now. They stay queued, where the protocol allows."""
        marker, numbers = f"{END} {uuid.uuid4().hex}", set()
        self.declared(key).send(key, marker)
        for body in self.receive(key):
            if body == marker:
                return numbers
            if not body.startswith(END):
                numbers.add(int(body.partition(" ")[0]))
        raise BrokerError(f"{key} ended before its marker")

    def declare(self, key):
        pass

    def discard(self, key):
        """It goes with its queue manager."""


class ActiveMq(Client, stomp.ConnectionListener):
    errors = (stomp.exception.StompException,)

    def open(self, address, port, login=(None, None)):
        self.replies, self.messages = queue.Queue(), queue.Queue()
        self.connection = stomp.Connection12([(address, port)], reconnect_attempts_max=1, timeout=None)
        self.connection.set_listener("", self)
        self.connection.connect(*login)
        self.expect("CONNECTED")

    def on_connected(self, frame):
        self.replies.put(frame)

    on_receipt = on_error = on_connected

    def on_message(self, frame):
        self.messages.put(frame.body)

    def on_disconnected(self):
        self.replies.put(None)

    def expect(self, command):
        frame = self.replies.get(timeout=self.timeout)
        if frame is None or frame.cmd != command:
            raise BrokerError(f"no {command}: {frame and frame.headers}")

    def send(self, key, body):
        self.connection.send(f"/queue/{key}", body, persistent="true", receipt="sent")
        self.expect("RECEIPT")

    def receive(self, key):
        self.connection.subscribe(f"/queue/{key}", "reader", "client", {"activemq.prefetchSize": 32000})
        for count in itertools.count(1):
            yield self.messages.get(timeout=self.timeout)
            if count % 100 == 0:
                # Unless something wakes the queue, a reader that acknowledges nothing gets 200 every 30 s.
                self.connection.send(f"/queue/{key}", END, persistent="true")

    def fill(self, key, count, body):
        for _ in range(count // 1000):
            batch = self.connection.begin()
            for _ in range(1000):
                self.connection.send(f"/queue/{key}", body, persistent="true", transaction=batch)
            self.connection.commit(batch, receipt="committed")
            self.expect("RECEIPT")

    def close(self):
        self.connection.transport.running = False
        self.connection.transport.disconnect_socket()


class RabbitMq(Client):
    errors = (pika.exceptions.AMQPError, pika.adapters.utils.connection_workflow.AMQPConnectorException)
    PERSISTENT = pika.BasicProperties(delivery_mode=2)

    def open(self, address, port, login=("guest", "guest")):
        self.connection = pika.BlockingConnection(pika.ConnectionParameters(
            address, port, credentials=pika.PlainCredentials(*login), heartbeat=max(5, int(self.timeout))))
        self.channel = self.connection.channel()
        self.channel.confirm_delivery()

    def declare(self, key):
        """Of the default type."""
        self.channel.queue_declare(key, durable=True)

    def send(self, key, body):
        self.channel.basic_publish("", key, body, self.PERSISTENT, mandatory=True)

    def receive(self, key):
        for _, _, body in self.channel.consume(key, inactivity_timeout=self.timeout):
            if body is None:
                return
            yield body.decode()

    def fill(self, key, count, body):
        self.declared(key)
        unconfirmed = self.connection.channel()
        for _ in range(count):
            unconfirmed.basic_publish("", key, body, self.PERSISTENT)
        while unconfirmed.queue_declare(key, passive=True).method.message_count < count:
            self.connection.sleep(0.5)

    def numbers(self, key):
        """A quorum queue gives a consumer at most 2,000 that it has not acknowledged."""
        self.channel.basic_qos(prefetch_count=30000)
        return super().numbers(key)

    def close(self):
        self.connection.close()


class Nats(Client):
    """Through libnats."""

    library = ctypes.CDLL(ctypes.util.find_library("nats"))
    library.natsMsg_GetData.restype = library.natsStatus_GetText.restype = ctypes.c_char_p

    def call(self, function, *arguments):
        if status := getattr(self.library, function)(*arguments):
            raise BrokerError(f"{function}: {self.library.natsStatus_GetText(status).decode()}")

    def open(self, address, port, login=None):
        self.connection, options = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("natsOptions_Create", ctypes.byref(options))
        try:
            self.call("natsOptions_SetURL", options, f"nats://{address}:{port}".encode())
            self.call("natsOptions_SetAllowReconnect", options, False)
            if login:
                self.call("natsOptions_SetUserInfo", options, *(word.encode() for word in login))
            self.call("natsConnection_Connect", ctypes.byref(self.connection), options)
        finally:
            self.library.natsOptions_Destroy(options)

    def request(self, subject, body, read=json.loads):
        message = ctypes.c_void_p()
        self.call("natsConnection_RequestString", ctypes.byref(message), self.connection, subject.encode(),
                  body.encode(), ctypes.c_int64(int(1000 * self.timeout)))
        reply = read(self.library.natsMsg_GetData(message))
        self.library.natsMsg_Destroy(message)
        if "error" in reply:
            raise BrokerError(f"{subject}: {reply['error']}")
        return reply

    def declare(self, key):
        self.request(f"$JS.API.STREAM.CREATE.{key}", json.dumps({"name": key, "storage": "file"}))

    def send(self, key, body):
        self.request(key, body)

    def receive(self, key):
        for number in range(self.request(f"$JS.API.STREAM.INFO.{key}", "")["state"]["last_seq"]):
            reply = self.request(f"$JS.API.STREAM.MSG.GET.{key}", json.dumps({"seq": number + 1}))
            yield base64.b64decode(reply["message"]["data"]).decode()

    def fill(self, key, count, body):
        self.declared(key)
        for _ in range(count // 1000):
            for _ in range(999):
                self.call("natsConnection_PublishString", self.connection, key.encode(), body.encode())
            self.send(key, body)

    def close(self):
        self.library.natsConnection_Destroy(self.connection)


class Mosquitto(Client):
    """A key is a topic, and a persistent session that is away holds its messages. Reading takes them out."""

    _taken = defaultdict(set)

    def open(self, address, port, login=None, authority=None):
        self.place, self.login, self.authority = (address, port), login, authority
        self.sessions = []
        self.publisher = self.session("")

    def session(self, name, **callbacks):
        """With no name, one that does not last."""
        client = mqtt.Client(name, clean_session=not name)
        answers = []
        client.on_connect = lambda _client, _data, _flags, code: answers.append(code)
        for callback, function in callbacks.items():
            setattr(client, callback, function)
        if self.login:
            client.username_pw_set(*self.login)
        if self.authority:
            client.tls_set_context(ssl.create_default_context(cafile=self.authority))
        client.max_inflight_messages_set(1000)
        self.sessions.append(client)
        with network.entered():
            client.connect(*self.place)
        self.run(client, lambda: answers)
        return client

    def run(self, client, done):
        deadline = time.monotonic() + self.timeout
        while not done():
            if (code := client.loop(0.05)) or time.monotonic() > deadline:
                raise BrokerError(f"{self.place}: {mqtt.error_string(code) if code else 'no answer'}")

    def declare(self, key):
        if key not in self._taken:
            granted = []
            reader = self.session(key, on_subscribe=lambda *_: granted.append(True))
            reader.subscribe(key, 1)
            self.run(reader, lambda: granted)
            reader.disconnect()
            self._taken[key] = set()

    def send(self, key, body, retain=False):
        sent = self.publisher.publish(key, body, 1, retain)
        self.run(self.publisher, lambda: sent.rc == 0 and sent.is_published())

    def receive(self, key):
        bodies = []
        reader = self.session(key, on_message=lambda _client, _data, message: bodies.append(message.payload))
        while True:
            self.run(reader, lambda: bodies)
            yield bodies.pop(0).decode()

    def numbers(self, key):
        self._taken[key] |= super().numbers(key)
        return set(self._taken[key])

    def retained(self, topic):
        bodies = []
        reader = self.session("", on_message=lambda _client, _data, message: bodies.append(message.payload))
        reader.subscribe(topic)
        self.run(reader, lambda: bodies)
        return bodies[0].decode()

    def fill(self, key, count, body):
        self.declared(key)
        for _ in range(count // 500):
            for _ in range(499):
                self.publisher.publish(key, body, 1)
            self.send(key, body)

    def close(self):
        for client in self.sessions:
            if connection := client.socket():
                connection.close()


class PostgreSql(Client):
    """A key is a table, and a commit the acknowledgement."""

    errors = (psycopg2.Error,)

    def open(self, address, port):
        """Only keepalives end the wait for the reply to a statement that a dead node has received."""
        self.open_uri(f"postgresql://mqha@{address}:{port}/postgres?connect_timeout={int(self.timeout)}"
                      "&keepalives_idle=1&keepalives_interval=1")

    def open_uri(self, uri):
        self.connection = psycopg2.connect(uri, tcp_user_timeout=int(1000 * self.timeout))

    def execute(self, statement, *values):
        with self.connection, self.connection.cursor() as cursor:
            cursor.execute(statement, values)
            return cursor.description and cursor.fetchall()

    def declare(self, key):
        self.execute(f"create table if not exists {key} (id bigserial primary key, body text)")

    def send(self, key, body):
        self.execute(f"insert into {key} (body) values (%s)", body)

    def receive(self, key):
        return (body for body, in self.execute(f"select body from {key} order by id"))

    def fill(self, key, count, body):
        self.declared(key)
        self.execute(f"insert into {key} (body) select %s from generate_series(1, %s)", body, count)

    def close(self):
        self.connection.close()


CLIENTS = {"activemq": ActiveMq, "rabbitmq": RabbitMq, "nats": Nats, "mosquitto": Mosquitto}
PACKAGES = ["activemq", "beanstalkd", "mosquitto", "mosquitto-clients", "nats-server", "postgresql",
            "rabbitmq-server"]
