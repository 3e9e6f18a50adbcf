"""The commands' flags, by family. Nothing heavy is imported here, so that `--help` is instant."""
