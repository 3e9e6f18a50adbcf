"""Formulas, and the calls of MCMCglmm and rstanarm that fit them."""

import re

from gxebridge.backends.dialects.lme4_syntax import parse_grouped
from gxebridge.backends.dialects.mcmcglmm_syntax import parse_terms
from gxebridge.backends.dialects.rstanarm_call import parse_family
from gxebridge.errors import GxEError
from gxebridge.models.rsyntax import Call, Name, Node, deparse, parse_script, walk
from gxebridge.scripts.translate.calls import Arguments, translates
from gxebridge.scripts.translate.context import Context
from gxebridge.scripts.translate.python_code import call, quoted
from gxebridge.scripts.translate.rules.lists import Named, mapping
from gxebridge.scripts.translate.rules.tables import with_computed
from gxebridge.scripts.translate.values import Lacking, Untranslatable, Value, number, stop_message

_STAN = "... prior prior_intercept prior_aux adapt_delta chains iter warmup thin seed refresh cores open_progress"
_ARITHMETIC = ("+", "-", "*", "/", "^", "(")


@translates("~", "...")
def _formula(given: Arguments) -> Value:
    return _formula_of(Call("~", tuple(node for _, node in given.dot_nodes())))


def _formula_of(node: Call) -> Value:
    has_response = len(node.arguments) == 2
    if has_response:
        responses = _responses(node.arguments[0])
        left = Call("cbind", tuple(responses)) if len(responses) > 1 else node.arguments[0]
        node = Call("~", (left, node.arguments[1]))
    text = deparse(node)
    try:
        if has_response:
            parse_grouped(text, ["x"])
        else:
            parse_terms(text, "the formula")
    except GxEError as error:
        raise Untranslatable(f"its formula is not covered ({error})") from None
    return Value(quoted(text), "formula", known=text)


def _responses(node: Node) -> list[Node]:
    """MCMCglmm also takes several responses as c(a, b), and rescales them together, as in cbind(a, b) * 10."""
    if not isinstance(node, Call):
        return [node]
    if node.function in ("c", "cbind") and not node.keywords:
        return list(node.arguments)
    if node.function in _ARITHMETIC and all(isinstance(other, float) for other in node.arguments[1:]):
        return [Call(node.function, (each, *node.arguments[1:])) for each in _responses(node.arguments[0])]
    return [node]


def _parsed(text: str) -> Node:
    try:
        return parse_script(text, "The formula")
    except GxEError as error:
        raise Untranslatable(f"its formula is not covered ({error})") from None


@translates("as.formula formula", "object")
def _as_formula(given: Arguments) -> Value:
    source = given["object"].expect("scalar", "formula")
    if source.kind == "scalar" and isinstance(source.known, str):
        formulas = [node for node in walk(_parsed(source.known)) if isinstance(node, Call) and node.function == "~"]
        if formulas:
            return _formula_of(formulas[0])
    return Value(source.code, "formula", known=source.known)


@translates("reformulate", "termlabels response")
def _reformulate(given: Arguments) -> Value:
    left = f"{given['response'].expect('scalar').atom} + " if "response" in given else ""
    return Value(f'{left}" ~ " + " + ".join({given["termlabels"].expect("scalar", "vector").listed})', "formula")


def _model_and_table(given: Arguments, argument: str) -> tuple[Value, Value]:
    """A response that a formula here can't state, such as asin(sqrt(p)), is made a column first."""
    context = given.context
    node = given.node(argument)
    table = given.partial("data").expect("table", "unknown")
    if isinstance(node, Call) and node.function == "~" and len(node.arguments) == 2:
        response, predictors = node.arguments
        if len(_responses(response)) == 1 and not _is_covered(response):
            column = Name(deparse(response))
            table = with_computed(context, table.expect("table"), [(column.text, response)])
            node = Call("~", (column, predictors))
    return context.value(node).expect("formula", "scalar"), table


