"""What each shipped profile keeps with its defaults, and what it makes of a stock broker's data."""

import json
import socket
from contextlib import contextmanager, suppress

import pika
import pytest

from harness import wait_for
from harness.brokers import CLIENTS, PACKAGES, ActiveMq, Mosquitto, RabbitMq
from harness.inventory import SPARE, Exit, broker_pid, refused
from harness.load import BrokerError, connect
from mqlab import network

# The lab's firewall opens only the ports of mqha's own brokers.
pytestmark = [pytest.mark.lab(packages=PACKAGES), pytest.mark.firewall(False)]

PORT = 7000
SLOW = 300
OLD = "/srv/old"
HUNDRED = set(range(100))


class Alone:
    """A stand-alone queue manager, which starts its broker as one under HA does."""

    volume = f"/var/lib/mqha/volumes/{SPARE}"
    data = f"{volume}/data"

    def __init__(self, node):
        self.node, self.run, self.address = node, node.run, node.address()

    def command(self, broker, options=""):
        return f"mqha create {SPARE} --standalone --size 1G --port {PORT} --broker {broker} {options}"

    def create(self, broker, options=""):
        return self.run(self.command(broker, options), timeout=SLOW).stdout

    def restart(self):
        self.run(f"mqha stop {SPARE} && mqha start {SPARE}", timeout=SLOW)

    def apply(self):
        return self.run(f"mqha apply {SPARE} --yes", timeout=SLOW).stdout

    def pid(self):
        return broker_pid(self.node, SPARE)

    def delete(self):
        self.run(f"mqha stop {SPARE} && mqha delete {SPARE} --yes", timeout=SLOW)


@pytest.fixture
def qm(pair):
    pair.a.run(f"rm -rf {OLD} && install -d -m 777 {OLD}")
    yield Alone(pair.a)
    pair.a.run(f"rm -rf {OLD} /etc/mqha/profiles /etc/rabbitmq/enabled_plugins")


def client_of(qm, broker):
    return connect(qm.address, PORT) if broker == "valkey" else CLIENTS[broker].connect(qm.address, PORT)


def send(qm, broker, key, numbers):
    with client_of(qm, broker) as client:
        for number in numbers:
            client.append(key, number)


def kept(qm, broker, key):
    with client_of(qm, broker) as client:
        return client.numbers(key)


def answers(qm, broker):
    try:
        with client_of(qm, broker):
            return True
    except BrokerError:
        return False


@contextmanager
def stock(qm, broker, command):
    """A broker that is not mqha's, until it has ended in good order."""
    pid = qm.run(f"cd {OLD} || exit; setsid {command} </dev/null &>{OLD}/log & echo $!").stdout.strip()
    try:
        wait_for(f"a stock {broker}", lambda: answers(qm, broker), SLOW)
        yield
    finally:
        qm.run(f"kill {pid}")
        wait_for("it to end", lambda: qm.run(f"grep -v ') Z ' /proc/{pid}/stat", check=False).stdout, SLOW,
                 until=lambda left: not left)


def stock_valkey(qm, options):
    return stock(qm, "valkey", f"valkey-server --port {PORT} --protected-mode no {options}")


def test_valkey_is_adopted_whole_or_refused(qm):
    command = qm.command("valkey", f"--adopt {OLD}")
    with stock_valkey(qm, ""):
        send(qm, "valkey", "q", range(10))
    refused(qm.node, command, Exit.USAGE, "has no appendonlydir", "CONFIG SET appendonly yes")

    qm.run(f"rm {OLD}/dump.rdb")
    with stock_valkey(qm, "--appendonly yes --appendfilename own.aof"):
        send(qm, "valkey", "q", range(10))
    with stock_valkey(qm, ""):
        send(qm, "valkey", "q", range(10, 100))
    refused(qm.node, command, Exit.USAGE, "dump.rdb is newer than the log")

    with stock_valkey(qm, "--appendfilename own.aof --save ''"), client_of(qm, "valkey") as client:
        client.call("CONFIG", "SET", "appendonly", "yes")
        wait_for("the new log", lambda: client.call("INFO", "persistence"),
                 until=lambda info: "aof_rewrite_in_progress:0" in info and "aof_rewrite_scheduled:0" in info)
    assert 'appendfilename "own.aof"' in qm.create("valkey", f"--adopt {OLD}")
    assert kept(qm, "valkey", "q") == HUNDRED


def test_valkey_refuses_a_message_that_its_volume_cannot_hold_and_judges_what_it_includes(qm):
    qm.create("valkey", "--memory 64M")
    pid = qm.pid()
    with pytest.raises(BrokerError), client_of(qm, "valkey") as client:
        client.call("SET", "large", "x" * (5 << 20))
    with client_of(qm, "valkey") as client:
        client.call("SET", "large", "x" * (3 << 20))
    assert qm.pid() == pid

    qm.run(f"echo appendfsync everysec >{OLD}/site.conf && "
           f"echo 'include {OLD}/*.conf' >>{qm.volume}/config/valkey.conf")
    assert f"'appendfsync everysec' in {OLD}/site.conf" in qm.apply()


