"""R's syntax, parsed and printed. Nothing is evaluated, and R is not needed.

One parser serves two readers. `parse` takes a formula or a prior, in the small part of the language that is safe to
hand back to R. `parse_script` takes all of the language.
"""

from gxebridge.models.rsyntax.printing import deparse, r_name, r_number, r_string
from gxebridge.models.rsyntax.readers import parse, parse_script
from gxebridge.models.rsyntax.tree import COMPARISONS, COMPUTED, EMPTY, Block, Call, Name, Node, Statement, walk

__all__ = [
    "COMPARISONS",
    "COMPUTED",
    "EMPTY",
    "Block",
    "Call",
    "Name",
    "Node",
    "Statement",
    "deparse",
    "parse",
    "parse_script",
    "r_name",
    "r_number",
    "r_string",
    "walk",
]
