"""Every shipped profile keeps what it acknowledged, from its defaults, and can be administered."""

import base64
import json
import random
import threading
from contextlib import suppress
from functools import partial

import pytest

from harness import Load, wait_for
from harness.brokers import PACKAGES
from harness.configuration import drop_logins, logins_required
from harness.inventory import SPARE, SPARE_FLOATING, Exit, broker_pid, refused, report
from harness.load import BrokerError
from harness.usual import CLIENTS
from mqlab.base import REPOSITORY
from mqlab.faults import FullVolume

pytestmark = pytest.mark.lab(packages=PACKAGES)

PORT = 7000
SLOW = 300
HUGE = 260_000_000
BACKUP = "/var/tmp/contract.tar"

# A tool's command, and what it prints only if it is logged in. Debian lacks the tool of NATS, so a shell
# takes its place, with the same variables.
TOOLS = {
    "valkey": ("valkey-cli keys '*'", "load_"),
    "activemq": ("activemq dstat queues", "load_"),
    "rabbitmq": ("rabbitmqctl list_queues", "load_"),
    "nats": (r"""bash -c 'exec 3<>/dev/tcp/127.0.0.1/${NATS_URL##*:}; printf "CONNECT """
             r"""{\"user\":\"$NATS_USER\",\"pass\":\"$NATS_PASSWORD\"}\r\nPING\r\n" >&3; head -n 3 <&3'""",
             "PONG"),
    "mosquitto": ("mosquitto_sub -t '$SYS/broker/version' -C 1", "mosquitto version"),
    "postgresql": (r"psql -c '\dt'", "load_"),
}


def test_every_shipped_profile_has_a_client():
    assert {path.stem for path in (REPOSITORY / "packaging/profiles").iterdir()} == set(CLIENTS) == set(TOOLS)


class Contract:
    def __init__(self, pair, broker):
        self.pair, self.broker = pair, broker
        self.primary, self.other = pair.nodes
        self.acked = set()
        self.run(f"create {SPARE} --broker {broker} --size 768M --port {PORT}")
        self.run(f"prefer {SPARE} --none")
        self.run(f"address add {SPARE} {SPARE_FLOATING} eth0")
        self.learn_uri()
        self.load = Load(SPARE_FLOATING, PORT, rate=10, timeout=5, dial=0.5, limit=1800,
                         connector=self.connect)

    def run(self, command, node=None):
        return (node or self.primary).run(f"mqha {command}", timeout=SLOW).stdout

    def learn_uri(self):
        self.uri, = self.run(f"uri {SPARE} --with-password").split()

    def connect(self, address=SPARE_FLOATING, port=PORT, timeout=30, dial=5, uri=None):
        return CLIENTS[self.broker].connect(address, port, timeout, dial, uri=uri or self.uri)

    def goes_on(self):
        self.load.wait_progress(SLOW)
        self.pair.wait_normal(SPARE, primary=self.primary, timeout=SLOW)

    def swap(self):
        self.primary, self.other = self.other, self.primary

    def send(self, number, size, timeout):
        """One that nothing can compress. True if it is acknowledged."""
        filler = base64.b64encode(random.Random(number).randbytes(size * 3 // 4)).decode()

        def attempt():
            with suppress(BrokerError), self.connect(timeout=timeout) as client:
                client.declared(self.load.key).send(self.load.key, f"{number} {filler}")
                self.acked.add(number)

        # pika has no deadline for a confirm.
        sender = threading.Thread(target=attempt, daemon=True)
        sender.start()
        sender.join(timeout)
        return number in self.acked

    def administer(self):
        command, expected = TOOLS[self.broker]
        assert expected in self.run(f"exec {SPARE} -- {command}")
        refused(self.other, f"mqha exec {SPARE} -- true", Exit.REFUSED, f"on {self.primary.host_name}")

        def depths(node):
            listed = json.loads(self.run(f"queues {SPARE} --json", node))
            return [queue["depth"] for queue in listed["queues"]]

        least = len(self.load.acked)
        for node in self.pair.nodes:
            wait_for(f"the depth on {node}", partial(depths, node),
                     until=lambda seen: seen and seen[0] >= least)

        pid = broker_pid(self.primary, SPARE)
        self.run(f"restart {SPARE}", self.other)
        assert broker_pid(self.primary, SPARE) != pid
        self.goes_on()
        lines = list(map(json.loads, self.run(f"logs {SPARE} --json --last 5000", self.other).splitlines()))
        assert any(line["node"] == self.primary.host_name and line["text"].startswith("the broker ")
                   for line in lines)
        assert self.run(f"password {SPARE}").strip() not in str(lines)

    def power_cut(self):
        self.primary.power_off()
        self.load.wait_progress(SLOW)
        self.primary.power_on()
        self.swap()

    def move(self):
        self.run(f"move {SPARE} {self.other.host_name}")
        self.swap()

    def kill(self):
        self.primary.run(f"kill -KILL {broker_pid(self.primary, SPARE)}")

    def crashing_consumer(self):
        for _ in range(25):
            with self.connect() as client:
                client.crash(self.load.key)

    def message_too_large(self):
        pid = broker_pid(self.primary, SPARE)
        self.send(-1, HUGE, 60)
        self.goes_on()
        assert broker_pid(self.primary, SPARE) == pid

    def full_volume(self):
        """Past what the broker had set aside."""
        with FullVolume(self.primary, SPARE):
            assert not all(self.send(-number, 500_000, 10) for number in range(2, 400))

    def rotation(self):
        old, pid = self.uri, broker_pid(self.primary, SPARE)
        password = self.run(f"password {SPARE} --rotate").strip()
        self.learn_uri()
        assert password in self.uri and password not in old
        assert (broker_pid(self.primary, SPARE) == pid) == (self.broker != "activemq")
        with pytest.raises(BrokerError), self.connect(uri=old) as client:
            client.append(self.load.key, 0)

    def backup_and_restore(self):
        self.acked |= {ack.number for ack in self.load.acked}
        self.run(f"backup {SPARE} {BACKUP} --yes")
        self.load.stop()
        for command in (f"stop {SPARE}", f"delete {SPARE} --yes", f"restore {BACKUP}",
                        f"address add {SPARE} {SPARE_FLOATING} eth0"):
            self.run(command)
        self.primary.run(f"rm {BACKUP}")


@pytest.mark.parametrize("broker", CLIENTS)
def test_nothing_acknowledged_is_lost(pair, broker):
    with logins_required(pair):
        it = Contract(pair, broker)
        with it.load:
            for step in (it.administer, it.crashing_consumer, it.rotation, it.kill, it.power_cut,
                         it.administer, it.message_too_large, it.full_volume, it.move):
                step()
                it.goes_on()
            assert report(it.primary, SPARE)["warnings"] == []
            it.backup_and_restore()
            with it.connect(timeout=60) as client:
                assert it.acked - client.numbers(it.load.key) == set()
    drop_logins(pair)
