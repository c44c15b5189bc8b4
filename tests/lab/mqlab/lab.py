"""The lab as a whole: bringing it up, finding it, and removing it."""

import os
import platform
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from . import firewall, group, logs, nameserver, network, packages, product
from .base import CACHE, RUNTIME, BootError, LabError, say
from .cache import locked, remove
from .debian import RELEASES
from .hypervisor import HYPERVISORS
from .machine import Machine, process_of
from .state import CONTENDER_NODES, NODES, RECOVERY, Options, State

T = TypeVar("T")

_DISKS = CACHE / "disks"
_claimed = False


def become_root() -> None:
    """Start this program again under sudo, if need be."""
    if os.geteuid() != 0:
        say("the lab needs root; using sudo")
        settings = [f"{name}={value}" for name, value in os.environ.items() if name.startswith("MQHA_LAB_")]
        try:
            os.execvp("sudo", ["sudo", "env", *settings, sys.executable, *sys.argv])
        except FileNotFoundError:
            raise LabError("sudo is not installed; run this as root") from None


@contextmanager
def claimed() -> Iterator[None]:
    """Keep other processes from bringing a lab up meanwhile. May be nested."""
    global _claimed
    if _claimed:
        yield
        return
    with locked(RUNTIME / "claim", 0, "one lab runs at a time, and another process is using it"):
        _claimed = True
        try:
            yield
        finally:
            _claimed = False


def down() -> None:
    """Remove the lab, whatever state it is in."""
    state = State.load()
    for name in {*NODES, *CONTENDER_NODES, RECOVERY}:
        process_of(name).kill()
    firewall.turn_off()
    nameserver.forget()
    network.destroy()
    remove(Path(state.disks) if state else _DISKS)
    State.forget()


def down_if_demo() -> None:
    """Remove the lab if it is one that the demo left up."""
    if (state := State.load()) and state.options.demo:
        say("removing the lab that the demo left")
        down()


def down_if_abandoned() -> None:
    """Remove the lab if the run that booted it was killed. The caller must hold `claimed`."""
    if (state := State.load()) and state.options.transient:
        say("removing the lab that a killed run left")
        down()


def clean() -> None:
    """Remove the lab and all that it has cached, but nothing else that shares the directory."""
    down()
    kinds = [f"{kind}-{release}" for kind in ("tree", "image", "build-tree", "commit", "packager")
             for release in RELEASES]
    for kind in ("uml", "dns-tree", *kinds):
        remove(*CACHE.glob(f"{kind}-{'[0-9a-f]' * 12}"), CACHE / f"{kind}.lock", CACHE / f"{kind}.partial")
    if CACHE.exists() and not any(CACHE.iterdir()):
        CACHE.rmdir()


def is_running() -> bool:
    return any(process_of(name).leader for name in {*NODES, *CONTENDER_NODES, RECOVERY})


