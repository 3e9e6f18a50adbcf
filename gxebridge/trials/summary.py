"""A trial described in plain values, for `gxebridge read` and for every result's provenance."""

import base64
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.errors import listing
from gxebridge.trials import survey
from gxebridge.trials.book import Book
from gxebridge.trials.checks import suspects
from gxebridge.trials.checks.design import duplicate_rows
from gxebridge.trials.checks.findings import Outcome, with_outcome
from gxebridge.trials.factors import combined, places
from gxebridge.trials.guessing import is_entry_code
from gxebridge.trials.roles import columns_of
from gxebridge.trials.table import row_list

MOST_DRAWN = 1000, 300  # genotypes and places in the picture; more are pooled
_MOST_NAMED = 120
_MOST_LISTED = 20


def _facts(book: Book, trait: str) -> dict[str, Any]:
    y = book.numbers(trait)
    present = y.notna().to_numpy()
    plots = book.with_values(y).set_axis(y.index[present])
    odd = plots[np.logical_or(*suspects.suspects(plots))]
    empty, cells = survey.empty_cells(plots, book.layout)
    return {
        "values": len(plots),
        "mean": float(plots["y"].mean()),
        "least": float(plots["y"].min()),
        "greatest": float(plots["y"].max()),
        "lost": int((~present).sum()),
        "lost_rows": row_list(book.data.index[~present].unique()) if not present.all() else "",
        "empty_cells": empty,
        "cells": cells,
        "suspects": len(odd),
        "suspect_values": suspects.described(odd, _MOST_LISTED),
    }


def summarise(book: Book, traits: Sequence[str]) -> dict[str, Any]:
    """How the trial was read, its design, and each trait's counts."""
    reading = book.reading
    remarks = [str(note) for note in with_outcome(reading.findings, Outcome.NOTE) if not note.traits]
    absent = survey.absent_plots(book.layout)
    if absent:
        remarks.append(f"Lost plots with no row at all, going by the blocks: {absent:,}.")
    for name in book.columns.of_kind("treatment"):
        if name not in columns_of(book.roles) and is_entry_code(book.columns, name, book.roles):
            remarks.append(f"{name!r} is no treatment but an entry code: each of its labels has one genotype.")
    if book.checks:
        remarks.append(f"Marked as checks: {listing(book.checks)}.")
    return {
        "source": f"{reading.file}: {reading.source}." if reading.file else "",
        "rows": len(book.data),
        "roles": roles_sentence(book),
        "design": survey.design(book.layout),
        "remarks": remarks,
        "duplicates": len(duplicate_rows(book)),
        "traits": {str(trait): _facts(book, trait) for trait in traits if book.numbers(trait).notna().any()},
    }


def roles_sentence(book: Book) -> str:
    guessed = [role for role in book.roles if role in book.reading.guessed]
    named = [role for role in book.roles if role not in guessed]
    sentences = []
    for opening, roles in (("Columns", named), ("Guessed", guessed)):
        if roles:
            columns = "; ".join(f"{role} = {' × '.join(map(str, book.roles[role]))}" for role in roles)
            sentences.append(f"{opening}: {columns}.")
    return " ".join(sentences)


def incidence(book: Book, traits: Sequence[str]) -> dict[str, Any] | None:
    """The plots with a value, counted by genotype and place, packed small. Genotypes are in order of first test."""
    layout = book.layout
    across = places(layout) or [role for role in ("block",) if role in layout]
    if not across or not traits:
        return None
    valued = np.any([book.numbers(trait).notna() for trait in traits], axis=0)[book.labelled]
    genotypes = layout["genotype"].array
    sites = combined([layout[role] for role in across])
    ends = pd.Series(sites.codes).groupby(genotypes.codes).agg(["min", "max"])
    order = np.lexsort((ends["max"], ends["min"]))
    sizes = len(order), len(sites.categories)
    shape = np.minimum(sizes, MOST_DRAWN)
    rank = np.argsort(order)[genotypes.codes[valued]]
    cells, plots = np.unique(rank * sizes[1] + sites.codes[valued], return_counts=True)
    counts = np.zeros(shape, dtype=np.uint8)
    at = (cells // sizes[1] * shape[0] // sizes[0], cells % sizes[1] * shape[1] // sizes[1])
    np.maximum.at(counts, at, np.minimum(plots, 255).astype(np.uint8))
    return {
        "across": " × ".join(across),
        "sizes": list(sizes),
        "genotypes": genotypes.categories[order].tolist() if sizes[0] <= _MOST_NAMED else [],
        "places": sites.categories.tolist() if sizes[1] <= _MOST_NAMED else [],
        "plots": base64.b64encode(zlib.compress(counts.tobytes(), 9)).decode(),
    }


def unpacked(stored: dict[str, Any]) -> np.ndarray:
    """The counts of `incidence`, as genotypes × places."""
    shape = np.minimum(stored["sizes"], MOST_DRAWN)
    content = zlib.decompressobj().decompress(base64.b64decode(stored["plots"]), int(shape.prod()))
    return np.frombuffer(content, dtype=np.uint8).reshape(shape)
