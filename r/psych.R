# psych's principal components and factors, and its tests of a correlation matrix.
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

gx_psych_fa <- function(x, observed, nfactors, rotate, fm, rows) {
  colnames(x) <- paste0("v", seq_len(ncol(x)))
  if (!observed) x <- gx_psych_correlations(x, observed)
  fit <- psych::fa(x, nfactors = nfactors, n.obs = if (is.null(rows)) NA else rows, rotate = rotate, fm = fm)
  list(
    names = colnames(fit$loadings),
    loadings = unclass(fit$loadings),
    phi = fit$Phi,
    values = fit$values,
    weights = fit$weights,
    scores = if (observed) fit$scores,
    test = as.numeric(c(c(fit$STATISTIC, NA)[1], c(fit$PVAL, NA)[1]))
  )
}

# On several cores, psych's random tables would not follow the seed.
gx_psych_parallel <- function(x, observed, rows, method, tables, quantile, seed) {
  colnames(x) <- paste0("v", seq_len(ncol(x)))
  if (!observed) x <- gx_psych_correlations(x, observed)
  before <- options(mc.cores = 1)
  on.exit(options(before))
  set.seed(seed)
  utils::capture.output(
    result <- psych::fa.parallel(
      x, n.obs = if (!observed) rows, fm = method, n.iter = tables, quant = quantile, plot = FALSE
    )
  )
  unclass(result)[c("fa.values", "fa.sim", "nfact", "pc.values", "pc.sim", "ncomp")]
}
