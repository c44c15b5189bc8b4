"""A DNS name that follows the queue manager, against a real BIND."""

import json
import re

import pytest

from harness import QM, Load, holds_for, wait_for
from harness.faults import (PASSING, REPLICATION, SERVING, assert_one_broker, judge,
                            service_stopped, wait_partitioned)
from harness.inventory import SPARE, Exit, create, delete, refused
from harness.load import connect
from mqlab import nameserver
from mqlab.nameserver import ADDRESS, ZONE, resolve

NAME = f"orders.{ZONE}"
FORMS = ("bind", "knot", "line")
KEY_FILE = "/run/dns.key"
SETTINGS = f"/var/lib/mqha/volumes/{QM}/dns.json"


def secret_of(key):
    return re.search(r"[\w+/]{24,}=*", key)[0]


@pytest.fixture
def keys(pair):
    """BIND runs meanwhile and knows these: a key in each form, by the form's name."""
    bind = nameserver.tool("tsig-keygen", "bind")
    knot = nameserver.tool("keymgr", "-t", "knot", "hmac-sha512")
    other = nameserver.tool("tsig-keygen", "-a", "hmac-sha1", "line")
    clause = f'key knot {{ algorithm hmac-sha512; secret "{secret_of(knot)}"; }};'
    try:
        nameserver.create([bind, other, clause])
        yield {"bind": bind, "knot": knot, "line": f"hmac-sha1:line:{secret_of(other)}\n"}
        for node in pair.nodes:
            if node.powered:
                node.run(f"rm -f {KEY_FILE}; ! test -e {SETTINGS} || mqha dns remove {QM}")
    finally:
        nameserver.forget()


def set_command(name=NAME, interface="eth0", server=ADDRESS, key_file=KEY_FILE, qm=QM):
    return f"mqha dns set {qm} {name} {interface} --server {server} --key-file {key_file}"


def put_key(node, key):
    node.run(f"cat >{KEY_FILE}", stdin=key)


def set_name(node, key, **words):
    node.run(set_command(key_file="-", **words), stdin=key)


def shown(node):
    return json.loads(node.run(f"mqha dns {QM} --json").stdout)


def wait_points_at(node, name=NAME):
    """At its own address alone, and so not at the floating one."""
    __tracebackhide__ = True
    wait_for(f"{name} to point at {node}", lambda: resolve(name), until=lambda seen: seen == [node.address()])


def call_by_name(*words):
    """As a client that knows only the name, and looks it up for each try."""
    def attempt():
        for address in resolve(NAME):
            with connect(address) as client:
                return client.call(*words)
        return None

    return wait_for(f"the broker at {NAME}", attempt)


def move(pair, node):
    node.run(f"mqha move {QM} {node.host_name}")
    pair.wait_normal(primary=node)


@pytest.mark.core
def test_a_client_follows_the_name_with_each_form_of_key(pair, keys):
    here, there = pair.nodes
    for form in FORMS:
        set_name(here, keys[form])
        assert resolve(NAME) == [here.address()]
        call_by_name("SET", "by-name", form)
        move(pair, there)
        assert call_by_name("GETDEL", "by-name") == form
        assert resolve(NAME) == [there.address()]
        assert shown(there)["key"] == form
        here, there = there, here
    here.run(f"mqha dns remove {QM}")
    assert resolve(NAME) == resolve(NAME, "AAAA") == []
    assert shown(here) is None


@pytest.mark.parametrize("form", FORMS)
def test_a_client_follows_the_name_through_a_power_cut(pair, keys, form):
    put_key(pair.a, f"\ufeff# for orders\n{keys[form]}".replace("hmac-", "HMAC-").replace("\n", "\r\n"))
    pair.a.run(set_command(name=f"{NAME.upper()}.", interface="absent0,eth0"))
    call_by_name("SET", "by-name", form)
    pair.a.power_off()
    assert call_by_name("GETDEL", "by-name") == form
    assert resolve(NAME) == [pair.b.address()]
    state = wait_for("B to have its answer", lambda: shown(pair.b), until=lambda seen: seen["published"])
    assert state["addresses"].split() == resolve(NAME) + resolve(NAME, "AAAA")
    pair.a.power_on()
    pair.wait_normal(primary=pair.a)
    wait_points_at(pair.a)


