"""Summaries of draws, and the calls of coda and psych that gxebridge mirrors."""

from dataclasses import replace

from gxebridge.scripts.translate.calls import Arguments, translates
from gxebridge.scripts.translate.python_code import call, listed, quoted
from gxebridge.scripts.translate.rules import regressions
from gxebridge.scripts.translate.values import FITS, REGRESSIONS, Untranslatable, Value, number

_MATRIX = Value("", "matrix", "number")
_VECTOR = Value("", "vector", "number")
_ARRAY = replace(_VECTOR, bare=True)
_NUMBER = number("")
_PSYCH = {
    "principal": dict.fromkeys(("loadings", "Vaccounted", "weights", "scores"), _MATRIX)
    | dict.fromkeys(("communality", "uniquenesses"), _VECTOR)
    | {"values": _ARRAY},
    "fa": dict.fromkeys(("loadings", "Structure", "Phi", "Vaccounted", "weights", "scores"), _MATRIX)
    | dict.fromkeys(("communality", "uniquenesses"), _VECTOR)
    | dict.fromkeys(("values", "e.values"), _ARRAY)
    | dict.fromkeys(("dof", "STATISTIC", "PVAL"), _NUMBER),
    "fa.parallel": dict.fromkeys(("fa.values", "pc.values", "fa.sim", "pc.sim"), _ARRAY)
    | dict.fromkeys(("nfact", "ncomp"), _NUMBER),
    "KMO": {"MSA": _NUMBER, "MSAi": _VECTOR},
    "cortest.bartlett": dict.fromkeys(("chisq", "p.value", "df"), _NUMBER),
}
_TESTS = {
    "geweke.diag": {"z": _VECTOR.changed('["z"]')},
    "gelman.diag": {"psrf": _MATRIX.changed("iloc[:, :2]"), "mpsrf": _NUMBER.changed('["mpsrf"].iloc[0]')},
    "raftery.diag": {},
}


@translates("summary", "object ... digits")
def _summary(given: Arguments) -> Value:
    given.ignore("digits")
    x = given["object"].expect(*FITS, *REGRESSIONS, "vector", "matrix", "table", "mcmc.list")
    if x.kind in REGRESSIONS:
        return regressions.summary(x)
    if x.kind in FITS:
        return Value(f"{x.atom}.summary()", "summary" if x.kind == "MCMCglmm" else "printout", item=x)
    if not x.mcmc:
        return Value(f'{x.pandas}.describe(include="all")', "printout")
    part, rows = (_VECTOR, "0") if x.kind == "vector" else (_MATRIX, ":")
    fields = {"statistics": part.changed(f"iloc[{rows}, :4]"), "quantiles": part.changed(f"iloc[{rows}, 4:]")}
    return Value(call("gx.coda.summary", x.code, named=given.context.backend), "summary of draws", fields=fields)


@translates("as.mcmc mcmc")
def _as_mcmc(given: Arguments) -> Value:
    x = given["x"].expect("vector", "matrix", "table")
    return x.changed(x.pandas, kind=x.kind.replace("table", "matrix"), bare=False, mcmc=True)


@translates("mcmc.list as.mcmc.list", "...")
def _chains(given: Arguments) -> Value:
    chains = [value for _, value in given.dots()]
    if len(chains) == 1 and chains[0].kind == "list":
        return Value(chains[0].listed, "mcmc.list", mcmc=True)
    return Value(listed([chain.expect("vector", "matrix").pandas for chain in chains]), "mcmc.list", mcmc=True)


def _coda(given: Arguments, draws: Value) -> str:
    named = given.codes(*given.unread) | given.context.backend
    return call(f"gx.coda.{given.function.replace('.', '_')}", draws.pandas, named=named)


@translates("geweke.diag", "x frac1 frac2")
@translates("heidel.diag", "x eps pvalue")
@translates("raftery.diag", "x q r s converge.eps")
@translates("gelman.diag", "x confidence transform autoburnin multivariate")
def _convergence_test(given: Arguments) -> Value:
    kinds = ("mcmc.list",) if given.function == "gelman.diag" else ("vector", "matrix")
    code = _coda(given, given["x"].expect(*kinds))
    given.context.remark(f"{given.function} may differ from R's: it counts kept draws from 1, not iterations.")
    if given.function in _TESTS:
        return Value(code, "diagnostic", fields=_TESTS[given.function])
    return _MATRIX.changed(code, rows=object())


