# Multi-trait selection from the results of gx_blup(), one per trait.

# The genotypes with values of every trait. `values` has the signed BLUPs of the traits with genetic variance.
gx_select_pool <- function(fits, goal) {
  genotypes <- goal$genotypes
  in_any_trait <- function(name) unique(unlist(lapply(fits, function(fit) levels(fit$plots[[name]]))))
  for (k in seq_along(fits)) {
    fits[[k]]$cells <- lapply(c("genotype", "replicate"), function(name) {
      factor(fits[[k]]$plots[[name]], in_any_trait(name))
    })
    fits[[k]]$rows <- match(genotypes, fits[[k]]$blups$genotype)
    fits[[k]]$sign <- goal$signs[k]
    fits[[k]]$weight <- goal$weights[k]
  }
  values <- sapply(fits, function(fit) fit$sign * fit$effects[fit$rows])
  varying <- apply(values, 2, stats::sd) > 0
  candidate <- !genotypes %in% goal$checks
  list(
    genotypes = genotypes, fits = fits, varying = fits[varying], values = values[, varying, drop = FALSE],
    candidate = candidate, allowed = candidate & !genotypes %in% goal$culled,
    count = max(floor(goal$fraction * sum(candidate) + 0.5 + 1e-9), 1), blocked = goal$blocked
  )
}

# Checks and the culled are ranked, but never selected. Genotypes without a merit are left out.
gx_select_ranking <- function(pool, value, merit, eligible = TRUE, p_selected = NA, group = NA) {
  table <- data.frame(
    genotype = pool$genotypes, rank = NA, value, selected = pool$allowed & eligible, p_selected, group, merit,
    row.names = NULL
  )
  known <- !is.na(merit)
  table <- table[known, ][gx_index_order(merit[known], pool$values[known, , drop = FALSE]), ]
  table$rank <- seq_len(nrow(table))
  table$selected <- table$selected & cumsum(table$selected) <= pool$count
  table
}

# Plot means over harvests, as a matrix of all the design's genotypes x replicates.
gx_select_cells <- function(fit, x) tapply(x, fit$cells, mean)

gx_select_residuals <- function(cells, blocked) {
  known <- !is.na(cells)
  if (!any(known)) return(list(cells = cells, df = 0))
  fit <- gx_blup_two_way(cells[known], row(cells)[known], col(cells)[known] * blocked)
  cells[known] <- fit$residuals
  list(cells = cells, df = fit$df)
}

gx_select_z_index <- function(pool) {
  cells <- lapply(pool$fits, function(fit) {
    z <- stats::ave(fit$plots$adjusted, fit$plots$block, FUN = function(y) (y - mean(y)) / stats::sd(y))
    varies <- stats::ave(fit$plots$y, fit$plots$block, FUN = function(y) length(unique(y))) > 1
    gx_select_cells(fit, fit$sign * ifelse(varies, z, 0))
  })
  value <- rowSums(sapply(cells, rowMeans, na.rm = TRUE))[pool$genotypes]
  replicates <- rowMeans(sapply(cells, function(z) rowSums(!is.na(z))))[pool$genotypes]
  error <- gx_select_residuals(Reduce(`+`, cells), pool$blocked)
  variances <- sum(error$cells^2, na.rm = TRUE) / error$df / replicates
  gx_select_ranking(pool, value, value, group = if (error$df > 0) gx_scott_knott(value, variances, error$df) else NA)
}

# Stability and performance, each from 0 for the worst to 100 for the best, and then averaged (Olivoto et al. 2019).
gx_select_waasby <- function(fit) {
  plots <- fit$plots
  cell <- (as.integer(plots$environment) - 1) * nlevels(plots$genotype) + as.integer(plots$genotype)
  model <- gx_lmer(plots, "block", list(Matrix::fac2sparse(plots$genotype), Matrix::fac2sparse(factor(cell))))
  # The scale of the interaction's BLUPs drops out, unless it is zero.
  effects <- as.vector(lme4::getME(model, "u")) * (lme4::getME(model, "theta")[2] > 1e-4)
  parts <- svd(matrix(effects, nlevels(plots$genotype))[, -1])
  axes <- seq_len(length(parts$d) - 1)
  waasb <- abs(parts$u[, axes, drop = FALSE]) %*% parts$d[axes]^2.5
  rescaled <- function(x) if (diff(range(x)) > 0) 100 * (x - min(x)) / diff(range(x)) else 50
  (rescaled(-drop(waasb)) + rescaled(fit$sign * tapply(plots$y, plots$genotype, mean)))[fit$rows] / 2
}

