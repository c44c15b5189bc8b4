"""A ready-built DRBD module of the user's, such as version 9, in place of the kernel's own."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

from .base import LabError, run

_TOOLS = ("drbdadm", "drbdsetup", "drbdmeta")


def find(directory: Path) -> list[Path]:
    """The module and its companions, such as DRBD 9's transport, and any of drbd-utils' programs."""
    files = sorted(path for suffix in ("", ".xz", ".zst") for path in directory.glob(f"*.ko{suffix}"))
    if not any(path.name.startswith("drbd.ko") for path in files):
        raise LabError(f"{directory} has no drbd.ko; name the directory that holds the built module")
    return files + [path for name in _TOOLS if (path := directory / name).exists()]


def digests(files: Sequence[Path]) -> dict[str, str]:
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def install(files: Sequence[Path], root: Path) -> None:
    """For the kernel that a node with this root boots."""
    kernel = max((root / "usr/lib/modules").iterdir()).name
    updates = Path("usr/lib/modules", kernel, "updates")
    (root / updates).mkdir(exist_ok=True)
    for path in files:
        if path.name in _TOOLS:
            shutil.copy(path, root / "usr/sbin")
            continue
        shutil.copy(path, root / updates)
        built_for = run("chroot", root, "modinfo", "-F", "vermagic", f"/{updates}/{path.name}").split()[0]
        if built_for != kernel:
            raise LabError(f"{path} is for kernel {built_for}, and the nodes run {kernel}; "
                           "build it for that, or choose the other hypervisor")
    run("chroot", root, "depmod", kernel, timeout=300)
