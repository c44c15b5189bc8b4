"""Nodes that enforce Debian's SELinux policy, and have mqha and its module from the RPMs."""

import re
from collections.abc import Sequence
from pathlib import Path

from . import debian
from .base import LabError, run
from .cache import BUILD_TIMEOUT

PACKAGES = ["selinux-policy-default", "policycoreutils", "rpm"]
# Every denial reaches the console, which a power cut does not lose.
KERNEL_OPTIONS = ["security=selinux", "enforcing=1", "audit=1", "loglevel=6",
                  "sysctl.kernel.printk_ratelimit=0"]
SETTINGS = {
    "/etc/selinux/config": "SELINUX=enforcing\nSELINUXTYPE=default\n",
    "/etc/systemd/system/mqlab-exec.service.d/selinux.conf":
        "[Service]\nSELinuxContext=unconfined_u:unconfined_r:unconfined_t:s0-s0:c0.c1023\n",
}
_POLICY = Path(__file__).with_name("selinux.cil")
_POLICY_LOADED = "audit: type=1403"


def install(rpms: Sequence[Path], root: Path) -> None:
    """The last step in making a root disk, since it labels every file."""
    def inside(*argv: str, binds: Sequence[tuple[Path, str]] = ()) -> None:
        run(*debian.chroot(root, argv, binds), timeout=BUILD_TIMEOUT, title=argv[0])

    # One of rpm's plugins needs the root to be a mount point.
    inside("rpm", "--install", "--nodeps", "--noplugins", *(f"/mnt/{rpm.name}" for rpm in rpms),
           binds=[(rpms[0].parent, "/mnt")])
    inside("semodule", "--noreload", "--install", f"/mnt/{_POLICY.name}", binds=[(_POLICY.parent, "/mnt")])
    run("chroot", root, "setfiles", "-F", "/etc/selinux/default/contexts/files/file_contexts", "/",
        timeout=BUILD_TIMEOUT)


def inputs(rpms: Sequence[Path]) -> object:
    """What the cache must know."""
    return [(path.name, path.stat().st_mtime_ns) for path in rpms], _POLICY.read_text(), SETTINGS


def denials(console: Path) -> list[str]:
    """Those that name a program, a domain or a file of mqha's or of DRBD's."""
    text = console.read_text(errors="replace")
    if _POLICY_LOADED not in text:
        raise LabError(f"{console} has no audit record, so it would show no denial")
    return re.findall(r"(?:avc: +denied|op=security_\w+) .*(?:mqha|drbd).*", text)
