"""Parts of a node that hang, slow down, fill up or half work.

A fault is in force when `inject` returns, and raises LabError if there is nothing to strike. It keeps no
state, so `repair` works from another process, after a reboot, and where nothing is left to repair. As a
context manager it is repaired unless the block fails, so that the logs show the node as it was.
"""

import time
from dataclasses import dataclass
from typing import TypeVar

from .machine import Machine

F = TypeVar("F", bound="Fault")

_BALLAST = "mqlab-ballast"


@dataclass
class Fault:
    node: Machine

    def inject(self) -> None:
        raise NotImplementedError

    def repair(self) -> None:
        raise NotImplementedError

    def __enter__(self: F) -> F:
        self.inject()
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        if failure is None:
            self.repair()


@dataclass
class _OfVolume(Fault):
    qm: str = "QM_HA"  # of letters, digits and underscores, so that its volume has the same name

    @property
    def _mapping(self) -> str:
        return f"mqha-mqha--{self.qm}"

    @property
    def _directory(self) -> str:
        return f"/var/lib/mqha/volumes/{self.qm}"

    @property
    def mounted(self) -> bool:
        return self.node.run(f"grep -q ' {self._directory} ' /proc/mounts", check=False).status == 0

    def _inside(self, command: str) -> None:
        """Entering the volume first keeps it mounted, so the command cannot strike the root file system."""
        self.node.run(f"cd {self._directory} && mountpoint {self._directory} && {{ {command}; }}")


class HungDisk(_OfVolume):
    """The disk under a queue manager completes no request, and reports no error."""

    def inject(self) -> None:
        self.node.run(f"dmsetup suspend --nolockfs {self._mapping}")

    def repair(self) -> None:
        self.node.run(f"[ ! -e /dev/mapper/{self._mapping} ] || dmsetup resume --noudevsync {self._mapping}")


@dataclass
class SlowDisk(_OfVolume):
    """Each read, write and flush of the disk under a queue manager is delayed, until LVM reloads it."""

    milliseconds: int = 1500

    def _rewrite(self, old: str, new: str) -> str:
        # Once a volume has a snapshot, its extents belong to a second device.
        return (f"name={self._mapping}; [ ! -e /dev/mapper/$name-real ] || name=$name-real; "
                f"table=$(dmsetup table $name | awk '$3 == \"{old}\" {{ print $1, $2, {new} }}'); "
                "[ -z \"$table\" ] || { dmsetup load $name <<<\"$table\" && "
                "dmsetup resume --nolockfs --noudevsync $name; }")

    def inject(self) -> None:
        self.node.run(self._rewrite("linear", f'"delay", $4, $5, {self.milliseconds}') + ' && [ "$table" ]')

    def repair(self) -> None:
        self.node.run(self._rewrite("delay", '"linear", $4, $5'))


class HungFlush(SlowDisk):
    """The disk under a queue manager takes reads and writes, and completes no flush."""

    def inject(self) -> None:
        table = '"delay", $4, $5, 0, $4, $5, 0, $4, $5, 3600000'
        self.node.run(self._rewrite("linear", table) + ' && [ "$table" ]')


class HungDisks(Fault):
    """All disks of the node hang, the root disk too, and so may commands on it. Only on UML.

    A node that resets itself meanwhile stays off, as if it could not boot, until the repair.
    """

    def inject(self) -> None:
        self.node.hang_disks()

    def repair(self) -> None:
        self.node.release_disks()


@dataclass
class LargeFramesDropped(Fault):
    """A cable passes small frames and silently drops large ones."""

    interface: str = "eth21"

    def inject(self) -> None:
        self.node.drop_large_frames(self.interface)

    def repair(self) -> None:
        self.node.drop_large_frames(self.interface, drop=False)


class FileSystemError(_OfVolume):
    """ext4 meets an error on the mounted volume, and records it."""

    def inject(self) -> None:
        device = f"$(basename $(realpath $(findmnt -no SOURCE {self._directory})))"
        self._inside(f"cd /sys/fs/ext4/{device} && echo 'struck by the lab' >trigger_fs_error")

    def repair(self) -> None:
        """That is left to mqha."""


class FrozenFileSystem(_OfVolume):
    """The mounted volume is left frozen, as by a backup tool that died."""

    def inject(self) -> None:
        self._inside("fsfreeze --freeze .")

    def repair(self) -> None:
        # It fails if mqha has thawed the volume already.
        self.node.run(f"fsfreeze --unfreeze {self._directory}", check=False)


