"""Every notice that mqha can give is expected by some scenario. This needs no lab."""

import ast
import re
from pathlib import Path

import pytest

HERE = Path(__file__).parent
CATALOGUE = HERE.parents[1] / "agent/core/catalogue.c"

pytestmark = pytest.mark.core


def expected_in(source):
    """The ids that calls of `expect` wait for, as written. Those that they merely allow do not count."""
    words = set()
    for call in ast.walk(ast.parse(source)):
        if isinstance(call, ast.Call) and getattr(call.func, "attr", None) == "expect":
            lists = call.args[1:2] + [keyword.value for keyword in call.keywords if keyword.arg == "expected"]
            for part in (part for written in lists for part in ast.walk(written)):
                if isinstance(part, ast.Constant) and isinstance(part.value, str):
                    words.update(part.value.replace(";", " ").split())
    return words


def test_every_notice_has_a_scenario():
    catalogued = re.findall(r'"((?:AMQ|MQHA)(\d{4})[A-Z])"', CATALOGUE.read_text())
    expected = set().union(*(expected_in(path.read_text()) for path in HERE.glob("test_*.py")))
    assert catalogued
    assert [whole for whole, digits in catalogued if not {whole, digits} & expected] == []


def test_an_allowed_notice_does_not_count():
    source = 'mark.expect(a, "3904; MQHA1001S", allow="3905"); mark.expect(b, "3906", "3907")'
    assert expected_in(source) == {"3904", "MQHA1001S", "3906"}
