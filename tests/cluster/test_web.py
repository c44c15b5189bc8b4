"""The status page, the metrics, the health routes and `mqha status --watch`."""

import json
import re
import select
from contextlib import ExitStack, suppress
from urllib.parse import quote

import pytest

from harness import FLOATING, QM, Load, wait_for
from harness.faults import REPLICATION, assert_one_broker, service_stopped
from harness.inventory import SPARE, SPARE_PORT, Exit, await_output, broker_pid, create, delete
from harness.inventory import refused, report
from harness.web import PORT, Browser, dial, exchange, get, metrics, promtool, wait_health, web_service
from mqlab.base import REPOSITORY
from mqlab.network import Cable
from test_partition import partitioned, resolve_for_a
from test_resync import slow_resync

RULES = REPOSITORY / "packaging/prometheus/mqha.rules.yml"
RULE_TESTS = REPOSITORY / "tests/cluster/alerts.test.yml"
CONNECTION_LIMIT = 256
CARD = f'[data-qm="{QM}"]'
OF_QM = f'{{qm="{QM}"}}'


def main_pid(node, unit):
    return int(node.run(f"systemctl show --property MainPID --value {unit}").stdout)


def ended(connection):
    """Whether the server has hung up, on a connection to which it has no reply to send."""
    with suppress(ConnectionError):
        return bool(select.select([connection], [], [], 0)[0]) and connection.recv(1) == b""
    return True


def assert_metrics_agree(node, primary):
    def expected():
        status = report(node)
        values = {"mqha_up": 1, "mqha_peer_up": 1,
                  f'mqha_qm_status{{qm="{QM}",status="{status["status"]}"}}': 1,
                  f'mqha_qm_status{{qm="{QM}",status="Partitioned"}}': 0,
                  f"mqha_qm_primary{OF_QM}": status["role"] == "Primary",
                  f"mqha_qm_serving{OF_QM}": node is primary,
                  f"mqha_qm_in_sync{OF_QM}": status["in_sync"],
                  f"mqha_qm_running{OF_QM}": 1,
                  f"mqha_qm_clients_served{OF_QM}": 1,
                  'mqha_link_up{kind="heartbeat",interface="eth13"}': 1,
                  'mqha_link_up{kind="replication",interface="eth21"}': 1,
                  'mqha_notices_total{journal="mqhad"}': node.notices()[-1].seq,
                  f"mqha_qm_volume_used_ratio{OF_QM}":
                      status["file_system"]["percent"] / 100 if node is primary else None}
        for each in json.loads(node.run("mqha group --json").stdout):
            values[f'mqha_node_state{{node="{each["name"]}",state="{each["state"]}"}}'] = 1
        return values

    def differences():
        seen = metrics(node)
        return {name: (seen.get(name), due) for name, due in expected().items() if seen.get(name) != due}

    wait_for(f"the metrics of {node} to agree with its status", differences, until=lambda found: not found)


@pytest.mark.core
def test_promtool_accepts_the_rules_and_each_alert_fires():
    promtool("check", "rules", str(RULES))
    promtool("test", "rules", str(RULE_TESTS))
    rules, tests = RULES.read_text(), RULE_TESTS.read_text()
    assert set(re.findall(r"alert: (\w+)", rules)) == set(re.findall(r'alertname="(\w+)"', tests))
    exported = set(re.findall(r'"(mqha_\w+)"', (REPOSITORY / "agent/addons/web/metric.c").read_text()))
    assert set(re.findall(r"mqha_\w+", rules)) <= exported


@pytest.mark.core
def test_metrics_and_health_follow_a_move_and_the_loss_of_mqhad(pair):
    a, b = pair.nodes
    with web_service(a, b):
        privileges = a.run(f"cat /proc/{main_pid(a, 'mqha-web')}/status").stdout
        assert "\nUid:\t0\t" not in privileges and re.search(r"\nCapEff:\t0+\n", privileges)
        wait_health(a, QM, 200)
        assert "does not run here" in wait_health(b, QM, 503)
        assert get(a, "/health/NO_SUCH").status == 404
        for node in pair.nodes:
            assert_metrics_agree(node, primary=a)

        # The service started while the volume was mounted, and its sandbox must not keep it so.
        a.run(f"mqha move {QM} {b.host_name}")
        wait_health(b, QM, 200)
        wait_health(a, QM, 503)
        pair.wait_normal(primary=b)
        for node in pair.nodes:
            assert_metrics_agree(node, primary=b)

        daemon = main_pid(b, "mqhad")
        b.run(f"kill -STOP {daemon}")
        assert "unknown" in wait_health(b, QM, 503)
        hung = metrics(b)
        b.run(f"kill -CONT {daemon}")
        wait_health(b, QM, 200)
        with service_stopped(b, "mqhad"):
            wait_health(b, QM, 503)
            for seen in (hung, metrics(b)):
                assert (seen["mqha_up"], seen["mqha_paired"]) == (0, 1)
                assert [name for name in seen if re.match("mqha_(qm_(?!info)|node|link|peer)", name)] == []
            listed = json.loads(get(b, "/notices.json").text)["notices"]
            assert b.notices()[-1].fields | {"journal": "mqhad"} in listed
        wait_health(b, QM, 200)


