"""What a node runs short of, or gets late: memory, space, addresses, devices, its name and the time."""

import pytest

from harness import FLOATING, PORT, QM, Load, holds_for, wait_for
from harness.configuration import add_lines
from harness.faults import (HEARTBEATS, REPLICATION, RESOURCE, SERVING, assert_one_broker, holds_floating,
                            judge, stop_replica)
from harness.inventory import SPARE, SPARE_PORT, broker_pid, create, store
from harness.load import connect

CGROUPS = "/sys/fs/cgroup/system.slice/mqha-brokers.service"
BROKER = f"{RESOURCE}-broker"
DAEMONS = "systemctl show -P MainPID corosync pacemaker mqhad mqha-peer"
NO_FAILURE = {"HA failed action": ""}


def oom_score(node, pid):
    return int(node.run(f"cat /proc/{pid}/oom_score_adj").stdout)


def fill(node, directory):
    """To the last block. A tmpfs is shrunk first, to spare the node's memory."""
    node.run(f"cd {directory} && if [ $(stat -f -c %T .) = tmpfs ]; then "
             "mount -o remount,size=$(($(df -k --output=used . | tail -1) + 1024))k $PWD; "
             "else fallocate -l $(($(stat -f -c '%a * %S' .))) ballast; "
             "fallocate -l $(($(stat -f -c '%f * %S' .))) more-ballast; fi; true")
    assert "No space left" in node.run(f"cat /dev/zero >{directory}/filler", check=False).stderr


@pytest.mark.core
def test_a_broker_that_is_killed_for_memory_restarts_alone(pair):
    a = pair.a
    create(a)
    pair.wait_normal(SPARE, primary=a)
    a.run("systemctl daemon-reload")
    daemons, victim = a.run(DAEMONS).stdout.split(), broker_pid(a, SPARE)
    assert [oom_score(a, pid) for pid in (*daemons, victim)] == [-500, -500, -500, -500, 0]
    cgroup = f"{CGROUPS}/{SPARE}.{victim}"
    assert a.run(f"cat {cgroup}/cgroup.procs").stdout.split() == [str(victim)]

    mark = pair.mark()
    with Load() as load:
        a.run(f"echo 0 >{cgroup}/memory.max", check=False)
        said = mark.expect(a, "MQHA1020E", allow="*")
        [failure] = [notice for notice in said if notice.id == "MQHA1020E"]
        assert SPARE in failure.text and "lack of memory" in failure.text
        store(a, "served again")
        wait_for("the empty cgroup to go", lambda: a.run(f"test ! -e {cgroup}"))
        load.wait_progress()
    assert_one_broker(load)
    assert a.run(DAEMONS).stdout.split() == daemons


@pytest.mark.lab(witness=True)
def test_a_node_with_run_and_root_full_takes_over_and_records_that_it_is_behind(pair):
    pair.spoil()
    a, b = pair.nodes
    b.run("mountpoint /run/mqha")
    wait_for("the reserve", lambda: b.run("test -e /var/lib/mqha/reserve/255"))
    with Load(also=pair.nodes) as load:
        fill(b, "/run")
        fill(b, "/var/lib")
        a.cut(REPLICATION)
        wait_for("the mark", lambda: b.run(f"test -s /var/lib/mqha/qm/{QM}.behind"))
        load.wait_progress()
        b.run("rm /run/filler /var/lib/filler /var/lib/*ballast")
        a.heal()
        judge(pair, load)
        pair.wait_witnessed()

        fill(b, "/run")
        fill(b, "/var/lib")
        a.power_off()
        wait_for("B to have the address", lambda: holds_floating(b))
        load.wait_progress()
        load.assert_nothing_lost()


@pytest.mark.lab(witness=True)
def test_a_primary_that_is_cut_off_and_can_write_no_mark_drops_its_address(pair):
    pair.spoil()
    a, b = pair.nodes
    fill(a, "/run/mqha")
    with a.start("while :; do cat /dev/zero >>/run/mqha/filler 2>&-; sleep 0.1; done"):
        a.cut(*HEARTBEATS, REPLICATION)
        b.wait_status(SERVING)
        wait_for("A to drop the address", lambda: not holds_floating(a))
        holds_for("no monitor puts it back", lambda: not holds_floating(a), 12)


