"""The bare steps of a takeover with no cluster and no check, from shells that are already waiting."""

import time

import byhand
from harness import wait_for
from harness.encryption import esp_keys
from measure import wait_new_broker
from stacks import Stack


class Floor(Stack):
    """mqhad stays, only to key the same encryption."""

    def __init__(self, pair, timers, volumes=(byhand.HAND,)):
        super().__init__(pair)
        self._timers, self.volumes, self._serving = timers, [], None
        byhand.on_both(pair, "systemctl disable --now pacemaker corosync; sync")
        self._program = byhand.broker_program(pair.a)
        self._announcer = pair.a.run("ls /usr/lib*/heartbeat/send_arp").stdout.split()[0]
        self._earlier = []  # jobs that still serve
        self.extend(volumes)

    def extend(self, volumes):
        """Serve these too."""
        if not volumes:
            return
        before, self.volumes = self.volumes, list(volumes)
        byhand.configure(self.pair, net=self._timers.drbd, volumes=before + self.volumes)
        byhand.on_both(self.pair, self._each("drbdadm up {0.name}"))
        self._wait_in_sync(len(before) + len(volumes))
        self._earlier.append(self._serving)
        self._serving = self._prepare(self.primary)
        self._serving.write(b"\n" * len(volumes))
        self.volumes = before + self.volumes

    def _each(self, command):
        """A script that runs it for all volumes at once."""
        return "".join(f"{{ {command.format(volume)}\n}} & " for volume in self.volumes) + "wait"

    def _prepare(self, node, first=":"):
        """A shell for each volume. It goes up at a line of input, and down when its broker ends cleanly."""
        job = node.open("exec 3<&0; " + self._each(f"""echo ready; read -r -n1 -u3; {first}
            drbdsetup primary {{0.minor}} && mount -t ext4 -o noatime {{0.device}} {{0.mount}}
            (ip address add {{0.address}}/32 dev eth0
             exec {self._announcer} -i 10 -r 1 -p /run/arp.{{0.minor}} eth0 {{0.address}} auto - -) &
            until {self._program} {{0.config}} >/dev/null; do :; done 2>/dev/null
            ip address del {{0.address}}/32 dev eth0 &
            umount {{0.mount}} && drbdsetup secondary {{0.minor}}; wait $!"""))
        wait_for(f"the shells on {node}", lambda: job.stdout.count("ready") == len(self.volumes),
                 interval=0.01)
        return job

    def bring_back(self, snapshots=False):
        """The standby boots and connects, and takes a snapshot of each volume first if asked to."""
        self.primary.run(self._each("drbdadm connect {0.name}"), timeout=300)
        began = time.monotonic()
        self.standby.power_on()
        wait_for("the standby's volumes",
                 lambda: self.standby.run("ls " + " ".join(volume.disk for volume in self.volumes)), 300)
        snapshot = "lvcreate -qq -s -c 512k -n {0.name}.before -L 68M {0.disk}; " if snapshots else ""
        self.standby.run(self._each(snapshot + "drbdadm up {0.name}"), timeout=1800)
        self.settle()
        return time.monotonic() - began

    def settle(self):
        if not self.standby.powered:
            self.bring_back()
        self._wait_in_sync(len(self.volumes))

    def _wait_in_sync(self, volumes):
        wait_for("every copy to be current",
                 lambda: self.primary.run("cat /proc/drbd").stdout.count("ds:UpToDate/UpToDate"), 900,
                 until=lambda count: count >= volumes, interval=0.5)
        assert esp_keys(self.primary) and "dport 7856" in self.primary.run("ip xfrm policy").stdout

    def primary_is_elected(self):
        return None

    def cut(self):
        ends = " ".join(f"ipv4:{node.address('eth21')}:{{0.drbd_port}}"
                        for node in (self.standby, self.primary))
        successor = self._prepare(self.standby, f"drbdsetup disconnect {ends} --force")
        cut = time.monotonic()
        self.primary.power_off()
        time.sleep(max(0, cut + self._timers.detection - time.monotonic()))
        self._take_over(successor)

    def _take_over(self, successor):
        successor.write(b"\n" * len(self.volumes))
        self._serving = successor
        self.swap()

    def power_cut(self, load):
        self.cut()
        wait_new_broker(load)

    def move(self, load):
        successor = self._prepare(self.standby)
        self.primary.run(f"kill -TERM {self.broker_pid()}")
        self._serving.wait()
        self._take_over(successor)
        wait_new_broker(load)
