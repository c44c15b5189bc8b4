"""`mqha route explain`, and mqha-router with sanitizers against scripted brokers. This needs no lab."""

import json
import os
import select
import subprocess
import threading
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import Mark, holds_for, wait_for
from harness.routing import ROUTER, LocalRouter, Member, free_port
from harness.stomp_wire import ScriptedBroker, ScriptedRabbit, dial, frame, message
from mqlab.base import REPOSITORY

SAMPLE = REPOSITORY / "tests/fuzz/corpus/routing/cluster"


@pytest.fixture(scope="module")
def programs():
    if "MQHA_PROGRAMS" in os.environ:
        return Path(os.environ["MQHA_PROGRAMS"])
    subprocess.run(["make", "-s", "sanitized-router"], cwd=REPOSITORY, check=True, timeout=900)
    return REPOSITORY / "build/sanitized/bin"


class Bed:
    """Brokers A, B and C, of which a router starts with the first two."""

    def __init__(self, programs, directory, stack, kind=ScriptedBroker):
        self._arguments, self.stack = (programs, directory), stack
        self.brokers = self.a, self.b, self.c = [kind(name) for name in "ABC"]
        for broker in self.brokers:
            stack.callback(broker.close)

    def members(self, **weights):
        return [Member(broker.name, "127.0.0.1", broker.port, weights[broker.name])
                for broker in self.brokers if broker.name in weights]

    def start(self, router="", more="", **weights):
        members = self.members(**weights or {"A": 1, "B": 1})
        self.router = LocalRouter(*self._arguments, members, router, more)
        self.stack.callback(self.router.stop)
        self.router.wait_channels("state", {member.name: "running" for member in members})
        return self.router

    def change(self, router="", more="", **weights):
        self.router.write(self.members(**weights), router, more)
        self.router.reload()

    def dial(self):
        return self.stack.enter_context(dial("127.0.0.1", self.router.port))

    def spread(self, producer, count, queue="Q"):
        """Where so many more messages go."""
        before = Counter({broker.name: len(broker.bodies) for broker in self.brokers})
        producer.put(range(count), queue)
        return dict(Counter({broker.name: len(broker.bodies) for broker in self.brokers}) - before)


@pytest.fixture
def bed(programs, tmp_path):
    with ExitStack() as stack:
        yield Bed(programs, tmp_path, stack)


@pytest.fixture
def rabbits(programs, tmp_path):
    with ExitStack() as stack:
        bed = Bed(programs, tmp_path, stack, ScriptedRabbit)
        bed.start(more="[queue ON_A@A]\n[queue ON_B@B]\n")
        yield bed


def transaction(name, bodies, end=None, queue="ON_A", receipts=False):
    """Its frames. The end's receipt is the transaction's name, and a SEND's is its body."""
    return [frame("BEGIN", transaction=name),
            *(message(body, queue, transaction=name, **{"receipt": body} if receipts else {})
              for body in bodies),
            *([frame(end, transaction=name, receipt=name)] if end else [])]


def silent(producer):
    holds_for("no reply comes", lambda: not select.select([producer.socket], [], [], 0)[0], 0.5)


@pytest.mark.core
def test_explain(programs, tmp_path):
    def explain(*arguments, file=SAMPLE):
        return subprocess.run([programs / "mqha", "route", "explain", file, *arguments], text=True,
                              capture_output=True, timeout=60)

    def counts(*arguments):
        return json.loads(explain("INVENTQ", "--json", *arguments).stdout)["counts"]

    assert counts() == {"TO.NEWYORK": 1}
    assert counts("--count", "300") == {"TO.NEWYORK": 200, "TO.PARIS": 100}
    assert counts("--state", "TO.NEWYORK=Stopped", "--state=TO.PARIS=retrying") == {"TO.PARIS": 1}
    assert "removes TO.PARIS: it is paused" in explain("INVENTQ", "--state", "TO.PARIS=paused").stdout
    refused = explain("TOKYO", "--json")
    assert refused.returncode == 4 and "step 2" in refused.stderr
    assert json.loads(refused.stdout)["counts"] == {}
    for arguments in (["--state", "TO.ROME=paused"], ["--state", "TO.PARIS=asleep"], ["--count", "0"]):
        assert explain("INVENTQ", *arguments).returncode == 2
    (tmp_path / "wrong").write_text(SAMPLE.read_text().replace("= 60", "= 600"))
    assert "line 17: clwlwght must be" in explain("INVENTQ", file=tmp_path / "wrong").stderr


