# Genetic parameters and BLUPs from gx_reml().
#
# `plots` and `model` are as gx_reml() takes them, and the plots have the factors environment, block and replicate too.
# For the model of harvests, `model` also has the `replicates` and `observations` behind a genotype's mean.

gx_blup <- function(plots, model, draws = 0) {
  fit <- gx_reml(plots, model, draws)
  plots$adjusted <- fit$adjusted
  level <- if (length(model$fixed) && is.factor(plots[[model$fixed[1]]])) model$fixed[1] else "environment"
  fit$mean <- mean(tapply(plots$y - plots$adjusted, plots[[level]], mean))
  variance <- function(term) if (is.null(fit$variances[[term]])) NA else fit$variances[[term]]
  averaged <- Filter(function(term) term$averaged > 0, model$terms)
  genetic <- sum(unlist(Map(function(name, term) variance(name) / term$averaged, names(averaged), averaged)))
  pev <- fit$error_variances
  h2 <- if (genetic == 0) {
    0
  } else if (is.null(model$replicates)) {
    1 - (mean(pev) - fit$error_of_the_mean) / (genetic * (1 - 1 / length(pev)))
  } else {
    between <- sum(variance("plot"), na.rm = TRUE)
    genetic / (genetic + between / model$replicates + variance("residual") / model$observations)
  }
  reliability <- if (genetic > 0) pmax(1 - pev / genetic, 0) else 0
  lrt <- if (variance("genotype") > 0) max(2 * (fit$log_likelihood - fit$null_log_likelihood), 0) else 0
  # The test takes at most 5,000 values.
  count <- min(nrow(plots), 5000)
  shapiro <- stats::shapiro.test(scale(fit$residuals)[1 + ((seq_len(count) - 1) * nrow(plots)) %/% count])
  errors <- vapply(split(plots, plots$environment), gx_blup_error, 0)
  errors <- errors[is.finite(errors)]
  fit$parameters <- data.frame(
    mean = fit$mean, var_genotype = genetic, var_plot = variance("plot"), var_residual = variance("residual"),
    h2 = h2, accuracy = sqrt(mean(reliability)), cv_g = gx_blup_percent(sqrt(genetic), fit$mean, stats::sd(plots$y)),
    lrt = lrt, p = stats::pchisq(lrt, 1, lower.tail = FALSE),
    var_interaction = variance("genotype:environment"), var_subblock = variance("subblock"),
    shapiro_w = unname(shapiro$statistic), shapiro_p = shapiro$p.value,
    f_max = if (length(errors) > 1) max(errors) / min(errors) else NA
  )
  fit$blups <- data.frame(
    genotype = levels(plots$genotype), blup = fit$effects, se = sqrt(pev), value = fit$mean + fit$effects,
    accuracy = sqrt(reliability), mean = fit$mean + as.vector(tapply(plots$adjusted, plots$genotype, mean))
  )
  c(fit, list(plots = plots))
}

# The mean of a centred trait is zero but for rounding, and has no percentages.
gx_blup_percent <- function(amount, base, spread) ifelse(abs(base) > 1e-6 * spread, 100 * amount / abs(base), NA)

# The least-squares fit of y = genotype + group, with the genotypes' means swept out of both sides.
gx_blup_two_way <- function(y, genotype, group) {
  genotype <- factor(genotype)
  table <- cbind(y, outer(group, unique(group), "=="))
  swept <- table - (rowsum(table, genotype) / tabulate(genotype))[genotype, , drop = FALSE]
  fit <- stats::lm.fit(swept[, -1, drop = FALSE], swept[, 1])
  list(residuals = unname(fit$residuals), df = length(y) - nlevels(genotype) - fit$rank)
}

gx_blup_error <- function(plots) {
  fit <- gx_blup_two_way(plots$y, plots$genotype, plots$block)
  sum(fit$residuals^2) / fit$df
}
