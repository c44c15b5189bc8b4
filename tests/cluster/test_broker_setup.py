"""An operator's own configuration, profiles and data, tried on the default broker."""

import json
import socket
import ssl

import pytest

from harness import holds_for, wait_for
from harness.configuration import add_lines, config_path, give_certificate
from harness.inventory import (SPARE, SPARE_FLOATING, SPARE_PORT, Exit, broker_pid, create, delete,
                               nothing_left, refused, report, store, stored)
from mqlab import network

SITE = "/etc/mqha/profiles"
PROFILE = ("\ufeff# Saved on Windows\r\n[ Profile ]\r\nPORT=6400\r\n\r\n[run]\r\n"
           "\tprogram = valkey-server, redis-server\r\n\tuser = valkey, redis\r\n"
           "\targuments = --port ${port} --dir ${data} --protected-mode no --appendonly yes\r\n"
           "[probe]\r\nsend = PING\\r\\n\r\nready = +PONG\r\n")


def ping_securely(authority):
    with network.entered():
        plain = socket.create_connection((SPARE_FLOATING, SPARE_PORT), 10)
    context = ssl.create_default_context(cafile=authority)
    with context.wrap_socket(plain, server_hostname=SPARE_FLOATING) as tls:
        tls.sendall(b"PING\r\n")
        return tls.recv(100)


def fails(node, command, *phrases):
    result = node.run(command, check=False)
    assert result.status == 1 and all(phrase in result.stderr for phrase in phrases), result


@pytest.mark.core
def test_a_configuration_is_applied_in_place_and_a_bad_one_is_not(pair, tmp_path):
    a, b = pair.nodes
    create(a, floating=SPARE_FLOATING)
    mark = pair.mark()
    refused(b, f"mqha apply {SPARE}", Exit.REFUSED, f"primary on {a.host_name}")
    add_lines(a, "port 0\ntls-port ${port}\ntls-cert-file ${files}/server.crt\ntls-auth-clients no\n"
                 "tls-key-file ${files}/server.key\nrequirepass unknown-to-mqha\nappendfsync everysec\n")
    fails(a, f"mqha apply {SPARE} --yes", "ended as it started", "last working configuration")
    store(a, "still plain")

    give_certificate(a, tmp_path / "first")
    assert a.run(f"mqha apply {SPARE}", check=False).status != 0 and report(a, SPARE)["warnings"] == []
    assert "'appendfsync everysec' in valkey.conf" in a.run(f"mqha apply {SPARE} --yes").stdout
    authority = give_certificate(a, tmp_path / "second")
    a.run(f"mqha apply {SPARE}")
    assert ping_securely(authority).startswith(b"-NOAUTH")
    for node in pair.nodes:
        wait_for(f"the warning on {node}", lambda: "everysec" in node.status(SPARE)["Durability warning"])
        assert report(node, SPARE)["syncs"] is False

    add_lines(a, "user = nobody-at-all\n", "run.conf")
    refused(a, f"mqha apply {SPARE}", Exit.UNAVAILABLE, "'nobody-at-all' does not exist")
    a.run(f"mqha move {SPARE} {b.host_name}")
    assert ping_securely(authority).startswith(b"-NOAUTH")
    assert json.loads(b.run(f"mqha config {SPARE} --json").stdout)["not_applied"] == ["run.conf"]
    for node in pair.nodes:
        assert [notice for notice in mark.since(node) if notice.id.startswith("MQHA102")] == []
    delete(b)
    for node in pair.nodes:
        wait_for(f"nothing of it on {node}", lambda: SPARE not in node.run("ls /var/lib/mqha/qm").stdout)


def test_a_broker_that_wants_a_client_certificate_is_not_taken_for_hung(pair, tmp_path):
    create(pair.a)
    give_certificate(pair.a, tmp_path)
    add_lines(pair.a, "port 0\ntls-port ${port}\ntls-cert-file ${files}/server.crt\n"
                      "tls-key-file ${files}/server.key\ntls-ca-cert-file ${files}/server.crt\n")
    pair.a.run(f"mqha apply {SPARE}")
    pair.a.run(f"OCF_RESKEY_qm={SPARE} /usr/lib/ocf/resource.d/mqha/broker monitor")
    assert report(pair.a, SPARE)["tls"]


