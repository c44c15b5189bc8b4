"""Suspending safely, holding the fail-back, and the manual's patching, with its commands as they stand."""

import json
import re

import pytest

from harness import PORT, QM, Load, holds_for, wait_for
from harness.faults import (REPLICATION, SERVING, TAKEOVER_SECONDS, assert_one_broker, boot_id,
                            cut_replication, drbd_role, ids_of, judge, service_stopped)
from harness.inventory import SPARE, SPARE_FLOATING, SPARE_PORT, Exit, await_output, refused, report
from harness.manual import GUIDE, blocks

SQUAT = (f"import socket, sys; held = socket.create_server((str(), {PORT})); print('listening', flush=True); "
         "sys.stdin.read()")
OLDER = "MQHA1150W"


def stays_on(node):
    __tracebackhide__ = True
    holds_for(f"{node} is primary", lambda: drbd_role(node), TAKEOVER_SECONDS,
              that=lambda role: role == "Primary")


@pytest.mark.core
def test_suspend_refuses_what_would_stop_the_service_and_resume_can_hold(pair):
    a, b = pair.nodes
    with Load(also=pair.nodes) as load:
        with b.open(f'python3 -c "{SQUAT}"') as squatter:
            await_output(squatter, "listening")
            refused(a, "mqcli sethagrp -s", Exit.REFUSED, f"{b.host_name} could not take over {QM}",
                    f"port {PORT}", "--force")
        b.run("touch /boot/vmlinuz-99.1.0-1-amd64")
        assert_one_broker(load)
        a.run("mqha suspend")
        b.run("rm /boot/vmlinuz-99.1.0-1-amd64")
        refused(b, "mqha suspend", Exit.REFUSED, "it is suspended")

        mark = pair.mark()
        a.run("mqha resume --hold")
        pair.wait_normal(primary=b)
        for node in pair.nodes:
            assert node.status()["HA fail-back"] == f"Held; run 'mqha resume' on {a.host_name}"
        assert "which is held" in a.run(f"mqha prefer {QM}").stdout
        stays_on(b)
        assert f"{QM} is running on {a.host_name}" in a.run("mqha resume").stdout
        judge(pair, load)
    mark.expect(a, "MQHA1152I MQHA1153I", allow="*")
    assert not report(b)["fail_back_held"]
    wait_for("doctor to forget both faults", lambda: a.run("mqha doctor"))


def test_a_hold_outlasts_a_reboot_and_prevents_no_takeover(pair):
    a, b = pair.nodes
    with Load(also=pair.nodes) as load:
        a.run("mqha suspend && mqha resume --hold")
        a.reboot()
        pair.wait_normal(primary=b)
        assert report(a)["fail_back_held"]
        stays_on(b)
        wait_for("A to be promotable", lambda: report(b)["remote"]["eligible"])
        b.power_off()
        a.wait_status(SERVING)
        b.power_on()
        judge(pair, load)
        a.run("mqha resume")


def test_suspend_minds_the_copy_and_not_mqha_peer_and_can_be_forced(pair):
    a, b = pair.nodes
    with Load(also=pair.nodes) as load:
        with service_stopped(b, "mqha-peer"):
            a.run("mqha suspend")
        a.run("mqha resume")
        pair.wait_normal(primary=a)

        cut_replication(pair, load)
        refused(a, "mqha suspend", Exit.REFUSED, "Remote appliance unavailable")
        b.run("mqha suspend && crm_standby -v off")
        assert "cannot take over" in a.run("mqcli sethagrp -s --force").stderr
        a.heal(REPLICATION)
        a.run("mqha resume")
        judge(pair, load)


# Stand-ins for the packages that the page installs: real debs, with just enough in them for mqha to notice.
PACKAGES = r"""
set -eu
cd /root
pack() {
    mkdir -p tree/DEBIAN
    printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: lab\nDescription: stand-in\n' "$2" "$3" \
        >tree/DEBIAN/control
    dpkg-deb -Znone --build tree "$1.deb" >/dev/null
    rm -r tree
}
for each in old:1.0.0 new:2.0.0; do
    mkdir -p tree/opt/broker/bin
    for name in valkey-server redis-server; do
        if path=$(command -v $name); then cp -L "$path" tree/opt/broker/bin/$name; fi
    done
    pack "broker-${each%:*}" lab-broker "${each#*:}"
    mkdir -p tree/opt/witness
    echo "$each" >tree/opt/witness/release
    pack "mqha-witness-${each%:*}" lab-witness "${each#*:}"
done
release=99.1.0-1-amd64
mkdir -p tree/boot tree/usr/lib/modules/$release
touch tree/boot/vmlinuz-$release
echo kernel/drivers/block/drbd/drbd.ko >tree/usr/lib/modules/$release/modules.builtin
pack linux-image-new linux-image-new 1
dpkg --install broker-old.deb mqha-witness-old.deb >/dev/null
sync
"""


