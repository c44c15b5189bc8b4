"""Ansible's connection to a lab machine, through the relay of harness/playbook.py."""

import base64
import json
import os
import shlex
import socket
from pathlib import Path

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: mqlab_relay
short_description: A lab machine
description: A lab machine
"""


class Connection(ConnectionBase):
    transport = "mqlab_relay"
    has_pipelining = True

    def _connect(self):
        return self

    def close(self):
        pass

    def exec_command(self, cmd, in_data=None, sudoable=True):
        request = [self._play_context.remote_addr, f"base64 -d | {{ {cmd}\n}}",
                   base64.b64encode(in_data or b"").decode()]
        with socket.socket(socket.AF_UNIX) as relay:
            relay.connect(os.environ["MQLAB_RELAY"])
            relay.sendall(json.dumps(request).encode() + b"\n")
            status, stdout, stderr = json.load(relay.makefile())
        return status, stdout.encode(), stderr.encode()

    def put_file(self, in_path, out_path):
        status, _, said = self.exec_command(f"cat >{shlex.quote(out_path)}", Path(in_path).read_bytes())
        if status != 0:
            raise AnsibleConnectionFailure(said.decode())

    def fetch_file(self, in_path, out_path):
        raise NotImplementedError
