"""Factors, and text made from them."""

from gxebridge.scripts.translate.calls import Arguments, translates
from gxebridge.scripts.translate.python_code import call
from gxebridge.scripts.translate.values import Value, count, text, texts


def _factor_value(code: str, source: Value) -> Value:
    return Value(code, "vector", rows=source.rows)


@translates("factor ordered", "x levels labels exclude ordered")
def _factor(given: Arguments) -> Value:
    x = given["x"].expect("scalar", "vector")
    x = x.item or x  # in transform(), a column comes before a variable of its name
    named = {name: value.expect("scalar", "vector").listed for name, value in given.given("levels", "labels").items()}
    named |= {"ordered": "True"} if given.function == "ordered" else given.codes("ordered")
    return _factor_value(call("r_factor", x.pandas, named=named), x)


@translates("as.factor")
def _as_factor(given: Arguments) -> Value:
    x = given["x"].expect("vector")
    return _factor_value(f"r_as_factor({x.pandas})", x)


@translates("droplevels")
def _drop_levels(given: Arguments) -> Value:
    x = given.partial("x").expect("vector", "table")
    return x.changed(f"r_droplevels({x.pandas})", bare=False, filtered=False)


@translates("as.character")
def _as_text(given: Arguments) -> Value:
    x = given["x"].expect("scalar", "vector")
    if x.kind == "scalar":
        return x if x.element == "text" else text(f"r_text({x.code})")
    return Value(f"r_character({x.pandas})", "vector", "text", rows=x.rows)


@translates("relevel", "x ref")
def _relevel(given: Arguments) -> Value:
    x = given["x"].expect("vector")
    return _factor_value(call("r_relevel", x.pandas, given["ref"].expect("scalar").code), x)


@translates("levels<-", "x value")
def _set_levels(given: Arguments) -> Value:
    x = given["x"].expect("vector")
    return _factor_value(call("r_factor", x.code, f"{x.atom}.cat.categories", given["value"].expect("vector").code), x)


@translates("levels nlevels")
def _levels(given: Arguments) -> Value:
    levels = f"r_levels({given['x'].expect('vector').pandas})"
    return texts(levels) if given.function == "levels" else count(f"len({levels})")


@translates("interaction", "... sep drop")
def _interaction(given: Arguments) -> Value:
    factors = [value.expect("vector") for _, value in given.dots()]
    code = call("r_interaction", *(value.pandas for value in factors), named=given.codes("sep"))
    return _factor_value(f"r_droplevels({code})" if given.constant("drop", False) else code, factors[0])


@translates("table")
def _counts(given: Arguments) -> Value:
    x = given["x"].expect("vector")
    return Value(f"r_as_factor({x.pandas}).value_counts(sort=False).rename(str)", "vector", "number")
