"""Tables in files, and the paths to them."""

from dataclasses import replace

from gxebridge.scripts.translate.calls import Arguments, translates
from gxebridge.scripts.translate.context import FILES
from gxebridge.scripts.translate.python_code import call, quoted
from gxebridge.scripts.translate.values import Untranslatable, Value, flag, text, texts

_READERS = {
    "read.csv": {},
    "read.csv2": {"sep": '";"', "dec": '","'},
    "read.delim": {"sep": '"\\t"'},
    "read.delim2": {"sep": '"\\t"', "dec": '","'},
    "read.table": {"header": "None", "sep": '""', "quote": quoted("\"'"), "comment": '"#"'},
}
_READING_OPTIONS = {
    "header": "header",
    "sep": "sep",
    "quote": "quote",
    "dec": "dec",
    "stringsAsFactors": "factors",
    "check.names": "check_names",
    "col.names": "col_names",
    "colClasses": "classes",
    "skip": "skip",
    "nrows": "nrows",
    "strip.white": "strip_white",
    "comment.char": "comment",
    "text": "text",
}
_TIDY_SEPARATORS = {"read_csv": ",", "read_tsv": "\t", "read_delim": ","}
_ROOT_MARKS = (".here", "*.Rproj", "DESCRIPTION", ".git")


def _path(given: Arguments) -> str:
    path = given["file"].expect("scalar")
    given.context.reading(path)
    return path.code


@translates(
    " ".join(_READERS),
    "file header sep quote dec fill comment.char row.names col.names as.is na.strings colClasses nrows skip "
    "check.names strip.white stringsAsFactors fileEncoding encoding text",
)
def _read(given: Arguments) -> Value:
    path = [] if "text" in given else [_path(given)]
    given.ignore("fill")  # short rows are always filled
    named = dict(_READERS[given.function])
    named |= {_READING_OPTIONS[name]: value.code for name, value in given.given(*_READING_OPTIONS).items()}
    if "na.strings" in given:
        named["na_strings"] = given["na.strings"].expect("scalar", "vector").listed
    if "as.is" in given:
        as_is = given.constant("as.is", True)
        if not isinstance(as_is, bool):
            raise Untranslatable("as.is is covered only as TRUE or FALSE")
        named["factors"] = str(not as_is)
    if "row.names" in given:
        column = given["row.names"].expect("scalar", "null")
        named["row_names"] = "0" if column.kind == "null" else column.code
    encoding = given.constant("fileEncoding", given.constant("encoding", "")).upper()
    if encoding and not encoding.startswith(("UTF-8", "UTF8", "UNKNOWN")):
        named["encoding"] = quoted(encoding)
    return Value(call("r_read_table", *path, named=named), "table")


@translates("read_csv read_tsv", "file col_names ... na skip show_col_types")
@translates("read_delim", "file delim ... col_names na skip show_col_types")
def _read_tidily(given: Arguments) -> Value:
    given.ignore("show_col_types")
    if given.constant("col_names", True) is not True or (given.function == "read_delim" and "delim" not in given):
        raise Untranslatable(f"{given.function}() is covered only with a header and a known delimiter")
    named = {
        "sep": quoted(given.constant("delim", _TIDY_SEPARATORS[given.function])),
        "na_strings": given["na"].listed if "na" in given else '["", "NA"]',
        "check_names": "False",
        "integers": "False",
        "strip_white": str(given.function != "read_delim"),
    }
    return Value(call("r_read_table", _path(given), named=named | given.codes("skip")), "table")


@translates("read_excel read_xlsx read_xls", "file sheet")
def _read_workbook(given: Arguments) -> Value:
    sheet = given.constant("sheet", 1)
    named = {"engine": '"calamine"', "dtype": "object", "keep_default_na": "False", "na_values": '[""]'}
    code = call(
        "pd.read_excel", _path(given), quoted(sheet) if isinstance(sheet, str) else str(int(sheet) - 1), named=named
    )
    return Value(f"r_doubles({code}.infer_objects()).rename(lambda row: row + 1)", "table")


@translates("write.csv", "x file ... row.names quote")
@translates("write.table", "x file ... sep row.names col.names quote")
@translates("write_csv", "x file")
def _write(given: Arguments) -> Value:
    x = given["x"].expect("vector", "matrix", "table")
    path = given["file"].expect("scalar")
    given.context.writing(path)
    given.ignore("quote")
    table = f'{x.pandas}.rename("x")' if x.kind == "vector" else x.pandas
    if x.mcmc:  # without the columns for chain and draw
        table = f"r_cbind({table})"
    named = {"index": str(given.constant("row.names", given.function != "write_csv"))}
    if given.function == "write.table":
        header = given.constant("col.names", True)
        named |= {"sep": quoted(given.constant("sep", " ")), "header": repr(header), "index_label": "False"}
    named |= {"na_rep": '"NA"', "float_format": '"%.15g"'}
    return Value(call(f"{table}.to_csv", path.code, named=named), "effect")


@translates("here", "...")
def _here(given: Arguments) -> Value:
    parts = [value.expect("scalar") for value in given.unnamed_dots()]
    path = text(call("r_here", *(part.code for part in parts)))
    folders = [folder for start in given.context.folders for folder in (start, *start.parents)]
    root = next((folder for folder in folders if any(any(folder.glob(mark)) for mark in _ROOT_MARKS)), folders[0])
    if all(isinstance(part.known, str) for part in parts):
        return replace(path, known=str(root.joinpath(*(part.known for part in parts))))
    return path


@translates("file.exists dir.exists")
def _exists(given: Arguments) -> Value:
    given.context.trace.reads.add(FILES)
    path = given["x"].expect("scalar")
    if given.function == "file.exists":  # r_save writes beside R's file
        return flag(f'any(Path({path.atom} + end).expanduser().exists() for end in ("", ".python"))')
    return flag(f"Path({path.code}).expanduser().is_dir()")


@translates("dir.create", "path showWarnings recursive")
def _make_folder(given: Arguments) -> Value:
    given.ignore("showWarnings", "recursive")
    given.context.trace.steers = True
    return Value(
        f"Path({given['path'].expect('scalar').code}).expanduser().mkdir(parents=True, exist_ok=True)", "effect"
    )


@translates("getwd", "")
def _folder(given: Arguments) -> Value:
    return text("os.getcwd()")


@translates("commandArgs", "trailingOnly")
def _arguments(given: Arguments) -> Value:
    if not given.constant("trailingOnly", False):
        raise Untranslatable("commandArgs() is covered only with trailingOnly = TRUE")
    return texts("sys.argv[1:]")
