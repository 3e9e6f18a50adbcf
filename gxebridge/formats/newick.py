"""Read a tree in Newick's format, such as `((a:1,b:1):2,c:3);`."""

import re
from dataclasses import dataclass
from itertools import pairwise

from gxebridge.errors import InputError

_TOKEN = re.compile(r"\[[^\]]*\]|'(?:[^']|'')*'|[(),:;]|[^(),:;'\[\]]+|.")
_SIGNS = set("(),:[]'")


@dataclass
class Node:
    parent: int  # its place among the nodes, or −1 for the root
    label: str = ""
    length: float | None = None


def parse_newick(text: str) -> list[Node]:
    """Each node comes before its descendants, and those in the order of the text."""
    tokens = [token.strip() for token in _TOKEN.findall(text) if token.strip() and not re.match(r"\[.*\]", token, re.S)]
    if tokens.count(";") != 1 or tokens[-1] != ";":
        raise InputError("A Newick text must hold one tree, and end in a semicolon.")
    nodes = [Node(-1)]
    current = 0
    for previous, token in pairwise(["(", *tokens[:-1]]):
        node = nodes[current]
        if previous == ":":
            node.length = _length(token)
        elif token == "(" and previous in ("(", ","):
            nodes.append(Node(current))
            current = len(nodes) - 1
        elif token == "," and current:
            nodes.append(Node(node.parent))
            current = len(nodes) - 1
        elif token == ")" and current:
            current = node.parent
        elif token not in _SIGNS and previous in ("(", ",", ")"):
            node.label = token[1:-1].replace("''", "'") if token.startswith("'") else token
        elif token != ":":
            raise InputError(f"The Newick text has {token!r} after {previous!r}, where it can't stand.")
    if current:
        raise InputError("The Newick text has a bracket that is never closed.")
    return nodes


def _length(token: str) -> float:
    try:
        return float(token)
    except ValueError:
        raise InputError(f"The Newick text has {token!r} where a branch length belongs.") from None
