"""Translated scripts against plain Rscript, and what translate does with the rest."""

import math
import runpy
import subprocess
import sys

import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import rscript
from numpy.testing import assert_allclose
from places import TESTS

import gxebridge as gx
from gxebridge.cli.main import main
from gxebridge.scripts.translate.script import translate, translate_file

pytestmark = [pytest.mark.quick, deserves.LOW_ESS]

SCRIPTS = TESTS / "scripts"
AWKWARD = """id,gen,plant height,2019,ok,note,id
1,b,2.5,1,T,late,0
2,a,NA,2.5,F,,0
3,c,3,3,NA,early,0
4,b,4.25,-1,TRUE,NA,0
5,NA,,4,T,"late",0
6,a,7,0.5,F,"b, or not",0
"""
# Writes each table, vector and MCMCglmm fit that the script left, a value to a line.
DUMP = """
.dump <- function(x) {
  if (inherits(x, "MCMCglmm")) x <- c(x$Sol, x$VCV, x$DIC)
  if (is.data.frame(x)) return(unlist(lapply(x, .dump)))
  if (is.numeric(x) || is.logical(x)) sprintf("%.17g", as.numeric(x)) else if (is.atomic(x)) as.character(x)
}
for (.name in ls()) if (length(.found <- .dump(get(.name)))) writeLines(.found, paste0(.name, ".value"))
"""


def flat(value):
    if isinstance(value, gx.Fit):
        return [*flat(value.Sol), *flat(value.VCV), value.DIC]
    return np.asarray(value, dtype=object).ravel("F").tolist()


def run(code, folder, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / "translated.py").write_text(code, encoding="utf-8")
    with pd.option_context("display.width", 80, "display.max_rows", 60, "display.max_columns", 0):
        return runpy.run_path("translated.py")


def same(value, text):
    if pd.isna(value) or isinstance(value, str):
        return text == ("NA" if pd.isna(value) else value)
    # R's var() can differ from pandas' in the last bit, and in plain R that moves MCMCglmm's draws by 1e-7.
    return text != "NA" and math.isclose(float(text), value, rel_tol=1e-6, abs_tol=1e-6)


def differences(variables, folder, renamed):
    """The R variables that Python has otherwise, and how many were compared."""
    wrong, files = {}, list(folder.glob("*.value"))
    for path in files:
        theirs = path.read_text(encoding="utf-8").splitlines()
        ours = flat(variables[renamed.get(path.stem, path.stem.replace(".", "_"))])
        if len(ours) != len(theirs) or not all(map(same, ours, theirs)):
            wrong[path.stem] = (ours[:12], theirs[:12])
    return wrong, len(files)


@pytest.fixture
def folder(tmp_path, shared):
    (tmp_path / "trial.csv").symlink_to(shared("sorghum_omer2015.csv"))
    (tmp_path / "traits.csv").symlink_to(shared("maize_olivoto_metan_traits.csv"))
    (tmp_path / "awkward.csv").write_text(AWKWARD)
    return tmp_path


@deserves.SHORT_STAN_RUN
@pytest.mark.r
@pytest.mark.parametrize(
    ("name", "compared", "left_out"),
    [
        ("multi_trait", 12, []),
        ("animal_model", 11, []),
        ("interaction_dic", 7, []),
        ("stan_loop", 9, []),
        ("factors", 10, []),
        ("semantics", 60, []),
        ("wrangling", 47, []),
        ("lists", 20, []),
        ("corners", 35, []),
        ("before_a_fit", 28, []),
        ("beside_a_fit", 10, []),
        pytest.param("regressions", 47, [], marks=deserves.warning("(have missing values|are not estimable)")),
    ],
)
def test_a_translated_script_gives_the_numbers_of_rscript(name, compared, left_out, folder, monkeypatch):
    if name == "animal_model":
        gx.r_data("BTdata", "MCMCglmm").iloc[:300, [2, 0, 5, 6]].set_axis(
            ["ring", "tarsus", "hatch date", "sex"], axis=1
        ).to_csv(folder / "chicks.txt", sep=" ", index=False)
        gx.r_data("BTped", "MCMCglmm").to_csv(folder / "pedigree.csv", sep=";", index=False, na_rep="NA")
    source = (SCRIPTS / f"{name}.R").read_text(encoding="utf-8")
    rscript(source + DUMP, folder)
    translation = translate(source)
    assert [remark.rpartition(": ")[2] for remark in translation.remarks if "not translated" in remark] == left_out
    variables = run(translation.code, folder, monkeypatch)
    renamed = {"lambda": "lambda_", "pd": "pd_", "a.b": "a_b_", "my value": "my_value", "list": "list_"}
    wrong, count = differences(variables, folder, renamed)
    assert not wrong, "\n".join(map(str, wrong.items()))
    assert count >= compared
    if name == "animal_model":
        assert (folder / "Pyplot001.png").is_file()
    if name == "multi_trait":  # another seed is another result, and the comparison sees that
        variables = run(translate(source.replace("set.seed(42)", "set.seed(43)")).code, folder, monkeypatch)
        assert {"model.2", "r.g"} <= set(differences(variables, folder, renamed)[0])


