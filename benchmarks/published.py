"""Run every published example on both backends, and write the table in docs/published.md.

python benchmarks/published.py [WORD ...]

With words, only the examples whose titles have one of them are run, and the other rows stay.
"""

import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA

import gxebridge as gx

PAGE = Path(__file__).resolve().parents[1] / "docs" / "published.md"
HEADER = "| Example | Figure | Published | R | PyMC | Matches the publication | R against PyMC |\n" + "|---" * 7 + "|\n"
SOURCES = ["environment", "block", "genotype", "genotype:environment", "residual"]
SHARED = " †"  # marks a figure that the same code computes, whichever the backend
UNPRINTED = "–"  # the data are published, but no figure for this model is
HELD = {"V": 1, "fix": 1}
EXPANDED = {"V": 1, "nu": 1, "alpha.mu": 0, "alpha.V": 25}
FEW = gx.Sampling(ess=100)  # for analyses whose published figures are not sampled


@dataclass
class Figure:
    """`slack` is what is allowed beyond the rounding of `published`."""

    name: str
    published: str
    value: float | str
    slack: float = 0.0

    @property
    def matches(self) -> bool:
        if isinstance(self.value, str):
            return self.value == self.published
        rounding = 10.0 ** int(Decimal(self.published).as_tuple().exponent) / 2
        return abs(self.value - float(self.published)) <= rounding * (1 + 1e-9) + self.slack

    def __str__(self) -> str:
        if isinstance(self.value, str):
            return self.value
        if self.published == UNPRINTED:
            return f"{self.value:#.3g}"
        return f"{self.value:.{max(1 - int(Decimal(self.published).as_tuple().exponent), 0)}f}"


Outcome = tuple[list[Figure], gx.Fit | None]


def figures(names: list[str], published: str, values: object, slack: object = 0.0) -> list[Figure]:
    slacks = np.broadcast_to(np.asarray(slack), len(names))
    return list(map(Figure, names, published.split(), np.ravel(np.asarray(values, dtype=float)), slacks))


def trial(name: str, environment: str | None = "env", block: str | None = "rep") -> gx.Trial:
    return gx.Trial.read(DATA / f"{name}.csv", genotype="gen", environment=environment, block=block)


def errors(fit: gx.Fit, draws: int) -> pd.Series:
    """Three Monte Carlo errors of a mean, from the publication's draws and from ours."""
    table = gx.Fit.summary(fit)
    return 3 * table["sd"] * np.sqrt(1 / draws + 1 / table["ess"])


def plodia(backend: str) -> Outcome:
    data = gx.r_data("PlodiaPO", "MCMCglmm")
    fit = gx.MCMCglmm("PO ~ 1", "~FSfamily", data=data, nitt=23_000, thin=2, seed=1, backend=backend)
    found = figures(list(fit.draws.columns), "1.163 0.01027 0.0341", fit.draws.mean(), errors(fit, 1000))
    return [*found, Figure("DIC", "-239.78", fit.DIC, 3 * 2**0.5 * fit._statistics["DIC"]["mcse"])], fit


def plodia_plates(backend: str) -> Outcome:
    model = {"data": gx.r_data("PlodiaPO", "MCMCglmm"), "burnin": 300, "thin": 1, "seed": 123, "backend": backend}
    short, long = (gx.MCMCglmm("PO ~ plate", "~FSfamily", nitt=nitt, **model) for nitt in (1300, 10_300))
    slack = 0 if backend == "r" else errors(short, 1000)[:2]  # R has the publication's very draws
    return figures(list(short.Sol.columns), "1.0132 0.04232", short.Sol.mean(), slack), long


def kidiq(backend: str) -> Outcome:
    data = gx.r_data("kidiq", "rstanarm")
    fit = gx.rstanarm.stan_glm("kid_score ~ mom_hs", data=data, iter=6000, seed=1, backend=backend)
    return figures(list(fit.draws.columns), "77.6 11.8 19.9", fit.draws.median(), 1.25 * errors(fit, 4000)), fit


def medians(fit: gx.Fit, names: list[str], published: str, draws: int = 2000) -> Outcome:
    """Against the medians that rstanarm prints. `draws` is about the ESS behind those."""
    return figures(names, published, fit.draws[names].median(), 1.25 * errors(fit, draws)[names]), fit


