"""What R does differently from pandas. A translated script gets a copy of those functions that it uses."""

import csv
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gxebridge._labels import collation_key
from gxebridge.numerics.estimates import kernel_mode

R_SEEDS: list[int] = []
R_LOGICALS = {"TRUE": True, "true": True, "True": True, "T": True}
R_LOGICALS |= {"FALSE": False, "false": False, "False": False, "F": False}
R_KEYWORDS = "if else repeat while function for next break in TRUE FALSE NULL Inf NaN NA"


def r_text(value: Any, digits: int = 15) -> str:
    """One value as R writes it."""
    if pd.isna(value):
        return "NA"
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    return value if isinstance(value, str) else f"{value + 0:.{digits}g}"


def r_character(x: pd.Series) -> pd.Series:
    return x.astype(object).map(r_text, na_action="ignore").astype(object)


def r_numeric(x: pd.Series) -> pd.Series:
    """As in R, a factor gives the positions of its levels, not their labels."""
    if x.dtype == "category":
        return (x.cat.codes + 1.0).where(x.notna())
    return pd.to_numeric(x, errors="coerce").astype(float)


def r_sort(x: pd.Series, decreasing: bool = False) -> pd.Series:
    """Text sorts as in R's English locale: a A b B Ébano Z."""
    x = x.dropna()
    if x.dtype == "category" or x.dtype.kind in "biuf":
        return x.sort_values(ascending=not decreasing, kind="stable")
    return x.iloc[sorted(range(len(x)), key=lambda i: collation_key(x.iloc[i]), reverse=decreasing)]


def r_order(*keys: pd.Series, decreasing: bool = False) -> np.ndarray:
    ranks = [r_numeric(key if key.dtype.kind in "biuf" else r_as_factor(key)) for key in keys[::-1]]
    return np.lexsort([-rank if decreasing else rank for rank in ranks]) + 1


def r_factor(x: pd.Series, levels: Any = None, labels: Any = None, ordered: bool | None = None) -> pd.Series:
    ordered = bool(x.dtype == "category" and x.cat.ordered) if ordered is None else ordered
    levels = [r_text(level) for level in (r_sort(x.drop_duplicates()) if levels is None else levels)]
    labels = levels if labels is None else [r_text(label) for label in labels]
    names = r_character(x).map(dict(zip(levels, labels, strict=True)))
    return names.astype(pd.CategoricalDtype(list(dict.fromkeys(labels)), ordered))


def r_as_factor(x: pd.Series) -> pd.Series:
    return x if x.dtype == "category" else r_factor(x)


def r_relevel(x: pd.Series, first: Any) -> pd.Series:
    first = first if isinstance(first, str) else x.cat.categories[int(first) - 1]
    return x.cat.reorder_categories([first, *x.cat.categories.drop(first)])


def r_interaction(*columns: pd.Series, sep: str = ".") -> pd.Series:
    """In the levels, the first factor changes fastest."""
    factors = [r_as_factor(column) for column in columns]
    levels = pd.MultiIndex.from_product([factor.cat.categories for factor in factors[::-1]])
    labels = [None if pd.isna(list(row)).any() else sep.join(row) for row in zip(*factors, strict=True)]
    return r_factor(pd.Series(labels, columns[0].index), dict.fromkeys(sep.join(level[::-1]) for level in levels))


def r_droplevels(x: Any) -> Any:
    if isinstance(x, pd.DataFrame):
        return x.assign(**{name: r_droplevels(column) for name, column in x.items()})
    return x.cat.remove_unused_categories() if x.dtype == "category" else x


def r_check_levels(data: pd.DataFrame, formula: str) -> pd.DataFrame:
    """MCMCglmm keeps a factor's unused levels, and gxebridge drops them. That can change the reference level."""
    for name in data.columns.intersection(re.findall(r"[\w.]+", formula)):
        if data[name].dtype == "category" and (first := data[name].cat.categories[0]) not in set(data[name]):
            warnings.warn(
                f"No row has the first level of {name}, {first!r}. The model is the same as R's, but its effects "
                "are contrasts with the first level in use, where R's are with the last.",
                stacklevel=2,
            )
    return data


def r_make_names(names: Any) -> list[str]:
    """Column names as R mends them: `plant height` becomes plant.height."""
    valid = [name if re.match(r"[^\W\d_]|\.(?!\d)", name) else "X" + name for name in names]
    valid = [re.sub(r"[^\w.]", ".", name) + "." * (name in R_KEYWORDS.split()) for name in valid]
    found: dict[int, str] = {}
    for i in sorted(range(len(names)), key=lambda i: names[i] != valid[i]):
        copies = (f"{valid[i]}.{k}" for k in range(1, 2 * len(names)) if f"{valid[i]}.{k}" not in valid)
        found[i] = next(name for name in (valid[i], *copies) if name not in found.values())
    return [found[i] for i in range(len(names))]


