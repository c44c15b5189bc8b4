"""A link can fail in other ways than a pulled cable, and each is as safe."""

import pytest

from harness import Load
from harness.faults import HEARTBEATS, REPLICATION, UNREPLICATED, drbd_disk, stays_secondary


def in_node(do, undo):
    def run(pattern, node, links):
        for link in links:
            node.run(pattern.format(link=link, address=node.address(link)))

    return lambda node, links: run(do, node, links), lambda node, links: run(undo, node, links)


ONE_WAY = (lambda node, links: node.cut(*links, one_way=True), lambda node, links: node.heal(*links))
LINK_DOWN = in_node("ip link set {link} down", "ip link set {link} up")
NO_ADDRESS = in_node("ip address del {address}/24 dev {link}", "ip address add {address}/24 dev {link}")

each_fault = pytest.mark.parametrize("where, fault", [
    pytest.param("a", ONE_WAY, id="primary-unheard"),
    pytest.param("b", ONE_WAY, id="secondary-unheard"),
    pytest.param("a", LINK_DOWN, id="link-down"),
    pytest.param("a", NO_ADDRESS, id="address-removed"),
])


def judge(pair, load):
    pair.wait_online()
    pair.wait_normal(primary=pair.a)
    load.wait_progress()
    load.assert_nothing_lost()
    load.assert_one_writer()


@each_fault
def test_replication_fault_outdates_the_secondary(pair, where, fault):
    node, (inject, mend) = getattr(pair, where), fault
    with Load(also=pair.nodes) as load:
        inject(node, [REPLICATION])
        pair.a.wait_status(UNREPLICATED)
        load.wait_progress()
        assert drbd_disk(pair.b) == "Outdated"
        mend(node, [REPLICATION])
        judge(pair, load)


@each_fault
def test_heartbeat_fault_makes_no_second_primary(pair, where, fault):
    node, (inject, mend) = getattr(pair, where), fault
    with Load(also=pair.nodes) as load:
        inject(node, HEARTBEATS)
        pair.b.wait_status({"HA status": "Secondary appliance unavailable"})
        stays_secondary(pair.b)
        load.wait_progress()
        mend(node, HEARTBEATS)
        judge(pair, load)
