"""What R does differently from pandas. A translated script gets a copy of those functions that it uses."""

from typing import Any

from gxebridge.scripts.translate.prelude import (
    building,
    factors,
    lists,
    models,
    numbers,
    parts,
    reading,
    session,
    tables,
)

_MODULES = (building, factors, lists, models, numbers, parts, reading, session, tables)
NAMES: dict[str, Any] = {name: value for module in _MODULES for name, value in vars(module).items()}
