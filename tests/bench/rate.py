"""Clients that write as fast as the broker syncs."""

import time
from concurrent.futures import ThreadPoolExecutor

from harness.load import connect

WRITERS = 4
PAYLOAD = "x" * 200


def write_rate(address, port, going_on):
    """Acknowledged messages a second, for as long as `going_on()` holds."""
    def write(number):
        count = 0
        with connect(address, port, timeout=60) as client:
            while going_on():
                client.call("XADD", f"rate:{number}", "MAXLEN", "~", 100, "*", "n", PAYLOAD)
                count += 1
        return count

    began = time.monotonic()
    with ThreadPoolExecutor(WRITERS) as pool:
        return sum(pool.map(write, range(WRITERS))) / (time.monotonic() - began)


def for_seconds(seconds):
    end = time.monotonic() + seconds
    return lambda: time.monotonic() < end
