"""docs/guide.md from start to end, on machines that have no mqha, with its commands as they stand.

The upgrade is to the same packages, and the new kernel is a stand-in. test_packages.py and test_patching.py
go deeper into those.
"""

import json

import pytest

import test_patching as patching
from harness import Load, Pair, wait_for
from harness.faults import boot_id
from harness.inventory import broker_pid, report
from harness.manual import GUIDE, blocks, files, follow
from harness.rig import Rig
from test_packages import FIRST, FORMING, QM, Site

# The headings that have commands, in the guide's order.
FOLLOWED = ["Install", *FORMING, "The broker's configuration", "Prove it", "Watch", "The status page",
            "Who may do what", "Change", "Back up", "Every night", "Upgrading", "The kernel",
            "Stopping everything", "Restoring"]
HEALTH = ("python3 -c \"import urllib.request as r; "
          f"print(r.urlopen('http://127.0.0.1:7792/health/{QM}').read().decode())\"")


@pytest.mark.core
def test_the_scenario_knows_all_commands_of_the_guide() -> None:
    assert list(dict.fromkeys(heading for heading, language, _ in blocks(GUIDE) if not language)) == FOLLOWED


@pytest.mark.lab(bare=True, witness=True)
def test_the_guide_from_bare_machines(rig: Rig, unpaired: Pair) -> None:
    site = Site(unpaired, "deb")
    a, b = unpaired.nodes
    ahead = iter(FOLLOWED[1 + len(FORMING):])

    def commands(heading: str) -> list[tuple[str, str]]:
        assert heading == next(ahead)
        return site.steps(heading)

    def run(heading: str) -> str:
        return follow(commands(heading), a, b, a=a, b=b)

    site.deliver(FIRST)
    site.pair_by_the_guide(rig.firewalled)
    links = json.loads(a.run("mqha links --json").stdout)
    used = [link["interface"] for link in (*links["heartbeats"], links["replication"])]
    assert used == ["eth13", "eth17", "eth21"] and links["encryption"]["state"] == "on"

    with Load(connector=site.connect, rate=10, limit=1800) as load:
        broker = broker_pid(a, QM)
        assert f"/var/lib/mqha/volumes/{QM}/config" in run("The broker's configuration")
        assert broker_pid(a, QM) != broker

        patching.follow(unpaired, commands("Prove it"))  # which repeats doctor until it passes
        drill = json.loads(a.run("cat /var/lib/mqha/drills/*.json").stdout)
        assert drill["passed"] and drill["lost"] == 0

        said = run("Watch")
        assert [part for part in ("Clients served:", "AMQ3599I", load.key, "tcp_port:6379")
                if part not in said] == []
        run("The status page")
        wait_for("the health route", lambda: a.run(HEALTH).stdout, until=lambda text: "serves here" in text)
        assert "503" in b.run(HEALTH, check=False).stderr

        for node in (a, b):
            node.run("useradd ann")
        run("Who may do what")
        assert f"mqha create {QM}" in a.run("runuser -u ann -- mqha audit").stdout
        assert a.run(f"runuser -u ann -- mqha password {QM}", check=False).status == 7

        run("Change")
        assert report(a, QM)["size_mb"] == 192

        backed_up = {ack.number for ack in load.acked}
        assert "is sound" in run("Back up")
        for node in (a, b):
            for path, text in files(GUIDE).items():
                node.run(f"cat >{path}", stdin=text)
        run("Every night")
        for node in (a, b):
            node.run(f"ls /var/backups/mqha/{QM}/*.tar.gz && systemctl disable --now mqha-backup@{QM}.timer")

        follow(commands("Upgrading"), b)
        site.wait_well(primary=a)

        for node in (a, b):
            node.run("bash", stdin=patching.PACKAGES)
        boots = {boot_id(node) for node in (a, b)}
        patching.follow(unpaired, commands("The kernel"))
        assert not boots & {boot_id(node) for node in (a, b)}

        run("Stopping everything")
        site.wait_well(primary=a)
        load.wait_progress()
        load.stop()
        load.assert_nothing_lost()
        load.assert_one_writer()

        run("Restoring")
        gone = set(load.lost())
        assert backed_up and gone and not gone & backed_up
    assert list(ahead) == []
