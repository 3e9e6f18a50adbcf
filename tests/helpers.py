"""Plain Rscript as an oracle, and simulated chains."""

import io
import subprocess

import numpy as np
import pandas as pd
from scipy import signal

import gxebridge as gx
from gxebridge.analyses.mixed import with_default_priors
from gxebridge.backends import dispatch
from gxebridge.backends.dialects import rstanarm_call
from gxebridge.backends.dialects.lme4_syntax import parse_grouped
from gxebridge.backends.pymc import nuts
from gxebridge.backends.r.locate import require_r
from gxebridge.mirrors.mcmcglmm.description import describe
from gxebridge.mirrors.mcmcglmm.fitting import as_fit
from gxebridge.models.run import Run
from gxebridge.validation.calibration.ranks import fractional_ranks, judge
from gxebridge.validation.crosscheck import overall

CLOSE = 0.12  # posterior SDs. An SD that is 10% too small moves the outer quantiles by 0.135


def rscript(code, folder):
    """Run R code in a folder, without the bridge, and return what it prints."""
    install = require_r()
    script = folder / "oracle.R"
    script.write_text(code, encoding="utf-8")
    done = subprocess.run(
        [install.rscript, "--vanilla", script],
        cwd=folder,
        env=install.environment() | {"LC_ALL": "C.UTF-8"},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def r_table(code, folder):
    """The table that R code leaves in the variable `out`."""
    writer = "\nwrite.csv(format(as.data.frame(out, check.names = FALSE), digits = 17), 'out.csv')"
    rscript(code + writer, folder)
    text = (folder / "out.csv").read_text(encoding="utf-8")
    return pd.read_csv(
        io.StringIO(text), index_col=0, na_values=[" " * k + "NA" for k in range(30)], skipinitialspace=True
    )


def ar1(rng, shape, rho):
    """Stationary standard normal chains along the last axis."""
    noise = rng.normal(size=shape)
    noise[..., 1:] *= np.sqrt(1 - rho**2)
    return signal.lfilter([1], [1, -rho], noise)


def nuts_draws(model, variables, names, draws):
    """Draws of a fit's `pymc_model` by NUTS, under the given names."""
    trace = nuts.sample(model, variables, Run(2, draws // 2, 0, 1, 1))
    return dict(zip(names, trace.stacked(variables), strict=True))


def fit_by(sampler, *, chains=4, draws=1000, pr=False, seed=1, **arguments):
    """An MCMCglmm fit by the sampler of that name in the plan."""
    return _fit(describe(**arguments), Run(chains, draws, 0, 1, seed, sampler, keep_effects=pr))


def sampled_by(sampler, point, *, draws=1000):
    """What `sample()` gives for a result of `reml`, by the sampler of that name in the plan."""
    return _fit(with_default_priors(point._model), Run(4, draws, 0, 1, 1, sampler, keep_effects=True))


def _fit(model, run):
    sampled = dispatch.sample_mixed(model, run, "pymc")
    return as_fit(model, run, "pymc", sampled, sampled.warnings)


def assert_same_posterior(one, other):
    """For two of the fast samplers. Each needs about 12,000 effective draws."""
    check = gx.crosscheck(one, other, margin=CLOSE)
    assert check.verdict == "agree", check
    return check


def stan_model(formula, frame, family="gaussian"):
    """Under rstanarm's default priors."""
    model = rstanarm_call.stan_model(frame, *parse_grouped(formula, []), rstanarm_call.parse_family(family), None)
    return rstanarm_call.with_priors(model, {})


def expanded(*variances):
    k = len(variances)
    return {"V": np.eye(k), "nu": k, "alpha.mu": np.zeros(k), "alpha.V": np.diag(variances)}


def wishart(k, nu=None, v=1.0):
    return {"V": v * np.eye(k), "nu": nu or k + 2}


def assert_agree(nitt, thin=2, **model):
    in_r = gx.MCMCglmm(**model, nitt=nitt + 1000, burnin=1000, thin=thin, seed=1, backend="r")
    native = gx.MCMCglmm(**model, nitt=10_000, burnin=0, thin=1, seed=1, backend="pymc")
    assert list(native.draws.columns) == list(in_r.draws.columns)
    check = gx.crosscheck(in_r, native)
    assert check.verdict == "agree", check
    assert "DIC" in set(check.table["parameter"])
    return in_r, native


def calibration_verdict(simulate, simulations=400):
    """`simulate` gives the true values by name, and a fit."""
    ranks = []
    for seed in range(simulations):
        rng = np.random.default_rng([seed, 1])
        truth, fit = simulate(rng, seed)
        draws = fit.draws[list(truth)].to_numpy()
        ranks.append(pd.Series(fractional_ranks(np.array(list(truth.values())), draws, rng), list(truth)))
    table = judge(pd.DataFrame(ranks), margin=0.25)
    print(table)
    return overall(table)
