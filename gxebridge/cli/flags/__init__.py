"""The commands' flags, by family. Nothing heavy is imported here, so that `--help` is instant.

A flag that is left out is None, and is not passed on, so that the function's own default holds.
"""
