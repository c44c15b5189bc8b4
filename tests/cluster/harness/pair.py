"""The two appliances, and the way back to the state that every scenario starts from."""

import json
import re
import shlex
from pathlib import Path

from mqlab import group, network
from mqlab.base import LabError
from mqlab.lab import Lab
from mqlab.network import Cable

from . import fence_device, load
from .baseline import ADD_FLOATING, CREATE, FLOATING, QM
from .inventory import report
from .node import Node, Status
from .notices import Mark
from .waiting import wait_for

_PRIMARY = {"HA status": "Normal", "HA role": "Primary", "Status": "Running"}
_SECONDARY = {"HA status": "Normal", "HA role": "Secondary"}


def wait_normal(qm: str = QM, *, primary: Node, timeout: float = 120) -> None:
    """Wait until both nodes say Normal, with the right roles and the QM Running on `primary`."""
    __tracebackhide__ = True
    secondary = Node(Lab.find().state, 3 - primary.number)
    wait_for(f"{qm} to be Normal and running on {primary}",
             lambda: {node: node.status(qm) for node in (primary, secondary)}, timeout,
             until=lambda seen: seen[primary].shows(_PRIMARY) and seen[secondary].shows(_SECONDARY))


def _ping() -> bool:
    with load.connect(FLOATING) as client:
        return bool(client.call("PING"))


class Pair:
    """`a` and `b` are the appliances, `nodes` both of them, `witness` the third node or None."""

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.nodes = self.a, self.b = Node(lab.state, 1), Node(lab.state, 2)
        self.witness = Node(lab.state, 3) if lab.state.options.witness else None
        self._spoiled = Path(lab.state.disks, "spoiled")

    wait_normal = staticmethod(wait_normal)

    def mark(self) -> Mark:
        """Mark both journals, for `expect`. With one node down, use `Mark(node)`."""
        return Mark(*self.nodes)

    def wait_online(self, timeout: float = 120) -> None:
        """Wait until each node sees both Online."""
        __tracebackhide__ = True
        for node in self.nodes:
            wait_for(f"{node} to see both Online", lambda: node.run("mqcli dsphagrp").stdout, timeout,
                     until=group.both_online)

    def wait_witnessed(self, timeout: float = 60) -> None:
        """Wait until both nodes hear from the witness that either may take over."""
        __tracebackhide__ = True
        for node in self.nodes:
            wait_for(f"{node} to see a record with no owner", lambda: report(node)["witness"], timeout,
                     until=lambda record: record and record["recorded"] and not record["sole_owner"])

    def separate(self) -> None:
        """Cut every link between the appliances. Both still reach the witness and the clients."""
        network.set_apart((Cable(self.a.number, name), Cable(self.b.number, name))
                          for name in network.INTERFACES)

    def reunite(self) -> None:
        """Undo `separate`."""
        network.set_apart([])

    def form_group(self) -> None:
        """Pair two unpaired nodes, as `lab up` does."""
        group.form(self.a, self.b)

    def wipe(self, node: Node) -> None:
        """Replace a node by one from the factory. This spoils the lab."""
        self.spoil()
        self.lab.wipe(node)

    def spoil(self) -> None:
        """Have the next scenario boot a fresh lab, because this one changes what `restore` does not undo."""
        self._spoiled.touch()

    @property
    def spoiled(self) -> bool:
        return self._spoiled.exists()

    def restore(self) -> None:
        """Bring back the baseline.

        Links are whole, nodes on and Online, and QM_HA is the only QM: Normal, running and preferred on A,
        answering at the floating address. The timing is the default, fencing is off, and a witness, if the
        lab has one, serves the pair on both heartbeat networks.
        """
        self.reunite()
        for node in self.lab.nodes:
            node.heal()
            node.release_disks()
            if node.paused:
                node.unpause()
        self.lab.each(lambda node: node.power_on())
        # Or the next scenario's power cut would tear a file that the last one edited.
        self.lab.each(lambda node: node.run("sync -f /etc"))
        if self.witness:
            self.witness.run("systemctl start mqha-witness")
        self._resume()
        fence_device.remove(self.a)
        if any(json.loads(node.run("mqha timing --json").stdout)["profile"] != "default"
               for node in self.nodes):
            self.a.run("mqha timing default")
        self._delete_others()
        if QM not in self.a.queue_managers():
            self.a.run(CREATE, timeout=300)
        self._steer(wait_for(f"the status of {QM}", self.a.status))
        wait_normal(QM, primary=self.a)
        if FLOATING not in " ".join(self.a.status().values()):
            self.a.run(ADD_FLOATING)
        wait_for(f"{QM} to answer at {FLOATING}", _ping)
        if self.witness:
            self._restore_witness(self.witness)

    def _restore_witness(self, witness: Node) -> None:
        def addresses(node: Node) -> list[str]:
            known = wait_for(f"the witness of {node}",
                             lambda: json.loads(node.run("mqha witness --json").stdout),
                             until=lambda seen: seen is None or seen["state"] != "unknown")
            return re.findall(r"[\d.]+", known["addresses"]) if known else []

        def served() -> list[str]:
            return [pair["id"] for pair in json.loads(witness.run("mqha witness pairs --json").stdout)]

        known = [addresses(node) for node in self.nodes]
        if known != 2 * [group.witness_addresses(witness)] or len(served()) != 1:
            if any(known):
                self.a.run("mqha witness remove")
            for name in served():
                witness.run(f"mqha witness forget {name} --yes")
            group.join_witness(witness, self.a)
        self.wait_witnessed()

    def _resume(self) -> None:
        for node in self.nodes:
            seen = wait_for(f"dsphagrp on {node}", lambda: node.run("mqcli dsphagrp").stdout, 120)
            if "This Appliance: Standby" in " ".join(seen.split()):
                node.run("mqcli sethagrp -r")
        self.wait_online()

    def _delete_others(self) -> None:
        for node in self.nodes:
            for name in node.queue_managers():
                if name != QM:
                    # Only the node that runs it need agree to end it; dltmqm tells whether one did.
                    for either in self.nodes:
                        either.run(f"mqcli endmqm {shlex.quote(name)}", check=False)
                    node.run(f"mqcli dltmqm {shlex.quote(name)}")
                    wait_for(f"{name} to be gone", node.queue_managers, until=lambda left: name not in left)

    def _steer(self, status: Status) -> None:
        if status["HA status"] == "Partitioned":
            raise LabError(f"{QM} was left Partitioned")
        if status["HA blocked location"] not in ("", "None") or status["HA failed action"]:
            self.a.run(f"mqcli cleanha -m {QM}")
        if status["HA control"] == "Disabled":
            self.a.run(f"mqcli strmqm {QM}")
        if status["HA preferred location"] != "This appliance" or status["HA role"] != "Primary":
            self.a.run(f"mqcli sethapreferred {QM}")
