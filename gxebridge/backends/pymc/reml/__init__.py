"""The maximum of a Gaussian mixed model's likelihood, restricted or not, without R."""