def r_read_table(
    file: str,
    header: bool | None = True,
    sep: str = ",",
    dec: str = ".",
    na_strings: Any = ("NA",),
    factors: bool = False,
    check_names: bool = True,
    row_names: Any = None,
    skip: int = 0,
    comment: str = "",
    encoding: str = "utf-8-sig",
) -> pd.DataFrame:
    """R's read.csv and read.table, with their rules for names, missing values and types. Rows count from 1."""
    lines = Path(file).read_text(encoding).split("\n")[skip:]
    if comment:
        lines = [re.sub(rf'("[^"]*")|{re.escape(comment)}.*', lambda found: found[1] or "", line) for line in lines]
    words = (re.findall(r""""([^"]*)"|'([^']*)'|(\S+)""", line) for line in lines)
    split = csv.reader((line + "\n" for line in lines), delimiter=sep) if sep else (map("".join, w) for w in words)
    rows = [row for row in map(list, split) if row]
    width = max(map(len, rows))
    unnamed_first = header is not False and len(rows[0]) == width - 1
    names = [name.strip() for name in rows.pop(0)] if header or unnamed_first else [f"V{i + 1}" for i in range(width)]
    names = ["row.names"] * unnamed_first + (r_make_names(names) if check_names else names)
    table = pd.DataFrame(rows, range(1, len(rows) + 1), names, dtype=object).fillna("")
    if unnamed_first or row_names is not None:
        table = table.set_index(row_names if isinstance(row_names, str) else names[(row_names or 1) - 1])
    for name, column in table.items():
        text = column.mask(column.isin(na_strings))
        filled = text.dropna().str.strip().loc[lambda cells: cells != ""]
        if len(filled) and filled.isin(R_LOGICALS).all():
            table[name] = filled.map(R_LOGICALS).reindex(table.index).astype("boolean")
            continue
        try:  # R reads numbers in extended precision, which now and then changes the last bit
            digits = filled.map(lambda cell: cell.translate({ord("."): "?", ord(dec): "."})).to_numpy(str)
            table[name] = pd.Series(digits.astype(np.longdouble).astype(float), filled.index)
        except ValueError:
            table[name] = r_factor(text) if factors else text
    return table.rename_axis(None)


def r_per_row(data: pd.DataFrame, name: str, value: Any) -> pd.Series:
    """In subset() and with(), a column comes before a variable of the same name."""
    return data[name] if name in data else pd.Series(value, data.index)


def r_variable(data: pd.DataFrame, name: str, value: Any) -> Any:
    if name in data:
        raise NameError(f"{name} is a variable and a column, and R means the column. Rename the variable in R.")
    return value


def r_equal(a: Any, b: Any) -> Any:
    """R's ==: NA where either side is, and by label if either is text or a factor."""
    if not isinstance(a, pd.Series):
        return r_equal(b, a) if isinstance(b, pd.Series) else r_equal(pd.Series([a]), b).iloc[0]
    b = pd.Series(b.array if isinstance(b, pd.Series) else b, a.index)
    x, y = (a, b) if a.dtype.kind in "biuf" and b.dtype.kind in "biuf" else (r_character(a), r_character(b))
    return (x == y).astype("boolean").mask(a.isna() | b.isna())


def r_in(x: pd.Series, values: Any) -> pd.Series:
    return x.astype(object).map(r_text).isin([r_text(value) for value in values])


def r_ifelse(test: pd.Series, yes: Any, no: Any) -> pd.Series:
    yes, no = (pd.Series(r_numeric(x) if getattr(x, "dtype", "") == "category" else x).tolist() for x in (yes, no))
    chosen = [np.nan if pd.isna(t) else yes[i % len(yes)] if t else no[i % len(no)] for i, t in enumerate(test)]
    return r_c(chosen).set_axis(test.index)


def r_positions(labels: pd.Index, index: Any) -> np.ndarray:
    """The positions from 0 that an R index picks, with -1 for NA and for what is not there."""
    index = pd.Series(index)
    if index.dtype.kind == "b":
        flags = np.resize(index.to_numpy(float, na_value=np.nan), len(labels))
        return np.where(np.isnan(flags), -1, np.arange(len(labels)))[flags != 0]
    if index.dtype.kind not in "iuf" and index.dtype != "category":
        names = [str(label) for label in labels]
        return np.array([names.index(name) if name in names else -1 for name in index], int)
    places = r_numeric(index).fillna(len(labels) + 1).to_numpy().astype(int)
    if (places < 0).any():
        return np.setdiff1d(np.arange(len(labels)), -places - 1)
    return np.where(places > len(labels), -1, places - 1)[places > 0]


