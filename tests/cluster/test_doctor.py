"""Doctor says that a node cannot take over, before it has to. And the support bundle."""

import base64
import io
import json
import re
import tarfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import PORT, QM, fence_device, wait_for
from harness.faults import REPLICATION, RESOURCE, service_stopped, signal_broker
from harness.inventory import SPARE, SPARE_PORT, Exit, delete, nothing_left, refused, report, store
from mqlab import nameserver

BROKER = f"mqha-{QM}-broker"
VOLUME = f"/var/lib/mqha/volumes/{QM}"
NEW_KERNEL = "/boot/vmlinuz-99.1.0-1-amd64"
PEER_SERVICE = "/usr/libexec/mqha/mqha-peer"
MODULE = "$(modinfo --filename drbd)"
FENCE_DEVICES = "cibadmin --query --no-children --xpath '//primitive[@class=\"stonith\"]'"
BACKING = f"/dev/mqha/{RESOURCE}"
ITS_FIX = None


@dataclass(frozen=True)
class Fault:
    """`plant` and `mend` run on the standby, or are functions of it. ITS_FIX runs what the finding says."""

    errors: str
    warnings: str
    phrase: str
    plant: object
    mend: object = ITS_FIX
    of_the_pair: bool = False  # it is on neither node alone, as when it is in the CIB
    on_primary: bool = False  # only a mounted volume can fill; the standby is then asked
    unknown: bool = False
    marks: tuple = ()

    @property
    def checks(self):
        return dict.fromkeys(self.errors.split(), "error") | dict.fromkeys(self.warnings.split(), "warning")


def edited(path, script):
    return f"sed --in-place=.kept -E '{script}' {path}", f"mv {path}.kept {path}"


def hidden(*paths):
    each = f"for file in {' '.join(paths)}; do"
    return (f"{each} ! test -L $file -o -e $file || mv $file $file.kept; done",
            f"{each} ! test -L $file.kept -o -e $file.kept || mv $file.kept $file; done")


def walled(what):
    return f"ip rule add {what} blackhole", f"ip rule delete {what} blackhole"


def cut(interface):
    return lambda node: node.cut(interface), lambda node: node.heal(interface)


def peer_service_with(old, new):
    """Another build, in which one string differs."""
    def plant(node):
        text = old(node)
        node.run(f"cp -p {PEER_SERVICE} {PEER_SERVICE}.new && mv {PEER_SERVICE} {PEER_SERVICE}.kept && "
                 f"python3 - && mv {PEER_SERVICE}.new {PEER_SERVICE} && systemctl restart mqha-peer",
                 stdin=f"data = open('{PEER_SERVICE}.new', 'rb').read()\n"
                       f"assert b'{text}\\0' in data\n"
                       f"with open('{PEER_SERVICE}.new', 'wb') as out:\n"
                       f"    out.write(data.replace(b'{text}\\0', b'{new(text)}\\0'))\n")

    return plant, f"mv {PEER_SERVICE}.kept {PEER_SERVICE} && systemctl restart mqha-peer"


def boot_without_module(node):
    node.run(f"mqha suspend && echo {MODULE} >/root/module && mv {MODULE} /root/module.kept && sync")
    node.reboot()


def restore_module(node):
    node.run("mv /root/module.kept $(cat /root/module) && sync && modprobe drbd && systemctl restart mqhad")
    wait_for("the standby to resume", lambda: node.run("mqha resume"), 120, until=lambda _: True)


def halt_unmanaged_broker(node):
    node.run("crm_attribute --name maintenance-mode --update true")
    wait_for("maintenance mode", lambda: report(node)["maintenance"])
    signal_broker(node, "STOP")


def continue_unmanaged_broker(node):
    signal_broker(node, "CONT")
    node.wait_status({"Clients served": "Yes"})
    node.run("crm_attribute --name maintenance-mode --delete")