class Lab:
    """A lab that is up. Get one from `Lab.up` or `Lab.find`."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.nodes = [Machine(state, number) for number in state.options.machines]

    @staticmethod
    def find() -> "Lab":
        state = State.load()
        if not state or not network.exists():
            raise LabError("no lab is up; `tests/lab/lab up` boots one")
        return Lab(state)

    @staticmethod
    def up(options: Options) -> "Lab":
        """Boot fresh nodes and form the group. Nodes that booted stay up if a later step fails."""
        options.check()
        if platform.machine() != "x86_64":
            raise LabError("the lab needs an x86-64 host")
        with claimed():
            if is_running():
                raise LabError("one lab runs at a time, and one is up; `tests/lab/lab down` removes it")
            files: product.Files | None = None
            if options.commit:
                files = product.build_commit(options.release, options.commit)
            elif not (options.bare or options.enforcing):
                files = product.build(options.release)
            lab = Lab._boot_somehow(options, files)
            if not (options.unpaired or options.bare):
                say("forming the group")
                group.form(*lab.nodes[:2])
                if options.witness:
                    say("adding the witness")
                    group.join_witness(lab.nodes[2], lab.nodes[0])
                if options.dr:
                    say("linking the sites")
                    group.link_sites(lab.node(RECOVERY), lab.nodes[0])
            return lab

    @staticmethod
    def _boot_somehow(options: Options, files: product.Files | None) -> "Lab":
        try:
            return Lab._boot(options, options.hypervisor or "uml", files)
        except BootError as error:
            down()
            if options.hypervisor:
                raise
            say(f"{error}\nUser-Mode Linux does not boot here; falling back to QEMU, which is slower")
        return Lab._boot(options, "qemu", files)

    @staticmethod
    def _boot(options: Options, hypervisor: str, files: product.Files | None) -> "Lab":
        rpms = packages.build(options.release, "rpm", product.version()) if options.enforcing else []
        image = HYPERVISORS[hypervisor].prepare(options, rpms)
        down()
        lab = Lab(State(options, hypervisor, str(image), str(_DISKS)))
        lab.state.save()
        network.create(cable for node in lab.nodes for cable in node.cables)
        say(f"booting {', '.join(node.name for node in lab.nodes)} ({options.release}, {hypervisor})")
        lab.each(lambda node: node.make_fresh(files))
        return lab

    def node(self, name: str) -> Machine:
        """By the lab's name for it, or else by its host name."""
        by_name = {node.host_name: node for node in self.nodes} | {node.name: node for node in self.nodes}
        if name not in by_name:
            raise LabError(f"no node '{name}': this lab has {', '.join(node.name for node in self.nodes)}")
        return by_name[name]

    def each(self, action: Callable[[Machine], T]) -> list[T]:
        """Do something to all nodes at once."""
        with ThreadPoolExecutor(len(self.nodes)) as pool:
            return list(pool.map(action, self.nodes))

    def push(self) -> None:
        """Upgrade the running nodes to the working tree as a package would, whichever commit booted them."""
        files = product.build(self.state.options.release)

        def update(node: Machine) -> None:
            if node.powered and not node.paused:
                say(f"{node.name}: {node.install(files)} files changed")
            else:
                say(f"{node.name} is not running and keeps its old build")

        self.each(update)

    def wipe(self, node: Machine) -> None:
        """Replace a node by one from the factory. Cuts stay: they belong to the cables."""
        options = self.state.options
        node.make_fresh(None if options.bare or options.enforcing else product.build(options.release))
        firewall.refresh()

    def shape_wan(self, delay_ms: float = 0, rate_mbit: float = 0) -> None:
        """Set the round trip and the rate between the sites; 0 lifts either. It lasts through a power cycle.

        The nodes do it, each to what it sends, since a host's kernel need not have netem.
        """
        if not self.state.options.dr:
            raise LabError("this lab has no far site; boot it with --dr")
        if not (0 <= delay_ms <= 60000 and 0 <= rate_mbit <= 100000):
            raise LabError("give a delay of 0 to 60000 ms, and a rate of 0 to 100000 Mbit/s")
        # It holds what is on its way, and a tenth of a second more, as a router would.
        packets = max(20, round((delay_ms / 2 + 100) * (rate_mbit or 1000) / 12))
        rate = f" rate {round(rate_mbit * 1000)}kbit" if rate_mbit else ""
        script = "tc qdisc delete dev wan root 2>/dev/null || true\n"
        if delay_ms or rate_mbit:
            script += ("ip link set wan gso_max_segs 1\n"
                       f"tc qdisc add dev wan root netem limit {packets} delay {delay_ms / 2:g}ms{rate}\n")
        for node in (node for node in self.nodes if network.WAN in node.interfaces):
            if node.powered and not node.paused:
                node.run("cd /etc && cat >mqlab-wan && sync mqlab-wan . && sh -e mqlab-wan", stdin=script)
            else:
                say(f"{node.name} is not running, and keeps its old setting")

    def collect_logs(self, directory: Path) -> None:
        self.each(lambda node: logs.collect(node, directory / node.name))
        (directory / "firewall.txt").write_text(firewall.listing())