@pytest.mark.parametrize("kind", ["stand-alone", "ended"])
def test_apply_outside_ha_control(pair, kind):
    a = pair.a
    a.run(f"mqha create {SPARE} --size 64M --port {SPARE_PORT} "
          + ("--standalone" if kind == "stand-alone" else f"&& mqha stop {SPARE}"))
    add_lines(a, "no-such-setting 1\n")
    fails(a, f"mqha apply {SPARE}", "has its output")
    a.run(f"cd $(dirname {config_path(a)}) && printf 'appendonly no\\ndaemonize yes' >valkey.conf && "
          f"mqha apply {SPARE} --yes")
    assert report(a, SPARE)["state"] == ("Running" if kind == "stand-alone" else "Ended normally")
    a.run(f"mqha stop {SPARE} && mqha start {SPARE}")
    assert "appendonly no" in a.status(SPARE)["Durability warning"]


@pytest.mark.core
def test_a_profile_reaches_the_peer_and_adopts_data_under_another_user_id(pair):
    a, b = pair.nodes
    for node in pair.nodes:
        node.run(f"id other || useradd --system --uid {710 + node.number} other")
    a.run(f"mkdir -p {SITE} && cat >{SITE}/own.profile", stdin=PROFILE + "sned = x\r\n")
    refused(a, "mqha profiles check own", Exit.USAGE, f"{SITE}/own.profile, line 12", "no setting 'sned'")
    a.run(f"cat >{SITE}/own.profile && mqha profiles check", stdin=PROFILE)

    a.run("rm -rf /srv/old && mkdir -p /srv/old/appendonlydir && cd /srv/old/appendonlydir && "
          "echo 'file appendonly.aof.1.incr.aof seq 1 type i' >appendonly.aof.manifest && "
          "cat >appendonly.aof.1.incr.aof", stdin="*3\r\n$3\r\nSET\r\n$8\r\nkeepsake\r\n$7\r\nadopted\r\n")
    original = "find /srv/old -printf '%p %u %s %T@ %C@\\n'"
    before = a.run(original).stdout
    command = f"mqha create {SPARE} --size 64M --port {SPARE_PORT} --user other"
    with nothing_left(a, b):
        refused(a, f"{command} --adopt /srv", Exit.USAGE, "no appendonlydir")
        refused(a, f"exec 9</srv/old/appendonlydir; {command} --adopt /srv/old", Exit.REFUSED,
                "stop that broker")
        refused(a, f"{command} --home /opt/none", Exit.UNAVAILABLE, "not installed in /opt/none")
    a.run(f"{command} --broker own --adopt /srv/old")
    assert stored(a) == "adopted"
    a.run(f"mqha move {SPARE} {b.host_name}")
    assert stored(b) == "adopted"
    assert b.run(f"stat -c %u /proc/{broker_pid(b, SPARE)}").stdout == "712\n"
    assert a.run(original).stdout == before

    b.run(f"printf '[profile]\\ndescription = edited on B\\n' >>{SITE}/own.profile")
    wait_for("the edit to reach A", lambda: "edited on B" in a.run("mqha profiles").stdout)
    assert a.run(f"cat {SITE}/own.profile.replaced").stdout == PROFILE
    delete(b)
    for node in pair.nodes:
        node.run(f"rm -r {SITE} && sync")


def test_a_log_that_ends_in_zeros_is_mended(pair):
    create(pair.a)
    store(pair.a, "before")
    pair.a.run(f"mqha stop {SPARE} && for log in /var/lib/mqha/volumes/{SPARE}/data/*/*.incr.aof; do "
               f"printf '*3\\r\\n$3\\r\\nSE' >>$log && truncate -s +5000 $log; done && mqha start {SPARE}")
    assert stored(pair.a) == "before"


def test_a_failing_broker_is_restarted_then_moved_then_stopped(pair):
    create(pair.a)
    mark = pair.mark()
    for node in pair.nodes:
        pid = None
        for signal in ("KILL", "STOP", "KILL"):
            pid = wait_for(f"a broker on {node}", lambda: broker_pid(node, SPARE), 180,
                           until=lambda new: new != pid and report(node, SPARE)["local"]["running"])
            node.run(f"kill -{signal} {pid}")
        wait_for(f"the alarm on {node}", lambda: "MQHA1021S" in [notice.id for notice in mark.since(node)])
    pair.a.wait_status({"HA blocked location": "Both appliances"}, SPARE)
    holds_for("it stays stopped", lambda: [report(node, SPARE)["state"] for node in pair.nodes], 6,
              that=lambda states: not {"Starting", "Running"} & set(states))
    pair.a.run(f"mqha clean {SPARE}")
    pair.wait_normal(SPARE, primary=pair.a)
