library(rstanarm)
options(mc.cores = 1)

plots <- read.csv("trial.csv", stringsAsFactors = TRUE)
cells <- aggregate(yield ~ gen + env, data = plots, FUN = mean)
cells$index <- ave(cells$yield, cells$env) - mean(cells$yield)
# Stan's path depends on the last bit of its data.
cells$index <- round(cells$index)
cells$yield <- round(cells$yield)

results <- NULL
r2 <- numeric(0)
genotypes <- levels(cells$gen)[1:3]
for (i in seq_along(genotypes)) {
  g <- genotypes[i]
  own <- cells[cells$gen == g, ]
  set.seed(100 + i)
  fit <- stan_glm(yield ~ index, data = own, prior = normal(1, 2), prior_intercept = student_t(4, 500, 300),
                  chains = 2, iter = 500, refresh = 0)
  limits <- posterior_interval(fit, prob = 0.95, pars = "index")
  results <- rbind(results, data.frame(gen = g, slope = coef(fit)["index"], se = se(fit)[2], lower = limits[1, 1],
                                       p.steep = mean(as.matrix(fit)[, "index"] > 1), sigma = sigma(fit)))
  r2[g] <- median(bayes_R2(fit))
}
rownames(results) <- NULL
print(results, digits = 3)
write.csv(results, "slopes.csv", row.names = FALSE)
