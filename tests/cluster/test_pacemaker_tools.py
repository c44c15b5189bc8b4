"""pcs and crm are equals of mqha: what they do shows in status and notices, and is not fought."""

import re
from dataclasses import dataclass

import pytest

from harness import QM, Load, Node, Pair, holds_for
from harness.inventory import Exit, broker_pid, create, delete, refused

BROKER = f"mqha-{QM}-broker"
CLONE = f"mqha-{QM}-replica-clone"
CONSTRAINT = "HA operator's constraint"
HANDOVER = "3595 3599"


@dataclass(frozen=True)
class Tool:
    """How a tool spells each action. `{}` is a node, or true or false."""

    name: str
    move: str
    ban: str
    clear: str
    standby: str
    online: str
    disable: str
    enable: str
    cleanup: str
    maintenance: str
    add_dummy: str
    remove_dummy: str


# One steers the replica and the other the broker, since an operator may pick either.
PCS = Tool(name="pcs",
           move=f"pcs resource move {CLONE} {{}} --promoted",
           ban=f"pcs resource ban {CLONE} {{}} --promoted",
           clear=f"pcs resource clear {CLONE}",
           standby="pcs node standby {}",
           online="pcs node unstandby {}",
           disable=f"pcs resource disable {BROKER}",
           enable=f"pcs resource enable {BROKER}",
           cleanup=f"pcs resource cleanup {BROKER}",
           maintenance="pcs property set maintenance-mode={}",
           add_dummy="pcs resource create bystander ocf:pacemaker:Dummy meta resource-stickiness=100",
           remove_dummy="pcs resource delete bystander")
CRM = Tool(name="crm",
           move=f"crm resource move {BROKER} {{}}",
           ban=f"crm resource ban {BROKER} {{}}",
           clear=f"crm resource clear {BROKER}",
           standby="crm node standby {}",
           online="crm node online {}",
           disable=f"crm resource stop {BROKER}",
           enable=f"crm resource start {BROKER}",
           cleanup=f"crm resource cleanup {BROKER}",
           maintenance="crm configure property maintenance-mode={}",
           add_dummy="crm configure primitive bystander ocf:pacemaker:Dummy meta resource-stickiness=100",
           remove_dummy="crm resource stop bystander && crm_resource --wait && "
                        "crm configure delete bystander")


def stays_on(node: Node) -> None:
    holds_for(f"{QM} runs on {node}", node.status, 2, that=lambda status: status["Status"] == "Running")


def move_and_ban(pair: Pair, tool: Tool) -> None:
    a, b = pair.nodes
    notices = pair.mark()
    a.run(tool.move.format(b.host_name))
    notices.expect(a, "3903", allow=HANDOVER)
    notices.expect(b, "3902", allow=HANDOVER)
    pair.wait_normal(primary=b)
    a.run(tool.clear)
    a.wait_status({CONSTRAINT: "", "HA blocked location": "None"})
    stays_on(b)

    a.run(tool.ban.format(b.host_name))
    pair.wait_normal(primary=a)
    b.wait_status({"HA blocked location": "This appliance"})
    advice = a.wait_status({"HA blocked location": "Other appliance"})[CONSTRAINT]
    refused(a, f"mqha move {QM} {b.host_name}", Exit.REFUSED, "blocked")
    [remedy] = re.findall(rf"'({tool.name} [^']+)'", advice)
    a.run(remedy)
    a.wait_status({CONSTRAINT: "", "HA blocked location": "None"})


def standby(pair: Pair, tool: Tool) -> None:
    a, b = pair.nodes
    console = a if tool is CRM else b  # from b, crm would need a ping that the firewall drops
    notices = pair.mark()
    console.run(tool.standby.format(a.host_name))
    notices.expect(a, "3911 3569; 3591", allow="3903 3576 3594 3595 3599")
    notices.expect(b, "3910 3902; 3576; 3590", allow="3594 3595 3599")
    b.wait_status({"Status": "Running"})
    assert f"Appliance {a.host_name}: Standby" in b.run("mqcli dsphagrp").stdout

    notices = pair.mark()
    console.run(tool.online.format(a.host_name))
    notices.expect(a, "3909 3577 3599 3902", allow="3903 3592 3594 3595 3598")
    notices.expect(b, "3908 3577 3599 3903", allow="3594 3595 3598")
    pair.wait_normal(primary=a)


def disable_and_clean_up(pair: Pair, tool: Tool) -> None:
    a, b = pair.nodes
    notices = pair.mark()
    a.run(tool.disable)
    a.wait_status({"Status": "Ended normally", "HA control": "Disabled"})
    notices.expect(b, "MQHA1005I", settle=2)
    a.run(tool.enable)
    for node in (a, b):
        notices.expect(node, "MQHA1005I 3913")
    b.wait_status({"Status": "Running elsewhere"})

    notices = pair.mark()
    a.run(f"kill -KILL {broker_pid(a)}")
    notices.expect(a, "MQHA1020E")
    pair.wait_normal(primary=a)
    assert a.host_name in a.status()["HA failed action"]
    a.run(tool.cleanup)
    notices.expect(a, "MQHA1020E MQHA1022I")
    a.wait_status({"Status": "Running", "HA failed action": ""})
    a.run("crm_resource --wait")


def maintenance(pair: Pair, tool: Tool) -> None:
    a = pair.a
    notices, pid = pair.mark(), broker_pid(a)
    a.run(tool.maintenance.format("true"))
    notices.expect(a, "MQHA1005I")
    assert "will not fail over" in a.status()["HA maintenance"]
    refused(a, f"mqcli endmqm {QM}", Exit.REFUSED, "maintenance mode")
    a.run(tool.maintenance.format("false"))
    for node in pair.nodes:
        notices.expect(node, "MQHA1005I 3913")
    stays_on(a)
    assert broker_pid(a) == pid


def foreign_resource(pair: Pair, tool: Tool) -> None:
    def definition_and_history() -> str:
        return pair.a.run("crm_resource --wait && cibadmin --query --xpath \"//*[@id='bystander']\"").stdout

    pair.a.run(tool.add_dummy)
    before = definition_and_history()
    assert 'operation="start"' in before
    create(pair.a)
    delete(pair.b)
    assert definition_and_history() == before
    pair.a.run(tool.remove_dummy)


@pytest.mark.parametrize("tool", [PCS, CRM], ids=["pcs", "crm"])
def test_an_operator_steers_with(pair: Pair, tool: Tool) -> None:
    with Load(also=pair.nodes) as load:
        for steps in (move_and_ban, standby, disable_and_clean_up, maintenance, foreign_resource):
            steps(pair, tool)
            load.wait_progress()
        load.assert_nothing_lost()
        load.assert_one_writer()


# Between mqha's reading of the CIB and its patch, once.
RIVAL = f"""#!/bin/sh
rm "$0"
crm_resource --resource {BROKER} --meta --set-parameter target-role --parameter-value Stopped >&2
exec crm_diff "$@"
"""


def test_a_command_outlives_the_same_edit_by_another_tool(pair):
    pair.a.run("install /dev/stdin /usr/local/bin/crm_diff", stdin=RIVAL)
    pair.a.run(f"mqha stop {QM} && test ! -e /usr/local/bin/crm_diff && mqha start {QM}")
    pair.wait_normal(primary=pair.a)
