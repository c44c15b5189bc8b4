"""Following the manual: the commands come from its text, so it cannot drift from what is tested."""

import re
from collections.abc import Mapping
from contextlib import ExitStack

from mqlab.base import REPOSITORY
from mqlab.remote import Job

from .inventory import await_output
from .node import Node

GUIDE = "docs/guide.md"
PACKAGE_DIRECTORY = "/var/tmp/packages"

# The guests have no dnf, and rpm's database knows nothing of what they have installed.
_AS_IN_THE_LAB = [
    (r"^dnf install (?=\./)", "rpm --install --nodeps "),
    (r"^dnf install \w+$", "true"),
    (r"^dnf upgrade ", "rpm --freshen --nodeps "),
    (r"^dnf remove (?:--noautoremove )?", "rpm --erase --nodeps "),
    (r"^apt-get ", "DEBIAN_FRONTEND=noninteractive apt-get --yes "),
]


def blocks(page: str) -> list[tuple[str, str, str]]:
    """The heading, the language and the text of each code block. Those of commands have no language."""
    text = (REPOSITORY / page).read_text(encoding="utf-8")
    found, heading = [], ""
    for title, language, code in re.findall(r"^#+ ([^\n]+)|^```(\w*)\n(.*?)^```", text, re.M | re.S):
        heading = title or heading
        if code:
            found.append((heading, language, code))
    return found


def files(page: str) -> dict[str, str]:
    """The blocks whose first line is a comment with their path."""
    return dict(match.groups() for _, language, code in blocks(page)
                if language and (match := re.fullmatch(r"# (/\S+)\n(.*)", code, re.S)))


def steps(page: str, heading: str, kind: str, site: Mapping[str, str] = {}) -> list[tuple[str, str]]:
    """The prompt's letter, or "", and the command of each line in the code blocks under a heading.

    For `kind` "rpm", what follows "# or:" replaces its line. `site` has the lab's values for the examples'.
    """
    found = []
    for line in "".join(code for *where, code in blocks(page) if where == [heading, ""]).splitlines():
        [(prompt, command, comment)] = re.findall(r"^(?:(\w)# )?(.+?)(?: +# (.*))?$", line)
        if kind == "rpm" and comment.startswith("or: "):
            command = comment.removeprefix("or: ")
        for example, real in [*_AS_IN_THE_LAB, *((re.escape(word), site[word]) for word in site)]:
            command = re.sub(example, real, command)
        found.append((prompt, command))
    assert found, f"no commands under '{heading}' in {page}"
    return found


def follow(commands: list[tuple[str, str]], *nodes: Node, **prompts: Node) -> str:
    """Run each command on the node of its prompt, or else on all `nodes`, and return what they printed.

    A command that prints a secret is left waiting, and the next is given that secret.
    """
    printed = ""
    waiting: Job | None = None
    secret = ""
    with ExitStack() as jobs:
        for prompt, command in commands:
            for node in [prompts[prompt]] if prompt else nodes:
                job = jobs.enter_context(node.start(f"cd {PACKAGE_DIRECTORY} && {command}", secret))
                if re.search(r"\bprepare\b", command):
                    [secret] = re.findall(r"^ +(\w{32}\n)", await_output(job, "Waiting up to"), re.M)
                    waiting = job
                    continue
                printed += job.wait(300).stdout
                if waiting:
                    waiting.wait(300)
                waiting, secret = None, ""
    return printed
