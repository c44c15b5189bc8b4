"""Whatever gets in the way of stopping must neither block a move nor split the pair."""

import signal

import pytest

from harness import QM, Load, Node, Pair, wait_for
from harness.faults import assert_one_broker
from harness.inventory import SPARE, SPARE_FLOATING, SPARE_PORT, await_output, broker_pid, create
from mqlab.remote import Job

VOLUME = f"/var/lib/mqha/volumes/{QM}"


def holder(node: Node, taking_hold: str) -> Job:
    """A shell that takes hold of something, prints its process id, and ends with its standard input."""
    job = node.open(f"{taking_hold} && echo $$ holds && while read -r; do :; done")
    await_output(job, "holds")
    return job


def named(job: Job) -> str:
    return f"bash ({job.stdout.split()[0]})"


def await_log(node: Node, phrase: str) -> str:
    return wait_for(f"'{phrase}' in the log of {node}",
                    lambda: node.run("journalctl --boot --output cat --identifier mqha-agent").stdout,
                    until=lambda log: phrase in log, timeout=90)


@pytest.mark.core
def test_only_processes_on_the_volume_are_ended(pair: Pair) -> None:
    a, b = pair.nodes
    with Load() as load, \
            holder(a, f"cd {VOLUME}") as visitor, \
            holder(a, f"trap '' TERM && exec 3<{VOLUME}/mqha-volume.json") as stubborn, \
            holder(a, f"mkdir {VOLUME}2 && cd {VOLUME}2") as neighbour:
        a.run(f"mqha move {QM} {b.host_name}")
        assert visitor.wait(check=False).status == 128 + signal.SIGTERM
        assert stubborn.wait(check=False).status == 128 + signal.SIGKILL
        await_log(a, f"SIGTERM to {named(visitor)}")
        assert named(neighbour) not in await_log(a, f"SIGKILL to {named(stubborn)}")
        assert neighbour.running
        load.wait_progress()
        load.assert_nothing_lost()
    a.run(f"rmdir {VOLUME}2")


def test_a_holder_of_the_device_is_named_and_waited_for(pair: Pair) -> None:
    a, b = pair.nodes
    with Load() as load, holder(a, "exec 3</dev/drbd100") as scanner, \
            a.start(f"mqha move {QM} {b.host_name}") as moving:
        await_log(a, f"/dev/drbd100 is held open by {named(scanner)}")
        assert moving.running and b.status()["HA role"] == "Secondary"
        scanner.write(b"")
        assert scanner.wait(check=False).status == 0
        moving.wait()
        pair.wait_normal(primary=b)
        assert a.status()["HA failed action"] == ""
        load.wait_progress()
        load.assert_nothing_lost()


def test_a_mount_in_another_namespace_does_not_block_a_move(pair: Pair) -> None:
    a, b = pair.nodes
    with a.open("unshare --mount --propagation private sh -c 'echo holds && read -r line'") as container:
        await_output(container, "holds")
        a.run(f"mqha move {QM} {b.host_name}")
        pair.wait_normal(primary=b)
        assert container.running and a.status()["HA failed action"] == ""


def test_a_broker_that_ignores_sigterm_is_killed(pair: Pair) -> None:
    a, b = pair.nodes
    with Load() as load:
        pid = broker_pid(a)
        a.run(f"kill -STOP {pid} && mqha move {QM} {b.host_name}")
        await_log(a, "of SIGTERM; sending SIGKILL")
        assert a.run(f"test -e /proc/{pid}", check=False).status == 1
        pair.wait_normal(primary=b)
        load.wait_progress()
        load.assert_nothing_lost()
    # mqhad's check may have met the stopped broker before the move did.
    a.run(f"mqcli cleanha -m {QM}")


def test_an_ordinary_reboot_of_the_primary(pair: Pair) -> None:
    notices = pair.mark()
    with Load(also=pair.nodes) as load:
        pair.a.reboot()
        pair.wait_normal(primary=pair.a)
        load.wait_progress()
        load.assert_nothing_lost()
        load.assert_one_writer()
    assert "AMQ3902I" in [notice.id for notice in notices.since(pair.b)]
    for node in pair.nodes:
        assert "AMQ3596S" not in [notice.id for notice in notices.since(node)]


def test_a_volume_that_fills_is_announced_early_and_grown_online(pair: Pair) -> None:
    a = pair.a
    volume = f"/var/lib/mqha/volumes/{SPARE}"
    create(a, floating=SPARE_FLOATING)
    with Load(SPARE_FLOATING, SPARE_PORT) as load:
        notices = pair.mark()
        free_kb = int(a.run(f"df --output=avail -k {volume}").stdout.split()[-1])
        a.run(f"fallocate --length {free_kb - 2048}K {volume}/ballast")
        notices.expect(a, "MQHA1030W")
        load.wait_progress()

        a.run(f"mqcli setmqsize -m {SPARE} -s 192M")
        pair.wait_normal(SPARE, primary=a)
        notices.expect(a, "MQHA1030W MQHA1031I", allow="3592 3598 3599")
        load.wait_progress()
        load.assert_nothing_lost()
    assert_one_broker(load)