@pytest.mark.core
def test_shares_frames_logins_and_metrics(bed):
    for broker in bed.brokers:
        broker.passcode = "hunter2"
    router = bed.start(A=50, B=30, C=20)
    producer = bed.dial().login(login="app", passcode="hunter2")
    assert bed.spread(producer, 10000) == {"A": 5000, "B": 3000, "C": 2000}
    body = bytes(range(256)) * 12000
    producer.put([body], content_length=len(body), colour="a\\cb")
    got, = (got for broker in bed.brokers for got in broker.frames if "colour" in got.headers)
    assert got.body == body and got.headers["colour"] == "a\\cb"

    stranger = bed.dial()
    stranger.send(frame("CONNECT", accept_version="1.2", login="app", passcode="hunter3"), message("sneaked"))
    assert "refuses the connection\\c not allowed" in stranger.refusal()["message"]
    wait_for("the metrics", (router.directory / f"{ROUTER}.prom").read_text, until=lambda text: all(
        line in text for line in ('mqha_router_routed_total{router="FRONT",channel="B",qm="B"} 300',
                                  'mqha_router_errors_total{router="FRONT",cause="broker"} 1')))
    assert not any(b"sneaked" in broker.bodies for broker in bed.brokers)
    assert not any(b"hunter" in path.read_bytes() for path in router.directory.rglob("*") if path.is_file())


@pytest.mark.core
def test_a_receipt_waits_for_its_broker_and_for_all_before_it(bed):
    bed.start()
    producer = bed.dial().login()
    bed.a.answering.clear()
    producer.send(message(1, receipt="slow"), message(2, receipt="quick"))
    bed.b.wait_bodies(1)
    silent(producer)
    bed.a.answering.set()
    assert producer.receipts(2) == ["slow", "quick"]

    bed.a.answering.clear()
    producer.send(message(3), message(4, receipt="both"), message(5), frame("DISCONNECT", receipt="bye"))
    bed.b.wait_bodies(2)
    silent(producer)
    bed.a.answering.set()
    assert producer.receipts(2) == ["both", "bye"]
    assert producer.read() is None and bed.a.bodies == [b"1", b"3", b"5"]

    with bed.dial().login() as hasty:
        hasty.send(*map(message, range(2000)))
    bed.a.wait_bodies(1003)
    bed.b.wait_bodies(1002)


@pytest.mark.core
def test_a_commits_receipt_waits_until_every_message_is_stored(rabbits):
    producer = rabbits.dial().login()
    producer.send(*transaction("t", range(3000), "COMMIT"))
    rabbits.a.store(2999)
    silent(producer)
    rabbits.a.store(1)
    assert producer.receipts(1) == ["t"]

    producer.send(*transaction("t", range(2000), "COMMIT", receipts=True))
    rabbits.a.store(2000)
    assert producer.receipts(2001) == [*map(str, range(2000)), "t"]

    producer.send(*transaction("t", ["kept", "lost"], "COMMIT"))
    rabbits.a.store(1)
    rabbits.a.close()
    error = producer.refusal()
    assert error["receipt-id"] == "t" and "was lost" in error["message"]


@pytest.mark.core
def test_an_open_or_aborted_transaction_holds_back_no_receipt(rabbits):
    producer = rabbits.dial().login()
    producer.send(*transaction("open", ["s1"], receipts=True),
                  *transaction("t", ["s2"], "ABORT", receipts=True),
                  message("plain", "ON_A", receipt="plain"))
    rabbits.a.store(1)
    assert producer.receipts(3) == ["s2", "t", "plain"]

    producer.send(*transaction("t", ["s3"], "COMMIT"), *transaction("t", ["s4"], "ABORT"))
    silent(producer)
    rabbits.a.store(1)
    assert producer.receipts(2) == ["t", "t"]
    producer.send(frame("COMMIT", transaction="open"))
    silent(producer)
    rabbits.a.store(1)
    assert producer.receipts(1) == ["s1"] and rabbits.a.stored == [b"plain", b"s3", b"s1"]

    producer.send(*transaction("left", ["s5"], receipts=True), frame("DISCONNECT", receipt="bye"))
    assert producer.receipts(1) == ["bye"] and producer.read() is None
    refused = rabbits.dial().login()
    refused.send(*transaction("t", ["s6"], receipts=True), frame("SEND", receipt="wrong"))
    assert refused.refusal()["receipt-id"] == "s6"


