"""What a mirror does with an argument that it does not take. R's functions have many, and most pass on any other."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import ParamSpec, TypeVar

from gxebridge.errors import UnsupportedError, listing, suggestion

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def mirror(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Refuse such an argument by name, with an UnsupportedError in the place of Python's TypeError."""
    return mirror_advising({})(function)


def mirror_advising(
    remedies: Mapping[str, str],
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """As `mirror`, with what to do instead of some of R's arguments. Their names have underscores for dots."""

    def decorate(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        parameters = inspect.signature(function).parameters.values()
        names = [each.name for each in parameters if each.kind is not each.VAR_POSITIONAL and each.name != "self"]
        by_position = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
        takes_any_number = any(each.kind is each.VAR_POSITIONAL for each in parameters)

        @functools.wraps(function)
        def checked(*values: Parameters.args, **named: Parameters.kwargs) -> Result:
            for name in named:
                if name not in names:
                    remedy = remedies.get(name.replace(".", "_")) or f"It takes {listing(names, 30, quote=False)}."
                    raise UnsupportedError(
                        f"{function.__name__} does not support the argument {name}.{suggestion(name, names)} {remedy}"
                    )
            if len(values) > len(by_position) and not takes_any_number:
                raise UnsupportedError(f"{function.__name__} takes its arguments after {by_position[-1]} only by name.")
            return function(*values, **named)

        return checked

    return decorate
