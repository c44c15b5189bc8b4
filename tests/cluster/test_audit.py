"""Who ran what, and with which result."""

import json
import re
import secrets
from pathlib import Path

import pytest

from harness import QM, Node, Pair, wait_for
from harness.configuration import config_path
from harness.inventory import SPARE, SPARE_PORT, Exit, await_output, refused

ROOT = Path(__file__).resolve().parents[2]
# The commands that change nothing and give out no secret, whatever their arguments.
REPORTS = {*"status list group links keys witness events history audit doctor ports catalogue".split(),
           *"config profiles queues logs compare dns dr".split(),
           *"dspmq dspmqver dspmqerr dsphagrp dsphalink dsphakeys dspdrsecondary".split(),
           "profiles check", "dr events", "snapshot list", "witness pairs",
           *(f"route {each}" for each in ("explain", "check", "rules", "status", "events")),
           *(f"contend {each}" for each in ("status", "check", "events", "uri", "config"))}
SECRET_WORDS = "secret|passw|key|token"


def table(program: str) -> dict[str, bool]:
    """Whether anyone may run each command."""
    source = (ROOT / f"agent/programs/cli/main_{program}.c").read_text()
    rows = re.findall(r'\{"([a-z -]+)",\s*\w+,\s*(true|false),', source)
    return {name: flag == "true" for name, flag in rows}


def audit_list(name: str) -> set[str]:
    source = (ROOT / "agent/programs/cli/audit.c").read_text()
    [listed] = re.findall(rf"{name}\[\] = \{{(.*?)\}}", source, re.S)
    return set(re.findall(r'"(.+?)"', listed))


@pytest.mark.core
def test_only_reports_escape_the_audit() -> None:
    commands = table("mqha") | table("mqcli")
    exempt, audited = audit_list("REPORTS"), audit_list("UNPRIVILEGED")
    assert exempt and exempt | audited <= set(commands)
    exempt |= {name for name, for_anyone in commands.items() if for_anyone} - audited
    assert exempt == REPORTS


@pytest.mark.core
def test_no_native_command_takes_a_secret_as_an_argument() -> None:
    cli = ROOT / "agent/programs/cli"
    source = "".join((cli / name).read_text() for name in ("main_mqha.c", "parameters.h"))
    parameters = re.findall(r'\{(OPT_\w+),\s*(NULL|"[^"]+"),\s*"([^"]+)"', source)
    carriers = [each for each in parameters if re.search(SECRET_WORDS, " ".join(each), re.I)]
    assert carriers and [each for each in carriers if each[2] != "FILE"] == []


def last(node: Node, **wanted: object) -> dict[str, object]:
    """The newest record, once it has these values."""
    __tracebackhide__ = True
    return wait_for(f"a record with {wanted}",
                    lambda: json.loads(node.run("mqha audit --last 1 --json").stdout), 15,
                    until=lambda seen: seen and wanted.items() <= seen[0].items())[0]


def test_commands_leave_a_trail_without_secrets(pair: Pair) -> None:
    a, b = pair.nodes
    b.run(f"SUDO_USER=ann mqcli cleanha -m {QM}")
    record = last(b, program="mqcli", command="cleanha", arguments=f"-m {QM}", result="done", exit=0)
    assert (record["sudo_user"], record["node"], record["qm"]) == ("ann", b.host_name, QM)
    b.run("mqha status && mqha timing && mqha keys && mqha snapshot list && mqcli dsphakeys")
    b.run(f"echo 'dltmqm {QM}' | mqcli", check=False)
    assert "has not been ended" in last(b, command="dltmqm", result="refused", exit=Exit.REFUSED)["reason"]
    assert [each["command"] for each in json.loads(b.run("mqha audit --last 2 --json").stdout)] == \
        ["cleanha", "dltmqm"]

    # As a login does. A kernel without auditing has no login id.
    has_login = a.run("test -e /proc/self/loginuid", check=False).status == 0
    a.run(f"{'echo -n 1 >/proc/self/loginuid && ' * has_login}SUDO_USER=ann mqha password {QM}")
    last(a, command="password", **({"user": "daemon", "user_source": "login"} if has_login else
                                   {"user": "ann", "user_source": "sudo"}))
    refused(a, f"SUDO_USER=ann setpriv --reuid=nobody mqha stop {QM}", Exit.DENIED, "only root")
    last(a, command="stop", user="nobody", result="refused", exit=Exit.DENIED)

    hidden = [f"{secrets.token_hex(6)}-Zq-Wx_Vy" for _ in range(4)]
    refused(a, f"mqcli crthagrp -s {hidden[0]} -a {b.address('eth13')}", Exit.REFUSED)
    last(a, command="crthagrp", arguments=f"-s [removed] -a {b.address('eth13')}", result="refused")
    a.run(f"mqha pair {b.address('eth13')} {hidden[1]}", check=False)
    last(a, command="pair", arguments="[removed]", exit=Exit.USAGE)
    a.run(f"mqha create {SPARE} --standalone --size 64M --port {SPARE_PORT} "
          f"--env ONE={hidden[2]} --env-file -", stdin=f"TWO={hidden[3]}\n")
    assert "--env ONE=[removed] --env-file -" in last(a, command="create", result="done")["arguments"]
    assert f"TWO={hidden[3]}" in a.run(f"cat {config_path(a, 'run.conf')}").stdout

    # It waits for the lock, and so is killed before it has done anything.
    with a.start("flock /run/mqha/command.lock sh -c 'echo held; sleep 120'") as holder:
        await_output(holder, "held")
        with a.start(f"mqha clean {QM}"):
            last(a, command="clean", result="running")
        last(a, command="clean", result="interrupted", exit=None)

    assert re.search(rf"{a.host_name}  mqha clean {QM}  interrupted\n$", a.run(f"mqha audit {QM}").stdout)
    assert f"mqha create {SPARE}" in a.run(f"journalctl MQHA_COMMAND=create MQHA_QM={SPARE}").stdout
    logged = a.run("journalctl --all --output=json -t mqha -t mqcli").stdout
    assert [secret for secret in hidden if secret in logged] == []
