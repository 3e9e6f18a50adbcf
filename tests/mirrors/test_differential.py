"""Small awkward data sets and formulas: we take what R takes, with its names and design matrices, or say why not.

GXEBRIDGE_FUZZ=1000 runs that many cases of each function.
"""

import json
import os
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from helpers import rscript

from gxebridge.backends.dialects import lme4_names, mcmcglmm_names
from gxebridge.backends.dialects.lme4_syntax import parse_grouped
from gxebridge.backends.r import rcode
from gxebridge.errors import GxEError, muted
from gxebridge.mirrors.mcmcglmm.description import describe as describe_mcmcglmm
from gxebridge.mirrors.rstanarm.description import describe as describe_stan
from gxebridge.mirrors.rstanarm.rows import ByRow
from gxebridge.models.mixed.assembly import assemble
from gxebridge.models.mixed.distribution import Distribution
from gxebridge.results.provenance import Notes

pytestmark = pytest.mark.r
FUZZ = int(os.environ.get("GXEBRIDGE_FUZZ", "0"))

FIXED = [
    "a", "b", "x", "k", "wet", "o", "a:b", "a*b", "a:x", "b*x", "a/b", "factor(k)", "I(x^2)", "twin", "region", "a:wet",
    "log(k)", "one", "x %in% a", "I(k > 1)",
]  # fmt: skip
RANDOM = [
    "g", "h", "g:a", "h:g", "idh(a):g", "us(b):g", "idh(a:b):h", "us(1 + x):g", "idh(1 + a):h", "idv(a)", "us(a:b):g",
    "idh(at.level(a, 1)):g", "idh(at.level(a, 2):x):h", "us(wet):h", "idh(x + b):g", "idh(o):g", "idh(b):g:h", "k",
]  # fmt: skip
RCOV = ["units", "units", "idh(a):units", "idh(a:b):units", "idh(wet):units", "us(b):units"]
GROUPED = [
    "(1 | g)", "(1 | h)", "(1 | g:a)", "(1 | h/g)", "(x | g)", "(x || h)", "(0 + x | g)", "(b | h)", "(0 + a | g)",
    "(b || g)", "(1 | k)", "(x + k || a/b)", "(0 + a:b | h)", "(wet | g)", "(x - 1 | h)", "(1 | wet)", "(0 + x || a)",
]  # fmt: skip
#: Where R goes on, and we stop with a message that names the cause.
REFUSALS = "is ambiguous, as|has only one level|there is no level|that both hold"


@dataclass
class Case:
    data: pd.DataFrame
    formulas: dict[str, str]


@dataclass
class Outcome:
    names: list[str]
    design: np.ndarray


def awkward_table(rng):
    rows = rng.integers(14, 30)

    def factor(levels, **options):
        return pd.Categorical(rng.choice(levels, rows), rng.permutation(levels), **options)

    table = pd.DataFrame({"a": factor(["a1", "a2", "A3"]), "b": factor(["u", "v"]), "h": factor(["1", "2", "10"])})
    table["g"] = factor([f"g{number}" for number in range(rng.integers(3, 7))])
    table["o"] = factor(["low", "mid", "high"], ordered=True)
    table["x"], table["y"] = rng.normal(size=(2, rows)).round(2)
    table["k"] = rng.integers(1, 4, rows).astype(float)
    table["wet"] = rng.random(rows) < 0.5
    table["one"] = 1.0
    table["twin"] = 2 * table["x"] + 1
    table["region"] = pd.Categorical(np.where(table["a"] == "a1", "north", "south"))
    if rng.random() < 0.4:  # an empty cell
        table = table[(table["a"] != "a2") | (table["b"] != "v")]
    for name in ("a", "g"):
        if rng.random() < 0.2:  # a level with no rows
            table = table[table[name] != rng.choice(table[name].cat.categories[1:])]
    for name, chance in (("y", 0.3), ("g", 0.25), ("h", 0.1), ("x", 0.05)):
        if rng.random() < chance:
            table = table.assign(**{name: table[name].mask(rng.random(len(table)) < 0.15)})
    for name in ("a", "b"):  # where a fixed factor's first level has no rows, docs/departures.md says how we differ
        first = table[name].cat.codes.min()
        table = table.assign(**{name: table[name].cat.set_categories(table[name].cat.categories[first:])})
    return table.reset_index(drop=True)


def some(choices, rng, most):
    return list(rng.choice(choices, rng.integers(1, most + 1), replace=False))


def fixed_formula(rng):
    return "y ~ " + " + ".join([rng.choice(["1", "1", "0"]), *some(FIXED, rng, 3)])