SQUAT = f"import socket, signal; held = socket.create_server((str(), {PORT})); signal.pause()"
FAULTS = {
    "no-module": Fault("module", "", "has no DRBD module", boot_without_module, restore_module),
    "new-kernel": Fault("next-kernel", "", "99.1.0-1-amd64", f"touch {NEW_KERNEL}", f"rm {NEW_KERNEL}"),
    "no-drbdmeta": Fault("programs", "", "drbdmeta", *hidden("/usr/sbin/drbdmeta")),
    "no-broker": Fault("broker", "", "not installed",
                       *hidden("/usr/bin/valkey-server", "/usr/bin/redis-server"), marks=(pytest.mark.core,)),
    "older-broker": Fault("broker-version", "", "1.0.0-1, older", *edited(
        "/var/lib/dpkg/status", "/^Package: (valkey|redis)-tools$/,/^$/ s/^Version: .*/Version: 1.0.0-1/")),
    "no-user": Fault("broker-user", "", "does not exist", *edited("/etc/passwd", "/^(valkey|redis):/d")),
    "other-uid": Fault("", "broker-user", "4242",
                       *edited("/etc/passwd", r"s/^(valkey|redis):x:[0-9]+/\1:x:4242/")),
    "port-taken": Fault("port", "", str(PORT), f"systemd-run --collect --unit squatter python3 -c '{SQUAT}'",
                        "systemctl stop squatter"),
    "no-volume-group": Fault("volume-group", "", "mqha is not", "vgrename mqha away", "vgrename away mqha"),
    "no-volume": Fault("volume", "", "missing", f"lvrename mqha {RESOURCE} away",
                       f"lvrename mqha away {RESOURCE}"),
    "full-volume-group": Fault("", "snapshot-room", "snapshot",
                               "lvcreate --yes --activate n --zero n --extents 100%FREE --name filler mqha",
                               "lvremove --yes mqha/filler"),
    "full-root": Fault("", "state-space", "/var/lib/mqha",
                       "fallocate --length $(($(stat -f -c '%f * %S' /var/lib) - 100000000)) /var/lib/filler",
                       "rm /var/lib/filler"),
    "full-volume": Fault("", "volume-usage", "% full",
                         f"fallocate -l $(($(stat -f -c '%a * %S' {VOLUME}) - 6000000)) {VOLUME}/filler",
                         f"rm {VOLUME}/filler", on_primary=True),
    "other-subnet": Fault("address", "", "10.77.0.100", "ip address delete 10.77.0.2/24 dev eth0",
                          "ip address add 10.77.0.2/24 dev eth0"),
    "client-cable": Fault("cable", "", "no link", "ip link set eth0 down", "ip link set eth0 up"),
    "heartbeat-cut": Fault("", "heartbeat", "eth17", *cut("eth17")),
    "replication-cut": Fault("replication copy", "", REPLICATION, *cut(REPLICATION)),
    "peer-port-walled": Fault("", "peer-link", "10.77.2.1", *walled("to 10.77.2.1 ipproto tcp dport 7790")),
    "witness-walled": Fault("witness", "", "cannot reach the witness", *walled("ipproto tcp dport 7791"),
                            marks=(pytest.mark.lab(witness=True),)),
    "no-peer-service": Fault("peer", "", "refuses port 7790", "systemctl stop mqha-peer"),
    "no-mqhad": Fault("", "service", "mqhad", "systemctl stop mqhad"),
    "no-pacemaker": Fault("online service", "", "pacemaker is not running", "systemctl stop pacemaker"),
    "not-at-boot": Fault("", "boot", "pacemaker", "systemctl disable pacemaker"),
    "clock-ahead": Fault("", "clock", "ahead of", "date --set '+30 seconds'", "date --set '-30 seconds'"),
    "older-mqha": Fault("", "mqha-version", "it runs mqha 0.0", *peer_service_with(
        lambda node: node.run("mqha --version").stdout.split()[1], lambda text: re.sub(r"\d", "0", text))),
    "other-settings": Fault("", "settings", "allow_anonymous", *edited("/etc/mqha/mqha.conf", "s/yes/no/")),
    "wrong-settings": Fault("", "settings", "colour", *edited("/etc/mqha/mqha.conf", "$ a colour = red")),
    "other-encryption": Fault("", "encryption", "set it alike",
                              *edited("/etc/mqha/mqha.conf", r"$ a [network]\nencryption = off"),
                              of_the_pair=True),
    "drbd-edited": Fault("", "drbd-config", "/etc/drbd.d",
                         f"sed -i 's/c-max-rate 2G/c-max-rate 1G/' /etc/drbd.d/{RESOURCE}.res"),
    "corosync-edited": Fault("", "corosync-config", "corosync.conf",
                             "sed -i 's/token: 1000/token: 3000/' /etc/corosync/corosync.conf"),
    "property-missing": Fault("", "cib", "load-threshold", "crm_attribute --name load-threshold --delete",
                              of_the_pair=True),
    "order-missing": Fault("cib", "", "after-primary", "cibadmin --delete --xml-text "
                           f"'<rsc_order id=\"{BROKER}-after-primary\"/>'", of_the_pair=True),
    "fencing-without-device": Fault("fencing", "", "no fence device",
                                    "crm_attribute --name stonith-enabled --update true", of_the_pair=True),
    "banned": Fault("constraint", "", "cli-ban", f"crm_resource --ban --resource {BROKER} --node $(uname -n)",
                    f"crm_resource --clear --resource {BROKER}"),
    "failed": Fault("failures", "", "after repeated failures",
                    f"attrd_updater --name 'fail-count-{BROKER}#asyncmon_0' --update 3"),
    "not-served": Fault("served", "", "does not answer", halt_unmanaged_broker, continue_unmanaged_broker,
                        on_primary=True),
    "hung-disk": Fault("disk", "", "hangs", f"dmsetup suspend --nolockfs {BACKING}",
                       f"dmsetup resume {BACKING}"),
    "suspended": Fault("suspended", "", "is suspended", "mqha suspend"),
    "maintenance": Fault("maintenance", "", "does not manage",
                         "crm_attribute --node $(uname -n) --name maintenance --update on",
                         "crm_attribute --node $(uname -n) --name maintenance --delete"),
    "ended": Fault("ended", "", "has been ended", f"mqha stop {QM}"),
}


