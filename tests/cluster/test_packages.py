"""The packages on machines that have no mqha, by the steps of docs/guide.md and docs/install.md."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pytest

from harness import FLOATING, Load, Node, Pair, wait_for
from harness.faults import SERVING
from harness.inventory import broker_pid, report
from harness.load import Client, connect
from harness.manual import GUIDE, PACKAGE_DIRECTORY, follow, steps
from harness.rig import Rig
from mqlab import firewall, packages

QM = "ORDERS"
FIRST, NEXT = "0.1.0", "0.1.1"
FORMING = ["Pair", "Add a witness", "Create a queue manager"]
SERVICES = "corosync pacemaker mqhad mqha-peer mqha-witness"
OWN_FILES = "/usr/bin/mqha /usr/bin/mqcli /usr/libexec/mqha /usr/lib/ocf/resource.d/mqha /usr/share/mqha"


class Site:
    """A bare lab as the machines of the guide's example."""

    def __init__(self, pair: Pair, kind: str) -> None:
        assert pair.witness
        self.pair, self.kind, self.witness = pair, kind, pair.witness
        self.machines = (*pair.nodes, pair.witness)
        self.release = pair.lab.state.options.release
        self.password = ""
        self._values = {"10.0.1.1": pair.a.address("eth13"), "10.0.1.2": pair.b.address("eth13"),
                        "192.0.2.100": FLOATING, "192.0.2.30": self.witness.address("eth13"), "10G": "128M",
                        "20G": "192M", "eno2": "eth13", "eno3": "eth17", "eno4": "eth21",
                        "valkey-cli": "redis-cli" if self.release == "bookworm" else "valkey-cli",
                        "valkey-server": "redis-server" if self.release == "bookworm" else "valkey-server"}
        for node in self.machines:
            node.run("rm -r /etc/mqha && vgrename mqha data && sync")

    def deliver(self, version: str, lint: bool = False) -> None:
        files = packages.build(self.release, self.kind, version, lint)
        for node in self.machines:
            packages.send(node, files, PACKAGE_DIRECTORY)

    def steps(self, heading: str, page: str = GUIDE) -> list[tuple[str, str]]:
        return steps(page, heading, self.kind, self._values)

    def pair_by_the_guide(self, firewalled: bool) -> None:
        a, b = self.pair.nodes
        follow(self.steps("Install"), a, b)
        for node in (a, b):
            assert_nothing_started(node)
        if firewalled:
            firewall.turn_on((a, b))
        commands = [step for heading in FORMING for step in self.steps(heading)]
        printed = follow(commands, a=a, b=b, w=self.witness)
        if firewalled:
            firewall.turn_on(self.machines)  # only now has the witness its package
        [self.password] = re.findall(r"^[0-9a-f]{32}$", printed, re.M)
        self.wait_well(primary=a)

    def wait_well(self, primary: Node) -> None:
        self.pair.wait_normal(QM, primary=primary)
        for node in self.pair.nodes:
            wait_for(f"{node} to see a record with no owner", lambda: report(node, QM)["witness"],
                     until=lambda record: record and record["recorded"] and not record["sole_owner"])

    @contextmanager
    def connect(self, *where: Any) -> Iterator[Client]:
        with connect(*where) as client:
            client.call("AUTH", self.password)
            yield client

    def survive_power_cut(self, load: Load) -> None:
        a, b = self.pair.nodes
        for node in self.machines:
            node.run("sync")  # rpm does not
        a.power_off()
        load.wait_progress()
        b.wait_status(SERVING, QM)
        load.assert_nothing_lost()
        a.power_on()
        self.wait_well(primary=a)
        load.wait_progress()


def assert_nothing_started(node: Node) -> None:
    states = node.run(f"systemctl is-active {SERVICES}", check=False).stdout.split()
    assert set(states) - {"failed"} == {"inactive"}
    assert node.run("find /etc/systemd/system/*.wants -name 'mqha*'").stdout == ""


def pid_of(node: Node, unit: str) -> int:
    return int(node.run(f"systemctl show -P MainPID {unit}").stdout)


