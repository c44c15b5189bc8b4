"""Nothing crosses a cable in clear, whatever becomes of the keys. test_upgrade.py has a released pair."""

import base64
import functools
import json
import re
import secrets

import pytest

from harness import PORT, QM, Load, wait_for
from harness.baseline import ADD_FLOATING
from harness.encryption import (ESP, RULE, capturing, encryption, esp_keys, leftovers, set_encryption,
                                wait_encryption, wait_finding)
from harness.faults import RESOURCE, SERVING, UNREPLICATED, assert_one_broker, judge, service_stopped
from harness.inventory import Exit, create_command, nothing_left, refused, report
from harness.load import connect
from mqlab import network

COMMAND_LINES = "/var/log/drbdsetup-lines"
RECORD_COMMAND_LINES = f"""set -e
for tool in /usr/sbin/drbdsetup /usr/lib/drbd/drbdsetup-84; do
    test -e $tool || tool=${{tool#/usr}}
    mkdir -p ${{tool%/*}}/real
    mv $tool ${{tool%/*}}/real/
    printf '#!/bin/sh\\necho "$*" >>{COMMAND_LINES}\\nexec %s "$@"\\n' ${{tool%/*}}/real/${{tool##*/}} >$tool
    chmod +x $tool
done
"""
VOLUME_BYTES = 64 << 20
TRIAL = "/run/mqha/encryption-trial"


def keys_of(node):
    """Each as it is written, and as its bytes."""
    [drbd] = re.findall(r'shared-secret "(\w+)"', node.run(f"cat /etc/drbd.d/{RESOURCE}.res").stdout)
    group = json.loads(node.run("cat /var/lib/mqha/keys.json").stdout)["current"]["key"]
    corosync = base64.b64decode(node.run("base64 /etc/corosync/authkey").stdout)[:32].hex()
    esp = wait_for(f"two keys on {node}", lambda: esp_keys(node), until=lambda keys: len(keys) == 2)
    return {drbd, group, corosync, *(key[:64] for key in esp)}


def resynchronize(pair, capture):
    """All of the volume goes to B."""
    wait_for("the last snapshot to go", lambda: not report(pair.b)["fallback"])
    before = capture.size
    pair.b.run(f"drbdadm invalidate {RESOURCE}")
    wait_for("the volume to be copied", lambda: capture.size - before, 120,
             until=lambda copied: copied >= VOLUME_BYTES)
    pair.wait_normal(primary=pair.a)


def parts(node):
    """How many policies, keys and filters it has."""
    return list(map(leftovers(node).count, ("tmpl", "aead", "handle")))


def test_no_cable_carries_a_message_a_password_or_a_key(unpaired):
    a, b = unpaired.nodes
    secret = secrets.token_hex(16)
    for node in (a, b):
        node.run("sed -i 's/yes/no/' /etc/mqha/mqha.conf\n" + RECORD_COMMAND_LINES)

    with capturing() as capture:
        with b.start(f"mqcli prepareha -s {secret} -a {a.address('eth13')}") as waiting:
            a.run(f"mqcli crthagrp -s {secret} -a {b.address('eth13')}")
            waiting.wait()
        a.run(f"{create_command(QM, PORT)} && {ADD_FLOATING}", timeout=300)
        unpaired.wait_normal(primary=a)
        assert a.status()["HA replication encryption"] == "on"
        password = a.run(f"mqha password {QM}").stdout.strip()
        keys = {secret, *keys_of(a)}
        with Load(connector=functools.partial(connect, password=password)) as load:
            for node in (b, a):
                node.reboot()
                judge(unpaired, load)
                keys |= keys_of(a)
            b.run("mqha keys renew")
            assert not keys & keys_of(a) and keys_of(a) == keys_of(b)
            keys |= keys_of(a)
            resynchronize(unpaired, capture)
            judge(unpaired, load)
        needles = {"message": load.key.encode(), "password": password.encode()}

    assert capture.clear_packets == 0 and capture.encrypted_bytes > VOLUME_BYTES
    assert capture.holds({**needles, **{key: key.encode() for key in keys},
                          **{f"bytes of {key}": bytes.fromhex(key) for key in keys}}) == set()
    for node in (a, b):
        seen = node.run(f"cat {COMMAND_LINES} && journalctl --no-pager --all").stdout
        assert "attach" in node.run(f"cat {COMMAND_LINES}").stdout
        assert [key for key in keys if key in seen] == []
        stored = node.run("grep -Irsh --exclude-dir=volumes . /var/lib/mqha /run/mqha", check=False)
        assert stored.stdout and [key for key in esp_keys(node) if key[:64] in stored.stdout] == []

    # The control: the same search finds them once encryption is off.
    set_encryption("off", a, b)
    wait_encryption("off", a, b)
    assert leftovers(a) == leftovers(b) == ""
    with capturing() as control:
        resynchronize(unpaired, control)
    assert control.holds(needles) == set(needles) and control.clear_packets > 0


