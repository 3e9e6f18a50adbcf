"""The R packages that a script wants, and how to get those that R lacks."""

import re
from collections.abc import Iterable

from gxebridge.backends.r.locate import RInstall
from gxebridge.backends.r.setup import PACKAGE_NAME
from gxebridge.errors import InputError, listing
from gxebridge.models.rsyntax import Call, Name, parse_script, walk

_NOT_FOUND = re.compile(rf"there is no package called ['‘]({PACKAGE_NAME.pattern})")
_CHUNK = re.compile(r"(?ms)^\s*```+\s*\{[rR]\b[^\n]*(.*?)^\s*```")


def named_in(code: str) -> list[str]:
    """Those that the code loads or reaches with `::`, so that all can be named before a long fit."""
    try:
        tree = parse_script(code, "The script")
    except InputError:  # Rscript runs a script as far as its syntax error, and so do we
        return []
    names = []
    for node in walk(tree):
        if not isinstance(node, Call):
            continue
        if "::" in node.function:
            names.append(node.function.partition("::")[0])
        if node.function in ("library", "require", "::") and node.arguments and "character.only" not in node.keywords:
            package = node.arguments[0]
            names.append(package.text if isinstance(package, Name) else str(package))
    return [name for name in dict.fromkeys(names) if PACKAGE_NAME.fullmatch(name)]


def for_document(text: str) -> list[str]:
    names = [name for code in _CHUNK.findall(text) for name in named_in(code)]
    return list(dict.fromkeys(["knitr", "yaml", *names]))


def not_found_in(output: str) -> list[str]:
    return _NOT_FOUND.findall(output)


def how_to_add(names: Iterable[str], install: RInstall) -> str:
    names = list(dict.fromkeys(names))
    lack = f"R lacks the package{'s' if len(names) > 1 else ''} {listing(names, len(names))}."
    if install.source == "private":
        return f"{lack} To add from conda-forge, run `gxebridge setup-r --with {' '.join(names)}`."
    return f"{lack} In your R, run install.packages(c({listing(names, len(names))}))."
