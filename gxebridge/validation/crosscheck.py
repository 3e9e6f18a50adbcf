"""Do two sets of draws describe the same posterior? Have two fits by REML reached the same maximum?"""

import html
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from gxebridge.errors import InputError, check_between, listing, suggestion
from gxebridge.validation import comparison, diagnosis
from gxebridge.validation.maxima import Maximum, read_maximum
from gxebridge.validation.sources import Sample, read_sample

VERDICTS = ("agree", "inconclusive", "disagree")  # from best to worst
COLUMNS = ["parameter", "difference", "bound", "verdict", "aspect", "ess"]
_FALSE_ALARM = 0.005  # over all comparisons: half the promised 1%, as the errors are themselves estimates
_BOUND = 1.96
_STATISTIC_ERRORS = 4
_LEAST_DRAWS = 20
_MOST_CORRELATED = 1000  # parameters
SAME_LIKELIHOOD = 1e-3  # of the log-likelihood. That much below a peak is 0.045 standard errors from it


@dataclass(frozen=True, eq=False, repr=False)
class Crosscheck:
    """The outcome of `crosscheck`.

    Attributes
    ----------
    verdict
        "agree", "disagree" or "inconclusive".
    table
        A row per parameter for its least favourable comparison: the `difference` (a above b), the 95%
        `bound` on its size, the `verdict`, the `aspect` compared, and the smaller sample's `ess`. For fits by REML:
        the estimates `a` and `b`, their `difference` in standard errors, its size as `bound`, and the `verdict`.
    margin
        The largest difference that counts as agreement.
    draws_needed
        With "inconclusive", about how many effective draws on each side would decide; otherwise None.
    notes
        What was not compared, and differences that are real but within the margin.

    Examples
    --------
    >>> rng = np.random.default_rng(1)
    >>> check = gx.crosscheck({"mu": rng.normal(0, 2, 5000)}, {"mu": rng.normal(0, 1, 5000)})
    >>> check.verdict, check.table["parameter"].tolist()
    ('disagree', ['mu'])
    """

    verdict: str
    table: pd.DataFrame
    margin: float
    draws_needed: int | None
    notes: tuple[str, ...]
    _pairs: Mapping[str, tuple[np.ndarray, np.ndarray]] | None = None  # each parameter's draws in a and in b
    _of_maxima: bool = False

    @cached_property
    def _diagnosis(self) -> diagnosis.Diagnosis:
        return diagnosis.diagnose(self._pairs or {}, self.table, self.margin)

    @property
    def differences(self) -> pd.DataFrame:
        """A row per parameter: a against b in `location`, `spread`, `tails` and `correlation`, and what `differs`."""
        return self._diagnosis.table

    @property
    def hints(self) -> tuple[str, ...]:
        """The usual causes of the differences found."""
        return self._diagnosis.hints

    def __repr__(self) -> str:
        worst = self._worst().to_string(index=False, float_format=self._number)
        return "\n".join([self._headline(), worst, *self.notes, *self.hints])

    def _repr_html_(self) -> str:
        lines = "".join(f"<p>{html.escape(line)}</p>" for line in (self._headline(), *self.notes, *self.hints))
        return lines + self._worst().to_html(index=False, float_format=self._number)

    def _worst(self) -> pd.DataFrame:
        if not self._of_maxima:
            return self.table.nlargest(10, "bound")
        return pd.concat([self.table.iloc[:1], self.table.iloc[1:].nlargest(9, "bound")]).drop(columns="bound")

    def _number(self, value: float) -> str:
        return f"{value:.7g}" if self._of_maxima else f"{value:.3f}"

    def _headline(self) -> str:
        line = f"Crosscheck: {self.verdict}. {explain(self.table, self.margin)}"
        if self._of_maxima and self.verdict == "agree":
            line = (
                f"Crosscheck: agree. The likelihoods match, and the estimates within {self.margin:g} standard errors."
            )
        if self.draws_needed:
            line += f" About {self.draws_needed:,} effective draws on each side would decide."
        return line


def overall(table: pd.DataFrame) -> str:
    """The verdict on a whole crosscheck table."""
    return max(table["verdict"], key=VERDICTS.index)