def r_rows(x: Any, index: Any) -> Any:
    """R's x[index] and x[index, ]. As in R, an NA in the index gives a row of NAs."""
    places = r_positions(x.index, index)
    labels = [x.index[i] if i >= 0 else "NA" for i in places]
    return x.iloc[places] if (places >= 0).all() else x.reset_index(drop=True).reindex(places).set_axis(labels)


def r_columns(x: pd.DataFrame, index: Any) -> pd.DataFrame:
    if ((places := r_positions(x.columns, index)) < 0).any():
        raise KeyError(f"Not all of {index} are among the columns {list(x.columns)}.")
    return x.iloc[:, places]


def r_one(x: Any) -> Any:
    """The only value of a vector, or the only column of a table."""
    if x.shape[-1] != 1:
        raise ValueError(f"The translation expects one value or column here, and there are {x.shape[-1]}.")
    return x.iloc[0] if x.ndim == 1 else x.iloc[:, 0]


def r_replace(x: Any, index: Any, value: Any) -> pd.Series:
    """The vector after R's x[index] <- value, which may lengthen it."""
    x, index = pd.Series([] if x is None else x), pd.Series(index)
    labels, values = list(x.index), list(x)
    if index.dtype.kind in "iuf":
        labels += range(len(x), int(np.nan_to_num(index.max())))
    elif index.dtype.kind != "b" and index.dtype != "category":
        labels += [name for name in index.unique() if name not in map(str, labels)]
    values += [np.nan] * (len(labels) - len(values))
    given = r_c(value).tolist()
    for i, place in enumerate(place for place in r_positions(pd.Index(labels), index) if place >= 0):
        values[place] = given[i % len(given)]
    found = r_c(values).set_axis(labels)
    return r_factor(found, x.cat.categories, ordered=x.cat.ordered) if x.dtype == "category" else found


def r_replace_cells(x: pd.DataFrame, rows: Any, columns: Any, value: Any) -> pd.DataFrame:
    """The table after R's x[rows, columns] <- value. None stands for all."""
    chosen = x.columns if columns is None else r_columns(x, columns).columns
    rows = [True] if rows is None else rows
    x, count = x.copy(), int((r_positions(x.index, rows) >= 0).sum())
    if not count and pd.Series(rows).dtype.kind != "b":
        raise IndexError(f"The table has no rows {rows}.")
    parts = list(value.values()) if isinstance(value, dict) else value if isinstance(value, tuple) else None
    cells = np.resize(r_c(value).to_numpy(), (len(chosen), count)) if parts is None else parts
    for name, new in zip(chosen, cells, strict=True):
        whole = isinstance(new, pd.Series) and rows == [True]
        x[name] = new.array if whole else r_replace(x[name], rows, new).array
    return x


def r_c(*parts: Any) -> pd.Series:
    """R's c(). A dict gives names, and a matrix goes in column by column."""
    names: list[Any] = []
    values: list[Any] = []
    for part in parts:
        if isinstance(part, dict):
            for key, own in ((key, r_c(value)) for key, value in part.items()):
                ends = [f".{n}" if isinstance(n, str) else str(n + 1) if len(own) > 1 else "" for n in own.index]
                names, values = [*names, *(f"{key}{end}" for end in ends)], [*values, *own]
        elif part is not None:
            own = part if isinstance(part, pd.Series) else np.asarray(part, object).ravel("F")
            names.extend(part.index if isinstance(part, pd.Series) else [None] * len(own))
            values.extend(own)
    found = pd.Series([np.nan if pd.isna(value) else value for value in values], dtype=object)
    if any(isinstance(value, str) for value in values):
        found = r_character(found)
    else:
        logical = found.notna().any() and all(isinstance(value, bool | np.bool_) for value in found.dropna())
        found = found.astype("boolean" if logical else float)
    named = any(isinstance(name, str) for name in names)
    return found.set_axis([name if isinstance(name, str) else "" for name in names]) if named else found


def r_colon(first: float, last: float) -> np.ndarray:
    return first + np.arange(int(abs(last - first) + 1e-10) + 1) * (1 if last >= first else -1)


def r_matrix(values: Any, nrow: Any = None, ncol: Any = None, byrow: bool = False) -> np.ndarray:
    values = r_c(values).to_numpy()
    nrow = int(nrow or np.ceil(len(values) / (ncol or 1)))
    ncol = int(ncol or np.ceil(len(values) / nrow))
    return np.resize(values, nrow * ncol).reshape(nrow, ncol, order="C" if byrow else "F")


