"""A script that calls stan_glmer and its companions, translated and run."""

import runpy
from pathlib import Path

import pandas as pd
import pytest
from helpers import rscript
from numpy.testing import assert_allclose

from gxebridge.cli.main import main
from gxebridge.scripts.translate.script import translate

pytestmark = pytest.mark.quick

DATA = """library(rstanarm)
d <- data.frame(worms = c(3, 0, 5, 2, 9, 4, 1, 1, 6, 12, 7, 3), x = 1:12 / 4, area = rep(1:3, 4))
d$block <- factor(rep(c("a", "b", "c", "d"), each = 3))
"""
MIXED = """m <- stan_glmer(worms ~ x + (1 | block), d, poisson, subset = x > 0.3, offset = log(area),
                prior_covariance = decov(shape = 3, scale = 0.2), refresh = 0, seed = 1, %s)
"""


def test_a_translation_keeps_rs_defaults():
    calls = "posterior_predict(m, re.form = NA)\nplain <- stan_glm(worms ~ x, poisson, d)\npredict(plain, newdata = d)"
    code = translate(DATA + MIXED % "chains = 1" + calls).code
    for part in ("stan_glmer(", "decov(shape=3, scale=0.2)", "subset=", "offset=", 're_form="NA"', 'type="link"'):
        assert part in code


@pytest.mark.r
@pytest.mark.slow
def test_a_translation_gives_the_numbers_of_rscript(tmp_path, monkeypatch):
    companions = """
effects <- ranef(m)$block
variance <- VarCorr(m)$block
print(prior_summary(m))
score <- loo(m)$estimates
simulated <- colMeans(posterior_predict(m, re.form = NA))
plain <- stan_glm(worms ~ x, poisson, d, chains = 1, refresh = 0, seed = 1)
link <- predict(plain, newdata = d)
response <- predict(plain, newdata = d, type = "response")
"""
    source = DATA + MIXED % "chains = 1" + companions
    tolerances = {"effects": 1e-8, "variance": 1e-8, "link": 1e-8, "response": 1e-8, "score": 0.3, "simulated": 0.7}
    rscript(source + "".join(f"write.csv({name}, '{name}.csv')\n" for name in tolerances), tmp_path)
    translation = translate(source)
    assert not [remark for remark in translation.remarks if "not translated" in remark]
    monkeypatch.chdir(tmp_path)
    Path("translated.py").write_text(translation.code, encoding="utf-8")
    with pd.option_context("display.width", 80, "display.max_rows", 60, "display.max_columns", 0):
        variables = runpy.run_path("translated.py")
    for name, tolerance in tolerances.items():
        assert_allclose(pd.DataFrame(variables[name]), pd.read_csv(f"{name}.csv", index_col=0), atol=tolerance)


@pytest.mark.r
@pytest.mark.slow
def test_run_crosschecks_stan_glmer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("script.R").write_text(DATA + MIXED % "iter = 5000", encoding="utf-8")
    assert main(["run", "script.R", "--out", "out", "--backend", "both"]) == 0
    assert pd.read_csv("out/fits.csv").loc[0, ["backend", "verdict"]].tolist() == ["r", "agree"]