TWO_FITS = """d <- read.csv("trial.csv")
p <- list(R = list(V = 1, nu = 0.002), G = list(G1 = list(V = 1e3, nu = 2)))
set.seed(5)
m1 <- MCMCglmm(yield ~ env, ~gen, data = d, prior = p, nitt = 5500, burnin = 500, thin = 1, verbose = FALSE)
m2 <- MCMCglmm(yield ~ env, ~gen, data = d, prior = p, nitt = 5500, burnin = 500, thin = 1, verbose = FALSE)
"""


@pytest.mark.r
def test_a_second_fit_after_one_seed_is_said_to_differ_by_monte_carlo_error(folder, monkeypatch):
    rscript(f"library(MCMCglmm)\n{TWO_FITS}saveRDS(m1, 'm1.rds'); saveRDS(m2, 'm2.rds')", folder)
    translation = translate(TWO_FITS)
    assert [remark[:7] for remark in translation.remarks] == ["line 5:"]
    assert "Monte Carlo error" in translation.remarks[0]
    variables = run(translation.code, folder, monkeypatch)
    assert_allclose(variables["m1"].draws, gx.load(folder / "m1.rds").draws, rtol=1e-7)
    assert not np.allclose(variables["m1"].draws, variables["m2"].draws)
    assert gx.crosscheck(variables["m2"], folder / "m2.rds").verdict == "agree"


def test_the_command_needs_no_r_and_its_script_runs_on_pymc(folder, monkeypatch, capfd, no_r):
    (folder / "two.R").write_text(TWO_FITS + "hist(m1$DIC)\nprint(m1$DIC)\n")
    assert main(["translate", str(folder / "two.R"), "--backend", "pymc"]) == 0
    code, said = capfd.readouterr()
    assert "line 6: not translated, as hist() is not covered" in said
    assert "# NOT TRANSLATED (line 6), as hist() is not covered:\n# hist(m1$DIC)\n" in code
    variables = run(code, folder, monkeypatch)
    assert variables["m1"].provenance["backend"] == "pymc"
    assert float(capfd.readouterr().out) == variables["m1"].DIC


FIT = "MCMCglmm(y ~ x, data = d, nitt = 40, burnin = 10, thin = 1)"
DATA = "d <- data.frame(y = c(1, 3, 2, 6, 4), x = c(0.5, 1.5, 2.5, 4.5, 3.5))\n"