def _fill(directory: str) -> str:
    ballast = f"{directory}/{_BALLAST}"
    return (f"fallocate --length $(($(stat -f -c '%f * %S' {directory}))) {ballast}; "
            f"cat /dev/zero 2>&1 >>{ballast} | grep -q 'No space left'")


class FullVolume(_OfVolume):
    """A file takes all room on the mounted volume. Repair it on the node that has the volume by then."""

    def inject(self) -> None:
        self._inside(_fill("."))

    def repair(self) -> None:
        self._inside(f"rm -f {_BALLAST} && sync -f .")


class _Full(Fault):
    _directory = _unit = ""

    def inject(self) -> None:
        ballast = f"{self._directory}/{_BALLAST}"
        refill = f"while sleep 0.2; do [ -s {ballast} ] && cat /dev/zero 2>&- >>{ballast}; done"
        self.node.run(f"systemd-run --quiet --collect --unit {self._unit} bash -c '{refill}' && "
                      f"{{ {_fill(self._directory)}; }}")

    def repair(self) -> None:
        self.node.run(f"systemctl stop {self._unit}; rm -f {self._directory}/{_BALLAST} && "
                      f"sync -f {self._directory}")


class FullRun(_Full):
    """/run is full, and whatever is freed is taken again, as by a runaway log."""

    _directory, _unit = "/run", "mqlab-fill-run"


class FullRoot(_Full):
    """The root file system is full, even for root, and whatever is freed is taken again."""

    _directory, _unit = "/var/tmp", "mqlab-fill-root"


@dataclass
class NoMemory(Fault):
    """The node's memory is taken, but for a little, and killing a process does not give it back."""

    megabytes_left: int = 32
    _directory = "/run/mqlab-memory"

    def inject(self) -> None:
        spare = f"$(awk '/^MemAvailable/ {{ print $2 - {self.megabytes_left << 10} }}' /proc/meminfo)"
        # The kernel's estimate is of what it can reclaim, so it takes a few steps to get there.
        self.node.run(f"mount --mkdir -t tmpfs -o size=100% mqlab {self._directory} && "
                      f"for step in 1 2 3; do kb={spare}; "
                      f"((kb <= 0)) || fallocate --length ${{kb}}K {self._directory}/$step || exit; done")

    def repair(self) -> None:
        self.node.run(f"! mountpoint -q {self._directory} || umount {self._directory}")


@dataclass
class LateAddress(Fault):
    """From the node's next boot, an interface has no IPv4 address until the repair."""

    interface: str = "eth21"

    @property
    def _file(self) -> str:
        return f"/etc/systemd/system/mqlab-network.service.d/late-{self.interface}.conf"

    def inject(self) -> None:
        self.node.run(f"mkdir -p $(dirname {self._file}) && cat >{self._file} && sync -f /etc",
                      stdin=f"[Service]\nExecStartPost=ip -4 address flush dev {self.interface}\n")

    def repair(self) -> None:
        self.node.run(f"rm -f {self._file} && sync -f /etc && "
                      f"ip address replace {self.node.address(self.interface)}/24 dev {self.interface}")


class NewHostName(Fault):
    """The running node gets another host name, which does not resolve, as from DHCP or cloud-init."""

    def inject(self) -> None:
        self.node.run(f"hostname renamed{self.node.number}.example.test")

    def repair(self) -> None:
        self.node.run(f"hostname {self.node.host_name}")


@dataclass
class SteppedClock(Fault):
    """The node's wall clock jumps, backwards if the step is negative. The repair is a jump too."""

    seconds: int = 86400

    def inject(self) -> None:
        self.node.run(f"date --set @{time.time() + self.seconds:.3f}")

    def repair(self) -> None:
        self.node.run(f"date --set @{time.time():.3f}")


FAULTS: dict[str, type[Fault]] = {
    "hung-disk": HungDisk, "hung-flush": HungFlush, "slow-disk": SlowDisk, "hung-disks": HungDisks,
    "large-frames": LargeFramesDropped, "fs-error": FileSystemError, "frozen-fs": FrozenFileSystem,
    "full-volume": FullVolume, "full-run": FullRun, "full-root": FullRoot, "no-memory": NoMemory,
    "late-address": LateAddress, "new-host-name": NewHostName, "stepped-clock": SteppedClock,
}