def explain(table: pd.DataFrame, margin: float) -> str:
    """One sentence on what a crosscheck table shows."""
    verdict = overall(table)
    if verdict == "agree":
        return f"All {len(table)} quantities are shown to differ by less than {margin:g} posterior SD."
    names = table.loc[table["verdict"] == verdict, "parameter"]
    what = "differ" if verdict == "disagree" else "are not yet shown to agree"
    return f"{len(names)} of {len(table)} quantities {what}: {listing(names, 4)}."


def crosscheck(a: object, b: object, *, margin: float = 0.25, rename: Mapping[str, str] | None = None) -> Crosscheck:
    """Compare the 10, 50 and 90% quantiles of every shared parameter, and their correlations.

    The verdict is *agree* if every difference is shown to lie within `margin` posterior SDs (for a
    correlation, within `margin` itself). Otherwise it is *disagree* if a difference is established, allowing
    for the number of comparisons, and *inconclusive* if none is.

    Two fits by REML or ML *agree* if their log-likelihoods are within 0.001, and their fixed effects, variances and
    correlations within `margin` standard errors. Otherwise they *disagree*.

    Parameters
    ----------
    a, b
        Draws: a Fit, a DataFrame with a column per parameter, a dict of arrays, an array or ArviZ's data. Or the
        path of a CSV, CmdStan CSV, CODA, netCDF, rds or .gxe file; a list or pattern of paths gives several chains.
        Or on both sides a fit of `reml`, `lme4.lmer` or statsmodels' MixedLM, or the .gxe file of one.
    margin
        The largest difference that counts as agreement, in posterior SDs or standard errors.
    rename
        Maps a parameter's name on one side to its name on the other.

    Returns
    -------
    Crosscheck
        The `verdict`, and a `table` with a row for each parameter.

    Examples
    --------
    >>> rng = np.random.default_rng(1)
    >>> ours, theirs = {"mu": rng.normal(size=5000)}, {"mu": rng.normal(size=5000)}
    >>> gx.crosscheck(ours, theirs).verdict
    'agree'
    >>> gx.crosscheck(ours, {"mu": theirs["mu"] + 1}).verdict
    'disagree'
    """
    margin = check_between("margin", margin, 0, math.inf)
    first, second = read_maximum(a), read_maximum(b)
    if first and second:
        return _of_maxima(first, second, margin, rename or {})
    if first or second:
        raise InputError(
            "A fit by REML has no draws, so it compares only with another such fit: of reml, lmer or statsmodels' "
            "MixedLM. A RemlFit's sample() gives draws."
        )
    a, b = read_sample(a), read_sample(b)
    x, y = a.values, b.values
    names_x, names_y = _renamed(a.names, b.names, rename or {})
    at_y = {name: i for i, name in enumerate(names_y)}
    names = [name for name in names_x if name in at_y]
    if not names:
        raise InputError(
            f"The two samples share no parameter: one has {listing(names_x)}, the other {listing(names_y)}. "
            "Match them with rename={'old': 'new'}, or --rename OLD=NEW."
        )
    notes = _left_out(a, b, sorted(set(names_x) - set(names)), sorted(set(names_y) - set(names)))
    if names != names_x:
        x = x[[i for i, name in enumerate(names_x) if name in at_y]]
    if names != names_y:
        y = y[[at_y[name] for name in names]]
    if min(x[0].size, y[0].size) < _LEAST_DRAWS or min(x.shape[-1], y.shape[-1]) < 4:
        table = pd.DataFrame([(name, np.nan, np.inf, "inconclusive", "", 0.0) for name in names], None, COLUMNS)
        return Crosscheck("inconclusive", table, margin, ess_to_decide(len(names), margin), tuple(notes))
    rows = _comparisons(x, y, names, notes)
    pairs = dict(zip(names, zip(x, y, strict=True), strict=True))
    return replace(_judge(rows, _statistics(a, b), margin, notes), _pairs=pairs)


