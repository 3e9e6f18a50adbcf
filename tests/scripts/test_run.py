"""Scripts run in real R, against plain Rscript."""

import contextlib
import io
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import deserves
import numpy as np
import pandas as pd
import psutil
import pytest
from helpers import rscript
from numpy.testing import assert_allclose, assert_array_equal
from places import TESTS

import gxebridge as gx
from gxebridge.cli.main import main
from gxebridge.scripts.run import calls, labels

pytestmark = pytest.mark.quick

MODELS = TESTS / "scripts" / "run_models.R"
NAMES = ("plain", "related", "traits")
DRAWS = "5000"
DATA = "library(MCMCglmm)\nset.seed(1)\nd <- data.frame(y = rnorm(40), x = 1:40 / 9, g = gl(8, 5))\n"
SHORT = "data = d, nitt = 300, burnin = 100, thin = 1, verbose = FALSE"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(code, *flags, name="script.R"):
    Path(name).write_text(code, encoding="utf-8")
    return main(["run", name, "--out", "out", *flags])


@pytest.fixture(scope="module")
def plain_r(tmp_path_factory):
    """The folder in which Rscript has run the models, and what it printed. MCMCglmm 2.36 needs nu for n."""
    folder = tmp_path_factory.mktemp("rscript")
    code = MODELS.read_text().replace(", n = ", ", nu = ").replace("commandArgs(trailingOnly = TRUE)[1]", DRAWS)
    return folder, rscript(code, folder)


@deserves.CODES_AS_A_SLOPE
@pytest.mark.r
def test_the_script_gets_pymcs_draws_of_rs_posterior(plain_r):
    folder, _ = plain_r
    fits = gx.run_script(MODELS, backend="pymc", out="out", args=[DRAWS])
    assert [fit.provenance["backend"] for fit in fits] == ["pymc"] * 3
    for number, name in enumerate(NAMES, 1):
        seen, in_r = gx.load(f"{name}.rds"), gx.load(folder / f"{name}.rds")
        assert list(seen.draws.columns) == list(in_r.draws.columns)
        assert gx.crosscheck(seen, in_r).verdict == "agree"
        assert_array_equal(gx.load(f"out/fits/{number}.gxe").VCV, seen.VCV)
        assert seen.DIC == fits[number - 1].DIC
    assert_allclose(pd.read_csv("predicted.csv"), pd.read_csv(folder / "predicted.csv"), atol=0.2)
    assert pd.read_csv("out/fits.csv")["line"].tolist() == [18, 13, 13]
    assert "Location effects: y ~ x" in Path("out/output.txt").read_text(encoding="utf-8")
    assert Path("out/plots.pdf").read_bytes().rstrip().endswith(b"%%EOF")


@pytest.mark.r
def test_with_both_the_script_runs_as_in_rscript_and_is_crosschecked(plain_r, capsys):
    folder, printed = plain_r
    assert main(["run", str(MODELS), "--backend", "both", "--out", "out", DRAWS]) == 0
    assert capsys.readouterr().out.startswith(printed)
    for number, name in enumerate(NAMES, 1):
        assert_array_equal(gx.load(f"out/fits/{number}.gxe").draws, gx.load(folder / f"{name}.rds").draws)
    assert pd.read_csv("out/fits.csv")["verdict"].tolist() == ["agree"] * 3
    assert "splines::ns(x, 2)1" in pd.read_csv("out/crosschecks/2.csv")["parameter"].tolist()
    predicted = gx.load("out/fits/1.gxe").predict()["mean"]
    assert_allclose(predicted[:40], pd.read_csv(folder / "predicted.csv")["V1"])


@pytest.mark.r
def test_a_backend_that_is_wrong_is_caught(monkeypatch):
    right = calls.fit_mixed
    monkeypatch.setattr(calls, "fit_mixed", lambda given, seed: right(given | {"data": given["data"] + 1}, seed))
    assert run(f"{DATA}MCMCglmm(y ~ 1, {SHORT})$DIC", "--backend", "both") == 4


