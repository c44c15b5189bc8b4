"""The oracle's last rule, from the client's side: clients are served in time, or status says why not."""

import itertools
import json
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import kernel
from faults import Fault
from harness import QM, LabError, Load, Node, Pair
from harness.load import connect
from harness.stalls import SERVED_WITHIN_SECONDS

_INTERVAL = 0.1
_ASK_INTERVAL = 0.5
# Asking costs the nodes processor time, so they are left alone during an ordinary takeover.
_ASK_AFTER_SECONDS = 3


def _harmless(fault: Fault, others: Sequence[Fault]) -> bool:
    """It takes away nothing that a node needs to prove its copy current, or to be allowed to write."""
    if not fault.mild or fault.of_witness:
        return False
    if fault.links:  # one heartbeat link, and the second does as well
        return not any(other.links or other.of_witness for other in others)
    return bool(fault.pair.witness) or not fault.may_not_confirm


def owed(faults: Sequence[Fault]) -> bool:
    """Whether, after these faults, a healthy node with room can surely prove its copy current and may write.

    Both copies are current when an episode begins on A. Any fault but a mild one may leave a single current
    copy, or a single way to prove it, until the pair is in sync again. So a second fault leaves service owed
    only if one of the two is harmless, both are mild, or both spare A and its way to the witness.
    """
    if not all(fault.leaves_service for fault in faults):
        return False
    harmful = [fault for fault in faults if not _harmless(fault, [f for f in faults if f is not fault])]
    if len(harmful) <= 1 or all(fault.mild for fault in harmful):
        return True
    return all(fault.confined and fault.node is fault.pair.b and
               (fault.pair.witness or not fault.may_not_confirm) for fault in harmful)


def admitted(answers: Sequence[Any]) -> bool:
    """By the `clients` of each node that answered. A node may be unable to tell while the other is away."""
    if any(answer["served"] for answer in answers):
        return False
    return len(answers) < 2 or any(answer["served"] is False and answer["reason"] for answer in answers)


class Watch:
    """Watches the load from a thread. Each strike and each mending starts the allowance anew."""

    def __init__(self, pair: Pair, load: Load) -> None:
        self._pair, self._load = pair, load
        self._lock = threading.Lock()
        self._ending = threading.Event()
        self._threads = [threading.Thread(target=job, daemon=True) for job in (self._run, self._be_patient)]
        self._served_slowly_at = 0.0
        self._violation = ""
        self.expect(True)

    def __enter__(self) -> "Watch":
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._ending.set()
        for thread in self._threads:
            thread.join(30)

    def expect(self, served: bool, mended: bool = False) -> None:
        """From now on. Once all is `mended`, service is also owed from when DRBD is in sync."""
        with self._lock:
            self._owed, self._mended = served, mended
            self._since = self._admitted_at = time.monotonic()

    def check(self) -> None:
        assert not self._violation, self._violation
        assert all(thread.is_alive() for thread in self._threads), "the watch on the clients has failed"

    def await_verdict(self) -> None:
        """Until clients are served, or need not be and status has told the truth."""
        began = time.monotonic()
        while self._last_served() < began and (self._owed or self._last_truthful() < began):
            self.check()
            time.sleep(_INTERVAL)

    def _last_served(self) -> float:
        return next(ack.sent for ack in reversed(self._load.acked) if ack.address == self._load.address)

    def _last_truthful(self) -> float:
        return max(self._admitted_at, self._served_slowly_at)

    def _unserved(self) -> bool:
        return time.monotonic() - self._last_served() >= _ASK_AFTER_SECONDS

    def _be_patient(self) -> None:
        """The load gives up sooner than a slow disk answers. Status may say served if waiting helps."""
        load = self._load
        while not self._ending.wait(_ASK_INTERVAL):
            if load.writing and self._unserved():
                with suppress(LabError), connect(load.address, load.port, SERVED_WITHIN_SECONDS) as client:
                    sent = time.monotonic()
                    client.append(load.key, 0)
                    self._served_slowly_at = sent

    def _ask(self, node: Node) -> Any:
        with suppress(LabError):
            if kernel.answers(node):
                return json.loads(node.run(f"mqha status {QM} --json", timeout=5).stdout)["clients"]
        return None

    def _in_sync(self) -> bool:
        with suppress(LabError):
            return all(kernel.answers(node) and kernel.in_sync(kernel.state(node))
                       for node in self._pair.nodes)
        return False

    def _run(self) -> None:
        while not self._violation and not self._ending.wait(_ASK_INTERVAL):
            if self._unserved():
                self._look()

    def _look(self) -> None:
        since = self._since
        in_sync = self._mended and not self._owed and self._in_sync()
        said = {node: answer for node, answer in kernel.on_both(self._pair, self._ask).items() if answer}
        with self._lock:
            now, served = time.monotonic(), self._last_served()
            if in_sync and since == self._since:
                self._owed, self._since = True, now
            if admitted(list(said.values())):
                self._admitted_at = now
            if self._owed and now - max(served, self._since) > SERVED_WITHIN_SECONDS:
                self._violation = "a healthy node could serve, and clients were not served"
            elif now - max(served, self._last_truthful()) > SERVED_WITHIN_SECONDS:
                self._violation = "status did not say that clients were not served"
            if self._violation:
                self._violation += f" for {SERVED_WITHIN_SECONDS} s; the nodes say {said}"


def longest_outage(load: Load, after: float, until: float) -> float:
    """Of the gaps between acknowledgements at the floating address that ended in this time."""
    times = [ack.acked for ack in load.acked if ack.address == load.address]
    return max((end - start for start, end in itertools.pairwise(times) if after < end <= until), default=0)