gx_select_mtsi <- function(pool) {
  scores <- sapply(pool$varying, gx_select_waasby)
  scores <- scores[, apply(scores, 2, stats::sd) > 0]
  value <- gx_mgidi(scores, gx_index_factor_count(scores), rep(100, ncol(scores)))
  gx_select_ranking(pool, value, -value)
}

gx_select_heritability <- function(fit, pool) {
  error <- gx_select_residuals(gx_select_cells(fit, fit$plots$adjusted), pool$blocked)
  plots <- rowSums(!is.na(error$cells))
  plots[plots < 2 | error$df < 1] <- NA
  own <- rowSums(error$cells^2, na.rm = TRUE) / (plots - 1) * sum(plots - 1, na.rm = TRUE) / error$df
  (fit$variances$genotype / (fit$variances$genotype + own / plots))[pool$genotypes]
}

# The graphical analysis of individual heritabilities (Piza et al. 2023).
gx_select_graphical <- function(pool) {
  h2 <- sapply(pool$varying, gx_select_heritability, pool)
  h2 <- stats::na.omit(h2[, colSums(!is.na(h2)) > 0])
  print(psych::KMO(h2))
  print(unlist(psych::cortest.bartlett(stats::cor(h2), nrow(h2))))
  count <- sum(eigen(stats::cor(h2))$values > 1 + 1e-12)
  found <- psych::principal(h2, count, rotate = "varimax")
  print(found$loadings, cutoff = 0)
  # A factor whose loadings sum to zero takes the side of its first trait.
  sides <- apply(found$loadings, 2, function(l) if (abs(sum(l)) > 1e-10) 1 else sign(l[abs(l) > 1e-6][1]))
  scores <- sweep(found$scores, 2, sides, "*")
  quadrants <- choose(rowSums(scores > 0), min(count, 2))
  merit <- quadrants - gx_index_ranks(rowSums(scores)) / (nrow(h2) + 1)
  rows <- match(pool$genotypes, rownames(h2))
  gx_select_ranking(pool, rowSums(scores)[rows], merit[rows], quadrants[rows] > 0)
}

# Draws of the genetic values. A BLUP errs by (1 - h2) g - h2 e, so its errors are correlated between traits.
gx_select_draws <- function(pool) {
  h2 <- sapply(pool$varying, function(fit) fit$parameters$h2)
  residuals <- sapply(pool$varying, function(fit) {
    fit$sign * gx_select_residuals(gx_select_cells(fit, fit$plots$adjusted), pool$blocked)$cells
  })
  of_means <- stats::cor(pool$values)
  of_plots <- suppressWarnings(stats::cor(residuals, use = "pairwise"))
  noise <- ifelse(is.na(of_plots), of_means, of_plots) * sqrt(tcrossprod(1 - h2))
  parts <- eigen(stats::cov2cor(tcrossprod(1 - h2) * (of_means - noise) + tcrossprod(h2) * noise), symmetric = TRUE)
  root <- chol(stats::cov2cor(parts$vectors %*% ((pmax(parts$values, 0) + 1e-9) * t(parts$vectors))))
  spread <- sapply(pool$varying, function(fit) sqrt(fit$error_variances[fit$rows]))
  lapply(seq_len(ncol(pool$varying[[1]]$error_draws)), function(draw) {
    errors <- sapply(pool$varying, function(fit) fit$error_draws[fit$rows, draw])
    pool$values + spread * ((errors / spread) %*% root)
  })
}

