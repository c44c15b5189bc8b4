"""The kinds of fault: how each is injected and mended, and what it does to the pair."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from harness import QM, Node, Pair, Unreachable, wait_for
from harness.faults import HEARTBEATS, REPLICATION, RESOURCE
from harness.inventory import broker_pid
from harness.inventory import Exit
from mqlab.base import LabError

LINKS = (*HEARTBEATS, REPLICATION)
_BOOT_ID = "cat /proc/sys/kernel/random/boot_id"


class Fault:
    """Mending has three steps, so that one fault's need not wait for another's: release, mend, finish."""

    links: tuple[str, ...] = ()  # those that carry no connection meanwhile
    owed: tuple[str, ...] = ()  # the remedies of `recovery` that are the fault's own undoing
    seconds = (0.3, 2.0)  # how long it lasts
    needs_node = True  # it cannot strike a node that is away
    takes_node = False  # the node is away meanwhile
    silences = False  # the node lives, and answers on no link
    mild = False  # it leaves both copies within reach, and moves nothing
    steers = False  # it may leave the queue manager on the node that is not preferred

    def __init__(self, pair: Pair, node: Node) -> None:
        self.pair, self.node = pair, node

    def inject(self) -> bool:
        """False if there was nothing to strike."""
        raise NotImplementedError

    def release(self) -> None:
        """Undo what the host did, without waiting."""

    def mend(self) -> None:
        """Undo what was done inside the node."""

    def finish(self) -> None:
        """Wait for what the fault has set going."""


class PowerCut(Fault):
    seconds = (0.2, 6.0)
    needs_node = False
    takes_node = True

    def victims(self) -> tuple[Node, ...]:
        return (self.node,)

    def inject(self) -> bool:
        powered = [node for node in self.victims() if node.powered]
        for node in powered:
            node.power_off()
        return bool(powered)

    def release(self) -> None:
        for node in self.victims():
            node.power_on(wait=False)

    def finish(self) -> None:
        for node in self.victims():
            node.wait_reachable()


class Blackout(PowerCut):
    seconds = (0.1, 0.5)

    def victims(self) -> tuple[Node, ...]:
        return self.node, *(node for node in self.pair.nodes if node is not self.node)


class Reboot(Fault):
    takes_node = True

    def inject(self) -> bool:
        self._boot = self.node.run(_BOOT_ID).stdout
        with suppress(Unreachable):
            self.node.run("reboot", check=False)
        return True

    def finish(self) -> None:
        wait_for(f"{self.node} to reboot", lambda: self.node.run(_BOOT_ID).stdout, 180,
                 until=lambda boot: boot not in ("", self._boot))


class Pause(Fault):
    seconds = (1.0, 7.0)
    takes_node = silences = True

    def inject(self) -> bool:
        self.node.pause()
        return True

    def release(self) -> None:
        if self.node.powered and self.node.paused:
            self.node.unpause()


class ShortPause(Pause):
    """Shorter than SILENCE_MS, so no excuse for a partition."""

    seconds = (0.05, 0.3)
    silences = False


class LinkFault(Fault):
    def __init__(self, pair: Pair, node: Node, links: tuple[str, ...]) -> None:
        super().__init__(pair, node)
        self.links = links
        self.mild = len(links) == 1 and REPLICATION not in links
        self.seconds = (0.5, 3.0 if self.mild else 7.0)


class Cut(LinkFault):
    needs_node = False
    one_way = False

    def inject(self) -> bool:
        self.node.cut(*self.links, one_way=self.one_way)
        return True

    def release(self) -> None:
        self.node.heal(*self.links)


class OneWayLoss(Cut):
    one_way = True


class LinkDown(LinkFault):
    do, undo = "ip link set {link} down", "ip link set {link} up"

    def _command(self, pattern: str) -> str:
        return " && ".join(pattern.format(link=link, address=self.node.address(link)) for link in self.links)

    def inject(self) -> bool:
        return self.node.run(self._command(self.do), check=False).status == 0

    def mend(self) -> None:
        wait_for(f"{self.node} to restore its links", lambda: self.node.run(self._command(self.undo)), 180)


class AddressRemoval(LinkDown):
    do, undo = "ip address del {address}/24 dev {link}", "ip address replace {address}/24 dev {link}"


class DiskFailure(Fault):
    def inject(self) -> bool:
        return self.node.run(f"drbdadm detach {RESOURCE}", check=False).status == 0


class Kill(Fault):
    """Of a unit's main process."""

    def __init__(self, pair: Pair, node: Node, unit: str) -> None:
        super().__init__(pair, node)
        self.unit = unit
        self.mild = unit.startswith("mqha")
        self.owed = () if self.mild else ("start-cluster",)

    def pid(self) -> int:
        return int(self.node.run(f"systemctl show --property MainPID --value {self.unit}").stdout)

    def inject(self) -> bool:
        pid = self.pid()
        return pid > 1 and self.node.run(f"kill -KILL {pid}", check=False).status == 0


