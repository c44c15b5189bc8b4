"""The shipped profile and its plugin on a real Mosquitto, on loopback and a small tmpfs. This needs no lab.

MOSQUITTO_ROOT names a tree that has Mosquitto and its headers, such as /; by default Debian's is unpacked.
"""

import itertools
import os
import random
import re
import shutil
import signal
import socket
import subprocess
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from harness import wait_for
from harness.mqtt import Message, Mqtt, sized
from mqlab.base import REPOSITORY

pytestmark = pytest.mark.core

BUILD = REPOSITORY / os.environ.get("BUILD", "build")
NEVER = "autosave_interval 0\n"  # so that only the log can hold what comes next
MEGABYTE = 1 << 20


@pytest.fixture(scope="module")
def root():
    subprocess.run(["make", "-s", *(f"{BUILD.relative_to(REPOSITORY)}/bin/mqha-mosquitto{end}"
                                    for end in ("", ".so"))], cwd=REPOSITORY, check=True)
    tree = Path(os.environ.get("MOSQUITTO_ROOT", BUILD / "mosquitto"))
    if not tree.exists():
        subprocess.run([Path(__file__).with_name("fetch-mosquitto"), tree], check=True)
    return tree


def read_profile():
    values, section = defaultdict(list), None
    for line in (REPOSITORY / "packaging/profiles/mosquitto.profile").read_text().splitlines():
        if line.startswith("["):
            section = line.strip("[]")
        elif line and not line.startswith("#"):
            key, _, value = line.partition(" = ")
            values[f"{section}.{key}"].append(value.strip('"'))
    return values