@pytest.mark.core
def test_flushed_keys_and_policies_come_back_and_leak_nothing(pair):
    a, b = pair.nodes
    with capturing() as capture, Load() as load:
        for node, flush in ((a, "ip xfrm policy flush"), (b, "ip xfrm state flush"),
                            (b, "tc qdisc delete dev eth21 clsact")):
            node.run(flush)
            wait_for(f"{node} to undo '{flush}'", lambda: parts(node), until=lambda seen: seen == [20, 2, 1])
            judge(pair, load)

        # With nothing to repair them, the guard alone holds.
        with service_stopped(b, "mqhad"), service_stopped(a, "mqhad"):
            a.run("ip xfrm policy flush && ip xfrm state flush")
            wait_for("DRBD to give up", lambda: a.run(f"drbdadm cstate {RESOURCE}").stdout,
                     until=lambda state: "Connected" not in state)
            load.wait_progress()
        judge(pair, load)
        assert_one_broker(load)
        assert esp_keys(a) == esp_keys(b) != set()
    assert capture.clear_packets == 0 and capture.encrypted_bytes > 0
    assert capture.holds({"message": load.key.encode()}) == set()


def test_a_firewall_that_blocks_esp_later_is_named_and_the_cable_is_not(pair):
    with capturing() as capture, Load() as load:
        network.drop_protocol(ESP)
        pair.a.wait_status(UNREPLICATED)
        for node in pair.nodes:
            findings = wait_finding(node, RULE)
            assert "replication" not in [each["check"] for each in findings]
            assert "cable" not in json.dumps(findings)
        assert RULE in pair.a.status()["HA next step"]
        load.wait_progress()
        pair.reunite()
        judge(pair, load)
        wait_encryption("on", *pair.nodes)
    assert capture.clear_packets == 0


@pytest.mark.parametrize("victim", ["a", "b"])
def test_a_power_cut_while_it_is_turned_on(pair, victim):
    """The trial's last stage is 3. So the cut comes just before, between or after the two commits."""
    cut = getattr(pair, victim)
    [other] = [node for node in pair.nodes if node is not cut]
    with Load(also=pair.nodes) as load:
        set_encryption("external", pair.a)
        wait_finding(pair.b, "set it alike")
        assert encryption(pair.a)["state"] == "on"
        set_encryption("external", pair.b)
        wait_encryption("external", *pair.nodes)
        assert "esp" not in pair.a.run("mqha ports").stdout.split()
        judge(pair, load)

        set_encryption(None, cut)
        with other.start(f"until grep -qs '^3' {TRIAL}; do sleep 0.05; done") as sealed:
            set_encryption(None, other)
            sealed.wait()
        cut.power_off()
        other.wait_status(SERVING)
        load.wait_progress()
        cut.power_on()
        judge(pair, load)
        wait_encryption("on", *pair.nodes)
        with capturing() as capture:
            load.wait_progress()
    assert capture.clear_packets == 0 and capture.encrypted_bytes > 0


def test_pairing_names_the_rule_that_a_firewall_lacks_and_unpair_leaves_nothing(unpaired):
    a, b = unpaired.nodes
    secret = secrets.token_hex(16)
    network.drop_protocol(ESP)
    with nothing_left(a, b), b.start(f"mqcli prepareha -s {secret} -a {a.address('eth13')}") as waiting:
        refused(a, f"mqcli crthagrp -s {secret} -a {b.address('eth13')}", Exit.REFUSED, RULE,
                a.address("eth21"), b.address("eth21"))
        assert RULE in waiting.wait(check=False).stderr
    assert leftovers(a) == leftovers(b) == ""

    unpaired.reunite()
    unpaired.form_group()
    wait_encryption("on", a, b)
    assert esp_keys(a) == esp_keys(b) != set()
    b.run("mqcli dlthagrp")
    assert leftovers(a) == leftovers(b) == ""
