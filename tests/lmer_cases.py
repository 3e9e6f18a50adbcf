"""Calls of lmer, simulated designs for it, and what plain Rscript makes of them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from helpers import rscript

import gxebridge as gx
from gxebridge.backends.r import rcode


@dataclass
class Case:
    formula: str
    data: pd.DataFrame
    REML: bool = True
    weights: str | None = None
    offset: str | None = None

    def fit(self, backend):
        by_row = {"weights": self.weights, "offset": self.offset}
        return gx.lme4.lmer(self.formula, self.data, self.REML, **by_row, backend=backend)


_WRITING = """
library(lme4)
cells <- function(part, x) {
  x <- as.matrix(x)
  if (!length(x)) return(NULL)
  data.frame(part, row = rownames(x)[row(x)], column = colnames(x)[col(x)], value = sprintf("%.17g", x))
}
of_list <- function(part, tables) do.call(rbind, Map(cells, paste(part, names(tables)), tables))
report <- function(case, fit) {
  components <- as.data.frame(VarCorr(fit))
  figures <- c(logLik = logLik(fit), AIC = AIC(fit), BIC = BIC(fit), sigma = sigma(fit), singular = isSingular(fit))
  fixed <- drop(getME(fit, "X") %*% fixef(fit)) + getME(fit, "offset")
  table <- rbind(
    cells("figures", cbind(value = figures)),
    cells("summary", coef(summary(fit))),
    cells("vcov", vcov(fit)),
    cells("anova", anova(fit)),
    cells("VarCorr", cbind(vcov = setNames(components$vcov, do.call(paste, components[1:3])))),
    cells("rows", cbind(fitted = fitted(fit), residuals = residuals(fit), fixed)),
    of_list("ranef", ranef(fit, condVar = FALSE)),
    of_list("coef", coef(fit))
  )
  write.csv(table, paste0(case, ".csv"), row.names = FALSE)
}
"""


def in_plain_r(cases, folder):
    """For each case, what `cells_of` gives for our fit. One Rscript fits them all."""
    lines = [_WRITING]
    for number, case in enumerate(cases):
        by_row = "".join(f", {name} = {column}" for name in ("weights", "offset") if (column := getattr(case, name)))
        call = f"lmer({case.formula}, d, REML = {rcode.literal(case.REML)}{by_row})"
        lines += [rcode.data_frame("d", case.data), f"report({number}, {call})"]
    rscript("\n".join(lines), folder)
    tables = [pd.read_csv(folder / f"{number}.csv", dtype=str, keep_default_na=False) for number in range(len(cases))]
    return [table.set_index(["part", "row", "column"])["value"].astype(float) for table in tables]


def cells_of(fit):
    """Every number of a fit, by its part, row and column, in order. The data's rows are counted from 0."""
    figures = {"logLik": gx.lme4.logLik(fit), "AIC": fit.AIC, "BIC": fit.BIC, "sigma": fit.sigma}
    components = gx.lme4.VarCorr(fit).to_frame().astype({"var2": object}).fillna({"var1": "NA", "var2": "NA"})
    rows = pd.DataFrame({"fitted": fit.fitted, "residuals": fit.residuals, "fixed": fit.predict(re_form="NA")})
    parts = {
        "figures": pd.Series(figures | {"singular": float(fit.isSingular)}).to_frame("value"),
        "summary": fit.summary(),
        "vcov": fit.vcov,
        "anova": gx.lme4.anova(fit),
        "VarCorr": components[["vcov"]].set_axis(components.iloc[:, :3].agg(" ".join, axis=1)),
        "rows": rows.rename(lambda row: row + 1),
    }
    parts |= {f"ranef {factor}": table for factor, table in gx.lme4.ranef(fit).items()}
    parts |= {f"coef {factor}": table for factor, table in fit.coef.items()}
    keys = [(part, str(row), column) for part, table in parts.items() for column in table for row in table.index]
    values = np.concatenate([table.to_numpy(float).ravel("F") for table in parts.values()])
    return pd.Series(values, pd.MultiIndex.from_tuples(keys, names=["part", "row", "column"]))


def shortfall(ours, theirs):
    """How far our log-likelihood is below lme4's."""
    return theirs["figures", "logLik", "value"] - ours["figures", "logLik", "value"]


def gaps(ours, theirs):
    """For each part, the largest difference as a share of its largest number, or of σ if that is more."""
    assert list(ours.index) == list(theirs.index)
    is_number = ours.index.get_level_values("row") != "singular"
    sizes = theirs.abs().groupby("part").max().clip(lower=theirs["figures", "sigma", "value"])
    differences = pd.Series(np.abs(ours.to_numpy() - theirs.to_numpy()), theirs.index).fillna(np.inf)
    return differences[is_number].groupby("part").max() / sizes


_GROUP_TERMS = (
    "(1 | a)",
    "(1 | a) + (1 | b)",
    "(1 | a/b)",
    "(1 | a) + (1 | b) + (1 | a:b)",
    "(x | a)",
    "(x || a) + (1 | b)",
    "(x + z | a)",
    "(x | a) + (z | b)",
    "(0 + f | a) + (1 | b)",
    "(1 | b) + (x | a:b)",
)


def simulated(seed):
    """An unbalanced design whose true variances are often 0, and whose slopes are often perfectly correlated."""
    rng = np.random.default_rng([seed, 26])
    a_count, b_count = rng.integers(4, 16), rng.integers(3, 7)
    a, b = np.divmod(np.arange(a_count * b_count), b_count)
    repeats = rng.integers(1, 7, len(a)) * (rng.random(len(a)) < 0.85)
    a, b = np.repeat(a, repeats), np.repeat(b, repeats)
    count = len(a)
    x = rng.normal(rng.choice([0, 3]), rng.choice([0.3, 1, 5]), count)
    z, f = rng.normal(size=count), rng.integers(3, size=count)

    def effects(groups, *columns):
        rank = rng.integers(len(columns) + 1)
        loadings = rng.normal(size=(rank, len(columns))) * rng.choice([0.3, 1, 4])
        return ((rng.normal(size=(groups.max() + 1, rank)) @ loadings)[groups] * np.column_stack(columns)).sum(axis=1)

    ones = np.ones(count)
    weights = rng.uniform(0.2, 5, count) if rng.random() < 0.35 else None
    y = 10 + 0.5 * x + f + rng.normal(size=count) / np.sqrt(ones if weights is None else weights)
    y += effects(a, ones, x / x.std(), z) + effects(b, ones, z) + effects(a * b_count + b, ones)
    labels = {"a": [f"a{k:02}" for k in a], "b": [f"b{k}" for k in b], "f": [f"f{k}" for k in f]}
    data = pd.DataFrame(labels).astype("category").assign(x=x, z=z, y=y * rng.choice([0.01, 1, 1000]))
    fixed = rng.choice(["1", "x", "x + f", "f * z + x"])
    formula = f"y ~ {fixed} + {_GROUP_TERMS[seed % len(_GROUP_TERMS)]}"
    if weights is None:
        return Case(formula, data, REML=bool(rng.random() < 0.6))
    return Case(formula, data.assign(w=weights), REML=bool(rng.random() < 0.6), weights="w")
