"""The kinds of fault: how each is injected and mended, and what it does to the pair."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import kernel
import walls
from harness import QM, Node, Pair, Unreachable, wait_for
from harness.faults import HEARTBEATS, REPLICATION, RESOURCE, wait_controller_joined
from harness.inventory import Exit, broker_pid
from mqlab.base import LabError

LINKS = (*HEARTBEATS, REPLICATION)
CLIENTS = "eth0"
_BOOT_ID = "cat /proc/sys/kernel/random/boot_id"


class Fault:
    """Mending has three steps, so that one fault's need not wait for another's: release, mend, finish."""

    links: tuple[str, ...] = ()  # those that carry no connection meanwhile
    owed: tuple[str, ...] = ()  # the remedies of `recovery` that are the fault's own undoing
    seconds = (0.3, 2.0)  # how long it lasts
    lasts = True  # otherwise it ends by itself, and `mend` and `finish` need not be put off
    needs_node = True  # it cannot strike a node that is away
    takes_node = False  # the node is away meanwhile
    silences = False  # the node lives, and answers on no link
    mild = False  # it leaves both copies within reach, and moves nothing
    steers = False  # it may leave the queue manager on the node that is not preferred
    of_witness = False  # it takes the witness, or its records, from one node or both
    stall = False  # it is one of `stalls`
    latent = False  # it matters only if another fault strikes meanwhile
    holdable = True  # it may be left in force until the pair has dealt with it
    needs_writes = False  # striking waits for a write to the volume
    leaves_snapshot = False

    # For `service.owed`.
    leaves_service = True  # by itself, it leaves a healthy node that can prove its copy current and may write
    confined = True  # it harms only its node and that node's links
    may_not_confirm = False  # the node may be unable to store a promise to its peer

    def __init__(self, pair: Pair, node: Node) -> None:
        self.pair, self.node = pair, node

    @property
    def may_move(self) -> bool:
        """Whether a change of primary is worth waiting for. Every episode begins on A."""
        return self.steers or (self.node is self.pair.a and not self.mild)

    def bears(self, other: "Fault") -> bool:
        """Whether the lab can still mend it if the other is in force at the same time."""
        return True

    def inject(self) -> bool:
        """False if there was nothing to strike."""
        raise NotImplementedError

    def release(self) -> None:
        """Undo what the host did, without waiting."""

    def mend(self) -> None:
        """Undo what was done inside the node."""

    def finish(self) -> None:
        """Wait for what the fault has set going."""


Maker = Callable[[Pair, Node], Fault]


class PowerCut(Fault):
    seconds = (0.2, 5.0)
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
    leaves_service = holdable = False

    def victims(self) -> tuple[Node, ...]:
        return self.node, *(node for node in self.pair.nodes if node is not self.node)


class TotalBlackout(Blackout):
    def victims(self) -> tuple[Node, ...]:
        assert self.pair.witness
        return *super().victims(), self.pair.witness


class Reboot(Fault):
    lasts = False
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
    seconds = (1.0, 6.0)
    takes_node = silences = True

    def inject(self) -> bool:
        self.node.pause()
        return True

    def release(self) -> None:
        if self.node.powered and self.node.paused:
            self.node.unpause()


class ShortPause(Pause):
    """Shorter than the profile's silence_ms, so no excuse for a partition."""

    seconds = (0.05, 0.3)
    silences = may_move = holdable = False


class LinkFault(Fault):
    def __init__(self, pair: Pair, node: Node, links: tuple[str, ...]) -> None:
        super().__init__(pair, node)
        self.links = links
        self.mild = len(links) == 1 and links[0] in HEARTBEATS
        self.seconds = (0.3, 2.0) if self.mild else (0.5, 6.0)

    @property
    def may_move(self) -> bool:
        loses_peer = set(self.links) >= set(LINKS) and self.pair.witness is not None
        return super().may_move and (loses_peer or CLIENTS in self.links)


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


class ClientLinkDown(LinkDown):
    """Unlike a cut, this takes the carrier away, and for long enough that the queue manager may move."""

    def __init__(self, pair: Pair, node: Node) -> None:
        super().__init__(pair, node, (CLIENTS,))
        self.seconds = (1.0, 5.0)


class Wall(Fault):
    """Parts the node from some machines on every link. Clients still reach it."""

    needs_node = False

    def others(self) -> list[Node]:
        raise NotImplementedError

    def inject(self) -> bool:
        for other in self.others():
            walls.build(self.node, other)
        return True

    def release(self) -> None:
        for other in self.others():
            walls.remove(self.node, other)


