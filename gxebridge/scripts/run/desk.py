"""Answer R's questions: sample a model on PyMC, and record and crosscheck the fits that R has made."""

import contextlib
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from gxebridge.errors import GxEError, GxEWarning, InputError, UnsupportedError, warn
from gxebridge.mirrors.mcmcglmm.labelled import distinct_names
from gxebridge.models.formula import parse_formula
from gxebridge.results.fit import Fit
from gxebridge.scripts.run import calls, internals, labels, stanreg
from gxebridge.scripts.run.mailbox import Answer
from gxebridge.scripts.run.record import Entry, Record, TimedFit
from gxebridge.validation.crosscheck import Crosscheck, crosscheck, explain
from gxebridge.validation.r_fits import load_fit

Content = Mapping[str, Any]


@dataclass
class _Attempt:
    """What PyMC made of a model."""

    timed: TimedFit | None = None
    refusal: str = ""
    r_labels: dict[str, str] = field(default_factory=dict)  # R's label for each of PyMC's that differs
    notes: list[str] = field(default_factory=list)


@dataclass
class Desk:
    script: str
    backend: str
    fallback: bool
    record: Record
    _attempts: dict[str, _Attempt] = field(default_factory=dict)  # by ticket, until R has made the same fit

    def formula(self, content: Content) -> Answer:
        """Whether the mirrors read a formula as it is written."""
        try:
            parse_formula(content["text"], [])
        except GxEError:
            return {"readable": False}
        return {"readable": True}

    def sample(self, content: Content) -> Answer:
        """PyMC's draws for a call of MCMCglmm, or none if R is to make its own."""
        attempt = _Attempt()
        draws: dict[str, np.ndarray] = {}
        try:
            arguments = calls.mixed_arguments(_arguments(content))
            if self.backend == "both":
                parameters = sum(map(len, content["labels"].values()))
                arguments = calls.with_draws_to_compare(arguments, parameters=parameters)
            timed = self._timed(content, lambda: calls.fit_mixed(arguments, int(content["seed"])))
            draws = labels.in_r_order(timed.fit, content["labels"])
            attempt = _Attempt(timed, r_labels=_r_labels(content), notes=_sampling_notes(content))
        except UnsupportedError as error:
            attempt.refusal = str(error)
            self._check_allowed(content, attempt)
        if attempt.timed is None or self.backend == "both":
            self._attempts[content["ticket"]] = attempt
            return {}
        self._add(content, attempt.timed, attempt.notes)
        return draws | internals.deviance(attempt.timed.fit)

    def sample_stan(self, content: Content) -> Answer:
        """PyMC's draws for a call of rstanarm, or none if R is to make its own."""
        try:
            arguments = {**_arguments(content), **content["lengths"]}
            timed = self._timed(content, lambda: calls.fit_stan(content["name"], arguments, int(content["seed"])))
            answer = stanreg.contents(timed.fit, content)
        except UnsupportedError as error:
            self._attempts[content["ticket"]] = attempt = _Attempt(refusal=str(error))
            self._check_allowed(content, attempt)
            return {}
        self._add(content, timed, [_unused_note(name) for name in content["unused"] or ()])
        for note in timed.fit.notes:
            if not note.startswith("Warning: "):  # such as that Gaussian weights count, which R would drop
                warn(f"{self._place(content)}: {note}")
        return answer

    def keep(self, content: Content) -> Answer:
        """Record a fit that R has made, and compare it with PyMC's if there is one."""
        try:
            kept = TimedFit(_r_fit(content), content["seconds"])
        except InputError as error:  # as after algorithm = "optimizing"; the script has its fit all the same
            cause = str(error).replace(f"In {content['file']}: ", "")
            warn(f"{self._place(content)}: This fit is not saved. {cause}")
            return {}
        attempt = self._attempts.pop(content["ticket"], _Attempt())
        try:
            if self.backend == "both" and content["name"] != "MCMCglmm":
                attempt = self._stan_attempt(content, kept.fit)
        except BaseException:  # Ctrl-C too: R's fit is done, and must not be lost
            self._add(content, kept, [])
            raise
        if attempt.timed:
            check = crosscheck(kept.fit, attempt.timed.fit, rename=attempt.r_labels)
            self._add(content, kept, [*attempt.notes, *_check_notes(check)], twin=attempt.timed, check=check)
        else:
            refusal = [f"It ran in R alone. {attempt.refusal}"] if attempt.refusal else []
            self._add(content, kept, refusal)
            self._check_allowed(content, attempt)
        return {}

    def _stan_attempt(self, content: Content, r_fit: Fit) -> _Attempt:
        try:
            arguments = _arguments(content)
            timed = self._timed(content, lambda: calls.fit_stan(content["name"], arguments, int(content["seed"])))
            theirs = list(r_fit.draws.columns)
            spelt = stanreg.r_spellings(timed.fit, theirs)
            labels.check_same([spelt.get(label, label) for label in timed.fit.draws.columns], theirs)
        except UnsupportedError as error:
            return _Attempt(refusal=str(error))
        return _Attempt(timed, r_labels=spelt)

    def _check_allowed(self, content: Content, attempt: _Attempt) -> None:
        if attempt.refusal and not self.fallback:
            raise UnsupportedError(
                f"{self._place(content)}: {attempt.refusal} To leave such models to R and go on, add --fallback "
                "(in Python, fallback=True)."
            )

    def _timed(self, content: Content, sample: Callable[[], Fit]) -> TimedFit:
        """Sample, and say which line the warnings are about."""
        started = time.perf_counter()
        with warnings.catch_warnings(record=True) as raised:
            warnings.simplefilter("always", GxEWarning)
            fit = sample()
        timed = TimedFit(fit, time.perf_counter() - started)
        for warning in raised:
            warn(f"{self._place(content)}: {warning.message}")
        return timed

    def _add(
        self,
        content: Content,
        kept: TimedFit,
        notes: list[str],
        *,
        twin: TimedFit | None = None,
        check: Crosscheck | None = None,
    ) -> None:
        notes = [*content.get("notes", []), *notes]
        in_fit = [f"From {self._place(content)}.", *notes]
        if check:
            in_fit.append(f"Crosscheck of R and PyMC: {check.verdict}.")
        kept = replace(kept, fit=replace(kept.fit, notes=(*kept.fit.notes, *in_fit)))
        self.record.add(Entry(int(content["line"]), content["name"], kept, twin, check, tuple(notes)))

    def _place(self, content: Content) -> str:
        """Code that a document takes from elsewhere has no line."""
        return f"{self.script}, line {content['line']:.0f}" if content["line"] else self.script


