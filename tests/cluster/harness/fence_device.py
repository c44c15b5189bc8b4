"""An operator's fence device: an agent in the nodes, and a power switch on the lab's management network."""

import socket
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from mqlab import network

from .node import Node
from .waiting import wait_for

RECORD = "/var/lib/mqha/fencing"
_DEVICE = "lab-power"
_ACTS_AFTER_SECONDS = 2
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


def wait_protected(node: Node) -> None:
    """Until mqha has made the other node wait before it fences this one."""
    query = f"crm_resource --resource {_DEVICE} --get-parameter pcmk_delay_base"
    wait_for(f"a fence delay for {node}", lambda: node.run(query, check=False).stdout.lower(),
             until=lambda delays: f"{node.host_name.lower()}:10s" in delays)


def _switch_off(connection: socket.socket, nodes: Sequence[Node], shot: list[Node]) -> None:
    """As a real device does: it takes a while, and goes on whatever becomes of the node that asked."""
    by_name = {node.host_name.lower(): node for node in nodes}
    with connection, suppress(OSError, KeyError):
        connection.settimeout(2)
        target = by_name[connection.recv(256).decode().strip().lower()]
        time.sleep(_ACTS_AFTER_SECONDS)
        if target.powered:
            target.power_off()
            shot.append(target)
        connection.sendall(b"off\n")


def _serve(listener: socket.socket, nodes: Sequence[Node], shot: list[Node]) -> None:
    """Every request is accepted, so a duel can end with both nodes off."""
    with ThreadPoolExecutor(max_workers=8) as requests, suppress(OSError):
        while True:
            requests.submit(_switch_off, listener.accept()[0], nodes, shot)


@contextmanager
def installed(*nodes: Node) -> Iterator[list[Node]]:
    """Enable fencing, and give the growing list of the nodes that were shot. The first node must serve.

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
        wait_protected(nodes[0])
        for node in nodes:
            wait_for(f"the fence device on {node}", lambda: node.run("stonith_admin -L").stdout,
                     until=lambda devices: _DEVICE in devices)
            wait_for(f"mqha on {node} to know of it", lambda: node.run("mqha group").stdout,
                     until=lambda group: "Fencing: Enabled" in group)
            wait_for(f"the record on {node}", lambda: node.run(f"test -e {RECORD}"))
        yield shot
        remove(nodes[0])
        for node in nodes:
            wait_for(f"the record on {node} to go", lambda: node.run(f"test ! -e {RECORD}"))
    finally:
        listener.shutdown(socket.SHUT_RDWR)
        switch.join(10)
        listener.close()