class KillController(Kill):
    def pid(self) -> int:
        group = f"/sys/fs/cgroup$(systemctl show --property ControlGroup --value {self.unit})"
        listing = self.node.run(f"for pid in $(<{group}/cgroup.procs); do "
                                "echo $pid $(readlink /proc/$pid/exe); done", check=False).stdout
        return next((int(line.split()[0]) for line in listing.splitlines()
                     if line.endswith("/pacemaker-controld")), 0)


class KillBroker(Fault):
    """On whichever node serves."""

    def inject(self) -> bool:
        for node in self.pair.nodes:
            with suppress(LabError):
                if node.reachable() and (pid := broker_pid(node)) > 1:
                    node.run(f"kill -KILL {pid}")
                    self.node = node
                    return True
        return False


class Command(Fault):
    """Runs in the background, so that a second fault can interrupt it. It may fail, but not crash."""

    _ENDINGS = (0, 1, Exit.REFUSED, Exit.UNAVAILABLE, Exit.TIMEOUT)

    def __init__(self, pair: Pair, node: Node, words: str, owed: tuple[str, ...] = (),
                 steers: bool = False) -> None:
        super().__init__(pair, node)
        self.command = "mqha " + words.format(qm=QM, secondary=pair.b.host_name)
        self.owed, self.steers = owed, steers

    def inject(self) -> bool:
        self._job = self.node.start(self.command)
        return True

    def finish(self) -> None:
        with suppress(Unreachable):
            result = self._job.wait(330, check=False)
            if result.status != 0:
                print(f"      {self.command}: exit {result.status}: {result.stderr.strip()}", flush=True)
            # A reboot ends it with SIGTERM.
            assert result.status in (*self._ENDINGS, 128 + 15, -15), f"{self.command}: {result}"


_CABLES = {"heartbeat1": HEARTBEATS[:1], "heartbeat2": HEARTBEATS[1:], "heartbeats": HEARTBEATS,
           "replication": (REPLICATION,)}
_COMBINED = {"heartbeat1-replication": (HEARTBEATS[0], REPLICATION), "all": LINKS}

# A family is drawn first and then a kind, so that the many link faults do not crowd out the rest.
FAMILIES: dict[str, dict[str, Callable[[Pair, Node], Fault]]] = {
    "power": {"power-cut": PowerCut, "power-cut-both": Blackout, "reboot": Reboot},
    "cable": {f"cut-{name}": partial(Cut, links=links) for name, links in (_CABLES | _COMBINED).items()},
    "link": {f"{how}-{name}": partial(fault, links=links) for name, links in _CABLES.items()
             for how, fault in (("one-way", OneWayLoss), ("down", LinkDown), ("no-address", AddressRemoval))},
    "pause": {"pause-short": ShortPause, "pause-long": Pause},
    "disk": {"disk": DiskFailure},
    "kill": {"kill-mqhad": partial(Kill, unit="mqhad"),
             "kill-mqha-peer": partial(Kill, unit="mqha-peer"),
             "kill-corosync": partial(Kill, unit="corosync"),
             "kill-pacemakerd": partial(Kill, unit="pacemaker"),
             "kill-controld": partial(KillController, unit="pacemaker"),
             "kill-broker": KillBroker},
    "command": {"suspend": partial(Command, words="suspend", owed=("resume",)),
                "stop": partial(Command, words="stop {qm}", owed=("start",)),
                "move": partial(Command, words="move {qm} {secondary}", steers=True),
                "prefer": partial(Command, words="prefer {qm} {secondary}", steers=True),
                "keys-renew": partial(Command, words="keys renew"),
                "clean": partial(Command, words="clean {qm}")},
}
KINDS = {kind: make for family in FAMILIES.values() for kind, make in family.items()}
