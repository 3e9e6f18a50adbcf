# Gibbs samplers, in base R, for the models of the JAGS packages BayesianFirstAid and bPCA. Run them with gx_sample.

gx_normal_given <- function(precision, pull) {
  root <- chol(precision)
  drop(backsolve(root, backsolve(root, pull, transpose = TRUE) + rnorm(length(pull))))
}

# The rows of `pairs` follow a bivariate Student t. rho is uniform, each sigma is uniform within `sigma_limits`, each
# mu is normal with the mean and SD in `mu_prior`, and nu - 1 is exponential with mean 29.
# A draw is rho, the two mu, the two sigma, and nu.
gx_correlation <- function(pairs, sigma_limits, mu_prior) {
  n <- nrow(pairs)
  unit <- apply(pairs, 2, sd)
  origin <- colMeans(pairs)
  z <- scale(pairs)
  prior_precision <- (unit / mu_prior[2])^2
  prior_pull <- prior_precision * (mu_prior[1] - origin) / unit
  mu <- c(0, 0)
  precision <- solve(cov(z))
  rho <- cor(z)[1, 2]
  sigma <- c(1, 1)
  nu <- 1 + rexp(1, 1 / 29)

  function() {
    deviations <- z - rep(mu, each = n)
    distance <- .rowSums(deviations %*% precision * deviations, n, 2)
    # Metropolis on log(nu - 1), with the weights integrated out.
    height <- function(nu) -(nu / 2 + 1) * sum(log1p(distance / nu)) - nu / 29 + log(nu - 1)
    other <- 1 + (nu - 1) * exp(rnorm(1, 0, sample(c(0.3, 1.5), 1)))
    if (height(other) - height(nu) > -rexp(1)) nu <<- other
    weight <- rgamma(n, nu / 2 + 1) / ((nu + distance) / 2)

    # The Wishart proposal has the prior 1 / det(Sigma); ours is that times 1 - rho^2, within the limits.
    offered <- rWishart(1, n - 1, chol2inv(chol(crossprod(deviations, weight * deviations))))[, , 1]
    r <- -offered[1, 2] / sqrt(offered[1, 1] * offered[2, 2])
    s <- 1 / sqrt(diag(offered) * (1 - r^2))
    if (runif(1) * (1 - rho^2) < 1 - r^2 && all(s * unit > sigma_limits[1] & s * unit < sigma_limits[2])) {
      precision <<- offered
      rho <<- r
      sigma <<- s
    }
    mu <<- gx_normal_given(
      sum(weight) * precision + diag(prior_precision), precision %*% crossprod(z, weight) + prior_pull
    )
    c(rho, origin + unit * mu, unit * sigma, nu)
  }
}

# `rows` ~ N(mu, Sigma), mu ~ N(0, 1000 I), and Sigma is inverse Wishart with p degrees of freedom and scale 0.001 I.
# A draw is mu, and then Sigma.
gx_covariance <- function(rows) {
  n <- nrow(rows)
  p <- ncol(rows)
  centre <- colMeans(rows)
  squares <- crossprod(sweep(rows, 2, centre)) + diag(0.001, p)
  mu <- centre

  function() {
    precision <- rWishart(1, n + p, chol2inv(chol(squares + n * tcrossprod(mu - centre))))[, , 1]
    mu <<- gx_normal_given(n * precision + diag(0.001, p), n * precision %*% centre)
    c(mu, chol2inv(chol(precision)))
  }
}
