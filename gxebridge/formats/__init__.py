"""Bytes as text or as R's objects, within stated limits."""
