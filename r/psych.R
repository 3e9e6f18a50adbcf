# psych's principal components, and its tests of a correlation matrix.
#
# `x` is a table of observations if `observed`, and otherwise a covariance or correlation matrix. KMO() and
# cortest.bartlett() take any square table for correlations, so they are given nothing else.

gx_psych_correlations <- function(x, observed) {
  if (observed) stats::cor(x, use = "pairwise") else stats::cov2cor(x)
}

gx_psych_principal <- function(x, observed, nfactors, rotate, invertible) {
  colnames(x) <- paste0("v", seq_len(ncol(x)))
  if (!observed || !invertible) x <- gx_psych_correlations(x, observed)
  found <- psych::principal(x, nfactors = nfactors, rotate = rotate)
  list(
    values = found$values,
    loadings = unclass(found$loadings),
    names = colnames(found$loadings),
    weights = if (invertible) found$weights,
    scores = if (invertible) found$scores
  )
}

gx_psych_kmo <- function(x, observed) unclass(psych::KMO(gx_psych_correlations(x, observed)))[c("MSA", "MSAi")]

gx_psych_bartlett <- function(x, observed, n) unlist(psych::cortest.bartlett(gx_psych_correlations(x, observed), n))