def latent(backend: str, *model: str | list[str] | None, thin_in_r: int, **options: object) -> gx.Fit:
    """8,000 draws of MCMCglmm. R's chains mix more slowly, so they are thinned."""
    thin = thin_in_r if backend == "r" else 2
    return gx.MCMCglmm(*model, **options, nitt=2000 + 8000 * thin, burnin=2000, thin=thin, seed=1, backend=backend)


def unprinted(fit: gx.Fit, names: list[str]) -> Outcome:
    return [Figure(name, UNPRINTED, fit.draws[name].median()) for name in names], fit


def traffic(backend: str) -> Outcome:
    model = {"data": gx.r_data("Traffic", "MASS"), "family": "poisson", "prior": {"R": {"V": 1, "nu": 0.002}}}
    fit = latent(backend, "y ~ limit + factor(year) + day", **model, thin_in_r=5)
    return unprinted(fit, ["limityes", "units"])


def hessian_fly(backend: str) -> Outcome:
    data = pd.read_csv(DATA / "wheat_gotway1997_fly.csv")
    model = {"data": data, "family": "multinomial2", "prior": {"R": {"V": 1, "nu": 1}, "G": [EXPANDED] * 2}}
    fit = latent(backend, "cbind(damaged, plants - damaged) ~ 1", "~gen + block", **model, thin_in_r=20)
    return medians(fit, ["gen", "units"], "1.27 0.75")


def pupation(backend: str) -> Outcome:
    model = {"data": gx.r_data("PlodiaRB", "MCMCglmm"), "prior": {"R": HELD, "G": [EXPANDED]}}
    fit = latent(backend, "Pupated ~ 1", "~FSfamily", family="categorical", **model, thin_in_r=15)
    return unprinted(fit, ["(Intercept)", "FSfamily"])


def strawberries(family: str, backend: str) -> Outcome:
    model = {"data": pd.read_csv(DATA / "strawberry_jansen1990_scores.csv"), "prior": {"R": HELD, "G": [EXPANDED] * 2}}
    fit = latent(backend, "score ~ block", "~gen + block:gen", family=family, **model, thin_in_r=8)
    names = ["block:gen", "cutpoint.traitscore.1"]
    return medians(fit, names, "0.26 1.00") if family == "threshold" else unprinted(fit, names)


def schools(backend: str) -> Outcome:
    """The effects of coaching and their standard errors are Rubin's (1981), J Educ Stat 6:377."""
    data = pd.DataFrame({"effect": [28, 8, -3, 7, -1, 1, 18, 12], "se": [15, 10, 16, 11, 9, 11, 10, 18]})
    model = {"data": data, "mev": data["se"] ** 2, "prior": {"R": {"V": 25, "nu": 4}}}
    return unprinted(latent(backend, "effect ~ 1", **model, thin_in_r=20), ["(Intercept)", "units"])


def births(backend: str) -> Outcome:
    """The tetrachoric correlation of a low birth weight with smoking."""
    model = {"data": gx.r_data("birthwt", "MASS"), "prior": {"R": {"V": np.eye(2), "nu": 3}}}
    formulas = "cbind(low, smoke) ~ 0 + trait", None, "~corg(trait):units"
    fit = latent(backend, *formulas, family=["threshold"] * 2, **model, thin_in_r=10)
    return unprinted(fit, ["traitsmoke:traitlow.units"])


def wells(backend: str) -> Outcome:
    data = gx.r_data("wells", "rstanarm").eval("dist100 = dist / 100").eval("educ4 = educ / 4")
    formula = "switch ~ dist100 + arsenic + educ4"
    fit = gx.rstanarm.stan_glm(formula, data=data, family="binomial", iter=4000, seed=1, backend=backend)
    return medians(fit, list(fit.draws.columns), "-0.22 -0.90 0.47 0.17")


def roaches(family: str, published: str, backend: str) -> Outcome:
    data = gx.r_data("roaches", "rstanarm").eval("roach100 = roach1 / 100")
    model = {"data": data, "family": family, "offset": np.log(data["exposure2"])}
    fit = gx.rstanarm.stan_glm("y ~ roach100 + treatment + senior", **model, iter=4000, seed=1, backend=backend)
    return medians(fit, list(fit.draws.columns), published)


