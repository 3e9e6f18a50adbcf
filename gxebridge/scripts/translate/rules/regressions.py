"""lmer, lm and aov, and what scripts take from their fits."""

from gxebridge.models.formula import is_call
from gxebridge.models.rsyntax import Call, Name, Node, deparse
from gxebridge.scripts.translate.calls import Arguments, name_of, translates
from gxebridge.scripts.translate.python_code import call, listed, quoted
from gxebridge.scripts.translate.rules.formulas import data_for, model_and_table
from gxebridge.scripts.translate.rules.indexing import member
from gxebridge.scripts.translate.values import REGRESSIONS, Untranslatable, Value, literal, number

_VECTOR = Value("", "vector", "number")
_MATRIX = Value("", "matrix", "number")
_TABLE = Value("", "table", "number")
_OF_THE_SEARCH = {"optimizer", "optCtrl", "calc.derivs", "check.conv.singular", "check.conv.grad", "check.conv.hess"}
_PARTS_OF_LM = {
    "residuals": _VECTOR.changed("residuals.rename(str)"),
    "fitted.values": _VECTOR.changed("fitted.rename(str)"),
    "df.residual": number("df_residual"),
}
_COEFFICIENTS = {"lm": _VECTOR.changed("coef"), "aov": _VECTOR.changed("coef.dropna()")}
_ANY_SUMMARY = dict.fromkeys(("coefficients", "coef"), _MATRIX.changed("summary()")) | {"sigma": number("sigma")}
_SUMMARIES = {
    "lm": _ANY_SUMMARY | {"r.squared": number("r_squared"), "adj.r.squared": number("adj_r_squared")},
    "lmerMod": _ANY_SUMMARY | {"varcor": Value("varcor", "VarCorr"), "vcov": _MATRIX.changed("vcov")},
}
SUMMARIES = tuple(f"summary of {kind}" for kind in _SUMMARIES)


def _call(given: Arguments, function: str, named: dict[str, str]) -> str:
    context = given.context
    model, table = model_and_table(given, "formula", None if "data" in given else Value("pd.DataFrame()", "table"))
    if "na.action" in given and name_of(given.node("na.action")) != "na.omit":
        raise Untranslatable("na.action is covered only as na.omit")
    for name in ("weights", "offset"):
        if name in given:
            named[name] = f"np.asarray({context.among(table, given.node(name)).expect('vector').code})"
    data = data_for(context, table, [model])
    if "subset" in given:
        test = context.among(table, given.node("subset")).expect("vector")
        if test.element != "flag" or named.keys() & {"weights", "offset"} or _may_scale(model):
            raise Untranslatable("subset is covered only as a condition, without weights, offset, scale() or poly()")
        data = call("r_chosen_rows", data, test.code)
    context.fitting_without_draws()
    return call(function, model.code, data, named=named)


def _may_scale(formula: Value) -> bool:
    return formula.known is None or "scale(" in formula.known or "poly(" in formula.known


@translates("lmer", "formula data REML control start verbose subset weights na.action offset contrasts")
def _lmer(given: Arguments) -> Value:
    given.ignore("verbose")
    if "control" in given:
        if not _steers_only_the_search(given.node("control")):
            raise Untranslatable("control is covered only as an lmerControl() that chooses the optimiser")
        given.context.remark("its control is left out: each backend runs its own search for the same maximum.")
    named = given.codes("REML")
    return Value(_call(given, "gx.lme4.lmer", named | given.context.backend), "lmerMod")


def _steers_only_the_search(control: Node) -> bool:
    if not isinstance(control, Call) or not is_call(control, "lmerControl", "lme4::lmerControl"):
        return False
    return all(key in _OF_THE_SEARCH for key, _ in control.named())


@translates("lm", "formula data subset weights na.action ... offset")
@translates("aov", "formula data ... subset weights na.action offset")
def _least_squares(given: Arguments) -> Value:
    fields = _PARTS_OF_LM | dict.fromkeys(("coefficients", "coef"), _COEFFICIENTS[given.function])
    return Value(_call(given, "gx.lm", {}), given.function, fields=fields)


def summary(fit: Value) -> Value:
    """A fit prints as its summary, and has that one's parts. Of aov, R gives a list of one table."""
    if fit.kind == "aov":
        return Value(f"[r_aov_table({fit.code})]", "list", bare=True, item=_TABLE)
    return Value(fit.code, f"summary of {fit.kind}", fields=_SUMMARIES[fit.kind])


