# Selection indices and Scott-Knott groups. `values` is a matrix of genotypes x traits in which higher is better.

# From 1 for the highest. Values that differ only by rounding tie, and ties share their average.
gx_index_ranks <- function(x) {
  sorted <- sort(x, decreasing = TRUE)
  level <- cumsum(c(TRUE, -diff(sorted) > 1e-9 * diff(range(x))))
  rank(level)[match(x, sorted)]
}

# A tie in merit goes to the higher sum of standardised values.
gx_index_order <- function(merit, values) order(gx_index_ranks(merit), gx_index_ranks(rowSums(scale(values))))

gx_mulamba_mock <- function(values, weights) drop(apply(values, 2, gx_index_ranks) %*% weights)

gx_index_factor_count <- function(values) sum(eigen(stats::cor(values))$values > 1 - 1e-12)

# The weights L (L'L)^-1 equal R^-1 L, and also exist where R is singular.
gx_index_factors <- function(values, count) {
  parts <- eigen(stats::cor(values), symmetric = TRUE)
  loadings <- parts$vectors[, seq_len(count), drop = FALSE] %*% diag(sqrt(parts$values[seq_len(count)]), count)
  if (count > 1) loadings <- unclass(stats::varimax(loadings)$loadings)
  list(z = scale(values), loadings = loadings, weights = loadings %*% solve(crossprod(loadings)))
}

# Closeness to the best ideotype, as a share of the closeness to all (Rocha, Machado & Carneiro 2018).
gx_fai_blup <- function(values, count) {
  found <- gx_index_factors(values, count)
  owner <- max.col(abs(found$loadings), "first")
  worst <- t(expand.grid(rep(list(c(FALSE, TRUE)), count)))[owner, , drop = FALSE]
  ideotypes <- t(ifelse(worst, apply(found$z, 2, min), apply(found$z, 2, max)))
  scores <- scale(rbind(found$z, ideotypes) %*% found$weights)
  genotypes <- seq_len(nrow(values))
  squares <- lapply(seq_len(count), function(k) outer(scores[genotypes, k], scores[-genotypes, k], "-")^2)
  closeness <- 1 / (sqrt(Reduce(`+`, squares)) + 1e-14)
  closeness[, 1] / rowSums(closeness)
}

# The distance to the ideotype, which by default is best in every trait (Olivoto & Nardino 2020).
gx_mgidi <- function(values, count, ideal = apply(values, 2, max)) {
  gaps <- scale(values, ideal, apply(values, 2, stats::sd))
  sqrt(rowSums((gaps %*% gx_index_factors(values, count)$weights)^2))
}

# Groups at 5%, from 1 for the highest means. `variances` are the means' error variances (Scott & Knott 1974).
gx_scott_knott <- function(means, variances, df) {
  k <- length(means)
  groups <- rep(1, k)
  if (k == 1) return(groups)
  places <- order(means, decreasing = TRUE)
  sizes <- seq_len(k - 1)
  between <- cumsum(means[places] - mean(means))[sizes]^2 * k / (sizes * (k - sizes))
  pooled <- (sum((means - mean(means))^2) + df * mean(variances)) / (k + df)
  if (pi * max(between) <= 2 * (pi - 2) * pooled * stats::qchisq(0.95, k / (pi - 2))) return(groups)
  top <- places[seq_len(which.max(between))]
  groups[top] <- gx_scott_knott(means[top], variances[top], df)
  groups[-top] <- max(groups[top]) + gx_scott_knott(means[-top], variances[-top], df)
  groups
}
