# REML and BLUP of one trait, by lme4.
#
# `plots` has the response y, the factor genotype and the model's other columns, with no unused level.
# `model` has the columns of the `fixed` part, of which a factor comes first, and the random `terms`. A term has
#   groups:   the factors whose combinations have effects;
#   loadings: any columns of numbers, on each of which a group has a slope. The slopes share one variance;
#   averaged: how many of a genotype's effects are averaged in its value, or 0 if the term is no part of that.

# Effects x plots.
gx_term_design <- function(term, plots) {
  codes <- lapply(plots[term$groups], as.integer)
  groups <- Matrix::fac2sparse(factor(do.call(paste, c(list(rep("", nrow(plots))), unname(codes)))))
  if (!length(term$loadings)) return(groups)
  Matrix::KhatriRao(Matrix::Matrix(t(as.matrix(plots[term$loadings])), sparse = TRUE), groups)
}

# No formula of lme4's gives several slopes one variance. So the terms are first stated as plain groups, and then get
# their real designs, as lme4's help page "modular" describes.
gx_lmer <- function(plots, fixed, designs) {
  fixed <- Filter(function(name) length(unique(plots[[name]])) > 1, fixed)
  if (!length(designs)) return(stats::lm(stats::reformulate(c(gx_intercept(plots, fixed), fixed), "y"), plots))
  stand_ins <- sprintf("term%d", seq_along(designs))
  plots[stand_ins] <- factor(seq_len(nrow(plots)) %% 2)
  formula <- stats::reformulate(c(gx_intercept(plots, fixed), fixed, sprintf("(1 | %s)", stand_ins)), "y")
  sizes <- vapply(designs, nrow, 0L, USE.NAMES = FALSE)
  fit_from <- function(start) {
    # lme4 changes these parts in place, so each fit needs its own.
    parts <- lme4::lFormula(formula, plots, control = lme4::lmerControl(check.scaleX = "ignore"))
    parts$reTrms$Zt <- do.call(rbind, unname(designs))
    parts$reTrms$Lambdat <- Matrix::sparseMatrix(seq_len(sum(sizes)), seq_len(sum(sizes)), x = rep(1, sum(sizes)))
    parts$reTrms$Lind <- rep(seq_along(sizes), sizes)
    parts$reTrms$Gp <- c(0L, cumsum(sizes))
    deviance <- do.call(lme4::mkLmerDevfun, parts)
    # lme4's default stops some digits short, which can swap two close genotypes. With steps this small, bobyqa may
    # end on rounding, which is its code 3.
    peak <- withCallingHandlers(
      lme4::optimizeLmer(
        deviance, "bobyqa", start = start, control = list(rhobeg = 0.2, rhoend = 1e-9),
        calc.derivs = FALSE
      ),
      warning = function(w) if (grepl("convergence code 3", conditionMessage(w))) invokeRestart("muffleWarning")
    )
    lme4::mkMerMod(environment(deviance), peak, parts$reTrms, fr = parts$fr)
  }
  # A small trial's likelihood can have several peaks. So a distant start is tried too, and each term in the lead.
  starts <- rbind(rep(1, length(sizes)))
  if (nrow(plots) <= 500) starts <- rbind(starts, 10, if (length(sizes) > 2) 0.1 + diag(5, length(sizes)))
  fits <- apply(starts, 1, fit_from, simplify = FALSE)
  fits[[which.min(vapply(fits, lme4::REMLcrit, 0))]]
}

gx_intercept <- function(plots, fixed) if (length(fixed) && is.factor(plots[[fixed[1]]])) "0" else "1"

# Genotypes x effects: a term's part in the values.
gx_averaging <- function(design, term, plots) {
  has_plots <- Matrix::tcrossprod(Matrix::fac2sparse(plots$genotype), design) != 0
  has_plots * (if (term$averaged) 1 / term$averaged else 0)
}

# The prediction errors of `values`, which combine the effects in units of their terms' SDs over the error's.
# ranef()'s condVar takes the fixed effects as known, and so is too small.
gx_prediction_errors <- function(fit, scaled_design, values, draws) {
  x <- Matrix::Matrix(lme4::getME(fit, "X"), sparse = TRUE)
  penalty <- Matrix::Diagonal(x = rep(1:0, c(nrow(scaled_design), ncol(x))))
  equations <- Matrix::forceSymmetric(Matrix::tcrossprod(rbind(scaled_design, Matrix::t(x))) + penalty)
  root <- Matrix::Cholesky(equations, LDL = FALSE)
  values <- cbind(values, Matrix::Matrix(0, nrow(values), ncol(x), sparse = TRUE))
  whitened <- stats::sigma(fit) * Matrix::solve(root, Matrix::solve(root, Matrix::t(values), "P"), "L")
  draw <- function(...) as.vector(Matrix::crossprod(whitened, stats::rnorm(nrow(whitened))))
  list(
    variances = unname(Matrix::colSums(whitened^2)),
    of_the_mean = sum(Matrix::rowMeans(whitened)^2),
    draws = vapply(seq_len(draws), draw, numeric(nrow(values)))
  )
}

gx_reml <- function(plots, model, draws = 0, seed = NULL) {
  if (!is.null(seed)) set.seed(seed)
  plots$y <- plots$y - mean(plots$y)
  designs <- lapply(model$terms, gx_term_design, plots)
  averaged <- vapply(model$terms, function(term) as.numeric(term$averaged), 0)
  fit <- gx_lmer(plots, model$fixed, designs)
  null <- gx_lmer(plots, model$fixed, designs[averaged != 1])

  error <- stats::sigma(fit)^2
  variances <- stats::setNames(error * unname(lme4::getME(fit, "theta"))^2, names(designs))
  # At the boundary lme4 stops near zero, not on it. A negligible share of the variance that is not genetic is zero.
  variances[variances < 1e-8 * sum(error, variances[averaged != 1])] <- 0
  term <- rep(seq_along(designs), vapply(designs, nrow, 0L))
  scaling <- Matrix::Diagonal(x = sqrt(variances / error)[term])
  scaled_design <- scaling %*% do.call(rbind, unname(designs))
  effects <- as.vector(lme4::getME(fit, "u"))
  is_of_the_field <- !vapply(model$terms, function(term) "genotype" %in% term$groups, NA)[term]
  field <- lme4::getME(fit, "X") %*% lme4::fixef(fit) + Matrix::crossprod(scaled_design, effects * is_of_the_field)

  averaging <- Map(gx_averaging, designs, model$terms, list(plots))
  values <- do.call(cbind, unname(averaging)) %*% scaling
  errors <- gx_prediction_errors(fit, scaled_design, values, draws)
  # An effect with no plots is not in the equations, and all of it is error.
  unseen <- Reduce(`+`, lapply(which(averaged > 0), function(k) {
    variances[[k]] * round(1 - unname(Matrix::rowSums(averaging[[k]])), 12) / averaged[[k]]
  }))
  list(
    variances = as.list(c(variances, residual = error)),
    log_likelihood = as.numeric(stats::logLik(fit)),
    null_log_likelihood = as.numeric(stats::logLik(null, REML = TRUE)),
    effects = as.vector(values %*% effects),
    error_variances = errors$variances + unseen,
    error_draws = errors$draws + sqrt(unseen) * stats::rnorm(length(errors$draws)),
    error_of_the_mean = errors$of_the_mean + sum(unseen) / length(unseen)^2,
    adjusted = plots$y - as.vector(field),
    residuals = unname(stats::residuals(fit))
  )
}
