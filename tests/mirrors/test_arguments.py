"""Every argument of R's functions is taken by its mirror, or refused by name."""

import inspect

import pytest
from helpers import rscript

import gxebridge as gx
from gxebridge.mirrors.rstanarm.fit import GlmFit

pytestmark = pytest.mark.quick

CLASSES = {"rstanarm": "stanreg", "lme4": "merMod", "coda": "mcmc", "psych": "psych"}  # whose methods are mirrored
MIRRORS = {
    (package, name): thing
    for package in CLASSES
    for name in getattr(gx, package).__all__
    if inspect.isfunction(thing := getattr(getattr(gx, package), name))
} | {("rstanarm", "predict"): GlmFit.predict, ("lme4", "predict"): gx.lme4.LmerFit.predict}
MIRRORS |= {
    ("MCMCglmm", name): getattr(gx, name)
    for name in ("MCMCglmm", "inverseA", "prunePed", "rbv", "rIW", "posterior_evals")
}
FORMALS = """
formals_of <- function(package, name, class) {
  home <- asNamespace(package)
  spellings <- c(name, chartr("_", ".", name))
  methods <- mget(c(paste(spellings, class, sep = "."), spellings), home, "function", list(NULL), inherits = TRUE)
  cat(setdiff(names(formals(Filter(Negate(is.null), methods)[[1]])), "..."), "\\n")
}
"""


def unanswered(function, arguments):
    """Those that are neither taken nor refused by name."""
    for name in arguments:
        if name.replace(".", "_") in inspect.signature(function).parameters:
            continue
        with pytest.raises((gx.UnsupportedError, TypeError)) as refusal:
            function(**{name.replace(".", "_"): None})
        if f"does not support the argument {name.replace('.', '_')}." not in str(refusal.value):
            yield name


@pytest.mark.r
def test_no_argument_of_the_installed_packages_is_a_type_error(tmp_path):
    calls = "\n".join(
        f"formals_of('{package}', '{name}', '{CLASSES.get(package, package)}')" for package, name in MIRRORS
    )
    formals = dict(zip(MIRRORS, map(str.split, rscript(FORMALS + calls, tmp_path).splitlines()), strict=True))
    assert all(formals.values())
    assert {"algorithm", "n.rotations", "relative", "condVar"} <= {name for own in formals.values() for name in own}
    assert {key: left for key, own in formals.items() if (left := list(unanswered(MIRRORS[key], own)))} == {}
    assert "n.rotations" in unanswered(inspect.unwrap(gx.psych.fa), formals["psych", "fa"])


def test_what_r_passes_on_is_refused_too():
    with pytest.raises(gx.UnsupportedError, match=r"stan_glm does not support the argument init\. .*It takes formula"):
        gx.rstanarm.stan_glm("y ~ x", data=None, init=0)
    with pytest.raises(gx.UnsupportedError, match="Did you mean 'n_obs'"):
        gx.psych.fa(None, **{"n.obs": 100})
    with pytest.raises(gx.UnsupportedError, match="after formula only by name"):
        gx.rstanarm.stan_glm("y ~ x", "poisson", None)
