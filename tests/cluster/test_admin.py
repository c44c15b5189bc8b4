"""The commands for a running broker, beyond what test_contract.py asks of every profile."""

import json
import re
import shlex

import pytest

from harness import QM, wait_for
from harness.configuration import add_lines, drop_logins, logins_required
from harness.inventory import SPARE, SPARE_PORT, Exit, await_output, broker_pid, create, refused
from harness.load import BrokerError, connect
from harness.web import metrics, web_service

VOLUME = f"/var/lib/mqha/volumes/{SPARE}"


def logs_in(node, password):
    try:
        with connect(node.address(), SPARE_PORT, password=password) as client:
            return bool(client.call("PING"))
    except BrokerError:
        return False


@pytest.mark.core
def test_tools_queues_logs_and_a_restart_from_either_node(pair):
    a, b = pair.nodes
    assert a.run(f"mqha exec {QM} -- valkey-cli rpush 'a \"list\"' hush two").stdout == "2\n"
    assert a.run(f"mqha exec {QM} id -un").stdout == "valkey\n"
    assert a.run(f"mqha exec {QM} -- sh -c 'exit 9'", check=False).status == 9
    refused(a, f"mqha exec {QM} -- no-such-tool", Exit.NOT_FOUND, "no-such-tool is not installed")
    refused(b, f"mqha exec {QM} -- valkey-cli ping", Exit.REFUSED, f"primary on {a.host_name}")
    trail = a.run("journalctl -b -o export -t mqha").stdout
    assert "mqha exec QM_HA valkey-cli: done" in trail and "hush" not in trail

    assert {"name": 'a "list"', "depth": 2, "consumers": None} in \
        json.loads(b.run(f"mqha queues {QM} --json").stdout)["queues"]
    with web_service(a):
        wait_for("the depth as a metric", lambda: metrics(a),
                 until=lambda seen: seen.get(rf'mqha_queue_depth{{qm="{QM}",queue="a \"list\""}}') == 2)
    wait_for("the asking to end", lambda: a.run("systemctl is-active mqha-queues", check=False).status)
    a.run(f"mqha exec {QM} -- valkey-cli del 'a \"list\"'")

    a.run(f"setpriv --reuid 65534 logger -t mqha-{QM} forged")
    with b.start(f"mqha logs {QM} -f --last 1") as follower:
        first = await_output(follower, "Z ")
        notices, pid = pair.mark(), broker_pid(a)
        b.run(f"mqha restart {QM}")
        assert broker_pid(a) != pid
        await_output(follower, f"{a.host_name} the broker exited with status 0")
    assert len(first.splitlines()) == 1 and "forged" not in b.run(f"mqha logs {QM}").stdout
    notices.expect(a, "")


def test_a_rotation_that_a_takeover_interrupts_is_finished_by_the_next_command(pair):
    a, b = pair.nodes
    with logins_required(pair):
        create(a, SPARE)
        pair.wait_normal(SPARE, primary=a)
        first = a.run(f"mqha password {SPARE}").stdout.strip()
        a.run(f"cd {VOLUME} && printf {first} >password.old && echo {32 * 'a'} >password && sync -f .")
        assert a.run(f"mqha password {SPARE}").stdout.strip() == 32 * "a"
        assert logs_in(a, 32 * "a") and not logs_in(a, first)

        a.run(f"kill -STOP {broker_pid(a, SPARE)}")
        with a.start(f"cd {VOLUME} && until test -e password.old && ! grep -q aaaa password; do :; done && "
                     "sync -f . && echo changed") as watch, a.start(f"mqha password {SPARE} --rotate"):
            await_output(watch, "changed")
            a.power_off()
        second = wait_for("the password on B", lambda: b.run(f"mqha password {SPARE}").stdout.strip())
        wait_for("B to take it", lambda: logs_in(b, second))
        assert not logs_in(b, 32 * "a")
        a.power_on()
        pair.wait_normal(SPARE, primary=a)
    drop_logins(pair)


def test_no_password_is_printed_that_does_not_work(pair):
    a = pair.a
    refused(a, f"mqha password {QM} --rotate", Exit.REFUSED, "allow_anonymous")
    with logins_required(pair):
        a.run(f"mqha create {SPARE} --standalone --size 64M --port {SPARE_PORT}")
        assert logs_in(a, a.run(f"mqha password {SPARE} --rotate").stdout.strip())
        a.run(f"mqha restart {SPARE}")
        assert "Ready to accept" in a.run(f"mqha logs {SPARE}").stdout
        add_lines(a, "requirepass mine\n")
        a.run(f"mqha apply {SPARE}")
        refused(a, f"mqha password {SPARE}", Exit.FAILED, "refuses", f"mqha config {SPARE}")
        refused(a, f"mqha password {SPARE} --rotate", Exit.REFUSED, "a login of your own")
        a.run(f"mqha stop {SPARE} && mqha delete {SPARE} --yes")

        a.run("mkdir -p /etc/mqha/profiles && grep -v 'password}' /usr/share/mqha/profiles/valkey.profile | "
              r"sed '/^\[password/,$d; s/^ready = .*/send = PING\\r\\n\n&/' >/etc/mqha/profiles/open.profile")
        assert "anyone" in a.run(f"mqha create {SPARE} --broker open --standalone --size 64M").stderr
        refused(a, f"mqha password {SPARE}", Exit.NOT_FOUND, "no password", "anyone")
        a.run(f"mqha stop {SPARE} && mqha delete {SPARE} --yes")
    for node in pair.nodes:
        node.run("rm -f /etc/mqha/profiles/open.profile")


def test_a_tool_gets_a_terminal_of_its_own(pair):
    typed = f"tty; mqha exec {QM} -- sh -c 'tty; read word; echo got $word; exit 3'; echo code $?"
    said = pair.a.run(f"script -qec {shlex.quote(typed)} /dev/null", stdin="hello\n").stdout
    assert len(set(re.findall(r"/dev/pts/\d+", said))) == 2 and "got hello" in said and "code 3" in said