def doctor(node, qm=QM):
    result = node.run(f"mqha doctor {qm} --json", check=False)
    assert result.stdout, f"doctor gave no report: {result}"
    said = json.loads(result.stdout)
    assert result.status == {True: 0, False: 1, None: Exit.UNAVAILABLE}[said["can_fail_over"]], result
    return said


def wait_clean(node):
    __tracebackhide__ = True
    wait_for(f"doctor on {node} to find nothing", lambda: doctor(node), 120,
             until=lambda said: said["can_fail_over"] and not said["findings"])


def perform(node, step):
    return step(node) if callable(step) else node.run(step)


@pytest.mark.core
def test_every_check_has_a_fault_and_a_line_in_the_manual():
    root = Path(__file__).resolve().parents[2]
    source = (root / "agent/ops/doctor/finding.h").read_text()
    checks = set(re.findall(r'X\(CHECK_\w+, "([a-z-]+)"', source))
    assert len(checks) == source.count("X(CHECK_")
    assert {check for fault in FAULTS.values() for check in fault.checks} == checks - {"dr"}  # test_dr.py
    page = (root / "docs/reference/doctor.md").read_text().partition("## Why clients")[0]
    assert set(re.findall(r"^\| `([a-z-]+)` \|.*\w.*\|$", page, re.M)) == checks


@pytest.mark.parametrize("fault", [pytest.param(fault, id=name, marks=fault.marks)
                                   for name, fault in FAULTS.items()])
