"""Calls that stand alone, and change the state of the session."""

from collections.abc import Callable
from pathlib import Path

from gxebridge.models.rsyntax import Call
from gxebridge.scripts.translate.calls import Arguments, name_of
from gxebridge.scripts.translate.context import Context
from gxebridge.scripts.translate.effects import Effects
from gxebridge.scripts.translate.expressions import PACKAGES
from gxebridge.scripts.translate.python_code import Lines
from gxebridge.scripts.translate.rules.saved import DATA_SETS, data_set, load
from gxebridge.scripts.translate.values import Untranslatable

_MASK_NOTHING = {"ape", "tidyverse", "lattice", "ggplot2", "bayesplot", "rstan", "loo", "knitr"}  # that we translate


def _set_seed(context: Context, node: Call) -> Lines:
    if len(node.arguments) != 1:
        raise Untranslatable("set.seed() is covered only with R's usual generator")
    seed = context.value(node.arguments[0]).expect("scalar")
    context.seeded = True
    context.seed = "r_seed" if seed.constant is None else seed.code
    context.trace.steers = True
    if context.one_stream:
        return [f"r_set_seed({seed.code})"]
    return [f"r_seed = {seed.code}"] if seed.constant is None else []


def _library(context: Context, node: Call) -> Lines:
    given = Arguments.of(node, ("package", "...", "character.only"), context)
    if "character.only" in given or name_of(given.node("package")) not in {*PACKAGES, *_MASK_NOTHING}:
        raise Untranslatable("gxebridge does not mirror that package")
    return []


def _options(context: Context, node: Call) -> Lines:
    if Effects(node, {}).changes_fits:
        raise Untranslatable("that option may change R's results")
    return []


def _data(context: Context, node: Call) -> Lines:
    given = Arguments.of(node, ("...", "package"), context)
    stated = given.constant("package", None)
    lines = []
    for key, item in given.dot_nodes():
        name = name_of(item)
        package = stated or DATA_SETS.get(name)
        if key or not isinstance(package, str):
            raise Untranslatable(f"data() needs the package of {name}")
        lines.append(context.define(name, data_set(name, package)))
    return lines


def _setwd(context: Context, node: Call) -> Lines:
    folder = Arguments.of(node, ("dir",), context)["dir"].expect("scalar")
    context.trace.steers = True
    if isinstance(folder.known, str):
        moved = [start / folder.known.replace("~/", f"{Path.home()}/", 1) for start in context.folders]
        context.folders = (*moved, *context.folders)[:8]
    return [f"os.chdir(os.path.expanduser({folder.code}))"]


def _quit(context: Context, node: Call) -> Lines:
    status = Arguments.of(node, ("save", "status"), context).get("status")
    context.trace.steers = True
    return [f"raise SystemExit({status.whole})" if status else "raise SystemExit"]


def _nothing(context: Context, node: Call) -> Lines:
    return []


COMMANDS: dict[str, Callable[[Context, Call], Lines]] = {
    "set.seed": _set_seed,
    "library": _library,
    "require": _library,
    "options": _options,
    "data": _data,
    "load": load,
    "setwd": _setwd,
    "quit": _quit,
    "q": _quit,
    "rm": _nothing,
    "gc": _nothing,
}
