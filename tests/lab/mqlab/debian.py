"""Debian file trees: making them, and running programs inside them."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from .base import Arg, run
from .cache import BUILD_TIMEOUT, cached

RELEASES = ("trixie", "bookworm")

_NODE_PACKAGES = """
    systemd systemd-sysv dbus udev mount kmod iproute2 lvm2 e2fsprogs drbd-utils corosync pacemaker
    pacemaker-cli-utils resource-agents pcs crmsh libxml2-utils python3 procps psmisc nftables
    snmp snmpd snmptrapd
""".split()
_BUILD_PACKAGES = """
    gcc libc6-dev make pkgconf libqb-dev libcpg-dev libcfg-dev libcmap-dev libquorum-dev
    libcorosync-common-dev pacemaker-dev libglib2.0-dev libxml2-dev libjansson-dev libinih-dev libmount-dev
    libmnl-dev libgnutls28-dev libldns-dev libsnmp-dev libmicrohttpd-dev libsystemd-dev libarchive-dev
    libedit-dev
""".split()
_BROKER_PACKAGES = {"trixie": ["valkey-server", "valkey-tools"], "bookworm": ["redis-server", "redis-tools"]}
_DPKG_OPTIONS = ["force-unsafe-io", "path-exclude=/usr/share/locale/*", "path-exclude=/usr/share/info/*"]
_INHERITED_APT_SETTINGS = ("Acquire::http::Proxy", "Acquire::https::Proxy", "Acquire::Check-Valid-Until",
                           "Acquire::Check-Date")


def _mirror() -> list[str]:
    """The host's own Debian mirror, if it has one; otherwise mmdebstrap chooses."""
    if chosen := os.environ.get("MQHA_LAB_MIRROR"):
        return [chosen]
    return run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()[:1]


def _apt_options() -> list[str]:
    inherited = run("apt-config", "dump", "--no-empty", *_INHERITED_APT_SETTINGS).splitlines()
    return [f"--aptopt={line}" for line in ['Acquire::Retries "3";', *inherited]]


def bootstrap(suite: str, target: Path, packages: Sequence[str], *options: str) -> None:
    run("mmdebstrap", "--mode=root", f"--include={','.join(packages)}", *_apt_options(), *options,
        suite, target, *_mirror(), timeout=BUILD_TIMEOUT)


def guest_tree(release: str) -> Path:
    """A node's packages and a compiler, unconfigured: the source of the root disk and the build chroot."""
    packages = _NODE_PACKAGES + _BROKER_PACKAGES[release] + _BUILD_PACKAGES
    options = ["--variant=apt", *(f"--dpkgopt={option}" for option in _DPKG_OPTIONS)]
    return cached(f"tree-{release}", (packages, options),
                  lambda target: bootstrap(release, target, packages, *options))


def chroot(tree: Path, argv: Sequence[Arg], binds: Sequence[tuple[Path, str]] = ()) -> list[str]:
    """The command that runs `argv` in `tree`. Its mounts, with a tmpfs on /tmp, are private to it."""
    steps = [shlex.join(["mount", "-t", "tmpfs", "-o", "size=100%", "tmpfs", str(tree / "tmp")])]
    for source, inside in [(Path("/dev"), "/dev"), (Path("/proc"), "/proc"), *binds]:
        target = tree / inside.lstrip("/")
        target.mkdir(parents=True, exist_ok=True)
        steps.append(shlex.join(["mount", "--rbind", str(source), str(target)]))
    steps.append(shlex.join(["exec", "chroot", str(tree), *map(str, argv)]))
    return ["unshare", "--mount", "--propagation", "private", "sh", "-ec", "\n".join(steps)]


def add_packages(tree: Path, packages: Sequence[str]) -> None:
    """Install more packages into `tree`, starting none of their daemons."""
    policy = tree / "usr/sbin/policy-rc.d"
    policy.write_text("#!/bin/sh\nexit 101\n")
    policy.chmod(0o755)
    for name in ("resolv.conf", "hosts"):
        run("cp", "--remove-destination", Path("/etc", name), tree / "etc" / name)
    for step in (["update"], ["install", "-y", "--no-install-recommends", "--", *packages], ["clean"]):
        run(*chroot(tree, ["apt-get", "-q", *step]), timeout=BUILD_TIMEOUT,
            env={"DEBIAN_FRONTEND": "noninteractive", "TMPDIR": "/tmp"}, title=f"apt-get {shlex.join(step)}")
    policy.unlink()