def test_oversized_and_slow_requests_are_refused_and_disturb_nothing(pair):
    a = pair.a
    with web_service(a), Load() as load, ExitStack() as held:
        processes = [main_pid(a, unit) for unit in ("mqhad", "mqha-web")]
        mark = pair.mark()
        for status, request in (
                (431, f"GET / HTTP/1.0\r\nFiller: {'x' * 9000}\r\n\r\n"),
                (431, f"GET /{'x' * 9000} HTTP/1.0\r\n\r\n"),
                (413, "GET / HTTP/1.0\r\nContent-Length: 1000000000\r\n\r\n"),
                (405, f"DELETE /health/{QM} HTTP/1.0\r\n\r\n"),
                (404, "GET /../../etc/passwd HTTP/1.0\r\n\r\n")):
            assert exchange(a.address(), request).status == status, request[:60]

        endless = held.enter_context(dial(a.address()))
        with pytest.raises(ConnectionError):
            endless.sendall(b"GET / HTTP/1.1\r\nFiller: " + b"x" * (64 << 20))

        def drip():
            with suppress(ConnectionError):
                dripping.send(b"x")
            return ended(dripping)

        dripping = held.enter_context(dial(a.address()))
        dripping.send(b"GET / HTTP/1.1\r\nFiller: ")
        wait_for("a client that sends a byte a second to be cut off", drip, interval=1)

        silent = [held.enter_context(dial(a.address())) for _ in range(CONNECTION_LIMIT + 40)]
        assert get(a, f"/health/{QM}").status == 200
        wait_for("the silent clients to be cut off", lambda: all(map(ended, silent)))

        assert {get(a, "/metrics").status for _ in range(200)} == {200}
        assert [main_pid(a, unit) for unit in ("mqhad", "mqha-web")] == processes
        for node in pair.nodes:
            mark.expect(node, "")
        load.wait_progress()
        load.assert_nothing_lost()
    assert_one_broker(load)


@pytest.mark.firewall(False)  # which would hide that nothing listens
def test_it_listens_on_loopback_unless_told_otherwise(pair):
    def code_on_loopback(address, host):
        script = ("import http.client, sys; c = http.client.HTTPConnection(sys.argv[1], sys.argv[2]); "
                  "c.request('GET', '/', headers={'Host': sys.argv[3]}); print(c.getresponse().status)")
        return int(a.run(f"python3 -c \"{script}\" {address} {PORT} {host}").stdout)

    a = pair.a
    a.run("systemctl restart mqha-web")
    with pytest.raises(ConnectionRefusedError):
        dial(a.address())
    for address in ("127.0.0.1", "::1"):
        assert code_on_loopback(address, f"localhost:{PORT}") == 200
        assert code_on_loopback(address, f"rebound.example:{PORT}") == 421
    refused(a, "/usr/libexec/mqha/mqha-web", Exit.UNAVAILABLE, f"127.0.0.1:{PORT}", "in use")
    with web_service(a):
        for address in (a.address(), Cable(a.number, "eth0").address6):
            assert exchange(address, f"OPTIONS /health/{QM} HTTP/1.0\r\n\r\n").status == 200


def test_health_of_a_stand_alone_queue_manager_with_an_odd_name(pair):
    a, name = pair.a, "a/../b%41"
    with web_service(a):
        a.run(f"mqha create {name} --standalone --size 64M --port {SPARE_PORT}")
        wait_health(a, quote(name, safe=""), 200)
        assert get(a, f"/health?qm={quote(name)}").status == 200
        assert metrics(a)[f'mqha_qm_serving{{qm="{name}"}}'] == 1
        a.run(f"mqha stop {name}")
        assert "an operator has ended it" in wait_health(a, quote(name, safe=""), 503)
        a.run(f"mqha start {name}")
        wait_health(a, quote(name, safe=""), 200)
        delete(a, name)
        wait_health(a, quote(name, safe=""), 404)


