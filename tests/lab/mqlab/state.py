"""What the running lab is, kept in a file so that every command finds it."""

import json
import os
import re
from dataclasses import asdict, dataclass, field

from .base import RUNTIME, LabError

NODES = ("Appliance1", "Appliance2", "Witness")
CONTENDER_NODES = ("Appliance1", "Appliance2", "Appliance3", "Storage")
RECOVERY, RECOVERY_NUMBER = "Recovery", 4
_FILE = RUNTIME / "state.json"


@dataclass
class Options:
    """The choices of `lab up`.

    No hypervisor means UML if it boots, else QEMU. No commit means the working tree. A `transient` lab ends
    with the process that booted it, so one that is found unclaimed was left by a process that was killed.
    """

    release: str = "trixie"
    hypervisor: str | None = None
    witness: bool = False
    unpaired: bool = False
    bare: bool = False
    packages: list[str] = field(default_factory=list)
    node_names: list[str] = field(default_factory=list)
    demo: bool = False
    drbd_module: str | None = field(default_factory=lambda: os.environ.get("MQHA_LAB_DRBD_MODULE"))
    contenders: bool = False
    commit: str | None = None
    transient: bool = False
    dr: bool = False
    selinux: bool = field(default_factory=lambda: os.environ.get("MQHA_LAB_SELINUX") == "1")

    @property
    def enforcing(self) -> bool:
        """The module comes with the working tree's RPMs, which bare nodes and those of a commit lack."""
        return self.selinux and not (self.bare or self.commit)

    @property
    def names(self) -> tuple[str, ...]:
        """The lab's own."""
        return CONTENDER_NODES if self.contenders else NODES[:3 if self.witness else 2]

    @property
    def host_names(self) -> list[str]:
        return [*self.node_names, *self.names[len(self.node_names):]][:len(self.names)]

    @property
    def machines(self) -> dict[int, tuple[str, str]]:
        """The lab's name and the host name of each, by its number."""
        far = {RECOVERY_NUMBER: (RECOVERY, RECOVERY)} if self.dr else {}
        return dict(enumerate(zip(self.names, self.host_names), 1)) | far

    def check(self) -> None:
        if self.commit and self.bare:
            raise LabError("bare nodes have no mqha; leave the commit out")
        if self.contenders and self.witness:
            raise LabError("a lab of contenders has no witness")
        if self.contenders and self.dr:
            raise LabError("a lab of contenders has no far site")
        if self.node_names and not 2 <= len(self.node_names) <= len(self.host_names):
            raise LabError("give two node names, or three with a witness")
        if len({host.lower() for _, host in self.machines.values()}) < len(self.machines):
            raise LabError("the nodes need different names")
        for name in self.node_names:
            if not re.fullmatch(r"[A-Za-z0-9]([A-Za-z0-9.-]{0,62}[A-Za-z0-9])?", name):
                raise LabError(f"'{name}' is not a host name: use up to 64 letters, digits, dots and hyphens")
        for name in self.packages:
            if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]+", name):
                raise LabError(f"'{name}' is not the name of a Debian package")


@dataclass
class State:
    options: Options
    hypervisor: str
    image: str
    disks: str

    def save(self) -> None:
        RUNTIME.mkdir(parents=True, exist_ok=True)
        new = _FILE.with_suffix(".new")
        new.write_text(json.dumps(asdict(self), indent=2))
        new.rename(_FILE)

    @staticmethod
    def load() -> "State | None":
        try:
            fields = json.loads(_FILE.read_text())
            return State(Options(**fields.pop("options")), **fields)
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            return None

    @staticmethod
    def forget() -> None:
        _FILE.unlink(missing_ok=True)