def procedures():
    """By heading, each command of the runbooks and of the guide's patching, with its machine."""
    patching = [block for block in blocks(GUIDE) if block[0] in ("The kernel", "Stopping everything")]
    return {heading: re.findall(r"^([abw])# (.+?)(?:  +#.*)?$", code, re.M)
            for heading, _, code in patching + blocks("docs/runbooks.md")}


def follow(pair, commands):
    """Gives all that was printed. As the page says, a machine that reboots is given time to rejoin."""
    said = ""
    for machine, command in commands:
        node = {"a": pair.a, "b": pair.b, "w": pair.witness}[machine]
        if command == "reboot":
            node.reboot()
            if node is not pair.witness:
                wait_for(f"{node} to rejoin", lambda: node.run("mqha group").stdout, 120,
                         until=lambda seen: "This Appliance: Standby" in seen)
        elif command == "mqha doctor":
            said += wait_for(f"doctor on {node}", lambda: node.run(command), 120).stdout
        else:
            said += node.run(f"cd /root && DEBIAN_FRONTEND=noninteractive {command.replace('ORDERS', SPARE)}",
                             timeout=300).stdout
    return said


def release_on(node, package):
    return node.run(f"dpkg-query --show --showformat='${{Version}}' {package}", check=False).stdout


def wait_recorded(node, version):
    wait_for(f"the store to record {version}",
             lambda: json.loads(node.run(f"cat /var/lib/mqha/volumes/{SPARE}/broker-release.json").stdout),
             until=lambda record: record["version"] == version)


@pytest.mark.lab(witness=True)
def test_the_runbook_under_load(pair):
    a, b, witness = pair.a, pair.b, pair.witness
    pair.spoil()
    pair.lab.each(lambda node: node.run("bash", stdin=PACKAGES))
    a.run(f"mqha create {SPARE} --size 64M --port {SPARE_PORT} --home /opt/broker && "
          f"mqha address add {SPARE} {SPARE_FLOATING} eth0")
    wait_recorded(a, "1.0.0")
    steps, mark = procedures(), pair.mark()
    with Load(SPARE_FLOATING, SPARE_PORT, rate=10, limit=1800) as load:
        def run(heading):
            said = follow(pair, steps.pop(heading))
            for name in (QM, SPARE):
                pair.wait_normal(name, primary=a)
            load.wait_progress()
            load.assert_nothing_lost()
            return said

        boots = [boot_id(node) for node in pair.nodes]
        run("The kernel")
        assert [release_on(node, "linux-image-new") for node in pair.nodes] == ["1", "1"]
        assert not set(boots) & {boot_id(node) for node in pair.nodes}
        run("An older kernel")
        assert a.run("ls /boot/vmlinuz-99*", check=False).status != 0

        assert "Held; run 'mqha resume'" in run("Patching a broker")
        wait_recorded(a, "2.0.0")
        assert all(OLDER not in ids_of(mark.since(node)) for node in pair.nodes)

        going_back = steps["An older broker"]
        forced = going_back.index(("a", "mqha suspend --force"))
        accepted = going_back.index(("a", "mqha clean ORDERS"))
        follow(pair, going_back[:forced])
        refused(a, "mqha suspend", Exit.REFUSED, "1.0.0, older than", "2.0.0")
        for node, commands in ((b, going_back[forced:forced + 1]), (a, going_back[forced + 1:accepted])):
            follow(pair, commands)
            wait_for(f"the warning on {node}", lambda: node.status(SPARE)["Older broker"],
                     until=lambda text: "1.0.0 was started on a store that 2.0.0 has opened" in text)
        del going_back[:accepted]
        run("An older broker")
        wait_recorded(a, "1.0.0")
        for node in pair.nodes:
            assert [each.id for each in mark.expect(node, "MQHA1150W MQHA1151I", allow="*")].count(OLDER) == 1
            assert report(node, SPARE)["older_broker"] is None

        brokers = {ack.broker for ack in load.acked}
        run("Patching the witness")
        assert release_on(witness, "lab-witness") == "2.0.0"
        run("An older witness")
        assert release_on(witness, "lab-witness") == "1.0.0"
        assert {ack.broker for ack in load.acked} == brokers

        run("Stopping everything")
        load.assert_one_writer()
    assert steps == {}, "the page has commands that were not run"