@pytest.mark.parametrize(
    ("source", "stop"),
    [
        ("d <- lm(a ~ b)$model", "Line 3 of the R script needs d, but line 2"),
        ("d$x <- jitter(d$x)", "needs the column x, but line 2"),
        ("d$z <- rnorm(5)\nd$y <- d$y + d$z", "Line 4 of the R script needs the column y, but line 2"),
        ("d$z <- rnorm(5)\nd <- na.omit(d)", "needs d, but line 2"),
        ("d$z <- rnorm(5)\nd <- subset(d, z > 0)", "needs d, but line 2"),
        ("x <- jitter(d$x)\nd$x <- NULL", "Line 4 of the R script needs x, but line 2"),
        ("source('absent.R')", "needs d, but line 2"),
        ("f <- function() d <<- d[-1, ]\nf()", "needs d, but line 3"),
        ("k <- 1\nfor (i in 1:2) {\n  d$y <- d$y * k\n  k <- runif(1)\n}", "needs the column y, but line 5"),
        ("for (i in 1:2) {\n  if (runif(1) > 2) break\n  d <- d[-1, ]\n}", "needs d, but line 2"),
        ("d$y <- d$y - mean(d$y, trim = 0.4)", "needs the column y, but line 2"),
        ("sd <- Vectorize(abs)\nd$y <- d$y / sd(d$y)", "needs the column y, but line 2"),
        ("options(contrasts = 'contr.sum')", "Line 3 of the R script needs R's options, but line 2"),
        ("Sys.setlocale('LC_COLLATE', 'C')", "Line 3 of the R script needs R's options, but line 2"),
        ("fwrite(d[-1, ], 'd.csv')\nd <- read.csv('d.csv')", "needs d, but line 2"),
        ("m <- stan_glm(y ~ 1, data = d, sparse = TRUE)", "Line 2 of the R script fits a model, but was not"),
    ],
)
def test_the_script_stops_at_a_fit_that_needs_what_was_not_translated(source, stop, tmp_path, monkeypatch):
    translation = translate(f"{DATA}{source}\nm <- {FIT}", backend="pymc")
    assert "# NOT TRANSLATED (line" in translation.code
    with pytest.raises(SystemExit, match=f"{stop}.*`gxebridge run`"):
        run(translation.code, tmp_path, monkeypatch)


@pytest.mark.parametrize(
    "fit",
    [
        "summary(aov(y ~ x + Error(x), d))",
        "m <- lm(y ~ splines::ns(x, 2), d)",
        "m <- lm(y ~ x, d, na.action = na.exclude)",
        "m <- lm(y ~ scale(x), d, subset = y > 1)",
        "m <- lmerTest::lmer(y ~ (1 | x), d)",
        "m <- lmer(y ~ (1 | x), d, contrasts = list(x = 'contr.sum'))",
        "m <- lmer(y ~ (1 | x), d, control = lmerControl(check.nobs.vs.nlev = 'ignore'))",
    ],
)
def test_a_script_of_regressions_stops_at_one_that_cannot_be_followed(fit, tmp_path, monkeypatch):
    source = f"{DATA}abline(lm(y ~ x, d))\n{fit}"
    with pytest.raises(SystemExit, match="Line 3 of the R script fits a model, but was not translated"):
        run(translate(source).code, tmp_path, monkeypatch)


def test_lmer_is_translated_for_a_machine_without_r(tmp_path, monkeypatch, capfd, no_r):
    source = """library(lme4)
        y <- c(5,7,6,9,4,8, 6,7,7,10,5,8, 4,8,6,9,5,7)
        d <- data.frame(gen = factor(rep(1:6, 3)), rep = factor(rep(1:3, each = 6)), y = y)
        saveRDS(lmer(y ~ rep + (1 | gen), data = d), "m.rds")
        m <- readRDS("m.rds")
        variances <- as.data.frame(VarCorr(m))$vcov
        squares <- summary(aov(y ~ rep + gen, d))[[1]][["Mean Sq"]]
        summary(m)
    """
    variables = run(translate(source, backend="pymc").code, tmp_path, monkeypatch)
    _, of_genotypes, error = variables["squares"]
    assert_allclose(variables["variances"], [(of_genotypes - error) / 3, error], 1e-6)
    assert "Linear mixed model fit by REML" in capfd.readouterr().out


