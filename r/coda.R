# coda on an array of chains x draws x parameters. Draws are labelled 1..n: coda misplaces Geweke's
# windows on some thinned schedules. Each function returns plain arrays with parameters in the rows.

gx_chains <- function(draws) {
  size <- dim(draws)
  coda::mcmc.list(lapply(seq_len(size[1]), function(k) {
    coda::mcmc(matrix(draws[k, , ], size[2], size[3], dimnames = list(NULL, paste0("p", seq_len(size[3])))))
  }))
}

gx_geweke <- function(draws, frac1, frac2) {
  lapply(gx_chains(draws), function(chain) cbind(coda::geweke.diag(chain, frac1, frac2)$z))
}

gx_heidel <- function(draws, eps, pvalue) {
  lapply(gx_chains(draws), function(chain) unclass(coda::heidel.diag(chain, eps, pvalue)))
}

# coda does not return the Cramer-von Mises statistic, which the corrected verdict needs.
# One row per parameter, one column per start.
gx_heidel_statistics <- function(draws, starts) {
  lapply(gx_chains(draws), function(chain) {
    n <- nrow(chain)
    density <- coda::spectrum0.ar(chain[ceiling(n / 2):n, , drop = FALSE])$spec
    do.call(cbind, lapply(starts, function(start) {
      kept <- scale(chain[start:n, , drop = FALSE], scale = FALSE)
      colSums(apply(kept, 2, cumsum)^2) / (nrow(kept)^2 * density)
    }))
  })
}

gx_raftery <- function(draws, q, r, s, converge_eps) {
  lapply(gx_chains(draws), function(chain) coda::raftery.diag(chain, q, r, s, converge_eps)$resmatrix)
}

gx_gelman <- function(draws, confidence, transform, autoburnin, multivariate) {
  chains <- gx_chains(draws)
  run <- function(multivariate) coda::gelman.diag(chains, confidence, transform, autoburnin, multivariate)
  # Dependent parameters leave the multivariate factor undefined, but not the others.
  joint <- if (multivariate) tryCatch(run(TRUE)$mpsrf, error = function(e) NULL)
  list(psrf = run(FALSE)$psrf, mpsrf = if (is.null(joint)) NA_real_ else joint)
}

gx_effective_size <- function(draws) coda::effectiveSize(gx_chains(draws))

gx_hpd <- function(draws, prob) coda::HPDinterval(coda::mcmc(as.matrix(gx_chains(draws))), prob)

gx_autocorr <- function(draws, lags) {
  columns <- lapply(seq_len(dim(draws)[3]), function(j) {
    as.vector(coda::autocorr.diag(gx_chains(draws[, , j, drop = FALSE]), lags = lags))
  })
  do.call(rbind, columns)
}

gx_summary <- function(draws, quantiles) {
  loadNamespace("coda")
  found <- summary(gx_chains(draws), quantiles = quantiles)
  parameters <- dim(draws)[3]
  cbind(matrix(found$statistics, parameters), matrix(found$quantiles, parameters))
}

# For each chain, an array of lags x parameters x parameters.
gx_lagged_correlations <- function(draws, lags) {
  lapply(gx_chains(draws), function(chain) coda::autocorr(chain, lags = lags))
}

gx_crosscorr <- function(draws) coda::crosscorr(gx_chains(draws))

# batchSE() is wrong for a single parameter, so the first is always given twice.
gx_batch_se <- function(draws, size) {
  chains <- gx_chains(draws[, , c(1, seq_len(dim(draws)[3])), drop = FALSE])
  coda::batchSE(if (length(chains) > 1) chains else chains[[1]], size)[-1]
}
