"""From the released commit to the working tree, node by node and under load, as docs/guide.md says."""

import base64
import hashlib
import json
import secrets
from typing import Any

import pytest

from harness import QM, Load, Node, Pair, wait_for
from harness.encryption import ESP, RULE, capturing, leftovers, wait_encryption, wait_finding
from harness.faults import SERVING, ids_of, judge
from harness.inventory import SPARE, SPARE_PORT, Exit, refused
from harness.load import connect
from harness.manual import GUIDE, steps
from harness.witness import STATE, pairs, wait_owner
from mqlab import firewall, network, product
from mqlab.product import Files

RELEASED = "b01c6c0239f2124de2e270924a193804a8d28ed7"
ARCHIVE = "/var/backups/released.tar.gz"
HELPERS = "/usr/libexec/mqha/"

pytestmark = [
    pytest.mark.core,
    pytest.mark.lab(witness=True, commit=RELEASED),
    pytest.mark.skipif(not product.find_commit(RELEASED),
                       reason=f"the released commit {RELEASED[:7]} is not in this tree's git history"),
]


def digests(build: Files) -> set[str]:
    return {hashlib.sha256(base64.b64decode(file["data"])).hexdigest()
            for file in build.values() if file["kind"] == "file"}


def wait_runs(node: Node, build: Files, other: Files) -> None:
    """The node must have this build's helpers and no more, and run only programs that the other lacks."""
    __tracebackhide__ = True
    assert set(node.run(f"find {HELPERS} ! -type d").stdout.split()) == {
        path for path, file in build.items() if path.startswith(HELPERS) and file["kind"] != "directory"}
    own = digests(build) - digests(other)
    services = {"mqha-witness"} if node.name == "Witness" else {"mqhad", "mqha-peer"}

    def running() -> set[tuple[str, bool]]:
        # A process that ends meanwhile has no digest, and so the look is repeated.
        lines = node.run("find /proc/[0-9]*/exe -lname '*/mqha*' -printf '%l %p\\n' | "
                         "while read -r line; do echo $line $(sha256sum <${line##* }); done").stdout
        return {(words[0].rpartition("/")[2], not own.isdisjoint(words))
                for words in map(str.split, lines.splitlines())}

    # A child of the old mqha-peer serves the connection that it has to its end, by design.
    wait_for(f"{node} to run only this build's programs", running,
             until=lambda seen: all(ours or name == "mqha-peer" for name, ours in seen) and
             services <= {name for name, ours in seen if ours})


def history(node: Node) -> list[Any]:
    return list(json.loads(node.run(f"mqha history {QM} --json").stdout))


def upgrade_witness(witness: Node, old: Files, new: Files) -> None:
    """The nodes would replace a record that it could not read, so the file must stay the very same."""
    show = f"stat -c '%i %y' {STATE}/*.records && cat {STATE}/*.records"
    stored = witness.run(show).stdout
    [before] = pairs(witness)
    witness.install(new)
    wait_runs(witness, new, old)
    [after] = wait_for("the new witness to hear both nodes", lambda: pairs(witness),
                       until=lambda seen: seen and all(node["heard"] for node in seen[0]["nodes"]))
    assert (after["id"], after["records"]) == (before["id"], 1)
    assert witness.run(show).stdout == stored


def upgrade_node(node: Node, old: Files, new: Files) -> None:
    """By the page's commands, with the lab's copy of the files in place of the package manager."""
    wait_runs(node, old, new)
    journal = [notice.fields for notice in node.notices()]
    for _, command in steps(GUIDE, "Upgrading", "deb"):
        if "apt-get" in command:
            node.install(new)
        else:
            node.run(command, timeout=300)
    wait_runs(node, new, old)
    now = [notice.fields for notice in node.notices()]
    assert journal and now[:len(journal)] == journal and len(now) > len(journal)
    numbers = [fields["seq"] for fields in now]
    assert numbers == sorted(set(numbers))


def await_encryption(pair: Pair, load: Load) -> None:
    """It waits for the firewall's new rule, and then begins with DRBD connected."""
    for node in pair.nodes:
        wait_finding(node, RULE)
        assert node.status()["HA replication encryption"].startswith("pending")
    notices = pair.mark()
    if firewall.is_on():
        firewall.refresh()
    pair.reunite()
    wait_encryption("on", *pair.nodes)
    with capturing() as capture:
        judge(pair, load)
    assert capture.clear_packets == 0 and capture.encrypted_bytes > 0
    assert "AMQ3576E" not in ids_of(notices.since(pair.a))


def test_the_release_is_upgraded_under_load_through_a_power_cut(pair: Pair) -> None:
    pair.spoil()
    (a, b), witness, release = pair.nodes, pair.witness, pair.lab.state.options.release
    assert witness
    old, new = product.build_commit(release, RELEASED), product.build(release)
    for node in (a, b, witness):
        wait_runs(node, old, new)

    with Load(also=pair.nodes, limit=1200) as load:
        backed_up = {ack.number for ack in load.acked}
        b.run(f"mqha backup {QM} {ARCHIVE}")
        upgrade_witness(witness, old, new)
        pair.wait_witnessed()
        upgrade_node(b, old, new)
        judge(pair, load)
        pair.wait_witnessed()
        wait_finding(b, "older release")
        assert leftovers(b) == ""

        # The new B takes over from the old A, which then rejoins it and takes the queue manager back.
        a.power_off()
        b.wait_status(SERVING)
        load.wait_progress()
        wait_owner(b)
        load.assert_nothing_lost()
        a.power_on()
        judge(pair, load)
        pair.wait_witnessed()
        takeovers = wait_for("the old A to record its takeover", lambda: history(a),
                             until=lambda seen: [each["to"] for each in seen][-2:] ==
                             [b.host_name, a.host_name])

        network.drop_protocol(ESP)
        upgrade_node(a, old, new)
        judge(pair, load)
        pair.wait_witnessed()
        await_encryption(pair, load)

    for node in pair.nodes:
        assert history(node)[:len(takeovers)] == takeovers
    b.run(f"mqha restore {ARCHIVE} --name {SPARE} --port {SPARE_PORT} --standalone")
    with connect(b.address(), SPARE_PORT) as client:
        assert backed_up and backed_up <= client.numbers(load.key)


def test_a_node_of_the_release_is_not_paired_with(unpaired: Pair) -> None:
    """Either may lead. `pair --replace` takes the same steps."""
    new, old = unpaired.nodes
    new.install(product.build(unpaired.lab.state.options.release))
    secret = secrets.token_hex(16)
    for leader, follower in ((new, old), (old, new)):
        with follower.start(f"mqcli prepareha -s {secret} -a {leader.address('eth13')}") as waiting:
            refused(leader, f"mqcli crthagrp -s {secret} -a {follower.address('eth13')}", Exit.REFUSED,
                    f"{old.host_name} runs an older release")
            assert waiting.wait(check=False).status == Exit.REFUSED
