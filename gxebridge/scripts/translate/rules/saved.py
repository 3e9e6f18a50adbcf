"""Objects that R has saved: a package's data sets, and the files of save() and saveRDS().

What an object is decides how the code that uses it is translated. So its file is read now, if it is at hand.
"""

from pathlib import Path
from typing import Any

import pandas as pd

from gxebridge.errors import GxEError
from gxebridge.formats.rds import RObject
from gxebridge.models.rsyntax import Call, Name
from gxebridge.scripts.translate.calls import Arguments, name_of, translates
from gxebridge.scripts.translate.context import Context
from gxebridge.scripts.translate.python_code import Lines, call, listed, quoted
from gxebridge.scripts.translate.r_files import RDS_OBJECT, Unreadable, converted, read_named
from gxebridge.scripts.translate.rules.lists import list_of, mapping
from gxebridge.scripts.translate.values import FITS, NULL, Untranslatable, Value, texts

UNSEEN = "the unseen workspaces"  # stands among the variables that a statement reads or writes
_PACKAGES = {
    "MCMCglmm": ("BTdata", "BTped", "PlodiaPO", "PlodiaR", "PlodiaRB", "SShorns", "Traffic"),
    "coda": ("line",),
    "rstanarm": ("kidiq", "radon", "roaches", "wells"),
    "nlme": ("Oats",),
    "lme4": ("sleepstudy", "Dyestuff", "Dyestuff2", "Penicillin", "Pastes", "cake", "InstEval"),
    "datasets": ("mtcars", "iris", "npk", "PlantGrowth", "ToothGrowth", "USArrests", "attitude", "swiss"),
}
DATA_SETS = {name: package for package, names in _PACKAGES.items() for name in names}
_ELEMENTS = {"numeric": "number", "integer": "number", "character": "text", "logical": "flag"}


def data_set(name: str, package: str) -> Value:
    return Value(f"gx.r_data({quoted(name)}, package={quoted(package)})", "table")


def unseen_object(context: Context, code: str, name: str) -> Value:
    """It is what the script's use of it shows, or else a data frame."""
    kind = context.kinds_by_use.get(name)
    return Value(code, kind) if kind else Value(call("r_table", code, quoted(name)), "table")


def _described(item: RObject, content: Any) -> Value:
    if isinstance(content, Unreadable):
        return Value("", "unknown")
    if content is None:
        return NULL
    if isinstance(content, dict | list):
        keys = content if isinstance(content, dict) else range(len(content))
        pairs = zip(keys, item.value, strict=True)
        return list_of([(key if isinstance(key, str) else None, _described(part, content[key])) for key, part in pairs])
    if "MCMCglmm" in item.classes:
        return Value("", "MCMCglmm")
    if "stanreg" in item.classes:
        return Value("", "stanreg", item["stan_function"].value[0])
    if "data.frame" in item.classes:
        return Value("", "table", filtered=True)
    element = "any" if "factor" in item.classes else _ELEMENTS.get(item.type, "number")
    kind = {pd.DataFrame: "matrix", pd.Series: "vector"}.get(type(content), "scalar")
    return Value("", kind, element, mcmc="mcmc" in item.classes)


def _contents(context: Context, path: Value) -> dict[str, Value] | None:
    """What the file holds, if the script has saved it or it is at hand."""
    context.reading(path)
    saved = context.saved.get(path.known or path.code)
    if saved:
        return dict(saved.fields)
    file = context.file_at_hand(path)
    if file is None:
        context.remark("its file is not at hand, so what it holds is judged by how the script uses it.")
        return None
    return _read(file)


def _read(file: Path) -> dict[str, Value]:
    try:
        objects = read_named(file)
    except GxEError as error:
        raise Untranslatable(f"its file can't be read ({error})") from None
    return {name: _described(item, converted(item, file)) for name, item in objects.items()}


def load(context: Context, node: Call, names_into: str = "") -> Lines:
    """R's load() gives the names of the objects, which a script may keep."""
    lines = _load(context, node)
    return [*lines, context.define(names_into, texts("list(r_loaded)"))] if names_into else lines


def _load(context: Context, node: Call) -> Lines:
    given = Arguments.of(node, ("file", "...", "verbose"), context)
    path = given["file"].expect("scalar")
    given.ignore("verbose")
    given.check_all_read()
    contents = _contents(context, path)
    if contents is None:
        return _load_unseen(context, path)
    lines = [f"r_loaded = r_load({path.code})"]
    for name, value in contents.items():
        if value.kind == "unknown":
            context.variables[name] = Value(context.spelt(name), "unknown", lost=context.place)
            context.remark(f"its object {name} has no counterpart in Python.")
        else:
            lines.append(context.define(name, value.changed(f"r_loaded[{quoted(name)}]", rows=object())))
    return lines


def _load_unseen(context: Context, path: Value) -> Lines:
    """The file may replace a fit with another. If it replaces anything else, the translation can't follow."""
    if context.outside is not None:
        raise Untranslatable("within a function, load() is covered only if its file is at hand")
    fits = [name for name, value in context.variables.items() if value.kind in (*FITS, "lmerMod")]
    others = [quoted(name) for name, value in context.variables.items() if name not in fits and not value.lost]
    lines = [f"r_loaded = {call('r_load', path.code, named={'unexpected': listed(others)} if others else {})}"]
    lines.append('r_unseen = globals().get("r_unseen", {}) | r_loaded')
    for name in fits:
        fit = context.variables[name]
        if not fit.lost:
            context.trace.reads.add(name)
            lines.append(context.define(name, fit.changed(f"r_loaded.get({quoted(name)}, {fit.code})")))
    context.unseen = True
    context.trace.writes.add(UNSEEN)
    return lines


@translates("readRDS read_rds", "file")
def _read_rds(given: Arguments) -> Value:
    path = given["file"].expect("scalar")
    code = f"r_load({path.code})[{quoted(RDS_OBJECT)}]"
    contents = _contents(given.context, path)
    if contents is None:
        return unseen_object(given.context, code, given.context.target)
    value = contents.get(RDS_OBJECT)
    if value is None or value.kind == "unknown":
        raise Untranslatable("what its file holds has no counterpart in Python")
    return value.changed(code, rows=object())


@translates("saveRDS write_rds", "object file ... compress version")
def _save_rds(given: Arguments) -> Value:
    return _saved(given, {RDS_OBJECT: given["object"]})


@translates("save", "... list file compress version")
def _save(given: Arguments) -> Value:
    names = [name_of(node) for _, node in given.dot_nodes()]
    more = given.constant("list", ())
    names += [more] if isinstance(more, str) else more
    return _saved(given, {name: given.context.value(Name(name)) for name in names})


def _saved(given: Arguments, objects: dict[str, Value]) -> Value:
    given.ignore("compress", "version")
    path = given["file"].expect("scalar")
    if any(value.kind in ("function", "effect") for value in objects.values()):
        raise Untranslatable("it saves a function")
    for value in objects.values():
        if kinds := {value.kind, (value.item or value).kind} & {"lm", "aov", "summary of lm", "VarCorr"}:
            raise Untranslatable(f"a {kinds.pop()} has no file")
    given.context.writing(path)
    given.context.saved[path.known or path.code] = Value("", "list", fields=objects)
    given.context.remark("what it saves goes into the folder FILE.python, for Python. R's FILE is not written.")
    return Value(call("gx.save_objects", mapping(list(objects.items())), path.code), "effect")
