"""MCMCglmm's families other than the Gaussian. A class in any module here is found by R's name for it."""

import pkgutil
from functools import cache
from importlib import import_module

from gxebridge.models.mixed.families.base import LatentResponse


@cache
def by_name() -> dict[str, type[LatentResponse]]:
    modules = [import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    classes = [member for module in modules for member in vars(module).values() if isinstance(member, type)]
    return {kind.name: kind for kind in classes if issubclass(kind, LatentResponse) and kind.name}
