# REML and BLUP of one trait, by lme4.
#
# `plots` has the response y and the factors genotype, block and replicate, with no unused level. A block has a label
# of its own in every environment, and is fixed. Genotypes are random, and so are the `terms`: "subblock", and "plot"
# or "interaction", which are both a genotype in one replicate.

gx_lmer <- function(plots, terms) {
  fixed <- if (nlevels(plots$block) > 1) c("0", "block") else "1"
  formula <- stats::reformulate(c(fixed, sprintf("(1 | %s)", terms)), "y")
  if (!length(terms)) return(stats::lm(formula, plots))
  # lme4's default stops some digits short, which can swap two close genotypes.
  control <- lme4::lmerControl(
    optimizer = "bobyqa", optCtrl = list(rhobeg = 0.2, rhoend = 1e-9), calc.derivs = FALSE,
    check.conv.singular = "ignore"
  )
  # A small trial's likelihood can have a second peak, so a distant start is tried too.
  fits <- lapply(if (nrow(plots) > 500) 1 else c(1, 10), function(start) {
    lme4::lmer(formula, plots, control = control, start = rep(start, length(terms)))
  })
  fits[[which.min(vapply(fits, lme4::REMLcrit, 0))]]
}

# The prediction errors of the genotypes have the covariance diag(own) + shared %*% t(shared).
# ranef()'s condVar takes the block effects as known, and so leaves out the second part.
gx_prediction_errors <- function(fit, var_genotype) {
  term <- rep(names(lme4::getME(fit, "cnms")), diff(lme4::getME(fit, "Gp")))
  scaled <- Matrix::t(lme4::getME(fit, "A"))
  inner <- scaled[, term != "subblock", drop = FALSE]
  outer <- cbind(lme4::getME(fit, "X"), scaled[, term == "subblock", drop = FALSE])
  genotype <- term[term != "subblock"] == "genotype"
  inverse <- Matrix::solve(Matrix::crossprod(inner) + Matrix::Diagonal(ncol(inner)), sparse = TRUE)
  link <- Matrix::crossprod(inner, outer)
  slopes <- inverse %*% link
  penalty <- diag(as.numeric(seq_len(ncol(outer)) > lme4::getME(fit, "p")), ncol(outer))
  root <- chol(as.matrix(Matrix::crossprod(outer) - Matrix::crossprod(link, slopes)) + penalty)
  list(
    own = var_genotype * unname(Matrix::diag(inverse)[genotype]),
    shared = sqrt(var_genotype) * unname(as.matrix(slopes[genotype, , drop = FALSE] %*% solve(root)))
  )
}

gx_reml <- function(plots, terms) {
  plots$plot <- plots$interaction <- factor(paste(as.integer(plots$genotype), as.integer(plots$replicate)))
  centre <- mean(plots$y)
  plots$y <- plots$y - centre
  fit <- gx_lmer(plots, c("genotype", terms))
  error <- stats::sigma(fit)^2
  # At the boundary lme4 stops near zero, not on it. A negligible share of the variance that is not genetic is zero.
  variances <- lapply(lme4::VarCorr(fit), `[`, 1)
  variances[unlist(variances) < 1e-8 * sum(error, unlist(variances[terms]))] <- 0
  effects <- lapply(lme4::ranef(fit, condVar = FALSE), `[[`, 1)
  subblocks <- if ("subblock" %in% terms) effects$subblock[plots$subblock] else 0
  c(
    list(
      variances = c(variances, residual = error),
      log_likelihood = as.numeric(stats::logLik(fit)),
      null_log_likelihood = as.numeric(stats::logLik(gx_lmer(plots, terms), REML = TRUE)),
      mean = centre + mean(lme4::fixef(fit)),
      effects = effects$genotype * (variances$genotype > 0),
      adjusted = unname(plots$y - lme4::fixef(fit)[plots$block] - subblocks),
      residuals = unname(stats::residuals(fit))
    ),
    gx_prediction_errors(fit, variances$genotype)
  )
}
