"""Backups under load, and the runbook's commands as docs/guide.md has them."""

import json
import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import FLOATING, PORT, QM, Load, Node, Pair, wait_for
from harness.faults import REPLICATION, assert_one_broker, cut_replication, judge
from harness.inventory import (SPARE, SPARE_PORT, Exit, await_output, delete, nothing_left, refused, report,
                               store, stored)
from harness.load import connect
from harness.manual import GUIDE, files, steps
from mqlab.remote import Job

LINES = {line for heading in ("Back up", "Every night", "Restoring")
         for _, line in steps(GUIDE, heading, "deb")}
BACKUPS = "/var/backups/mqha"
ARCHIVE = f"{BACKUPS}/orders.tar.gz"
BALLAST = f"/var/lib/mqha/volumes/{QM}/data/ballast"
PEAK_KB = ("python3 -c 'import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
           "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)'")


def runbook(node: Node, line: str) -> str:
    assert line in LINES
    return node.run(line.replace("ORDERS", QM).replace("192.0.2.100", FLOATING), timeout=300).stdout


@pytest.mark.core
def test_each_command_of_the_runbook_is_in_a_scenario() -> None:
    assert LINES == set(re.findall(r'runbook\(\w+, "(.+)"\)', Path(__file__).read_text()))


@pytest.fixture
def nodes(pair: Pair) -> Iterator[tuple[Node, Node]]:
    for node in pair.nodes:
        node.run(f"rm -rf {BACKUPS}")
        runbook(node, "mkdir -p /var/backups/mqha")
    yield pair.nodes
    for node in pair.nodes:
        if node.powered:
            node.run(f"rm -rf {BACKUPS} {BALLAST}")


def numbers(node: Node, port: int, key: str) -> set[int]:
    with connect(node.address(), port) as client:
        return client.numbers(key)


def acknowledged(load: Load) -> set[int]:
    load.wait_progress()
    return {ack.number for ack in load.acked}


def traces(node: Node) -> list[str]:
    """Of a backup: snapshots, marks, mounts and files."""
    return node.run(f"lvs --noheadings -o lv_name | grep backup; ls /var/lib/mqha/qm | grep captured; "
                    f"grep snapshots /proc/mounts; ls -A {BACKUPS}").stdout.split()


def wait_no_trace(node: Node) -> None:
    __tracebackhide__ = True
    wait_for(f"no trace of a backup on {node}", lambda: traces(node), 90, until=lambda seen: not seen)


@contextmanager
def halted(node: Node, command: str, phrase: str) -> Iterator[Job]:
    """The command, stopped just after it has said that. The ballast gives it more than a second's work."""
    with node.start(command) as job:
        await_output(job, phrase)
        job.signal(signal.SIGSTOP)
        yield job


def halted_backup(node: Node):
    return halted(node, f"mqha backup {QM} {ARCHIVE}", "Writing")


def add_ballast(node: Node) -> None:
    node.run(f"dd if=/dev/urandom of={BALLAST} bs=1M count=70 conv=notrunc,fsync")


@pytest.mark.core
def test_the_secondarys_backup_has_every_acknowledged_message(nodes: tuple[Node, Node]) -> None:
    a, b = nodes
    wait_for("the record of the broker's release", lambda: a.run(f"ls /var/lib/mqha/volumes/{QM}").stdout,
             until=lambda names: "broker-release.json" in names.split())
    with Load() as load:
        before = acknowledged(load)
        runbook(b, "mqha backup ORDERS /var/backups/mqha/orders.tar.gz")
        load.wait_progress()
        assert_one_broker(load)
    assert traces(b) == ["orders.tar.gz"] and b.run(f"stat -c %a {ARCHIVE}").stdout == "600\n"
    members = runbook(b, "tar -tf /var/backups/mqha/orders.tar.gz").split()
    assert {f"{QM}/volume/data/appendonlydir/", f"{QM}/volume/broker-release.json"} <= set(members)

    b.run(f"cd {BACKUPS} && zcat {ARCHIVE} | sed s/XADD/XDEL/ >altered && head -c -20 {ARCHIVE} >short")
    with nothing_left(b):
        refused(b, f"mqha restore {BACKUPS}/altered --name {SPARE}", Exit.REFUSED, "checksum")
        refused(b, f"mqha restore {BACKUPS}/short --name {SPARE}", Exit.REFUSED, "truncated")
        refused(b, f"mqha restore {ARCHIVE}", Exit.REFUSED, "already exists")
    b.run(f"mqha restore {ARCHIVE} --name {SPARE} --port {SPARE_PORT} --standalone")
    assert before <= numbers(b, SPARE_PORT, load.key)
    wait_for("the audit trail", lambda: json.loads(b.run("mqha audit --last 2 --json").stdout), 15,
             until=lambda trail: [(each["qm"], each["result"]) for each in trail] ==
             [(QM, "refused"), (SPARE, "done")])


