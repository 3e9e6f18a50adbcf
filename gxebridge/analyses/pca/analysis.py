"""Bayesian principal components: draw the covariance matrix, and decompose each draw."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gxebridge.analyses import common, own_fit, units
from gxebridge.analyses.job import Attempt, Drawn, Findings, Job
from gxebridge.analyses.pca.fit import CovarianceFit
from gxebridge.analyses.sampling import Sampling
from gxebridge.analyses.wording import interval
from gxebridge.backends import dispatch, scripts
from gxebridge.errors import InputError, check_choice, listing
from gxebridge.models.covariation import WISHART_SCALE, CovarianceModel
from gxebridge.models.run import Run
from gxebridge.results.draws import draws_table, estimate_table
from gxebridge.results.provenance import Notes
from gxebridge.results.result import Result
from gxebridge.trials.trial import Trial

PAPER = Run(chains=1, draws=9000, warmup=10_000, thin=10, seed=0)
PRIORS = (
    "Those of bPCA, on the centred data: μ ~ N(0, 1000·I), and Σ ~ inverse Wishart with as many degrees of freedom "
    "as traits and the scale 0.001·I."
)
SCORED = 2  # components


def pca(
    trial: Trial,
    traits: str | Sequence[str],
    *,
    unit: str = "genotype",
    scale: bool = True,
    sampling: Sampling | None = None,
    seed: int | None = None,
    backend: str = "auto",
) -> Result:
    """Principal components under each treatment, with intervals, as in Zeffa et al. (2020), Front Plant Sci 11:1168.

    The model is that of Smyčka and Keil's bPCA: rows ~ N(μ, Σ). Unlike there, the data are centred, and each
    draw's components are turned to face those of the sample.

    Parameters
    ----------
    trial
        The plots, and the roles of their columns.
    traits
        Two columns or more.
    unit
        The rows: "genotype" means or "plot" values.
    scale
        Scale each trait to unit variance. Otherwise traits weigh as their units make them.
    sampling
        How much to sample. By default, until every reported quantity has 1,000 effective draws.
    seed
        Makes the draws repeatable. Without it, one is chosen and kept in `provenance`.
    backend
        "pymc", "r", or "both" for R's tables and a crosscheck against PyMC. "auto" is PyMC, or R for a protocol.

    Returns
    -------
    Result
        With the tables `components`, `loadings` and `scores`.

    Examples
    --------
    >>> coffee = gx.examples.simulate_coffee().trial
    >>> result = gx.pca(coffee, ["productivity", "vigour", "branches"], seed=1, backend="pymc")
    >>> result.tables["components"].query("parameter == 'share'")["component"].tolist()
    [1, 2, 3]
    """
    check_choice("unit", unit, units.UNITS)
    notes = Notes()
    by_trait = common.plots_by_trait(trial, traits, notes)
    if len(by_trait) < 2:
        raise InputError("Principal components need two traits or more. Add a --trait.")
    tables = units.side_by_side(trial, by_trait, unit, notes)
    rows = {level: _rows(table, level, unit, bool(scale), notes) for level, table in tables.items()}
    job = Job(sampling, seed, backend, notes)
    findings = Findings()
    for key, (level, own) in enumerate(rows.items()):
        _analyse(findings, level, own, job, key)
    preamble = own_fit.preamble_of(CovarianceFit)
    options = {"unit": unit, "scale": bool(scale)}
    return job.result("pca", trial, findings, preamble=preamble, priors=PRIORS, options=options, traits=list(by_trait))


def _rows(table: pd.DataFrame, level: str, unit: str, scale: bool, notes: Notes) -> pd.DataFrame:
    place = "" if level == units.ALL else f" under {level!r}"
    rows = table.dropna()
    if len(rows) < len(table):
        gaps = listing(table.columns[table.isna().any()])
        notes.warn(f"{len(table) - len(rows)} of {len(table)} {unit}s{place} lack {gaps} and are left out.")
    if len(rows) <= rows.shape[1]:
        raise InputError(
            f"{len(rows)} {unit}s{place} have all {rows.shape[1]} traits, and there must be more of them than traits. "
            "Leave out some traits" + (", or use --unit plot." if unit == "genotype" else ".")
        )
    constant = rows.columns[rows.std() <= 1e-12 * rows.abs().max()]
    if len(constant):
        raise InputError(f"{listing(constant)} is the same in every {unit}{place}. Leave it out.")
    rows = (rows - rows.mean()) / (rows.std() if scale else 1)
    small = rows.columns[(rows**2).sum() < 100 * WISHART_SCALE]
    if len(small):
        notes.warn(f"{listing(small)} varies so little{place} that the prior inflates it. Scale the traits.")
    if np.linalg.matrix_rank(rows / rows.std(), 1e-6) < rows.shape[1]:
        notes.add(f"Some traits are linear functions of others{place}, so the last components hold only the prior.")
    return rows


def _decomposed(sigma: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues from the largest down, and eigenvectors in rows."""
    values, vectors = np.linalg.eigh(sigma)
    return values[..., ::-1], vectors.swapaxes(-1, -2)[..., ::-1, :]


