"""The one lab that a test run shares, and when it is replaced."""

import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from mqlab import firewall, lab, selinux
from mqlab.base import LabError
from mqlab.lab import Lab
from mqlab.state import Options

from .pair import Pair


class Rig:
    """Boots a lab when a scenario first asks for one. With MQHA_LAB_REUSE=1 it adopts a running one.

    Its user must hold `lab.claimed()`.
    """

    def __init__(self) -> None:
        self._reuse = os.environ.get("MQHA_LAB_REUSE") == "1"
        self.firewalled = self.usually_firewalled = os.environ.get("MQHA_LAB_FIREWALL") != "0"
        self._defaults = Options(release=os.environ.get("MQHA_LAB_RELEASE", Options.release),
                                 hypervisor=os.environ.get("MQHA_LAB_HYPERVISOR"), transient=not self._reuse)
        if not self._reuse:
            lab.down_if_demo()
            lab.down_if_abandoned()
        if lab.is_running():
            if not self._reuse:
                raise LabError("one lab runs at a time, and one is up already: "
                               "remove it with `tests/lab/lab down`, or set MQHA_LAB_REUSE=1")
            self._defaults = replace(Lab.find().state.options, unpaired=False, bare=False, commit=None)

    def close(self) -> None:
        firewall.turn_off()
        if not self._reuse:
            lab.down()

    @staticmethod
    def _current() -> Pair | None:
        try:
            return Pair(Lab.find())
        except LabError:
            return None

    @staticmethod
    def _boot(options: Options) -> Pair:
        lab.down()
        return Pair(Lab.up(options))

    def _guard(self, pair: Pair) -> Pair:
        if not self.firewalled or pair.lab.state.options.bare:
            firewall.turn_off()
        elif not firewall.is_on():
            firewall.turn_on(pair.lab.nodes)
        return pair

    def baseline(self, **choices: Any) -> Pair:
        """A pair in the baseline state, on the running lab if that will do."""
        options = replace(self._defaults, **choices)
        pair = self._current()
        if pair and not pair.spoiled and pair.lab.state.options == options:
            try:
                pair.restore()
                return self._guard(pair)
            except (LabError, AssertionError) as error:
                warnings.warn(f"booting a fresh lab, since the baseline did not come back: {error}")
        pair = self._guard(self._boot(options))
        pair.restore()
        return pair

    def unpaired(self, **choices: Any) -> Pair:
        """Two nodes from the factory."""
        return self._guard(self._boot(replace(self._defaults, unpaired=True, **choices)))

    def denials(self) -> list[str]:
        """Those of this lab so far. A scenario that has one fails, and the next gets a fresh lab."""
        pair = self._current()
        if not pair or not pair.lab.state.options.enforcing:
            return []
        return [line for node in pair.lab.nodes for line in selinux.denials(node.console)]

    def after_failure(self, directory: Path) -> None:
        """Keep the evidence, and let no other scenario inherit the damage."""
        if pair := self._current():
            pair.spoil()
            for node in pair.lab.nodes:
                node.release_disks()
                if node.paused:
                    node.unpause()
            pair.lab.collect_logs(directory)
