import json
import random

import numpy as np
import pandas as pd
import pytest
from helpers import rscript
from numpy.testing import assert_allclose

import gxebridge as gx
from gxebridge.backends.r import rcode
from gxebridge.models.design import Evaluator, design_matrix
from gxebridge.models.formula import parse_formula
from gxebridge.models.frame import model_frame
from gxebridge.support.labels import as_factor, collation_key

pytestmark = pytest.mark.quick

VARIABLES = [
    *"abcxz",
    *"abx",
    "flag",
    "dose",
    "`plant height`",
    "log(z)",
    "I(x^2)",
    "I(n^2/1e5)",
    "I(x*z-1>0.50)",
    "factor(n)",
    "poly(x,2)",
    "poly(z, degree=3, raw=TRUE)",
    "scale(x)",
    "scale(z,center=FALSE)",
]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    n = 40
    table = {
        "y": rng.normal(size=n),
        "a": rng.choice(["lo", "Hi", "mid"], n),
        "b": rng.choice(["B 1", "B.2"], n),
        "c": pd.Categorical(rng.choice(list("pqr"), n), list("rpq")),
        "x": rng.normal(size=n),
        "z": rng.uniform(1, 3, n),
        "n": rng.choice([5, 20, 100_000], n),
        "flag": rng.random(n) < 0.5,
        "dose": pd.Categorical(rng.choice(list("abcde"), n), ordered=True),
        "plant height": rng.normal(size=n),
    }
    return model_frame(pd.DataFrame(table), list(table))


def generated(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(VARIABLES)
    operator = rng.choice(["+", "+", "+", "*", ":", ":", "/", " %in% ", "^", "-"])
    left, right = generated(rng, depth - 1), generated(rng, depth - 1)
    if operator == "^":
        return f"({left} + {right})^2"
    if operator == "-":
        return f"(c + x + {left} - {rng.choice(['a', 'a:b', 'b'])})"
    return f"({left}){operator}({right})" if rng.random() < 0.5 else f"{left}{operator}{right}"


def ours(text, data):
    return design_matrix(parse_formula(text, list(data.columns)), Evaluator(data))


def in_r(texts, data, folder):
    code = f"""{rcode.data_frame("d", data)}
    {rcode.data_frame("formulas", pd.DataFrame({"text": texts}))}
    for (text in formulas$text) {{
      x <- model.matrix(as.formula(text), d)
      cat(sprintf('[["%s"], [%s]]\\n', paste(colnames(x), collapse = '","'),
                  paste(sprintf("%.17g", x), collapse = ",")))
    }}"""
    return [json.loads(line) for line in rscript(code, folder).splitlines()]


def assert_same_matrix(found, names, values, text):
    assert found.names == names, text
    scale = np.abs(values).max()
    assert_allclose(found.values.ravel(order="F"), values, rtol=1e-9, atol=1e-12 * scale, err_msg=text)


@pytest.mark.r
def test_generated_formulas_give_rs_model_matrix(data, tmp_path):
    rng = random.Random(1)
    texts = [f"y ~ {generated(rng, 2)}{rng.choice(['', '', ' - 1', ' + 0'])}" for _ in range(400)]
    texts += ["y ~ .", "y ~ . - a", "y ~ 1", "y ~ 0 + x:a + b", "y ~ -1 + a:b", "y ~ (a + b + x)^3", "y~x**2"]
    expected = in_r(texts, data, tmp_path)
    for text, (names, values) in zip(texts, expected, strict=True):
        assert_same_matrix(ours(text, data), names, values, text)
    with pytest.raises(AssertionError):
        assert_same_matrix(ours("y ~ 0 + a:b", data), *expected[-3][:1], np.roll(expected[-3][1], 1), "")


def test_new_rows_are_coded_with_the_fitted_levels_and_scales(data):
    formula = parse_formula("y ~ a * poly(x, 2) + scale(z) + factor(n) + dose + flag", [])
    some = model_frame(data.iloc[[7, 2]].astype({"a": str, "dose": str}), formula.columns)
    whole = design_matrix(formula, Evaluator(data))
    assert_allclose(design_matrix(formula, Evaluator(some, data)).values, whole.values[[7, 2]], atol=1e-12)


def test_levels_sort_as_in_english_r():
    assert sorted(["Z", "B", "Ébano", "b", "A", "a"], key=collation_key) == ["a", "A", "b", "B", "Ébano", "Z"]
    assert list(as_factor(pd.Series([10, 9, 1.5])).cat.categories) == ["1.5", "9", "10"]
    assert list(as_factor(pd.Series(["10", "9"])).cat.categories) == ["10", "9"]


@pytest.mark.r
def test_the_level_order_is_that_of_rs_collator(tmp_path):
    rng = random.Random(2)
    labels = list({"".join(rng.choices("aAbBeéEÉèçcC019 _-./(+ñã", k=rng.randint(1, 4))) for _ in range(500)})
    code = f'icuSetCollate(locale = "en_US")\n{rcode.data_frame("d", pd.DataFrame({"x": labels}))}\ncat(order(d$x))'
    assert sorted(labels, key=collation_key) == [labels[int(i) - 1] for i in rscript(code, tmp_path).split()]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y ~ system('ls')", "calls 'system', which is not allowed"),
        ("y ~ I(x + get('z'))", "calls 'get'"),
        ("y ~ poly(x, degree = nchar(a))", "degree must be a number"),
        ("y ~ base::log(x)", "can't be read at character 9"),
        ("y ~ x; z", "can't be read"),
        ("y ~ I(x <- 1)", "can't be read"),
        ("y ~ `+`(x)", "can't be read"),
        ("y ~ plant height", "backticks"),
        ("y ~ (x", "ends too soon"),
        ("~ x", "response ~ terms"),
        ("y ~ 2 * x", r"inside I\(\)"),
        ("y ~ log(x)", "undefined in rows"),
        ("y ~ log(a)", "a must be numbers"),
        ("y ~ " + "(" * 1000 + "x" + ")" * 1000, "too deeply nested"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_formula_is_refused_by_name(text, message, data):
    with pytest.raises(gx.InputError, match=message):
        ours(text, data)
