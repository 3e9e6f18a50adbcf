"""The calls of MCMCglmm and rstanarm, and the functions that take any kind of fit."""

import re

from gxebridge.backends.dialects.rstanarm_call import parse_family
from gxebridge.errors import GxEError
from gxebridge.models.rsyntax import deparse
from gxebridge.scripts.translate.calls import Arguments, translates
from gxebridge.scripts.translate.context import Context
from gxebridge.scripts.translate.python_code import call, quoted
from gxebridge.scripts.translate.rules import regressions
from gxebridge.scripts.translate.rules.formulas import codings, data_for, model_and_table
from gxebridge.scripts.translate.values import REGRESSIONS, Untranslatable, Value, number

_STAN = "... prior prior_intercept prior_aux prior_PD QR adapt_delta"
_STAN += " chains iter warmup thin seed refresh cores open_progress"


def _prior_by_position(context: Context, prior: Value) -> str:
    terms = [prior.fields.get(part) for part in ("G", "R")]
    names = [key for term in terms if term for key, entry in term.fields.items() if entry.kind == "list"]
    if any(isinstance(name, str) and not re.fullmatch(r"[GR]\d*", name) for name in names):
        context.remark("as in R, the priors go to the terms by position, whatever their names.")
    return f"r_prior({prior.code})"


@translates(
    "MCMCglmm",
    "fixed random rcov family mev data start prior tune pedigree nodes scale nitt thin burnin pr pl verbose DIC "
    "singular.ok saveX saveZ saveXL slice ginverse trunc",
)
def _mcmcglmm(given: Arguments) -> Value:
    context = given.context
    given.ignore("saveX", "saveZ", "saveXL", "DIC")
    if given.constant("nodes", "ALL") != "ALL":
        raise Untranslatable("MCMCglmm() is not covered for a phylogeny")
    fixed, table = model_and_table(given, "fixed")
    terms = {name: value.expect("formula", "null") for name, value in given.given("random", "rcov").items()}
    named = {name: value.code for name, value in terms.items()}
    if "family" in given:
        family = given["family"].expect("scalar", "vector", "null")
        named["family"] = family.code if family.bare or family.kind != "vector" else f"list({family.code})"
    data = data_for(context, table, [fixed, *terms.values()])
    if table.filtered:
        data = call(
            "r_check_levels", data, fixed.code, named=codings(fixed, terms.values(), effects_kept="pr" in given)
        )
    named["data"] = data
    if "prior" in given:
        named["prior"] = _prior_by_position(context, given["prior"].expect("list", "null"))
    if "ginverse" in given:
        named["ginverse"] = f"r_ginverse({given['ginverse'].expect('list').code})"
    for name, value in given.given("nitt", "thin", "burnin").items():
        named[name] = value.whole
    named |= given.codes("pedigree", "pr", "singular.ok", "mev", "start", "pl", "slice", "trunc", "verbose")
    named |= context.fitting(stan=False)
    return Value(call("gx.MCMCglmm", fixed.code, named=named), "MCMCglmm")


@translates("inverseA", "pedigree nodes")
def _inverse_relationships(given: Arguments) -> Value:
    if given.constant("nodes", "ALL") != "ALL":
        raise Untranslatable("inverseA() is not covered for a phylogeny")
    pedigree = given["pedigree"].expect("table", "matrix")
    fields = {name: Value(name, "vector", "number", complete=True) for name in ("inbreeding", "dii")}
    fields["Ainv"] = Value("Ainv", "matrix", "number", complete=True)
    return Value(call("gx.inverseA", pedigree.pandas, named=given.context.backend), "result of inverseA", fields=fields)


@translates("prunePed", "pedigree keep make.base")
def _pruned(given: Arguments) -> Value:
    pedigree = given["pedigree"].expect("table", "matrix")
    keep = given["keep"].expect("scalar", "vector").listed
    code = call("gx.prunePed", pedigree.pandas, keep, named=given.codes("make.base") | given.context.backend)
    return Value(code, pedigree.kind, pedigree.element, filtered=True)


def _family(given: Arguments) -> str:
    node = given.node("family") if "family" in given else "gaussian"
    text = node if isinstance(node, str) else deparse(node)
    try:
        parse_family(text)
    except GxEError:
        raise Untranslatable("its family must be written out, as in poisson or binomial(link = 'probit')") from None
    return text


@translates("stan_glm", f"formula family data weights subset na.action offset {_STAN}")
@translates("stan_lmer", f"formula data subset weights na.action offset {_STAN} prior_covariance")
@translates("stan_glmer", f"formula data family subset weights na.action offset {_STAN} prior_covariance")
def _stan(given: Arguments) -> Value:
    context = given.context
    given.ignore("cores", "open_progress")
    function = given.function
    model, table = model_and_table(given, "formula")
    named = {"data": data_for(context, table, [model])}
    family = _family(given)
    if parse_family(family) != parse_family("gaussian"):
        named["family"] = quoted(family)
    if "weights" in given and parse_family(family).name == "gaussian":
        context.remark("rstanarm 2.32 ignores Gaussian weights. Here they count, so the results differ.")
    for name in ("weights", "subset", "offset"):
        if name in given:
            values = context.among(table, given.node(name)).expect("vector")
            if name == "subset" and values.element != "flag":
                raise Untranslatable("subset is covered only as a condition, not as row numbers")
            named[name] = f"np.asarray({values.code})"
    for name, value in given.given("prior", "prior_intercept", "prior_aux", "prior_covariance").items():
        named[name] = value.expect("prior", "null").code
    for name, value in given.given("chains", "iter", "warmup", "thin", "refresh", "seed").items():
        named[name] = value.whole
    named |= given.codes("prior_PD", "QR", "adapt_delta")
    named |= context.fitting(stan=True, seeded="seed" in named)
    return Value(call(f"gx.rstanarm.{function}", model.code, named=named), "stanreg", function)


