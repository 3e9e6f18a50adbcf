"""Every structure and every family, by the name that formulas and saved files know it by."""

import pkgutil
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from gxebridge.models.mixed import families, structures
from gxebridge.models.mixed.families.base import Family
from gxebridge.models.mixed.structures.base import Structure


def _subclasses(base: type, package: ModuleType) -> list[Any]:
    modules = [import_module(f"{package.__name__}.{found.name}") for found in pkgutil.iter_modules(package.__path__)]
    members = [member for module in modules for member in vars(module).values()]
    return [member for member in members if isinstance(member, type) and issubclass(member, base)]


@cache
def structures_by_keyword() -> dict[str, type[Structure]]:
    return {kind.keyword: kind for kind in _subclasses(Structure, structures) if kind.keyword}


@cache
def families_by_name() -> dict[str, type[Family]]:
    return {kind.name: kind for kind in _subclasses(Family, families) if kind.name}
