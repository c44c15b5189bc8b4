"""`mqha export` and `mqha ensure` on a single machine, with no lab, as in test_dr_local.py."""

import json
from contextlib import ExitStack

import pytest
from harness import boxes
from harness.declare import ensure, killed_at_each_line
from harness.inventory import Exit
from harness.load import connect
from test_dr_local import EQUIP

FILE = """
[qm ORDERS]
standalone = yes
size = 64M
port = 6390
memory = 128M
env_file = /etc/mqha/orders.env

[qm spare.1]
standalone = yes
size = 64M
state = ended
"""


@pytest.fixture
def box():
    with ExitStack() as stack:
        network, [machine] = boxes.make(stack, 1)
        machine.run(f"{EQUIP}\necho TOKEN=hunter2-hunter2 >/etc/mqha/orders.env")

        def call(*words, port=6390):
            with connect(machine.address(), port, within=network.namespace("net")) as client:
                return client.call(*words)

        machine.call = call
        yield machine


@pytest.mark.core
def test_an_export_makes_the_same_machine_again(box):
    planned = ensure(box, FILE, "--dry-run")
    assert [step["command"] for step in planned["steps"]] == ["create", "create", "stop"]
    assert planned["changed"] and box.run("mqha list").stdout == ""
    assert ensure(box, FILE)["changed"]
    run_id = box.call("INFO", "server").partition("run_id:")[2][:40]
    assert not ensure(box, FILE)["changed"] and run_id in box.call("INFO", "server")

    exported = box.run("mqha export").stdout
    assert "hunter2" not in exported and "env_file = /etc/mqha/secrets/ORDERS.env" in exported
    assert not ensure(box, exported, "--prune")["changed"]
    assert box.run("mqha export --secrets").stdout == exported
    assert box.run("stat -c %a /etc/mqha/secrets/ORDERS.env").stdout == "600\n"

    assert len(ensure(box, "[pair]")["notes"]) == 2
    assert box.run("mqha ensure - --prune", stdin="[pair]", check=False).status == Exit.REFUSED
    assert box.call("PING") == "PONG"
    ensure(box, "[pair]", "--prune --yes")
    assert box.run("mqha list").stdout == ""
    ensure(box, exported)
    assert box.run("mqha export").stdout == exported
    assert "TOKEN=hunter2-hunter2" in box.run("cat /var/lib/mqha/volumes/ORDERS/config/run.conf").stdout


def test_every_fault_is_named_and_nothing_changes(box):
    faulty = FILE.replace("6390", "80").replace("state = ended", "broker = nonesuch") + "[qm X]\n"
    said = box.run("mqha ensure - --json", stdin=faulty, check=False)
    assert said.status == Exit.USAGE and "standard input, line 5: '80' is not a port" in said.stderr
    assert [fault["line"] for fault in json.loads(said.stdout)["faults"]] == [5, 12, 13]
    assert box.run("mqha list").stdout == ""


def test_a_brokers_settings_change_with_its_data_kept(box):
    ensure(box, FILE)
    box.call("SET", "keepsake", "kept")
    box.run("echo TOKEN=another >/etc/mqha/orders.env")
    changed = FILE.replace("128M", "0.25 GiB")
    directory = "/var/lib/mqha/volumes/ORDERS/config"
    box.run(f"echo unfinished >{directory}/notes")
    said = box.run("mqha ensure -", stdin=changed, check=False)
    assert said.status == Exit.REFUSED and "edits that are not applied" in said.stderr
    box.run(f"rm {directory}/notes")
    [step] = ensure(box, changed)["steps"]
    assert step["interrupts_clients"] and box.call("GET", "keepsake") == "kept"
    assert "memory = 256M" in box.run("mqha export").stdout
    assert "TOKEN=another" in box.run(f"cat {directory}/run.conf").stdout


def test_a_run_that_is_killed_at_any_line_is_finished_by_the_next(box):
    ensure(box, FILE)
    exported = box.run("mqha export").stdout
    for said in killed_at_each_line(box, FILE, reset=lambda: ensure(box, "[pair]", "--prune --yes")):
        ensure(box, FILE)
        assert box.run("mqha export").stdout == exported, said


def test_a_name_and_a_port_change_with_the_data_kept(box):
    ensure(box, FILE)
    box.call("SET", "keepsake", "kept")
    run_id = box.call("INFO", "server").partition("run_id:")[2][:40]
    renamed = FILE.replace("[qm ORDERS]", "[qm sales]\nwas = ORDERS")
    assert [step["interrupts_clients"] for step in ensure(box, renamed)["steps"]] == [False]
    assert run_id in box.call("INFO", "server")
    assert box.run("mqha status ORDERS", check=False).status == Exit.NOT_FOUND
    assert box.run("mqha set sales --name spare.1", check=False).status == Exit.REFUSED

    ensure(box, renamed.replace("6390", "6391"))
    assert box.call("GET", "keepsake", port=6391) == "kept"
    assert box.run("mqha set spare.1 --port 6391", check=False).status == Exit.REFUSED

    box.run("mqha create ORDERS --standalone --size 64M --port 6390")
    assert box.call("GET", "keepsake") is None
    box.run("mqha stop ORDERS && mqha delete ORDERS --yes")
    assert box.call("GET", "keepsake", port=6391) == "kept"