def clotting(backend: str) -> Outcome:
    """The times are those of McCullagh and Nelder (1989), Generalized Linear Models, section 8.4.2."""
    times = [118, 58, 42, 35, 27, 25, 21, 19, 18, 69, 35, 26, 21, 18, 16, 13, 12, 12]
    plasma = np.log([5, 10, 15, 20, 30, 40, 60, 80, 100] * 2)
    data = pd.DataFrame({"clot_time": times, "log_plasma": plasma, "lot_id": np.repeat(["1", "2"], 9)})
    prior = gx.rstanarm.normal(0, 1, autoscale=True)
    model = {"data": data, "family": "Gamma", "prior": prior, "prior_intercept": prior}
    fit = gx.rstanarm.stan_glm("clot_time ~ log_plasma * lot_id", **model, iter=6000, seed=1, backend=backend)
    return medians(fit, list(fit.draws.columns), "-0.016 0.015 -0.007 0.008 7.982", draws=1000)


def cbpp(backend: str) -> Outcome:
    formula, data = "cbind(incidence, size - incidence) ~ size + period + (1 | herd)", gx.r_data("cbpp", "lme4")
    fit = gx.rstanarm.stan_glmer(formula, data=data, family="binomial", iter=5000, seed=1, backend=backend)
    return medians(fit, list(fit.draws.columns[:5]), "-1.5 0.0 -1.0 -1.1 -1.6", draws=500)


def sleep(backend: str) -> Outcome:
    data = gx.r_data("sleepstudy", "lme4")
    fit = gx.rstanarm.stan_lmer("Reaction ~ Days + (Days | Subject)", data=data, iter=6000, seed=1, backend=backend)
    return medians(fit, ["(Intercept)", "Days", "sigma"], "251.3 10.5 25.9", draws=1000)


def perry(backend: str) -> Outcome:
    result = gx.progress(
        trial("wheat_perry1989_release", block=None), "yield", sampling=gx.Sampling(ess=4000), seed=1, backend=backend
    )
    slope = result.tables["slopes"].query("parameter == 'slope'").iloc[0]
    reach = slope["upper"] - slope["median"] if slope["median"] < 5.8 else slope["median"] - slope["lower"]
    return [Figure("gain a year, within the 95% interval", "5.8", slope["median"], reach)], result.fits["yield"]


def harman(backend: str) -> Outcome:
    found = gx.psych.principal(gx.r_data("Harman74.cor"), 4, backend=backend).Vaccounted.loc["SS loadings"]
    return figures([f"SS loadings {k}" for k in "1234"], "4.16 3.31 3.22 2.74", found), None


def dasilva(backend: str) -> Outcome:
    table = gx.anova(trial("maize_dasilva2015"), "yield", backend=backend).tables["anova"].set_index("source")
    return figures([f"SS {name}" for name in SOURCES], "8994.2 57.5 593.5 938.1 1133.5", table["ss"][SOURCES]), None


def ammi_table(name: str, trait: str, backend: str) -> pd.DataFrame:
    result = gx.ammi(trial(name), trait, axes=2, sampling=FEW, seed=1, backend=backend)
    return result.tables["classical"].set_index("source")


def oats(backend: str) -> Outcome:
    sources, table = [*SOURCES, "PC1", "PC2", "PC3"], ammi_table("oat_olivoto_metan", "GY", backend)
    published = "279.573552 9.661516 12.995044 31.219565 24.366674 10.74914 9.92392 4.03918"
    return figures([f"SS {name}{SHARED * ('PC' in name)}" for name in sources], published, table["ss"][sources]), None


def potatoes(backend: str) -> Outcome:
    table = ammi_table("potato_cip_plrv", "yield", backend)
    found = figures([f"SS {name}" for name in SOURCES], "122284 1142 17533 23762 11998", table["ss"][SOURCES])
    return found + figures([f"% PC{k}{SHARED}" for k in "12"], "56.3 27.1", 100 * table["share"][["PC1", "PC2"]]), None