def _arguments(content: Content) -> Content:
    if "obstacle" in content:
        raise UnsupportedError(f"The PyMC backend can't fit this model. {content['obstacle']}")
    return content["arguments"]


def _r_fit(content: Content) -> Fit:
    path = Path(content["file"])
    fit = load_fit(path)
    path.unlink()
    if content["name"] == "MCMCglmm" and "arguments" in content:
        with contextlib.suppress(GxEError):  # a model that only R can state still has its draws
            fit = internals.with_model(fit, calls.mixed_arguments(content["arguments"]), int(content["seed"]))
    versions = fit.provenance["versions"] | content["versions"]
    return replace(fit, provenance=fit.provenance | {"versions": versions})


def _r_labels(content: Content) -> dict[str, str]:
    ours, theirs = (
        distinct_names([label for part in content[key].values() for label in part]) for key in ("labels", "r_labels")
    )
    return {label: r_label for label, r_label in zip(ours, theirs, strict=True) if label != r_label}


def _unused_note(argument: str) -> str:
    return f"PyMC has no use for `{argument}`, which steers only R's sampler."


def _sampling_notes(content: Content) -> list[str]:
    notes = [_unused_note(name) for name in calls.SAMPLER_ONLY if name in content["arguments"]]
    if content.get("restated"):
        notes.append("R worked out its terms, and PyMC fitted them as plain columns, whose names its saved fit has.")
    return notes


def _check_notes(check: Crosscheck) -> list[str]:
    if check.verdict == "agree":
        return []
    advice = f" An ESS of about {check.draws_needed:,} in R would decide." if check.draws_needed else ""
    return [explain(check.table, check.margin) + advice]
