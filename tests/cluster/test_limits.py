"""One past each stated limit is refused before anything is done, and the rest keep serving."""

import json

import pytest

from harness import FLOATING, PORT, QM, Load, wait_for
from harness.faults import assert_one_broker, cut_replication, judge
from harness.inventory import SPARE, SPARE_PORT, Exit, nothing_left, refused, store, stored
from harness.load import connect
from harness.routing import Member, rules
from harness.witness import STATE, pairs, wait_owner

QUEUE_MANAGERS = 64
ROUTERS = 16
PAIRS = 32


def refused_at_once(node, command, limit):
    """Each slow step is announced, so a command that says nothing has begun none."""
    refused(node, f"{command} >/tmp/said", Exit.REFUSED, limit)
    assert node.run("cat /tmp/said").stdout == ""


def define_like(pair, model, slots):
    known = json.loads(pair.a.run(f"cat /var/lib/mqha/qm/{model}.json").stdout)
    copies = {f"QM{slot}": known | {"name": f"QM{slot}", "slot": str(slot), "port": str(6400 + slot),
                                    "uid": f"{slot:016x}"} for slot in slots}
    for node in pair.nodes:
        node.run("sh", stdin="".join(f"echo '{json.dumps(copy)}' >/var/lib/mqha/qm/{name}.json\n"
                                     for name, copy in copies.items()))
    sets = "".join(f'<cluster_property_set id="mqha-qm-{name}">' +
                   "".join(f'<nvpair id="mqha-qm-{name}.{key}" name="mqha-qm-{name}.{key}" value="{value}"/>'
                           for key, value in copy.items() if key != "format") + "</cluster_property_set>"
                   for name, copy in copies.items())
    pair.a.run("cibadmin --modify --scope crm_config --xml-pipe", stdin=f"<crm_config>{sets}</crm_config>")


@pytest.mark.firewall(False)
def test_one_queue_manager_too_many(pair):
    """Three are real. The rest would take the lab half an hour to make, so they are only definitions."""
    pair.spoil()
    a, b = pair.nodes
    a.run(f"mqha backup {QM} /tmp/backup.tar")
    a.run(f"mqha create {SPARE} --standalone --size 64M --port {SPARE_PORT} && mqha stop {SPARE}")
    placed = [(f"QM{number}", 6400 + number, pair.nodes[number % 2]) for number in (1, 2)]
    for name, port, home in placed:
        home.run(f"mqha create {name} --size 64M --port {port}", timeout=600)
        store(home, name, port)
    define_like(pair, "QM1", range(3, QUEUE_MANAGERS))

    limit = f"at most {QUEUE_MANAGERS} queue managers"
    with Load(rate=5, timeout=5, dial=1) as load, nothing_left(a, b):
        for node in (a, b):
            refused_at_once(node, "mqha create EXTRA --size 64M", limit)
        refused_at_once(a, "mqha restore /tmp/backup.tar --name EXTRA --port 6500", limit)
        refused_at_once(a, f"mqha replicate {SPARE}", limit)
        assert [stored(home, port) for _, port, home in placed] == [name for name, _, _ in placed]
        load.wait_progress()
        load.assert_nothing_lost()
        assert_one_broker(load)

    a.run(f"mqha stop QM2 && mqha delete QM2 --yes && mqha replicate {SPARE}", timeout=600)
    pair.wait_normal(SPARE, primary=a)


@pytest.mark.firewall(False)
def test_one_router_too_many(pair):
    def address(number):
        return f"10.77.0.{150 + number}"

    def creation(number):
        text = rules(f"{address(number)}:{PORT}", [Member(QM, FLOATING, PORT)], "mode = connections")
        a.run("cat >/tmp/routes.conf", stdin=text)
        return f"mqha route create R{number} /tmp/routes.conf eth0"

    def answers(number):
        with connect(address(number), connect_timeout=5) as client:
            return client.call("PING")

    a, b = pair.nodes
    with Load() as load, nothing_left(a, b):
        for number in range(ROUTERS):
            a.run(creation(number))
        with nothing_left(a, b):
            refused_at_once(a, creation(ROUTERS), f"at most {ROUTERS} routers")
        for number in range(ROUTERS):
            wait_for(f"an answer through router {number}", lambda: answers(number))
        for number in range(ROUTERS):
            a.run(f"mqha route delete R{number} --yes")
        load.wait_progress()
        load.assert_nothing_lost()
        assert_one_broker(load)


@pytest.mark.lab(witness=True)
def test_one_pair_too_many_for_a_witness(pair):
    """The other pairs are only records. The unit suite witness_server has the refusal of an enrolment."""
    witness = pair.witness
    own = json.loads(witness.run(f"cat {STATE}/*.pair").stdout)
    others = [f"{number:016x}" for number in range(1, PAIRS)]
    for name in others:
        witness.run(f"cat >{STATE}/{name}.pair",
                    stdin=json.dumps(own | {"id": name, "key": own["key"] | {"key": 4 * name}}))
    assert len(pairs(witness)) == PAIRS
    with Load(also=pair.nodes) as load:
        refused_at_once(witness, "mqha witness prepare", f"at most {PAIRS} pairs")
        cut_replication(pair, load)
        wait_owner(pair.a, seen_by=pair.b)
        pair.a.heal()
        judge(pair, load)
        pair.wait_witnessed()
    witness.run(" && ".join(f"mqha witness forget {name} --yes" for name in others))
    assert len(pairs(witness)) == 1
