# rstanarm, with priors and families given as plain lists.

gx_stan_prior <- function(prior) {
  if (!is.list(prior)) return(prior) # NULL for a flat prior, or TRUE for QR and prior_PD
  make <- switch(prior$distribution,
    normal = rstanarm::normal,
    student_t = rstanarm::student_t,
    cauchy = rstanarm::cauchy,
    exponential = rstanarm::exponential,
    hs = rstanarm::hs,
    decov = rstanarm::decov
  )
  do.call(make, lapply(prior[names(prior) != "distribution"], unlist))
}

gx_stan_family <- function(name, link = NULL) {
  make <- switch(name,
    gaussian = stats::gaussian,
    binomial = stats::binomial,
    poisson = stats::poisson,
    Gamma = stats::Gamma,
    inverse.gaussian = stats::inverse.gaussian,
    neg_binomial_2 = rstanarm::neg_binomial_2
  )
  do.call(make, as.list(c(link = link)))
}

# Runs stan_glm, stan_lmer or stan_glmer. `priors` holds only those that the user gave: the others keep their defaults.
# Returns the draws as an array of iterations x chains x parameters.
gx_stan <- function(name, formula, data, family, priors, weights, offset, control, cores = 1) {
  weighted_gaussian <- !is.null(weights) && family$name == "gaussian"
  if (weighted_gaussian && utils::packageVersion("rstanarm") > "2.32.2") {
    stop("Gaussian weights are checked only up to rstanarm 2.32.2. Use the private R, or the PyMC backend.")
  }
  arguments <- c(
    list(stats::as.formula(formula, env = globalenv()), data = data, cores = cores),
    list(refresh = max(1, control$iter %/% 50)),
    if (name != "stan_lmer") list(family = do.call(gx_stan_family, family)),
    if (!is.null(weights)) list(weights = weights),
    if (!is.null(offset)) list(offset = offset),
    lapply(priors, gx_stan_prior),
    control
  )
  set.seed(control$seed)
  # stan_lmer looks its siblings up in the caller's frame.
  fit <- do.call(name, arguments, envir = new.env(parent = asNamespace("rstanarm")))
  draws <- as.array(fit)
  used <- rstanarm::prior_summary(fit)
  list(
    draws = draws,
    names = dimnames(draws)[[3]],
    priors = sapply(c("prior", "prior_intercept", "prior_aux"), simplify = FALSE, function(name) {
      Filter(length, used[[name]])
    })
  )
}
