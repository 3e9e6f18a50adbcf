# Two traits of blue tit chicks: genetic correlation and heritabilities.
library(MCMCglmm)
data(BTdata)

known <- subset(BTdata, sex != "UNK")
known$sex <- droplevels(known$sex)
phen.var <- diag(c(var(known$tarsus), var(known$back)))

prior.2 <- list(R = list(V = phen.var / 3, nu = 1.002),
                G = list(G1 = list(V = diag(2), nu = 2, alpha.mu = rep(0, 2), alpha.V = diag(2) * 25^2),
                         G2 = list(V = matrix(c(1, 0.1, 0.1, 1), 2, 2) * 0.1, nu = 2)))

set.seed(42)
model.2 <- MCMCglmm(cbind(tarsus, back) ~ trait - 1 + trait:sex,
                    random = ~us(trait):dam + idh(trait):fosternest, rcov = ~us(trait):units,
                    family = rep("gaussian", 2), data = known, prior = prior.2,
                    nitt = 1300, burnin = 300, thin = 2, verbose = FALSE)
summary(model.2)

V <- model.2$VCV
r.g <- V[, "traitback:traittarsus.dam"] / sqrt(V[, "traittarsus:traittarsus.dam"] * V[, "traitback:traitback.dam"])
h2.tarsus <- 2 * V[, 1] / (V[, 1] + V[, 5] + V[, 7])
G <- matrix(colMeans(V[, 1:4]), 2)
r.mode <- posterior.mode(r.g)
r.interval <- HPDinterval(r.g)
all.r <- colMeans(posterior.cor(V[, grep("dam", colnames(V))]))
effects <- summary(model.2)$solutions
cat("Genetic correlation:", round(mean(r.g), 3), "from", r.interval[1], "to", r.interval[2], "\n")
variances <- rbind(summary(model.2)$Gcovariances, summary(model.2)$Rcovariances)
shape <- c(summary(h2.tarsus)$statistics, summary(h2.tarsus)$quantiles, autocorr.diag(V[, 1:2]))