def test_a_fault_on_the_standby_is_found_from_the_primary(pair, fault):
    faulty, asked = (pair.a, pair.b) if fault.on_primary else (pair.b, pair.a)

    def own(said):
        return [each for each in said["findings"] if fault.checks.get(each["check"]) == each["severity"]
                and (fault.of_the_pair or each["node"] == faulty.host_name)]

    def telling(said):
        return [each for each in own(said) if fault.phrase in f"{each['problem']} {each['fix']}"]

    wait_clean(asked)
    perform(faulty, fault.plant)
    answer = None if fault.unknown else not fault.errors
    said = wait_for(f"doctor to find {fault.checks}", lambda: doctor(asked),
                    until=lambda said: {each["check"] for each in own(said)} == set(fault.checks)
                    and telling(said) and said["can_fail_over"] is answer)
    assert all(each["fix"] for each in said["findings"]) and said["qms"] == {QM: answer}
    wait_for("the status to agree", lambda: report(asked), until=lambda qm: qm["can_fail_over"] is answer)

    fix = re.search(r"run '([^']+)'|run: (.+)", telling(said)[0]["fix"])
    perform(faulty, fault.mend or fix[1] or fix[2])
    wait_clean(asked)
    pair.wait_normal(primary=pair.a)


def test_a_new_kernel_without_the_module_raises_an_alarm_unasked(pair):
    a, b = pair.nodes
    with nothing_left(a, b):
        for node in pair.nodes:
            wait_clean(node)
    assert a.run("mqha doctor").stdout.splitlines() == [
        f"Clients of {QM} served: Yes", f"{QM} can fail over.", "The pair is ready to fail over."]
    refused(a, "mqha doctor NOBODY", Exit.NOT_FOUND, "no queue manager")
    assert 0 <= report(a)["volume_percent"] < 85 and report(b)["volume_percent"] is None

    mark = pair.mark()
    b.run(f"touch {NEW_KERNEL}")
    for node in pair.nodes:
        [alarm] = mark.expect(node, "MQHA1090E", timeout=150)
        assert all(part in alarm.text for part in (b.host_name, "99.1.0-1-amd64", "depmod"))
        assert report(node)["can_fail_over"] is False
    shown = a.run("mqha doctor", check=False)
    assert shown.status == 1 and f"Error: {b.host_name}: the kernel that boots next" in shown.stdout

    b.run(f"rm {NEW_KERNEL}")
    for node in pair.nodes:
        mark.expect(node, "MQHA1090E MQHA1091I", timeout=150)
        assert report(node)["can_fail_over"] is True


def test_a_lost_peer_is_a_no_at_once_and_no_new_alarm(pair):
    a, b = pair.nodes
    wait_clean(a)
    mark = pair.mark()
    b.power_off()
    a.wait_status({"HA status": "Secondary appliance unavailable"})
    assert report(a)["can_fail_over"] is False
    wait_for("mqhad's own checkup", lambda: json.loads(a.run("cat /run/mqha/checkup").stdout),
             until=lambda checkup: not checkup["complete"])
    errors = {each["check"] for each in doctor(a)["findings"] if each["severity"] == "error"}
    assert {"peer", "online"} <= errors
    b.power_on()
    pair.wait_normal(primary=a)
    wait_for("a yes, unasked", lambda: report(a)["can_fail_over"], 120)
    assert not [notice for notice in mark.since(a) if notice.subject == f"readiness:{QM}"]


def test_status_list_and_doctor_answer_on_a_node_whose_disk_hangs(pair):
    b = pair.b
    b.run(f"dmsetup suspend --nolockfs {BACKING}")
    try:
        wait_for("B to tell of its disk", lambda: b.status()["HA stalled disk"])
        wait_for("A to serve alone", lambda: b.run("mqha list").stdout,
                 until=lambda seen: "SERVED(Yes)" in seen)
        said = doctor(b)
        assert said["can_fail_over"] is False
        assert ("disk", b.host_name) in {(each["check"], each["node"]) for each in said["findings"]}
    finally:
        b.run(f"dmsetup resume {BACKING}")
    pair.wait_normal(primary=pair.a)


