"""What R does differently from pandas. A translated script gets a copy of those functions that it uses."""

from typing import Any

from gxebridge.migrate.prelude import building, factors, models, parts, reading

NAMES: dict[str, Any] = {
    name: value for module in (building, factors, models, parts, reading) for name, value in vars(module).items()
}
