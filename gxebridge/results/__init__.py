"""Fit, Result and their storage."""