def eberhart(backend: str) -> Outcome:
    plots, names = trial("maize_olivoto_metan_traits"), ["b0", "b1", "sigma2_d", "r2"]
    result = gx.bisegmented(plots, "PH", model="eberhart_russell", sampling=FEW, seed=1, backend=backend)
    line = result.tables["coefficients"].set_index(["genotype", "parameter"])["ols"]["H1"]
    return figures([f"H1 {name}{SHARED}" for name in names], "2.62 0.806 0.0710 0.451", line[names]), None


def rice(backend: str) -> Outcome:
    """Under the vague prior, the posterior medians are the published least-squares figures."""
    sampling, names = gx.Sampling(ess=1900 if backend == "r" else 8000), ["b0", "b1", "b1+b2"]
    result = gx.bisegmented(trial("rice_maciel2025"), "yield", sampling=sampling, seed=1, backend=backend)
    line = result.tables["coefficients"].query("genotype == 'BRS GO S. Dourada'").set_index("parameter").loc[names]
    slack = 3 * 1.25 * line["sd"] / np.sqrt(line["ess"])
    found = figures([f"S. Dourada {name}" for name in names], "3113.34 1.0490 1.1893", line["median"], slack)
    return found, result.fits["yield"]


def sites(found: gx.Trial, names: list[str], published: str, backend: str) -> list[Figure]:
    table = gx.blup(found, "yield", model="sites", backend=backend).tables["parameters"]
    return figures(names, published, table[names])


def sorghum(backend: str) -> Outcome:
    names = ["var_genotype", "var_interaction", "var_residual"]
    return sites(trial("sorghum_omer2015"), names, "1169 2134e1 2466e1", backend), None


def sorghum_pair(backend: str) -> Outcome:
    data = trial("sorghum_omer2015").data.query("env in ['E2', 'E4']")
    pair = gx.Trial(data, genotype="gen", environment="env", block="rep")
    return sites(pair, ["var_genotype", "var_interaction", "var_residual"], "2760 1705e1 4309e1", backend), None


def durum(backend: str) -> Outcome:
    return sites(trial("durum_onofri2007"), ["var_interaction", "var_residual"], "0.170341 0.148804", backend), None


def chosen(result: gx.Result, published: str) -> Figure:
    kept = result.tables["ranking"].query("method == 'fai_blup' and selected")["genotype"]
    return Figure("FAI-BLUP keeps", published, " ".join(sorted(kept)))


def maize(backend: str) -> Outcome:
    plots = trial("maize_olivoto_metan_onesite", environment=None)
    result = gx.select(plots, list(plots.data.columns[2:]), sampling=FEW, seed=1, backend=backend)
    table = result.tables["parameters"].set_index("trait").loc[["ED", "KW", "TKW"], ["var_genotype", "var_residual"]]
    found = figures([f"{trait} {name}" for trait in table.index for name in table], "5.37 2.43 181 280 841 1018", table)
    values = result.tables["blups"].pivot(index="genotype", columns="trait", values="value")
    factors = gx.psych.principal(values[["NR", "KW", "CW", "CL", "NKE", "TKW", "PERK", "PH"]], 2, backend=backend)
    communality = Figure("mean communality", "0.8713971", factors.communality.mean())
    return [*found, communality, chosen(result, "H13 H2 H5")], None


def oat_index(backend: str) -> Outcome:
    result = gx.select(trial("oat_olivoto_metan"), ["GY", "HM"], model="sites", sampling=FEW, seed=1, backend=backend)
    return [chosen(result, "G4 G9")], None


def blight(backend: str) -> Outcome:
    scores = pd.DataFrame({"plot": 1, "day": range(7, 43, 7), "severity": [10, 40, 50, 70, 80, 90]})
    areas = gx.audpc(scores, "severity", time="day", plot="plot")[names := ["audpc", "relative_audpc"]]
    return figures([name + SHARED for name in names], "2030 0.58", areas), None


