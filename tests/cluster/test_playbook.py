"""The Ansible playbook of the packages' examples."""

import shutil
from pathlib import Path

import pytest

from harness import FLOATING, PORT, QM, Load
from harness.faults import judge
from harness.playbook import play
from mqlab import firewall

EXAMPLE = Path(__file__).parents[2] / "packaging/ansible"


@pytest.mark.lab(witness=True)
def test_the_playbook_makes_a_pair_and_then_changes_nothing(unpaired, tmp_path):
    """The lab has installed the packages' files already, and has no mirror."""
    a, b = unpaired.nodes
    witness = unpaired.witness
    directory = shutil.copytree(EXAMPLE, tmp_path / "ansible")
    edits = {"node1": a.host_name, "node2": b.host_name, "\nwitness\n": f"\n{witness.host_name}\n",
             "=data": "=mqha", "192.0.2.30": witness.address("eth13"), "ORDERS": QM,
             "broker = valkey\n": f"port = {PORT}\n", "10G": "128M", "192.0.2.100": FLOATING}
    for number, interface in enumerate(("eth13", "eth17", "eth21"), 1):
        edits |= {f"10.0.{number}.{at}@": f"{node.address(interface)}@" for at, node in ((1, a), (2, b))}
    for path in (directory / "inventory.ini", directory / "pair.conf"):
        text = path.read_text()
        for old, new in edits.items():
            text = text.replace(old, new)
        path.write_text(text)

    machines = [a, b, witness]
    assert all(play(directory, machines, "--skip-tags", "packages").values())
    firewall.refresh()
    unpaired.wait_normal(QM, primary=a)
    assert a.host_name in witness.run("mqha witness pairs").stdout
    with Load(also=unpaired.nodes) as load:
        assert play(directory, machines, "--skip-tags", "packages") == {m.host_name: 0 for m in machines}
        judge(unpaired, load)
