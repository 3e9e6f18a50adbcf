"""New observations from a fit."""

import numpy as np
import pandas as pd

from gxebridge.backends.dialects.lme4_syntax import parse_grouped
from gxebridge.errors import InputError, check_count, listing
from gxebridge.mirrors.arguments import mirror
from gxebridge.mirrors.rstanarm.fit import stan_fit
from gxebridge.mirrors.rstanarm.linear import linear_predictor
from gxebridge.mirrors.rstanarm.rows import RowValues
from gxebridge.models.design import Evaluator
from gxebridge.models.formula import columns_of
from gxebridge.models.frame import new_rows
from gxebridge.models.mixed.model import MixedModel, responses_of
from gxebridge.models.mixed.term import Term
from gxebridge.results.fit import Fit
from gxebridge.support.memory import check_draws
from gxebridge.support.seeds import choose_seed


@mirror
def posterior_predict(
    object: Fit,
    newdata: pd.DataFrame | None = None,
    draws: int | None = None,
    re_form: str | None = None,
    *,
    seed: int | None = None,
    offset: RowValues = None,
) -> pd.DataFrame:
    """Simulate observations from the posterior predictive distribution, as `rstanarm::posterior_predict` does.

    Parameters
    ----------
    object
        A fit of `stan_glm`, `stan_lmer` or `stan_glmer`.
    newdata
        By default the fitted rows. A group that is new gets effects drawn from its term's covariance. A response such
        as cbind(sick, healthy) needs its columns here too, as their sum is the number of trials.
    draws
        How many of the fit's draws to use, picked at random. By default all.
    re_form
        The group terms that count, as in "~(1 | site)". By default all, and "NA" or "~0" for none.
    seed
        Makes the simulation repeatable.
    offset
        For the new rows, if the model was fitted with that argument: a column's name, or a number for each row.

    Returns
    -------
    pandas.DataFrame
        A row for each draw, and a column for each row of the data.

    Examples
    --------
    >>> oats = gx.examples.oats().data
    >>> fit = gx.rstanarm.stan_lmer("yield ~ nitrogen + (1 | block)", data=oats, seed=1, backend="pymc")
    >>> gx.rstanarm.posterior_predict(fit, oats.head(3), draws=100, seed=1).shape
    (100, 3)
    """
    fit = stan_fit(object, "posterior_predict")
    rng = np.random.default_rng(choose_seed(seed))
    model = fit._model
    chosen = fit.draws
    if draws is not None:
        if check_count("draws", draws) > len(chosen):
            raise InputError(f"draws is {draws}, but the fit has only {len(chosen)}.")
        chosen = chosen.iloc[np.sort(rng.choice(len(chosen), int(draws), replace=False))]
    predictor = linear_predictor(model, chosen, newdata, offset=offset, terms=_terms(model, re_form), rng=rng)
    check_draws(len(chosen), len(predictor.rows), "Lower draws, or predict fewer rows at a time.")
    family = model.observations
    aux = fit._auxiliary(chosen)
    trials = family.trials if newdata is None else _new_trials(model, newdata)
    simulated = []
    for rows, eta in predictor.parts():
        beyond = (family.sign * eta < 0).any(axis=1)
        if beyond.any():
            raise InputError(
                f"Under the {family.link.name} link, some draws give an impossible mean in rows "
                f"{listing(predictor.rows[rows][beyond], quote=False)}. Leave those out, or fit another link."
            )
        simulated.append(family.simulate(family.link.mean(eta), aux, trials[rows, None], rng))
    return pd.DataFrame(np.concatenate(simulated).T, chosen.index, predictor.rows)


def _terms(model: MixedModel, re_form: str | None) -> list[Term]:
    if re_form is None:
        return list(model.terms)
    if not isinstance(re_form, str) or not (re_form == "NA" or re_form.lstrip().startswith("~")):
        raise InputError(f"re_form must be None, 'NA' or a formula such as '~(1 | site)', not {re_form!r}.")
    if re_form == "NA":
        return []
    fixed, wanted = parse_grouped(f"`(response)` {re_form}", [])
    known = {_meaning(term): term for term in model.terms}
    if fixed.terms or any(_meaning(term) not in known for term in wanted):
        raise InputError(f"re_form may hold only the model's group terms: {listing(t.label for t in model.terms)}.")
    return list(dict.fromkeys(known[_meaning(term)] for term in wanted))


def _meaning(term: Term) -> tuple[object, ...]:
    """The same however the term is spelt."""
    assert term.formula is not None
    return frozenset(term.factors), term.formula.intercept, frozenset(term.formula.terms)


def _new_trials(model: MixedModel, newdata: pd.DataFrame) -> np.ndarray:
    responses = responses_of(model.fixed)
    if len(responses) == 2:
        evaluator = Evaluator(new_rows(newdata, columns_of(*responses)))
        return np.asarray(model.observations.trials_in(responses, evaluator))
    if (model.observations.trials != 1).any():
        raise InputError("New rows need their numbers of trials. Fit the response as cbind(successes, failures).")
    return np.ones(len(new_rows(newdata, [])))
