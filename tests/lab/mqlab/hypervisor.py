"""The two ways to run a node's kernel: User-Mode Linux, and QEMU where that will not boot."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from . import debian, image
from .base import PATH, REPOSITORY, BootError, LabError, run, say
from .cache import cached
from .network import Cable
from .state import Options

MEMORY = os.environ.get("MQHA_LAB_MEMORY", "1024M")

# UML reboots by executing its argv[0] with its taps still open, and then finds them busy.
_UML_LAUNCHER = """#!/usr/bin/bash
for path in /proc/self/fd/*; do
    fd=${path##*/}
    ((fd > 2)) && exec {fd}>&-
done
exec -a /launch /usr/bin/linux.uml "$@"
"""


class Hypervisor(ABC):
    """`disks` is a node's own directory, with data.img in it; `base` is what `prepare` returned."""

    data_device: str
    boot_timeout: float

    @abstractmethod
    def prepare(self, options: Options, rpms: Sequence[Path]) -> Path:
        """Get whatever is missing, and return the directory of the root image."""

    @abstractmethod
    def command(self, base: Path, disks: Path, cables: Sequence[Cable], options: Sequence[str]) -> list[str]:
        """What boots a node, with its console on standard output and `options` for its kernel."""


class Uml(Hypervisor):
    """The kernel of Debian testing, in a chroot of its own so that it suits every host and guest."""

    data_device = "/dev/ubdb"
    boot_timeout = 90

    @staticmethod
    def _tree() -> Path:
        def build(target: Path) -> None:
            debian.bootstrap("testing", target, ["user-mode-linux", "bash"], "--variant=extract")
            for name in ("lib", "lib64"):
                if not (target / name).exists():
                    (target / name).symlink_to(f"usr/{name}")
            (target / "launch").write_text(_UML_LAUNCHER)
            (target / "launch").chmod(0o755)

        return cached("uml", _UML_LAUNCHER, build)

    def prepare(self, options: Options, rpms: Sequence[Path]) -> Path:
        try:
            tree = self._tree()
        except LabError as error:
            raise BootError(f"cannot get User-Mode Linux: {error}") from None
        return image.root_image(options, tree / "usr/lib/uml/modules", rpms)

    def command(self, base: Path, disks: Path, cables: Sequence[Cable], options: Sequence[str]) -> list[str]:
        argv = ["/launch", "seccomp=on", f"mem={MEMORY}", "con=null", "con0=null,fd:1",
                "ubd0=/node/root.cow,/image/root.img", "ubd1=/node/data.img", "root=/dev/ubda", *options]
        argv += [f"vec{index}:transport=tap,ifname={cable.tap},depth=128,gro=1,mac={cable.mac}"
                 for index, cable in enumerate(cables)]
        return debian.chroot(self._tree(), argv, [(base, "/image"), (disks, "/node")])


class Qemu(Hypervisor):
    """The guest release's ordinary kernel, under software emulation unless told otherwise."""

    data_device = "/dev/vdb"
    boot_timeout = 400

    def prepare(self, options: Options, rpms: Sequence[Path]) -> Path:
        if not all(shutil.which(name, path=PATH) for name in ("qemu-system-x86_64", "qemu-img")):
            say("installing QEMU on this machine")
            run(REPOSITORY / "tests/install-deps", "qemu", timeout=1800)
        return image.root_image(options, None, rpms)

    def command(self, base: Path, disks: Path, cables: Sequence[Cable], options: Sequence[str]) -> list[str]:
        root = disks / "root.qcow2"
        if not root.exists():
            run("qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", base / "root.img", root)
        argv = ["qemu-system-x86_64", "-accel", os.environ.get("MQHA_LAB_QEMU_ACCEL", "tcg"), "-m", MEMORY,
                "-nodefaults", "-display", "none", "-serial", "stdio", "-device", "virtio-rng-pci",
                "-kernel", str(base / "vmlinuz"), "-initrd", str(base / "initrd.img"),
                "-append", " ".join(["console=ttyS0", "root=/dev/vda", "net.ifnames=0", "fsck.mode=skip",
                                     "mitigations=off", "cryptomgr.notests", *options]),
                "-drive", f"file={root},format=qcow2,if=virtio",
                "-drive", f"file={disks / 'data.img'},format=raw,if=virtio"]
        for cable in cables:
            argv += ["-netdev", f"tap,id={cable.tap},ifname={cable.tap},script=no,downscript=no",
                     "-device", f"virtio-net-pci,netdev={cable.tap},mac={cable.mac},romfile="]
        return argv


HYPERVISORS: dict[str, Hypervisor] = {"uml": Uml(), "qemu": Qemu()}