gx_select_blup_index <- function(method, pool, draws) {
  count <- gx_index_factor_count(pool$values)
  weights <- sapply(pool$varying, function(fit) if (method == "mulamba_mock") fit$weight else fit$parameters$cv_g)
  index <- function(values) {
    switch(method,
      fai_blup = gx_fai_blup(values, count),
      mgidi = gx_mgidi(values, count),
      gx_mulamba_mock(values, weights)
    )
  }
  sign <- if (method == "fai_blup") 1 else -1
  kept <- lapply(draws, function(values) {
    places <- gx_index_order(sign * index(values), values)
    utils::head(places[pool$allowed[places]], pool$count)
  })
  shares <- ifelse(pool$candidate, tabulate(unlist(kept), length(pool$genotypes)) / length(draws), NA)
  gx_select_ranking(pool, index(pool$values), sign * index(pool$values), p_selected = shares)
}

gx_select_gains <- function(fit, pool, selections) {
  means <- stats::setNames(fit$blups$mean[fit$rows], pool$genotypes)
  selected_mean <- vapply(Filter(length, selections), function(kept) mean(means[kept]), 0)
  gain <- function(base) {
    vapply(fit$parameters$h2 * (selected_mean - base), gx_blup_percent, 0, base, stats::sd(fit$plots$y))
  }
  data.frame(
    method = names(selected_mean), selected_mean, gain = gain(mean(means[pool$candidate])),
    gain_over_checks = if (all(pool$candidate)) NA else gain(mean(means[!pool$candidate]))
  )
}

gx_select_pairs <- function(rankings, compare) {
  if (length(rankings) < 2) return(NULL)
  rows <- utils::combn(names(rankings), 2, simplify = FALSE, FUN = function(pair) {
    data.frame(a = pair[1], b = pair[2], compare(rankings[[pair[1]]], rankings[[pair[2]]]))
  })
  do.call(rbind, rows)
}

gx_select_spearman <- function(a, b) {
  both <- merge(a, b, by = "genotype")
  ranks <- lapply(both[c("merit.x", "merit.y")], gx_index_ranks)
  test <- stats::cor.test(ranks[[1]], ranks[[2]], method = "spearman", exact = FALSE)
  list(rho = unname(test$estimate), p = test$p.value)
}

gx_select <- function(fits, goal) {
  pool <- gx_select_pool(fits, goal)
  draws <- if (length(pool$varying)) gx_select_draws(pool)
  rankings <- sapply(goal$methods, simplify = FALSE, function(method) {
    switch(method,
      mtsi = gx_select_mtsi(pool),
      z_index = gx_select_z_index(pool),
      graphical = gx_select_graphical(pool),
      gx_select_blup_index(method, pool, draws)
    )
  })
  direct <- lapply(pool$varying, function(fit) {
    gx_select_ranking(pool, fit$blups$value[fit$rows], fit$sign * fit$effects[fit$rows])
  })
  kept <- function(ranking) ranking$genotype[ranking$selected]
  gains <- Map(function(fit, trait) {
    gx_select_gains(fit, pool, lapply(c(list(direct = direct[[trait]]), rankings), kept))
  }, pool$fits, names(fits))
  stacked <- function(tables, key) {
    labels <- stats::setNames(list(rep(names(tables), vapply(tables, nrow, 0))), key)
    data.frame(labels, do.call(rbind, unname(tables)), row.names = NULL)
  }
  everything <- c(rankings, stats::setNames(direct, sprintf("direct:%s", names(direct))))
  list(
    ranking = stacked(rankings, "method"),
    direct = if (length(direct)) stacked(direct, "trait"),
    gains = stacked(gains, "trait"),
    coincidence = gx_select_pairs(Filter(function(ranking) any(ranking$selected), everything), function(a, b) {
      list(coincidence = 100 * length(intersect(kept(a), kept(b))) / max(sum(a$selected), sum(b$selected)))
    }),
    spearman = gx_select_pairs(everything, gx_select_spearman)
  )
}
