"""Mixed models in MCMCglmm's notation."""