@translates("normal cauchy", "location scale autoscale")
@translates("student_t", "df location scale autoscale")
@translates("exponential", "rate autoscale")
@translates("hs", "df global_df global_scale slab_df slab_scale")
def _stan_prior(given: Arguments) -> Value:
    named = given.codes(*given.unread)
    return Value(call(f"gx.rstanarm.{given.function}", named=named), "prior")


@translates("decov", "regularization concentration shape scale")
def _decov(given: Arguments) -> Value:
    numbers = given.given("regularization", "concentration", "shape", "scale")
    named = {name: value.expect("scalar").code for name, value in numbers.items()}
    return Value(call("gx.rstanarm.decov", named=named), "prior")


@translates("ranef", "object condVar")
@translates("VarCorr", "object")
def _group_summary(given: Arguments) -> Value:
    fit = given["object"].expect("stanreg", "lmerMod")
    if fit.kind == "lmerMod":
        return regressions.group_summary(given, fit)
    part = Value("", "table" if given.function == "ranef" else "matrix", "number", complete=True)
    return Value(call(f"gx.rstanarm.{given.function}", fit.code), "list", "text", item=part)


@translates("prior_summary", "object")
def _prior_summary(given: Arguments) -> Value:
    return Value(call("gx.rstanarm.prior_summary", given["object"].expect("stanreg").code), "result of prior_summary")


@translates("loo", "x ... cores")
def _loo(given: Arguments) -> Value:
    given.ignore("cores")
    fields = {"estimates": Value("estimates", "matrix", "number", complete=True)}
    return Value(call("gx.rstanarm.loo", given["x"].expect("stanreg").code), "result of loo", fields=fields)


@translates("posterior_predict", "object newdata draws re.form fun seed offset")
def _simulated(given: Arguments) -> Value:
    fit = given["object"].expect("stanreg")
    named = given.codes("newdata") | regressions.re_form(given)
    if "offset" in given:
        named["offset"] = f"np.asarray({given['offset'].expect('vector').code})"
    named |= {name: value.whole for name, value in given.given("draws", "seed").items()}
    if "seed" not in named:
        named |= given.context.seed_argument(stan=False)
    given.context.remark("the simulated values differ from R's by Monte Carlo error.")
    code = call("gx.rstanarm.posterior_predict", fit.code, named=named)
    return Value(f"{code}.reset_index(drop=True)", "matrix", "number", complete=True)


@translates("coef coefficients fixef se", "object")
def _coefficients(given: Arguments) -> Value:
    fit = given["object"].expect("stanreg", *REGRESSIONS, *regressions.SUMMARIES)
    if fit.kind != "stanreg":
        return regressions.coefficients(given.function, fit)
    if given.function != "fixef" and fit.element != "stan_glm":
        raise Untranslatable(f"{given.function}() is covered only for stan_glm")
    summary = "apply(lambda x: 1.4826 * (x - x.median()).abs().median())" if given.function == "se" else "median()"
    return Value(f"r_coefficients({fit.code}).{summary}", "vector", "number", complete=True)


@translates("sigma", "object")
def _sigma(given: Arguments) -> Value:
    fit = given["object"].expect("stanreg", *REGRESSIONS)
    return number(f'{fit.atom}.draws["sigma"].median()' if fit.kind == "stanreg" else f"{fit.atom}.sigma")


@translates("bayes_R2", "object")
def _explained(given: Arguments) -> Value:
    return Value(f"gx.rstanarm.bayes_R2({given['object'].expect('stanreg').code})", "vector", "number", complete=True)


@translates("posterior_interval", "object prob type pars")
def _interval(given: Arguments) -> Value:
    fit = given["object"].expect("stanreg", "matrix")
    if fit.kind == "stanreg" and given.unread.get("pars") in ("alpha", "beta", "varying"):
        raise Untranslatable("pars is covered only with the parameters' own names")
    code = call("gx.rstanarm.posterior_interval", fit.code, named=given.codes("prob", "pars"))
    return Value(code, "matrix", "number")


@translates("predict", "object newdata marginal type ... re.form allow.new.levels")
def _predict(given: Arguments) -> Value:
    fit = given["object"].expect("MCMCglmm", "stanreg", *REGRESSIONS)
    if fit.kind in REGRESSIONS:
        return regressions.prediction(given, fit)
    if fit.kind == "stanreg":
        return _stan_prediction(given, fit)
    named = given.codes("newdata")
    if "type" in given:
        named["type"] = given["type"].expect("scalar").code
    if "marginal" in given:
        named["marginal"] = given["marginal"].expect("formula", "null").code
    return Value(call(f"{fit.atom}.predict", named=named) + '[["mean"]].reset_index(drop=True)', "matrix", "number")


def _stan_prediction(given: Arguments, fit: Value) -> Value:
    """R's default is the link scale. It averages over the draws for new rows, and takes medians for the fitted ones."""
    named = given.codes("newdata") | {"type": quoted(given.constant("type", "link"))}
    column = "mean" if "newdata" in named else "median"
    if column == "median":
        given.context.remark("R predicts from the coefficients' medians, and this is the median of the predictions.")
    return Value(call(f"{fit.atom}.predict", named=named) + f'["{column}"]', "vector", "number", complete=True)
