"""Refuse work that would not fit in memory, before starting it."""

import psutil

from gxebridge.errors import InputError

_COPIES = 3  # draws are held once as an array, and copied while they are summarised or saved


def check_draws(draws: float, quantities: float, remedy: str) -> None:
    needed, total = 8 * _COPIES * draws * quantities, psutil.virtual_memory().total
    if needed > total:
        raise InputError(
            f"{draws:,.0f} draws of {quantities:,.0f} quantities would need about {needed / 1e9:,.0f} GB of memory, "
            f"and this machine has {total / 1e9:,.0f} GB. {remedy}"
        )
