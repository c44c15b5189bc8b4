"""The brokers besides Valkey, from Debian's packages and with Debian's clients."""

import json
import socket
import subprocess
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

from harness import Load, wait_for
from harness.brokers import CLIENTS, PACKAGES, ActiveMq, RabbitMq
from harness.configuration import add_lines, logins_required, wait_warm
from harness.inventory import SPARE, SPARE_FLOATING, broker_pid, nothing_left, report
from harness.load import BrokerError, connect
from mqlab import network
from mqlab.base import REPOSITORY

pytestmark = pytest.mark.lab(packages=PACKAGES)

PORT = 7000
SLOW = 300
VOLUME = f"/var/lib/mqha/volumes/{SPARE}"
ADOPTED = {"activemq": "kahadb", "rabbitmq": "node"}
LOGS = {"activemq": "kahadb/db-1.log", "rabbitmq": "node/quorum/*/*.wal",
        "nats": "jetstream/*/streams/*/msgs/*.blk"}


def create(pair, broker, options=""):
    """It prefers neither node, so that it moves only when it is made to."""
    said = pair.a.run(f"mqha create {SPARE} --broker {broker} --size 256M --port {PORT} {options} && "
                      f"mqha prefer {SPARE} --none && mqha address add {SPARE} {SPARE_FLOATING} eth0",
                      timeout=SLOW)
    return said.stdout


def move(pair, node):
    pair.wait_normal(SPARE, primary=pair.b if node is pair.a else pair.a, timeout=SLOW)
    node.run(f"mqha move {SPARE} {node.host_name}", timeout=SLOW)


def traffic(client, **options):
    return Load(SPARE_FLOATING, PORT, rate=10, timeout=5, dial=0.5, limit=1200,
                connector=partial(client.connect, **options))


def login(node):
    return "mqha", node.run(f"mqha password {SPARE}").stdout.strip()


def assert_refused(client, **options):
    with pytest.raises(BrokerError), client.connect(SPARE_FLOATING, PORT, **options) as connection:
        connection.append("refused", 1)


@pytest.mark.parametrize("broker", [pytest.param("nats", marks=pytest.mark.core), "activemq", "rabbitmq"])
def test_nothing_is_lost_through_a_move_a_power_cut_and_a_torn_log(pair, broker):
    client = CLIENTS[broker]
    with nothing_left(*pair.nodes), logins_required(pair):
        assert "syncs each message" in create(pair, broker, "--memory 256M")
        assert pair.a.run(f"ps -o user:20= {broker_pid(pair.a, SPARE)}").stdout.strip() == broker
        assert_refused(client, login=("mqha", "wrong"))
        with traffic(client, login=login(pair.a)) as load:
            move(pair, pair.b)
            load.wait_progress(SLOW)
            pair.wait_normal(SPARE, primary=pair.b)
            pair.b.power_off()
            load.wait_progress(SLOW)
            load.stop()
            load.assert_nothing_lost()
            pair.b.power_on()
            pair.wait_normal(SPARE, primary=pair.a, timeout=SLOW)

            pid = broker_pid(pair.a, SPARE)
            pair.a.run(f"kill -STOP {pid} && cd /var/lib/mqha/volumes/{SPARE}/data && "
                       f"for log in {LOGS[broker]}; do "
                       f"test -f $log && head -c 3000 /dev/zero >>$log || exit; done && kill -KILL {pid}")
            wait_for("a new broker", lambda: broker_pid(pair.a, SPARE) != pid, SLOW)
            load.assert_nothing_lost()
        assert report(pair.a, SPARE)["warnings"] == []
        pair.a.run(f"mqha stop {SPARE} && mqha delete {SPARE} --yes", timeout=SLOW)


@pytest.mark.parametrize("broker", CLIENTS)
def test_what_a_broker_first_wrote_and_applied_files_survive_a_power_cut(pair, broker):
    create(pair, broker)
    pair.wait_normal(SPARE, primary=pair.a)
    if broker == "nats":
        add_lines(pair.a, "max_payload: 2MB\n")
        pair.a.run(f"mqha apply {SPARE}")
    pair.a.power_off()
    with traffic(CLIENTS[broker]) as load:
        load.wait_progress(SLOW)
    assert json.loads(pair.b.run(f"mqha config {SPARE} --json").stdout)["not_applied"] == []


