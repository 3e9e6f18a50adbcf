"""REML for any of our Gaussian models, stated by formulas."""