@pytest.mark.parametrize("renamed", [False, True], ids=["same-name", "renamed"])
def test_late_addresses_are_waited_for(pair, renamed):
    b = pair.b

    def change(verb, link):
        b.run(f"ip address {verb} {b.address(link)}/24 dev {link}")

    b.run("systemctl stop pacemaker corosync")
    change("del", HEARTBEATS[0])
    change("del", REPLICATION)
    if renamed:
        pair.spoil()
        b.run("hostname renamed.example.test")
    b.run("systemctl start --no-block pacemaker")
    if renamed:
        wait_for("Corosync to wait", lambda: b.run("pgrep -f 'mqha-worker before-corosyn[c]'"))
        change("add", HEARTBEATS[0])
    pair.wait_online()
    wait_for("the replica to start",
             lambda: "disk:Outdated" in b.run(f"drbdsetup events2 --now {RESOURCE}").stdout)
    if not renamed:
        change("add", HEARTBEATS[0])
    change("add", REPLICATION)
    pair.wait_normal(primary=pair.a)
    assert b.status().shows(NO_FAILURE)
    if renamed:
        with Load() as load:
            pair.a.power_off()
            b.wait_status(SERVING)
            load.wait_progress()
            load.assert_nothing_lost()


def test_a_late_volume_group_needs_no_clean(pair):
    b = pair.b
    stop_replica(b)
    wait_for("the volume to be let go", lambda: b.run(f"lvchange --yes --activate n mqha/{RESOURCE}"))
    b.run("vgrename mqha away && crm_standby -v off")
    b.wait_status({"HA blocked location": "This appliance"})
    b.run("vgrename away mqha")
    pair.wait_normal(primary=pair.a)
    b.wait_status(NO_FAILURE)


def test_a_port_that_is_freed_needs_no_clean(pair):
    a, b = pair.nodes
    a.run(f"mqha stop {QM}")
    with a.open(f"exec python3 -c 'import socket; held = socket.create_server((\"\", {PORT})); input()'"):
        wait_for("the port to be taken", lambda: a.run(f"ss -Hltn sport = {PORT}").stdout)
        a.run(f"crm_resource --resource {BROKER} --meta --delete-parameter target-role")
        a.wait_status({"HA blocked location": "This appliance"})
        b.wait_status(SERVING)
    pair.wait_normal(primary=a)
    a.wait_status(NO_FAILURE)


def test_a_late_interface_gets_its_floating_address(pair):
    pair.spoil()
    a = pair.a
    stop_replica(pair.b)
    a.run(f"crm_resource --resource {BROKER} --set-parameter addresses "
          f"--parameter-value '{FLOATING}@eth0 10.77.2.100@late' && crm_resource --wait")
    a.run("ip link set eth17 down && ip link set eth17 name late && ip link set late up")
    wait_for("the address", lambda: " 10.77.2.100/32" in a.run("ip -oneline address show late").stdout)
    a.wait_status(SERVING | NO_FAILURE)


def test_a_floating_address_that_is_removed_comes_back_without_a_monitor(pair):
    a = pair.a
    a.run("crm_attribute --name maintenance-mode --update true && crm_resource --wait")
    a.run(f"ip address del {FLOATING}/32 dev eth0")
    wait_for("the address", lambda: holds_floating(a))
    a.run("crm_attribute --name maintenance-mode --delete")
    pair.wait_normal(primary=a)


def test_a_move_needs_no_common_time(pair):
    """Each node orders one while the other's clock is ahead, since either may be Pacemaker's controller."""
    pair.spoil()
    for here, there, hours in ((pair.a, pair.b, 1), (pair.b, pair.a, 2)):
        there.run(f"date --set '+{hours} hours'")
        here.run(f"mqha move {QM} {there.host_name}")
        pair.wait_normal(primary=there)


def test_a_broker_that_says_that_it_is_full_is_announced_and_left_alone(pair):
    mark = pair.mark()
    with connect(FLOATING) as client:
        client.call("CONFIG", "SET", "maxclients", 1)
        mark.expect(pair.a, "MQHA1176W")
        client.call("CONFIG", "SET", "maxclients", 10000)
    mark.expect(pair.a, "MQHA1176W MQHA1177I")


def test_a_stand_alone_broker_may_not_listen_on_loopback_alone(pair):
    a = pair.a
    a.run(f"mqha create {SPARE} --standalone --size 64M --port {SPARE_PORT}")
    add_lines(a, "bind 127.0.0.1\n")
    result = a.run(f"mqha apply {SPARE}", check=False)
    assert result.status == 1 and "answers on loopback, but not where clients connect" in result.stderr
    store(a, "served as before")
