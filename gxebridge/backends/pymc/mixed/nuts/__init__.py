"""The posterior as a `pm.Model`, and NUTS on it."""