def test_the_documented_profile_runs_another_service(pair):
    def call(request):
        with network.entered(), socket.create_connection((SPARE_FLOATING, PORT), 10) as connection:
            connection.sendall(request + b"quit\r\n")
            return connection.makefile("rb").read()

    example = (REPOSITORY / "docs/profiles.md").read_text().partition("```ini\n")[2].partition("```")[0]
    pair.a.run("mkdir -p /etc/mqha/profiles && cat >/etc/mqha/profiles/beanstalkd.profile", stdin=example)
    create(pair, "beanstalkd")
    assert call(b"put 0 0 60 4\r\nkept\r\n") == b"INSERTED 1\r\n"
    move(pair, pair.b)
    assert call(b"peek 1\r\n") == b"FOUND 1 4\r\nkept\r\n"


@contextmanager
def jms_client(uri, output):
    jars = ["activemq-client", "geronimo-jms_1.1_spec", "geronimo-j2ee-management-1.1-spec", "hawtbuf",
            "slf4j-api", "slf4j-nop"]
    command = [*network.ENTER, "java", "-cp", ":".join(f"/usr/share/java/{jar}.jar" for jar in jars),
               Path(__file__).with_name("harness") / "Failover.java", uri]
    with output.open("w") as file, subprocess.Popen(command, stdin=subprocess.PIPE, stdout=file) as process:
        try:
            yield process
        finally:
            process.kill()


def test_activemq_under_opt_with_a_warm_standby_and_its_own_client(pair, tmp_path):
    for node in pair.nodes:
        node.run("mkdir -p /opt/amq && { cp -rL /usr/share/activemq/. /opt/amq 2>/dev/null; sync; } && "
                 f"{{ id amq || useradd --system --uid {700 + node.number} amq; }} && sync")
    create(pair, "activemq", "--home /opt/amq --user amq --memory 200M --env GREETING=hello")
    process = f"/proc/{broker_pid(pair.a, SPARE)}"
    started = pair.a.run(f"cat {process}/cmdline {process}/environ").stdout.split("\0")
    assert {"/opt/amq/bin/activemq.jar", f"-Xmx{200 << 20}", "GREETING=hello", "USER=amq"} <= set(started)

    def numbers(word):
        return {line.split()[1] for line in output.read_text().splitlines(True)
                if line.startswith(word) and line.endswith("\n")}

    def wait_progress():
        before = len(numbers("acked"))
        wait_for("the JMS client to go on", lambda: len(numbers("acked")) > before + 5, SLOW)

    output = tmp_path / "output"
    with jms_client(pair.a.run(f"mqha uri {SPARE} --interface eth0").stdout.strip(), output) as client:
        wait_progress()
        waiting = waiting_on(pair.b)
        with pytest.raises(BrokerError), ActiveMq.connect(pair.b.address(), PORT):
            pass
        move(pair, pair.b)
        assert broker_pid(pair.b, SPARE) == waiting
        log = pair.b.run(f"journalctl -b -o cat _PID=$(ps -o ppid= {waiting} | xargs)").stdout
        assert "(mqha-rehearsal" in log and "Exception" not in log.partition(".gate/lock is locked")[0]
        wait_progress()

        waiting = waiting_on(pair.a)
        pair.wait_normal(SPARE, primary=pair.b)
        pair.b.power_off()
        wait_progress()
        assert wait_for("A to serve", lambda: broker_pid(pair.a, SPARE)) == waiting
        client.stdin.close()
        assert client.wait(SLOW) == 0
    assert numbers("acked") <= numbers("stored")
    pair.b.power_on()
    pair.wait_normal(SPARE, primary=pair.a)
    wait_for("a warm standby after a reboot", lambda: report(pair.b, SPARE).get("warm_standby_here"))
    pair.a.run(f"mqha stop {SPARE}", timeout=SLOW)
    assert pair.b.run("pgrep -u amq", check=False).stdout == ""


def waiting_on(node):
    wait_warm(node)
    return broker_pid(node, SPARE, "standby")


def test_rabbitmq_takes_over_warm_and_loses_nothing(pair):
    a, b = pair.nodes
    create(pair, "rabbitmq")
    with traffic(RabbitMq) as load:
        waiting = waiting_on(b)
        assert f"pid={waiting}," not in b.run("ss -ltnp").stdout
        assert b.run(f"ls -A {VOLUME}", check=False).stdout == ""
        move(pair, b)
        load.wait_progress(SLOW)
        assert broker_pid(b, SPARE) == waiting

        waiting = waiting_on(a)
        pair.wait_normal(SPARE, primary=b)
        b.power_off()
        load.wait_progress(SLOW)
        assert broker_pid(a, SPARE) == waiting
        assert load.key in a.run(f"mqha queues {SPARE}", timeout=SLOW).stdout

        # The supervisor of a standby restarts it as any other broker.
        b.power_on()
        pair.wait_normal(SPARE, primary=a, timeout=SLOW)
        a.run(f"kill -KILL {waiting}")
        wait_for("a new broker", lambda: broker_pid(a, SPARE) != waiting, SLOW)
        load.wait_progress(SLOW)
        load.stop()
        load.assert_nothing_lost()


