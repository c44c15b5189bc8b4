"""Taking in a new machine for one that died."""

import secrets

import pytest

from harness import QM, Load, Pair, wait_for
from harness.inventory import Exit, broker_pid, refused


@pytest.mark.core
def test_a_dead_node_is_replaced_under_load(pair: Pair) -> None:
    a, b = pair.nodes
    secret = secrets.token_hex(16)
    take_in = f"mqcli crthagrp -r -s {secret} -a {b.address('eth13')}"
    refused(a, take_in, Exit.REFUSED, f"{b.host_name} is alive")

    pid = broker_pid(a)
    with Load() as load:
        b.power_off()
        wait_for("A to miss B", lambda: a.run("mqcli dsphagrp").stdout, until=lambda seen: "Offline" in seen)
        load.wait_progress()
        pair.wipe(b)
        with b.start(f"mqcli prepareha -s {secret} -a {a.address('eth13')}") as waiting:
            a.run(take_in, timeout=300)
            waiting.wait()
        pair.wait_normal(primary=a)
        assert broker_pid(a) == pid

        b.run(f"mqha move {QM} {b.host_name}")
        pair.wait_normal(primary=b)
        load.wait_progress()
        load.assert_nothing_lost()
        load.assert_one_writer()
