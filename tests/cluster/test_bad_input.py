"""Each mistake gives one clear line and the documented exit code, and leaves nothing behind."""

import shlex
from collections.abc import Iterator

import pytest

from harness import PORT, QM, Pair
from harness.inventory import SPARE, SPARE_FLOATING, SPARE_PORT, Exit, await_output, create_command
from harness.inventory import nothing_left, refused

SETTINGS = "/etc/mqha/mqha.conf"
LISTEN = (f"import socket, sys; server = socket.create_server(('', {SPARE_PORT})); "
          "print('listening', flush=True); sys.stdin.read()")


@pytest.fixture
def untouched(pair: Pair) -> Iterator[Pair]:
    """The pair, which must hold the same afterwards and have had nothing to announce."""
    notices = pair.mark()
    with nothing_left(*pair.nodes):
        yield pair
    for node in pair.nodes:
        notices.expect(node, "")


@pytest.mark.core
def test_wrong_names(untouched: Pair) -> None:
    a = untouched.a
    for name in ("", "two words", "a-b", "Q" * 49, "Zürich", "two\nlines"):
        refused(a, create_command(name), Exit.USAGE, "not a queue manager name", "1 to 48")
    refused(untouched.b, create_command(QM), Exit.REFUSED, "already exists")
    for command in ("status", "endmqm", "strmqm", "dltmqm", "sethapreferred", "cleanha -m"):
        refused(a, f"mqcli {command} {QM.lower()}", Exit.NOT_FOUND, f"no queue manager {QM.lower()}")
    refused(a, f"mqha move {QM} elsewhere", Exit.NOT_FOUND, "elsewhere", untouched.b.host_name)
    refused(a, f"{create_command()} --broker nonesuch", Exit.NOT_FOUND, "nonesuch")
    refused(a, "mqcli crtqm", Exit.USAGE, "no command 'crtqm'")


def test_wrong_sizes(untouched: Pair) -> None:
    a = untouched.a
    for size, phrase in (("big", "not a size"), ("-1", "not a size"), ("1,5", "not a size"),
                         ("0", "out of range"), ("63M", "out of range"), ("9" * 30, "out of range")):
        refused(a, f"mqcli crtmqm -sx -fs {size} {SPARE}", Exit.USAGE, size, phrase)
        refused(a, f"mqcli setmqsize -m {QM} -s {size}", Exit.USAGE, size, phrase)
    refused(a, f"mqcli setmqsize -m {QM} -s 64M", Exit.USAGE, "can only grow")


def test_wrong_addresses(untouched: Pair) -> None:
    a, b = untouched.nodes
    for address, interface, code, phrase in (("10.77.0.300", "eth0", Exit.USAGE, "not an IPv4 address"),
                                             ("127.0.0.1", "eth0", Exit.USAGE, "reserved"),
                                             (SPARE_FLOATING, "eth13", Exit.USAGE, "subnet"),
                                             (SPARE_FLOATING, "eth99", Exit.USAGE, "no interface eth99"),
                                             (b.address(), "eth0", Exit.REFUSED, "in use")):
        refused(a, f"mqcli sethaint -m {QM} -a -f {address} -l {interface}", code, phrase)
    refused(a, f"mqcli sethaint -m {QM} -a -f {SPARE_FLOATING}", Exit.USAGE, "-l IFACE")
    refused(a, f"mqha address remove {QM} {SPARE_FLOATING}", Exit.NOT_FOUND, "no such floating address")


@pytest.mark.core
def test_wrong_ports_and_ports_in_use(untouched: Pair) -> None:
    a = untouched.a
    for port, phrase in ((80, "1024 to 65535"), (65536, "1024 to 65535"), (7790, "mqha itself")):
        refused(a, create_command(port=port), Exit.USAGE, phrase)
    refused(a, create_command(port=PORT), Exit.REFUSED, f"in use by queue manager {QM}")
    for node in untouched.nodes:
        with node.open(f"python3 -c {shlex.quote(LISTEN)}") as program:
            await_output(program, "listening")
            refused(a, create_command(), Exit.REFUSED, f"on {node.host_name}:", "in use by another program")
            program.write(b"")
            program.wait()


def test_a_full_volume_group(untouched: Pair) -> None:
    for node in untouched.nodes:
        node.run("lvcreate --yes --activate n --zero n --extents 100%FREE --name filler mqha")
        for command in (create_command(), f"mqcli setmqsize -m {QM} -s 1"):
            refused(untouched.a, command, Exit.REFUSED, f"on {node.host_name}:", "volume group mqha", "free")
        node.run("lvremove --yes mqha/filler")


def test_a_bad_settings_file(untouched: Pair) -> None:
    for node in untouched.nodes:
        good = node.run(f"cat {SETTINGS}").stdout
        for text, code, phrase in (("[storage]\nvolume_grop = mqha\n", Exit.USAGE, "volume_grop"),
                                   ("[storage]\nvolume_group mqha\n", Exit.USAGE, "line 2"),
                                   ("[storage]\nvolume_group = a\nvolume_group = mqha\n", Exit.USAGE,
                                    "line 3: volume_group is set twice, here and on line 2"),
                                   ("[brokers]\nallow_anonymous = maybe\n", Exit.USAGE, "yes or no"),
                                   ("[storage]\nvolume_group = absent\n", Exit.UNAVAILABLE, "absent")):
            node.run(f"cat >{SETTINGS}", stdin=text)
            refused(untouched.a, create_command(), code, f"on {node.host_name}:", SETTINGS, phrase)
        node.run(f"cat >{SETTINGS} && sync", stdin=good)


def test_a_peer_that_is_away(pair: Pair) -> None:
    a, b = pair.nodes
    with nothing_left(a, b):
        b.power_off()
        a.wait_status({"HA status": "Secondary appliance unavailable"})
        for command in (create_command(), f"mqha move {QM} {b.host_name}", "mqcli crthakeys"):
            refused(a, command, Exit.UNAVAILABLE, "needs both appliances", b.host_name)
        b.power_on()
        pair.wait_normal(primary=a)
        pair.wait_online()