class Broker:
    """Started as the profile says. `own` is the operator's file, and `beside` the files beside it."""

    def __init__(self, root, directory):
        self.root, self.directory, self.process = root, directory, None
        self.data, self.files, self.output = directory / "data", directory / "files", directory / "output"
        self.save, self.log = self.data / "mosquitto.db", self.data / "mqha.redo"
        self.port, self.other_port = self.free_ports()
        self.profile = read_profile()
        self.own, self.beside = "\n".join(self.profile["seed.line"]) + "\n", {}
        self.values = {"data": self.data, "files": self.files, "config": self.files / "mosquitto.conf",
                       "libexec": BUILD / "bin", "port": self.port, "loopback": "127.0.0.1",
                       "anonymous": "true", "password": "sesame"}
        self.environment = {"PATH": f"{root}/usr/sbin:{root}/usr/bin:/usr/bin",
                            "LD_LIBRARY_PATH": ":".join(map(str, root.glob("usr/lib/*-linux-*")))}

    @staticmethod
    def free_ports():
        with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
            return one.getsockname()[1], two.getsockname()[1]

    def expand(self, *lines):
        return "".join(re.sub(r"\$\{(\w+)}", lambda name: str(self.values[name[1]]), line) + "\n"
                       for line in lines if "memory" in self.values or "${memory}" not in line)

    def prepare(self):
        shutil.rmtree(self.files, ignore_errors=True)
        texts = {"mosquitto.conf": ["user root", *self.profile["config.line"], self.own],
                 "mqha.plain": self.profile["file mqha.plain.line"],
                 **{name: [text] for name, text in self.beside.items()}}
        for name, lines in texts.items():
            (self.files / name).parent.mkdir(parents=True, exist_ok=True)
            (self.files / name).write_text(self.expand(*lines))
        for command in self.profile["run.prepare"]:
            subprocess.run(self.expand(command).split(), cwd=self.data, env=self.environment, check=True)

    def start(self, stock=False, under=()):
        """A stock one has the same settings, and no plugin."""
        self.prepare()
        arguments = self.expand("-c ${config}" if stock else " ".join(self.profile["run.arguments"])).split()
        with self.output.open("a") as output:
            self.process = subprocess.Popen([*under, "mosquitto", *arguments], cwd=self.data, stdout=output,
                                            stderr=output, env=self.environment)
        wait_for("Mosquitto to listen", self.listens, interval=0.02)

    def listens(self):
        assert self.process.poll() is None, self.output.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def end(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        assert self.process.wait(60) == (-how if how == signal.SIGKILL else 0)

    def restart(self, how=signal.SIGKILL):
        self.end(how)
        self.start()

    def save_now(self):
        assert self.log.stat().st_size > 0
        self.client().socket.close()  # by now it handles signals
        self.process.send_signal(signal.SIGUSR1)
        wait_for("a save to empty the log", lambda: self.log.stat().st_size == 0)

    def client(self, name="", **options):
        return Mqtt(options.pop("port", self.port), name, **options)

    def subscribe(self, name, topic, qos=1, **options):
        with self.client(name, **options) as client:
            assert client.subscribe(topic, qos) == qos & 3

    def publish(self, topic, *payloads, retain=False, **options):
        with self.client(**options) as client:
            for payload in payloads:
                client.publish(topic, payload, retain=retain)

    def takes(self, payload):
        with suppress(ConnectionError):
            self.publish("t", payload)
            return True

    def payloads(self, name, **options):
        with self.client(name, **options) as client:
            return [message.payload for message in client.drain()]

    def retained(self, **options):
        with self.client(**options) as client:
            client.subscribe("#")
            return {message.topic: message.payload for message in client.drain()}

    def resize(self, size):
        subprocess.run(["mount", "-o", f"remount,size={size}", self.data], check=True)


@pytest.fixture
def broker(root, tmp_path, request):
    made = Broker(root, tmp_path)
    made.data.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24M", "tmpfs", made.data], check=True)
    if on_ext4 := getattr(request, "param", "") == "ext4":
        subprocess.run(["mkfs.ext4", "-q", "-b", "4096", "-m", "0", made.data / "image", "20M"], check=True)
        subprocess.run(["mount", "-o", "loop", made.data / "image", made.data], check=True)
    yield made
    if made.process:
        made.process.kill()
        made.process.wait()
        print(made.output.read_text()[-3000:])
    for _ in range(1 + on_ext4):
        subprocess.run(["umount", "--lazy", made.data], check=True)


def numbered(numbers, size=0):
    return [str(number).encode().ljust(size) for number in numbers]


def fill(broker, size):
    """What was acknowledged until a message was refused even just after a save."""
    taken = []
    while True:
        payload = numbered([len(taken)], size)[0]
        if broker.takes(payload):
            taken.append(payload)
        elif broker.log.stat().st_size == 0:
            return taken
        else:
            broker.save_now()


def test_the_declared_interface_is_mosquittos(root, tmp_path):
    ours = (REPOSITORY / "agent/system/mosquitto/api.h").read_text()
    # A function that is declared differently does not compile.
    lines = [f"#include <{name}.h>" for name in ("stddef", "mosquitto", "mosquitto_broker", "mqtt_protocol",
                                                 "mosquitto_plugin")] + [ours.replace("#pragma once", "")]
    same = [(f"(int)API_{name}", f"(int){'MQTT' if name.startswith('PROP') else 'MOSQ'}_{name}")
            for name in re.findall(r"API_((?:ERR|EVT|ACL|LOG|PROP)_\w+) =", ours)]
    for name, body in re.findall(r"struct api_(\w+) \{(.*?)}", ours, re.S):
        for member, form in itertools.product(re.findall(r"(\w+);", body),
                                              ("offsetof(struct {}, {})", "sizeof(((struct {} *)0)->{})")):
            same.append((form.format(f"api_{name}", member), form.format(f"mosquitto_{name}", member)))
    assert len(same) > 50
    lines += [f'_Static_assert({a} == {b}, "{a}");' for a, b in same]
    subprocess.run(["cc", "-fsyntax-only", f"-I{root}/usr/include", "-xc", "-"], input="\n".join(lines),
                   text=True, check=True)


def test_without_the_plugin_a_kill_loses_messages(broker):
    broker.own += NEVER
    broker.start(stock=True)
    broker.subscribe("reader", "t")
    broker.publish("t", b"lost")
    broker.restart()
    assert broker.payloads("reader") == []


def test_kills_under_load_lose_nothing_and_keep_the_order(broker):
    def write(topic, qos, name):
        with suppress(ConnectionError), broker.client(name) as client:
            for number in counters[topic]:
                client.publish(topic, b"%d" % number, qos)
                acked[topic].append(number)

    writers = [("t/1", 1, ""), ("t/2", 2, ""), ("t/3", 2, "lasting")]
    counters, acked = defaultdict(itertools.count), {topic: [] for topic, _, _ in writers}
    chance, kills = random.Random(1), 12
    broker.start()
    broker.subscribe("reader", "t/+", 2)
    for _ in range(kills):
        with ThreadPoolExecutor() as pool:
            jobs = [pool.submit(write, *writer) for writer in writers]
            for step in (lambda: broker.process.send_signal(signal.SIGUSR1), broker.end):
                goal = len(acked["t/1"]) + chance.randrange(1, 200)
                try:
                    wait_for("progress", lambda: len(acked["t/1"]) >= goal, interval=0.001)
                finally:
                    step()
        for job in jobs:
            job.result()
        broker.start()
    with broker.client("reader") as reader:
        messages = reader.drain()
    for topic, numbers in acked.items():
        got = [int(message.payload) for message in messages if message.topic == topic]
        print(f"{topic}: {len(numbers)} acknowledged, {len(got) - len(set(got))} duplicates")
        assert numbers and not set(numbers) - set(got)
        assert list(dict.fromkeys(got)) == sorted(set(got))


def test_each_acknowledgement_follows_a_sync(broker):
    trace = broker.directory / "trace"
    broker.own += NEVER
    broker.start(under=["strace", "-D", "-y", "-x", "-o", trace, "-e",
                        "trace=write,sendto,fsync,fdatasync,ftruncate,rename,renameat,renameat2"])
    broker.subscribe("reader", "t")
    with broker.client() as client:
        for qos in (1, 2, 1):
            client.publish("t", b"x", qos)
    broker.save_now()
    broker.end()
    wait_for("the trace to end", lambda: "+++ killed" in trace.read_text())
    steps = {"log": r"write\(\d+<.*mqha.redo>", "sync": r"f(data)?sync\(\d+<.*mqha.redo>\) += 0",
             "ack": r'(write|sendto)\(\d+<(socket|TCP).*"\\x(40|50|90)', "cut": r"ftruncate.*mqha.redo",
             "sync-save": r"fsync\(\d+<.*mqha.draft>\) += 0", "rename": r"rename.*mosquitto.db",
             "sync-directory": r"fsync\(\d+<.*/data>\) += 0"}
    seen = [step for line in trace.read_text().splitlines() for step, pattern in steps.items()
            if re.match(pattern, line)]
    first = seen.index("log")
    assert "sync-directory" in seen[:first] and "ack" not in seen[:first]
    assert seen[first:][:16] == [*4 * ["log", "sync", "ack"], "sync-save", "rename", "sync-directory", "cut"]


def test_sessions_retained_messages_and_properties_come_back_through_repeated_kills(broker):
    properties = (b"\x01\x01\x03" + sized("text/csv") + b"\x08" + sized("reply") + b"\x09" + sized(b"\0\1") +
                  b"\x26" + sized("a") + sized("b") + b"\x26" + sized("a") + sized(""))
    broker.own += NEVER
    broker.start()
    broker.publish("old", b"cleared", retain=True)
    with broker.client("picky", version=5) as picky:
        picky.subscribe("t", 1 | 4 | 8, b"\x0b\x07")  # not its own; retain as published; an identifier
    broker.save_now()

    broker.publish("t", b"too early", retain=True)
    broker.subscribe("five", "t", 2, version=5)
    with broker.client("picky", version=5) as picky:
        picky.subscribe("t", 1 | 4 | 8, b"\x0b\x07")
        picky.publish("t", b"own")
    with broker.client("leaver") as leaver:
        leaver.subscribe("t")
        leaver.unsubscribe("t")
    with broker.client(version=5) as client:
        client.publish("t", b"rich", 2, True, properties)
    broker.publish("old", b"", retain=True)
    for _ in range(3):
        broker.restart()

    with broker.client("five", version=5) as five:
        assert five.resumed
        assert five.drain() == [Message("t", b"own"), Message("t", b"rich", 2, False, properties)]
    with broker.client("picky", version=5) as picky:
        got = picky.drain()
    assert [(each.payload, each.qos, each.retain) for each in got] == [(b"too early", 1, True),
                                                                       (b"rich", 1, True)]
    assert all(b"\x0b\x07" in each.properties for each in got)
    assert broker.payloads("leaver") == []
    assert broker.retained() == {"t": b"rich"}


@pytest.mark.parametrize("name", ["", "lasting"])
def test_qos_2_with_a_save_between_its_two_steps(broker, name):
    broker.own += NEVER
    broker.start()
    broker.subscribe("reader", "t", 2)
    with broker.client(name) as client:
        number = client.offer("t", b"once", 2, retain=True)
        broker.save_now()
        client.release(number)
    broker.restart()
    with broker.client(name) as client:
        client.release(number)
    assert broker.payloads("reader") == [b"once"]
    assert broker.retained() == {"t": b"once"}


def test_many_qos_2_messages_in_flight(broker):
    broker.start()
    broker.subscribe("reader", "t")
    with broker.client() as client:
        for number in [client.offer("t", payload, 2) for payload in numbered(range(100))]:
            client.release(number)
    assert broker.payloads("reader") == numbered(range(100))


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_shared_subscriptions_last(broker, how):
    broker.own += NEVER
    broker.start()
    for name in ("one", "two", "leaver", "ended"):
        broker.subscribe(name, "$share/group/t")
    with broker.client("leaver") as leaver:
        leaver.unsubscribe("$share/group/t")
    broker.client("ended", clean=True).socket.close()
    broker.save_now()
    broker.publish("t", *numbered(range(4)))
    broker.restart(how)
    broker.publish("t", *numbered(range(4, 8)))
    one, two = broker.payloads("one"), broker.payloads("two")
    assert len(one) == len(two) and sorted(one + two) == numbered(range(8))
    assert b"ended" not in (broker.data / "mqha.shared").read_bytes()


def test_a_message_stays_with_a_member_that_leaves_its_group(broker):
    broker.own += NEVER
    broker.start()
    broker.subscribe("leaver", "$share/group/t")
    broker.save_now()
    broker.publish("t", *numbered(range(1)))
    with broker.client("leaver") as leaver:
        leaver.unsubscribe("$share/group/t")
    broker.restart(signal.SIGKILL)
    assert broker.payloads("leaver") == numbered(range(1))


@pytest.mark.parametrize("version", [4, 5])
def test_no_odd_subscription_or_message_stops_the_next_start(broker, version):
    odd = ["$share", "$share/", "$share//", "$share/g", "$share/g/", "$share//t", "$share/g//", "$share/+/#",
           "$share/g/$share", "$SYS/#", "/", "//", "#/t", "$", "/" * 200, "/" * 300, "x" * 65535]
    broker.own += NEVER
    broker.start()
    broker.subscribe("reader", "t")
    for topic in odd:
        with suppress(ConnectionError), broker.client("odd", version=version) as client:
            client.subscribe(topic)
        for properties in (b"", b"\x03\0\0", b"\x08\0\0", b"\x09\0\0", b"\x26\0\0\0\0"):
            with suppress(ConnectionError), broker.client(version=version) as client:
                client.publish(topic, b"x", 1, True, properties)
    broker.publish("t", b"kept")
    broker.restart()
    assert broker.payloads("reader") == [b"kept"]


@pytest.mark.parametrize("tail", ["zeros", "half a record"])
def test_a_torn_log(broker, tail):
    broker.own += NEVER
    broker.start()
    broker.subscribe("reader", "t")
    broker.publish("t", b"before")
    broker.end()
    whole = broker.log.read_bytes()
    broker.log.write_bytes(whole + (bytes(8192) if tail == "zeros" else whole[:25]))
    broker.start()
    broker.publish("t", b"after")
    broker.restart()
    assert broker.payloads("reader") == [b"before", b"after"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_volume_that_messages_fill(broker, how):
    broker.start()
    broker.subscribe("reader", "t")
    taken = fill(broker, 100_000)
    assert len(taken) > 80
    assert "run 'mqha grow'" in broker.output.read_text()
    broker.restart(how)
    assert not broker.takes(bytes(100_000))

    broker.resize("32M")
    more = fill(broker, 100_000)
    assert len(more) > 20
    with broker.client("reader") as reader:
        reader.subscribe("t")
        assert [message.payload for message in reader.drain()] == taken + more
    wait_for("messages to be taken again", lambda: broker.takes(bytes(100_000)))


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.parametrize("broker", ["tmpfs", "ext4"], indirect=True)
@pytest.mark.parametrize("left", [0, 24_000])
def test_a_volume_that_something_else_fills(broker, how, left):
    """With a little left, a save fails among the queues. Mosquitto takes that one for good."""
    broker.own += NEVER
    broker.start()
    broker.subscribe("reader" * 20, "t")
    taken = numbered(range(300))
    broker.publish("t", *taken[:200])
    broker.save_now()
    broker.publish("t", *taken[200:])
    filler = broker.data / "filler"
    with filler.open("wb", buffering=0) as file, pytest.raises(OSError, match="No space"):
        while True:
            file.write(bytes(4096))
    os.truncate(filler, filler.stat().st_size - left)
    assert not broker.takes(b"refused")
    broker.restart(how)
    assert not broker.takes(b"refused")
    with broker.client("reader" * 20) as reader:
        reader.subscribe("t")
        assert [message.payload for message in reader.drain()] == taken
    filler.unlink()
    wait_for("messages to be taken again", lambda: broker.takes(b"again"))


def test_a_message_too_large_is_not_acknowledged(broker):
    broker.resize("256M")
    broker.start()
    broker.subscribe("reader", "t")
    assert not broker.takes(bytes(32 * MEGABYTE))
    assert broker.takes(bytes(31 * MEGABYTE))
    broker.restart()
    assert list(map(len, broker.payloads("reader"))) == [31 * MEGABYTE]


def test_the_memory_limit_refuses_and_drops_nothing(broker):
    broker.values["memory"] = 4 * MEGABYTE
    broker.start()
    broker.subscribe("reader", "t")
    taken = fill(broker, 100_000)
    assert 10 < len(taken) < 42 and "memory limit" in broker.output.read_text()
    broker.restart()
    assert broker.payloads("reader") == taken
    wait_for("messages to be taken again", lambda: broker.takes(bytes(100_000)))


RULES = "user mqha\ntopic readwrite t\ntopic write secret\n"
GUARDED = "allow_anonymous false\npassword_file ${files}/mqha.passwd\nacl_file ${files}/rules\n"
LISTENER = "listener ${port} 127.0.0.1\n"
LAYOUTS = {"plain": (LISTENER + GUARDED, ""),
           "included": (LISTENER + "include_dir ${files}/more\n", GUARDED.replace("\n", "\r\n")),
           "each listener": ("per_listener_settings true\n" + LISTENER + GUARDED, ""),
           "each included listener": ("per_listener_settings true\ninclude_dir ${files}/more\n",
                                      LISTENER + GUARDED)}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_logins_and_access_rules_hold(broker, layout):
    main, included = LAYOUTS[layout]
    broker.own, broker.beside = main + NEVER, {"rules": RULES, "more/a.conf": included}
    if "each" in layout:
        broker.own += f"listener {broker.other_port} 127.0.0.1\nallow_anonymous true\n"
    user = {"login": ("mqha", "sesame")}
    broker.start()
    broker.subscribe("reader", "#", **user)
    for how in (signal.SIGKILL, signal.SIGHUP, signal.SIGTERM):
        for topic in ("t", "secret", "forbidden"):
            with suppress(ConnectionError):
                broker.publish(topic, topic.encode(), retain=True, **user)
        if how == signal.SIGHUP:
            broker.process.send_signal(how)
            wait_for("the reload", lambda: "Reloading config" in broker.output.read_text())
        else:
            broker.restart(how)
        for login in (None, ("mqha", "wrong")):
            with pytest.raises(PermissionError):
                broker.client(login=login)
        # With settings for each listener, Mosquitto itself may queue nothing for a session that is away.
        if how == signal.SIGKILL or "each" not in layout:
            assert broker.payloads("reader", **user) == [b"t"]
        assert broker.retained(**user) == {"t": b"t"}
        if "each" in layout:
            assert broker.retained(port=broker.other_port) == {"t": b"t", "secret": b"secret"}


def test_another_plugin_keeps_its_say(broker):
    other, = broker.root.glob("usr/lib/*/mosquitto_dynamic_security.so")
    broker.beside = {"rules.json": '{"defaultACLAccess": {"publishClientSend": true, "subscribe": false}}'}
    broker.own += f"plugin {other}\nplugin_opt_config_file ${{files}}/rules.json\n" + NEVER
    broker.start()
    with broker.client("reader") as reader:
        assert reader.subscribe("t") == 0x80
    broker.publish("t", b"kept", retain=True)
    broker.end()
    broker.own = LISTENER + "allow_anonymous true\n"
    broker.start()
    assert broker.payloads("reader") == []
    assert broker.retained() == {"t": b"kept"}


@pytest.mark.parametrize("name", ["mosquitto.db", "own.db"])
def test_a_stock_store_opens_and_stays_one(broker, name):
    """As with an adopted directory, a volume of the release without the plugin, and a peer that runs that."""
    broker.own += "" if name == "mosquitto.db" else f"persistence_file {name}\n"
    broker.start(stock=True)
    broker.subscribe("reader", "t")
    broker.publish("t", *numbered(range(100)))
    broker.restart(signal.SIGTERM)
    broker.publish("t", *numbered(range(100, 200)))
    broker.restart()
    broker.client().socket.close()
    broker.end(signal.SIGTERM)
    assert {path.name for path in broker.data.iterdir()} == {name, "mqha.redo", "mqha.reserve"}
    broker.start(stock=True)
    assert broker.payloads("reader") == numbered(range(200))
