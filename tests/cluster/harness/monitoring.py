"""What an operations team has: Debian's snmpd on each node, an snmptrapd, snmpwalk, and a notice script."""

import json
from collections.abc import Callable
from typing import Any

from .node import Node, Notice
from .notices import missing
from .waiting import wait_for

ROOT = ".1.3.6.1.4.1.8072.9999.9999"
SETTINGS = "/etc/mqha/mqha.conf"
CURSORS = "/var/lib/mqha/cursors"
HOME = "/var/lib/monitoring"
SCRIPT = f"{HOME}/on-notice"

Record = dict[str, Any]

_SECRETS = "SHA-256 auth-secret AES priv-secret"
_V3 = "-v3 -l authPriv -a SHA-256 -A auth-secret -x AES -X priv-secret"
# How snmptrapd describes what arrives, by the name that scenarios use.
ROUTES = {"v2c": "TRAP2, SNMP v2c, community lab", "v3": "TRAP2, SNMP v3, user mqha,"}
_READERS = {"v2c": "-v2c -c lab", "v3": f"{_V3} -u mqha"}
_FIELDS = "id severity qm node interface text seq time subject host journal".split()
_SEVERITIES = "unknown info warning error severe".split()


def _bindings(lines: list[str]) -> dict[str, Any]:
    """From net-snmp's output with -OnQ: texts and numbers by OID, those below the root without it."""
    found: dict[str, Any] = {}
    for name, _, value in (line.partition(" = ") for line in lines):
        if not value.startswith("No more variables"):
            found[name.removeprefix(f"{ROOT}.")] = (json.loads(value) if value.startswith('"')
                                                    or value.lstrip("-").isdigit() else value)
    return found


def walk(node: Node, version: str = "v2c", program: str = "snmpwalk") -> dict[str, Any]:
    """Every object, by its OID below the root."""
    command = f"MIBS= {program} {_READERS[version]} -t 10 -OnQa 127.0.0.1 {ROOT}"
    return _bindings(node.run(command).stdout.splitlines())


def qm_row(objects: dict[str, Any], name: str) -> dict[int, Any]:
    """By the number of the column."""
    index = ".".join(map(str, [len(name), *name.encode()]))
    return {column: objects.get(f"1.2.1.{column}.{index}") for column in range(2, 30)}


def start_snmp(node: Node, receiver: Node) -> None:
    """As the manual has it, with a fixed engine id. Returns once the subagent answers."""
    node.run("cat > /etc/snmp/snmpd.conf", stdin=f"""
        agentaddress 127.0.0.1
        engineID {node.name}
        master agentx
        trap2sink {receiver.address()} lab
        rocommunity lab 127.0.0.1 {ROOT}
        createUser mqha {_SECRETS}
        trapsess -v3 -u mqha -l authPriv {receiver.address()}
        rouser mqha priv {ROOT}
    """ + "\n")
    node.run("systemctl enable --now snmpd mqha-snmp && sync")
    wait_for(f"the subagent on {node}", lambda: walk(node), until=lambda objects: "1.1.3.0" in objects)


def stop_snmp(node: Node) -> None:
    node.run("systemctl disable --now mqha-snmp snmpd && "
             f"rm -f {CURSORS}/snmp.json /var/lib/snmp/snmpd.conf && sync")


class Delivered:
    """The notices that have arrived somewhere, each as its journal's record."""

    def __init__(self, name: str, read: Callable[[Node], list[Record]]) -> None:
        self._name = name
        self.read = read

    def expect(self, node: Node, expected: str) -> list[Record]:
        """Wait until each `;` list of ids has arrived from the node in its order. Others may fall between."""
        __tracebackhide__ = True
        lists = [part.split() for part in expected.split(";")]
        return wait_for(f"'{expected}' from {node} by {self._name}", lambda: self.read(node),
                        until=lambda seen: not missing([Notice.parse(json.dumps(r)) for r in seen], lists))

    def wait_journal(self, node: Node, since: int) -> None:
        """Wait until all of mqhad's notices after that number have arrived: whole, in order and once."""
        __tracebackhide__ = True

        def look() -> dict[str, list[Record]]:
            return {"stored": [notice.fields | {"journal": "mqhad"} for notice in node.notices(since)],
                    "arrived": [record for record in self.read(node)
                                if record["journal"] == "mqhad" and record["seq"] > since]}

        wait_for(f"the journal of {node} to arrive by {self._name}", look,
                 until=lambda seen: seen["stored"] and seen["arrived"] == seen["stored"])


