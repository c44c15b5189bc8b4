"""The resource agents, as the tools of Pacemaker's world see them."""

import pytest

from harness import PORT, QM, Pair
from harness.inventory import store, stored

pytestmark = pytest.mark.core

AGENTS = "/usr/lib/ocf/resource.d/mqha"


def test_both_agents_pass_ocf_tester(pair: Pair) -> None:
    a = pair.a
    store(a, "before the tester", PORT)
    a.run("crm_attribute --name maintenance-mode --update true && crm_resource --wait")
    # The tester leaves its resource stopped, and the broker needs the replica promoted.
    for agent in ("broker", "replica"):
        said = a.run(f"ocf-tester -n mqha-{QM}-{agent} -o qm={QM} {AGENTS}/{agent}").stdout
        assert "passed all tests" in said
    a.run("crm_resource --refresh && crm_resource --wait && crm_attribute --name maintenance-mode --delete")
    a.wait_status({"HA control": "Enabled"})
    a.run(f"mqcli sethapreferred {QM}")
    pair.wait_normal(primary=a)
    assert stored(a, PORT) == "before the tester"


@pytest.mark.parametrize("command", ["pcs resource describe", "crm ra info"])
def test_the_tools_describe_the_agents(pair: Pair, command: str) -> None:
    for agent, phrases in (("replica", ["replicated volume", "qm", "promote"]),
                           ("broker", ["floating addresses", "qm", "ADDRESS@INTERFACE"])):
        result = pair.a.run(f"{command} ocf:mqha:{agent}")
        assert result.stderr == ""
        assert [phrase for phrase in phrases if phrase not in " ".join(result.stdout.split())] == []
