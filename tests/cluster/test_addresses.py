"""Floating addresses of both families on one queue manager."""

import shlex

import pytest

from harness import FLOATING, QM, Load, Node, Pair, wait_for
from harness.announcements import listening
from harness.consumer import IdleConsumer
from harness.faults import judge
from harness.inventory import SPARE_FLOATING, Exit, broker_pid, refused, report
from mqlab.network import Cable, own_cable

FLOATING6 = "fd77::100"
ALL = [FLOATING, SPARE_FLOATING, FLOATING6]
CLIENTS6 = own_cable("eth0").address6


def own_address6(node: Node) -> str:
    return Cable(node.number, "eth0").address6


def held(node: Node) -> list[str]:
    shown = node.run("ip -oneline address show dev eth0").stdout
    return [address for address in ALL if f" {address}/{128 if ':' in address else 32} " in shown]


def wait_configured(pair: Pair, addresses: list[str]) -> None:
    __tracebackhide__ = True
    for node in pair.nodes:
        wait_for(f"{node} to list {addresses}", lambda: [one["address"] for one in report(node)["addresses"]],
                 until=lambda listed: listed == addresses)


def wait_serving(primary: Node, load: Load) -> None:
    """It answers at every address, and still speaks to the clients from its own."""
    __tracebackhide__ = True
    wait_for(f"{primary} to hold every address", lambda: held(primary), until=lambda found: found == ALL)
    for address in ALL:
        load.wait_progress(at=address)
    assert f" src {own_address6(primary)} " in primary.run(f"ip route get {CLIENTS6}").stdout


@pytest.mark.core
def test_clients_of_both_families_follow_a_move_and_a_power_cut(pair: Pair) -> None:
    a, b = pair.nodes
    pid = broker_pid(a)
    b.run(f"mqcli sethaint -m {QM} -a -f {SPARE_FLOATING} -l eth0")
    assert f" {FLOATING6} " in a.run(f"mqha address add {QM} FD77:0:0::0100 eth0").stdout
    a.run(f"mqcli sethaint -m {QM} -a -f '[{FLOATING6}]' -l eth0")  # the same again
    wait_configured(pair, ALL)
    assert broker_pid(a) == pid

    with Load(FLOATING6, also=[FLOATING, SPARE_FLOATING]) as load, IdleConsumer(FLOATING6) as consumer, \
            listening(FLOATING6) as announcements:
        wait_serving(a, load)
        consumer.wait_known(b)
        connections = len(consumer.connected)
        a.run(f"mqha move {QM} {b.host_name}")
        pair.wait_normal(primary=b)
        wait_serving(b, load)
        assert held(a) == []
        announcements.wait_repeated(b)
        consumer.wait_connections(connections + 1)

        consumer.wait_known(a)
        connections, announced = len(consumer.connected), announcements.count(a)
        b.power_off()
        wait_serving(a, load)
        announcements.wait_repeated(a, announced + 3)
        consumer.wait_connections(connections + 1)

        b.power_on()
        judge(pair, load)
        assert held(b) == []

    a.run(f"mqha address remove {QM} fd77:0000:0:0:0:0:0:100")
    a.run(f"mqcli sethaint -m {QM} -d -f {SPARE_FLOATING}")
    wait_configured(pair, [FLOATING])
    assert held(a) == [FLOATING]


@pytest.mark.core
def test_ipv6_addresses_that_cannot_float_are_refused(pair: Pair) -> None:
    a, b = pair.nodes
    for address, interface, code, phrase in (
            ("fe80::100", "eth0", Exit.USAGE, "link-local"),
            ("ff02::1", "eth0", Exit.USAGE, "multicast"),
            ("::1", "eth0", Exit.USAGE, "loopback"),
            ("::", "eth0", Exit.USAGE, "unspecified"),
            (f"::ffff:{SPARE_FLOATING}", "eth0", Exit.USAGE, f"write it as {SPARE_FLOATING}"),
            (f"{FLOATING6}/64", "eth0", Exit.USAGE, "no prefix length"),
            ("fd78::100", "eth0", Exit.USAGE, "not a host address in the subnet"),
            ("fd77::", "eth0", Exit.USAGE, "not a host address in the subnet"),
            (FLOATING6, "eth13", Exit.USAGE, "no global IPv6 address"),
            (own_address6(b).upper(), "eth0", Exit.REFUSED, f"in use by appliance {b.host_name}"),
            (CLIENTS6, "eth0", Exit.REFUSED, "in use by another machine")):
        refused(a, f"mqha address add {QM} {shlex.quote(address)} {interface}", code, phrase)
    refused(a, f"mqha address remove {QM} {FLOATING6}", Exit.NOT_FOUND, "no such floating address")
    wait_configured(pair, [FLOATING])
