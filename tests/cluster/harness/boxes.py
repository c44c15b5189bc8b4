"""Machines made of this host's namespaces, for what needs no kernel of its own. They need root, and no lab.

Each has its own processes, host name, boot id, network, /run and /var/lib. All share one small ext4 file
system, which stands for the server, and have the working tree's build under /usr/local.
"""

import base64
import os
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from mqlab.base import PATH, REPOSITORY, LabError, run
from mqlab.nameserver import RECORDS, SETTINGS
from mqlab.nfs import MOUNT
from mqlab.remote import Result

from .waiting import wait_for


@cache
def _installed() -> Path:
    """With a broker: Debian's package of tools has the server under another name, and starts no daemon."""
    stage = REPOSITORY / "build/boxes"
    if not (server := shutil.which("redis-check-rdb", path=PATH)):
        raise LabError("redis-tools is not installed; run tests/install-deps lab")
    run("make", "-C", REPOSITORY, "install", f"DESTDIR={stage}", "PREFIX=/usr/local", timeout=1800)
    (link := stage / "usr/local/bin/redis-server").unlink(missing_ok=True)
    link.symlink_to(server)
    return stage / "usr/local"


def installed_commit(commit: str) -> Path:
    """The same for a commit of the git history, which is built once. A machine mounts it on /usr/local."""
    work = REPOSITORY / f"build/boxes-{commit[:7]}"
    if not (link := work / "usr/local/bin/redis-server").is_symlink():
        (work / "src").mkdir(parents=True, exist_ok=True)
        run("git", "-C", REPOSITORY, "archive", f"--output={work}/src.tar", commit)
        run("tar", "-C", work / "src", "-xf", work / "src.tar")
        run("make", "-C", work / "src", "-j2", "install", f"DESTDIR={work}", "PREFIX=/usr/local",
            "CFLAGS=-O0", timeout=1800)
        link.symlink_to((_installed() / "bin/redis-server").readlink())
    return work / "usr/local"


class Box:
    """`run` is as on a node of the lab. Leaving the `with` block kills everything in it."""

    def __init__(self, name: str, set_up: str, number: int = 254, within: "Box | None" = None) -> None:
        self.name = self.host_name = name
        self._number = number
        enter = ["nsenter", f"--mount={within.namespace('mnt')}"] if within else []
        kinds = ["--pid", "--fork", "--mount-proc", "--uts"] if within else []
        self._own_processes = bool(within)
        self._holder = subprocess.Popen(
            [*enter, "unshare", "--mount", "--net", *kinds, "bash", "-ec",
             f"ip link set lo up\n{set_up}\necho ready\nread -r _ || :"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={"PATH": PATH}, text=True)
        if self._holder.stdout.readline() != "ready\n":
            raise LabError(f"cannot make the namespaces of {name}")

    def __repr__(self) -> str:
        return self.name

    def __enter__(self) -> "Box":
        return self

    def __exit__(self, *exception: object) -> None:
        self.power_off()

    def namespace(self, kind: str) -> Path:
        return Path(f"/proc/{self._holder.pid}/ns/{kind}")

    def address(self) -> str:
        return f"10.77.0.{self._number}"

    def power_off(self) -> None:
        """Unlike a real one, it frees its locks at once."""
        self._holder.stdin.close()
        self._holder.wait(120)
        self._holder.stdout.close()

    def run(self, command: str, check: bool = True, timeout: float = 120, stdin: str = "") -> Result:
        enter = [f"--mount={self.namespace('mnt')}", f"--net={self.namespace('net')}"]
        if self._own_processes:
            enter += [f"--uts={self.namespace('uts')}", f"--pid={self.namespace('pid_for_children')}"]
        done = subprocess.run(["nsenter", *enter, "bash", "-c", command], input=stdin, capture_output=True,
                              text=True, timeout=timeout, env={"PATH": PATH})
        if check and done.returncode != 0:
            raise LabError(f"{self}: {command}: exit status {done.returncode}\n{done.stdout}{done.stderr}")
        return Result(done.returncode, done.stdout, done.stderr)


def make(stack: ExitStack, count: int) -> tuple[Box, list[Box]]:
    """The clients' box, which also has the shared file system, and the machines."""
    if os.geteuid() != 0:
        raise LabError("these scenarios need root, to make namespaces")
    site = stack.enter_context(Box("site", f"""
        mount --bind {shlex.quote(str(_installed()))} /usr/local
        mount -t tmpfs -o mode=755 tmpfs /mnt
        mkdir {MOUNT} && truncate -s 48M /mnt/image && mkfs.ext4 -q -m 0 /mnt/image
        mount -n -o loop /mnt/image {MOUNT}
        ip link add clients type bridge forward_delay 0
        ip address add 10.77.0.254/24 dev clients && ip link set clients up"""))
    machines = []
    for number in range(1, count + 1):
        machine = stack.enter_context(Box(f"box{number}", f"""
            hostname box{number}
            mount -t tmpfs -o mode=755 tmpfs /run && mount -t tmpfs -o mode=755 tmpfs /var/lib
            cat /proc/sys/kernel/random/uuid >/run/boot_id
            mount --bind /run/boot_id /proc/sys/kernel/random/boot_id""", number, site))
        site.run(f"ip link add to{number} master clients up type veth "
                 f"peer name eth0 netns {machine.namespace('net').parts[2]}")
        machine.run(f"ip address add {machine.address()}/24 dev eth0 && ip link set eth0 up")
        machines.append(machine)
    return site, machines


@contextmanager
def nameserver(site: Box) -> Iterator[tuple[str, Callable[[], str]]]:
    """BIND with the lab's zone, meanwhile. Gives a key, and a way to the address that was last added."""
    run("make", "-C", REPOSITORY, "build/bind/ready", timeout=600)
    secret = base64.b64encode(os.urandom(32)).decode()
    key = f'key orders {{ algorithm hmac-sha256; secret "{secret}"; }};\n'
    site.run("mount -t tmpfs tmpfs /srv && cat >/srv/named.conf", stdin=key + SETTINGS)
    site.run("cat >/srv/zone", stdin=RECORDS)
    named = shlex.quote(str(REPOSITORY / "build/bind/named"))
    pid = site.run(f"{named} -g -4 -n 1 -c /srv/named.conf &>/srv/log & echo $!").stdout.strip()
    try:
        wait_for("BIND to start", lambda: site.run("grep ' running$' /srv/log"))
        yield key, lambda: site.run("grep 'adding an RR' /srv/log").stdout.split()[-1]
    finally:
        site.run(f"kill -KILL {pid}", check=False)
