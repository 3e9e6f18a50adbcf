"""The public signatures, flags and table columns, against interface.txt. GXEBRIDGE_SNAPSHOT=write renews that file."""

import argparse
import dataclasses
import inspect
import os

from every_analysis import ANALYSES, plain_result
from places import TESTS

import gxebridge as gx
from gxebridge.cli.parser import build_parser
from gxebridge.report.catalogue import tables_of

SNAPSHOT = TESTS / "interface.txt"


def signature(function):
    """Without annotations, whose spelling depends on the versions of Python and pandas."""
    parameters = [p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()]
    return str(inspect.Signature([p for p in parameters if not p.name.startswith("_")]))


def python_lines(name, thing):
    if inspect.ismodule(thing):
        for member in sorted(thing.__all__):
            yield from python_lines(f"{name}.{member}", getattr(thing, member))
    elif inspect.isclass(thing) and issubclass(thing, BaseException):
        yield f"{name} < {', '.join(base.__name__ for base in thing.__bases__)}"
    elif inspect.isclass(thing):
        yield name + signature(thing)
        fields = {field.name for field in dataclasses.fields(thing)} if dataclasses.is_dataclass(thing) else set()
        for member in sorted(set(vars(thing)) - fields):
            if not member.startswith("_"):
                yield from python_lines(f"{name}.{member}", getattr(thing, member))
    else:
        yield name + (signature(thing) if inspect.isroutine(thing) and callable(thing) else "")


def returned_lines():
    """The classes that public functions return, without being public names themselves."""
    for function in (gx.MCMCglmm, gx.calibrate, gx.psych.principal, gx.psych.KMO, gx.psych.cortest_bartlett):
        yield from python_lines(f"{function.__name__}()", inspect.signature(function).return_annotation)
    yield from python_lines("simulate_bean()", inspect.signature(gx.examples.simulate_bean).return_annotation)


def flag(action):
    text = "/".join(action.option_strings) or action.metavar
    text += f" {{{','.join(action.choices)}}}" if action.choices else ""
    text += "" if action.default in (None, False, []) else f"={action.default}"
    return text + "!" * bool(action.required and action.option_strings)


def command_lines():
    (commands,) = (a for a in build_parser()._actions if isinstance(a, argparse._SubParsersAction))
    for name, parser in sorted(commands.choices.items()):
        yield f"gxebridge {name} {' '.join(flag(action) for action in parser._actions if action.dest != 'help')}"


def table_lines():
    for name in ANALYSES:
        for table, frame in plain_result(name, "pymc").tables.items():
            assert table in tables_of(name), "list it in the TABLES of its report"
            yield f"{name}.tables[{table!r}]: {', '.join(frame.columns)}"


def test_the_public_interface_is_unchanged():
    lines = [*python_lines("gx", gx), *returned_lines(), *command_lines(), *table_lines()]
    if os.environ.get("GXEBRIDGE_SNAPSHOT") == "write":
        SNAPSHOT.write_text("\n".join(lines) + "\n", encoding="utf-8")
    assert lines == SNAPSHOT.read_text(encoding="utf-8").splitlines()
