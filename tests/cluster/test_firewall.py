"""Every scenario runs behind the lab's firewall. These show that it is there, and what `mqha ports` opens."""

import json
import shlex
import socket

import pytest

from harness import PORT, QM, wait_for
from harness.inventory import SPARE_PORT, await_output, create, delete, store
from harness.web import PORT as WEB_PORT, web_service
from mqlab import firewall, group, network
from mqlab.network import Cable

pytestmark = pytest.mark.firewall(True)

LISTEN = ("import socket, sys; held = [socket.create_server(('', int(port))) for port in sys.argv[1:]]; "
          "print('listening', flush=True); sys.stdin.read()")
DIAL = "import socket, sys; socket.create_connection((sys.argv[1], int(sys.argv[2])), 1)"
LAST_REPLICATION_PORT = 7863


def flows(node, purpose):
    return [flow for flow in json.loads(node.run("mqha ports --json").stdout) if flow["purpose"] == purpose]


def client_reaches(node, port):
    try:
        with network.entered():
            socket.create_connection((node.address(), port), 1).close()
    except TimeoutError:
        return False
    return True


def node_reaches(node, address, port):
    result = node.run(f"python3 -c {shlex.quote(DIAL)} {address} {port}", check=False)
    assert result.status == 0 or "timed out" in result.stderr, result
    return result.status == 0


@pytest.mark.core
def test_only_what_mqha_ports_prints_gets_through(pair):
    a, b = pair.nodes
    [clients] = flows(b, f"clients of {QM}")
    assert (clients["direction"], clients["protocol"], clients["ports"]) == ("in", "tcp", str(PORT))
    assert [(flow["interface"], flow["source_address"], flow["destination_address"], flow["ports"])
            for flow in flows(a, "replication") if flow["direction"] == "out"] == \
        [("eth21", a.address("eth21"), b.address("eth21"), f"7800-{LAST_REPLICATION_PORT}")]
    assert f"replication in eth21 {b.address('eth21')} {a.address('eth21')} tcp 7800-7863" in \
        " ".join(a.run("mqha ports").stdout.split())
    assert [(flow["direction"], flow["interface"], flow["protocol"], flow["ports"])
            for flow in flows(a, "encrypted replication")] == \
        [("in", "eth21", "esp", None), ("out", "eth21", "esp", None)]
    assert [(flow["direction"], flow["ports"], flow["only_if"])
            for flow in flows(a, "disaster recovery")] == \
        [("in", "7793", "one is linked"), ("out", "7793", "one is linked")]

    outside = network.own_cable("eth0").address
    with network.entered():
        server = socket.create_server((outside, 0))
    with server, b.open(f"python3 -c {shlex.quote(LISTEN)} {SPARE_PORT} {LAST_REPLICATION_PORT}") as program:
        await_output(program, "listening")

        def others():
            return [client_reaches(b, SPARE_PORT), node_reaches(a, b.address("eth13"), LAST_REPLICATION_PORT),
                    node_reaches(a, outside, server.getsockname()[1])]

        wait_for("a port of the range", lambda: node_reaches(a, b.address("eth21"), LAST_REPLICATION_PORT))
        assert others() == [False] * 3
        assert (Cable(b.number, "eth0").tap, "tcp", SPARE_PORT) in firewall.dropped()
        with firewall.lifted():
            wait_for("the same to pass without it", others, until=all)


@pytest.mark.lab(witness=True)
def test_the_rules_follow_queue_managers_the_web_service_and_the_witness(pair):
    a, witness = pair.a, pair.witness
    create(a)
    store(a, "through the firewall")
    delete(a)
    assert not client_reaches(a, SPARE_PORT)

    assert flows(a, "mqha-web") == []
    with web_service(a):
        wait_for("the web service", lambda: client_reaches(a, WEB_PORT))
    assert not client_reaches(a, WEB_PORT)

    assert [flow["destination_address"] for flow in flows(a, "witness")] == group.witness_addresses(witness)
    assert {(flow["direction"], flow["ports"]) for flow in json.loads(witness.run("mqha ports --json").stdout)
            if flow["ports"]} == {("in", "7791")}
    a.run("mqha witness remove")
    assert [flow["destination_address"] for flow in flows(a, "witness")] == [None]
    group.join_witness(witness, a)
    pair.wait_witnessed()
    assert not node_reaches(a, pair.b.address("eth13"), 7791)