def _is_covered(response: Node) -> bool:
    try:
        _formula_of(Call("~", (response, 1.0)))
    except Untranslatable:
        return False
    return True


def _data(context: Context, data: Value, formulas: list[Value]) -> str:
    """The table, which may lack columns that the formulas don't name. They may also name the script's vectors."""
    texts = [formula.known for formula in formulas if formula.kind != "null"]
    if None in texts:
        return data.entire().code
    names = {node.text: None for text in texts for node in walk(_parsed(text)) if isinstance(node, Name)}
    data.entire(None if "." in names else names)
    stand_ins: Named = []
    for name in names:
        variable = context.variables.get(name)
        if variable is None or name in {*data.fields, "trait", "units"}:
            continue
        if variable.lost:
            stop = stop_message(context.place, Lacking(name, variable.lost))
            stand_ins.append((name, Value(f"SystemExit({quoted(stop)})", "unknown")))
        elif variable.kind in ("vector", "matrix"):
            stand_ins.append((name, context.value(Name(name))))
    return call("r_with_variables", data.code, mapping(stand_ins)) if stand_ins else data.code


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
    fixed, table = _model_and_table(given, "fixed")
    terms = {name: value.expect("formula", "null") for name, value in given.given("random", "rcov").items()}
    named = {name: value.code for name, value in terms.items()}
    if "family" in given:
        family = given["family"].expect("scalar", "vector", "null")
        named["family"] = family.code if family.bare or family.kind != "vector" else f"list({family.code})"
    data = _data(context, table, [fixed, *terms.values()])
    named["data"] = call("r_check_levels", data, fixed.code) if table.filtered else data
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
    model, table = _model_and_table(given, "formula")
    named = {"data": _data(context, table, [model])}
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
    named |= given.codes("adapt_delta")
    named |= context.fitting(stan=True, seeded="seed" in named)
    return Value(call(f"gx.rstanarm.{function}", model.code, named=named), "stanreg", function)


@translates("normal cauchy", "location scale autoscale")
@translates("student_t", "df location scale autoscale")
@translates("exponential", "rate autoscale")
def _stan_prior(given: Arguments) -> Value:
    named = given.codes("df", "location", "scale", "rate", "autoscale")
    return Value(call(f"gx.rstanarm.{given.function}", named=named), "prior")


@translates("decov", "regularization concentration shape scale")
def _decov(given: Arguments) -> Value:
    numbers = given.given("regularization", "concentration", "shape", "scale")
    named = {name: value.expect("scalar").code for name, value in numbers.items()}
    return Value(call("gx.rstanarm.decov", named=named), "prior")


@translates("ranef VarCorr", "object")
def _group_summary(given: Arguments) -> Value:
    part = Value("", "table" if given.function == "ranef" else "matrix", "number", complete=True)
    return Value(
        call(f"gx.rstanarm.{given.function}", given["object"].expect("stanreg").code), "list", "text", item=part
    )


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
    named = given.codes("newdata")
    if "re.form" in given:
        terms = given.node("re.form")
        if terms != Name("NULL"):
            if terms != Name("NA") and not (isinstance(terms, Call) and terms.function == "~"):
                raise Untranslatable("re.form is covered only written out")
            named["re_form"] = quoted("NA" if terms == Name("NA") else deparse(terms))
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
    fit = given["object"].expect("stanreg")
    if given.function != "fixef" and fit.element != "stan_glm":
        raise Untranslatable(f"{given.function}() is covered only for stan_glm")
    summary = "apply(lambda x: 1.4826 * (x - x.median()).abs().median())" if given.function == "se" else "median()"
    return Value(f"r_coefficients({fit.code}).{summary}", "vector", "number", complete=True)


@translates("sigma", "object")
def _sigma(given: Arguments) -> Value:
    return number(f'{given["object"].expect("stanreg").atom}.draws["sigma"].median()')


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


@translates("predict", "object newdata marginal type")
def _predict(given: Arguments) -> Value:
    fit = given["object"].expect("MCMCglmm", "stanreg")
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
