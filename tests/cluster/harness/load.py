"""Clients that write numbered messages, and the oracle that judges what became of them."""

import itertools
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import redis

from mqlab import network
from mqlab.base import LabError

from .baseline import FLOATING, PORT
from .node import Node
from .waiting import wait_for

_PAGE = 2000


class BrokerError(LabError):
    """A broker could not be reached, did not answer in time, or refused."""


class Client:
    """One connection, and so one broker process: it never reconnects by itself."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def call(self, *words: object) -> Any:
        self._connection.send_command(*words)
        return self._connection.read_response()

    def run_id(self) -> str:
        return str(self.call("INFO", "server")).partition("run_id:")[2].split()[0]

    def append(self, key: str, number: int) -> None:
        """Return once it is acknowledged."""
        self.call("XADD", key, "*", "n", number)

    def numbers(self, key: str) -> set[int]:
        numbers: set[int] = set()
        start = "-"
        while True:
            page = self.call("XRANGE", key, start, "+", "COUNT", _PAGE)
            numbers.update(int(fields[1]) for _, fields in page)
            if len(page) < _PAGE:
                return numbers
            start = f"({page[-1][0]}"

    def fill(self, key: str, count: int, body: str) -> None:
        self.call("EVAL", "for i = 1, ARGV[1] do redis.call('XADD', KEYS[1], '*', 'n', ARGV[2]) end",
                  1, key, count, body)

    def discard(self, key: str) -> None:
        self.call("DEL", key)


@contextmanager
def connect(address: str, port: int = PORT, timeout: float = 5,
            connect_timeout: float = 1, password: str | None = None, within: Any = None) -> Iterator[Client]:
    """A connection from the clients' network. Any failure in the block is raised as BrokerError."""
    connection = redis.Connection(host=address, port=port, socket_timeout=timeout, password=password,
                                  socket_connect_timeout=connect_timeout, decode_responses=True)
    try:
        with network.entered(within) if within else network.entered():
            connection.connect()
        yield Client(connection)
    except (redis.RedisError, OSError) as error:
        raise BrokerError(f"{address}:{port}: {error}") from None
    finally:
        connection.disconnect()


@dataclass(frozen=True)
class Ack:
    """One acknowledged message. Times are `time.monotonic()`; `broker` is the process's run id."""

    number: int
    sent: float
    acked: float
    broker: str
    address: str


def interleaved(acks: Sequence[Ack]) -> list[tuple[str, str]]:
    """The pairs of brokers of which neither can have finished acknowledging before the other began.

    A broker acknowledged at some time between `sent` and `acked`, so a late reply alone proves nothing.
    """
    began: dict[str, float] = {}
    ended: dict[str, float] = {}
    for ack in acks:
        began[ack.broker] = min(ack.acked, began.get(ack.broker, ack.acked))
        ended[ack.broker] = max(ack.sent, ended.get(ack.broker, ack.sent))
    return [(one, other) for one, other in itertools.combinations(began, 2)
            if began[one] < ended[other] and began[other] < ended[one]]