def test_a_backup_under_load_is_restored_on_a_fresh_pair(pair: Pair, nodes: tuple[Node, Node]) -> None:
    a, b = nodes
    a.run("mkdir -p /etc/mqha/profiles && "
          "cp /usr/share/mqha/profiles/valkey.profile /etc/mqha/profiles/own.profile")
    a.run(f"mqha create {SPARE} --standalone --broker own --size 64M --port {SPARE_PORT} --memory 48M")
    store(a, "stand-alone")
    a.run(f"mqha backup {SPARE} {BACKUPS}/spare.tar.zst")
    password = a.run(f"mqha password {QM}").stdout
    with Load(rate=200) as load:
        load.wait_progress(count=500)
        before = acknowledged(load)
        runbook(a, "mqha backup ORDERS /var/backups/mqha/orders.tar.gz")
        load.wait_progress()
        load.assert_nothing_lost()
    carried = a.run(f"tar -C {BACKUPS} -cf - . | base64").stdout

    for node in nodes:
        node.power_off()
    for node in nodes:
        pair.wipe(node)
    pair.form_group()
    b.run(f"mkdir -p {BACKUPS} && base64 -d | tar -C {BACKUPS} -xf -", stdin=carried)
    assert "is sound" in runbook(b, "mqha restore /var/backups/mqha/orders.tar.gz --check")
    assert b.queue_managers() == []
    said = runbook(b, "mqha restore /var/backups/mqha/orders.tar.gz")
    assert f"mqha address add {QM} {FLOATING} eth0" in said and report(b)["addresses"] == []
    runbook(b, "mqha address add ORDERS 192.0.2.100 eth0")
    pair.wait_normal(primary=b)
    assert "Normal" in runbook(b, "mqha status ORDERS")
    assert b.run(f"mqha password {QM}").stdout == password
    b.run(f"mqha move {QM} {a.host_name}")
    assert before <= numbers(a, PORT, load.key)

    assert "own.profile from the backup" in b.run(f"mqha restore {BACKUPS}/spare.tar.zst").stdout
    assert stored(b) == "stand-alone" and not report(b, SPARE)["replicated"]
    with connect(b.address(), SPARE_PORT) as client:
        assert client.call("CONFIG", "GET", "maxmemory") == ["maxmemory", str(48 << 20)]


def test_the_timer_runs_on_both_and_a_mistake_is_undone(pair: Pair, nodes: tuple[Node, Node]) -> None:
    a, b = nodes
    store(a, "before the mistake", PORT)
    units = files(GUIDE)
    for node in nodes:
        for path, text in units.items():
            node.run(f"cat >{path}", stdin=text)
        node.run(f"mkdir {BACKUPS}/{QM} && touch -d '20 days ago' {BACKUPS}/{QM}/old.tar.gz")
        runbook(node, "systemctl daemon-reload")
        runbook(node, "systemctl enable --now mqha-backup@ORDERS.timer")
        runbook(node, "systemctl start mqha-backup@ORDERS.service")
        node.run(f"systemctl is-active mqha-backup@{QM}.timer")
        node.run(f"systemctl disable --now mqha-backup@{QM}.timer && rm {' '.join(units)}")
        [name] = node.run(f"ls -A {BACKUPS}/{QM}").stdout.split()
        assert re.fullmatch(rf"{QM}-{node.host_name}-\d{{8}}T\d{{6}}Z\.tar\.gz", name)
        node.run(f"mv {BACKUPS}/{QM}/{name} {ARCHIVE}")
    refused(a, f"mqha backup {QM} {ARCHIVE}", Exit.REFUSED, "--yes")
    refused(a, f"mqha backup {QM} /var/lib/mqha/volumes/{QM}/", Exit.USAGE, "elsewhere")

    store(a, "the mistake", PORT)
    runbook(a, "mqha restore /var/backups/mqha/orders.tar.gz --name TRIAL --port 6390")
    assert (stored(a, 6390), stored(a, PORT)) == ("before the mistake", "the mistake")
    runbook(a, "mqha stop TRIAL && mqha delete TRIAL --yes")
    runbook(a, "mqha stop ORDERS && mqha delete ORDERS --yes")
    runbook(a, "mqha restore /var/backups/mqha/orders.tar.gz")
    runbook(a, "mqha address add ORDERS 192.0.2.100 eth0")
    pair.wait_normal(primary=a)
    assert stored(a, PORT) == "before the mistake"