def test_nats_and_mosquitto_are_adopted(qm):
    with stock(qm, "nats", f"nats-server --port {PORT} --jetstream --store_dir {OLD}/jetstream"):
        send(qm, "nats", "q", HUNDRED)
    refused(qm.node, qm.command("nats", f"--adopt {OLD}"), Exit.USAGE, "would start empty", "store_dir")
    qm.create("nats", f"--adopt {OLD}/jetstream")
    assert kept(qm, "nats", "q") == HUNDRED
    qm.delete()

    qm.run(f"cat >{OLD}/stock.conf",
           stdin=f"persistence true\npersistence_location {OLD}/\nlistener {PORT}\nallow_anonymous true\n")
    Mosquitto._taken.pop("adopted", None)
    with stock(qm, "mosquitto", f"mosquitto -c {OLD}/stock.conf"):
        send(qm, "mosquitto", "adopted", HUNDRED)
        qm.run(f"pkill -USR1 -xf 'mosquitto -c {OLD}/stock.conf'")
        wait_for("a save", lambda: qm.run(f"test -s {OLD}/mosquitto.db"))
        refused(qm.node, qm.command("mosquitto", f"--adopt {OLD}"), Exit.REFUSED, "stop that broker")
    qm.create("mosquitto", f"--adopt {OLD}")
    assert kept(qm, "mosquitto", "adopted") == HUNDRED


def test_activemq_is_adopted_keeps_plain_sends_and_survives_a_large_one(qm):
    qm.run(f"cat >{OLD}/stock.xml", stdin=f"""
        <beans xmlns="http://www.springframework.org/schema/beans"
               xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
               xsi:schemaLocation="http://www.springframework.org/schema/beans
                   http://www.springframework.org/schema/beans/spring-beans.xsd
                   http://activemq.apache.org/schema/core
                   http://activemq.apache.org/schema/core/activemq-core.xsd">
          <broker xmlns="http://activemq.apache.org/schema/core" useJmx="false" dataDirectory="{OLD}">
            <persistenceAdapter><kahaDB directory="{OLD}/kahadb"/></persistenceAdapter>
            <transportConnectors><transportConnector uri="stomp://0.0.0.0:{PORT}"/></transportConnectors>
          </broker>
        </beans>""")
    home = "/usr/share/activemq"
    with stock(qm, "activemq", f"java -Xmx128M -Dactivemq.home={home} -Dactivemq.base={OLD} "
                               f"-jar {home}/bin/activemq.jar start xbean:file:{OLD}/stock.xml"):
        send(qm, "activemq", "q", HUNDRED)
    refused(qm.node, qm.command("activemq", f"--adopt {OLD}"), Exit.USAGE, "kahadb directory")
    qm.create("activemq", f"--adopt {OLD}/kahadb --memory 128M")
    assert kept(qm, "activemq", "q") == HUNDRED

    # The operator's file has neither setting, like one that an earlier mqha seeded.
    assert qm.run(f"grep -c 'persistenceFlag\\|maxFrameSize=' {qm.volume}/config/activemq.xml",
                  check=False).stdout == "0\n"
    pid = qm.pid()
    with ActiveMq.connect(qm.address, PORT) as client:
        for number in range(50):
            client.connection.send("/queue/plain", str(number), receipt="sent")
            client.expect("RECEIPT")
        client.send("large", "x" * (7 << 20))
    for length in ("", f"content-length:{70 << 20}\n"):
        with network.entered():
            wire = socket.create_connection((qm.address, PORT), 60)
        with wire, suppress(ConnectionError):
            wire.sendall(f"CONNECT\n\n\0SEND\ndestination:/queue/large\nreceipt:1\n{length}\n".encode())
            wire.sendall(b"x" * (70 << 20) + b"\0")
            assert b"RECEIPT" not in wire.makefile("rb").read()
    send(qm, "activemq", "plain", [50])
    assert qm.pid() == pid
    qm.restart()
    assert kept(qm, "activemq", "plain") == set(range(51))


def crash_consumers(qm, key, times):
    """Gives how many messages are left."""
    for _ in range(times):
        with RabbitMq.connect(qm.address, PORT) as client:
            client.channel.basic_get(key)
    with RabbitMq.connect(qm.address, PORT) as client:
        return int(client.channel.basic_get(key)[0] is not None)


def declare_and_send(qm, key, **arguments):
    with RabbitMq.connect(qm.address, PORT) as client:
        client.channel.queue_declare(key, durable=True, arguments={"x-queue-type": "quorum"} | arguments)
        client.send(key, "1")