@pytest.mark.r
def test_rows_without_a_level_of_a_random_factor_get_no_effect_of_it():
    code = f"""{DATA}d$y <- d$y + 3 * (d$g == 1) - 3 * (d$g == 2); d$g[c(7, 8, 21:26)] <- NA
    prior <- list(R = list(V = 1, nu = 8), G = list(G1 = list(V = 1, nu = 8)))
    m <- MCMCglmm(y ~ 1, ~g, data = d, prior = prior, nitt = 60100, burnin = 100, thin = 10, verbose = FALSE)"""
    assert run(code, "--backend", "both") == 0
    assert list(pd.read_csv("out/fits.csv")["verdict"]) == ["agree"]


@deserves.LOW_ESS
def test_a_fit_with_other_parameters_than_rs_is_refused():
    data = pd.DataFrame({"y": [1.0, 2, 4, 3, 7], "x": [0.1, 0.5, 0.2, 0.9, 0.4]})
    fit = gx.MCMCglmm("y ~ x", data=data, nitt=30, burnin=0, thin=1, backend="pymc")
    in_r = {"Sol": ["x", "(Intercept)"], "VCV": ["units"], "CP": []}
    assert_array_equal(labels.in_r_order(fit, in_r)["Sol"], fit.Sol[in_r["Sol"]])
    with pytest.raises(gx.UnsupportedError, match="only R has 'z', and only PyMC has 'x'"):
        labels.in_r_order(fit, in_r | {"Sol": ["z", "(Intercept)"]})


BEYOND_PYMC = f"""{DATA}first <- MCMCglmm(y ~ x, {SHORT})
second <- try(MCMCglmm(y ~ x, prior = list(R = list(V = 1, fix = 1)), start = list(R = 2), {SHORT}))
cat("The end\\n")
"""


@pytest.mark.r
def test_a_model_beyond_pymc_stops_the_run_even_within_try(capsys):
    assert run(BEYOND_PYMC) == 2
    printed, said = capsys.readouterr()
    assert "script.R, line 5: " in said
    assert "at their `start`" in said
    assert "--fallback" in said
    assert "The end" not in printed
    assert [path.name for path in Path("out/fits").iterdir()] == ["1.gxe"]


@pytest.mark.r
def test_with_fallback_it_goes_to_r_and_the_table_says_so(capsys):
    assert run(BEYOND_PYMC, "--fallback") == 0
    assert pd.read_csv("out/fits.csv")["backend"].tolist() == ["pymc", "r"]
    assert "Fit 2: It ran in R alone. " in capsys.readouterr().out


@pytest.mark.r
def test_forked_fits_outlive_a_missing_package_and_nothing_is_installed(capsys):
    code = f"""install.packages("coda", repos = "file:///absent")
{DATA}chains <- parallel::mclapply(1:2, mc.cores = 2, function(i) MCMCglmm(y ~ x, {SHORT}))
library(notApackage)
"""
    assert run(code) == 2
    said = capsys.readouterr().err
    assert "coda is installed already" in said
    assert "stopped in the statement at line 6" in said
    assert said.count("`gxebridge setup-r --with notApackage`") == 2  # before the fits, and at the end
    first, second = (gx.load(f"out/fits/{number}.gxe") for number in (1, 2))
    assert not np.allclose(first.draws, second.draws)


@pytest.mark.r
def test_a_missing_response_draws_no_warning(capsys):
    assert run(f"{DATA}d$y[1:3] <- NA\nm <- MCMCglmm(y ~ x, {SHORT})") == 0
    assert "warning" not in capsys.readouterr().err


@pytest.mark.r
def test_an_error_of_several_lines_keeps_its_cause(capsys):
    assert run("d <- data.frame(a = 1)\ndplyr::select(d, yield)") == 2
    last_line = capsys.readouterr().err.splitlines()[-1]
    assert "line 2. Error in `dplyr::select()`" in last_line
    assert last_line.endswith("Column `yield` doesn't exist.")


