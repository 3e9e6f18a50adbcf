"""Gaussian mixed models: variances are sampled with the effects integrated out, then the effects drawn exactly."""
