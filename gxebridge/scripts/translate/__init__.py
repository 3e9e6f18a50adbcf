"""Turn R scripts into Python. A script is parsed, never run.

`script` translates the whole, `statements` each statement, and `expressions` each expression, by the `rules/` for R's
functions. A script gets a copy of the helpers in `prelude/` that it uses.
"""