class Split(Wall):
    """Both nodes still reach the witness and the clients."""

    links = LINKS
    seconds = (2.0, 6.0)
    may_move = False

    def others(self) -> list[Node]:
        return [node for node in self.pair.nodes if node is not self.node]


class PartedFromWitness(Wall):
    mild = of_witness = True

    def others(self) -> list[Node]:
        assert self.pair.witness
        return [self.pair.witness]


class Isolation(Wall):
    links = LINKS
    seconds = (2.0, 7.0)

    def others(self) -> list[Node]:
        return [node for node in (*self.pair.nodes, self.pair.witness) if node and node is not self.node]


class LostRecords(Fault):
    """The witness keeps the pair's key."""

    def inject(self) -> bool:
        return self.node.run("rm /var/lib/mqha-witness/*.records && sync", check=False).status == 0


class DiskFailure(Fault):
    def inject(self) -> bool:
        return self.node.run(f"drbdadm detach {RESOURCE}", check=False).status == 0


class DiskErrors(DiskFailure):
    """Every read and write of the backing volume fails, those of DRBD's metadata too."""

    seconds = (0.5, 2.0)

    def inject(self) -> bool:
        self._volume = self.node.run(f"drbdadm sh-ll-dev {RESOURCE}", check=False).stdout.strip()
        wipe = f"dmsetup wipe_table --force --nolockfs --noudevsync {self._volume}"
        return bool(self._volume) and self.node.run(wipe, check=False).status == 0

    def mend(self) -> None:
        wait_for(f"{self.node} to restore its volume",
                 lambda: self.node.run(f"lvchange --refresh {self._volume}"), 180)


class Kill(Fault):
    """Of a unit's main process."""

    def __init__(self, pair: Pair, node: Node, unit: str) -> None:
        super().__init__(pair, node)
        self.unit = unit
        self.mild = unit.startswith("mqha")
        self.owed = () if self.mild else ("start-cluster",)
        # A primary whose cluster software has gone cannot be demoted, so its peer may not write.
        self.leaves_service = self.mild or node is not pair.a

    def pid(self) -> int:
        return int(self.node.run(f"systemctl show --property MainPID --value {self.unit}").stdout)

    def inject(self) -> bool:
        pid = self.pid()
        return pid > 1 and self.node.run(f"kill -KILL {pid}", check=False).status == 0


class KillChild(Kill):
    """`program` is the name of a program, and may go on with its first argument."""

    def __init__(self, pair: Pair, node: Node, unit: str, program: str) -> None:
        super().__init__(pair, node, unit)
        self.program = program

    def pid(self) -> int:
        group = f"/sys/fs/cgroup$(systemctl show --property ControlGroup --value {self.unit})"
        listing = self.node.run(f"for pid in $(sort -n {group}/cgroup.procs); do "
                                "echo $pid $(readlink /proc/$pid/exe) "
                                "$(xargs -0n1 </proc/$pid/cmdline | sed -n 2p); done", check=False).stdout
        return next((int(line.split()[0]) for line in listing.splitlines()
                     if f"/{self.program} " in f"{line} "), 0)


class KillController(KillChild):
    def __init__(self, pair: Pair, node: Node) -> None:
        super().__init__(pair, node, "pacemaker", "pacemaker-controld")

    def finish(self) -> None:
        wait_controller_joined(self.node)


class KillBroker(Fault):
    """On whichever node serves."""

    may_move = confined = False

    def inject(self) -> bool:
        for node in self.pair.nodes:
            with suppress(LabError):
                if kernel.answers(node) and (pid := broker_pid(node)) > 1:
                    node.run(f"kill -KILL {pid}")
                    self.node = node
                    return True
        return False


class Command(Fault):
    """Runs in the background, so that a second fault can interrupt it. It may fail, but not crash."""

    lasts = confined = False
    _ENDINGS = (0, 1, Exit.REFUSED, Exit.UNAVAILABLE, Exit.TIMEOUT)

    def __init__(self, pair: Pair, node: Node, words: str, owed: tuple[str, ...] = (),
                 steers: bool = False) -> None:
        super().__init__(pair, node)
        self.command = "mqha " + words.format(qm=QM, secondary=pair.b.host_name)
        self.owed, self.steers = owed, steers
        self.leaves_service = "start" not in owed

    @property
    def may_move(self) -> bool:
        return self.steers or ("resume" in self.owed and self.node is self.pair.a)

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


