# rstanarm's object, with other draws in it. ?`stanreg-objects` and ?`stanfit-class` describe its parts.

# The labels that need draws, and numbers by which Python can tell that it has built the same model.
stan_shape <- function(shell) {
  list(
    labels = as.list(shell$stanfit@sim$fnames_oi),
    coefficients = as.list(shell$coefficients),
    eta = as.vector(shell$linear.predictors),
    response = observed_means(shell)
  )
}

observed_means <- function(fit) {
  y <- fit$y
  if (is.factor(y)) return(as.numeric(y != levels(y)[1]))
  as.numeric(if (NCOL(y) == 2) y[, 1] / rowSums(y) else y)
}

# `draws` has a column for each label, chain after chain. `eta` is the linear predictor at their medians.
with_stan_draws <- function(shell, draws, eta, chain) {
  colnames(draws) <- shell$stanfit@sim$fnames_oi
  fit <- shell
  fit$stanfit <- stanfit_with_draws(shell$stanfit, draws, chain)
  percents <- grep("%", colnames(shell$stan_summary), value = TRUE)
  fit$stan_summary <- rstan::summary(fit$stanfit, probs = as.numeric(sub("%", "", percents)) / 100)$summary
  effects <- draws[, names(shell$coefficients), drop = FALSE]
  fit$coefficients[] <- apply(effects, 2, stats::median)
  fit$ses[] <- apply(effects, 2, stats::mad)
  fit$covmat[] <- stats::cov(draws[, colnames(shell$covmat), drop = FALSE])
  fit$linear.predictors[] <- eta
  fit$fitted.values[] <- shell$family$linkinv(eta)
  fit$residuals[] <- observed_means(shell) - fit$fitted.values
  fit
}

# What only Stan's own sampler has, such as its step sizes, is NA.
stanfit_with_draws <- function(stanfit, draws, chain) {
  chains <- seq_len(chain$chains)
  kept <- nrow(draws) / chain$chains
  lengths <- chain[c("iter", "warmup", "thin")]
  token <- stanfit@sim$samples[[1]]
  arguments <- function(original, number) {
    utils::modifyList(original, c(lengths, list(chain_id = number, save_warmup = FALSE)))
  }
  samples <- lapply(chains, function(number) {
    rows <- (number - 1) * kept + seq_len(kept)
    structure(
      lapply(seq_len(ncol(draws)), function(column) draws[rows, column]),
      names = names(token),
      test_grad = FALSE,
      args = arguments(attr(token, "args"), number),
      elapsed_time = c(warmup = NA_real_, sample = NA_real_),
      sampler_params = lapply(attr(token, "sampler_params"), function(values) rep(NA_real_, kept)),
      return_code = 0L
    )
  })
  stanfit@sim[names(lengths)] <- lengths
  stanfit@sim[c("samples", "chains", "n_save", "warmup2", "permutation")] <- list(
    samples, chain$chains, rep(kept, chain$chains), rep(0L, chain$chains), rep(list(seq_len(kept)), chain$chains)
  )
  stanfit@stan_args <- lapply(chains, arguments, original = replace(stanfit@stan_args[[1]], "seed", chain$seed))
  stanfit@inits <- list()
  stanfit@.MISC <- new.env() # it keeps the token run's summary
  stanfit
}

# rstanarm's pairs() needs what only Stan's sampler has. Without that, it plots the draws alone.
adapt_pairs <- function() {
  real <- utils::getS3method("pairs", "stanreg", envir = asNamespace("rstanarm"))
  stand_in <- function(x, pars = NULL, regex_pars = NULL, ...) {
    if (!anyNA(x$stan_summary[, "mean"])) return(real(x, pars, regex_pars, ...))
    bayesplot::mcmc_pairs(as.array(x, pars = pars, regex_pars = regex_pars), ...)
  }
  registerS3method("pairs", "stanreg", stand_in, envir = asNamespace("graphics"))
}