def test_open_transactions_have_a_limit(rabbits):
    producer = rabbits.dial().login()
    producer.send(*transaction("t", range(100001), "COMMIT"))
    assert "at most 100000 messages" in producer.refusal()["message"]
    assert "COMMIT" not in [got.command for got in rabbits.a.frames]


def test_activemq_is_asked_for_no_receipts_within_a_transaction(bed):
    bed.start(A=1)
    producer = bed.dial().login()
    producer.send(*transaction("t", range(3), "COMMIT"))
    assert producer.receipts(1) == ["t"]
    assert [got.command for got in bed.a.frames if "receipt" in got.headers] == ["COMMIT"]


def test_a_receipt_that_comes_after_the_abort_is_given_once(bed):
    bed.a.server = "another"
    bed.start(A=1)
    producer = bed.dial().login()
    bed.a.answering.clear()
    producer.send(*transaction("t", ["s"], "ABORT", receipts=True))
    assert producer.receipts(1) == ["s"]
    bed.a.answering.set()
    assert producer.receipts(1) == ["t"] and bed.spread(producer, 1) == {"A": 1}


@pytest.mark.core
def test_a_receipt_covers_earlier_messages_that_asked_for_none(rabbits):
    producer = rabbits.dial().login()
    producer.send(message(1, "ON_A"), message(2, "ON_B", receipt="both"))
    rabbits.b.store(1)
    silent(producer)
    rabbits.a.store(1)
    assert producer.receipts(1) == ["both"]

    producer.send(message(3, "ON_A"), frame("DISCONNECT", receipt="bye"))
    rabbits.a.wait_bodies(2)
    silent(producer)
    rabbits.a.close()
    assert producer.refusal()["receipt-id"] == "bye"


def test_a_broker_gets_only_so_much_that_it_has_not_stored(rabbits):
    producer = rabbits.dial().login()
    writer = threading.Thread(target=producer.send, args=[message(b"x" * (1 << 20), "ON_A")] * 6)
    writer.start()
    rabbits.a.wait_bodies(4)
    holds_for("the rest waits", lambda: len(rabbits.a.bodies) == 4, 0.5)
    rabbits.a.store(6)
    writer.join(60)


@pytest.mark.core
@pytest.mark.parametrize("written", ["ORDERS", "/queue/ORDERS", "/amq/queue/ORDERS"])
def test_the_file_explain_and_the_router_mean_one_queue(bed, programs, written):
    router = bed.start(more=f"[queue {written}@A]\nput = disabled\n[queue ORDERS@B]\n")
    producer = bed.dial().login()
    for name in "ORDERS", "/queue/ORDERS", "/amq/queue/ORDERS":
        explained = subprocess.run([programs / "mqha", "route", "explain", router.file, name, "--count", "2",
                                    "--json"], capture_output=True, check=True, timeout=60)
        assert json.loads(explained.stdout)["counts"] == {"B": 2}
        producer.send(*[frame("SEND", destination=name, receipt="r")] * 2)
        assert producer.receipts(2) == ["r", "r"]
    assert (len(bed.a.bodies), len(bed.b.bodies)) == (0, 6)


def test_a_producer_that_is_slow_to_write_a_large_frame_still_hears_why_it_is_refused(bed):
    bed.start("max_frame = 2K")
    producer = bed.dial().login()
    producer.send(b"SEND\ndestination:Q\nreceipt:r\ncontent-length:9000000\n\n")
    holds_for("the router reads on", lambda: producer.socket.send(b"x" * 100), 7)
    error = producer.refusal()
    assert "2048 bytes; send smaller messages, or raise the router's max_frame" in error["message"]


def test_a_broker_that_hangs_up_on_a_large_frame(bed):
    bed.start(A=1)
    producer = bed.dial().login()
    bed.a.hanging_up = True
    large = message(b"x" * 3000000, receipt="r")
    producer.send(large)
    assert f"{len(large)} bytes is over that broker's own limit" in producer.refusal()["message"]


def test_a_slow_broker_holds_back_its_producers_and_no_others(bed):
    router = bed.start(more="[queue SLOW@A]\n[queue QUICK@B]\n")
    flood, count = bed.dial().login(heart_beat="1000,0"), 4000
    bed.a.reading.clear()
    writer = threading.Thread(target=flood.send, args=[message(b"x" * 16000, "SLOW")] * count)
    writer.start()
    bed.a.wait_bodies(1)
    assert bed.spread(bed.dial().login(), 100, "QUICK") == {"B": 100}
    holds_for("the flood waits outside", lambda: (writer.is_alive(), router.status()["buffered_bytes"]), 4,
              that=lambda seen: seen[0] and seen[1] < 300000)
    bed.a.reading.set()
    writer.join(60)
    flood.put(["last"], "SLOW")
    assert len(bed.a.bodies) == count + 1


