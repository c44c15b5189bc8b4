"""Directories that are built once, named after their inputs, and never seen half-built."""

import fcntl
import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .base import CACHE, LabError, run, say, wait_until

BUILD_TIMEOUT = 3600


@contextmanager
def locked(path: Path, timeout: float, busy: str) -> Iterator[None]:
    """Hold an exclusive lock. If it is taken, say `busy` and wait; with no timeout, fail with it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        def take() -> bool:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            return True

        if not take():
            if not timeout:
                raise LabError(busy)
            say(f"{busy}; waiting")
            wait_until(str(path), take, timeout, interval=0.2)
        yield


def remove(*paths: Path) -> None:
    run("rm", "-rf", "--one-file-system", *paths, timeout=600)


def cached(kind: str, inputs: object, build: Callable[[Path], None]) -> Path:
    """The directory that `build` fills from `inputs`, whose repr is the key."""
    final = CACHE / f"{kind}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]}"
    if final.exists():
        return final
    with locked(CACHE / f"{kind}.lock", BUILD_TIMEOUT, f"another process is building {kind}"):
        if not final.exists():
            say(f"building {kind}, once, in {CACHE}")
            began = time.monotonic()
            partial = CACHE / f"{kind}.partial"
            remove(partial)
            partial.mkdir()
            build(partial)
            partial.rename(final)
            say(f"built {kind} in {time.monotonic() - began:.0f} s")
    return final
