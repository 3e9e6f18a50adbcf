"""Adaptability and stability by bisegmented regression."""
