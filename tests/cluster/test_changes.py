"""Changes in place, each under load."""

import pytest

from harness import FLOATING, PORT, QM, Load
from harness.declare import ensure
from harness.faults import assert_one_broker, judge
from harness.inventory import SPARE_PORT, Exit, create, delete, refused, store, stored

pytestmark = pytest.mark.firewall(False)  # the lab's rules are those of the baseline


def test_a_renamed_queue_manager_serves_on_and_fails_over(pair):
    a, b = pair.nodes
    with Load(also=pair.nodes) as load:
        ensure(b, a.run("mqha export").stdout.replace(f"[qm {QM}]", f"[qm sales.eu]\nwas = {QM}"))
        assert a.queue_managers() == b.queue_managers() == ["sales.eu"]
        judge(pair, load, qm="sales.eu")
        assert_one_broker(load)
        a.run("mqha doctor")

        create(a, QM)
        store(a, "new")
        refused(a, f"mqha set sales.eu --name {QM}", Exit.REFUSED, "already exists")
        a.power_off()
        load.wait_progress()
        assert stored(b) == "new"
        a.power_on()
        judge(pair, load, qm="sales.eu")
        pair.wait_normal(QM, primary=a)
        delete(a, QM)
        a.run(f"mqha set sales.eu --name {QM}")
        judge(pair, load)


def test_a_new_port_keeps_every_message(pair):
    a, b = pair.nodes
    with Load(also=pair.nodes) as load:
        refused(a, f"mqha set {QM} --port 7790", Exit.USAGE, "mqha itself")
        b.run(f"mqha set {QM} --port {SPARE_PORT}")
        with Load(FLOATING, SPARE_PORT) as moved:
            a.run(f"mqha move {QM} {b.host_name}")
            judge(pair, moved, primary=b)
        a.run(f"mqha set {QM} --port {PORT} && mqha prefer {QM}")
        judge(pair, load)
