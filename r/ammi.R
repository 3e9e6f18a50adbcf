# Bayesian AMMI (Crossa et al. 2011, Crop Science 51:1458) by Gibbs sampling, in base R:
#   y = mu + tau[i] + delta[j] + block + sum over k of lambda[k] * alpha[i, k] * gamma[j, k] + error.
# Every cell is filled up to the same number of plots in each sweep, so the balanced conditionals always apply.

# One minus the cosine between a von Mises-Fisher vector and its mean direction, for each kappa (Wood 1994).
# Working with that difference keeps a huge kappa accurate.
gx_versine <- function(kappa, dimension) {
  m <- dimension - 1
  b <- m / (2 * kappa + sqrt(4 * kappa^2 + m^2))
  centre <- 2 * b / (1 + b)
  drawn <- numeric(length(kappa))
  todo <- seq_along(kappa)
  while (length(todo)) {
    z <- rbeta(length(todo), m / 2, m / 2)
    u <- 2 * b[todo] * z / (1 - (1 - b[todo]) * z)
    u0 <- centre[todo]
    drawn[todo] <- u
    todo <- todo[kappa[todo] * (u0 - u) + m * log((u0 + u - u0 * u) / (u0 * (2 - u0))) < -rexp(length(todo))]
  }
  drawn
}

# Angles with density proportional to exp(cosine * cos(angle) + sine * sin(angle)).
gx_von_mises <- function(cosine, sine) {
  away <- 2 * asin(sqrt(gx_versine(sqrt(cosine^2 + sine^2), 2) / 2))
  atan2(sine, cosine) + away * (2 * (runif(length(sine)) < 0.5) - 1)
}

gx_truncated_normal <- function(mean, sd, lower, upper) {
  side <- 1 - 2 * (lower > mean) # work in the lower tail, where pnorm is accurate
  a <- pnorm(side * (lower - mean) / sd, log.p = TRUE)
  b <- pnorm(side * (upper - mean) / sd, log.p = TRUE)
  u <- runif(length(mean))
  z <- qnorm(pmax.int(a, b) + log(u + (1 - u) * exp(-abs(a - b))), log.p = TRUE)
  pmin.int(pmax.int(mean + side * sd * z, lower), upper)
}

# Redraw each column of an orthonormal frame given the others, under the density exp(sum(pull * frame)).
gx_ammi_columns <- function(frame, pull) {
  n <- nrow(frame)
  dimension <- n - ncol(frame)
  for (k in seq_len(ncol(frame))) {
    if (dimension == 1) {
      if (runif(1) > plogis(2 * sum(pull[, k] * frame[, k]))) frame[, k] <- -frame[, k]
      next
    }
    taken <- frame
    taken[, k] <- 1 / sqrt(n)
    both <- cbind(pull[, k], rnorm(n))
    both <- both - taken %*% crossprod(taken, both)
    both <- both - taken %*% crossprod(taken, both) # once more removes what rounding left
    kappa <- sqrt(sum(both[, 1]^2))
    along <- if (kappa > 0) both[, 1] / kappa else frame[, k]
    across <- both[, 2] - sum(both[, 2] * along) * along
    u <- gx_versine(kappa, dimension)
    frame[, k] <- (1 - u) * along + sqrt(u * (2 - u) / sum(across^2)) * across
  }
  frame
}

# All pairs of axes, in rounds within which no axis appears twice, as positions in a square matrix.
gx_ammi_rounds <- function(axes) {
  pairs <- which(upper.tri(diag(axes)), arr.ind = TRUE)
  lapply(split(seq_len(nrow(pairs)), rowSums(pairs) %% axes), function(rows) {
    k <- pairs[rows, 1]
    l <- pairs[rows, 2]
    at <- function(row, column) row + axes * (column - 1)
    list(k = k, l = l, kk = at(k, k), ll = at(l, l), kl = at(k, l), lk = at(l, k))
  })
}

# Column updates can't turn a frame within its own span, and freeze at full rank. So pairs of columns are rotated:
# of alpha, of gamma, and of both together, which frees axes with similar singular values.
gx_ammi_rotations <- function(core, weight, rounds) {
  left <- right <- identity <- diag(length(weight))
  for (p in rounds) {
    rotation <- function(angle) {
      replace(identity, c(p$kk, p$ll, p$lk, p$kl), c(cos(angle), cos(angle), sin(angle), -sin(angle)))
    }
    k <- weight[p$k]
    l <- weight[p$l]
    first <- rotation(gx_von_mises(k * core[p$kk] + l * core[p$ll], k * core[p$lk] - l * core[p$kl]))
    core <- crossprod(first, core)
    second <- rotation(gx_von_mises(k * core[p$kk] + l * core[p$ll], k * core[p$kl] - l * core[p$lk]))
    core <- core %*% second
    gap <- (k - l) / 2
    both <- rotation(gx_von_mises(gap * (core[p$kk] - core[p$ll]), gap * (core[p$kl] + core[p$lk])) / 2)
    core <- crossprod(both, core %*% both)
    left <- left %*% first %*% both
    right <- right %*% second %*% both
  }
  list(left = left, right = right, core = core)
}

