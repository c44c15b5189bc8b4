"""The forms that scripts written for IBM's appliance use. All but the last need no lab."""

import re

import pytest
from harness import FLOATING, QM, Load
from harness.faults import judge
from harness.inventory import Exit, broker_pid, refused
from test_ensure_local import box  # noqa: F401


def lines(node, options):
    return [" ".join(line.split()) for line in node.run(f"mqcli dspmq {options}").stdout.splitlines()]


@pytest.mark.core
def test_dspmq_and_endmqm(box):  # noqa: F811
    for name in ("A1", "B1", "B2"):
        box.run(f"mqcli crtmqm -fs 64M {name}")
    box.run("mqcli endmqm -w -c -r -s B2")
    plain = ["QMNAME(A1) STATUS(Running)", "QMNAME(B1) STATUS(Running)", "QMNAME(B2) STATUS(Ended normally)"]
    for options in ("", "-s", "-n", "-o status", "-o DEFAULT", "-m '*' -n -s"):
        assert lines(box, options) == plain
    assert lines(box, "-m 'B*'") == plain[1:] and lines(box, "-a") == plain[:2]
    assert lines(box, "-m A1 -o ha") == [f"{plain[0]} HA()"]
    assert re.fullmatch(r".* FSSIZE\(64MB\) FSUSED\(\d+MB\)", lines(box, "-m A1 -o fs")[0])
    assert lines(box, "-m B2 -o fs") == [f"{plain[2]} FSSIZE(64MB) FSUSED()"]
    refused(box, "mqcli dspmq -o installation", Exit.USAGE, "default, status, ha")
    refused(box, "mqcli endmqm -i -p A1", Exit.USAGE, "only one of")
    refused(box, "mqcli runmqsc A1", Exit.USAGE, "no meaning here", "mqha queues")
    refused(box, "mqcli dspmqerr", Exit.USAGE, "with -m")
    assert re.search(r"^Version: +\d", box.run("mqcli dspmqver").stdout, re.M)
    box.run("mqcli endmqm -i A1 && mqcli status B1 -a")
    assert lines(box, "-a") == [plain[1]]


TYPIST = r"""
import os, pty, signal, time
signal.alarm(60)
child, terminal = pty.fork()
if child == 0:
    os.execvpe("mqcli", ["mqcli"], {**os.environ, "TERM": "vt100"})
def until(text):
    seen = b""
    while text not in seen:
        seen += os.read(terminal, 1)
until(b"(mqcli)# ")
for keys, answer in ((b"dspmqv\t\n", b"Version:"), (b"dspmq -m OR\t\n", b"QMNAME(ORDERS)"),
                     (b"\x1b[A\x1b[A\n", b"Version:"), (b"crtmqm --bro\t\n", b"--broker")):
    time.sleep(0.2)
    os.write(terminal, b"\x03")
    time.sleep(0.2)
    os.write(terminal, keys)
    until(answer)
    until(b"(mqcli)# ")
time.sleep(0.2)
os.write(terminal, b"\x04")
assert os.waitpid(child, 0)[1] == 0
"""


def test_the_prompt_completes_recalls_and_outlives_an_interrupt(box):  # noqa: F811
    box.run("mqcli crtmqm -fs 64M ORDERS")
    box.run("mkdir -p /dev/pts && mount -t devpts -o newinstance devpts /dev/pts && "
            "ln -sf pts/ptmx /dev/ptmx && /usr/bin/python3 -", stdin=TYPIST)


def test_endmqm_p_kills_a_broker_that_does_not_end_and_backups_come_back(pair):
    a, b = pair.nodes
    assert f"HASTATUS(Normal) HAFLOATIP({FLOATING})" in b.run("mqcli dspmq -o ha").stdout
    assert lines(b, "-a") == []
    assert re.search(r"failures on this appliance: +None", a.run(f"mqcli status {QM} -a").stdout)
    with Load(also=pair.nodes) as load:
        a.run(f"kill -STOP {broker_pid(a)} && mqcli endmqm -p {QM}")
        assert "in the time that was given" in a.run("journalctl --boot -t mqcli").stdout
        b.run(f"mqcli strmqm {QM}")
        judge(pair, load)
        assert a.run(f"mqcli dspmqerr -m {QM}").stdout
        load.stop()
        a.run(f"cd /tmp && mqcli mqbackup -m {QM} -o ibm.tar.gz && mqcli endmqm -w {QM} && mqcli dltmqm {QM}")
        a.run("cd /tmp && mqcli mqrestore -f ibm.tar.gz && mqcli runmqras && rm ibm.tar.gz mqha-support-*")
        load.assert_nothing_lost(a)
