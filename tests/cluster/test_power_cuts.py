"""A power cut of either node at each step of a command. The next run finishes or undoes it.

Where it saves time, that next run is the one that is cut at the next step, so recovery is cut short too.
"""

import json
import secrets
import shlex
from contextlib import contextmanager

import pytest

from harness import QM, Load, wait_for
from harness.faults import WHY, drop_snapshots, judge, snapshots, wait_says
from harness.inventory import (SPARE, SPARE_FLOATING, SPARE_PORT, Exit, await_output, create, delete,
                               nothing_left, refused, report, store, stored)
from harness.witness import pairs
from mqlab import group
from test_partition import numbers_under, partitioned

# The lab's firewall would not follow a command that never ends.
pytestmark = pytest.mark.firewall(False)
either_node = pytest.mark.parametrize("victim", ["a", "b"])

NOT_YET = (Exit.REFUSED, Exit.UNAVAILABLE)
SLOW = 180
HELD = "The command is held."

# The kernel stops the command inside each write to its output, so it gets no further than the line that names
# the step. It goes on when a line comes on standard input.
HOLD = f"""
import fcntl, os, signal, subprocess, sys
step, *command = sys.argv[1:]
output, sink = os.pipe()
fcntl.fcntl(output, fcntl.F_SETSIG, signal.SIGSTOP)
fcntl.fcntl(output, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sink,
                         preexec_fn=lambda: fcntl.fcntl(output, fcntl.F_SETOWN, os.getpid()))
while os.WIFSTOPPED(status := os.waitpid(child.pid, os.WUNTRACED)[1]):
    said = os.read(output, 65536).decode()
    print(said, end="", flush=True)
    if step in said:
        print({HELD!r}, flush=True)
        sys.stdin.readline()
        fcntl.fcntl(output, fcntl.F_SETFL, os.O_NONBLOCK)
    os.kill(child.pid, signal.SIGCONT)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def hold(node, command, step):
    """The command, held at that step. While the pair is not ready for it, it is tried again."""
    def attempt():
        job = node.open(f"{shlex.join(['python3', '-c', HOLD, step])} {command}")
        wait_for(f"'{step}' from {command}", lambda: (job.running, job.stdout), SLOW,
                 until=lambda seen: not seen[0] or HELD in seen[1], interval=0.02)
        if HELD in job.stdout:
            return job
        result = job.wait(check=False)
        assert result.status in NOT_YET, f"{command} never came to '{step}': {result}"
        return result

    return wait_for(f"{command} to be accepted", attempt, SLOW, until=lambda seen: hasattr(seen, "running"))


def wait_replica(node):
    wait_for(f"the replica on {node}", lambda: report(node)["role"], SLOW,
             until=lambda role: role in ("Primary", "Secondary"))


def cut(pair, victim, command, step, on=None):
    """Cut the victim's power as the command begins that step, and boot it once the other has noticed."""
    node, victim = on or pair.a, getattr(pair, victim)
    other = pair.b if victim is pair.a else pair.a
    step = step.format(a=pair.a.host_name, b=pair.b.host_name)
    print(f"{victim} loses power at '{step}' of {command}")
    with hold(node, command, step) as job:
        victim.power_off()
        job.write(b"\n")
        wait_for(f"{other} to miss {victim}", lambda: other.run("mqcli dsphagrp").stdout,
                 until=lambda seen: not group.both_online(seen))
        victim.power_on()
        if victim is not node:
            print(job.wait(SLOW, check=False))
    wait_replica(victim)


def again(node, command, or_says=None):
    """The next run. It succeeds, or says with those words that the last one had got through."""
    def done(result):
        if result.status == 0 or (or_says and or_says in result.stderr):
            return True
        assert result.status in NOT_YET, f"{command}: {result}"
        return False

    wait_for(f"{command} to be accepted", lambda: node.run(command, check=False, timeout=SLOW), SLOW,
             until=done)


def serving(pair):
    return Load(also=pair.nodes, rate=20, limit=1200)


def cib_has_spare(node, section):
    return SPARE in node.run(f"cibadmin --query --scope {section}").stdout