class Load:
    """A context manager that writes to a stream of its own, from the first acknowledgement on.

    One writer uses `address`, and one more each node (or address) in `also`, which catches a broker that
    acknowledges without the floating address. Each sends `rate` messages a second, gives a reply `timeout`
    seconds and a connection `dial` seconds before it tries again, and ends by itself after `limit` seconds.
    Leaving the block stops them, reads the stream once more, so that `lost()` still answers, and deletes it.
    For another broker than Valkey, `connector` is one of `harness.brokers`.
    """

    def __init__(self, address: str = FLOATING, port: int = PORT, *, also: Sequence[Node | str] = (),
                 rate: float = 50, timeout: float = 0.5, dial: float = 0.1, limit: float = 600,
                 connector: Callable[..., Any] = connect) -> None:
        self._connect = connector
        self.address = address
        self.port = port
        self.key = f"load_{uuid.uuid4().hex}"
        self._period = 1 / rate
        self._timeout = timeout
        self._dial = dial
        self._limit = limit
        self._acks: list[Ack] = []
        self._numbers = itertools.count(1)
        self._errors: dict[str, str] = {}
        self._stopping = threading.Event()
        self._end = 0.0
        self._left = False
        self._final: set[int] | None = None
        self._writers = [threading.Thread(target=self._write, args=[target], daemon=True)
                         for target in [address, *map(self._address_of, also)]]

    def __enter__(self) -> "Load":
        self._end = time.monotonic() + self._limit
        for writer in self._writers:
            writer.start()
        try:
            self.wait_progress()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
        with suppress(LabError), self._connect(self.address, self.port) as client:
            self._final = client.numbers(self.key)
            client.discard(self.key)
        self._left = True

    def _address_of(self, where: Node | str | None) -> str:
        return where.address() if isinstance(where, Node) else where or self.address

    @property
    def writing(self) -> bool:
        return not self._stopping.is_set() and time.monotonic() < self._end

    def _write(self, address: str) -> None:
        while self.writing:
            try:
                with self._connect(address, self.port, self._timeout, self._dial) as client:
                    broker = client.run_id()
                    while self.writing:
                        number, sent = next(self._numbers), time.monotonic()
                        client.append(self.key, number)
                        self._acks.append(Ack(number, sent, time.monotonic(), broker, address))
                        self._stopping.wait(sent + self._period - time.monotonic())
            except LabError as error:
                self._errors[address] = str(error)
                self._stopping.wait(self._dial / 5 if address == self.address else self._dial)

    def stop(self) -> None:
        """Stop writing, and keep the stream."""
        self._end = min(self._end, time.monotonic())
        self._stopping.set()
        for writer in self._writers:
            writer.join(5 + 3 * self._timeout)

    @property
    def acked(self) -> list[Ack]:
        """Every acknowledgement so far, of all writers."""
        return list(self._acks)

    def wait_progress(self, timeout: float = 60, *, at: Node | str | None = None, count: int = 5) -> None:
        """Wait until `count` messages sent from now on are acknowledged at the main address, or `at`."""
        __tracebackhide__ = True
        address, now, first = self._address_of(at), time.monotonic(), len(self._acks)

        def progress() -> dict[str, Any]:
            return {"new": sum(ack.sent >= now and ack.address == address for ack in self._acks[first:]),
                    "writing": self.writing, "last error": self._errors.get(address)}

        wait_for(f"acknowledgements at {address}", progress, timeout,
                 until=lambda seen: seen["new"] >= count, interval=0.02)

    def outage(self) -> float:
        """The longest gap in seconds between acknowledgements at the main address, an open one included."""
        times = [ack.acked for ack in self.acked if ack.address == self.address]
        times.append(min(time.monotonic(), self._end))
        return max(later - earlier for earlier, later in itertools.pairwise(times))

    def lost(self, address: Node | str | None = None, timeout: float = 60) -> list[int]:
        """The acknowledged numbers that the broker at the main address, or at this one, does not have."""
        __tracebackhide__ = True
        target = self._address_of(address)
        acked = {ack.number for ack in self.acked}
        if self._left:
            assert self._final is not None and target == self.address, \
                f"the stream at {target} was not read before the Load ended; ask inside its block"
            return sorted(acked - self._final)

        def stored() -> set[int]:
            with self._connect(target, self.port) as client:
                return client.numbers(self.key)

        return sorted(acked - wait_for(f"the stream at {target}", stored, timeout, until=lambda _: True))

    def assert_nothing_lost(self, address: Node | str | None = None) -> None:
        """Every acknowledged number is in the surviving copy."""
        __tracebackhide__ = True
        lost = self.lost(address)
        assert not lost, f"{len(lost)} of {len(self._acks)} acknowledged messages are lost: {lost[:20]}"

    def assert_one_writer(self) -> None:
        """No two broker processes were acknowledging during the same period."""
        __tracebackhide__ = True
        acks = self.acked

        def period(broker: str) -> str:
            own = [ack for ack in acks if ack.broker == broker]
            return (f"{broker[:8]} at {', '.join(sorted({ack.address for ack in own}))} from "
                    f"{own[0].acked - acks[0].sent:.2f} s to {own[-1].acked - acks[0].sent:.2f} s")

        both = [f"{period(one)} and {period(other)}" for one, other in interleaved(acks)]
        assert not both, f"two brokers acknowledged at once: {'; '.join(both)}"
