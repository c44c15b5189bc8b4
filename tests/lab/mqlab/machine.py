"""One node: its disks, its power, its cables, and commands on it."""

import json
import os
import shlex
import signal
import socket
import sys
import time
import uuid
from pathlib import Path

from . import disk_holder, firewall, network, product, remote, selinux
from .base import RUNTIME, BootError, LabError, tail, wait_until
from .cache import remove
from .hypervisor import HYPERVISORS
from .network import Cable
from .process import ProcessGroup
from .remote import Job, Result, Sink, Unreachable
from .state import RECOVERY, State

DATA_DISK_BYTES = 24 << 30
_CONNECT_TIMEOUT = 10


def process_of(name: str) -> ProcessGroup:
    return ProcessGroup(RUNTIME / f"{name}.pid")


class Machine:
    """`name` is the lab's name for the node; `host_name` is what the node calls itself."""

    def __init__(self, state: State, number: int) -> None:
        self.number = number
        self.name, self.host_name = state.options.machines[number]
        wan = (network.WAN,) if state.options.dr else ()
        self.interfaces: tuple[str, ...] = {"Witness": ("eth13", "eth17"), RECOVERY: ("eth0", *wan)}.get(
            self.name, (*network.INTERFACES, *wan))
        routed = [network.UPLINK] if self.name == "Witness" else []
        self.cables = [Cable(number, name) for name in (*self.interfaces, *routed, network.MANAGEMENT)]
        self.console = Path(state.disks, f"{self.name}.console")
        self._state = state
        self._hypervisor = HYPERVISORS[state.hypervisor]
        self._disks = Path(state.disks, self.name)
        self._process = process_of(self.name)
        self._holder = process_of(f"{self.name}.disks")
        self._holder_log = Path(state.disks, f"{self.name}.holder")

    def __repr__(self) -> str:
        return self.name

    def address(self, interface: str = "eth0") -> str:
        return Cable(self.number, interface).address

    @property
    def powered(self) -> bool:
        return self._process.leader is not None

    @property
    def paused(self) -> bool:
        return self._process.stopped

    def power_off(self) -> None:
        """Kill the kernel: whatever it had not written to its disks is lost."""
        self._process.kill()

    def power_on(self, wait: bool = True) -> None:
        """Boot from the disks, unless already on; with `wait`, return when commands work."""
        if not self.powered:
            cores = sorted(os.sched_getaffinity(0))
            options = ["rw", "quiet", "systemd.show_status=error",
                       f"systemd.hostname={self.host_name}",
                       f"systemd.machine_id={(self._disks / 'machine-id').read_text()}",
                       *(selinux.KERNEL_OPTIONS if self._state.options.enforcing
                         else ["loglevel=5", "audit=0"])]
            boot = self._hypervisor.command(Path(self._state.image), self._disks, self.cables, options)
            pin = ["taskset", "-c", str(cores[(self.number - 1) % len(cores)])]
            self._process.start([*network.ENTER, *pin, "prlimit", "--core=0", *boot], self.console)
        if wait:
            self.wait_reachable()

    def pause(self) -> None:
        self._require_power()
        self._process.send(signal.SIGSTOP)
        wait_until(f"{self.name} to freeze", lambda: self.paused, 30, interval=0.005)

    def unpause(self) -> None:
        self._require_power()
        self._process.send(signal.SIGCONT)
        wait_until(f"{self.name} to thaw", lambda: not self.paused, 30, interval=0.005)

    def reboot(self, timeout: float = 300) -> None:
        """An orderly reboot from inside; returns when commands work again."""
        read_id = "echo $(</proc/sys/kernel/random/boot_id)"
        before = self.run(read_id).stdout

        def rebooted() -> bool:
            try:
                return self.run(read_id, check=False).stdout not in ("", before)
            except Unreachable:
                self._require_power()
                return False

        try:
            self.run("reboot", check=False)
        except Unreachable:
            pass
        wait_until(f"{self.name} to reboot", lambda: self.reachable() and rebooted(), timeout, interval=0.25)

    def _cables(self, interfaces: tuple[str, ...]) -> list[Cable]:
        for name in interfaces:
            if name not in (*network.INTERFACES, *self.interfaces):
                raise LabError(f"no interface '{name}': choose from {', '.join(self.interfaces)}")
        return [Cable(self.number, name) for name in interfaces or self.interfaces]

    def cut(self, *interfaces: str, one_way: bool = False) -> None:
        """Drop all that crosses these cables (default: all); with `one_way`, only what this node sends."""
        network.set_loss(self._cables(interfaces), mute=True, deaf=not one_way)

    def drop_large_frames(self, *interfaces: str, drop: bool = True) -> None:
        """Unlike a small MTU on the tap, this also drops the frames that are yet to be cut into segments."""
        network.set_loss(self._cables(interfaces), narrow=drop)

    def heal(self, *interfaces: str) -> None:
        """Restore these cables (default: all)."""
        network.set_loss(self._cables(interfaces), mute=False, deaf=False, narrow=False)

    @property
    def disks_hang(self) -> bool:
        return self._holder.leader is not None

    def hang_disks(self) -> None:
        """See `faults.HungDisks`."""
        self._require_power()
        if self._state.hypervisor != "uml":
            raise LabError("only a UML node can have all its disks hang")
        if self.disks_hang:
            raise LabError(f"the disks of {self.name} hang already")
        self._holder_log.write_text("")
        self._holder.start([sys.executable, "-I", disk_holder.__file__, str(self._process.leader),
                            str(self.console)], self._holder_log)
        wait_until(f"the disks of {self.name} to hang", lambda: "\n" in self._holder_log.read_text(), 30)
        if disk_holder.HOLDING not in (said := self._holder_log.read_text()):
            raise LabError(f"cannot hang the disks of {self.name}: {said.strip()}")

    def release_disks(self) -> None:
        """A node that has reset itself meanwhile begins to boot."""
        if not self._holder_log.exists():
            return
        self._holder.kill()
        if disk_holder.RESET in self._holder_log.read_text():
            self.power_off()
            self.power_on(wait=False)
        self._holder_log.unlink()

    def _require_power(self) -> None:
        if not self.powered:
            raise Unreachable(f"{self.name} is powered off")

    def _connect(self, timeout: float) -> socket.socket:
        deadline = time.monotonic() + timeout
        while True:
            self._require_power()
            if self.paused:
                raise Unreachable(f"{self.name} is paused")
            try:
                return remote.connect(self.address(network.MANAGEMENT), 0.25)
            except OSError as error:
                if time.monotonic() > deadline:
                    raise Unreachable(f"{self.name} does not answer ({error}); is it booting?") from None
                time.sleep(0.05)

    def _request(self, title: str, request: object, stdout: Sink | None = None, stderr: Sink | None = None,
                 patience: float = _CONNECT_TIMEOUT) -> Job:
        connection = self._connect(patience)
        life = self._process.leader
        return Job(f"{self.name}: {title}", connection, request,
                   lambda: life is not None and self._process.leader == life, stdout, stderr)

    def reachable(self) -> bool:
        try:
            self._request("ping", {}, patience=0).wait(_CONNECT_TIMEOUT)
        except LabError:
            return False
        return True

    def wait_reachable(self) -> None:
        if self.paused:
            raise Unreachable(f"{self.name} is paused")
        try:
            wait_until("it", lambda: not self.powered or self.reachable(), self._hypervisor.boot_timeout, 0.1)
            self._require_power()
        except LabError as error:
            said = tail(self.console.read_text(errors="replace"))
            raise BootError(f"{self.name} did not boot ({error}). Its console ends:\n{said}") from None

    def open(self, command: str, stdout: Sink | None = None, stderr: Sink | None = None) -> Job:
        """Start a root shell command and leave its standard input open."""
        return self._request(command, {"command": command}, stdout, stderr)

    def start(self, command: str, stdin: str = "") -> Job:
        """Start a root shell command in the background."""
        job = self.open(command)
        job.afterwards = firewall.follower(f"{command} {stdin}")
        if stdin:
            job.write(stdin.encode())
        job.write(b"")
        return job

    def run(self, command: str, check: bool = True, timeout: float = 120, stdin: str = "") -> Result:
        """Run a root shell command. With `check`, a status other than 0 raises, showing its output."""
        return self.start(command, stdin).wait(timeout, check)

    def make_fresh(self, files: product.Files | None) -> None:
        """Boot as a machine from the factory: new disks, a volume group, and mqha if given."""
        self.power_off()
        remove(self._disks)
        self._disks.mkdir(parents=True)
        (self._disks / "machine-id").write_text(uuid.uuid4().hex)
        with (self._disks / "data.img").open("wb") as disk:
            disk.truncate(DATA_DISK_BYTES)
        self.power_on()
        hosts = "127.0.0.1 localhost\n::1 localhost\n" + "".join(
            f"{Cable(number, 'eth0' if name == RECOVERY else 'eth13').address} {host}\n"
            for number, (name, host) in self._state.options.machines.items())
        self.run(f"echo {shlex.quote(self.host_name)} >/etc/hostname && cat >/etc/hosts && "
                 f"vgcreate -q mqha {self._hypervisor.data_device} && sync", stdin=hosts)
        if files is not None:
            self.install(files)

    def install(self, files: product.Files) -> int:
        """Replace the node's copy of mqha as a package upgrade would, and return how many files changed."""
        record = self._disks / "installed.json"
        changes = product.changes(files, json.loads(record.read_text()) if record.exists() else {})
        self._request("installing mqha", {"files": changes}).wait()
        paths = [change["path"] for change in changes if change["kind"] != "directory"]
        steps = ["systemctl daemon-reload"]
        if any("/sysusers.d/" in path for path in paths):
            steps += ["systemd-sysusers", "sync"]
        if any("/tmpfiles.d/" in path for path in paths):
            steps += ["systemd-tmpfiles --create", "sync"]
        if record.exists():
            steps.append(shlex.join(["systemctl", "try-restart", *product.daemons(files)]))
        self.run(" && ".join(steps))
        record.write_text(json.dumps(product.manifest(files)))
        return len(paths)
