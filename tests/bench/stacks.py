"""Ways to keep one broker at the floating address, and the same three faults for each.

The primary stays where a fault has put it.
"""

import json

import byhand
from harness import FLOATING, QM, baseline, wait_for
from harness.inventory import broker_pid, report
from measure import wait_new_broker


class Stack:
    def __init__(self, pair):
        self.pair = pair
        self.primary, self.standby = pair.nodes

    def settle(self):
        """Wait until the standby could take over and nothing else is going on."""
        raise NotImplementedError

    def order_move(self):
        raise NotImplementedError

    def broker_pid(self):
        return int(self.primary.run("pidof valkey-server redis-server").stdout)

    def swap(self):
        self.primary, self.standby = self.standby, self.primary

    def power_cut(self, load):
        self.primary.power_off()
        wait_new_broker(load)
        self.swap()

    def move(self, load):
        self.order_move()
        wait_new_broker(load)
        self.swap()

    def broker_crash(self, load):
        self.primary.run(f"kill -KILL {self.broker_pid()}")
        wait_new_broker(load)

    def primary_is_elected(self):
        """Whether it is Pacemaker's controller too, so that its loss takes an election."""
        return self.primary.run("crmadmin --dc_lookup --quiet").stdout.split()[-1] == self.primary.host_name

    def wait_pacemaker(self):
        self.primary.run("crm_resource --wait", timeout=300)


class Mqha(Stack):
    def __init__(self, pair):
        super().__init__(pair)
        pair.a.run(f"{baseline.CREATE} && {baseline.ADD_FLOATING} && mqha prefer {QM} --none", timeout=300)

    def settle(self):
        self.standby.power_on()
        self.pair.wait_online()
        self.pair.wait_normal(primary=self.primary)
        if report(self.primary)["witness"]:
            self.pair.wait_witnessed()
        wait_for("the standby to be eligible, with no snapshot left",
                 lambda: report(self.standby),
                 until=lambda seen: seen["local"]["eligible"] and not seen["fallback"])
        if self.primary.status()["HA failed action"]:
            self.primary.run(f"mqha clean {QM}")
        self.wait_pacemaker()

    def order_move(self):
        self.primary.run(f"mqha move {QM} {self.standby.host_name}")

    def broker_pid(self):
        return broker_pid(self.primary)

    def history(self):
        return json.loads(self.primary.run(f"mqha history {QM} --json").stdout)


def _attributes(owner, kind, **pairs):
    names = "".join(f'<nvpair id="{owner}-{name}" name="{name}" value="{value}"/>'
                    for name, value in pairs.items())
    return f'<{kind}_attributes id="{owner}-{kind}">{names}</{kind}_attributes>'


def _primitive(name, provider, agent, monitors, **parameters):
    operations = "".join(f'<op id="{name}-monitor-{seconds}" name="monitor" interval="{seconds}s" {role}/>'
                         for seconds, role in monitors)
    return (f'<primitive id="{name}" class="ocf" provider="{provider}" type="{agent}">'
            f'{_attributes(name, "instance", **parameters)}<operations>{operations}</operations></primitive>')


def _stock_configuration(program):
    """As DRBD's guide has it. Intervals are those that each agent advises."""
    drbd = _primitive("drbd", "linbit", "drbd", [(10, 'role="Promoted"'), (20, 'role="Unpromoted"')],
                      drbd_resource=byhand.NAME)
    group = (_primitive("mount", "heartbeat", "Filesystem", [(20, "")], device=byhand.DEVICE,
                        directory=byhand.MOUNT, fstype="ext4", options="noatime")
             + _primitive("address", "heartbeat", "IPaddr2", [(10, "")], ip=FLOATING, cidr_netmask=24)
             + _primitive("broker", "heartbeat", "anything", [(10, "")], binfile=program,
                          cmdline_options=byhand.BROKER_CONFIG))
    clone = _attributes("replicas", "meta", promotable="true", notify="true", **{"clone-max": 2})
    return f"""<configuration>
        <resources><clone id="replicas">{clone}{drbd}</clone><group id="service">{group}</group></resources>
        <constraints>
        <rsc_colocation id="with" score="INFINITY" rsc="service" with-rsc="replicas"
                        with-rsc-role="Promoted"/>
        <rsc_order id="after" first="replicas" first-action="promote" then="service" then-action="start"/>
        </constraints>
        <rsc_defaults>{_attributes("defaults", "meta", **{"resource-stickiness": 100})}</rsc_defaults>
        <op_defaults>{_attributes("operations", "meta", timeout="100s")}</op_defaults>
        </configuration>"""


class Stock(Stack):
    """Debian's agents. It has no fencing of any kind, which only makes it faster."""

    @staticmethod
    def install(pair):
        """Also takes back what mqha did to speed Pacemaker up, other than its timers."""
        byhand.down(pair)
        pair.a.run("crm_attribute -D -n load-threshold && crm_attribute -D -n node-action-limit")
        pair.a.run("cibadmin --modify --allow-create --scope configuration --xml-pipe",
                   stdin=_stock_configuration(byhand.broker_program(pair.a)))

    def __init__(self, pair, timers):
        super().__init__(pair)
        byhand.on_both(pair, "systemctl stop pacemaker corosync")
        byhand.configure(pair, net=timers.drbd)
        for node in pair.nodes:
            node.run(f"cat >{byhand.COROSYNC_CONFIG} && sync && systemctl start --no-block pacemaker",
                     stdin=timers.corosync)
        if self.standby.host_name in wait_for("the broker to start", self._location, 180).split():
            self.swap()

    def _location(self):
        return self.primary.run("crm_resource --resource broker --locate --quiet").stdout

    def settle(self):
        self.standby.power_on()
        byhand.wait_in_sync(self.primary)
        self.primary.run("crm_resource --clear --resource service && crm_resource --cleanup")
        wait_for("the standby's score",
                 lambda: self.primary.run("crm_attribute --lifetime reboot --name master-drbd --query "
                                          f"--quiet --node {self.standby.host_name}").stdout,
                 until=lambda score: int(score) >= 10000)
        self.wait_pacemaker()
        assert self._location().split() == [self.primary.host_name], "the broker moved unasked"

    def order_move(self):
        self.primary.run(f"crm_resource --move --resource service --node {self.standby.host_name}")
