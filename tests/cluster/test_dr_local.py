"""Disaster recovery between two single machines, with no lab.

The programs, ext4 and the broker are real. LVM, device-mapper and systemd are `harness.box_tools`.
"""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import pytest

from harness import Load, Mark, box_tools, boxes, holds_for, wait_for
from harness.dr import Journal, assert_only_newer_lost, state, stated_safe, wait_copied, wait_state
from harness.inventory import Exit
from harness.load import BrokerError, connect

QM = "QM_HA"
SECRET = "correct-horse-battery-staple\n"
EQUIP = f"""set -e
    mkdir -p /var/lib/box/{{etc,work,dev/mapper}} /usr/local/sbin
    mount -t overlay -o lowerdir=/etc,upperdir=/var/lib/box/etc,workdir=/var/lib/box/work overlay /etc
    mkdir -p /etc/mqha {box_tools.WANTED}
    printf '[storage]\\nvolume_group = box\\n[brokers]\\nallow_anonymous = yes\\n' >/etc/mqha/mqha.conf
    cp -a /dev/{{null,zero,random,urandom,loop-control}} /var/lib/box/dev
    ln -s /proc/self/fd /var/lib/box/dev/fd
    for n in $(seq 0 255); do mknod /var/lib/box/dev/loop$n b 7 $n; done
    mount --bind /var/lib/box/dev /dev
    mount -t tmpfs tmpfs /sys/block
    mount -t tmpfs -o mode=755 tmpfs /usr/local/sbin
    for tool in {' '.join(box_tools.TOOLS)}; do ln -s {box_tools.__file__} /usr/local/sbin/$tool; done"""


class Sites:
    def __init__(self, stack):
        self.network, (self.main, self.far) = boxes.make(stack, 2)
        self.connect = partial(connect, within=self.network.namespace("net"))
        for box in (self.main, self.far):
            box.run(EQUIP)

    def link(self):
        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(self.far.run, "mqha dr prepare --secret-file - --timeout 100", stdin=SECRET)
            wait_for("the invitation", lambda: self.far.run("test -e /run/mqha/dr/invitation"))
            refused(self.main, f"echo not-the-right-secret | mqha dr link {self.far.address()}",
                    Exit.DENIED, "secret is wrong")
            self.main.run(f"mqha dr link {self.far.address()}", stdin=SECRET)
            assert self.main.address() in waiting.result().stdout
        self.main.run(f"mqha create {QM} --standalone --size 64M --port 6379")

    def part(self, parted=True):
        self.main.run(f"ip route {'add' if parted else 'delete'} blackhole {self.far.address()}")

    def load(self, box, **options):
        return Load(box.address(), connector=self.connect, timeout=10, dial=1, **options)

    def serves(self, box):
        try:
            with self.connect(box.address()) as client:
                return client.call("PING") == "PONG"
        except BrokerError:
            return False


def refused(box, command, code, phrase):
    said = box.run(command, check=False)
    assert (said.status, phrase in said.stderr) == (code, True), said.stdout + said.stderr


def crash(box):
    box.run("systemctl crash")
    wait_for("its volume to be free", lambda: box.run(f"! mountpoint -q /var/lib/mqha/volumes/{QM} || "
                                                      f"umount /var/lib/mqha/volumes/{QM}"))
    box.run(f"find /run/mqha -xdev -type f -delete; rm -f /dev/mapper/mqha.tap.{QM}")


@pytest.fixture
def linked():
    with ExitStack() as stack:
        sites = Sites(stack)
        sites.link()
        yield sites
        for box in (sites.main, sites.far):
            print(box.run("tail -n 30 /var/lib/box/*.log; mqha dr events", check=False).stdout)


@pytest.fixture
def sites(linked):
    linked.main.run(f"mqha dr add {QM}")
    return linked


@pytest.mark.core
def test_a_test_and_a_switch_there_and_back_lose_nothing(sites):
    main, far = sites.main, sites.far
    wait_state(far, "Secondary", "Normal")
    refused(far, f"mqha start {QM}", Exit.REFUSED, "DR secondary")
    refused(far, f"mqha dr promote {QM} --yes", Exit.REFUSED, "answers as the primary")
    refused(main, f"mqha delete {QM} --yes", Exit.REFUSED, "mqha dr remove")
    assert "This site has a copy" in far.run(f"mqha dr add {QM}").stdout
    refused(far, f"mqha dr add {QM} --target 9", Exit.REFUSED, "not its DR primary")
    refused(main, "mqha dr unlink", Exit.REFUSED, "mqha dr remove")
    with sites.load(main, also=[far.address()]) as load:
        before = len(load.acked)
        wait_copied(main)
        assert json.loads(main.run(f"mqha dr test {QM} --json").stdout)["messages"] >= before
        main.run(f"mqha dr switch {QM}")
        load.wait_progress(at=far.address())
        assert not sites.serves(main)
        wait_state(main, "Secondary", "Normal")
        main.run(f"mqha dr switch {QM}")
        load.wait_progress()
        load.stop()
        load.assert_nothing_lost()
    main.run(f"mqha dr remove {QM}")
    assert state(main) is None and sites.serves(main)
    assert far.run("ls -A /var/lib/mqha/qm /dev/box /dev/mapper | grep -v :").stdout.split() == []
    main.run(f"mqha stop {QM} && mqha delete {QM} --yes && mqha dr unlink")
    assert main.run("ls -A /var/lib/mqha/dr /dev/box /dev/mapper | grep -v :").stdout.split() == []


