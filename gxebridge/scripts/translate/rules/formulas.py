"""Formulas, and the tables that go with them."""

from collections.abc import Iterable

from gxebridge.backends.dialects.lme4_syntax import parse_grouped
from gxebridge.backends.dialects.mcmcglmm_syntax import parse_terms
from gxebridge.errors import GxEError
from gxebridge.models.formula import columns_of
from gxebridge.models.rsyntax import Call, Name, Node, deparse, parse_script, walk
from gxebridge.scripts.translate.calls import Arguments, translates
from gxebridge.scripts.translate.context import Context
from gxebridge.scripts.translate.python_code import call, listed, quoted
from gxebridge.scripts.translate.rules.lists import Named, mapping
from gxebridge.scripts.translate.rules.tables import with_computed
from gxebridge.scripts.translate.values import Lacking, Untranslatable, Value, stop_message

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


def model_and_table(given: Arguments, argument: str, table: Value | None = None) -> tuple[Value, Value]:
    """A response that a formula here can't state, such as asin(sqrt(p)), is made a column first."""
    context = given.context
    node = given.node(argument)
    table = table or given.partial("data").expect("table", "unknown")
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


def codings(fixed: Value, others: Iterable[Value], *, effects_kept: bool) -> dict[str, str]:
    """Of the variables in MCMCglmm's fixed effects, those that as factors surely get `contrasts`, or else `means`.

    A factor has contrasts in a term if the model also has that term without it. Its levels can then be reordered,
    unless their order shows in the `others`: the random and residual formulas.
    """
    texts = [formula.known for formula in others if formula.kind != "null"]
    if fixed.known is None or None in texts:
        return {}
    formula = parse_grouped(fixed.known, ["x"])[0]
    terms = [frozenset(term) for term in formula.terms]
    first = terms[0] if terms and len(terms[0]) == 1 and not formula.intercept else None
    has_the_mean = formula.intercept or first == {Name("trait")}
    has_contrasts: dict[Node, set[bool | None]] = {}  # None where that depends on the types of other variables
    for term in terms:
        for variable in term:
            of_a_main_effect = False if term == first else has_the_mean or None
            coding = of_a_main_effect if len(term) == 1 else term - {variable} in terms
            has_contrasts.setdefault(variable, set()).add(coding)
    parts = [node for text in texts for node in walk(_parsed(text))]
    in_order = [node for node in parts if effects_kept or (isinstance(node, Call) and node.function[0].isalpha())]
    in_order += [variable for variable in has_contrasts if isinstance(variable, Call)]
    sure = {variable.text: own for variable, own in has_contrasts.items() if isinstance(variable, Name)}
    names = {
        "contrasts": [name for name in sure if sure[name] == {True} and name not in columns_of(*in_order)],
        "means": [name for name in sure if sure[name] == {False}],
    }
    return {kind: listed([quoted(name) for name in sorted(own)]) for kind, own in names.items() if own}


@translates("model.matrix", "object data")
def _model_matrix(given: Arguments) -> Value:
    context = given.context
    node = given.node("object")
    if isinstance(node, Call) and node.function == "~":  # alone, a right side would be read as random terms
        _formula_of(Call("~", (Name("(response)"), node.arguments[-1])))
        formula = Value(quoted(deparse(node)), "formula", known=deparse(node))
    else:
        formula = context.value(node).expect("formula")
    table = given.partial("data").expect("table") if "data" in given else Value("pd.DataFrame()", "table")
    context.check_options()
    code = call("gx.lme4.model_matrix", formula.code, data_for(context, table, [formula]))
    return Value(f"{code}.rename(str)", "matrix", "number", complete=True)


def data_for(context: Context, data: Value, formulas: list[Value]) -> str:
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