@pytest.mark.parametrize(
    "source",
    [
        "m0 <- aov(y ~ x + Error(x), d)",
        "library(lme4)\nold <- lmer(y ~ (1 | x), d)\nprint(summary(old)$sigma * 2)",
        "d$z <- rnorm(5)\nd$w <- d$z * 2\nd <- subset(d, y > 0)\nhist(d$w)",
        "other <- read.csv('absent.csv')\nprint(mean(other$a))",
        "print(d$absent[1] + 1)",
        "Sys.setlocale('LC_ALL', 'pt_BR.UTF-8')",
        "for (i in 1:2) {\n  if (runif(1) > 2) break\n}",
        "draw <- function(v) ggplot(v) + geom_point()\ndraw(d)",
        "x <- rnorm(3)\ny <- foo(x)\nplot(y)",
    ],
)
def test_what_no_fit_depends_on_stops_nothing(source, tmp_path, monkeypatch):
    variables = run(translate(f"{DATA}{source}\nm <- {FIT}", backend="pymc").code, tmp_path, monkeypatch)
    assert list(variables["m"].data["y"]) == [1, 3, 2, 6, 4]


def test_what_a_failed_aside_would_have_changed_is_not_used_later(tmp_path, monkeypatch, capfd):
    source = f"{DATA}k <- 1\nk <- nrow(read.csv('absent.csv'))\nm <- {FIT}\nprint(k)"
    with pytest.raises(NameError, match="'k'"):
        run(translate(source, backend="pymc").code, tmp_path, monkeypatch)
    assert "no fit needs it: FileNotFoundError" in capfd.readouterr().err


SAVING = """library(MCMCglmm)
trial <- data.frame(animal = factor(c("c", "d", "e", "c", "d", "e")), y = c(1.5, 2, NA, 4, 3.5, 1), ok = c(TRUE, NA))
trial$plot <- c(99998:100002, NA)
inverse <- inverseA(data.frame(id = letters[1:5], dam = c(NA, NA, "a", "a", "c"), sire = c(NA, NA, "b", "b", "d")))$Ainv
prior <- list(G = list(G1 = list(V = 1, nu = 2)), R = list(V = matrix(2), nu = 2))
old <- MCMCglmm(y ~ 1, ~animal, ginverse = list(animal = inverse), data = trial, prior = prior, nitt = 3100,
                verbose = FALSE)
helper <- function(x) x
save(trial, inverse, prior, old, helper, file = "all.RData")
saveRDS(trial, "trial.rds")
"""
LOADING = """library(MCMCglmm)
source("R/setup.R")
load("all.RData")
again <- readRDS(file.path(".", "trial.rds"))
set.seed(seed)
m <- MCMCglmm(y ~ 1, ~animal, ginverse = list(animal = inverse), data = again, prior = prior, nitt = 3100,
              verbose = FALSE)
shares <- c(share(m), share(old))
kept <- trial[trial$ok, "y"]
tags <- paste(again$plot)
saveRDS(m, "m.rds")
save(m, shares, file = "m.RData")
shares <- 0
loaded <- load("m.RData")
back <- readRDS("m.rds")$DIC
"""


@pytest.mark.r
@pytest.mark.parametrize("at_hand", [True, False])
def test_files_that_r_saved_and_sourced_files_are_read(at_hand, tmp_path, monkeypatch):
    (tmp_path / "R").mkdir()
    (tmp_path / "R/setup.R").write_text("seed <- 3\nshare <- function(fit) mean(fit$VCV[, 1] / rowSums(fit$VCV))")
    source = LOADING if at_hand else LOADING.replace("share(old)", "mean(old$VCV)")
    early = translate(source, folders=(tmp_path,))
    rscript(SAVING, tmp_path)
    translation = translate(source, folders=(tmp_path,)) if at_hand else early
    assert "NOT TRANSLATED" not in translation.code
    rscript(source + "rm(loaded, inverse, trial, old)" + DUMP, tmp_path)
    written_by_r = (tmp_path / "m.rds").read_bytes()
    wrong, count = differences(run(translation.code, tmp_path, monkeypatch), tmp_path, {})
    assert (wrong, count) == ({}, 7)
    assert (tmp_path / "m.rds").read_bytes() == written_by_r
    assert isinstance(gx.load(tmp_path / "m.RData.python/m.gxe"), gx.Fit)


def test_a_document_is_translated_with_its_own_line_numbers(tmp_path, monkeypatch):
    chunks = f"# Title\n```{{r}}\n{DATA}hist(d$y)\n```\nText.\n```{{r, eval=FALSE}}\nm <- {FIT}\n```\n"
    (tmp_path / "a.Rmd").write_text(chunks)
    assert "--all-chunks" in translate_file(tmp_path / "a.Rmd").remarks[0]
    translation = translate_file(tmp_path / "a.Rmd", "pymc", all_chunks=True)
    assert translation.remarks[0].startswith("line 4: not translated")
    assert len(run(translation.code, tmp_path, monkeypatch)["m"].draws) == 30


