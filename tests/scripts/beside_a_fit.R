# What scripts call next to a fit. Every variable is compared with R's.
library(MCMCglmm)
library(psych)
ped <- data.frame(id = letters[1:6], dam = c(NA, NA, "a", "a", "c", "e"), sire = c(NA, NA, "b", "b", "d", NA))
d <- data.frame(tree = rep(letters[3:6], 2), y = c(1.5, 2, 2.8, 4, 3.5, 1, 3.1, 5))
related <- inverseA(ped)
inbreeding <- related$inbreeding
prior <- list(G = list(G1 = list(V = 1, nu = 2)), R = list(V = 1, nu = 2))
set.seed(4)
m <- MCMCglmm(y ~ 1, ~tree, ginverse = list(tree = related$Ainv), data = d, prior = prior, nitt = 5000, verbose = FALSE)
autocorr(m$VCV)
plot(m)
between <- crosscorr(m$VCV)
errors <- batchSE(m$VCV, 20)

options(mc.cores = 1)
set.seed(1)
counted <- fa.parallel(attitude, fm = "ml", n.iter = 5, plot = FALSE)
random <- counted$pc.sim
factors <- fa(attitude, nfactors = counted$nfact + 1, rotate = "promax")
pattern <- unclass(factors$loadings)
correlation <- factors$Phi[1, 2]
explained <- factors$communality
