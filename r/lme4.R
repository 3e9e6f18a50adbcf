# lmer, with lme4's own optimiser and settings.

# With `refit`, the fit is made again by ML from where REML ended, as anova() does.
gx_lme4 <- function(formula, data, REML, weights, offset, refit) {
  home <- new.env(parent = globalenv()) # lme4 leaves the weights and the offset beside the formula
  arguments <- c(
    list(stats::as.formula(formula, env = home), data = data, REML = REML),
    if (!is.null(weights)) list(weights = weights),
    if (!is.null(offset)) list(offset = offset)
  )
  fit <- do.call("lmer", arguments, envir = new.env(parent = asNamespace("lme4")))
  if (refit) fit <- lme4::refitML(fit)

  columns <- lme4::getME(fit, "cnms")
  factors <- lme4::getME(fit, "flist")
  effects <- split(as.vector(lme4::getME(fit, "b")), rep(seq_along(columns), diff(lme4::getME(fit, "Gp"))))
  covariances <- lme4::VarCorr(fit)
  term <- function(place) {
    list(
      columns = columns[[place]],
      levels = levels(factors[[attr(factors, "assign")[place]]]),
      covariance = as.vector(covariances[[place]]),
      effects = effects[[place]]
    )
  }
  list(
    log_likelihood = as.numeric(stats::logLik(fit)),
    sigma = stats::sigma(fit),
    names = names(lme4::fixef(fit)),
    fixed = unname(lme4::fixef(fit)),
    vcov = as.vector(stats::vcov(fit, correlation = FALSE)),
    terms = lapply(seq_along(columns), term)
  )
}
