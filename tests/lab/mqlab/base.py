"""What every module needs: the error type, directories, and running or waiting with a deadline."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[3]
CACHE = Path(os.environ.get("MQHA_LAB_CACHE", "/var/cache/mqha-lab")).resolve()
RUNTIME = Path("/run/mqha-lab")
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

Arg = str | Path


class LabError(Exception):
    """A failure that is explained to the user in one message."""


class BootError(LabError):
    """A kernel could not be had, ended, or never got as far as taking commands."""


def say(text: str) -> None:
    print(f"lab: {text}", file=sys.stderr, flush=True)


def tail(text: str, lines: int = 30) -> str:
    return "\n".join(text.splitlines()[-lines:])


def run(*argv: Arg, stdin: str = "", timeout: float = 120, env: Mapping[str, str] | None = None,
        title: str = "") -> str:
    """Run a program of the host and return its output; a failure raises with the end of what it said."""
    words = [str(word) for word in argv]
    title = title or shlex.join(words)
    environment = {**os.environ, "PATH": PATH, "LC_ALL": "C.UTF-8", **(env or {})}
    try:
        done = subprocess.run(words, input=stdin, capture_output=True, text=True, errors="replace",
                              timeout=timeout, env=environment)
    except FileNotFoundError:
        raise LabError(f"{words[0]} is not installed; run tests/install-deps lab") from None
    except subprocess.TimeoutExpired:
        raise LabError(f"{title}: no end after {timeout:g} s") from None
    if done.returncode != 0:
        said = tail(done.stdout + done.stderr, 60)
        raise LabError(f"{title}: exit status {done.returncode}\n{said}")
    return done.stdout


def wait_until(what: str, holds: Callable[[], bool], timeout: float, interval: float = 0.05) -> None:
    deadline = time.monotonic() + timeout
    while not holds():
        if time.monotonic() > deadline:
            raise LabError(f"waited {timeout:g} s in vain for {what}")
        time.sleep(interval)
