"""rstanarm's calls under `run`, whose objects hold PyMC's draws."""

from pathlib import Path

import pandas as pd
import pytest
from helpers import rscript
from numpy.testing import assert_allclose
from places import TESTS

import gxebridge as gx
from gxebridge.cli.main import main

pytestmark = pytest.mark.r

DATA = """suppressMessages(library(rstanarm))
set.seed(1)
d <- data.frame(x = rnorm(48), g = paste("line", 1:8), h = gl(3, 16), area = runif(48, 1, 2))
eta <- 0.4 * d$x + rnorm(8, 0, 0.6)
d <- transform(d, y = rnorm(48, eta), k = rpois(48, area * exp(1 + eta)), s = rbinom(48, 5, plogis(eta)))
d$x[3] <- NA
"""
CALLS = {
    "slopes": "stan_lmer(y ~ x + (x | g) + (1 | h), d, %s)",
    "counts": "stan_glmer(k ~ x + (1 | g / h), d, poisson, offset = log(area), %s)",
    "trials": "stan_glm(cbind(s, 5 - s) ~ x + h, binomial('probit'), d, QR = TRUE, subset = area > 1.1, %s)",
    "levels": "stan_glm(factor(s > 2) ~ . - area + offset(area), binomial, d[c('s', 'x', 'area')], %s)",
    "clumped": "stan_glmer.nb(k ~ x + (x || g), d, %s)",
}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(code, *flags):
    Path("script.R").write_text(DATA + code, encoding="utf-8")
    return main(["run", "script.R", "--out", "out", "--backend", "pymc", *flags])


def test_rstanarms_own_methods_take_the_object(capfd):
    code = f"""m <- {CALLS["slopes"] % "chain = 2, iter = 900, thin = 2, seed = 3"}
    print(m); print(summary(m)); print(prior_summary(m)); print(coef(m)); print(loo(m)); print(pp_check(m))
    print(pairs(m, pars = c("x", "sigma")))
    stopifnot(identical(m$call[[1]], quote(stan_lmer)), dim(as.array(m))[1:2] == c(225, 2))
    new <- posterior_predict(m, data.frame(x = 0, g = c("line 1", "other"), h = "1"))
    stopifnot(sd(new[, 2]) > 0.9 * sd(new[, 1]), abs(m$stan_summary["mean_PPD", "mean"] - mean(d$y[-3])) < 0.05)
    write.csv(as.matrix(m), "draws.csv", row.names = FALSE)
    write(c(ranef(m)$g$x, VarCorr(m)$g, posterior_interval(m, pars = "sigma"), median(bayes_R2(m))), "numbers", 1)
    """
    assert run(code) == 0
    assert "Error terms:" in capfd.readouterr().out
    assert pd.read_csv("out/fits.csv")[["line", "function", "backend"]].values.tolist() == [[7, "stan_lmer", "pymc"]]
    fit, stan = gx.load("out/fits/1.gxe"), gx.rstanarm
    assert fit.provenance["seed"] == 3
    assert_allclose(pd.read_csv("draws.csv"), fit.draws)
    ours = [*stan.ranef(fit)["g"]["x"], *stan.VarCorr(fit)["g"].values.flat]
    ours += [*stan.posterior_interval(fit).loc["sigma"], stan.bayes_R2(fit).median()]
    assert_allclose(pd.read_csv("numbers", header=None)[0], ours, rtol=1e-5)


@pytest.mark.slow
def test_each_kind_of_call_gets_the_posterior_of_rstanarm(tmp_path):
    code = "".join(f"saveRDS({call % 'refresh = 0, iter = 4000'}, '{name}.rds')\n" for name, call in CALLS.items())
    (tmp_path / "plain").mkdir()
    rscript(DATA + code, tmp_path / "plain")
    assert run(code) == 0
    assert set(pd.read_csv("out/fits.csv")["backend"]) == {"pymc"}
    for name in CALLS:
        check = gx.crosscheck(Path(f"{name}.rds"), Path(f"plain/{name}.rds"))
        assert check.verdict == "agree", check


@pytest.mark.slow
def test_an_object_that_is_rebuilt_from_its_own_draws_is_the_same(tmp_path):
    code = f"""source({str(TESTS.parent / "r/run/stanreg.R")!r})
    rebuilt <- function(call) {{
      fit <- eval(call(iter = 100, chains = 2)); shell <- eval(call(iter = 4, chains = 1))
      lengths <- list(chains = 2, iter = 100, warmup = 50, thin = 1, seed = 1)
      again <- with_stan_draws(shell, as.matrix(fit$stanfit), fit$linear.predictors, lengths)
      parts <- setdiff(names(fit), c("stanfit", "call"))
      cat(all.equal(unclass(fit)[parts], unclass(again)[parts], check.environment = FALSE), "\\n")
      cat(isTRUE(all.equal(unclass(fit)[parts], unclass(shell)[parts], check.environment = FALSE)), "\\n")
    }}
    """
    for call in CALLS.values():
        code += f"rebuilt(function(iter, chains) bquote({call % 'refresh = 0, iter = .(iter), chains = .(chains)'}))\n"
    assert rscript(DATA + code, tmp_path).split() == ["TRUE", "FALSE"] * len(CALLS)


@pytest.mark.slow
def test_what_pymc_can_not_fit_stops_or_falls_back(capsys):
    code = """options(contrasts = c("contr.sum", "contr.poly"))
    d$level <- factor(d$h, labels = c("0", "1", "2"))
    a <- stan_glm(y ~ level, data = d, refresh = 0)
    b <- stan_lm(y ~ x + area, data = d, prior = R2(0.3, "mean"), chains = 1, refresh = 0)
    fits <- lapply(c(y ~ x, k ~ x), stan_glm, data = d, refresh = 0)
    try(stan_glm(y ~ absent, data = d))
    again <- update(a, . ~ area, prior_PD = TRUE)
    """
    assert run(code) == 2
    assert "line 9: The PyMC backend builds another model" in capsys.readouterr().err
    assert run(code, "--fallback") == 0
    table = pd.read_csv("out/fits.csv")
    assert list(table["backend"]) == ["r", "r", "pymc", "pymc", "pymc"]
    assert "no stan_lm()" in table.loc[1, "note"]