def test_a_site_that_returns_after_a_disaster_does_not_serve(sites):
    main, far = sites.main, sites.far
    with sites.load(main) as load:
        wait_copied(main)
        crash(main)
        load.stop()
        safe = stated_safe(far)
        refused(far, f"mqha dr promote {QM}", Exit.REFUSED, "--yes")
        assert " s old" in far.run(f"mqha dr promote {QM} --yes").stdout
        assert_only_newer_lost(load, far.address(), safe)
    with sites.load(far, also=[main.address()]) as load:
        main.run("systemctl boot")
        wait_state(main, "Primary", "Partitioned")
        wait_state(far, "Primary", "Partitioned")
        assert {ack.address for ack in load.acked} == {far.address()}
        refused(main, f"mqha start {QM}", Exit.REFUSED, "was promoted")
        refused(main, f"mqha dr switch {QM}", Exit.REFUSED, "diverged")
        main.run(f"mqha dr demote {QM} --yes")
        assert ".dr" in main.run("mqha snapshot list").stdout
        wait_state(main, "Secondary", "Normal")
        far.run(f"mqha dr switch {QM}")
        load.wait_progress(at=main.address())
        load.stop()
        load.assert_nothing_lost(main.address())


def test_a_site_out_of_touch_serves_with_an_alarm_and_stops_when_it_learns(sites):
    main, far = sites.main, sites.far
    journal = Journal(main)
    notices = Mark(journal)
    main.run(f"mqha dr add {QM} --target 15")
    crash(main)
    far.run(f"mqha dr promote {QM} --yes")
    sites.part()
    main.run("systemctl boot")
    notices.expect(journal, "1362; 1352", allow="*")
    wait_for("it to serve", lambda: sites.serves(main))
    sites.part(False)
    notices.expect(journal, "1362 1363; 1355", allow="*")
    assert not sites.serves(main) and sites.serves(far)
    main.run(f"mqha dr promote {QM} --yes")
    assert sites.serves(main) and not sites.serves(far)
    far.run(f"mqha dr demote {QM} --yes --no-snapshot")
    wait_state(main, "Primary", "Normal")
    sites.part()
    notices.expect(journal, "1360", allow="*")
    refused(main, f"mqha dr switch {QM}", Exit.UNAVAILABLE, "in a disaster")
    assert sites.serves(main)
    sites.part(False)
    notices.expect(journal, "1360 1361", allow="*")


@pytest.mark.parametrize("typed_at", ["main", "far"])
def test_a_switch_survives_a_crash_of_both_sites_at_each_step(sites, typed_at):
    main, far = sites.main, sites.far

    def settle():
        seen = state(main)
        if seen["status"] == "Inactive" or (seen["role"], seen["status"]) == ("Secondary", "Normal"):
            main.run(f"mqha dr switch {QM}")
        return seen["role"] == "Primary" and sites.serves(main)

    with sites.load(main, also=[far.address()], rate=10, limit=1800) as load:
        for lines in itertools.count(1):
            said = getattr(sites, typed_at).run(
                f"exec 3< <(exec mqha dr switch {QM} 2>&1); for n in $(seq {lines}); do read -r line <&3; "
                'echo "$line"; done; kill -KILL $!', check=False).stdout
            assert said.splitlines()[-1] and "mqha dr switch:" not in said, said
            for box in (main, far):
                crash(box)
            for box in (far, main):
                box.run("systemctl boot")
            wait_for(f"the main site to serve again after:\n{said}", settle, 120)
            load.wait_progress()
            assert not load.lost(), said
            if "Nothing was lost" in said:
                break
        load.assert_one_writer()


def test_ibms_commands(linked):
    main, far = linked.main, linked.far
    journal = Journal(far)
    notices = Mark(journal)
    create = f"mqcli crtdrprimary -m {QM} -r far -i {far.address()} -p 7793"
    refused(main, f"{create} -t s", Exit.USAGE, "asynchronous")
    refused(main, create.replace(far.address(), "10.77.0.9"), Exit.USAGE, "linked to")
    command = main.run(create).stdout.splitlines()[-1]
    assert main.run(f"mqcli dspdrsecondary -m {QM}").stdout == f"{command}\n"
    main.run("ln -sf /bin/false /usr/local/sbin/dmsetup")
    far.run(f"mqcli {command}")
    notices.expect(journal, "1341; 1351", allow="*")
    linked.part()
    notices.expect(journal, "1354", allow="*")
    refused(far, f"mqcli makedrprimary -m {QM}", Exit.REFUSED, "has not arrived")
    main.run(f"ln -sf {box_tools.__file__} /usr/local/sbin/dmsetup")
    linked.part(False)
    notices.expect(journal, "1350", allow="*")
    assert "DRROLE(Secondary) DRSTATUS(Normal)" in far.run("mqcli dspmq -o dr").stdout
    with linked.load(main) as load:
        main.run(f"mqcli makedrsecondary -m {QM}")
        notices.expect(journal, "1353", allow="*")
        assert wait_state(far, "Secondary", "Inactive")["recovery_point_seconds"] == 0
        far.run(f"mqcli makedrprimary -m {QM}")
        holds_for("it waits for strmqm", lambda: not linked.serves(far), 1)
        far.run(f"mqcli strmqm {QM}")
        load.assert_nothing_lost(far.address())
    refused(far, f"mqcli dltdrsecondary -m {QM}", Exit.REFUSED, "is Primary")
    far.run(f"mqcli dltdrprimary -m {QM}")
    notices.expect(journal, "1340 1342; 1356", allow="*")
    refused(main, f"mqcli makedrprimary -m {QM}", Exit.REFUSED, "outside DR")
    main.run(f"mqcli dltdrsecondary -m {QM}")
    assert linked.serves(far) and QM not in main.run("mqcli dspmq").stdout
