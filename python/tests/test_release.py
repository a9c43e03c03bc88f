"""Every name and argument of each release is still there."""

import inspect
import math
from inspect import Parameter
from operator import attrgetter

import pytest
from support import ROOT

import cuvio

RELEASED = [
    line for path in ROOT.glob("tests/release/*/python.txt") for line in path.read_text().splitlines()
]
assert RELEASED


def positional(parameters: dict[str, Parameter]) -> list[str]:
    return [name for name, each in parameters.items() if each.kind <= Parameter.POSITIONAL_OR_KEYWORD]


@pytest.mark.parametrize("line", RELEASED, ids=lambda line: line.partition("(")[0])
def test_a_released_name_takes_the_same_calls(line: str) -> None:
    name, is_callable, arguments = line.partition("(")
    found = attrgetter(name)(cuvio)
    assert name == "__version__" or name.partition(".")[0] in cuvio.__all__
    if not is_callable:
        return
    then = dict(inspect.signature(eval(f"lambda {arguments[:-1]}: None", {"inf": math.inf})).parameters)
    now = {
        each.name: each.replace(annotation=each.empty)
        for each in inspect.signature(found).parameters.values()
    }
    assert {name: now.get(name) for name in then} == then
    assert positional(now)[: len(positional(then))] == positional(then)
    assert all(now[name].default is not Parameter.empty for name in now.keys() - then.keys())
