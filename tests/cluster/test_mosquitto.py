"""Mosquitto on the pair. test_mosquitto_local.py has what needs no lab."""

from contextlib import suppress
from functools import partial

import pytest

from harness import Load, wait_for
from harness.brokers import PACKAGES, Mosquitto
from harness.configuration import add_lines, give_certificate, logins_required
from harness.inventory import SPARE, SPARE_FLOATING, report
from harness.load import BrokerError

pytestmark = pytest.mark.lab(packages=PACKAGES)

PORT = 7000
SLOW = 300
VOLUME = f"/var/lib/mqha/volumes/{SPARE}"
connect = partial(Mosquitto.connect, SPARE_FLOATING, PORT)


def create(pair, size):
    """It prefers neither node, so that it moves only when it is made to."""
    said = pair.a.run(f"mqha create {SPARE} --broker Mosquitto --size {size} --port {PORT} && "
                      f"mqha prefer {SPARE} --none && mqha address add {SPARE} {SPARE_FLOATING} eth0",
                      timeout=SLOW)
    pair.wait_normal(SPARE, primary=pair.a, timeout=SLOW)
    return said.stdout


def takes(topic, body, **options):
    with suppress(BrokerError), connect(**options) as client:
        client.send(topic, body)
        return True


def answers():
    with connect():
        return True


def assert_holds(topic, bodies):
    """A crash may repeat some."""
    wait_for("Mosquitto to answer", answers, SLOW)
    missing = set(bodies)
    with connect() as client:
        for body in client.receive(topic):
            missing.discard(body)
            if not missing:
                return


def test_tls_logins_retained_messages_and_sessions_through_a_move_and_a_power_cut(pair, tmp_path):
    with logins_required(pair):
        assert "syncs each message" in create(pair, "256M")
        authority = give_certificate(pair.a, tmp_path)
        add_lines(pair.a, "certfile ${files}/server.crt\r\nkeyfile ${files}/server.key\r\n"
                          "listener 7001 127.0.0.1\r\nautosave_interval 2\r\n")
        pair.a.run(f"mqha apply {SPARE}")
        assert "Loss window" not in pair.a.status(SPARE)
        wait_for("the URIs to be for TLS",
                 lambda: pair.b.run(f"mqha uri {SPARE} --interface eth0").stdout.split(),
                 until=lambda uris: uris == [f"mqtts://{node.address()}:{PORT}" for node in (pair.b, pair.a)])

        login = "mqha", pair.a.run(f"mqha password {SPARE}").stdout.strip()
        secure = {"login": login, "authority": authority}
        assert not takes("state", "refused", login=login)
        assert not takes("state", "refused", authority=authority)
        with connect(**secure) as client:
            client.send("state", "kept", retain=True)
        with Load(SPARE_FLOATING, PORT, rate=20, timeout=5, dial=0.5, limit=2400,
                  connector=partial(Mosquitto.connect, **secure)) as load:
            pair.a.run(f"mqha move {SPARE} {pair.b.host_name}", timeout=SLOW)
            pair.wait_normal(SPARE, primary=pair.b)
            load.wait_progress(count=50)
            pair.b.power_off()
            load.wait_progress()
            load.stop()
            load.assert_nothing_lost()
        with connect(**secure) as client:
            assert client.retained("state") == "kept"
        pair.b.power_on()
        pair.wait_normal(SPARE, primary=pair.a)
        assert report(pair.a, SPARE)["warnings"] == []


def test_a_session_that_no_save_has_seen_survives_a_power_cut(pair):
    create(pair, "256M")
    add_lines(pair.a, "autosave_interval 0\n")
    pair.a.run(f"mqha apply {SPARE}")
    with connect() as client:
        client.declare("unsaved")
        client.send("unsaved", "before")
    pair.a.power_off()
    wait_for("the other node to take a message", lambda: takes("unsaved", "after"), SLOW)
    assert_holds("unsaved", ["before", "after"])


def test_a_volume_that_messages_fill(pair):
    create(pair, "64M")
    bodies = []
    with pytest.raises(BrokerError), connect() as client:
        client.declare("backlog")
        for number in range(300):
            body = str(number).ljust(250_000)
            client.send("backlog", body)
            bodies.append(body)
    assert len(bodies) > 20
    pair.a.run(f"mqha move {SPARE} {pair.b.host_name}", timeout=SLOW)
    assert_holds("backlog", bodies)
    wait_for("messages to be taken again", lambda: takes("backlog", bodies[0]))


def test_a_power_cut_on_a_volume_that_something_else_fills(pair):
    create(pair, "64M")
    add_lines(pair.a, "autosave_interval 0\n")
    pair.a.run(f"mqha apply {SPARE}")
    bodies = [str(number) for number in range(100)]
    with connect() as client:
        client.declare("crowded")
        for body in bodies:
            client.send("crowded", body)
    pair.a.run(f"dd if=/dev/zero of={VOLUME}/filler bs=64k; sync", timeout=SLOW)
    assert not takes("crowded", "refused")
    pair.a.power_off()
    assert_holds("crowded", bodies)
    pair.b.run(f"rm {VOLUME}/filler")
    wait_for("messages to be taken again", lambda: takes("crowded", "again"))