def test_rabbitmq_is_adopted_from_a_host_that_is_gone_and_keeps_what_consumers_drop(qm):
    qm.run(f"cat >{OLD}/inetrc", stdin='{host, {127,0,0,1}, ["gone"]}.\n{lookup, [file]}.\n')
    qm.run(f"cat >{OLD}/stock.conf", stdin=f"listeners.tcp.default = {PORT}\nloopback_users = none\n")
    qm.run("echo '[rabbitmq_shovel].' >/etc/rabbitmq/enabled_plugins")
    with stock(qm, "rabbitmq", f"env HOME={OLD} ERL_INETRC={OLD}/inetrc RABBITMQ_NODENAME=rabbit@gone "
                               f"RABBITMQ_MNESIA_BASE={OLD} RABBITMQ_LOG_BASE={OLD} RUNNING_UNDER_SYSTEMD=1 "
                               f"RABBITMQ_CONFIG_FILE={OLD}/stock.conf "
                               "/usr/lib/rabbitmq/bin/rabbitmq-server"):
        send(qm, "rabbitmq", "q", HUNDRED)
        declare_and_send(qm, "older")
    adopt = f"--adopt {OLD}/rabbit@gone"
    refused(qm.node, qm.command("rabbitmq", f"--adopt {OLD}"), Exit.USAGE, "rabbit@HOST")
    refused(qm.node, qm.command("rabbitmq", f"{adopt} --env RABBITMQ_NODENAME=rabbit@other"), Exit.USAGE,
            "needs RABBITMQ_NODENAME=rabbit@gone")
    said = qm.create("rabbitmq", adopt)
    assert "RABBITMQ_NODENAME=rabbit@gone" in said and "[rabbitmq_shovel]" in said
    assert qm.run("grep -w gone /etc/hosts", check=False).stdout == ""
    with RabbitMq.connect(qm.address, PORT) as client:
        client.known.add("q")  # it is a classic queue, which is not the default
        assert client.numbers("q") == HUNDRED
    # This database was made without mqha's policy, like one of an earlier mqha, and got it as it started.
    qm.restart()
    assert crash_consumers(qm, "older", 25) == 1


def test_a_new_rabbitmq_outlives_a_cut_first_start_keeps_what_consumers_drop_and_can_be_held(qm):
    qm.create("rabbitmq")
    declare_and_send(qm, "kept")
    declare_and_send(qm, "limited", **{"x-delivery-limit": 3})
    assert (crash_consumers(qm, "kept", 25), crash_consumers(qm, "limited", 5)) == (1, 0)
    with pytest.raises(BrokerError, match="406"):
        declare_and_send(qm, "ranked", **{"x-max-priority": 5})
    with pytest.raises(BrokerError, match="larger than"), RabbitMq.connect(qm.address, PORT) as client:
        client.channel.basic_publish("", "kept", b"x" * (17 << 20), pika.BasicProperties(delivery_mode=2))

    # What a power cut leaves of a first start: a draft whose files are empty.
    qm.run(f"cd {qm.data} && kill -STOP {qm.pid()} && old=$(ls -A) && mkdir .mqha-draft && "
           "mv $old .mqha-draft && chown -R rabbitmq . && "
           "find .mqha-draft -type f -exec truncate -s 0 {} + && "
           f"cd / && kill -KILL {qm.pid()}")
    wait_for("a new database", lambda: qm.run(f"ls -A {qm.data}").stdout.split(), 120,
             until=lambda names: "node" in names and not any(name[0] == "." for name in names))
    wait_for("the broker", lambda: answers(qm, "rabbitmq"), SLOW)
    qm.run(f"touch {qm.volume}/config/no-dial-out")
    assert "Dialling out" in qm.apply()
    send(qm, "rabbitmq", "after", HUNDRED)
    assert kept(qm, "rabbitmq", "after") == HUNDRED


def test_a_store_keeps_the_program_that_wrote_it(qm):
    """The profile's first choice is installed later, and cannot read the store."""
    qm.run("mkdir -p /etc/mqha/profiles && sed 's/^program = .*/program = newcomer, valkey-server/; "
           "s/^user = .*/user = valkey/' $(mqha profiles --json | grep -o '/[^\"]*/valkey.profile') "
           ">/etc/mqha/profiles/two.profile")
    qm.create("two", f"--env PATH={OLD}:/usr/bin")
    send(qm, "valkey", "q", HUNDRED)
    wait_for("the record", lambda: json.loads(qm.run(f"cat {qm.volume}/broker-release.json").stdout))
    qm.run(f"ln -s /usr/bin/false {OLD}/newcomer")
    qm.restart()
    assert kept(qm, "valkey", "q") == HUNDRED


def test_an_old_broker_and_a_command_for_a_shell_are_refused(qm):
    qm.run(f"install /dev/stdin {OLD}/redis-server", stdin="#!/bin/sh\necho Redis server v=6.2.18 sha=0\n")
    refused(qm.node, qm.command("valkey", f"--home {OLD} --user nobody"), Exit.UNAVAILABLE,
            "is version 6.2.18", "needs 7.0")
    for line, code, phrase in (("test -d x || mkdir x", Exit.USAGE, "no shell"),
                               ("no-such-tool x", Exit.UNAVAILABLE, "no-such-tool")):
        qm.run("mkdir -p /etc/mqha/profiles && cat >/etc/mqha/profiles/own.profile",
               stdin=f"[profile]\nport = 7000\n[run]\nprogram = sleep\nuser = nobody\nprepare = {line}\n"
                     "[probe]\nready = ok\n")
        refused(qm.node, qm.command("own"), code, phrase)
        if code == Exit.USAGE:
            refused(qm.node, "mqha profiles check own", code, "own.profile", phrase)