def test_a_broker_dies_and_returns(bed):
    router = bed.start(more="[queue RANKED@A]\nclwlrank = 1\n[queue RANKED@B]\n")
    notices = Mark(router)
    idle, busy = bed.dial().login(), bed.dial().login()
    assert bed.spread(idle, 2) == {"A": 1, "B": 1}
    busy.put(["safe"])
    bed.a.answering.clear()
    busy.send(message("to B", receipt=1), message("in doubt", receipt=2), message("to B", receipt=3))
    bed.a.wait_bodies(3)
    bed.a.close()
    assert busy.expect("RECEIPT").headers["receipt-id"] == "1"
    error = busy.refusal()
    assert error["receipt-id"] == "2" and "queue manager A over channel A was lost" in error["message"]
    assert bed.spread(idle, 10) == {"B": 10}
    ranked = bed.dial().login()
    ranked.send(message(1, "RANKED", receipt="r"))
    assert "queue manager A cannot be reached" in ranked.refusal()["message"]
    notices.expect(router, "MQHA1310E")

    bed.brokers[0] = ScriptedBroker("A", bed.a.port)
    bed.stack.callback(bed.brokers[0].close)
    notices.expect(router, "MQHA1310E MQHA1311I")
    assert bed.spread(idle, 10) == {"A": 5, "B": 5}


def test_a_port_that_is_open_and_no_broker_is_unavailable(bed):
    router = bed.start()
    router.write([*bed.members(A=1), Member("NOBODY", "127.0.0.1", free_port())], "probe_interval = 1")
    router.reload()
    router.wait_channels("state", {"A": "running", "NOBODY": "retrying"})
    bed.a.hanging_up = True
    router.wait_channels("state", {"A": "retrying", "NOBODY": "retrying"})
    producer = bed.dial()
    producer.send(frame("CONNECT", accept_version="1.2"))
    assert "cannot be reached" in producer.refusal()["message"]


def test_a_message_that_has_not_left_takes_the_next_choice(bed):
    bed.start("probe_interval = 3600", "[queue Q@A]\nclwlprty = 1\n[queue Q@B]\n[qmgr A]\nsuspended = yes")
    producer = bed.dial().login()
    bed.change("probe_interval = 3600", "[queue Q@A]\nclwlprty = 1\n[queue Q@B]\n")
    bed.a.hanging_up = True
    assert bed.spread(producer, 5) == {"B": 5}


def test_rules_change_under_one_connection(bed):
    router = bed.start()
    notices = Mark(router)
    producer = bed.dial().login()
    bed.change(A=1, B=1, C=2)
    router.wait_channels("state", dict.fromkeys("ABC", "running"))
    assert bed.spread(producer, 40) == {"A": 10, "B": 10, "C": 20}
    bed.change(more="[qmgr C]\nsuspended = yes", A=1, B=1, C=2)
    assert bed.spread(producer, 40) == {"A": 20, "B": 20}
    bed.change(more="[qmgr A]\ndrained = yes", A=1, B=1, C=1)
    assert bed.spread(producer, 40) == {"B": 20, "C": 20}
    router.wait_channels("connections", {"A": 0, "B": 1, "C": 1})
    bed.change("order = sideways", A=1)
    assert bed.spread(producer, 40) == {"B": 20, "C": 20}
    assert "line 3: order must be" in wait_for("the refusal", lambda: router.status().get("rules_refused"))

    bed.b.answering.clear()
    producer.send(*(message(number, receipt=number) for number in range(2)))
    bed.b.wait_bodies(71)
    bed.change(C=1)
    bed.b.answering.set()
    assert producer.receipts(2) == ["0", "1"]
    router.wait_channels("standing", {"C": "in service"})
    assert bed.spread(producer, 40) == {"C": 40}
    router.process.terminate()
    assert "the router is stopping" in producer.refusal()["message"]
    notices.expect(router, "1331 1320 1331 1321 1331 1330 1312 1312 1331 1302; 1322")
    assert router.notices()[0].id == "MQHA1301I"