def _quantities(sigma: np.ndarray, rows: pd.DataFrame) -> dict[tuple[str, int, str], np.ndarray]:
    """Draws by table, component and label, from those of Σ as (chains, draws, p, p)."""
    sample = _decomposed(np.cov(rows.T))[1]
    sample = sample * np.sign(sample[np.arange(len(sample)), np.abs(sample).round(9).argmax(axis=1)])[:, None]
    values, vectors = _decomposed(sigma)
    vectors = np.where((vectors * sample).sum(axis=-1, keepdims=True) < 0, -vectors, vectors)
    total = values.cumsum(axis=-1)
    parameters = {"eigenvalue": values, "share": values / total[..., -1:], "cumulative": total / total[..., -1:]}
    genotypes = rows.groupby(level=0, sort=False).mean()
    quantities: dict[tuple[str, int, str], np.ndarray] = {}
    for k in range(len(sample)):
        quantities |= {("components", k + 1, name): draws[..., k] for name, draws in parameters.items()}
        quantities |= {("loadings", k + 1, trait): vectors[..., k, i] for i, trait in enumerate(rows)}
        if k < SCORED:
            quantities |= {
                ("scores", k + 1, name): vectors[..., k, :] @ own.to_numpy() for name, own in genotypes.iterrows()
            }
    return quantities


def _analyse(findings: Findings, level: str, rows: pd.DataFrame, job: Job, key: int) -> None:
    model = CovarianceModel(rows.to_numpy())
    p = rows.shape[1]
    name = "covariances" if level == units.ALL else f"covariances, {level}"
    keys = list(_quantities(np.cov(rows.T), rows))
    names = [f"{table.removesuffix('s')}{k}[{label}]" for table, k, label in keys]

    def draw(attempt: Attempt) -> Drawn:
        run = attempt.run(1.4 * attempt.ess, PAPER, len(keys) + p * p, key)
        sampled = dispatch.sample_own(model, run, attempt.backend, name)
        title = f"Means and {name} of {', '.join(rows.columns)}"
        call = {"title": title, "section": scripts.covariation_section(model, model.names(), run)}
        made = {"backend": attempt.backend, "priors": PRIORS, "seed": job.seed}
        fit = own_fit.fit_of(CovarianceFit, sampled, model.names(), rows.reset_index(drop=True), call, made)
        sigma = np.moveaxis(sampled.values[p:], 0, -1).reshape(run.chains, run.draws, p, p)
        values = np.array(list(_quantities(sigma, rows).values()))
        draws = draws_table(values, names)
        watched = draws[[f"component{k + 1}[eigenvalue]" for k in range(p)]]
        return Drawn(fit, estimate_table(values, names), draws, watched, own_fit.kept_in_script(name, call["section"]))

    estimates = job.posterior(findings, name, draw, len(keys)).estimates.reset_index(drop=True)
    labelled = pd.DataFrame(keys, columns=["table", "component", "label"]).join(estimates)
    for table, column in {"components": "parameter", "loadings": "trait", "scores": "genotype"}.items():
        own = labelled[labelled["table"] == table].rename(columns={"table": "treatment", "label": column})
        findings.append(table, own.assign(treatment=level))
    shares = labelled[(labelled["table"] == "components") & (labelled["label"] == "share")]
    loadings = labelled[(labelled["table"] == "loadings") & (labelled["component"] == 1)]
    leaders = loadings.sort_values("median", key=np.abs, ascending=False)["label"].head(3 if p > 3 else 1)
    findings.lines.append(
        ("The" if level == units.ALL else f"Under {level}, the")
        + f" first component holds {interval(shares.iloc[0], '.0%')} of the variance, and the second "
        + f"{interval(shares.iloc[1], '.0%')}. The first is led by {listing(leaders, quote=False)}."
    )
