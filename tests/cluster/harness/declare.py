"""Running `mqha ensure`, on a node or a box."""

import itertools
import json
from collections.abc import Callable, Iterator
from typing import Any


def ensure(node: Any, text: str, options: str = "") -> Any:
    """What it says with --json."""
    return json.loads(node.run(f"mqha ensure - --json {options}", stdin=text, timeout=900).stdout)


def killed_at_each_line(node: Any, text: str, reset: Callable[[], Any], options: str = "") -> Iterator[str]:
    """After `reset`, kill a run at its first line, then at its second, and so on. Gives what each said."""
    node.run("cat >/run/killed.conf", stdin=text)
    for lines in itertools.count(1):
        reset()
        said = node.run(f"exec 3< <(exec mqha ensure /run/killed.conf {options} 2>&1); "
                        f'for n in $(seq {lines}); do read -r line <&3; echo "$line"; done; kill -KILL $!',
                        check=False, timeout=900).stdout
        assert "mqha ensure:" not in said, said
        yield said
        if "All steps are done" in said:
            return
