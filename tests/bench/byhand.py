"""A DRBD volume and a broker that mqha knows nothing of, and the timers that mqha would give them."""

import re
from string import Template
from dataclasses import dataclass

from harness import FLOATING, PORT, wait_for
from harness.faults import RESOURCE
from mqlab.base import REPOSITORY


@dataclass(frozen=True)
class Volume:
    """Its port for DRBD is one of mqha's, so it is encrypted whenever they are."""

    name: str = "hand"
    disk: str = "/dev/mqha/hand"
    minor: int = 0
    drbd_port: int = 7863
    address: str = FLOATING

    @property
    def device(self):
        return f"/dev/drbd{self.minor}"

    @property
    def mount(self):
        return f"/srv/{self.name}"

    @property
    def config(self):
        return f"/etc/{self.name}-broker.conf"


HAND = Volume()
NAME, DEVICE, MOUNT, BROKER_CONFIG = HAND.name, HAND.device, HAND.mount, HAND.config
COROSYNC_CONFIG = "/etc/corosync/corosync.conf"


@dataclass(frozen=True)
class Timers:
    """Read from the files that mqha wrote, so that the comparison follows the product."""

    corosync: str
    drbd: str

    @staticmethod
    def of(node, resource=RESOURCE):
        text = node.run(f"cat /etc/drbd.d/{resource}.res").stdout
        return Timers(node.run(f"cat {COROSYNC_CONFIG}").stdout,
                      " ".join(re.findall(r"^ +((?:ping-int|ping-timeout|connect-int|timeout) \d+;)",
                                          text, re.M)))

    def milliseconds(self, name):
        return int(re.search(rf"\b{name}: (\d+)", self.corosync)[1])

    @property
    def detection(self):
        """Seconds until Corosync has given up a dead peer."""
        return (self.milliseconds("token") + self.milliseconds("consensus")) / 1000

    def defaults(self):
        return Timers(re.sub(r"(?m)^ *(token|consensus|link_mode|knet_ping\w+):.*\n", "", self.corosync), "")


def on_both(pair, command):
    for job in [node.start(command) for node in pair.nodes]:
        job.wait(300)


def broker_program(node):
    return node.run("command -v valkey-server redis-server", check=False).stdout.split()[0]


def broker_config(port=PORT, data=MOUNT):
    """That of mqha's own profile."""
    profile = (REPOSITORY / "packaging/profiles/valkey.profile").read_text()
    lines = re.findall(r"^line = (.*)$", profile.partition("[login]")[0], re.M)
    text = "".join(f"{line}\n" for line in lines if not re.search(r"\$\{(memory|max_message)", line))
    return Template(text).substitute(listen="0.0.0.0", listen6="::", port=port, data=data)


def configure(pair, net="", disk="", volumes=(HAND,)):
    def resource(volume):
        hosts = "".join(f'on "{node.host_name}" {{ address {node.address("eth21")}:{volume.drbd_port}; }}\n'
                        for node in pair.nodes)
        return (f"resource {volume.name} {{\ndevice minor {volume.minor}; disk {volume.disk}; "
                f"meta-disk internal;\nnet {{ protocol C; {net} }}\ndisk {{ {disk} }}\n{hosts}}}\n")

    for node in pair.nodes:
        node.run(f"cat >/etc/drbd.d/{NAME}.res && sync", stdin="".join(map(resource, volumes)))


def down(pair):
    for node in pair.nodes:  # in turn, since DRBD refuses one of two such requests that cross
        node.run(f"drbdadm down {NAME}")


def state(node):
    return node.run(f"drbdsetup events2 --now {NAME}").stdout


def wait_in_sync(node, timeout=300):
    wait_for(f"both copies of {NAME} to be current", lambda: state(node), timeout,
             until=lambda seen: " disk:UpToDate" in seen and "Established peer-disk:UpToDate" in seen)


def create(pair, size_mb=128, port=PORT, net="", disk=""):
    """An empty file system like mqha's, in sync, with A primary and nothing mounted."""
    configure(pair, net, disk)
    for node in pair.nodes:
        node.run(f"lvcreate -qy -n {NAME} -L {size_mb + 4}M mqha && drbdadm create-md --force {NAME} && "
                 f"drbdadm up {NAME} && mkdir -p {MOUNT} && cat >{BROKER_CONFIG} && sync",
                 stdin=broker_config(port))
    wait_for("DRBD to connect", lambda: state(pair.a), until=lambda seen: "Established" in seen)
    pair.a.run(f"drbdadm new-current-uuid --clear-bitmap {NAME}/0 && drbdadm primary {NAME} && "
               f"mkfs.ext4 -q -F -T default -b 4096 -m 0 -E nodiscard {DEVICE} {size_mb}M")
    wait_in_sync(pair.a)