def wait_current(node: Node, *units: str) -> None:
    """The services must run the programs that are installed now."""
    for unit in units:
        wait_for(f"{unit} on {node} to run the new program",
                 lambda: node.run(f"readlink /proc/{pid_of(node, unit)}/exe").stdout,
                 until=lambda program: program == f"/usr/libexec/mqha/{unit}\n")


def upgrade_one_at_a_time(site: Site, load: Load) -> None:
    a, b = site.pair.nodes
    site.deliver(NEXT)
    commands = site.steps("Upgrading")
    follow([step for step in commands if "mqha " not in step[1]], site.witness)
    wait_current(site.witness, "mqha-witness")
    for node in (b, a):
        site.wait_well(primary=a)
        cluster = [pid_of(node, unit) for unit in ("corosync", "pacemaker")]
        follow(commands, node)
        wait_current(node, "mqhad", "mqha-peer")
        assert [pid_of(node, unit) for unit in ("corosync", "pacemaker")] == cluster
        load.wait_progress()
    site.wait_well(primary=a)
    for node in site.machines:
        assert node.run("mqha --version").stdout == f"mqha {NEXT}\n"
    assert site.witness.run("test -e /usr/libexec/mqha/mqhad", check=False).status == 1


def replace_the_files_under_the_primary(site: Site, load: Load) -> None:
    """As an unattended upgrade would, with no suspension."""
    a = site.pair.a
    broker = broker_pid(a, QM)
    again = {"deb": "dpkg --install mqha{,-common}_*.deb",
             "rpm": "rpm --reinstall --nodeps mqha{,-common}-[0-9]*.rpm"}
    a.run(f"cd {PACKAGE_DIRECTORY} && {again[site.kind]}")
    wait_current(a, "mqhad", "mqha-peer")
    site.wait_well(primary=a)
    load.wait_progress()
    assert broker_pid(a, QM) == broker


def remove_and_install_again(site: Site, load: Load) -> None:
    a, b = site.pair.nodes
    kept = "md5sum /etc/mqha/mqha.conf /var/lib/mqha/{group,keys}.json && lvs -o lv_uuid data/mqha-ORDERS"
    before = {node: node.run(kept).stdout for node in (a, b)}
    follow(site.steps("Removing", "docs/install.md"), a)
    b.wait_status(SERVING, QM)
    load.wait_progress()
    load.stop()
    follow(site.steps("Removing", "docs/install.md"), b)
    for node in (a, b):
        if site.kind == "deb":
            node.run("dpkg --purge mqha mqha-common")
        assert node.run(f"ls -d {OWN_FILES}", check=False).stdout == ""
        assert_nothing_started(node)
        assert node.run(kept).stdout == before[node]

    follow(site.steps("Install")[:1], a, b)
    follow(site.steps("Installing again", "docs/install.md"), b, a)
    site.wait_well(primary=a)


@pytest.mark.parametrize("kind", [
    pytest.param("rpm", id="rpm", marks=pytest.mark.lab(bare=True, witness=True, packages=["rpm"])),
    *(pytest.param("deb", id=f"deb-{name}", marks=pytest.mark.lab(bare=True, witness=True, release=name))
      for name in ("trixie", "bookworm"))])
def test_packages_from_installation_through_upgrade_to_removal(rig: Rig, unpaired: Pair, kind: str) -> None:
    site = Site(unpaired, kind)
    packages.build(site.release, kind, NEXT)  # not under the load
    site.deliver(FIRST, lint=True)
    site.pair_by_the_guide(rig.firewalled)
    unpaired.a.run("test -x /usr/libexec/mqha/mqha-mosquitto && ldd /usr/libexec/mqha/mqha-mosquitto.so")
    with Load(connector=site.connect, also=unpaired.nodes, limit=1800) as load:
        site.survive_power_cut(load)
        upgrade_one_at_a_time(site, load)
        replace_the_files_under_the_primary(site, load)
        remove_and_install_again(site, load)
        load.assert_nothing_lost()
        load.assert_one_writer()