def r_cbind(*parts: Any, mend_names: bool = False) -> pd.DataFrame:
    """R's cbind() and data.frame(): side by side by position, with short columns repeated. A dict gives names."""
    columns: list[tuple[str, pd.Series]] = []
    for part in parts:
        for key, value in part.items() if isinstance(part, dict) else [("", part)] * (part is not None):
            if np.ndim(value) < 2:
                columns.append((key, pd.Series(value)))
                continue
            for name, column in (table := pd.DataFrame(value)).items():
                name = name if isinstance(name, str) else str(name + 1)
                columns.append((name if not key else key if table.shape[1] == 1 else f"{key}.{name}", column))
    size = max((len(column) for _, column in columns), default=0)
    labels = (c.index for _, c in columns if len(c) == size and c.index.inferred_type == "string" and c.index.is_unique)
    table = pd.DataFrame({i: c.iloc[np.arange(size) % len(c)].array for i, (_, c) in enumerate(columns)})
    names = [name for name, _ in columns]
    table.columns, table.index = r_make_names(names) if mend_names else names, next(labels, range(1, size + 1))
    return table


def r_rbind(*parts: Any) -> pd.DataFrame:
    """R's rbind(). A dict gives the rows names."""
    pairs = [pair for part in parts for pair in (part.items() if isinstance(part, dict) else [(None, part)])]
    rows = [(key, pd.DataFrame(x) if np.ndim(x) == 2 else r_c(x).to_frame().T) for key, x in pairs if x is not None]
    rows = [(key, row) for key, row in rows if row.size]
    columns = next((row.columns for _, row in rows if row.columns.inferred_type == "string"), rows[0][1].columns)
    if any(set(row.columns) == set(columns) and list(row.columns) != list(columns) for _, row in rows):
        raise ValueError("The parts have their columns in different orders. Put them in one order.")
    table = pd.concat([row.set_axis(columns, axis=1) for _, row in rows], ignore_index=True)
    names = [key if isinstance(key, str) and len(row) == 1 else n for key, row in rows for n in row.index]
    for name in columns if columns.is_unique else ():
        if all(row.iloc[:, columns.get_loc(name)].dtype == "category" for _, row in rows):
            table[name] = pd.api.types.union_categoricals([row.iloc[:, columns.get_loc(name)] for _, row in rows])
    return table.set_axis([name if isinstance(name, str) else i for i, name in enumerate(names, 1)])


def r_aggregate(data: pd.DataFrame, values: list[str], groups: list[str], how: str) -> pd.DataFrame:
    """R's aggregate(): complete rows only, with the first group changing fastest."""
    data = data[[*groups, *values]].dropna()
    keys = [r_as_factor(data[name]).cat.codes for name in groups[::-1]]
    found = data.groupby(keys).agg(dict.fromkeys(groups, "first") | dict.fromkeys(values, how))
    return found.set_axis(range(1, len(found) + 1))


def r_paste(*parts: Any, sep: str = " ") -> list[str]:
    texts = [[r_text(value) for value in r_c(part)] or [""] for part in parts]
    return [sep.join(own[i % len(own)] for own in texts) for i in range(max(map(len, texts)))]


def r_cat(*parts: Any, sep: str = " ") -> None:
    print(*(r_text(value, 7) for part in parts for value in r_c(part)), sep=sep, end="")


def r_posterior_mode(draws: Any, adjust: float = 0.1) -> pd.Series:
    return pd.DataFrame(draws).apply(lambda column: kernel_mode(column.to_numpy(), adjust))


def r_posterior_cor(draws: pd.DataFrame) -> pd.DataFrame:
    size = round(draws.shape[1] ** 0.5)
    sd = np.sqrt(draws.to_numpy()[:, :: size + 1])
    return draws / (sd[:, :, None] * sd[:, None, :]).reshape(len(draws), -1)


def r_coefficients(fit: Any) -> pd.DataFrame:
    """The draws of an rstanarm fit's fixed effects."""
    return fit.draws.filter(regex=r"^(?!(sigma|shape|lambda|reciprocal_dispersion)$|b\[|Sigma\[)")


def r_set_seed(seed: float) -> None:
    R_SEEDS[:] = [int(seed)]


def r_next_seed() -> int | None:
    """The first fit after set.seed() has R's very draws. Each later one gets a seed of its own."""
    if not R_SEEDS:
        return None
    R_SEEDS.append(int(np.random.default_rng(R_SEEDS[-1]).integers(2**31 - 1)))
    return R_SEEDS[-2]


def r_stan_seed(seed: int | None) -> int | None:
    """The seed that Stan draws from R's generator, the Mersenne Twister, right after set.seed(seed)."""
    if seed is None:
        return None
    words = [int(seed)]
    for _ in range(51 + 624):
        words.append((69069 * words[-1] + 1) % 2**32)
    twister = np.random.MT19937()
    twister.state = {"bit_generator": "MT19937", "state": {"key": np.array(words[-624:], np.uint32), "pos": 624}}
    high, low = (int(word) >> 16 for word in twister.random_raw(2))
    return (high << 16 | low) % 2**31 + 1
