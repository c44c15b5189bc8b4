"""With a witness, at most one node completes writes and the pair never becomes Partitioned.

No `expect` here allows the notice of Partitioned, so each of them also asserts its absence.
"""

import json
import re
import secrets

import pytest

from harness import QM, Load, Mark, wait_for
from harness.faults import (HEARTBEATS, PASSING, REPLICATION, RESOURCE, SERVING, SUSPENDING, WHY,
                            acknowledges_nothing, assert_one_broker, boot_id, cut_replication, drbd_role,
                            holds_floating, judge, service_stopped, snapshots, stays_secondary, wait_says)
from harness.inventory import Exit, await_output, broker_pid, refused
from harness.witness import (PASSING_WITH_WITNESS, PORT, SERVICE, STATE, behind_firewall, pairs, wait_owner,
                             wait_witness)
from mqlab import group, network

pytestmark = pytest.mark.lab(witness=True)

PEER_PORT = 7790
ALONE = {"HA status": "Secondary appliance unavailable"}


def judge_witnessed(pair, load, mark, primary=None, allow=""):
    judge(pair, load, primary)
    pair.wait_witnessed()
    for node in pair.nodes:
        mark.expect(node, "", allow=f"{PASSING_WITH_WITNESS} {allow}")


def add_command(addresses, secret):
    return f"echo {secret} | mqha witness add {addresses} --secret-file -"


def wait_ended(node, pid):
    wait_for(f"process {pid} on {node} to end", lambda: node.run(f"kill -0 {pid}", check=False).status)


def test_primary_loses_power(pair):
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        pair.a.power_off()
        load.wait_progress()
        mark.expect(pair.b, "3906; 3902", allow=PASSING)
        wait_says(pair.b, "HA witness", f"the sole owner is {pair.b.host_name}")
        (served,) = pairs(pair.witness)
        assert {node["name"]: node["sole_owner_of"] for node in served["nodes"]} == {
            pair.a.host_name: 0, pair.b.host_name: 1}
        load.assert_nothing_lost()
        pair.a.power_on()
        judge_witnessed(pair, load, mark)


IDLERS = """
import collections, socket, sys, time
held = collections.deque(maxlen=700)
while True:
    try:
        held.append(socket.create_connection((sys.argv[1], int(sys.argv[2])), 1))
    except OSError:
        time.sleep(0.1)
    if len(held) == held.maxlen:
        open(sys.argv[3], "w").close()
        time.sleep(0.02)
"""


def test_takeover_while_idle_connections_fill_the_ports(pair):
    """They come from the nodes' own addresses, more than any port has places, and then 50 a second."""
    crowds = [(pair.a, pair.b, PEER_PORT), (pair.b, pair.witness, PORT)]
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        try:
            for node, target, port in crowds:
                node.run("rm -f /run/idlers && systemd-run --collect --unit idlers "
                         f"python3 -c '{IDLERS}' {target.address(HEARTBEATS[0])} {port} /run/idlers")
            for node in pair.nodes:
                wait_for("the port to be full", lambda: node.run("ls /run/idlers", check=False).status == 0)
            assert pair.a.run(f"mqha history {QM}").stderr == ""
            pair.a.power_off()
            load.wait_progress(at=pair.b)
            wait_owner(pair.b)
            pair.b.run("systemctl is-active idlers")
        finally:
            for node in pair.nodes:
                if node.powered:
                    node.run("systemctl stop idlers", check=False)
        pair.a.power_on()
        judge_witnessed(pair, load, mark)


def test_secondary_loses_power(pair):
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        pair.b.power_off()
        pair.a.wait_status(SERVING | ALONE)
        load.wait_progress()
        wait_owner(pair.a)
        refused(pair.a, "mqha witness remove", Exit.UNAVAILABLE)
        pair.b.power_on()
        judge_witnessed(pair, load, mark)
    assert_one_broker(load)


@pytest.mark.parametrize("side", ["a", "b"])
def test_serving_side_wins_when_both_reach_the_witness(pair, side):
    """Either node is tried, so that no order of node ids can pass for the rule."""
    serving, idle = pair.nodes if side == "a" else reversed(pair.nodes)
    if side == "b":
        serving.run(f"mqcli sethapreferred {QM}")
        pair.wait_normal(primary=serving)
        pair.wait_witnessed()
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        pair.separate()
        wait_owner(serving, seen_by=idle)
        load.wait_progress()
        wait_says(idle, WHY, "sole owner", "outdated")
        stays_secondary(idle)
        assert_one_broker(load)
        pair.reunite()
        judge_witnessed(pair, load, mark, primary=serving)


