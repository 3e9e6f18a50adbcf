# Bayesian regression of a genotype's environment means on the environmental index, by rstanarm::stan_glm.

# One regression with coefficients ~ Normal(location, scale) and precision ~ Gamma(shape, rate).
#
# stan_glm has no gamma prior on the precision. But with a flat prior on sigma, one more row with all
# predictors 0, weight w = 1 + 2 shape and response sqrt(2 rate / w) multiplies the likelihood by exactly that
# density. `x` holds its own column of ones, so that stan_glm does not centre the predictors.
#
# Returns an array of iterations x chains x (coefficients, sigma2).
gx_stability_regression <- function(x, y, location, scale, shape, rate, chains, iter, warmup, thin, seed) {
  # Stan's path is chaotic. Rounding makes it the same wherever the inputs were computed.
  tidy <- function(value) signif(round(value, 9), 10)
  weight <- 1 + 2 * shape
  data <- data.frame(y = c(tidy(y), signif(sqrt(2 * rate / weight), 10)), rbind(tidy(unname(x)), 0))
  weights <- c(rep(1, length(y)), weight)
  fit <- rstanarm::stan_glm(
    stats::reformulate(c("0", names(data)[-1]), "y"),
    data = data, weights = weights,
    prior = rstanarm::normal(tidy(location), signif(scale, 10)), prior_aux = NULL,
    chains = chains, iter = iter, warmup = warmup, thin = thin, seed = seed,
    adapt_delta = 0.99, mean_PPD = FALSE, refresh = 0, cores = 1
  )
  draws <- unname(as.array(fit))
  draws[, , ncol(x) + 1] <- draws[, , ncol(x) + 1]^2
  draws
}

# Each job is a list of the arguments above.
gx_stability_regressions <- function(jobs, cores = 1) {
  loadNamespace("rstanarm")
  gx_map(jobs, function(job) do.call(gx_stability_regression, job), cores, announce = TRUE)
}
