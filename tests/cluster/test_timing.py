"""Field case 21: one profile sets every timer, and the one for virtual machines sits out a short pause."""

import json
import re

import pytest

from harness import Load, holds_for, wait_for
from harness.faults import RESOURCE, assert_one_broker, judge
from harness.inventory import Exit, refused

PAUSE_SECONDS = 4


def timers(node):
    """The profile, and in milliseconds the token and the ping timeout that Corosync and DRBD are using."""
    token = node.run("corosync-cmapctl -g runtime.config.totem.token").stdout.split()[-1]
    shown = node.run(f"drbdsetup show --show-defaults {RESOURCE}").stdout
    [tenths] = re.findall(r"ping-timeout\s+(\d+)", shown)
    return json.loads(node.run("mqha timing --json").stdout)["profile"], int(token), 100 * int(tenths)


def wait_timers(pair, profile, milliseconds):
    for node in pair.nodes:
        wait_for(f"the {profile} timers on {node}", lambda: timers(node),
                 until=lambda seen: seen == (profile, milliseconds, milliseconds))


@pytest.mark.core
def test_vm_profile_sits_out_a_pause(pair):
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        refused(pair.a, "mqha timing sluggish", Exit.USAGE, "no timing profile", "fast, default or vm")
        wait_timers(pair, "default", 1000)

        pair.b.run("mqha timing vm")
        wait_timers(pair, "vm", 10000)
        pair.wait_normal(primary=pair.a)
        pair.a.pause()
        holds_for("B waits for A", pair.b.status, PAUSE_SECONDS,
                  that=lambda status: status.shows({"HA role": "Secondary", "HA status": "Normal"}))
        pair.a.unpause()
        load.wait_progress()

        pair.a.run("mqha timing default")
        wait_timers(pair, "default", 1000)
        judge(pair, load)
        for node in pair.nodes:
            mark.expect(node, "", allow="3904 3905")
    assert_one_broker(load)
