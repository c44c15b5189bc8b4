"""Forming the HA group, with the product's own commands."""

import secrets
from collections.abc import Sequence

from .base import LabError, wait_until
from .machine import Machine

_TIMEOUT = 300


def both_online(dsphagrp: str) -> bool:
    return sum("Appliance" in line and line.split()[-1] == "Online" for line in dsphagrp.splitlines()) >= 2


def _online(node: Machine) -> bool:
    return both_online(node.run("mqcli dsphagrp", check=False).stdout)


def form(first: Machine, second: Machine) -> None:
    secret = secrets.token_hex(16)
    with second.start(f"mqcli prepareha -s {secret} -a {first.address('eth13')}") as waiting, \
            first.start(f"mqcli crthagrp -s {secret} -a {second.address('eth13')}") as creating:
        wait_until("the pairing to end", lambda: not (waiting.running and creating.running), _TIMEOUT)
        # The one that ended comes first: if it failed, the other would wait for it in vain.
        for job in sorted((creating, waiting), key=lambda job: job.running):
            job.wait(_TIMEOUT)
    for node in (first, second):
        try:
            wait_until(f"{node.name} to see the group online", lambda: _online(node), _TIMEOUT, 0.25)
        except LabError as error:
            seen = node.run("mqcli dsphagrp", check=False)
            raise LabError(f"{error}; dsphagrp says:\n{seen.stdout}{seen.stderr}") from None


def witness_addresses(witness: Machine) -> list[str]:
    return [witness.address(interface) for interface in witness.interfaces]


def join_witness(witness: Machine, node: Machine, addresses: Sequence[str] = ()) -> None:
    """Add the witness to the node's group, by default at its addresses on both heartbeat networks."""
    secret = f"{secrets.token_hex(16)}\n"
    with witness.start("mqha witness prepare --secret-file -", stdin=secret) as waiting:
        wait_until(f"{witness.name} to wait for the pair",
                   lambda: "Waiting up to" in waiting.stdout or not waiting.running, _TIMEOUT)
        if waiting.running:
            node.run(f"mqha witness add {','.join(addresses or witness_addresses(witness))} --secret-file -",
                     stdin=secret, timeout=_TIMEOUT)
        waiting.wait(_TIMEOUT)


def link_sites(far: Machine, node: Machine) -> None:
    """Link the node's site to the far one, over the WAN."""
    secret = f"{secrets.token_hex(16)}\n"
    with far.start("mqha dr prepare --secret-file -", stdin=secret) as waiting:
        wait_until(f"{far.name} to wait for the other site",
                   lambda: "Waiting up to" in waiting.stdout or not waiting.running, _TIMEOUT)
        if waiting.running:
            node.run(f"mqha dr link {far.address('wan')} --secret-file -", stdin=secret, timeout=_TIMEOUT)
        waiting.wait(_TIMEOUT)
