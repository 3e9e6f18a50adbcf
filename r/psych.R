# psych's principal components and factors, and its tests of a correlation matrix.
#
# `x` is a table of observations if `observed`, and otherwise a covariance or correlation matrix. KMO() and
# cortest.bartlett() take any square table for correlations, so they are given nothing else.

gx_psych_correlations <- function(x, observed) {
  if (observed) stats::cor(x, use = "pairwise") else stats::cov2cor(x)
}

gx_psych_principal <- function(x, observed, nfactors, rotate, invertible, covar = FALSE) {
  colnames(x) <- paste0("v", seq_len(ncol(x)))
  if (!covar && (!observed || !invertible)) x <- gx_psych_correlations(x, observed)
  found <- psych::principal(x, nfactors = nfactors, rotate = rotate, covar = covar)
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
    test = gx_psych_test(fit)
  )
}

gx_psych_test <- function(fit) as.numeric(c(c(fit$STATISTIC, NA)[1], c(fit$PVAL, NA)[1]))

# With the largest factor first, and each turned to a positive sum.
gx_psych_rotated <- function(loadings, rotate) {
  positive <- function(loadings) diag(ifelse(colSums(loadings) < 0, -1, 1), ncol(loadings))
  labels <- paste0("ML", seq_len(ncol(loadings)))
  loadings <- loadings %*% positive(loadings)
  rotated <- switch(rotate,
    none = list(loadings = loadings),
    varimax = stats::varimax(loadings),
    oblimin = GPArotation::oblimin(loadings),
    promax = psych::kaiser(loadings, rotate = "Promax")
  )
  pattern <- unclass(rotated$loadings)
  phi <- if (is.null(rotated$Phi)) diag(ncol(pattern)) else rotated$Phi
  by_size <- order(-colSums(pattern * (pattern %*% phi)))
  arrangement <- positive(pattern)[, by_size, drop = FALSE]
  colnames(arrangement) <- labels[by_size]
  list(loadings = pattern %*% arrangement, Phi = if (!is.null(rotated$Phi)) t(arrangement) %*% phi %*% arrangement)
}

# With covar = TRUE, psych 2.6 reaches the solution only by principal axes: its other searches stall, or stop at bounds
# that suit correlations. So least squares is found as the limit of those axes. Maximum likelihood does not depend on
# units, and is found from the correlations.
gx_psych_fa_of_covariances <- function(x, observed, nfactors, rotate, fm, rows, rounds, change) {
  dimnames(x) <- rep(list(paste0("v", seq_len(ncol(x)))), 2)
  rows <- if (is.null(rows)) NA else rows
  if (fm == "ml") {
    fit <- psych::fa(stats::cov2cor(x), nfactors, rows, rotate = "none", fm = "ml")
    loadings <- sqrt(diag(x)) * unclass(fit$loadings)
    rotated <- gx_psych_rotated(loadings, if (nfactors > 1) rotate else "none")
    uniquenesses <- diag(x) - rowSums(loadings^2)
  } else {
    fit <- psych::fa(x, nfactors, rows, rotate = rotate, fm = "pa", covar = TRUE, max.iter = rounds, min.err = change)
    rotated <- fit
    uniquenesses <- fit$uniquenesses
  }
  list(
    names = colnames(rotated$loadings),
    loadings = unclass(rotated$loadings),
    phi = rotated$Phi,
    uniquenesses = uniquenesses,
    scores = NULL,
    test = gx_psych_test(fit)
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
