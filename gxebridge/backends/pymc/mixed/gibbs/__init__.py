"""Effects, covariances and latent values, each drawn given the others."""