class Receiver:
    """An snmptrapd. `routes` has what it got over v2c and over v3."""

    def __init__(self, home: Node, senders: tuple[Node, ...]) -> None:
        self._home = home
        self.routes = {route: Delivered(route, lambda node, route=route: self._traps(node, route))
                       for route in ROUTES}
        users = [f"createUser -e 0x80001f8804{node.name.encode().hex()} mqha {_SECRETS}" for node in senders]
        lines = [*users, "authUser log mqha priv", "authCommunity log lab", r"format2 %P\t%v\n", ""]
        home.run(f"mkdir -p {HOME}/trapd && cat > {HOME}/trapd/settings", stdin="\n".join(lines))
        home.run(f"systemd-run --unit receiver --collect -E MIBS= -E SNMP_PERSISTENT_DIR={HOME}/trapd "
                 f"/usr/sbin/snmptrapd -f -n -X -C -c {HOME}/trapd/settings -OnQa -Lf {HOME}/trapd/log "
                 "udp:162")
        wait_for("snmptrapd to start", self._log, until=lambda log: "NET-SNMP version" in log)

    def close(self) -> None:
        self._home.run(f"systemctl stop receiver && rm -r {HOME}/trapd")

    def _log(self) -> str:
        return self._home.run(f"cat {HOME}/trapd/log").stdout

    def _traps(self, node: Node, route: str) -> list[Record]:
        records = []
        for security, *bindings in (line.split("\t") for line in self._log().split("\n")[:-1]):
            values = _bindings(bindings) if security.startswith(ROUTES[route]) else {}
            if "1.5.1.0" not in values:
                continue
            record = {name: values[f"1.5.{number}.0"] for number, name in enumerate(_FIELDS, 1)}
            record["severity"] = _SEVERITIES[record["severity"]]
            assert values[".1.3.6.1.6.3.1.1.4.1.0"] == f"{ROOT}.0.{record['id'][-5:-1]}"
            if record.pop("host") == node.host_name:
                records.append({name: value for name, value in record.items() if value != ""})
        return records


def write_script(node: Node, commands: str = "") -> None:
    """A script that notes each notice, and then runs the commands."""
    node.run(f"mkdir -p {HOME} && cd {HOME} && touch calls && cat > new && chmod 755 new && mv new {SCRIPT}",
             stdin=f"#!/bin/sh\ncat >> {HOME}/calls\n{commands}\n")


def start_script(node: Node, commands: str = "", timeout: int = 30) -> Delivered:
    """Only mqha.conf is edited, since that is all that it takes."""
    write_script(node, commands)
    node.run(f"cat >> {SETTINGS}", stdin=f"[notices]\nscript = {SCRIPT}\nscript_timeout = {timeout}\n")
    wait_for(f"the script's cursor on {node}", lambda: node.run(f"cat {CURSORS}/notify.json").stdout)
    return Delivered("the script", lambda node: [
        json.loads(line) for line in node.run(f"cat {HOME}/calls").stdout.split("\n")[:-1]])


def stop_script(node: Node) -> None:
    node.run(rf"sed -i '/^\[notices]/d; /^script/d' {SETTINGS} && systemctl stop mqha-notify && "
             f"rm -rf {SCRIPT} {HOME}/calls {CURSORS}/notify.json /var/lib/mqha/journals/notify && "
             "systemctl start mqha-notify && sync")
