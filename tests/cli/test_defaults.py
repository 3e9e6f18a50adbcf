"""A function owns its defaults. Its flags have none, and their help tells the truth about them."""

import inspect
import re

import pytest
from every_analysis import ANALYSES

import gxebridge as gx
from gxebridge.cli.parser import build_parser

pytestmark = pytest.mark.quick

STATED = re.compile(r"default: ([\w.]+)$|\(([\d.]+)\)$")


@pytest.mark.parametrize("name", [*ANALYSES, "plan", "nitrogen_indices", "crosscheck"])
def test_a_flag_has_its_functions_default(name):
    (commands,) = (action for action in build_parser()._actions if action.dest == "command")
    parameters = inspect.signature(getattr(gx, name)).parameters
    flags = [flag for flag in commands.choices[name]._actions if flag.dest in parameters]
    assert flags
    for flag in flags:
        assert flag.default in (None, []), flag.dest
        stated = STATED.search(flag.help)
        default = parameters[flag.dest].default
        if stated and default is not None:
            assert (stated[1] or stated[2]) == str(default), flag.dest