@translates("HPDinterval", "obj prob")
def _interval(given: Arguments) -> Value:
    return Value(_coda(given, given["obj"].expect("vector", "matrix")), "matrix", "number")


@translates("effectiveSize")
def _effective_size(given: Arguments) -> Value:
    draws = given["x"].expect("vector", "matrix", "mcmc.list")
    code = f'{_coda(given, draws)}["ess"]'
    return number(f"{code}.item()") if draws.kind == "vector" else Value(code, "vector", "number")


@translates("autocorr.diag", "mcmc.obj ... lags")
def _autocorrelations(given: Arguments) -> Value:
    return Value(f"{_coda(given, given['mcmc.obj'].expect('vector', 'matrix', 'mcmc.list'))}.T", "matrix", "number")


@translates("autocorr", "x lags")
def _lagged_correlations(given: Arguments) -> Value:
    return Value(_coda(given, given["x"].expect("vector", "matrix", "mcmc.list")), "three-way array")


@translates("crosscorr")
def _cross_correlations(given: Arguments) -> Value:
    return Value(_coda(given, given["x"].expect("matrix", "mcmc.list")), "matrix", "number")


@translates("batchSE", "x batchSize")
def _batch_error(given: Arguments) -> Value:
    return Value(f'{_coda(given, given["x"].expect("matrix", "mcmc.list"))}["batchSE"]', "vector", "number")


@translates("plot traceplot densplot", "x ... main auto.layout ask col")
def _plot(given: Arguments) -> Value:
    given.ignore("main", "auto.layout", "ask", "col")
    x = given["x"]
    if x.kind not in FITS and not x.mcmc:
        raise Untranslatable(f"{given.function}() is covered only for a fit or its draws")
    return Value(f"r_plot({x.code})", "effect")


@translates("posterior.mode", "x adjust")
def _mode(given: Arguments) -> Value:
    x = given["x"].expect("vector", "matrix")
    code = call("r_posterior_mode", x.code, named=given.codes("adjust"))
    return number(f"{code}.item()") if x.kind == "vector" else Value(code, "vector", "number", complete=True)


@translates("posterior.cor")
def _correlations(given: Arguments) -> Value:
    x = given["x"].expect("matrix")
    return replace(x.derived(f"r_posterior_cor({x.pandas})"), mcmc=True)


@translates("principal pca", "r nfactors residuals rotate ... scores")
@translates("KMO", "r")
@translates("cortest.bartlett", "R n")
def _psych(given: Arguments) -> Value:
    function = given.function.replace("pca", "principal")
    given.ignore("scores")
    data = given["R" if "R" in given else "r"].expect("matrix", "table", "unknown")
    named = {name: value.whole for name, value in given.given("nfactors", "n").items()}
    if "rotate" in given:
        rotation = given.constant("rotate", "")
        if rotation not in ("varimax", "none"):
            raise Untranslatable(f"the rotation {rotation!r} is not covered")
        named["rotate"] = quoted(rotation)
    return _psych_result(given, function, data, named)


@translates("fa", "r nfactors n.obs n.iter rotate scores ... fm")
def _factor_analysis(given: Arguments) -> Value:
    data = given["r"].expect("matrix", "table", "unknown")
    if given.constant("scores", "regression") not in ("regression", True):
        raise Untranslatable("fa() is covered only with regression scores")
    return _psych_result(given, "fa", data, given.codes("nfactors", "n.obs", "rotate", "fm"))


@translates("fa.parallel", "x n.obs fm fa ... n.iter quant main plot ylabel show.legend")
def _parallel_analysis(given: Arguments) -> Value:
    given.ignore("main", "plot", "ylabel", "show.legend")
    data = given["x"].expect("matrix", "table", "unknown")
    named = given.codes("n.obs", "fm", "fa", "n.iter", "quant") | given.context.seed_argument(stan=False)
    return _psych_result(given, "fa.parallel", data, named)


def _psych_result(given: Arguments, function: str, data: Value, named: dict[str, str]) -> Value:
    fields = {name: value.changed(name.replace(".", "_")) for name, value in _PSYCH[function].items()}
    code = call(f"gx.psych.{function.replace('.', '_')}", data.code, named=named | given.context.backend)
    return Value(code, f"result of {function}", fields=fields)


@translates("loadings")
def _loadings(given: Arguments) -> Value:
    return Value(f"{given['x'].expect('result of principal', 'result of fa').atom}.loadings", "matrix", "number")