@pytest.mark.core
def test_cut_off_primary_lets_go_and_rejoins_without_a_reboot(pair):
    """Its clients still reach it."""
    mark, booted, broker = pair.mark(), boot_id(pair.a), broker_pid(pair.a)
    with Load(also=pair.nodes) as load:
        pair.a.cut(*HEARTBEATS, REPLICATION)
        load.wait_progress(at=pair.b)
        wait_for("A to drop the floating address", lambda: not holds_floating(pair.a))
        load.wait_progress()
        mark.expect(pair.a, "MQHA1010S; MQHA1050E", allow=PASSING)
        wait_says(pair.a, "HA writes", "Frozen")
        load.assert_nothing_lost()

        pair.a.heal()
        wait_ended(pair.a, broker)
        judge_witnessed(pair, load, mark)
        mark.expect(pair.a, "MQHA1010S MQHA1011I; MQHA1050E MQHA1051I; 3903 3902", allow=PASSING)
    assert boot_id(pair.a) == booted
    assert snapshots(pair.a) == []


def test_loss_of_the_witness_is_an_alarm_that_moves_nothing(pair):
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        pair.witness.power_off()
        for node in pair.nodes:
            mark.expect(node, "MQHA1050E")
            assert "no takeover is possible" in node.status()["HA witness"]
            assert f"Witness {pair.witness.host_name}: Offline" in node.run("mqha group").stdout
            assert str(PORT) in json.loads(node.run("mqha witness --json").stdout)["problem"]
        pair.wait_normal(primary=pair.a)
        load.wait_progress()

        pair.witness.power_on()
        for node in pair.nodes:
            mark.expect(node, "MQHA1050E MQHA1051I")
        judge_witnessed(pair, load, mark)
    assert_one_broker(load)


def test_only_the_sole_owner_starts_after_its_own_death(pair):
    """The cut-off secondary was never told that it is outdated, so only the record holds it back."""
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        pair.b.cut()
        wait_owner(pair.a)
        load.wait_progress()
        wait_says(pair.b, WHY, "the witness is unavailable")
        pair.a.power_off()

        pair.b.heal()
        wait_owner(pair.a, seen_by=pair.b)
        why = wait_says(pair.b, WHY, "sole owner", "outdated")
        assert f"mqha make-primary --force {QM}" in why
        mark.expect(pair.b, "MQHA1012S", allow=PASSING_WITH_WITNESS)
        stays_secondary(pair.b)

        pair.separate()
        pair.a.power_on()
        pair.a.wait_status(SERVING | ALONE, timeout=120)
        load.wait_progress()
        load.assert_nothing_lost()
        pair.reunite()
        judge_witnessed(pair, load, mark)


def test_witness_that_lost_its_records_refuses_until_the_pair_is_healthy(pair):
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        # A healthy pair would make the record again at once, so the fault comes while the witness is down.
        with service_stopped(pair.witness, SERVICE):
            wait_witness("unavailable", *pair.nodes)
            pair.witness.run(f"rm {STATE}/*.records")
            pair.separate()
            wait_says(pair.a, "HA writes", "Frozen")
        wait_says(pair.b, WHY, "the witness has no record")
        for node in pair.nodes:
            wait_says(node, "HA witness", "until it has a record")
        stays_secondary(pair.b)
        acknowledges_nothing(load)

        pair.reunite()
        judge_witnessed(pair, load, mark)
        pair.separate()
        wait_owner(pair.a)
        load.wait_progress()
        pair.reunite()
        judge_witnessed(pair, load, mark)


def test_restored_witness_is_not_believed_until_the_pair_has_put_it_right(pair):
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        with service_stopped(pair.witness, SERVICE):
            wait_witness("unavailable", *pair.nodes)
            (path,) = pair.witness.run(f"ls {STATE}/*.records").stdout.split()
            book = json.loads(pair.witness.run(f"cat {path}").stdout)
            for entry in [book, *book["records"].values()]:
                entry["epoch"] -= 1000
            pair.witness.run(f"cat > {path}", stdin=json.dumps(book))
            pair.separate()
            wait_says(pair.a, "HA writes", "Frozen")
        wait_says(pair.b, WHY, "the witness has no record")
        acknowledges_nothing(load)
        pair.reunite()
        judge_witnessed(pair, load, mark)


def test_last_of_three_is_frozen_until_it_is_forced(pair):
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        pair.witness.cut()
        pair.b.power_off()
        mark.expect(pair.a, "MQHA1010S; MQHA1050E", allow=PASSING)
        wait_says(pair.a, "HA writes", "mqha make-primary --force")
        acknowledges_nothing(load)
        refused(pair.a, f"mqha make-primary {QM} --yes", Exit.UNAVAILABLE, "--force")

        pair.a.run(f"mqha make-primary --force {QM} --yes")
        load.wait_progress()
        mark.expect(pair.a, "MQHA1010S MQHA1011I; MQHA1041S", allow=PASSING_WITH_WITNESS)
        pair.witness.heal()
        wait_owner(pair.a)
        pair.b.power_on()
        judge_witnessed(pair, load, mark, allow="MQHA1041S")


