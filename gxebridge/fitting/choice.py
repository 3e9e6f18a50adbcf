"""Choose a backend."""

from gxebridge.backends.r.locate import find_r, require_r, why_unavailable
from gxebridge.errors import check_choice, warn


def choose_backend(backend: str, *, allow_both: bool = False) -> str:
    """Resolve "auto", and make sure that a backend asked for by name is there."""
    check_choice("backend", backend, ("auto", "r", "pymc", *(("both",) if allow_both else ())))
    if backend == "auto":
        if find_r() is not None:
            return "r"
        reason = why_unavailable() or "R is not installed (`gxebridge setup-r` installs it)"
        warn(f"{reason}, so the PyMC backend is used. Ask for the backend 'pymc' to silence this warning.")
        return "pymc"
    if backend != "pymc":
        require_r()
    return backend
