"""`help()` is enough to call anything public: its docstring is whole, and its example runs."""

import doctest
import inspect
import re
from functools import cached_property

import deserves
import numpy as np
import pandas as pd
import pytest
from places import TESTS

import gxebridge as gx

NEEDS_R = {"gx.r_data", "gx.run_script"}


def members(name, thing):
    """The functions, classes, methods and properties under a public name."""
    if inspect.ismodule(thing):
        for member in thing.__all__:
            yield from members(f"{name}.{member}", getattr(thing, member))
    elif callable(thing) or isinstance(thing, property | cached_property):
        yield name, thing
    if inspect.isclass(thing):
        for member in vars(thing):
            if not member.startswith("_"):
                yield from members(f"{name}.{member}", getattr(thing, member))


PUBLIC = dict(members("gx", gx))
SIMULATED = inspect.signature(gx.examples.simulate_bean).return_annotation
PUBLIC.update(members(SIMULATED.__name__, SIMULATED))
CALLABLE = [name for name, thing in PUBLIC.items() if callable(thing)]


def faults(thing):
    text = inspect.getdoc(thing) or ""
    _, *parts = re.split(r"(?m)^(\w+)\n-{3,}\n", text)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    if not any(not example.options.get(doctest.SKIP) for example in doctest.DocTestParser().get_examples(text)):
        yield "no example that runs"
    if inspect.isclass(thing) and issubclass(thing, BaseException):
        return
    signature = inspect.signature(thing)
    taken = {name for name in signature.parameters if name != "self" and not name.startswith("_")}
    entries = sections.get("Parameters") or sections.get("Attributes", "")
    described = {name for line in re.findall(r"(?m)^(\S.*)\n +\S", entries) for name in line.split(", ")}
    yield from (f"{name} is not described" for name in sorted(taken - described))
    yield from (f"{name} is no parameter" for name in sorted(described - taken))
    if not inspect.isclass(thing) and signature.return_annotation is not None and "Returns" not in sections:
        yield "no Returns"


def test_every_docstring_is_whole():
    inherited = {f"gx.MixedFit.{name}" for name in vars(gx.Fit)}
    assert [name for name, thing in PUBLIC.items() if not inspect.getdoc(thing) and name not in inherited] == []
    assert [f"{name}: {fault}" for name in CALLABLE for fault in faults(PUBLIC[name])] == []


def test_a_bare_docstring_is_caught():
    def double(x) -> int:
        """Twice x."""

    assert list(faults(double)) == ["no example that runs", "x is not described", "no Returns"]


@deserves.ONE_VALUE_PER_CELL
@deserves.warning("The factors explain all of")
@deserves.warning("no genotype × environment interaction was detected")
@pytest.mark.parametrize("name", [pytest.param(n, marks=pytest.mark.r) if n in NEEDS_R else n for n in CALLABLE])
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"gx": gx, "np": np, "pd": pd}
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), names, name, None, None)
    report = []
    outcome = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(example, out=report.append)
    assert not outcome.failed, "".join(report)


def test_the_reference_lists_every_public_name():
    page = (TESTS.parent / "docs" / "api.md").read_text(encoding="utf-8")
    assert set(re.findall(r"(?m)^::: gxebridge\.(\w+)$", page)) == set(gx.__all__) - {"__version__"}
