"""The way from a model to a backend. Analyses and mirrors go through here, and import no backend themselves."""
