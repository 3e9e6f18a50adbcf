"""What the fits of our own samplers share."""

from collections import defaultdict
from functools import cached_property
from typing import Any, TypeVar

import pandas as pd

from gxebridge.backends.r import rcode
from gxebridge.errors import UnsupportedError
from gxebridge.results.draws import draws_table
from gxebridge.results.fit import Fit
from gxebridge.results.inference_data import inference_data
from gxebridge.results.provenance import provenance
from gxebridge.results.sampled import Sampled


def kept_in_script(name: str, section: str) -> str:
    """An R section that leaves `draws`, as part of an analysis's script."""
    quantiles = "print(t(apply(draws, 2, quantile, c(0.025, 0.5, 0.975))), digits = 4)"
    return f"{rcode.comment(name)}\n{section}\nresults[[{rcode.literal(name)}]] <- draws\n{quantiles}"


class OwnFit(Fit):
    """`_call` holds at least the `title` and the R `section` that samples the model."""

    _source = ""  # the file in r/

    @cached_property
    def idata(self) -> Any:
        groups: dict[str, list[str]] = defaultdict(list)
        for name in self.draws.columns:
            groups[name.partition("[")[0]].append(name)
        posterior = {kind: self._chains(own)[:, :, 0 if own == [kind] else slice(None)] for kind, own in groups.items()}
        vectors = {kind: own for kind, own in groups.items() if own != [kind]}
        coords = {f"{kind}_level": [name[len(kind) + 1 : -1] for name in own] for kind, own in vectors.items()}
        return inference_data({"posterior": posterior}, coords, {kind: [f"{kind}_level"] for kind in vectors})

    def predict(self, newdata: pd.DataFrame | None = None) -> pd.DataFrame:
        raise UnsupportedError(f"A {self._kind} model has no response to predict. Its means are in the draws of mu.")

    def r_script(self) -> str:
        return f"{preamble_of(type(self))}\n\n{rcode.comment(self._title())}\n{self._call['section']}\n"

    def _title(self) -> str:
        return str(self._call["title"])


_Own = TypeVar("_Own", bound=OwnFit)


def fit_of(
    kind: type[_Own], sampled: Sampled, names: list[str], data: pd.DataFrame, call: dict[str, Any], made: dict[str, Any]
) -> _Own:
    """A fit of this kind from a sampler's output. `made` gives the backend, priors and seed."""
    record = provenance(versions=sampled.versions, data=data, **made) | sampled.how
    return kind(draws_table(sampled.values, names), data, record, tuple(sampled.warnings), call)


def preamble_of(kind: type[OwnFit]) -> str:
    """The R functions that the script of such a fit needs."""
    return rcode.functions("jobs.R", "chains.R", kind._source)
