"""Choose a backend."""

from gxebridge.backends.r.locate import find_r, require_r, why_unavailable
from gxebridge.errors import UnsupportedError, check_choice, warn
from gxebridge.models.run import SAMPLERS


def backend_of_analysis(
    backend: str, *, follows_paper: bool = False, sampler: str = "auto", r_has_nuts: bool = False
) -> str:
    """By default it is PyMC, unless a paper's protocol is to be followed, which was run in R."""
    if backend == "auto" and not follows_paper:
        backend = "pymc"
    return choose_backend(backend, allow_both=True, sampler=sampler, r_has_nuts=r_has_nuts)


def choose_backend(backend: str, *, allow_both: bool = False, sampler: str = "auto", r_has_nuts: bool = False) -> str:
    """Resolve "auto" as a mirror does, and make sure that a backend asked for by name is there and has the sampler."""
    check_choice("backend", backend, ("auto", "r", "pymc", *(("both",) if allow_both else ())))
    check_choice("sampler", sampler, SAMPLERS)
    if sampler == "nuts" and backend == "auto":
        return "pymc"
    if sampler == "nuts" and backend == "r" and not r_has_nuts:
        raise UnsupportedError("R fits this model by Gibbs sampling, so sampler='nuts' needs the backend 'pymc'.")
    if backend == "auto":
        if find_r() is not None:
            return "r"
        reason = why_unavailable() or "R is not installed (`gxebridge setup-r` installs it)"
        warn(f"{reason}, so the PyMC backend is used. Ask for the backend 'pymc' to silence this warning.")
        return "pymc"
    if backend != "pymc":
        require_r()
    return backend
