"""An operator's fence device: an agent in the nodes, and a power switch on the lab's management network."""

import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from mqlab import network

from .node import Node
from .waiting import wait_for

_DEVICE = "lab-power"
_AGENT_FILE = "/usr/sbin/fence_mqlab"
_AGENT = '''#!/usr/bin/python3
import socket
import sys

METADATA = """<?xml version="1.0"?>
<resource-agent name="fence_mqlab" shortdesc="The lab's power switch">
<longdesc>Cuts the power of a lab node.</longdesc>
<parameters>
<parameter name="action"><content type="string" default="reboot"/></parameter>
<parameter name="plug"><content type="string"/></parameter>
<parameter name="ip"><content type="string"/></parameter>
<parameter name="ipport"><content type="integer"/></parameter>
</parameters>
<actions><action name="off"/><action name="reboot"/><action name="monitor"/><action name="metadata"/>
</actions>
</resource-agent>"""

given = {"action": "metadata"} if sys.argv[1:] else dict(line.strip().partition("=")[::2]
                                                         for line in sys.stdin)
if given["action"] == "metadata":
    print(METADATA)
elif given["action"] in ("off", "reboot"):
    with socket.create_connection((given["ip"], int(given["ipport"])), 60) as switch:
        switch.sendall(f"{given.get('plug') or given['port']}\\n".encode())
        sys.exit(switch.makefile().readline() != "off\\n")
'''
_PRIMITIVE = """<primitive id="{id}" class="stonith" type="fence_mqlab">
<instance_attributes id="{id}-options">
<nvpair id="{id}-hosts" name="pcmk_host_list" value="{hosts}"/>
<nvpair id="{id}-ip" name="ip" value="{ip}"/>
<nvpair id="{id}-ipport" name="ipport" value="{port}"/>
</instance_attributes>
</primitive>"""
_PROPERTY = "crm_attribute --type crm_config --name stonith-enabled"


def enabled(node: Node) -> bool:
    """By Pacemaker's own word."""
    return node.run(f"{_PROPERTY} --query --quiet").stdout.strip() == "true"


def remove(node: Node) -> None:
    """Switch fencing off and delete the device, if there is one."""
    device = f"""--xpath '//primitive[@id="{_DEVICE}"]'"""
    if node.run(f"cibadmin --query {device}", check=False).status == 0:
        node.run(f"{_PROPERTY} --update false && cibadmin --delete {device}")


def _serve(listener: socket.socket, nodes: Sequence[Node], shot: list[Node]) -> None:
    """One request at a time, and none from a node that has been shot, so a duel has a winner."""
    by_name = {node.host_name.lower(): node for node in nodes}
    by_address = {node.address(network.MANAGEMENT): node for node in nodes}
    while True:
        try:
            connection, (address, _) = listener.accept()
        except OSError:
            return
        with connection, suppress(OSError, KeyError):
            connection.settimeout(2)
            target = by_name[connection.recv(256).decode().strip().lower()]
            if by_address[address].powered:
                if target.powered:
                    shot.append(target)
                    target.power_off()
                connection.sendall(b"off\n")


@contextmanager
def installed(*nodes: Node) -> Iterator[list[Node]]:
    """Enable fencing, and give the growing list of the nodes that were shot.

    Such a node stays off until the scenario powers it on: booting with its links cut, it would shoot back.
    """
    shot: list[Node] = []
    address = network.own_cable(network.MANAGEMENT).address
    with network.entered():
        listener = socket.create_server((address, 0))
    switch = threading.Thread(target=_serve, args=[listener, nodes, shot], daemon=True)
    switch.start()
    try:
        for node in nodes:
            node.run(f"cat >{_AGENT_FILE} && chmod 755 {_AGENT_FILE} && sync", stdin=_AGENT)
        primitive = _PRIMITIVE.format(id=_DEVICE, hosts=" ".join(node.host_name for node in nodes),
                                      ip=address, port=listener.getsockname()[1])
        nodes[0].run(f"cibadmin --create --scope resources --xml-pipe && {_PROPERTY} --update true",
                     stdin=primitive)
        for node in nodes:
            wait_for(f"the fence device on {node}", lambda: node.run("stonith_admin -L").stdout,
                     until=lambda devices: _DEVICE in devices)
            wait_for(f"mqha on {node} to know of it", lambda: node.run("mqha group").stdout,
                     until=lambda group: "Fencing: Enabled" in group)
        yield shot
        remove(nodes[0])
    finally:
        listener.shutdown(socket.SHUT_RDWR)
        switch.join(10)
        listener.close()
