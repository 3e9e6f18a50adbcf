# Bayesian regression of a genotype's environment means on the environmental index, by rstanarm::stan_glm.

# One regression with coefficients ~ Normal(location, scale) and precision ~ Gamma(shape, rate).
#
# stan_glm has no gamma prior on the precision. But with a flat prior on sigma, m = 1 + 2 shape more rows with
# all predictors 0 and response sqrt(2 rate / m) multiply the likelihood by exactly that density. One row of
# weight m would not do, as stan_glm ignores Gaussian weights. m must be whole, so a shape of 0.001 becomes 0,
# which moves sigma by about 0.002 posterior SD at most.
# `x` holds its own column of ones, so that stan_glm does not centre the predictors.
#
# Returns an array of iterations x chains x (coefficients, sigma2).
gx_stability_regression <- function(x, y, location, scale, shape, rate, chains, iter, warmup, thin, seed) {
  # Stan's path is chaotic. Rounding makes it the same wherever the inputs were computed.
  tidy <- function(value) signif(round(value, 9), 10)
  m <- round(1 + 2 * shape)
  data <- data.frame(
    y = c(tidy(y), rep(signif(sqrt(2 * rate / m), 10), m)),
    rbind(tidy(unname(x)), matrix(0, m, ncol(x)))
  )
  fit <- rstanarm::stan_glm(
    stats::reformulate(c("0", names(data)[-1]), "y"),
    data = data,
    prior = rstanarm::normal(tidy(location), signif(scale, 10)), prior_aux = NULL,
    chains = chains, iter = iter, warmup = warmup, thin = thin, seed = seed,
    adapt_delta = 0.99, mean_PPD = FALSE, refresh = 0, cores = 1
  )
  draws <- unname(as.array(fit))
  draws[, , ncol(x) + 1] <- draws[, , ncol(x) + 1]^2
  draws
}

# Each job is a list of the arguments above.
gx_stability_regressions <- function(jobs, cores = 1, announce = TRUE) {
  loadNamespace("rstanarm")
  gx_map(jobs, function(job) do.call(gx_stability_regression, job), cores, announce)
}

# The whole analysis of one trait. `plots` has y, genotype and environment; `settings` has a row per genotype
# with its prior and chain lengths; `joint` is the analysis of variance.
gx_bisegmented <- function(plots, settings, joint, cores = getOption("mc.cores", 1)) {
  cells <- stats::aggregate(y ~ genotype + environment, plots, mean)
  cells$plots <- stats::aggregate(y ~ genotype + environment, plots, length)$y
  # The sampler works on values of size 100, whatever the trait's units.
  unit <- mean(abs(cells$y)) / 100

  # Least-squares environment effects: with no empty cell, the environment means less the grand mean.
  additive <- stats::lm(y / unit ~ 0 + environment + genotype, cells)
  index <- stats::coef(additive)[seq_len(nlevels(cells$environment))]
  index <- index - mean(index)
  index[abs(index) <= 1e-12 * max(abs(cells$y)) / unit] <- 0
  used <- intersect(c("b0", "b1", "b2"), sub("location_", "", names(settings)))
  x <- cbind(b0 = 1, b1 = index, b2 = ifelse(index > 0, index - mean(index[index > 0]), 0))[, used]
  units <- c(b0 = unit, b1 = 1, b2 = 1)[used]

  own <- lapply(settings$genotype, function(genotype) cells[cells$genotype == genotype, ])
  jobs <- lapply(seq_len(nrow(settings)), function(i) {
    row <- settings[i, ]
    c(
      list(
        x = x[as.integer(own[[i]]$environment), ], y = own[[i]]$y / unit,
        location = unname(unlist(row[paste0("location_", used)]) / units),
        scale = unname(unlist(row[paste0("scale_", used)]) / units),
        rate = row$rate / unit^2
      ),
      row[c("shape", "chains", "iter", "warmup", "thin", "seed")]
    )
  })
  outcomes <- gx_stability_regressions(jobs, cores, announce = FALSE)

  residual <- joint[joint$source == "residual", ]
  do.call(rbind, lapply(seq_along(jobs), function(i) {
    for (text in outcomes[[i]]$warnings) warning(settings$genotype[i], ": ", text, call. = FALSE)
    scaled <- matrix(outcomes[[i]]$value, ncol = length(used) + 1)
    draws <- stats::setNames(data.frame(sweep(scaled, 2, c(units, unit^2), `*`)), c(used, "sigma2"))
    if ("b2" %in% used) draws$`b1+b2` <- draws$b1 + draws$b2
    if (residual$df > 0) draws$sigma2_d <- draws$sigma2 - residual$ss / residual$df * mean(1 / own[[i]]$plots)
    explained <- unit^2 * apply(scaled[, seq_along(used)] %*% t(jobs[[i]]$x), 1, stats::var)
    draws$r2 <- explained / (explained + draws$sigma2)
    data.frame(
      genotype = settings$genotype[i], parameter = names(draws),
      mean = colMeans(draws), sd = sapply(draws, stats::sd), median = sapply(draws, stats::median),
      coda::HPDinterval(coda::mcmc(draws)), row.names = NULL
    )
  }))
}
