"""Running real Ansible against the lab, whose machines have no sshd."""

import json
import os
import re
import socketserver
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import Any


def play(directory: Path, machines: list[Any], *options: str) -> dict[str, int]:
    """Run pair.yml of that directory. Gives how many tasks changed each host."""
    by_name = {machine.host_name: machine for machine in machines}

    class Relay(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            host, command, stdin = json.loads(self.rfile.readline())
            result = by_name[host].run(f"export HOME=/root; {command}", check=False, timeout=900, stdin=stdin)
            self.wfile.write(json.dumps([result.status, result.stdout, result.stderr]).encode())

    with tempfile.TemporaryDirectory() as home, \
            socketserver.ThreadingUnixStreamServer(f"{home}/relay", Relay) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            said = subprocess.run(
                ["ansible-playbook", "-i", "inventory.ini", "-c", "mqlab_relay", "-e", "ansible_become=false",
                 "-e", "ansible_python_interpreter=/usr/bin/python3", *options, "pair.yml"],
                env={**os.environ, "HOME": home, "LC_ALL": "C.UTF-8", "MQLAB_RELAY": f"{home}/relay",
                     "ANSIBLE_CONNECTION_PLUGINS": str(Path(__file__).parent / "connection_plugins")},
                cwd=directory, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=1800)
        finally:
            server.shutdown()
    assert said.returncode == 0, said.stdout + said.stderr
    recap = re.findall(r"(?m)^(\S+) +: ok=\d+ +changed=(\d+)", said.stdout)
    return {host: int(count) for host, count in recap}