def test_memory_does_not_grow_with_the_volume(nodes: tuple[Node, Node]) -> None:
    a = nodes[0]
    a.run(f"mqha create {SPARE} --standalone --size 512M --port {SPARE_PORT}")

    def peaks() -> list[int]:
        return [int(a.run(f"{PEAK_KB} mqha {command}", timeout=600).stdout.split()[-1]) for command in
                (f"backup {SPARE} {BACKUPS}/plain.tar --yes", f"restore {BACKUPS}/plain.tar --check")]

    empty = peaks()
    a.run(f"cd /var/lib/mqha/volumes/{SPARE}/data && head -c 300M /dev/urandom >large && "
          "truncate -s 20G sparse && mkdir many && cd many && seq 10000 | xargs touch && sync -f .",
          timeout=600)
    full = peaks()
    assert 300 << 20 < int(a.run(f"stat -c %s {BACKUPS}/plain.tar").stdout) < 320 << 20
    assert all(after - before < 8192 for before, after in zip(empty, full)), (empty, full)


def test_interruptions_leave_nothing_and_hold_up_no_takeover(pair: Pair, nodes: tuple[Node, Node]) -> None:
    a, b = nodes
    add_ballast(a)
    with Load() as load:
        with halted_backup(a):
            assert f"mqha-{QM}.backup" in traces(a)
            refused(a, f"mqha backup {QM} {BACKUPS}/second.tar", Exit.REFUSED, "is being backed up")
            refused(b, f"mqha grow {QM} 256M", Exit.REFUSED, "is being backed up")
            load.wait_progress()
        wait_no_trace(a)

        before = acknowledged(load)
        with halted_backup(a), halted_backup(b) as survivor:
            a.power_off()
            load.wait_progress()
            survivor.signal(signal.SIGCONT)
            survivor.wait()
        a.power_on()
        wait_no_trace(a)
        judge(pair, load)

    wait_for("A to drop its fall-back snapshot", lambda: not report(a)["fallback"])
    again = f"mqha restore {ARCHIVE} --name {SPARE} --port {SPARE_PORT}"
    with nothing_left(a, b):
        with halted(b, again, "Unpacking") as restoring:
            assert "Pacemaker resources" not in restoring.stdout
        for node in nodes:
            assert node.run(f"ss -Hltn sport = :{SPARE_PORT}").stdout == ""
        assert "Undoing an interrupted command" in b.run(again, timeout=300).stdout
        assert before <= numbers(b, SPARE_PORT, load.key)
        delete(b)


def test_a_stale_copy_or_a_full_snapshot_gives_no_backup(pair: Pair, nodes: tuple[Node, Node]) -> None:
    a, b = nodes
    add_ballast(a)
    with Load() as load:
        # 18 extents of 4 MB stay free, of which the snapshot takes half.
        a.run("lvcreate --yes --zero n -n filler -l $(($(vgs --noheadings -o vg_free_count mqha) - 18)) mqha")
        with halted_backup(a) as backup:
            add_ballast(a)
            backup.signal(signal.SIGCONT)
            result = backup.wait(check=False)
        a.run("lvremove --yes mqha/filler")
        assert result.status == 1 and "ran out of room" in result.stderr and traces(a) == [], result

        # A resync that begins later does not reach the snapshot.
        with halted_backup(b) as backup:
            cut_replication(pair, load)
            a.run(f"mqha backup {QM} {BACKUPS}/alone.tar")
            a.heal(REPLICATION)
            pair.wait_normal(primary=a)
            backup.signal(signal.SIGCONT)
            backup.wait()
        b.run(f"mqha restore {ARCHIVE} --check && rm {ARCHIVE}")

        cut_replication(pair, load)
        refused(b, f"mqha backup {QM} {ARCHIVE}", Exit.REFUSED, "is not backed up", "current")
        assert traces(b) == []
        a.heal(REPLICATION)
        judge(pair, load)
        assert_one_broker(load)
