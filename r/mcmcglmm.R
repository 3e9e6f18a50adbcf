# MCMCglmm, with its chains side by side. Chain k has exactly the draws of set.seed(seeds[[k]]) in plain R.

# `formulas` holds the text of fixed, rcov and perhaps random. Each entry of `ginverse` has the levels and the
# non-zero entries (i, j, x) of an inverse kinship matrix. `options` are MCMCglmm's other arguments.
gx_mcmcglmm <- function(formulas, data, options, ginverse, seeds, cores = 1) {
  # Formulas find at.level() and its kin only on the search path.
  suppressPackageStartupMessages(library(MCMCglmm))
  arguments <- c(lapply(formulas, stats::as.formula, env = globalenv()), list(data = data), options)
  if (length(ginverse)) {
    arguments$ginverse <- lapply(ginverse, function(inverse) {
      entries <- inverse$entries
      Matrix::sparseMatrix(entries$i, entries$j, x = entries$x, dimnames = list(inverse$levels, inverse$levels))
    })
  }
  gx_map(seeds, cores = cores, function(seed) {
    set.seed(seed)
    fit <- do.call(MCMCglmm::MCMCglmm, c(arguments, saveX = FALSE, saveZ = FALSE))
    if (!is.null(fit$Liab)) colnames(fit$Liab) <- paste0("Liab.", seq_len(ncol(fit$Liab)))
    parts <- lapply(fit[c("Sol", "VCV", "CP", "Liab")], unclass)
    draws <- do.call(cbind, unname(parts))
    list(
      draws = draws, names = colnames(draws), dic = fit$DIC, deviance = as.vector(fit$Deviance),
      counts = c(list(fixed = fit$Fixed$nfl), lapply(fit[c("Sol", "VCV", "CP")], function(part) length(colnames(part))))
    )
  })
}

gx_inverse_wishart <- function(v, nu, fix, n, held, seed) {
  set.seed(seed)
  matrix(MCMCglmm::rIW(v, nu, fix = fix, n = n, CM = held), n)
}

gx_eigenvalues <- function(draws) matrix(MCMCglmm::posterior.evals(coda::mcmc(draws)), nrow(draws))
