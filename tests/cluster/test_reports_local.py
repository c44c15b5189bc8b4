"""The report service on a single machine, with no lab. A small listener stands in for the socket unit."""

import pytest
from harness import wait_for
from harness.inventory import Exit, refused
from test_ensure_local import box  # noqa: F401

SOCKET = "/run/mqha-reports.socket"
MEMBER = "setpriv --reuid=nobody --regid=nogroup --groups=4242"
LISTEN = f"""
import os, socket, subprocess
listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
listener.bind("{SOCKET}.new")
os.chown("{SOCKET}.new", 0, 4242)
os.chmod("{SOCKET}.new", 0o660)
listener.listen()
os.rename("{SOCKET}.new", "{SOCKET}")
while True:
    with listener.accept()[0] as caller:
        subprocess.Popen(["mqha", "--serve-report"], stdin=caller)
"""


@pytest.mark.core
def test_a_member_gets_reports_and_nothing_else(box):  # noqa: F811
    box.run("mqha create Q --standalone --size 64M")
    refused(box, f"{MEMBER} mqha export", Exit.DENIED, "mqha-reports.socket")
    box.run("cat >/run/listen.py; setsid python3 /run/listen.py &>/run/listen.log &", stdin=LISTEN)
    wait_for("the socket", lambda: box.run(f"test -S {SOCKET}"))

    for report in ("mqha export", "mqha config Q --json", "mqha uri Q", "mqha snapshot list",
                   "mqcli dspmqerr"):
        assert box.run(f"{MEMBER} {report}").stdout == box.run(report).stdout
    refused(box, f"{MEMBER} mqha config ABSENT", Exit.NOT_FOUND, "no queue manager ABSENT")
    assert "mqha-support-" in box.run(f"set -o pipefail; {MEMBER} mqha support-bundle - | tar -tz").stdout
    refused(box, "setpriv --reuid=nobody --regid=nogroup --clear-groups mqha export", Exit.DENIED,
            "only root")

    forbidden = ["mqha password Q", "mqha uri Q --with-password", "mqha export --secrets", "mqha stop Q",
                 "mqha support-bundle /run/bundle", "mqha ensure - --dry-run", "mqcli runmqras"]
    for command in forbidden:
        refused(box, f"{MEMBER} {command}", Exit.DENIED, "only root")
    for command in [*forbidden, "mqha profiles check /etc/mqha/mqha.conf"]:
        refused(box, f"MQHA_ONLY_REPORTS=1 {command}", Exit.DENIED, "runs only reports")