EXAMPLES: dict[str, Callable[[str], Outcome]] = {
    "`MCMCglmm`: PlodiaPO, its help page": plodia,
    "`MCMCglmm`: PlodiaPO with plates, the tests of easystats": plodia_plates,
    "`MCMCglmm`, poisson: Swedish speed limits, MASS's Traffic": traffic,
    "`MCMCglmm`, multinomial2: Hessian fly, Gotway and Stroup (1997) ‡": hessian_fly,
    "`MCMCglmm`, categorical: its PlodiaRB": pupation,
    "`MCMCglmm`, threshold: strawberries, Jansen (1990) ‡": partial(strawberries, "threshold"),
    "`MCMCglmm`, ordinal: the same": partial(strawberries, "ordinal"),
    "`MCMCglmm`, mev: eight schools, Rubin (1981)": schools,
    "`MCMCglmm`, corg on two thresholds: MASS's birthwt": births,
    "`stan_glm`: KidIQ, Gelman, Hill and Vehtari": kidiq,
    "`stan_glm`, binomial: wells, Gelman, Hill and Vehtari": wells,
    "`stan_glm`, Poisson: roaches, Gelman, Hill and Vehtari": partial(roaches, "poisson", "3.09 0.70 -0.52 -0.38"),
    "`stan_glm`, negative binomial: the same": partial(roaches, "neg_binomial_2", "2.84 1.31 -0.78 -0.33 0.27"),
    "`stan_glm`, Gamma: clotting, rstanarm's vignette": clotting,
    "`stan_glmer`: cbpp, rstanarm's help": cbpp,
    "`stan_lmer`, random slopes: sleepstudy, multilevelmod's manual": sleep,
    "`progress`: wheat, Perry (1989)": perry,
    "`principal`: Harman's 24 tests": harman,
    "`anova`: maize, da Silva et al. (2015)": dasilva,
    "`ammi`: oats, metan's help": oats,
    "`ammi`: potatoes, agricolae's tutorial": potatoes,
    "`bisegmented`, one slope: maize, metan's help": eberhart,
    "`bisegmented`: rice, the function of Maciel et al. (2025)": rice,
    "`blup`: sorghum, Omer et al. (2015), Table 3": sorghum,
    "`blup`: sorghum, Omer et al. (2015), Table 1": sorghum_pair,
    "`blup`: durum, Onofri and Sacco's textbook": durum,
    "`select`: maize, metan's help": maize,
    "`select`: oats, metan's help": oat_index,
    "`audpc`: late blight, agricolae's tutorial": blight,
}


def matching(in_r: Figure, native: Figure) -> str:
    if in_r.published == UNPRINTED:
        return UNPRINTED
    if in_r.matches:
        return "both" if native.matches else "R"
    return "PyMC" if native.matches else "neither"


def agreement(in_r: Figure, native: Figure) -> str:
    """For figures that are not sampled."""
    same = in_r.value == native.value if isinstance(in_r.value, str) else np.isclose(in_r.value, native.value, 1e-5, 0)
    return "agree" if same else "disagree"


def rows_of(title: str) -> list[str]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", gx.GxEWarning)
        r_figures, r_fit = EXAMPLES[title]("r")
        native_figures, native_fit = EXAMPLES[title]("pymc")
    sampled = r_fit and gx.crosscheck(r_fit, native_fit).verdict
    rows = []
    for in_r, native in zip(r_figures, native_figures, strict=True):
        published = f"{Decimal(in_r.published):f}" if "e" in in_r.published else in_r.published
        verdicts = matching(in_r, native), sampled or agreement(in_r, native)
        cells = ["" if rows else title, in_r.name, published, str(in_r), str(native), *verdicts]
        rows.append(f"| {' | '.join(cells)} |")
        print(rows[-1], flush=True)
    return rows


def rows_by_title(table: str) -> dict[str, list[str]]:
    rows: dict[str, list[str]] = {}
    title = ""
    for row in table.splitlines():
        title = row.split("|")[1].strip() or title
        rows.setdefault(title, []).append(row)
    return rows


def main(words: list[str]) -> int:
    introduction, _, table = PAGE.read_text(encoding="utf-8").partition(HEADER)
    examples = rows_by_title(table)
    for title in EXAMPLES:
        if not words or any(word in title for word in words):
            examples[title] = rows_of(title)
    rows = [row for title in EXAMPLES for row in examples.get(title, [])]
    PAGE.write_text(introduction + HEADER + "\n".join(rows) + "\n", "utf-8")
    return int(not all(row.endswith(("| both | agree |", f"| {UNPRINTED} | agree |")) for row in rows))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