def outcomes_in_r(cases, fitting, folder):
    """`fitting` is R code that makes list(names, design) from `data` and `formulas`."""
    lines = [fitting, "outcomes <- list()"]
    for case in cases:
        lines.append(rcode.data_frame("data", case.data))
        call = f"suppressMessages(suppressWarnings(outcome(data, {rcode.literal(case.formulas)})))"
        lines.append(f"outcomes[[length(outcomes) + 1]] <- tryCatch({call}, error = conditionMessage)")
    rscript("\n".join([*lines, "jsonlite::write_json(outcomes, 'out.json', digits = NA)"]), folder)
    outcomes = json.loads((folder / "out.json").read_text())
    return [
        Outcome(each["names"], np.array(each["design"])) if isinstance(each, dict) else each[0] for each in outcomes
    ]


def difference(ours, theirs):
    """Either side is an Outcome, or the message with which it stopped."""
    if isinstance(theirs, str):
        return None  # a model that R can't fit may still be well defined
    if isinstance(ours, str):
        return None if re.search(REFUSALS, ours) else f"R takes it, but: {ours}"
    if ours.names != theirs.names:
        return f"the names or their order differ: {sorted(set(ours.names) ^ set(theirs.names))}"
    if ours.design.shape != theirs.design.shape or not np.allclose(ours.design, theirs.design, atol=1e-9):
        return "the design matrices differ"
    return None


def assert_alike(cases, ours, in_r):
    problems, compared = [], 0
    for number, (case, theirs) in enumerate(zip(cases, in_r, strict=True)):
        try:
            with muted():
                outcome = ours(case)
        except GxEError as error:
            outcome = str(error)
        compared += isinstance(outcome, Outcome) and isinstance(theirs, Outcome)
        if problem := difference(outcome, theirs):
            problems.append(f"{number} {case.formulas}: {problem}")
    assert not problems, "\n".join(problems)
    assert compared > len(cases) / 2


IN_MCMCGLMM = """
library(MCMCglmm)
outcome <- function(data, formulas) {
  formulas <- lapply(formulas, as.formula)
  fit <- function(...) do.call(MCMCglmm, c(formulas, list(data = data, nitt = 1, burnin = 0, thin = 1, pr = TRUE, ...)))
  made <- fit(verbose = FALSE)
  list(names = c(colnames(made$Sol), colnames(made$VCV)), design = as.matrix(cbind(made$X, made$Z)))
}"""


def our_mcmcglmm(case):
    model = describe_mcmcglmm(**case.formulas, data=case.data)
    assemble(model)
    names = [*model.design.names, *mcmcglmm_names.effects(model)]
    names += mcmcglmm_names.variances(model)
    return Outcome(names, np.hstack([model.design.values, *(one.design.toarray() for one in model.layouts.values())]))


def test_mcmcglmm(tmp_path):
    cases = []
    for seed in range(FUZZ or 60):
        rng = np.random.default_rng(seed)
        formulas = {"fixed": fixed_formula(rng), "random": "~" + " + ".join(some(RANDOM, rng, 2))}
        cases.append(Case(awkward_table(rng), formulas | {"rcov": f"~{rng.choice(RCOV)}"}))
    assert_alike(cases, our_mcmcglmm, outcomes_in_r(cases, IN_MCMCGLMM, tmp_path))


IN_RSTANARM = """
library(rstanarm)
outcome <- function(data, formulas) {
  fit <- stan_lmer(as.formula(formulas$formula), data, chains = 1, iter = 4, refresh = 0, seed = 1)
  names <- colnames(as.matrix(fit))
  list(names = names, design = as.matrix(fit$x)[, names[!grepl("^(sigma$|Sigma)", names)], drop = FALSE])
}"""


def our_stan_lmer(case):
    fixed, terms = parse_grouped(case.formulas["formula"], list(case.data.columns))
    model = describe_stan(fixed, terms, case.data, family=Distribution(), priors={}, by_row=ByRow(), notes=Notes())
    assemble(model)
    names, designs, variances = list(model.design.names), [model.design.values], []
    for term in lme4_names.in_order(model):
        layout, size = model.layouts[term], model.size(term)
        order = lme4_names.effect_order(layout)
        names += np.array(lme4_names.effects(layout))[order].tolist()
        designs.append(layout.design.toarray()[:, order])
        variances += lme4_names.lower_triangle(model, term, np.zeros((1, size, size)))
    return Outcome([*names, "sigma", *variances], np.hstack(designs))


def test_stan_lmer(tmp_path):
    cases = []
    for seed in range(FUZZ or 15):
        rng = np.random.default_rng(seed)
        formula = " + ".join([fixed_formula(rng), *some(GROUPED, rng, 3)])
        cases.append(Case(awkward_table(rng), {"formula": formula}))
    assert_alike(cases, our_stan_lmer, outcomes_in_r(cases, IN_RSTANARM, tmp_path))


def test_a_difference_is_seen():
    same = Outcome(["a", "b"], np.eye(2))
    assert difference(same, same) is None
    assert difference(Outcome(["b", "a"], np.eye(2)), same)
    assert difference(Outcome(["a", "b"], np.eye(2)[::-1]), same)
    assert difference("An unlisted refusal.", same)
