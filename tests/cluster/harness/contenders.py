"""Contenders for one queue manager in a shared directory, on nodes of the lab or in `boxes`."""

import json
from functools import partial

from mqlab import nfs

from .baseline import FLOATING, QM
from .load import Load, connect, interleaved
from .node import Node, Notice
from .waiting import wait_for

DIRECTORY = f"{nfs.MOUNT}/orders"
PORT = 7000
SLOW = 300
EVERYTHING = "3902 3903 3569 1020 1022 1200 1201 1202 1203 1210 1211"
LAB = {"contenders": True, "packages": ["activemq", *nfs.PACKAGES]}


class Contender:
    """Without `node` it has its host's name. `as_user` goes before each of its commands."""

    def __init__(self, host, node=None, as_user=""):
        self.host, self.name, self._as_user = host, node or host.host_name, as_user
        self._named = f"--node {node}" if node else ""

    def __repr__(self):
        return self.name

    def ask(self, command, arguments="", **options):
        """`mqha contend COMMAND`, on the directory."""
        line = f"{self._as_user} mqha contend {command} --dir {DIRECTORY} {arguments}"
        return self.host.run(line, **options)

    def start(self, options=""):
        """In the foreground of a session of its own, where nothing restarts it."""
        self.host.run(f"setsid {self._as_user} mqha contend --dir {DIRECTORY} {self._named} {options} {QM} "
                      f"</dev/null &>>/mnt/{self.name}.log &")

    def said(self):
        return self.host.run(f"cat /mnt/{self.name}.log", check=False).stdout

    def status(self):
        return json.loads(self.ask("status", "--json").stdout)

    def notices(self, since=0):
        """For `Mark`."""
        said = self.host.run(f"{self._as_user} mqha contend events {QM} {self._named} --after {since} --json")
        return [Notice.parse(line) for line in said.stdout.splitlines()]

    def pids(self):
        """Of a primary's processes, by what they are."""
        pids = {"broker": self.status()["broker_pid"]}
        for child, parent in (("broker", "supervisor"), ("supervisor", "serving"), ("serving", "holder"),
                              ("holder", "guard")):
            stat = self.host.run(f"cat /proc/{pids[child]}/stat").stdout
            pids[parent] = int(stat.rpartition(")")[2].split()[1])
        return pids

    def signal(self, name, *pids):
        """One may be gone because another was."""
        self.host.run(f"kill -{name} {' '.join(map(str, pids))}", check=False)

    def disable_deadline(self):
        """As if its clock stood still: nothing here kills the broker any more. Gives the broker's process.

        The kernel still kills the stopped guard and holder in time, so another process holds their deadman.
        It must have been started in the foreground, since systemd would kill what its unit has left.
        """
        pids = self.pids()
        self.host.run(f'exec 9<>"$(ls /run/mqha/contend/{QM}.{self.name}/tether-*)" && '
                      "{ setsid sleep 3600 </dev/null &>/dev/null & } && "
                      f"kill -STOP {pids['guard']} {pids['holder']}")
        return pids["broker"]

    def wait_gone(self, *pids):
        __tracebackhide__ = True
        files = " ".join(f"/proc/{pid}/stat" for pid in pids)
        wait_for(f"the processes of {self} to end",
                 lambda: self.host.run(f"grep -vh ') Z ' {files}", check=False).stdout,
                 until=lambda left: not left)

    def has_address(self):
        return f" {FLOATING}/" in self.host.run("ip -o address").stdout


def settle(contenders, after=0, timeout=SLOW):
    """Wait until one serves, in an epoch past that one, and the rest are standbys. Gives it and its epoch."""
    __tracebackhide__ = True
    names = {contender.name for contender in contenders}
    seen = wait_for(f"one of {contenders} to serve, and the rest to stand by", contenders[0].status, timeout,
                    until=lambda seen: seen["state"] == "Running" and seen["epoch"] > after
                    and {seen["primary"], *seen["standbys"]} >= names and seen["primary"] in names)
    return next(each for each in contenders if each.name == seen["primary"]), seen["epoch"]


def refused(result, status, part):
    __tracebackhide__ = True
    assert (result.status, part in result.stderr) == (status, True), result


def others(contenders, one):
    return [each for each in contenders if each is not one]


def assert_one_node(load):
    """Like `assert_one_writer`, for a broker that does not name its process. The load needs `also`."""
    __tracebackhide__ = True
    acks = [ack for ack in load.acked if ack.address != load.address]
    assert len({ack.address for ack in acks}) > 1, "the nodes' own addresses were not written to"
    address = {ack.broker: ack.address for ack in acks}
    both = [(address[one], address[other]) for one, other in interleaved(acks)
            if address[one] != address[other]]
    assert not both, f"two nodes acknowledged at once: {both}"


class Site:
    """A lab that was booted with `LAB`: the export is mounted on three nodes, and `server` is the fourth."""

    def __init__(self, lab):
        *self.nodes, self.server = (Node(lab.state, number) for number in (1, 2, 3, 4))
        self.contenders = [Contender(node) for node in self.nodes]
        nfs.serve(self.server)
        for node in self.nodes:
            nfs.mount(node, self.server)
        self.server.run(f"mkdir {nfs.EXPORT}/orders && sync")

    def enable(self, broker, options=""):
        """Under systemd, with the floating address. Gives the primary and its epoch."""
        for contender in self.contenders:
            contender.ask("enable", f"--broker {broker} -p {PORT} {options} {QM}", timeout=SLOW)
        primary, epoch = settle(self.contenders)
        primary.ask("address", f"{FLOATING} eth0")
        return primary, epoch

    def power_on(self, contender):
        contender.host.power_on()
        nfs.mount(contender.host, self.server)

    def load(self, broker, **options):
        """At the floating address, and at each node's own."""
        if broker == "activemq":
            from .brokers import ActiveMq  # its libraries are needed only here
            options = {"rate": 10, "timeout": 5, "dial": 0.5, "connector": ActiveMq.connect} | options
        return Load(FLOATING, PORT, **{"also": self.nodes, "rate": 20, "timeout": 2, "limit": 3600} | options)


def boxed_load(site, asker, address=FLOATING, also=()):
    """From the clients' box, with the password."""
    connector = partial(connect, password=asker.ask("password").stdout.strip(), within=site.namespace("net"))
    return Load(address, PORT, also=also, rate=20, timeout=2, dial=0.25, connector=connector)
