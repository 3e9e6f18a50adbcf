"""MCMCglmm's arguments `pedigree`, `nodes` and `scale`: a pedigree or a phylogeny, and some of its members."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from gxebridge.errors import InputError, listing
from gxebridge.formats import limits, rds
from gxebridge.formats.decoding import decode
from gxebridge.formats.newick import parse_newick
from gxebridge.models.mixed.kinship import Kinship, from_inverse, from_pedigree
from gxebridge.models.phylogeny import ROOT, Phylogeny
from gxebridge.models.relationships import inverse_among
from gxebridge.support.files import PathLike
from gxebridge.support.labels import label

Source: TypeAlias = pd.DataFrame | PathLike
Nodes = str | Sequence[object]
_BRANCHES = ["parent", "child", "length", "label"]  # the columns that `r_data` gives a phylogeny


@dataclass(frozen=True, eq=False)
class Descent:
    """`chosen` are places among the `labels`, or None for all."""

    whole: Kinship | Phylogeny
    labels: list[str]
    chosen: np.ndarray | None

    @classmethod
    def of(cls, pedigree: Source, nodes: Nodes = "ALL", *, scale: bool = True) -> "Descent":
        whole = _read(pedigree)
        if isinstance(whole, Phylogeny):
            if not isinstance(nodes, str) or nodes not in ("ALL", "TIPS"):
                raise InputError("For a phylogeny, nodes is 'ALL' or 'TIPS'.")
            tips = np.arange(len(whole.labels))[-whole.tips :]
            return cls(whole.scaled() if scale else whole, whole.labels, tips if nodes == "TIPS" else None)
        if isinstance(nodes, str):
            if nodes != "ALL":
                raise InputError("For a pedigree, nodes is 'ALL' or a list of individuals.")
            return cls(whole, whole.levels, None)
        wanted = pd.Index(map(label, nodes)).unique()
        if len(absent := wanted.difference(whole.levels)) or wanted.empty:
            raise InputError(f"nodes must name individuals of the pedigree, which lacks {listing(absent)}.")
        return cls(whole, whole.levels, pd.Index(whole.levels).get_indexer(wanted))

    @property
    def chosen_labels(self) -> list[str]:
        return self.labels if self.chosen is None else [self.labels[place] for place in self.chosen]

    @property
    def kinship(self) -> Kinship:
        """Among the chosen."""
        if isinstance(self.whole, Kinship) and self.chosen is None:
            return self.whole
        inverse = self.whole.inverse if self.chosen is None else inverse_among(self.whole.inverse, self.chosen)
        return from_inverse("animal", (sparse.csr_array(inverse), self.chosen_labels))


def _read(source: Source) -> Kinship | Phylogeny:
    if isinstance(source, pd.DataFrame) and list(source.columns) == _BRANCHES:
        names = source.set_index("child")["label"].fillna("")
        edges = source[["parent", "child"]].to_numpy(dtype=int)
        return _of_edges(edges, source["length"].to_numpy(dtype=float), dict(names.items()), is_rooted=False)
    if not isinstance(source, str | os.PathLike):
        return from_pedigree(source)
    if isinstance(source, str) and (source.lstrip().startswith("(") or source.rstrip().endswith(";")):
        return _of_newick(source)
    content = limits.file_bytes(source)
    if Path(source).suffix.lower() == ".rds":
        return _of_phylo(rds.parse(content, source), source)
    return _of_newick(decode(content, source).text)


def _of_newick(text: str) -> Phylogeny:
    nodes = parse_newick(text)
    parents = np.array([node.parent for node in nodes])
    lengths = np.array([node.length for node in nodes], dtype=float)
    return Phylogeny.of(parents, lengths, [node.label for node in nodes], is_rooted=nodes[0].length is not None)


def _of_phylo(tree: rds.RObject, path: PathLike) -> Phylogeny:
    if "phylo" not in tree.classes:
        raise InputError(f"{path} holds an R {tree.classes[0]}, and not ape's phylo. Give a pedigree as a DataFrame.")
    edges = tree["edge"].array().astype(int)
    lengths = tree["edge.length"].array() if tree["edge.length"] else np.full(len(edges), np.nan)
    names = [name or "" for name in (*tree["tip.label"].value, *tree["node.label"].value)]
    return _of_edges(edges, lengths, dict(enumerate(names, start=1)), is_rooted=bool(tree["root.edge"]))


def _of_edges(edges: np.ndarray, lengths: np.ndarray, names: dict[int, str], *, is_rooted: bool) -> Phylogeny:
    """As ape has them: (parent, child), with the nodes numbered from 1."""
    count = len(edges) + 1
    if edges.min() < 1 or edges.max() > count:
        raise InputError("The phylogeny's branches don't make one tree.")
    parents, of_nodes = np.full(count, ROOT), np.full(count, np.nan)
    parents[edges[:, 1] - 1] = edges[:, 0] - 1
    of_nodes[edges[:, 1] - 1] = lengths
    return Phylogeny.of(parents, of_nodes, [str(names.get(node + 1, "")) for node in range(count)], is_rooted=is_rooted)