@pytest.mark.parametrize("fault", [
    pytest.param("kill -KILL {pid}", id="killed"),
    pytest.param("touch -r /usr/lib/rabbitmq/bin/rabbitmq-server{{,}}", id="new-broker"),
    pytest.param("touch -r /usr/lib/erlang/lib{{,}}", id="new-erlang")])
def test_a_rabbitmq_standby_that_is_dead_or_out_of_date_gives_way_to_a_cold_start(pair, fault):
    create(pair, "rabbitmq")
    with traffic(RabbitMq) as load:
        waiting = waiting_on(pair.b)
        pair.wait_normal(SPARE, primary=pair.a)
        pair.b.run(fault.format(pid=waiting))
        pair.a.power_off()
        load.wait_progress(SLOW)
        assert broker_pid(pair.b, SPARE) != waiting
        assert pair.b.run(f"kill -0 {waiting}", check=False).status != 0
        load.stop()
        load.assert_nothing_lost()


def test_a_rabbitmq_standby_never_serves_with_an_old_password_or_configuration(pair):
    a, b = pair.nodes
    with logins_required(pair):
        create(pair, "rabbitmq")
        old, stale = login(a), waiting_on(b)
        a.run(f"mqha password {SPARE} --rotate", timeout=SLOW)
        new = login(a)
        wait_for("a standby with the new password", lambda: broker_pid(b, SPARE, "standby") != stale, SLOW)

        stale = waiting_on(b)
        add_lines(a, "max_message_size = 1000\n")
        a.run(f"mqha apply {SPARE}", timeout=SLOW)
        move(pair, b)
        assert broker_pid(b, SPARE) != stale
        assert_refused(RabbitMq, login=old)
        with pytest.raises(BrokerError, match="larger than"), \
                RabbitMq.connect(SPARE_FLOATING, PORT, login=new) as client:
            client.declared("q").send("q", "x" * 2000)


def test_valkey_rewrites_a_backlog_and_drops_the_draft_of_a_rewrite_that_filled_its_volume(pair):
    a, data = pair.a, f"{VOLUME}/data"
    create(pair, "valkey")
    with connect(SPARE_FLOATING, PORT, 120) as client:
        client.fill("backlog", 100_000, "x" * 200)
    wait_for("a short log", lambda: a.run(f"cat {data}/appendonlydir/*.incr.aof | wc -c").stdout == "0\n")
    pid, draft = broker_pid(a, SPARE), f"{data}/temp-rewriteaof-1.aof"
    a.run(f"fallocate -l $(($(stat -f -c '%a * %S' {data}))) {draft} && kill -KILL {pid}")
    wait_for("a new broker", lambda: broker_pid(a, SPARE) != pid, SLOW)
    a.run(f"test ! -e {draft}")
    with connect(SPARE_FLOATING, PORT) as client:
        assert client.call("XLEN", "backlog") == 100_000


@pytest.mark.parametrize("broker", CLIENTS)
def test_data_is_adopted_and_two_queue_managers_of_a_broker_share_a_node(pair, broker):
    a, key = pair.a, f"adopted_{broker}"
    options = f"--broker {broker} --size 256M --memory 200M --no-warm-standby"

    def client(name):
        return CLIENTS[broker].connect(a.address(), report(a, name)["port"])

    a.run(f"mqha create ONE {options}", timeout=SLOW)
    with client("ONE") as one:
        one.append(key, 1)
    source = f"/var/lib/mqha/volumes/ONE/data/{ADOPTED.get(broker, '')}"
    a.run(f"mqha stop ONE && mqha create TWO {options} --standalone --adopt {source} "
          "--env RABBITMQ_NODENAME=mqha-ONE@localhost", timeout=SLOW)
    a.run(f"mqha delete ONE --yes && mqha create THREE {options}", timeout=SLOW)
    with client("TWO") as two, client("THREE") as three:
        assert two.numbers(key) == {1}
        three.append(f"new_{broker}", 3)
        assert three.numbers(f"new_{broker}") == {3}
