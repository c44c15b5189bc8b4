"""An operator's edits to a broker's configuration."""

import json
import shlex
import subprocess
from contextlib import contextmanager

from .baseline import FLOATING, QM
from .inventory import SPARE, SPARE_FLOATING, broker_pid, report
from .waiting import wait_for


def config_path(node, name="", qm=SPARE):
    """Of a file in the queue manager's configuration; by default the broker's own."""
    shown = json.loads(node.run(f"mqha config {qm} --json").stdout)
    return shlex.quote(f"{shown['directory']}/{name or shown['broker_file']}")


def add_lines(node, text, name="", qm=SPARE):
    node.run(f"cat >>{config_path(node, name, qm)}", stdin=text)


def give_certificate(node, directory, qm=SPARE):
    """Put a new server.crt and server.key in the configuration. Returns the file that clients must trust."""
    directory.mkdir(exist_ok=True)
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                    "-subj", "/CN=broker", "-addext", f"subjectAltName=IP:{SPARE_FLOATING},IP:{FLOATING}",
                    "-nodes", "-keyout", "server.key", "-out", "server.crt"],
                   cwd=directory, check=True, capture_output=True, timeout=60)
    for name in ("server.crt", "server.key"):
        node.run(f"umask 077 && cat >{config_path(node, name, qm)}", stdin=(directory / name).read_text())
    return str(directory / "server.crt")


@contextmanager
def logins_required(pair, *others):
    """For the brokers that start meanwhile."""
    def allow(answer):
        for node in (*pair.nodes, *others):
            node.run(f"sed -i 's/^allow_anonymous.*/allow_anonymous = {answer}/' /etc/mqha/mqha.conf && sync")

    allow("no")
    yield
    allow("yes")


def drop_logins(pair):
    """For the baseline's broker, if it was started while they were required."""
    pair.wait_normal(primary=pair.a)
    pair.a.run(f"mqha restart {QM}")


def wait_warm(node, qm=SPARE):
    """Until its warm standby has come to the gate."""
    wait_for(f"a warm standby on {node}", lambda: report(node, qm).get("warm_standby_here"))
    supervisor = node.run(f"ps -o ppid= {broker_pid(node, qm, 'standby')}").stdout.strip()
    wait_for(f"the warm standby on {node} to wait",
             lambda: node.run(f"journalctl -b _PID={supervisor}").stdout, 300,
             until=lambda log: ".gate/lock is locked" in log, interval=1)
