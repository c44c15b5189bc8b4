"""Each broker's usual client library, as a newcomer uses it.

A client gets one line of `mqha uri --with-password`. It keeps its library's defaults, and asks only for
acknowledgements, for something durable to send to, and for a deadline. Each has what `Load` needs, and
`crash`, which takes a message and leaves without acknowledging it.
"""

import ctypes
import json
import re
from urllib.parse import parse_qs, urlsplit

import pika
import redis

from . import brokers


class Valkey(brokers.Client):
    errors = (redis.RedisError,)

    def open(self, _address, _port, uri):
        self.connection = redis.Redis.from_url(uri, socket_timeout=self.timeout)
        self.connection.ping()

    def send(self, key, body):
        self.connection.xadd(key, {"body": body})

    def receive(self, key):
        last = b"0"
        while page := self.connection.xrange(key, b"(" + last, count=100):
            for last, fields in page:
                yield fields[b"body"].decode()

    def crash(self, key):
        if not self.connection.xinfo_groups(key):
            self.connection.xgroup_create(key, "readers", 0)
        assert self.connection.xreadgroup("readers", "reader", {key: ">"}, count=1, block=10_000)

    def close(self):
        self.connection.connection_pool.disconnect()


class ActiveMq(brokers.ActiveMq):
    """STOMP's libraries take no URI, so this picks it apart. Failover.java gives it to the JMS library."""

    def open(self, _address, _port, uri):
        host, options = re.fullmatch(r"failover:\((.*)\)\?(.*)", uri).groups()
        login = parse_qs(options)
        super().open(urlsplit(host).hostname, urlsplit(host).port,
                     (login["jms.userName"][0], login["jms.password"][0]))

    def send(self, key, body):
        self.connection.send(f"/queue/{key}", body, receipt="sent")
        self.expect("RECEIPT")

    def crash(self, key):
        self.connection.subscribe(f"/queue/{key}", "reader", "client-individual")
        self.messages.get(timeout=self.timeout)


class RabbitMq(brokers.RabbitMq):
    def open(self, _address, _port, uri):
        parameters = pika.URLParameters(uri)
        parameters.blocked_connection_timeout = self.timeout
        self.connection = pika.BlockingConnection(parameters)
        self.channel = self.connection.channel()
        self.channel.confirm_delivery()

    def send(self, key, body):
        self.channel.basic_publish("", key, body)

    def crash(self, key):
        assert next(self.receive(key))


class Nats(brokers.Nats):
    def open(self, _address, _port, uri):
        self.connection = ctypes.c_void_p()
        self.call("natsConnection_ConnectTo", ctypes.byref(self.connection), uri.encode())

    def crash(self, key):
        self.request(f"$JS.API.CONSUMER.DURABLE.CREATE.{key}.reader", json.dumps(
            {"stream_name": key, "config": {"durable_name": "reader", "ack_policy": "explicit"}}))
        self.request(f"$JS.API.CONSUMER.MSG.NEXT.{key}.reader", "1", lambda body: {"body": body})


class Mosquitto(brokers.Mosquitto):
    """MQTT's libraries take no URI."""

    def open(self, _address, _port, uri):
        parts = urlsplit(uri)
        super().open(parts.hostname, parts.port, (parts.username, parts.password))

    def crash(self, key):
        """The library acknowledges a message when its callback returns."""
        class Crash(Exception):
            pass

        def fail(*_):
            raise Crash

        try:
            self.run(self.session(key, on_message=fail), lambda: False)
        except Crash:
            pass


class PostgreSql(brokers.PostgreSql):
    def open(self, _address, _port, uri):
        self.open_uri(uri)

    def crash(self, key):
        cursor = self.connection.cursor()
        cursor.execute(f"delete from {key} where id = (select min(id) from {key})")
        assert cursor.rowcount == 1


CLIENTS = {"valkey": Valkey, "activemq": ActiveMq, "rabbitmq": RabbitMq, "nats": Nats, "mosquitto": Mosquitto,
           "postgresql": PostgreSql}
