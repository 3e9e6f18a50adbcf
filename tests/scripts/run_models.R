# Simulated data, and the ways in which scripts reach MCMCglmm.
draws <- as.numeric(commandArgs(trailingOnly = TRUE)[1])
library(MCMCglmm)
set.seed(1)
d <- data.frame(gen = gl(16, 5), env = gl(4, 1, 80), x = runif(80), id = 1e5 * rep(1:8, 10), z = rnorm(80))
d$y <- rnorm(16)[d$gen] + 5 * d$x + rnorm(80)
d$animal <- factor(paste0("a", 1:80))
parents <- paste0("p", 1:8)
pedigree <- data.frame(
  animal = c(parents, levels(d$animal)), dam = c(rep(NA, 8), rep(parents[1:4], 20)),
  sire = c(rep(NA, 8), rep(parents[5:8], each = 20))
)
fit <- function(...) MCMCglmm::MCMCglmm(..., nitt = 2 * draws + 100, burnin = 100, thin = 2, verbose = FALSE)

# Named out of order, and with the old key n.
two_terms <- list(R = list(V = 1, n = 4), G = list(id = list(V = 0.5, n = 20), gen = list(V = 50, n = 20)))
plain <-
  MCMCglmm(y ~ x, ~ gen + id, data = d, prior = two_terms, nitt = 2 * draws + 100, burnin = 100, thin = 2,
           verbose = FALSE, pr = TRUE, pl = TRUE)
one_term <- list(R = list(V = 1, nu = 8), G = list(G1 = list(V = 1, nu = 8)))
related <- fit(y ~ splines::ns(x, 2) + env, ~animal, data = d[d$env != 1, ], pedigree = pedigree, prior = one_term)
traits <- fit(c(y, z) * 10 ~ trait - 1 + trait:as.numeric(env), rcov = ~ us(trait):units, data = d,
              family = rep("gaussian", 2), prior = list(R = list(V = diag(2), nu = 4)), start = list(QUASI = FALSE))

print(summary(plain))
plot(plain$VCV)
write.csv(predict(plain, newdata = d[1:40, ]), "predicted.csv")
stopifnot(identical(mcpar(plain$Sol), c(101, 99 + 2 * draws, 2)), dim(plain$Liab) == c(draws, 80))
stopifnot(identical(mcpar(plain$Deviance), mcpar(plain$Sol)))
for (name in c("plain", "related", "traits")) saveRDS(get(name), paste0(name, ".rds"))
cat("Next random number:", runif(1), "\n")