def test_a_dead_dns_server_is_an_alarm_and_holds_nothing_up(pair, keys):
    set_name(pair.a, keys["bind"])
    nameserver.stop()
    mark = pair.mark()
    with Load() as load:
        move(pair, pair.b)
        load.wait_progress()
        mark.expect(pair.b, "3902 MQHA1080E", allow=PASSING)
        assert ADDRESS in shown(pair.b)["problem"] and not shown(pair.b)["published"]
        pair.b.run("systemctl restart mqhad")
        pair.wait_normal(primary=pair.b)
        mark.expect(pair.b, "3902 MQHA1080E", allow=PASSING, settle=2)
        nameserver.start()
        mark.expect(pair.b, "MQHA1080E MQHA1081I", allow=PASSING)
        assert resolve(NAME) == [pair.b.address()]

        nameserver.stop()
        move(pair, pair.a)
        mark.expect(pair.a, "3902 MQHA1080E", allow=PASSING)
        move(pair, pair.b)
        mark.expect(pair.a, "MQHA1080E MQHA1081I", allow=PASSING)
        judge(pair, load, pair.b)

    assert "left for you to delete" in pair.b.run(f"mqha dns remove {QM}").stderr
    assert shown(pair.b) is None


def test_the_name_returns_to_the_side_that_serves_after_a_partition(pair, keys):
    set_name(pair.a, keys["bind"])
    pair.separate()
    with Load(pair.b.address()), Load(pair.a.address()):
        wait_points_at(pair.b)
        pair.reunite()
        pair.wait_online()
        wait_partitioned(pair.a, pair.b)
        wait_points_at(pair.a)
    pair.a.run(f"mqcli makehaprimary --no-snapshot {QM}")
    pair.wait_normal(primary=pair.a)


def test_a_frozen_primary_leaves_the_name_alone(pair, keys):
    set_name(pair.a, keys["line"])
    mark = pair.mark()
    with Load() as load:
        with service_stopped(pair.b, "mqha-peer"):
            pair.a.cut(REPLICATION)
            mark.expect(pair.a, "MQHA1010S", allow=PASSING)
            nameserver.tool("nsupdate", "-y", keys["line"].strip(),
                            stdin=f"server {ADDRESS}\nzone {ZONE}\nupdate delete {NAME} A\nsend\n")
            pair.a.run("systemctl restart mqhad")  # which otherwise publishes every name
            holds_for("the name has no address", lambda: resolve(NAME), 3, that=lambda seen: seen == [])
            refused(pair.a, f"mqha dns {QM}", Exit.UNAVAILABLE, "frozen")
        wait_points_at(pair.a)
        pair.a.heal()
        judge(pair, load)
    assert_one_broker(load)


@pytest.mark.firewall(False)  # which would make a closed port a silent one
def test_wrong_dns_settings_are_refused_and_no_secret_shows(pair, keys):
    a, b = pair.nodes
    secret = secret_of(keys["bind"])
    put_key(a, keys["bind"].replace("hmac-sha256", "hmac-sha384"))
    refused(a, set_command(), Exit.USAGE, f"{KEY_FILE}, line 2", "algorithm")
    put_key(a, f"bind:{secret_of(keys['knot'])}")
    refused(a, set_command(), Exit.DENIED, "another secret")
    for node in pair.nodes:
        put_key(node, keys["bind"])
    refused(a, set_command(interface="absent0"), Exit.USAGE, "no interface absent0")
    refused(a, set_command(name="orders.elsewhere.test"), Exit.REFUSED, "zone")
    refused(a, set_command(server=f"{ADDRESS}:54"), Exit.UNAVAILABLE, "cannot be reached")
    refused(b, set_command(), Exit.REFUSED, "run this where it is")
    refused(a, f"mqha dns remove {QM}", Exit.NOT_FOUND, "no DNS name")
    assert shown(a) is None and resolve(NAME) == []

    a.run(set_command(name=f"old.{ZONE}"))
    a.run(set_command())
    assert (resolve(f"old.{ZONE}"), resolve(NAME)) == ([], [a.address()])
    create(a)
    a.wait_status(SERVING, SPARE)
    refused(a, set_command(qm=SPARE), Exit.REFUSED, f"in use by queue manager {QM}")
    delete(a)

    assert a.run(f"stat -c '%U %a' {SETTINGS}").stdout.strip() == "root 600"
    assert secret not in a.run(f"mqha dns {QM}; mqha dns {QM} --json").stdout
    for node in pair.nodes:
        said = node.run("journalctl --boot; mqha events --json; mqha status --json; cibadmin --query; "
                        "ps -ewwo args; grep -rsh -D skip '' /run/mqha", check=False).stdout
        assert QM in said and secret not in said
