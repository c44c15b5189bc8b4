"""Removes each safeguard from a copy of the product's source, and fails unless the simulation notices.

Usage: mutants.py BUILD [NAME...]; `make mutants` runs it once the simulation is built.
"""

import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

from table import OF_THE_MODEL, OTHERS, Edit

SCHEDULES = "2000"
DEADLINE_S = 300


def safeguards_of_the_model() -> set[str]:
    rows = re.findall(r'\] =\s+\{"([\w-]+)",\s+\d', Path("tests/model/safeguards.c").read_text())
    return set(rows) - {"none"}


def mutate(edits: list[Edit]) -> dict[str, str]:
    sources = {file: Path("agent", file).read_text() for file, _, _ in edits}
    for file, old, new in edits:
        sources[file], count = re.subn(r"\s+".join(map(re.escape, old.split())), new, sources[file])
        if count != 1:
            sys.exit(f"'{old}' occurs {count} times in agent/{file}; bring tests/mutants/table.py up to date")
    return sources


def build(directory: Path, sources: dict[str, str]) -> Path:
    def words(variable: str) -> list[str]:
        return shlex.split(os.environ[variable])

    directory.mkdir(parents=True, exist_ok=True)
    objects = words("SIM_OBJECTS")
    for file, text in sources.items():
        source = directory / Path(file).name
        source.write_text(text)
        [index] = [i for i, path in enumerate(objects) if path.endswith("/agent/" + file[:-1] + "o")]
        objects[index] = str(source.with_suffix(".o"))
        subprocess.run([*words("SIM_COMPILE"), "-w", "-c", "-o", objects[index], source], check=True)
    subprocess.run([*words("SIM_LINK"), "-o", directory / "sim", *objects, *words("SIM_LIBS")], check=True)
    return directory / "sim"


def failure_of(program: Path) -> str:
    """The first thing that the simulation finds wrong, or "" if it passes. A crash is no finding."""
    for arguments in (["--cases"], ["--schedules", SCHEDULES]):
        run = subprocess.run([program, *arguments], capture_output=True, text=True, timeout=DEADLINE_S)
        for failure in re.findall(r"^FAILED: (--.*)", run.stdout, re.M):
            if "crashed" not in failure:
                return str(failure)
    return ""


def main() -> int:
    began = time.monotonic()
    root, names = Path(sys.argv[1]), sys.argv[2:]
    mutants = OF_THE_MODEL | OTHERS
    if differing := safeguards_of_the_model() ^ set(OF_THE_MODEL):
        sys.exit(f"the model and tests/mutants/table.py differ in: {', '.join(sorted(differing))}")
    if unknown := set(names) - set(mutants):
        sys.exit(f"there is no mutant {', '.join(sorted(unknown))}; choose from: {', '.join(mutants)}")
    sources = {name: mutate(mutants[name]) for name in names or mutants}
    if failure := failure_of(root / "tests/sim"):
        sys.exit(f"the simulation fails without any mutant: {failure}")
    survivors = 0
    for name, files in sources.items():
        failure = failure_of(build(root / "mutants" / name, files))
        survivors += not failure
        print(f"{'caught' if failure else 'SURVIVED':9}{name:21}{failure}", flush=True)
    print(f"{len(sources)} mutants, {len(sources.keys() & OF_THE_MODEL.keys())} of them from the model, "
          f"in {time.monotonic() - began:.0f} s")
    print(f"{len(sources) - survivors} passed, {survivors} failed")
    return bool(survivors)


if __name__ == "__main__":
    sys.exit(main())