def _of_maxima(a: Maximum, b: Maximum, margin: float, rename: Mapping[str, str]) -> Crosscheck:
    x, y = a.estimates(), b.estimates(like=a)
    x.index, y.index = _renamed(list(x.index), list(y.index), rename)
    names = x.index.intersection(y.index, sort=False)
    notes = [
        f"Only in {side}, so not compared: {listing(only, len(only))}."
        for side, only in (("a", x.index.difference(names)), ("b", y.index.difference(names)))
        if len(only)
    ]
    x, y = x.loc[names], y.loc[names]
    gaps = x["estimate"] - y["estimate"]
    differences = (gaps / np.fmin(x["se"], y["se"])).mask(gaps == 0, 0.0)
    table = pd.DataFrame({"parameter": names, "a": x["estimate"], "b": y["estimate"], "difference": differences})
    gap = a.log_likelihood - b.log_likelihood
    likelihoods = pd.DataFrame([("log-likelihood", a.log_likelihood, b.log_likelihood, gap)], columns=table.columns)
    table = pd.concat([likelihoods, table], ignore_index=True)
    table["bound"] = table["difference"].abs().fillna(np.inf)
    limits = np.r_[SAME_LIKELIHOOD, np.full(len(names), margin)]
    table["verdict"] = np.where(table["bound"] <= limits, "agree", "disagree")
    if a.restricted != b.restricted:
        table.loc[0, "verdict"] = "disagree"
        notes.append("a is fitted by {}, and b by {}.".format(*("REML" if fit.restricted else "ML" for fit in (a, b))))
    elif abs(gap) > SAME_LIKELIHOOD:
        notes.append(
            f"The log-likelihood of {'b' if gap > 0 else 'a'} is lower by {abs(gap):.3g}. If the model and the data "
            "are the same, its search has stopped short of the maximum."
        )
    return Crosscheck(overall(table), table, margin, None, tuple(notes), _of_maxima=True)


def _left_out(a: Sample, b: Sample, only_a: list[str], only_b: list[str]) -> list[str]:
    notes = []
    for side, sample, only, other in (("a", a, only_a, only_b), ("b", b, only_b, only_a)):
        if only:
            notes.append(f"Only in {side}, so not compared: {listing(only, len(only))}.")
        if sample.bookkeeping:
            notes.append(f"In {side}, these are not parameters, so not compared: {listing(sample.bookkeeping, 20)}.")
        stems = {name.partition("[")[0] for name in other if "[" in name}
        from_zero = [name.removesuffix("[0]") for name in only if name.endswith("[0]")]
        shifted = [stem for stem in from_zero if stem in stems]
        if shifted:
            notes.append(
                f"{side} counts the elements of {listing(shifted)} from 0, and the other sample does not. Elements "
                "of the same name are then different parameters: rename them."
            )
    return notes


def _statistics(a: Sample, b: Sample) -> list[list[str | float]]:
    """Rows for summaries such as DIC, which have no draws and must match within their Monte Carlo errors."""
    ours = a.statistics
    theirs = b.statistics
    rows: list[list[str | float]] = []
    for name in ours.keys() & theirs.keys():
        x, y = ours[name], theirs[name]
        gap = x["value"] - y["value"]
        error = math.hypot(x["mcse"], y["mcse"])
        sd = (x["sd"] + y["sd"]) / 2 or 1.0
        verdict = "agree" if abs(gap) <= _STATISTIC_ERRORS * error else "disagree"
        rows.append([name, gap / sd, (abs(gap) + _BOUND * error) / sd, verdict, "Monte Carlo error", np.nan])
    return rows


def ess_to_decide(parameters: int, margin: float = 0.25, *, sides: float = 2) -> int:
    """The effective draws with which two right samplers most likely get *agree*.

    `sides` is 1 + this sample's size over the other's.
    """
    luck = -special.ndtri(0.1 / (2 * 2 * parameters))  # the outer quantiles are the noisy ones
    error_of_one_draw = math.sqrt(0.1 * 0.9 * 2 * math.pi) * math.exp(special.ndtri(0.1) ** 2 / 2)
    return 100 * math.ceil(sides * ((luck + _BOUND) * error_of_one_draw / margin) ** 2 / 100)


