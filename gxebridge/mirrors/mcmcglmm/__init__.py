"""R's MCMCglmm package: Bayesian mixed models with R's formulas, priors and parameter names."""