def cut_creation(pair, victim, command, steps, content=None):
    with serving(pair) as load, nothing_left(*pair.nodes):
        for step in steps:
            cut(pair, victim, command, step)
            judge(pair, load)
            if step == steps[-1] or cib_has_spare(pair.a, "resources"):
                pair.wait_normal(SPARE, primary=pair.a)
                refused(pair.a, command, Exit.REFUSED, "already exists")
                assert stored(pair.a) == content
                store(pair.a, "whole")
                pair.a.run(f"mqha move {SPARE} {pair.b.host_name}")
                assert stored(pair.b) == "whole"
                delete(pair.a)


@either_node
def test_power_cuts_in_create(pair, victim):
    cut_creation(pair, victim, f"mqha create {SPARE} --size 64M --port {SPARE_PORT}",
                 ["Preparing a volume", "B on {b}", "Starting replication", "Making the file system",
                  "Adding the Pacemaker resources", "Starting the broker"])


@either_node
def test_power_cuts_in_restore(pair, victim):
    """Until it unpacks, it runs the steps of create."""
    archive = "/var/tmp/spare.tar"
    create(pair.a)
    store(pair.a, "kept")
    pair.a.run(f"rm -f {archive} && mqha backup {SPARE} {archive}")
    delete(pair.a)
    cut_creation(pair, victim, f"mqha restore {archive}",
                 ["Unpacking", "Adding the Pacemaker resources", "Starting the broker"], "kept")
    pair.a.run(f"rm {archive}")


@either_node
def test_power_cuts_in_delete(pair, victim):
    command = f"mqha delete {SPARE} --yes"
    with serving(pair) as load, nothing_left(*pair.nodes):
        for step in ("Stopping the replicas", "Removing the Pacemaker resources",
                     "Removing the volume on {b}", "Removing the volume on {a}", "Removing the definition"):
            if not cib_has_spare(pair.a, "crm_config"):
                create(pair.a)
                pair.a.run(f"mqha stop {SPARE}")
            cut(pair, victim, command, step)
            judge(pair, load)
        again(pair.a, command, or_says=f"no queue manager {SPARE}")


def cut_growth(pair, victim, steps):
    """It has grown once before, after which DRBD's own record of the secondary's volume is out of date."""
    create(pair.a, floating=SPARE_FLOATING)
    pair.a.run(f"mqha grow {SPARE} 128M")
    with Load(SPARE_FLOATING, SPARE_PORT, also=pair.nodes, rate=20, limit=1200) as load:
        for index, step in enumerate(steps):
            size = 256 + 128 * index
            command = f"mqha grow {SPARE} {size}M"
            cut(pair, victim, command, step)
            pair.wait_online()
            pair.wait_normal(SPARE, primary=pair.a)
            again(pair.a, command, or_says="already has")
            wait_for("the larger file system", lambda: report(pair.a, SPARE)["file_system"],
                     until=lambda usage: usage and usage["total_bytes"] > (size - 128) << 20)
            pair.wait_normal(SPARE, primary=pair.a)
        pair.a.run(f"mqha move {SPARE} {pair.b.host_name}")
        load.wait_progress()
        load.assert_nothing_lost()
        load.assert_one_writer()


@pytest.mark.core
def test_the_secondary_loses_power_before_drbd_knows_of_its_larger_volume(pair):
    cut_growth(pair, "b", ["Enlarging the file system"])


@either_node
def test_power_cuts_in_grow(pair, victim):
    cut_growth(pair, victim, ["Enlarging the volume on {b}", "Enlarging the file system",
                              "Recording the new size", "B now."])


@either_node
def test_power_cuts_in_choosing_a_copy(pair, victim):
    """A serves and B is chosen, so the roles change too."""
    command = f"mqha make-primary {QM} --yes"
    with partitioned(pair) as (on_a, on_b):
        for step in ("Waiting until {a} is secondary", "Waiting for Pacemaker", "Taking a snapshot",
                     "The losing copy is"):
            cut(pair, victim, command, step, on=pair.b)
            pair.wait_online()
        again(pair.b, command, or_says="is not partitioned")
        pair.wait_normal(primary=pair.a)
        on_b.assert_nothing_lost(pair.a)
    (snapshot,) = snapshots(pair.a)
    directory = pair.a.run(f"mqha snapshot mount {snapshot['name']}").stdout.strip()
    assert {ack.number for ack in on_a.acked} <= numbers_under(pair.a, directory, on_a)
    drop_snapshots(pair.a)