@pytest.mark.r
def test_a_document_runs_in_its_folder_and_a_seed_repeats_its_draws(tmp_path):
    (tmp_path / "paper").mkdir()
    (tmp_path / "paper" / "data.R").write_text(DATA)
    (tmp_path / "paper" / "paper.qmd").write_text(f"""---
params:
  seed: 5
---
```{{r}}
source("data.R")
```
```{{r}}
#| eval: false
stop("not this")
```
```{{r, error=TRUE}}
stop("the document shows this error")
```
```{{r fits, eval=params$seed > 1}}
for (seed in params$seed + c(0, 0, 1)) {{
  set.seed(seed)
  MCMCglmm(y ~ x, {SHORT})
}}
```
""")
    with pytest.warns(gx.GxEWarning, match="lines 10 have eval=FALSE"):
        fits = gx.run_script("paper/paper.qmd", backend="pymc")
    assert [fit.draws.equals(fits[0].draws) for fit in fits] == [True, True, False]
    assert "From paper.qmd, line 18." in fits[0].notes


@pytest.mark.r
def test_rstanarm_runs_in_r_and_is_crosschecked(tmp_path):
    code = """library(rstanarm)
set.seed(1)
d <- data.frame(y = rnorm(40), x = 1:40 / 9, g = paste("line", 1:8))
spread <- 0.05
m <- stan_glm(y ~ x, data = d, subset = x > 1, prior = normal(1, spread), prior_aux = exponential(2), refresh = 0)
stopifnot(identical(m$call[[1]], quote(stan_glm)))
write.csv(as.matrix(m), "draws.csv", row.names = FALSE)
"""
    assert run(code, "--backend", "both") == 0
    assert pd.read_csv("out/fits.csv").loc[0, ["line", "backend", "verdict"]].tolist() == [5, "r", "agree"]
    assert_allclose(gx.load("out/fits/1.gxe").draws, pd.read_csv("draws.csv"))


@pytest.mark.r
def test_a_folder_holds_one_run_and_a_false_start_loses_nothing(capsys):
    Path("out").mkdir()
    Path("out/output.txt").write_text("mine")
    assert run("stop('never reached')") == 2
    assert "which gxebridge has no record of writing" in capsys.readouterr().err
    Path("out/output.txt").unlink()
    assert run(f"{DATA}for (i in 1:2) plot(MCMCglmm(y ~ x, {SHORT}))") == 0
    assert run(f"{DATA}for (i in 1:2) MCMCglmm(y ~ g, {SHORT})") == 0
    assert "g2" in gx.load("out/fits/2.gxe").draws
    assert run("x <- )") == 2
    assert len(pd.read_csv("out/fits.csv")) == 2
    assert run(f"{DATA}m <- MCMCglmm(y ~ 1, {SHORT})") == 0
    assert sorted(path.name for path in Path("out").rglob("[!.]*")) == ["1.gxe", "fits", "fits.csv", "output.txt"]


def is_gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.r
@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_no_process_outlives_the_command(sent, status, tmp_path):
    Path("busy.R").write_text('parallel::mclapply(1:2, mc.cores = 2, function(i) {cat("busy\\n"); Sys.sleep(100)})')
    with subprocess.Popen(
        [sys.executable, "-m", "gxebridge", "run", "busy.R", "--out", "out"],
        stdout=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        assert command.stdout.readline() == command.stdout.readline() == b"busy\n"
        family = psutil.Process(command.pid).children(recursive=True)
        command.send_signal(sent)
        assert command.wait(30) == status
    deadline = time.monotonic() + 10
    while not all(map(is_gone, family)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert len(family) >= 4
    assert all(map(is_gone, family))


def test_without_r_it_points_to_translate(no_r, capsys):
    assert run("x <- 1") == 3
    assert "gxebridge translate" in capsys.readouterr().err
    assert not Path("out").exists()


def test_the_help_says_that_code_is_run():
    with contextlib.redirect_stdout(io.StringIO()) as printed, pytest.raises(SystemExit):
        main(["run", "--help"])
    assert "run only a script that you trust" in " ".join(printed.getvalue().split())