def coefficients(function: str, fit: Value) -> Value:
    if function == "se" or (function == "fixef" and fit.kind != "lmerMod"):
        raise Untranslatable(f"{function}() is not covered for a {fit.kind}")
    if function == "fixef":
        return Value(f"gx.lme4.fixef({fit.code})", "vector", "number", complete=True)
    if fit.kind == "lmerMod":
        return Value(f"{fit.atom}.coef", "list", "text", item=_TABLE)
    return member(fit, literal("coefficients"))


def group_summary(given: Arguments, fit: Value) -> Value:
    code = call(f"gx.lme4.{given.function}", fit.code)
    if given.function == "VarCorr":
        return Value(code, "VarCorr")
    given.ignore("condVar")  # it adds only an attribute
    return Value(code, "list", "text", item=_TABLE)


def prediction(given: Arguments, fit: Value) -> Value:
    named = {"newdata": given["newdata"].expect("table").code} if "newdata" in given else {}
    if given.constant("type", "response") not in ("response", "link"):
        raise Untranslatable("predict() is covered only for the response")
    if fit.kind == "lmerMod":
        named |= re_form(given) | given.codes("allow.new.levels")
    return Value(call(f"{fit.atom}.predict", named=named) + ".rename(str)", "vector", "number", complete=True)


def re_form(given: Arguments) -> dict[str, str]:
    terms = given.node("re.form") if "re.form" in given else Name("NULL")
    if terms == Name("NULL"):
        return {}
    if terms != Name("NA") and not is_call(terms, "~"):
        raise Untranslatable("re.form is covered only written out")
    return {"re_form": quoted("NA" if terms == Name("NA") else deparse(terms))}


@translates("anova", "object ... refit")
def _anova(given: Arguments) -> Value:
    pairs = [(None, given.node("object")), *given.dot_nodes()]
    if keys := [key for key, _ in pairs if key]:
        raise Untranslatable(f"anova() is not covered with the argument {keys[0]!r}")
    fits = [given.context.value(node).expect(*REGRESSIONS) for _, node in pairs]
    if fits[0].kind != "lmerMod" and any(fit.kind == "lmerMod" for fit in fits):
        raise Untranslatable("R compares a fit of lm with one of lmer only if that of lmer comes first")
    named = {}
    if fits[0].kind == "lmerMod" and len(fits) > 1:
        names = [deparse(node) for _, node in pairs]
        named = given.codes("refit")
        if len(set(names)) == len(names):
            named["model_names"] = listed([quoted(name) for name in names])
    return Value(call("gx.lme4.anova", *(fit.code for fit in fits), named=named), "table", "number")


@translates("logLik", "object")
def _log_likelihood(given: Arguments) -> Value:
    return number(f"gx.lme4.logLik({given['object'].expect(*REGRESSIONS).code})")


@translates("AIC BIC nobs", "object")
def _figure(given: Arguments) -> Value:
    return number(f"{given['object'].expect(*REGRESSIONS).atom}.{given.function}")


@translates("deviance df.residual", "object")
def _of_the_residuals(given: Arguments) -> Value:
    return number(f"{given['object'].expect('lm', 'aov').atom}.{given.function.replace('.', '_')}")


@translates("isSingular", "object")
def _is_singular(given: Arguments) -> Value:
    return Value(f"{given['object'].expect('lmerMod').atom}.isSingular", "scalar", "flag", complete=True)


@translates("fitted fitted.values resid residuals", "object")
def _by_row(given: Arguments) -> Value:
    part = "fitted" if given.function.startswith("fitted") else "residuals"
    return Value(f"{given['object'].expect(*REGRESSIONS).atom}.{part}.rename(str)", "vector", "number", complete=True)


@translates("vcov", "object")
def _covariance(given: Arguments) -> Value:
    return Value(f"{given['object'].expect('lmerMod', 'lm').atom}.vcov", "matrix", "number")


@translates("attr", "x which")
def _attribute(given: Arguments) -> Value:
    """Those of VarCorr(), and of its matrices."""
    node, which = given.node("x"), given.constant("which", None)
    if which == "sc":
        return number(f"{given.context.value(node).expect('VarCorr').atom}.sc")
    if which not in ("stddev", "correlation") or not isinstance(node, Call) or node.function not in ("$", "[["):
        raise Untranslatable("attr() is covered only for the result of VarCorr()")
    whole, key = node.arguments[0], node.arguments[-1]
    components = given.context.value(whole).expect("VarCorr")
    parts = Value(f"{components.atom}.{which}", "list", "text", item=_VECTOR if which == "stddev" else _MATRIX)
    if node.function == "$":
        return member(parts, literal(name_of(key)), by_start=True)
    return member(parts, given.context.value(key))