def test_a_snapshot_that_a_power_cut_left_half_made_is_taken_again(pair):
    """LVM first makes a plain volume of the snapshot's name."""
    command = f"mqha make-primary {QM} --yes"
    with partitioned(pair) as (_, on_b):
        with hold(pair.a, command, "Taking a snapshot") as job:
            record = json.loads(pair.b.run(f"cat /var/lib/mqha/qm/{QM}.partition").stdout)
            stamp = pair.b.run(f"date -u -d @{record['detected'] // 1000} +%Y%m%dT%H%M%SZ").stdout.strip()
            name = f"mqha-{QM}.{stamp}.{record['generation']}"
            tag = pair.b.run(f"lvs --noheadings -o lv_tags mqha/mqha-{QM}").stdout.strip()
            pair.b.run(f"lvcreate --yes --size 8M --name {name} --addtag {tag} mqha")
            job.write(b"\n")
            job.wait(SLOW)
        pair.wait_normal(primary=pair.a)
    assert [snapshot["name"] for snapshot in snapshots(pair.a)] == [name]
    directory = pair.b.run(f"mqha snapshot mount {name}").stdout.strip()
    assert {ack.number for ack in on_b.acked} <= numbers_under(pair.b, directory, on_b)
    drop_snapshots(pair.b)


def test_power_cuts_in_forcing_a_lone_copy(pair):
    """The other node is off throughout."""
    command = f"mqha make-primary {QM} --force --yes"
    with serving(pair) as load:
        pair.lab.each(lambda node: node.power_off())
        pair.b.power_on()
        wait_says(pair.b, WHY, "--force")
        for step in ("Waiting for Pacemaker", "is running on"):
            with hold(pair.b, command, step):
                if step == "is running on":
                    load.wait_progress()
                pair.b.power_off()
            pair.b.power_on()
            wait_replica(pair.b)
        again(pair.b, command)
        load.wait_progress()
        pair.a.power_on()
        judge(pair, load)


@either_node
def test_power_cuts_in_renewing_the_keys(pair, victim):
    def keys(node):
        return node.run("sha256sum /etc/corosync/authkey /var/lib/mqha/keys.json && "
                        f"grep shared-secret /etc/drbd.d/mqha-{QM}.res | sha256sum").stdout.splitlines()

    with serving(pair) as load:
        for step in ("Storing the new key on {b}", "Switching to it on {a}", "Switching to it on {b}",
                     "Reloading Corosync", "Retiring the old key on {a}", "Retiring the old key on {b}"):
            old = keys(pair.a)
            cut(pair, victim, "mqha keys renew", step)
            again(pair.a, "mqha keys renew")
            judge(pair, load)
            assert keys(pair.a) == keys(pair.b) and not set(keys(pair.a)) & set(old)
            assert not json.loads(pair.a.run("mqha keys --json").stdout)["renewal_unfinished"]


@contextmanager
def invited(pair):
    """Gives the command that adds the witness."""
    secret = f"{secrets.token_hex(16)}\n"
    pair.a.run("umask 077; cat >/run/secret", stdin=secret)
    with pair.witness.start("mqha witness prepare --secret-file -", stdin=secret) as waiting:
        await_output(waiting, "Waiting up to")
        yield f"mqha witness add {','.join(group.witness_addresses(pair.witness))} --secret-file /run/secret"


@pytest.mark.lab(witness=True)
@either_node
def test_power_cuts_in_adding_a_witness(pair, victim):
    with serving(pair) as load:
        for step in ("Checking that both", "Storing the witness on {b}", "Waiting for its records"):
            pair.a.run("mqha witness remove")
            with invited(pair) as command:
                cut(pair, victim, command, step)
            judge(pair, load)
            with invited(pair) as command:
                again(pair.a, command, or_says="already has a witness")
            pair.wait_witnessed()
            assert len(pairs(pair.witness)) == 1
        pair.a.power_off()
        load.wait_progress()
        pair.a.power_on()
        judge(pair, load)