def bundle(node):
    """Its files by their names below the top directory, and what the command said."""
    path = "/run/bundle.tar.gz"
    said = node.run(f"mqha support-bundle {path}", timeout=200)
    refused(node, f"mqha support-bundle {path}", Exit.REFUSED, "exists")
    assert node.run(f"stat -c %a {path}; ls -d /run/mqha-support* 2>&-", check=False).stdout == "600\n"
    packed = base64.b64decode(node.run(f"base64 {path} && rm {path}").stdout)
    with tarfile.open(fileobj=io.BytesIO(packed), mode="r:gz") as archive:
        return {member.name.partition("/")[2]: archive.extractfile(member).read()
                for member in archive if member.isfile()}, said


@pytest.mark.core
def test_the_support_bundle_has_both_nodes_and_none_of_their_secrets(pair):
    a, b = pair.nodes
    secrets = {"variable": "tangerine-elephant", "fence password": "lilac walrus"}
    a.run(f"mqha create {SPARE} --size 64M --port {SPARE_PORT} --env 'LICENCE={secrets['variable']}'")
    store(a, "a-private-message")
    key = nameserver.tool("tsig-keygen", "bundle")
    nameserver.create([key])
    try:
        a.run(f"mqha dns set {SPARE} spare.{nameserver.ZONE} eth0 --server {nameserver.ADDRESS} --key-file -",
              stdin=key)
        secrets |= {
            "TSIG key": re.search(r"[\w+/]{24,}=*", key)[0],
            "group key": json.loads(a.run("cat /var/lib/mqha/keys.json").stdout)["current"]["key"],
            "DRBD's secret": re.search(r'secret "(\w+)"', a.run(f"cat /etc/drbd.d/{RESOURCE}.res").stdout)[1],
            "password": a.run(f"mqha password {QM}").stdout.strip()}
        with fence_device.installed(a, b):
            [device] = re.findall(r'id="([^"]+)"', a.run(FENCE_DEVICES).stdout)
            a.run(f"crm_resource --resource {device} --set-parameter passwd "
                  f"--parameter-value '{secrets['fence password']}' && crm_resource --wait")
            for node in pair.nodes:
                node.run("systemd-cat --identifier mqhad",
                         stdin="".join(f"a slip: {value} was seen\n" for value in secrets.values()))
                wait_for("the log", lambda: node.run("journalctl -t mqhad -n 30").stdout,
                         until=lambda log: secrets["password"] in log)
            files, _ = bundle(b)
        a.run(f"mqha dns remove {SPARE}")
    finally:
        nameserver.forget()
    delete(a)

    forbidden = {name: value.encode() for name, value in secrets.items()} | {
        "message": b"a-private-message",
        "authkey": base64.b64decode(a.run("base64 /etc/corosync/authkey").stdout)[:16]}
    assert [(what, name) for what, value in forbidden.items() for name in files if value in files[name]] == []
    for node in pair.nodes:
        def text(name):
            return files[f"{node.host_name}/{name}"].decode()

        assert text("log-mqha.txt").count("a slip: [removed]") >= len(secrets)
        assert {qm["name"] for qm in json.loads(text("status.json"))} == {QM, SPARE}
        assert 'name="passwd" value="[removed]"' in text("cib.xml") and BROKER in text("cib.xml")
        assert 'shared-secret "[removed]"' in text(f"etc/drbd.d/{RESOURCE}.res")
        assert "token: 1000" in text("etc/corosync/corosync.conf") and "AMQ3599I" in text("notices.txt")
        assert "disk:UpToDate" in text("drbd-state.txt") and "corosync" in text("packages-deb.txt")
        assert all(text(f"log-{part}.txt") for part in ("cluster", "kernel", "systemd"))
    assert QM in json.loads(files[f"{b.host_name}/doctor.json"])["qms"]

    with service_stopped(b, "mqha-peer"), service_stopped(a, "mqhad"):
        files, said = bundle(a)
    assert f"{b.host_name} is left out" in said.stderr
    assert [name for name in files if name.startswith(b.host_name)] == [f"{b.host_name}/collection.txt"]
    assert b"mqhad does not answer" in files[f"{a.host_name}/status.txt.stderr"]
    assert BROKER.encode() in files[f"{a.host_name}/cib.xml"]
