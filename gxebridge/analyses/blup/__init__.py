"""Genetic parameters and predicted genetic values, by REML and BLUP."""
