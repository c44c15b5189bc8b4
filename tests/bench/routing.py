"""Routers beside HAProxy and beside producers that connect directly; docs/routing.md has the method."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from statistics import median

from harness import brokers, wait_for
from harness.routing import ROUTER, ROUTER_ADDRESS, Member, PairRouter, create_member, delete_member, rules
from harness.stomp_wire import dial, message
from measure import judge, progress, save, spread, table
from mqlab import network

PACKAGES = [*brokers.PACKAGES, "haproxy"]
SECONDS = 10
CLIENTS = 6
PORT = 7100
HAPROXY_PORT = 7101
BODY = b"x" * 200
MEMBERS = [Member(f"R{number}", f"10.77.0.{110 + number}", 7000 + number) for number in (1, 2, 3)]
HAPROXY = f"""
defaults
    mode tcp
    option splice-auto
    timeout connect 5s
    timeout client 60s
    timeout server 60s
listen front
    bind :{HAPROXY_PORT}
    balance roundrobin
""" + "".join(f"    server {member.name} {member.address}:{member.port}\n" for member in MEMBERS)


def echoes(target, end):
    """Valkey's ECHO touches no disk, so the way there is what counts."""
    request = b"*2\r\n$4\r\nECHO\r\n$%d\r\n%s\r\n" % (len(BODY), BODY)
    count = 0
    with network.entered():
        connection = socket.create_connection(target, 60)
    with connection, connection.makefile("rb") as replies:
        while time.monotonic() < end:
            connection.sendall(request * 16)
            assert replies.read(16 * (len(BODY) + 8)).count(BODY) == 16
            count += 16
    return count


def sends(target, end, window=16, pause=0.0):
    count = 0
    with network.entered():
        wire = dial(*target, 300)
    with wire.login():
        while time.monotonic() < end:
            wire.put([BODY] * window, "bench", persistent="true")
            count += window
            time.sleep(pause)
    return count


def sends_to_all(targets, end, window=16):
    """Deals its messages out as the router does, so that each broker syncs for as many connections."""
    count = 0
    with ExitStack() as stack:
        with network.entered():
            wires = [stack.enter_context(dial(*target, 300)).login() for target in targets]
        while time.monotonic() < end:
            shares = [(wire, range(count + place, count + window, len(wires)))
                      for place, wire in enumerate(wires)]
            for wire, numbers in shares:
                wire.send(*(message(BODY, "bench", receipt=number, persistent="true") for number in numbers))
            for wire, numbers in shares:
                assert [int(wire.expect("RECEIPT").headers["receipt-id"]) for _ in numbers] == list(numbers)
            count += window
            wires.append(wires.pop(0))
    return count


def rate(client, targets):
    began = time.monotonic()
    with ThreadPoolExecutor(len(targets)) as pool:
        return sum(pool.map(partial(client, end=began + SECONDS), targets)) / (time.monotonic() - began)


def compare(ways, runs):
    """In turns, after one round that warms the brokers up."""
    rounds = [{name: rate(*way) for name, way in ways.items()} for _ in range(runs + 1)]
    return {name: [each[name] for each in rounds[1:]] for name in ways}


def set_up(pair, options, mode):
    for node, member in zip((pair.a, pair.b, pair.b), MEMBERS):
        create_member(node, member, options)
    router = PairRouter(pair.a)
    router.create(rules(f"{ROUTER_ADDRESS}:{PORT}", MEMBERS, f"mode = {mode}"))
    router.place_on(pair.a)
    router.wait_channels("state", {member.name: "running" for member in MEMBERS}, 600)
    for node, member in zip((pair.a, pair.b, pair.b), MEMBERS):
        pair.wait_normal(member.name, primary=node, timeout=600)
    return router


def peak_memory(node):
    process = json.loads(node.run(f"cat /run/mqha/routers/{ROUTER}.held").stdout)["pid"]
    return int(node.run(f"grep VmHWM /proc/{process}/status").stdout.split()[1])


def run(pair, args):
    direct = [(member.address, member.port) for member in MEMBERS] * (CLIENTS // len(MEMBERS))
    routed = [(ROUTER_ADDRESS, PORT)] * CLIENTS
    proxied = [(pair.a.address(), HAPROXY_PORT)] * CLIENTS
    progress("connections")
    router = set_up(pair, "--size 64M", "connections")
    pair.a.run("cat >/etc/haproxy/haproxy.cfg && systemctl restart haproxy", stdin=HAPROXY)
    wait_for("HAProxy", lambda: pair.a.run(f"ss -Hltn sport = {HAPROXY_PORT}").stdout)
    figures = compare({"requests, direct": (echoes, direct), "requests, routed": (echoes, routed),
                       "requests, HAProxy": (echoes, proxied)}, args.runs)
    pair.a.run("systemctl stop haproxy")
    router.run("delete", "--yes")
    for member in MEMBERS:
        delete_member(pair.a, member)

    progress("messages")
    set_up(pair, "--broker activemq --size 1G --memory 192M --no-warm-standby", "messages")
    gentle = partial(sends, window=1, pause=0.2)
    loads = [(rate(gentle, routed * times), peak_memory(pair.a)) for times in (1, 10)]
    figures |= compare({"messages, direct to one": (sends, direct),
                        "messages, direct to all": (sends_to_all, [direct[:len(MEMBERS)]] * CLIENTS),
                        "messages, routed": (sends, routed)}, args.runs)
    loads.append((median(figures["messages, routed"]), peak_memory(pair.a)))

    table(["Way", "A second: median (most)"], [[name, spread(values, 0)] for name, values in figures.items()])
    table(["Load", "Messages a second", "Router's peak memory, kB"],
          [[name, f"{sent:.0f}", memory] for name, (sent, memory)
           in zip((f"{CLIENTS} paced producers", f"{10 * CLIENTS} paced producers", "unpaced"), loads)])
    save("bench-routing", {**figures, "loads": loads})
    middle = {name: median(values) for name, values in figures.items()}
    best_direct = max(middle["messages, direct to one"], middle["messages, direct to all"])
    return all([
        judge("Routed connections to HAProxy's", middle["requests, routed"] / middle["requests, HAProxy"],
              at_least=1),
        judge("Routed messages to the faster direct way", middle["messages, routed"] / best_direct,
              at_least=0.8),
        judge("Memory at ten times the load", loads[1][1] / loads[0][1], at_most=1.1)])
