"""Building mqha from the working tree or a commit, in the guest's own tree, and copying it to nodes."""

import base64
import hashlib
import json
import os
import re
import stat
from pathlib import Path
from typing import Any

from . import debian
from .base import CACHE, REPOSITORY, Arg, LabError, run
from .cache import cached, locked, remove
from .image import CONFIG_FILE

Files = dict[str, dict[str, Any]]

_SKIPPED = ["/.git", "/build", "__pycache__", ".mypy_cache", ".pytest_cache"]
_MAKE = "cd /build/src && make -j2 {0} && make install {0} DESTDIR=/build/stage".format(
    "BUILD=/build/out PREFIX=/usr")


def _describe(path: Path) -> dict[str, Any]:
    mode = stat.S_IMODE(path.lstat().st_mode)
    if path.is_symlink():
        return {"kind": "link", "data": os.readlink(path)}
    if path.is_dir():
        return {"kind": "directory", "mode": mode}
    return {"kind": "file", "mode": mode, "data": base64.b64encode(path.read_bytes()).decode()}


def version() -> str:
    return str(re.findall(r"^VERSION = (.+)", (REPOSITORY / "Makefile").read_text(), re.M)[0])


def work_directory(release: str) -> Path:
    return CACHE / f"build-{debian.guest_tree(release).name}"


def copy_source(target: Path) -> None:
    # By content and without times: a changed file is then always newer than its object.
    run("rsync", "-rlp", "--checksum", "--delete", *(f"--exclude={name}" for name in _SKIPPED),
        f"{REPOSITORY}/", target)


def _make(release: str, work: Path) -> None:
    """Build work/src, and install it in work/stage."""
    remove(work / "stage")
    clean = ["env", "-i", "PATH=/usr/sbin:/usr/bin", "LC_ALL=C.UTF-8"]
    run(*debian.chroot(debian.guest_tree(release), [*clean, "sh", "-c", _MAKE], [(work, "/build")]),
        timeout=900, title=f"building mqha for {release}")


def _staged(work: Path) -> Files:
    stage = work / "stage"
    files = {f"/{path.relative_to(stage)}": _describe(path) for path in sorted(stage.rglob("*"))}
    files.pop(CONFIG_FILE, None)
    return files


def build(release: str) -> Files:
    """Build incrementally and return what `make install` installs, by path, parents first."""
    work = work_directory(release)
    with locked(work / "lock", 900, "another process is building mqha"):
        copy_source(work / "src")
        _make(release, work)
        return _staged(work)


def _git(*words: Arg) -> str:
    # Named outright, so that a tarball which lies inside some other repository has no history.
    return run("git", f"--git-dir={REPOSITORY}/.git", *words)


def find_commit(name: str) -> str | None:
    """Its whole hash. None if the history lacks it, or if there is no history or no git."""
    try:
        return _git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}").strip()
    except LabError:
        return None


def build_commit(release: str, name: str) -> Files:
    """As `build`, from a commit in the history. Each commit is built once."""
    commit = find_commit(name) or ""
    if not commit:
        raise LabError(f"the git history of {REPOSITORY} has no commit '{name}'; use a clone that has it")

    def make(work: Path) -> None:
        _git("archive", "--prefix=src/", f"--output={work}/src.tar", commit)
        run("tar", "-C", work, "-xf", work / "src.tar")
        _make(release, work)
        remove(work / "src.tar", work / "src", work / "out")

    return _staged(cached(f"commit-{release}", (debian.guest_tree(release).name, commit, _MAKE), make))


def daemons(files: Files) -> list[str]:
    """The services that a package upgrade restarts if they run. A template's instances run brokers."""
    return [Path(path).name for path, file in files.items()
            if path.endswith(".service") and "@" not in path and file["kind"] == "file"
            and b"\nRestart=always\n" in base64.b64decode(file["data"])]


def manifest(files: Files) -> dict[str, str]:
    return {path: hashlib.sha256(json.dumps(file).encode()).hexdigest()
            for path, file in files.items() if file["kind"] != "directory"}


def changes(files: Files, installed: dict[str, str]) -> list[dict[str, Any]]:
    """What to send to a node that has the manifest `installed`."""
    wanted = manifest(files)
    gone = [{"path": path, "kind": "absent"} for path in installed if path not in wanted]
    return gone + [{"path": path, **file} for path, file in files.items()
                   if path not in wanted or wanted[path] != installed.get(path)]