def _renamed(a: list[str], b: list[str], rename: Mapping[str, str]) -> tuple[list[str], list[str]]:
    unknown = [name for name in rename if name not in a and name not in b]
    if unknown:
        raise InputError(f"rename names {listing(unknown)}, which neither sample has.{suggestion(unknown[0], a + b)}")
    # A name on both sides is renamed in b alone, so that two parameters can be swapped.
    a = [name if name in b else rename.get(name, name) for name in a]
    b = [rename.get(n, n) for n in b]
    if len(set(a)) < len(a) or len(set(b)) < len(b):
        raise InputError("rename gives two parameters of one sample the same name.")
    return a, b


def _comparisons(x: np.ndarray, y: np.ndarray, names: list[str], notes: list[str]) -> pd.DataFrame:
    """A row per comparison. `tests` counts the comparisons of its kind."""
    ess_x = comparison.bulk_ess(x)
    ess_y = comparison.bulk_ess(y)
    least = np.minimum(ess_x, ess_y)
    rows = []
    for i, name in enumerate(names):
        differences = comparison.quantile_differences(x[i], y[i], ess_x[i], ess_y[i])
        for k, quantile in enumerate(comparison.QUANTILES):
            measures = {field: values[k] for field, values in vars(differences).items()}
            rows.append({"parameter": name, "aspect": f"{quantile:.0%} quantile", "ess": least[i]} | measures)
    tests = len(rows)
    moving = np.flatnonzero((np.ptp(x, axis=(1, 2)) > 0) & (np.ptp(y, axis=(1, 2)) > 0))
    if len(moving) > _MOST_CORRELATED:
        moving = moving[:_MOST_CORRELATED]
        notes.append(f"Correlations were compared among the first {_MOST_CORRELATED} parameters only.")
    table = pd.DataFrame(rows).assign(tests=tests)
    if len(moving) < 2:
        return table
    if len(moving) < len(names):
        x, y = x[moving], y[moving]
    differences = comparison.correlation_differences(x, y, ess_x[moving], ess_y[moving])
    first = np.arange(len(moving))
    parts = [table]
    for measure in (np.abs(differences.difference) + _BOUND * differences.error, differences.statistic):
        partner = np.argmax(measure - np.diag(np.full(len(moving), np.inf)), axis=1)
        columns = {field: values[first, partner] for field, values in vars(differences).items()}
        columns["parameter"] = [names[i] for i in moving]
        columns["aspect"] = [f"correlation with {names[i]}" for i in moving[partner]]
        parts.append(pd.DataFrame(columns).assign(ess=least[moving], tests=math.comb(len(moving), 2)))
    return pd.concat(parts, ignore_index=True)


def _judge(rows: pd.DataFrame, statistics: list[list[str | float]], margin: float, notes: list[str]) -> Crosscheck:
    # Quantiles and correlations each get half of the false alarms, and a test has two tails.
    established = rows["statistic"] > -special.stdtrit(rows["df"], _FALSE_ALARM / (4 * rows["tests"]))
    rows["bound"] = rows["difference"].abs() + _BOUND * rows["error"]
    rows["rank"] = np.where(rows["bound"] <= margin, 0, np.where(established, 2, 1))
    rows["verdict"] = np.array(VERDICTS)[rows["rank"]]
    worst = rows.sort_values(["rank", "bound"]).drop_duplicates("parameter", keep="last")
    table = worst.set_index("parameter").loc[rows["parameter"].unique()].reset_index()[COLUMNS]
    for row in statistics:
        table.loc[len(table)] = row
    agreed = rows["parameter"].isin(table.loc[table["verdict"] == "agree", "parameter"])
    small = rows.loc[established & agreed, "parameter"].unique()
    if len(small):
        notes.append(f"A real difference, though within the margin, was found in {listing(small)}.")
    verdict = overall(table)
    needed = None
    if verdict == "inconclusive":
        thinnest = table.loc[table["verdict"] == verdict, "ess"].min()
        needed = max(ess_to_decide(len(table), margin), 100 * math.ceil(2 * thinnest / 100))
    return Crosscheck(verdict, table, margin, needed, tuple(notes))
