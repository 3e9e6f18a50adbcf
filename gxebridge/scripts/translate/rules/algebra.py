"""Matrices, and linear algebra."""

from dataclasses import replace

from gxebridge.scripts.translate.calls import Arguments, translates
from gxebridge.scripts.translate.python_code import call, infix
from gxebridge.scripts.translate.rules.names import with_both_names
from gxebridge.scripts.translate.rules.operators import numeric
from gxebridge.scripts.translate.values import Untranslatable, Value, number

_MATRIX_CLASSES = ("matrix", "sparseMatrix", "CsparseMatrix", "dgCMatrix", "generalMatrix", "dMatrix")


def _matrix_value(code: str, *sources: Value) -> Value:
    return Value(code, "matrix", "number", complete=all(source.complete for source in sources))


def _dense(x: Value) -> str:
    return f"np.asarray({x.code}, float)"


@translates("matrix", "data nrow ncol byrow dimnames")
def _matrix(given: Arguments) -> Value:
    data = given["data"].expect("scalar", "vector", "matrix") if "data" in given else number("np.nan")
    code = call("r_matrix", data.code, named=given.codes("nrow", "ncol", "byrow"))
    matrix = Value(code, "matrix", data.element, bare=True, complete=data.complete)
    return with_both_names(matrix, given, "dimnames") if "dimnames" in given else matrix


@translates("diag", "x nrow")
def _diag(given: Arguments) -> Value:
    x = numeric(given["x"])
    if x.kind == "matrix":
        return Value(f"{x.pandas}.pipe(lambda x: pd.Series(np.diag(x), x.index))", "vector", "number")
    if "nrow" in given:
        code = infix(f"np.eye({given['nrow'].whole})", "*", x.code if x.kind == "scalar" else f"np.array({x.code})")
    else:
        code = f"np.eye({x.whole})" if x.kind == "scalar" else f"r_diag({x.expect('vector').code})"
    return Value(code, "matrix", "number", bare=True, complete=x.complete)


@translates("diag<-", "x value")
def _set_diagonal(given: Arguments) -> Value:
    x = numeric(given["x"]).expect("matrix", "table")
    values = numeric(given["value"]).expect("scalar", "vector")
    return Value(call("r_with_diagonal", x.pandas, values.code), x.kind, "number", rows=x.rows)


@translates("lower.tri upper.tri", "x diag")
def _triangle(given: Arguments) -> Value:
    x = given["x"].expect("matrix", "table")
    gap = 0 if given.constant("diag", False) else 1
    function, offset = ("tril", -gap) if given.function == "lower.tri" else ("triu", gap)
    return Value(f"np.{function}(np.ones(np.shape({x.code}), bool), {offset})", "matrix", "flag", bare=True)


@translates("t")
def _transposed(given: Arguments) -> Value:
    x = given["x"].expect("vector", "matrix", "table")
    code = f"{x.pandas}.to_frame(0).T" if x.kind == "vector" else f"{x.pandas}.T"
    return Value(code, "matrix", x.element, complete=x.complete)


@translates("%*%", "x y")
@translates("crossprod tcrossprod", "x y")
def _product(given: Arguments) -> Value:
    x = numeric(given["x"]).expect("vector", "matrix")
    y = numeric(given["y"]).expect("vector", "matrix") if "y" in given else x
    left = f"pd.DataFrame({x.code})" + ".T" * (given.function == "crossprod")
    right = f"pd.DataFrame({y.code})" + ".T" * (given.function == "tcrossprod")
    operands = (x.code, y.code) if given.function == "%*%" else (left, right)
    return _matrix_value(call("r_product", *operands), x, y)


@translates("outer %o% kronecker %x%", "X Y")
def _outer(given: Arguments) -> Value:
    is_outer = given.function in ("outer", "%o%")
    x, y = (numeric(given[name]).expect("vector" if is_outer else "matrix") for name in "XY")
    return replace(_matrix_value(call("np.outer" if is_outer else "np.kron", _dense(x), _dense(y)), x, y), bare=True)


@translates("solve", "a b")
def _solve(given: Arguments) -> Value:
    a = numeric(given["a"]).expect("matrix", "table")
    if "b" not in given:
        return _matrix_value(f"r_solve({a.pandas})", a)
    b = numeric(given["b"]).expect("vector", "matrix")
    return Value(call("r_solve", a.pandas, b.code), b.kind, "number")


@translates("chol cov2cor")
def _of_covariances(given: Arguments) -> Value:
    x = numeric(given["x"]).expect("matrix")
    if given.function == "chol":
        return _matrix_value(f"{x.pandas}.pipe(lambda x: 0 * x + np.linalg.cholesky(x.to_numpy(float), upper=True))", x)
    return _matrix_value(f"{x.pandas}.pipe(lambda x: x / np.sqrt(np.outer(np.diag(x), np.diag(x))))", x)


@translates("det")
def _determinant(given: Arguments) -> Value:
    return number(f"np.linalg.det({_dense(numeric(given['x']).expect('matrix'))})")


@translates("eigen", "x symmetric only.values")
def _eigen(given: Arguments) -> Value:
    x = numeric(given["x"]).expect("matrix", "table")
    if not given.constant("only.values", False):
        given.context.remark("an eigenvector's sign can hang on rounding, and so differ from R's, as between machines.")
    fields = {"values": Value("values", "vector", "number"), "vectors": Value("vectors", "matrix", "number")}
    return Value(call("r_eigen", x.code, named=given.codes("symmetric")), "result of eigen", fields=fields)


@translates("as", "x Class")
@translates("Matrix", "x ... sparse")
def _stored_otherwise(given: Arguments) -> Value:
    """How a matrix is stored changes none of its numbers."""
    given.ignore("sparse")
    kind = given.constant("Class", "sparseMatrix")
    if kind not in _MATRIX_CLASSES:
        raise Untranslatable(f"as() is not covered for the class {kind}")
    if kind in ("sparseMatrix", "CsparseMatrix"):
        given.context.remark(
            "R may store a symmetric matrix as one triangle, which MCMCglmm 2.36 misreads as a ginverse. "
            "Here all of it is used."
        )
    return given["x"].expect("matrix")
