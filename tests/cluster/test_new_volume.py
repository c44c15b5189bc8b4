"""A new volume serves at once from both disks, and is never copied."""

import re

import pytest

from harness import Load, wait_for
from harness.inventory import SPARE, SPARE_FLOATING, SPARE_PORT, delete, nothing_left, soil, store, stored

VOLUME = f"/var/lib/mqha/volumes/{SPARE}"
UNFINISHED = f"test -e {VOLUME}/.mqha-zeroing"


def megabytes(node):
    return int(node.run(f"df --output=size -BM {VOLUME}").stdout.split()[1].rstrip("M"))


def resynced_kb(node):
    return sum(map(int, re.findall(r"drbd101\b.*Began resync.*sync (\d+) KB", node.run("dmesg").stdout)))


def create_unfinished(pair, size):
    """Its zeroing waits for the lock."""
    holders = [node.start(f"exec flock /run/mqha/{SPARE}.zeroing-lock sleep 600") for node in pair.nodes]
    said = pair.a.run(f"mqha create {SPARE} --size {size} --port {SPARE_PORT}").stdout
    assert "grows to its whole size" in said
    pair.a.run(UNFINISHED)
    return holders


@pytest.mark.core
def test_a_large_one_is_not_copied_and_goes_on_growing_after_a_move(pair):
    a, b = pair.nodes
    before = resynced_kb(a)
    assert "grows to its whole size" in a.run(f"mqha create {SPARE} --size 16G --port {SPARE_PORT}").stdout
    store(a, "kept")
    a.run(f"mqha move {SPARE} {b.host_name}")
    first = megabytes(b)
    wait_for("it to grow", lambda: megabytes(b) > first)
    assert stored(b) == "kept" and resynced_kb(a) == before
    delete(b)


def test_it_can_fail_over_at_once_grows_to_its_size_and_ends_identical(pair):
    a, b = pair.nodes
    soil(pair, 1544)
    before = resynced_kb(a)
    with nothing_left(a, b):
        holders = create_unfinished(pair, "1536M")
        a.run(f"mqha address add {SPARE} {SPARE_FLOATING} eth0")
        assert megabytes(a) < 1400
        with Load(SPARE_FLOATING, SPARE_PORT) as load:
            for holder in holders:
                holder.kill()
            a.run(f"mqha move {SPARE} {b.host_name}")
            assert "are identical" in a.run(f"mqha verify {SPARE}", timeout=600).stdout
            load.assert_nothing_lost()
        assert megabytes(b) > 1400 and b.run(UNFINISHED, check=False).status == 1
        assert resynced_kb(a) == before
        delete(b)


def test_a_power_cut_during_the_zeroing_loses_nothing_and_grow_waits_for_it(pair):
    a, b = pair.nodes
    soil(pair, 2056)
    holders = create_unfinished(pair, "2G")
    a.run(f"mqha address add {SPARE} {SPARE_FLOATING} eth0 && mqha prefer {SPARE} --none")
    first = megabytes(a)
    with Load(SPARE_FLOATING, SPARE_PORT) as load:
        for holder in holders:
            holder.kill()
        wait_for("the first growth", lambda: megabytes(a) > first)
        a.run(f"head -c 200M /dev/urandom >{VOLUME}/data/ballast && sync {VOLUME}/data/ballast")
        ballast = a.run(f"md5sum {VOLUME}/data/ballast").stdout
        a.power_off()
        load.wait_progress()
        a.power_on()
        pair.wait_normal(SPARE, primary=b, timeout=600)
        a.run(f"mqha grow {SPARE} 2100M", timeout=600)
        assert "are identical" in b.run(f"mqha verify {SPARE}", timeout=600).stdout
        load.assert_nothing_lost()
    assert megabytes(b) > 2000 and b.run(f"md5sum {VOLUME}/data/ballast").stdout == ballast
    b.run(f"mqha stop {SPARE} && umount {VOLUME} && e2fsck -fn /dev/drbd101", check=True)
    pair.spoil()


def test_one_that_leaves_ha_unfinished_gets_its_whole_size(pair):
    holders = create_unfinished(pair, "4G")
    pair.a.run(f"mqcli endmqm {SPARE} && mqcli sethagrp -e {SPARE} && mqcli strmqm {SPARE}")
    assert megabytes(pair.a) > 3900
    for holder in holders:
        holder.kill()
    delete(pair.a)
