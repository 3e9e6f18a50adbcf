"""How the effects of one group covary. A class in any module here is found by its MCMCglmm keyword."""

import pkgutil
from functools import cache
from importlib import import_module

from gxebridge.models.mixed.covariances.base import Covariance


@cache
def by_keyword() -> dict[str, type[Covariance]]:
    modules = [import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    classes = [member for module in modules for member in vars(module).values() if isinstance(member, type)]
    return {kind.keyword: kind for kind in classes if issubclass(kind, Covariance) and kind.keyword}
