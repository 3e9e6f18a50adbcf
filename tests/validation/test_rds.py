"""Fits that plain R saved, opened without R."""

import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import rscript
from numpy.testing import assert_allclose

import gxebridge as gx
from gxebridge.validation.sources import read_sample

pytestmark = pytest.mark.r

PRIOR = "list(R = list(V = diag(2), nu = 2), G = list(G1 = list(V = diag(2), nu = 2)))"
SAVE = f"""
keep <- function(x, name) write.csv(format(as.data.frame(x), digits = 17), paste0(name, ".csv"))
library(MCMCglmm); data(BTdata); set.seed(1)
m <- MCMCglmm(cbind(tarsus, back) ~ trait - 1, ~us(trait):dam, ~us(trait):units, family = rep("gaussian", 2),
              data = BTdata[1:200, ], prior = {PRIOR}, nitt = 15300, burnin = 300, thin = 3, verbose = FALSE)
saveRDS(m, "m.rds"); keep(cbind(m$Sol, m$VCV, DIC = m$DIC), "m"); keep(summary(m)$solutions, "solutions")
saveRDS(m, "xz.rds", compress = "xz", version = 2)
saveRDS(mcmc.list(m$Sol, m$Sol), "mcmc_list.rds"); saveRDS(as.data.frame(m$Sol), "frame.rds", compress = FALSE)
saveRDS(lm(tarsus ~ sex, BTdata), "lm.rds"); saveRDS(BTdata, "data.rds"); save(m, file = "workspace.RData")
saveRDS(structure(list(Sol = 1), class = "MCMCglmm"), "hollow.rds")

library(rstanarm); cars <- mtcars; cars$cyl <- factor(cars$cyl); cars$wt[3] <- NA
s <- stan_glm(mpg ~ log(wt) + cyl, data = cars, subset = hp > 60, prior = normal(0, 3), prior_aux = NULL,
              chains = 2, iter = 6000, seed = 1, refresh = 0, save_warmup = TRUE)
saveRDS(s, "s.rds"); keep(as.matrix(s), "s"); keep(colMeans(posterior_epred(s)), "fitted")
saveRDS(as.array(s), "array.rds")
options(contrasts = c("contr.sum", "contr.poly")); levels(cars$cyl) <- 0:2
saveRDS(stan_glm(mpg ~ cyl, data = cars, chains = 1, iter = 200, refresh = 0), "sum.rds")
l <- stan_lmer(mpg ~ wt + (1 | cyl), data = cars, chains = 1, iter = 200, seed = 1, refresh = 0)
saveRDS(l, "l.rds"); keep(as.matrix(l), "l")
"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    rscript(SAVE, folder := tmp_path_factory.mktemp("rds"))
    return folder


def test_what_r_saved(saved, monkeypatch):
    """One test, so that R saves its fits once however the tests are shared out."""
    chicks = gx.r_data("BTdata", "MCMCglmm").head(200)
    monkeypatch.setenv("GXEBRIDGE_R", "none")
    check_mcmcglmm(saved, chicks)
    check_rstanarm(saved)
    check_other_objects(saved)


def table(folder, name):
    return pd.read_csv(folder / f"{name}.csv", index_col=0)


def check_mcmcglmm(saved, chicks):
    fit, in_r = gx.load(saved / "m.rds"), table(saved, "m")
    assert list(fit.draws.columns) == list(in_r.columns[:-1])
    assert_allclose(fit.draws.assign(DIC=fit.DIC), in_r, rtol=1e-12)
    assert_allclose(fit.summary().dropna(), table(saved, "solutions"), rtol=1e-9)
    dam, units = (in_r[f"traitback:traitback.{term}"] for term in ("dam", "units"))
    assert fit.heritability("dam").loc["traitback", "mean"] == pytest.approx((dam / (dam + units)).mean())
    assert fit.idata.posterior["VCV"].shape == (1, 5000, 8)
    for needs_data in (fit.predict, fit.r_script, lambda: fit.pymc_model):
        with pytest.raises(gx.UnsupportedError, match="neither the data nor the prior"):
            needs_data()
    fit.save(saved / "m.gxe")
    for copy in (gx.load(saved / "m.gxe"), gx.load(saved / "xz.rds"), pickle.loads(pickle.dumps(fit))):
        assert (repr(copy), copy.DIC) == (repr(fit), fit.DIC)

    model = ("cbind(tarsus, back) ~ trait - 1", "~us(trait):dam", "~us(trait):units")
    for prior, verdict in ((PRIOR, "agree"), (PRIOR.replace("nu = 2", "nu = 20"), "disagree")):
        today = gx.MCMCglmm(*model, data=chicks, prior=prior, nitt=8000, burnin=0, thin=1, seed=1, backend="pymc")
        check = gx.crosscheck(saved / "m.rds", today)
        assert (check.verdict, check.table["parameter"].iloc[-1]) == (verdict, "DIC")


def check_rstanarm(saved):
    fit, grouped = gx.load(saved / "s.rds"), gx.load(saved / "l.rds")
    for found, in_r in ((fit, table(saved, "s")), (grouped, table(saved, "l"))):
        assert list(found.draws.columns) == list(in_r.columns)
        assert_allclose(found.draws, in_r, rtol=1e-12)
    fitted = table(saved, "fitted").iloc[:, 0]
    assert_allclose(fit.predict()["mean"][fitted.index], fitted)
    assert len(grouped.predict()) == 31
    assert "prior_aux = NULL" in fit.r_script()
    priors = {"prior": gx.rstanarm.normal(0, 3), "prior_aux": None}
    today = gx.rstanarm.stan_glm("mpg ~ log(wt) + cyl", data=fit.data, **priors, iter=6000, seed=1, backend="pymc")
    assert gx.crosscheck(fit, today).verdict == "agree"
    assert_allclose(read_sample(saved / "array.rds").values, read_sample(fit).values)

    # Sum contrasts give these coefficients the names of treatment contrasts, but another meaning.
    other = gx.load(saved / "sum.rds")
    assert list(other.draws.columns) == ["(Intercept)", "cyl1", "cyl2", "sigma"]
    with pytest.raises(gx.UnsupportedError, match="fitted values that R saved"):
        other.predict()


def check_other_objects(saved):
    effects = table(saved, "m").iloc[:, :2]
    for name, chains in (("mcmc_list", 2), ("frame", 1)):
        sample = read_sample(saved / f"{name}.rds")
        assert sample.names == list(effects.columns)
        assert_allclose(sample.values, np.stack([effects.T] * chains, axis=1), rtol=1e-12)
    (saved / "cut.rds").write_bytes((saved / "m.rds").read_bytes()[:5000])
    refused = {"lm.rds": "class 'lm', not a fit", "data.rds": "class 'data.frame'", "hollow.rds": "lacks parts"}
    for name, message in (refused | {"workspace.RData": "workspace", "cut.rds": "damaged"}).items():
        with pytest.raises(gx.InputError, match=message):
            gx.load(saved / name)
    for name, message in {"lm.rds": "not draws", "data.rds": "'animal'"}.items():
        with pytest.raises(gx.InputError, match=message):
            gx.crosscheck(saved / name, effects)
