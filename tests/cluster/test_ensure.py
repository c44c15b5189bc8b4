"""The pair as a file: `mqha export` and `mqha ensure`."""

import secrets

import pytest

from harness import QM, Load
from harness.declare import ensure, killed_at_each_line
from harness.faults import assert_one_broker, judge
from harness.inventory import SPARE, SPARE_FLOATING, SPARE_PORT, Exit, nothing_left, store, stored
from harness.routing import ROUTER, ROUTER_ADDRESS, Member, rules
from mqlab import nameserver

KEY_FILE = "/run/ensure.key"


def spare(pair, more=""):
    return (f"[qm {SPARE}]\nsize = 64M\nport = {SPARE_PORT}\npreferred = {pair.b.host_name}\n"
            f"address = {SPARE_FLOATING}@eth0\n{more}")


def export(node, options=""):
    return node.run(f"mqha export {options}").stdout


@pytest.mark.core
def test_a_file_adds_and_prunes_and_no_other_client_notices(pair):
    a, b = pair.nodes
    baseline = export(a)
    assert export(b) == baseline
    with Load(also=pair.nodes) as load, nothing_left(a, b):
        saved = "\ufeff" + (baseline + spare(pair)).replace("64M", "64 MiB").replace("size", "SIZE")
        saved = saved.replace("\n", "\r\n")
        assert [step["command"] for step in ensure(a, saved, "--dry-run")["steps"]] == \
            ["create", "prefer", "address add"]
        assert ensure(a, saved)["changed"]
        pair.wait_normal(SPARE, primary=b)
        assert not ensure(b, saved)["changed"] and not ensure(a, baseline)["changed"]

        said = a.run("mqha ensure -", stdin=baseline + spare(pair, "address = 10.99.0.1@eth0\nsize = 1\n"),
                     check=False)
        assert said.status == Exit.USAGE and said.stderr.count("standard input, line ") == 2, said
        ensure(a, baseline, "--prune --yes")
        judge(pair, load)
    assert_one_broker(load)
    assert export(b) == baseline


def test_an_export_brings_everything_back(pair):
    a, b = pair.nodes
    baseline = export(a)
    key = nameserver.tool("tsig-keygen", "ensure")
    token = secrets.token_hex(8)
    member = Member(SPARE, SPARE_FLOATING, SPARE_PORT)
    routes = rules(f"{ROUTER_ADDRESS}:6500", [member], "mode = connections")
    whole = baseline.replace("timing = default", "timing = vm") + spare(pair, f"""
        memory = 128M
        env_file = /run/ensure.env
        dns_name = spare.{nameserver.ZONE}
        dns_interface = eth0
        dns_server = {nameserver.ADDRESS}
        dns_key_file = {KEY_FILE}
        [qm alone]
        standalone = {b.host_name}
        size = 64M
        port = {SPARE_PORT + 1}
        [router {ROUTER}]
        interface = eth0
        """) + "".join(f"rule = {line}\n" for line in routes.splitlines() if line)
    try:
        nameserver.create([key])
        a.run(f"cat >{KEY_FILE} && echo TOKEN={token} >/run/ensure.env", stdin=key)
        ensure(a, whole)
        exported = export(a, "--secrets")
        assert export(b) == exported and token not in exported

        ensure(a, "[pair]\ntiming = default", "--prune --yes")
        assert a.queue_managers() == b.queue_managers() == []
        assert ensure(a, exported)["changed"] and export(a) == exported
        assert token in b.run(f"cat /var/lib/mqha/volumes/{SPARE}/config/run.conf").stdout
        with Load(also=pair.nodes) as load:
            assert not ensure(a, exported, "--prune")["changed"] and not ensure(b, exported)["changed"]
            judge(pair, load)
        assert_one_broker(load)

        store(b, "kept")
        [step] = ensure(a, exported.replace("memory = 128M", "memory = 192M"))["steps"]
        assert step["interrupts_clients"] and stored(b) == "kept" and "memory = 192M" in export(a)
        ensure(a, baseline, "--prune --yes")
    finally:
        nameserver.forget()


def test_a_run_that_is_killed_at_any_line_is_finished_by_the_next(pair):
    a, b = pair.nodes
    baseline = export(a)
    wanted = baseline + spare(pair)
    ensure(a, wanted)
    exported = export(a)
    with Load(also=pair.nodes, rate=10, limit=3600) as load:
        for said in killed_at_each_line(a, wanted, reset=lambda: ensure(a, baseline, "--prune --yes")):
            ensure(b, wanted)
            assert export(a) == exported, said
        for said in killed_at_each_line(a, baseline, lambda: ensure(a, wanted), "--prune --yes"):
            ensure(b, baseline, "--prune --yes")
            assert export(a) == baseline and a.queue_managers() == b.queue_managers() == [QM], said
        judge(pair, load)
    assert_one_broker(load)