def _of_witness(make: Maker, seconds: tuple[float, float] = (0.3, 2.0)) -> Maker:
    """The same fault, struck at the witness."""

    def aim(pair: Pair, _: Node) -> Fault:
        assert pair.witness
        fault = make(pair, pair.witness)
        fault.of_witness = fault.mild = True
        fault.seconds = seconds
        return fault

    return aim


def _cut_every_cable(pair: Pair, node: Node) -> Fault:
    return Cut(pair, node, node.interfaces)


def _mute(pair: Pair, node: Node) -> Fault:
    return OneWayLoss(pair, node, node.interfaces)


@dataclass(frozen=True)
class Kind:
    make: Maker
    cards: int = 1  # in the deck: more of a kind from which the pair recovers quickly


_CABLES = {"heartbeat1": HEARTBEATS[:1], "heartbeat2": HEARTBEATS[1:], "heartbeats": HEARTBEATS,
           "replication": (REPLICATION,)}
_LINK_FAULTS = {"cut": Cut, "one-way": OneWayLoss, "down": LinkDown, "no-address": AddressRemoval}

_PAIR_KINDS = {
    "power-cut": Kind(PowerCut, 2),
    "power-cut-both": Kind(Blackout),
    "reboot": Kind(Reboot),
    **{f"{how}-{name}": Kind(partial(fault, links=links), 2 if how == "cut" else 1)
       for how, fault in _LINK_FAULTS.items() for name, links in _CABLES.items()},
    "cut-heartbeat1-replication": Kind(partial(Cut, links=(HEARTBEATS[0], REPLICATION))),
    "cut-all": Kind(partial(Cut, links=LINKS)),
    "unplug": Kind(partial(Cut, links=(*LINKS, CLIENTS)), 2),
    "split": Kind(Split, 2),
    "cut-client": Kind(partial(Cut, links=(CLIENTS,)), 2),
    "down-client": Kind(ClientLinkDown),
    "pause-short": Kind(ShortPause, 5),
    "pause-long": Kind(Pause, 2),
    "disk-detach": Kind(DiskFailure),
    "disk-error": Kind(DiskErrors),
    "kill-mqhad": Kind(partial(Kill, unit="mqhad"), 5),
    "kill-mqha-peer": Kind(partial(Kill, unit="mqha-peer"), 4),
    "kill-cibwatch": Kind(partial(KillChild, unit="mqhad", program="mqha-cibwatch"), 3),
    "kill-check-worker": Kind(partial(KillChild, unit="mqhad", program="mqha-worker check")),
    "kill-corosync": Kind(partial(Kill, unit="corosync")),
    "kill-pacemakerd": Kind(partial(Kill, unit="pacemaker")),
    "kill-controld": Kind(KillController),
    "kill-broker": Kind(KillBroker, 2),
    "suspend": Kind(partial(Command, words="suspend --force", owed=("resume",))),
    "stop": Kind(partial(Command, words="stop {qm}", owed=("start",))),
    "move": Kind(partial(Command, words="move {qm} {secondary}", steers=True)),
    "prefer": Kind(partial(Command, words="prefer {qm} {secondary}", steers=True)),
    "keys-renew": Kind(partial(Command, words="keys renew")),
    "clean": Kind(partial(Command, words="clean {qm}"), 2),
    "verify": Kind(partial(Command, words="verify {qm}")),
}
_WITNESS_KINDS = {
    "isolate": Kind(Isolation, 2),
    "cut-from-witness": Kind(PartedFromWitness, 3),
    "power-cut-three": Kind(TotalBlackout),
    "kill-witness-worker": Kind(partial(KillChild, unit="mqhad", program="mqha-worker witness"), 2),
    "witness-power-cut": Kind(_of_witness(PowerCut), 2),
    "witness-kill": Kind(_of_witness(partial(Kill, unit="mqha-witness"), (0, 0.3)), 3),
    "witness-pause": Kind(_of_witness(Pause, (0.3, 6.0)), 2),
    "witness-cut-cable1": Kind(_of_witness(partial(Cut, links=HEARTBEATS[:1]))),
    "witness-cut-cable2": Kind(_of_witness(partial(Cut, links=HEARTBEATS[1:]))),
    "witness-cut-all": Kind(_of_witness(_cut_every_cable), 2),
    "witness-one-way": Kind(_of_witness(_mute)),
    "witness-lost-records": Kind(_of_witness(LostRecords, (0, 0.3)), 3),
}


def plain_kinds(witness: bool) -> dict[str, Kind]:
    """Those in which a part dies or an operator acts. `stalls` has the rest."""
    return _PAIR_KINDS | _WITNESS_KINDS if witness else _PAIR_KINDS
