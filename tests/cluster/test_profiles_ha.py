"""What a profile states, on a pair: its stop signal, its store's version, its limits, and a held copy."""

import json

import pytest

from harness import wait_for
from harness.brokers import PACKAGES
from harness.configuration import add_lines, config_path
from harness.inventory import SPARE, SPARE_PORT, broker_pid, create, delete, report, store, stored
from harness.load import connect

SLOW = 300
PORT = 7000
VOLUME = f"/var/lib/mqha/volumes/{SPARE}"
SITE = "/etc/mqha/profiles"
PSQL = f"psql -h 127.0.0.1 -p {PORT} -U mqha postgres -Atc"


@pytest.mark.lab(packages=PACKAGES)
def test_postgresql_through_a_move_a_power_cut_and_its_disk_limit(pair):
    a, b = pair.nodes
    a.run(f"mqha create {SPARE} --broker postgresql --size 256M --port {PORT} && mqha prefer {SPARE} --none",
          timeout=SLOW)
    a.run(f"{PSQL} 'create table kept as select generate_series(1, 100)'")
    mark = pair.mark()
    with a.start(f"{PSQL} 'select pg_sleep(600)'") as client:
        wait_for("the session", lambda: a.run(f"{PSQL} 'select wait_event from pg_stat_activity'").stdout,
                 until=lambda events: "PgSleep" in events)
        a.run(f"mqha move {SPARE} {b.host_name}", timeout=SLOW)
        assert "administrator command" in client.wait(check=False).stderr
    assert "MQHA1023W" not in [notice.id for notice in mark.since(a)]

    pair.wait_normal(SPARE, primary=b, timeout=SLOW)
    b.run(f"{PSQL} 'insert into kept values (101)'")
    b.power_off()
    count = wait_for("A to serve", lambda: a.run(f"{PSQL} 'select count(*) from kept'").stdout, SLOW)
    assert count == "101\n"
    b.power_on()
    pair.wait_normal(SPARE, primary=a, timeout=SLOW)

    # Too little for its next piece of log, and more than what counts as full for any broker.
    a.run(f"cd {VOLUME} && fallocate -l $(($(stat -f -c '%a * %S' .) - 12 * 1024 * 1024)) ballast")
    wait_for("the cause", lambda: report(a, SPARE)["clients"]["cause"], until=lambda cause: cause == "space")
    a.run(f"rm {VOLUME}/ballast")
    wait_for("its end", lambda: report(a, SPARE)["clients"]["cause"], until=lambda cause: cause != "space")


def test_a_broker_that_ignores_its_stop_signal_is_reported_and_a_failed_start_is_no_timeout(pair):
    a = pair.a
    profile = a.run("cat /usr/share/mqha/profiles/valkey.profile").stdout
    try:
        a.run(f"mkdir -p {SITE} && cat >{SITE}/deaf.profile",
              stdin=profile.replace("stop_timeout = 20", "stop_timeout = 1\nstop_signal = HUP"))
        a.run(f"mqha create {SPARE} --broker deaf --size 64M --port {SPARE_PORT}")
        mark = pair.mark()
        a.run(f"mqha stop {SPARE}")
        mark.expect(a, "MQHA1023W", allow="*")
        a.run(f"mqha delete {SPARE} --yes")

        a.run(f"cat >{SITE}/broken.profile", stdin=profile.replace("[run]", "[run]\nprepare = false"))
        result = a.run(f"mqha create {SPARE} --broker broken --size 64M --port {SPARE_PORT}", check=False,
                       timeout=SLOW)
        assert result.status == 1 and "failed to start" in result.stderr, result
        delete(a)
    finally:
        for node in pair.nodes:
            node.run(f"rm -rf {SITE} && sync")


@pytest.mark.firewall(False)  # which lets no bridge from one node to the other
def test_a_renamed_copy_cannot_dial_out_until_that_is_allowed(pair):
    """Its bridge is Valkey's replication, which would replace the copy's data with the live broker's."""
    a, b = pair.nodes
    live, archive = SPARE_PORT + 1, "/var/tmp/bridged.tar"
    create(a)
    store(a, "old")
    add_lines(a, f"replicaof {a.address()} {live}\n")
    a.run(f"mqha apply {SPARE} && mqha backup {SPARE} {archive} --yes")
    delete(a)
    a.run(f"mqha create LIVE --standalone --size 64M --port {live}")
    store(a, "live", live)

    assert "cannot dial out" in a.run(f"mqha restore {archive} --name TRIAL && rm {archive}").stdout
    a.run(f"mqha move TRIAL {b.host_name}")
    wait_for("a try to dial out", lambda: b.run("journalctl -b -t mqha-TRIAL").stdout,
             until=lambda log: "Network is unreachable" in log)
    assert stored(b) == "old" and "Blocked" in b.status("TRIAL")["Dialling out"]
    assert json.loads(b.run("mqha config TRIAL --json").stdout)["not_applied"] == []
    with connect(a.address(), live) as client:
        assert "connected_slaves:0" in client.call("INFO", "replication")

    held = broker_pid(b, "TRIAL")
    b.run(f"rm {config_path(b, 'no-dial-out', 'TRIAL')} && mqha apply TRIAL")
    wait_for("the bridge", lambda: stored(b), until=lambda text: text == "live")
    assert broker_pid(b, "TRIAL") != held and not report(b, "TRIAL")["no_dial_out"]