@pytest.mark.core
def test_binding_on_open_and_transactions_stay_with_one_queue_manager(bed):
    bed.start(more="[queue OPEN@A]\ndefbind = open\n[queue OPEN@B]\ndefbind = open\n[queue ONLY@B]\n")
    first, second = bed.dial().login(), bed.dial().login()
    assert (bed.spread(first, 5, "OPEN"), bed.spread(second, 5, "OPEN")) == ({"A": 5}, {"B": 5})
    assert bed.spread(first, 4) == {"A": 2, "B": 2}

    first.send(frame("BEGIN", transaction="t"), *(message(number, transaction="t") for number in range(3)),
               frame("COMMIT", transaction="t", receipt="c"),
               frame("BEGIN", transaction="t"), frame("ABORT", transaction="t", receipt="empty"))
    assert first.receipts(2) == ["c", "empty"]
    assert [[got.command for got in broker.frames if got.headers.get("transaction") == "t"]
            for broker in (bed.a, bed.b)] == [["BEGIN", "SEND", "SEND", "SEND", "COMMIT"], []]
    first.send(frame("BEGIN", transaction="t"), message(1, "OPEN", transaction="t"),
               message(2, "ONLY", transaction="t"), frame("COMMIT", transaction="t"))
    assert "A does not host ONLY, and the transaction stays" in first.refusal()["message"]
    assert [got.command for got in bed.a.frames].count("COMMIT") == 1

    bed.change(more="[queue OPEN@A]\n", A=1)
    second.send(message(1, "OPEN"))
    assert "bound to a channel that has been removed" in second.refusal()["message"]


def test_a_restart_with_good_rules_ends_their_alarm(bed):
    first = bed.start()
    bed.change("order = sideways", A=1)
    first.stop()
    said = [notice.id for notice in bed.start().notices()]
    assert said[-4:] == ["MQHA1330E", "MQHA1302I", "MQHA1331I", "MQHA1301I"]


def test_each_refusal_names_its_cause(bed):
    bed.start("max_frame = 2000", "[queue OFF@A]\nput = disabled\n")
    for frames, cause in [
        ([message(1, "OFF", receipt="r")], "refused at step 1"),
        ([message(b"x" * 500000, receipt="r")], "over the limit of 2000 bytes"),
        ([b"SEND\nreceipt:r\ncontent-length:2000\n\n"], "over the limit of 2000 bytes"),
        ([message("poison", receipt="r")], "reports an error\\c not allowed"),
        ([frame("SUBSCRIBE", destination="/queue/Q", id=1, receipt="r")], "producers only"),
        ([frame("SEND", receipt="r")], "needs a destination"),
        ([message(1, transaction="t", receipt="r")], "has not begun"),
        ([frame("BEGIN", transaction=number) for number in range(16)] +
         [frame("BEGIN", transaction="t", receipt="r")], "at most 16"),
    ]:
        with bed.dial().login() as producer:
            producer.send(message("before", receipt="before"), *frames)
            assert producer.expect("RECEIPT").headers["receipt-id"] == "before"
            error = producer.refusal()
            assert cause in error["message"] and error["receipt-id"] == "r"
    for opening, cause in [(b"AMQP\0\0\x09\x01", "not STOMP"), (message(1), "must be CONNECT"),
                           (frame("CONNECT"), "STOMP 1.2 and 1.1"),
                           (frame("STOMP", accept_version="1.2", heart_beat="x"), "two numbers")]:
        with bed.dial() as producer:
            producer.send(opening)
            assert cause in producer.refusal()["message"]

    bed.change("max_clients = 1", A=1)
    wait_for("the clients to be gone", lambda: bed.router.status()["clients"] == 0)
    quiet = bed.dial().login(heart_beat="500,500")
    assert "limit of 1 clients" in bed.dial().refusal()["message"]
    assert quiet.connected.headers["heart-beat"] == "1000,1000"
    assert "heart-beats in a row" in quiet.refusal()["message"] and quiet.beats > 0


def test_connections_that_never_log_in_keep_no_producer_out(bed):
    bed.start("max_clients = 2")
    before = bed.dial().login()
    crowd = [bed.dial() for _ in range(100)]
    assert "have not logged in" in crowd[0].refusal()["message"]
    after = bed.dial().login()
    for producer in before, after:
        assert bed.spread(producer, 2) == {"A": 1, "B": 1}
    crowd[-1].send(frame("CONNECT", accept_version="1.2"))
    assert "limit of 2 clients" in crowd[-1].refusal()["message"]