def test_the_page_when_normal_synchronizing_and_partitioned(pair):
    a, b = pair.nodes
    with Browser() as browser:
        with web_service(a):
            browser.visit(a)
            normal = {f"{CARD} .pill": "Normal", f"{CARD} .role": "Primary, serving Secondary",
                      f"{CARD} .copies": "In sync", f"{CARD} .heading": FLOATING, f"{CARD} .volume": "%",
                      f'[data-node="{a.host_name}"]': f"Online Serves {QM}",
                      f'[data-node="{b.host_name}"]': "Online", "#notices": "AMQ3599I", "#freshness": "Live",
                      **{f'[data-link="{name}"] .state': "Available" for name in ("eth13", "eth17", "eth21")}}
            browser.wait_shows(normal | {f"{CARD} .failover": "Yes"})
            browser.screenshots("normal")

            with Load() as load, slow_resync(pair, load):
                browser.wait_shows({"#verdict": f"{QM}: Synchronization in progress", "#notices": "AMQ3598W",
                                    f"{CARD} .sync": "to go", f"{CARD} .failover .warning": "No"})
                bar = f"Number(document.querySelector('{CARD} .sync .bar').ariaValueNow)"
                before = browser.evaluate(bar)
                browser.screenshots("synchronizing")
                wait_for("the bar to advance", lambda: browser.evaluate(bar), until=lambda now: now > before)
            browser.wait_shows(normal)

            with partitioned(pair):
                browser.wait_shows({"#verdict": f"{QM}: Partitioned", f"{CARD} .pill": "Partitioned",
                                    f"{CARD} code": f"mqha make-primary {QM}",
                                    f"{CARD} .copies": "Not replicating",
                                    '[data-link="eth21"] .ok': "Available", "#notices": "AMQ3596S"})
                browser.screenshots("partitioned")
                resolve_for_a(pair)
            browser.wait_shows(normal)

            with service_stopped(a, "mqhad"):
                browser.wait_shows({"#verdict": "mqhad does not answer", f"{CARD} .pill": "Unknown"})
                assert browser.text("#pair, .role") == ""
            browser.wait_shows(normal)
        browser.wait_shows({"#stale": "out of date", "#freshness": "Stale"})
        assert browser.complaints == []


@pytest.mark.lab(witness=True)
def test_the_page_draws_the_witness(pair):
    with web_service(pair.a), Browser() as browser:
        browser.visit(pair.a)
        browser.wait_shows({"#witness": f"{pair.witness.host_name} Available"})
        browser.screenshots("witness")
        with service_stopped(pair.witness, "mqha-witness"):
            browser.wait_shows({"#witness": "Unavailable",
                                "#verdict .warning": "witness is unavailable"})
            assert metrics(pair.a)[f'mqha_witness_up{{witness="{pair.witness.host_name}"}}'] == 0


def kill_until_blocked(node, qm):
    killed = 0
    for _ in range(3):
        killed = wait_for(f"a new broker on {node}", lambda: broker_pid(node, qm),
                          until=lambda pid: pid != killed)
        node.wait_status({"Status": "Running", "Clients served": "Yes"}, qm)
        node.run(f"kill -KILL {killed}")


def test_an_outage_heads_both_pages_and_a_suspension_is_no_fault(pair):
    a, b = pair.nodes
    create(a)  # after QM in the alphabet
    with web_service(a, b), Browser() as browser:
        b.run("mqha suspend")
        for node in pair.nodes:
            browser.visit(node)
            browser.wait_shows({"#verdict .planned strong": f"{b.host_name} is suspended",
                                "#verdict code": "mqha resume", '[data-link="eth21"]': "Unused"})
            assert browser.text(".column .error") == "" and "cable" not in browser.text(".column")

        kill_until_blocked(a, SPARE)
        for node in pair.nodes:
            browser.visit(node)
            browser.wait_shows({"#verdict .error strong": f"{SPARE} is not served",
                                "#verdict .detail": f"mqha clean {SPARE}",
                                ".qm:first-of-type .heading": SPARE, ".qm:first-of-type .pill": "Not served"})
            wait_for("the title", lambda: browser.evaluate("document.title").startswith(SPARE))
            assert f"mqha clean {SPARE}" in node.status(SPARE)["Clients served"]
            assert metrics(node)[f'mqha_qm_outage{{qm="{SPARE}",cause="failures"}}'] == 1
        browser.screenshots("outage")
        a.run(f"mqha clean {SPARE}")
        b.run("mqha resume")
        browser.wait_shows({"#verdict": "All is normal"})
        assert browser.complaints == []
    delete(a)