def test_a_column_named_t_is_not_taken_for_true(tmp_path, monkeypatch):
    source = "d <- transform(data.frame(x = 1:3), T = x - 2)\nd <- transform(d, y = 2 * T + mean(x, na.rm = TRUE))"
    assert list(run(translate(source).code, tmp_path, monkeypatch)["d"]["y"]) == [0, 2, 4]
    with pytest.raises(NameError, match="T is a variable and a column"):
        run(translate("d <- data.frame(T = 1:3)\nd <- transform(d, y = 2 * T)").code, tmp_path, monkeypatch)


def test_nothing_is_run_and_text_stays_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "\"); open('made', 'w') #{x}\n"
    source = "system('touch made')\nfoo('a\x0cimport os\u2028open(\"made\", \"w\")')\n"
    source += "x <- " + '"' + text.replace('"', '\\"') + '"\n`y = open("made", "w"); z` <- 1'
    assert run(translate(source).code, tmp_path, monkeypatch)["x"] == text
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x <- 1\nm <- MCMCglmm(y ~ x,\n  data = d\n", "line 2: its '\\(' is never closed"),
        ("x <- c(1, 2\ny <- 3", "line 2: 'y' is not expected there, within the '\\(' of line 1"),
        ("x <- 1\n\ny <- 2 3", "line 3: '3' is not expected"),
        ("x <- 'a\n", "line 1: it has a quote that is never closed"),
        ("if (x) 1\nelse 2", "line 2: 'else' is not expected"),
        ("for (i in 1:2) {\n  x <- 1", "line 1: its '{' is never closed"),
        ("x <- 1 +\n", "line 1: the script ends too soon"),
        ('read.csv("C:\\Users\\data.csv")', "line 1: R has no escape"),
        ("x <- " + "(" * 500, "line 1 has over 100 parts"),
    ],
)
def test_a_syntax_error_names_its_line(source, message):
    with pytest.raises(gx.InputError, match=message):
        translate(source)


def test_the_command_refuses_bad_scripts(tmp_path):
    (tmp_path / "bad.R").write_text("x <- 1\ny <- )")
    command = [sys.executable, "-m", "gxebridge", "translate", tmp_path / "bad.R"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "bad.R has a syntax error in line 2" in done.stderr
    assert main(["translate", str(tmp_path / "absent.R")]) == 2


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x <- names(c(5, 6, 7)[2:3])", "can't tell whether R has names"),
        ("MCMCglmm(y ~ f, rcov = ~idh(f):units, data = subset(d, f != 'a'))", "f has levels without rows"),
        ("MCMCglmm(y ~ o, data = subset(transform(d, o = ordered(f)), f != 'c'))", "o has levels without rows"),
    ],
)
def test_where_r_can_not_be_followed_the_script_stops(source, message, tmp_path, monkeypatch):
    code = translate(f"{DATA}d$f <- factor(c('a', 'b', 'b', 'c', 'c'))\n{source}", backend="pymc").code
    with pytest.raises(ValueError, match=message):
        run(code, tmp_path, monkeypatch)


def test_levels_sort_as_in_an_english_r(tmp_path, monkeypatch):
    variables = run(translate('x <- levels(factor(c("b", "Z", "Ébano", "A", "a", "B")))').code, tmp_path, monkeypatch)
    assert variables["x"] == ["a", "A", "b", "B", "Ébano", "Z"]


def test_a_workbook_is_read(tmp_path, monkeypatch):
    sheet = pd.DataFrame({"gen": ["NA", "007", "b"], "y": [1.5, None, 3]})
    sheet.to_excel(tmp_path / "a.xlsx", index=False)
    table = run(translate('d <- readxl::read_excel("a.xlsx")').code, tmp_path, monkeypatch)["d"]
    pd.testing.assert_frame_equal(table, sheet.set_axis([1, 2, 3]))
