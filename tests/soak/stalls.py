"""The kinds of fault in which a part hangs, fills up or half works. `mqlab.faults` inflicts them."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import kernel
from faults import LINKS, Fault, Kind, Reboot
from harness import QM, LabError, Node, Pair, wait_for
from harness.faults import REPLICATION
from mqlab import faults as lab


class Stall(Fault):
    """Its time reaches from well before the remedy to well after it."""

    seconds = (0.5, 7.0)
    stall = True

    def __init__(self, pair: Pair, node: Node, make: Callable[[Node], lab.Fault]) -> None:
        super().__init__(pair, node)
        self._make = make

    def inject(self) -> bool:
        try:
            self._make(self.node).inject()
        except LabError as error:
            print(f"      {error}", flush=True)
            self.mend()  # it may have struck in part
            return False
        return True

    def mend(self) -> None:
        self._repair(self.node)

    def _repair(self, node: Node) -> None:
        wait_for(f"the repair on {node}", self._make(node).repair, 180, until=lambda _: True)

    def bears(self, other: Fault) -> bool:
        """Two of a kind would undo each other."""
        return type(other) is not type(self) or other.node is not self.node


class BadDisk(Stall):
    def bears(self, other: Fault) -> bool:
        """A reboot would end the command server, and then wait for the disk for ever."""
        return not isinstance(other, BadDisk) and not (isinstance(other, Reboot) and other.node is self.node)


class BothDisksSlow(BadDisk):
    confined = False
    leaves_service = False

    def inject(self) -> bool:
        reached = [node for node in self.pair.nodes if kernel.answers(node)]
        try:
            for node in reached:
                self._make(node).inject()
        except LabError as error:
            print(f"      {error}", flush=True)
            for node in reached:
                self._repair(node)
            return False
        return bool(reached)

    def mend(self) -> None:
        for node in self.pair.nodes:
            self._repair(node)

    def bears(self, other: Fault) -> bool:
        return not isinstance(other, (BadDisk, Reboot))


class AllDisksHang(Stall):
    takes_node = may_not_confirm = True

    @property
    def leaves_service(self) -> bool:
        """A primary resets itself. A secondary can store no promise, so only a witness can stand in."""
        return self.node is self.pair.a or self.pair.witness is not None

    def release(self) -> None:
        self.node.release_disks()

    def mend(self) -> None:
        pass

    def finish(self) -> None:
        self.node.wait_reachable()


class LargeFrames(Stall):
    """Only the peer's request to write alone is small enough to pass, so the link does not count as cut."""

    needs_node = may_move = False

    def release(self) -> None:
        self._make(self.node).repair()

    def mend(self) -> None:
        pass


class OfFileSystem(Stall):
    """On whichever node has the volume mounted."""

    confined = False
    needs_writes = True

    def _mounting(self) -> list[Node]:
        return [node for node in self.pair.nodes if kernel.answers(node) and lab.FullVolume(node).mounted]

    def inject(self) -> bool:
        for node in self._mounting():
            with suppress(LabError):
                self._make(node).inject()
                self.node = node
                return True
        return False

    def bears(self, other: Fault) -> bool:
        return not isinstance(other, OfFileSystem)


class FileSystemError(OfFileSystem):
    lasts = may_move = False
    leaves_snapshot = True


class FrozenFileSystem(OfFileSystem):
    may_move = True

    def bears(self, other: Fault) -> bool:
        return super().bears(other) and not isinstance(other, Reboot)


class FullVolume(OfFileSystem):
    """The ballast is replicated, so it can be removed only while there is one primary."""

    seconds = (0.5, 4.0)
    leaves_service = may_move = False

    def mend(self) -> None:
        pass

    def finish(self) -> None:
        def remove() -> bool:
            mounting = self._mounting()
            for node in mounting:
                self._make(node).repair()
            return len(mounting) == 1 and self._mounting() == mounting

        wait_for(f"the ballast to leave the volume of {QM}", remove, 180)

    def bears(self, other: Fault) -> bool:
        return super().bears(other) and not (other.owed or other.silences or set(other.links) >= set(LINKS))


class Latent(Stall):
    """It harms nothing until another fault makes the pair act."""

    seconds = (0.0, 0.3)
    mild = latent = True

    def bears(self, other: Fault) -> bool:
        return not isinstance(other, Latent)


class FullOfFiles(Latent):
    may_not_confirm = True


class NoMemory(Stall):
    """The kernel may kill any process, and a node that is merely slow keeps its queue manager."""

    seconds = (1.0, 5.0)
    may_not_confirm = True
    owed = ("start-cluster",)

    @property
    def leaves_service(self) -> bool:
        return self.node is self.pair.b and self.pair.witness is not None


class LateAddress(Stall):
    """The node loses its power, and gets the address some time after its cluster software has started."""

    links = (REPLICATION,)
    seconds = (2.0, 7.0)

    def inject(self) -> bool:
        if not super().inject():
            return False
        self.node.power_off()
        self.node.power_on()
        with suppress(LabError):
            self.node.run("until systemctl is-active pacemaker; do sleep 0.2; done", timeout=10)
        return True


def _kind(kind: type[Stall], fault: Callable[[Node], lab.Fault], cards: int = 1) -> Kind:
    return Kind(partial(kind, make=fault), cards)


STALL_KINDS = {
    "disk-hang": _kind(BadDisk, lab.HungDisk, 4),
    "disk-slow": _kind(BadDisk, partial(lab.SlowDisk, milliseconds=600)),
    "disk-very-slow": _kind(BadDisk, lab.SlowDisk),
    "disk-slow-both": _kind(BothDisksSlow, partial(lab.SlowDisk, milliseconds=600)),
    "all-disks-hang": _kind(AllDisksHang, lab.HungDisks, 2),
    "large-frames": _kind(LargeFrames, lab.LargeFramesDropped, 2),
    "fs-error": _kind(FileSystemError, lab.FileSystemError, 2),
    "fs-frozen": _kind(FrozenFileSystem, lab.FrozenFileSystem),
    "full-volume": _kind(FullVolume, lab.FullVolume, 2),
    "full-run": _kind(FullOfFiles, lab.FullRun, 2),
    "full-root": _kind(FullOfFiles, lab.FullRoot, 2),
    "no-memory": _kind(NoMemory, lab.NoMemory),
    "late-address": _kind(LateAddress, lab.LateAddress),
    "new-host-name": _kind(Latent, lab.NewHostName, 2),
    "clock-forward": _kind(Latent, lab.SteppedClock),
    "clock-back": _kind(Latent, partial(lab.SteppedClock, seconds=-86400)),
}