# Normal effects that sum to zero, each estimated with the given precision.
gx_ammi_effects <- function(estimate, precision, prior_precision) {
  total <- precision + prior_precision
  drawn <- rnorm(length(estimate), estimate * precision / total, 1 / sqrt(total))
  drawn - sum(drawn) / length(drawn)
}

# `plots` has y and the factors genotype, environment and block; blocks nest in environments. `towards` holds the
# least-squares lambda, alpha and gamma, one column per axis: chains start there, and axes are turned to face them.
# A draw is mu, tau, delta, sigma2, lambda, and the scores sqrt(lambda) * alpha and sqrt(lambda) * gamma.
gx_ammi <- function(plots, towards, error_variance = NULL,
                    prior = list(effect_sd = Inf, singular_sd = Inf, shape = 0, rate = 0)) {
  y <- plots$y
  block <- as.integer(plots$block)
  g <- nlevels(plots$genotype)
  a <- nlevels(plots$environment)
  cell <- as.integer(plots$genotype) + g * (as.integer(plots$environment) - 1)
  in_block <- unclass(table(plots$genotype, block))
  home <- as.integer(plots$environment)[match(seq_len(ncol(in_block)), block)]
  member <- outer(home, seq_len(a), "==") + 0
  counts <- in_block %*% member
  r <- max(counts)
  short <- which(counts < r)
  lacking <- r - counts[short]
  totals <- matrix(tapply(y, factor(cell, seq_len(g * a)), sum, default = 0), g)
  block_totals <- as.vector(rowsum(y, block))
  block_sizes <- tabulate(block)
  effect_precision <- 1 / prior$effect_sd^2

  alpha <- towards$alpha
  gamma <- towards$gamma
  lambda <- towards$lambda
  axes <- length(lambda)
  rounds <- gx_ammi_rounds(axes)
  alternate <- split(seq_len(axes), seq_len(axes) %% 2)
  fitted <- ifelse(counts > 0, totals / counts, rep(colSums(totals) / colSums(counts), each = g))
  sigma2 <- if (is.null(error_variance)) var(y - ave(y, block)) else error_variance # too large, to spread the chains

  function() {
    spread <- 1 / (block_sizes / sigma2 + effect_precision)
    centre <- spread * (block_totals - .colSums(in_block * fitted[, home], g, length(home))) / sigma2
    blocks <- rnorm(length(home), centre, sqrt(spread))
    blocks <- blocks - spread * ((blocks %*% member) / (spread %*% member))[home]

    means <- totals - in_block %*% (blocks * member)
    means[short] <- means[short] + rnorm(length(short), lacking * fitted[short], sqrt(lacking * sigma2))
    means <- means / r
    grand <- sum(means) / (g * a)
    by_genotype <- .rowMeans(means, g, a) - grand
    by_environment <- .colMeans(means, g, a) - grand
    z <- means - by_genotype - rep(grand + by_environment, each = g)

    w <- r / sigma2
    mu <- rnorm(1, grand / (1 + effect_precision / (w * g * a)), 1 / sqrt(w * g * a + effect_precision))
    tau <- gx_ammi_effects(by_genotype, w * a, effect_precision)
    delta <- gx_ammi_effects(by_environment, w * g, effect_precision)

    alpha <<- gx_ammi_columns(alpha, z %*% gamma * rep(w * lambda, each = g))
    gamma <<- gx_ammi_columns(gamma, crossprod(z, alpha) * rep(w * lambda, each = a))
    turned <- gx_ammi_rotations(crossprod(alpha, z %*% gamma), w * lambda, rounds)
    alpha <<- alpha %*% turned$left
    gamma <<- gamma %*% turned$right
    precision <- w + 1 / prior$singular_sd^2
    centre <- diag(turned$core) * w / precision
    for (k in alternate) {
      lambda[k] <<- gx_truncated_normal(centre[k], 1 / sqrt(precision), c(lambda, 0)[k + 1], c(Inf, lambda)[k])
    }

    fitted <<- alpha %*% (lambda * t(gamma)) + tau + rep(mu + delta, each = g)
    if (is.null(error_variance)) {
      sigma2 <<- (prior$rate + sum((y - fitted[cell] - blocks[block])^2) / 2) / rgamma(1, prior$shape + length(y) / 2)
    }

    facing <- .colSums(alpha * towards$alpha, g, axes) + .colSums(gamma * towards$gamma, a, axes)
    scale <- sqrt(lambda) * (1 - 2 * (facing < 0))
    c(mu, tau, delta, sigma2, lambda, alpha * rep(scale, each = g), gamma * rep(scale, each = a))
  }
}

gx_ammi_names <- function(plots, axes) {
  each <- function(prefixes, levels) paste0(rep(prefixes, each = length(levels)), "[", levels, "]")
  genotypes <- levels(plots$genotype)
  environments <- levels(plots$environment)
  c(
    "mean", each("genotype", genotypes), each("environment", environments), "sigma2", each("singular_value", 1:axes),
    each(paste0("genotype_score", 1:axes), genotypes), each(paste0("environment_score", 1:axes), environments)
  )
}