def test_the_banner_names_the_part_at_fault_and_a_shutdown_as_planned(pair):
    a, b = pair.nodes
    with web_service(a), Browser() as browser:
        browser.visit(a)
        a.cut(REPLICATION)
        browser.wait_shows({"#verdict .warning strong": f"replication link {REPLICATION}",
                            "#verdict .detail": "the cable"})
        a.heal()
        pair.wait_normal(primary=a)

        with service_stopped(b, "mqhad"):
            browser.wait_shows({"#verdict .warning strong": f"{b.host_name}: mqhad is not running",
                                "#doctor .checkup": "systemctl start mqhad"})

        a.run("mqha shutdown --yes")
        browser.wait_shows({"#verdict .planned strong": "shut down", "#verdict code": "mqha startup",
                            f"{CARD} .pill": "Shut down", '[data-link="eth21"]': "Unused"})
        said = a.run("mqha doctor", check=False).stdout
        assert said.startswith("Planned: ") and "cable" not in said and "start pacemaker" not in said
        a.run("mqha startup", timeout=300)
        pair.wait_normal(primary=a)

        b.power_off()
        browser.wait_shows({"#verdict .warning strong": f"{b.host_name} is offline",
                            "#verdict .detail": "its power"})
        b.power_on()


def test_a_takeover_can_be_found_while_notices_arrive(pair):
    a, b = pair.nodes
    with web_service(b), Browser() as browser:
        a.run(f"mqha move {QM} {b.host_name}")
        browser.visit(b)
        browser.wait_shows({"#scope": f"Those of {b.host_name}, in", "#entries": "an operator moved it"})
        browser.evaluate("byId('filter-text').focus(); window.line = byId('entries').children[1]")
        newest = "document.querySelector('#entries time').dateTime"
        before = browser.evaluate(newest)
        a.run(f"mqha move {QM} {a.host_name}")
        wait_for("a new notice", lambda: browser.evaluate(newest) != before)
        assert browser.evaluate("line.isConnected && document.activeElement.id") == "filter-text"

        browser.call("Input.insertText", text=f"{QM} takeover")
        shown = browser.text("#entries")
        assert f"{QM} went from {a.host_name} to {b.host_name}" in shown and "AMQ" not in shown
        assert browser.complaints == []


def test_a_restart_of_mqhad_and_an_ended_queue_manager_are_no_faults(pair):
    a = pair.a
    a.run(f"mqha create {SPARE} --standalone --size 64M --port {SPARE_PORT}")
    a.wait_status({"Clients served": "Yes"}, SPARE)
    a.run(f"mqha stop {SPARE}")
    with web_service(a), Browser() as browser:
        browser.visit(a)
        browser.wait_shows({f'[data-qm="{SPARE}"] .pill.planned': "Ended", "#doctor .live": "now"})
    a.run("systemctl restart mqhad")
    first = wait_for("mqhad", lambda: a.run("mqha group").stdout, interval=0.01)
    assert "This Appliance: Offline" not in first
    delete(a)


def test_status_watch(pair):
    a, b = pair.nodes
    refused(a, "mqha status --watch NO_SUCH", Exit.NOT_FOUND, "NO_SUCH")
    first = json.loads(a.run("set -o pipefail; mqha status --watch --json | head -n 1").stdout)
    assert first["qms"][QM]["serving"] and first["qms"][QM]["status"] == "Normal"

    in_terminal = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))"
    with (a.start("setpriv --reuid=65534 --regid=65534 --clear-groups mqha status --watch") as piped,
          a.open(f"TERM=xterm python3 -c '{in_terminal}' mqha status --watch") as screen):
        for job in (piped, screen):
            await_output(job, f"{a.host_name}: Primary, serving | {b.host_name}: Secondary")
        with Load() as load, slow_resync(pair, load):
            for job in (piped, screen):
                await_output(job, "sync [#")
            await_output(piped, "AMQ3598W")
        assert "\033" not in piped.stdout
        screen.write(b"\x03")
        assert screen.wait().stdout.endswith("\033[?25h\033[?1049l")