def test_primary_that_wakes_from_a_long_pause_acknowledges_nothing(pair):
    mark, broker = pair.mark(), broker_pid(pair.a)
    with Load(also=pair.nodes) as load:
        pair.a.pause()
        load.wait_progress(at=pair.b, count=50)
        wait_owner(pair.b)
        pair.a.unpause()
        wait_ended(pair.a, broker)
        judge_witnessed(pair, load, mark)


def test_failed_disk_of_the_primary_makes_the_peer_sole_owner(pair):
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        pair.a.run(f"drbdadm detach {RESOURCE}")
        load.wait_progress(at=pair.b)
        mark.expect(pair.a, "MQHA1001S; 3903", allow=PASSING)
        mark.expect(pair.b, "MQHA1002E; 3902", allow=PASSING)
        wait_owner(pair.b)
        assert drbd_role(pair.a) == "Secondary"
        pair.a.run("mqha suspend && mqha resume")
        judge_witnessed(pair, load, mark, allow=f"MQHA1001S MQHA1002E {SUSPENDING}")


@pytest.mark.core
def test_witness_is_removed_and_added_under_load(pair):
    a, b, witness = pair.a, pair.b, pair.witness
    addresses, wrong = ",".join(group.witness_addresses(witness)), secrets.token_hex(16)
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        b.run("mqha witness remove")
        for node in pair.nodes:
            mark.expect(node, "MQHA1052I")
            assert not node.status()["HA witness"]
        assert pairs(witness) == []
        refused(a, "mqha witness remove", Exit.NOT_FOUND, "no witness")
        refused(witness, f"mqha witness forget {a.host_name} --yes", Exit.NOT_FOUND, "not the witness of")
        witness.run("mqha witness forget")
        assert witness.run(f"systemctl is-active {SERVICE}", check=False).status != 0

        with witness.start("mqha witness prepare") as waiting:
            [secret] = re.findall(r"^ +(\w{32})$", await_output(waiting, "Waiting up to"), re.MULTILINE)
            refused(witness, "mqha witness prepare", Exit.REFUSED, "is waiting here")
            refused(a, add_command("10.77.1.300", secret), Exit.USAGE, "not an IPv4 address")
            refused(a, add_command(b.address("eth13"), secret), Exit.USAGE, "a third machine")
            refused(a, add_command(addresses, wrong), Exit.DENIED, "did not accept the secret")
            assert pairs(witness) == []
            a.run(add_command(addresses, secret))
            assert f"witness of {a.host_name} and {b.host_name}" in waiting.wait().stdout
        refused(b, add_command(addresses, secret), Exit.REFUSED, "already has a witness")

        pair.wait_witnessed()
        for node in pair.nodes:
            mark.expect(node, "MQHA1052I MQHA1051I")
            assert f"Witness {witness.host_name}: Online" in node.run("mqha group").stdout
        judge(pair, load)
    assert_one_broker(load)


def test_renewing_the_keys_keeps_the_witness(pair):
    """Twice, so that no key is left with which the pair enrolled."""
    def generation_at_witness():
        return json.loads(pair.witness.run(f"cat {STATE}/*.pair").stdout)["key"]["generation"]

    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        for node in pair.nodes:
            node.run("mqha keys renew")
            generation = json.loads(node.run("mqha keys --json").stdout)["generation"]
            wait_for("the witness to get the key", generation_at_witness, until=lambda got: got == generation)
        with service_stopped(pair.witness, SERVICE):
            wait_witness("unavailable", *pair.nodes)
        pair.wait_witnessed()
        cut_replication(pair, load)
        wait_owner(pair.a, seen_by=pair.b)
        refused(pair.a, "mqha witness remove", Exit.REFUSED, "not replicating", "--force")
        pair.a.heal()
        judge_witnessed(pair, load, mark, allow="MQHA1042I")
    assert_one_broker(load)


def test_witness_over_one_routed_link_through_a_firewall(pair):
    address = pair.witness.address(network.UPLINK)
    pair.a.run("mqha witness remove")
    with behind_firewall(pair) as let_pass, Load(also=pair.nodes) as load:
        refused(pair.a, add_command(address, secrets.token_hex(16)), Exit.UNAVAILABLE,
                f"does not answer on port {PORT}", "firewall")
        let_pass(PORT)
        group.join_witness(pair.witness, pair.a, [address])
        pair.wait_witnessed()

        mark = pair.mark()
        pair.a.cut()
        load.wait_progress(at=pair.b)
        wait_owner(pair.b)
        pair.a.heal()
        judge_witnessed(pair, load, mark)

        mark = Mark(pair.a)
        let_pass(None)
        mark.expect(pair.a, "MQHA1050E")
        assert "mqha witness forget" in pair.a.run("mqha witness remove").stderr
        mark.expect(pair.a, "MQHA1050E MQHA1052I")
        forget = f"mqha witness forget {pair.a.host_name}"
        refused(pair.witness, forget, Exit.REFUSED, "--yes")
        pair.witness.run(f"{forget} --yes")
        assert pairs(pair.witness) == []
        judge(pair, load)
