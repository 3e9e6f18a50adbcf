"""A rooted tree. Each node's effect is its parent's, plus a deviation whose variance is the branch's length."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from gxebridge.errors import InputError, listing

ROOT = -1
_ULTRAMETRIC = 1e-5  # the tips' depths may differ by this share, as a file rounds its lengths


@dataclass(frozen=True, eq=False)
class Phylogeny:
    """All nodes but the root, whose effect is 0. Parents come first, and the `tips` last."""

    labels: list[str]
    parents: np.ndarray
    lengths: np.ndarray
    tips: int

    @classmethod
    def of(cls, parents: np.ndarray, lengths: np.ndarray, labels: Sequence[str], *, is_rooted: bool) -> "Phylogeny":
        """From every node, in any order. An inner one is named by its number among those, unless all labels differ."""
        is_inner = np.isin(np.arange(len(parents)), parents)
        order = _from_the_root(parents)
        if len(order) < 3:
            raise InputError("The phylogeny needs two tips or more.")
        if (parents == order[0]).sum() > 2 and not is_rooted:
            raise InputError("The phylogeny has over two branches at its base, which marks it as unrooted. Root it.")
        names = np.array(labels, dtype=object)
        numbered = np.array([f"Node{number}" for number in np.cumsum(is_inner)], dtype=object)
        names = np.where(is_inner & (names == ""), numbered, names)
        if pd.Index(names).has_duplicates:  # they are then measures of support, and no names
            names = np.where(is_inner, numbered, names)
        if len(wrong := names[pd.Index(names).duplicated() | (names == "")]):
            raise InputError(f"Each tip of the phylogeny needs a label of its own, but it has {listing(wrong)}.")
        order = order[1:][np.argsort(~is_inner[order[1:]], kind="stable")]
        if len(wrong := names[order][~(np.isfinite(lengths[order]) & (lengths[order] > 0))]):
            raise InputError(f"Each branch of the phylogeny needs a length above 0. These lack one: {listing(wrong)}.")
        place = np.full(len(parents), ROOT)
        place[order] = np.arange(len(order))
        return cls(names[order].tolist(), place[parents[order]], lengths[order], int((~is_inner).sum()))

    @property
    def tip_labels(self) -> list[str]:
        return self.labels[-self.tips :]

    def scaled(self) -> "Phylogeny":
        """So that every tip is 1 from the root."""
        depths = np.append(self.lengths, 0)
        for node, parent in enumerate(self.parents):
            depths[node] += depths[parent]
        of_tips = depths[-self.tips - 1 : -1]
        if np.ptp(of_tips) > _ULTRAMETRIC * of_tips.max():
            raise InputError(
                f"The phylogeny's tips are from {of_tips.min():g} to {of_tips.max():g} from its root, so it can't be "
                "scaled. Give scale=False."
            )
        return replace(self, lengths=self.lengths / of_tips[0])

    @cached_property
    def inverse(self) -> sparse.csr_array:
        """Of the nodes' covariance (Hadfield & Nakagawa 2010, J Evol Biol 23:494)."""
        size, children = len(self.labels), np.flatnonzero(self.parents != ROOT)
        inherited = sparse.csr_array((np.ones(len(children)), (children, self.parents[children])), (size, size))
        step = sparse.eye_array(size) - inherited
        return sparse.csr_array(step.T @ sparse.diags_array(1 / self.lengths) @ step)


def _from_the_root(parents: np.ndarray) -> np.ndarray:
    """The nodes, each followed by all its descendants."""
    children: dict[int, list[int]] = {}
    for node, parent in enumerate(parents.tolist()):
        children.setdefault(parent, []).append(node)
    order, waiting = [], children.get(ROOT, [])[:1]
    while waiting:
        order.append(waiting.pop())
        waiting += children.get(order[-1], [])[::-1]
    if len(order) < len(parents):
        raise InputError("The phylogeny's branches don't make one tree.")
    return np.array(order)
